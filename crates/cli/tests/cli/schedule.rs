//! `shiwake schedule next`.

use crate::sandbox::{Run, Sandbox};

fn next(expression: &str, flags: &str) -> Run {
    let sandbox = Sandbox::new();
    Run::of(sandbox.command(&format!("schedule next {flags}")).arg(expression))
}

#[test]
fn fire_times_are_in_utc_and_skip_a_wall_time_that_does_not_exist() {
    let flags = "--timezone America/New_York --after 2026-03-07 --count 2";
    let times = next("cron(30 2 * * ? *)", flags).quiet(0);
    assert_eq!(times, "2026-03-07T07:30:00Z\n2026-03-09T06:30:00Z\n");
    let times = next("rate(90 minutes)", "--after 2026-03-09T08:15:07Z").quiet(0);
    assert_eq!((times.lines().count(), &times[..21]), (5, "2026-03-09T09:45:07Z\n"));
}

#[test]
fn one_that_never_fires_says_so() {
    let Run { status, stdout, stderr } = next("cron(0 0 30 2 ? *)", "--after 2026-01-01");
    assert_eq!((status, &*stdout), (0, ""));
    assert_eq!(stderr, "shiwake: cron(0 0 30 2 ? *) never fires after 2026-01-01T00:00:00Z\n");
}

#[test]
fn refusals_name_the_cause() {
    for (expression, flags, message) in [
        ("0 9 * * 1-5", "--count 1", "did you mean cron(0 9 ? * MON-FRI *)?"),
        ("rate(1 days)", "--syntax rule", "unit: a rule needs this spelt rate(1 day)"),
        ("rate(1 day)", "--timezone Mars/Olympus", r#"there is no time zone "Mars/Olympus""#),
        ("rate(1 day)", "--syntax rule --timezone Asia/Tokyo", "a scheduled rule is always in UTC"),
        ("rate(1 day)", "--after soon", "--after: expected a time such as"),
    ] {
        let refusal = next(expression, flags).refusal();
        assert!(refusal.contains(message), "{refusal}");
    }
}

#[cfg(unix)]
#[test]
fn a_terminal_also_shows_the_times_of_the_zone_and_of_this_machine() {
    use std::io::Read;

    let (mut terminal, device) = pty_process::blocking::open().unwrap();
    let mut child = pty_process::blocking::Command::new(crate::sandbox::BINARY)
        .args(["schedule", "next", "at(2030-07-01T09:00)", "--timezone", "Europe/Berlin"])
        .args(["--after", "2030-01-01"])
        .env("TZ", "JST-9")
        .spawn(device)
        .unwrap();
    let mut shown = Vec::new();
    // Linux reports the end of a terminal as an error.
    drop(terminal.read_to_end(&mut shown));
    assert!(child.wait().unwrap().success());
    assert_eq!(
        String::from_utf8(shown).unwrap(),
        "2030-07-01T07:00:00Z   Mon 2030-07-01 09:00:00 CEST   Mon 2030-07-01 16:00:00 JST\r\n"
    );
}
