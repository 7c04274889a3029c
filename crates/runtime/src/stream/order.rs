//! Putting the threads' batches back in input order.
//!
//! A thread that finishes early parks its batch and goes on. The thread whose turn it is delivers
//! its own batch, and then the parked ones that follow it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::{io, mem, thread};

/// How far the others may run ahead of a slow chunk, or a slow consumer, before they wait.
const PARKED_PER_THREAD: usize = 4;

pub(super) struct InOrder<B, D> {
    queue: Mutex<Queue<B, D>>,
    advanced: Condvar,
    max_parked: usize,
    /// Set only while `queue` is locked, so that no waiter misses it.
    stopped: AtomicBool,
}

struct Queue<B, D> {
    deliver: D,
    turn: u64,
    parked: BTreeMap<u64, B>,
    spare: Vec<B>,
    outcome: io::Result<()>,
}

impl<B: Default, D: FnMut(&mut B) -> io::Result<()>> InOrder<B, D> {
    pub(super) fn new(deliver: D, threads: usize) -> Self {
        let queue =
            Queue { deliver, turn: 0, parked: BTreeMap::new(), spare: Vec::new(), outcome: Ok(()) };
        Self {
            queue: Mutex::new(queue),
            advanced: Condvar::new(),
            max_parked: threads * PARKED_PER_THREAD,
            stopped: AtomicBool::new(false),
        }
    }

    /// Takes the last batch of a turn, and leaves an empty one in its place.
    pub(super) fn hand_in(&self, turn: u64, batch: &mut B) {
        let has_room = |queue: &Queue<B, D>| queue.parked.len() < self.max_parked;
        let Some(mut queue) = self.wait_until(|queue| queue.turn == turn || has_room(queue)) else {
            return;
        };
        if queue.turn == turn {
            let outcome = queue.deliver_with_followers(batch);
            self.settle(queue, outcome);
        } else {
            let empty = queue.spare.pop().unwrap_or_default();
            queue.parked.insert(turn, mem::replace(batch, empty));
        }
    }

    /// Waits for `turn`, and delivers a batch without ending that turn.
    pub(super) fn hand_in_part(&self, turn: u64, batch: &mut B) {
        match self.wait_until(|queue| queue.turn == turn) {
            Some(mut queue) => {
                let outcome = (queue.deliver)(batch);
                self.settle(queue, outcome);
            }
            None => *batch = B::default(),
        }
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::Relaxed)
    }

    /// A guard that frees the other threads if this one panics, as its turn would never end.
    pub(super) fn stop_on_panic(&self) -> impl Drop {
        StopOnPanic(self)
    }

    pub(super) fn finish(self) -> io::Result<()> {
        self.queue.into_inner().unwrap_or_else(PoisonError::into_inner).outcome
    }

    /// `None` if the run has been stopped.
    fn wait_until(
        &self,
        ready: impl Fn(&Queue<B, D>) -> bool,
    ) -> Option<MutexGuard<'_, Queue<B, D>>> {
        let queue = self.queue.lock().ok()?;
        let queue = self.advanced.wait_while(queue, |queue| !self.is_stopped() && !ready(queue));
        queue.ok().filter(|_| !self.is_stopped())
    }

    fn settle(&self, mut queue: MutexGuard<'_, Queue<B, D>>, outcome: io::Result<()>) {
        self.stopped.store(outcome.is_err(), Ordering::Relaxed);
        queue.outcome = outcome;
        drop(queue);
        self.advanced.notify_all();
    }
}

impl<B, D: FnMut(&mut B) -> io::Result<()>> Queue<B, D> {
    fn deliver_with_followers(&mut self, batch: &mut B) -> io::Result<()> {
        (self.deliver)(batch)?;
        self.turn += 1;
        while let Some(mut batch) = self.parked.remove(&self.turn) {
            (self.deliver)(&mut batch)?;
            self.spare.push(batch);
            self.turn += 1;
        }
        Ok(())
    }
}

struct StopOnPanic<'a, B, D>(&'a InOrder<B, D>);

impl<B, D> Drop for StopOnPanic<'_, B, D> {
    fn drop(&mut self) {
        if thread::panicking() {
            let _locked = self.0.queue.lock();
            self.0.stopped.store(true, Ordering::Relaxed);
            self.0.advanced.notify_all();
        }
    }
}
