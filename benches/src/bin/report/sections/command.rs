//! The `shiwake match` binary on a large file, beside the library on events in memory.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;
use shiwake_benches::{Contestant, Pass, Workload, race, target_folder};
use tempfile::TempDir;

use super::threads::batching;
use crate::options::{Options, Selected};
use crate::peak_memory;
use crate::table::{Table, at_least, count, figure, judged, megabytes};

pub(super) fn run(options: &Options) -> Result<Table> {
    let mut table = Table::new(
        "The command",
        format!(
            "Nanoseconds per event. `shiwake match` starts, compiles the rules, reads {} GB from \
             the page cache and writes its results to a file. It should keep 0.7x the speed of \
             `match_batch`, and its peak memory should be under 100 MB above that for no events.",
            options.file_size
        ),
        [
            "Workload",
            "Threads",
            "Events",
            "Library",
            "Command",
            "Speed",
            "Peak MB",
            "Above the rules",
        ],
    );
    // One workload takes as long as a whole section elsewhere.
    let Some(Selected { name, folder, workload }) = options.selected()?.next().transpose()? else {
        return Ok(table);
    };
    let binary = options.binary.clone().map_or_else(build_binary, Ok)?;
    let rules = workload.rules.compile()?;

    let scratch = scratch()?;
    let [input, empty, output] =
        ["input", "empty", "output"].map(|file| scratch.path().join(file).with_extension("jsonl"));
    let text = workload.events.text();
    let copies = (options.file_size * 1e9 / text.len() as f64).ceil() as usize;
    write_copies(&input, text, copies)?;
    write_copies(&empty, text, 0)?;

    for threads in [1, 2] {
        let run_on = |events: &Path| {
            let mut command = Command::new(&binary);
            command.args(["match", "--threads", &threads.to_string(), "-r"]);
            command.arg(folder.join(Workload::RULES_FILE)).arg(events);
            peak_memory::measure(&command, &output)
        };
        let idle_peak = run_on(&empty)?.peak_bytes;
        let mut peak = 0;
        let command = Contestant::new(|| {
            let usage = run_on(&input)?;
            peak = usage.peak_bytes.max(peak);
            let (items, count) = read_results(&output)?;
            Ok(Pass { time: usage.time, items, count })
        });
        let [library, command] =
            race(options.budget, [batching(&workload.events, &rules, threads)?, command])?;
        let (found, expected) =
            ((command.items, command.count), (library.items * copies, library.count * copies));
        ensure!(
            found == expected,
            "{name}: the command's events and matches are {found:?}, not {expected:?}"
        );
        let extra = peak.saturating_sub(idle_peak);
        table.row(
            &name,
            [
                count(threads),
                count(command.items),
                figure(library.nanos()),
                figure(command.nanos()),
                at_least(command.speed_over(&library), 0.7),
                megabytes(peak),
                judged(megabytes(extra), extra < 100_000_000),
            ],
        );
    }
    Ok(table)
}

/// Under `target`, because the system's temporary folder may be held in memory.
pub(super) fn scratch() -> Result<TempDir> {
    fs::create_dir_all(target_folder())?;
    Ok(tempfile::tempdir_in(target_folder())?)
}

pub(super) fn build_binary() -> Result<PathBuf> {
    eprintln!("building shiwake");
    let manifest = target_folder().with_file_name("Cargo.toml");
    let build =
        escargot::CargoBuild::new().manifest_path(manifest).package("shiwake").bin("shiwake");
    // AWS and Kafka are slow to build.
    let features = if cfg!(feature = "kafka") { "kafka" } else { "" };
    Ok(build.no_default_features().features(features).release().run()?.path().to_owned())
}

pub(super) fn write_copies(path: &Path, text: &[u8], copies: usize) -> Result<()> {
    let write = || {
        let mut file = File::create(path)?;
        (0..copies).try_for_each(|_| file.write_all(text))?;
        // Otherwise the kernel would still be writing it out during the first passes.
        file.sync_all()
    };
    write().with_context(|| format!("cannot write {path:?}"))
}

/// The number of events and of matches in the command's output.
fn read_results(path: &Path) -> Result<(usize, usize)> {
    #[derive(Deserialize)]
    struct Line {
        rules: Vec<IgnoredAny>,
    }

    BufReader::new(File::open(path)?).lines().try_fold((0, 0), |(events, matches), line| {
        let Line { rules } = serde_json::from_str(&line?)?;
        Ok((events + 1, matches + rules.len()))
    })
}
