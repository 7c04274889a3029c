//! The connection pools that all HTTP targets share.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Client, Request, Response, Url, redirect, retry};

use super::{reach, reply};
use crate::remote::SettingsError;
use crate::remote::error::root_cause;
use crate::{ErrorCode, Failure};

/// Each pool is made on first use. Plain HTTP has its own, which needs no root certificates.
#[derive(Debug, Default)]
pub(in crate::remote) struct Clients {
    public_only: bool,
    plain: OnceLock<Result<Client, Failure>>,
    secure: OnceLock<Result<Client, Failure>>,
}

impl Clients {
    pub(in crate::remote) fn public_only() -> Self {
        Self { public_only: true, ..Self::default() }
    }

    /// Refuses a URL that may not be called, as far as that shows without DNS.
    pub(super) fn check(&self, key: &str, url: &Url) -> Result<(), SettingsError> {
        if self.public_only {
            reach::check(url).map_err(|refusal| SettingsError::new(key, refusal))?;
        }
        Ok(())
    }

    /// Sends `request`. The time limit runs on while the response's body is read.
    pub(super) async fn execute(
        &self,
        mut request: Request,
        timeout: Duration,
    ) -> Result<Response, Failure> {
        let is_secure = request.url().scheme() == "https";
        let pool = if is_secure { &self.secure } else { &self.plain };
        let client = pool.get_or_init(|| self.build(is_secure)).as_ref().map_err(Failure::clone)?;
        *request.timeout_mut() = Some(timeout);
        client.execute(request).await.map_err(reply::no_answer)
    }

    fn build(&self, is_secure: bool) -> Result<Client, Failure> {
        let mut builder =
            Client::builder().redirect(redirect::Policy::none()).retry(retry::never());
        if !is_secure {
            builder = builder.tls_certs_only([]);
        }
        if self.public_only {
            // A proxy would look the name up itself.
            builder = builder.no_proxy().dns_resolver(reach::PublicResolver);
        }
        builder.build().map_err(|error| {
            let message = format_args!("cannot make an HTTP client: {}", root_cause(&error));
            Failure::transient(ErrorCode::SdkClientError, message)
        })
    }
}
