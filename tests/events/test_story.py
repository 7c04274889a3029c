"""The main story, from each of AWS's clients."""

import json
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from harness import Aws, Serve, Server, Tofu, environment, eventually
from harness.events import ARN, QUEUE, SHOP, entry

HERE = Path(__file__).parent


def test_boto3_routes_to_five_queues_then_archives_and_replays(serve: Serve, moto: Aws) -> None:
    events = serve("--aws-endpoint", f"sqs={moto.url}").client()
    bus = events.create_event_bus(Name="shop")["EventBusArn"]
    archive = events.create_archive(ArchiveName="all", EventSourceArn=bus)["ArchiveArn"]
    big = '{"detail":{"total":[{"numeric":[">",100]}]}}'
    rule = events.put_rule(Name="big", EventBusName="shop", EventPattern=big)["RuleArn"]
    template = {"InputPathsMap": {"t": "$.detail.total"}, "InputTemplate": '{"sum":<t>}'}
    settings: list[dict[str, Any]] = [
        {},
        {"Input": '{"ping":true}'},
        {"InputPath": "$.detail"},
        {"InputTransformer": template},
        {"SqsParameters": {"MessageGroupId": "orders"}},
    ]
    queues = [moto.queue(fifo="SqsParameters" in each) for each in settings]
    targets = [{"Id": f"t{n}", "Arn": queues[n].arn, **each} for n, each in enumerate(settings)]
    events.put_targets(Rule="big", EventBusName="shop", Targets=targets)
    small = moto.queue()
    events.put_rule(Name="small", EventBusName="shop", EventPattern='{"detail":{"total":[5]}}')
    events.put_targets(Rule="small", EventBusName="shop", Targets=[{"Id": "t", "Arn": small.arn}])

    time = datetime(2026, 3, 9, 8, 15, 30, 900_000, UTC)
    entries = [entry({"total": n}, EventBusName="shop", Time=time) for n in (250, 5)]
    ids = [each["EventId"] for each in events.put_events(Entries=entries)["Entries"]]
    envelope = (
        '{"version":"0","id":"%s","detail-type":"Order","source":"shop","account":"000000000000",'
        '"time":"2026-03-09T08:15:30Z","region":"us-east-1",%s"resources":[],'
        '"detail":{"total":250}}'
    )
    whole = envelope % (ids[0], "")
    expected = [whole, '{"ping":true}', '{"total":250}', '{"sum":250}', whole]
    assert [queue.bodies(1) for queue in queues] == [[body] for body in expected]
    assert [json.loads(body)["id"] for body in small.bodies(1)] == [ids[1]]

    events.start_replay(
        ReplayName="again",
        EventSourceArn=archive,
        EventStartTime=datetime(2026, 3, 9, tzinfo=UTC),
        EventEndTime=datetime(2026, 3, 10, tzinfo=UTC),
        Destination={"Arn": bus, "FilterArns": [rule]},
    )
    [replayed] = queues[0].bodies(1)
    new_id = json.loads(replayed)["id"]
    assert new_id != ids[0]
    assert replayed == envelope % (new_id, '"replay-name":"again",')
    eventually(lambda: events.describe_replay(ReplayName="again")["State"] == "COMPLETED")
    assert events.describe_archive(ArchiveName="all")["EventCount"] == 2


def test_the_aws_cli(serve: Serve) -> None:
    server = serve("--capture", SHIWAKE_KEYS="test:test", SHIWAKE_TOKEN="token")

    def aws(*arguments: str) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-m", "awscli", "events", *arguments]
        env = environment(AWS_ENDPOINT_URL=server.url)
        return subprocess.run(command, env=env, capture_output=True, text=True)

    for name in ("a", "b"):
        aws("put-rule", "--name", name, "--event-pattern", SHOP).check_returncode()
    aws("put-targets", "--rule", "a", "--targets", f"Id=t,Arn={QUEUE}").check_returncode()
    paged = json.loads(aws("list-rules", "--page-size", "1").stdout)
    assert [rule["Arn"] for rule in paged["Rules"]] == [f"{ARN}:rule/a", f"{ARN}:rule/b"]
    [put] = json.loads(aws("put-events", "--entries", json.dumps([entry()])).stdout)["Entries"]
    bearer = {"Authorization": "Bearer token"}
    [got] = server.http("GET", "/captured?count=1&wait=60", headers=bearer).json()["deliveries"]
    assert got["event_id"] == put["EventId"]
    assert "(ValidationException)" in aws("delete-rule", "--name", "a").stderr


def test_the_javascript_sdk(serve: Serve) -> None:
    server = serve("--capture", SHIWAKE_KEYS="test:test", SHIWAKE_TOKEN="token")
    env = environment(AWS_ENDPOINT_URL=server.url, SHIWAKE_TOKEN="token")
    done = subprocess.run(["node", HERE / "story.mjs"], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "done\n"), done.stderr


def test_opentofu_applies_plans_no_change_and_destroys(server: Server, events: Any) -> None:
    tofu = Tofu(server.folder, server.url)
    tofu.apply((HERE / "main.tf").read_text())
    events.put_events(Entries=[entry({"total": 250}, EventBusName="shop")])
    assert server.captured(1, target="queue")[0]["payload"] == '{"sum":250}'
    assert server.captured(1, target="hook")[0]["path"] == ["250"]
    tofu.destroy()
    assert [bus["Name"] for bus in events.list_event_buses()["EventBuses"]] == ["default"]
    assert events.list_connections()["Connections"] == events.list_archives()["Archives"] == []
