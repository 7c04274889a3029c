use std::time::Duration;

use shiwake_bus::config::{ALL_EVENTS, Config, Rule};
use shiwake_bus::fanout::{Clock, ErrorCode, Failure, from_fn};
use shiwake_bus::{Entry, EntryError, Error, Filter, Router};
use tokio::time::{sleep, timeout};

use crate::{Inbox, config, down, letters};

#[tokio::test]
async fn an_entry_arrives_in_its_envelope_and_bad_ones_spoil_no_other() {
    let inbox = Inbox::default();
    let router = Router::in_memory()
        .clock(Clock::manual("2027-01-05T09:00:00.7Z".parse().unwrap()))
        .account("111111111111")
        .target("inbox", inbox.target())
        .open(config("- {name: shop, pattern: {source: [shop]}, targets: [to: 'app:inbox']}"))
        .unwrap();
    let entries = [
        Entry::new("shop", "Order", r#"{},"source":"forged""#),
        Entry::new("aws.s3", "Order", "{}"),
        Entry { bus: Some("other".into()), ..Entry::new("shop", "Order", "{}") },
        Entry::new("nobody", "Order", "{}"),
        Entry::new("shop", "Order", r#" { "a" : 1.50, "a" : "x y" } "#),
    ];
    let results = router.publisher("default").unwrap().publish(&entries).await.unwrap();
    router.drain().await;

    let codes: Vec<_> =
        results.iter().map(|result| result.as_ref().err().map(EntryError::code)).collect();
    let refusals =
        ["MalformedDetail", "NotAuthorizedForSourceException", "InvalidArgument"].map(Some);
    assert_eq!(codes, [&refusals[..], &[None, None]].concat());
    let id = results[4].as_ref().unwrap();
    assert_ne!(results[3], results[4]);
    let rest = r#""detail-type":"Order","source":"shop","account":"111111111111","time":"2027-01-05T09:00:00Z","region":"us-east-1","resources":[],"detail":{"a":1.50,"a":"x y"}"#;
    assert_eq!(inbox.take(), [format!(r#"{{"version":"0","id":"{id}",{rest}}}"#)]);
    assert_eq!(letters(router.dead_letters()), [""; 0]);
}

#[tokio::test]
async fn a_partners_bus_takes_only_its_partner() {
    let name = "aws.partner/example.com/orders";
    let router = Router::in_memory().open(config(&format!("buses: [{name}]"))).unwrap();
    let entries = [name, "shop"].map(|source| Entry::new(source, "Order", "{}"));
    let results = router.publisher(name).unwrap().publish(&entries).await.unwrap();
    assert!(results[0].is_ok() && results[1] == Err(EntryError::NotThePartner));
    let unknown = router.publisher("defualt").map(drop).unwrap_err().to_string();
    assert_eq!(unknown, r#"there is no bus "defualt"; did you mean "default"?"#);
}

#[tokio::test]
async fn an_event_is_forwarded_once_and_its_other_targets_still_work() {
    let rules = "
- {name: in, all_events: true, targets: [to: 'arn:aws:events:us-east-1:000000000000:event-bus/topic']}
- {name: out, bus: topic, pattern: {n: [1]}, targets: [to: 'bus:default', to: 'app:inbox']}";
    let (folder, inbox) = (tempfile::tempdir().unwrap(), Inbox::default());
    let router =
        Router::on_disk(folder.path()).target("inbox", inbox.target()).open(config(rules)).unwrap();
    let results =
        router.publisher("default").unwrap().ingest(&[r#"{"n": 1}"#, r#"{"n":2}"#, "[]"]).await;
    assert_eq!(Vec::from_iter(results.unwrap().iter().map(Result::is_ok)), [true, true, false]);
    router.drain().await;
    assert_eq!(inbox.take(), [r#"{"n": 1}"#]);
    let hop = [r#"THIRD_ACCOUNT_HOP_DETECTED out {"n": 1}"#];
    assert_eq!(letters(router.dead_letters()), hop);

    assert_eq!(router.redrive(&Filter::default()).await.unwrap(), 1);
    router.drain().await;
    assert_eq!(letters(router.dead_letters()), hop, "a redrive keeps the mark");
}

#[tokio::test]
async fn a_change_of_rules_holds_for_the_next_event() {
    let inbox = Inbox::default();
    let router =
        Router::in_memory().target("inbox", inbox.target()).open(Config::default()).unwrap();
    router.add_bus("shop").unwrap();
    let mut publisher = router.publisher("shop").unwrap();
    let mut arrives = async || {
        publisher.ingest(&["{}"]).await.unwrap();
        router.drain().await;
        inbox.take().len()
    };
    let rule = Rule::new("all", ALL_EVENTS).on_bus("shop").to("app:inbox");
    assert_eq!(arrives().await, 0);
    router.put_rule(&rule).unwrap();
    assert_eq!(arrives().await, 1);
    let wrong = Rule { pattern: "{}".into(), ..rule.clone().to("app:nothing") };
    assert!(
        matches!(router.put_rule(&wrong), Err(Error::Rules(problems)) if problems.0.len() == 2)
    );
    assert_eq!(arrives().await, 1);
    router.put_rule(&Rule { enabled: false, ..rule.clone() }).unwrap();
    assert_eq!(arrives().await, 0);
    router.put_rule(&rule).unwrap();
    assert!(router.remove_rule("shop", "all").unwrap());
    assert_eq!(arrives().await, 0);
}

#[tokio::test]
async fn each_bad_target_is_refused_with_its_place() {
    let cases = [
        ("to: 'bus:defualt'", r#"there is no bus "defualt"; did you mean "default"?"#),
        ("to: 'file:'", "needs a path"),
        ("to: 'file:.'", "is a folder"),
        ("to: 'app:nothing'", r#"no target named "nothing""#),
        ("to: 'ftp://user:hunter2@host/'", "expected an ARN"),
        ("{to: 'stdout:', input_path: detail}", "input_path"),
        ("{to: 'stdout:', input_transformer: {template: '<x>'}}", "input_transformer"),
        ("{to: 'bus:default', input: 1}", "input"),
        ("{to: 'stdout:', dead_letter_queue: 'file:x'}", "standard SQS queue"),
        ("to: '${NOT_SET_ANYWHERE}'", "NOT_SET_ANYWHERE is not set"),
    ];
    for (target, message) in cases {
        let rules = config(&format!(
            "- name: r\n  all_events: true\n  targets:\n  - to: 'file:a'\n  - {target}"
        ));
        let error = Router::in_memory().open(rules).map(drop).unwrap_err().to_string();
        assert!(error.starts_with(r#"rules.yaml:5: rule "r": target 2: "#), "{error}");
        assert!(
            error.contains(message) && !error.contains('\n') && !error.contains("hunter2"),
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_full_router_refuses_events_and_names_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let event = [format!(r#"{{"pad":"{}"}}"#, "x".repeat(1000))];
    for builder in [Router::in_memory(), Router::on_disk(folder.path())] {
        let rules = config("- {name: all, all_events: true, targets: [to: 'app:down']}");
        let router = builder.max_data(20_000).target("down", down()).open(rules).unwrap();
        let mut publisher = router.publisher("default").unwrap();
        // Room comes back whenever the journal is trimmed, so only the refusal itself is looked at.
        let refusal = async {
            loop {
                match publisher.ingest(&event).await {
                    Err(Error::Full { limit, largest }) if largest != "the journal" => {
                        return (limit, largest);
                    }
                    Ok(_) | Err(Error::Full { .. }) => sleep(Duration::from_millis(10)).await,
                    Err(error) => panic!("{error}"),
                }
            }
        };
        let refusal = timeout(Duration::from_mins(1), refusal).await.unwrap();
        assert_eq!(refusal, (20_000, "the backlog of app:down".into()));
    }
}

#[tokio::test]
async fn letters_in_memory_can_be_purged() {
    let refuse = from_fn(|_| Err(Failure::permanent(ErrorCode::NoResource, "gone")));
    let rules = "[{name: a, all_events: true, targets: [to: 'app:x']}, {name: b, all_events: true, targets: [to: 'app:x']}]";
    let router = Router::in_memory().target("x", refuse).open(config(rules)).unwrap();
    router.publisher("default").unwrap().ingest(&["{\n}"]).await.unwrap();
    router.drain().await;
    assert_eq!(
        router
            .dead_letters()
            .purge(&Filter { rule: Some("a".into()), ..Filter::default() })
            .unwrap(),
        1
    );
    assert_eq!(letters(router.dead_letters()), ["NO_RESOURCE b {}"]);
}
