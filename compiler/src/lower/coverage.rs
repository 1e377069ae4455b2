//! Gives cover points their counters. Points that always run together share one.
//!
//! How often combinational logic runs is up to the engine, so its points count only whether they were reached.

use rustc_hash::FxHashMap;

use crate::ir::*;
use crate::netlist::{Cell, Role, Unit};

/// By their points, and whether they stop at 1.
#[derive(Default)]
struct Counters(FxHashMap<(Vec<u32>, bool), u32>);

/// Gives the points of each counter.
pub(super) fn lower(units: &mut [Unit]) -> Vec<Vec<u32>> {
    let mut counters = Counters::default();
    for unit in units {
        let mut at_start = Vec::new();
        for cell in &mut unit.cells {
            let once = matches!(cell.role, Role::Logic { .. } | Role::Detector);
            counters.merge(&mut cell.body, once);
            // All logic runs at the start, and is then free to be moved or dropped.
            if cell.is_logic() && cell.body.first().is_some_and(Stmt::is_count) {
                at_start.push(cell.body.remove(0));
            }
        }
        unit.cells.extend(
            (!at_start.is_empty()).then(|| Cell::new(Role::Initializer, at_start, Default::default())),
        );
    }
    let mut numbered: Vec<_> = counters.0.into_iter().collect();
    numbered.sort_by_key(|counter| counter.1);
    numbered.into_iter().map(|counter| counter.0.0).collect()
}

impl Counters {
    /// Gives whether the block may be left early.
    fn merge(&mut self, block: &mut Block, once: bool) -> bool {
        let (mut stretch, mut points, mut any_leaves) = (Vec::new(), Vec::new(), false);
        let mut stmts = std::mem::take(block).into_iter().peekable();
        while let Some(mut stmt) = stmts.next() {
            let ways = stmt.blocks_mut().into_iter().map(|way| self.merge(way, once));
            let leaves = ways.fold(false, |any, leaves| any | leaves) || matches!(stmt, Stmt::Break(_));
            match stmt {
                Stmt::System(ref call) if let SystemOp::Cover(point) = *call.op => points.push(point),
                stmt => stretch.push(stmt),
            }
            if leaves || stmts.peek().is_none() {
                block.extend(
                    self.count(std::mem::take(&mut points), once).into_iter().chain(stretch.drain(..)),
                );
            }
            any_leaves |= leaves;
        }
        any_leaves
    }

    fn count(&mut self, points: Vec<u32>, once: bool) -> Option<Stmt> {
        let next = self.0.len() as u32;
        let counter = (!points.is_empty()).then(|| *self.0.entry((points, once)).or_insert(next))?;
        Some(Stmt::schedule(ScheduleOp::Count { counter, once }, vec![], vec![]))
    }
}
