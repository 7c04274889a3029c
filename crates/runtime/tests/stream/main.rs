//! Streams give the same results for any format, size of read and number of threads.

mod outcome;

use std::io::{self, Read};
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};

use fastrand::Rng;
use shiwake_runtime::RuleSet;
use shiwake_runtime::stream::{Event, Format, Position, Stream, StreamError};

use outcome::{collect, describe, pieces, results, rules};

const NO_LIMIT: usize = usize::MAX;
const TWO: NonZeroUsize = NonZeroUsize::new(2).unwrap();

#[track_caller]
fn check(format: Format, max_bytes: usize, cases: &[(&str, &str)]) {
    check_stream(Stream::new(&rules(max_bytes)).format(format), cases);
}

#[track_caller]
fn check_stream(stream: &mut Stream, cases: &[(&str, &str)]) {
    for (input, expected) in cases {
        let input = input.replace('\'', "\"");
        assert_eq!(results(stream, input.as_bytes()), *expected, "{input:?}");
    }
}

#[test]
fn a_broken_line_spoils_no_other() {
    check(
        Format::Lines,
        NO_LIMIT,
        &[
            ("", ""),
            ("\n{'n':1}\r\n \t\r\n\n {'n':2}", "1 2"),
            ("{'n':1}\n{'n':\n{'n':'x\n{'n':4}\n", "1 !2:6 !3:8 4"),
            ("[{'n':1}]\n{'n':2}{'n':3}\n{'n':4}\n{'n'", "!1:1 !2:8 4 !4:5"),
        ],
    );
}

#[test]
fn json_takes_every_layout() {
    let cases = [
        (" \r\n", ""),
        ("[]", ""),
        ("{'n':1}{'n':2,'s':'}{\\''} {'n':3}\n{'n':4}", "1 2 3 4"),
        ("{\r\n  'n': 1,\r\n  'o': {\r\n  }\r\n}\r\n{\r\n  'n': 2\r\n}\r\n", "1 2"),
        ("{'n':1,'all':[\n{'n':8},\n{'n':9}\n]}", "1"),
        ("[{'n':1},{'n':2}]", "1 2"),
        ("\n[\n  {\n    'n': 1\n  } ,\n  {'n':2}\n]\n[{'n':3}]", "1 2 3"),
    ];
    check(Format::Json, NO_LIMIT, &cases);
    check(Format::Auto, NO_LIMIT, &cases);
}

#[test]
fn json_goes_on_after_a_fault_that_leaves_the_braces_balanced() {
    check(
        Format::Json,
        NO_LIMIT,
        &[
            ("{'n':1,}{'n':2}", "!1:8 2"),
            ("[{'n':[1},{'n':1 'o':{'n':9}},{'n':3}]", "!1:9 !1:18 3"),
            ("{'n':1} 7 'x\\'{' null{'n':2} 8", "1 !1:9 !1:11 !1:18 2 !1:30"),
            ("[7,[{'n':9}],'x',{'n':1},null]", "!1:2 !1:4 !1:14 1 !1:26"),
            ("[,{'n':1} {'n':2},,{'n':3},]", "!1:2 1 !1:11 2 !1:19 3 !1:28"),
        ],
    );
}

#[test]
fn json_resumes_only_where_the_layout_shows_an_event() {
    check(
        Format::Json,
        NO_LIMIT,
        &[
            // The next event follows one that was cut short.
            ("{'n':1\n{'n':2}\n", "!2:1 2"),
            ("{\n  'n': 1,\n{\n  'n': 2\n}\n{\n  'n': 3\n}\n", "!3:1 2 3"),
            ("{'n':\n{'n':9}\n{'n':3}", "!3:1 3"),
            ("{'n':1}{'n':'cut{'n':9}{'n':4}", "1 !1:19>1:24 4"),
            // Nested objects are not taken for events.
            ("{'a':[{'n':8}{'n':9}]}{'n':2}", "!1:14>1:23 2"),
            ("{\n  'a': x',\n  'o': [\n    {'n':9}\n  ]\n}\n{'n':2}", "!2:8>7:1 2"),
            ("{'a':x','o':[\n{'n':8},\n{'n':9}\n]}\n{'n':2}", "!1:6>5:1 2"),
            ("ail':{'n':9}}\n{'n':2}", "!1:1>2:1 2"),
            ("{'n':1},'o':{'n':9}}\n{'n':2}", "1 !1:8>2:1 2"),
            ("[\n {'a':x',\n  'o':[\n   {'n':9}]},\n {'n':2}\n]", "!2:7>5:2 2"),
            ("[\n{\n'a':x',\n'o':[\n{'n':9}]},\n{'n':2}\n]", "!3:5>end"),
            ("[{'n':1},{'a':x','o':[{'n':8},{'n':9}]},{'n':3}]", "1 !1:15>end"),
        ],
    );
}

