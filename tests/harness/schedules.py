"""Making schedules and moving the virtual clock, in few words."""

import json
from typing import Any

from harness.server import Server

START = "2026-03-01T00:00:00Z"
VIRTUAL = f"--clock=virtual={START}"
ROLE = "arn:aws:iam::000000000000:role/scheduler"
QUEUE = "arn:aws:sqs:us-east-1:000000000000:jobs"
TIME = "<aws.scheduler.scheduled-time>"


def target(arn: str = QUEUE, **members: Any) -> dict[str, Any]:
    return {"Arn": arn, "RoleArn": ROLE, **members}


def schedule(name: str, expression: str = "rate(1 hour)", **members: Any) -> dict[str, Any]:
    """The arguments of `create_schedule`. By default it sends its name and its scheduled time."""
    return {
        "Name": name,
        "ScheduleExpression": expression,
        "FlexibleTimeWindow": {"Mode": "OFF"},
        "Target": target(Input=f"{name} {TIME}"),
        **members,
    }


def advance(server: Server, *how: str) -> Any:
    """Runs `shiwake clock advance`, and returns what it prints."""
    done = server.command("clock", "advance", *how, "--endpoint", server.url)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def payloads(server: Server, count: int = 0) -> list[str]:
    """What has been captured since the last call, once there are `count` deliveries."""
    found = [delivery["payload"] for delivery in server.captured(count)]
    server.http("DELETE", "/captured")
    return found
