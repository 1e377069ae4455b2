//! Which variables a block may read before it has written them, and which it writes on every path.
//!
//! A write to a fixed part of a variable, or to a computed part inside a loop, counts as a write of all of it:
//! code that fills a variable piece by piece is taken to fill it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::reads::visit_reads;
use crate::ir::{Code, ExprId, Label, Stmt, Timing, VarId};

/// The variables written on every path to a point; `None` if no path leads there.
type Written = Option<FxHashSet<VarId>>;

pub struct Flow<'c> {
    code: &'c Code,
    /// Expressions whose reads do not count.
    ignored: &'c [ExprId],
    exits: FxHashMap<Label, Written>,
    loops: u32,
    pub read_first: FxHashSet<VarId>,
    /// Those of the ignored expressions that were read.
    pub met: FxHashSet<ExprId>,
    pub written: Written,
}

fn meet(a: Written, b: Written) -> Written {
    match (a, b) {
        (Some(mut a), Some(b)) => {
            a.retain(|var| b.contains(var));
            Some(a)
        }
        (a, b) => a.or(b),
    }
}

impl<'c> Flow<'c> {
    pub fn of(code: &'c Code, block: &[Stmt], ignored: &'c [ExprId]) -> Self {
        let (exits, read_first, met) = Default::default();
        let mut flow =
            Flow { code, ignored, exits, loops: 0, read_first, met, written: Some(FxHashSet::default()) };
        flow.block(block);
        flow
    }

    pub fn always_writes(&self, var: VarId) -> bool {
        self.written.as_ref().is_none_or(|written| written.contains(&var))
    }

    fn block(&mut self, block: &[Stmt]) {
        block.iter().for_each(|stmt| self.stmt(stmt));
    }

    fn read(&mut self, expr: ExprId) {
        let Some(written) = &self.written else { return };
        let mut seen: FxHashSet<_> = self.ignored.iter().copied().collect();
        visit_reads(&self.code.exprs, expr, &mut seen, &mut |var, _| {
            if !written.contains(&var) {
                self.read_first.insert(var);
            }
        });
        if !self.ignored.is_empty() {
            seen.clear();
            visit_reads(&self.code.exprs, expr, &mut seen, &mut |_, _| {});
            self.met.extend(self.ignored.iter().filter(|it| seen.contains(it)));
        }
    }

    fn branches<'b>(&mut self, blocks: impl IntoIterator<Item = &'b Vec<Stmt>>) {
        let (before, mut after) = (self.written.take(), None);
        for block in blocks {
            self.written = before.clone();
            self.block(block);
            after = meet(after, self.written.take());
        }
        self.written = after;
    }

    fn stmt(&mut self, stmt: &Stmt) {
        stmt.exprs().into_iter().for_each(|&expr| self.read(expr));
        let counts = match stmt {
            Stmt::Assign { place, timing, .. } => {
                let fixed =
                    place.index.iter().chain(&place.offset).all(|&it| self.code.exprs.as_const(it).is_some());
                *timing == Timing::Blocking && (fixed || self.loops > 0)
            }
            _ => true,
        };
        if let Some(written) = self.written.as_mut().filter(|_| counts) {
            written.extend(stmt.targets());
        }
        match stmt {
            Stmt::Switch { value, arms, .. }
                if 1u128 << self.code.exprs.width(*value)
                    == arms.iter().map(|(numbers, _)| numbers.len() as u128).sum() =>
            {
                self.branches(arms.iter().map(|(_, body)| body));
            }
            Stmt::If { .. } | Stmt::Switch { .. } | Stmt::Check { .. } => self.branches(stmt.blocks()),
            Stmt::For { body, .. } | Stmt::Loop { body, .. } => {
                self.loops += 1;
                self.block(body);
                self.loops -= 1;
                if matches!(stmt, Stmt::Loop { .. }) {
                    self.written = None;
                }
            }
            Stmt::Labelled { label, body } => {
                self.block(body);
                self.written = meet(self.written.take(), self.exits.remove(label).flatten());
            }
            Stmt::Break(label) => {
                let arrived = meet(self.exits.remove(label).flatten(), self.written.take());
                self.exits.insert(*label, arrived);
            }
            Stmt::Exit => self.written = None,
            _ => stmt.blocks().into_iter().for_each(|block| self.block(block)),
        }
    }
}
