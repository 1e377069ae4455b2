//! Runs a netlist: state layout, machine code, the reference engine, the scheduler and the system tasks.
//!
//! Build a [`Program`] once. Then [`Program::run`] a testbench to its end, or [`Program::start`] a
//! [`Simulation`] and drive it with `poke`, `step` and `peek`.
//!
//! ```
//! use warptick_compiler::{ElabOptions, Sources};
//! use warptick_sim::{BuildOptions, Program, RunOptions};
//!
//! let mut sources = Sources::default();
//! let text = "module counter (input clk, input [7:0] by, output logic [7:0] sum);
//!               always_ff @(posedge clk) sum <= sum + by;
//!             endmodule";
//! sources.add_text("counter.sv", text);
//! let program = Program::compile(&sources, &ElabOptions::default(), &BuildOptions::default())?;
//!
//! let mut sim = program.start(RunOptions::default());
//! let (clk, by, sum) = (sim.signal("clk")?, sim.signal("by")?, sim.signal("sum")?);
//! sim.poke(by, 3);
//! sim.step(clk);
//! sim.step(clk);
//! assert_eq!(sim.peek(sum), 6);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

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
pub use simulation::{Outcome, Replay, RunOptions, Simulation};
pub use trace::WaveOptions;
pub use warptick_compiler::{Bits, Observe};
