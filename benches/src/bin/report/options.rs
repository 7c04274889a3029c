//! The command line, and the workloads that it selects.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Parser, Subcommand, ValueEnum};
use shiwake_benches::{Generator, STANDARD, Workload};

use crate::sections::Section;
use crate::{peak_memory, quamina_worker};

/// Measures shiwake, and prints the figures as Markdown.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
pub(crate) struct Options {
    /// The sections to run
    #[arg(default_value = "peers", value_name = "SECTION")]
    sections: Vec<Section>,
    /// Run every section
    #[arg(long, conflicts_with = "sections")]
    all: bool,
    /// Run only the workloads, shapes and cases whose name contains one of these
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    only: Vec<String>,
    /// Time to spend on each row; a row always gets three rounds
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = seconds)]
    pub(crate) budget: Duration,
    /// Your own folder with rules.jsonl and events.jsonl, or a folder of such folders
    #[arg(long, value_name = "DIR")]
    pub(crate) workloads: Option<PathBuf>,
    /// The seed of generated rules and events
    #[arg(long, default_value_t = 1)]
    pub(crate) seed: u64,
    /// Multiplies the number of generated rules
    #[arg(long, default_value_t = 1.0, value_parser = positive)]
    pub(crate) scale: f64,
    /// A folder of sample payloads, as for make.py; it may also hold real-patterns.jsonl
    #[arg(long, value_name = "DIR")]
    pub(crate) samples: Option<PathBuf>,
    /// Also draw the `peers` section as SVG
    #[arg(long, value_name = "FILE")]
    pub(crate) chart: Option<PathBuf>,
    /// How long quamina may take to build its rules, or to finish a pass
    #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = seconds)]
    pub(crate) peer_timeout: Duration,
    /// The memory that quamina may take
    #[arg(long, value_name = "GB", default_value_t = 4.0, value_parser = positive)]
    pub(crate) peer_memory: f64,
    /// The size of the input in the `command` section
    #[arg(long, value_name = "GB", default_value_t = 1.0, value_parser = positive)]
    pub(crate) file_size: f64,
    /// The binary for the `command` section [default: build it]
    #[arg(long, value_name = "FILE", value_parser = |path: &str| fs::canonicalize(path))]
    pub(crate) binary: Option<PathBuf>,
    /// The field that the `queries` section reads [default: one that suits the workload]
    #[arg(long, value_name = "PATH")]
    pub(crate) field: Option<String>,
    #[command(subcommand)]
    pub(crate) child: Option<Child>,
}

/// Jobs for which the report starts a copy of itself.
#[derive(Subcommand)]
pub(crate) enum Child {
    #[command(hide = true)]
    Quamina(quamina_worker::Job),
    #[command(hide = true)]
    PeakMemory(peak_memory::Job),
    #[cfg(feature = "kafka")]
    #[command(hide = true)]
    Consume(crate::sections::delivery::kafka::Floor),
}

/// A workload that the options select.
pub(crate) struct Selected {
    pub(crate) name: String,
    pub(crate) folder: PathBuf,
    pub(crate) workload: Workload,
}

impl Options {
    pub(crate) fn sections(&self) -> Result<&[Section]> {
        let sections = if self.all { Section::value_variants() } else { &self.sections };
        ensure!(
            self.chart.is_none() || sections.contains(&Section::Peers),
            "--chart draws the `peers` section, so add that section"
        );
        Ok(sections)
    }

    /// Whether `--only` lets the row `name` run.
    pub(crate) fn wants(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|part| name.contains(part))
    }

    pub(crate) fn generator(&self) -> Generator {
        Generator { seed: self.seed, samples: self.samples.clone() }
    }

    /// `count` times `--scale`.
    pub(crate) fn scaled(&self, count: usize) -> usize {
        (count as f64 * self.scale).ceil() as usize
    }

    /// The selected workloads. Each is made and read only when its turn comes.
    pub(crate) fn selected(&self) -> Result<impl Iterator<Item = Result<Selected>>> {
        let candidates: Vec<_> = match &self.workloads {
            Some(root) => workload_folders(root)?
                .into_iter()
                .map(|folder| (name_of(&folder), Some(folder)))
                .collect(),
            None => STANDARD.map(|standard| (standard.name.to_owned(), None)).into(),
        };
        let wanted = candidates.into_iter().filter(|(name, _)| self.wants(name));
        Ok(wanted.map(|(name, folder)| {
            let folder = folder.map_or_else(|| self.generator().folder(&name, self.scale), Ok)?;
            let workload = Workload::read(&folder)?;
            Ok(Selected { name, folder, workload })
        }))
    }
}

/// `root` if it is a workload, or else the workloads directly inside it.
fn workload_folders(root: &Path) -> Result<Vec<PathBuf>> {
    let is_workload = |folder: &Path| folder.join(Workload::RULES_FILE).exists();
    let cannot_read = || format!("cannot read {root:?}");
    if is_workload(root) {
        return Ok(vec![root.canonicalize().with_context(cannot_read)?]);
    }
    let mut folders = fs::read_dir(root)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>())
        .with_context(cannot_read)?;
    folders.retain(|folder| is_workload(folder));
    folders.sort();
    ensure!(
        !folders.is_empty(),
        "neither {root:?} nor a folder in it has a {}",
        Workload::RULES_FILE
    );
    Ok(folders)
}

fn name_of(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    name.escape_debug().to_string()
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

fn positive(text: &str) -> Result<f64> {
    let number: f64 = text.parse()?;
    ensure!(number.is_finite() && number > 0.0, "it must be above zero");
    Ok(number)
}
