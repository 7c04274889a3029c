//! Firing: one task that sleeps until the next call is due.
//!
//! A fire is journalled and synced before the schedule's progress is stored. So a crash may repeat a
//! fire, under the same event id, and never loses one.

use std::sync::Arc;
use std::time::Duration;
use std::{future, io};

use jiff::Timestamp;
use shiwake_bus::{Result, Source};
use shiwake_config::DEFAULT_BUS;
use shiwake_fanout::{Event, EventId, Route, Shipment};
use tokio::sync::OwnedMutexGuard;
use tokio::task::spawn_blocking;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::scheduler::Inner;
use crate::store::{BATCH, Changes};
use crate::table::Entry;
use crate::timetable::LEAST_REWIND;
use crate::{Scheduler, call};

/// A sleep does not notice a step of the system's clock, so the timer looks at that this often.
const WATCH: Duration = Duration::from_secs(1);
/// How often schedules that have deleted themselves are looked through.
const SWEEP: Duration = Duration::from_hours(6);
/// Fires are handed over in pieces of this size, so the first need not wait for the last.
const SHIPMENT_BYTES: usize = 128 << 10;

/// Whoever holds this fires: the timer's task, or a caller that moves a manual clock.
#[derive(Default)]
pub(crate) struct Turn {
    /// Taken from the table, and not in the journal yet.
    fires: Vec<Fire>,
    /// The latest that the clock has shown since it last stepped back.
    latest: Option<i64>,
}

struct Fire {
    to: Recipient,
    id: EventId,
    event: Vec<u8>,
}

enum Recipient {
    Schedule(Arc<Route>),
    Rule(Box<str>),
}

/// What was due too long ago, or had a later time due as well.
#[derive(Default)]
struct Missed {
    count: u64,
    example: Option<Box<str>>,
}

impl Scheduler {
    /// Starts to fire, first what was missed since the last run. Call it once, on a tokio runtime.
    pub fn start(&self) {
        tokio::spawn(run(Arc::clone(&self.0)));
        tokio::spawn(self.0.stopping.clone().run_until_cancelled_owned(sweep(Arc::clone(&self.0))));
    }

    /// Stops for good. Call it before the router's own `close`.
    ///
    /// # Errors
    ///
    /// If progress could not be stored. The next start then repeats the last fires.
    pub async fn close(&self) -> Result<()> {
        self.0.stopping.cancel();
        self.0.save(self.0.take_turn().await).await
    }
}

async fn run(inner: Arc<Inner>) {
    let mut is_failing = false;
    loop {
        let mut turn = inner.take_turn().await;
        if inner.stopping.is_cancelled() {
            return;
        }
        let fired = inner.fire_due(&mut turn).await;
        let outcome = fired.and(inner.save(turn).await);
        match (&outcome, std::mem::replace(&mut is_failing, outcome.is_err())) {
            (Err(cause), false) => tracing::error!(%cause, "schedules are held up"),
            (Ok(()), true) => tracing::info!("schedules go on"),
            _ => {}
        }

        let next = inner.next_call().filter(|_| !is_failing);
        let due = async {
            match next {
                Some(next) => inner.router.fanout().clock().sleep_until(next).await,
                None => future::pending().await,
            }
        };
        tokio::select! {
            () = due => {}
            () = tokio::time::sleep(WATCH) => {}
            () = inner.changed.notified() => {}
            () = inner.stopping.cancelled() => {}
        }
    }
}

async fn sweep(inner: Arc<Inner>) {
    loop {
        // Not at the start: the retries that an earlier run left may be of any age.
        tokio::time::sleep(WATCH * 60).await;
        let inner = Arc::clone(&inner);
        if let Ok(Err(cause)) =
            spawn_blocking(move || inner.store.forget_completed(inner.now())).await
        {
            tracing::warn!(%cause, "cannot forget completed schedules");
        }
        tokio::time::sleep(SWEEP).await;
    }
}

impl Inner {
    pub(crate) async fn take_turn(&self) -> OwnedMutexGuard<Turn> {
        Arc::clone(&self.turn).lock_owned().await
    }

