//! YAML and JSON documents, and targets.

use shiwake_config::{Config, Input, Retry};
use shiwake_runtime::RuleSet;

fn config(name: &str, text: &str) -> Config {
    let mut config = Config::default();
    config.read(name.as_ref(), text.as_bytes());
    config
}

fn report(name: &str, text: &str) -> String {
    let compiled = config(name, text).compile_with(&RuleSet::builder(), |_, _| ());
    compiled.map(drop).map_or_else(|problems| problems.to_string(), |()| "no problem".into())
}

const YAML: &str = r#"# Orders
buses: [shop, {name: aws.partner/example.com/orders}]
rules:
  - name: big
    bus: shop
    pattern:
      account: [000000000000, "12", no]
      detail: &large
        total: [{numeric: [">", 1.50]}]
      copy: *large
    targets:
      - to: file:big.jsonl
        input:
          kind: big
      - to: https://example.com/hook
        id: hook
        retry: {max_retries: 3}
  - {name: off, bus: shop, enabled: false, all_events: true}
"#;

#[test]
fn yaml_loads_with_its_spellings_and_lines() {
    for (name, text) in [("r.yaml", YAML.into()), ("pipe", YAML.replace('\n', "\r\n"))] {
        let config = config(name, &text);
        assert!(config.buses().eq(["aws.partner/example.com/orders", "shop"]));
        let [big, off] = config.rules() else { panic!("not two rules") };
        let total = r#"{"total":[{"numeric":[">",1.50]}]}"#;
        let pattern =
            format!(r#"{{"account":["000000000000","12","no"],"detail":{total},"copy":{total}}}"#);
        assert_eq!(big.pattern.replace('\n', ""), pattern);
        assert_eq!((big.origin.to_string(), big.targets[1].line), (format!("{name}:4"), Some(15)));
        assert_eq!(
            big.targets[0].options().input,
            Some(Input::Constant(r#"{"kind":"big"}"#.into()))
        );
        assert_eq!(
            big.targets[1].options().retry,
            Some(Retry { max_retries: Some(3), max_age_seconds: None })
        );
        assert!(big.enabled && !off.enabled);
        assert_eq!(config.compile(&RuleSet::builder()).unwrap()["shop"].len(), 1);
    }
}

#[test]
fn every_layout_gives_the_same_rule() {
    let rule = r#"{"name":"a","pattern":{"x":[1]},"targets":[{"to":"stdout:"}]}"#;
    let layouts = [
        ("r.json", format!("{rule}\n")),
        ("r.json", format!(r#"{{"rules":[{rule}]}}"#)),
        ("r.json", format!("{{\n\t\"rules\": [\n\t\t{rule}\n\t]\n}}")),
        ("r.json", format!("[{rule}]")),
        ("r.json", rule.replacen('{', "{\n", 1)),
        ("r.YML", format!("- {rule}")),
        ("r", "rules:\n- name: a\n  pattern: '{\"x\":[1]}'\n  targets: [to: 'stdout:']".into()),
    ];
    for (name, text) in layouts {
        let config = config(name, &text);
        let [rule] = config.rules() else { panic!("{text}: {}", report(name, &text)) };
        // Stored deliveries follow the default id, so it must never change.
        assert_eq!(
            (&*rule.pattern, &*rule.targets[0].id),
            (r#"{"x":[1]}"#, "41f277d105f2"),
            "{text}"
        );
    }
}

#[test]
fn a_rule_for_all_events_takes_any_object() {
    let buses =
        config("r", r#"{"name":"a","all_events":true}"#).compile(&RuleSet::builder()).unwrap();
    let mut matcher = buses["default"].matcher();
    let values = ["1", "null", "[]", "{}", r#"{"a":1}"#, "[{}]", "[[]]", r#"[1,{"a":2}]"#];
    for event in values.map(|value| format!(r#"{{"*":{value}}}"#)).into_iter().chain(["{}".into()])
    {
        assert!(matcher.matches_any(event.as_bytes()).unwrap(), "{event}");
    }
}

#[test]
fn each_fault_of_a_target_has_its_line_and_message() {
    let cases = [
        (
            "input_pth: $.a",
            r#"6: rule "r": target 1: unknown key "input_pth"; did you mean "input_path"?"#,
        ),
        ("InputPath: $.a", r#"did you mean "input_path"?"#),
        (
            "http:\n      method: PUT\n      header: {}",
            r#"8: rule "r": target 1: unknown key "header"; did you mean "headers"?"#,
        ),
        ("sqs: {colour: red}", r#"the keys here are ["message_group_id"]"#),
        (
            "input: 1\n    input_path: $",
            r#"7: rule "r": target 1: give "input" or "input_path", not both"#,
        ),
        ("input_transformer: {paths: {}}", "input_transformer: missing key `template`"),
        (
            "retry: {max_retries: 186}",
            r#"5: rule "r": target 1: "max_retries" must be from 0 to 185"#,
        ),
        ("retry: {max_age_seconds: 59}", "must be from 60 to 86400"),
        ("retry: {max_retries: -1}", "retry: expected a whole number"),
        ("rate_limit: 0", r#""rate_limit" must be a whole number above 0"#),
        ("http: {connection: hunter2}", "target 1: http: expected an object"),
        (
            "http: {headers: {a: '${NOT_SET_ANYWHERE}'}}",
            "the environment variable NOT_SET_ANYWHERE is not set",
        ),
        ("http: {headers: {a: '${oops'}}", "write $${ for the text itself"),
        (
            "id: a\n  - {to: 'stdout:', id: a}",
            r#"7: rule "r": target 2: it has the same id as target 1"#,
        ),
        (
            "\n  - to: a\n  - to: b\n  - to: c\n  - to: d\n  - to: e",
            "a rule can have 5 targets, and this has 6",
        ),
        ("\n  - id: b", r#"7: rule "r": target 2: the key "to" is missing"#),
        ("id: !Ref name", "6: the tag !Ref has no meaning here"),
    ];
    for (setting, message) in cases {
        let text = format!(
            "rules:\n- name: r\n  all_events: true\n  targets:\n  - to: 'stdout:'\n    {setting}"
        );
        let report = report("r.yaml", &text);
        assert!(report.contains(message) && !report.contains(['\n']), "{report} lacks {message}");
        assert!(!report.contains("hunter2"));
    }
}

#[test]
fn each_fault_of_a_document_has_its_line_and_message() {
    let laughs = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1));
    let laughs = format!("a0: &a0 [text]\n{}", laughs.collect::<String>());
    let cases = [
        ("r.yaml", "\nrule: []", r#"r.yaml:2: unknown key "rule"; did you mean "rules"?"#),
        (
            "r.yaml",
            "buses: [shop]\nrules:\n- name: a\n  all_events: true\n  bus: shpo",
            r#":5: rule "a": there is no bus "shpo"; did you mean "shop"?"#,
        ),
        ("r.yaml", "buses: [aws.s3]", r#":1: "aws.s3" cannot name a bus"#),
        (
            "r.yaml",
            "- {name: a, all_events: true, pattern: {a: [1]}}",
            r#"give "pattern" or "all_events", not both"#,
        ),
        ("r.yaml", "- {name: a, enabled: false, pattern: {a: 1}}", r#":1: rule "a": a: "#),
        (
            "r.yaml",
            "- {name: a, enabled: no, all_events: true}",
            r#""enabled" must be true or false"#,
        ),
        (
            "r.yaml",
            "- {name: a, enabled: false, all_events: true}\n- {name: a, all_events: true}",
            ":2: rule \"a\": bus \"default\" already has",
        ),
        (
            "r.yaml",
            "rules:\n- name: a\n  pattern: {a: [0x10]}",
            ":3: write this number as JSON does",
        ),
        ("r.yaml", "rules:\n- name: a\n  pattern:\n    <<: {a: [1]}", ":4: merge keys"),
        ("r.yaml", "rules: []\n---\nrules: []", ":3: a file can hold only one"),
        ("r.yaml", "rules:\n- name: a\n pattern: {}", "r.yaml:3: "),
        ("r.yaml", "rules: &a [*a]", "inside its own anchor"),
        ("r.yaml", "just text", r#"expected "buses" and "rules""#),
        ("r.yaml", &laughs, "aliases expand to more than"),
        ("r.json", "{\n\"rules\": [\n1,]}", "r.json:3: "),
        ("r.json", "{\n\"rules\": [\n1]}", r#"r.json:3: "rules" must be an array of objects"#),
    ];
    for (name, text, message) in cases {
        let report = report(name, text);
        assert!(report.contains(message) && !report.contains('\n'), "{report} lacks {message}");
    }
}

#[test]
fn variables_are_expanded_but_not_needed_for_matching() {
    let text = r#"{"name":"a","all_events":true,"targets":[{"to":"http://h/${CARGO_PKG_NAME}/$${x}","input":["${KEPT}"],
        "kafka":{"properties":{"a":"${CARGO_PKG_NAME}","linger.ms":5}}}]}"#;
    let loaded = config("r", &text.replace('\n', ""));
    let target = &loaded.rules()[0].targets[0];
    assert_eq!(&*target.to, "http://h/shiwake-config/${x}");
    assert_eq!(target.options().input, Some(Input::Constant(r#"["${KEPT}"]"#.into())));
    let properties = &target.options().kafka.as_ref().unwrap().properties;
    assert_eq!(
        (properties["a"].expose(), properties["linger.ms"].expose()),
        ("shiwake-config", "5")
    );
    assert!(!format!("{loaded:?}{:?}", target.options()).contains("shiwake-config"));

    let unset = r#"{"name":"a","all_events":true,"targets":[{"to":"${NOT_SET_ANYWHERE}"}]}"#;
    assert!(config("r", unset).compile(&RuleSet::builder()).is_ok());
}

#[test]
fn pipes_load_with_their_stages() {
    let text = "pipes:
  - name: orders
    from: file:orders.jsonl
    source: {start: latest, batch_size: 5}
    filters: [{total: [1.50]}, '{\"kind\":[\"gift\"]}']
    enrichment: {to: 'http://127.0.0.1:9/enrich', template: <$.id>}
    target: {to: 'bus:shop', event: {source: shop}}
";
    let config = config("r.yaml", text);
    let pipe = config.pipes().next().unwrap();
    assert_eq!((&*pipe.from, pipe.source.start.as_deref()), ("file:orders.jsonl", Some("latest")));
    let filters = Vec::from_iter(pipe.filters.iter().map(|filter| filter.replace(' ', "")));
    assert_eq!(filters, [r#"{"total":[1.50]}"#, r#"{"kind":["gift"]}"#]);
    assert_eq!(pipe.enrichment.as_ref().unwrap().template.as_deref(), Some("<$.id>"));
    assert_eq!(pipe.target.event.as_ref().unwrap().source.as_deref(), Some("shop"));
    assert_eq!(report("r.yaml", text), "no problem");
}

#[test]
fn a_fault_in_a_pipe_names_it() {
    let text = "pipes:
  - {name: a, from: 'file:a', target: 'stdout:'}
  - {name: b, from: 'file:b', source: {batchsize: 1}, target: {to: 'stdout:'}}
  - {name: b, from: 'file:c', target: {to: '${SHIWAKE_TEST_UNSET}'}}
";
    let expected = [
        r#"r.yaml:2: pipe "a": "target" must be an object"#,
        r#"r.yaml:3: pipe "b": unknown key "batchsize"; did you mean "batch_size"?"#,
        r#"r.yaml:4: pipe "b": there is already a pipe of this name, at r.yaml:3"#,
        r#"r.yaml:4: pipe "b": the environment variable SHIWAKE_TEST_UNSET is not set, or is not Unicode"#,
    ];
    assert_eq!(Vec::from_iter(report("r.yaml", text).lines()), expected[..3]);

    let mut config = config("r.yaml", text);
    config.take_pipes();
    let problems = config.compile_with(&RuleSet::builder(), |_, _| ()).map(drop).unwrap_err();
    assert_eq!(Vec::from_iter(problems.to_string().lines()), expected);
}
