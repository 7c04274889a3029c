//! The Scheduler API.

use axum::Router;

use crate::Server;
use crate::wire::{ApiError, Arn, Result, Tags};

pub(crate) fn routes() -> Router<Server> {
    Router::new()
}

/// Runs `change` on the tags of a resource, and stores them if they have changed. It may block.
pub(crate) fn with_tags<T>(
    _server: &Server,
    arn: Arn<'_>,
    _change: impl FnOnce(&mut Tags) -> Result<T>,
) -> Result<T> {
    Err(ApiError::not_found(format!("{} does not exist.", arn.resource)))
}

/// Checks the `ScheduleExpression` of a rule, before anything is stored.
pub(crate) fn check_rule_schedule(_expression: &str) -> Result<()> {
    Err(ApiError::invalid("Parameter ScheduleExpression is not valid."))
}

/// Starts, changes or ends the schedule of a rule on the default bus, whose route is in place. It is
/// called after each change to such a rule, with `None` for one that is disabled or deleted, and for
/// each stored one at the start. It may block.
pub(crate) fn set_rule_schedule(
    _server: &Server,
    _rule: &str,
    _expression: Option<&str>,
) -> std::io::Result<()> {
    Ok(())
}
