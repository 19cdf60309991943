//! What LLVM's `openmp-opt`, which runs afterwards, will do, and where it goes wrong. Most of that is in SPMD mode, in
//! which every thread runs the main thread's code.
//!
//! What it does is [asked](forecast). What its faults would break is [modelled](hazards), or [fenced in](fences).

pub mod advice;
pub mod fences;
pub mod forecast;
mod guarded;
pub mod hazards;
pub mod lone;
mod needed;
mod origins;
mod races;
pub mod symptoms;
#[cfg(test)]
mod tests;
pub mod undecided;
