//! Scanning, compiling and matching, timed apart on each standard workload.

use std::cell::LazyCell;
use std::hint::black_box;

use criterion::{BatchSize, Criterion, SamplingMode, Throughput};
use shiwake_benches::{Generator, STANDARD, Standard};
use shiwake_scanner::Scanner;

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    for standard in STANDARD {
        stages(&mut criterion, standard);
    }
    criterion.final_summary();
}

fn stages(criterion: &mut Criterion, standard: Standard) {
    let generator = Generator { seed: 1, samples: None };
    let workload = generator.workload(standard.name, 1.0).expect("the workload can be made");
    let events = &workload.events;
    let compile = || workload.rules.compile().expect("the rules are valid");
    let rules = LazyCell::new(compile);

    let mut group = criterion.benchmark_group(standard.name);
    group.sampling_mode(SamplingMode::Flat);

    group.throughput(Throughput::Elements(workload.rules.count() as u64));
    group.bench_function("compile", |bencher| {
        bencher.iter_batched(|| (), |()| compile(), BatchSize::PerIteration);
    });

    group.throughput(Throughput::ElementsAndBytes {
        elements: events.count() as u64,
        bytes: events.text().len() as u64,
    });
    group.bench_function("scan", |bencher| {
        let mut scanner = Scanner::new();
        bencher.iter(|| {
            for event in events.iter() {
                black_box(scanner.scan(event).expect("the event is valid"));
            }
        });
    });
    for (name, trusting) in [("match", false), ("match-trusting", true)] {
        group.bench_function(name, |bencher| {
            let mut matcher = if trusting { rules.trusting_matcher() } else { rules.matcher() };
            bencher.iter(|| {
                let matches = events.matches(&mut matcher).expect("the events are valid");
                assert_eq!(matches, standard.seed_1_matches);
            });
        });
    }
    group.finish();
}
