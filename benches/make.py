#!/usr/bin/env python3
"""Writes benchmark workloads: OUT/NAME/rules.jsonl and OUT/NAME/events.jsonl.

The same arguments give the same bytes.
"""

import argparse
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from random import Random
from subprocess import CalledProcessError

from samples import Json, Samples

KeyPath = tuple[str, ...]
# A workload's patterns, and a function that makes its next event.
Workload = tuple[list[Json], Callable[[], Json]]
Builder = Callable[[Random, int, Samples], Workload]

REGIONS = [
    "us-east-1",
    "us-west-2",
    "eu-west-1",
    "eu-central-1",
    "ap-northeast-1",
    "sa-east-1",
]
COUNTRIES = [
    "US",
    "JP",
    "DE",
    "FR",
    "GB",
    "BR",
    "IN",
    "CA",
    "AU",
    "KR",
    "MX",
    "ES",
    "IT",
    "NL",
    "SE",
    "SG",
]
SYLLABLES = [c + v for c in "bdfghklmnprstvz" for v in "aeiou"]
WORKLOADS: dict[str, tuple[Builder, int, int]] = {}


def workload(rules: int, events: int) -> Callable[[Builder], Builder]:
    """Registers a builder under its own name, with its default sizes."""

    def register(build: Builder) -> Builder:
        WORKLOADS[build.__name__] = (build, rules, events)
        return build

    return register


def word(rng: Random) -> str:
    return "".join(rng.choices(SYLLABLES, k=rng.randint(2, 5)))


def words(rng: Random, count: int) -> list[str]:
    found: dict[str, None] = {}
    while len(found) < count:
        found[word(rng)] = None
    return list(found)


def uuid(rng: Random) -> str:
    h = f"{rng.getrandbits(128):032x}"
    return f"{h[:8]}-{h[8:12]}-{h[12:16]}-{h[16:20]}-{h[20:]}"


def envelope(
    rng: Random,
    source: str,
    kind: str,
    detail: Json,
    resources: Iterable[str] = (),
    account: str = "111122223333",
) -> Json:
    clock = f"{rng.randrange(24):02}:{rng.randrange(60):02}:{rng.randrange(60):02}"
    return {
        "version": "0",
        "id": uuid(rng),
        "detail-type": kind,
        "source": source,
        "account": account,
        "time": f"2026-03-{rng.randint(1, 28):02}T{clock}Z",
        "region": rng.choice(REGIONS),
        "resources": list(resources),
        "detail": detail,
    }


def leaves(value: Json, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Json]]:
    """Yields (path, scalar) for the scalars outside arrays, under keys that hold no dot."""
    if isinstance(value, dict):
        for key, child in value.items():
            if "." not in key:
                yield from leaves(child, path + (key,))
    elif not isinstance(value, list) and value not in (None, ""):
        yield path, value


def put(tree: Json, path: KeyPath, value: Json) -> None:
    for key in path[:-1]:
        tree = tree.setdefault(key, {})
    tree[path[-1]] = value


def variants(rng: Random, value: Json) -> list[Json]:
    if isinstance(value, bool):
        return [True, False]
    if isinstance(value, str):
        return [value] + [f"{word(rng)}-{value[:40]}-{word(rng)}" for _ in range(11)]
    return [value] + [rng.randrange(1000) for _ in range(11)]


def condition(rng: Random, values: list[Json]) -> list[Json]:
    """One field's conditions, mostly exact values, as deployed rules are."""
    value, roll = rng.choice(values), rng.random()
    if isinstance(value, bool):
        return [value]
    if not isinstance(value, str):
        return [value] if roll < 0.4 else [{"numeric": [">=", value, "<", value + 150]}]
    plain = value.isascii() and "*" not in value and "\\" not in value and len(value) > 8
    if roll < 0.70 or not plain:
        return rng.sample(values, rng.randint(1, 3))
    if roll < 0.80:
        return [{"prefix": value[:7]}]
    if roll < 0.85:
        return [{"suffix": value[-6:]}]
    if roll < 0.91:
        return [{"anything-but": rng.sample(values, 2)}]
    if roll < 0.94:
        return [{"equals-ignore-case": value.upper()}]
    if roll < 0.97:
        return [{"wildcard": f"{value[:3]}*{value[-4:]}"}]
    return [{"exists": True}]


