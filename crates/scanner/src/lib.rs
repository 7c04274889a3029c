//! A validating vector scanner for JSON objects, with lazy reads of their members.
//!
//! [`Scanner::scan`] checks the whole text and notes where each member and element starts. It
//! builds no tree and decodes nothing: a [`Value`] is read only when it is asked for. The text is
//! borrowed, never copied or padded, and a warm scanner does not allocate.
//!
//! ```
//! use shiwake_scanner::Scanner;
//!
//! let mut scanner = Scanner::new();
//! let document = scanner.scan(br#"{"detail":{"state":"running","tags":[1,2]}}"#)?;
//! let state = document.root().get("detail.state").unwrap();
//! assert_eq!(state.as_str().unwrap(), "running");
//!
//! let error = scanner.scan(br#"{"a":1,}"#).unwrap_err();
//! assert_eq!(error.offset(), 7);
//! # Ok::<(), shiwake_scanner::EventError>(())
//! ```

mod bits;
mod brackets;
mod classes;
mod document;
mod error;
mod grammar;
mod isa;
mod scalars;
mod scanner;
mod split;
mod strings;
mod tape;
mod text;
mod unescape;
mod value;

pub use document::{Document, Item, Kind, Span};
pub use error::{EventError, EventErrorKind};
pub use isa::{Isa, prefetch};
pub use scanner::{Limits, Scanner};
pub use split::{Split, Splitter};
pub use value::Value;
