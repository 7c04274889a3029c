//! The server's certificate.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ServerConfig, crypto};

use crate::{Error, Tls};

pub(super) fn acceptor(Tls { certificate, key }: &Tls) -> Result<TlsAcceptor, Error> {
    let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect);
    let chain = chain.map_err(|cause| refusal(certificate, cause))?;
    // The parser's message may quote a line of the key.
    let unreadable = |_| refusal(key, "cannot read a private key in PEM form");
    let private = PrivateKeyDer::from_pem_file(key).map_err(unreadable)?;
    // By name, as a program may link more than one.
    let config = ServerConfig::builder_with_provider(crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, private))
        .map_err(|cause| refusal(certificate, cause))?;
    Ok(Arc::new(config).into())
}

fn refusal(file: &Path, cause: impl Display) -> Error {
    Error::Setting(format!("{}: {cause}", file.display()))
}
