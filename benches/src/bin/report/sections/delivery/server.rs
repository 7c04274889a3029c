//! A loopback HTTP server, on one thread, that reads each request and counts it.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::Result;
use http_body_util::{BodyExt, Empty};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::net::TcpSocket;
use tokio::runtime::{Builder, Runtime};

pub(super) struct Server {
    runtime: Runtime,
    address: SocketAddr,
    /// Bound and not listening, so connections are refused.
    socket: Option<TcpSocket>,
    requests: Arc<AtomicUsize>,
}

impl Server {
    /// A server that is down until [`listen`](Self::listen).
    pub(super) fn down() -> Result<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_io().build()?;
        let socket = TcpSocket::new_v4()?;
        socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        Ok(Self {
            runtime,
            address: socket.local_addr()?,
            socket: Some(socket),
            requests: Arc::default(),
        })
    }

    pub(super) fn listen(&mut self) -> Result<()> {
        let _inside = self.runtime.enter();
        let Some(socket) = self.socket.take() else { return Ok(()) };
        let (listener, requests) = (socket.listen(1024)?, Arc::clone(&self.requests));
        let answer = move |request: Request<Incoming>| {
            let requests = Arc::clone(&requests);
            async move {
                request.into_body().collect().await?;
                requests.fetch_add(1, Relaxed);
                Ok::<_, hyper::Error>(Response::new(Empty::<Bytes>::new()))
            }
        };
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(
                    http1::Builder::new()
                        .serve_connection(TokioIo::new(stream), service_fn(answer.clone())),
                );
            }
        });
        Ok(())
    }

    pub(super) fn url(&self) -> String {
        format!("http://{}/", self.address)
    }

    /// The requests since the last call.
    pub(super) fn take_count(&self) -> usize {
        self.requests.swap(0, Relaxed)
    }
}
