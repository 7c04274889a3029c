//! Delivers matched events to targets: transform, queue, send, retry, dead letter.
//!
//! A [`Destination`] is one queue, URL, file or topic. It owns the bounded queue, the batches and the
//! rate limit, and its [`Target`] does the sending. A [`Slot`] is a destination with a transform and
//! a retry policy, and a [`Route`] is one rule's slots. A destination that is slow or down delays no
//! other: what it cannot take waits in the [`Backlog`].
//!
//! ```
//! use std::{io, sync::Arc};
//! use shiwake_fanout::*;
//!
//! struct Complain;
//! impl DeadLetterStore for Complain {
//!     fn put(&self, letters: &[DeadLetter<'_>]) -> io::Result<()> {
//!         Ok(eprintln!("{letters:?}"))
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> io::Result<()> {
//! let fanout = Fanout::builder(Arc::new(MemoryBacklog::default()), Arc::new(Complain))
//!     .build(tokio::runtime::Handle::current());
//! let (target, mut received) = channel(16);
//! let audit = fanout.destination("audit", || io::Result::Ok(Endpoint::new("audit", target)))?;
//! let slots = [Slot::new("log", audit)].into();
//! let route = Arc::new(Route { bus: "default".into(), rule: "all".into(), rule_arn: "".into(), slots });
//! fanout.put_route(route.clone());
//!
//! let mut shipment = Shipment::default();
//! shipment.push(Event::new(br#"{"total":7}"#, EventId(1), fanout.clock().now()), [&route]);
//! fanout.dispatch(shipment, None).pause(&fanout).await;
//! assert_eq!(received.recv().await.unwrap().payload, r#"{"total":7}"#);
//! # Ok(()) }
//! ```

#![forbid(unsafe_code)]

mod backlog;
mod clock;
mod dead_letter;
mod destination;
mod event;
mod failure;
mod fanout;
mod feeder;
mod health;
mod local;
mod message;
mod observer;
mod patience;
mod pieces;
mod prepare;
mod queue;
mod record;
pub mod remote;
mod retry;
mod route;
mod routes;
mod setback;
mod shipment;
mod target;
pub mod transform;
mod worker;

pub use async_trait::async_trait;
pub use backlog::{Backlog, Lane, MemoryBacklog, Receipt};
pub use clock::Clock;
pub use dead_letter::{DeadLetter, DeadLetterStore};
pub use destination::{Destination, Endpoint, Status};
pub use event::{Event, EventId};
pub use failure::{ErrorCode, Failure};
pub use fanout::{Builder, Dispatched, Fanout};
pub use local::{FileTarget, Received, append_on_one_line, channel, from_fn};
pub use message::{Message, SlotName};
pub use observer::Observer;
pub use pieces::write_pieces;
pub use prepare::{Parameters, Prepare, Prepared};
pub use record::Record;
pub use retry::{Exhausted, RetryPolicy, backoff};
pub use route::{Route, Slot};
pub use routes::Directory;
pub use shipment::Shipment;
pub use target::{BatchLimits, Outcome, Outcomes, Target};
