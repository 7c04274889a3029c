"""The manual's container and Kafka deployments, with their addresses moved to loopback.

Its Terraform provider is the one that `harness.Tofu` uses.
"""

import json
import re
import shlex
import subprocess
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from harness import BINARY, TOOLS, Serve, environment, eventually, refused
from harness.kafka import Topic
from harness.manual import blocks
from harness.system import PATIENCE


def test_the_containers_reach_each_other(serve: Serve, tmp_path: Path) -> None:
    """Compose resolves the file, and the server runs here as it would in its container."""
    [file] = [block for block in blocks("yaml").values() if block.startswith("services:")]
    (tmp_path / "compose.yaml").write_text(file)
    resolved = subprocess.check_output(
        [TOOLS / "compose/bin/docker-compose", "-p", "manual", "config", "--format=json"],
        cwd=tmp_path,
        env=environment(EVENTS_SECRET="hunter2"),
        timeout=PATIENCE,
    )
    services = json.loads(resolved)["services"]
    app = services["app"]["environment"]
    address = urlsplit(app["AWS_ENDPOINT_URL_EVENTBRIDGE"])
    container = services[address.hostname]
    mounts = {volume["target"]: volume["source"] for volume in container["volumes"]}
    program, command, listen, socket, *flags = [mounts.get(it, it) for it in container["command"]]
    assert program == str(tmp_path / "target/release/shiwake")
    assert (command, listen, socket) == ("serve", "--listen", f"0.0.0.0:{address.port}")
    assert flags[flags.index("--data") + 1] in mounts.values()
    server = serve(*flags, **container["environment"])

    def client(secret: str) -> Any:
        events = server.client(key=app["AWS_ACCESS_KEY_ID"], secret=secret)
        events.meta.events.register(
            "before-sign", lambda request, **_: request.headers.add_header("Host", address.netloc)
        )
        return events

    client(app["AWS_SECRET_ACCESS_KEY"]).create_event_bus(Name="shop")
    server.stop()
    server.start()
    assert client(app["AWS_SECRET_ACCESS_KEY"]).describe_event_bus(Name="shop")["Name"] == "shop"
    with refused("InvalidSignatureException"):
        client("another").list_event_buses()


def test_a_member_of_a_kafka_group_routes_its_topic(tmp_path: Path) -> None:
    [command] = [block for block in blocks("sh").values() if "--from kafka://" in block]
    topic, out = Topic(tmp_path, partitions=2), tmp_path / "out"
    topic.put(range(10))
    rule = "{name: all, all_events: true, targets: [{to: 'file:out'}]}"
    (tmp_path / "rules.yaml").write_text(f"rules: [{rule}]")
    out.touch()
    command = re.sub(r"kafka://\S+", topic.url, command).replace("/var/lib/", "")
    program, *arguments = shlex.split(command)
    assert program == BINARY.name
    with subprocess.Popen([BINARY, *arguments], cwd=tmp_path, env=environment()) as member:
        try:
            eventually(lambda: out.read_text().count("\n") >= 10)
        finally:
            member.terminate()
    assert member.returncode == 0
    assert {json.loads(line)["n"] for line in out.read_text().splitlines()} == set(range(10))
