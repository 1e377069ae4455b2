//! Keeps a cycle counter, or a payload without its valid bit, from waking the cells that only sometimes use it.
//!
//! Such a variable is *polled*. A run of the cell that uses its value arms the cell, and only an armed cell is
//! woken by it. That is sound because the conditions around the use wake the cell in the ordinary way.

use rustc_hash::{FxHashMap, FxHashSet};

use super::activity::past_reset;
use super::dead;
use crate::analysis::{Bounds, VectorLoop, typical_cost};
use crate::ir::*;
use crate::netlist::{Role, Unit};
use crate::opt::simplify::Simplifier;

/// A cheaper cell runs whenever its payload changes.
const WORTH_POLLING: f32 = 20.0;

pub(super) fn insert(unit: &mut Unit, restless: &FxHashSet<VarId>) {
    let Unit { code, cells, driven, roots, .. } = unit;
    let shared = roots.len() > 1;
    for cell in cells {
        if !matches!(
            cell.role,
            Role::Logic { .. } | Role::Clocked(_) | Role::Detector | Role::Postponed | Role::Sample
        ) {
            continue;
        }
        for class in [Polled::Restless, Polled::Payload] {
            let fits = |var: VarId| match class {
                Polled::Restless => restless.contains(&var),
                Polled::Payload if restless.contains(&var) => false,
                Polled::Payload => {
                    cell.role == Role::Detector || shared && driven.contains(var) && code.vars[var].width > 1
                }
            };
            let mut polled: FxHashSet<_> = cell
                .footprint
                .reads
                .vars()
                .filter(|&var| fits(var) && !cell.footprint.writes.has(var))
                .collect();
            if polled.is_empty()
                || class == Polled::Payload
                    && cell.role != Role::Detector
                    && typical_cost(code, &cell.body) < WORTH_POLLING
            {
                continue;
            }
            let always = if cell.is_clocked() { past_reset(code, &cell.body) } else { &cell.body };
            let mut seen = FxHashSet::default();
            for &id in always.iter().chain(&cell.body).flat_map(|stmt| stmt.exprs()) {
                always_used(code, id, &mut seen, &mut |var| _ = polled.remove(&var));
            }
            if polled.is_empty() {
                continue;
            }
            let mut uses = Uses {
                s: Simplifier { code, bounds: &Bounds::default() },
                polled: &polled,
                memo: FxHashMap::default(),
            };
            rewrite(&mut cell.body, &mut |mut stmt, out| {
                out.extend(arm_before_vectors(uses.s.code, &mut stmt, class));
                let used = uses.any(stmt.exprs().into_iter().copied());
                let needless = uses.s.code.exprs.as_u64(used) == Some(0);
                out.extend((!needless).then(|| Stmt::schedule(ScheduleOp::Arm(class), vec![used], vec![])));
                out.push(stmt);
            });
            drop_repeats(code, &mut cell.body, class);
            cell.polled.extend(
                cell.footprint.reads.vars().filter(|var| polled.contains(var)).map(|var| (var, class)),
            );
        }
    }
}

/// Gives one statement to stand for those that arm the cell inside a loop, if vectors can run it without them.
fn arm_before_vectors(code: &mut Code, stmt: &mut Stmt, class: Polled) -> Option<Stmt> {
    let Stmt::For { body, .. } = stmt else { return None };
    let mut bare = contains(body, &|inner| arms(inner, class)).then(|| vec![stmt.clone()])?;
    dead::retain(&mut bare, &mut |inner| !arms(inner, class));
    *stmt = bare.pop().filter(|bare| VectorLoop::of(code, bare).is_some())?;
    Some(Stmt::schedule(ScheduleOp::Arm(class), vec![code.exprs.number(1, 1)], vec![]))
}

/// Undoes `insert`, and gives the restless variables that were polled.
pub(super) fn remove(unit: &mut Unit) -> FxHashSet<VarId> {
    let mut restless = FxHashSet::default();
    for cell in unit.cells.iter_mut().filter(|cell| !cell.polled.is_empty()) {
        dead::retain(&mut cell.body, &mut |stmt| {
            !arms(stmt, Polled::Restless) && !arms(stmt, Polled::Payload)
        });
        restless.extend(
            cell.polled.drain(..).filter(|polled| polled.1 == Polled::Restless).map(|polled| polled.0),
        );
    }
    restless
}

fn arms(stmt: &Stmt, class: Polled) -> bool {
    matches!(stmt, Stmt::System(call) if *call.op == SystemOp::Schedule(ScheduleOp::Arm(class)))
}

/// Once a cell is armed for certain, what follows need not arm it.
fn drop_repeats(code: &Code, block: &mut Block, class: Polled) {
    if let Some(at) =
        block.iter().position(|stmt| arms(stmt, class) && code.exprs.as_const(*stmt.exprs()[0]).is_some())
    {
        let mut rest = block.split_off(at + 1);
        dead::retain(&mut rest, &mut |stmt| !arms(stmt, class));
        block.append(&mut rest);
    }
    block.iter_mut().flat_map(Stmt::blocks_mut).for_each(|inner| drop_repeats(code, inner, class));
}

/// Visits the variables that an expression uses whatever the others hold.
fn always_used(code: &Code, id: ExprId, seen: &mut FxHashSet<ExprId>, visit: &mut impl FnMut(VarId)) {
    match code.exprs[id] {
        _ if !seen.insert(id) => {}
        Expr::Mux(first, ..) => always_used(code, first, seen, visit),
        Expr::Binary(Binary::And | Binary::Or, first, _) if code.exprs.width(id) == 1 => {
            always_used(code, first, seen, visit)
        }
        ref expr => {
            expr.var().into_iter().for_each(&mut *visit);
            expr.for_each_operand(|operand| always_used(code, operand, seen, visit));
        }
    }
}

/// Builds the condition under which an expression depends on a polled variable.
struct Uses<'a> {
    s: Simplifier<'a>,
    polled: &'a FxHashSet<VarId>,
    memo: Memo,
}

impl Uses<'_> {
    fn any(&mut self, ids: impl IntoIterator<Item = ExprId>) -> ExprId {
        let never = self.s.code.exprs.number(0, 1);
        ids.into_iter().fold(never, |any, id| {
            let used = self.of(id);
            self.s.binary(Binary::Or, any, used)
        })
    }

    fn of(&mut self, id: ExprId) -> ExprId {
        if let Some(&known) = self.memo.get(&id) {
            return known;
        }
        let never = self.s.code.exprs.number(0, 1);
        let guarded = |uses: &mut Self, first, [a, b]: [Option<ExprId>; 2]| {
            let [a, b] = [a, b].map(|way| way.map_or(never, |way| uses.of(way)));
            let (always, chosen) = (uses.of(first), uses.s.mux(first, a, b));
            uses.s.binary(Binary::Or, always, chosen)
        };
        let used = match self.s.code.exprs[id].clone() {
            expr if expr.var().is_some_and(|var| self.polled.contains(&var)) => {
                self.s.code.exprs.number(1, 1)
            }
            Expr::Mux(condition, a, b) => guarded(self, condition, [Some(a), Some(b)]),
            Expr::Binary(Binary::And, a, b) if self.s.code.exprs.width(id) == 1 => {
                guarded(self, a, [Some(b), None])
            }
            Expr::Binary(Binary::Or, a, b) if self.s.code.exprs.width(id) == 1 => {
                guarded(self, a, [None, Some(b)])
            }
            expr => {
                let mut operands = Vec::new();
                expr.for_each_operand(|operand| operands.push(operand));
                self.any(operands)
            }
        };
        self.memo.insert(id, used);
        used
    }
}
