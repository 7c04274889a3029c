//! `shiwake route`.
//!
//! The matching threads fill shipments and hand them to the router, whose deliveries run on the async
//! runtime. The main thread only watches: for the end, for signals and for failing targets.

mod dry_run;
mod intake;
mod monitor;
#[cfg(feature = "kafka")]
mod topic;

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, mem, process, thread};

use anyhow::{Result, bail};
use shiwake_bus::{Builder, Error, Router, Source};
use shiwake_config::Config;
use shiwake_fanout::remote::Address;
use tokio::runtime::Runtime;
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::args::{DataArgs, RouteArgs};
use crate::console::Console;
use crate::events::{Entrance, Events};
use crate::rules;
use intake::Intake;
pub(crate) use monitor::{Monitor, counted};

/// A run over files should end, so it does not wait a day for a destination.
const GIVE_UP_AFTER: Duration = Duration::from_secs(60);
/// After a signal, the events already read go to the router. A read of an idle pipe never returns,
/// so that counts as done once none has come for this long.
const LAST_EVENTS: Duration = Duration::from_millis(500);

pub(crate) fn run(args: &RouteArgs, console: &Console) -> Result<()> {
    let (config, bus) = rules::load(&args.rules);
    let engine = rules::with_dialect(&args.rules, args.events.builder());
    if !config.rules().iter().any(|rule| rule.enabled && rule.bus() == bus) {
        return rules::compile_bus(config, &bus, &engine, console).map(drop);
    }
    if config.pipes().len() > 0 {
        console.note("pipes run only under `shiwake serve`");
    }
    if args.topic.from.is_some() {
        #[cfg(feature = "kafka")]
        return topic::run(args, config, &bus, engine, console);
        #[cfg(not(feature = "kafka"))]
        bail!("this build cannot read Kafka: build it with `--features kafka`");
    }
    let is_stopping = AtomicBool::new(false);
    let entrance = Entrance::new(&args.rules, &config, &bus);
    let mut events = Events::open(&args.events, entrance, console)?;
    events.stop_when(&is_stopping);
    if !args.dry_run {
        refuse_feedback(&config, &events)?;
    }
    let has_targets = config.rules().iter().any(|rule| !rule.targets.is_empty());
    let are_files = events.inputs().iter().all(|input| input.len.is_some());

    let runtime = Runtime::new()?;
    let builder = if args.dry_run { Router::in_memory() } else { on_disk(&args.data) };
    let builder = builder.account(entrance.account).region(entrance.region).rules(engine);
    let builder = builder.max_data(args.max_data.as_u64()).lazy_folder(are_files);
    let router = runtime.block_on(async { open(builder, config, console) })?;
    if !has_targets {
        console.note("no rule has a target, so nothing will be delivered");
    }
    if args.dry_run {
        return dry_run::run(&router, &bus, &mut events, console);
    }

    let mut monitor = runtime.block_on(async { Monitor::new(&router, &args.data, console) })?;
    let source = if are_files { Source::Repeatable } else { Source::Once };
    let intake = Intake::new(&router, &bus, source, runtime.handle(), &is_stopping, console)?;
    thread::scope(|scope| {
        runtime.block_on(async {
            // A live source must not wait for the backlog.
            if !are_files || monitor.until_backlog_is_tried().await {
                let (has_read, mut all_read) = oneshot::channel::<()>();
                scope.spawn(|| {
                    intake.run(&mut events);
                    drop(has_read);
                });
                if monitor.until(&mut all_read).await.is_none() {
                    is_stopping.store(true, Ordering::Relaxed);
                    let mut taken = intake.counts().total();
                    while timeout(LAST_EVENTS, &mut all_read).await.is_err() {
                        let before = mem::replace(&mut taken, intake.counts().total());
                        if !are_files && taken == before && !intake.is_busy() {
                            break;
                        }
                    }
                } else if !intake.has_failed() {
                    monitor.until_drained().await;
                }
            }
            monitor.finish(Some(&intake.counts())).await;
        });
        // The reader may be blocked for good, and the scope would wait for it.
        process::exit(console.finish().into())
    })
}

pub(crate) fn on_disk(data: &DataArgs) -> Builder {
    Router::on_disk(&data.folder).give_up_after(GIVE_UP_AFTER)
}

/// Reports every bad rule or target, and fails if there is one.
pub(crate) fn open(builder: Builder, config: Config, console: &Console) -> Result<Router> {
    builder.open(config).map_err(|error| match error {
        Error::Rules(problems) => rules::refuse(problems, console),
        other => other.into(),
    })
}

/// A file that is both read and written to would grow without end.
fn refuse_feedback(config: &Config, events: &Events<'_>) -> Result<()> {
    let targets = config.rules().iter().filter(|rule| rule.enabled).flat_map(|rule| &rule.targets);
    let written: HashSet<_> = targets.filter_map(|target| Address::file(&target.to)).collect();
    let written: HashSet<_> =
        written.into_iter().filter_map(|path| fs::canonicalize(path).ok()).collect();
    for input in events.inputs().iter().filter(|input| input.len.is_some() && !written.is_empty()) {
        if fs::canonicalize(input.path()).is_ok_and(|path| written.contains(&path)) {
            bail!("{}: this input is also a target, so the run would never end", input.name());
        }
    }
    Ok(())
}
