//! What is refused at load, and what is shown of a target.

use serde_json::{Value, json};
use shiwake_fanout::remote::{Remotes, check_dead_letter_queue, destination_key, label};

use crate::slot::{Slot, options};

const URL: &str = "http://127.0.0.1/hunter2";
const QUEUE: &str = "arn:aws:sqs:us-east-1:000000000000:jobs";
const FIFO: &str = "arn:aws:sqs:us-east-1:000000000000:jobs.fifo";
const TOPIC: &str = "kafka://127.0.0.1:9092/jobs";

#[track_caller]
fn assert_refused(to: &str, settings: Value, expected: &str) {
    let error = Slot::new(&Remotes::default(), to, settings).err().expect(expected).to_string();
    assert!(error.starts_with(expected) && !error.contains("hunter2"), "{error}");
}

#[test]
fn a_bad_address_is_refused() {
    for (to, expected) in [
        ("ftp://hunter2", "to: expected an ARN, an http(s) URL"),
        ("http://:80/hunter2", "to: not a usable URL: empty host"),
        ("https://*.localhost/", "to: not a usable URL: only its path"),
        ("arn:aws:s3:::bucket", "to: the service \"s3\" cannot be a target"),
        ("arn:aws:sqs:us-east-1:123:jobs", "to: expected arn:aws:sqs:REGION:ACCOUNT:NAME"),
        ("arn:aws:sqs:a.b/:000000000000:jobs", "to: expected arn:aws:sqs:"),
        (
            "arn:aws:lambda:us-east-1:000000000000:f",
            "to: expected arn:aws:lambda:REGION:ACCOUNT:function:",
        ),
        (
            "arn:aws:events:us-east-1:000000000000:api-destination/a/b",
            "to: give an API destination",
        ),
        ("kafka://127.0.0.1", "to: expected kafka://BROKERS/TOPIC"),
        ("kafka://127.0.0.1/a b", "to: a topic's name"),
        ("kafka://me:hunter2@127.0.0.1/jobs", "to: Kafka's credentials"),
    ] {
        assert_refused(to, json!({}), expected);
    }
}

#[test]
fn a_bad_setting_is_refused_by_name() {
    let key = json!({"name": "x-key", "value": "hunter2\n"});
    let basic = json!({"username": "a:b", "password": "hunter2"});
    for (http, expected) in [
        (json!({"method": "TRACE"}), "http.method: expected POST"),
        (json!({"path": ["a"]}), "http.path: the URL's path has 0"),
        (json!({"query": {"q": "$.a["}}), "http.query.q: path \"$.a[\", character 4"),
        (json!({"headers": {"a b": "c"}}), "http.headers: \"a b\" cannot name"),
        (json!({"headers": {"Host": "$.a"}}), "http.headers: the header \"Host\" cannot be set"),
        (json!({"connection": {"api_key": key}}), "http.connection.api_key: the header"),
        (json!({"connection": {"basic": basic}}), "http.connection.basic.username"),
        (json!({"connection": {"basic": basic, "api_key": key}}), "http.connection: give only one"),
    ] {
        assert_refused(URL, json!({ "http": http }), expected);
    }
    assert_refused(FIFO, json!({}), "sqs.message_group_id: a FIFO target needs one");
    assert_refused(
        FIFO,
        json!({"sqs": {"message_group_id": "a b"}}),
        "sqs.message_group_id: expected",
    );
    assert_refused(QUEUE, json!({"kafka": {}}), "kafka: \"to\" names another kind");
    assert_refused("bus:audit", json!({"input_path": "$.detail"}), "input: a bus takes the whole");
    let template = json!({"input_transformer": {"template": "[<a>]"}});
    assert_refused("stdout:", template, "input_transformer: the template uses <a>");
}

#[test]
#[cfg(feature = "kafka")]
fn a_bad_kafka_property_is_refused() {
    for (name, value, expected) in [
        ("lingre.ms", "5", "No such configuration property: \"lingre.ms\""),
        ("security.protocol", "hunter2", "Invalid value for configuration property"),
        ("acks", "1", "`acks` must be set to `all`"),
        ("delivery.timeout.ms", "0", "\"message.timeout.ms\" cannot be 0"),
        ("transactional.id", "a", "\"transactional.id\" cannot be set"),
    ] {
        let settings = json!({"kafka": {"properties": {name: value}}});
        assert_refused(TOPIC, settings, &format!("kafka.properties: {expected}"));
    }
}

#[test]
fn a_build_names_the_feature_that_it_lacks() {
    for (to, is_built, feature) in
        [(QUEUE, cfg!(feature = "aws"), "aws"), (TOPIC, cfg!(feature = "kafka"), "kafka")]
    {
        match Slot::new(&Remotes::default(), to, json!({})) {
            Ok(_) => assert!(is_built),
            Err(error) => {
                assert!(!is_built && error.to_string().contains(&format!("--features {feature}")))
            }
        }
    }
}

#[test]
fn a_label_holds_no_secret() {
    assert_eq!(
        label("HTTPS://me:hunter2@example.com:8443/hunter2?hunter2"),
        "https://example.com:8443"
    );
    assert_eq!(label("http://me:hunter2@[/"), "http://…");
    assert_eq!(label("kafka://me:hunter2@broker/jobs"), "kafka://…");
    assert_eq!([QUEUE, TOPIC].map(label), [QUEUE, TOPIC]);
}

#[test]
fn only_a_slots_own_settings_share_a_destination() {
    let plain = options(&json!({}));
    let shares =
        |settings| destination_key(URL, &options(&settings)) == destination_key(URL, &plain);
    assert!(shares(json!({"input_path": "$.a", "http": {"headers": {"a": "b"}}})));
    assert!(!shares(json!({"http": {"method": "PUT"}})));
    assert!(!shares(json!({"http": {"connection": {"headers": {"a": "b"}}}})));
}

#[test]
fn dead_letters_need_a_standard_queue() {
    assert_eq!(
        [QUEUE, FIFO, URL].map(|to| check_dead_letter_queue(to).is_ok()),
        [true, false, false]
    );
}
