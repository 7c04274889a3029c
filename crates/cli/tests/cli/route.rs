//! `route` and `dead-letters`, with files, standard output and a loopback server as targets.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use serde_json::Value;

use crate::sandbox::{BINARY, Sandbox};

const RULES: &str = r#"
buses: [topic]
rules:
  - name: small
    pattern: {n: [{numeric: ["<", 3]}]}
    targets:
      - {id: copy, to: "file:out/small.jsonl"}
      - {id: number, to: "stdout:", input_transformer: {paths: {n: $.n}, template: '{"small":<n>}'}}
  - {name: one, pattern: {n: [1]}, targets: [{id: onward, to: "bus:topic"}]}
  - {name: off, enabled: false, all_events: true, targets: [to: "file:off.jsonl"]}
  - {name: all, bus: topic, all_events: true, targets: [{id: copy, to: "file:topic.jsonl"}]}
"#;

fn numbered(numbers: std::ops::Range<u32>) -> String {
    numbers.map(|number| format!("{{\"n\":{number}}}\n")).collect()
}

fn read(sandbox: &Sandbox, name: &str) -> String {
    fs::read_to_string(sandbox.path().join(name)).unwrap_or_default()
}

fn letters(sandbox: &Sandbox, filter: &str) -> Vec<Value> {
    let listed = sandbox.run(&format!("dead-letters list{filter}")).quiet(0);
    listed.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let pause = || thread::sleep(Duration::from_millis(10));
    assert!(
        (0..6000).any(|_| holds() || {
            pause();
            false
        }),
        "it never came to hold"
    );
}

/// Answers every request with one status, and keeps the bodies that it accepted.
struct Server {
    port: u16,
    status: Arc<AtomicU16>,
    bodies: Arc<Mutex<Vec<String>>>,
}

