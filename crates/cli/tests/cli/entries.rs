//! `put-events` entries.

use crate::sandbox::Sandbox;

const ENTRY: &str = r#"{"Source":"shop","DetailType":"Paid","Detail":"{ \"n\": 1.50 }"}"#;
const RULE: &str =
    r#"{"name":"r","pattern":{"source":["shop"],"detail-type":["Paid"],"detail":{"n":[1.50]}}}"#;
const BOTH_MATCH: &str = "{\"event\":1,\"rules\":[\"r\"]}\n{\"event\":2,\"rules\":[\"r\"]}\n";

fn entry_with(members: &str) -> String {
    ENTRY.replacen('{', &format!("{{{members},"), 1)
}

#[test]
fn entries_match_as_their_events_in_every_layout() {
    let layouts = [
        format!("{ENTRY}\n{ENTRY}\n"),
        format!("[\n  {ENTRY},\n  {ENTRY}\n]\n"),
        format!(
            "{{\n  \"Entries\": [\n    {ENTRY},\n    {ENTRY}\n  ],\n  \"EndpointId\": \"\"\n}}"
        ),
        format!("{{\"Entries\":[{ENTRY}]}}\n{{\"Entries\":[{ENTRY}]}}\n"),
    ];
    for text in layouts {
        let sandbox = Sandbox::new().with("r", RULE).with("stdin", &text);
        assert_eq!(sandbox.run("match -r r").quiet(0), BOTH_MATCH, "{text}");
        assert_eq!(sandbox.run("match -r r --format entries").quiet(0), BOTH_MATCH, "{text}");
        assert_eq!(
            sandbox.run("match -r r --print matched").quiet(0),
            format!("{ENTRY}\n{ENTRY}\n")
        );
    }
}

#[test]
fn the_first_value_decides_for_the_whole_file_unless_the_flag_does() {
    let sandbox = Sandbox::new()
        .with("r", RULE)
        .with("many", format!("{ENTRY}\n").repeat(20_000))
        .with("log", r#"{"Source":"disk","Detail":"full","Level":3}"#);
    let totals = sandbox.run("match -r r --count --threads 3 log many").quiet(0);
    assert!(totals.starts_with(r#"{"events":20001,"matched":20000,"#), "{totals}");
    let totals =
        sandbox.run(r#"match -p {"Source":["shop"]} --count --format lines many"#).quiet(0);
    assert!(totals.contains(r#""matched":20000,"#), "{totals}");
}

#[test]
fn the_envelope_has_the_entrys_time_and_the_flags_account_and_region() {
    let pattern = r#"{"version":["0"],"id":[{"wildcard":"*-*-*-*-*"}],"account":["7"],"region":["x"],"resources":["b"],"time":["2027-01-04T09:00:00Z"]}"#;
    let times = [
        r#""2027-01-04T09:00:00.999Z""#,
        r#""2027-01-04T18:00:00+09:00""#,
        r#""2027-01-04 09:00:00""#,
        r#""Mon, 04 Jan 2027 09:00:00 GMT""#,
        "1799053200.7",
        r#""1799053200""#,
    ];
    for time in times {
        let entry =
            entry_with(&format!(r#""Time":{time},"Resources":["a","b"],"TraceHeader":null"#));
        let args = format!("match -p {pattern} --account 7 --region x");
        assert!(Sandbox::new().with("stdin", entry).run(&args).quiet(0).contains("p1"), "{time}");
    }
}

#[test]
fn a_bad_entry_is_an_invalid_event() {
    let cases = [
        (r#"{"Source":"a","Detail":"{}"}"#.into(), "the entry has no DetailType", 1),
        (r#"{"Detail":{}}"#.into(), "Detail must be a string that holds JSON", 11),
        (r#"{"Source":"a",}"#.into(), "invalid JSON", 15),
        (ENTRY.replace("1.50", "1,"), "in Detail, at byte 11: invalid JSON", 1),
        (
            r#"{"Source":"a","DetailType":"b","Detail":"[]"}"#.into(),
            "in Detail, at byte 1: expected a",
            1,
        ),
        (ENTRY.replace("Paid", &"é".repeat(129)), "DetailType is longer than 128", 1),
        (entry_with(r#""Time":"soon""#), "Time must be", 9),
        (entry_with(r#""Resources":"a""#), "Resources must be an array", 14),
        (entry_with(r#""Resource":[]"#), r#"unknown key \"Resource\""#, 13),
    ];
    for (entry, cause, byte) in cases {
        let sandbox = Sandbox::new().with("r", RULE).with("in", format!("{entry}\n{ENTRY}"));
        let stdout = sandbox.run("match -r r --format entries in").quiet(1);
        assert!(stdout.starts_with(&format!(r#"{{"event":1,"error":"{cause}"#)), "{stdout}");
        let rest = format!("\"line\":1,\"byte\":{byte}}}\n{{\"event\":2,\"rules\":[\"r\"]}}\n");
        assert!(stdout.ends_with(&rest), "{stdout}");
    }
}

#[test]
fn an_entry_for_another_bus_is_refused_if_the_rules_name_buses() {
    let to = |bus| entry_with(&format!(r#""EventBusName":"{bus}""#));
    let sandbox = Sandbox::new()
        .with("plain", RULE)
        .with("shop", RULE.replacen('{', r#"{"bus":"shop","#, 1))
        .with("stdin", [to("arn:aws:events:r:1:event-bus/shop"), to("audit")].join("\n"));
    assert_eq!(sandbox.run("match -r plain").quiet(0), BOTH_MATCH);
    assert_eq!(sandbox.run("match -r shop --bus shop").quiet(0), BOTH_MATCH);
    let stdout = sandbox.run("match -r shop").quiet(1);
    assert!(stdout.contains(r#"["r"]"#) && stdout.contains(r#"is for bus \"audit\""#), "{stdout}");
}

#[test]
fn route_delivers_the_envelope() {
    let rule = RULE.replacen('{', r#"{"targets":[{"to":"stdout:"}],"#, 1);
    let run = Sandbox::new().with("r", rule).with("in", format!("[{ENTRY}]")).run("route -r r in");
    assert!(run.status == 0 && run.stdout.starts_with(r#"{"version":"0","id":""#), "{run:?}");
    assert!(run.stdout.ends_with("\"resources\":[],\"detail\":{\"n\":1.50}}\n"), "{run:?}");
}
