"""What targets made through the API may reach: AWS, API destinations, or only the capture."""

import base64
import json
from typing import Any

from harness import Aws, Receiver, Serve, Server, eventually, refused
from harness.events import QUEUE, api_destination, plain, put, rule

INVALID = "ValidationException"


def test_by_default_nothing_outside_is_accepted(serve: Serve, receiver: Receiver) -> None:
    server = serve("--aws-endpoint", f"sns={receiver.url}")
    events = server.client()
    for flag in ("--aws-endpoint [sqs=]URL", "--allow-aws", "--capture"):
        with refused(INVALID, flag):
            rule(events, "r")
    topic = "arn:aws:sns:us-east-1:000000000000:topic"
    with refused(INVALID, "may not call AWS's sqs"):
        rule(events, "r", topic, DeadLetterConfig={"Arn": QUEUE})
    with refused(INVALID, "ecs is not a supported service for a target"):
        rule(events, "r", "arn:aws:ecs:us-east-1:000000000000:cluster/c")
    for url in (receiver.url, receiver.url.replace("http", "https")):
        with refused(INVALID, "--allow-private-targets"):
            api_destination(events, url)
        events.delete_connection(Name="hook")
    with refused(INVALID, "--allow-private-targets"):
        events.create_connection(Name="oauth", **oauth(receiver))
    assert events.list_targets_by_rule(Rule="r")["Targets"] == []
    assert server.http("GET", "/captured").status == 404


def test_a_name_for_loopback_is_refused_when_it_is_looked_up(
    serve: Serve, receiver: Receiver
) -> None:
    server = serve()
    events = server.client()
    url = receiver.url.replace("http://127.0.0.1", "https://localhost")
    rule(events, "r", api_destination(events, url))
    put(events)
    [letter] = eventually(server.dead_letters)
    assert "loopback, private and link-local addresses are not allowed" in json.dumps(letter)


def test_a_target_that_other_flags_forbid_makes_dead_letters(
    server: Server, events: Any, moto: Aws
) -> None:
    queue = moto.queue()
    rule(events, "r", queue.arn)
    server.stop()
    server.start("--log-format", "json")
    id = put(events)
    [letter] = eventually(server.dead_letters)
    assert "--aws-endpoint" in json.dumps(letter)
    assert '"a stored target cannot be called"' in server.log()
    server.stop()
    server.start("--aws-endpoint", moto.url)
    server.command("dead-letters", "redrive").check_returncode()
    assert json.loads(queue.bodies(1)[0])["id"] == id


def test_a_failure_goes_to_the_dead_letter_queue(serve: Serve, moto: Aws) -> None:
    # With no credentials at all, an emulator is called with dummy ones.
    events = serve("--aws-endpoint", moto.url, AWS_ACCESS_KEY_ID="").client()
    failed = moto.queue()
    arn = rule(events, "r", failed.arn + "-none", DeadLetterConfig={"Arn": failed.arn})
    id = put(events)
    [message] = failed.receive(1)
    assert json.loads(message["Body"])["id"] == id
    attributes = {name: each["StringValue"] for name, each in message["MessageAttributes"].items()}
    assert (attributes["RULE_ARN"], attributes["ERROR_CODE"]) == (arn, "NO_RESOURCE")


def test_captured_deliveries_can_be_paged_and_cleared(server: Server, events: Any) -> None:
    rule(events, "r", QUEUE + ".fifo", SqsParameters={"MessageGroupId": "g"}, InputPath="$.detail")
    ids = [put(events, {"n": n}) for n in (1, 2)]
    assert server.captured(1, after="1") == [
        {
            "number": 2,
            "arn": QUEUE + ".fifo",
            "bus": "default",
            "rule": "r",
            "target": "t",
            "event_id": ids[1],
            "payload": '{"n":2}',
            "key": "g",
        }
    ]
    assert server.captured(rule="other") == []
    server.http("DELETE", "/captured")
    assert server.captured() == []


def oauth(receiver: Receiver) -> dict[str, object]:
    parameters = {
        "ClientParameters": {"ClientID": "id", "ClientSecret": "hunter2"},
        "AuthorizationEndpoint": f"{receiver.url}/token",
        "HttpMethod": "POST",
    }
    return {
        "AuthorizationType": "OAUTH_CLIENT_CREDENTIALS",
        "AuthParameters": {"OAuthParameters": parameters},
    }


