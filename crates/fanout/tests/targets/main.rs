//! Transforms, and the targets across a network. One binary, as linking AWS's SDK is slow.

#[cfg(feature = "aws")]
mod aws;
mod conformance;
mod http;
#[cfg(feature = "kafka")]
mod kafka;
mod script;
mod settings;
mod slot;
mod transforms;