#[test]
fn json_finds_the_line_after_an_event_cut_anywhere_but_before_a_value() {
    let event = "{\n  \"s\": \"a\\\"{\",\n  \"o\": [\n    {\n      \"n\": true\n    }\n  ]\n}";
    let mut stream = Stream::new(&rules(NO_LIMIT));
    for cut in (1..event.len()).map(|len| &event[..len]) {
        let input = format!("{cut}\n{{\"n\":2}}\n{{\"n\":3}}");
        let found = results(stream.format(Format::Json), input.as_bytes());
        let (error, others) = found.split_once(' ').unwrap();
        assert!(error.starts_with('!'), "{cut}: {found}");
        assert_eq!(others, if cut.trim_end().ends_with([':', '[']) { "3" } else { "2 3" }, "{cut}");
    }
}

#[test]
fn auto_takes_lines_with_a_broken_first_one_for_lines() {
    check(
        Format::Auto,
        NO_LIMIT,
        &[
            ("{'n':1} \r\n{'n':\n{'n':3}", "1 !2:6 3"),
            ("{'n':\n{'n':2}\n{'n':3}", "!1:6 2 3"),
            ("{'n':'cut\n{'n':2}", "!1:10 2"),
            ("[INFO] started\n{'n':2}", "!1:1 2"),
            ("{'n':'cut{'n':9}{'n':3}", "!1:12>1:17 3"),
            ("{\n  'n': x'\n}\n{\n  'n': 2\n}", "!2:8>4:1 2"),
        ],
    );
}

#[test]
fn an_event_past_the_limit_is_refused_and_the_rest_go_on() {
    let large = format!("{{'n':'{}'}}", "}".repeat(300));
    let lines = format!("{large}\n{{'n':22}}\r\n{{'n':333}}\n{large}\n{{'n':5}}");
    for format in [Format::Auto, Format::Lines, Format::Json] {
        check(format, 8, &[(&lines, "!1:1L 22 !3:1L !4:1L 5")]);
    }
    check(Format::Json, 8, &[(&format!("[{large},{{'n':2}}]"), "!1:2L 2")]);
}

#[test]
fn an_endless_event_is_refused_as_soon_as_it_passes_the_limit() {
    for format in [Format::Auto, Format::Lines, Format::Json] {
        let endless = br#"{"n":""#.chain(io::repeat(b'x'));
        let outcome = Stream::new(&rules(1 << 20)).threads(NonZeroUsize::MIN).format(format).run(
            endless,
            |event, batch: &mut String| *batch = describe(event),
            |batch| Err(io::Error::other(batch.clone())),
        );
        assert!(matches!(outcome, Err(StreamError::Deliver(seen)) if seen.to_string() == "!1:1L"));
    }
}

#[test]
fn each_reads_the_arrays_of_wrappers() {
    let cases = [
        ("{'R':[]}", ""),
        ("{'R':[{'n':1},{'n':2,'R':[{'n':9}]}]}\r\n{'R':[{'n':3}]}{'R':[{'n':4}]}", "1 2 3 4"),
        ("{'a':{'R':[{'n':9}]},'b':'\\'R','c':-1.5, '\\u0052' : [{'n':1}] ,'d':[null]}", "1"),
        ("[{'R':[{'n':1}]},{'R':[{'n':2}]}]", "1 2"),
        ("{'n':9}\n{'R':null}\n7\n{'R':[8,{'n':1}]}", "!1:1 !2:1 !3:1 !4:7 1"),
    ];
    let mut stream = Stream::new(&rules(NO_LIMIT));
    for format in [Format::Auto, Format::Lines, Format::Json] {
        check_stream(stream.format(format).each(Some("R")), &cases);
    }
    let nested = "{'R':[{'n':9}],'a':{'a':1,'R':[{'n':1}]},\n'a.R':[\n{'n':2}\n]}";
    check_stream(stream.each(Some("a.R")), &[(nested, "1 2")]);
}

