"""The three ways in: PutEvents, partners and bulk ingest."""

import gzip
import json
from typing import Any

from harness import Serve, Server, refused
from harness.events import ARN, QUEUE, entry, put, rule

PARTNER = "aws.partner/example.com/orders"


def test_entries_fail_one_by_one(server: Server, events: Any) -> None:
    rule(events, "r")
    required = "Parameter Source is not valid. Reason: Source is a required argument."
    failures: list[tuple[dict[str, object], str, str]] = [
        ({"DetailType": "Order", "Detail": "{}"}, "InvalidArgument", required),
        (entry(Detail="[]"), "MalformedDetail", "Detail is malformed."),
        (entry(Detail='{"a":' * 1001 + "1" + "}" * 1001), "MalformedDetail", "malformed"),
        (entry(DetailType="x" * 129), "InvalidArgument", "128"),
        (entry(Source="aws.s3"), "NotAuthorizedForSourceException", "--allow-aws-sources"),
        (entry(EventBusName="none"), "ResourceNotFoundException", "Event bus none does not exist."),
        (entry(EventBusName=PARTNER), "NotAuthorizedForSourceException", "PutPartnerEvents"),
    ]
    good = entry(Detail='{ "n": 1.50, "s": "\\u00e9 \\" é" }', Resources=["a\nb"])
    by_arn = entry(EventBusName=f"{ARN}:event-bus/default")
    reply = events.put_events(Entries=[good, *(each for each, _, _ in failures), by_arn])
    first, *failed, last = reply["Entries"]
    assert reply["FailedEntryCount"] == len(failures)
    for found, (_, code, message) in zip(failed, failures, strict=True):
        assert found["ErrorCode"] == code
        assert message in found["ErrorMessage"]
    got = server.captured(2)
    assert [each["event_id"] for each in got] == [first["EventId"], last["EventId"]]
    assert got[0]["payload"].endswith('["a\\nb"],"detail":{"n":1.50,"s":"\\u00e9 \\" é"}}')


def test_calls_fail_as_a_whole(events: Any) -> None:
    for count in (0, 11):
        with refused("ValidationException", "at 'entries'"):
            events.put_events(Entries=[entry()] * count)
    with refused("ValidationException", "resources"):
        events.put_events(Entries=[entry(Resources=["x" * 2049])])
    padding = 2**20 - len("shop" + "Order" + "{}")
    put(events, Detail="{}" + " " * (padding - 1))
    with refused("ValidationException", "Total size of the entries in the request is over the"):
        events.put_events(Entries=[entry(Detail="{}" + " " * padding)])


def test_the_operator_sets_the_identity_and_may_allow_aws_sources(serve: Serve) -> None:
    flags = ["--account", "123456789012", "--region", "eu-west-1", "--allow-aws-sources"]
    server = serve("--capture", *flags)
    events = server.client()
    made = events.put_rule(Name="s3", EventPattern='{"source":["aws.s3"],"region":["eu-west-1"]}')
    assert made["RuleArn"] == "arn:aws:events:eu-west-1:123456789012:rule/s3"
    events.put_targets(Rule="s3", Targets=[{"Id": "t", "Arn": QUEUE, "InputPath": "$.account"}])
    put(events, Source="aws.s3")
    assert server.captured(1)[0]["payload"] == '"123456789012"'


def test_a_partner_source_passes_events_only_while_active(server: Server, events: Any) -> None:
    def state_and_error() -> tuple[str, str | None]:
        [result] = events.put_partner_events(Entries=[entry(Source=PARTNER)])["Entries"]
        return events.describe_event_source(Name=PARTNER)["State"], result.get("ErrorCode")

    source = {"Name": PARTNER, "Account": "000000000000"}
    with refused("ResourceNotFoundException"):
        events.create_event_bus(Name=PARTNER, EventSourceName=PARTNER)
    arn = events.create_partner_event_source(**source)["EventSourceArn"]
    with refused("ResourceAlreadyExistsException"):
        events.create_partner_event_source(**source)
    assert events.describe_partner_event_source(Name=PARTNER)["Arn"] == arn
    listed = events.list_partner_event_sources(NamePrefix="aws.partner/example.com/")
    assert listed["PartnerEventSources"] == [{"Arn": arn, "Name": PARTNER}]
    accounts = events.list_partner_event_source_accounts(EventSourceName=PARTNER)
    [account] = accounts["PartnerEventSourceAccounts"]
    assert (
        round((account["ExpirationTime"] - account["CreationTime"]).total_seconds()) == 14 * 86400
    )
    assert state_and_error() == ("PENDING", "InvalidStateException")

    events.create_event_bus(Name=PARTNER, EventSourceName=PARTNER)
    on_bus = {"EventBusName": PARTNER}
    made = events.put_rule(Name="r", EventPattern=json.dumps({"source": [PARTNER]}), **on_bus)
    events.put_targets(Rule="r", Targets=[{"Id": "t", "Arn": QUEUE}], **on_bus)
    assert events.list_tags_for_resource(ResourceARN=made["RuleArn"])["Tags"] == []
    assert state_and_error() == ("ACTIVE", None)
    events.deactivate_event_source(Name=PARTNER)
    assert state_and_error() == ("PENDING", "InvalidStateException")
    events.activate_event_source(Name=PARTNER)
    assert state_and_error() == ("ACTIVE", None)
    events.delete_partner_event_source(**source)
    assert state_and_error() == ("DELETED", "InvalidStateException")
    with refused("InvalidStateException"):
        events.activate_event_source(Name=PARTNER)
    assert [each["CreatedBy"] for each in events.list_event_sources()["EventSources"]] == [
        "aws.partner/example.com"
    ]
    assert [got["bus"] for got in server.captured(2)] == [PARTNER] * 2


def test_bulk_ingest_takes_whole_events_unchanged(server: Server, events: Any) -> None:
    rule(events, "r")
    wanted = '{"source" : "shop", "n": 1.0}'
    lines = ["\ufeff" + wanted + "\r", "", '{"source":}', *['{"source":"bank"}'] * 20_000, wanted]
    text = "\n".join(lines).encode()
    for body in (text, gzip.compress(text[:50]) + gzip.compress(text[50:])):
        assert server.http("POST", "/buses/default/events", body).json() == {
            "accepted": 20_002,
            "invalid": 1,
            "errors": [{"line": 3, "byte": 11, "error": "invalid JSON: expected value"}],
        }
    refusals = {
        ("none", text): (404, "ResourceNotFoundException"),
        ("default", gzip.compress(text)[:-9]): (400, "SerializationException"),
        ("default", gzip.compress(bytes(33 << 20), 1)): (413, "RequestEntityTooLargeException"),
    }
    for (bus, body), error in refusals.items():
        assert server.http("POST", f"/buses/{bus}/events", body).error == error
    assert [got["payload"] for got in server.captured(4)] == [wanted] * 4
    assert server.metrics()['shiwake_events_total{bus="default"}'] == 40_004
