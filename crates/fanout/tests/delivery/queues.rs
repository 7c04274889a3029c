use std::io::ErrorKind;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use shiwake_fanout::*;
use tokio::time::sleep;

use crate::rig::{Rig, SECOND, busy, sorted};

#[tokio::test(start_paused = true)]
async fn batches_keep_to_the_limits() {
    for (messages, bytes, expected) in [(10, usize::MAX, 10), (10, 3500, 3), (10, 1, 1)] {
        let mut rig = Rig::new();
        rig.limits = BatchLimits { messages, bytes, ..BatchLimits::default() };
        let (slot, calls) = rig.slot("a", |_, _| Ok(()));
        rig.send(&rig.route([slot]), 0..95).await;
        rig.fanout.idle().await;
        assert_eq!(calls.delivered(), Vec::from_iter(0..95));
        assert_eq!(calls.all().iter().map(|call| call.batch).max(), Some(expected));
    }
}

#[tokio::test(start_paused = true)]
async fn a_message_that_is_too_large_is_a_dead_letter_without_an_attempt() {
    let mut rig = Rig::new();
    rig.limits.message_bytes = r#"{"n":9,"pad":""}"#.len() + 1000;
    let (slot, calls) = rig.slot("a", |_, _| Ok(()));
    rig.send(&rig.route([slot]), 8..11).await;
    rig.fanout.idle().await;
    assert_eq!(calls.delivered(), [8, 9]);
    assert_eq!(rig.letters()[0].message, "the message has 1017 bytes, and the target takes 1016");
}

#[tokio::test(start_paused = true)]
async fn a_rate_limit_holds_however_many_calls_run_at_once() {
    let mut rig = Rig::new();
    (rig.limits.rate, rig.limits.concurrency) = (Some(50.try_into().unwrap()), 8);
    let (slot, calls) = rig.slot("a", |_, _| Ok(()));
    rig.send(&rig.route([slot]), 0..500).await;
    rig.fanout.idle().await;
    let calls = calls.all();
    assert_eq!(calls.len(), 500);
    assert!(calls.windows(56).all(|window| window[55].time - window[0].time >= SECOND));
    assert!(rig.elapsed() <= SECOND * 10);
}

#[tokio::test(start_paused = true)]
async fn calls_run_side_by_side() {
    let mut rig = Rig::new();
    (rig.limits.messages, rig.limits.concurrency, rig.latency) = (1, 20, SECOND);
    let (slot, calls) = rig.slot("a", |_, _| Ok(()));
    rig.send(&rig.route([slot]), 0..100).await;
    rig.fanout.idle().await;
    assert_eq!((calls.delivered().len(), rig.elapsed().as_secs_f64().round()), (100, 5.0));
}

