use std::sync::Arc;
use std::time::Duration;

use shiwake_fanout::*;

use crate::rig::{Rig, SECOND, busy, sorted};

fn policy(max_retries: u16, seconds: u32) -> Option<RetryPolicy> {
    Some(RetryPolicy { max_retries, max_age: SECOND * seconds })
}

#[tokio::test(start_paused = true)]
async fn waits_double_until_the_retries_run_out() {
    let rig = Rig::new();
    let (slot, calls) = rig.slot("a", |_, _| busy());
    let route = rig.route([Slot { retry: policy(6, 3600), ..slot }]);
    rig.send(&route, 0..1).await;
    rig.fanout.idle().await;

    let calls = calls.all();
    assert_eq!(calls.len(), 7);
    for (pair, retry) in calls.windows(2).zip(0..) {
        let (wait, ceiling) = (pair[1].time - pair[0].time, SECOND * (1 << retry));
        assert!(wait >= ceiling / 2 && wait <= ceiling + SECOND / 10, "{retry}: {wait:?}");
    }
    let [letter] = &rig.letters()[..] else { panic!("{:?}", rig.letters()) };
    assert_eq!((letter.code, letter.retries), (ErrorCode::Throttling, 6));
    assert_eq!(letter.exhausted, Some(Exhausted::Retries));
    let status = route.slots[0].destination.status();
    assert_eq!((status.delivered, status.retried, status.dead_lettered), (0, 6, 1));
}

#[tokio::test(start_paused = true)]
async fn age_ends_the_retries() {
    let rig = Rig::new();
    let (slot, _) = rig.slot("a", |_, _| busy());
    rig.send(&rig.route([Slot { retry: policy(185, 90), ..slot }]), 0..1).await;
    rig.fanout.idle().await;
    let letter = &rig.letters()[0];
    assert_eq!((letter.exhausted, letter.time), (Some(Exhausted::Age), SECOND * 90));
    assert_eq!(letter.message, "busy");
}

#[tokio::test(start_paused = true)]
async fn only_the_failed_entries_of_a_batch_are_sent_again() {
    let rig = Rig::new();
    let (slot, calls) = rig.slot("a", |event, time| match event {
        3 if time < SECOND / 4 => busy(),
        5 => Err(Failure::permanent(ErrorCode::NoPermissions, "no")),
        _ => Ok(()),
    });
    let receipts = rig.send(&rig.route([slot]), 0..8).await;
    rig.fanout.idle().await;
    assert_eq!(calls.delivered(), [0, 1, 2, 4, 6, 7, 3]);
    assert_eq!(calls.all().len(), 9);
    let [letter] = &rig.letters()[..] else { panic!() };
    assert_eq!((letter.event, letter.retries, letter.exhausted), (5, 0, None));
    assert!(receipts[0].is_settled());
}

#[tokio::test(start_paused = true)]
async fn a_long_retry_after_is_kept_and_delays_no_other_retry() {
    let rig = Rig::new();
    let (slot, calls) = rig.slot("a", |event, time| match event {
        _ if time > SECOND / 4 => Ok(()),
        0 => busy().map_err(|failure| failure.retry_after(SECOND * 100)),
        _ => busy(),
    });
    rig.send(&rig.route([slot]), 0..2).await;
    rig.fanout.idle().await;
    let calls = calls.all();
    assert_eq!((calls[2].event, calls[3].event), (1, 0));
    assert!(calls[2].time < SECOND * 2 && calls[3].time >= SECOND * 100);
}

#[tokio::test(start_paused = true)]
async fn a_run_gives_up_after_a_minute_but_not_on_a_slot_with_its_own_policy() {
    let mut rig = Rig::with(Arc::default(), Some(SECOND * 60));
    rig.limits.messages = 1;
    let (plain, plain_calls) = rig.slot("plain", |_, _| busy());
    let (own, own_calls) =
        rig.slot("own", |_, time| if time < SECOND * 200 { busy() } else { Ok(()) });
    rig.send(&rig.route([plain, Slot { retry: policy(185, 3600), ..own }]), 0..10_000).await;
    rig.fanout.idle().await;

    let letters = rig.letters();
    assert_eq!(
        sorted(letters.iter().map(|letter| letter.event).collect()),
        Vec::from_iter(0..10_000)
    );
    assert!(letters.iter().all(|letter| (60..65).contains(&letter.time.as_secs())));
    assert!(plain_calls.all().len() < 1000, "one that is down is only probed");
    assert_eq!(sorted(own_calls.delivered()), Vec::from_iter(0..10_000));
}

