//! Cron, rate and one-time schedules, and the timer that fires them.

#![forbid(unsafe_code)]
