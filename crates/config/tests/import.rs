//! Rules from other tools' files.

use std::fs;
use std::path::Path;

use shiwake_config::{Config, DEFAULT_BUS, Input, Retry};
use shiwake_runtime::RuleSet;

const EVENTS: &str = include_str!("../../../examples/events.jsonl");

type Parameters<'a> = &'a [(&'a str, &'a str)];

fn with(parameters: Parameters) -> Config {
    let mut config = Config::default();
    parameters.iter().for_each(|(name, value)| config.set_parameter(name, value));
    config
}

fn load(path: &str, parameters: Parameters) -> Config {
    let mut config = with(parameters);
    config.load(Path::new(path));
    config
}

fn read(name: &str, text: &str, parameters: Parameters) -> Config {
    let mut config = with(parameters);
    config.read(name.as_ref(), text.as_bytes());
    config
}

/// The names of the rules that each example event matches, sorted.
fn matches(config: Config) -> Vec<Vec<String>> {
    let mut matcher = config.compile(&RuleSet::builder()).unwrap()[DEFAULT_BUS].matcher();
    let names = |event: &str| {
        let found = matcher.evaluate(event.as_bytes()).unwrap();
        let mut names: Vec<_> = found.names().map(String::from).collect();
        names.sort();
        names
    };
    EVENTS.lines().map(names).collect()
}

fn for_matching(config: Config) -> String {
    config.compile(&RuleSet::builder()).err().map(|all| all.to_string()).unwrap_or_default()
}

fn for_delivery(config: Config) -> String {
    let outcome = config.compile_with(&RuleSet::builder(), |_, _| ());
    outcome.err().map(|all| all.to_string()).unwrap_or_default()
}

/// `bus/name` of each rule, with `!` after one that is disabled.
fn names(config: &Config) -> String {
    let names = config
        .rules()
        .iter()
        .map(|rule| format!("{}/{}{}", rule.bus(), rule.name, if rule.enabled { "" } else { "!" }));
    names.collect::<Vec<_>>().join(" ")
}

#[test]
fn every_tools_output_matches_as_the_plain_rules_do() {
    let expected = matches(load("../../examples/rules.jsonl", &[]));
    let paths = [
        "../../examples/template.yaml",
        "tests/fixtures/Shop.template.json",
        "tests/fixtures/plan.json",
        "tests/fixtures/state.json",
        "tests/fixtures/list-rules.json",
    ];
    let account = [("AWS::AccountId", "123456789012")];
    for path in paths {
        assert_eq!(matches(load(path, &account)), expected, "{path}");
        let text = fs::read_to_string(path).unwrap();
        assert_eq!(matches(read("pipe", &text, &account)), expected, "{path} with no name");
    }
    assert_eq!(names(&load("tests/fixtures/describe-rule.json", &[])), "default/s3");
}

