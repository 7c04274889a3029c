"""The ten operations of Pipes, through boto3 and OpenTofu."""

import json
import signal
from pathlib import Path
from typing import Any

import pytest

from harness import Aws, Serve, Server, Tofu, eventually, refused

ROLE = "arn:aws:iam::000000000000:role/pipes"
QUEUE = "arn:aws:sqs:us-east-1:000000000000:in"
STREAM = "arn:aws:kinesis:us-east-1:000000000000:stream/in"
FUNCTION = "arn:aws:lambda:us-east-1:000000000000:function:f"
BUS = "arn:aws:events:us-east-1:000000000000:event-bus/default"
ARN = "arn:aws:pipes:us-east-1:000000000000:pipe/p"
# Nothing listens there, so the sources cannot be reached.
FLAGS = ("--capture", "--aws-endpoint", "sqs=http://127.0.0.1:1")
FLAGS_WITH_KINESIS = (*FLAGS, "--aws-endpoint", "kinesis=http://127.0.0.1:1")


def create(pipes: Any, **members: Any) -> Any:
    usual = {"Name": "p", "RoleArn": ROLE, "Source": QUEUE, "Target": BUS}
    return pipes.create_pipe(**{**usual, "DesiredState": "STOPPED", **members})


def settled(pipes: Any, state: str, name: str = "p") -> Any:
    eventually(lambda: pipes.describe_pipe(Name=name)["CurrentState"] == state)
    return pipes.describe_pipe(Name=name)


def names(pipes: Any, **filters: Any) -> list[str]:
    pages = pipes.get_paginator("list_pipes").paginate(**filters, PaginationConfig={"PageSize": 2})
    return [pipe["Name"] for page in pages for pipe in page["Pipes"]]


def test_a_pipe_reads_back_changes_and_outlasts_a_crash(serve: Serve) -> None:
    server = serve(*FLAGS_WITH_KINESIS)
    pipes = server.client("pipes")
    members = {
        "Source": STREAM,
        "Description": "first",
        "SourceParameters": {
            "KinesisStreamParameters": {"StartingPosition": "LATEST", "MaximumRetryAttempts": -1},
            "FilterCriteria": {"Filters": [{"Pattern": '{ "data": {"n": [1.50]} }'}]},
        },
        "Enrichment": FUNCTION,
        "EnrichmentParameters": {"InputTemplate": "<$.data>"},
        "TargetParameters": {"EventBridgeEventBusParameters": {"Source": "s"}},
        "LogConfiguration": {"Level": "OFF"},
        "Tags": {"team": "a"},
    }
    assert create(pipes, **members)["Arn"] == ARN
    found = settled(pipes, "STOPPED")
    assert {key: found[key] for key in members} == members
    with refused("ConflictException", "Pipe p already exists.", 409):
        create(pipes)

    pipes.update_pipe(
        Name="p",
        RoleArn=ROLE,
        SourceParameters={"KinesisStreamParameters": {"BatchSize": 5}, "FilterCriteria": {}},
        Enrichment="",
        EnrichmentParameters={"InputTemplate": ""},
    )
    pipes.tag_resource(resourceArn=ARN, tags={"stage": "b"})
    pipes.untag_resource(resourceArn=ARN, tagKeys=["team"])
    server.kill()
    server.start()
    changed = settled(pipes, "STOPPED")
    block = {"StartingPosition": "LATEST", "BatchSize": 5}
    assert changed["SourceParameters"] == {"KinesisStreamParameters": block}
    assert not {"Enrichment", "EnrichmentParameters"} & changed.keys()
    for key in ("Description", "TargetParameters", "CreationTime", "DesiredState"):
        assert changed[key] == found[key]
    assert pipes.list_tags_for_resource(resourceArn=ARN)["tags"] == {"stage": "b"}

    assert pipes.delete_pipe(Name="p")["DesiredState"] == "DELETED"
    eventually(lambda: names(pipes) == [])
    for call in (pipes.describe_pipe, pipes.delete_pipe, pipes.start_pipe, pipes.stop_pipe):
        with refused("NotFoundException", "Pipe p does not exist.", 404):
            call(Name="p")


def test_pipes_are_listed_started_and_stopped(serve: Serve) -> None:
    server = serve(*FLAGS)
    pipes = server.client("pipes")
    for name in ("a1", "a2", "a3", "b"):
        create(pipes, Name=name, Target=FUNCTION if name == "a2" else BUS)
    pipes.start_pipe(Name="b")
    settled(pipes, "RUNNING", "b")
    reason = eventually(lambda: pipes.describe_pipe(Name="b").get("StateReason"))
    assert "cannot read the queue" in reason
    assert server.metrics()['shiwake_pipe_failing{pipe="b"}'] == 1
    assert names(pipes, NamePrefix="a", SourcePrefix="arn:aws:sqs") == ["a1", "a2", "a3"]
    assert names(pipes, TargetPrefix="arn:aws:lambda") == ["a2"]
    assert names(pipes, CurrentState="RUNNING") == names(pipes, DesiredState="RUNNING") == ["b"]
    pipes.stop_pipe(Name="b")
    assert "StateReason" not in settled(pipes, "STOPPED", "b")

    # What the operator no longer allows does not run, and says so.
    pipes.start_pipe(Name="b")
    server.stop()
    server.start("--capture")
    assert "may not call AWS's sqs" in settled(pipes, "START_FAILED", "b")["StateReason"]


