//! A file that is being appended to.

use std::fs;

use serde_json::json;

use crate::rig::{Rig, each, until_done, until_trouble};

const TO_APP: &str = "target: {to: 'app:out'}";

#[tokio::test]
async fn lines_arrive_once_they_end_and_a_restart_resumes() {
    let rig = Rig::quiet().await;
    let (pipe, running) = rig.start(TO_APP).await;
    until_trouble(&pipe, "/in: No such file").await;
    rig.append("\u{feff}{\"n\":1}\r\n\n{\"n\":");
    rig.received(1).await;
    assert_eq!(pipe.meter().trouble(), None);
    running.stop().await;

    rig.append("2}\n");
    rig.run(TO_APP, 1).await;
    assert_eq!(each(&rig.received(2).await, "/n"), json!([1, 2]));
}

#[tokio::test]
async fn latest_is_pinned_at_the_first_start() {
    let (rig, keys) = (Rig::quiet().await, &format!("source: {{start: latest}}, {TO_APP}"));
    rig.append("{\"n\":1}\n{\"n\":");
    rig.run(keys, 0).await;
    rig.append("2}\n");
    rig.run(keys, 1).await;
    assert_eq!(rig.received(1).await, [json!({"n": 2})]);
}

#[tokio::test]
async fn rotation_loses_nothing_whether_the_pipe_runs_or_not() {
    let rig = Rig::quiet().await;
    let rotate = |last: u64, old: &str| {
        rig.append(json!({"n": last}).to_string());
        fs::rename(rig.path("in"), rig.path(old)).unwrap();
        rig.append_numbers([last + 1]);
    };
    rig.append_numbers([1]);
    let (pipe, running) = rig.start(TO_APP).await;
    rotate(2, "in.1");
    until_done(&pipe, 3).await;
    running.stop().await;
    rotate(4, "in.2");
    assert_eq!(rig.run(TO_APP, 2).await.gaps, 0);
    assert_eq!(each(&rig.received(5).await, "/n"), json!([1, 2, 3, 4, 5]));
}

#[tokio::test]
async fn a_file_that_is_rewritten_is_read_from_its_start() {
    let rig = Rig::quiet().await;
    rig.append_numbers([1]);
    let (pipe, running) = rig.start(TO_APP).await;
    until_done(&pipe, 1).await;
    fs::write(rig.path("in"), "{\"n\":2}\n{\"n\":3}\n").unwrap();
    until_done(&pipe, 3).await;
    running.stop().await;

    fs::write(rig.path("in"), "{\"n\":4}\n{\"n\":5}\n{\"n\":6}\n").unwrap();
    assert_eq!(rig.run(TO_APP, 3).await.gaps, 1);
    assert_eq!(each(&rig.received(6).await, "/n"), json!([1, 2, 3, 4, 5, 6]));
}

#[tokio::test]
async fn lines_that_are_no_records_become_dead_letters() {
    let rig = Rig::quiet().await;
    rig.append(b"{\"n\":1}\nhello\n\xff\xfe\n[1]\n");
    rig.append(format!("{{\"n\":\"{}\"}}\n{{\"n\":2}}\n", "x".repeat(20 << 20)));
    let counts = rig.run(TO_APP, 6).await;
    assert_eq!((counts.delivered, counts.dead_lettered), (2, 4));
    assert_eq!(each(&rig.received(2).await, "/n"), json!([1, 2]));

    let letters = rig.dead_letters();
    assert_eq!(each(&letters[..3], "/text"), json!(["hello", null, "[1]"]));
    assert_eq!((&letters[1]["base64"], &letters[1]["target"]), (&json!("//4="), &json!("pipe/p")));
    let message = letters[3]["error_message"].as_str().unwrap();
    assert!(message.ends_with("/in: the line at byte 22: it is longer than 16 MiB"), "{message}");
}

#[tokio::test]
async fn filtered_lines_are_checkpointed_past() {
    let rig = Rig::quiet().await;
    let keys = "filters: [{n: [2]}, {n: [{numeric: ['>', 99998]}]}], target: {to: 'file:DIR/out'}";
    rig.append_numbers((1..100_000).chain([3]));
    assert_eq!(rig.run(keys, 100_000).await.filtered, 99_998);
    rig.append_numbers([2]);
    assert_eq!(rig.run(keys, 1).await.received, 1);
    assert_eq!(rig.read("out"), "{\"n\":2}\n{\"n\":99999}\n{\"n\":2}\n");
}
