//! `shiwake route` from a large file to file targets.

use std::fs::{self, File};
use std::io::{Read, Write};

use anyhow::{Result, ensure};
use shiwake_benches::{Contestant, Pass, race};

use super::{FILES, Stage, bytes_per_file, first_workload, run_to_end};
use crate::options::Options;
use crate::table::{Table, at_least, count, figure, megabytes};

const CHUNK_BYTES: usize = 256 << 10;

pub(crate) fn run(options: &Options) -> Result<Table> {
    let mut table = Table::new(
        "Routing to files",
        format!(
            "Nanoseconds per event. `shiwake route` reads {} GB from the page cache, and each rule \
             writes to one of {FILES} files. The floor is one thread that only reads and writes as \
             many bytes, plus `shiwake match --count`. It should reach 0.7x the floor's speed.",
            options.file_size
        ),
        [
            "Workload",
            "Threads",
            "Events",
            "MB written",
            "Read and write",
            "Match",
            "Route",
            "Speed",
        ],
    );
    let selected = first_workload(options)?;
    let events = &selected.workload.events;
    let copies = (options.file_size * 1e9 / events.text().len() as f64).ceil() as usize;
    let stage = Stage::new(options, events, copies)?;
    stage.write_rules(&selected.workload.rules, |rule| stage.file_target(rule), None)?;
    let sizes = bytes_per_file(&selected.workload)?.map(|bytes| bytes * copies);
    let (items, written) = (events.count() * copies, sizes.iter().sum());

    for threads in ["1", "2"] {
        let timed = |work: &dyn Fn() -> Result<()>| {
            stage.clear()?;
            Pass::time(items, || work().map(|()| stage.output_bytes()))
        };
        let matching =
            || run_to_end(stage.command("match").args(["--count", "--threads", threads]));
        let routing = || run_to_end(stage.route().args(["--threads", threads]));
        let [copying, matching, routing] = race(
            options.budget,
            [
                Contestant::new(|| timed(&|| read_and_write(&stage, sizes))),
                Contestant::new(|| timed(&matching)),
                Contestant::new(|| timed(&routing)),
            ],
        )?;
        ensure!(
            [copying.count, routing.count] == [written; 2],
            "the files should hold {written} bytes"
        );
        let speed = (copying.nanos() + matching.nanos()) / routing.nanos();
        let times = [copying, matching, routing].map(|pass| figure(pass.nanos()));
        let cells = [threads.into(), count(items), megabytes(written)].into_iter().chain(times);
        table.row(&selected.name, cells.chain([at_least(speed, 0.7)]));
    }
    Ok(table)
}

/// Reads the input, and writes each file its share a chunk at a time.
fn read_and_write(stage: &Stage, sizes: [usize; FILES]) -> Result<()> {
    fs::create_dir_all(stage.path("out"))?;
    let mut input = File::open(stage.path("events.jsonl"))?;
    let total = input.metadata()?.len() as u128;
    let open = |file| Ok((File::create(stage.output(file))?, sizes[file], 0));
    let mut outputs = (0..FILES).map(open).collect::<Result<Vec<_>>>()?;
    let (mut chunk, mut read) = (vec![0; CHUNK_BYTES], 0);
    while let size @ 1.. = input.read(&mut chunk)? {
        read += size as u128;
        for (file, size, written) in &mut outputs {
            let due = (*size as u128 * read / total) as usize;
            while *written < due {
                *written += file.write(&chunk[..(due - *written).min(CHUNK_BYTES)])?;
            }
        }
    }
    Ok(())
}
