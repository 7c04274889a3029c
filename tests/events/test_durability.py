"""Restarts, crashes, files and running out of room."""

import itertools
import json
import signal
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pytest
from botocore.exceptions import BotoCoreError, ClientError

from harness import Receiver, Serve, Server, eventually, free_port, refused
from harness.events import ARN, QUEUE, SHOP, api_destination, entry, plain, put, rule


def write_rules(folder: Path, *rules: dict[str, object]) -> None:
    (folder / "rules.jsonl").write_text("".join(json.dumps(each) + "\n" for each in rules))


def to_file(name: str, **members: object) -> dict[str, object]:
    return {"name": name, "pattern": SHOP, "targets": [{"to": f"file:{name}.jsonl"}], **members}


def ids_in(path: Path) -> set[str]:
    """A crash may have cut a line short."""
    lines = path.read_text().splitlines() if path.exists() else []
    return {json.loads(line)["id"] for line in lines if line.endswith("}}")}


def test_kill_9_under_load_loses_nothing_acknowledged(serve: Serve, tmp_path: Path) -> None:
    # The rate limit keeps most events undelivered at each kill.
    slow = {"id": "t", "to": "file:all.jsonl", "rate_limit": 50}
    write_rules(tmp_path, to_file("all", targets=[slow]))
    server = serve("-r", "rules.jsonl", "--capture")
    events = server.client()
    accepted: list[str] = []
    rules: list[str] = []
    numbers = itertools.count()

    def put_events() -> None:
        while True:
            reply = events.put_events(Entries=[entry({"pad": "x" * 500})] * 10)
            accepted.extend(each["EventId"] for each in reply["Entries"])

    def put_rules() -> None:
        for name in (f"r{number}" for number in numbers):
            events.put_rule(Name=name, EventPattern=json.dumps({"source": [name]}))
            events.put_targets(Rule=name, Targets=[{"Id": "t", "Arn": QUEUE}])
            rules.append(name)

    for round in range(1, 4):
        with ThreadPoolExecutor(4) as pool:
            clients = [pool.submit(work) for work in (put_events,) * 3 + (put_rules,)]
            eventually(lambda n=round: len(accepted) > 1500 * n and len(rules) > 10 * n)  # type: ignore[misc]
            server.kill()
        assert all(isinstance(each.exception(), BotoCoreError) for each in clients)
        assert set(accepted) - ids_in(tmp_path / "all.jsonl"), "the kill came too late to test"
        if round == 3:
            write_rules(tmp_path, to_file("all", targets=[{"id": "t", "to": "file:all.jsonl"}]))
        server.start()

    eventually(lambda: set(accepted) <= ids_in(tmp_path / "all.jsonl"))
    for name in rules:
        put(events, Source=name)
    assert [got["rule"] for got in server.captured(len(rules))] == rules
    assert server.dead_letters() == []
    eventually(lambda: server.metrics()["shiwake_stored_bytes"] == 0)


def test_every_kind_of_resource_survives(server: Server, events: Any, receiver: Receiver) -> None:
    bus = events.create_event_bus(Name="shop", Tags=[{"Key": "a", "Value": "1"}])["EventBusArn"]
    events.put_permission(EventBusName="shop", Policy="{}")
    rule(events, "r", api_destination(events, receiver.url), bus="shop", InputPath="$.detail")
    events.put_rule(Name="off", EventBusName="shop", EventPattern=SHOP, State="DISABLED")
    events.create_archive(ArchiveName="a", EventSourceArn=bus, Description="kept")
    events.create_partner_event_source(Name="aws.partner/a/b", Account="000000000000")
    events.put_rule(Name="gone", EventPattern=SHOP)
    events.delete_rule(Name="gone")

    def everything() -> list[dict[str, Any]]:
        replies = [
            events.list_event_buses(),
            events.list_tags_for_resource(ResourceARN=bus),
            events.list_rules(),
            events.list_rules(EventBusName="shop"),
            events.list_targets_by_rule(Rule="r", EventBusName="shop"),
            events.describe_connection(Name="hook"),
            events.list_api_destinations(),
            events.describe_archive(ArchiveName="a"),
            events.list_event_sources(),
        ]
        return [plain(reply) for reply in replies]

    before = everything()
    server.kill()
    server.start("--allow-private-targets")
    assert everything() == before
    put(events, {"n": 1}, EventBusName="shop")
    request = receiver.next()
    assert (request.body, request.headers["X-Key"]) == (b'{"n":1}', "hunter2")

    data = server.folder / ".shiwake"
    assert {stat.S_IMODE(path.stat().st_mode) & 0o77 for path in [data, *data.iterdir()]} == {0}
    second = server.command("serve", "--listen", "127.0.0.1:0")
    assert (second.returncode, "in use by another process" in second.stderr) == (2, True)


