//! Retries, dead letters and redrive, on a source that keeps order.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::json;
use shiwake_bus::Filter;

use crate::rig::{Rig, each, ok, until, until_done, until_trouble};

#[tokio::test]
async fn a_failing_record_holds_back_the_rest_and_says_why() {
    // A target that is missing or forbidden can be mended, so it makes no dead letter.
    for status in [503, 404, 403] {
        let is_down = Arc::new(AtomicBool::new(true));
        let down = Arc::clone(&is_down);
        let rig = Rig::new(move |call| match call.json["n"] == 2 && down.load(Relaxed) {
            true => (status, String::new()),
            false => ok("thanks"),
        })
        .await;
        rig.append_numbers(1..=3);
        let (pipe, running) = rig.start("target: {to: 'URL/t'}").await;
        until_trouble(&pipe, &format!("HTTP {status}")).await;
        until(|| pipe.meter().counts().failed >= 3).await;
        assert!(!pipe.meter().lag(rig.router.fanout().clock().now()).is_zero());
        running.stop().await;

        is_down.store(false, Relaxed);
        assert_eq!(rig.run("target: {to: 'URL/t'}", 2).await.received, 2);
        let mut order = rig.bodies("/t");
        order.dedup();
        assert_eq!(each(&order, "/n"), json!([1, 2, 3]));
    }
}

#[tokio::test]
async fn what_no_retry_can_mend_is_a_dead_letter_that_can_be_redriven() {
    let mut is_first = true;
    let rig = Rig::new(move |call| match call.json["m"] == 2 && std::mem::take(&mut is_first) {
        true => (400, String::new()),
        false => ok(""),
    })
    .await;
    rig.append_numbers(1..=3);
    let (pipe, _running) = rig.start("target: {to: 'URL/t', template: '{\"m\":<$.n>}'}").await;
    until_done(&pipe, 3).await;
    let letter = &rig.dead_letters()[0];
    assert_eq!((&letter["rule"], &letter["event"]), (&json!("pipe/p"), &json!({"n": 2})));

    let _redrive = pipe.accept_redrives();
    assert_eq!(rig.router.redrive(&Filter::default()).await.unwrap(), 1);
    rig.router.drain().await;
    assert_eq!(each(&rig.bodies("/t"), "/m"), json!([1, 2, 3, 2]));
    assert!(rig.dead_letters().is_empty());
}

#[tokio::test]
async fn a_record_that_a_bus_cannot_take_fails_alone() {
    let rig = Rig::quiet().await;
    rig.append("{\"d\":{\"n\":1}}\n{\"d\":7}\n{\"d\":{\"n\":3}}\n");
    rig.run("target: {to: 'bus:default', template: '<$.d>'}", 3).await;
    assert_eq!(each(&rig.received(2).await, "/detail/n"), json!([1, 3]));
    assert_eq!(each(&rig.dead_letters(), "/event/d"), json!([7]));
}

#[tokio::test]
async fn a_failed_connection_uses_up_no_retry() {
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let rig = Rig::quiet().await;
    rig.append_numbers([1]);
    let keys = format!(
        "source: {{max_retries: 0}}, target: {{to: 'http://{}'}}",
        closed.local_addr().unwrap()
    );
    let (pipe, _running) = rig.start(&keys).await;
    until(|| pipe.meter().counts().failed >= 3).await;
    assert_eq!(pipe.meter().counts().dead_lettered, 0);
}

#[cfg(feature = "aws")]
mod functions {
    use serde_json::Value;

    use super::*;

    const FUNCTION: &str = "{to: 'ARN(lambda):function:f'}";

    fn batches(rig: &Rig) -> Value {
        rig.bodies("f").iter().map(|batch| each(batch.as_array().unwrap(), "/n")).collect()
    }

    async fn choking_on_three() -> Rig {
        let error = r#"{"errorMessage":"no three"}"#;
        let rig =
            Rig::new(move |call| ok(if call.text.contains(":3}") { error } else { "null" })).await;
        rig.append_numbers(1..=5);
        rig
    }

    #[tokio::test]
    async fn a_batch_is_given_up_on_after_its_retries() {
        let rig = choking_on_three().await;
        rig.run(&format!("source: {{max_retries: 2, batch_size: 4}}, target: {FUNCTION}"), 5).await;
        assert_eq!(batches(&rig), json!([[1, 2, 3, 4], [1, 2, 3, 4], [1, 2, 3, 4], [5]]));
        let letters = rig.dead_letters();
        assert_eq!(each(&letters, "/event/n"), json!([1, 2, 3, 4]));
        assert_eq!(letters[0]["error_message"], r#"Unhandled: {"errorMessage":"no three"}"#);
        assert_eq!(letters[0]["retry_attempts"], 2);
    }

    #[tokio::test]
    async fn bisecting_leaves_the_bad_record_alone_and_costs_no_retry() {
        let rig = choking_on_three().await;
        rig.run(&format!("source: {{max_retries: 1, bisect: true}}, target: {FUNCTION}"), 5).await;
        assert_eq!(batches(&rig), json!([[1, 2, 3, 4, 5], [1, 2], [3, 4, 5], [3], [3], [4, 5]]));
        assert_eq!(each(&rig.dead_letters(), "/event/n"), json!([3]));
    }

    #[tokio::test]
    async fn a_record_too_large_for_the_target_is_a_dead_letter() {
        let rig = Rig::quiet().await;
        rig.append(format!(
            "{{\"n\":1}}\n{}\n{{\"n\":3}}\n",
            json!({"n": 2, "pad": "x".repeat(2 << 20)})
        ));
        rig.run("target: {to: 'ARN(lambda):function:f', fire_and_forget: true}", 3).await;
        assert_eq!(each(&rig.dead_letters(), "/event/n"), json!([2]));
        let mut delivered = batches(&rig).as_array().unwrap().clone();
        delivered.dedup();
        assert_eq!(Value::from(delivered), json!([[1], [3]]));
    }
}
