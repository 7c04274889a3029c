//! Transforms, and the targets across a network. One binary, as linking AWS's SDK is slow.

mod conformance;
mod transforms;
