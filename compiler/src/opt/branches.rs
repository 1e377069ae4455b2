//! Chooses between a branch and a select: costly operands are jumped over, and cheap ones are computed anyway.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{expr_cost, own_cost, typical_cost};
use crate::ir::*;

/// Operands are jumped over this many levels deep, since those that two branches share are computed in both.
const MAX_DEPTH: u32 = 12;
/// An operand of this many operations is worth a branch.
const COSTLY: f32 = 16.0;
/// A branch over no more operations than this is worth selects.
const CHEAP: u32 = 8;

pub(super) fn skip_costly_operands(code: &mut Code, body: &mut Block) {
    // A local that one statement reads counts for as much as it took to compute.
    let (mut effort, mut readers) = (FxHashMap::<_, f32>::default(), FxHashMap::<_, u32>::default());
    walk(body, &mut |stmt| {
        stmt.exprs()
            .into_iter()
            .flat_map(|&id| code.vars_in(id))
            .for_each(|var| *readers.entry(var).or_default() += 1);
    });
    // Nothing moves into a loop, so a branch there saves none of that.
    walk(body, &mut |stmt| {
        let inside =
            stmt.blocks().into_iter().filter(|_| stmt.is_loop()).flat_map(|body| code.vars_read(body));
        inside.for_each(|var| _ = readers.remove(&var));
    });
    for stmt in body.iter().map(std::slice::from_ref) {
        let cost = typical_cost(code, stmt);
        let mut written = FxHashSet::default();
        walk(stmt, &mut |stmt| written.extend(stmt.targets().into_iter().copied()));
        written.retain(|var| code.is_local(*var) && readers.get(var) == Some(&1));
        written.into_iter().for_each(|var| *effort.entry(var).or_default() += cost);
    }
    let mut lazy = Lazy { code, effort, costs: FxHashMap::default() };
    rewrite(body, &mut |stmt, out| lazy.stmt(stmt, out, 0));
}

struct Lazy<'a> {
    code: &'a mut Code,
    effort: FxHashMap<VarId, f32>,
    costs: FxHashMap<ExprId, f32>,
}

impl Lazy<'_> {
    fn cost(&mut self, id: ExprId) -> f32 {
        if let Some(&known) = self.costs.get(&id) {
            return known;
        }
        let expr = self.code.exprs[id].clone();
        let mut cost =
            own_cost(self.code, id) as f32 + expr.var().and_then(|var| self.effort.get(&var)).unwrap_or(&0.0);
        match expr {
            Expr::Slice(a, _) | Expr::Select(a, _) if matches!(self.code.exprs[a], Expr::Var(var) if !self.code.is_local(var)) => {
                cost += 1.0
            }
            _ => expr.for_each_operand(|operand| cost += self.cost(operand)),
        }
        self.costs.insert(id, cost);
        cost
    }

    /// The expression as a condition and two values, if one of those is worth a branch.
    fn choice(&mut self, id: ExprId) -> Option<[ExprId; 3]> {
        match self.code.exprs[id].clone() {
            Expr::Mux(condition, a, b) => {
                (self.cost(a).max(self.cost(b)) >= COSTLY).then_some([condition, a, b])
            }
            Expr::Binary(op @ (Binary::And | Binary::Or), a, b)
                if self.code.exprs.width(id) == 1 && self.cost(b) >= COSTLY =>
            {
                let decided = self.code.exprs.number((op == Binary::Or).into(), 1);
                Some(if op == Binary::And { [a, b, decided] } else { [a, decided, b] })
            }
            _ => None,
        }
    }

    fn stmt(&mut self, mut stmt: Stmt, out: &mut Block, depth: u32) {
        let mut memo = Memo::default();
        if let Stmt::If { condition, then, otherwise } = &mut stmt
            && otherwise.is_empty()
            && matches!(self.code.exprs[*condition], Expr::Binary(Binary::And, ..))
            && let Some([first, second, _]) = self.choice(*condition).filter(|_| depth < MAX_DEPTH)
        {
            let mut inner = Vec::new();
            self.stmt(Stmt::when(second, std::mem::take(then)), &mut inner, depth + 1);
            return self.stmt(Stmt::when(first, inner), out, depth + 1);
        }
        stmt.exprs_mut().into_iter().for_each(|id| *id = self.hoist(*id, out, &mut memo, depth));
        out.push(stmt);
    }

    fn hoist(&mut self, id: ExprId, out: &mut Block, memo: &mut Memo, depth: u32) -> ExprId {
        if let Some(&known) = memo.get(&id) {
            return known;
        }
        let width = self.code.exprs.width(id);
        let result = if depth >= MAX_DEPTH || self.cost(id) < COSTLY {
            id
        } else if let Some([condition, a, b]) = self.choice(id) {
            let (condition, var) = (self.hoist(condition, out, memo, depth), self.code.temporary(width));
            let [then, otherwise] = [a, b].map(|value| {
                let (mut way, mut memo) = (Vec::new(), memo.clone());
                let value = self.hoist(value, &mut way, &mut memo, depth + 1);
                way.push(Stmt::set(var, value));
                way
            });
            out.push(Stmt::If { condition, then, otherwise });
            self.code.read(var)
        } else {
            let expr =
                self.code.exprs[id].clone().map_operands(|operand| self.hoist(operand, out, memo, depth));
            self.code.exprs.add(expr, width)
        };
        memo.insert(id, result);
        result
    }
}

/// A branch that only picks cheap values for a few locals becomes selects, which cannot be mispredicted.
pub(super) fn select_cheap_values(code: &mut Code, body: &mut Block) {
    rewrite(body, &mut |stmt, out| {
        let Stmt::If { condition, then, otherwise } = &stmt else { return out.push(stmt) };
        let mut cost = 0;
        let cheap = then.iter().chain(otherwise).all(|stmt| {
            let Stmt::Assign { place, value, .. } = *stmt else { return false };
            cost += 2 + expr_cost(code, value, &mut FxHashSet::default());
            place == place.var.into()
                && code.is_local(place.var)
                && code.exprs.width(value) <= 64
                && cost <= CHEAP
        });
        if !cheap {
            return out.push(stmt);
        }
        let assignments = |way: &Block| -> Vec<_> {
            way.iter().map(|stmt| (*stmt.targets()[0], *stmt.exprs()[0])).collect()
        };
        let (then, otherwise) = (assignments(then), assignments(otherwise));
        if let ([(var, a)], [(same, b)]) = (&then[..], &otherwise[..])
            && var == same
        {
            return out.push(Stmt::set(*var, code.exprs.mux(*condition, *a, *b)));
        }
        let held = code.temporary(1);
        out.push(Stmt::set(held, *condition));
        let held = code.read(held);
        for (taken, (var, value)) in
            then.into_iter().map(|pair| (true, pair)).chain(otherwise.into_iter().map(|pair| (false, pair)))
        {
            let old = code.read(var);
            out.push(Stmt::set(
                var,
                if taken { code.exprs.mux(held, value, old) } else { code.exprs.mux(held, old, value) },
            ));
        }
    });
}
