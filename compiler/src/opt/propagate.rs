//! Carries known values forward through one cell, simplifying expressions and dropping branches not taken.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::simplify::Simplifier;
use super::{dead, tidy};
use crate::Bits;
use crate::analysis::{Bounds, VectorLoop, expr_cost, size};
use crate::ir::*;

/// An expression up to this cost is repeated at each use rather than kept in a variable.
const CHEAP: u32 = 2;
/// Forwarding stops at expressions that read more variables than this, so that it stays linear.
const MAX_NEEDS: usize = 48;

/// Lanes at fixed offsets cost far less than at computed ones, so their loops are written out up to this size.
const LANE_UNROLL: u64 = 2000;

/// As far as it is affordable to write loops out.
const ALL: u64 = 100_000;

/// What a variable of the unit is known to equal whenever a cell reads it.
pub(super) type Equals<'a> = &'a dyn Fn(VarId) -> Option<ExprId>;

pub(super) fn simplify_body(code: &mut Code, body: &mut Block) {
    run(code, body, &|_| None, 0);
    run(code, body, &|_| None, 0);
}

/// The body with its counted loops written out, as far as that is affordable.
pub(crate) fn unrolled(code: &mut Code, mut body: Block) -> Block {
    run(code, &mut body, &|_| None, ALL);
    body
}

/// Loops are written out if they then have at most `unroll` instructions.
pub(super) fn run(code: &mut Code, body: &mut Block, equals: Equals, unroll: u64) {
    let once = used_once(code, body);
    let (facts, undo, bounds, memo) = Default::default();
    let mut pass = Propagation { code, equals, unroll, once, facts, undo, bounds, memo, versions: 0 };
    *body = pass.block(std::mem::take(body));
    dead::sweep_locals(code, body);
}

/// The locals with one write and one use, in the same loop.
fn used_once(code: &Code, body: &Block) -> FxHashSet<VarId> {
    type Counts = FxHashMap<VarId, (u32, u32, FxHashSet<usize>)>;
    fn count(code: &Code, block: &Block, depth: usize, counts: &mut Counts) {
        for stmt in block {
            let mut note = |var: VarId, reads, writes| {
                if code.is_local(var) {
                    let entry = counts.entry(var).or_default();
                    (entry.0, entry.1) = (entry.0 + reads, entry.1 + writes);
                    entry.2.insert(depth);
                }
            };
            let (mut seen, mut stack) =
                (FxHashSet::default(), stmt.exprs().into_iter().copied().collect::<Vec<_>>());
            while let Some(id) = stack.pop() {
                match code.exprs[id] {
                    Expr::Var(var) => note(var, 1, 0),
                    ref expr if seen.insert(id) => expr.for_each_operand(|operand| stack.push(operand)),
                    _ => {}
                }
            }
            stmt.targets().into_iter().for_each(|&var| note(var, 0, 1));
            stmt.blocks()
                .into_iter()
                .for_each(|inner| count(code, inner, depth + usize::from(stmt.is_loop()), counts));
        }
    }
    let mut counts = Counts::default();
    count(code, body, 0, &mut counts);
    counts
        .into_iter()
        .filter(|(_, uses)| (uses.0, uses.1, uses.2.len()) == (1, 1, 1))
        .map(|(var, _)| var)
        .collect()
}

#[derive(Clone, Default)]
struct Fact {
    /// Changes with every write.
    version: u32,
    value: Option<ExprId>,
    /// The versions that the variables in `value` must still have.
    needs: SmallVec<[(VarId, u32); 2]>,
}

struct Propagation<'a> {
    code: &'a mut Code,
    equals: Equals<'a>,
    unroll: u64,
    once: FxHashSet<VarId>,
    facts: FxHashMap<VarId, Fact>,
    undo: Vec<(VarId, Option<Fact>)>,
    bounds: Bounds,
    memo: Memo,
    versions: u32,
}

