//! Delivery, each kind against a floor that does the same reads, writes and syncs and nothing else.

mod client;
pub(super) mod console;
pub(super) mod embedded;
pub(super) mod files;
pub(super) mod firing;
pub(super) mod http;
#[cfg(feature = "kafka")]
pub(crate) mod kafka;
pub(super) mod outage;
pub(super) mod pipes;
pub(super) mod publish;
mod running;
pub(super) mod schedules;
pub(super) mod serve;
mod server;
pub(super) mod slots;

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use shiwake_benches::{Events, Rules, Workload};
use shiwake_bus::config::{Config, Rule};
use shiwake_bus::fanout::{BatchLimits, Message, Outcomes, Target, async_trait};
use tempfile::TempDir;

use super::command::{build_binary, scratch, write_copies};
use crate::options::{Options, Selected};

/// The rules take turns among this many files.
const FILES: usize = 10;

/// One workload takes as long as a whole section elsewhere.
fn first_workload(options: &Options) -> Result<Selected> {
    options.selected()?.next().context("no workload is selected")?
}

/// A folder in which the binary runs.
struct Stage {
    folder: TempDir,
    binary: PathBuf,
}

impl Stage {
    /// Its input holds `copies` of the events.
    fn new(options: &Options, events: &Events, copies: usize) -> Result<Self> {
        let binary = options.binary.clone().map_or_else(build_binary, Ok)?;
        let stage = Self { folder: scratch()?, binary };
        write_copies(&stage.path("events.jsonl"), events.text(), copies)?;
        Ok(stage)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn output(&self, rule: usize) -> PathBuf {
        self.path(&format!("out/{}.jsonl", rule % FILES))
    }

    fn file_target(&self, rule: usize) -> Value {
        json!([{"to": format!("file:{}", self.output(rule).display())}])
    }

    fn output_bytes(&self) -> usize {
        (0..FILES)
            .map(|file| self.output(file).metadata().map_or(0, |file| file.len() as usize))
            .sum()
    }

    /// Gives each rule the targets for its index, and adds a rule for all events if `more` has any.
    fn write_rules(
        &self,
        rules: &Rules,
        targets: impl Fn(usize) -> Value,
        more: Option<Value>,
    ) -> Result<()> {
        let mut text = String::new();
        for (index, (name, pattern)) in rules.iter().enumerate() {
            writeln!(
                text,
                r#"{{"name":{},"pattern":{pattern},"targets":{}}}"#,
                json!(name),
                targets(index)
            )?;
        }
        if let Some(target) = more {
            writeln!(
                text,
                "{}",
                json!({"name": "all events", "all_events": true, "targets": [target]})
            )?;
        }
        Ok(fs::write(self.path("rules.jsonl"), text)?)
    }

    /// Removes what the last run wrote.
    fn clear(&self) -> Result<()> {
        for folder in ["out", "data"].map(|name| self.path(name)) {
            fs::create_dir_all(&folder)?;
            fs::remove_dir_all(folder)?;
        }
        Ok(())
    }

    fn command(&self, verb: &str) -> Command {
        let mut command = Command::new(&self.binary);
        command.args([verb, "-r"]).arg(self.path("rules.jsonl")).arg(self.path("events.jsonl"));
        command.stdout(Stdio::null());
        command
    }

    fn route(&self) -> Command {
        let mut command = self.command("route");
        command.arg("--data").arg(self.path("data"));
        command
    }
}

fn run_to_end(command: &mut Command) -> Result<()> {
    let output = command.output()?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

/// The bytes that each of the [`FILES`] gets from one copy of the events.
fn bytes_per_file(Workload { rules, events }: &Workload) -> Result<[usize; FILES]> {
    let (mut matcher, mut bytes) = (rules.compile()?.matcher(), [0; FILES]);
    for event in events.iter() {
        for rule in matcher.matches(event)? {
            bytes[rule.index() % FILES] += event.len() + 1;
        }
    }
    Ok(bytes)
}

/// A target in the program that adds up its messages and their bytes.
#[derive(Clone, Default)]
struct Counter(Arc<[AtomicUsize; 2]>);

impl Counter {
    /// The messages and bytes since the last call.
    fn take(&self) -> [usize; 2] {
        self.0.each_ref().map(|count| count.swap(0, Relaxed))
    }
}

#[async_trait]
impl Target for Counter {
    fn limits(&self) -> BatchLimits {
        BatchLimits::default()
    }

    async fn send(&self, batch: &[Message<'_>]) -> Outcomes {
        self.0[0].fetch_add(batch.len(), Relaxed);
        self.0[1].fetch_add(batch.iter().map(|message| message.payload().len()).sum(), Relaxed);
        Outcomes::Delivered
    }
}

/// Each rule goes to `app:0`, `app:1` and so on.
fn with_app_targets(rules: &Rules, targets: usize) -> Config {
    let mut config = Config::default();
    for (name, pattern) in rules.iter() {
        config.push(
            (0..targets)
                .fold(Rule::new(name, pattern), |rule, slot| rule.to(&format!("app:{slot}"))),
        );
    }
    config
}
