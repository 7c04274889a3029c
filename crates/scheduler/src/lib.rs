//! Cron, rate and one-time schedules, and the timer that fires them.

#![forbid(unsafe_code)]

mod expression;

pub use expression::{Expression, ExpressionError, Syntax};
pub use expression::{NotATime, Times, UnknownZone, instant, time_zone};