#[tokio::test(start_paused = true)]
async fn a_slow_destination_overflows_in_order_and_delays_no_other() {
    let mut rig = Rig::new();
    let (fast, fast_calls) = rig.slot("fast", |_, _| Ok(()));
    rig.latency = SECOND;
    let (slow, slow_calls) = rig.slot("slow", |_, _| Ok(()));
    let route = rig.route([slow, fast]);
    rig.send(&route, 0..20_000).await;
    sleep(Duration::from_millis(1)).await;
    assert!(rig.elapsed() <= SECOND / 5);
    assert_eq!(fast_calls.delivered(), Vec::from_iter(0..20_000));
    assert!(rig.stores.backlog.bytes() > 10_000_000);

    for start in (20_000..30_000).step_by(100) {
        rig.send(&route, start..start + 100).await;
        sleep(SECOND / 3).await;
    }
    rig.fanout.idle().await;
    assert_eq!(slow_calls.delivered(), Vec::from_iter(0..30_000));
    assert_eq!(rig.stores.backlog.bytes(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_brisk_destination_does_not_set_the_pace_of_a_faster_one() {
    let mut rig = Rig::new();
    let (fast, _) = rig.slot("fast", |_, _| Ok(()));
    rig.latency = Duration::from_millis(20);
    let (brisk, calls) = rig.slot("brisk", |_, _| Ok(()));
    rig.send(&rig.route([brisk, fast]), 0..50_000).await;
    assert!(rig.elapsed() <= SECOND / 4, "{:?}", rig.elapsed());
    rig.fanout.idle().await;
    assert_eq!(calls.delivered(), Vec::from_iter(0..50_000));
}

#[tokio::test(start_paused = true)]
async fn a_queued_delivery_does_not_hold_up_the_journal_for_long() {
    let mut rig = Rig::new();
    rig.limits.messages = 1;
    let (slot, _) = rig.slot("a", |_, _| busy());
    let receipts = rig.send(&rig.route([slot]), 0..1000).await;
    sleep(SECOND * 6).await;
    assert!(!receipts[9].is_settled());
    rig.fanout.spill_stale();
    sleep(SECOND).await;
    assert!(receipts.iter().all(Receipt::is_settled));
}

#[tokio::test(start_paused = true)]
async fn a_stop_keeps_exactly_what_is_undelivered() {
    for grace in [Duration::ZERO, SECOND * 5] {
        let mut first = Rig::new();
        (first.limits.messages, first.limits.concurrency, first.latency) = (30, 4, SECOND);
        let (slot, before) =
            first.slot("a", |event, _| if event % 7 == 0 { busy() } else { Ok(()) });
        let receipts = first.send(&first.route([slot]), 0..12_000).await;
        sleep(SECOND * 5 / 2).await;
        first.fanout.stop(grace).await.unwrap();
        assert!(receipts.iter().all(Receipt::is_settled));
        assert!((1..1000).contains(&before.delivered().len()));

        // The retries that the first run had taken and not sent are gone from a store in memory,
        // so only the others are followed here. The store on disk is tested with the bus.
        let second = Rig::with(first.stores.clone(), None);
        let (slot, after) = second.slot("a new place", |_, _| Ok(()));
        second.route([Slot { id: "a".into(), ..slot }]);
        second.fanout.resume();
        second.fanout.idle().await;
        let mut all = sorted([before.delivered(), after.delivered()].concat());
        all.retain(|event| event % 7 != 0);
        assert_eq!(all, Vec::from_iter((0..12_000).filter(|event| event % 7 != 0)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_destination_that_is_made_after_the_resume_has_its_own_target() {
    let first = Rig::new();
    let (slot, _) = first.slot("a", |_, _| Ok(()));
    first.fanout.stop(Duration::ZERO).await.unwrap();
    first.send(&first.route([slot]), 0..3).await;

    let second = Rig::with(first.stores.clone(), None);
    second.fanout.resume();
    let (slot, calls) = second.slot("a", |_, _| Ok(()));
    second.send(&second.route([slot]), 3..6).await;
    second.fanout.idle().await;
    let buried = second.letters().into_iter().map(|letter| letter.event);
    assert_eq!(sorted(calls.delivered().into_iter().chain(buried).collect()), Vec::from_iter(0..6));
    assert!(calls.delivered().contains(&5));
}

#[tokio::test(start_paused = true)]
async fn while_the_store_is_full_intake_closes_and_nothing_is_lost() {
    let rig = Rig::new();
    rig.stores.is_full.store(true, Relaxed);
    let (slot, calls) = rig.slot("a", |event, time| match event {
        0 => Err(Failure::permanent(ErrorCode::NoResource, "gone")),
        _ if time < SECOND * 5 => busy(),
        _ => Ok(()),
    });
    let receipts = rig.send(&rig.route([slot]), 0..50).await;
    sleep(SECOND * 10).await;
    assert_eq!(rig.fanout.check_storage().unwrap_err().kind(), ErrorKind::StorageFull);
    assert_eq!(calls.delivered(), Vec::from_iter(1..50));
    assert!(!receipts[0].is_settled());

    rig.stores.is_full.store(false, Relaxed);
    rig.fanout.idle().await;
    assert!(receipts[0].is_settled());
    assert_eq!(rig.letters().len(), 1);
    sleep(SECOND * 3).await;
    rig.fanout.check_storage().unwrap();
}
