"""Buses, rules, targets, tags and permissions, and each of their errors."""

import json
import re
from pathlib import Path
from typing import Any

import pytest
from botocore import xform_name

from harness import Server, refused
from harness.events import ARN, QUEUE, SHOP, plain, put, rule

INVALID, MISSING = "ValidationException", "ResourceNotFoundException"
HERE = Path(__file__).parent


def test_every_operation_is_answered_tested_and_documented(server: Server, events: Any) -> None:
    files = [*HERE.glob("test_*.py"), HERE / "../harness/events.py"]
    tests = "".join(path.read_text() for path in files)
    manual = set(re.findall(r"\w+", (HERE / "../../docs/server.md").read_text()))
    for name in events.meta.service_model.operation_names:
        reply = server.http("POST", "/", b"{}", {"X-Amz-Target": f"AWSEvents.{name}"})
        assert name in manual
        if "Endpoint" in name:
            assert reply.error == (400, "UnknownOperationException")
        else:
            assert reply.error in [(200, None), (400, INVALID)], name
            assert f".{xform_name(name)}(" in tests


def test_a_bus_from_creation_to_deletion(events: Any) -> None:
    arn = f"{ARN}:event-bus/shop"
    settings = {"Description": "Orders", "KmsKeyIdentifier": "key", "LogConfig": {"Level": "INFO"}}
    assert plain(events.create_event_bus(Name="shop", **settings)) == {
        "EventBusArn": arn,
        **settings,
    }
    with refused("ResourceAlreadyExistsException", "Event bus shop already exists."):
        events.create_event_bus(Name="shop")
    events.update_event_bus(Name="shop", Description="", DeadLetterConfig={"Arn": QUEUE})
    del settings["Description"]
    expected = {"Name": "shop", "Arn": arn, "DeadLetterConfig": {"Arn": QUEUE}, **settings}
    assert plain(events.describe_event_bus(Name=arn)) == expected
    assert [bus["Arn"] for bus in events.list_event_buses(NamePrefix="s")["EventBuses"]] == [arn]

    events.put_rule(Name="r", EventBusName="shop", EventPattern=SHOP)
    with refused(INVALID, "EventBus can't be deleted since it has rules."):
        events.delete_event_bus(Name="shop")
    events.delete_rule(Name="r", EventBusName="shop")
    for _ in range(2):
        events.delete_event_bus(Name="shop")
    with refused(MISSING, "Event bus shop does not exist."):
        events.describe_event_bus(Name="shop")
    with refused(MISSING, "Event bus shop does not exist."):
        events.delete_rule(Name="r", EventBusName="shop")
    with refused(INVALID, "Cannot delete event bus default."):
        events.delete_event_bus(Name="default")
    for name in ("a/b", "aws.x", "a b"):
        with refused(INVALID, "cannot name a bus"):
            events.create_event_bus(Name=name)


def test_a_bus_that_is_made_again_has_new_rules_and_old_feeders(
    server: Server, events: Any
) -> None:
    arn = events.create_event_bus(Name="next")["EventBusArn"]
    rule(events, "forward", arn)
    for round, name in enumerate(["old", "new"]):
        rule(events, name, bus="next")
        put(events)
        put(events, EventBusName="next")
        assert [got["rule"] for got in server.captured(2 * round + 2)][-2:] == [name, name]
        events.remove_targets(Rule=name, EventBusName="next", Ids=["t"])
        events.delete_rule(Name=name, EventBusName="next")
        events.delete_event_bus(Name="next")
        events.create_event_bus(Name="next")


def test_put_rule_replaces_all_but_tags_and_targets(events: Any) -> None:
    spaced = '{ "detail" : {"n":[1.50]} }\n'
    tags = [{"Key": "a", "Value": "1"}]
    events.put_rule(Name="r", EventPattern=SHOP, Description="old", State="DISABLED", Tags=tags)
    events.put_targets(Rule="r", Targets=[{"Id": "t", "Arn": QUEUE}])
    arn = events.put_rule(Name="r", EventPattern=spaced, Tags=[{"Key": "b", "Value": ""}])[
        "RuleArn"
    ]
    assert plain(events.describe_rule(Name="r")) == {
        "Name": "r",
        "Arn": f"{ARN}:rule/r",
        "EventPattern": spaced,
        "State": "ENABLED",
        "EventBusName": "default",
        "CreatedBy": "000000000000",
    }
    assert events.list_tags_for_resource(ResourceARN=arn)["Tags"] == tags
    with refused(INVALID, "Rule can't be deleted since it has targets."):
        events.delete_rule(Name="r")
    for _ in range(2):
        assert events.remove_targets(Rule="r", Ids=["t"])["FailedEntries"] == []
    for _ in range(2):
        events.delete_rule(Name="r")
    with refused(MISSING, "Rule r does not exist on EventBus default."):
        events.describe_rule(Name="r")


