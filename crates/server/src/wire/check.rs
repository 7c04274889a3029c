//! The constraints of AWS's service models, refused in AWS's words.
//!
//! `member` is a path such as `targets.1.member.id`. A value that is not set passes all but
//! [`required`].

use std::fmt::Display;
use std::ops::RangeInclusive;

use super::{ApiError, Result};

/// The error for a value that breaks `constraint`, such as "must be an even number".
pub(crate) fn failed(
    member: impl Display,
    value: impl Display,
    constraint: impl Display,
) -> ApiError {
    refusal(member, format_args!("'{value}'"), constraint)
}

fn refusal(member: impl Display, value: impl Display, constraint: impl Display) -> ApiError {
    ApiError::invalid(format!(
        "1 validation error detected: Value {value} at '{member}' failed to satisfy constraint: \
         Member {constraint}"
    ))
}

pub(crate) fn required<T>(member: impl Display, value: Option<T>) -> Result<T> {
    value.ok_or_else(|| refusal(member, "null", "must not be null"))
}

/// How a value lies outside `range`, if it does.
fn outside<N: PartialOrd + Display>(value: &N, range: &RangeInclusive<N>) -> Option<String> {
    if value < range.start() {
        Some(format!("greater than or equal to {}", range.start()))
    } else {
        (value > range.end()).then(|| format!("less than or equal to {}", range.end()))
    }
}

/// The characters in a text.
pub(crate) fn length<'a>(
    member: impl Display,
    text: impl Into<Option<&'a str>>,
    range: RangeInclusive<usize>,
) -> Result<()> {
    let Some(text) = text.into() else { return Ok(()) };
    let bound = outside(&text.chars().count(), &range);
    bound
        .map_or(Ok(()), |bound| Err(failed(member, text, format_args!("must have length {bound}"))))
}

/// The elements in a list, or the characters in a secret. The value is not quoted.
pub(crate) fn count(
    member: impl Display,
    count: usize,
    range: RangeInclusive<usize>,
) -> Result<()> {
    let bound = outside(&count, &range);
    bound.map_or(Ok(()), |bound| Err(failed(member, "…", format_args!("must have length {bound}"))))
}

pub(crate) fn range(
    member: impl Display,
    number: impl Into<Option<i64>>,
    range: RangeInclusive<i64>,
) -> Result<()> {
    let Some(number) = number.into() else { return Ok(()) };
    let bound = outside(&number, &range);
    bound.map_or(Ok(()), |bound| {
        Err(failed(member, number, format_args!("must have value {bound}")))
    })
}

pub(crate) fn one_of<'a>(
    member: impl Display,
    text: impl Into<Option<&'a str>>,
    allowed: &[&str],
) -> Result<()> {
    let Some(text) = text.into().filter(|text| !allowed.contains(text)) else { return Ok(()) };
    Err(failed(member, text, format_args!("must satisfy enum value set: [{}]", allowed.join(", "))))
}

/// One to `longest` letters, digits, `.`, `-` and `_`.
pub(crate) fn name<'a>(
    member: impl Display,
    text: impl Into<Option<&'a str>>,
    longest: usize,
) -> Result<()> {
    let Some(text) = text.into() else { return Ok(()) };
    length(&member, text, 1..=longest)?;
    if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte)) {
        return Ok(());
    }
    Err(failed(member, text, r"must satisfy regular expression pattern: [\.\-_A-Za-z0-9]+"))
}

/// A [`name`] that is [`required`].
pub(crate) fn required_name(
    member: impl Display,
    text: Option<String>,
    longest: usize,
) -> Result<String> {
    name(&member, text.as_deref(), longest)?;
    required(member, text)
}
