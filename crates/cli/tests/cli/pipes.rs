//! Pipes that stay open, and pipes that close.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::sandbox::Sandbox;

fn spawn(sandbox: &Sandbox, args: &str) -> Child {
    let mut command = sandbox.command(args);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// Turns a hang into a failure.
fn without_hanging(test: impl FnOnce() + Send + 'static) {
    let (done, wait) = mpsc::channel();
    thread::spawn(move || {
        test();
        done.send(())
    });
    wait.recv_timeout(Duration::from_mins(1)).unwrap();
}

#[test]
fn each_result_appears_while_the_pipe_stays_open() {
    let inputs = [
        ["{\"n\":2}\n", "{\"n\":2}\n", ""],
        ["{\"n\":2}", "{\"n\":2}", ""],
        ["[{\"n\":2}", ",{\"n\":2}", "]"],
        ["{\n \"n\": 2\n}", "\n{\n \"n\": 2\n}", "\n"],
    ];
    for [first, second, end] in inputs {
        without_hanging(move || {
            let sandbox = Sandbox::new();
            let mut child = spawn(&sandbox, "match -r rules.jsonl");
            let mut stdin = child.stdin.take().unwrap();
            let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
            for (number, event) in [(1, first), (2, second)] {
                stdin.write_all(event.as_bytes()).unwrap();
                let expected = format!(r#"{{"event":{number},"rules":["small"]}}"#);
                assert_eq!(lines.next().unwrap().unwrap(), expected);
            }
            stdin.write_all(end.as_bytes()).unwrap();
            drop(stdin);
            assert!(child.wait().unwrap().success());
        });
    }
}

#[test]
fn a_closed_pipe_ends_it_quietly_though_threads_wait_for_input() {
    without_hanging(|| {
        const EVENTS: usize = 2000;
        let sandbox = Sandbox::new();
        let mut child = spawn(&sandbox, "match -r rules.jsonl --threads 3");
        let mut stdin = child.stdin.take().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let head = thread::spawn(|| stdout.lines().take(EVENTS).count());
        let event = format!("{{\"a\":\"{}\"}}\n", "x".repeat(1000));
        stdin.write_all(event.repeat(EVENTS).as_bytes()).unwrap();
        assert_eq!(head.join().unwrap(), EVENTS);

        // A child that another test is starting may hold the pipe for a moment, so keep writing.
        while stdin.write_all(b"{}\n").is_ok() && child.try_wait().unwrap().is_none() {
            thread::sleep(Duration::from_millis(100));
        }
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
    });
}

#[cfg(target_os = "linux")]
#[test]
fn memory_does_not_grow_with_an_oversized_event() {
    for format in ["auto", "lines", "json"] {
        let sandbox = Sandbox::new();
        let args =
            format!("match -r rules.jsonl --threads 2 --max-event-bytes 1MiB --format {format}");
        let mut child = spawn(&sandbox, &args);
        let mut stdin = child.stdin.take().unwrap();
        stdin.write_all(b"{\"a\":\"").unwrap();
        let [early, late] = [4 << 20, 32 << 20].map(|bytes| {
            stdin.write_all(&vec![b'x'; bytes]).unwrap();
            let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
            let peak = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1);
            peak.unwrap().parse::<u32>().unwrap()
        });
        assert!(late < early + (8 << 10), "{format}: from {early} to {late} kB");

        stdin.write_all(b"\"}\n{\"n\":2}\n").unwrap();
        drop(stdin);
        let stdout = child.wait_with_output().unwrap().stdout;
        assert!(stdout.ends_with(b"{\"event\":2,\"rules\":[\"small\"]}\n"), "{format}");
    }
}
