//! EventBridge's, Scheduler's and Pipes' APIs, on AWS's own wire protocols.

#![forbid(unsafe_code)]
