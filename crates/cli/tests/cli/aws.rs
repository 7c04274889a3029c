//! `route` to ministack's services, with the SDK set up from the environment.

use std::process::{Command, Output};
use std::time::Duration;
use std::{env, fs, thread};

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const EVENTS: &str = include_str!("../../../../examples/events.jsonl");

/// An account of its own on ministack, which takes a key of 12 digits for one.
struct Account {
    endpoint: String,
    id: String,
}

impl Account {
    fn new() -> Self {
        let endpoint = env::var("SHIWAKE_TEST_AWS").expect("source .ci/services");
        Self { endpoint, id: fastrand::u64(10u64.pow(11)..10u64.pow(12)).to_string() }
    }

    fn route(&self, sandbox: &Sandbox, args: &str) -> Output {
        let mut command = sandbox.command(args);
        command.env_clear().env("HOME", sandbox.path()).envs([
            ("AWS_ENDPOINT_URL", &*self.endpoint),
            ("AWS_ACCESS_KEY_ID", &self.id),
            ("AWS_SECRET_ACCESS_KEY", "test"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_REGION", "us-east-1"),
            ("AWS_ACCOUNT", &self.id),
        ]);
        command.output().unwrap()
    }

    fn arn(&self, service: &str, resource: &str) -> String {
        format!("arn:aws:{service}:us-east-1:{}:{resource}", self.id)
    }

    fn curl(&self, service: &str, path: &str, args: &[&str]) -> String {
        let output = Command::new("curl")
            .args(["-sS", "--fail-with-body", "--user", &format!("{}:test", self.id)])
            .args(["--aws-sigv4", &format!("aws:amz:us-east-1:{service}")])
            .args(args)
            .arg(format!("{}{path}", self.endpoint))
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn call(&self, service: &str, operation: &str, body: Value) -> Value {
        let (target, body) = (format!("X-Amz-Target: {operation}"), body.to_string());
        let args = ["-H", &target, "-H", "Content-Type: application/x-amz-json-1.0", "-d", &body];
        self.curl(service, "/", &args).parse().unwrap()
    }

    fn create_queue(&self, name: &str) -> Value {
        self.call("sqs", "AmazonSQS.CreateQueue", json!({"QueueName": name}))["QueueUrl"].take()
    }

    fn receive(&self, queue: &Value) -> Value {
        let request = json!({
            "QueueUrl": queue,
            "MaxNumberOfMessages": 10,
            "MessageAttributeNames": ["All"],
            "WaitTimeSeconds": 20,
        });
        self.call("sqs", "AmazonSQS.ReceiveMessage", request)["Messages"].take()
    }
}

fn sorted(list: &Value, text: impl Fn(&Value) -> Value) -> Vec<String> {
    let texts = list.as_array().unwrap().iter().map(|item| text(item).as_str().unwrap().to_owned());
    let mut texts = Vec::from_iter(texts);
    texts.sort();
    texts
}

#[test]
#[ignore = "needs ministack: source .ci/services"]
fn three_rules_reach_lambda_sns_sqs_and_step_functions() {
    let aws = Account::new();
    let role = format!("arn:aws:iam::{}:role/test", aws.id);
    let sandbox = Sandbox::new()
        .with("aws.yaml", include_str!("../../../../examples/aws.yaml"))
        .with("events.jsonl", EVENTS);

    let invoked = sandbox.path().join("invoked");
    let handler =
        format!("import json\ndef run(e, _): open({invoked:?}, 'a').write(json.dumps(e))");
    let sandbox = sandbox.with("handler.py", handler);
    let pack = "python3 -m zipfile -c code.zip handler.py && base64 < code.zip | tr -d '\\n'";
    let zip = Command::new("sh").args(["-c", pack]).current_dir(sandbox.path()).output().unwrap();
    let function = json!({
        "FunctionName": "tag-instance",
        "Runtime": "python3.13",
        "Handler": "handler.run",
        "Timeout": 60,
        "Role": role,
        "Code": {"ZipFile": String::from_utf8(zip.stdout).unwrap()},
    });
    aws.curl("lambda", "/2015-03-31/functions", &["--json", &function.to_string()]);

    let [uploads, inbox] = ["uploads", "inbox"].map(|name| aws.create_queue(name));
    aws.curl("sns", "/", &["-d", "Action=CreateTopic&Name=operations"]);
    let subscribe = format!(
        "Action=Subscribe&Protocol=sqs&TopicArn={}&Endpoint={}\
         &Attributes.entry.1.key=RawMessageDelivery&Attributes.entry.1.value=true",
        aws.arn("sns", "operations"),
        aws.arn("sqs", "inbox"),
    );
    aws.curl("sns", "/", &["-d", &subscribe]);

    let states =
        |operation, body| aws.call("states", &format!("AWSStepFunctions.{operation}"), body);
    let definition = json!({"StartAt": "a", "States": {"a": {"Type": "Succeed"}}}).to_string();
    let machine = json!({"name": "fulfil-order", "roleArn": role, "definition": definition});
    let machine = states("CreateStateMachine", machine)["stateMachineArn"].take();

    let output = aws.route(&sandbox, "route -r aws.yaml events.jsonl");
    assert!(output.status.success(), "{output:?}");

    // Each list is whole, so the instance that stopped went nowhere.
    let [running, _stopped, object, order, both] = Vec::from_iter(EVENTS.lines())[..] else {
        panic!("the example has five events")
    };
    let parse = |text: &str| text.parse::<Value>().unwrap();
    let bodies = |queue| sorted(&aws.receive(queue), |message| message["Body"].clone());
    assert_eq!(bodies(&uploads), [object, both]);
    assert_eq!(bodies(&inbox), [r#""Instance i-0a1b2c3d4e5f60718 is running""#]);

    let executions = states("ListExecutions", json!({"stateMachineArn": machine}));
    let inputs = sorted(&executions["executions"], |execution| {
        states("DescribeExecution", json!({"executionArn": execution["executionArn"]}))["input"]
            .take()
    });
    let inputs = Vec::from_iter(inputs.iter().map(|input| parse(input)));
    assert_eq!(inputs, [both, order].map(|event| parse(event)["detail"].take()));

    let written = (0..600).find_map(|_| {
        thread::sleep(Duration::from_millis(100));
        fs::read_to_string(&invoked).ok().filter(|text| !text.is_empty())
    });
    assert_eq!(parse(&written.expect("the function ran")), parse(running));
}

#[test]
#[ignore = "needs ministack: source .ci/services"]
fn a_missing_target_sends_the_whole_event_to_its_dead_letter_queue() {
    let aws = Account::new();
    let (queue, missing) = (aws.create_queue("dead"), aws.arn("lambda", "function:missing"));
    let target =
        json!({"to": missing, "input_path": "$.n", "dead_letter_queue": aws.arn("sqs", "dead")});
    let rule = json!({"name": "a", "pattern": {"n": [1]}, "targets": [target]});
    let sandbox = Sandbox::new().with("rules.jsonl", rule.to_string()).with("stdin", r#"{"n":1}"#);
    let output = aws.route(&sandbox, "route -r rules.jsonl");
    assert_eq!(output.status.code(), Some(1), "{output:?}");

    let letter = aws.receive(&queue)[0].take();
    assert_eq!(letter["Body"], r#"{"n":1}"#);
    let attribute = |name: &str| &letter["MessageAttributes"][name]["StringValue"];
    assert_eq!(
        ["ERROR_CODE", "TARGET_ARN", "RETRY_ATTEMPTS"].map(attribute),
        ["NO_RESOURCE", &missing, "0"]
    );
}
