//! Why an expression is refused.

use std::fmt;

use super::{MAX_CHARS, Syntax};

/// A fault of an expression. It displays as the field, the cause, and at times a better spelling.
///
/// ```
/// # use shiwake_scheduler::{Expression, Syntax};
/// let error = Expression::parse("cron(0 24 * * ? *)", Syntax::Rule).unwrap_err();
/// assert_eq!(error.to_string(), r#"hour: expected a number from 0 to 23, found "24""#);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExpressionError {
    part: Option<Part>,
    cause: Cause,
    suggestion: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Field(&'static str),
    RateValue,
    RateUnit,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Cause {
    #[error("an expression has {MAX_CHARS} characters at most")]
    TooLong,
    #[error("there can be no space around an expression, or just inside its brackets")]
    OuterSpace,
    #[error("a rule takes exactly one space between fields")]
    InnerSpace,
    #[error("expected {}, in lower case", match .0 {
        Syntax::Rule => "cron(…) or rate(…)",
        Syntax::Scheduler => "cron(…), rate(…) or at(…)",
    })]
    Form(Syntax),
    #[error("expected 6 fields (minute hour day-of-month month day-of-week year), found {0}")]
    FieldCount(usize),
    #[error("exactly one of day-of-month and day-of-week must be ?")]
    DayFields,
    #[error("expected {expected}, found {found:?}")]
    Value { expected: &'static str, found: String },
    #[error("L, W and # fill the whole field, so {0:?} needs a schedule for each part")]
    NotAlone(String),
    #[error("the range {0:?} runs backwards")]
    Backwards(String),
    #[error("expected a number and a unit, as in rate(5 minutes)")]
    RateForm,
    #[error("expected a whole number from 1 to {most}, found {0:?}", most = u32::MAX)]
    RateCount(String),
    #[error("expected minutes, hours or days, found {0:?}")]
    Unit(String),
    #[error("a rule needs this spelt rate({0})")]
    UnitSpelling(String),
    #[error("expected at(yyyy-mm-ddThh:mm:ss), with no Z or offset: the time zone is given apart")]
    AtForm,
    #[error("{0} is not a time of the calendar")]
    NoSuchTime(String),
}

impl Cause {
    pub(super) fn of(self, part: Part) -> ExpressionError {
        ExpressionError { part: Some(part), ..self.into() }
    }
}

impl From<Cause> for ExpressionError {
    fn from(cause: Cause) -> Self {
        Self { part: None, cause, suggestion: None }
    }
}

impl ExpressionError {
    /// AWS's spelling, if the text was a Unix cron line.
    pub fn suggestion(&self) -> Option<&str> {
        self.suggestion.as_deref()
    }

    pub(super) fn suggesting(self, suggestion: Option<String>) -> Self {
        Self { suggestion, ..self }
    }
}

impl fmt::Display for ExpressionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.part {
            Some(Part::Field(name)) => write!(f, "{name}: ")?,
            Some(Part::RateValue) => f.write_str("value: ")?,
            Some(Part::RateUnit) => f.write_str("unit: ")?,
            None => {}
        }
        write!(f, "{}", self.cause)?;
        self.suggestion.iter().try_for_each(|better| write!(f, "; did you mean {better}?"))
    }
}

impl std::error::Error for ExpressionError {}
