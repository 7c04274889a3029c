//! Templates, enrichments and what each kind of target receives.

use serde_json::{Value, json};

use crate::rig::{Rig, each, ok};

#[tokio::test]
async fn templates_fill_in_json_and_free_text() {
    let cases = [
        (r#"{"id":<$.n>,"who":"<$.who>!","none":<$.x>}"#, r#"{"id":1,"who":"a\"b!","none":""}"#),
        ("<$.o>", r#"{"k":"v"}"#),
        ("<$.who>", r#"a"b"#),
        ("<$.n> is <$.who>, <b> <$.o>", r#"1 is a"b, <b> {"k":"v"}"#),
        (
            r#"[<aws.pipes.pipe-name>,<aws.pipes.pipe-arn>]"#,
            r#"["p","arn:aws:pipes:us-east-1:000000000000:pipe/p"]"#,
        ),
        ("[<aws.pipes.event>]", r#"[{"n":1,"who":"a\"b","o":{"k":"v"}}]"#),
    ];
    for (template, expected) in cases {
        let rig = Rig::quiet().await;
        rig.append("{\"n\":1,\"who\":\"a\\\"b\",\"o\":{ \"k\": \"v\" }}\n");
        let http = "http: {headers: {Content-Type: text/plain}}";
        rig.run(&format!("target: {{to: 'URL/t', template: '{template}', {http}}}"), 1).await;
        assert_eq!(rig.calls("/t")[0].text, expected, "{template}");
    }
}

#[tokio::test]
async fn text_becomes_a_string_where_json_is_needed() {
    let rig = Rig::quiet().await;
    rig.append("{\"who\":\"a\\nb\"}\n");
    rig.run("target: {to: 'file:DIR/out', template: 'Hello <$.who>'}", 1).await;
    assert_eq!(rig.read("out"), "\"Hello a\\nb\"\n");
}

#[tokio::test]
async fn an_enrichments_reply_replaces_the_batch() {
    let cases = [
        ("", json!([])),
        ("\"\"", json!([])),
        ("{ }", json!([])),
        ("[]", json!([])),
        ("null", json!([])),
        ("[{}]", json!([{}])),
        (r#"[1, {"a":2}, "x"]"#, json!([1, {"a": 2}, "x"])),
        (r#"{"a":[1]}"#, json!([{"a": [1]}])),
        ("[not JSON", json!(["[not JSON"])),
    ];
    for (reply, expected) in cases {
        let rig = Rig::new(move |call| ok(if call.name == "/e" { reply } else { "" })).await;
        rig.append_numbers([7]);
        let keys = "enrichment: {to: 'URL/e', template: '{\"m\":<$.n>}'}, \
                    target: {to: 'URL/t', template: '<$>'}";
        assert_eq!(rig.run(keys, 1).await.delivered, 1);
        assert_eq!(rig.bodies("/e"), [json!({"m": 7})]);
        assert_eq!(Value::from(rig.bodies("/t")), expected, "{reply}");
    }
}

#[tokio::test]
async fn a_reply_that_is_too_long_is_a_failure_and_not_an_empty_one() {
    let rig = Rig::new(|_| ok(json!("x".repeat(7 << 20)))).await;
    rig.append_numbers([1]);
    let keys = "source: {max_retries: 0}, enrichment: {to: 'URL/e'}, target: {to: 'app:out'}";
    assert_eq!(rig.run(keys, 1).await.dead_lettered, 1);
    let cause = "in the enrichment: the reply was cut short, late, or longer than 6 MiB";
    assert_eq!(rig.dead_letters()[0]["error_message"], cause);
}

#[tokio::test]
async fn a_bus_gets_the_record_as_detail() {
    let rig = Rig::quiet().await;
    rig.append("{\"kind\":\"Sold\",\"at\":1700000000123}\n");
    let keys = "target: {to: 'bus:default', time: $.at, event: {detail_type: $.kind, resources: [r, $.x]}}";
    rig.run(keys, 1).await;
    rig.append("{}\n");
    rig.run("target: {to: 'bus:default'}", 1).await;

    let events = rig.received(2).await;
    assert_eq!(each(&events, "/source"), json!(["Pipe p", "Pipe p"]));
    assert_eq!(each(&events, "/detail-type"), json!(["Sold", "Event from file"]));
    assert_eq!(each(&events, "/resources"), json!([["r"], []]));
    assert_eq!(events[0]["time"], "2023-11-14T22:13:20Z");
    assert_eq!(events[0]["detail"]["kind"], "Sold");
}

#[cfg(feature = "aws")]
mod aws {
    use super::*;
    use crate::rig::until_done;

    fn lengths(rig: &Rig, function: &str) -> Vec<usize> {
        rig.bodies(function).iter().map(|batch| batch.as_array().unwrap().len()).collect()
    }

    #[tokio::test]
    async fn a_batch_closes_at_its_size_or_at_the_end_of_its_window() {
        let rig = Rig::quiet().await;
        rig.append_numbers(1..=7);
        let keys = |window| {
            format!(
                "source: {{batch_size: 3, batch_window_seconds: {window}}}, target: {{to: 'ARN(lambda):function:f'}}"
            )
        };
        let (pipe, running) = rig.start(&keys(300)).await;
        until_done(&pipe, 6).await;
        rig.append_numbers(8..=10);
        until_done(&pipe, 9).await;
        running.stop().await;
        assert_eq!(lengths(&rig, "f"), [3, 3, 3]);
        rig.run(&keys(1), 1).await;
        assert_eq!(rig.bodies("f")[3], json!([{"n": 10}]));
    }

    #[tokio::test]
    async fn a_state_machine_enriches_in_calls_that_it_can_take() {
        let rig = Rig::new(|call| match &*call.name {
            "StartSyncExecution" => {
                let input: Vec<Value> =
                    serde_json::from_str(call.json["input"].as_str().unwrap()).unwrap();
                ok(json!({"status": "SUCCEEDED", "output": each(&input, "/n").to_string()}))
            }
            _ => ok(""),
        })
        .await;
        let padding = "x".repeat(100 << 10);
        rig.append(String::from_iter(
            (1..=5).map(|n| format!("{}\n", json!({"n": n, "pad": padding}))),
        ));
        let keys = "enrichment: {to: 'ARN(states):stateMachine:m'}, target: {to: 'ARN(lambda):function:f'}";
        rig.run(keys, 5).await;
        assert_eq!(rig.calls("StartSyncExecution").len(), 3);
        assert_eq!(rig.bodies("f"), [json!([1, 2, 3, 4, 5])]);
    }

    #[tokio::test]
    async fn a_long_enrichment_is_split_and_parameters_see_it_before_the_template() {
        let rig = Rig::new(|call| match &*call.name {
            "e" => ok(Value::from_iter((0..12).map(|n| json!({"g": format!("g{n}")})))),
            _ => {
                let sent = call.json["Entries"].as_array().unwrap().iter();
                let sent = sent
                    .map(|it| json!({"Id": it["Id"], "MessageId": "m", "MD5OfMessageBody": ""}));
                ok(json!({"Successful": Value::from_iter(sent), "Failed": []}))
            }
        })
        .await;
        rig.append_numbers([1]);
        let keys = "enrichment: {to: 'ARN(lambda):function:e'}, target: {to: 'ARN(sqs):q.fifo', \
                    template: 'in <$.g>', deduplication_id: $.g, sqs: {message_group_id: $.g}}";
        rig.run(keys, 1).await;
        let calls = rig.bodies("SendMessageBatch");
        assert_eq!(each(&calls, "/Entries/0/MessageBody"), json!(["in g0", "in g10"]));
        let last = json!({"Id": "1", "MessageBody": "in g11", "MessageGroupId": "g11", "MessageDeduplicationId": "g11"});
        assert_eq!(calls[1]["Entries"][1], last);
    }

    #[tokio::test]
    async fn a_bus_on_aws_and_a_started_machine_get_their_own_calls() {
        let rig = Rig::new(|_| ok(json!({"Entries": [{"EventId": "e"}]}))).await;
        rig.append_numbers([1]);
        rig.run("target: {to: 'ARN(events):event-bus/far'}", 1).await;
        let entry = &rig.bodies("PutEvents")[0]["Entries"][0];
        assert_eq!((&entry["Source"], &entry["Detail"]), (&json!("Pipe p"), &json!(r#"{"n":1}"#)));

        rig.append_numbers([2, 3]);
        rig.run("target: {to: 'ARN(states):stateMachine:m', fire_and_forget: true}", 2).await;
        assert_eq!(rig.bodies("StartExecution")[0]["input"], r#"[{"n":2},{"n":3}]"#);
    }
}
