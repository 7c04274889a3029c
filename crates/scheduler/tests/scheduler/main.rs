//! Expressions, and the timer on a router with a clock that the tests move.

mod calls;
mod conformance;
mod evaluator;
mod expressions;
mod firing;
mod rig;
mod steps;
