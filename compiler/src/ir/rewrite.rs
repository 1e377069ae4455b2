//! Substitution in expressions and blocks.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use warptick_dsl::Span;

use super::{
    Block, Code, Expr, ExprId, Place, ScheduleOp, Stmt, Storage, SystemCall, SystemOp, Var, VarId, walk_mut,
};

pub type Memo = FxHashMap<ExprId, ExprId>;

impl Code {
    /// Rebuilds an expression from its leaves up. `build` gets each node with its operands already rebuilt.
    pub fn rebuild(
        &mut self,
        id: ExprId,
        memo: &mut Memo,
        build: &mut impl FnMut(&mut Code, Expr, u32) -> ExprId,
    ) -> ExprId {
        if let Some(&known) = memo.get(&id) {
            return known;
        }
        let expr = self.exprs[id].clone().map_operands(|operand| self.rebuild(operand, memo, build));
        let built = build(self, expr, self.exprs.width(id));
        memo.insert(id, built);
        built
    }

    pub fn rebuild_block(
        &mut self,
        block: &mut [Stmt],
        build: &mut impl FnMut(&mut Code, Expr, u32) -> ExprId,
    ) {
        let mut memo = Memo::default();
        walk_mut(block, &mut |stmt| {
            stmt.exprs_mut().into_iter().for_each(|id| *id = self.rebuild(*id, &mut memo, build));
        });
    }

    pub fn rename_reads(&mut self, block: &mut [Stmt], names: &FxHashMap<VarId, VarId>) {
        self.rebuild_block(block, &mut |code, mut expr, width| {
            if let Expr::Var(var) | Expr::Element(var, _) = &mut expr {
                *var = *names.get(var).unwrap_or(var);
            }
            code.exprs.add(expr, width)
        });
    }

    pub fn rename(&mut self, block: &mut [Stmt], names: &FxHashMap<VarId, VarId>) {
        self.rename_reads(block, names);
        walk_mut(block, &mut |stmt| {
            stmt.targets_mut().into_iter().for_each(|var| *var = *names.get(var).unwrap_or(var));
        });
    }

    /// Visits each node under `id` that is not in `seen`, and adds it there.
    pub fn visit(&self, id: ExprId, seen: &mut FxHashSet<ExprId>, visit: &mut impl FnMut(&Expr)) {
        if seen.insert(id) {
            visit(&self.exprs[id]);
            self.exprs[id].for_each_operand(|operand| self.visit(operand, seen, visit));
        }
    }

    /// The variables that an expression reads, each at least once.
    pub fn vars_in(&self, id: ExprId) -> Vec<VarId> {
        let mut vars = Vec::new();
        self.visit(id, &mut FxHashSet::default(), &mut |expr| vars.extend(expr.var()));
        vars
    }

    /// The variables that a block reads, each at least once.
    pub fn vars_read(&self, block: &[Stmt]) -> Vec<VarId> {
        let (mut vars, mut seen) = (Vec::new(), FxHashSet::default());
        super::walk(block, &mut |stmt| {
            for &id in stmt.exprs() {
                self.visit(id, &mut seen, &mut |expr| vars.extend(expr.var()));
            }
        });
        vars
    }

    pub fn is_local(&self, var: VarId) -> bool {
        self.vars[var].storage == Storage::Local
    }

    /// A hidden variable of the same size.
    pub fn twin(&mut self, var: VarId, storage: Storage) -> VarId {
        self.vars.push(Var { storage, signal: None, ..self.vars[var] })
    }

    pub fn set_number(&mut self, var: VarId, number: u64) -> Stmt {
        Stmt::set(var, self.exprs.number(number, self.vars[var].width))
    }

    /// Runs `body` for the whole of `var`, with no index, or for each of its elements.
    pub fn for_each_element(
        &mut self,
        var: VarId,
        body: impl FnOnce(&mut Code, Option<ExprId>) -> Block,
    ) -> Block {
        let Some(count) = self.vars[var].len else { return body(self, None) };
        let var = self.temporary(64);
        let index = self.read(var);
        vec![Stmt::For { var, first: 0, step: 1, count, body: body(self, Some(index)) }]
    }

    pub fn read_at(&mut self, var: VarId, index: Option<ExprId>) -> ExprId {
        match index {
            Some(index) => self.element(var, index),
            None => self.read(var),
        }
    }

    pub fn copy(&mut self, to: VarId, from: VarId) -> Block {
        self.for_each_element(to, |code, index| {
            vec![Stmt::set(Place { var: to, index, offset: None }, code.read_at(from, index))]
        })
    }

    /// A loop that sets each bit of the local `mask` to `test`, which reads the bit's number from `counter`.
    pub fn bit_by_bit(&mut self, mask: VarId, counter: VarId, test: ExprId) -> Stmt {
        let body = vec![Stmt::set(Place { var: mask, index: None, offset: Some(self.read(counter)) }, test)];
        Stmt::For { var: counter, first: 0, step: 1, count: self.vars[mask].width.into(), body }
    }

    pub fn clear(&mut self, var: VarId) -> Block {
        self.for_each_element(var, |code, index| {
            vec![Stmt::set(Place { var, index, offset: None }, code.exprs.number(0, code.vars[var].width))]
        })
    }
}

impl Expr {
    /// The variable that this node itself reads.
    pub fn var(&self) -> Option<VarId> {
        match *self {
            Expr::Var(var) | Expr::Element(var, _) => Some(var),
            _ => None,
        }
    }
}

impl Stmt {
    pub fn system(op: SystemOp, args: Vec<ExprId>, outs: Vec<VarId>, span: Span) -> Stmt {
        Stmt::System(SystemCall { op: Arc::new(op), args, outs, span, scope: None, origin: 0 })
    }

    pub fn schedule(op: ScheduleOp, args: Vec<ExprId>, outs: Vec<VarId>) -> Stmt {
        Stmt::system(SystemOp::Schedule(op), args, outs, Span::default())
    }

    /// Whether running it twice differs from running it once, whatever the variables hold.
    pub fn has_effect(&self) -> bool {
        matches!(self, Stmt::System(call) if !call.op.is_pure()
            && !matches!(*call.op, SystemOp::Cover(_) | SystemOp::Schedule(ScheduleOp::Arm(_) | ScheduleOp::Misguess | ScheduleOp::Count { .. })))
    }

    pub fn is_cover(&self) -> bool {
        matches!(self, Stmt::System(call) if matches!(*call.op, SystemOp::Cover(_)))
    }

    pub fn is_count(&self) -> bool {
        matches!(self, Stmt::System(call) if matches!(*call.op, SystemOp::Schedule(ScheduleOp::Count { .. })))
    }

    pub fn suspends(&self) -> bool {
        use Stmt::*;
        matches!(
            self,
            Delay(_)
                | Wait(_)
                | WaitUntil { .. }
                | Fork { .. }
                | WaitFork
                | DisableFork
                | Named { .. }
                | Disable(_)
        )
    }
}
