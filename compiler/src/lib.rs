//! From a syntax tree to a levelized netlist.
//!
//! `elaborate` gives a `Design` in the `ir`. `Netlist::build` inlines and lowers it, optimises it if asked, and
//! sorts it into levels. `eval` is the one evaluator of the IR. Results depend on neither hash order nor the
//! number of threads.

pub mod analysis;
mod bits;
mod elab;
pub mod eval;
pub mod ir;
mod lower;
pub mod netlist;
mod opt;
mod refusal;

pub use bits::Bits;
pub use elab::{ElabOptions, elaborate};
pub use netlist::{Netlist, NetlistOptions, Observe};
pub use opt::Assumptions;
pub use refusal::Refusal;
pub use warptick_dsl::{Diagnostic, SourceMap, Sources, Span};