def test_each_change_holds_for_the_very_next_event(server: Server, events: Any) -> None:
    rule(events, "r")
    expected = []
    for number in range(20):
        events.put_rule(Name="r", EventPattern=json.dumps({"detail": {"n": [number]}}))
        put(events, {"n": number - 1})
        events.disable_rule(Name="r")
        put(events, {"n": number})
        events.enable_rule(Name="r")
        expected.append(put(events, {"n": number}))
    assert [got["event_id"] for got in server.captured(20)] == expected


def test_bad_rules(events: Any) -> None:
    events.create_event_bus(Name="shop")
    with refused(INVALID, "ScheduleExpression is supported only on the default event bus."):
        events.put_rule(Name="r", EventBusName="shop", ScheduleExpression="rate(1 day)")
    with refused(INVALID, "EventPattern or ScheduleExpression must be specified"):
        events.put_rule(Name="r")
    with refused("InvalidEventPatternException", "source: a value needs [ ] around it"):
        events.put_rule(Name="r", EventPattern='{"source":"shop"}')
    with refused(INVALID, "Value 'a b' at 'name' failed to satisfy constraint"):
        events.put_rule(Name="a b", EventPattern=SHOP)
    with refused(INVALID, "at 'state'"):
        events.put_rule(Name="r", EventPattern=SHOP, State="ON")
    with refused(MISSING, "Event bus none does not exist."):
        events.put_rule(Name="r", EventBusName="none", EventPattern=SHOP)
    assert events.list_rules()["Rules"] == []


def test_targets_are_replaced_by_id_and_returned_as_given(server: Server, events: Any) -> None:
    task = {
        "Id": "e",
        "Arn": "arn:aws:ecs:us-east-1:000000000000:cluster/c",
        "RoleArn": "arn:aws:iam::000000000000:role/r",
        "Input": '{ "a" : 1.0 }',
        "EcsParameters": {"TaskDefinitionArn": "task", "TaskCount": 2},
    }
    targets = [{"Id": id, "Arn": QUEUE} for id in "abcde"]
    events.put_rule(Name="r", EventPattern=SHOP)
    events.put_targets(Rule="r", Targets=targets)
    assert events.put_targets(Rule="r", Targets=[task])["FailedEntryCount"] == 0
    with refused("LimitExceededException", "The requested resource exceeds the maximum number"):
        events.put_targets(Rule="r", Targets=[{"Id": "f", "Arn": QUEUE}])
    assert events.list_targets_by_rule(Rule="r")["Targets"] == [*targets[:4], task]
    assert events.list_rule_names_by_target(TargetArn=task["Arn"])["RuleNames"] == ["r"]
    assert events.list_rule_names_by_target(TargetArn=QUEUE + "2")["RuleNames"] == []
    put(events)
    assert sorted(got["target"] for got in server.captured(5)) == list("abcde")
    assert server.captured(target="e")[0]["payload"] == task["Input"]


BAD_TARGETS: dict[str, dict[str, Any]] = {
    "Only one of Input, InputPath, or InputTransformer must be provided for target t.": {
        "Input": "{}",
        "InputPath": "$",
    },
    "InputTemplate for target t contains invalid placeholder x.": {
        "InputTransformer": {"InputTemplate": '"<x>"'}
    },
    f"1 validation error detected: Value '{'i' * 65}' at 'targets.2.member.id' failed to satisfy "
    "constraint: Member must have length less than or equal to 64": {"Id": "i" * 65},
    "the input is not JSON": {"Input": "hello"},
    "maximumRetryAttempts": {"RetryPolicy": {"MaximumRetryAttempts": 65_536}},
    "a FIFO target needs one": {"Arn": QUEUE + ".fifo"},
    "a standard SQS queue": {"DeadLetterConfig": {"Arn": QUEUE + ".fifo"}},
    "there is no bus": {"Arn": f"{ARN}:event-bus/none"},
    "does not exist": {"Arn": f"{ARN}:api-destination/none/1"},
    **{
        f"Parameter {address} is not valid": {"Arn": address}
        for address in ("file:out.jsonl", "stdout:", "kafka://127.0.0.1:1/t", "http://127.0.0.1:1/")
    },
}


