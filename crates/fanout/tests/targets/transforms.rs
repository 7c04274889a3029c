//! Paths and templates.

use serde_json::{Value, json};
use shiwake_fanout::transform::{Context, JsonPath, PathErrorKind, RenderError, Transform};
use shiwake_scanner::Scanner;

fn render(transform: &Transform, event: &str) -> Result<String, RenderError> {
    let mut scanner = Scanner::new();
    let event = scanner.scan(event.as_bytes()).unwrap();
    let mut payload = Vec::new();
    let rendered = transform.render(event.root(), &Context::default(), &mut payload);
    assert_eq!(payload.is_empty(), rendered.is_err());
    rendered.map(|()| String::from_utf8(payload).unwrap())
}

fn template(text: &str) -> Transform {
    Transform::template(text, &[("v", "$.v")]).unwrap()
}

#[test]
fn paths_select_compact_json() {
    let event = r#"{ "a" : [ { "n" : 1.50 , "s" : "x \" y" } , { "n" : 1e3 } , [ ] ] ,
        "o" : { "k" : null , "\u006a" : "\u00e9", "a b/é" : true } , "d.e" : 1, "twice": 1, "twice": 2 }"#;
    for (path, expected) in [
        ("$.a", r#"[{"n":1.50,"s":"x \" y"},{"n":1e3},[]]"#),
        ("$.a[0].s", r#""x \" y""#),
        ("$.a[1].n", "1e3"),
        ("$.a[*].n", "[1.50,1e3]"),
        ("$.a.*.*", r#"[1.50,"x \" y",1e3]"#),
        ("$.o[*]", r#"[null,"\u00e9",true]"#),
        ("$.o.j", r#""\u00e9""#),
        ("$.o.a b/é", "true"),
        ("$.twice", "1"),
        ("$.a[2][*]", "[]"),
        ("$.absent[*]", "[]"),
        ("$.a[3]", "null"),
        ("$.a.0", "null"),
        ("$.o[0]", "null"),
        ("$.d.e", "null"),
    ] {
        assert_eq!(render(&Transform::path(path).unwrap(), event).unwrap(), expected, "{path}");
    }
}

#[test]
fn a_lone_gap_is_closed_wherever_it_is() {
    let tokens =
        Vec::from_iter(r#"{ "a" : [ 1 , [ ] , "b" ] , "c" : { } , "d" : true }"#.split(' '));
    for at in 1..tokens.len() {
        for gap in [" ", "\r\n\t"] {
            let event = [tokens[..at].concat(), tokens[at..].concat()].join(gap);
            assert_eq!(render(&Transform::path("$").unwrap(), &event).unwrap(), tokens.concat());
        }
    }
}

#[test]
fn a_bad_path_is_refused_with_its_place() {
    use PathErrorKind::*;
    for (path, column, kind) in [
        ("", 1, NoRoot),
        ("detail", 1, NoRoot),
        ("$a", 2, NoStep),
        ("$.é]", 4, NoStep),
        ("$.", 2, NoName),
        ("$..a", 2, NoName),
        ("$['a']", 2, BadIndex),
        ("$.a[]", 4, BadIndex),
        ("$.a[0", 4, BadIndex),
        ("$.a[-1]", 4, BadIndex),
        ("$.a[+1]", 4, BadIndex),
        ("$.a[0:2]", 4, BadIndex),
        ("$.a[?(@.b)]", 4, BadIndex),
        ("$.a[99999999999999999999]", 4, BadIndex),
        (&format!("$.{}", "é".repeat(255)), 257, TooLong),
    ] {
        let error = path.parse::<JsonPath>().unwrap_err();
        assert_eq!((error.column(), error.kind()), (column, kind), "{path}");
    }
    assert!(format!("$.{}", "é".repeat(254)).parse::<JsonPath>().is_ok());
}

#[test]
fn a_value_takes_the_form_of_its_place() {
    for (text, value, expected) in [
        (r#"[<v>,"<v>"]"#, "null", r#"[null,"null"]"#),
        (r#"[<v>,"<v>"]"#, "[ 1, {} ]", r#"[[1,{}],"[1,{}]"]"#),
        (r#"[<v>,"<v>"]"#, r#""<v>""#, r#"["<v>","<v>"]"#),
        ("<v>", r#"{ "a": "b c" }"#, r#"{"a":"b c"}"#),
        (r#""<v>""#, r#"{ "a": ["b \"c\"\\", ""] }"#, r#""{a:[b \"c\"\\,]}""#),
        (r#""1 < 2 > <<v>> <a b> <>""#, "7", r#""1 < 2 > <7> <a b> <>""#),
        (r#"["\\", <v>, "\"<v>"]"#, r#""x""#, r#"["\\", "x", "\"x"]"#),
    ] {
        let event = format!(r#"{{"v":{value}}}"#);
        assert_eq!(render(&template(text), &event).unwrap(), expected, "{text} with {value}");
    }
}

#[test]
fn a_template_that_could_give_broken_json_is_refused() {
    for (text, expected) in [
        (r#"{"a":"\<v>"}"#, "invalid escape at line 1 column 8"),
        (r#"{"a":"\u00<v>1"}"#, "invalid escape"),
        ("[1<v>]", "expected `,` or `]` at line 1 column 3"),
        ("{\"a\":<v>,\n\"b\":<v><v>}", "at line 2 column 8"),
        (r#"{"a":"<v>}"#, "EOF while parsing a string"),
        (r#""a" <v>"#, "expected a string"),
        ("", "EOF"),
        (r#"{"x<v>" : 1}"#, "<v> in a key"),
        ("{<v>:1}", "<v> in a key"),
        ("[<w>]", "uses <w>, and no path has that name"),
        ("[<aws.events.rule>]", "uses <aws.events.rule>"),
        (&format!("\"{}\"", "é".repeat(8191)), "longer than 8192"),
    ] {
        let error = Transform::template(text, &[("v", "$.v")]).unwrap_err().to_string();
        assert!(error.contains(expected), "{text}: {error}");
    }
}

#[test]
fn no_value_breaks_out_of_its_string() {
    let pieces =
        ["\"", "\\", "\n", "\0", "\",\"admin\":true,\"", "<v>", "}", "é", "😀", " ", "\\u"];
    let (json, text) = (template(r#"{"in":"(<v>)","out":<v>}"#), template(r#""(<v>)""#));
    let parse = |payload: Result<String, _>| payload.unwrap().parse::<Value>().unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let value = String::from_iter((0..rng.usize(..6)).map(|_| rng.choice(pieces).unwrap()));
        let event = format!("{:#}", json!({ "v": value }));
        assert_eq!(parse(render(&json, &event)), json!({"in": format!("({value})"), "out": value}));

        let event = format!("{:#}", json!({ "v": { &value: [value] } }));
        assert_eq!(parse(render(&text, &event)), format!("({{{value}:[{value}]}})"));
        assert_eq!(render(&json, &event), Err(RenderError::ContainerInString("v".into())));
    }
}

#[test]
fn a_template_cannot_multiply_a_large_event() {
    let event = json!({ "v": "x".repeat(1 << 20) }).to_string();
    let repeated = |times| template(&format!("\"{}\"", "<v>".repeat(times)));
    assert_eq!(render(&repeated(3), &event).unwrap().len(), (3 << 20) + 2);
    assert!(matches!(render(&repeated(2000), &event), Err(RenderError::TooLarge(_))));
}
