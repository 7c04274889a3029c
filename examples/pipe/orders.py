"""Writes to a table go through a pipe to a bus, whose three rules sort them into queues.

    table -> stream -> pipe (filter, enrich) -> bus -> rules -> queues

The table, the function and the queues are on ministack. The pipe, the bus and the rules are on
shiwake, and are made with the same calls as on AWS:

    BIND_HOST=127.0.0.1 GATEWAY_PORT=4566 ministack &
    shiwake serve --aws-endpoint http://127.0.0.1:4566 &
    python examples/pipe/orders.py http://127.0.0.1:4010 http://127.0.0.1:4566
"""

import io
import json
import sys
import time
import uuid
import zipfile
from typing import Any

import boto3

ROLE = "arn:aws:iam::000000000000:role/orders"

# A stream gives numbers as strings, which a numeric pattern would not match.
ENRICHMENT = """
def handler(records, context):
    images = [record["dynamodb"]["NewImage"] for record in records]
    return [
        {"id": it["id"]["S"], "total": float(it["total"]["N"]), "country": it["country"]["S"]}
        for it in images
    ]
"""

RULES: dict[str, dict[str, Any]] = {
    "all": {"source": ["shop.orders"]},
    "large": {"detail": {"total": [{"numeric": [">", 100]}]}},
    "abroad": {"detail": {"country": [{"anything-but": "JP"}]}},
}
EXPECTED = {"all": 3, "large": 1, "abroad": 2}


def connect(service: str, url: str) -> Any:
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
    return boto3.client(service, endpoint_url=url, region_name="us-east-1", **keys)


def make_table(dynamodb: Any, name: str) -> str:
    """Returns the ARN of its stream."""
    table = dynamodb.create_table(
        TableName=name,
        KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
        StreamSpecification={"StreamEnabled": True, "StreamViewType": "NEW_AND_OLD_IMAGES"},
    )
    return str(table["TableDescription"]["LatestStreamArn"])


def make_function(functions: Any, name: str) -> str:
    code = io.BytesIO()
    with zipfile.ZipFile(code, "w") as archive:
        archive.writestr("index.py", ENRICHMENT)
    function = functions.create_function(
        FunctionName=name,
        Runtime="python3.13",
        Handler="index.handler",
        Role=ROLE,
        Timeout=60,
        Code={"ZipFile": code.getvalue()},
    )
    return str(function["FunctionArn"])


def make_rule(events: Any, sqs: Any, bus: str, rule: str) -> str:
    """Returns the URL of its queue."""
    url = sqs.create_queue(QueueName=f"{bus}-{rule}")["QueueUrl"]
    arn = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]["QueueArn"]
    events.put_rule(Name=rule, EventBusName=bus, EventPattern=json.dumps(RULES[rule]))
    target = {"Id": "queue", "Arn": arn, "InputPath": "$.detail.id"}
    events.put_targets(Rule=rule, EventBusName=bus, Targets=[target])
    return str(url)


def receive(sqs: Any, url: str, count: int) -> list[str]:
    orders: set[str] = set()
    deadline = time.monotonic() + 60
    while len(orders) < count and time.monotonic() < deadline:
        reply = sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10, WaitTimeSeconds=1)
        orders.update(json.loads(message["Body"]) for message in reply.get("Messages", []))
    return sorted(orders)


def main(shiwake: str, aws: str) -> None:
    events, pipes = connect("events", shiwake), connect("pipes", shiwake)
    dynamodb, sqs = connect("dynamodb", aws), connect("sqs", aws)
    name = f"orders-{uuid.uuid4().hex[:8]}"

    bus = events.create_event_bus(Name=name)["EventBusArn"]
    queues = {rule: make_rule(events, sqs, name, rule) for rule in RULES}
    pipes.create_pipe(
        Name=name,
        RoleArn=ROLE,
        Source=make_table(dynamodb, name),
        SourceParameters={
            "DynamoDBStreamParameters": {"StartingPosition": "LATEST"},
            "FilterCriteria": {"Filters": [{"Pattern": json.dumps({"eventName": ["INSERT"]})}]},
        },
        Enrichment=make_function(connect("lambda", aws), name),
        Target=bus,
        TargetParameters={
            "EventBridgeEventBusParameters": {"Source": "shop.orders", "DetailType": "Order Placed"}
        },
    )
    while pipes.describe_pipe(Name=name)["CurrentState"] == "CREATING":
        time.sleep(0.1)

    # The second write changes an order, so the filter drops it.
    orders = [("a", 30, "JP"), ("a", 300, "JP"), ("b", 250, "FR"), ("c", 12, "US")]
    for order, total, country in orders:
        item = {"id": {"S": order}, "total": {"N": str(total)}, "country": {"S": country}}
        dynamodb.put_item(TableName=name, Item=item)

    for rule, url in queues.items():
        print(f"{rule}: {' '.join(receive(sqs, url, EXPECTED[rule]))}")
    pipes.delete_pipe(Name=name)


if __name__ == "__main__":
    main(*sys.argv[1:])
