//! Transforms against what AWS is known to deliver.

use serde_json::Value;
use shiwake_fanout::transform::{Context, Transform};
use shiwake_reference::Json;
use shiwake_scanner::Scanner;

/// The payload, or the stage that refused.
fn run(case: &Value) -> Result<String, &'static str> {
    let (target, context) = (&case["target"], &case["context"]);
    let transformer = &target["InputTransformer"];
    let paths = transformer["InputPathsMap"].as_object().into_iter().flatten();
    let paths = Vec::from_iter(paths.map(|(name, path)| (&**name, path.as_str().unwrap())));
    let template = transformer["InputTemplate"].as_str().map(|template| (template, &*paths));
    let transform =
        Transform::new(target["Input"].as_str(), target["InputPath"].as_str(), template)
            .map_err(|_| "put-targets")?;

    let context = Context {
        rule_arn: context["rule_arn"].as_str().unwrap_or_default(),
        rule_name: context["rule_name"].as_str().unwrap_or_default(),
        ingestion_time: context["ingestion_time"]
            .as_str()
            .map(|time| time.parse().unwrap())
            .unwrap_or_default(),
    };
    let mut scanner = Scanner::new();
    let event = scanner.scan(case["event"].as_str().unwrap().as_bytes()).unwrap();
    let mut payload = Vec::new();
    transform.render(event.root(), &context, &mut payload).map_err(|_| "delivery")?;
    Ok(String::from_utf8(payload).unwrap())
}

#[test]
#[ignore = "needs ../shared/conformance"]
fn transforms_give_what_aws_gives() {
    let path =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/conformance/transforms-aws.jsonl");
    let cases = std::fs::read_to_string(path).unwrap();
    assert!(!cases.is_empty());
    for line in cases.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let (id, got) = (&case["id"], run(&case));
        match case["expect"].as_str() {
            None => assert_eq!(got, Err(case["stage"].as_str().unwrap()), "{id}"),
            Some(text) if case["compare"] == "text" => assert_eq!(got.as_deref(), Ok(text), "{id}"),
            // This parser keeps the order of members.
            Some(json) => {
                let parse = |text: &str| Json::parse_object(text.as_bytes()).unwrap();
                assert_eq!(got.as_deref().map(parse), Ok(parse(json)), "{id}");
            }
        }
    }
}
