//! Refusing a target's settings, and describing a failed call.

use std::error::Error;
use std::fmt;

use crate::{ErrorCode, Failure};

/// A setting of a target that is refused. It never quotes a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{key}: {cause}")]
pub struct SettingsError {
    key: String,
    cause: String,
}

impl SettingsError {
    /// Refuses the setting `key`.
    pub fn new(key: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self { key: key.to_string(), cause: cause.to_string() }
    }

    #[cfg(not(all(feature = "aws", feature = "kafka")))]
    pub(super) fn left_out(kind: &str, feature: &str) -> Self {
        Self::new(
            "to",
            format_args!("this build has no {kind} targets: build it with `--features {feature}`"),
        )
    }

    /// The setting at fault, such as `http.method`.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// What is wrong with it.
    pub fn cause(&self) -> &str {
        &self.cause
    }
}

pub(super) fn timed_out() -> Failure {
    Failure::transient(ErrorCode::Timeout, "no answer in time")
}

/// The innermost cause of `error`. The layers around it say less.
pub(super) fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    error.source().map_or(error, root_cause)
}
