//! Pipes: poll one source, filter, enrich, and deliver to one target.

#![forbid(unsafe_code)]
