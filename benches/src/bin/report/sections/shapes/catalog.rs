//! The generated rule shapes.

use serde_json::{Map, Value, json};

/// In a shape with nothing to aim an event at, this many rules match every event.
pub(super) const BROAD_RULES: usize = 10;

/// Rules of one shape, and events that match only rules among the first `n`.
pub(super) struct Shape {
    pub(super) name: &'static str,
    /// `n` at scale 1.
    pub(super) rules: usize,
    /// The `detail` of rule `i`, given `i` and `n`.
    pub(super) pattern: fn(usize, usize) -> Value,
    /// The `detail` of an event, given a random `k` below `n`, and `n`.
    pub(super) event: fn(usize, usize) -> Value,
}

const LIST_LENGTH: usize = 200;
const LAKE: &str =
    "arn:aws:s3:::company-data-lake-production/warehouse/curated/region=eu-central-1/table=";

pub(super) const SHAPES: &[Shape] = &[
    // Twelve alternatives to a rule.
    Shape {
        name: "or",
        rules: 1_000,
        pattern: |i, _| {
            json!({
                "$or": [
                    {"user": [format!("u{i}")]},
                    {"group": [format!("g{i}")]},
                    {"role": [{"prefix": format!("r{i}/")}]},
                    {"order": [i]},
                ],
                "request": {"$or": [
                    {"method": ["GET"]},
                    {"size": [{"numeric": [">", i % 1000]}]},
                    {"tls": [true]},
                ]},
            })
        },
        event: |k, n| {
            json!({
                "user": format!("u{k}"), "group": "staff", "order": k,
                "role": format!("r{}/admin", k * 7 % n),
                "request": {
                    "method": (["GET", "PUT"][k % 2]),
                    "size": k * 13 % 1000,
                    "tls": k.is_multiple_of(3),
                },
            })
        },
    },
    // Every list is different, and nearly all of them exclude the event's value.
    Shape {
        name: "anything-but",
        rules: 1_000,
        pattern: |i, _| json!({"state": [{"anything-but": [format!("s{i}"), excluded(i)]}]}),
        event: |k, _| json!({"state": "ok", "id": k}),
    },
    Shape {
        name: "anything-but-prefix",
        rules: 1_000,
        pattern: |i, _| {
            let prefixes = json!([format!("s{i}"), excluded(i)]);
            json!({"state": [{"anything-but": {"prefix": prefixes}}]})
        },
        event: |k, _| json!({"state": format!("ok-{k}")}),
    },
    // The exclusion passes for every rule, and only the tenant tells them apart.
    Shape {
        name: "anything-but-keyed",
        rules: 1_000,
        pattern: |i, _| {
            json!({
                "state": [{"anything-but": format!("s{i}")}],
                "tenant": [format!("t{i}")],
            })
        },
        event: |k, _| json!({"state": "ok", "tenant": format!("t{k}")}),
    },
    // Nothing but absences: each rule's own field is absent, and a shared one is not.
    Shape {
        name: "exists-false",
        rules: 1_000,
        pattern: |i, _| {
            json!({
                format!("own{i}"): [{"exists": false}],
                format!("{}{}", excluded(i), i % 8): [{"exists": false}],
            })
        },
        event: |k, _| object((0..8).map(|j| (format!("ok{j}"), json!(k)))),
    },
    Shape {
        name: "exists-false-keyed",
        rules: 1_000,
        pattern: |i, _| {
            json!({
                format!("own{i}"): [{"exists": false}],
                "tenant": [format!("t{i}")],
            })
        },
        event: |k, _| json!({"tenant": format!("t{k}")}),
    },
    Shape {
        name: "ignore-case",
        rules: 1_000,
        pattern: |i, _| {
            json!({"mail": [match i % 3 {
                0 => json!({"equals-ignore-case": format!("user{i}@host{i}.example")}),
                1 => json!({"prefix": {"equals-ignore-case": format!("user{i}@")}}),
                _ => json!({"suffix": {"equals-ignore-case": format!("@host{i}.example")}}),
            }]})
        },
        event: |k, _| json!({"mail": format!("User{k}@HOST{k}.Example")}),
    },
    Shape {
        name: "long-lists",
        rules: 100,
        pattern: |i, _| json!({"sku": skus((0..LIST_LENGTH).map(|j| i * LIST_LENGTH + j))}),
        event: |k, _| json!({"sku": format!("v{}", k * LIST_LENGTH + k % LIST_LENGTH)}),
    },
    // Two long lists to a rule. Each sku is in a fifth of the rules.
    Shape {
        name: "overlapping-lists",
        rules: 100,
        pattern: |i, _| {
            json!({
                "sku": skus((0..LIST_LENGTH).map(|j| (i * 37 + j) % 1000)),
                "part": skus((0..LIST_LENGTH).map(|j| i * 20 + j % 20 + j / 20 * 100_000)),
            })
        },
        event: |k, _| json!({"sku": format!("v{}", k * 37 % 1000), "part": format!("v{}", k * 20)}),
    },
    Shape {
        name: "distinct-paths",
        rules: 1_000,
        pattern: |i, _| json!({format!("field{i}"): ["on"]}),
        event: |k, n| {
            object(
                (0..8).map(|j| (format!("field{}", (k + j * 97) % n), json!(["on", "off"][j % 2]))),
            )
        },
    },
    Shape {
        name: "thousands-match",
        rules: 2_000,
        pattern: |i, _| {
            json!({
                "level": [{"numeric": [">", i]}],
                "kind": [{"anything-but": format!("k{}", i % 50)}],
            })
        },
        event: |k, n| json!({"level": n - k % 10, "kind": "alarm"}),
    },
    // Each range takes three events in ten, but events lie on the diagonal and most boxes do not.
    Shape {
        name: "two-wide-ranges",
        rules: 1_000,
        pattern: |i, _| {
            let range = |low: usize| json!([{"numeric": [">=", low, "<", low + 300_000]}]);
            let x = i * 7_919 % 1_000_000;
            let gap = if i < BROAD_RULES { 0 } else { 300_000 + i * 104_729 % 400_000 };
            json!({"x": range(x), "y": range((x + gap) % 1_000_000)})
        },
        event: |k, n| json!({"x": k * 1_000_000 / n, "y": k * 1_000_000 / n}),
    },
    // No literal piece is longer than one digit, so none is rare.
    Shape {
        name: "wildcard-anchored",
        rules: 1_000,
        pattern: |i, _| json!({"code": [{"wildcard": digits(i, "*")}]}),
        event: |k, _| json!({"code": digits(k, "-section-")}),
    },
    Shape {
        name: "wildcard-floating",
        rules: 1_000,
        pattern: |i, _| json!({"code": [{"wildcard": format!("*{}*", digits(i, "*"))}]}),
        event: |k, _| json!({"code": format!("<{}>", digits(k, "-section-"))}),
    },
    Shape {
        name: "shared-prefix",
        rules: 1_000,
        pattern: |i, _| json!({"arn": [{"prefix": format!("{LAKE}{i}/")}]}),
        event: |k, _| json!({"arn": format!("{LAKE}{k}/part-0001.parquet")}),
    },
    Shape {
        name: "ipv6-blocks",
        rules: 1_000,
        pattern: |i, _| json!({"peer": [{"cidr": format!("{}::/{}", network(i), 64 + i % 3 * 8)}]}),
        event: |k, _| json!({"peer": format!("{}:0:8a2e:370:7334", network(k))}),
    },
];

/// What rule `i` excludes. Events hold "ok", so only the broad rules let them through.
fn excluded(i: usize) -> &'static str {
    if i < BROAD_RULES { "failed" } else { "ok" }
}

fn object(members: impl Iterator<Item = (String, Value)>) -> Value {
    members.collect::<Map<_, _>>().into()
}

fn skus(numbers: impl Iterator<Item = usize>) -> Value {
    numbers.map(|number| format!("v{number}")).collect()
}

fn digits(number: usize, separator: &str) -> String {
    format!("{number:04}").chars().map(String::from).collect::<Vec<_>>().join(separator)
}

fn network(number: usize) -> String {
    format!("2001:db8:{:x}:{:x}", number >> 8, number & 0xff)
}
