//! `shiwake clock`: a client for the virtual clock of a running server.

use std::env;

use anyhow::{Context, Result, bail};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Bytes;
use hyper::header::AUTHORIZATION;
use hyper::{Method, Request};
use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use rustls::crypto::aws_lc_rs;
use serde_json::{Value, json};

use crate::args::{ClockArgs, ClockCommand};
use crate::console::Console;

const MAX_REPLY_BYTES: usize = 64 << 10;

pub(crate) fn run(args: &ClockArgs, console: &Console) -> Result<()> {
    let (method, path, body) = match &args.command {
        None | Some(ClockCommand::Now) => (Method::GET, "clock", String::new()),
        Some(ClockCommand::Advance { by, to }) => {
            (Method::POST, "clock/advance", json!({"by": by, "to": to}).to_string())
        }
    };
    let server = args.endpoint.trim_end_matches('/');
    let mut request = Request::builder().method(method).uri(format!("{server}/{path}"));
    if let Ok(token) = env::var("SHIWAKE_TOKEN") {
        request = request.header(AUTHORIZATION, format!("Bearer {}", token.trim()));
    }
    let request = request.body(body.into()).context("--endpoint, or SHIWAKE_TOKEN")?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let reply = runtime.block_on(call(request));
    let reply = reply.with_context(|| format!("no answer from a server at {server}"))?;

    match reply["__type"].as_str() {
        None if reply["now"].is_string() => console.print(format!("{reply}\n").as_bytes()),
        Some("UnknownOperationException") => {
            bail!("the server at {server} has the real clock; start it with --clock virtual")
        }
        Some("MissingAuthenticationTokenException") => {
            bail!("the server at {server} has access keys; set SHIWAKE_TOKEN for it and for this")
        }
        _ => bail!("{}", reply["message"].as_str().unwrap_or("the answer is not shiwake's")),
    }
    Ok(())
}

/// It has no timeout: the reply comes when every delivery on the way has been tried.
async fn call(request: Request<Full<Bytes>>) -> Result<Value> {
    let client = Client::builder(TokioExecutor::new());
    let response = match request.uri().scheme_str() {
        Some("http") => client.build_http().request(request),
        Some("https") => {
            let roots = HttpsConnectorBuilder::new()
                .with_provider_and_native_roots(aws_lc_rs::default_provider())?;
            client.build(roots.https_only().enable_http1().build()).request(request)
        }
        _ => bail!("expected a URL such as http://127.0.0.1:4010"),
    };
    let body = Limited::new(response.await?.into_body(), MAX_REPLY_BYTES).collect().await;
    Ok(serde_json::from_slice(&body.map_err(anyhow::Error::from_boxed)?.to_bytes())?)
}
