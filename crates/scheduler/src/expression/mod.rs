//! `cron(…)`, `rate(…)` and `at(…)`: their syntax in both of AWS's dialects.
//!
//! This module uses nothing else of the crate, so that the fuzzer can build it alone.

mod cron;
mod days;
mod error;
mod field;
mod times;
mod unix;

use std::str::FromStr;

use jiff::civil::DateTime;

use cron::Cron;
pub use error::ExpressionError;
use error::{Cause, Part};
pub(crate) use times::second_of;
pub use times::{NotATime, Times, UnknownZone, instant, time_zone};

const MAX_CHARS: usize = 256;
const UNITS: [(&str, i64); 3] = [("minute", 60), ("hour", 3600), ("day", 86_400)];

/// Which service's spelling an expression follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Syntax {
    /// A scheduled rule's: no `at`, one space between fields, and units that agree with their number.
    Rule,
    /// Scheduler's, which takes all that a rule does.
    #[default]
    Scheduler,
}

/// A checked expression. [`times`](Self::times) gives its fire times.
///
/// ```
/// use shiwake_scheduler::{Expression, Syntax, time_zone};
///
/// let last_friday = Expression::parse("cron(15 10 ? * 6L *)", Syntax::Scheduler)?;
/// let now = "2026-03-01T00:00:00Z".parse()?;
/// let times = last_friday.times(time_zone("Europe/Berlin")?, now);
/// assert_eq!(times.after(now).next(), Some("2026-03-27T09:15:00Z".parse()?));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expression(Form);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Form {
    Cron(Cron),
    Rate { seconds: i64 },
    At(DateTime),
}

impl Expression {
    /// Checks an expression. One that can never fire, such as on February 30, is valid.
    ///
    /// # Errors
    ///
    /// The first fault, with the field that it is in.
    pub fn parse(text: &str, syntax: Syntax) -> Result<Self, ExpressionError> {
        if text.chars().nth(MAX_CHARS).is_some() {
            return Err(Cause::TooLong.into());
        }
        let form = Form::parse(text, syntax);
        form.map(Self).map_err(|error| error.suggesting(unix::respell(text)))
    }

    /// Whether it is a `rate(…)`.
    pub fn is_rate(&self) -> bool {
        matches!(self.0, Form::Rate { .. })
    }

    /// Whether it is an `at(…)`.
    pub fn is_at(&self) -> bool {
        matches!(self.0, Form::At(_))
    }
}

impl Form {
    fn parse(text: &str, syntax: Syntax) -> Result<Self, ExpressionError> {
        if text.trim() != text {
            return Err(Cause::OuterSpace.into());
        }
        let call = text.strip_suffix(')').and_then(|text| text.split_once('('));
        let (keyword, body) = call.ok_or(Cause::Form(syntax))?;
        if body.trim() != body {
            return Err(Cause::OuterSpace.into());
        }
        match (keyword, syntax) {
            ("cron", _) => Cron::parse(&words(body, syntax)?).map(Self::Cron),
            ("rate", _) => rate(&words(body, syntax)?, syntax),
            ("at", Syntax::Scheduler) => at(body),
            _ => Err(Cause::Form(syntax).into()),
        }
    }
}

fn words(body: &str, syntax: Syntax) -> Result<Vec<&str>, Cause> {
    if syntax == Syntax::Rule && (body.contains("  ") || body.contains('\t')) {
        return Err(Cause::InnerSpace);
    }
    Ok(body.split([' ', '\t']).filter(|word| !word.is_empty()).collect())
}

/// Digits only: Rust's own parser would also take a sign.
fn number<T: FromStr>(text: &str) -> Option<T> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}

fn rate(words: &[&str], syntax: Syntax) -> Result<Form, ExpressionError> {
    let &[count, unit] = words else { return Err(Cause::RateForm.into()) };
    let count = number::<u32>(count)
        .filter(|&count| count > 0)
        .ok_or_else(|| Cause::RateCount(count.into()).of(Part::RateValue))?;
    let lower = unit.to_ascii_lowercase();
    let singular = lower.strip_suffix('s').unwrap_or(&lower);
    let known = UNITS.into_iter().find(|(name, _)| *name == singular);
    let (name, seconds) = known.ok_or_else(|| Cause::Unit(unit.into()).of(Part::RateUnit))?;
    let agreeing = format!("{name}{}", if count == 1 { "" } else { "s" });
    if syntax == Syntax::Rule && unit != agreeing {
        return Err(Cause::UnitSpelling(format!("{count} {agreeing}")).of(Part::RateUnit));
    }
    Ok(Form::Rate { seconds: i64::from(count) * seconds })
}

fn at(body: &str) -> Result<Form, ExpressionError> {
    const SHAPE: &str = "0000-00-00T00:00:00";
    let fits = |(byte, shape): (u8, u8)| byte == shape || shape == b'0' && byte.is_ascii_digit();
    let has_length = [SHAPE.len(), SHAPE.len() - ":00".len()].contains(&body.len());
    if !has_length || !body.bytes().zip(SHAPE.bytes()).all(fits) {
        return Err(Cause::AtForm.into());
    }
    // jiff would read a leap second as the one before it.
    let time = body.parse().ok().filter(|_| !body.ends_with(":60"));
    Ok(Form::At(time.ok_or_else(|| Cause::NoSuchTime(body.into()))?))
}
