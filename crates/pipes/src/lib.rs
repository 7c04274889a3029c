//! Pipes: poll one source, filter, enrich, and deliver to one target.
//!
//! ```text
//! Source ─ lanes ─► Feed ─► Filter ─► batch ─► enrichment ─► target
//!                    ▲                                         │
//!                    └────────────── acknowledge ◄─────────────┘
//! ```
//!
//! A source falls into lanes: shards, partitions, or pollers of a queue. Each lane has a task that
//! reads, delivers, and only then acknowledges, so a crash repeats records and loses none.
//!
//! ```
//! use shiwake_bus::{Resources, Router, config, fanout};
//! use shiwake_pipes::Pipe;
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let log = folder.path().join("app.log");
//! std::fs::write(&log, "{\"level\":\"info\"}\n{\"level\":\"error\"}\n")?;
//! let (alerts, mut received) = fanout::channel(64);
//! let router = Router::in_memory().target("alerts", alerts).open(Default::default())?;
//!
//! let mut settings = config::Pipe::new("errors", &format!("file:{}", log.display()), "app:alerts");
//! settings.filters.push(r#"{"level":["error"]}"#.into());
//! let running = Pipe::new(&settings, &router)?.start(&Resources::in_memory());
//!
//! assert_eq!(received.recv().await.unwrap().payload, r#"{"level":"error"}"#);
//! running.stop().await;
//! # Ok(()) }
//! ```

#![forbid(unsafe_code)]

mod checkpoints;
mod envelope;
mod filter;
mod flow;
#[cfg(feature = "kafka")]
pub mod kafka;
mod letters;
mod meter;
mod ordered;
mod pipe;
mod policy;
mod pump;
mod record;
mod reply;
mod source;
mod stage;
mod view;

pub use checkpoints::forget_checkpoints;
pub use letters::Redrive;
pub use meter::{Counts, Meter};
pub use pipe::{Connect, Pipe, Running};
pub use shiwake_fanout::remote::SettingsError;
