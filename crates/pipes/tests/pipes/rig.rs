//! A router whose every remote call goes to one scripted server on loopback.

use std::convert::Infallible;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use shiwake_bus::{Filter, Letter, Resources, Router};
use shiwake_config::{Config, Rule};
use shiwake_fanout::remote::{AwsEndpoints, Remotes};
use shiwake_fanout::{Clock, from_fn};
use shiwake_pipes::{Pipe, Running};
use tempfile::TempDir;
use tokio::net::TcpListener;

/// A status and a body. A function's error is a 200 whose body has an `errorMessage`.
pub(crate) type Answer = (u16, String);

#[derive(Clone, Debug)]
pub(crate) struct Call {
    /// An operation of AWS, the name of a function, or else the path.
    pub(crate) name: String,
    pub(crate) text: String,
    /// `null` if the text is not JSON.
    pub(crate) json: Value,
}

pub(crate) struct Rig {
    pub(crate) router: Router,
    resources: Resources,
    url: String,
    folder: TempDir,
    calls: Arc<Mutex<Vec<Call>>>,
    /// What `app:out` has received. The default bus sends it everything.
    received: Arc<Mutex<Vec<Value>>>,
}

pub(crate) fn ok(body: impl ToString) -> Answer {
    (200, body.to_string())
}

impl Rig {
    pub(crate) async fn quiet() -> Self {
        Self::new(|_| ok("")).await
    }

    /// Its clock runs a hundred times as fast as the real one, so that retries come soon.
    pub(crate) async fn new(script: impl FnMut(&Call) -> Answer + Send + 'static) -> Self {
        let (calls, received) = (Arc::default(), Arc::<Mutex<Vec<_>>>::default());
        let url = serve(Arc::clone(&calls), script).await;
        let clock = Clock::manual(Timestamp::now());
        let ticking = clock.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(Duration::from_millis(10)).await;
                ticking.advance(Duration::from_secs(1));
            }
        });
        let out = Arc::clone(&received);
        let out = from_fn(move |message| {
            out.lock().push(serde_json::from_slice(message.payload()).unwrap());
            Ok(())
        });
        let endpoints = AwsEndpoints { urls: vec![(None, url.clone())], are_stand_ins: true };
        let mut config = Config::default();
        config.push(Rule::new("all", shiwake_config::ALL_EVENTS).to("app:out"));
        let builder = Router::in_memory().clock(clock).target("out", out);
        let router =
            builder.remotes(Remotes::default().aws_endpoints(&endpoints)).open(config).unwrap();
        let (resources, folder) = (Resources::in_memory(), TempDir::new().unwrap());
        Self { router, resources, url, folder, calls, received }
    }

    /// `keys` are a pipe's, in YAML's flow style, with `URL`, `DIR` and `ARN(service)` filled in.
    /// By default it reads the file `in`.
    pub(crate) fn check(&self, keys: &str) -> Result<Pipe, String> {
        let from = if keys.contains("from:") { "" } else { "from: 'file:DIR/in', " };
        let mut text = format!("pipes: [{{name: p, {from}{keys}}}]");
        for service in ["lambda", "states", "sqs", "sns", "kinesis", "dynamodb", "events"] {
            let start = format!("arn:aws:{service}:us-east-1:111122223333");
            text = text.replace(&format!("ARN({service})"), &start);
        }
        let text =
            text.replace("URL", &self.url).replace("DIR", self.folder.path().to_str().unwrap());
        let mut config = Config::default();
        config.read("pipes.yaml".as_ref(), text.as_bytes());
        let settings = config.take_pipes();
        config.compile_with(&Default::default(), |_, _| ()).unwrap();
        Pipe::new(&settings[0], &self.router).map_err(|error| error.to_string())
    }

    pub(crate) async fn start(&self, keys: &str) -> (Pipe, Running) {
        let pipe = self.check(keys).unwrap();
        let running = pipe.start(&self.resources);
        running.started().await;
        (pipe, running)
    }

    /// Runs a pipe until it has dealt with `count` records.
    pub(crate) async fn run(&self, keys: &str, count: u64) -> shiwake_pipes::Counts {
        let (pipe, running) = self.start(keys).await;
        until_done(&pipe, count).await;
        running.stop().await;
        pipe.meter().counts()
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn append(&self, bytes: impl AsRef<[u8]>) {
        let mut file = File::options().create(true).append(true).open(self.path("in")).unwrap();
        file.write_all(bytes.as_ref()).unwrap();
    }

    /// Appends `{"n":N}` for each.
    pub(crate) fn append_numbers(&self, numbers: impl IntoIterator<Item = u64>) {
        self.append(String::from_iter(
            numbers.into_iter().map(|n| format!("{}\n", json!({"n": n}))),
        ));
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn calls(&self, name: &str) -> Vec<Call> {
        self.calls.lock().iter().filter(|call| call.name == name).cloned().collect()
    }

    pub(crate) fn bodies(&self, name: &str) -> Vec<Value> {
        self.calls(name).into_iter().map(|call| call.json).collect()
    }

    /// Waits for `count` messages at `app:out`, and returns all that have come.
    pub(crate) async fn received(&self, count: usize) -> Vec<Value> {
        until(|| self.received.lock().len() >= count).await;
        self.received.lock().clone()
    }

    pub(crate) fn dead_letters(&self) -> Vec<Value> {
        let mut letters = Vec::new();
        let keep = |_: &Letter<'_>, line: &[u8]| {
            letters.push(serde_json::from_slice(line).unwrap());
            Ok(())
        };
        self.router.dead_letters().list(&Filter::default(), keep).unwrap();
        letters
    }
}

