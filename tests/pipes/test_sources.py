"""Each source end to end, on ministack and tansu, and through `kill -9`."""

import base64
import json
import subprocess
import sys
import threading
import uuid
from collections import defaultdict
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pytest

from harness import Aws, Serve, environment, eventually
from harness.kafka import Topic

ROLE = "arn:aws:iam::000000000000:role/pipes"
FUNCTION = "arn:aws:lambda:us-east-1:000000000000:function:"
NUMBERS = list(range(12))


class Functions(ThreadingHTTPServer):
    """Stands in for Lambda. Until `released`, it answers no call with a 7 in it."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Invocation)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.taken: defaultdict[str, list[int]] = defaultdict(list)
        self.hanging: set[str] = set()
        self.released = threading.Event()


class Invocation(BaseHTTPRequestHandler):
    server: Functions

    def do_POST(self) -> None:
        name = unquote(self.path).removesuffix("/invocations").rsplit(":", 1)[-1]
        batch = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        numbers = [int(number) for number in batch]
        if 7 in numbers and not self.server.released.is_set():
            self.server.hanging.add(name)
            self.server.released.wait()
            return
        self.server.taken[name] += numbers
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_: Any) -> None:
        pass


@pytest.fixture
def functions() -> Iterator[Functions]:
    with Functions() as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.released.set()
        server.shutdown()


def make_stream(aws: Aws) -> str:
    kinesis, name = aws.client("kinesis"), f"stream-{uuid.uuid4()}"
    kinesis.create_stream(StreamName=name, ShardCount=1)
    return str(kinesis.describe_stream(StreamName=name)["StreamDescription"]["StreamARN"])


def make_table(aws: Aws) -> tuple[str, str]:
    """Its name, and the ARN of its stream."""
    table = aws.client("dynamodb").create_table(
        TableName=f"table-{uuid.uuid4()}",
        KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
        StreamSpecification={"StreamEnabled": True, "StreamViewType": "NEW_IMAGE"},
    )["TableDescription"]
    return table["TableName"], table["LatestStreamArn"]


def test_the_example_sorts_a_tables_writes_into_queues(serve: Serve, ministack: Aws) -> None:
    server = serve("--aws-endpoint", ministack.url)
    example = Path(__file__).parents[2] / "examples/pipe/orders.py"
    command = [sys.executable, str(example), server.url, ministack.url]
    printed = subprocess.check_output(command, env=environment(), text=True)
    assert printed == "all: a b c\nlarge: b\nabroad: b c\n"


def test_a_kill_in_mid_batch_loses_nothing_and_keeps_order(
    serve: Serve, ministack: Aws, functions: Functions, tmp_path: Path
) -> None:
    queue, fifo = ministack.queue(), ministack.queue(fifo=True)
    stream, (table, changes) = make_stream(ministack), make_table(ministack)
    kinesis, dynamodb = ministack.client("kinesis"), ministack.client("dynamodb")
    topic = Topic(tmp_path, partitions=1)
    topic.put(NUMBERS)
    for each in (queue, fifo):
        each.sqs.set_queue_attributes(QueueUrl=each.url, Attributes={"VisibilityTimeout": "3"})
    for n in NUMBERS:
        body, group = (
            json.dumps({"n": n}),
            {"MessageGroupId": "g", "MessageDeduplicationId": f"{n}"},
        )
        queue.sqs.send_message(QueueUrl=queue.url, MessageBody=body)
        fifo.sqs.send_message(QueueUrl=fifo.url, MessageBody=body, **group)
        kinesis.put_record(StreamARN=stream, PartitionKey="k", Data=body)
        dynamodb.put_item(TableName=table, Item={"id": {"S": "k"}, "n": {"N": str(n)}})
    (tmp_path / "in").write_text("".join(json.dumps({"n": n}) + "\n" for n in NUMBERS))

    sources = {
        "queue": (queue.arn, "$.body.n"),
        "fifo": (fifo.arn, "$.body.n"),
        "stream": (stream, "$.data.n"),
        "table": (changes, "$.dynamodb.NewImage.n.N"),
        "topic": (topic.url, "$.value.n"),
        "file": ("file:in", "$.n"),
    }
    kafka = {"kafka": {"group": topic.name, "properties": {"session.timeout.ms": 6000}}}
    pipes = [
        {
            "name": name,
            "from": source,
            "source": {"batch_size": 3, **(kafka if name == "topic" else {})},
            "target": {"to": FUNCTION + name, "template": f"<{path}>"},
        }
        for name, (source, path) in sources.items()
    ]
    (tmp_path / "pipes.json").write_text(json.dumps({"pipes": pipes}))
    endpoints = ("--aws-endpoint", ministack.url, "--aws-endpoint", f"lambda={functions.url}")
    server = serve("-r", "pipes.json", *endpoints)

    eventually(lambda: functions.hanging == sources.keys())
    server.kill()
    before = {name: len(functions.taken[name]) for name in sources}
    functions.released.set()
    server.start()
    for name in sources:
        taken = functions.taken[name]
        eventually(lambda taken=taken: set(taken) == set(NUMBERS))  # type: ignore[misc]
        if name != "queue":
            assert list(dict.fromkeys(taken)) == NUMBERS, name
            assert taken[before[name] :][-5:] == NUMBERS[7:], name


def test_a_stream_is_resumed_after_a_stop_and_not_after_a_delete(serve: Serve, moto: Aws) -> None:
    server = serve("--capture", "--aws-endpoint", f"kinesis={moto.url}")
    pipes, kinesis, stream = server.client("pipes"), moto.client("kinesis"), make_stream(moto)

    def put(data: bytes) -> None:
        kinesis.put_record(StreamARN=stream, PartitionKey="k", Data=data)

    put(b"before")
    pipes.create_pipe(
        Name="p",
        RoleArn=ROLE,
        Source=stream,
        SourceParameters={"KinesisStreamParameters": {"StartingPosition": "TRIM_HORIZON"}},
        Target="arn:aws:sns:us-east-1:000000000000:out",
    )
    server.captured(1)
    pipes.stop_pipe(Name="p")
    eventually(lambda: pipes.describe_pipe(Name="p")["CurrentState"] == "STOPPED")
    put(b"\xff")
    pipes.start_pipe(Name="p")
    records = [json.loads(delivery["payload"]) for delivery in server.captured(2)]
    assert [base64.b64decode(record["data"]) for record in records] == [b"before", b"\xff"]
    assert records[0]["invokeIdentityArn"] == ROLE

    # Deleting a pipe discards its checkpoints.
    again = {key: pipes.describe_pipe(Name="p")[key] for key in ("SourceParameters", "Target")}
    pipes.delete_pipe(Name="p")
    eventually(lambda: not pipes.list_pipes()["Pipes"])
    pipes.create_pipe(Name="p", RoleArn=ROLE, Source=stream, **again)
    assert json.loads(server.captured(4)[2]["payload"]) == records[0]


def test_the_api_reads_kafka_into_an_api_destination(serve: Serve, tmp_path: Path) -> None:
    server, topic = serve("--capture", "--allow-private-targets"), Topic(tmp_path, partitions=1)
    events = server.client("events")
    key = {"ApiKeyAuthParameters": {"ApiKeyName": "k", "ApiKeyValue": "v"}}
    connection = events.create_connection(Name="c", AuthorizationType="API_KEY", AuthParameters=key)
    destination = events.create_api_destination(
        Name="d",
        ConnectionArn=connection["ConnectionArn"],
        HttpMethod="GET",
        InvocationEndpoint=f"{server.url}/missing",
    )
    topic.put([1])
    pipes = server.client("pipes")
    pipes.create_pipe(
        Name="p",
        RoleArn=ROLE,
        Source=f"smk://{topic.broker}",
        SourceParameters={
            "SelfManagedKafkaParameters": {"TopicName": topic.name, "ConsumerGroupID": topic.name}
        },
        Enrichment=f"{FUNCTION}captured",
        Target=destination["ApiDestinationArn"],
    )
    assert json.loads(server.captured(1)[0]["payload"])[0]["topic"] == topic.name
    assert "HTTP 400" in eventually(server.dead_letters)[0]["error_message"]

    # The pipe follows its API destination, and takes its dead letter back.
    events.update_api_destination(Name="d", InvocationEndpoint=f"{server.url}/health")
    eventually(lambda: server.metrics()['shiwake_pipe_dead_letters_total{pipe="p"}'] == 0)
    server.command("dead-letters", "redrive", "--rule", "pipe/p")
    eventually(lambda: server.metrics().get('shiwake_deliveries_total{destination="pipe/p"}'))
    assert server.dead_letters() == []
