"""Topics on the tansu broker that `source .ci/services` has started."""

import json
import os
import subprocess
import uuid
from collections.abc import Iterable
from pathlib import Path

from harness.system import BINARY, PATIENCE, TOOLS, environment


class Topic:
    """A new topic. `shiwake route`, run in `folder`, is its producer."""

    def __init__(self, folder: Path, partitions: int) -> None:
        self.broker, self.name = os.environ["SHIWAKE_TEST_KAFKA"], f"topic-{uuid.uuid4()}"
        self.url = f"kafka://{self.broker}/{self.name}"
        flags = [f"--broker=tcp://{self.broker}", f"--partitions={partitions}"]
        create = [str(TOOLS / "tansu/bin/tansu"), "topic", "create", *flags, self.name]
        subprocess.run(create, check=True, capture_output=True, timeout=PATIENCE)
        rules, target = folder / f"{self.name}.json", {"to": self.url, "kafka": {"key": "$.n"}}
        rules.write_text(json.dumps({"name": "all", "all_events": True, "targets": [target]}))
        self.producer = [str(BINARY), "route", f"--rules={rules}", f"--data={folder / self.name}"]

    def put(self, numbers: Iterable[int]) -> None:
        """Writes `{"n": N}` for each, with N as its key."""
        lines = "".join(json.dumps({"n": n}) + "\n" for n in numbers).encode()
        subprocess.run(self.producer, input=lines, env=environment(), check=True, timeout=PATIENCE)
