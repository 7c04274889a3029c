//! Programs that run beside the report, and what they use. That is read from Linux's `/proc`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::Stage;

/// It is killed when it is dropped.
pub(super) struct Running(pub(super) Child);

impl Running {
    fn read(&self, file: &str) -> Result<String> {
        fs::read_to_string(format!("/proc/{}/{file}", self.0.id())).context("this needs Linux")
    }

    pub(super) fn peak_bytes(&self) -> Result<usize> {
        let status = self.read("status")?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        Ok(line.context("the program has ended")?.trim().parse::<usize>()? * 1024)
    }

    /// User and system time, which Linux gives in hundredths of a second.
    pub(super) fn busy_time(&self) -> Result<Duration> {
        let stat = self.read("stat")?;
        let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
        let ticks: Result<u64, _> = fields.skip(11).take(2).map(str::parse::<u64>).sum();
        Ok(Duration::from_millis(ticks? * 10))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop((self.0.kill(), self.0.wait()));
    }
}

/// The binary, serving.
pub(super) struct Served {
    pub(super) process: Running,
    pub(super) output: BufReader<ChildStdout>,
    pub(super) url: String,
}

impl Served {
    /// With the stage's rules.
    pub(super) fn start(stage: &Stage, is_durable: bool) -> Result<Self> {
        let store = if is_durable { "--data=data" } else { "--memory" };
        Self::with_flags(stage, &["--allow-aws-sources", "-r", "rules.jsonl", store])
    }

    pub(super) fn with_flags(stage: &Stage, flags: &[&str]) -> Result<Self> {
        let mut command = Command::new(&stage.binary);
        command.args(["serve", "--listen", "127.0.0.1:0"]).args(flags);
        command.current_dir(stage.path("")).env("SHIWAKE_LOG", "warn").stdout(Stdio::piped());
        let mut process = Running(command.spawn()?);
        let mut output = BufReader::new(process.0.stdout.take().context("no pipe")?);
        let mut url = String::new();
        ensure!(output.read_line(&mut url)? > 0, "the server did not start");
        Ok(Self { process, output, url: url.trim().into() })
    }
}
