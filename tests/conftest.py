"""Fixtures. SHIWAKE_BIN names the binary; the default is target/debug/shiwake."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest

pytest.register_assert_rewrite("harness")

from harness import Aws, Receiver, Serve, Server, environment, eventually, free_port  # noqa: E402


@pytest.fixture
def serve(tmp_path: Path) -> Iterator[Serve]:
    """Starts servers in the test's `tmp_path`: `serve("--capture", SHIWAKE_LOG="debug")`."""
    servers: list[Server] = []

    def start(*flags: str, **env: str) -> Server:
        servers.append(Server(tmp_path, flags, env))
        return servers[-1]

    yield start
    for server in servers:
        if server.process.returncode is None:
            server.kill()
        print(server.log())
        assert "panicked" not in server.log()


@pytest.fixture
def server(serve: Serve) -> Server:
    """A server that stores its data, and captures."""
    return serve("--capture")


@pytest.fixture
def events(server: Server) -> Any:
    return server.client("events")


@pytest.fixture
def receiver() -> Iterator[Receiver]:
    with closing(Receiver()) as started:
        yield started


@pytest.fixture(scope="session")
def moto() -> Iterator[Aws]:
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]

    def is_listening() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=environment(), stdout=quiet, stderr=quiet) as process:
        try:
            eventually(is_listening)
            yield Aws(f"http://127.0.0.1:{port}")
        finally:
            process.kill()


@pytest.fixture(scope="session")
def ministack() -> Aws:
    """The one that `source .ci/services` has started."""
    return Aws(os.environ["SHIWAKE_TEST_AWS"])
