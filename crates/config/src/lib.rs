//! Rules as plain data, and loading them from users' files.
//!
//! A rules file is JSON Lines, a rule a line. Loading goes on past a bad line, so that
//! [`Config::compile`] can report every problem at once, each with its file and line.
//!
//! ```
//! use shiwake_config::{Config, DEFAULT_BUS};
//! use shiwake_runtime::RuleSet;
//!
//! let file = r#"{"name":"s3","pattern":{"source":["aws.s3"]}}"#;
//! let mut config = Config::default();
//! config.read("rules.jsonl".as_ref(), file.as_bytes());
//!
//! let buses = config.compile(&RuleSet::builder())?;
//! assert_eq!(buses[DEFAULT_BUS].len(), 1);
//! # Ok::<(), shiwake_config::Problems>(())
//! ```

#![forbid(unsafe_code)]

mod config;
mod line;
mod problem;
mod rule;
mod text;

pub use config::Config;
pub use problem::{Cause, Problem, Problems};
pub use rule::{DEFAULT_BUS, Origin, Rule};
pub use text::decode;