    pub(crate) fn next_call(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.table.lock().next_call()?).ok()
    }

    /// Hands all that is due to the router, and returns how many fires that is.
    pub(crate) async fn fire_due(&self, turn: &mut Turn) -> Result<u64> {
        let now = self.now();
        let latest = turn.latest.get_or_insert(now);
        if now + LEAST_REWIND <= *latest {
            tracing::warn!(seconds = *latest - now, "the clock has stepped back");
            self.table.lock().rewind(now);
            *latest = now;
        }
        *latest = now.max(*latest);

        let (mut count, mut missed) = (0, Missed::default());
        while !self.stopping.is_cancelled() {
            if turn.fires.is_empty() {
                if self.table.lock().next_call().is_none_or(|next| next > now) {
                    break;
                }
                self.router.check_room()?;
                self.take_fires(now, &mut turn.fires, &mut missed);
            }
            let dispatched = self.router.submit(self.pack(&turn.fires), Source::Once)?;
            count += turn.fires.drain(..).count() as u64;
            dispatched.pause(self.router.fanout()).await;
            if self.table.lock().next_call().is_some_and(|next| next <= now) {
                // The deliveries that have just been queued may be waiting for this thread.
                tokio::task::yield_now().await;
            }
        }
        if let Missed { count: schedules, example: Some(example) } = missed {
            tracing::warn!(schedules, %example, "scheduled times were missed, and are not made up");
        }
        Ok(count)
    }

    fn take_fires(&self, now: i64, fires: &mut Vec<Fire>, missed: &mut Missed) {
        let (mut table, mut bytes) = (self.table.lock(), 0);
        while bytes < SHIPMENT_BYTES
            && let Some((entry, due)) = table.take_due(now)
        {
            let retry = entry.outlet.as_ref().and_then(|outlet| outlet.slot.retry);
            let max_age = retry.unwrap_or_default().max_age.as_secs() as i64;
            let is_too_late = due.lateness > max_age && !entry.timetable.is_once();
            if is_too_late || due.skips_others {
                missed.count += 1;
                missed.example.get_or_insert_with(|| entry.name.clone());
            }
            if !is_too_late {
                bytes += fires.push_mut(self.fire(entry, due.scheduled)).event.len();
            }
        }
    }

    fn fire(&self, entry: &Entry, scheduled: i64) -> Fire {
        let Entry { name, timetable, outlet, members, .. } = entry;
        let run = [timetable.progress.since, scheduled].map(i64::to_le_bytes);
        let salt = timetable.progress.salt.into();
        let id = EventId(xxh3_128_with_seed(&[run.as_flattened(), name.as_bytes()].concat(), salt));
        let time = Timestamp::from_second(scheduled).unwrap_or_default();
        let event = |arn: &str, members| call::event(&self.router, id, arn, time, members);
        match outlet.as_ref().map(|outlet| self.route(name, entry.slot_id(), outlet)) {
            Some(route) => {
                let event = event(&route.rule_arn, Some(members));
                Fire { to: Recipient::Schedule(route), id, event }
            }
            None => {
                let event = event(&self.router.rule_arn(DEFAULT_BUS, name), None);
                Fire { to: Recipient::Rule(name.clone()), id, event }
            }
        }
    }

    fn pack(&self, fires: &[Fire]) -> Shipment {
        let (fanout, mut shipment) = (self.router.fanout(), Shipment::default());
        let arrival = fanout.clock().now();
        for Fire { to, id, event } in fires {
            let event = Event::new(event, *id, arrival);
            match to {
                Recipient::Schedule(route) => shipment.push(event, [route]),
                Recipient::Rule(rule) => shipment.push(event, &fanout.route(DEFAULT_BUS, rule)),
            }
        }
        shipment
    }

    /// Stores the progress of what has fired, and removes what has completed.
    pub(crate) async fn save(self: &Arc<Self>, turn: OwnedMutexGuard<Turn>) -> Result<()> {
        if !turn.fires.is_empty() || !self.table.lock().has_unsaved() {
            return Ok(());
        }
        self.router.sync().await?;
        let inner = Arc::clone(self);
        let save = spawn_blocking(move || {
            // It goes with the work, which runs on even if the caller is dropped.
            let _turn = turn;
            while inner.save_some()? {}
            inner.store.0.sync()
        });
        Ok(save.await.map_err(io::Error::from)??)
    }

    /// Returns whether there is more to save.
    fn save_some(&self) -> io::Result<bool> {
        let (mut table, now) = (self.table.lock(), self.now());
        let (mut changes, mut completed) = (Changes::default(), Vec::new());
        for entry @ Entry { name, timetable, .. } in table.unsaved(BATCH) {
            if !(entry.deletes_itself && timetable.is_complete()) {
                changes.set_progress(name, timetable.progress);
                continue;
            }
            if let Some(document) = self.store.document(name)? {
                changes.keep_completed(name, &entry.slot_id(), &document, now);
            }
            changes.remove(name);
            completed.push(name.clone());
        }
        self.store.write(changes)?;
        table.note_saved(BATCH);
        completed.iter().for_each(|name| drop(table.remove(name)));
        Ok(table.has_unsaved())
    }
}
