//! The Pipes API, and the pipes of the operator's files.

mod convert;
mod definition;
mod files;
mod metrics;
mod operations;
mod registry;

pub(crate) use files::plan;
pub(crate) use operations::{routes, with_tags};
pub(crate) use registry::{Pipes, close, load, start};
