//! A checked schedule.

use jiff::tz::TimeZone;
use shiwake_bus::Router;
use shiwake_config::{Schedule, check_retry, is_plain_name};

use crate::{Call, Fault, Timing, When, instant, time_zone};

/// The most characters in the name of a schedule or a group.
pub const MAX_NAME: usize = 64;

/// A checked schedule, for [`Scheduler::put`](crate::Scheduler::put).
pub struct Definition {
    /// When it fires.
    pub when: When,
    /// What it does then.
    pub call: Call,
    /// A disabled schedule does not fire, and what it misses is not made up.
    pub enabled: bool,
    /// Whether it is removed after its last fire. One that recurs with no end never is.
    pub deletes_itself: bool,
}

impl Definition {
    /// Checks a schedule of the operator's own, which may have any target of `router`'s.
    ///
    /// # Errors
    ///
    /// Its first fault.
    pub fn of(schedule: &Schedule, router: &Router) -> Result<Self, Fault> {
        let Schedule { name, group, expression, timezone, start, end, target, event, .. } =
            schedule;
        for (key, name) in [("name", name), ("group", group)] {
            if name.len() > MAX_NAME || !is_plain_name(name) {
                return Err(Fault::of(key, "use up to 64 letters, digits, '.', '-' and '_'"));
            }
        }
        let timezone = timezone.as_deref();
        let zone = timezone.map_or(Ok(TimeZone::UTC), time_zone)?;
        let date = |key, text: &Option<Box<str>>| {
            let date = text.as_ref().map(|text| instant(text, &zone)).transpose();
            date.map_err(|error| Fault::of(key, error))
        };
        let (start, end) = (date("start", start)?, date("end", end)?);
        let window_minutes = schedule.window_minutes;
        let timing =
            Timing { expression, timezone, start, end, window_minutes, ..Timing::default() };
        let when = timing.check()?;

        if let Some(cause) = check_retry(target.options()) {
            return Err(Fault::of("target", cause));
        }
        let make_slot = |rest: &_| router.slot(rest).map_err(|cause| Fault::of("target", cause));
        let call =
            Call::new(router, &target.to, target.options().clone(), event.clone(), make_slot)?;
        Ok(Self { when, call, enabled: schedule.enabled, deletes_itself: false })
    }
}
