//! Event buses to embed: publish, match, journal and deliver.
//!
//! A [`Router`] holds buses, their rules and the deliveries in progress. Once
//! [`publish`](Publisher::publish) has returned an id, that event reaches each of its targets or a
//! dead-letter store, even if the process is killed.
//!
//! ```
//! use shiwake_bus::config::{Config, Rule};
//! use shiwake_bus::{Entry, Router, fanout};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # std::env::set_current_dir(&folder)?;
//! let mut config = Config::default();
//! config.push(Rule::new("big", r#"{"detail":{"total":[{"numeric":[">",100]}]}}"#).to("app:review"));
//! let (review, mut to_review) = fanout::channel(64);
//! let router = Router::on_disk("data").target("review", review).open(config)?;
//!
//! let order = Entry::new("shop", "Order Placed", r#"{"total": 250}"#);
//! router.publisher("default")?.publish(&[order]).await?.remove(0)?;
//!
//! let event = to_review.recv().await.unwrap().payload;
//! assert!(event.ends_with(br#""resources":[],"detail":{"total":250}}"#));
//! router.close().await?;
//! # Ok(()) }
//! ```

#![forbid(unsafe_code)]

mod archive;
mod builder;
mod bus;
mod changes;
mod entry;
mod error;
mod forward;
mod ids;
mod publisher;
mod router;
mod slots;
mod store;
mod upkeep;

pub use archive::{Archive, ArchiveSize};
pub use builder::Builder;
pub use bus::BusCounts;
pub use changes::{Pattern, RuleChange};
pub use entry::{Entry, EntryError, Envelopes};
pub use error::{Error, Result};
pub use ids::EventIds;
pub use publisher::{Publisher, Staged};
pub use router::{Router, Rules, Source};
pub use shiwake_config as config;
pub use shiwake_fanout as fanout;
pub use store::{Batch, DeadLetters, Durability, Filter, Letter, Resources};
