//! An HTTP server on loopback that answers from a script, and keeps what it was sent.

use std::convert::Infallible;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

/// A response, or silence.
pub(crate) type Answer = Option<Response<String>>;

pub(crate) fn answer(status: u16, headers: &[(&str, &str)], body: impl ToString) -> Answer {
    let start = Response::builder().status(status);
    let head = headers.iter().fold(start, |head, &(name, value)| head.header(name, value));
    Some(head.body(body.to_string()).unwrap())
}

pub(crate) fn status(status: u16) -> Answer {
    answer(status, &[], "")
}

pub(crate) struct Script {
    pub(crate) url: String,
    requests: Arc<Mutex<Vec<Request<String>>>>,
    accepted: Arc<AtomicUsize>,
}

impl Script {
    /// Gives each answer once, and then is silent.
    pub(crate) async fn start(answers: impl IntoIterator<Item = Answer>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let answers = Arc::new(Mutex::new(Vec::from_iter(answers).into_iter()));
        let script = Self { url, requests: Arc::default(), accepted: Arc::default() };
        let (requests, accepted) = (script.requests.clone(), script.accepted.clone());
        let service = service_fn(move |request: Request<Incoming>| {
            let (answers, requests) = (answers.clone(), requests.clone());
            async move {
                let (head, body) = request.into_parts();
                let body = String::from_utf8(body.collect().await.unwrap().to_bytes().into());
                requests.lock().unwrap().push(Request::from_parts(head, body.unwrap()));
                let answer = answers.lock().unwrap().next().flatten();
                match answer {
                    Some(answer) => Ok::<_, Infallible>(answer.map(Full::<Bytes>::from)),
                    None => std::future::pending().await,
                }
            }
        });
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                accepted.fetch_add(1, Relaxed);
                let stream = TokioIo::new(stream);
                tokio::spawn(http1::Builder::new().serve_connection(stream, service.clone()));
            }
        });
        script
    }

    pub(crate) fn connections(&self) -> usize {
        self.accepted.load(Relaxed)
    }

    /// The requests since the last call, of which there must be `N`.
    #[track_caller]
    pub(crate) fn take<const N: usize>(&self) -> [Request<String>; N] {
        std::mem::take(&mut *self.requests.lock().unwrap()).try_into().unwrap()
    }
}

/// A loopback address that refuses connections for as long as the socket lives.
pub(crate) fn closed_port() -> (tokio::net::TcpSocket, std::net::SocketAddr) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}
