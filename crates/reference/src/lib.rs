//! A slow, obvious matcher for EventBridge patterns, and generators of input for it.
//!
//! Tests and fuzz targets compare the engine with this crate, so it shares no code with the
//! engine: not even a JSON parser. The exception is the `regex` crate, which defines the operator
//! of that name. Where speed and plainness conflict, plainness wins.
//!
//! ```
//! use shiwake_reference::{Event, Pattern};
//!
//! let pattern = Pattern::parse(r#"{"items":{"sku":["a"],"count":[2]}}"#)?;
//! let together = Event::parse(br#"{"items":[{"sku":"a","count":2.0}]}"#)?;
//! let apart = Event::parse(br#"{"items":[{"sku":"a"},{"count":2}]}"#)?;
//! assert!(pattern.matches(&together));
//! assert!(!pattern.matches(&apart));
//! # Ok::<(), shiwake_reference::Invalid>(())
//! ```

#![forbid(unsafe_code)]

mod address;
pub mod cases;
mod decimal;
mod event;
pub mod generate;
mod ignore_case;
mod json;
mod matcher;
mod pattern;
mod same_element;
mod wildcard;

pub use event::Event;
pub use json::Json;
pub use pattern::{Dialect, Pattern};

/// Why a text is not JSON, not an event or not a pattern.
pub type Invalid = &'static str;

fn require(condition: bool, otherwise: Invalid) -> Result<(), Invalid> {
    if condition { Ok(()) } else { Err(otherwise) }
}