def test_rules_follow_changes_to_a_destination_and_its_connection(
    serve: Serve, receiver: Receiver
) -> None:
    server = serve("--allow-private-targets", SHIWAKE_LOG="trace")
    events = server.client()
    arn = api_destination(events, f"{receiver.url}/orders/*")
    http = {"PathParameterValues": ["$.detail.id"], "QueryStringParameters": {"v": "2"}}
    rule(events, "r", arn, HttpParameters=http, InputPath="$.detail")

    def sent() -> tuple[str, str, str]:
        put(events, {"id": "a/b"})
        request = receiver.next()
        return request.method, request.path, request.headers["Authorization"]

    put(events, {"id": 7})
    request = receiver.next()
    assert (request.path, request.headers["X-Key"]) == ("/orders/7?v=2", "hunter2")
    assert request.body == b'{"id":7}'

    basic = {"BasicAuthParameters": {"Username": "me", "Password": "old"}}
    events.update_connection(Name="hook", AuthorizationType="BASIC", AuthParameters=basic)
    password = {"BasicAuthParameters": {"Password": "hunter2"}}
    events.update_connection(Name="hook", AuthParameters=password)
    events.update_api_destination(Name="hook", HttpMethod="PUT")
    header = "Basic " + base64.b64encode(b"me:hunter2").decode()
    assert sent() == ("PUT", "/orders/a%2Fb?v=2", header)
    events.update_connection(Name="hook", **oauth(receiver))
    assert sent()[:2] == ("POST", "/token")
    assert receiver.next().headers["Authorization"] == "Bearer granted"

    assert events.deauthorize_connection(Name="hook")["ConnectionState"] == "DEAUTHORIZED"
    assert events.describe_api_destination(Name="hook")["ApiDestinationState"] == "INACTIVE"
    put(events)
    eventually(lambda: "not authorized" in json.dumps(server.dead_letters()))
    events.delete_api_destination(Name="hook")
    put(events)
    eventually(lambda: "does not exist" in json.dumps(server.dead_letters()))
    assert receiver.requests == []
    assert "hunter2" not in server.log() + json.dumps(server.dead_letters())


def test_connections_never_show_their_secrets(events: Any, receiver: Receiver) -> None:
    headers = [
        {"Key": "A", "Value": "shown", "IsValueSecret": False},
        {"Key": "B", "Value": "hunter2", "IsValueSecret": True},
    ]
    connection: dict[str, Any] = oauth(receiver)
    connection["AuthParameters"]["InvocationHttpParameters"] = {"HeaderParameters": headers}
    arn = api_destination(events, receiver.url, **connection)
    described = events.describe_connection(Name="hook")
    del headers[1]["Value"]
    del connection["AuthParameters"]["OAuthParameters"]["ClientParameters"]["ClientSecret"]
    assert described["AuthParameters"] == connection["AuthParameters"]

    [listed] = events.list_connections(ConnectionState="AUTHORIZED")["Connections"]
    assert listed["ConnectionArn"] == described["ConnectionArn"]
    assert events.list_connections(ConnectionState="DEAUTHORIZED")["Connections"] == []
    [found] = events.list_api_destinations(ConnectionArn=listed["ConnectionArn"])["ApiDestinations"]
    assert plain(found) == {
        "Name": "hook",
        "ApiDestinationArn": arn,
        "ApiDestinationState": "ACTIVE",
        "ConnectionArn": listed["ConnectionArn"],
        "InvocationEndpoint": receiver.url,
        "HttpMethod": "POST",
        "InvocationRateLimitPerSecond": 300,
    }
    with refused("ResourceAlreadyExistsException"):
        events.create_connection(Name="hook", **oauth(receiver))
    with refused(INVALID, "authParameters.basicAuthParameters.username"):
        events.update_connection(Name="hook", AuthorizationType="BASIC")
    with refused(INVALID):
        events.update_api_destination(Name="hook", InvocationEndpoint="kafka://127.0.0.1:1/t")
    events.delete_connection(Name="hook")
    with refused("ResourceNotFoundException"):
        events.describe_connection(Name="hook")