#[test]
fn targets_keep_their_settings() {
    let queue = "arn:aws:sqs:us-east-1:123456789012:running";
    let cdk = [("AWS::AccountId", "1"), ("Queue4A7E3555.Arn", queue)];
    let files: [(_, Parameters, _); 3] =
        [("Shop.template", &cdk, None), ("plan", &[], Some(600)), ("state", &[], Some(600))];
    for (file, parameters, max_age_seconds) in files {
        let config = load(&format!("tests/fixtures/{file}.json"), parameters);
        let [target] = &config.rules()[0].targets[..] else { panic!("{file}") };
        assert_eq!(&*target.to, queue);
        assert_eq!(target.options().retry, Some(Retry { max_retries: Some(2), max_age_seconds }));
        let Some(Input::Transformer(input)) = &target.options().input else { panic!("{file}") };
        assert!(input.paths.values().eq(["$.detail.instance-id"]));
        assert!(input.template.starts_with(r#"{"id":<"#));
    }
}

#[test]
fn what_only_targets_need_is_asked_for_only_to_deliver() {
    let path = "../../examples/template.yaml";
    let report = for_delivery(load(path, &[]));
    let first = r#":21: rule "ec2-running": target 1: Queue.Arn is not known before deployment; give --param Queue.Arn=VALUE"#;
    assert!(report.starts_with(&format!("{path}{first}\n")), "{report}");
    assert_eq!(report.matches("--param Worker.Arn=VALUE").count(), 2, "{report}");
    assert_eq!(
        for_delivery(load(path, &[("Queue.Arn", "stdout:"), ("Worker.Arn", "stdout:")])),
        ""
    );

    let (path, rule) = ("tests/fixtures/plan.json", "module.shop.aws_cloudwatch_event_rule.big");
    let name = "module.shop.aws_cloudwatch_event_target.back.rule";
    assert!(for_delivery(load(path, &[])).ends_with(&format!("give --param {name}=VALUE")));
    let config = load(path, &[(name, rule)]);
    assert_eq!((&*config.rules()[1].name, config.rules()[1].targets.len()), (rule, 1));
    assert_eq!(for_delivery(config), "");
}

#[test]
fn a_pattern_that_a_plan_does_not_know_is_asked_for() {
    let plan = r#"{"format_version":"1.2","planned_values":{"root_module":{"resources":[
        {"address":"r[\"a\"]","mode":"managed","type":"aws_cloudwatch_event_rule","values":{"name":"a","schedule_expression":"rate(1 day)"}}]}},
        "resource_changes":[{"address":"r[\"a\"]","change":{"after_unknown":{"event_pattern":true}}}]}"#;
    let report = for_matching(read("p", plan, &[]));
    assert!(
        report.starts_with("p:2: ") && report.ends_with(r#"--param 'r["a"].event_pattern=VALUE'"#)
    );
    let given = [(r#"r["a"].event_pattern"#, r#"{"a":[1]}"#)];
    assert_eq!(&*read("p", plan, &given).rules()[0].pattern, r#"{"a":[1]}"#);
}

const HEAD: &str = "\
Parameters:
  Env: {Type: String, Default: dev, AllowedValues: [dev, prod]}
  Open: {Type: String}
  Limit: {Type: Number, Default: 100}
  Many: {Type: CommaDelimitedList, Default: 'a, b'}
  Stored: {Type: 'AWS::SSM::Parameter::Value<String>', Default: /a/key}
Mappings: {Sizes: {dev: {most: 3}}}
Conditions:
  IsDev: !Equals [!Ref Env, dev]
  IsProd: !Not [!Condition IsDev]
  Settled: !Or [!Equals [!Ref Open, x], !Condition IsDev]
  Circle: !And [!Condition Circle, !Condition Circle]
Resources:
  Bucket: {Type: AWS::S3::Bucket, Properties: {BucketName: !Sub 'b-${Env}', Odd: !Rain::Embed x, Hex: 0x1F}}
  Queue: {Type: AWS::SQS::Queue}
";

/// The value is on line 20.
fn template(value: &str, parameters: Parameters) -> Config {
    let rule =
        "  R:\n    Type: AWS::Events::Rule\n    Properties:\n      EventPattern:\n        k:";
    read("t.yaml", &format!("{HEAD}{rule} {value}"), parameters)
}

#[test]
fn functions_resolve_and_scalars_keep_their_meaning() {
    let given = [
        ("AWS::Region", "cn-north-1"),
        ("Queue.Arn", "q"),
        ("out", "x"),
        ("{{resolve:ssm:a}}", "y"),
    ];
    let cases = [
        (
            "[NO, on, 012345678901, 1.50, true, null, '7', 2010-09-09]",
            r#"["NO","on","012345678901",1.50,true,null,"7","2010-09-09"]"#,
        ),
        ("[!Ref Env, {Ref: Limit}, !Ref Bucket]", r#"["dev","100","b-dev"]"#),
        ("[numeric: ['>', !Ref Limit]]", r#"[{"numeric":[">",100]}]"#),
        ("!Ref Many", r#"["a","b"]"#),
        ("[!Sub '${AWS::Partition}:${Env}:${!Env}:${Queue.Arn}']", r#"["aws-cn:dev:${Env}:q"]"#),
        (r#"[!Sub ['${Env}${V}', {Env: '"', V: !Ref Limit}]]"#, r#"["\"100"]"#),
        ("[!Join ['-', [a, !Ref Env, 3]], !Join ['+', !Ref Many]]", r#"["a-dev-3","a+b"]"#),
        ("[!If [IsProd, !Ref Open, !Ref AWS::NoValue], !If [Settled, y, n]]", r#"["y"]"#),
        ("[!Select [1, !Split ['/', a/b]], !FindInMap [Sizes, !Ref Env, most]]", r#"["b",3]"#),
        ("[!GetAtt Queue.Arn, !GetAtt [Queue, Arn], !ImportValue out]", r#"["q","q","x"]"#),
        ("['<{{resolve:ssm:a}}>', !Join ['', ['{{resolve:ssm:', a, '}}']]]", r#"["<y>","y"]"#),
        ("{<<: {a: [1], b: [2]}, b: [3], Ref: [x]}", r#"{"b":[3],"Ref":["x"],"a":[1]}"#),
    ];
    for (value, expected) in cases {
        let config = template(value, &given);
        let patterns: Vec<_> = config.rules().iter().map(|rule| rule.pattern.to_string()).collect();
        assert_eq!(patterns, [format!(r#"{{"k":{expected}}}"#)], "{}", for_matching(config));
    }
    assert_eq!(
        &*template("[!Ref Env]", &[("Env", "prod")]).rules()[0].pattern,
        r#"{"k":["prod"]}"#
    );
}

#[test]
fn a_value_that_cannot_be_resolved_is_named_with_its_line() {
    let cases = [
        ("[!Ref Open]", "20", "parameter Open has no default; give --param Open=VALUE"),
        ("[!Ref Stored]", "20", "Stored is not known before deployment"),
        ("[!Sub '${AWS::AccountId}']", "20", "AWS::AccountId is not known"),
        ("[!Ref Queue]", "20", "Queue is not known"),
        ("['{{resolve:ssm:a}}']", "20", "{{resolve:ssm:a}} is not known"),
        ("[!Base64 a]", "20", "this use of Fn::Base64 is not supported"),
        ("[!FindInMap [Sizes, x, y]]", "20", "Mappings has no Sizes.x.y"),
        ("[!If [Absent, a, b]]", "20", "Conditions has no Absent"),
        ("[!If [Circle, a, b]]", "12", "this refers to itself"),
        ("[0x1F]", "20", "write this number as JSON does"),
        ("!Ref Env", "19", "k: a value needs [ ] around it"),
    ];
    for (value, line, cause) in cases {
        let report = for_matching(template(value, &[]));
        assert!(report.starts_with(&format!("t.yaml:{line}: rule \"R\": {cause}")), "{report}");
        assert_eq!(report.lines().count(), 1, "{report}");
    }
    let report =
        for_matching(template("[!Sub '${Open}${Queue}', !Ref Open, !Ref AWS::Region]", &[]));
    assert_eq!(report.lines().count(), 3, "{report}");
    assert!(for_matching(template("[!Ref Env]", &[("Env", "test")])).contains("must be one of"));
    let report = for_matching(template("[!Ref Env]", &[("env", "prod"), ("Open", "unused")]));
    assert_eq!(report, "command line: no template or plan has a use for --param env");
}

#[test]
fn rules_have_their_names_buses_and_states() {
    let resources = "
  Bus: {Type: AWS::Events::EventBus, Properties: {Name: !Sub 'shop-${Env}'}}
  Late: {Type: AWS::Events::EventBus, Properties: {Name: !Ref AWS::StackName}}
  A: {Type: AWS::Events::Rule, Properties: {EventBusName: !GetAtt Bus.Arn, EventPattern: &p {a: [1]}}}
  B: {Type: AWS::Events::Rule, Properties: {EventBusName: !Ref Late, Name: !Sub '${AWS::StackName}-b', EventPattern: *p}}
  C: {Type: AWS::Events::Rule, Properties: {EventBusName: 'arn:aws:events:r:1:event-bus/x', State: DISABLED, EventPattern: '{\"a\":[1]}'}}
  D: {Type: AWS::Events::Rule, Condition: IsProd, Properties: {EventPattern: {a: [!Ref Open]}}}
  E: {Type: AWS::Events::Rule, Properties: {ScheduleExpression: !Ref Open}}
  F:
    Type: AWS::Serverless::StateMachine
    Properties:
      Events:
        Old: {Type: CloudWatchEvent, Properties: {Enabled: false, Pattern: *p}}
        New: {Type: EventBridgeRule, Properties: {EventBusName: !Ref Bus, Pattern: *p, DeadLetterConfig: {Type: SQS}}}
        Web: {Type: Api}
";
    let text = format!("{HEAD}{resources}");
    let config = read("t.yaml", &text, &[]);
    assert_eq!(names(&config), "shop-dev/A Late/B x/C! default/FOld! shop-dev/FNew");
    assert_eq!(for_matching(config), "");
    let config =
        read("t.yaml", &text, &[("F.Arn", "f"), ("FNewQueue.Arn", "q"), ("AWS::StackName", "s")]);
    assert!(names(&config).contains(" s/s-b "));
    assert_eq!(config.rules()[4].targets[0].options().dead_letter_queue.as_deref(), Some("q"));
}

#[test]
fn files_that_may_hide_rules_are_refused() {
    let cases = [
        (
            "t.yaml",
            format!("{HEAD}  Fn::ForEach::R: [I, [a], {{R: {{Type: AWS::Events::Rule}}}}]"),
            "t.yaml:16: Fn::ForEach::R is not",
        ),
        (
            "t.yaml",
            format!("{HEAD}  R: {{Type: AWS::Events::Rule}}"),
            "t.yaml:16: rule \"R\": it has neither",
        ),
        (
            "t.yaml",
            format!("{HEAD}  R: {{type: AWS::Events::Rule}}"),
            "t.yaml:16: resource \"R\" has no Type",
        ),
        (
            "t.yaml",
            format!("{HEAD}  R: {{Type: AWS::Events::Rule, Properties: {{state: DISABLED}}}}"),
            r#"t.yaml:16: rule "R": unknown key "state"; did you mean "State"?"#,
        ),
        ("l", r#"{"Rules":[],"NextToken":"x"}"#.into(), "l:1: this is only one page"),
        (
            "s",
            r#"{"terraform_version":"1","lineage":"x"}"#.into(),
            "s:1: this is Terraform's own state",
        ),
        ("main.tf", "resource {}".into(), "main.tf: Terraform's source is not read"),
    ];
    for (name, text, start) in cases {
        let report = for_matching(read(name, &text, &[]));
        assert!(report.starts_with(start), "{report}");
    }
}

#[test]
fn text_that_was_pasted_gets_one_message_with_its_cause() {
    let cases = [
        ("r.json", "```json\n{\n\"a\": [1]\n}\n```", "Markdown fence"),
        ("r.jsonl.gz", "\x1f\u{8b}\x08\0\n.\n.", "unpack it"),
        ("r.json", "// note\n{\n\"a\": [1]\n}", "a comment"),
        ("r.yaml", "a:\u{a0}[1]\nb: [2]", "line 1 has a no-break space"),
    ];
    for (name, text, cause) in cases {
        let report = for_matching(read(name, text, &[]));
        assert!(report.contains(cause) && report.lines().count() == 1, "{report}");
    }
    let lines = ["a", "b"].map(|name| format!(r#"{{"name":"{name}","pattern":{{"a":[1]}}}}"#));
    assert_eq!(names(&read("r.jsonl", &lines.join("\r"), &[])), "default/a default/b");
}

#[test]
fn the_aws_clis_rules_load_in_any_arrangement() {
    let rule = |name| format!(r#"{{"Name":"{name}","EventPattern":"{{\"a\":[1]}}"}}"#);
    let (a, b) = (rule("a"), rule("b"));
    for text in
        [format!("[{a},{b}]"), format!("{a}\n{b}\n"), format!("{a}{b}").replace("{\"N", "{\n \"N")]
    {
        assert_eq!(names(&read("rules.json", &text, &[])), "default/a default/b", "{text}");
    }
}

#[test]
fn a_bare_pattern_takes_its_files_name() {
    let texts = [
        ("s3.json", r#"{"source":["aws.s3"]}"#),
        ("s3.json", "{\"name\": [\"x\"],\n \"detail\": {\"a\": [1]}}"),
        ("s3.json", "{\n  \"Resources\": [\"x\"],\n  \"Rules\": [\"y\"]\n}\n"),
        ("s3.yaml", "source: [aws.s3]"),
        ("s3", "detail-type:\n- x"),
    ];
    for (name, text) in texts {
        let config = read(name, text, &[]);
        assert_eq!((&*names(&config), &*for_matching(config)), ("default/s3", ""), "{text}");
    }
    let report = for_matching(read("s3.json", r#"{"source":"aws.s3"}"#, &[]));
    assert!(report.contains("needs [ ]"), "{report}");
}

#[test]
fn a_folder_gives_its_rules_files_and_only_the_templates_of_cdks_output() {
    let folder = tempfile::tempdir().unwrap();
    let template = r#"{"Resources":{"R":{"Type":"AWS::Events::Rule","Properties":{"EventPattern":{"a":[1]}}}}}"#;
    let files = [
        ("README.md", "# Rules"),
        ("a/p.json", r#"{"a":[1]}"#),
        ("b/p.YML", "a: [2]"),
        ("cdk.out/cdk.out", "{}"),
        ("cdk.out/manifest.json", r#"{"version":"1"}"#),
        ("cdk.out/asset.1/x.template.json", "?"),
        ("cdk.out/Shop.template.json", template),
    ];
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let config = load(folder.path().to_str().unwrap(), &[]);
    let second = folder.path().join("b").join("p.YML");
    assert_eq!(names(&config), format!("default/p default/{}:p default/R", second.display()));
    assert_eq!(for_matching(config), "");
}

#[test]
fn a_name_from_a_template_cannot_drive_a_terminal() {
    let template = r#"{"Resources": {"R": {"Type": "AWS::Events::Rule", "Properties":
        {"EventPattern": {"a": [{"Fn::GetAtt": ["R", "Arn\u001b[2J"]}]}}}}}"#;
    let problems = read("t\n.json", template, &[]).compile(&RuleSet::builder()).map(drop);
    let message = problems.unwrap_err().to_string();
    assert!(message.starts_with(r"t\n.json:") && message.contains(r"R.Arn\u{1b}[2J"), "{message}");
    assert!(!message.contains(char::is_control), "{message:?}");
}
