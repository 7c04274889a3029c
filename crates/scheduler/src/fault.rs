//! Why a schedule is refused.

use crate::{ExpressionError, UnknownZone};

/// What is wrong with a schedule.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// Its expression.
    #[error("expression: {0}")]
    Expression(#[from] ExpressionError),
    /// Its time zone.
    #[error("timezone: {0}")]
    Zone(#[from] UnknownZone),
    /// Its end is not after its start.
    #[error("the end must be after the start")]
    EndBeforeStart,
    /// It has no time left at which to fire.
    #[error("it will never fire")]
    NeverFires,
    /// Another setting.
    #[error("{key}: {cause}")]
    Setting {
        /// The setting.
        key: &'static str,
        /// What is wrong with it.
        cause: String,
    },
}

impl Fault {
    /// A fault of the setting `key`.
    pub fn of(key: &'static str, cause: impl ToString) -> Self {
        Self::Setting { key, cause: cause.to_string() }
    }
}
