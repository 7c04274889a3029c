//! Expressions, and the timer on a router with a clock that the tests move.

mod conformance;
mod evaluator;
mod expressions;
