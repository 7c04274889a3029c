//! Opens connections: the address policy, proxies and TLS, which all HTTP targets share.

use std::collections::HashMap;
use std::error::Error;
use std::future::poll_fn;
use std::sync::{Arc, OnceLock, Weak};

use bytes::Bytes;
use http_body_util::Full;
use hyper::Uri;
use hyper::client::conn::http1::{self, SendRequest};
use hyper::rt::{Read, Write};
use hyper_rustls::{ConfigBuilderExt, HttpsConnector};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use parking_lot::Mutex;
use rustls::ClientConfig;
use tokio_util::task::AbortOnDropHandle;
use tower_service::Service;
use url::Url;

use super::Pool;
use super::reach::{self, Resolver};
use crate::remote::SettingsError;

pub(super) type BoxError = Box<dyn Error + Send + Sync>;

#[derive(Debug, Default)]
pub(in crate::remote) struct Network {
    pub(in crate::remote) public_only: bool,
    /// Made on first use: plain HTTP needs no root certificates.
    tls: OnceLock<Result<Arc<ClientConfig>, String>>,
    /// By scheme, host and port, so that many URLs of one host do not each hold connections.
    pools: Mutex<HashMap<Uri, Weak<Pool>>>,
}

/// An open connection. Dropping it closes it.
pub(super) struct Link {
    pub(super) sender: SendRequest<Full<Bytes>>,
    _task: AbortOnDropHandle<hyper::Result<()>>,
}

impl Network {
    pub(in crate::remote) fn public_only() -> Self {
        Self { public_only: true, ..Self::default() }
    }

    /// The connections to `url`'s host, if that may be called, as far as shows without DNS.
    pub(super) fn pool(self: &Arc<Self>, key: &str, url: &Url) -> Result<Arc<Pool>, SettingsError> {
        if self.public_only {
            reach::check(url).map_err(|refusal| SettingsError::new(key, refusal))?;
        }
        let origin = Uri::try_from(url.origin().ascii_serialization())
            .map_err(|error| SettingsError::new(key, format_args!("not a usable URL: {error}")))?;
        let mut pools = self.pools.lock();
        let known = pools.entry(origin.clone()).or_default();
        Ok(known.upgrade().unwrap_or_else(|| {
            // A proxy would look the name up itself, and has another loopback than ours.
            let is_direct = self.public_only || reach::is_loopback(url);
            let proxy = if is_direct { None } else { Matcher::from_env().intercept(&origin) };
            let pool = Arc::new(Pool::new(self.clone(), origin, proxy));
            *known = Arc::downgrade(&pool);
            pool
        }))
    }

    pub(super) async fn dial(
        &self,
        origin: &Uri,
        proxy: Option<&Intercept>,
    ) -> Result<Link, BoxError> {
        let mut tcp = HttpConnector::new_with_resolver(Resolver { public_only: self.public_only });
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let first_hop = proxy.map_or(origin, Intercept::uri);
        match proxy {
            Some(proxy) if is_secure(origin) => {
                let mut tunnel = Tunnel::new(first_hop.clone(), self.secured(tcp)?);
                if let Some(credentials) = proxy.basic_auth() {
                    tunnel = tunnel.with_auth(credentials.clone());
                }
                open(self.secured(tunnel)?, origin).await
            }
            _ if first_hop.scheme_str() == Some("http") => open(tcp, first_hop).await,
            _ => open(self.secured(tcp)?, first_hop).await,
        }
    }

    /// Adds TLS to `connector` for the addresses that ask for it.
    fn secured<C>(&self, connector: C) -> Result<HttpsConnector<C>, String> {
        let load = || tls_config().map(Arc::new).map_err(|error| error.to_string());
        Ok((connector, self.tls.get_or_init(load).clone()?).into())
    }
}

pub(super) fn is_secure(origin: &Uri) -> bool {
    origin.scheme_str() == Some("https")
}

fn tls_config() -> Result<ClientConfig, BoxError> {
    // By name, as a program may link more than one.
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let builder = ClientConfig::builder_with_provider(provider.into());
    Ok(builder.with_safe_default_protocol_versions()?.with_native_roots()?.with_no_client_auth())
}

async fn open<C>(mut connector: C, to: &Uri) -> Result<Link, BoxError>
where
    C: Service<Uri, Response: Read + Write + Send + Unpin + 'static, Error: Into<BoxError>>,
{
    poll_fn(|context| connector.poll_ready(context)).await.map_err(Into::into)?;
    let stream = connector.call(to.clone()).await.map_err(Into::into)?;
    let (sender, connection) = http1::handshake(stream).await?;
    Ok(Link { sender, _task: AbortOnDropHandle::new(tokio::spawn(connection)) })
}
