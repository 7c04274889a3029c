//! The listening socket, and all that a request must pass before it is routed.

mod body;
mod gate;
mod headers;
mod hosts;
mod signature;
mod tls;

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use crate::{Access, Error, Server};
pub(crate) use body::{Budget, Claim, MAX_BULK_BYTES};
use gate::Gate;

/// Past the limit, this many more connections are taken, only to be told so.
const TURNED_AWAY: usize = 64;
/// How long one of those may take.
const TURNED_AWAY_TIMEOUT: Duration = Duration::from_secs(1);
/// How long requests in progress may go on once the server is stopping.
const GRACE: Duration = Duration::from_secs(5);
const MAX_HEAD_BYTES: usize = 64 << 10;
/// The pause after `accept` has failed, as it does for lack of descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// A bound address.
pub struct Door {
    listener: TcpListener,
    address: SocketAddr,
    tls: Option<TlsAcceptor>,
    access: Access,
}

impl Door {
    /// Binds an address. Clients can connect from now on, and wait for [`serve`](Self::serve).
    ///
    /// # Errors
    ///
    /// If the address is taken; or it is not loopback and there are no keys; or TLS's files are bad.
    pub async fn bind(address: SocketAddr, access: Access) -> Result<Self, Error> {
        if access.keys.is_empty() && (!address.ip().is_loopback() || access.token.is_some()) {
            let what = if access.token.is_some() { "a token".into() } else { address.to_string() };
            return Err(Error::Setting(format!(
                "{what} needs access keys, or the APIs would be open to anyone: set \
                 SHIWAKE_KEYS=ID:SECRET, or give --keys FILE"
            )));
        }
        let tls = access.tls.as_ref().map(tls::acceptor).transpose()?;
        let failed = |cause| Error::Listen { address, cause };
        let listener = TcpListener::bind(address).await.map_err(failed)?;
        Ok(Self { address: listener.local_addr().map_err(failed)?, listener, tls, access })
    }

    /// Where it listens, with the port that the system chose for port 0.
    pub fn url(&self) -> String {
        format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.address)
    }

    /// Answers requests until `stop` ends, and then gives those in progress five seconds.
    pub async fn serve(self, server: &Server, stop: impl Future<Output = ()>) {
        let Self { listener, tls, access, .. } = self;
        let seats = Arc::new(Semaphore::new(access.max_connections));
        let sockets = Arc::new(Semaphore::new(access.max_connections + TURNED_AWAY));
        let gate = Arc::new(Gate::new(server, access));
        let connections = GracefulShutdown::new();
        let mut stop = pin!(stop);
        loop {
            let next = async { (sockets.clone().acquire_owned().await, listener.accept().await) };
            let (socket, accepted) = tokio::select! {
                next = next => next,
                () = &mut stop => break,
            };
            match accepted {
                Ok((stream, _)) => {
                    let seat = seats.clone().try_acquire_owned();
                    let (gate, watcher) = (Arc::clone(&gate), connections.watcher());
                    let connection = Connection { gate, watcher, has_seat: seat.is_ok() };
                    let run = connection.run(stream, tls.clone());
                    tokio::spawn(async move {
                        let _held = (socket, seat);
                        run.await;
                    });
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            }
        }
        drop(listener);
        server.stopping.cancel();
        drop(timeout(GRACE, connections.shutdown()).await);
    }
}

struct Connection {
    gate: Arc<Gate>,
    watcher: Watcher,
    /// Whether it is within the limit on connections.
    has_seat: bool,
}

impl Connection {
    fn patience(&self) -> Duration {
        if self.has_seat { self.gate.access.timeout } else { TURNED_AWAY_TIMEOUT }
    }

    async fn run(self, stream: TcpStream, tls: Option<TlsAcceptor>) {
        // These fail only if the client is gone, which the first read shows.
        drop(stream.set_nodelay(true));
        // A client that stops reading would keep its seat for ever.
        #[cfg(target_os = "linux")]
        drop(socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(self.patience())));
        match tls {
            None => self.speak_http(stream).await,
            Some(tls) => match timeout(self.patience(), tls.accept(stream)).await {
                Ok(Ok(stream)) => self.speak_http(stream).await,
                failed => tracing::debug!(error = ?failed.map(Result::err), "no TLS handshake"),
            },
        }
    }

    async fn speak_http(self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(self.patience());
        http.max_buf_size(MAX_HEAD_BYTES).keep_alive(self.has_seat);
        let Self { gate, watcher, has_seat } = self;
        let service = service_fn(move |request| Arc::clone(&gate).answer(request, has_seat));
        let connection = http.serve_connection(TokioIo::new(stream), service);
        if let Err(error) = watcher.watch(connection).await {
            tracing::debug!(%error, "a connection ended early");
        }
    }
}
