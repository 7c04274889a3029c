//! What is refused before a pipe runs.

use crate::rig::Rig;

async fn assert_refused(cases: &[(&str, &str)]) {
    let rig = Rig::quiet().await;
    for (keys, expected) in cases {
        let target = if keys.contains("target:") { "" } else { ", target: {to: 'stdout:'}" };
        let refusal = rig.check(&format!("{keys}{target}")).map(drop).expect_err(keys);
        assert!(refusal.starts_with(expected), "{keys}: {refusal}");
    }
}

#[tokio::test]
async fn each_fault_names_its_key() {
    assert_refused(&[
        ("from: 'http://example.com'", "from: expected the ARN of an SQS queue"),
        ("from: 'ARN(dynamodb):table/t'", "from: expected the ARN"),
        ("from: 'kafka://broker'", "from: expected kafka://BROKERS/TOPIC"),
        ("target: {to: 'file:DIR/in'}", "target.to: it is the pipe's own source"),
        ("target: {to: 'nowhere'}", "target.to: "),
        ("source: {start: yesterday}", "source.start: expected earliest"),
        ("source: {parallelism: 2}", "source.parallelism: this kind of source has no such"),
        ("source: {batch_size: 10001}", "source.batch_size: expected 1 to 10000"),
        ("source: {batch_window_seconds: 301}", "source.batch_window_seconds: expected 0 to 300"),
        ("source: {batch_size: 2}, target: {to: 'URL'}", "source.batch_size: the enrichment or"),
        ("filters: [{a: [1]}, {a: 1}]", "filters[1]: a: a value needs [ ]"),
        (
            "filters: [{a: [1]}, {a: [1]}, {a: [1]}, {a: [1]}, {a: [1]}, {a: [1]}]",
            "filters: give 5",
        ),
        ("enrichment: {to: 'stdout:'}", "enrichment.to: expected a function"),
        ("target: {to: 'stdout:', fire_and_forget: true}", "target.fire_and_forget: only"),
        ("target: {to: 'stdout:', event: {}}", "target.event: this kind of target has no such"),
        (
            "target: {to: 'stdout:', template: '{\"a\": <$.a>,}'}",
            "target.template: the template is neither",
        ),
        (
            "target: {to: 'stdout:', template: '{<$.a>: 1}'}",
            "target.template: the template uses <$.a> in a key",
        ),
        ("target: {to: 'stdout:', template: 'a <$..b>'}", "target.template: path \"$..b\""),
        (
            "target: {to: 'stdout:', template: '<aws.pipes.name>'}",
            "target.template: <aws.pipes.name> is not",
        ),
    ])
    .await;
}

#[cfg(feature = "aws")]
#[tokio::test]
async fn each_fault_with_aws_names_its_key() {
    assert_refused(&[
        (
            "from: 'ARN(sqs):q.fifo', source: {batch_size: 11}",
            "source.batch_size: expected 1 to 10",
        ),
        ("from: 'ARN(sqs):q', source: {max_retries: 1}", "source.max_retries: this kind"),
        ("from: 'ARN(sqs):q', target: {to: 'ARN(sqs):q'}", "target.to: it is the pipe's own"),
        (
            "from: 'ARN(kinesis):stream/s', filters: [{data: [x]}]",
            "filters[0]: \"data\" can only be",
        ),
        (
            "from: 'ARN(dynamodb):table/t/stream/1', filters: [{dynamodb: [x]}]",
            "filters[0]: \"dynamodb\"",
        ),
        (
            "from: 'ARN(kinesis):stream/s', source: {dead_letter_queue: 'ARN(sqs):d.fifo'}",
            "source.dead_letter_queue: expected",
        ),
        (
            "source: {batch_size: 11}, target: {to: 'ARN(sns):t'}",
            "source.batch_size: the enrichment or",
        ),
        ("target: {to: 'ARN(sqs):q.fifo'}", "target.sqs.message_group_id: a FIFO target needs one"),
    ])
    .await;
}

#[cfg(feature = "kafka")]
#[tokio::test]
async fn kafkas_properties_are_checked_and_never_quoted() {
    let keys = |properties| {
        format!("from: 'kafka://127.0.0.1:1/t', source: {{kafka: {{properties: {properties}}}}}")
    };
    assert_refused(&[
        (
            &keys("{enable.auto.offset.store: true}"),
            "source.kafka.properties: \"enable.auto.offset.store\" cannot",
        ),
        (&keys("{no.such: 1}"), "source.kafka.properties: No such configuration property"),
        (
            &keys("{security.protocol: hunter2}"),
            "source.kafka.properties: Invalid value for configuration",
        ),
    ])
    .await;
    let rig = Rig::quiet().await;
    for properties in [
        "{security.protocol: sasl_ssl, sasl.mechanism: SCRAM-SHA-512, sasl.username: u, sasl.password: p}",
        "{builtin.features: 'ssl,sasl_plain,sasl_scram,zstd,lz4,gzip,snappy'}",
        "{group.protocol: consumer}",
    ] {
        rig.check(&format!("{}, target: {{to: 'stdout:'}}", keys(properties))).map(drop).unwrap();
    }
}
