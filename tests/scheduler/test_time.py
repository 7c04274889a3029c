"""The virtual clock, scheduled rules, crashes, and steps of the system's clock."""

import json
from pathlib import Path

from harness import Serve, Server, eventually, refused
from harness.schedules import QUEUE, START, VIRTUAL, advance, payloads, schedule


def test_a_month_in_one_command(serve: Serve) -> None:
    server = serve("--capture", VIRTUAL)
    api = server.client("scheduler")
    payday = schedule("payday", "cron(0 9 LW * ? *)", ScheduleExpressionTimezone="Europe/Berlin")
    api.create_schedule(**payday)
    api.create_schedule(**schedule("friday", "cron(0 12 ? * FRI#2 *)"))
    api.create_schedule(**schedule("once", "at(2026-03-20T00:00)", ActionAfterCompletion="DELETE"))

    assert advance(server, "1mo") == {"now": "2026-04-01T00:00:00Z", "fires": 3}
    assert payloads(server) == [
        "friday 2026-03-13T12:00:00Z",
        "once 2026-03-20T00:00:00Z",
        "payday 2026-03-31T07:00:00Z",
    ]
    assert [it["Name"] for it in api.list_schedules()["Schedules"]] == ["friday", "payday"]
    assert advance(server, "--to", "2026-04-10T12:00:00Z")["fires"] == 1
    shown = server.command("clock", "--endpoint", server.url)
    assert shown.stdout == '{"now":"2026-04-10T12:00:00Z"}\n'

    for how, message in [(["--to", START], "does not go back"), (["soon"], "such as 90s")]:
        done = server.command("clock", "advance", *how, "--endpoint", server.url)
        assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_the_real_clock_cannot_be_moved(server: Server) -> None:
    reply = server.http("POST", "/clock/advance", b'{"by":"1d"}')
    assert reply.error == server.http("POST", "/no/such/path").error
    done = server.command("clock", "advance", "1d", "--endpoint", server.url)
    assert (done.returncode, "start it with --clock virtual" in done.stderr) == (2, True)


def test_with_keys_the_clock_needs_the_token(serve: Serve) -> None:
    server = serve(VIRTUAL, SHIWAKE_KEYS="id:secret", SHIWAKE_TOKEN="token")
    assert server.http("POST", "/clock/advance", b'{"by":"1d"}').status in (401, 403)
    assert advance(server, "1s")["now"] == "2026-03-01T00:00:01Z"


def test_a_scheduled_rule(serve: Serve) -> None:
    server = serve("--capture", VIRTUAL)
    events = server.client()
    with refused("ValidationException", "Parameter ScheduleExpression is not valid."):
        events.put_rule(Name="r", ScheduleExpression="rate(1 hours)")
    events.put_rule(Name="never", ScheduleExpression="cron(0 0 31 2 ? *)")
    events.put_rule(Name="other", EventPattern='{"source":["aws.events"]}')
    events.put_rule(Name="r", ScheduleExpression="rate(1 hour)")
    for rule in ("other", "r"):
        events.put_targets(Rule=rule, Targets=[{"Id": "t", "Arn": QUEUE, "InputPath": "$.time"}])

    def hours(by: str) -> list[str]:
        advance(server, by)
        return [json.loads(time)[11:16] for time in payloads(server)]

    assert hours("90m") == ["00:00", "01:00"]
    events.put_rule(Name="r", ScheduleExpression="rate(1 hour)", Description="the same times")
    assert hours("30m") == ["02:00"]
    events.disable_rule(Name="r")
    assert hours("135m") == []
    events.enable_rule(Name="r")
    assert hours("1h") == ["04:15", "05:15"]

    server.stop()
    server.start("--capture", "--clock=virtual=2026-03-01T08:00:00Z")
    assert hours("15m") == ["07:15", "08:15"]
    events.remove_targets(Rule="r", Ids=["t"])
    events.delete_rule(Name="r")
    assert advance(server, "1d")["fires"] == 0


def test_after_a_kill_and_downtime_nothing_due_is_lost(serve: Serve) -> None:
    server = serve("--capture", VIRTUAL)
    api = server.client("scheduler")
    api.create_schedule(**schedule("hourly", "cron(0 * * * ? *)"))
    api.create_schedule(**schedule("stale", "cron(0 0 2 * ? *)"))
    api.create_schedule(**schedule("off", "at(2026-03-02T00:00)", State="DISABLED"))
    times = [f"2026-03-02T00:00:{second:02}" for second in range(50)]
    for name, time in enumerate(times):
        api.create_schedule(**schedule(str(name), f"at({time})", ActionAfterCompletion="DELETE"))
    server.kill()

    server.start("--capture", "--clock=virtual=2026-03-09T10:30:00Z")
    advance(server, "0s")
    expected = [f"{name} {time}Z" for name, time in enumerate(times)]
    assert sorted(payloads(server)) == sorted([*expected, "hourly 2026-03-09T10:00:00Z"])
    assert len(api.list_schedules()["Schedules"]) == 3
    server.stop()
    server.start()
    advance(server, "30m")
    assert payloads(server) == ["hourly 2026-03-09T11:00:00Z"]


def test_a_kill_in_the_middle_of_firing_loses_none(serve: Serve, tmp_path: Path) -> None:
    count, out = 5000, tmp_path / "out"
    schedules = [
        {"name": f"s{n}", "expression": "at(2020-01-01T00:00)", "target": {"to": "file:out"}}
        for n in range(count)
    ]
    (tmp_path / "rules.json").write_text(json.dumps({"schedules": schedules}, indent=1))
    server = serve("-r", "rules.json", VIRTUAL)
    eventually(out.exists)
    server.kill()
    server.start()
    advance(server, "0s")
    lines = (line for line in out.read_text().splitlines() if line.endswith('"{}"}'))
    fires = {(event["resources"][0], event["id"]) for event in map(json.loads, lines)}
    assert len(fires) == len(dict(fires)) == count


def test_steps_of_the_systems_clock(serve: Serve, tmp_path: Path) -> None:
    """libfaketime shows the server a clock that steps, and leaves its sleeps alone."""
    setting = tmp_path / "time"

    def step_to(time: str) -> None:
        (tmp_path / "next").write_text(f"@{time}")
        (tmp_path / "next").replace(setting)

    step_to("2026-03-01 00:30:00")
    server = serve(
        "--capture",
        LD_PRELOAD=str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))),
        FAKETIME_TIMESTAMP_FILE=str(setting),
        FAKETIME_NO_CACHE="1",
        FAKETIME_DONT_FAKE_MONOTONIC="1",
    )
    server.client("scheduler").create_schedule(**schedule("s", "cron(0 * * * ? *)"))
    step_to("2026-03-01 01:10:00")
    assert payloads(server, 1) == ["s 2026-03-01T01:00:00Z"]
    step_to("2026-03-01 00:59:59")
    eventually(lambda: "stepped back" in server.log())
    step_to("2027-03-01 00:10:00")
    assert payloads(server, 1) == ["s 2027-03-01T00:00:00Z"]
    step_to("2026-03-01 02:00:30")
    eventually(lambda: server.log().count("stepped back") == 2)
    step_to("2026-03-01 03:00:30")
    assert payloads(server, 1) == ["s 2026-03-01T03:00:00Z"]
