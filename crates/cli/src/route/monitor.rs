//! Watches deliveries: shows progress, says when a target fails, stops on a signal, and sums up.

use std::collections::HashMap;
use std::pin::pin;
use std::process;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use shiwake_bus::Router;
use shiwake_fanout::{Destination, ErrorCode, Status};

use super::intake::Counts;
use crate::args::DataArgs;
use crate::console::Console;
use crate::signals::Signals;

const TICK: Duration = Duration::from_millis(100);
/// The least time between two messages about one destination.
const QUIET: Duration = Duration::from_secs(10);
/// With more destinations than this, the summary leaves out those that had nothing to do.
const SHORT_SUMMARY: usize = 50;

pub(crate) struct Monitor<'a> {
    router: &'a Router,
    data: &'a DataArgs,
    console: &'a Console,
    signals: Signals,
    /// By the destination's address, as two can have one label.
    reported: HashMap<*const Destination, Report>,
}

/// What was last said about a destination.
struct Report {
    _keeps_address: Arc<Destination>,
    time: Instant,
    setbacks: u64,
    is_failing: bool,
}

impl<'a> Monitor<'a> {
    /// From here on SIGINT and SIGTERM end the run in good order.
    pub(crate) fn new(
        router: &'a Router,
        data: &'a DataArgs,
        console: &'a Console,
    ) -> Result<Self> {
        Ok(Self { router, data, console, signals: Signals::new()?, reported: HashMap::new() })
    }

    /// Watches until `work` is done. `None` if the run must stop first.
    pub(crate) async fn until<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        loop {
            tokio::select! {
                biased;
                output = &mut work => return Some(output),
                () = self.signals.next() => return None,
                () = tokio::time::sleep(TICK) => {}
            }
            if let Err(error) = self.router.fanout().check_storage() {
                self.console.fail([format!("{error}; stopping")]);
                return None;
            }
            let all = self.statuses();
            let is_unread = |(destination, status): &(Arc<Destination>, Status)| {
                let code = status.last_failure.as_ref().map(|failure| failure.code);
                destination.label() == "stdout:" && code == Some(ErrorCode::NoResource)
            };
            if all.iter().any(is_unread) {
                return None;
            }
            let delivered: u64 = all.iter().map(|(_, status)| status.delivered).sum();
            self.console.progress().show_delivered(delivered);
            all.into_iter().for_each(|(destination, status)| self.report(destination, &status));
        }
    }

    pub(crate) async fn until_drained(&mut self) {
        self.until(self.router.drain()).await;
    }

    /// What earlier runs left goes first, but a destination that is still failing holds nothing up.
    pub(super) async fn until_backlog_is_tried(&mut self) -> bool {
        let fanout = self.router.fanout();
        let is_at_work = |status: Status| status.is_busy && status.failing_since.is_none();
        let tried = async {
            while fanout.destinations().iter().any(|destination| is_at_work(destination.status())) {
                drop(tokio::time::timeout(TICK, fanout.idle()).await);
            }
        };
        self.until(tried).await.is_some()
    }

    fn statuses(&self) -> Vec<(Arc<Destination>, Status)> {
        let all = self.router.fanout().destinations().into_iter();
        all.filter(|destination| !destination.label().is_empty())
            .map(|each| (Arc::clone(&each), each.status()))
            .collect()
    }

    fn report(&mut self, destination: Arc<Destination>, status: &Status) {
        let Some(failure) = &status.last_failure else { return };
        let (setbacks, is_failing) =
            (status.retried + status.dead_lettered, status.failing_since.is_some());
        let (label, last) = (destination.label(), self.reported.get(&Arc::as_ptr(&destination)));
        if last.is_some_and(|last| last.is_failing) && !is_failing {
            self.console.note(format!("{label} works again"));
        } else if last.is_none_or(|last| setbacks > last.setbacks && last.time.elapsed() >= QUIET) {
            let what = if is_failing { "is failing" } else { "had a failure" };
            self.console.note(format!("{label} {what}: {failure}"));
        } else {
            return;
        }
        let report = Report {
            _keeps_address: Arc::clone(&destination),
            time: Instant::now(),
            setbacks,
            is_failing,
        };
        self.reported.insert(Arc::as_ptr(&destination), report);
    }

    /// Closes the router and writes the summary. A second signal ends the process at once.
    pub(crate) async fn finish(&mut self, events: Option<&Counts>) {
        let Self { router, console, .. } = *self;
        tokio::select! {
            closed = router.close() => if let Err(error) = closed {
                console.fail([format!("{error}; deliveries that were not in the journal could not be kept")]);
            },
            () = self.signals.next() => {
                console.fail(["stopped at once; deliveries that were not in the journal were not kept"]);
                process::exit(console.finish().into());
            }
        }
        console.progress().clear();

        let all = self.statuses();
        for (destination, status) in &all {
            if !self.reported.contains_key(&Arc::as_ptr(destination)) {
                self.report(Arc::clone(destination), status);
            }
        }
        if let Some(counts @ Counts { matched, unmatched, invalid }) = events {
            let events = counted(counts.total(), "event");
            console.note(format!(
                "{events}: {matched} matched, {unmatched} unmatched, {invalid} invalid"
            ));
        }
        for (destination, status) in &all {
            let Status { delivered, retried, dead_lettered, has_backlog, .. } = *status;
            let label = destination.label().trim_end_matches(':');
            let rest = if has_backlog { "; the rest is kept for the next run" } else { "" };
            let line = format!(
                "{label}: {delivered} delivered, {retried} retried, {dead_lettered} dead-lettered{rest}"
            );
            if dead_lettered > 0 || has_backlog {
                console.fail([line]);
            } else if delivered + retried > 0 || all.len() <= SHORT_SUMMARY {
                console.note(line);
            }
        }
        if let buried @ 1.. = router.fanout().buried() {
            let (letters, folder) = (counted(buried, "dead letter"), self.data.folder.display());
            console
                .fail([format!("{letters} kept; see `shiwake dead-letters list --data {folder}`")]);
        }
    }
}

pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