def test_one_bad_target_fails_the_whole_call(events: Any) -> None:
    events.put_rule(Name="r", EventPattern=SHOP)
    good = {"Id": "good", "Arn": QUEUE}
    for message, members in BAD_TARGETS.items():
        with refused(INVALID, message):
            events.put_targets(Rule="r", Targets=[good, {**good, "Id": "t", **members}])
    assert events.list_targets_by_rule(Rule="r")["Targets"] == []


def test_paging(events: Any) -> None:
    events.create_event_bus(Name="default2")
    events.put_rule(Name="r0", EventBusName="default2", EventPattern=SHOP)
    names = [f"r{number:03}" for number in range(101)]
    for name in ["z", *reversed(names), "a"]:
        events.put_rule(Name=name, EventPattern=SHOP)
    first = events.list_rules(NamePrefix="r")
    assert [each["Name"] for each in first["Rules"]] == names[:100]
    # A token outlives the rule that it points at.
    events.delete_rule(Name=names[99])
    last = events.list_rules(NamePrefix="r", NextToken=first["NextToken"], Limit=1)
    assert [each["Name"] for each in last["Rules"]] == names[100:]
    assert "NextToken" not in last
    pages = events.get_paginator("list_rules").paginate(PaginationConfig={"PageSize": 7})
    assert len(list(pages.search("Rules[]"))) == 102
    with refused(INVALID, "NextToken"):
        events.list_rules(NextToken="made-up")
    with refused(INVALID, "less than or equal to 100"):
        events.list_rules(Limit=101)


@pytest.mark.parametrize("resource", ["event-bus/shop", "rule/shop/r", "rule/r"])
def test_tags(events: Any, resource: str) -> None:
    events.create_event_bus(Name="shop")
    for bus in ("shop", "default"):
        events.put_rule(Name="r", EventBusName=bus, EventPattern=SHOP)
    arn = f"{ARN}:{resource}"
    tags = [{"Key": f"k{number:02}", "Value": "v"} for number in range(51)]
    events.tag_resource(ResourceARN=arn, Tags=tags[:50])
    with refused(INVALID, "50 tags"):
        events.tag_resource(ResourceARN=arn, Tags=tags[49:])
    events.untag_resource(ResourceARN=arn, TagKeys=["k00", "none"])
    assert events.list_tags_for_resource(ResourceARN=arn)["Tags"] == tags[1:50]
    with refused(MISSING):
        events.list_tags_for_resource(ResourceARN=arn + "2")


def test_permissions_are_stored(events: Any) -> None:
    for id, principal in [("a", "111111111111"), ("b", "*"), ("a", "222222222222")]:
        events.put_permission(StatementId=id, Action="events:PutEvents", Principal=principal)
    events.remove_permission(StatementId="b")
    assert json.loads(events.describe_event_bus()["Policy"])["Statement"] == [
        {
            "Sid": "a",
            "Effect": "Allow",
            "Principal": {"AWS": "arn:aws:iam::222222222222:root"},
            "Action": "events:PutEvents",
            "Resource": f"{ARN}:event-bus/default",
        }
    ]
    with refused(MISSING, "Statement with the provided id does not exist."):
        events.remove_permission(StatementId="b")
    policy = '{ "Statement": [ {"Sid": "z"} ], "Version": "2012-10-17" }'
    events.put_permission(Policy=policy)
    with refused("PolicyLengthExceededException"):
        events.put_permission(Policy=policy + " " * 10_240)
    assert events.describe_event_bus()["Policy"] == policy
    events.remove_permission(RemoveAllPermissions=True)
    assert "Policy" not in events.describe_event_bus()


def test_event_pattern(events: Any) -> None:
    members = ["id", "account", "source", "time", "region", "resources", "detail-type"]
    event = dict.fromkeys(members, "shop")
    assert events.test_event_pattern(EventPattern=SHOP, Event=json.dumps(event))["Result"]
    other = json.dumps({**event, "source": "bank"})
    assert not events.test_event_pattern(EventPattern=SHOP, Event=other)["Result"]
    with refused(INVALID, 'it has no "id"'):
        events.test_event_pattern(EventPattern=SHOP, Event='{"source":"shop"}')
    with refused("InvalidEventPatternException"):
        events.test_event_pattern(EventPattern="{", Event=other)
