//! Folders, globs and wrappers.

use std::fs::{self, File};

use crate::sandbox::Sandbox;

fn tree() -> Sandbox {
    Sandbox::new()
        .with("logs/b/2.json", r#"{"b":2}"#)
        .with("logs/a.jsonl", r#"{"a":0}"#)
        .with("logs/b/1", r#"{"b":1}"#)
        .with("logs/c[1].json", r#"{"c":1}"#)
        .with("logs/.DS_Store", "\0")
        .with("logs/.git/HEAD", "ref")
}

#[test]
fn folders_and_globs_give_their_files_in_order() {
    let cases = [
        ("logs", "a0b1b2c1"),
        ("logs/*", "a0b1b2c1"),
        ("logs/**", "a0b1b2c1"),
        ("logs/**/*.json", "b2c1"),
        ("logs/c[1].json logs/?", "c1b1b2"),
    ];
    for (inputs, expected) in cases {
        let stdout =
            tree().run(&format!("match -r rules.jsonl --print unmatched {inputs}")).quiet(0);
        assert_eq!(stdout.matches(char::is_alphanumeric).collect::<String>(), expected, "{inputs}");
    }
}

#[test]
fn a_folder_or_glob_with_no_file_is_refused() {
    let sandbox = tree().with("empty/.keep", "");
    assert!(sandbox.run("match -r rules.jsonl logs *.gz").refusal().contains("*.gz: no file"));
    assert!(sandbox.run("match -r rules.jsonl empty").refusal().contains("holds no file"));
}

#[test]
fn the_output_is_never_read_as_input() {
    let sandbox = tree();
    let path = sandbox.path().join("logs/z");
    for (input, status, lines) in [("logs", 0, 4), ("logs/z", 2, 0)] {
        let mut command = sandbox.command(&format!("match -r rules.jsonl {input}"));
        let output = command.stdout(File::create(&path).unwrap()).output().unwrap();
        let written = fs::read_to_string(&path).unwrap().lines().count();
        assert_eq!((output.status.code(), written), (Some(status), lines));
    }
}

const TRAIL: &str = r#"{"Records":[{"n":1},{"n":5}]}"#;

#[test]
fn each_reads_the_records_of_wrappers() {
    let sandbox = Sandbox::new().with("in", TRAIL);
    let stdout = sandbox.run("match -r rules.jsonl --each Records --print matched in in").quiet(0);
    assert_eq!(stdout, "{\"n\":1}\n{\"n\":1}\n");
    let stdout = sandbox.run("match -r rules.jsonl --each records in").quiet(1);
    assert!(stdout.contains(r#"no array at \"records\""#), "{stdout}");
}

#[test]
fn a_file_that_is_one_wrapper_gets_one_hint() {
    let sandbox = Sandbox::new()
        .with("trail", TRAIL)
        .with("two", format!("{TRAIL}\n{TRAIL}"))
        .with("order", r#"{"items":[{"n":1}],"total":3}"#);
    let run = sandbox.run("match -r rules.jsonl trail trail");
    assert_eq!((run.status, run.stdout.lines().count(), run.stderr.lines().count()), (0, 2, 1));
    assert!(run.stderr.ends_with("give --each Records\n"), "{run:?}");
    let run = sandbox.run("match -r rules.jsonl --max-event-bytes 20 trail");
    assert!(run.status == 1 && run.stderr.contains("--each Records"), "{run:?}");
    sandbox.run("match -r rules.jsonl two order").quiet(0);
}
