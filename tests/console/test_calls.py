"""The calls behind the page: who may make them, and their bounds."""

import http.client
import json
import socket
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import pytest

from harness import Serve, Server, eventually

CALLS = ["buses", "tail", "tail/filter", "explain", "why", "letters", "letters/redrive"]


def call(server: Server, name: str, **request: object) -> Any:
    return server.http("POST", f"/console/api/{name}", json.dumps(request).encode()).json()


@contextmanager
def tail(server: Server, **selection: object) -> Iterator[Iterator[Any]]:
    """Its lines. The first one says that it is watching, or why not."""
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)) as connection:
        connection.request("POST", "/console/api/tail", json.dumps(selection))
        yield map(json.loads, connection.getresponse())


def test_only_the_files_are_open(serve: Serve) -> None:
    server = serve(SHIWAKE_KEYS="id:secret", SHIWAKE_TOKEN="sesame")
    page = server.http("GET", "/console")
    assert page.status == 200
    assert "default-src 'none'; script-src 'self';" in page.headers["Content-Security-Policy"]
    assert server.http("GET", "/console", headers={"Host": "other.example"}).status == 403
    assert server.http("GET", "/console/../metrics").status == 403

    right = {"Authorization": "Bearer sesame"}
    refused = [{}, {"Authorization": "Bearer wrong"}, {**right, "Origin": "http://other.example"}]
    for name in CALLS:
        for headers in refused:
            assert server.http("POST", f"/console/api/{name}", headers=headers).status == 403
    assert server.http("POST", "/console/api/buses", headers=right).status == 200


def test_tails_are_limited_and_end_with_their_connection(server: Server) -> None:
    def first_line() -> Any:
        with tail(server) as lines:
            return next(lines)

    with ExitStack() as stack:
        assert all("tail" in next(stack.enter_context(tail(server))) for _ in range(8))
        assert "8 consoles are open" in first_line()["message"]
    eventually(lambda: "tail" in first_line())


def test_a_sample_is_bounded_and_loses_no_delivery(serve: Serve, tmp_path: Path) -> None:
    rule = {"name": "all", "all_events": True, "targets": [{"to": "file:out.jsonl"}]}
    (tmp_path / "rules.jsonl").write_text(json.dumps(rule))
    server = serve("-r", "rules.jsonl", "--metrics-by-rule")
    flood = "".join(f'{{"n":{n}}}\n' for n in range(20_000)).encode()
    with tail(server) as everything, tail(server, pattern='{"n":[19999]}') as narrow:
        next(everything), next(narrow)
        server.http("POST", "/buses/default/events", flood)

        shown: set[str] = set()
        delivered: set[str] = set()
        is_sampling = False
        while not (is_sampling and shown == delivered):
            line = next(everything)
            shown |= {event["id"] for event in line["events"]}
            delivered |= {step["id"] for step in line["progress"] if step["state"] == "delivered"}
            is_sampling |= line.get("pulse", {}).get("sampling", False)
        assert 500 <= len(shown) < 10_000
        found = next(line["events"] for line in narrow if line["events"])
        assert [event["event"]["text"] for event in found] == ['{"n":19999}']
    eventually(lambda: (tmp_path / "out.jsonl").read_bytes() == flood)
    assert server.metrics()['shiwake_rule_matches_total{bus="default",rule="all"}'] == 20_000


@pytest.fixture
def refusing_port() -> Iterator[int]:
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound.getsockname()[1]


def test_a_targets_secrets_are_not_shown(serve: Serve, tmp_path: Path, refusing_port: int) -> None:
    target = {
        "to": f"http://user:hunter2@127.0.0.1:{refusing_port}/hunter2?key=hunter2",
        "http": {"headers": {"X-Key": "hunter2"}},
        "retry": {"max_retries": 0},
    }
    rule = {"name": "hook", "all_events": True, "targets": [target]}
    (tmp_path / "rules.jsonl").write_text(json.dumps(rule))
    server = serve("-r", "rules.jsonl")
    with tail(server) as lines:
        seen = [next(lines)]
        server.http("POST", "/buses/default/events", b"{}")
        while not any(step["state"] == "dead" for step in seen[-1]["progress"]):
            seen.append(next(lines))
    letters = eventually(lambda: call(server, "letters")["letters"])
    for text in map(json.dumps, (seen, letters)):
        assert "127.0.0.1" in text
        assert "hunter2" not in text


def test_redrive_takes_only_what_was_selected(serve: Serve, tmp_path: Path) -> None:
    target = {"id": "t", "to": "file:wall/out.jsonl"}
    rules = [{"name": name, "all_events": True, "targets": [target]} for name in "ab"]
    (tmp_path / "rules.jsonl").write_text("\n".join(map(json.dumps, rules)))
    (tmp_path / "wall").touch()
    server = serve("-r", "rules.jsonl")
    slot = ["default", "a", "t"]

    server.http("POST", "/buses/default/events", b'{"n":1}')
    eventually(lambda: len(server.dead_letters()) == 2)
    seen = call(server, "letters", slot=slot)
    assert (seen["total"], seen["selected"]) == (2, 1)
    server.http("POST", "/buses/default/events", b'{"n":2}')
    eventually(lambda: len(server.dead_letters()) == 4)

    (tmp_path / "wall").unlink()
    assert call(server, "letters/redrive", slot=slot, newest=seen["newest"]) == {"redriven": 1}
    left = sorted((letter["rule"], letter["event"]["n"]) for letter in server.dead_letters())
    assert left == [("a", 2), ("b", 1), ("b", 2)]


def test_the_playground_speaks_the_servers_dialect(serve: Serve) -> None:
    trial = {"pattern": '{"a":[{"regex":"^b+$"}]}', "event": '{"a":"bb"}'}
    assert "patternFault" in call(serve("--memory"), "explain", **trial)
    extended = serve("--memory", "--dialect", "extended")
    assert call(extended, "explain", **trial)["explanation"]["matched"]
