//! The functional model: what each thread block must have done when it completes, with no notion of time.

use crate::Result;
use crate::instruction::Op;
use crate::workload::Grid;

/// What a completed block reports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BlockWork {
    /// Folds in every instruction of every warp, in order, with its lines.
    pub signature: u32,
    /// Warp instructions.
    pub instructions: u32,
    /// Lines that global loads touch, counted for each instruction.
    pub load_lines: u32,
    /// Likewise for global stores and atomics.
    pub store_lines: u32,
}

/// Executes one block. The grid must not be endless.
pub fn execute(grid: &Grid, block: u32) -> Result<BlockWork> {
    let mut work = BlockWork::default();
    for warp in 0..grid.warps {
        let mut signature = fold(0, u64::from(block) << 5 | u64::from(warp));
        grid.walk(block, warp, |instruction, lines| {
            signature = fold(signature, instruction.0);
            work.signature = lines
                .iter()
                .fold(work.signature, |sum, &line| sum.wrapping_add(fold(signature, line.into())));
            work.instructions = work.instructions.wrapping_add(1);
            let count = match instruction.op() {
                Op::Load | Op::LoadUncached => &mut work.load_lines,
                Op::Store | Op::Atomic => &mut work.store_lines,
                _ => return true,
            };
            *count = count.wrapping_add(lines.len() as u32);
            true
        })?;
        work.signature = work.signature.wrapping_add(signature);
    }
    Ok(work)
}

/// `isa_pkg::fold`.
fn fold(signature: u32, word: u64) -> u32 {
    let product = (signature ^ (word as u32).wrapping_add((word >> 32) as u32)).wrapping_mul(0x0100_0193);
    (product ^ product >> 15).wrapping_add(1)
}
