//! The scanner alone, beside the fastest validating parsers.

use anyhow::Result;
use shiwake_benches::race;

use crate::options::{Options, Selected};
use crate::parsers;
use crate::table::{Table, at_least, figure};

pub(super) fn run(options: &Options) -> Result<Table> {
    let mut table = Table::new(
        "Scanner",
        "Nanoseconds per event, validated in full. The targets are twice the speed of simd-json's \
         tape, and the speed of sonic-rs's skip.",
        ["Workload", "Scanner", "GB/s", "simd-json", "sonic-rs", "vs simd-json", "vs sonic-rs"],
    );
    for selected in options.selected()? {
        let Selected { name, workload, .. } = selected?;
        let events = &workload.events;
        let contestants = [parsers::scanner, parsers::simd_json_tape, parsers::sonic_skip];
        let [scanner, tape, skip] = race(options.budget, contestants.map(|enter| enter(events)))?;
        table.row(
            &name,
            [
                figure(scanner.nanos()),
                figure(events.mean_bytes() / scanner.nanos()),
                figure(tape.nanos()),
                figure(skip.nanos()),
                at_least(scanner.speed_over(&tape), 2.0),
                at_least(scanner.speed_over(&skip), 1.0),
            ],
        );
    }
    if cfg!(all(target_arch = "x86_64", not(target_feature = "avx2"))) {
        table.note(
            "sonic-rs picks its vector level when it is built, and this build has no AVX2. For \
             its best, set `RUSTFLAGS=-Ctarget-cpu=native`."
                .into(),
        );
    }
    Ok(table)
}
