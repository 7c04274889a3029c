"""What arrives at AWS's services, and what Terraform makes of the API."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

from harness import Aws, Serve, Server, Tofu, eventually, refused
from harness.schedules import QUEUE, ROLE, START, TIME, VIRTUAL, advance, schedule, target

NOW = "at(2026-03-01T00:00)"


def test_a_message_arrives_on_the_real_clock_and_not_early(serve: Serve, moto: Aws) -> None:
    api, queue = serve("--aws-endpoint", moto.url).client("scheduler"), moto.queue()
    due = (datetime.now(UTC) + timedelta(seconds=2)).replace(microsecond=0)
    sent = target(queue.arn, Input=f"<aws.scheduler.schedule-arn> {TIME}")
    once = schedule("s", f"at({due:%FT%T})", Target=sent, ActionAfterCompletion="DELETE")
    arn = api.create_schedule(**once)["ScheduleArn"]

    [message] = queue.receive(1)
    assert message["Body"] == f"{arn} {due:%FT%TZ}"
    assert int(message["Attributes"]["SentTimestamp"]) >= due.timestamp() * 1000
    eventually(lambda: not api.list_schedules()["Schedules"])


def test_group_ids_are_literal_and_universal_targets_are_called(serve: Serve, moto: Aws) -> None:
    api, queue = serve("--aws-endpoint", moto.url, VIRTUAL).client("scheduler"), moto.queue(True)
    group = "$." + "g" * 126
    plain = target(queue.arn, SqsParameters={"MessageGroupId": group})
    api.create_schedule(**schedule("plain", NOW, Target=plain))
    [message] = queue.receive(1)
    assert message["Attributes"]["MessageGroupId"] == group
    assert list(json.loads(message["Body"]).items())[-1] == ("detail", "{}")

    request = json.dumps({"QueueUrl": queue.url, "MessageBody": TIME, "MessageGroupId": "u"})
    universal = target("arn:aws:scheduler:::aws-sdk:sqs:sendMessage", Input=request)
    api.create_schedule(**schedule("universal", NOW, Target=universal))
    assert queue.bodies(1) == [START]


def test_each_universal_request_becomes_its_target_or_stays_whole(serve: Serve) -> None:
    server = serve("--capture", VIRTUAL)
    api, events, own = server.client("scheduler"), server.client(), "us-east-1:000000000000"
    events.put_rule(Name="r", EventPattern='{"source":["shop"]}')
    events.put_targets(Rule="r", Targets=[{"Id": "t", "Arn": QUEUE, "InputPath": "$.detail"}])
    topic, machine = f"arn:aws:sns:{own}:t", f"arn:aws:states:{own}:stateMachine:m"
    delayed = {"QueueUrl": "http://localhost/000000000000/q", "MessageBody": "", "DelaySeconds": 5}
    entry = {"Source": "shop", "DetailType": "Tick", "Detail": '{"n":4}'}
    for action, request, arn, payload in [
        ("sns:publish", {"TopicArn": topic, "Message": "1"}, topic, "1"),
        (
            "lambda:invoke",
            {"FunctionName": "f", "InvocationType": "Event", "Payload": "2"},
            f"arn:aws:lambda:{own}:function:f",
            "2",
        ),
        ("sfn:startExecution", {"StateMachineArn": machine, "Input": "3"}, machine, "3"),
        ("eventbridge:putEvents", {"Entries": [entry]}, QUEUE, '{"n":4}'),
        (
            "sqs:sendMessage",
            delayed,
            "arn:aws:scheduler:::aws-sdk:sqs:sendMessage",
            json.dumps(delayed),
        ),
    ]:
        sent = target(f"arn:aws:scheduler:::aws-sdk:{action}", Input=json.dumps(request))
        api.create_schedule(**schedule(action.replace(":", "."), NOW, Target=sent))
        assert server.captured(1, arn=arn)[0]["payload"] == payload


def test_a_dead_letter_is_the_request_that_failed(serve: Serve, moto: Aws) -> None:
    server, queue = serve("--aws-endpoint", moto.url, VIRTUAL), moto.queue()
    sent = target(QUEUE, Input=TIME, DeadLetterConfig={"Arn": queue.arn})
    arn = server.client("scheduler").create_schedule(**schedule("s", NOW, Target=sent))
    [letter] = queue.receive(1)
    url = "https://sqs.us-east-1.amazonaws.com/000000000000/jobs"
    assert json.loads(letter["Body"]) == {"MessageBody": START, "QueueUrl": url}
    found = {name: it["StringValue"] for name, it in letter["MessageAttributes"].items()}
    assert found.pop("ERROR_MESSAGE").startswith(found["ERROR_CODE"])
    assert found.pop("ERROR_CODE").endswith(("NonExistentQueue", "QueueDoesNotExist"))
    assert len(found.pop("EXECUTION_ID")) == 36
    assert found == {
        "SCHEDULE_ARN": arn["ScheduleArn"],
        "TARGET_ARN": QUEUE,
        "SCHEDULED_TIME": START,
        "RETRY_ATTEMPTS": "0",
        "IS_PAYLOAD_TRUNCATED": "false",
    }


def test_a_bus_on_aws_gets_the_input_as_its_detail(serve: Serve, moto: Aws) -> None:
    server, queue, events = (
        serve("--aws-endpoint", moto.url, VIRTUAL),
        moto.queue(),
        moto.client("events"),
    )
    bus = events.create_event_bus(Name="scheduled")["EventBusArn"]
    events.put_rule(Name="r", EventBusName="scheduled", EventPattern='{"source":["shop"]}')
    events.put_targets(Rule="r", EventBusName="scheduled", Targets=[{"Id": "q", "Arn": queue.arn}])
    kind = {"Source": "shop", "DetailType": "Tick"}
    sent = target(bus, Input='{"n": 1}', EventBridgeParameters=kind)
    server.client("scheduler").create_schedule(**schedule("s", "at(2026-03-02T00:00)", Target=sent))
    advance(server, "1d")
    event = json.loads(queue.bodies(1)[0])
    assert (event["detail-type"], event["resources"], event["detail"]) == ("Tick", [], {"n": 1})


def test_opentofu_applies_plans_no_change_and_destroys(server: Server, tmp_path: Path) -> None:
    tofu, api = Tofu(tmp_path, server.url), server.client("scheduler")
    tofu.apply(f"""
        resource "aws_scheduler_schedule_group" "g" {{
          name = "reports"
          tags = {{ team = "data" }}
        }}
        resource "aws_scheduler_schedule" "full" {{
          name                         = "nightly"
          group_name                   = aws_scheduler_schedule_group.g.name
          schedule_expression          = "cron(0 2 * * ? *)"
          schedule_expression_timezone = "Europe/Berlin"
          start_date                   = "2100-01-01T00:00:00Z"
          flexible_time_window {{
            mode                      = "FLEXIBLE"
            maximum_window_in_minutes = 15
          }}
          target {{
            arn      = "{QUEUE}.fifo"
            role_arn = "{ROLE}"
            input    = jsonencode({{ at = "{TIME}" }})
            sqs_parameters {{ message_group_id = "reports" }}
            retry_policy {{ maximum_retry_attempts = 3 }}
            dead_letter_config {{ arn = "{QUEUE}" }}
          }}
        }}
        resource "aws_scheduler_schedule" "bare" {{
          schedule_expression = "rate(1 hour)"
          flexible_time_window {{ mode = "OFF" }}
          target {{
            arn      = "{QUEUE}"
            role_arn = "{ROLE}"
          }}
        }}
    """)
    assert len(api.list_schedules()["Schedules"]) == 2
    tofu.destroy()
    assert api.list_schedules()["Schedules"] == []
    with refused("ResourceNotFoundException", status=404):
        api.get_schedule_group(Name="reports")
