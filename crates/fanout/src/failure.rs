//! Why a delivery failed.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::transform::RenderError;

/// A target's judgement of a failed attempt.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{code}: {message}")]
pub struct Failure {
    /// A dead letter's `ERROR_CODE`.
    pub code: ErrorCode,
    /// The service's own name for the error, if it gave one.
    pub own_code: Option<Arc<str>>,
    /// Goes into logs and dead letters, so it must hold no secret, and of a URL only the host.
    pub message: Arc<str>,
    /// Whether another attempt could succeed.
    pub is_transient: bool,
    /// The least time that the receiver asked us to wait.
    pub retry_after: Option<Duration>,
}

impl From<RenderError> for Failure {
    fn from(error: RenderError) -> Self {
        let code = match error {
            RenderError::ContainerInString(_) => ErrorCode::InvalidJson,
            RenderError::TooLarge(_) => ErrorCode::InvalidParameter,
        };
        Self::permanent(code, error)
    }
}

impl Failure {
    /// A failure that the retry policy applies to.
    pub fn transient(code: ErrorCode, message: impl fmt::Display) -> Self {
        let message = message.to_string().into();
        Self { code, own_code: None, message, is_transient: true, retry_after: None }
    }

    /// A failure that makes a dead letter at once.
    pub fn permanent(code: ErrorCode, message: impl fmt::Display) -> Self {
        Self { is_transient: false, ..Self::transient(code, message) }
    }

    /// Asks for at least this wait before the next attempt.
    pub fn retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }
}

/// EventBridge's codes for a failed delivery.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorCode {
    /// The credentials do not allow the call.
    NoPermissions,
    /// The target does not exist.
    NoResource,
    /// The target asked for fewer calls.
    Throttling,
    /// The target did not answer in time.
    Timeout,
    /// The target answered with another error.
    ErrorFromTarget,
    /// The event, or what a transform made of it, is not JSON.
    InvalidJson,
    /// The payload or a parameter is not one that the target takes.
    InvalidParameter,
    /// The call could not be made.
    SdkClientError,
    /// A fault on our side.
    InternalError,
    /// An event that came through a bus target met another.
    ThirdAccountHopDetected,
}

impl ErrorCode {
    /// AWS's spelling.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NoPermissions => "NO_PERMISSIONS",
            Self::NoResource => "NO_RESOURCE",
            Self::Throttling => "THROTTLING",
            Self::Timeout => "TIMEOUT",
            Self::ErrorFromTarget => "ERROR_FROM_TARGET",
            Self::InvalidJson => "INVALID_JSON",
            Self::InvalidParameter => "INVALID_PARAMETER",
            Self::SdkClientError => "SDK_CLIENT_ERROR",
            Self::InternalError => "INTERNAL_ERROR",
            Self::ThirdAccountHopDetected => "THIRD_ACCOUNT_HOP_DETECTED",
        }
    }
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