#[tokio::test(start_paused = true)]
async fn waiting_behind_a_working_destination_never_counts() {
    let mut rig = Rig::with(Arc::default(), Some(SECOND * 60));
    (rig.limits.messages, rig.latency) = (1, SECOND);
    let (slot, calls) = rig.slot("a", |event, time| match event % 50 {
        7 if time < SECOND * 250 => busy(),
        _ => Ok(()),
    });
    rig.send(&rig.route([slot]), 0..300).await;
    rig.fanout.idle().await;
    assert_eq!(sorted(calls.delivered()), Vec::from_iter(0..300));
    assert_eq!(rig.letters(), []);
}

#[tokio::test(start_paused = true)]
async fn a_short_policy_is_not_held_back_when_the_destination_is_down() {
    let mut rig = Rig::new();
    rig.limits.messages = 1;
    let (slot, calls) = rig.slot("a", |_, _| busy());
    rig.send(&rig.route([Slot { retry: policy(1, 3600), ..slot }]), 0..1000).await;
    rig.fanout.idle().await;
    assert_eq!((calls.all().len(), rig.letters().len()), (2000, 1000));
    assert!(rig.elapsed() < SECOND * 2);
}

#[tokio::test(start_paused = true)]
async fn final_failures_go_to_the_queue_and_else_to_the_store() {
    let rig = Rig::new();
    let (slot, _) = rig.slot("a", |_, _| busy());
    let (queue, calls) = rig.slot("queue", |event, _| if event == 0 { Ok(()) } else { busy() });
    let dead_letter_queue = Some(queue.destination);
    rig.send(&rig.route([Slot { retry: policy(0, 60), dead_letter_queue, ..slot }]), 0..2).await;
    rig.fanout.idle().await;

    let expected = [
        ("RULE_ARN", "arn:rule"),
        ("TARGET_ARN", "a"),
        ("ERROR_CODE", "THROTTLING"),
        ("ERROR_MESSAGE", "busy"),
        ("RETRY_ATTEMPTS", "0"),
        ("EXHAUSTED_RETRY_CONDITION", "MaximumRetryAttempts"),
    ];
    assert_eq!(calls.all()[0].headers, expected.map(|(name, value)| (name.into(), value.into())));
    let [letter] = &rig.letters()[..] else { panic!() };
    assert_eq!(
        (letter.event, &*letter.message),
        (1, "busy; the dead-letter queue gave THROTTLING: busy")
    );
}

#[tokio::test(start_paused = true)]
async fn a_retry_follows_its_slot_or_becomes_a_dead_letter() {
    let rig = Rig::new();
    let (moved, _) = rig.slot("moved", |_, _| busy());
    let (removed, _) = rig.slot("removed", |_, _| busy());
    rig.send(&rig.route([moved, removed]), 0..3).await;
    tokio::time::sleep(Duration::from_millis(100)).await;
    let (elsewhere, calls) = rig.slot("elsewhere", |_, _| Ok(()));
    rig.route([Slot { id: "moved".into(), ..elsewhere }]);
    rig.fanout.idle().await;
    assert_eq!(calls.delivered(), [0, 1, 2]);
    assert_eq!(
        Vec::from_iter(rig.letters().iter().map(|letter| letter.code)),
        [ErrorCode::NoResource; 3]
    );
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_a_target_makes_dead_letters() {
    let rig = Rig::new();
    let route = rig.route([rig.slot_for("a", from_fn(|_| panic!("on purpose")))]);
    rig.send(&route, 0..2).await;
    rig.fanout.idle().await;
    assert_eq!(
        Vec::from_iter(rig.letters().iter().map(|letter| letter.code)),
        [ErrorCode::InternalError; 2]
    );
}
