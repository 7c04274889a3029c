//! The open connections to one host.
//!
//! A general client parses the URL, copies its connector and hashes the host for each request, which
//! together cost as much as a third of the request. A target knows its host from the start.

use std::sync::{Arc, Weak};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::header::PROXY_AUTHORIZATION;
use hyper::{Response, Uri};
use hyper_util::client::proxy::matcher::Intercept;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use super::network::{Link, Network, is_secure};
use super::reply;
use crate::remote::error::timed_out;
use crate::{ErrorCode, Failure};

/// How long an unused connection is kept. Common servers close theirs after five seconds, and a
/// request that crosses the close would fail.
const MAX_IDLE: Duration = Duration::from_secs(3);
const REAP_INTERVAL: Duration = Duration::from_secs(1);

/// What a response's body is worth to the caller.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Body {
    /// One that is long, late or broken reads as empty: the status stands.
    Optional,
    /// Without all of it, a success is a failure.
    Needed,
}

impl Body {
    fn limit(self) -> usize {
        match self {
            Self::Optional => 64 << 10,
            Self::Needed => 6 << 20,
        }
    }
}

/// Its URI is a path and a query.
pub(super) type Request = hyper::Request<Full<Bytes>>;

pub(super) struct Pool {
    network: Arc<Network>,
    origin: Uri,
    proxy: Option<Intercept>,
    idle: Mutex<Idle>,
}

#[derive(Default)]
struct Idle {
    /// Each with the time to close it, earliest first.
    links: Vec<(Instant, Link)>,
    has_reaper: bool,
}

impl Pool {
    pub(super) fn new(network: Arc<Network>, origin: Uri, proxy: Option<Intercept>) -> Self {
        Self { network, origin, proxy, idle: Mutex::default() }
    }

    pub(super) async fn exchange(
        self: &Arc<Self>,
        request: Request,
        timeout: Duration,
        wanted: Body,
    ) -> Result<Response<Bytes>, Failure> {
        let (mut head, mut is_whole) = (None, false);
        let whole = tokio::time::timeout(timeout, async {
            let (response, mut link) = self.send(request).await?;
            let (parts, body) = response.into_parts();
            let response = head.insert(Response::from_parts(parts, Bytes::new()));
            if let Ok(body) = Limited::new(body, wanted.limit()).collect().await {
                is_whole = true;
                *response.body_mut() = body.to_bytes();
                if link.sender.ready().await.is_ok() {
                    self.keep(link);
                }
            }
            Ok::<_, Failure>(())
        });
        whole.await.unwrap_or(Ok(()))?;
        let response = head.ok_or_else(timed_out)?;
        if wanted == Body::Needed && !is_whole && response.status().is_success() {
            let cause = "the reply was cut short, late, or longer than 6 MiB";
            return Err(Failure::transient(ErrorCode::ErrorFromTarget, cause));
        }
        Ok(response)
    }

    async fn send(&self, mut request: Request) -> Result<(Response<Incoming>, Link), Failure> {
        if let Some(proxy) = self.proxy.as_ref().filter(|_| !is_secure(&self.origin)) {
            let mut whole = self.origin.clone().into_parts();
            whole.path_and_query = request.uri().path_and_query().cloned();
            *request.uri_mut() = Uri::from_parts(whole).expect("it has all three parts");
            let credentials = proxy.basic_auth().cloned();
            request.headers_mut().extend(credentials.map(|value| (PROXY_AUTHORIZATION, value)));
        }
        while let Some(mut link) = self.take() {
            match link.sender.try_send_request(request).await {
                Ok(response) => return Ok((response, link)),
                // The request comes back only if the connection closed before any of it was sent.
                Err(mut error) => {
                    request = error.take_message().ok_or_else(|| reply::broken(error.error()))?
                }
            }
        }
        // Boxed, so that the common path's future stays small.
        let dial = Box::pin(self.network.dial(&self.origin, self.proxy.as_ref()));
        let mut link = dial.await.map_err(|error| reply::unconnected(&*error))?;
        let response = link.sender.send_request(request).await;
        Ok((response.map_err(|error| reply::broken(&error))?, link))
    }

    fn take(&self) -> Option<Link> {
        self.idle.lock().links.pop().map(|(_, link)| link)
    }

    fn keep(self: &Arc<Self>, link: Link) {
        let mut idle = self.idle.lock();
        idle.links.push((Instant::now() + MAX_IDLE, link));
        if !std::mem::replace(&mut idle.has_reaper, true) {
            tokio::spawn(reap(Arc::downgrade(self)));
        }
    }

    /// Closes the connections whose time is up, and tells whether any are left.
    fn close_unused(&self) -> bool {
        let (mut idle, now) = (self.idle.lock(), Instant::now());
        idle.links.retain(|(end, _)| *end > now);
        idle.has_reaper = !idle.links.is_empty();
        idle.has_reaper
    }
}

async fn reap(pool: Weak<Pool>) {
    loop {
        sleep(REAP_INTERVAL).await;
        if !pool.upgrade().is_some_and(|pool| pool.close_unused()) {
            return;
        }
    }
}
