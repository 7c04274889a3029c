//! Buses, rules and targets as plain data, and loading them from users' files.
//!
//! A rules file is JSON Lines, a rule a line, or a YAML or JSON document. It may also be a bare
//! pattern, a CloudFormation or SAM template, or what Terraform or the AWS CLI prints. Loading goes
//! on past a fault, so that [`Config::compile`] can report every problem at once, with file and line.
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

mod arn;
mod bus;
mod config;
mod parameters;
mod paths;
mod pipe;
mod problem;
mod read;
mod rule;
mod schedule;
mod secret;
mod settings;
mod target;
mod text;

pub use arn::ArnParts;
pub use bus::{BusKind, DEFAULT_BUS, bus_name, is_plain_name, local_bus, rule_arn};
pub use config::Config;
pub use paths::expand;
pub use pipe::{ConsumerSettings, EventSettings, Pipe, SourceSettings, Stage};
pub use problem::{Cause, Problem, Problems};
pub use read::JsonText;
pub use rule::{ALL_EVENTS, Origin, Rule, check_retry};
pub use schedule::{DEFAULT_GROUP, EventKind, Schedule};
pub use secret::Secret;
pub use settings::*;
pub use target::{Input, MAX_TARGETS, Options, Retry, Target};
pub use text::decode;
