//! Judges what came of a request. No message quotes the URL or the response's body: a server may
//! echo credentials.

use std::error::Error;
use std::time::Duration;

use bytes::Bytes;
use hyper::Response;
use hyper::header::RETRY_AFTER;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

use super::reach::Refusal;
use crate::remote::error::root_cause;
use crate::{ErrorCode, Failure};

pub(super) fn judge(response: &Response<Bytes>) -> Result<(), Failure> {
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

pub(super) fn unconnected(error: &(dyn Error + 'static)) -> Failure {
    match root_cause(error) {
        cause if cause.is::<Refusal>() => Failure::permanent(ErrorCode::NoPermissions, cause),
        cause => {
            Failure::transient(ErrorCode::SdkClientError, format_args!("cannot connect: {cause}"))
        }
    }
}

pub(super) fn broken(error: &hyper::Error) -> Failure {
    Failure::transient(ErrorCode::SdkClientError, root_cause(error))
}
