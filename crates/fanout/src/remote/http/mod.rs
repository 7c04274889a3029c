//! URLs and API destinations: one request for each event.

mod headers;
mod network;
mod oauth;
mod pool;
mod reach;
mod reply;
mod request;

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use hyper::StatusCode;
use hyper::header::AUTHORIZATION;
use shiwake_config::{HttpSettings, Options};

use super::SettingsError;
use crate::{BatchLimits, Failure, Message, Outcomes, Target};
pub(super) use network::Network;
use oauth::Tokens;
use pool::{Body, Pool};
use request::Blueprint;
pub(super) use request::{check_parameters, parse_url};

const DEFAULT_TIMEOUT_SECONDS: u16 = 5;
const DEFAULT_CONCURRENCY: u16 = 64;
/// EventBridge's default for an API destination.
const DEFAULT_RATE: NonZeroU32 = NonZeroU32::new(300).unwrap();

struct Http {
    pool: Arc<Pool>,
    blueprint: Blueprint,
    tokens: Option<Tokens>,
    timeout: Duration,
    wants_reply: bool,
    limits: BatchLimits,
}

pub(super) fn connect(
    url: &str,
    options: &Options,
    network: &Arc<Network>,
) -> Result<Arc<dyn Target>, SettingsError> {
    let defaults = HttpSettings::default();
    let settings = options.http.as_ref().unwrap_or(&defaults);
    let url = parse_url("to", url)?;
    let oauth = settings.connection.as_ref().and_then(|connection| connection.oauth.as_ref());
    let seconds = settings.timeout_seconds.map_or(DEFAULT_TIMEOUT_SECONDS, u16::from);
    Ok(Arc::new(Http {
        pool: network.pool("to", &url)?,
        blueprint: Blueprint::new(url, settings)?,
        tokens: oauth.map(|oauth| Tokens::new(oauth, network)).transpose()?,
        timeout: Duration::from_secs(seconds.into()),
        wants_reply: options.wants_reply,
        limits: BatchLimits {
            messages: 1,
            concurrency: settings.concurrency.map_or(DEFAULT_CONCURRENCY, u16::from).into(),
            rate: settings.connection.is_some().then_some(DEFAULT_RATE),
            ..BatchLimits::default()
        },
    }))
}

impl Http {
    async fn post(&self, message: &Message<'_>) -> Result<Bytes, Failure> {
        let mut request = self.blueprint.fill(message)?;
        let mut bearer = None;
        if let Some(tokens) = &self.tokens {
            let token = Box::pin(tokens.get(self.timeout)).await?;
            request.headers_mut().insert(AUTHORIZATION, token.clone());
            bearer = Some((tokens, token));
        }
        let body = if self.wants_reply { Body::Needed } else { Body::Optional };
        let response = self.pool.exchange(request, self.timeout, body).await?;
        if let Some((tokens, token)) = bearer
            && let StatusCode::UNAUTHORIZED | StatusCode::PROXY_AUTHENTICATION_REQUIRED =
                response.status()
        {
            tokens.discard(&token).await;
        }
        reply::judge(&response).map(|()| response.into_body())
    }
}

#[async_trait]
impl Target for Http {
    fn limits(&self) -> BatchLimits {
        self.limits
    }

    async fn send(&self, batch: &[Message<'_>]) -> Outcomes {
        match self.post(&batch[0]).await {
            Ok(reply) if self.wants_reply => Outcomes::Each(vec![Ok(Some(reply))]),
            other => other.map(drop).into(),
        }
    }
}
