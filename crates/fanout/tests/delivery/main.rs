//! Queues, retries and dead letters, under a clock that the tests move.

mod files;
mod queues;
mod retries;
mod rig;
