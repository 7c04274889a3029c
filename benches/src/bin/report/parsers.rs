//! Contestants that only read events, each used in its fastest way. They count valid events.

use std::hint::black_box;

use serde::de::IgnoredAny;
use shiwake_benches::{Contestant, Events, Pass};
use shiwake_scanner::Scanner;
use simd_json::{Buffers, INPUT_PADDING, Tape};

pub(crate) fn scanner(events: &Events) -> Contestant<'_> {
    let mut scanner = Scanner::new();
    Contestant::each(events, move |event| {
        black_box(scanner.scan(event)?);
        Ok(1)
    })
}

pub(crate) fn serde_value(events: &Events) -> Contestant<'_> {
    Contestant::each(events, parse_value)
}

pub(crate) fn parse_value(text: &[u8]) -> anyhow::Result<usize> {
    black_box(serde_json::from_slice::<serde_json::Value>(text)?);
    Ok(1)
}

/// Checks the grammar and the UTF-8, and builds nothing.
pub(crate) fn sonic_skip(events: &Events) -> Contestant<'_> {
    Contestant::each(events, |event| {
        sonic_rs::from_slice::<IgnoredAny>(event)?;
        Ok(1)
    })
}

/// simd-json overwrites its input, so each pass gets a fresh copy before the clock starts. The
/// copy is padded, which spares simd-json a second one, and the tape and buffers are reused.
pub(crate) fn simd_json_tape(events: &Events) -> Contestant<'_> {
    let mut copy = vec![0; events.text().len() + INPUT_PADDING];
    let mut buffers = Buffers::default();
    Contestant::new(move || {
        copy[..events.text().len()].copy_from_slice(events.text());
        Pass::time(events.count(), || {
            let mut spare = Tape::null();
            let mut start = 0;
            for event in events.iter() {
                let mut tape = spare.reset();
                simd_json::fill_tape_padded(
                    &mut copy[start..],
                    event.len(),
                    &mut buffers,
                    &mut tape,
                )?;
                spare = black_box(tape).reset();
                start += event.len() + 1;
            }
            Ok(events.count())
        })
    })
}
