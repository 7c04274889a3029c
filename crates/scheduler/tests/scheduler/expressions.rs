//! What refusals say, and the ends of the calendar.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use shiwake_scheduler::{Expression, Syntax, time_zone};

#[test]
fn an_error_names_the_field_and_the_cause() {
    for (text, message) in [
        ("cron(60 * * * ? *)", r#"minute: expected a number from 0 to 59, found "60""#),
        ("cron(+5 * * * ? *)", r#"minute: expected a number from 0 to 59, found "+5""#),
        ("cron(0 1- * * ? *)", r#"hour: expected a number from 0 to 23, found "1-""#),
        ("cron(0 */x * * ? *)", r#"hour: expected a whole number after /, found "x""#),
        ("cron(0 0 L-31 * ? *)", r#"day-of-month: expected L-1 to L-30, found "L-31""#),
        ("cron(0 0 L,15 * ? *)", "day-of-month: L, W and # fill the whole field, so \"L,15\""),
        ("cron(0 0 1 JUNE ? *)", r#"month: expected 1 to 12, or JAN to DEC, found "JUNE""#),
        ("cron(0 0 ? * 0 *)", "day-of-week: expected 1 (Sunday) to 7 (Saturday), or SUN to SAT"),
        ("cron(0 0 ? * 2#6 *)", r#"day-of-week: expected 1 to 5 after #, found "6""#),
        ("cron(0 0 * * ? 2030-2025)", r#"year: the range "2030-2025" runs backwards"#),
        ("cron(0 0 1 * MON *)", "exactly one of day-of-month and day-of-week must be ?"),
        ("cron(0 0 0 * * ? *)", "expected 6 fields (minute hour day-of-month month day-of-week"),
        ("rate(0 days)", r#"value: expected a whole number from 1 to 4294967295, found "0""#),
        ("rate(2 weeks)", r#"unit: expected minutes, hours or days, found "weeks""#),
        ("at(2030-02-30T00:00:00)", "2030-02-30T00:00:00 is not a time of the calendar"),
        ("at(2016-12-31T23:59:60)", "2016-12-31T23:59:60 is not a time of the calendar"),
        ("at(2030-01-01T00:00:00Z)", "expected at(yyyy-mm-ddThh:mm:ss), with no Z or offset"),
        ("hourly", "expected cron(…), rate(…) or at(…), in lower case"),
        (&format!("cron({}0 * * * ? *)", "0,".repeat(120)), "an expression has 256 characters"),
    ] {
        let error = Expression::parse(text, Syntax::Scheduler).unwrap_err().to_string();
        assert!(error.starts_with(message), "{text}: {error}");
    }
    let error = Expression::parse("rate(1 Hours)", Syntax::Rule).unwrap_err();
    assert_eq!(error.to_string(), "unit: a rule needs this spelt rate(1 hour)");
}

#[test]
fn a_unix_line_gets_the_spelling_that_means_the_same() {
    for (text, suggestion) in [
        ("*/5 * * * *", Some("cron(*/5 * * * ? *)")),
        ("cron(0 9 * * 1-5)", Some("cron(0 9 ? * MON-FRI *)")),
        ("0 9 * * 0,3,6", Some("cron(0 9 ? * SUN,WED,SAT *)")),
        ("0 9 * * 5-7", Some("cron(0 9 ? * SUN,FRI-SAT *)")),
        ("0 9 * * */2", Some("cron(0 9 ? * SUN,TUE,THU,SAT *)")),
        ("0 9 * jan mon", Some("cron(0 9 ? jan MON *)")),
        ("30 4 1,15 * *", Some("cron(30 4 1,15 * ? *)")),
        ("@weekly", Some("cron(0 0 ? * SUN *)")),
        ("cron(0 12 ? * 2)", Some("cron(0 12 ? * 2 *)")),
        ("cron(0 12 * * * *)", Some("cron(0 12 * * ? *)")),
        ("0 12 * * ? *", Some("cron(0 12 * * ? *)")),
        ("0 9 1 * 1", None),
        ("61 9 * * *", None),
    ] {
        let error = Expression::parse(text, Syntax::Scheduler).unwrap_err();
        assert_eq!(error.suggestion(), suggestion, "{text}");
    }
}

#[test]
fn the_ends_of_time_give_an_answer() {
    let next = |text, after| {
        let times = Expression::parse(text, Syntax::Scheduler).unwrap().times(TimeZone::UTC, after);
        times.after(after).next().map(|time| time.to_string())
    };
    assert_eq!(next("cron(0 0 * * ? *)", Timestamp::MIN).unwrap(), "1970-01-01T00:00:00Z");
    let just_before = Timestamp::from_millisecond(-500).unwrap();
    assert_eq!(next("cron(0 0 * * ? *)", just_before).unwrap(), "1970-01-01T00:00:00Z");
    assert_eq!(next("cron(* * * * ? *)", Timestamp::MAX), None);
    assert_eq!(next("rate(1 minute)", Timestamp::MAX), None);
    assert_eq!(next("rate(4294967295 days)", Timestamp::UNIX_EPOCH), None);
    assert_eq!(next("at(9999-12-31T23:59:59)", Timestamp::UNIX_EPOCH), None);
}

#[test]
fn only_iana_names_are_zones() {
    assert!(time_zone("US/Eastern").is_ok());
    for name in
        ["", "localtime", "posixrules", "right/UTC", "../zoneinfo/UTC", "Etc/Unknown", "+01"]
    {
        assert!(time_zone(name).is_err(), "{name}");
    }
}
