//! Judges what came of a request. No message quotes the URL or the response's body: a server may
//! echo credentials.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::Response;
use reqwest::header::RETRY_AFTER;

use super::reach::Refusal;
use crate::remote::error::root_cause;
use crate::{ErrorCode, Failure};

/// The most of a response's body that is read.
const MAX_BODY: usize = 64 << 10;

pub(super) fn judge(response: &Response) -> Result<(), Failure> {
    let status = response.status();
    let (code, may_pass) = match status.as_u16() {
        200..300 => return Ok(()),
        401 | 407 => (ErrorCode::NoPermissions, true),
        403 => (ErrorCode::NoPermissions, false),
        404 | 410 => (ErrorCode::NoResource, false),
        429 => (ErrorCode::Throttling, true),
        409 | 500..600 => (ErrorCode::ErrorFromTarget, true),
        _ => (ErrorCode::ErrorFromTarget, false),
    };
    let message = format!("HTTP {status}");
    let asked = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
    Err(match asked.and_then(seconds_from_now) {
        _ if status.is_redirection() => {
            Failure::permanent(code, message + "; redirects are not followed")
        }
        _ if !may_pass => Failure::permanent(code, message),
        Some(..0) => Failure::permanent(code, message + ", with a negative Retry-After"),
        Some(seconds) => Failure::transient(code, message)
            .retry_after(Duration::from_secs(seconds.min(u32::MAX.into()).unsigned_abs())),
        None => Failure::transient(code, message),
    })
}

/// Reads `Retry-After`. A date in the past asks for no wait, not for an end to the retries.
fn seconds_from_now(text: &str) -> Option<i64> {
    text.parse().ok().or_else(|| {
        let date = DateTimeParser::new().parse_timestamp(text).ok()?;
        Some((date.as_second() - Timestamp::now().as_second()).max(0))
    })
}

pub(super) fn no_answer(error: reqwest::Error) -> Failure {
    let error = error.without_url();
    let cause = root_cause(&error);
    if error.is_timeout() {
        Failure::transient(ErrorCode::Timeout, "no answer in time")
    } else if cause.is::<Refusal>() {
        Failure::permanent(ErrorCode::NoPermissions, cause)
    } else if error.is_connect() {
        Failure::transient(ErrorCode::SdkClientError, format_args!("cannot connect: {cause}"))
    } else {
        Failure::transient(ErrorCode::SdkClientError, cause)
    }
}

/// The body, or the start of a long one.
pub(super) async fn read(mut response: Response) -> Result<Vec<u8>, Failure> {
    let mut body = Vec::new();
    while body.len() < MAX_BODY
        && let Some(chunk) = response.chunk().await.map_err(no_answer)?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
