//! Clients of EventBridge's API: one connection that waits for each reply, and wrk.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::Command;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

pub(super) struct Client(BufReader<TcpStream>);

impl Client {
    pub(super) fn connect(url: &str) -> Result<Self> {
        let stream = TcpStream::connect(url.trim_start_matches("http://"))?;
        stream.set_nodelay(true)?;
        Ok(Self(BufReader::new(stream)))
    }

    pub(super) fn call(&mut self, operation: &str, body: &Value) -> Result<String> {
        self.request(
            &format!("POST / HTTP/1.1\r\nX-Amz-Target: AWSEvents.{operation}"),
            &body.to_string(),
        )
    }

    /// The sum of a metric's series.
    pub(super) fn metric(&mut self, name: &str) -> Result<f64> {
        let metrics = self.request("GET /metrics HTTP/1.1", "")?;
        let series = metrics.lines().filter(|line| line.starts_with(name));
        series.map(|line| Ok(line.rsplit(' ').next().unwrap_or_default().parse::<f64>()?)).sum()
    }

    /// Reads a reply that never ends on another thread, until the server goes.
    pub(super) fn follow(mut self, path: &str, body: &Value) -> Result<()> {
        let head = self.send(&format!("POST {path} HTTP/1.1"), &body.to_string())?;
        ensure!(head.starts_with("HTTP/1.1 200"), "a call failed: {head}");
        thread::spawn(move || io::copy(&mut self.0, &mut io::sink()));
        Ok(())
    }

    /// Returns the head of the reply.
    fn send(&mut self, head: &str, body: &str) -> Result<String> {
        let request =
            format!("{head}\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        self.0.get_mut().write_all(request.as_bytes())?;
        let mut head = String::new();
        while self.0.read_line(&mut head)? > 2 {}
        Ok(head)
    }

    pub(super) fn request(&mut self, head: &str, body: &str) -> Result<String> {
        let head = self.send(head, body)?;
        let head = head.to_ascii_lowercase();
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        let mut reply = String::new();
        self.0.by_ref().take(length.context("no reply")?.parse()?).read_to_string(&mut reply)?;
        ensure!(head.starts_with("http/1.1 200"), "a call failed: {reply}");
        Ok(reply)
    }
}

/// Posts the files `0`, `1`, … of a folder in turn. Its arguments are that folder and a pause.
const SCRIPT: &str = r#"
local requests, turn = {}, 0
function init(args)
  local headers = {["X-Amz-Target"] = "AWSEvents.PutEvents", ["Content-Type"] = "application/x-amz-json-1.1"}
  while true do
    local file = io.open(args[1] .. "/" .. #requests, "rb")
    if not file then break end
    requests[#requests + 1] = wrk.format("POST", nil, headers, file:read("*a"))
    file:close()
  end
  local pause = tonumber(args[2])
  if pause > 0 then delay = function() return math.floor(pause * (0.5 + math.random()) + 0.5) end end
end
function request()
  turn = turn % #requests + 1
  return requests[turn]
end
function done(summary)
  local errors = summary.errors
  print(summary.requests, summary.duration, errors.connect + errors.read + errors.write + errors.status)
end
"#;

/// Bodies for wrk to post.
pub(super) struct Load(PathBuf);

/// What wrk got done.
#[derive(Clone, Copy)]
pub(super) struct Tally {
    pub(super) requests: f64,
    pub(super) per_second: f64,
}

impl Load {
    pub(super) fn new(
        folder: PathBuf,
        bodies: impl Iterator<Item = impl AsRef<[u8]>>,
    ) -> Result<Self> {
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("post.lua"), SCRIPT)?;
        for (number, body) in bodies.enumerate() {
            fs::write(folder.join(number.to_string()), body)?;
        }
        Ok(Self(folder))
    }

    /// After each reply, a connection waits for `pause` milliseconds on average.
    pub(super) fn run(
        &self,
        url: &str,
        connections: usize,
        seconds: u64,
        pause: f64,
    ) -> Result<Tally> {
        let mut wrk = Command::new("wrk");
        wrk.args(["-t1", &format!("-c{connections}"), &format!("-d{seconds}s"), "-s"]);
        wrk.arg(self.0.join("post.lua")).args([url, "--"]).arg(&self.0).arg(pause.to_string());
        let report = String::from_utf8(wrk.output().context("this section needs wrk")?.stdout)?;
        let last = report.lines().last().unwrap_or_default().split('\t').map(str::parse);
        match last.collect::<Result<Vec<f64>, _>>().as_deref() {
            Ok(&[requests, micros, 0.0]) => {
                Ok(Tally { requests, per_second: requests / micros * 1e6 })
            }
            _ => anyhow::bail!("some of wrk's requests to {url} failed:\n{report}"),
        }
    }
}