#[test]
fn the_size_limit_is_for_each_event_of_a_wrapper() {
    let input = "{'R':[{'n':1},{'n':22222},{'n':3}]}\n{'a':'123456789','R':[]}\n{'R':[{'n':4}]}";
    check_stream(Stream::new(&rules(8)).each(Some("R")), &[(input, "1 !1:15L 3 !2:6L>3:1 4")]);
}

#[test]
fn a_broken_wrapper_spoils_no_other() {
    let mut stream = Stream::new(&rules(NO_LIMIT));
    check_stream(
        stream.each(Some("R")),
        &[
            ("{'R':[{'n':1},{'n':'cut\n{'R':[{'n':2}]}", "1 !1:23 2"),
            ("{'R':[{'n':1}\n{'R':[{'n':2}]}", "1 !2:1 2"),
            ("{'R':[{'n':1}]\n{'R':[{'n':2}]}", "1 !2:1 2"),
            ("{'a':tru,'R':[{'n':9}]}\n{'R':[{'n':2}]}", "!1:8>2:1 2"),
            ("{'R':[\n {'a':x'},\n {'n':1}\n]}\n{'R':[{'n':2}]}", "!2:7>3:2 1 2"),
        ],
    );
    let wrapper = r#"{"a":[1],"R":[{"n":1},{"n":{}}],"b":"x"}"#;
    for cut in (1..wrapper.len()).map(|len| &wrapper[..len]) {
        assert!(results(stream.format(Format::Json), cut.as_bytes()).contains('!'), "{cut}");
        let input = format!("{cut}\n{{\"R\":[{{\"n\":2}}]}}");
        let found = results(stream.format(Format::Lines), input.as_bytes());
        assert!(found.matches("!1:").count() == 1 && found.ends_with(" 2"), "{cut}: {found}");
    }
}

#[test]
fn a_converted_event_has_its_faults_placed_in_the_input() {
    let mut found = Vec::new();
    let record = |event: Event, batch: &mut Vec<_>| {
        batch.push(describe(match event.number() {
            1 => event.with_json(br#"{"n":7}"#),
            2 => event.with_json(br#"{"n":?}"#),
            _ => event.refuse(2, "unwanted"),
        }));
    };
    let deliver = |batch: &mut Vec<_>| {
        found.append(batch);
        Ok(())
    };
    Stream::new(&rules(NO_LIMIT)).run(&b"a\nb\nc d\n"[..], record, deliver).unwrap();
    assert_eq!(found, ["7", "!2:1", "!3:3"]);
}

/// `count` events whose `n` counts from 0, in one of five layouts.
fn random_input(rng: &mut Rng, count: usize) -> Vec<u8> {
    let layout = rng.usize(..5);
    let events = (0..count).map(|n| {
        let text: String = (0..rng.usize(..60))
            .filter_map(|_| rng.choice(['"', '\\', '{', '}', ']', '\n', 'é', 'x', 'x']))
            .collect();
        let event = serde_json::json!({"n": n, "o": [{"s": text}, {"n": -1}], "t": {}});
        if layout < 3 { format!("{event}") } else { format!("{event:#}") }
    });
    let (open, between, close) =
        [("", "\r\n", ""), ("", "", ""), ("[", ",", "]"), ("", "\n", ""), ("[\n", ",\n", "\n]")]
            [layout];
    format!("{open}{}{close}", events.collect::<Vec<_>>().join(between)).into_bytes()
}

fn counting(count: usize) -> Vec<String> {
    (0..count).map(|n| n.to_string()).collect()
}

#[test]
fn threads_deliver_in_input_order() {
    let mut stream = Stream::new(&rules(NO_LIMIT));
    for seed in 0..5 {
        let input = random_input(&mut Rng::with_seed(seed), 8000);
        stream.threads(NonZeroUsize::new(1 + seed as usize % 4).unwrap());
        let (found, outcome) = collect(&mut stream, pieces(&input, 1 << (12 + 2 * seed)));
        assert!(outcome.is_ok() && found == counting(8000), "seed {seed}");
    }
}

#[test]
fn damaged_input_gives_the_same_results_in_any_pieces() {
    let mut streams = [NO_LIMIT, NO_LIMIT, 1, 64, 100, 150].map(|limit| Stream::new(&rules(limit)));
    for seed in 0..600 {
        let mut rng = Rng::with_seed(seed);
        let mut input = random_input(&mut rng, 4);
        for _ in 0..rng.usize(1..4) {
            let start = rng.usize(..input.len().min(rng.clone().usize(1..900)));
            let end = (start + rng.usize(..3).pow(5)).min(input.len() - 1).max(start);
            input.splice(start..end, rng.choice(*b"{}[]\",:\\\n \xff").filter(|_| rng.bool()));
        }
        let stream = rng.choice(&mut streams).unwrap();
        for format in [Format::Auto, Format::Lines, Format::Json] {
            results(stream.format(format).each(None), &input);
            results(stream.each(Some("o")), &input);
        }
    }
}

#[test]
fn input_cut_inside_an_event_or_array_never_looks_whole() {
    let mut stream = Stream::new(&rules(NO_LIMIT));
    for seed in 0..10 {
        let input = random_input(&mut Rng::with_seed(seed), 3);
        for len in 0..=input.len() {
            let mut values = serde_json::Deserializer::from_slice(&input[..len]).into_iter();
            let is_whole = values.all(|value: Result<serde_json::Value, _>| value.is_ok());
            for format in [Format::Auto, Format::Json] {
                let found = collect(stream.format(format), &input[..len]).0;
                assert_eq!(
                    found == counting(found.len()),
                    is_whole,
                    "{}",
                    input[..len].escape_ascii()
                );
            }
        }
    }
}

#[test]
fn each_result_is_delivered_before_more_is_read() {
    /// Gives one event a read, and checks that those before it have been delivered.
    struct Live<'a>(&'a [&'a str], usize, &'a AtomicUsize);
    impl Read for Live<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            assert_eq!(self.2.load(Ordering::Relaxed), self.1, "held back in {:?}", self.0);
            self.1 += 1;
            self.0.get(self.1 - 1).unwrap_or(&"").as_bytes().read(buffer)
        }
    }
    let inputs =
        [["{}\n", "{}\n"], ["{}", "{}"], ["[{}", ",{}]"], ["{\n}", "\n{\n}"], ["x\n", "{}\n"]];
    for input in inputs {
        let delivered = AtomicUsize::new(0);
        let deliver = |batch: &mut usize| {
            delivered.fetch_add(std::mem::take(batch), Ordering::Relaxed);
            Ok(())
        };
        let live = Live(&input, 0, &delivered);
        Stream::new(&rules(NO_LIMIT)).run(live, |_, batch| *batch += 1, deliver).unwrap();
    }
}

