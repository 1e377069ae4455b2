//! Waveforms of anything whose state is a flat array of bytes.
//!
//! A [`Scope`] tree says which bits each signal has. A [`Recorder`] finds what changed between samples, and
//! another thread turns that into VCD or FST. The [`view`] module writes what GTKWave needs to open the file
//! ready to read.

mod batch;
mod changes;
mod error;
mod fst;
mod recorder;
mod scope;
mod vcd;
pub mod view;
mod writer;

pub use error::Error;
pub use recorder::{Recorder, Recording};
pub use scope::{Direction, Enumeration, Field, Item, Meaning, Scope, ScopeKind, Signal};

const VERSION: &str = concat!("warptick ", env!("CARGO_PKG_VERSION"));
