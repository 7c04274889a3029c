//! Cron, rate and one-time schedules, and the timer that fires them.
//!
//! An [`Expression`] gives fire times. A [`Scheduler`] fires schedules through a router, so they reach
//! any of its targets, with its retries and dead letters. With a manual clock, a test takes a month
//! in one call:
//!
//! ```
//! use std::time::Duration;
//!
//! use shiwake_bus::{Resources, Router};
//! use shiwake_config::{Config, Schedule, Target};
//! use shiwake_fanout::{Clock, channel};
//! use shiwake_scheduler::{Definition, Scheduler};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let clock = Clock::manual("2026-03-01T00:00:00Z".parse()?);
//! let (payroll, mut received) = channel(16);
//! let router = Router::in_memory().clock(clock).target("pay", payroll).open(Config::default())?;
//! let scheduler = Scheduler::new(router.clone(), Resources::in_memory());
//!
//! let schedule = Schedule::new("payday", "cron(0 9 LW * ? *)", Target::new("app:pay"));
//! scheduler.put("default/payday", Definition::of(&schedule, &router)?, None)?;
//!
//! assert_eq!(scheduler.advance(Duration::from_hours(31 * 24)).await?, 1);
//! assert!(str::from_utf8(&received.try_recv()?.payload)?.contains("2026-03-31T09:00:00Z"));
//! # Ok(()) }
//! ```

#![forbid(unsafe_code)]

mod advance;
mod call;
mod definition;
mod expression;
mod fault;
mod letter;
mod publish;
mod scheduler;
mod store;
mod table;
mod timer;
mod timetable;
mod timing;

pub use advance::{NotADuration, duration};
pub use call::Call;
pub use definition::{Definition, MAX_NAME};
pub use expression::{Expression, ExpressionError, Syntax};
pub use expression::{NotATime, Times, UnknownZone, instant, time_zone};
pub use fault::Fault;
pub use scheduler::Scheduler;
pub use store::Stored;
pub use timing::{Timing, When};
