//! AWS's spelling of a Unix cron line.

use super::cron::members;
use super::field::{Field, WEEKDAY};
use super::{Form, Syntax};

/// Unix counts from 0 for Sunday, and takes 7 for it too.
const UNIX_WEEKDAY: Field = Field { first: 0, ..WEEKDAY };

const NICKNAMES: [(&str, &str); 7] = [
    ("@hourly", "0 * * * *"),
    ("@daily", "0 0 * * *"),
    ("@midnight", "0 0 * * *"),
    ("@weekly", "0 0 * * 0"),
    ("@monthly", "0 0 1 * *"),
    ("@yearly", "0 0 1 1 *"),
    ("@annually", "0 0 1 1 *"),
];

/// A valid expression for what `text` seems to mean, if it is a crontab line, or AWS's fields with
/// the year or the brackets left out.
pub(super) fn respell(text: &str) -> Option<String> {
    let text = text.trim();
    let body = text.strip_prefix("cron(").and_then(|rest| rest.strip_suffix(')')).unwrap_or(text);
    let body = NICKNAMES.into_iter().find(|(name, _)| *name == body).map_or(body, |(_, line)| line);
    let fields: Vec<_> = body.split_whitespace().collect();
    let (&[minute, hour, day, month, weekday], rest) = fields.split_first_chunk()?;
    let year = match rest {
        [] => "*",
        [year] => year,
        _ => return None,
    };
    let (day, weekday) = match (day, weekday) {
        ("?", _) | (_, "?") => (day, weekday.to_owned()),
        (_, "*") => (day, "?".into()),
        ("*", _) if rest.is_empty() => ("?", weekday_names(weekday)?),
        ("*", _) => ("?", weekday.into()),
        // Unix fires on either day, which takes two schedules.
        _ => return None,
    };
    let respelt = format!("cron({minute} {hour} {day} {month} {weekday} {year})");
    (respelt.len() <= super::MAX_CHARS && Form::parse(&respelt, Syntax::Rule).is_ok())
        .then_some(respelt)
}

/// Names mean the same in both spellings, and numbers do not.
fn weekday_names(list: &str) -> Option<String> {
    let bits = UNIX_WEEKDAY.bits(list).ok()?;
    let days: Vec<_> = members((bits | bits >> 7) & 0x7f, 0).map(|day| day as usize).collect();
    let runs = days.chunk_by(|day, next| day + 1 == *next).map(|run| match *run {
        [first, .., last] => format!("{}-{}", WEEKDAY.names[first], WEEKDAY.names[last]),
        _ => WEEKDAY.names[run[0]].into(),
    });
    Some(runs.collect::<Vec<_>>().join(","))
}