impl Server {
    fn start(status: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let server = Self { port, status: Arc::new(status.into()), bodies: Arc::default() };
        let (status, bodies) = (server.status.clone(), server.bodies.clone());
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten().map(BufReader::new) {
                let head = stream
                    .by_ref()
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty());
                let size = head
                    .filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok())
                    .last();
                let mut body = vec![0; size.unwrap_or(0)];
                let status = status.load(Relaxed);
                if stream.read_exact(&mut body).is_ok() && size.is_some() && status == 200 {
                    bodies.lock().unwrap().push(String::from_utf8(body).unwrap() + "\n");
                }
                let answer = format!(
                    "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: 0\r\n\r\n"
                );
                drop(stream.get_mut().write_all(answer.as_bytes()));
            }
        });
        server
    }

    fn sandbox(&self) -> Sandbox {
        let to = format!("http://127.0.0.1:{}/hunter2", self.port);
        let targets = format!(r#"[{{"id":"hook","to":"{to}"}},{{"to":"file:out"}}]"#);
        Sandbox::new()
            .with("r", format!(r#"{{"name":"all","all_events":true,"targets":{targets}}}"#))
    }

    fn received(&self) -> String {
        let mut bodies = self.bodies.lock().unwrap().clone();
        bodies.sort_by_key(|body| (body.len(), body.clone()));
        bodies.concat()
    }
}

/// A `route` that reads a pipe.
fn start(sandbox: &Sandbox, args: &str, events: &str) -> Child {
    let stderr = fs::File::create(sandbox.path().join("stderr")).unwrap();
    let mut child = sandbox.command(args).stdin(Stdio::piped()).stderr(stderr).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(events.as_bytes()).unwrap();
    child
}

#[cfg(unix)]
fn signal(child: &mut Child, name: &str) -> Option<i32> {
    let kill = format!("kill -{name} {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    let _stays_open = child.stdin.take();
    child.wait().unwrap().code()
}

#[test]
fn events_reach_their_targets_and_a_clean_run_leaves_no_data() {
    let sandbox =
        Sandbox::new().with("r.yaml", RULES).with("e.jsonl", numbered(1..5).replace('\n', "\r\n"));
    let run = sandbox.run("route -r r.yaml e.jsonl");
    assert_eq!((run.status, &*run.stdout), (0, "{\"small\":1}\n{\"small\":2}\n"), "{}", run.stderr);
    assert_eq!(read(&sandbox, "out/small.jsonl"), numbered(1..3));
    assert_eq!(read(&sandbox, "topic.jsonl"), numbered(1..2));
    let summary = "\
shiwake: 4 events: 2 matched, 2 unmatched, 0 invalid
shiwake: file:out/small.jsonl: 2 delivered, 0 retried, 0 dead-lettered
shiwake: stdout: 2 delivered, 0 retried, 0 dead-lettered
shiwake: bus:topic: 1 delivered, 0 retried, 0 dead-lettered
shiwake: file:off.jsonl: 0 delivered, 0 retried, 0 dead-lettered
shiwake: file:topic.jsonl: 1 delivered, 0 retried, 0 dead-lettered
";
    assert_eq!(run.stderr, summary);

    let sandbox = Sandbox::new().with("e.jsonl", numbered(1..5));
    assert_eq!(sandbox.run("route -r rules.jsonl e.jsonl").stdout, numbered(1..3));
    assert!(!sandbox.path().join(".shiwake").exists());
}

#[test]
fn a_large_input_arrives_whole_and_in_order() {
    let events = numbered(0..300_000);
    let rules = r#"{"name":"all","all_events":true,"targets":[{"to":"file:a"},{"to":"file:b"}]}"#;
    let sandbox = Sandbox::new().with("r", rules).with("stdin", &events);
    assert_eq!(sandbox.run("route -r r --threads 3").status, 0);
    assert!(read(&sandbox, "a") == events && read(&sandbox, "b") == events);
    assert_eq!(fs::read_dir(sandbox.path().join(".shiwake/lanes")).unwrap().count(), 0);
}

#[test]
fn each_event_is_one_line_of_a_file_however_it_was_laid_out() {
    let pad = "x".repeat(500);
    let rules = r#"{"name":"all","all_events":true,"targets":[{"to":"file:out"}]}"#;
    let sandbox = Sandbox::new().with("r", rules);
    let (flat, tall) = (format!(r#"{{"a":"{pad}"}}"#), format!("{{\r\n  \"a\":\"{pad}\"\n}}"));
    let sandbox =
        sandbox.with("e.json", format!("[{flat},{tall},{flat}]")).with("f.json", flat.repeat(2));
    for file in ["e.json", "f.json"] {
        assert_eq!(sandbox.run(&format!("route -r r {file}")).status, 0);
    }
    assert_eq!(read(&sandbox, "out"), format!("{flat}\n").repeat(5));
}

#[test]
fn a_dry_run_prints_each_delivery_and_makes_none() {
    let sandbox = Sandbox::new().with("r.yaml", RULES).with("stdin", "{\n \"n\": 1\n}");
    let expected = r#"{"event":1,"bus":"default","rule":"small","target":"copy","to":"file:out/small.jsonl","payload":{"n": 1}}
{"event":1,"bus":"default","rule":"small","target":"number","to":"stdout:","payload":{"small":1}}
{"event":1,"bus":"default","rule":"one","target":"onward","to":"bus:topic","payload":{"n": 1}}
{"event":1,"bus":"topic","rule":"all","target":"copy","to":"file:topic.jsonl","payload":{"n": 1}}
"#;
    assert_eq!(sandbox.run("route -r r.yaml --dry-run").quiet(0), expected);
    assert!(
        ["out", "topic.jsonl", ".shiwake"].iter().all(|name| !sandbox.path().join(name).exists())
    );
}

#[test]
fn what_cannot_work_is_refused_before_anything_runs() {
    let sandbox = Sandbox::new().with("r.yaml", RULES).with("topic.jsonl", "{}");
    assert!(sandbox.run("route -r r.yaml topic.jsonl").refusal().contains("also a target"));
    assert!(sandbox.run("route -r r.yaml --bus other").refusal().contains("no enabled rule"));
    assert!(sandbox.run("route -r r.yaml --data r.yaml").refusal().contains("r.yaml: "));
    assert!(
        sandbox.run("dead-letters list --data nowhere").refusal().contains("no such data folder")
    );
    let sandbox = sandbox.with("r.yaml", RULES.replace("<n>", "<m>"));
    assert!(
        sandbox.run("route -r r.yaml").refusal().contains(r#"r.yaml:8: rule "small": target 2: "#)
    );
    assert!(!sandbox.path().join(".shiwake").exists());
}

#[test]
fn an_invalid_event_is_reported_and_kept_and_the_rest_go_on() {
    let sandbox =
        Sandbox::new().with("e.jsonl", b"{\"n\":1}\n{\"n\":oops}\n{\"\xff\":1}\n{\"n\":2}\n");
    let run = sandbox.run("route -r rules.jsonl e.jsonl");
    assert_eq!((run.status, run.stdout), (1, numbered(1..3)));
    assert!(run.stderr.contains("e.jsonl:2:6: event 2: "), "{}", run.stderr);
    assert!(run.stderr.contains("2 dead letters kept"));
    assert!(sandbox.run("dead-letters redrive").stderr.contains("0 dead letters"));
    let kept = letters(&sandbox, "");
    assert_eq!(
        (&kept[0]["text"], &kept[1]["base64"]),
        (&"{\"n\":oops}".into(), &"eyL/IjoxfQ==".into())
    );
    assert_eq!(kept[0]["error_code"], "INVALID_JSON");
}

#[test]
fn dead_letters_are_listed_filtered_redriven_and_purged() {
    let server = Server::start(403);
    let sandbox = server.sandbox().with("e.jsonl", numbered(0..3));
    let run = sandbox.run("route -r r e.jsonl");
    assert_eq!(run.status, 1);
    assert!(
        run.stderr.contains("(hook): 0 delivered, 0 retried, 3 dead-lettered"),
        "{}",
        run.stderr
    );
    assert!(run.stderr.contains("403") && !run.stderr.contains("hunter2"));
    assert!(!read(&sandbox, ".shiwake/dead-letters.jsonl").contains("hunter2"));
    for (filter, count) in [
        (" --rule all --target hook --since 1h", 3),
        (" --rule other", 0),
        (" --target x", 0),
        (" --until 2020-01-01T00:00:00Z", 0),
    ] {
        assert_eq!(letters(&sandbox, filter).len(), count, "{filter}");
    }

    assert_eq!(sandbox.run("dead-letters redrive -r r").status, 1);
    assert_eq!(letters(&sandbox, "").len(), 3);
    server.status.store(200, Relaxed);
    assert_eq!(sandbox.run("dead-letters redrive -r r").status, 0);
    assert_eq!((server.received(), read(&sandbox, "out")), (numbered(0..3), numbered(0..3)));

    server.status.store(403, Relaxed);
    sandbox.run("route -r r e.jsonl");
    assert_eq!(
        sandbox.run("dead-letters purge --rule other").stderr,
        "shiwake: 0 dead letters purged\n"
    );
    assert_eq!(sandbox.run("dead-letters purge").stderr, "shiwake: 3 dead letters purged\n");
    assert_eq!(letters(&sandbox, "").len(), 0);
}

#[test]
fn beside_a_running_process_letters_can_be_redriven_but_no_second_run_starts() {
    let server = Server::start(403);
    let sandbox = server.sandbox();
    let mut running = start(&sandbox, "route -r r", &numbered(0..2));
    eventually(|| letters(&sandbox, "").len() == 2);
    assert!(sandbox.run("route -r r").refusal().contains("in use by another process"));
    server.status.store(200, Relaxed);
    assert!(
        sandbox
            .run("dead-letters redrive -r r")
            .stderr
            .contains("2 dead letters handed to the running")
    );
    eventually(|| server.received() == numbered(0..2));
    assert_eq!(running.wait().unwrap().code(), Some(1));
}

#[test]
#[cfg(unix)]
fn after_a_signal_or_a_kill_the_next_run_delivers_the_rest() {
    for (name, status) in [("INT", Some(1)), ("TERM", Some(1)), ("KILL", None)] {
        let server = Server::start(503);
        let sandbox = server.sandbox();
        let mut running = start(&sandbox, "route -r r", &numbered(0..100));
        eventually(|| {
            read(&sandbox, "stderr").contains("(hook) is failing: ")
                && read(&sandbox, "out") == numbered(0..100)
        });
        assert_eq!(signal(&mut running, name), status);
        assert_eq!(read(&sandbox, "stderr").contains("kept for the next run"), status.is_some());

        server.status.store(200, Relaxed);
        assert_eq!(sandbox.run("route -r r").status, 0);
        let mut received: Vec<_> =
            server.received().lines().map(|line| format!("{line}\n")).collect();
        if status.is_none() {
            received.dedup();
        } else {
            assert_eq!(read(&sandbox, "out"), numbered(0..100));
        }
        assert_eq!(received.concat(), numbered(0..100), "{name}");
    }
}

#[test]
#[cfg(unix)]
fn at_the_bound_on_data_reading_waits_and_an_interrupt_says_where() {
    let server = Server::start(503);
    let event = format!("{{\"pad\":\"{}\"}}\n", "x".repeat(10_000));
    let sandbox = server.sandbox().with("e.jsonl", event.repeat(4000));
    let mut running = start(&sandbox, "route -r r --max-data 1MB e.jsonl", "");
    eventually(|| {
        read(&sandbox, "stderr").contains("the largest part is the backlog of http://127.0.0.1")
    });
    assert_eq!(signal(&mut running, "INT"), Some(1));
    let next = read(&sandbox, "out").lines().count() + 1;
    let said = read(&sandbox, "stderr");
    let place = said.lines().find(|line| line.ends_with("stopped reading here")).expect(&said);
    let line: usize = place.split(':').nth(2).unwrap().parse().unwrap();
    assert!(line >= next && line < 4000, "{said}");
}

#[test]
#[cfg(unix)]
fn when_the_journal_cannot_grow_the_run_says_so_and_what_was_accepted_stays() {
    let rules =
        r#"{"name":"all","all_events":true,"targets":[{"id":"t","to":"stdout:","rate_limit":1}]}"#;
    let sandbox = Sandbox::new().with("r", rules).with("e", numbered(0..200_000));
    // A limit on the size of files fails a write as a full disk does.
    let script = format!("trap '' XFSZ; ulimit -f 8000; exec {BINARY} route -r r < e");
    let first =
        Command::new("sh").args(["-c", &script]).current_dir(sandbox.path()).output().unwrap();
    let said = String::from_utf8(first.stderr).unwrap();
    assert!(first.status.code() == Some(1) && said.contains("File too large"), "{said}");
    // The journal or the backlog may be the first to fail.
    assert!(said.contains("were not accepted") || said.contains("stopped reading here"), "{said}");
    let summary =
        said.lines().find_map(|line| line.strip_prefix("shiwake: ")?.split_once(" events: "));
    let accepted: u32 = summary.expect(&said).0.parse().unwrap();

    let second = sandbox.with("r", rules.replace(r#","rate_limit":1"#, "")).run("route -r r");
    let all = String::from_utf8(first.stdout).unwrap() + &second.stdout;
    let arrived: std::collections::HashSet<_> = all.lines().collect();
    assert!(accepted > 0 && arrived == numbered(0..accepted).lines().collect());
}
