//! One request, from its head to its reply.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, EXPECT};
use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue, Request};
use axum::response::Response;
use hyper::body::Incoming;
use shiwake_bus::EventIds;
use subtle::ConstantTimeEq;
use tokio::time::timeout;
use tower_service::Service;

use super::body::{self, Claim, MAX_BULK_BYTES, MAX_CALL_BYTES};
use super::hosts;
use super::signature::{self, Signature};
use crate::wire::{Api, ApiError, Code, Result};
use crate::{Access, Server, console, routes};

/// Probes have no keys and any `Host`, and these paths tell nothing.
const OPEN_PATHS: [&str; 2] = ["/health", "/ready"];
const REQUEST_ID: HeaderName = HeaderName::from_static("x-amzn-requestid");
/// How long the rest of a refused request is read.
const LINGER: Duration = Duration::from_secs(1);

pub(super) struct Gate {
    pub(super) access: Access,
    server: Server,
    routes: axum::Router,
    ids: EventIds,
    requests: AtomicU64,
}

impl Gate {
    pub(super) fn new(server: &Server, access: Access) -> Self {
        let (routes, ids) = (routes::all(server), EventIds::random());
        Self { access, server: server.clone(), routes, ids, requests: AtomicU64::new(0) }
    }

    pub(super) async fn answer(
        self: Arc<Self>,
        request: Request<Incoming>,
        has_seat: bool,
    ) -> Result<Response, Infallible> {
        let (start, api) = (Instant::now(), Api::of(&request));
        let id = self.ids.nth(self.requests.fetch_add(1, Relaxed));
        let (head, mut incoming) = request.into_parts();
        let mut claim = self.server.budget.claim();
        let outcome = match self.admit(&head, &mut incoming, api, has_seat, &mut claim).await {
            Ok(body) => {
                let request = Request::from_parts(head, axum::body::Body::from(body));
                let mut response = self.routes.clone().call(request).await?;
                response.extensions_mut().remove::<ApiError>().map_or(Ok(response), Err)
            }
            Err(error) => {
                drop(claim);
                if error.code != Code::Timeout && !head.headers.contains_key(EXPECT) {
                    drop(timeout(LINGER, body::discard(&mut incoming)).await);
                }
                Err(error)
            }
        };
        let error = outcome.as_ref().err().map(|error| error.code.spelt(api).0);
        // A message may quote the request, so it is not logged.
        tracing::debug!(%id, ?api, error, "request");
        self.server.metrics.note_request(api, error, start.elapsed());

        let mut response = outcome.unwrap_or_else(|error| error.reply(api));
        let headers = response.headers_mut();
        headers.extend(HeaderValue::from_bytes(&id.to_ascii()).map(|id| (REQUEST_ID, id)));
        if api == Api::Events {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-amz-json-1.1"));
        }
        Ok(response)
    }

    /// The body of a request that may be routed.
    async fn admit(
        &self,
        head: &Parts,
        incoming: &mut Incoming,
        api: Api,
        has_seat: bool,
        claim: &mut Claim<'_>,
    ) -> Result<Vec<u8>> {
        let Access { keys, hosts, timeout: patience, .. } = &self.access;
        let path = head.uri.path();
        if OPEN_PATHS.contains(&path) {
            return Ok(Vec::new());
        }
        if !has_seat {
            return Err(ApiError::new(Code::Throttling, "Rate exceeded: too many connections."));
        }
        hosts::check(&head.headers, hosts)?;
        if console::is_page(path) {
            return Ok(Vec::new());
        }
        let needs_signature = !keys.is_empty() && !(api == Api::Own && self.has_token(head)?);
        let signature = needs_signature.then(|| Signature::read(head, api, keys)).transpose()?;

        let limit = if path.starts_with("/buses/") { MAX_BULK_BYTES } else { MAX_CALL_BYTES };
        let late = |_| ApiError::new(Code::Timeout, "The body did not arrive in time.");
        let body = timeout(*patience, body::read(incoming, limit, claim)).await.map_err(late)??;
        signature.map_or(Ok(()), |signature| signature.verify(&body)).map(|()| body)
    }

    /// Whether the request bears the token. A wrong one is an error.
    fn has_token(&self, head: &Parts) -> Result<bool> {
        let authorization = head.headers.get(AUTHORIZATION).map(HeaderValue::as_bytes);
        let Some((_, given)) = authorization
            .and_then(|value| value.split_at_checked("Bearer ".len()))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"Bearer "))
        else {
            return Ok(false);
        };
        match &self.access.token {
            Some(token) if token.expose().as_bytes().ct_eq(given).into() => Ok(true),
            _ => Err(signature::unrecognized()),
        }
    }
}
