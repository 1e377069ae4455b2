//! Runs a netlist: state layout, machine code, the reference engine, the scheduler and the system tasks.
//!
//! Build a [`Program`] once. Then [`Program::run`] a testbench to its end, or [`Program::start`] a
//! [`Simulation`] and drive it with `poke`, `step` and `peek`.

mod activity;
mod host;
mod jit;
mod layout;
mod program;
mod reference;
pub mod runtime;
mod scheduler;
mod signals;
mod simulation;
mod state;
mod threads;
mod trace;
mod updates;

pub use activity::Activity;
pub use program::{BuildOptions, Engine, Program};
pub use runtime::{End, Output};
pub use signals::{Error, SignalRef};
pub use simulation::{Outcome, RunOptions, Simulation};
pub use trace::WaveOptions;
pub use warptick_compiler::{Bits, Observe};
