"""`shiwake route --from kafka://…` as a consumer group, on tansu."""

import json
import re
import subprocess
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness import BINARY, environment, eventually
from harness.kafka import Topic

RULES = json.dumps({"name": "all", "all_events": True, "targets": [{"to": "file:out"}]})


class Member:
    """One of the identical processes, in a folder of its own."""

    def __init__(self, folder: Path, topic: Topic) -> None:
        self.folder = folder
        folder.mkdir()
        (folder / "rules.json").write_text(RULES)
        (folder / "out").touch()
        (folder / "kafka").write_text("# A quick takeover\nsession.timeout.ms = 6000\n")
        flags = ["--from", topic.url, "--group", topic.name, "--kafka-config", "kafka"]
        command = [str(BINARY), "route", "-r", "rules.json", *flags, "-Xheartbeat.interval.ms=500"]
        with (folder / "log").open("w") as log:
            self.process = subprocess.Popen(command, cwd=folder, env=environment(), stderr=log)

    def partitions(self) -> list[int]:
        said = re.findall(r"reading partitions (.*)", (self.folder / "log").read_text())
        return list(json.loads(said[-1])) if said else []

    def numbers(self) -> list[int]:
        whole_lines = (self.folder / "out").read_text().split("\n")[:-1]
        return [json.loads(line)["n"] for line in whole_lines]


@contextmanager
def under_load(topic: Topic, sent: list[int]) -> Iterator[None]:
    """Writes up to 200 events a second, which this broker can serve."""
    done = threading.Event()
    with subprocess.Popen(topic.producer, stdin=subprocess.PIPE, env=environment()) as producer:

        def write() -> None:
            assert producer.stdin
            while not done.wait(0.1):
                numbers = range(len(sent), len(sent) + 20)
                producer.stdin.write(b"".join(b'{"n":%d}\n' % n for n in numbers))
                producer.stdin.flush()
                sent.extend(numbers)

        writer = threading.Thread(target=write)
        writer.start()
        try:
            yield
        finally:
            done.set()
            writer.join()
    assert producer.returncode == 0


def test_every_event_arrives_while_members_die_and_join(tmp_path: Path) -> None:
    topic, members = Topic(tmp_path, partitions=6), list[Member]()
    sent: list[int] = []

    def are_at_work(alive: list[Member]) -> bool:
        shares = sorted(partition for member in alive for partition in member.partitions())
        return shares == list(range(6)) and all(it.partitions() and it.numbers() for it in alive)

    def arrived() -> list[int]:
        return [number for member in members for number in member.numbers()]

    with ExitStack() as cleanup:

        def join() -> None:
            members.append(Member(tmp_path / f"member-{len(members)}", topic))
            cleanup.enter_context(members[-1].process)
            cleanup.callback(members[-1].process.kill)

        with under_load(topic, sent):
            for _ in range(3):
                join()
            eventually(lambda: are_at_work(members))
            members[0].process.kill()
            join()
            eventually(lambda: are_at_work(members[1:]))
        eventually(lambda: set(arrived()) == set(sent))
        for member in members[1:]:
            member.process.terminate()
        assert [member.process.wait() for member in members[1:]] == [0, 0, 0]
    print(f"{len(sent)} events, {len(arrived()) - len(sent)} duplicates")


def test_bad_flags_are_refused(tmp_path: Path) -> None:
    (tmp_path / "rules.json").write_text(RULES.replace("file:out", "kafka://127.0.0.1:1/loop"))
    (tmp_path / "kafka").write_text("hunter2\n")
    topic = "--group g --from kafka://127.0.0.1:1/t"
    for flags, message in {
        "--from kafka://127.0.0.1:1/t": "--group <NAME>",
        "--group g --from 127.0.0.1:1": "from: expected kafka://BROKERS/TOPIC",
        "--group g --from kafka://127.0.0.1:1/loop": "is also a target",
        f"{topic} events.jsonl": "cannot be used with",
        f"{topic} -X enable.auto.commit=false": '"enable.auto.commit" cannot be set',
        f"{topic} --kafka-config kafka": "kafka: line 1: expected NAME=VALUE",
    }.items():
        command = [str(BINARY), "route", "-r", "rules.json", *flags.split()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
        assert (done.returncode, message in done.stderr) == (2, True), done.stderr
