//! Which variables an expression reads.

use rustc_hash::FxHashSet;

use crate::ir::{Expr, ExprId, Exprs, VarId};

/// Visits each `Var` and `Element` under `root`. It does not enter what is in `seen`, and adds what it enters.
pub fn visit_reads(
    exprs: &Exprs,
    root: ExprId,
    seen: &mut FxHashSet<ExprId>,
    visit: &mut impl FnMut(VarId, ExprId),
) {
    let mut stack: smallvec::SmallVec<[ExprId; 16]> = smallvec::smallvec![root];
    while let Some(id) = stack.pop() {
        let expr = &exprs[id];
        if !matches!(expr, Expr::Const(_)) && seen.insert(id) {
            if let Expr::Var(var) | Expr::Element(var, _) = *expr {
                visit(var, id);
            }
            expr.for_each_operand(|operand| stack.push(operand));
        }
    }
}

pub fn reads_any(
    exprs: &Exprs,
    roots: impl IntoIterator<Item = ExprId>,
    wanted: impl Fn(VarId) -> bool,
) -> bool {
    let (mut found, mut seen) = (false, FxHashSet::default());
    roots
        .into_iter()
        .for_each(|root| visit_reads(exprs, root, &mut seen, &mut |var, _| found |= wanted(var)));
    found
}
