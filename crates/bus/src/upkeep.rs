//! What a router does twice a second: trim its journal and backlog, and take redriven letters.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use shiwake_fanout::{DeadLetter, ErrorCode, Event, Failure, Shipment, SlotName};
use tokio::task::spawn_blocking;

use crate::Source;
use crate::router::Inner;

/// What was delivered within this time before a crash is delivered again.
const INTERVAL: Duration = Duration::from_millis(500);
const SHIPMENT_BYTES: usize = 256 << 10;

pub(crate) fn start(router: &Arc<Inner>) {
    let weak = Arc::downgrade(router);
    router.runtime.spawn(async move {
        loop {
            tokio::time::sleep(INTERVAL).await;
            let Some(router) = weak.upgrade() else { return };
            let _only_one = router.checkpoint.lock().await;
            if *router.is_closed.read() {
                return;
            }
            let chores = Arc::clone(&router);
            let chores = spawn_blocking(move || {
                chores.fanout.spill_stale();
                chores.fanout.prune();
                chores.take_redriven()
            });
            let chores = chores.await.map_err(io::Error::from).flatten();
            // A checkpoint frees space, so it runs even if the rest has failed for lack of that.
            if let Err(error) = chores.and(router.checkpoint().await) {
                router.fanout.note_storage_fault(&error);
            }
        }
    });
}

impl Inner {
    /// Forgets what is settled. A record is settled by a write to a target, the backlog or the dead
    /// letters, so those are synced first: a power cut must not take both copies.
    pub(crate) async fn checkpoint(&self) -> io::Result<()> {
        let Some(disk) = self.store.disk() else { return Ok(()) };
        let settled = disk.settled();
        if !settled.is_empty() {
            self.fanout.sync().await?;
        }
        let dead_letters = Arc::clone(&self.store.dead_letters);
        spawn_blocking(move || {
            disk.sync()?;
            dead_letters.sync()?;
            disk.forget(&settled)
        })
        .await?
    }

    /// Starts anew on letters that were marked for redrive, by this process or another.
    pub(crate) fn take_redriven(&self) -> io::Result<()> {
        let mut shipment = Shipment::default();
        let Some(redriven) = self.store.dead_letters.redriven()? else { return Ok(()) };
        let dispatch = |shipment| self.journal_and_dispatch(shipment, Source::Once).map(drop);
        redriven.for_each(|letter| {
            let now = self.fanout.clock().now();
            let (Some(event), Some(id)) = (letter.event, letter.event_id()) else { return Ok(()) };
            let event = Event {
                bytes: event.get().as_bytes(),
                id,
                arrival: now,
                forwarded: letter.forwarded,
            };
            let slot = SlotName { bus: &letter.bus, rule: &letter.rule, target: &letter.target };
            if !self.fanout.address(&mut shipment, event, slot) {
                let failure =
                    Failure::permanent(ErrorCode::NoResource, "the target has been removed");
                self.fanout.bury(&[DeadLetter::new(event, slot, failure, now)])?;
            }
            if shipment.bytes() >= SHIPMENT_BYTES { dispatch(shipment.take()) } else { Ok(()) }
        })?;
        dispatch(shipment)?;
        self.store.disk().map_or(Ok(()), |disk| disk.sync())?;
        self.store.dead_letters.sync()?;
        redriven.finish()
    }
}
