"""Schedules and scheduled rules in the server's files."""

import fcntl
import json
import os
import select
import signal
import subprocess
from pathlib import Path

from harness import BINARY, Serve, eventually, refused
from harness.schedules import TIME, VIRTUAL, advance, schedule
from harness.system import ROOT

DOCUMENT = f"""
schedules:
  - name: daily
    group: jobs
    expression: rate(1 day)
    target: {{ to: "file:out", input: "daily {TIME}" }}
  - name: secret
    expression: rate(1 day)
    enabled: false
    target: {{ to: "https://example.com/${{TOKEN}}" }}
rules:
  - name: noon
    schedule: cron(0 12 * * ? *)
    targets: [{{ to: "file:out", input_path: $.time }}]
"""

TEMPLATE = """
Parameters:
  Every: {Type: String}
Resources:
  Orders: {Type: AWS::Events::Rule, Properties: {EventPattern: {source: [shop]}}}
  Tick:
    Type: AWS::Events::Rule
    Properties:
      ScheduleExpression: !Sub rate(${Every})
      Targets: [{Id: t, Arn: !GetAtt Queue.Arn}]
  Queue: {Type: AWS::SQS::Queue}
"""


def run(folder: Path, *arguments: str) -> tuple[int, list[str]]:
    done = subprocess.run(
        [BINARY, *arguments], cwd=folder, input=b"", capture_output=True, timeout=60
    )
    return done.returncode, done.stderr.decode().splitlines()


def test_the_example(serve: Serve) -> None:
    server = serve("-r", str(ROOT / "examples/schedules.yaml"), "--memory", VIRTUAL)
    advance(server, "1mo")
    assert server.process.stdout
    lines = [json.loads(server.process.stdout.readline()) for _ in range(9)]
    assert lines.count({"warehouse": "north"}) == 5
    assert lines[-1] == {"job": "payroll", "for": "2026-03-31T07:00:00Z"}


def test_the_url_comes_before_what_is_due_at_once(tmp_path: Path) -> None:
    rule = {"name": "now", "schedule": "rate(1 day)", "targets": [{"to": "stdout:"}]}
    (tmp_path / "rules.json").write_text(json.dumps({"rules": [rule]}))
    command = [str(BINARY), "serve", "-r", "rules.json", "--memory", "--listen", "127.0.0.1:0"]
    # A full log holds the start up just before the URL, and gives the delivery time to overtake.
    log, writer = os.pipe()
    size = os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=writer) as server:
        try:
            assert server.stdout
            select.select([server.stdout], [], [], 1)
            os.read(log, size)
            assert server.stdout.readline().startswith(b"http://127.0.0.1:")
            assert json.loads(server.stdout.readline())["detail-type"] == "Scheduled Event"
        finally:
            server.kill()
            os.close(log)
            os.close(writer)


def test_they_keep_their_place_through_restarts_and_reloads(serve: Serve, tmp_path: Path) -> None:
    (tmp_path / "rules.yaml").write_text(DOCUMENT)
    server = serve("-r", "rules.yaml", VIRTUAL, "--capture", TOKEN="hunter2")

    def lines(by: str) -> list[str]:
        advance(server, by)
        found = (tmp_path / "out").read_text().splitlines()
        (tmp_path / "out").write_text("")
        return found

    assert lines("13h") == ["daily 2026-03-01T00:00:00Z", '"2026-03-01T12:00:00Z"']
    server.stop()
    server.start("-r", "rules.yaml", "--clock=virtual=2026-03-01T14:00:00Z", "--capture")
    assert lines("10h") == ["daily 2026-03-02T00:00:00Z"]

    api = server.client("scheduler")
    api.create_schedule(**schedule("mine", State="DISABLED"))
    listed = {it["Name"]: it["Target"]["Arn"] for it in api.list_schedules()["Schedules"]}
    assert list(listed) == ["mine", "secret", "daily"]
    assert listed["secret"] == "https://example.com"
    assert "hunter2" not in str(api.get_schedule(Name="secret"))
    assert server.client().describe_rule(Name="noon")["ScheduleExpression"] == "cron(0 12 * * ? *)"
    for call, arguments in [
        (api.delete_schedule, {"Name": "secret"}),
        (api.update_schedule, schedule("secret")),
        (api.delete_schedule_group, {"Name": "jobs"}),
    ]:
        with refused("ConflictException", "from a file", 409):
            call(**arguments)

    for text, line in [
        (DOCUMENT.replace("secret", "mine"), "the API has made a schedule of this name"),
        (DOCUMENT.split("  - name: secret")[0], " reloaded\n"),
    ]:
        (tmp_path / "rules.yaml").write_text(text)
        server.process.send_signal(signal.SIGHUP)
        eventually(lambda: line in server.log())  # noqa: B023
    assert lines("1d") == ["daily 2026-03-03T00:00:00Z"]
    assert len(api.list_schedules()["Schedules"]) == 2


def test_every_fault_is_reported_with_its_line(tmp_path: Path) -> None:
    (tmp_path / "bad.yaml").write_text("""schedules:
  - {name: a, expression: "0 9 * * 1", target: {to: "stdout:"}}
  - {name: b, expression: rate(1 day), timzone: UTC, target: {to: "stdout:"}}
  - {name: b, expression: rate(1 day), target: {to: "stdout:"}}
  - {name: c, expression: rate(1 day), target: {to: "bus:defualt"}}
rules:
  - {name: d, schedule: rate(1 days)}
  - {name: e, schedule: rate(1 day), bus: other}
""")
    status, messages = run(tmp_path, "serve", "-r", "bad.yaml", "--listen", "127.0.0.1:0")
    assert (status, len(messages)) == (2, 7), messages
    for start, end in [
        ('2: schedule "a": expression:', "did you mean cron(0 9 ? * MON *)?"),
        ('3: schedule "b": unknown key', 'did you mean "timezone"?'),
        ('4: schedule "b":', "already has this name, at bad.yaml:3"),
        ('5: schedule "c": there is no bus', 'did you mean "default"?'),
        ('7: rule "d": expression: unit:', "rate(1 day)"),
        ('8: rule "e":', "only a rule on the default bus can have a schedule"),
    ]:
        assert any(f"bad.yaml:{start}" in it and it.endswith(end) for it in messages), messages


def test_only_the_server_needs_what_a_templates_scheduled_rule_leaves_open(
    serve: Serve, tmp_path: Path
) -> None:
    (tmp_path / "stack.yaml").write_text(TEMPLATE)
    assert run(tmp_path, "match", "-r", "stack.yaml") == (0, [])
    status, messages = run(tmp_path, "serve", "-r", "stack.yaml", "--listen", "127.0.0.1:0")
    assert (status, "--param Every=VALUE" in messages[0]) == (2, True), messages

    values = ["--param", "Every=12 hours", "--param", "Queue.Arn=file:out"]
    advance(serve("-r", "stack.yaml", VIRTUAL, *values), "1d")
    events = map(json.loads, (tmp_path / "out").read_text().splitlines())
    assert [event["time"][8:13] for event in events] == ["01T00", "01T12", "02T00"]
