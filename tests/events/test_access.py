"""Who may call, and what malformed, oversized and slow requests get."""

import json
import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from unittest import mock

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from harness import Serve, Server, eventually, refused
from harness.events import entry, put

PUT_EVENTS = {"X-Amz-Target": "AWSEvents.PutEvents"}
LIST_RULES = {"X-Amz-Target": "AWSEvents.ListRules"}
KEYS = {"SHIWAKE_KEYS": "first:one, test:test", "SHIWAKE_TOKEN": "token"}


def signed(
    server: Server,
    method: str,
    path: str,
    body: bytes = b"",
    headers: dict[str, str] | None = None,
    service: str = "events",
    skew: int = 0,
) -> dict[str, str]:
    request = AWSRequest(method, server.url + path, headers, body)
    now = datetime.now(UTC) + timedelta(minutes=skew)
    with mock.patch("botocore.auth.get_current_datetime", return_value=now):
        SigV4Auth(Credentials("test", "test"), service, "us-east-1").add_auth(request)
    return dict(request.headers)


def test_with_keys_each_request_must_be_signed(serve: Serve) -> None:
    server = serve(**KEYS)
    put(server.client(key="first", secret="one"))
    with refused("InvalidSignatureException", "does not match"):
        put(server.client(key="first", secret="test"))
    with refused("UnrecognizedClientException"):
        put(server.client(key="nobody"))

    def error(headers: dict[str, str], body: bytes = b"{}") -> str | None:
        return server.http("POST", "/", body, headers).error[1]

    def sign(**options: Any) -> dict[str, str]:
        return signed(server, "POST", "/", b"{}", LIST_RULES, **options)

    assert error(sign()) is error(sign(skew=4)) is error(sign(skew=-4)) is None
    other_call = {"X-Amz-Target": "AWSEvents.ListArchives"}
    wrong = [sign(skew=6), sign(skew=-6), sign(service="sqs"), sign() | other_call]
    assert {error(headers) for headers in wrong} == {"InvalidSignatureException"}
    assert error(sign(), b"{ }") == "InvalidSignatureException"
    unsigned_body = {**LIST_RULES, "X-Amz-Content-SHA256": "UNSIGNED-PAYLOAD"}
    assert error(signed(server, "POST", "/", b"{}", unsigned_body)) == "InvalidSignatureException"
    assert error(LIST_RULES) == "MissingAuthenticationTokenException"
    incomplete = [
        signed(server, "POST", "/", b"{}") | LIST_RULES,
        sign() | {"Authorization": "AWS4-HMAC-SHA256 Credential=test"},
        sign() | {"X-Amz-Date": "yesterday"},
        LIST_RULES | {"Authorization": "Bearer token"},
    ]
    assert {error(headers) for headers in incomplete} == {"IncompleteSignatureException"}


def test_the_rest_apis_are_signed_over_their_paths(serve: Serve) -> None:
    server = serve(**KEYS)
    for service, resource, code in [
        ("scheduler", "schedule-group/none", "ResourceNotFoundException"),
        ("pipes", "pipe/none", "NotFoundException"),
    ]:
        arn = f"arn:aws:{service}:us-east-1:000000000000:{resource}"
        names = ("ResourceArn", "TagKeys") if service == "scheduler" else ("resourceArn", "tagKeys")
        members = dict(zip(names, (arn, ["b c", "a+é/"]), strict=True))
        with refused(code, status=404):
            server.client(service).untag_resource(**members)
        with refused("InvalidSignatureException", status=403):
            server.client(service, secret="wrong").untag_resource(**members)


def test_our_own_paths_also_take_the_token(serve: Serve) -> None:
    server = serve("--capture", **KEYS)
    paths = [("POST", "/buses/default/events"), ("GET", "/metrics"), ("GET", "/captured?rule=a")]
    for method, path in paths:
        for headers, status in [
            ({}, 403),
            ({"Authorization": "Bearer toke"}, 403),
            ({"Authorization": "Bearer token"}, 200),
            (signed(server, method, path), 200),
        ]:
            assert server.http(method, path, headers=headers).status == status
    assert server.http("GET", "/health").status == server.http("GET", "/ready").status == 200


def test_unsafe_settings_refuse_the_start(server: Server) -> None:
    (server.folder / "keys").write_text("# ours\ngood:one\nhunter2\n")
    for flags, message in [
        (["--listen", "0.0.0.0:0"], "needs access keys"),
        (["--keys", "keys"], "keys: entry 3 is not of the form ID:SECRET"),
        (["--tls-cert", "none.pem", "--tls-key", "keys"], "none.pem"),
        (["--listen", f"127.0.0.1:{server.port}"], "cannot listen on"),
        (["--aws-endpoint", "sqss=http://127.0.0.1:1"], "the services are"),
    ]:
        done = server.command("serve", "--memory", *flags)
        assert (done.returncode, message in done.stderr) == (2, True), done.stderr
        assert "hunter2" not in done.stderr


def test_tls(serve: Serve, tmp_path: Path) -> None:
    certify = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=a"
    )
    certify += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(certify.split(), cwd=tmp_path, check=True, capture_output=True)
    server = serve("--tls-cert", "cert.pem", "--tls-key", "key.pem", **KEYS)
    assert server.url.startswith("https://")
    with connect(server, b"GET /health HTTP/1.1\r\n\r\n") as plain_text:
        assert not plain_text.recv(100).startswith(b"HTTP")
    put(server.client(ca=str(tmp_path / "cert.pem")))


