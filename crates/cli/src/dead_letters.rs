//! `shiwake dead-letters`.

use std::io::ErrorKind;

use anyhow::{Result, bail};
use shiwake_bus::{DeadLetters, Error, Filter};
use shiwake_runtime::RuleSet;
use tokio::runtime::Runtime;

use crate::args::{DEFAULT_DATA, DeadLetterArgs, DeadLetterCommand, RedriveArgs};
use crate::console::Console;
use crate::route::{self, Monitor, counted};
use crate::rules;

const PRINT_BYTES: usize = 64 << 10;

pub(crate) fn run(command: &DeadLetterCommand, console: &Console) -> Result<()> {
    match command {
        DeadLetterCommand::List(args) => {
            let (store, filter) = open(args)?;
            let mut lines = Vec::new();
            store.list(&filter, |_, line| {
                lines.extend_from_slice(line);
                if lines.len() >= PRINT_BYTES {
                    console.print(&lines);
                    lines.clear();
                }
                Ok(())
            })?;
            console.print(&lines);
        }
        DeadLetterCommand::Purge(args) => {
            let (store, filter) = open(args)?;
            console.note(format!("{} purged", counted(store.purge(&filter)?, "dead letter")));
        }
        DeadLetterCommand::Redrive(args) => redrive(args, console)?,
    }
    Ok(())
}

fn open(args: &DeadLetterArgs) -> Result<(DeadLetters, Filter)> {
    let DeadLetterArgs { data, bus, rule, target, since, until } = args.clone();
    // A run that had nothing to keep makes no folder, but a path that was given may be misspelt.
    if !data.folder.exists() && data.folder != *DEFAULT_DATA {
        bail!("{}: there is no such data folder", data.folder.display());
    }
    Ok((DeadLetters::open(data.folder)?, Filter { bus, rule, target, id: None, since, until }))
}

fn redrive(args: &RedriveArgs, console: &Console) -> Result<()> {
    let (store, filter) = open(&args.letters)?;
    if args.files.is_empty() {
        let letters = counted(store.redrive(&filter)?, "dead letter");
        console.note(format!(
            "{letters} handed to the running process, or else the next run; with -r they go now"
        ));
        return Ok(());
    }

    let (config, deployment) = (rules::read(&args.files, &args.deployment), &args.deployment);
    let data = &args.letters.data;
    // These events were within the limits when they were accepted.
    let engine = RuleSet::builder().max_event_bytes(usize::MAX).max_depth(usize::MAX);
    let builder = route::on_disk(data)
        .account(deployment.account())
        .region(deployment.region())
        .rules(engine);
    let runtime = Runtime::new()?;
    let outcome = runtime.block_on(async {
        // The rules are checked before any letter moves.
        let router = match builder.lazy_folder(true).open(config) {
            Ok(router) => Some(router),
            Err(Error::Storage(error)) if error.kind() == ErrorKind::ResourceBusy => None,
            Err(Error::Rules(problems)) => return Err(rules::refuse(problems, console)),
            Err(error) => return Err(error.into()),
        };
        let Some(router) = router else {
            let letters = counted(store.redrive(&filter)?, "dead letter");
            console.note(format!("{letters} handed to the running process"));
            return Ok(());
        };
        let mut monitor = Monitor::new(&router, data, console)?;
        console
            .note(format!("{} redriven", counted(router.redrive(&filter).await?, "dead letter")));
        monitor.until_drained().await;
        monitor.finish(None).await;
        Ok(())
    });
    // A write to a pipe that nobody reads never ends.
    runtime.shutdown_background();
    outcome
}
