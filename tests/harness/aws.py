"""boto3's clients, and the emulator that stands in for the rest of AWS."""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError

from harness.system import PATIENCE

# One session, so that each service's model is read once.
SESSION = boto3.Session(region_name="us-east-1")


def client(
    service: str, url: str, key: str = "test", secret: str = "test", ca: str | None = None
) -> Any:
    """A client that neither retries nor checks parameters, so tests see the server's answers."""
    config = Config(retries={"total_max_attempts": 1}, parameter_validation=False, proxies={})
    return SESSION.client(
        service,
        endpoint_url=url,
        aws_access_key_id=key,
        aws_secret_access_key=secret,
        config=config,
        verify=ca,
    )


@contextmanager
def refused(code: str, message: str = "", status: int = 400) -> Iterator[None]:
    """Asserts that a call fails with this code and status, and with this in its message."""
    with pytest.raises(ClientError) as caught:
        yield
    reply = caught.value.response
    found = (reply["Error"]["Code"], reply["ResponseMetadata"]["HTTPStatusCode"])
    assert found == (code, status), reply["Error"]
    assert message in reply["Error"]["Message"]


@dataclass
class Queue:
    sqs: Any
    url: str
    arn: str

    def receive(self, count: int) -> list[dict[str, Any]]:
        """Waits for `count` messages, and deletes them."""
        messages: list[dict[str, Any]] = []
        deadline = time.monotonic() + PATIENCE
        while len(messages) < count:
            assert time.monotonic() < deadline, f"only {messages} came"
            reply = self.sqs.receive_message(
                QueueUrl=self.url,
                MaxNumberOfMessages=10,
                WaitTimeSeconds=1,
                MessageAttributeNames=["All"],
                MessageSystemAttributeNames=["All"],
            )
            for message in reply.get("Messages", []):
                self.sqs.delete_message(QueueUrl=self.url, ReceiptHandle=message["ReceiptHandle"])
                messages.append(message)
        return messages

    def bodies(self, count: int) -> list[str]:
        return [message["Body"] for message in self.receive(count)]


@dataclass
class Aws:
    """An emulator. Give the server `--aws-endpoint` and its `url`."""

    url: str

    def client(self, service: str) -> Any:
        return client(service, self.url)

    def queue(self, fifo: bool = False) -> Queue:
        """A new queue."""
        sqs = self.client("sqs")
        name = f"queue-{uuid.uuid4()}" + (".fifo" if fifo else "")
        attributes = {"FifoQueue": "true"} if fifo else {}
        url = sqs.create_queue(QueueName=name, Attributes=attributes)["QueueUrl"]
        found = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])
        return Queue(sqs, url, found["Attributes"]["QueueArn"])
