//! The Pipes API.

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
