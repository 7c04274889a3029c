//! The scanner against an independent parser, on every instruction set that the CPU has.

mod agreement;
mod boundaries;
mod limits;
mod random;
