//! Whatever a stored record holds is delivered or becomes a dead letter, and the run ends.

#![no_main]

use std::io::{self, IoSlice};
use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use shiwake_fanout::*;
use tokio::runtime::{Builder, Runtime};

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());

struct Discard;

impl DeadLetterStore for Discard {
    fn put(&self, _: &[DeadLetter<'_>]) -> io::Result<()> {
        Ok(())
    }
}

fn start(backlog: Arc<MemoryBacklog>) -> (Fanout, Arc<Route>) {
    let builder = Fanout::builder(backlog, Arc::new(Discard));
    // No record is from this run, so each is due at once.
    let fanout = builder.clock(Clock::manual(Timestamp::MAX)).build(RUNTIME.handle().clone());
    let Ok(sink) = fanout.destination(0, || Ok::<_, !>(Endpoint::new("sink", from_fn(|_| Ok(())))));
    let slots = ["a", "b"].map(|id| Slot::new(id, sink.clone())).into();
    let route = Arc::new(Route { bus: "bus".into(), rule: "r".into(), rule_arn: "".into(), slots });
    fanout.put_route(route.clone());
    (fanout, route)
}

fn sound_record(events: u32) -> Vec<u8> {
    let (_, route) = start(Arc::default());
    let mut shipment = Shipment::default();
    for id in 0..events {
        shipment.push(Event::new(b"{}", EventId(id.into()), Timestamp::MAX), [&route]);
    }
    shipment.record().pieces().iter().flat_map(|piece| piece.to_vec()).collect()
}

/// By the number of events.
static SOUND: LazyLock<[Vec<u8>; 4]> = LazyLock::new(|| [0, 1, 2, 3].map(sound_record));

fuzz_target!(|record: &[u8]| {
    let backlog = Arc::new(MemoryBacklog::default());
    backlog.push(Lane { destination: 0, level: 0 }, &[IoSlice::new(record)]).unwrap();
    let (fanout, _) = start(backlog.clone());
    fanout.resume();
    RUNTIME.block_on(fanout.settle());
    assert_eq!(backlog.bytes(), 0);

    let delivered = fanout.destinations()[0].status().delivered;
    if let Some(events) = SOUND.iter().position(|sound| sound == record) {
        assert_eq!((delivered, fanout.buried()), (2 * events as u64, 0));
    }
    RUNTIME.block_on(fanout.stop(std::time::Duration::ZERO)).unwrap();
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    match SOUND.get(seed as usize % 64) {
        Some(record) if record.len() <= max_size => {
            data[..record.len()].copy_from_slice(record);
            record.len()
        }
        _ => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
});
