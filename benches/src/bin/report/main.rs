//! Measures shiwake, and prints the figures as Markdown. `benches/README.md` has the method.

mod chart;
mod heap;
mod options;
mod parsers;
mod peak_memory;
mod quamina_worker;
mod sections;
mod table;

use std::io::{self, Write};

use anyhow::Result;
use clap::Parser;
use shiwake_runtime::Isa;
use sysinfo::{CpuRefreshKind, RefreshKind, System};

use crate::options::{Child, Options};

fn main() -> Result<()> {
    let options = Options::parse();
    match &options.child {
        Some(Child::Quamina(job)) => quamina_worker::serve(job),
        Some(Child::PeakMemory(job)) => peak_memory::serve(job),
        #[cfg(feature = "kafka")]
        Some(Child::Consume(job)) => sections::delivery::kafka::consume(job),
        None => report(&options),
    }
}

fn report(options: &Options) -> Result<()> {
    let sections = options.sections()?;
    let mut out = io::stdout();
    let origin = match &options.workloads {
        Some(folder) => format!("workloads from {folder:?}"),
        None => format!("seed {}, scale {}", options.seed, options.scale),
    };
    writeln!(out, "{}; {origin}.", machine()?)?;
    if cfg!(debug_assertions) {
        writeln!(out, "\n**This is a debug build. For real figures, add `--release`.**")?;
    }
    for section in sections {
        for table in section.run(options)? {
            if !table.is_empty() {
                writeln!(out, "\n{table}")?;
            }
        }
    }
    Ok(())
}

/// The processor, and the vector level that shiwake picks on it.
fn machine() -> Result<String> {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()))?;
    let cpus = system.cpus();
    let brand = cpus.first().map_or("Unknown CPU", |cpu| cpu.brand().trim());
    Ok(format!("{brand}, {} cores, vector level {}", cpus.len(), Isa::best().name()))
}