def from_samples(rng: Random, count: int, samples: list[Json]) -> Workload:
    """Rules over up to eight fields of each real payload; events vary those fields."""
    accounts = [str(rng.randrange(10**11, 10**12)) for _ in range(20)]
    kinds = []
    for sample in samples:
        found = list(leaves(sample["detail"]))
        fields = [(path, variants(rng, v)) for path, v in rng.sample(found, min(8, len(found)))]
        if fields:
            kinds.append((sample, json.dumps(sample["detail"]), fields))
    patterns = []
    for _ in range(count):
        sample, _, fields = rng.choice(kinds)
        pattern = {"source": [sample["source"]], "detail-type": [sample["detail-type"]]}
        if rng.random() < 0.2:
            pattern["account"] = rng.sample(accounts, 3)
        for path, values in rng.sample(fields, min(len(fields), rng.randint(1, 3))):
            put(pattern, ("detail",) + path, condition(rng, values))
        patterns.append(pattern)

    def event() -> Json:
        sample, text, fields = rng.choice(kinds)
        detail = json.loads(text)
        for path, values in fields:
            put(detail, path, rng.choice(values))
        return envelope(
            rng,
            sample["source"],
            sample["detail-type"],
            detail,
            sample["resources"],
            rng.choice(accounts),
        )

    return patterns, event


@workload(rules=1_000, events=50_000)
def aws(rng: Random, count: int, samples: Samples) -> Workload:
    """A default bus: AWS service events of about 1 kB."""
    return from_samples(rng, count, samples.aws())


@workload(rules=1_000, events=8_000)
def github(rng: Random, count: int, samples: Samples) -> Workload:
    """A partner bus: GitHub webhook payloads of about 10 kB."""
    events = [
        {
            "source": "aws.partner/github.com",
            "detail-type": s["type"],
            "resources": [],
            "detail": s["payload"],
        }
        for s in samples.github()
    ]
    return from_samples(rng, count, events)


@workload(rules=5, events=50_000)
def envelope_only(rng: Random, count: int, samples: Samples) -> Workload:
    """A few rules that read only the head of each event: the best case for a matcher that stops early."""
    events = samples.aws()
    _, event = from_samples(rng, 0, events)
    return [
        {"source": [s["source"]], "detail-type": [s["detail-type"]]}
        for s in rng.choices(events, k=count)
    ], event


ORDER_KINDS = [
    "Order Placed",
    "Order Paid",
    "Order Shipped",
    "Order Cancelled",
    "Order Refunded",
]
PLANS = ["free", "starter", "team", "business", "enterprise"]