#[test]
fn a_failed_read_is_an_error_after_the_events_before_it() {
    struct Failing;
    impl Read for Failing {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("gone"))
        }
    }
    let input = b"{\"n\":0}\n{\"n\":1}\n{\"n\"".chain(Failing);
    let (found, outcome) = collect(&mut Stream::new(&rules(NO_LIMIT)), input);
    assert_eq!(found, counting(2));
    assert!(matches!(
        outcome,
        Err(StreamError::Read { position: Position { line: 3, byte: 5 }, .. })
    ));
}

#[test]
fn an_endless_line_ends_the_run() {
    let endless = b"{\"n\":1}\n{\"n\":\"".chain(io::repeat(b'x'));
    let (results, outcome) = collect(Stream::new(&rules(1000)).format(Format::Lines), endless);
    assert_eq!(results, ["1", "!2:1L"]);
    assert!(matches!(
        outcome,
        Err(StreamError::NoEvent { position: Position { line: 2, .. }, limit: 0x1000_0000 })
    ));
}

#[test]
fn a_batch_does_not_grow_with_the_matches_of_its_chunk() {
    let all = (0..1000).map(|n| (n.to_string(), r#"{"n":[{"exists":false}]}"#));
    let mut sizes = Vec::new();
    let record = |event: Event, batch: &mut usize| *batch += event.matches().unwrap().len();
    let deliver = |batch: &mut usize| {
        sizes.push(std::mem::take(batch));
        Ok(())
    };
    let input = "{}\n".repeat(500);
    Stream::new(&RuleSet::compile(all).unwrap()).run(input.as_bytes(), record, deliver).unwrap();
    assert_eq!(sizes.iter().sum::<usize>(), 500_000);
    assert!(sizes.iter().all(|&size| size < 100_000), "{sizes:?}");
}

#[test]
fn a_panic_on_one_thread_does_not_hang_the_others() {
    let input = format!("{{\"n\":\"{}\"}}\n", "x".repeat(1000)).repeat(8000);
    let mut stream = Stream::new(&rules(NO_LIMIT));
    let record = |event: Event, _: &mut ()| assert_ne!(event.number(), 1000);
    let run = || stream.threads(TWO).run(input.as_bytes(), record, |()| Ok(()));
    assert!(catch_unwind(AssertUnwindSafe(run)).is_err());
}
