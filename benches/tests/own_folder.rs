//! Reading a user's own rules and events. No test here gets as far as a timing.

use std::fs;
use std::process::Command;

use shiwake_benches::Workload;
use tempfile::TempDir;

const RULE: &str = r#"{"name":"on","pattern":{"state":["on"]}}"#;

fn folder(rules: &str, events: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("rules.jsonl"), rules).unwrap();
    fs::write(folder.path().join("events.jsonl"), events).unwrap();
    folder
}

#[test]
fn a_byte_order_mark_crlf_and_blank_lines_change_nothing() {
    let folder = folder(&format!("\u{feff}{RULE}\r\n"), "\u{feff}{\"a\":1}\r\n\r\n{\"b\":2}");
    let workload = Workload::read(folder.path()).unwrap();
    assert!(workload.rules.iter().eq([("on", r#"{"state":["on"]}"#)]));
    assert_eq!(workload.events.text(), b"{\"a\":1}\n{\"b\":2}\n");
}

#[test]
fn the_report_says_where_bad_input_is() {
    let cases = [
        (RULE, "{}\n\n{\"a\":}\n", ["events.jsonl\", line 3", "byte 6"]),
        (RULE, "\n", ["events.jsonl", "is empty"]),
        (r#"{"name":"on"}"#, "{}", ["rules.jsonl\", line 1", "`pattern`"]),
        (r#"{"name":"on","pattern":{"state":"on"}}"#, "{}", ["rule \"on\"", "state"]),
    ];
    for (rules, events, expected) in cases {
        let folder = folder(rules, events);
        let mut report = Command::new(env!("CARGO_BIN_EXE_report"));
        let output = report.arg("--workloads").arg(folder.path()).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success(), "{message}");
        assert!(expected.iter().all(|part| message.contains(part)), "{message}");
    }
}
