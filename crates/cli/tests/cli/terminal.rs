//! The progress bar, on a pseudo-terminal.

use std::fs::{self, File};
use std::io::Read;

use pty_process::Size;
use pty_process::blocking::{Command, open};

use crate::sandbox::{BINARY, Sandbox};

/// What a terminal on standard error shows while `in` is matched.
fn screen(sandbox: &Sandbox) -> String {
    let (mut terminal, device) = open().unwrap();
    terminal.resize(Size::new(24, 100)).unwrap();
    let mut child = Command::new(BINARY)
        .args(["match", "-r", "rules.jsonl", "in"])
        .current_dir(sandbox.path())
        .env("TERM", "xterm")
        .stdout(File::create(sandbox.path().join("out")).unwrap())
        .spawn(device)
        .unwrap();
    let mut shown = Vec::new();
    // Linux reports the end of a terminal as an error.
    drop(terminal.read_to_end(&mut shown));
    assert!(child.wait().unwrap().success());
    let results = fs::read_to_string(sandbox.path().join("out")).unwrap();
    assert_eq!(results, "{\"event\":1,\"rules\":[]}\n");
    String::from_utf8(shown).unwrap()
}

#[test]
fn long_input_shows_a_bar_on_a_terminal_only() {
    let blank_lines = format!("{}\n", " ".repeat(1023)).repeat(64 << 10);
    let sandbox = Sandbox::new().with("in", format!("{{}}\n{blank_lines}"));
    let shown = screen(&sandbox);
    assert!(shown.contains(" of 64.00 MiB"), "{shown:?}");
    assert!(shown.ends_with("\x1b[2K"), "the bar is not cleared: {shown:?}");
    sandbox.run("match -r rules.jsonl in").quiet(0);
}

#[test]
fn short_input_shows_none() {
    assert_eq!(screen(&Sandbox::new().with("in", "{}")), "");
}
