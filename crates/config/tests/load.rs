//! Rules files, from bytes to compiled buses or a report.

use shiwake_config::{Config, Origin};
use shiwake_runtime::RuleSet;

fn config(files: &[(&str, &[u8])]) -> Config {
    let mut config = Config::default();
    for (path, bytes) in files {
        config.read(path.as_ref(), *bytes);
    }
    config
}

fn report(config: Config) -> Vec<String> {
    let problems = config.compile(&RuleSet::builder()).map(drop).unwrap_err();
    problems.to_string().lines().map(String::from).collect()
}

#[test]
fn a_pattern_passes_on_as_it_was_written() {
    let line =
        br#"{"targets":[{"to":"stdout:"}], "pattern": {"a":[1.50], "a":[1e2]}, "name":"\u0061"}"#;
    let config = config(&[("r", line)]);
    let [rule] = config.rules() else { panic!("not one rule") };
    assert_eq!((&*rule.name, rule.bus()), ("a", "default"));
    assert_eq!(&*rule.pattern, r#"{"a":[1.50], "a":[1e2]}"#);
    assert_eq!(&*rule.targets[0].to, "stdout:");
}

#[test]
fn files_load_as_people_save_them() {
    let text = "\u{feff}\r\n{\"name\":\"仕分け\",\"pattern\":{\"a\":[1]}}\r\n \r\n{\"name\":\"b\",\"pattern\":{\"a\":[2]}}";
    let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [text.as_bytes(), &little, &big] {
        let config = config(&[("r", bytes)]);
        let rules = config.rules().iter();
        let found: Vec<_> = rules.map(|rule| format!("{} {}", rule.origin, rule.name)).collect();
        assert_eq!(found, ["r:2 仕分け", "r:4 b"]);
        assert_eq!(config.compile(&RuleSet::builder()).unwrap()["default"].len(), 2);
    }
}

#[test]
fn each_fault_of_a_line_has_its_message() {
    let cases: [(&[u8], &str); 12] = [
        (
            br#"{"patern":{"a":[1]},"name":"x"}"#,
            r#"rule "x": unknown key "patern"; did you mean "pattern"?"#,
        ),
        (br#"{"name":"x","EventPattern":"{}"}"#, r#"did you mean "pattern"?"#),
        (br#"{"name":"x","pattern":{"a":[1]},"EventBusName":"b"}"#, r#"did you mean "bus"?"#),
        (br#"{"name":"x","pattern":{"a":[1]},"colour":1}"#, r#"the keys here are ["name", "#),
        (br#"{"pattern":{"a":[1]}}"#, r#"r:1: the key "name" is missing"#),
        (br#"{"name":"x"}"#, r#"rule "x": the key "pattern" is missing"#),
        (br#"{"name":"x","name":"y","pattern":{"a":[1]}}"#, r#""name" is given twice"#),
        (br#"{"name":"","pattern":{"a":[1]}}"#, r#""name" must be a string that is not empty"#),
        (br#"{"name":"x","pattern":{"a":[1]},"bus":7}"#, r#""bus" must be a string"#),
        (br#"{"name":"x","pattern":{"a":[1]},"targets":{}}"#, r#""targets" must be an array"#),
        (br#"{"name":"x",,}"#, "r:1: key must be a string at byte 13"),
        (b"{\"name\":\"x\",\"pattern\":{\"a\":[\"\xe9\"]}}", "invalid unicode"),
    ];
    for (line, message) in cases {
        let report = report(config(&[("r", line)]));
        assert!(report.len() == 1 && report[0].contains(message), "{report:?} lacks {message}");
    }
}

#[test]
fn all_problems_are_reported_in_order() {
    let first = br#"{"name":"a","pattern":{"detail":{"state":"on"}},"bus":"other"}
not json
{"name":"b","pattern":{"a":[1]}}
{"name":"c","pattern":{"x":[]},"target":[]}"#;
    let second = br#"{"name":"a","pattern":{"a":[1]}}
{"name":"b","pattern":{"a":[2]},"bus":"default"}"#;
    let mut config = config(&[("one", first), ("two", second)]);
    config.load("no/such/file".as_ref());

    let report = report(config);
    let starts = [
        r#"one:1: rule "a": detail.state: "#,
        "one:2: expected ",
        r#"one:4: rule "c": unknown key "target""#,
        r#"one:4: rule "c": x: "#,
        r#"two:2: rule "b": bus "default" already has a rule of this name, at one:3"#,
        "no/such/file: ",
    ];
    assert_eq!(report.len(), starts.len(), "{report:#?}");
    for (line, start) in report.iter().zip(starts) {
        assert!(line.starts_with(start), "{line}");
    }
}

#[test]
fn the_main_bus_is_the_only_one_or_else_the_default() {
    let shop = br#"{"name":"a","pattern":{"a":[1]},"bus":"shop"}"#;
    let audit = br#"{"name":"a","pattern":{"a":[1]},"bus":"audit"}"#;
    assert_eq!(config(&[("r", shop)]).main_bus(), "shop");

    let both = config(&[("r", shop), ("s", audit)]);
    assert_eq!(both.main_bus(), "default");
    assert!(matches!(&both.rules()[1].origin, Origin::Line(path, 1) if path.ends_with("s")));
    assert!(both.compile(&RuleSet::builder()).unwrap().keys().eq(["audit", "shop"]));
}

#[test]
fn an_endless_line_is_refused() {
    let mut config = Config::default();
    config.read("endless".as_ref(), std::io::repeat(b'x'));
    let problems = config.compile(&RuleSet::builder()).unwrap_err().to_string();
    assert!(problems.contains("endless") && problems.contains("under 256 MiB"), "{problems}");
}

#[cfg(unix)]
#[test]
fn an_endless_file_of_cases_is_refused() {
    let problem = shiwake_config::JsonText::load("/dev/zero".as_ref()).map(drop).unwrap_err();
    assert!(problem.to_string().contains("under 256 MiB"), "{problem}");
}
