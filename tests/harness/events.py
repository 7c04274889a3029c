"""Short ways to say the commonest calls of EventBridge's API."""

import json
from typing import Any

ARN = "arn:aws:events:us-east-1:000000000000"
QUEUE = "arn:aws:sqs:us-east-1:000000000000:queue"
SHOP = '{"source":["shop"]}'


def entry(detail: object = None, **members: object) -> dict[str, object]:
    return {"Source": "shop", "DetailType": "Order", "Detail": json.dumps(detail or {}), **members}


def put(events: Any, detail: object = None, **members: object) -> str:
    """Puts one event, and returns its id."""
    reply = events.put_events(Entries=[entry(detail, **members)])
    assert reply["FailedEntryCount"] == 0, reply["Entries"]
    return str(reply["Entries"][0]["EventId"])


def rule(events: Any, name: str, arn: str = QUEUE, bus: str = "default", **target: object) -> str:
    """Makes a rule for the shop's events with one target, `t`, and returns the rule's ARN."""
    made = events.put_rule(Name=name, EventBusName=bus, EventPattern=SHOP)
    events.put_targets(Rule=name, EventBusName=bus, Targets=[{"Id": "t", "Arn": arn, **target}])
    return str(made["RuleArn"])


def api_destination(events: Any, url: str, **connection: object) -> str:
    """Makes a connection and an API destination, both named `hook`, and returns its ARN."""
    key = {"ApiKeyAuthParameters": {"ApiKeyName": "X-Key", "ApiKeyValue": "hunter2"}}
    connection = connection or {"AuthorizationType": "API_KEY", "AuthParameters": key}
    made = events.create_api_destination(
        Name="hook",
        ConnectionArn=events.create_connection(Name="hook", **connection)["ConnectionArn"],
        InvocationEndpoint=url,
        HttpMethod="POST",
    )
    return str(made["ApiDestinationArn"])


def plain(reply: dict[str, Any]) -> dict[str, Any]:
    """A reply without what boto3 adds, and without the times of its making."""
    times = ("CreationTime", "LastModifiedTime", "LastAuthorizedTime", "ResponseMetadata")
    return {name: value for name, value in reply.items() if name not in times}