def test_a_bad_pipe_is_refused_and_not_stored(serve: Serve) -> None:
    pipes = serve(*FLAGS_WITH_KINESIS).client("pipes")

    def stream(**block: Any) -> dict[str, Any]:
        return {"Source": STREAM, "SourceParameters": {"KinesisStreamParameters": block}}

    kafka = {"SelfManagedKafkaParameters": {"TopicName": "t"}}
    cases: list[tuple[dict[str, Any], str]] = [
        ({"Name": "a b"}, "at 'name' failed to satisfy constraint"),
        ({"RoleArn": None}, "at 'roleArn' failed to satisfy constraint: Member must not be null"),
        ({"DesiredState": "DELETED"}, "enum value set: [RUNNING, STOPPED]"),
        ({"Source": "file:in.jsonl"}, "not in correct format"),
        ({"Target": "file:out.jsonl"}, "not in correct format"),
        ({"Target": "kafka://127.0.0.1:1/t"}, "not in correct format"),
        ({"Source": "smk://127.0.0.1:1", "SourceParameters": kafka}, "--allow-private-targets"),
        ({"Source": "arn:aws:dynamodb:us-east-1:000000000000:table/t/stream/1"}, "startingPos"),
        ({"Source": "arn:aws:mq:us-east-1:000000000000:broker:b"}, "a source is an SQS queue"),
        ({"SourceParameters": kafka}, "it is for another kind of source"),
        ({"Enrichment": QUEUE}, "Parameter Enrichment is not valid"),
        ({"Target": QUEUE + ".fifo"}, "SqsQueueParameters.MessageGroupId"),
        ({"TargetParameters": {"InputTemplate": "{<$.a>"}}, "TargetParameters.InputTemplate"),
        ({"SourceParameters": {"FilterCriteria": {"Filters": [{"Pattern": "{"}]}}}, "Filters[0]"),
        (stream(StartingPosition="LATEST", BatchSize=11), "takes batches of 10 at most"),
        (stream(StartingPosition="LATEST", ParallelizationFactor=11), "less than or equal to 10"),
        (stream(StartingPosition="AT_TIMESTAMP"), "startingPositionTimestamp"),
    ]
    for members, message in cases:
        with refused("ValidationException", message):
            create(pipes, **members)
    assert names(pipes) == []


def test_a_files_pipe_is_reloaded_and_cannot_be_changed(serve: Serve, tmp_path: Path) -> None:
    example = (Path(__file__).parents[2] / "examples/pipe/errors.yaml").read_text()
    rules, out = tmp_path / "rules.yaml", tmp_path / "out/billing.jsonl"
    rules.write_text(example)
    (tmp_path / "app.log").touch()
    server = serve("-r", "rules.yaml")
    pipes = server.client("pipes")

    def log(level: str) -> None:
        with (tmp_path / "app.log").open("a") as file:
            print(json.dumps({"level": level, "service": "billing", "message": level}), file=file)

    log("info")
    log("error")
    eventually(lambda: out.exists() and out.read_text() == '{"text":"billing: error"}\n')
    assert server.metrics()['shiwake_pipe_filtered_total{pipe="errors"}'] == 1
    with refused("ConflictException", "managed by a rules file", 409):
        pipes.delete_pipe(Name="errors")

    before = pipes.describe_pipe(Name="errors")["LastModifiedTime"]
    rules.write_text(example.replace("[error, fatal]", "[info]"))
    server.process.send_signal(signal.SIGHUP)
    eventually(lambda: pipes.describe_pipe(Name="errors")["LastModifiedTime"] > before)
    settled(pipes, "RUNNING", "errors")
    log("info")
    eventually(lambda: out.read_text().splitlines()[1:] == ['{"text":"billing: info"}'])

    rules.write_text(example.replace("bus:default", "bus:defualt"))
    refusal = server.command("serve", "--memory", "--listen", "127.0.0.1:0", "-r", "rules.yaml")
    assert 'rules.yaml:7: pipe "errors": there is no bus "defualt"' in refusal.stderr


@pytest.fixture
def connected(serve: Serve, ministack: Aws) -> Server:
    return serve("--aws-endpoint", ministack.url)


def test_opentofu_applies_and_destroys_a_pipe(connected: Server, ministack: Aws) -> None:
    resource = """
        resource "aws_pipes_pipe" "p" {
          name     = "p"
          role_arn = "ROLE"
          source   = "SOURCE"
          target   = "BUS"
          tags     = { team = "a" }
          source_parameters {
            sqs_queue_parameters { batch_size = SIZE }
            filter_criteria {
              filter { pattern = jsonencode({ body = { n = [SIZE] } }) }
            }
          }
          target_parameters {
            input_template = "{\\"n\\": <$.body.n>}"
            eventbridge_event_bus_parameters { source = "shop" }
          }
        }
    """
    for word, value in {"ROLE": ROLE, "SOURCE": ministack.queue().arn, "BUS": BUS}.items():
        resource = resource.replace(word, value)
    tofu, pipes = Tofu(connected.folder, connected.url), connected.client("pipes")
    tofu.apply(resource.replace("SIZE", "5"))
    assert settled(pipes, "RUNNING")["SourceParameters"]["SqsQueueParameters"]["BatchSize"] == 5
    tofu.destroy()
    assert names(pipes) == []
