//! Whatever a data folder's files hold, and however they are named, a router refuses it or runs to its
//! end. An archive gives back its sound blocks, and nothing else.

#![no_main]

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use jiff::Timestamp;
use libfuzzer_sys::arbitrary::{self, Arbitrary};
use libfuzzer_sys::fuzz_target;
use shiwake_bus::config::Config;
use shiwake_bus::{Filter, Router};
use shiwake_fanout::{Clock, EventId};
use xxhash_rust::xxh3::xxh3_64;

const ARCHIVE: EventId = EventId(1);

#[derive(Arbitrary, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Name {
    OpenSegment(u64),
    SealedSegment([i64; 5]),
    Lane { level: u8, start: u64 },
    Cursor { level: u8 },
    DeadLetters,
}

#[derive(Arbitrary, Debug)]
enum Piece<'a> {
    /// A sound block of an archive, with one event.
    Event {
        time: i32,
        text: &'a [u8],
    },
    /// Anything, under checksums that hold.
    Record(&'a [u8]),
    Cursor(u64),
    Bytes(&'a [u8]),
}

impl Name {
    fn path(&self) -> String {
        let lane = |level| format!("lanes/{:032x}-{level}", 1);
        match self {
            Self::OpenSegment(number) => format!("archives/{ARCHIVE}/{number}.open"),
            Self::SealedSegment(parts) => {
                format!("archives/{ARCHIVE}/{}.log", parts.map(|part| part.to_string()).join("_"))
            }
            Self::Lane { level, start } => format!("{}/{start:020}.log", lane(level)),
            Self::Cursor { level } => format!("{}/cursor", lane(level)),
            Self::DeadLetters => "dead-letters.jsonl".into(),
        }
    }
}

impl Piece<'_> {
    fn bytes(&self) -> Vec<u8> {
        let summed = |bytes: &[u8]| [bytes, &xxh3_64(bytes).to_le_bytes()].concat();
        let record = |body: &[u8]| {
            let head = [body.len() as u64, xxh3_64(body)].map(u64::to_le_bytes);
            [&summed(head.as_flattened()), body].concat()
        };
        match *self {
            Self::Event { time, text } => {
                let [time, minute] =
                    [time, time.div_euclid(60_000)].map(|it| i64::from(it).to_le_bytes());
                let [count, size] = [1, text.len() as u32].map(u32::to_le_bytes);
                record(&[&time[..], &minute, &count, &time, &size, text].concat())
            }
            Self::Record(body) => record(body),
            Self::Cursor(position) => summed(&position.to_le_bytes()),
            Self::Bytes(bytes) => bytes.into(),
        }
    }

    fn event(&self) -> Option<Event> {
        let Self::Event { time, text } = *self else { return None };
        Some((time.into(), text.into()))
    }
}

type Event = (i64, Vec<u8>);

fuzz_target!(|files: BTreeMap<Name, Vec<Piece<'_>>>| {
    let folder = tempfile::tempdir().unwrap();
    for (name, pieces) in &files {
        let path = folder.path().join(name.path());
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, Vec::from_iter(pieces.iter().flat_map(Piece::bytes))).unwrap();
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let replayed = runtime.block_on(run(folder.path()));

    let mut pieces = files.values().flatten();
    if pieces.clone().any(|piece| matches!(piece, Piece::Record(_))) {
        return;
    }
    for event in replayed.iter().flatten() {
        assert!(pieces.clone().any(|piece| piece.event().as_ref() == Some(event)));
    }
    // What follows an open segment's first damage counts as a write that a crash cut short.
    let sound = |(name, pieces): (&Name, &Vec<Piece<'_>>)| match name {
        Name::OpenSegment(..1_000_000) => {
            Some(Vec::from_iter(pieces.iter().map_while(Piece::event)))
        }
        _ => None,
    };
    if !pieces.any(|piece| matches!(piece, Piece::Bytes([])))
        && let Some(segments) = files.iter().map(sound).collect::<Option<Vec<_>>>()
    {
        let (mut replayed, mut expected) = (replayed.unwrap(), segments.concat());
        replayed.sort();
        expected.sort();
        assert_eq!(replayed, expected);
    }
});

/// Delivers what the folder holds, and returns the archive's events unless something is refused.
async fn run(folder: &Path) -> Option<Vec<Event>> {
    let builder = Router::on_disk(folder).clock(Clock::manual(Timestamp::MAX));
    let router = builder.open(Config::default()).ok()?;
    let replayed = router.archive(ARCHIVE).ok().and_then(|archive| {
        let size = archive.size();
        let batches = archive.select(Timestamp::MIN..Timestamp::MAX).ok()?;
        let events = batches.collect::<Result<Vec<_>, _>>().ok()?.concat();
        assert!(events.iter().map(|(_, text)| text.len() as u64).sum::<u64>() <= size.bytes);
        archive.delete().unwrap();
        Some(events.into_iter().map(|(time, text)| (time.as_millisecond(), text.into())).collect())
    });
    router.redrive(&Filter::default()).await.unwrap();
    router.drain().await;
    // It reports damage.
    drop(router.close().await);
    replayed
}
