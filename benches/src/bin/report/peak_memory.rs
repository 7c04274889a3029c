//! Runs a command, and measures its time and peak memory.
//!
//! On Linux a child's peak starts at its parent's, and the report's is large. So a fresh copy of
//! the report stands between the two.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use wait4::Wait4;

#[derive(clap::Args)]
pub(crate) struct Job {
    output: PathBuf,
    program: PathBuf,
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Usage {
    pub(crate) time: Duration,
    pub(crate) peak_bytes: usize,
}

/// Runs `command` to its end, with its stdout going to the file `output`.
pub(crate) fn measure(command: &Command, output: &Path) -> Result<Usage> {
    let reply = Command::new(env::current_exe()?)
        .arg("peak-memory")
        .arg(output)
        .arg(command.get_program())
        .arg("--")
        .args(command.get_args())
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(reply.status.success(), "cannot measure {command:?}");
    Ok(serde_json::from_slice(&reply.stdout)?)
}

/// The part of the copy in between.
pub(crate) fn serve(job: &Job) -> Result<()> {
    let Job { output, program, arguments } = job;
    let output = File::create(output)?;
    let start = Instant::now();
    let child = Command::new(program).args(arguments).stdout(output).spawn();
    let end = child.with_context(|| format!("cannot run {program:?}"))?.wait4()?;
    let usage = Usage { time: start.elapsed(), peak_bytes: end.rusage.maxrss as usize };
    ensure!(end.status.success(), "{program:?} ended with {}", end.status);
    Ok(serde_json::to_writer(io::stdout(), &usage)?)
}
