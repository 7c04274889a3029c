//! Sorts AWS's errors into those that may pass and those that will not.

use std::error::Error;
use std::fmt::Display;

// Every service's crate exports these same types.
use aws_sdk_sqs::config::http::HttpResponse;
use aws_sdk_sqs::error::{ProvideErrorMetadata, SdkError};

use crate::remote::error::{root_cause, timed_out};
use crate::{ErrorCode, Failure};

/// The most characters of a service's message that are kept.
const MAX_MESSAGE: usize = 600;

/// Judges a call that failed as a whole.
pub fn of_call<E>(error: SdkError<E, HttpResponse>) -> Failure
where
    E: ProvideErrorMetadata + Error + 'static,
{
    match &error {
        SdkError::ServiceError(answer) => {
            let status = answer.raw().status().as_u16();
            let unnamed = format!("HTTP {status}");
            let kind = match status {
                401 | 403 => (ErrorCode::NoPermissions, false),
                404 => (ErrorCode::NoResource, false),
                429 => (ErrorCode::Throttling, true),
                _ => (ErrorCode::ErrorFromTarget, matches!(status, ..300 | 408 | 500..)),
            };
            judge(error.code().unwrap_or(&unnamed), error.message(), kind)
        }
        SdkError::TimeoutError(_) => timed_out(),
        SdkError::DispatchFailure(failure) if failure.is_timeout() => timed_out(),
        SdkError::ConstructionFailure(_) => invalid(root_cause(&error)),
        _ => {
            Failure::transient(ErrorCode::SdkClientError, one_line(&root_cause(&error).to_string()))
        }
    }
}

/// Judges an entry that failed in a call that succeeded. `may_pass` decides for an unknown code.
pub(super) fn of_entry(name: &str, message: Option<&str>, may_pass: bool) -> Failure {
    judge(name, message, (ErrorCode::ErrorFromTarget, may_pass))
}

/// Judges an entry of a reply that has one for each entry of the call, failed or not.
pub(super) fn by_position(
    name: Option<&str>,
    message: Option<&str>,
    may_pass: bool,
) -> Result<(), Failure> {
    name.map_or(Ok(()), |name| Err(of_entry(name, message, may_pass)))
}

/// An entry that the reply leaves out.
pub(super) fn unanswered() -> Failure {
    Failure::transient(ErrorCode::ErrorFromTarget, "the reply says nothing of this entry")
}

/// A function or state machine that ran and failed. `why` is its own account of that.
pub(super) fn of_run(name: &str, why: &str) -> Failure {
    Failure::transient(ErrorCode::ErrorFromTarget, one_line(&format!("{name}: {why}")))
}

/// A message that the service would refuse.
pub(super) fn invalid(why: impl Display) -> Failure {
    Failure::permanent(ErrorCode::InvalidParameter, why)
}

fn judge(name: &str, message: Option<&str>, otherwise: (ErrorCode, bool)) -> Failure {
    let (code, is_transient) = known(name).unwrap_or(otherwise);
    let text = message.map_or_else(|| name.to_owned(), |message| format!("{name}: {message}"));
    let own_code = Some(one_line(name).into());
    Failure { is_transient, own_code, ..Failure::transient(code, one_line(&text)) }
}

fn one_line(text: &str) -> String {
    let words = text.split(|letter: char| letter == ' ' || letter.is_control());
    let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
    words.join(" ").chars().take(MAX_MESSAGE).collect()
}

/// Many of these come with status 400, which alone would mean a failure for good.
fn known(name: &str) -> Option<(ErrorCode, bool)> {
    let name = name.strip_suffix("Exception").unwrap_or(name);
    Some(match name.strip_prefix("AWS.SimpleQueueService.").unwrap_or(name) {
        name if name.contains("Throttl") => (ErrorCode::Throttling, true),
        "TooManyRequests"
        | "ProvisionedThroughputExceeded"
        | "LimitExceeded"
        | "RequestLimitExceeded"
        | "ExecutionLimitExceeded"
        | "SlowDown" => (ErrorCode::Throttling, true),
        "RequestTimeout" => (ErrorCode::Timeout, true),
        "InternalFailure" | "InternalError" | "ServiceUnavailable" | "OperationAborted" => {
            (ErrorCode::ErrorFromTarget, true)
        }
        // Lambda gives these for a function that it is making, waking or mending.
        name if name.ends_with("NotReady") => (ErrorCode::ErrorFromTarget, true),
        "ResourceConflict"
        | "CodeArtifactUserPending"
        | "CodeArtifactUserDeleted"
        | "SnapStartRegenerationFailure" => (ErrorCode::ErrorFromTarget, true),
        // The next attempt is signed afresh.
        "ExpiredToken" | "RequestExpired" => (ErrorCode::NoPermissions, true),
        name if name.contains("AccessDenied") || name.starts_with("NotAuthorized") => {
            (ErrorCode::NoPermissions, false)
        }
        "AuthorizationError"
        | "UnrecognizedClient"
        | "InvalidClientTokenId"
        | "InvalidSignature" => (ErrorCode::NoPermissions, false),
        "ResourceNotFound"
        | "NotFound"
        | "NonExistentQueue"
        | "QueueDoesNotExist"
        | "StateMachineDoesNotExist"
        | "StateMachineDeleting" => (ErrorCode::NoResource, false),
        "InvalidRequestContent" | "InvalidExecutionInput" | "MalformedDetail" => {
            (ErrorCode::InvalidJson, false)
        }
        "InvalidArgument"
        | "InvalidParameter"
        | "InvalidParameterValue"
        | "InvalidMessageContents"
        | "BatchRequestTooLong"
        | "RequestTooLarge"
        | "Validation" => (ErrorCode::InvalidParameter, false),
        _ => return None,
    })
}
