//! What a stream makes of an input, however that arrives. The `stream` fuzz target includes this file.

use std::io::{self, Read};

use fastrand::Rng;
use shiwake_runtime::stream::{Event, Skipped, Stream, StreamError};
use shiwake_runtime::{EventErrorKind, RuleSet};

pub(crate) fn rules(max_bytes: usize) -> RuleSet {
    RuleSet::builder()
        .max_event_bytes(max_bytes)
        .compile([("any", r#"{"n":[{"exists":true}]}"#)])
        .unwrap()
}

/// Gives out `bytes` in reads of 1 to `most` bytes.
pub(crate) struct Pieces<'a> {
    bytes: &'a [u8],
    most: usize,
    rng: Rng,
}

pub(crate) fn pieces(bytes: &[u8], most: usize) -> Pieces<'_> {
    Pieces { bytes, most, rng: Rng::with_seed(most as u64) }
}

impl Read for Pieces<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.rng.u8(..16) == 0 {
            return Err(io::ErrorKind::Interrupted.into());
        }
        let len = self.rng.usize(1..=self.most).min(buffer.len());
        self.bytes.read(&mut buffer[..len])
    }
}

/// A valid event's `n`, or `!line:byte`, then `L` if too large and `>` with what was skipped.
pub(crate) fn describe(event: Event) -> String {
    let invalid = match event.evaluate() {
        Ok(found) => {
            let n = found.field("n").map_or(&b"?"[..], |value| value.raw());
            return String::from_utf8_lossy(n).into();
        }
        Err(invalid) => invalid,
    };
    let size =
        if matches!(invalid.kind(), Some(EventErrorKind::TooLarge { .. })) { "L" } else { "" };
    let skipped = match invalid.skipped() {
        Some(Skipped::Until(next)) => format!(">{}:{}", next.line, next.byte),
        Some(Skipped::ToTheEnd) => ">end".into(),
        None => String::new(),
    };
    format!("!{}:{}{size}{skipped}", invalid.position().line, invalid.position().byte)
}

pub(crate) fn collect(
    stream: &mut Stream,
    input: impl Read + Send,
) -> (Vec<String>, Result<(), StreamError>) {
    let (before, mut all) = (stream.events(), Vec::new());
    let record = |event: Event, batch: &mut Vec<_>| batch.push((event.number(), describe(event)));
    let outcome = stream.run(input, record, |batch| {
        all.append(batch);
        Ok(())
    });
    let (numbers, results): (Vec<_>, _) = all.into_iter().unzip();
    assert!(numbers.into_iter().eq(before + 1..=stream.events()));
    (results, outcome)
}

/// Also checks that the sizes of the reads make no difference.
pub(crate) fn results(stream: &mut Stream, input: &[u8]) -> String {
    let whole = collect(stream, input).0;
    for most in [1, 5, 150] {
        let found = collect(stream, pieces(input, most)).0;
        assert_eq!(found, whole, "reads of up to {most} of {}", input.escape_ascii());
    }
    whole.join(" ")
}