impl Propagation<'_> {
    fn simplifier(&mut self) -> Simplifier<'_> {
        Simplifier { code: self.code, bounds: &self.bounds }
    }

    fn unroll_limit(&self, body: &[Stmt]) -> u64 {
        let fills_lane = |stmt: &Stmt| matches!(stmt, Stmt::Assign { place, .. } if place.offset.is_some());
        if self.unroll > 0 && body.iter().all(fills_lane) {
            self.unroll.max(LANE_UNROLL)
        } else {
            self.unroll
        }
    }

    fn expr(&mut self, id: ExprId) -> ExprId {
        let Propagation { code, equals, facts, bounds, memo, .. } = self;
        let version = |var| facts.get(&var).map_or(0, |fact: &Fact| fact.version);
        code.rebuild(id, memo, &mut |code, expr, width| {
            let known = match expr {
                Expr::Var(var) => match facts.get(&var) {
                    Some(fact) => {
                        fact.value.filter(|_| fact.needs.iter().all(|&(var, then)| version(var) == then))
                    }
                    None => equals(var),
                },
                _ => None,
            };
            known.unwrap_or_else(|| Simplifier { code, bounds }.build(expr, width))
        })
    }

    fn write(&mut self, var: VarId, value: Option<ExprId>) {
        let vars = value.map(|value| self.code.vars_in(value)).unwrap_or_default();
        let needs =
            vars.iter().map(|var| (*var, self.facts.get(var).map_or(0, |fact| fact.version))).collect();
        self.versions += 1;
        let fact = Fact { version: self.versions, value: value.filter(|_| vars.len() <= MAX_NEEDS), needs };
        self.undo.push((var, self.facts.insert(var, fact)));
    }

    /// Notes the values that variables must have if a condition `holds`, or if it does not.
    fn learn(&mut self, condition: ExprId, holds: bool) {
        let exprs = &mut self.code.exprs;
        let (var, value) = match (exprs[condition].clone(), holds) {
            (Expr::Unary(Unary::Not, inverse), _) => return self.learn(inverse, !holds),
            (Expr::Binary(Binary::And, a, b), true) | (Expr::Binary(Binary::Or, a, b), false) => {
                return [a, b].into_iter().for_each(|part| self.learn(part, holds));
            }
            (Expr::Var(var), _) => (var, exprs.number(holds.into(), 1)),
            (Expr::Binary(Binary::Eq, a, value), true) | (Expr::Binary(Binary::Ne, a, value), false)
                if let (&Expr::Var(var), Expr::Const(_)) = (&exprs[a], &exprs[value]) =>
            {
                (var, value)
            }
            _ => return,
        };
        let version = self.facts.get(&var).map_or(0, |fact| fact.version);
        let fact = Fact { version, value: Some(value), needs: SmallVec::new() };
        self.undo.push((var, self.facts.insert(var, fact)));
    }

    /// Simplifies blocks that each may or may not run, and forgets what any of them writes. Of the two ways of a
    /// `condition`, the first runs if it holds.
    fn ways<'b>(&mut self, ways: impl IntoIterator<Item = &'b mut Block>, condition: Option<ExprId>) {
        let mut written = Vec::new();
        for (number, way) in ways.into_iter().enumerate() {
            let mark = self.undo.len();
            condition.into_iter().for_each(|condition| self.learn(condition, number == 0));
            let learnt = self.undo.len() - mark;
            *way = self.block(std::mem::take(way));
            for (at, (var, before)) in self.undo.drain(mark..).enumerate().rev() {
                written.extend((at >= learnt).then_some(var));
                match before {
                    Some(fact) => self.facts.insert(var, fact),
                    None => self.facts.remove(&var),
                };
            }
        }
        written.sort();
        written.dedup();
        written.into_iter().for_each(|var| self.write(var, None));
    }

    fn block(&mut self, block: Block) -> Block {
        let mut out = Vec::with_capacity(block.len());
        self.extend(block, &mut out);
        out
    }

    fn extend(&mut self, block: Block, out: &mut Block) {
        for stmt in block {
            if !matches!(out.last(), Some(Stmt::Break(_))) {
                self.stmt(stmt, out);
            }
        }
    }

    fn stmt(&mut self, mut stmt: Stmt, out: &mut Block) {
        self.memo.clear();
        self.memo.shrink_to(64);
        stmt.exprs_mut().into_iter().for_each(|id| *id = self.expr(*id));
        match stmt {
            Stmt::Assign { place, value, .. }
                if place == place.var.into()
                    && self.code.is_local(place.var)
                    && self.code.exprs.as_const(value).is_some()
                    && self.facts.get(&place.var).is_some_and(|fact| fact.value == Some(value)) =>
            {
                return;
            }
            Stmt::Assign { place, value, timing, span } => {
                let (place, value) = self.assign(place, value, timing);
                let idle = timing == Timing::Blocking
                    && place.offset.is_none()
                    && self.code.read_at(place.var, place.index) == value;
                stmt = Stmt::Assign { place, value, timing, span };
                if idle {
                    return;
                }
            }
            Stmt::If { condition, then, otherwise }
                if let Some(value) = self.code.exprs.as_u64(condition) =>
            {
                return self.extend(if value == 1 { then } else { otherwise }, out);
            }
            Stmt::Switch { value, arms, default } if let Some(value) = self.code.exprs.as_u64(value) => {
                let arm = arms.into_iter().find(|arm| arm.0.contains(&value));
                return self.extend(arm.map_or(default, |arm| arm.1), out);
            }
            Stmt::For { var, first, step, count, ref body }
                if count <= 1
                    || count.saturating_mul(size(self.code, body).into()) <= self.unroll_limit(body)
                        && (self.unroll == ALL || VectorLoop::of(self.code, &stmt).is_none()) =>
            {
                for pass in 0..count as i64 {
                    let value = Bits::from_i64(
                        first.wrapping_add(step.wrapping_mul(pass)),
                        self.code.vars[var].width,
                    );
                    let value = self.code.exprs.constant(value);
                    self.write(var, Some(value));
                    let mut copy = body.clone();
                    walk(body, &mut |stmt| {
                        stmt.targets().into_iter().for_each(|var| _ = self.once.remove(var))
                    });
                    tidy::renew_labels(self.code, &mut copy);
                    self.extend(copy, out);
                }
                return;
            }
            Stmt::Labelled { label, mut body } => {
                if !tidy::remove_breaks(&mut body, label) {
                    return self.extend(body, out);
                }
                self.ways([&mut body], None);
                stmt = Stmt::Labelled { label, body };
            }
            _ => {
                let mut written: Vec<_> = stmt.targets().into_iter().copied().collect();
                if stmt.is_loop() {
                    self.bounds.enter(self.code, &stmt);
                    walk(stmt.blocks()[0], &mut |stmt| match stmt {
                        Stmt::Assign { timing: Timing::NonBlocking | Timing::After(_), .. } => {}
                        _ => written.extend(stmt.targets()),
                    });
                }
                written.into_iter().for_each(|var| self.write(var, None));
                let condition = if let Stmt::If { condition, .. } = stmt { Some(condition) } else { None };
                self.ways(stmt.blocks_mut(), condition);
                self.bounds.leave(&stmt);
            }
        }
        tidy::push(&mut self.simplifier(), stmt, out);
    }

    fn assign(&mut self, mut place: Place, mut value: ExprId, timing: Timing) -> (Place, ExprId) {
        place.index = place.index.map(|index| self.simplifier().index(index));
        place.offset = place.offset.map(|offset| self.simplifier().index(offset));
        let offset = place.offset.and_then(|offset| self.code.exprs.as_u64(offset));
        if offset == Some(0) && self.code.exprs.width(value) == self.code.vars[place.var].width {
            place.offset = None;
        }
        if timing != Timing::Blocking {
            return (place, value);
        }
        let local = self.code.is_local(place.var);
        let before = self.facts.get(&place.var).and_then(|fact| self.code.exprs.as_const(fact.value?));
        if let (true, Some(offset), Some(before), Some(part)) =
            (local, offset, before, self.code.exprs.as_const(value))
        {
            let mut whole = before.clone();
            whole.insert(offset as i64, part);
            (place.offset, value) = (None, self.code.exprs.constant(whole));
        }
        let worthwhile = self.code.exprs.as_const(value).is_some()
            || self.once.contains(&place.var)
            || local && expr_cost(self.code, value, &mut FxHashSet::default()) <= CHEAP;
        self.write(place.var, Some(value).filter(|_| place == place.var.into() && worthwhile));
        (place, value)
    }
}
