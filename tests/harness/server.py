"""The real `shiwake serve`, in a folder of its own."""

import http.client
import json
import signal
import subprocess
from dataclasses import dataclass
from email.message import Message
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import urlencode, urlsplit

from harness.aws import client
from harness.system import BINARY, PATIENCE, environment


@dataclass
class Reply:
    status: int
    headers: Message
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)

    @property
    def error(self) -> tuple[int, str | None]:
        return self.status, self.headers["x-amzn-ErrorType"]


class Server:
    """Runs in `folder`, on a free port, with its data in `folder/.shiwake`."""

    def __init__(self, folder: Path, flags: tuple[str, ...], env: dict[str, str]) -> None:
        self.folder, self.flags, self.env = folder, flags, env
        self.port = 0
        self.start()

    def start(self, *flags: str) -> None:
        """Starts it, or starts it again on the same port and data. `flags` replace the old ones."""
        self.flags = flags or self.flags
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [BINARY, "serve", "--listen", f"127.0.0.1:{self.port}", *self.flags],
                cwd=self.folder,
                env=environment(**self.env),
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        assert self.process.stdout
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.log()
        self.port = urlsplit(self.url).port or 0

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        """Ends it, and returns its exit status."""
        self.process.send_signal(how)
        self.process.communicate(timeout=PATIENCE)
        return self.process.returncode

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    def log(self) -> str:
        return (self.folder / "log").read_text()

    def client(self, service: str = "events", **credentials: str) -> Any:
        return client(service, self.url, **credentials)

    def http(
        self, method: str, path: str, body: bytes = b"", headers: dict[str, str] | None = None
    ) -> Reply:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE + 5)
        try:
            connection.request(method, path, body, headers or {})
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read())
        finally:
            connection.close()

    def captured(self, count: int = 0, **filters: str) -> list[dict[str, Any]]:
        """What `--capture` has kept, once there are `count` deliveries."""
        query = urlencode({"count": count, "wait": int(PATIENCE), **filters})
        found: list[dict[str, Any]] = self.http("GET", f"/captured?{query}").json()["deliveries"]
        assert len(found) >= count, found
        return found

    def metrics(self) -> dict[str, float]:
        """Each series, such as `shiwake_events_total{bus="default"}`."""
        lines = self.http("GET", "/metrics").body.decode().splitlines()
        series = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name: float(value) for name, value in series}

    def command(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        """Runs another `shiwake` command beside it."""
        return subprocess.run(
            [BINARY, *arguments],
            cwd=self.folder,
            env=environment(**self.env),
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )

    def dead_letters(self) -> list[dict[str, Any]]:
        listing = self.command("dead-letters", "list").stdout
        return [json.loads(line) for line in listing.splitlines()]


class Serve(Protocol):
    """The `serve` fixture."""

    def __call__(self, *flags: str, **env: str) -> Server: ...
