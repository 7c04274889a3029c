//! Matching speed, compile time and memory as the rules multiply.

use anyhow::Result;
use shiwake_benches::{Contestant, Pass, Rules, Workload, race};

use crate::heap::Meter;
use crate::options::Options;
use crate::parsers;
use crate::table::{Table, at_least, at_most, count, figure, judged, millis, times};

/// One workload at one scale. Sizes are bytes per rule.
struct Point {
    matching: Pass,
    value: Pass,
    compiling: Pass,
    parsing_patterns: Pass,
    reported_size: f64,
    heap_size: f64,
}

pub(super) fn run(options: &Options) -> Result<Vec<Table>> {
    Ok(vec![tenants(options)?, growth(options)?])
}

fn tenants(options: &Options) -> Result<Table> {
    let mut table = Table::new(
        "Scale",
        "The targets are for the last row: match faster than the `Value` parse, compile in 3x the \
         time of parsing the patterns into `Value`, and hold at most 300 bytes a rule. \
         \"Reported\" is `memory_usage()`; \"heap\" is the allocator's count, less the patterns' \
         text.",
        [
            "Workload",
            "Rules",
            "Matches",
            "Match ns",
            "`Value` ns",
            "Speed",
            "Compile ms",
            "Parse ms",
            "Time",
            "Reported",
            "Heap",
        ],
    );
    if !options.wants("tenants") {
        return Ok(table);
    }
    const SCALES: [f64; 4] = [0.01, 0.1, 1.0, 10.0];
    for scale in SCALES {
        let point = measure("tenants", scale, options)?;
        let speed = point.matching.speed_over(&point.value);
        let time = point.compiling.nanos() / point.parsing_patterns.nanos();
        let sizes = [point.reported_size, point.heap_size];
        let (speed, time, [reported, heap]) = if Some(&scale) == SCALES.last() {
            (
                at_least(speed, 1.0),
                at_most(time, 3.0),
                sizes.map(|size| judged(figure(size), size <= 300.0)),
            )
        } else {
            (times(speed), times(time), sizes.map(figure))
        };
        table.row(
            "tenants",
            [
                count(point.compiling.items),
                count(point.matching.count),
                figure(point.matching.nanos()),
                figure(point.value.nanos()),
                speed,
                millis(point.compiling.time),
                millis(point.parsing_patterns.time),
                time,
                reported,
                heap,
            ],
        );
    }
    Ok(table)
}

fn growth(options: &Options) -> Result<Table> {
    let mut table = Table::new(
        "Growth",
        "From N rules to 10N. Compile time and memory should grow at most 10x. Matches grow with \
         the rules here, so matching has no target.",
        [
            "Workload",
            "N",
            "Matches",
            "Match ns",
            "Compile ms",
            "Growth",
            "Heap bytes a rule",
            "Growth",
        ],
    );
    for name in ["wildcards", "ranges"].into_iter().filter(|name| options.wants(name)) {
        let [few, many] = [measure(name, 1.0, options)?, measure(name, 10.0, options)?];
        let both = |cell: fn(&Point) -> String| format!("{} to {}", cell(&few), cell(&many));
        let growth =
            |per_rule: fn(&Point) -> f64| at_most(10.0 * per_rule(&many) / per_rule(&few), 10.0);
        table.row(
            name,
            [
                count(few.compiling.items),
                both(|point| count(point.matching.count)),
                both(|point| figure(point.matching.nanos())),
                both(|point| millis(point.compiling.time)),
                growth(|point| point.compiling.nanos()),
                both(|point| figure(point.heap_size)),
                growth(|point| point.heap_size),
            ],
        );
    }
    Ok(table)
}

fn measure(name: &str, scale: f64, options: &Options) -> Result<Point> {
    let Workload { rules, events } = options.generator().workload(name, scale * options.scale)?;
    let parse_patterns =
        || rules.iter().map(|(_, pattern)| parsers::parse_value(pattern.as_bytes())).sum();
    let [compiling, parsing_patterns] = race(
        options.budget,
        [compiling(&rules), Contestant::new(|| Pass::time(rules.count(), parse_patterns))],
    )?;

    let meter = Meter::start();
    let compiled = rules.compile()?;
    let heap = meter.bytes();
    drop(meter);
    let pattern_text: usize = rules.iter().map(|(_, pattern)| pattern.len()).sum();

    let [matching, value] = race(
        options.budget,
        [Contestant::matching(&events, compiled.matcher()), parsers::serde_value(&events)],
    )?;
    let per_rule = |bytes: usize| bytes as f64 / rules.count() as f64;
    Ok(Point {
        matching,
        value,
        compiling,
        parsing_patterns,
        reported_size: per_rule(compiled.memory_usage()),
        heap_size: per_rule(heap) - per_rule(pattern_text),
    })
}

/// Compiles `rules` on all cores. The result is dropped after the clock stops.
pub(super) fn compiling(rules: &Rules) -> Contestant<'_> {
    Contestant::new(|| {
        let mut compiled = None;
        Pass::time(rules.count(), || Ok(compiled.insert(rules.compile()?).len()))
    })
}
