"""The README and the pages in docs/, followed as a new user would."""

import gzip
import json
import re
import shutil
import subprocess
from pathlib import Path
from textwrap import indent

import pytest

from harness import BINARY, ROOT, environment, free_port
from harness.manual import USUAL_PORT, blocks

# These build the project, or run its tests or benchmarks. test_deployments.py runs the last.
NOT_RUN = re.compile(r"cargo (install|test)|\.ci/services|shiwake-benches|kafka://")

# Gives the server a free port, and stands in for the time that a user takes to type.
PRELUDE = r"""
set -o pipefail
trap 'kill $(jobs -p) 2>/dev/null; wait' EXIT
shiwake() {
    case $1 in
        serve) exec "$BINARY" "$@" --listen "127.0.0.1:$PORT" ;;
        clock) "$BINARY" "$@" --endpoint "http://127.0.0.1:$PORT" ;;
        *) "$BINARY" "$@" ;;
    esac
}
cargo() { while [[ $1 != -- ]]; do shift; done; shift; shiwake "$@"; }
tail() { cat "$2"; }
is_up() {
    curl -sfo /dev/null --retry 60 --retry-delay 1 --retry-all-errors "127.0.0.1:$PORT/ready"
}
"""


def each_block(language: str) -> pytest.MarkDecorator:
    found = blocks(language)
    return pytest.mark.parametrize("block", found.values(), ids=found)


def rule_lines(**patterns: object) -> str:
    return "".join(
        json.dumps({"name": name, "pattern": it}) + "\n" for name, it in patterns.items()
    )


@pytest.fixture
def folder(tmp_path: Path) -> Path:
    """A clone's examples, and the reader's own files that the pages speak of."""
    examples = shutil.copytree(ROOT / "examples", tmp_path / "examples")
    events = (examples / "events.jsonl").read_text()
    event = events.splitlines()[0]
    files = {
        "rules.jsonl": (examples / "rules.jsonl").read_text(),
        "rules.yaml": (examples / "routing.yaml").read_text(),
        "template.yaml": (examples / "template.yaml").read_text(),
        "bad.jsonl": rule_lines(s3={"source": "aws.s3"}) + '{"name":"big","patern":{}}\n',
        "old.jsonl": rule_lines(one={"n": [1]}, small={"n": [1, 2]}, never={"n": ["x"]}),
        "new.jsonl": rule_lines(one={"n": [1, 1]}, small={"n": [1, 2, 3]}),
        "yesterday.jsonl": '{"n":1}\n{"n":3}\n{"n":"x"}\n{"n":3}\n',
        "event.json": event,
        "app.jsonl": '{"level":"error"}\n',
        "entries.json": json.dumps([{"Source": "a", "DetailType": "b", "Detail": "{}"}]),
        "export/day.jsonl": events,
        "logs/2027/day.gz": events,
        "firehose/2027/01/part.gz": events.replace("\n", ""),
        "AWSLogs/2027/trail.json.gz": f'{{"Records":[{event}]}}',
        "events.jsonl.gz": '{}\n{}\n{"source":x}\n' + "{}\n" * 49_997,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        data = text.encode()
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return tmp_path


def follow(steps: list[tuple[str, str]], folder: Path) -> None:
    """Runs commands in one shell. Each must print what the page shows or, if nothing, succeed."""
    port, script = str(free_port()), [PRELUDE]
    commands = "\n".join(command for command, _ in steps)
    if re.search(r"^(curl|aws) ", commands, re.MULTILINE) and "shiwake serve" not in commands:
        rule = """aws events put-rule --name a --event-pattern '{"source":["aws.ec2"]}'"""
        reach = f"export AWS_ENDPOINT_URL=http://127.0.0.1:{port}"
        steps = [("shiwake serve &", ""), (reach, ""), (rule, ""), *steps]
    for number, (command, _) in enumerate(steps):
        command = command.replace(USUAL_PORT, port)
        if command.startswith("shiwake serve"):
            start = re.sub(r"\s*(&|#.*)$", "", command)
            script.append(f"kill $(jobs -p) 2>/dev/null; wait; {start} >{number}.out & is_up")
        else:
            script.append(f"{{ {command}\n}} &>{number}.out")
        script.append(f"echo $? >{number}.status")
    home = {"HOME": str(folder), "BINARY": str(BINARY), "PORT": port}
    bash = ["bash", "-c", "\n".join(script)]
    subprocess.run(bash, cwd=folder, env=environment(**home), input=b"", timeout=300, check=True)
    for number, (command, shown) in enumerate(steps):
        printed = (folder / f"{number}.out").read_text().replace(port, USUAL_PORT)
        if shown:
            assert printed.splitlines() == shown.splitlines(), command
        else:
            assert (folder / f"{number}.status").read_text() == "0\n", (command, printed)


@each_block("console")
def test_a_session_prints_what_is_shown(block: str, folder: Path) -> None:
    turns = block.replace("|\n> ", "| ").removeprefix("$ ").replace("\n$ ", "\n\0").split("\0")
    follow([(turn.partition("\n")[0], turn.partition("\n")[2]) for turn in turns], folder)


@each_block("sh")
def test_commands_succeed(block: str, folder: Path) -> None:
    commands = [line for line in block.splitlines() if not NOT_RUN.search(line)]
    if not commands:
        pytest.skip("it is a build, a test run or a benchmark, or needs brokers")
    follow([(command, "") for command in commands], folder)


@each_block("yaml")
def test_a_document_is_valid(block: str, folder: Path) -> None:
    if block.startswith("services:"):
        pytest.skip("test_deployments.py runs this one")
    check = "test" if "\ncases:" in block else "lint"
    if block.startswith("connection:"):
        block = "- to: https://example.com\n  http:\n" + indent(block, "    ")
    if block.startswith("- to:"):
        block = "rules:\n- name: a\n  all_events: true\n  targets:\n" + indent(block, "  ")
    (folder / "examples/page.yaml").write_text(block)
    follow([(f"shiwake {check} examples/page.yaml", "")], folder)


@each_block("rust")
def test_rust_is_part_of_a_doctest(block: str) -> None:
    if "fn main" in block:
        pytest.skip(".ci/packages builds and runs this one")
    tested = (ROOT / "crates/bus/src/lib.rs").read_text()
    assert [line for line in block.splitlines() if f"{line.strip()}\n" not in tested] == []