def test_memory_keeps_nothing(serve: Serve) -> None:
    server = serve("--memory", "--capture")
    events = server.client()
    rule(events, "r")
    put(events)
    assert server.stop() == 0
    server.start()
    assert events.list_rules()["Rules"] == []
    assert [path.name for path in server.folder.iterdir()] == ["log"]


def test_a_graceful_stop_keeps_what_is_undelivered(serve: Serve, receiver: Receiver) -> None:
    server = serve("--allow-private-targets", "--metrics-by-rule")
    events = server.client()
    rule(events, "r", api_destination(events, receiver.url))
    receiver.status = 503
    id = put(events)
    destination = f'{{destination="{receiver.url} (hook)"}}'
    for name in ("retries_total", "backlog_bytes", "backlog_oldest_seconds"):
        eventually(lambda series=f"shiwake_{name}{destination}": server.metrics().get(series))  # type: ignore[misc]
    assert server.metrics()['shiwake_rule_retries_total{bus="default",rule="r"}'] > 0
    eventually(lambda: "deliveries fail" in server.log())
    assert server.stop() == 0
    receiver.status, receiver.requests = 200, []
    server.start()
    assert json.loads(receiver.next().body)["id"] == id


def test_metrics_count_by_bus_destination_and_rule(serve: Serve) -> None:
    server = serve("--capture", "--metrics-by-rule")
    events = server.client()
    odd = 'arn:aws:ecs:::a"b\\c'
    rule(events, "a", odd)
    rule(events, "b", InputTransformer={"InputTemplate": '{"e":"<aws.events.event>"}'})
    events.put_events(Entries=[entry(), entry(), entry(Source="bank")])
    with refused("ResourceNotFoundException"):
        events.describe_rule(Name="none")
    expected = {
        'shiwake_events_total{bus="default"}': 3,
        'shiwake_matches_total{bus="default"}': 4,
        'shiwake_deliveries_total{destination="arn:aws:ecs:::a\\"b\\\\c"}': 2,
        f'shiwake_dead_letters_total{{destination="{QUEUE}"}}': 2,
        'shiwake_delivery_seconds_count{bus="default"}': 2,
        'shiwake_rule_matches_total{bus="default",rule="a"}': 2,
        'shiwake_rule_deliveries_total{bus="default",rule="a"}': 2,
        'shiwake_rule_dead_letters_total{bus="default",rule="b"}': 2,
        'shiwake_request_errors_total{api="events",code="ResourceNotFoundException"}': 1,
        'shiwake_request_seconds_count{api="events"}': 6,
        "shiwake_local_dead_letters_total": 2,
    }
    eventually(lambda: expected.items() <= server.metrics().items())


