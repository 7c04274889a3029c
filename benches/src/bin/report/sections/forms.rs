//! `shiwake match` on the same events in each form of file.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::bufread::{GzEncoder, MultiGzDecoder};
use serde_json::{Value, json};
use shiwake_benches::{Contestant, Events, Pass, Workload, race};

use super::command::{build_binary, scratch};
use crate::options::Options;
use crate::peak_memory;
use crate::table::{Table, at_least, figure, judged, megabytes, times};

type Decoder = fn(File) -> io::Result<Box<dyn Read>>;

/// A file is its start, copies of its body with something between them, and its end.
#[derive(Default)]
struct Form {
    name: &'static str,
    start: &'static [u8],
    body: Vec<u8>,
    between: &'static [u8],
    end: &'static [u8],
    flags: &'static [&'static str],
    /// What it is held against, in place of JSON Lines.
    decoder: Option<Decoder>,
    target: Option<f64>,
}

pub(super) fn run(options: &Options) -> Result<Table> {
    let mut table = Table::new(
        "Forms of event files",
        format!(
            "Nanoseconds per event, for `shiwake match --count` on all cores and {} GB of events. \
             The baseline is JSON Lines or, for a compressed file, decompression alone. An array \
             and concatenated events should keep 0.6x its speed, and gzip 0.8x.",
            options.file_size
        ),
        ["Form", "Baseline", "Command", "Speed", "Peak MB"],
    );
    let selected = options.selected()?.next().context("no workload is selected")??;
    let events = &selected.workload.events;
    let binary = options.binary.clone().map_or_else(build_binary, Ok)?;
    let copies = (options.file_size * 1e9 / events.text().len() as f64).ceil() as usize;
    let (items, scratch) = (copies * events.count(), scratch()?);
    let [lines, input, output] = ["lines", "input", "output"].map(|name| scratch.path().join(name));
    Form { body: events.text().into(), ..Form::default() }.write(&lines, copies)?;

    let count = |input: &Path, flags: &[&str]| {
        let mut command = Command::new(&binary);
        command.args(["match", "--count", "-r"]).arg(selected.folder.join(Workload::RULES_FILE));
        let usage = peak_memory::measure(command.arg(input).args(flags), &output)?;
        let totals: Value = serde_json::from_slice(&fs::read(&output)?)?;
        ensure!(totals["events"] == items, "{input:?} should hold {items} events");
        Ok((Pass { time: usage.time, items, count: items }, usage.peak_bytes))
    };
    for form in forms(events)? {
        form.write(&input, copies)?;
        let baseline = Contestant::new(|| match form.decoder {
            Some(decoder) => Pass::time(items, || {
                let mut text = BufReader::with_capacity(256 << 10, decoder(File::open(&input)?)?);
                Ok(io::copy(&mut text, &mut io::sink())? as usize)
            }),
            None => Ok(count(&lines, &[])?.0),
        });
        let mut peak = 0;
        let command = Contestant::new(|| {
            count(&input, form.flags).inspect(|run| peak = run.1.max(peak)).map(|run| run.0)
        });
        let [baseline, command] = race(options.budget, [baseline, command])?;
        let speed = command.speed_over(&baseline);
        table.row(
            form.name,
            [
                figure(baseline.nanos()),
                figure(command.nanos()),
                form.target.map_or_else(|| times(speed), |target| at_least(speed, target)),
                judged(megabytes(peak), peak < 100_000_000),
            ],
        );
    }
    Ok(table)
}

fn forms(events: &Events) -> Result<[Form; 7]> {
    let (all, text) = (Vec::from_iter(events.iter()), events.text());
    let form = |name, body| Form { name, body, ..Form::default() };
    let list = |name, start, end| Form { start, between: b",", end, ..form(name, all.join(&b',')) };
    let mut gzip = Vec::new();
    GzEncoder::new(text, Compression::default()).read_to_end(&mut gzip)?;
    let mut entries = Vec::new();
    for event in &all {
        let entry = json!({"Source": "a", "DetailType": "b", "Detail": str::from_utf8(event)?});
        writeln!(entries, "{entry}")?;
    }
    let utf16 = str::from_utf8(text)?.encode_utf16().flat_map(u16::to_le_bytes).collect();
    Ok([
        Form { target: Some(0.6), ..list("array", b"[", b"]") },
        Form { target: Some(0.6), ..form("concatenated", all.concat()) },
        Form { flags: &["--each", "Records"], ..list("wrapper", br#"{"Records":["#, b"]}") },
        form("entries", entries),
        Form { start: b"\xff\xfe", ..form("utf-16", utf16) },
        Form {
            decoder: Some(|file| Ok(Box::new(MultiGzDecoder::new(BufReader::new(file))))),
            target: Some(0.8),
            ..form("gzip", gzip)
        },
        Form {
            decoder: Some(|file| Ok(Box::new(zstd::Decoder::new(file)?))),
            ..form("zstd", zstd::encode_all(text, 0)?)
        },
    ])
}

impl Form {
    fn write(&self, path: &Path, copies: usize) -> Result<()> {
        let mut file = File::create(path)?;
        for copy in 0..copies {
            file.write_all(if copy == 0 { self.start } else { self.between })?;
            file.write_all(&self.body)?;
        }
        file.write_all(self.end)?;
        Ok(file.sync_all()?)
    }
}
