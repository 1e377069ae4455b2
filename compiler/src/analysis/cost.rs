//! Estimates, in machine instructions, of how long code is and how long it runs.

use rustc_hash::FxHashSet;

use super::VectorLoop;
use crate::eval::word_count;
use crate::ir::{Binary, Code, Expr, ExprId, Stmt, walk};

/// The cost of the nodes under `id` that are not in `seen`.
pub fn expr_cost(code: &Code, id: ExprId, seen: &mut FxHashSet<ExprId>) -> u32 {
    if !seen.insert(id) {
        return 0;
    }
    let mut cost = own_cost(code, id);
    match code.exprs[id] {
        // Only the part of a variable that is wanted is loaded.
        Expr::Slice(a, _) if matches!(code.exprs[a], Expr::Var(_)) => cost += 1,
        ref expr => expr.for_each_operand(|a| cost = cost.saturating_add(expr_cost(code, a, seen))),
    }
    cost
}

/// The cost of one node, without its operands.
pub fn own_cost(code: &Code, id: ExprId) -> u32 {
    let each_word = match code.exprs[id] {
        Expr::Const(_) => 0,
        Expr::Concat(ref parts) => return 2 * parts.len() as u32,
        Expr::Element(..) | Expr::Select(..) | Expr::Mux(..) => 2,
        Expr::Binary(Binary::Div | Binary::Rem | Binary::SignedDiv | Binary::SignedRem, ..) => 12,
        Expr::Binary(Binary::Pow { .. } | Binary::Real(_), ..) => 30,
        _ => 1,
    };
    each_word * word_count(code.exprs.width(id)) as u32
}

fn head_cost(code: &Code, stmt: &Stmt, seen: &mut FxHashSet<ExprId>) -> u32 {
    let own = match stmt {
        Stmt::Assign { place, .. } if code.is_local(place.var) => 1,
        Stmt::Assign { .. } => 4,
        Stmt::System(_) => 10,
        _ => 2,
    };
    stmt.exprs().iter().fold(own, |sum, &&id| sum.saturating_add(expr_cost(code, id, seen)))
}

pub fn size(code: &Code, block: &[Stmt]) -> u32 {
    let (mut size, mut seen) = (0u32, FxHashSet::default());
    walk(block, &mut |stmt| size = size.saturating_add(head_cost(code, stmt, &mut seen)));
    size
}

/// The cost of one pass through a block, without the blocks inside it.
pub fn own_steps(code: &Code, block: &[Stmt]) -> f32 {
    block.iter().map(|stmt| head_cost(code, stmt, &mut FxHashSet::default()) as f32).sum()
}

/// The cost of one run, if every way out of a branch is as likely as the others.
pub fn typical_cost(code: &Code, block: &[Stmt]) -> f32 {
    fn run(code: &Code, block: &[Stmt], seen: &mut FxHashSet<ExprId>) -> f32 {
        let costs = block.iter().map(|stmt| {
            let head = head_cost(code, stmt, seen) as f32;
            let blocks = stmt.blocks();
            let passes = match *stmt {
                Stmt::For { count, .. } => {
                    VectorLoop::of(code, stmt).map_or(count, |found| found.vectors()) as f32
                }
                Stmt::Scan { .. } | Stmt::Loop { .. } => 4.0,
                _ => 1.0 / blocks.len().max(1) as f32,
            };
            head + passes * blocks.iter().map(|inner| run(code, inner, seen)).sum::<f32>()
        });
        costs.sum()
    }
    run(code, block, &mut FxHashSet::default())
}
