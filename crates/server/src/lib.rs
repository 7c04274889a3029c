//! EventBridge's, Scheduler's and Pipes' APIs, on AWS's own wire protocols.
//!
//! ```text
//! connection ─► door ─► events, scheduler, pipes ─► wire      what the three APIs share
//!               │       ingest, metrics, console └► targets   what an API's target may reach
//!               └ TLS, limits, Host and Origin, signatures
//! ```
//!
//! ```
//! use shiwake_config::Config;
//! use shiwake_server::{Access, Door, Server, Settings};
//!
//! # #[tokio::main] async fn main() -> Result<(), shiwake_server::Error> {
//! let door = Door::bind("127.0.0.1:0".parse().unwrap(), Access::default()).await?;
//! let server = Server::open(Settings::default(), Config::default())?;
//! println!("listening on {}", door.url());
//! door.serve(&server, async { /* until this ends */ }).await;
//! server.close().await
//! # }
//! ```

#![forbid(unsafe_code)]

mod console;
mod door;
mod error;
mod events;
mod ingest;
mod metrics;
mod pipes;
mod routes;
mod scheduler;
mod server;
mod settings;
mod targets;
mod wire;

pub use door::Door;
pub use error::Error;
pub use server::Server;
pub use settings::{Access, Reach, Settings, Tls};
