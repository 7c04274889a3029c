//! Pipes against files, a scripted AWS, and librdkafka's mock cluster.

mod failures;
mod file;
#[cfg(feature = "kafka")]
mod kafka;
#[cfg(feature = "aws")]
mod queue;
mod rig;
mod settings;
mod stages;
#[cfg(feature = "aws")]
mod streams;
