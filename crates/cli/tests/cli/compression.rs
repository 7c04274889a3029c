//! gzip and zstd, whole and damaged.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::sandbox::Sandbox;

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.include_checksum(true).unwrap();
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

const EVENTS: usize = 3000;

/// Several buffers' worth.
fn events() -> Vec<u8> {
    let event = |n| format!("{{\"n\":{},\"pad\":\"{n:0200}\"}}\n", n % 4);
    (0..EVENTS).map(event).collect::<String>().into()
}

fn plain_results() -> String {
    Sandbox::new().with("stdin", events()).run("match -r rules.jsonl").quiet(0)
}

#[test]
fn compressed_input_gives_the_same_results_under_any_name() {
    let (events, expected) = (events(), plain_results());
    let (head, tail) = events.split_at(1001);
    let marked = format!("\u{feff}{}", str::from_utf8(&events).unwrap());
    let utf16: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for pack in [gzip, zstd] {
        let joined = [pack(head), pack(b""), pack(tail)].concat();
        for bytes in [pack(&events), joined, pack(&gzip(&events)), pack(&utf16)] {
            let sandbox = Sandbox::new().with("stdin", &bytes).with("in.jsonl", &bytes);
            for input in ["-", "in.jsonl"] {
                assert!(sandbox.run(&format!("match -r rules.jsonl {input}")).quiet(0) == expected);
            }
        }
    }
}

#[test]
fn the_extension_under_the_compressors_decides_the_format() {
    let sandbox = Sandbox::new().with("a.jsonl.gz", gzip(b"[{}]")).with("a.json.gz", gzip(b"[{}]"));
    assert_eq!(sandbox.run("match -r rules.jsonl a.jsonl.gz").status, 1);
    assert_eq!(sandbox.run("match -r rules.jsonl a.json.gz").status, 0);
}

#[test]
fn damage_at_the_end_loses_no_event_and_fails_the_run() {
    let expected = plain_results();
    for (name, whole) in [("gzip", gzip(&events())), ("zstd", zstd(&events()))] {
        let mut bad_check = whole.clone();
        *bad_check.last_mut().unwrap() ^= 1;
        let cases = [
            (whole[..whole.len() - 1].to_vec(), "the file is cut short"),
            (bad_check, "cannot decompress"),
            ([&whole[..], b"trailing text"].concat(), "cannot decompress"),
        ];
        for (bytes, cause) in cases {
            let run = Sandbox::new().with("in", bytes).run("match -r rules.jsonl in");
            assert!(run.status == 1 && run.stdout == expected, "{name}: {}", run.stderr);
            assert!(run.stderr.starts_with("shiwake: in:3001:1: after "), "{}", run.stderr);
            assert!(run.stderr.contains(&format!("{name} data: {cause}")), "{}", run.stderr);
        }
    }
}

#[test]
fn a_cut_file_gives_the_events_before_the_cut_and_the_next_file_goes_on() {
    let expected = plain_results();
    for whole in [gzip(&events()), zstd(&events())] {
        for len in [4, 12, whole.len() * 3 / 4] {
            let sandbox = Sandbox::new().with("in", &whole[..len]).with("next", r#"{"n":9}"#);
            let run = sandbox.run("match -r rules.jsonl in next");
            let count = run.stdout.lines().count();
            let before = run.stdout.strip_suffix(&format!("{{\"event\":{count},\"rules\":[]}}\n"));
            assert!(expected.starts_with(before.unwrap()) && (count > EVENTS / 2) == (len > 12));
            assert!(run.status == 1 && run.stderr.contains("cut short"), "{}", run.stderr);
        }
    }
}

#[test]
fn other_kinds_of_file_are_named() {
    let tar = [&b"a.jsonl"[..], &[0; 250], b"ustar\0", &[0; 249], b"{}\n"].concat();
    let cases: [(&[u8], _); 4] = [
        (b"PK\x03\x04\n\n", "zip"),
        (b"BZh9\n", "bzip2"),
        (b"{\0}\0", "UTF-16"),
        (&gzip(&tar), "tar"),
    ];
    for (bytes, kind) in cases {
        let run = Sandbox::new().with("in", bytes).run("match -r rules.jsonl in");
        assert!(run.status == 1 && run.stdout.is_empty() && run.stderr.contains(kind), "{run:?}");
    }
}