/// The member at a JSON pointer, of each value.
pub(crate) fn each(values: &[Value], pointer: &str) -> Value {
    values.iter().map(|value| value.pointer(pointer).cloned().unwrap_or_default()).collect()
}

pub(crate) async fn until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_mins(2), "it never came to hold");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

pub(crate) async fn until_done(pipe: &Pipe, count: u64) {
    let start = Instant::now();
    until(|| {
        let (counts, trouble) = (pipe.meter().counts(), pipe.meter().trouble());
        assert!(start.elapsed() < Duration::from_mins(1), "stuck at {counts:?}: {trouble:?}");
        counts.delivered + counts.filtered + counts.dead_lettered >= count
    })
    .await;
}

pub(crate) async fn until_trouble(pipe: &Pipe, words: &str) {
    until(|| pipe.meter().trouble().is_some_and(|trouble| trouble.contains(words))).await;
}

async fn serve(
    calls: Arc<Mutex<Vec<Call>>>,
    script: impl FnMut(&Call) -> Answer + Send + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let script = Arc::new(Mutex::new(script));
    let service = service_fn(move |request: Request<Incoming>| {
        let (calls, script) = (Arc::clone(&calls), Arc::clone(&script));
        async move {
            let path = request.uri().path();
            let function = path.strip_suffix("/invocations").and_then(|it| it.rsplit("%3A").next());
            let operation = request.headers().get("x-amz-target");
            let operation = operation.and_then(|target| target.to_str().ok()?.rsplit('.').next());
            let name = operation.or(function).unwrap_or(path).to_owned();
            let body = request.into_body().collect().await.map(|it| it.to_bytes());
            let text = String::from_utf8(body.unwrap_or_default().into()).unwrap();
            let call = Call { name, json: serde_json::from_str(&text).unwrap_or_default(), text };
            let (status, body) = script.lock()(&call);
            calls.lock().push(call);
            // A long poll that finds nothing takes a while.
            if body == "{}" {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            let mut response = Response::builder().status(status);
            if body.contains("errorMessage") {
                response = response.header("x-amz-function-error", "Unhandled");
            }
            Ok::<_, Infallible>(response.body(Full::<Bytes>::from(body)).unwrap())
        }
    });
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(
                http1::Builder::new().serve_connection(TokioIo::new(stream), service.clone()),
            );
        }
    });
    url
}
