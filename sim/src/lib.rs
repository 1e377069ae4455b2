//! sim

pub mod runtime;
