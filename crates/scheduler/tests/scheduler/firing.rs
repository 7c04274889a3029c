//! When schedules fire.

use jiff::{SignedDuration, Timestamp};
use shiwake_config::{Rule, Schedule};
use shiwake_scheduler::{Syntax, Timing};

use crate::rig::{NOTHING, Rig, START, TIME, schedule, time};

#[tokio::test]
async fn a_month_fires_in_order_and_each_at_its_own_time() {
    let rig = Rig::new();
    let timezone = Some("America/New_York".into());
    rig.put(&Schedule { timezone, ..schedule("nightly", "cron(30 2 * * ? *)") });
    rig.put(&schedule("often", "rate(7 hours)"));
    rig.put(&schedule("once", "at(2026-03-15T12:34:56)"));

    let calls = rig.calls("1mo").await;
    // March 8 has no 02:30. The rate fires at once, and 106 more times in 744 hours.
    assert_eq!(calls.len(), 30 + 107 + 1);
    assert!(calls.is_sorted());
    assert!(calls.iter().all(|(came, scheduled)| *came == time(scheduled)));
    assert_eq!(rig.clock.now(), time("2026-04-01T00:00:00Z"));
}

#[tokio::test]
async fn the_timers_own_task_fires_when_the_clock_gets_there() {
    let rig = Rig::new();
    rig.scheduler.start();
    rig.put(&schedule("far", "at(2030-01-01T00:00)"));
    tokio::task::yield_now().await;
    rig.put(&schedule("near", "at(2026-03-01T00:00:05)"));
    rig.clock.set(time("2026-03-01T00:00:04.999Z"));
    tokio::task::yield_now().await;
    rig.clock.set(time("2026-03-01T00:00:05Z"));
    let calls = loop {
        tokio::task::yield_now().await;
        let calls = rig.logged();
        if !calls.is_empty() {
            break calls;
        }
    };
    assert_eq!(calls, [(rig.clock.now(), "2026-03-01T00:00:05Z".into())]);
}

#[tokio::test]
async fn both_dates_are_included_and_at_ignores_them() {
    let rig = Rig::new();
    let (start, end) = (Some("2026-03-02T06:00:00Z".into()), Some("2026-03-02T18:00:00Z".into()));
    let dated = |expression| Schedule {
        start: start.clone(),
        end: end.clone(),
        ..schedule("a", expression)
    };
    rig.put(&Schedule { name: "b".into(), ..dated("cron(0 */6 * * ? *)") });
    rig.put(&Schedule { name: "c".into(), ..dated("rate(11 hours)") });
    rig.put(&dated("at(2026-03-05T00:00)"));
    let hours = ["02T06", "02T06", "02T12", "02T17", "02T18", "05T00"];
    assert_eq!(rig.advance("9d").await, hours.map(|hour| format!("2026-03-{hour}:00:00Z")));
}

#[tokio::test]
async fn a_change_starts_anew_only_if_it_touches_the_times() {
    let rig = Rig::new();
    let (hourly, past) = (schedule("a", "rate(1 hour)"), schedule("b", "at(2020-01-01T00:00)"));
    [&hourly, &past].into_iter().for_each(|each| rig.put(each));
    assert_eq!(rig.advance("10m").await, ["2020-01-01T00:00:00Z", START]);
    [&hourly, &past].into_iter().for_each(|each| rig.put(each));
    assert_eq!(rig.advance("50m").await, ["2026-03-01T01:00:00Z"]);

    rig.put(&Schedule { enabled: false, ..hourly.clone() });
    assert_eq!(rig.advance("3h 7s").await, NOTHING);
    rig.put(&hourly);
    assert_eq!(rig.advance("1h").await, ["2026-03-01T04:00:07Z", "2026-03-01T05:00:07Z"]);
    rig.scheduler.remove("default/a").unwrap();
    assert_eq!(rig.advance("1d").await, NOTHING);
}

