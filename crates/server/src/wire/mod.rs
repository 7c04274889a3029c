//! What AWS's three APIs have in common: errors, bodies, constraints, paging, tags and times.

mod arn;
pub(crate) mod check;
mod error;
mod extract;
mod page;
mod tags;
mod time;

pub(crate) use arn::parse_arn;
pub(crate) use error::{Api, ApiError, Code, Result};
pub(crate) use extract::{Body, Empty, Json, Name, Query, parse};
pub(crate) use page::Page;
pub(crate) use tags::{Tag, Tags};
pub(crate) use time::Epoch;
