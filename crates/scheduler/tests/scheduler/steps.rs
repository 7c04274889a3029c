//! Steps of the system's clock.

use std::collections::BTreeSet;

use jiff::ToSpan;

use crate::rig::{NOTHING, Rig, schedule, time};

fn rig() -> Rig {
    let rig = Rig::new();
    rig.put(&schedule("hourly", "cron(0 * * * ? *)"));
    rig
}

#[tokio::test]
async fn a_step_back_repeats_nothing_and_the_next_time_is_kept() {
    for back in ["2026-03-01T04:59:59Z", "2026-03-01T01:30:00Z"] {
        let rig = rig();
        rig.put(&schedule("once", "at(2026-03-01T05:00)"));
        assert_eq!(rig.advance("5h").await.len(), 6);
        rig.clock.set(time(back));
        rig.scheduler.advance_to(time("2026-03-01T06:00:00Z")).await.unwrap();
        assert_eq!(rig.logged(), [(rig.clock.now(), "2026-03-01T06:00:00Z".into())]);
    }
}

#[tokio::test]
async fn a_clock_that_was_a_year_fast_stalls_nothing_once_it_is_right() {
    let rig = rig();
    assert_eq!(rig.advance("5h").await.len(), 5);
    rig.clock.set(time("2027-03-01T05:10:00Z"));
    assert_eq!(rig.advance("1h").await, ["2027-03-01T05:00:00Z", "2027-03-01T06:00:00Z"]);
    rig.clock.set(time("2026-03-01T06:10:00Z"));
    assert_eq!(rig.advance("1h").await, ["2026-03-01T07:00:00Z"]);

    rig.clock.set(time("2027-03-01T04:10:00Z"));
    assert_eq!(rig.advance("3h").await, ["2027-03-01T04:00:00Z", "2027-03-01T07:00:00Z"]);
}

#[tokio::test]
async fn the_same_holds_for_a_step_while_the_process_is_down() {
    let schedules = [schedule("rate", "rate(1 hour)")];
    let rig = Rig::new().restart("2030-01-01T00:20:00Z", &schedules).await;
    assert_eq!(rig.advance("2h").await.len(), 3);
    let rig = rig.restart("2030-01-01T01:00:00Z", &schedules).await;
    assert_eq!(rig.advance("2h").await, NOTHING);
    let rig = rig.restart("2026-03-01T00:00:00Z", &schedules).await;
    assert_eq!(rig.advance("1h").await, ["2026-03-01T00:20:00Z"]);
}

#[tokio::test]
async fn no_series_of_steps_fires_a_time_twice_or_early() {
    for seed in 0..20 {
        let (rig, rng) = (rig(), &mut fastrand::Rng::with_seed(seed));
        let (mut fired, mut furthest) = (BTreeSet::new(), rig.clock.now());
        for _ in 0..40 {
            let reach = rng.choice([90, 20_000, 5_000_000]).unwrap();
            rig.clock.set(rig.clock.now() + rng.i64(-reach..reach).seconds());
            let is_new_ground = rig.clock.now() > furthest;
            let calls = rig.calls("2h").await;
            assert!(calls.len() >= 2 || !is_new_ground, "seed {seed}");
            for (came, scheduled) in calls {
                assert!(came >= time(&scheduled) && fired.insert(scheduled), "seed {seed}");
            }
            furthest = furthest.max(rig.clock.now());
        }
    }
}
