//! The one evaluator of the IR, for constant folding, constant functions and the reference engine.
//!
//! Every operator is total: no operand makes it panic.

mod constant;
mod format;
mod interpreter;
mod library;
mod map;
mod narrow;
pub mod number;
mod shortcut;
mod terms;
mod value;
mod wide;

pub use constant::{Stop, constant};
pub use format::{Format, Item, Kind, TimeFormat};
pub use interpreter::{Flow, Interpreter, Machine};
pub use library::Library;
pub use narrow::{binary as binary_word, unary as unary_word};
pub use shortcut::Shortcut;
pub use terms::Terms;
pub use value::{Boxed, Value};
pub use wide::{apply, binary, unary};

pub use crate::bits::{low_mask, word_count};
