//! The one evaluator of the IR, for constant folding, constant functions and the reference engine.
//!
//! Every operator is total: no operand makes it panic.

mod interpreter;
mod narrow;
mod wide;

pub use interpreter::{Flow, Interpreter, Machine};
pub use narrow::{binary as binary_word, unary as unary_word};
pub use wide::{apply, binary, unary};

pub use crate::bits::{low_mask, word_count};
