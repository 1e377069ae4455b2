//! Skips a costly computation of locals unless the conditions hold that all the uses of its results share.
//!
//! Blocks are read from the end. A use counts as conditional in a way of a branch, an arm of a multiplexer, or the
//! right operand of an *and* or an *or*.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::split::escapes;
use crate::analysis::typical_cost;
use crate::ir::*;

/// A statement of this many operations is worth a branch.
const COSTLY: f32 = 10.0;
/// Each level looks at all the statements below it, so the descent stops here.
const MAX_DEPTH: u32 = 8;
/// Each statement of a block looks at all the locals in it.
const MAX_STATEMENTS: usize = 1000;
const MAX_CONDITIONS: usize = 4;

/// One-bit expressions of plain variables, each with the value that it must have.
type Conditions = SmallVec<[(ExprId, bool); MAX_CONDITIONS]>;

pub(super) fn guard_costly_statements(code: &mut Code, body: &mut Block) {
    guard(code, body, &FxHashSet::default(), 0);
}

/// `outside` has the variables that are read after the block.
fn guard(code: &mut Code, block: &mut Block, outside: &FxHashSet<VarId>, depth: u32) {
    if depth >= MAX_DEPTH
        || block.len() > MAX_STATEMENTS
        || typical_cost(code, block) < COSTLY
        || escapes(block)
    {
        return;
    }
    let mut demands = Demands(outside.iter().map(|&var| (var, Conditions::new())).collect());
    for stmt in block.iter_mut().rev() {
        if matches!(stmt, Stmt::If { .. } | Stmt::Switch { .. })
            && typical_cost(code, std::slice::from_ref(stmt)) >= COSTLY
        {
            let mut later = FxHashSet::default();
            walk(std::slice::from_ref(stmt), &mut |inner| {
                later.extend(inner.targets().into_iter().filter(|var| demands.0.contains_key(var)))
            });
            stmt.blocks_mut().into_iter().for_each(|way| guard(code, way, &later, depth + 1));
        }
        let alone = std::slice::from_ref(&*stmt);
        let (mut written, mut is_pure) = (FxHashSet::default(), true);
        walk(alone, &mut |inner| {
            is_pure &= !matches!(inner, Stmt::System(_) | Stmt::Loop { .. })
                && inner.targets().iter().all(|&&var| code.is_local(var));
            if !matches!(inner, Stmt::Assign { timing: Timing::NonBlocking, .. }) {
                written.extend(inner.targets().into_iter().copied());
            }
        });
        demands.forget(code, &written);
        let wanted = written.iter().filter_map(|var| demands.0.get(var).cloned()).filter(|_| is_pure);
        let conditions = wanted.reduce(|all, other| shared(all, &other)).unwrap_or_default();
        let mut around = conditions.clone();
        if !conditions.is_empty() && typical_cost(code, alone) >= COSTLY {
            let each = conditions.iter().map(|&(id, holds)| if holds { id } else { code.exprs.not(id) });
            let each: Vec<_> = each.collect();
            let all =
                each.into_iter().reduce(|a, b| code.exprs.binary(Binary::And, a, b)).expect("not empty");
            *stmt = Stmt::when(all, vec![stmt.clone()]);
            around.clear();
        }
        Uses { code, written: &written, demands: &mut demands }.stmt(stmt, &around);
    }
}

fn shared(mut all: Conditions, other: &Conditions) -> Conditions {
    all.retain(|condition| other.contains(condition));
    all
}

/// For each local that is read later, the conditions that all those reads are under.
struct Demands(FxHashMap<VarId, Conditions>);

impl Demands {
    /// Conditions on variables that a statement writes mean nothing before it.
    fn forget(&mut self, code: &Code, written: &FxHashSet<VarId>) {
        for conditions in self.0.values_mut() {
            conditions.retain(|&mut (id, _)| tested(code, id).is_some_and(|var| !written.contains(&var)));
        }
    }
}

/// The variable of a condition that costs next to nothing.
fn tested(code: &Code, id: ExprId) -> Option<VarId> {
    match code.exprs[id] {
        Expr::Var(var) => Some(var).filter(|_| code.exprs.width(id) <= 64),
        Expr::Slice(a, _) => tested(code, a),
        Expr::Binary(Binary::Eq | Binary::Ne, a, b) if code.exprs.as_const(b).is_some() => tested(code, a),
        _ => None,
    }
}

/// Notes the reads in one statement.
struct Uses<'a> {
    code: &'a Code,
    written: &'a FxHashSet<VarId>,
    demands: &'a mut Demands,
}

impl Uses<'_> {
    fn stmt(&mut self, stmt: &Stmt, around: &Conditions) {
        let mut seen = FxHashMap::default();
        stmt.exprs().into_iter().for_each(|&id| self.expr(id, around, &mut seen));
        for (number, way) in stmt.blocks().into_iter().enumerate() {
            let inside = match *stmt {
                Stmt::If { condition, .. } => self.with(around.clone(), condition, number == 0),
                _ => around.clone(),
            };
            way.iter().for_each(|inner| self.stmt(inner, &inside));
        }
    }

    fn with(&self, mut around: Conditions, id: ExprId, holds: bool) -> Conditions {
        match (&self.code.exprs[id], holds) {
            _ if around.len() == MAX_CONDITIONS => around,
            (&Expr::Unary(Unary::Not, a), _) => self.with(around, a, !holds),
            (&Expr::Binary(Binary::And, a, b), true) | (&Expr::Binary(Binary::Or, a, b), false) => {
                self.with(self.with(around, a, holds), b, holds)
            }
            _ => {
                let is_fit = tested(self.code, id).is_some_and(|var| !self.written.contains(&var));
                around.extend((is_fit && !around.contains(&(id, holds))).then_some((id, holds)));
                around
            }
        }
    }

    fn expr(&mut self, id: ExprId, around: &Conditions, seen: &mut FxHashMap<ExprId, Conditions>) {
        let before = seen.get(&id);
        let around = &before.map_or_else(|| around.clone(), |before| shared(before.clone(), around));
        if before == Some(around) {
            return;
        }
        seen.insert(id, around.clone());
        let code = self.code;
        let mut after = |first, operands: &[(ExprId, bool)]| {
            self.expr(first, around, seen);
            for &(operand, holds) in operands {
                self.expr(operand, &self.with(around.clone(), first, holds), seen);
            }
        };
        match code.exprs[id] {
            Expr::Mux(condition, a, b) => after(condition, &[(a, true), (b, false)]),
            Expr::Binary(op @ (Binary::And | Binary::Or), a, b) if code.exprs.width(id) == 1 => {
                after(a, &[(b, op == Binary::And)])
            }
            ref expr => {
                if let Some(var) = expr.var().filter(|&var| self.code.is_local(var)) {
                    let known = self.demands.0.entry(var).or_insert_with(|| around.clone());
                    *known = shared(known.clone(), around);
                }
                expr.for_each_operand(|operand| self.expr(operand, around, seen));
            }
        }
    }
}
