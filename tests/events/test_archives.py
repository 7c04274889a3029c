"""Archives and replays."""

import json
from datetime import UTC, datetime, timedelta
from typing import Any

import pytest

from harness import Receiver, Serve, Server, eventually, refused
from harness.events import ARN, SHOP, api_destination, put, rule

BUS = f"{ARN}:event-bus/default"
START = datetime(2026, 3, 9, 8, 0, tzinfo=UTC)


def replay(events: Any, name: str, **members: object) -> None:
    defaults = {
        "EventSourceArn": f"{ARN}:archive/a",
        "EventStartTime": START,
        "EventEndTime": START + timedelta(minutes=10),
        "Destination": {"Arn": BUS},
    }
    assert events.start_replay(ReplayName=name, **{**defaults, **members})["State"] == "STARTING"


def wait_for(events: Any, name: str, state: str) -> None:
    eventually(lambda: events.describe_replay(ReplayName=name)["State"] == state)


@pytest.mark.parametrize("flags", [(), ("--memory",)])
def test_a_replay_goes_by_event_time_minute_by_minute(serve: Serve, flags: tuple[str]) -> None:
    server = serve("--capture", *flags)
    events = server.client()
    events.create_archive(ArchiveName="a", EventSourceArn=BUS, EventPattern=SHOP)
    for seconds in (599, 600, 0, -1, 200, 70):
        put(events, {"s": seconds}, Time=START + timedelta(seconds=seconds))
    put(events, Source="bank", Time=START)
    eventually(lambda: events.describe_archive(ArchiveName="a")["EventCount"] == 6)
    rule(events, "wanted", InputPath="$.detail.s")
    rule(events, "other")
    replay(events, "p", Destination={"Arn": BUS, "FilterArns": [f"{ARN}:rule/wanted"]})
    wait_for(events, "p", "COMPLETED")
    assert [got["payload"] for got in server.captured(4)] == ["0", "70", "200", "599"]
    [listed] = events.list_replays(State="COMPLETED")["Replays"]
    assert listed["EventLastReplayedTime"] == START + timedelta(seconds=599)

    replay(events, "q")
    assert len(server.captured(4, rule="other")) == 4
    put(events)
    # The replayed events came before this one, so the archive would have them by now.
    eventually(lambda: events.describe_archive(ArchiveName="a")["EventCount"] > 6)
    assert events.describe_archive(ArchiveName="a")["EventCount"] == 7


def test_an_archive_is_a_managed_rule_and_gives_its_disk_back(server: Server, events: Any) -> None:
    events.create_archive(ArchiveName="a", EventSourceArn=BUS, RetentionDays=3)
    with refused("ResourceAlreadyExistsException", "Archive a already exists."):
        events.create_archive(ArchiveName="a", EventSourceArn=BUS)
    with refused("InvalidEventPatternException"):
        events.update_archive(ArchiveName="a", EventPattern="[]")
    events.update_archive(ArchiveName="a", EventPattern=SHOP)
    [managed] = events.list_rules()["Rules"]
    assert managed["Name"] == "Events-Archive-a"
    assert managed["EventPattern"] == '{"source":["shop"],"replay-name":[{"exists":false}]}'
    with refused("ManagedRuleException"):
        events.disable_rule(Name=managed["Name"])

    lines = (json.dumps({"source": "shop", "pad": "x" * 1000}) + "\n") * 20_000
    server.http("POST", "/buses/default/events", lines.encode())
    eventually(lambda: events.describe_archive(ArchiveName="a")["EventCount"] == 20_000)
    server.stop()
    server.start()
    [listed] = events.list_archives(EventSourceArn=BUS)["Archives"]
    assert (listed["EventCount"], listed["RetentionDays"]) == (20_000, 3)
    assert listed["SizeBytes"] == server.metrics()["shiwake_stored_bytes"] > len(lines)
    events.delete_archive(ArchiveName="a")
    assert list(server.folder.glob(".shiwake/archives/*")) == events.list_rules()["Rules"] == []
    assert server.metrics()["shiwake_stored_bytes"] == 0


def test_bad_replays(events: Any) -> None:
    with refused("ResourceNotFoundException", "Archive a does not exist."):
        replay(events, "p")
    events.create_archive(ArchiveName="a", EventSourceArn=BUS)
    other = events.create_event_bus(Name="other")["EventBusArn"]
    with refused("ValidationException", "Cross event bus replay is not permitted."):
        replay(events, "p", Destination={"Arn": other})
    with refused("ValidationException", "EventStartTime must be before EventEndTime."):
        replay(events, "p", EventEndTime=START)
    with refused("ResourceNotFoundException", "Rule none does not exist"):
        replay(events, "p", Destination={"Arn": BUS, "FilterArns": [f"{ARN}:rule/none"]})
    replay(events, "p")
    with refused("ResourceAlreadyExistsException", "Replay p already exists."):
        replay(events, "p")
    wait_for(events, "p", "COMPLETED")
    with refused("IllegalStatusException"):
        events.cancel_replay(ReplayName="p")


def test_replays_wait_for_room_and_can_be_cancelled_or_resumed(
    serve: Serve, receiver: Receiver
) -> None:
    server = serve("--allow-private-targets")
    events = server.client()
    events.create_archive(ArchiveName="a", EventSourceArn=BUS)
    put(events, Time=START)
    eventually(lambda: events.describe_archive(ArchiveName="a")["EventCount"])
    rule(events, "r", api_destination(events, receiver.url))
    server.stop()
    server.start("--allow-private-targets", "--max-data", "1")
    for number in range(10):
        replay(events, f"p{number}")
    with refused("LimitExceededException"):
        replay(events, "p10")
    for number in range(1, 10):
        assert events.cancel_replay(ReplayName=f"p{number}")["State"] == "CANCELLING"
    wait_for(events, "p9", "CANCELLED")
    server.kill()
    server.start("--allow-private-targets")
    wait_for(events, "p0", "COMPLETED")
    assert json.loads(receiver.next().body)["replay-name"] == "p0"
    assert receiver.requests == []
