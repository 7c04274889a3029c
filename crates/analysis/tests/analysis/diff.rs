//! Changes that people make get a verdict, and a telling example.

use shiwake_analysis::{Dialect, compare, diff};
use shiwake_config::{ALL_EVENTS, Rule};

#[test]
fn common_edits() {
    for (old, new, expected) in [
        (r#"{"a":{"b":[1,2]}}"#, r#"{"a.b":[2.0,1]}"#, "same"),
        (r#"{"a":[1,2],"b":[3]}"#, r#"{"$or":[{"a":[1]},{"a":[2]}],"b":[3]}"#, "same"),
        (r#"{"a":[{"prefix":"x"}]}"#, r#"{"a":[{"wildcard":"x*"},"xy"]}"#, "same"),
        (r#"{"a":[{"contains":"x"}]}"#, r#"{"a":[{"regex":"x"}]}"#, "same"),
        (
            r#"{"a":[{"numeric":[">",0]}]}"#,
            r#"{"a":[{"numeric":[">",0,"<",5]},{"numeric":[">=",5]}]}"#,
            "same",
        ),
        (r#"{"a":["x"]}"#, r#"{"a":["x","y"]}"#, r#"wider +{"a":"y"}"#),
        (r#"{"a":["x"]}"#, r#"{"a":[{"equals-ignore-case":"x"}]}"#, r#"wider +{"a":"X"}"#),
        (r#"{"a":["x"]}"#, ALL_EVENTS, "wider +{}"),
        (
            r#"{"a":[{"cidr":"10.0.0.0/24"}]}"#,
            r#"{"a":[{"cidr":"10.0.0.0/16"}]}"#,
            r#"wider +{"a":"10.0.255.255"}"#,
        ),
        (r#"{"a":["x"]}"#, r#"{"a":["x"],"b":[1]}"#, r#"narrower -{"a":"x"}"#),
        (
            r#"{"a":[{"anything-but":"x"}]}"#,
            r#"{"a":[{"anything-but":["x","y"]}]}"#,
            r#"narrower -{"a":"y"}"#,
        ),
        (
            r#"{"a":[9007199254740992]}"#,
            r#"{"a":[9007199254740993]}"#,
            r#"different +{"a":9007199254740993} -{"a":9007199254740992}"#,
        ),
        (
            r#"{"r":{"y":[{"exists":false}]}}"#,
            r#"{"r":{"y":[{"exists":false}],"x":[1]}}"#,
            r#"different +{"r":[{"x":1},{"y":null}]} -{}"#,
        ),
        (r#"{"a":[{"regex":"^[0-9]+$"}]}"#, r#"{"a":[{"regex":"^[0-9][0-9]*$"}]}"#, "unknown"),
    ] {
        let comparison = compare(old, new, Dialect::Extended).unwrap();
        let examples = [(" +", comparison.gains), (" -", comparison.loses)].into_iter();
        let examples = examples.filter_map(|(sign, event)| Some(format!("{sign}{}", event?)));
        assert_eq!(
            comparison.relation.to_string() + &String::from_iter(examples),
            expected,
            "{old} {new}"
        );
    }
}

#[test]
fn rules_are_paired_by_bus_and_name() {
    let rule = |name| Rule::new(name, r#"{"a":[1]}"#);
    let old = [rule("kept"), rule("moved"), rule("off"), rule("rerouted").to("file:a")];
    let new = [
        Rule::new("kept", r#"{ "a": [1] }"#),
        rule("moved").on_bus("b"),
        Rule { enabled: false, ..rule("off") },
        rule("rerouted").to("file:b"),
    ];
    let changes = diff(&old, &new, Dialect::Aws).unwrap().into_iter();
    let changes = changes
        .map(|c| format!("{} {} {} {}", c.rule, c.edit, c.comparison.relation, c.targets_differ));
    assert_eq!(
        Vec::from_iter(changes),
        [
            "moved added wider false",
            "off disabled narrower false",
            "rerouted changed same true",
            "moved removed narrower false"
        ]
    );
}
