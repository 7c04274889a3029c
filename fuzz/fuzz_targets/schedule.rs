//! The parser of schedule expressions never panics, and what it accepts fires in order.

#![no_main]

use jiff::Timestamp;
use libfuzzer_sys::fuzz_target;
use shiwake_scheduler::{Expression, Syntax, time_zone};

const ZONES: [&str; 4] = ["UTC", "America/New_York", "Australia/Lord_Howe", "Pacific/Apia"];

fuzz_target!(|input: (u32, &str)| {
    let (second, text) = input;
    let parsed = Expression::parse(text, Syntax::Scheduler);
    if let Ok(as_rule) = Expression::parse(text, Syntax::Rule) {
        assert_eq!(parsed, Ok(as_rule));
    }
    let expression = parsed.map(Some).unwrap_or_else(|error| {
        assert!(!error.to_string().contains(char::is_control));
        error.suggestion().map(|better| Expression::parse(better, Syntax::Rule).unwrap())
    });
    let Some(expression) = expression else { return };

    let mut last = Timestamp::from_second(second.into()).unwrap();
    let times = expression.times(time_zone(ZONES[second as usize % ZONES.len()]).unwrap(), last);
    for time in times.after(last).take(3) {
        assert!(time > last);
        // From anywhere between two fires, the next is the same.
        assert_eq!(times.after(last + time.duration_since(last) / 2).next(), Some(time));
        last = time;
    }
});