@workload(rules=100_000, events=100_000)
def tenants(rng: Random, count: int, _samples: Samples) -> Workload:
    """A SaaS bus: every rule shares its source, and five rules belong to each tenant."""
    ids = [f"t-{rng.getrandbits(48):012x}" for _ in range(max(1, count // 5))]
    extras: list[Callable[[], tuple[str, Json]]] = [
        lambda: ("amount", [{"numeric": [">", rng.randrange(900)]}]),
        lambda: ("country", rng.sample(COUNTRIES, 4)),
        lambda: ("plan", [{"anything-but": [rng.choice(PLANS)]}]),
        lambda: ("coupon", [{"exists": rng.random() < 0.5}]),
    ]
    patterns = [
        {
            "source": ["shop.orders"],
            "detail-type": rng.sample(ORDER_KINDS, 2),
            "detail": {"tenant": [ids[i % len(ids)]], **dict([rng.choice(extras)()])},
        }
        for i in range(count)
    ]

    def event() -> Json:
        detail = {
            "order": uuid(rng),
            "tenant": rng.choice(ids),
            "plan": rng.choice(PLANS),
            "amount": round(rng.uniform(1, 1000), 2),
            "country": rng.choice(COUNTRIES),
        }
        if rng.random() < 0.3:
            detail["coupon"] = word(rng).upper()
        return envelope(rng, "shop.orders", rng.choice(ORDER_KINDS), detail)

    return patterns, event


@workload(rules=5_000, events=50_000)
def wildcards(rng: Random, count: int, _samples: Samples) -> Workload:
    """Object keys against wildcards, prefixes and suffixes that all sit on one field."""
    names = words(rng, max(10, count // 2))
    types = ["jpg", "png", "csv", "json", "parquet", "gz", "pdf", "log"]
    shapes: list[Callable[[str, str], Json]] = [
        lambda a, b: {"wildcard": f"{a}/*.{rng.choice(types)}"},
        lambda a, b: {"wildcard": f"*/{a}/*"},
        lambda a, b: {"wildcard": f"*/{a}/*/*.{rng.choice(types)}"},
        lambda a, b: {"wildcard": f"{a}/*/{b}*"},
        lambda a, b: {"prefix": f"{a}/2026/"},
        lambda a, b: {"suffix": f"/{a}.{rng.choice(types)}"},
    ]
    patterns = [
        {
            "source": ["aws.s3"],
            "detail": {"object": {"key": [rng.choice(shapes)(*rng.sample(names, 2))]}},
        }
        for _ in range(count)
    ]

    def event() -> Json:
        a, b, c, d = rng.choices(names, k=4)
        key = f"{a}/{rng.choice([2025, 2026])}/{b}/{c}/{d}.{rng.choice(types)}"
        return envelope(
            rng,
            "aws.s3",
            "Object Created",
            {
                "version": "0",
                "bucket": {"name": "uploads"},
                "object": {
                    "key": key,
                    "size": rng.randrange(10**7),
                    "etag": f"{rng.getrandbits(128):032x}",
                },
                "request-id": f"{rng.getrandbits(64):016X}",
                "reason": "PutObject",
            },
            ["arn:aws:s3:::uploads"],
        )

    return patterns, event


@workload(rules=10_000, events=50_000)
def ranges(rng: Random, count: int, _samples: Samples) -> Workload:
    """Flow records against numeric ranges, CIDR blocks and exclusions, with no exact value to index."""

    def between(top: int, width: int) -> Json:
        low = rng.randrange(top)
        return [{"numeric": [">=", low, "<", low + rng.randint(1, width)]}]

    def block() -> Json:
        return [
            {
                "cidr": f"10.{rng.randrange(64)}.{rng.randrange(16) * 16}.0/{rng.choice([20, 22, 24])}"
            }
        ]

    shapes: list[Callable[[], Json]] = [
        lambda: {"src": block(), "port": between(60_000, 20_000)},
        lambda: {"port": between(65_000, 40), "bytes": between(10**6, 400_000)},
        lambda: {"dst": block(), "action": [{"anything-but": ["ACCEPT"]}]},
        lambda: {
            "bytes": between(10**6, 500),
            "protocol": [{"anything-but": [rng.choice(["tcp", "udp"])]}],
        },
    ]
    patterns = [{"detail": rng.choice(shapes)()} for _ in range(count)]

    def address() -> str:
        return f"10.{rng.randrange(64)}.{rng.randrange(256)}.{rng.randrange(256)}"

    def event() -> Json:
        return envelope(
            rng,
            "net.flows",
            "Flow Record",
            {
                "src": address(),
                "dst": address(),
                "port": rng.randrange(65_536),
                "protocol": rng.choice(["tcp", "udp", "icmp"]),
                "bytes": rng.randrange(10**6),
                "action": rng.choice(["ACCEPT", "ACCEPT", "REJECT"]),
            },
        )

    return patterns, event


@workload(rules=2_000, events=30_000)
def arrays(rng: Random, count: int, _samples: Samples) -> Workload:
    """Orders of 1 to 40 items, against rules whose conditions must hold within one item."""
    skus = [f"SKU-{rng.randrange(10**7):07}" for _ in range(max(10, count * 2))]
    tags = words(rng, 30)
    extras: list[Callable[[], tuple[str, Json]]] = [
        lambda: ("quantity", [{"numeric": [">=", rng.randint(2, 9)]}]),
        lambda: ("tags", rng.sample(tags, 4)),
        lambda: ("warehouse", {"country": rng.sample(COUNTRIES, 3)}),
    ]
    patterns = [
        {
            "source": ["shop.orders"],
            "detail": {"items": {"sku": [rng.choice(skus)], **dict([rng.choice(extras)()])}},
        }
        for _ in range(count)
    ]

    def event() -> Json:
        items = [
            {
                "sku": rng.choice(skus),
                "quantity": rng.randint(1, 10),
                "price": round(rng.uniform(1, 300), 2),
                "tags": rng.sample(tags, rng.randint(0, 3)),
                "warehouse": {
                    "country": rng.choice(COUNTRIES),
                    "bin": rng.randrange(9999),
                },
            }
            for _ in range(min(40, 1 + int(rng.expovariate(1 / 9))))
        ]
        return envelope(rng, "shop.orders", "Order Placed", {"order": uuid(rng), "items": items})

    return patterns, event


@workload(rules=25, events=50_000)
def lots(rng: Random, count: int, _samples: Samples) -> Workload:
    """GeoJSON land parcels, mostly numbers: the shape that Event Ruler and Quamina publish figures for."""
    streets = [w.upper() for w in words(rng, 200)]
    shapes: list[Callable[[], Json]] = [
        lambda: {"properties": {"STREET": [rng.choice(streets)]}},
        lambda: {"properties": {"STREET": [{"prefix": rng.choice(streets)[:3]}]}},
        lambda: {"properties": {"STREET": [{"suffix": rng.choice(streets)[-3:]}]}},
        lambda: {
            "properties": {"BLKLOT": [{"wildcard": f"{rng.randrange(10, 70)}*{rng.randrange(10)}"}]}
        },
        lambda: {
            "geometry": {
                "type": ["Polygon"],
                "coordinates": [
                    {
                        "numeric": [
                            ">",
                            (low := round(rng.uniform(37.70, 37.80), 4)),
                            "<",
                            round(low + 0.002, 4),
                        ]
                    }
                ],
            }
        },
    ]
    patterns = [shapes[i % len(shapes)]() for i in range(count)]

    def event() -> Json:
        block, lot = f"{rng.randrange(1000, 7000)}", f"{rng.randrange(200):03}"
        x, y = rng.uniform(-122.51, -122.36), rng.uniform(37.70, 37.80)
        ring = [
            [x + rng.uniform(0, 4e-4), y + rng.uniform(0, 4e-4), 0.0]
            for _ in range(5 + int(rng.expovariate(1 / 9)))
        ]
        return {
            "type": "Feature",
            "properties": {
                "MAPBLKLOT": block + lot,
                "BLKLOT": block + lot,
                "BLOCK_NUM": block,
                "LOT_NUM": lot,
                "FROM_ST": str(rng.randrange(3000)),
                "TO_ST": str(rng.randrange(3000)),
                "STREET": rng.choice(streets),
                "ST_TYPE": rng.choice(["ST", "AVE", None]),
                "ODD_EVEN": rng.choice("OE"),
            },
            "geometry": {"type": "Polygon", "coordinates": [ring]},
        }

    return patterns, event


def write_lines(path: Path, values: Iterable[Json]) -> None:
    with open(path, "w", encoding="utf-8", newline="\n") as out:
        out.writelines(
            json.dumps(value, separators=(",", ":"), ensure_ascii=False) + "\n" for value in values
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(WORKLOADS)}")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of rules")
    parser.add_argument(
        "--samples",
        type=Path,
        metavar="DIR",
        help="holds samples-aws.jsonl and samples-github.jsonl.gz (default: fetch them with cargo and npm)",
    )
    args = parser.parse_intermixed_args()
    if unknown := [name for name in args.names if name not in WORKLOADS]:
        parser.error(f"no workload is named {unknown[0]!r}; choose from {', '.join(WORKLOADS)}")
    samples = Samples(args.samples)
    for name in args.names or WORKLOADS:
        build, rule_count, event_count = WORKLOADS[name]
        rng = Random(f"{name}/{args.seed}")
        patterns, event = build(rng, max(1, round(rule_count * args.scale)), samples)
        folder = args.out / name
        folder.mkdir(parents=True, exist_ok=True)
        write_lines(
            folder / "rules.jsonl",
            ({"name": f"r{i}", "pattern": p} for i, p in enumerate(patterns)),
        )
        write_lines(folder / "events.jsonl", (event() for _ in range(event_count)))


if __name__ == "__main__":
    try:
        main()
    except (OSError, CalledProcessError) as error:
        raise SystemExit(f"make.py: {error}") from error
