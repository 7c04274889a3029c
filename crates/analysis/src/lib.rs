//! Explain, lint, compare and draw event rules.

#![forbid(unsafe_code)]
