"""Where programs are, the environment that they get, and waiting for them."""

import os
import socket
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("SHIWAKE_BIN", ROOT / "target/debug/shiwake")).resolve()
TOOLS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "shiwake"

# Only a failing test waits this long, so it can allow for a loaded machine.
PATIENCE = 60.0

T = TypeVar("T")


def environment(**more: str) -> dict[str, str]:
    """An environment with dummy keys, and with nothing of the user's AWS settings or proxies."""
    return {
        **{name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR") if name in os.environ},
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        # Whatever a test has not pointed elsewhere goes to a closed port.
        "AWS_ENDPOINT_URL": "http://127.0.0.1:1",
        **more,
    }


def eventually(probe: Callable[[], T | None], seconds: float = PATIENCE) -> T:
    """The first true value that `probe` returns."""
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, f"still {found!r} after {seconds} s"
        time.sleep(0.02)
    return found


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
