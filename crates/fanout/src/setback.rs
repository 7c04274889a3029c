//! Decides between a retry and a dead letter, and carries that out.

use std::collections::BTreeMap;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use jiff::Timestamp;

use crate::clock::later;
use crate::fanout::Shared;
use crate::shipment::{Item, Parcel};
use crate::{DeadLetter, Destination, ErrorCode, Exhausted, Failure, Message, Prepared, backoff};

/// Why a delivery did not arrive.
pub(crate) enum Setback {
    /// The attempt failed.
    Failed(Failure),
    /// No message that the target takes could be made.
    Refused(Failure),
    /// Its time ran out while it waited.
    Expired,
    /// The process is stopping.
    Unsent,
}

/// Each with the delivery's place in its batch.
pub(crate) type Setbacks = Vec<(usize, Setback)>;

impl Setback {
    pub(crate) fn is_transient(&self) -> bool {
        matches!(self, Self::Failed(failure) if failure.is_transient)
    }
}

struct Dead<'a> {
    place: usize,
    item: Item<'a>,
    letter: DeadLetter<'a>,
}

/// Settles all of `batch` but the deliveries that could not be sent or stored, which it returns.
pub(crate) async fn resolve(
    batch: &[Parcel],
    setbacks: Setbacks,
    destination: &Arc<Destination>,
    shared: &Arc<Shared>,
) -> Vec<Parcel> {
    let items: Vec<_> = batch.iter().flat_map(Parcel::items).collect();
    let mut is_stranded = vec![false; items.len()];
    let now = shared.clock.now();
    let (last_failure, give_up_at) = {
        let mut health = destination.health.lock();
        if let Some((_, Setback::Failed(failure) | Setback::Refused(failure))) = setbacks.last() {
            health.last_failure = Some(failure.clone());
        }
        let give_up_at = health.failing_since().zip(shared.give_up_after);
        (health.last_failure.clone(), give_up_at.map(|(since, patience)| later(since, patience)))
    };
    // One draw for the batch, so that its retries stay together.
    let jitter = fastrand::f64();

    let mut retries = BTreeMap::<Timestamp, Vec<(usize, Item<'_>)>>::new();
    let mut dead = Vec::new();
    for (place, setback) in setbacks {
        let mut item = items[place];
        let (failure, exhausted) = match setback {
            Setback::Unsent => {
                is_stranded[place] = true;
                continue;
            }
            Setback::Refused(failure) => (failure, None),
            Setback::Expired => {
                (last_failure.clone().unwrap_or_else(too_slow), Some(Exhausted::Age))
            }
            Setback::Failed(failure) => {
                item.attempts = item.attempts.saturating_add(1);
                match next_attempt(&item, &failure, now, give_up_at, jitter) {
                    Ok(due) => {
                        retries.entry(due).or_default().push((place, item));
                        continue;
                    }
                    Err(exhausted) => (failure, exhausted),
                }
            }
        };
        dead.push(Dead { place, item, letter: DeadLetter::of(&item, failure, exhausted, now) });
    }

    if let Some(observer) = &shared.observer {
        let postponed = retries.values().flatten();
        postponed.for_each(|(_, item)| observer.postponed(item.route.name(item.slot)));
        dead.iter().for_each(|dead| observer.gave_up(&dead.letter));
    }
    for (due, group) in retries {
        match destination.postpone(group.iter().map(|(_, item)| *item), now, due, shared) {
            Ok(()) => drop(destination.counters.retried.fetch_add(group.len() as u64, Relaxed)),
            Err(_) => group.iter().for_each(|(place, _)| is_stranded[*place] = true),
        }
    }

    let mut buried = dead.len();
    let (places, letters): (Vec<_>, Vec<_>) =
        send_to_queues(dead, shared).await.into_iter().unzip();
    if shared.bury(&letters).is_err() {
        buried -= places.len();
        places.into_iter().for_each(|place| is_stranded[place] = true);
    }
    destination.counters.dead_lettered.fetch_add(buried as u64, Relaxed);
    settle_all_but(batch, &is_stranded)
}

/// When to try again, or else the limit that was reached, if any.
fn next_attempt(
    item: &Item<'_>,
    failure: &Failure,
    now: Timestamp,
    give_up_at: Option<Timestamp>,
    jitter: f64,
) -> Result<Timestamp, Option<Exhausted>> {
    let policy = item.slot.retry.unwrap_or_default();
    let mut deadline = later(item.event.arrival, policy.max_age);
    if let (None, Some(give_up_at)) = (item.slot.retry, give_up_at) {
        deadline = deadline.min(give_up_at);
    }
    let asked = later(now, failure.retry_after.unwrap_or_default());
    if !failure.is_transient {
        Err(None)
    } else if item.attempts > policy.max_retries {
        Err(Some(Exhausted::Retries))
    } else if asked >= deadline {
        Err(Some(Exhausted::Age))
    } else {
        Ok(later(now, backoff(item.attempts, jitter)).clamp(asked, deadline))
    }
}

fn too_slow() -> Failure {
    Failure::permanent(ErrorCode::Throttling, "the event grew too old while it waited for its turn")
}

/// Sends letters to their slots' dead-letter queues, once. Returns those for the local store.
async fn send_to_queues<'a>(dead: Vec<Dead<'a>>, shared: &Shared) -> Vec<(usize, DeadLetter<'a>)> {
    let queue_of = |dead: &Dead<'a>| dead.item.slot.dead_letter_queue.as_deref();
    let address = |dead: &Dead<'a>| queue_of(dead).map(ptr::from_ref);
    let mut local = Vec::new();
    for group in dead.chunk_by(|a, b| address(a) == address(b)) {
        let Some(queue) = queue_of(&group[0]) else {
            local.extend(group.iter().map(|dead| (dead.place, dead.letter.clone())));
            continue;
        };
        let prepare = |Dead { item, letter, .. }: &Dead<'_>| {
            let arn = &item.route.rule_arn;
            let own = item.slot.prepare.as_ref().and_then(|own| own.dead_letter(letter, arn));
            own.unwrap_or_else(|| Prepared { payload: None, parameters: letter.attributes(arn) })
        };
        let prepared: Vec<_> = group.iter().map(prepare).collect();
        let messages: Vec<_> = (group.iter().zip(&prepared))
            .map(|(dead, made)| Message::new(dead.letter.event, dead.letter.slot, Some(made)))
            .collect();

        let mut done = 0;
        while done < messages.len() {
            let (count, outcomes) = match queue.cut(&messages[done..]) {
                Ok(count) => {
                    let call = queue.call(&messages[done..done + count]);
                    let stopped = || Err(Failure::transient(ErrorCode::Timeout, "stopped")).into();
                    (count, shared.halted.run_until_cancelled(call).await.unwrap_or_else(stopped))
                }
                Err(failure) => (1, Err(failure).into()),
            };
            let before = local.len();
            for (index, refusal) in outcomes.into_failures(count) {
                let Dead { place, letter, .. } = &group[done + index];
                let mut letter = letter.clone();
                let cause = &letter.failure.message;
                letter.failure.message =
                    format!("{cause}; the dead-letter queue gave {refusal}").into();
                local.push((*place, letter));
            }
            queue.counters.delivered.fetch_add((count + before - local.len()) as u64, Relaxed);
            done += count;
        }
    }
    local
}

fn settle_all_but(batch: &[Parcel], mut is_stranded: &[bool]) -> Vec<Parcel> {
    let mut stranded = Vec::new();
    for parcel in batch {
        let (flags, later_flags) = is_stranded.split_at(parcel.len());
        is_stranded = later_flags;
        let mut rest = parcel.clone();
        for run in flags.chunk_by(bool::eq) {
            let part = rest.split_front(run.len());
            if run[0] { stranded.push(part) } else { part.settle() }
        }
    }
    stranded
}