@pytest.mark.parametrize("flags", [(), ("--memory",)])
def test_a_full_server_throttles_and_recovers(serve: Serve, flags: tuple[str]) -> None:
    server = serve("--allow-private-targets", "--max-data", "2MiB", *flags)
    events = server.client()
    rule(events, "r", api_destination(events, f"http://127.0.0.1:{free_port()}"))

    def is_throttled() -> bool:
        try:
            put(events, {"pad": "x" * 500_000})
        except ClientError as error:
            assert error.response["Error"]["Code"] == "ThrottlingException"  # noqa: PT017
            return True
        return False

    eventually(is_throttled)
    eventually(lambda: is_throttled() and server.http("GET", "/ready").status == 503)
    assert server.http("GET", "/health").status == 200
    receiver = Receiver()
    events.update_api_destination(Name="hook", InvocationEndpoint=receiver.url)
    eventually(lambda: server.http("GET", "/ready").status == 200)
    receiver.close()


def hang_up(server: Server, awaited: str) -> None:
    before = server.log().count(awaited)
    server.process.send_signal(signal.SIGHUP)
    eventually(lambda: server.log().count(awaited) > before)


def test_files_are_read_only_and_reloaded_as_a_whole(serve: Serve, tmp_path: Path) -> None:
    hook = {"id": "hook", "to": "http://user:hunter2@127.0.0.1:1/hunter2"}
    write_rules(tmp_path, to_file("old"), to_file("off", bus="shop", enabled=False, targets=[hook]))
    server = serve("-r", "rules.jsonl", "--capture")
    events = server.client()
    assert events.describe_rule(Name="old")["ManagedBy"] == "shiwake.files"
    listed = events.list_targets_by_rule(Rule="off", EventBusName="shop")["Targets"]
    assert listed == [{"Id": "hook", "Arn": "http://127.0.0.1:1"}]
    changes: list[tuple[Any, dict[str, Any]]] = [
        (events.put_rule, {"Name": "old", "EventPattern": SHOP}),
        (events.disable_rule, {"Name": "old"}),
        (events.delete_rule, {"Name": "old", "Force": True}),
        (events.put_targets, {"Rule": "old", "Targets": [{"Id": "t", "Arn": QUEUE}]}),
        (events.remove_targets, {"Rule": "old", "Ids": ["t"]}),
        (events.untag_resource, {"ResourceARN": f"{ARN}:rule/old", "TagKeys": ["a"]}),
        (events.delete_event_bus, {"Name": "shop"}),
    ]
    for call, members in changes:
        with refused("ManagedRuleException", "SIGHUP"):
            call(**members)
    rule(events, "own")
    rule(events, "guest", bus="shop")
    events.create_event_bus(Name="taken")

    bad_files = {
        "a value needs [ ]": to_file("bad", pattern='{"a":1}'),
        "the API has made a rule": to_file("own"),
        "the API has made a bus": to_file("r", bus="taken"),
    }
    for problem, bad in bad_files.items():
        write_rules(tmp_path, to_file("new"), to_file("r", bus="fresh"), bad)
        hang_up(server, "not reloaded")
        assert problem in server.log()
    first = put(events)
    assert events.put_events(Entries=[entry(EventBusName="fresh")])["FailedEntryCount"] == 1
    eventually(lambda: ids_in(tmp_path / "old.jsonl") == {first})

    write_rules(tmp_path, to_file("new"))
    hang_up(server, "INFO reloaded")
    second = put(events)
    eventually(lambda: ids_in(tmp_path / "new.jsonl") == {second})
    assert ids_in(tmp_path / "old.jsonl") == {first}

    server.stop()
    write_rules(tmp_path, to_file("own"))
    clash = server.command("serve", "--listen", "127.0.0.1:0", "-r", "rules.jsonl")
    assert (clash.returncode, "rules.jsonl:1" in clash.stderr) == (2, True)
    # Nothing of the files was stored, but a bus stays for the rules that the API put on it.
    server.start("--capture")
    assert [each["Name"] for each in events.list_rules()["Rules"]] == ["own"]
    put(events, EventBusName="shop")
    assert server.captured(1)[0]["rule"] == "guest"
