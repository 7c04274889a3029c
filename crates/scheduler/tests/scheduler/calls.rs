//! What schedules send, and what becomes of a call that fails.

use std::collections::BTreeSet;

use jiff::SignedDuration;
use serde_json::{Value, json};
use shiwake_bus::Filter;
use shiwake_config::{EventKind, Options, Retry, Schedule, Target};
use shiwake_scheduler::Definition;

use crate::rig::{NOTHING, Rig, START, schedule, target};

const ONCE: &str = "at(2026-03-01T00:00)";
const ATTEMPT: &str = "<aws.scheduler.attempt-number>";
const ARN: &str = "arn:aws:scheduler:us-east-1:000000000000:schedule/default/a";

fn to_bus(to: &str, input: &str) -> Schedule {
    let event = EventKind { source: "shop".into(), detail_type: "Stock \"Check\"".into() };
    Schedule { event: Some(event), ..Schedule::new("a", ONCE, target(to, input)) }
}

#[tokio::test]
async fn with_no_input_the_event_is_sent_and_its_detail_is_a_string() {
    let rig = Rig::new();
    rig.put(&Schedule::new("a", ONCE, Target::new("app:up")));
    let event: Value = rig.advance("0s").await[0].parse().unwrap();
    let expected = json!({
        "version": "0", "id": event["id"], "detail-type": "Scheduled Event", "source": "aws.scheduler",
        "account": "000000000000", "time": START, "region": "us-east-1", "resources": [ARN], "detail": "{}",
    });
    assert_eq!(event, expected);
}

#[tokio::test]
async fn retries_run_on_the_way_and_each_has_its_number_and_id() {
    let rig = Rig::new();
    let input =
        format!("\"é\\\n<aws.scheduler.schedule-arn> <aws.scheduler.execution-id> {ATTEMPT}");
    rig.put(&Schedule::new("a", ONCE, target("app:flaky", &input)));
    let calls = rig.calls("1h").await;
    let mut ids = BTreeSet::new();
    for ((_, payload), attempt) in calls.iter().zip(1..) {
        let id = payload.split(' ').nth(1).unwrap();
        assert_eq!(*payload, format!("\"é\\\n{ARN} {id} {attempt}"));
        assert!(id.len() == 36 && &id[14..15] == "4" && ids.insert(id));
    }
    let waits = Vec::from_iter(calls.array_windows().map(|[a, b]| b.0.duration_since(a.0)));
    let is_backoff = |wait: SignedDuration, most| (most / 2..=most).contains(&wait.as_millis());
    assert!(
        waits.len() == 2 && is_backoff(waits[0], 1000) && is_backoff(waits[1], 2000),
        "{waits:?}"
    );
}

#[tokio::test]
async fn a_day_of_retries_ends_in_a_dead_letter_that_can_be_redriven_to_a_new_target() {
    let rig = Rig::new();
    rig.put(&Schedule::new("a", ONCE, target("app:flaky", "never")));
    assert!((140..=186).contains(&rig.advance("2d").await.len()));
    assert_eq!(rig.letters(), ["default/a THROTTLING"]);
    rig.put(&schedule("a", ONCE));
    rig.router.redrive(&Filter::default()).await.unwrap();
    assert_eq!(rig.advance("0s").await, ["never"]);
}

#[tokio::test]
async fn retries_outlast_self_deletion_a_restart_and_a_new_schedule_of_the_name() {
    let rig = Rig::new();
    rig.store("g/a", [ONCE, "app:flaky", ATTEMPT]);
    assert_eq!((rig.advance("0s").await, rig.scheduler.count()), (vec!["1".into()], 0));
    rig.store("g/a", ["at(2030-01-01T00:00)", "app:up", "other"]);
    let rig = rig.restart("2026-03-01T00:10:00Z", &[]).await;
    assert_eq!(rig.advance("1h").await, ["2", "3"]);
    assert_eq!(rig.letters(), NOTHING);
}

#[tokio::test]
async fn the_retries_of_a_removed_schedule_become_dead_letters() {
    let rig = Rig::new();
    rig.put(&Schedule::new("a", ONCE, target("app:flaky", ATTEMPT)));
    assert_eq!(rig.advance("0s").await, ["1"]);
    rig.scheduler.remove("default/a").unwrap();
    assert_eq!(rig.advance("1h").await, NOTHING);
    assert_eq!(rig.letters(), ["default/a NO_RESOURCE"]);
}

#[tokio::test]
async fn a_bus_gets_a_new_event_that_its_rules_may_forward() {
    let rig = Rig::new();
    rig.put(&to_bus("bus:first", &format!(r#"{{ "try": {ATTEMPT} }}"#)));
    let event: Value = rig.advance("0s").await[0].parse().unwrap();
    let members = ["source", "detail-type", "resources", "detail"].map(|name| &event[name]);
    assert_eq!(json!(members), json!(["shop", "Stock \"Check\"", [], {"try": 1}]));

    rig.put(&Schedule { name: "b".into(), ..to_bus("bus:absent", "{}") });
    assert_eq!(rig.advance("0s").await, NOTHING);
    assert_eq!(rig.letters(), ["default/b NO_RESOURCE"]);
}

#[tokio::test]
async fn a_refusal_names_the_setting() {
    let rig = Rig::new();
    let good = || schedule("a", "rate(1 day)");
    let to = |target| Schedule { target, ..good() };
    let date = |text: &str| Some(text.into());
    let retry = Some(Retry { max_retries: Some(186), max_age_seconds: None });
    let function = "arn:aws:lambda:us-east-1:000000000000:function:f";
    for (schedule, message) in [
        (schedule("a/b", ONCE), "name: use up to 64 letters"),
        (schedule("a", "cron(0 25 * * ? *)"), "expression: hour: expected"),
        (Schedule { timezone: date("Mars/Olympus"), ..good() }, "timezone: there is no time zone"),
        (Schedule { start: date("soon"), ..good() }, "start: expected a time"),
        (Schedule { start: date("2027-01-02"), end: date("2027-01-01"), ..good() }, "the end must"),
        (Schedule { window_minutes: Some(0), ..good() }, "window_minutes: expected 1 to 1440"),
        (to(target("app:up", &"x".repeat(262_145))), "input: it can have 256 KiB at most"),
        (to(target(function, "hello")), "input: this target takes JSON"),
        (to_bus("bus:first", "[]"), "input: a bus takes a JSON object"),
        (to(Target::new("bus:first")), "event: a bus needs"),
        (to_bus("app:up", "{}"), "event: only a bus"),
        (to(Target::new("app:none")), "target: this program has no target"),
        (
            to(Target::with_options("app:up", Options { retry, ..Options::default() })),
            "target: \"max_r",
        ),
    ] {
        let fault = Definition::of(&schedule, &rig.router).err().unwrap().to_string();
        assert!(fault.starts_with(message), "{fault}");
    }
}
