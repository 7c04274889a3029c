//! The `quamina` crate, in a process of its own.
//!
//! On some rule sets it panics, takes minutes or exhausts memory, and a process can be capped and
//! killed. The worker answers each line on its stdin with one timed pass, so it takes its turn
//! among the other contestants, and sleeps during theirs.

use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, panic, thread};

use anyhow::{Result, anyhow, bail};
use quamina::{MatcherBuildMode, Quamina, QuaminaBuilder};
use serde::{Deserialize, Serialize};
use shiwake_benches::{Events, Pass, Rules, Workload};

use crate::options::Options;
use crate::table::count;

/// A pass covers as many events as quamina can match in this time, if that is not all of them.
const LONGEST_PASS: Duration = Duration::from_secs(1);

/// Quamina's two ways to build wildcards. Which is faster depends on the rules.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(crate) enum Mode {
    #[value(name = "BuiltForComfort")]
    BuiltForComfort,
    #[value(name = "BuiltForSpeed")]
    BuiltForSpeed,
}

#[derive(clap::Args)]
pub(crate) struct Job {
    mode: Mode,
    memory_cap: u64,
    folder: PathBuf,
}

#[derive(Deserialize, Serialize)]
enum Reply {
    Loaded,
    Built,
    Pass { time: Duration, events: usize, matches: usize },
    Failed(String),
}

/// A running worker. Its errors say what quamina did, such as "panics".
pub(crate) struct Worker {
    child: process::Child,
    replies: Receiver<io::Result<String>>,
    timeout: Duration,
    memory_cap_gb: f64,
}

impl Worker {
    /// Starts a worker on the workload in `folder`, and waits until it has built the rules.
    pub(crate) fn start(folder: &Path, mode: Mode, options: &Options) -> Result<Self> {
        let memory_cap = (options.peer_memory * 1e9) as u64;
        let mut child = Command::new(env::current_exe()?)
            .args(["quamina", &format!("{mode:?}"), &memory_cap.to_string(), "--"])
            .arg(folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let stdout = BufReader::new(child.stdout.take().expect("stdout is piped"));
        let (sender, replies) = mpsc::channel();
        thread::spawn(move || stdout.lines().try_for_each(|line| sender.send(line)));
        let mut worker = Self {
            child,
            replies,
            timeout: options.peer_timeout,
            memory_cap_gb: options.peer_memory,
        };
        // Reading the files is this program's work, so it does not count against quamina.
        worker.reply(Duration::MAX, "loaded")?;
        worker.reply(worker.timeout, "built")?;
        Ok(worker)
    }

    pub(crate) fn pass(&mut self) -> Result<Pass> {
        // If the worker is gone, the missing reply tells why.
        _ = writeln!(self.child.stdin.as_ref().expect("stdin is piped"));
        match self.reply(self.timeout + LONGEST_PASS, "through a pass")? {
            Reply::Pass { time, events, matches } => {
                Ok(Pass { time, items: events, count: matches })
            }
            _ => bail!("answers out of turn"),
        }
    }

    fn reply(&mut self, timeout: Duration, stage: &str) -> Result<Reply> {
        match self.replies.recv_timeout(timeout) {
            Ok(line) => match serde_json::from_str(&line?)? {
                Reply::Failed(cause) => Err(anyhow!(cause)),
                reply => Ok(reply),
            },
            Err(RecvTimeoutError::Timeout) => bail!("not {stage} in {timeout:?}"),
            Err(RecvTimeoutError::Disconnected) => {
                let last_words =
                    io::read_to_string(self.child.stderr.take().expect("stderr is piped"))?;
                if last_words.contains("memory allocation of") {
                    bail!("needs over {} GB", self.memory_cap_gb);
                }
                bail!("ends with {}", self.child.wait()?)
            }
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // Either call fails only if the worker has already ended.
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// The worker's side.
pub(crate) fn serve(job: &Job) -> Result<()> {
    let cause = match panic::catch_unwind(|| answer(job)) {
        Ok(Ok(())) => return Ok(()),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "panics".to_owned(),
    };
    send(&Reply::Failed(cause))
}

fn answer(job: &Job) -> Result<()> {
    let Workload { rules, events } = Workload::read(&job.folder)?;
    #[cfg(unix)]
    rlimit::Resource::AS.set(job.memory_cap, job.memory_cap)?;
    send(&Reply::Loaded)?;

    let quamina = build(&rules, job.mode)?;
    let step = |event: &[u8]| quamina.count_matches(event).map_err(|_| anyhow!("refuses an event"));
    // The first match freezes the automaton, which is part of building it.
    events.head(1).tally(step)?;
    send(&Reply::Built)?;

    let start = Instant::now();
    let events: Events = events
        .iter()
        .take_while(|_| start.elapsed() < LONGEST_PASS)
        .map(|event| step(event).map(|_| event))
        .collect::<Result<_>>()?;
    for request in io::stdin().lines() {
        request?;
        let pass = Pass::time(events.count(), || events.tally(step))?;
        send(&Reply::Pass { time: pass.time, events: pass.items, matches: pass.count })?;
    }
    Ok(())
}

/// Rules are named by number, the cheapest name to return, and only the process's memory is capped.
fn build(rules: &Rules, mode: Mode) -> Result<Quamina<u32>> {
    let mut quamina = QuaminaBuilder::new().with_arena_byte_budget(usize::MAX).build()?;
    quamina.set_matcher_build_mode(match mode {
        Mode::BuiltForComfort => MatcherBuildMode::BuiltForComfort,
        Mode::BuiltForSpeed => MatcherBuildMode::BuiltForSpeed,
    });
    let numbered = (0..).zip(rules.iter());
    match numbered.filter(|(id, (_, pattern))| quamina.add_pattern(*id, pattern).is_err()).count() {
        0 => Ok(quamina),
        refused => bail!("refuses {} of the rules", count(refused)),
    }
}

fn send(reply: &Reply) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(reply)?)?)
}
