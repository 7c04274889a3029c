//! OAuth's client credentials grant (RFC 6749, section 4.4).

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use hyper::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use shiwake_config::OAuth;
use shiwake_scanner::Scanner;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::pool::{Body, Request};
use super::request::{
    bare_request, encode, encode_pairs, exposed, extend_query, parse_method, parse_url,
};
use super::{Network, Pool, headers, reply};
use crate::remote::SettingsError;
use crate::{ErrorCode, Failure};

/// How long before its end a token is replaced, if it lives at least twice as long.
const MARGIN: Duration = Duration::from_secs(60);
/// How long a failed fetch answers for all, so that a backlog does not flood the token endpoint.
const PAUSE: Duration = Duration::from_secs(1);

/// Fetches a bearer token, and keeps it until it is about to end or is refused.
pub(super) struct Tokens {
    pool: Arc<Pool>,
    request: Request,
    /// Held during a fetch, so that requests which start together share it.
    last: Mutex<Option<Fetched>>,
}

struct Fetched {
    header: Result<HeaderValue, Failure>,
    good_until: Option<Instant>,
}

impl Tokens {
    pub(super) fn new(oauth: &OAuth, network: &Arc<Network>) -> Result<Self, SettingsError> {
        let key = "http.connection.oauth.endpoint";
        let mut url = parse_url(key, &oauth.endpoint)?;
        if !url.username().is_empty() {
            return Err(SettingsError::new(key, "give the user as client_id"));
        }
        let pool = network.pool(key, &url)?;
        extend_query(&mut url, exposed(&oauth.query));
        let method = parse_method("http.connection.oauth.method", oauth.method.as_deref())?;
        let mut request = bare_request(key, method, &url)?;

        let mut form = BTreeMap::from([("grant_type", "client_credentials")]);
        let (id, secret) = (oauth.client_id.expose(), oauth.client_secret.expose());
        let headers = request.headers_mut();
        headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
        if oauth.credentials_in_body {
            form.extend([("client_id", id), ("client_secret", secret)]);
        } else {
            // Section 2.3.1 has both encoded first.
            let basic = headers::basic(encode(id).as_bytes(), encode(secret).as_bytes());
            headers.insert(AUTHORIZATION, basic);
        }
        headers.extend(headers::secrets("http.connection.oauth.headers", &oauth.headers)?);
        form.extend(exposed(&oauth.body));
        *request.body_mut() = encode_pairs(form).into();
        Ok(Self { pool, request, last: Mutex::default() })
    }

    /// The `Authorization` to send.
    pub(super) async fn get(&self, timeout: Duration) -> Result<HeaderValue, Failure> {
        let asked = Instant::now();
        let mut last = self.last.lock().await;
        last.take_if(|last| last.good_until.is_some_and(|end| end < asked));
        if let Some(last) = &*last {
            return last.header.clone();
        }
        let (header, lifetime) = match self.fetch(timeout).await {
            Ok((header, lifetime)) => (Ok(header), lifetime.map(|all| all - MARGIN.min(all / 2))),
            Err(failure) => {
                let message = format!("fetching the OAuth token: {}", failure.message).into();
                (Err(Failure { message, ..failure }), Some(PAUSE))
            }
        };
        let good_until = lifetime.and_then(|lifetime| Instant::now().checked_add(lifetime));
        last.insert(Fetched { header, good_until }).header.clone()
    }

    /// Forgets `refused`, unless another request has already replaced it.
    pub(super) async fn discard(&self, refused: &HeaderValue) {
        self.last.lock().await.take_if(|last| last.header.as_ref() == Ok(refused));
    }

    async fn fetch(&self, timeout: Duration) -> Result<(HeaderValue, Option<Duration>), Failure> {
        let response = self.pool.exchange(self.request.clone(), timeout, Body::Optional).await?;
        reply::judge(&response)?;
        parse_token(response.body()).ok_or_else(|| {
            Failure::transient(ErrorCode::ErrorFromTarget, "the reply has no usable access_token")
        })
    }
}

fn parse_token(reply: &[u8]) -> Option<(HeaderValue, Option<Duration>)> {
    let mut scanner = Scanner::new();
    let reply = scanner.scan(reply).ok()?;
    let token = reply.root().get("access_token")?.as_str()?;
    // Some servers write the number as a string.
    let lifetime = reply.root().get("expires_in").and_then(|seconds| {
        let seconds = str::from_utf8(seconds.raw()).ok()?.trim_matches('"').parse().ok()?;
        Duration::try_from_secs_f64(seconds).ok()
    });
    Some((headers::sensitive(format!("Bearer {token}").try_into().ok()?), lifetime))
}