#[tokio::test]
async fn a_flexible_call_is_spread_over_its_window_and_the_same_after_a_restart() {
    let flexible =
        |minutes, text| Schedule { window_minutes: Some(minutes), ..schedule("a", text) };
    let delay = |(came, scheduled): &(Timestamp, String)| came.duration_since(time(scheduled));
    let hourly = [flexible(20, "cron(0 * * * ? *)")];
    let rig = Rig::new();
    rig.put(&hourly[0]);
    let calls = rig.calls("400h 30m").await;
    let mut quarters = [0; 4];
    calls.iter().for_each(|call| quarters[delay(call).as_secs() as usize / 300] += 1);
    assert!(
        calls.len() == 400 && quarters.iter().all(|count| (70..130).contains(count)),
        "{quarters:?}"
    );

    let other = Rig::new();
    other.put(&hourly[0]);
    assert_eq!(other.advance("1h").await, NOTHING);
    let other = other.restart("2026-03-01T01:00:01Z", &hourly).await;
    assert_eq!(other.calls("149m").await, calls[..3]);

    // A window that is longer than the period loses no fire.
    other.put(&flexible(1440, "rate(1 minute)"));
    let calls = other.calls("99m 59s").await;
    assert_eq!(calls.len(), 100);
    assert!(calls.iter().all(|call| delay(call) < SignedDuration::from_mins(1)));
}

#[tokio::test]
async fn only_one_with_an_end_deletes_itself() {
    let rig = Rig::new();
    rig.store("g/once", ["at(2026-03-02T00:00)", "app:up", TIME]);
    rig.store("g/endless", ["cron(0 0 3 3 ? 2026)", "app:up", TIME]);
    assert_eq!(rig.advance("1y").await.len(), 2);
    let left = rig.scheduler.documents("g/", None).map(|stored| stored.unwrap().0);
    assert_eq!((Vec::from_iter(left), rig.scheduler.count()), (vec!["g/endless".into()], 1));
    rig.scheduler.remove_group("g").unwrap();
    assert_eq!((rig.scheduler.documents("", None).count(), rig.scheduler.count()), (0, 0));
}

#[tokio::test]
async fn after_downtime_an_at_fires_and_a_recurring_one_fires_its_latest_if_that_is_fresh() {
    let schedules = [
        schedule("minutely", "cron(* * * * ? *)"),
        schedule("rate", "rate(5 hours)"),
        schedule("stale", "cron(0 0 2 * ? *)"),
    ];
    let rig = Rig::new().restart(START, &schedules).await;
    rig.store("g/overdue", ["at(2026-03-03T00:00)", "app:up", TIME]);
    assert_eq!(rig.advance("1m").await.len(), 2);

    let rig = rig.restart("2026-03-01T00:01:30Z", &schedules).await;
    assert_eq!(rig.advance("0s").await, NOTHING);
    let rig = rig.restart("2027-03-11T07:08:09Z", &schedules).await;
    let latest = ["2027-03-11T07:08:00Z", "2027-03-11T05:00:00Z", "2026-03-03T00:00:00Z"];
    assert_eq!(rig.advance("0s").await, latest);
    assert_eq!(rig.advance("1m").await, ["2027-03-11T07:09:00Z"]);
}

#[tokio::test]
async fn a_rule_waits_for_a_target_and_sends_eventbridges_event() {
    let rig = Rig::new();
    let timing = Timing { expression: "rate(1 day)", syntax: Syntax::Rule, ..Timing::default() };
    let rule = Rule::new("tick", r#"{"never":[1]}"#);
    for (rule, count) in [(rule.clone(), 0), (rule.to("app:up"), 1)] {
        rig.router.put_rule(&rule).unwrap();
        rig.scheduler.set_rule("tick", timing.check().ok()).unwrap();
        let events = rig.advance("1h").await;
        assert_eq!(events.len(), count);
        for event in events {
            let expected = concat!(
                r#"","detail-type":"Scheduled Event","source":"aws.events","account":"000000000000","#,
                r#""time":"2026-03-01T01:00:00Z","region":"us-east-1","#,
                r#""resources":["arn:aws:events:us-east-1:000000000000:rule/tick"],"detail":{}}"#,
            );
            assert_eq!((&event[..21], &event[57..]), (r#"{"version":"0","id":""#, expected));
        }
    }
    rig.scheduler.set_rule("tick", None).unwrap();
    assert_eq!(rig.advance("2d").await, NOTHING);
}
