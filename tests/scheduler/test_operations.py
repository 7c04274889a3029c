"""Scheduler's twelve operations, through boto3."""

from datetime import UTC, datetime
from typing import Any

import pytest

from harness import Serve, Server, refused
from harness.schedules import QUEUE, VIRTUAL, advance, schedule, target

PREFIX = "arn:aws:scheduler:us-east-1:000000000000"
BUS = "arn:aws:events:us-east-1:000000000000:event-bus/default"
FUNCTION = "arn:aws:lambda:us-east-1:000000000000:function:f"


@pytest.fixture
def server(serve: Serve) -> Server:
    return serve("--capture", VIRTUAL)


@pytest.fixture
def api(server: Server) -> Any:
    return server.client("scheduler")


def day(number: int) -> datetime:
    return datetime(2026, 3, number, tzinfo=UTC)


def get(api: Any, name: str, **more: str) -> dict[str, Any]:
    found: dict[str, Any] = api.get_schedule(Name=name, **more)
    del found["ResponseMetadata"]
    return found


def test_a_schedule_reads_back_as_sent_and_an_update_replaces_it(server: Server, api: Any) -> None:
    api.create_schedule_group(Name="g")
    full = schedule(
        "s",
        "cron(0  9\t? * mon *)",
        GroupName="g",
        ScheduleExpressionTimezone="US/Eastern",
        StartDate=day(2),
        EndDate=day(30),
        State="DISABLED",
        Description="Mondays",
        KmsKeyArn="arn:aws:kms:us-east-1:000000000000:key/k",
        ActionAfterCompletion="DELETE",
        FlexibleTimeWindow={"Mode": "FLEXIBLE", "MaximumWindowInMinutes": 5},
        Target=target(
            "arn:aws:ecs:us-east-1:000000000000:cluster/c",
            Input='{ "n": 1.0 }',
            RetryPolicy={"MaximumRetryAttempts": 0, "MaximumEventAgeInSeconds": 60},
            DeadLetterConfig={"Arn": QUEUE},
            EcsParameters={"TaskDefinitionArn": "t", "TaskCount": 2},
        ),
    )
    own = {"Arn": f"{PREFIX}:schedule/g/s", "CreationDate": day(1)}
    assert api.create_schedule(**full)["ScheduleArn"] == own["Arn"]
    server.kill()
    server.start()
    assert get(api, "s", GroupName="g") == {**full, **own, "LastModificationDate": day(1)}

    advance(server, "2d")
    bare = schedule("s", GroupName="g", Target=target())
    api.update_schedule(**bare)
    assert get(api, "s", GroupName="g") == {
        **bare,
        **own,
        "LastModificationDate": day(3),
        "State": "ENABLED",
        "ScheduleExpressionTimezone": "UTC",
        "ActionAfterCompletion": "NONE",
        "Target": target(
            RetryPolicy={"MaximumRetryAttempts": 185, "MaximumEventAgeInSeconds": 86400}
        ),
    }


def test_what_is_missing_or_taken(api: Any) -> None:
    api.create_schedule(**schedule("s"))
    with refused("ConflictException", "Schedule s already exists.", 409):
        api.create_schedule(**schedule("s"))
    with refused("ConflictException", "Schedule group default already exists.", 409):
        api.create_schedule_group(Name="default")
    with refused("ValidationException", "cannot be deleted"):
        api.delete_schedule_group(Name="default")
    api.delete_schedule(Name="s")
    for call, arguments, what in [
        (api.get_schedule, {"Name": "s"}, "Schedule s"),
        (api.delete_schedule, {"Name": "s"}, "Schedule s"),
        (api.update_schedule, schedule("s"), "Schedule s"),
        (api.create_schedule, schedule("s", GroupName="g"), "Schedule group g"),
        (api.list_schedules, {"GroupName": "g"}, "Schedule group g"),
        (api.get_schedule_group, {"Name": "g"}, "Schedule group g"),
        (api.delete_schedule_group, {"Name": "g"}, "Schedule group g"),
    ]:
        with refused("ResourceNotFoundException", f"{what} does not exist.", 404):
            call(**arguments)


