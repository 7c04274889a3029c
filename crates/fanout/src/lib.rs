//! Delivers matched events to targets: transform, queue, send, retry, dead letter.

#![forbid(unsafe_code)]

mod event;
mod failure;
mod message;
mod prepare;
mod target;

pub use async_trait::async_trait;
pub use event::{Event, EventId};
pub use failure::{ErrorCode, Failure};
pub use message::{Message, SlotName};
pub use prepare::{Parameters, Prepare, Prepared};
pub use target::{BatchLimits, Outcome, Outcomes, Target};