def test_a_web_page_cannot_drive_it(serve: Serve) -> None:
    server = serve("--allow-host", "events.test")
    for headers, status in [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "EVENTS.test"}, 200),
        ({"Origin": server.url}, 200),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost.page.test"}, 403),
        ({"Host": "page.test", "Origin": "http://page.test"}, 403),
    ]:
        assert server.http("POST", "/buses/default/events", b"{}", headers).status == status
    assert server.metrics()['shiwake_events_total{bus="default"}'] == 4


def test_malformed_requests(server: Server, events: Any) -> None:
    deep = b'{"x":' + b"[" * 100_000 + b"]" * 100_000
    bodies = [b"{", b"[]", b"null", b"{} x", b'{"NamePrefix":"\xff"}', deep]
    cases = [(headers, body) for headers in (PUT_EVENTS, LIST_RULES) for body in bodies]
    cases += [(LIST_RULES, b'{"Limit":"1"}'), (PUT_EVENTS, deep + b"}")]
    wrongs: list[Any] = [
        {"Detail": {"a": 1}},
        {"Time": "today"},
        {"Time": 1e300},
        {"Resources": "a"},
    ]
    for wrong in wrongs:
        cases.append((PUT_EVENTS, json.dumps({"Entries": [entry(None, **wrong)]}).encode()))
    for headers, body in cases:
        reply = server.http("POST", "/", body, headers)
        assert reply.error == (400, "SerializationException"), (headers, body[:50])
        assert reply.json()["__type"] == "SerializationException"
        assert reply.headers["Content-Type"] == "application/x-amz-json-1.1"
        assert reply.headers["x-amzn-RequestId"]

    for method, path, headers in [
        ("POST", "/", {}),
        ("POST", "/", {"X-Amz-Target": "AmazonSQS.ListRules"}),
        ("GET", "/", {}),
        ("GET", "/nothing", {}),
    ]:
        assert server.http(method, path, b"", headers).error == (400, "UnknownOperationException")
    lenient = {"Entries": [entry(Time=None, Unknown=[{}], EventBusName=None)], "More": 1}
    reply = server.http("POST", "/", json.dumps(lenient).encode(), PUT_EVENTS)
    assert reply.json()["FailedEntryCount"] == 0
    with connect(server, b"\x00 not HTTP\r\n\r\n") as garbage:
        assert garbage.recv(100).startswith(b"HTTP/1.1 400")
    put(events)


def connect(server: Server, sent: bytes) -> socket.socket:
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    # The server may answer and hang up before it has read all.
    with suppress(ConnectionError):
        connection.sendall(sent)
    return connection


def head(*lines: str, path: str = "/") -> bytes:
    return "\r\n".join([f"POST {path} HTTP/1.1", "Host: localhost", *lines, "", ""]).encode()


def test_oversized_requests(server: Server, events: Any) -> None:
    too_large = (413, "RequestEntityTooLargeException")
    assert server.http("POST", "/", bytes(9 << 20), PUT_EVENTS).error == too_large
    chunk = b"900000\r\n" + bytes(9 << 20) + b"\r\n0\r\n\r\n"
    for request, status in [
        (head("Content-Length: 99999999999999", "Expect: 100-continue"), b"413"),
        (head("Content-Length: 99999999999999"), b"413"),
        (head("Transfer-Encoding: chunked") + chunk, b"413"),
        (head("Long: " + "x" * 200_000), b"431"),
    ]:
        with connect(server, request) as connection:
            assert connection.recv(100).split()[1] == status
    put(events)


def test_slow_requests_time_out_while_others_go_on(serve: Serve) -> None:
    server = serve("--request-timeout", "2")
    with (
        connect(server, b"POST / HTTP/1.1\r\nHos") as slow_head,
        connect(server, head("Content-Length: 10") + b"{") as slow_body,
    ):
        put(server.client())
        reply = slow_body.makefile("rb").read()
        assert reply.startswith(b"HTTP/1.1 408")
        assert b"RequestTimeoutException" in reply
        assert slow_head.recv(100) == b""


def test_too_many_connections_are_throttled(serve: Serve) -> None:
    server = serve("--max-connections", "2")
    first = server.client()
    put(first)
    with connect(server, b""):
        with refused("ThrottlingException", "too many connections"):
            put(server.client())
        put(first)
        assert server.http("GET", "/health").status == 200
    eventually(lambda: server.http("POST", "/", b"{}", LIST_RULES).status == 200)


def test_large_bodies_share_a_budget_that_small_ones_do_not_need(server: Server) -> None:
    path, large = "/buses/default/events", b"{}" + b" " * (9 << 20)
    unfinished = head(f"Content-Length: {32 << 20}", path=path) + bytes(30 << 20)
    with ExitStack() as stack:

        def is_throttled_after_one_more() -> bool:
            # One that is still being read when the probe comes may be refused in its place.
            stack.enter_context(connect(server, unfinished))
            time.sleep(0.2)
            return server.http("POST", path, large).error == (429, "ThrottlingException")

        eventually(is_throttled_after_one_more)
        put(server.client())
    eventually(lambda: server.http("POST", path, large).status == 200)