def test_bad_schedules_are_refused_with_the_cause(api: Any) -> None:
    event = {"Source": "shop", "DetailType": "Tick"}
    destination = "arn:aws:events:us-east-1:000000000000:api-destination/d/1"
    cases: list[tuple[dict[str, Any], str]] = [
        (schedule("a b"), "at 'name' failed"),
        (schedule("s", "rate(1 week)"), "Invalid Schedule Expression rate(1 week). Reason: unit:"),
        (schedule("s", "0 9 * * 1-5"), "did you mean cron(0 9 ? * MON-FRI *)?"),
        (schedule("s", "cron(0 0 31 2 ? *)", State="DISABLED"), "never fire"),
        (
            schedule("s", ScheduleExpressionTimezone="Mars/Olympus"),
            "Invalid timezone Mars/Olympus.",
        ),
        (schedule("s", StartDate=day(5), EndDate=day(5)), "must come before the EndDate"),
        (schedule("s", EndDate=day(1)), "must come before the EndDate"),
        (schedule("s", State="ON"), "[ENABLED, DISABLED]"),
        (schedule("s", FlexibleTimeWindow=None), "'flexibleTimeWindow' failed"),
        (schedule("s", FlexibleTimeWindow={"Mode": "FLEXIBLE"}), "must be provided"),
        (
            schedule("s", FlexibleTimeWindow={"Mode": "OFF", "MaximumWindowInMinutes": 1}),
            "must not be provided",
        ),
    ]
    for wrong, message in [
        ({"Arn": QUEUE}, "'target.roleArn' failed"),
        (target("file:out"), "not in correct format"),
        (target(destination), "API destination"),
        (target(RetryPolicy={"MaximumRetryAttempts": 186}), "less than or equal to 185"),
        (target(DeadLetterConfig={"Arn": f"{QUEUE}.fifo"}), "standard SQS queue"),
        (target(f"{QUEUE}.fifo"), "a FIFO target needs one"),
        (target(Input="x" * 262_145), "256 KiB"),
        (target(FUNCTION, Input="hello"), "takes JSON"),
        (target(BUS), "EventBridgeParameters"),
        (target(BUS, EventBridgeParameters={**event, "Source": "aws.s3"}), "not starting with"),
        (target(EventBridgeParameters=event), "only a bus"),
    ]:
        cases.append((schedule("s", Target=wrong), message))
    for arguments, message in cases:
        with refused("ValidationException", message):
            api.create_schedule(**arguments)
    assert api.list_schedules()["Schedules"] == []


def test_a_target_that_may_not_be_called_is_refused(serve: Serve) -> None:
    api = serve().client("scheduler")
    request = f'{{"QueueUrl":"http://localhost/000000000000/jobs","MessageBody":"{QUEUE}"}}'
    for wrong, message in [
        (target(), "--aws-endpoint"),
        (target("arn:aws:scheduler:::aws-sdk:sqs:sendMessage", Input=request), "--aws-endpoint"),
        (target("arn:aws:scheduler:::aws-sdk:ec2:stopInstances", Input="{}"), "not a supported"),
    ]:
        with refused("ValidationException", message):
            api.create_schedule(**schedule("s", Target=wrong))


def test_lists_filter_and_page(api: Any) -> None:
    for group in ("a", "a-b"):
        api.create_schedule_group(Name=group)
    for group in ("a", "a-b", "default"):
        for name, state in [("x1", "ENABLED"), ("x2", "DISABLED"), ("y", "ENABLED")]:
            api.create_schedule(**schedule(name, GroupName=group, State=state))

    def names(**filters: str) -> list[str]:
        pages = api.get_paginator("list_schedules").paginate(
            **filters, PaginationConfig={"PageSize": 2}
        )
        return sorted(f"{it['GroupName']}/{it['Name']}" for it in pages.search("Schedules"))

    assert len(set(names())) == len(names()) == 9
    assert names(GroupName="a") == ["a/x1", "a/x2", "a/y"]
    assert names(NamePrefix="x", State="ENABLED") == ["a-b/x1", "a/x1", "default/x1"]
    [summary] = api.list_schedules(GroupName="a", NamePrefix="y")["Schedules"]
    assert (summary["Arn"], summary["Target"]) == (f"{PREFIX}:schedule/a/y", {"Arn": QUEUE})

    groups = api.get_paginator("list_schedule_groups").paginate(PaginationConfig={"PageSize": 2})
    assert list(groups.search("ScheduleGroups[].Name")) == ["a", "a-b", "default"]
    assert len(api.list_schedule_groups(NamePrefix="a")["ScheduleGroups"]) == 2
    api.delete_schedule_group(Name="a")
    api.create_schedule_group(Name="a")
    assert (names(GroupName="a"), len(names())) == ([], 6)


def test_only_groups_have_tags(api: Any) -> None:
    one, two = {"Key": "one", "Value": "1"}, {"Key": "two", "Value": "2"}
    arn = api.create_schedule_group(Name="g", Tags=[one])["ScheduleGroupArn"]
    group = api.get_schedule_group(Name="g")
    assert (group["Arn"], group["State"]) == (f"{PREFIX}:schedule-group/g", "ACTIVE")
    api.tag_resource(ResourceArn=arn, Tags=[two])
    assert api.list_tags_for_resource(ResourceArn=arn)["Tags"] == [one, two]
    api.untag_resource(ResourceArn=arn, TagKeys=["one"])
    assert api.list_tags_for_resource(ResourceArn=arn)["Tags"] == [two]
    with refused("ValidationException", "Only schedule groups"):
        api.tag_resource(ResourceArn=f"{PREFIX}:schedule/g/s", Tags=[one])
