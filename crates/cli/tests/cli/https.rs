//! What an HTTP target takes from the environment: trusted certificates and proxies.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::{Command, Output};
use std::sync::Arc;
use std::{io, thread};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::sandbox::Sandbox;

/// Reads a request up to its `last` text, and answers 200.
fn answer(stream: impl Read + Write, last: &str) -> io::Result<String> {
    let (mut stream, mut request) = (BufReader::new(stream), Vec::new());
    while !request.ends_with(last.as_bytes()) {
        if stream.read_until(last.as_bytes()[last.len() - 1], &mut request)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    stream.get_mut().write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")?;
    stream.get_mut().flush()?;
    Ok(String::from_utf8(request).unwrap())
}

/// Routes one event to `to`, with no retries.
fn route(sandbox: Sandbox, to: &str, environment: &[(&str, &str)]) -> Output {
    let target = serde_json::json!({"to": to, "retry": {"max_retries": 0}});
    let rule = format!(r#"{{"name":"a","pattern":{{"n":[1]}},"targets":[{target}]}}"#);
    let sandbox = sandbox.with("rules.jsonl", rule).with("stdin", r#"{"n":1}"#);
    let mut command = sandbox.command("route -r rules.jsonl");
    command.env_clear().envs(environment.iter().copied()).output().unwrap()
}

/// Makes `NAME.pem` and `NAME.key`, for two names that always mean loopback.
fn certify(sandbox: &Sandbox, name: &str) -> Arc<ServerConfig> {
    let args = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN={name} \
         -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost,DNS:api.localhost \
         -out {name}.pem -keyout {name}.key"
    );
    let made = Command::new("openssl").args(args.split(' ')).current_dir(sandbox.path()).output();
    assert!(made.unwrap().status.success());
    let file = |extension| sandbox.path().join(name).with_extension(extension);
    let chain = vec![CertificateDer::from_pem_file(file("pem")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(file("key")).unwrap();
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let builder = ServerConfig::builder_with_provider(provider.into());
    let builder = builder.with_safe_default_protocol_versions().unwrap();
    builder.with_no_client_auth().with_single_cert(chain, key).unwrap().into()
}

#[test]
#[ignore = "needs the openssl command"]
fn https_needs_a_trusted_certificate_for_its_host() {
    for (host, trusted, is_delivered) in [
        ("localhost", "server.pem", true),
        ("localhost", "other.pem", false),
        ("127.0.0.1", "server.pem", false),
    ] {
        let sandbox = Sandbox::new();
        let [config, _] = ["server", "other"].map(|name| certify(&sandbox, name));
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let to = format!("https://{host}:{}/", listener.local_addr().unwrap().port());
        let server = thread::spawn(move || {
            let tls = ServerConnection::new(config).unwrap();
            answer(StreamOwned::new(tls, listener.accept()?.0), "}")
        });
        let output = route(sandbox, &to, &[("SSL_CERT_FILE", trusted)]);
        let names_the_cause = String::from_utf8_lossy(&output.stderr).contains("certificate");
        assert_eq!(
            (output.status.success(), names_the_cause),
            (is_delivered, !is_delivered),
            "{output:?}"
        );
        assert_eq!(server.join().unwrap().is_ok(), is_delivered);
    }
}

#[test]
#[ignore = "needs the openssl command"]
fn https_goes_through_a_tunnel() {
    let sandbox = Sandbox::new();
    let tls = ServerConnection::new(certify(&sandbox, "server")).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let server = thread::spawn(move || {
        let stream = listener.accept().unwrap().0;
        [answer(&stream, "\r\n\r\n").unwrap(), answer(StreamOwned::new(tls, stream), "}").unwrap()]
    });
    let (host, proxy) =
        (format!("api.localhost:{}", address.port()), format!("http://a:b@{address}"));
    let environment = [("SSL_CERT_FILE", "server.pem"), ("HTTPS_PROXY", &proxy)];
    let output = route(sandbox, &format!("https://{host}/hook"), &environment);
    assert!(output.status.success(), "{output:?}");
    let [outer, inner] = server.join().unwrap();
    assert!(
        outer.starts_with(&format!("CONNECT {host} ")) && outer.contains("Basic YTpi"),
        "{outer}"
    );
    assert!(inner.starts_with("POST /hook ") && !inner.contains("YTpi"), "{inner}");
}

#[test]
fn http_gives_a_proxy_the_whole_url() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let server = thread::spawn(move || answer(listener.accept().unwrap().0, "}").unwrap());
    let to = format!("http://api.localhost:{}/hook?a=b", address.port());
    let output = route(Sandbox::new(), &to, &[("HTTP_PROXY", &format!("http://a:b@{address}"))]);
    assert!(output.status.success(), "{output:?}");
    let request = server.join().unwrap();
    assert!(request.starts_with(&format!("POST {to} ")), "{request}");
    assert!(request.contains("proxy-authorization: Basic YTpi"), "{request}");
}
