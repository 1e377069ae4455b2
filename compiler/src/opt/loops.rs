//! Makes counted loops do only the passes that matter.
//!
//! A loop whose body depends on a bit for each pass visits the set bits of a mask. If only its first or last
//! such pass has an effect, it becomes one bit scan. A loop that counts bits becomes a population count. Tests
//! of array elements are left to vector instructions. What remains is written out if it is short.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::propagate;
use super::simplify::Simplifier;
use super::split::independent_pieces;
use crate::Bits;
use crate::analysis::{Bounds, Footprint, VectorLoop};
use crate::ir::*;

/// Loops are written out up to this many instructions.
const UNROLL: u64 = 100;
/// The fewest and the most passes for which a mask pays.
const LANES: std::ops::RangeInclusive<u64> = 4..=4096;

pub(super) fn improve(code: &mut Code, body: &mut Block) {
    if !contains(body, &|stmt| matches!(stmt, Stmt::For { .. })) {
        return;
    }
    rewrite(body, &mut |stmt, out| match stmt {
        Stmt::For { var, first, step: step @ (1 | -1), count, ref body }
            if LANES.contains(&count)
                && let lowest = first.min(first.saturating_add(step * (count as i64 - 1)))
                && (0..=*LANES.end() as i64).contains(&lowest)
                && (lowest as u64 + count - 1).unbounded_shr(code.vars[var].width) == 0 =>
        {
            let mut bounds = Bounds::default();
            bounds.enter(code, &stmt);
            let pieces = independent_pieces(code, body, &|_| false);
            let mut lanes = Lanes {
                s: Simplifier { code, bounds: &bounds },
                var,
                width: lowest as u32 + count as u32,
                written: Default::default(),
                carried: Default::default(),
                searches: Default::default(),
            };
            let (mut kept, mut better) = (Vec::new(), Vec::new());
            for piece in pieces {
                let alone = Stmt::For { var, first, step, count, body: piece.clone() };
                if VectorLoop::of(lanes.s.code, &alone).is_some() {
                    better.push(alone);
                    continue;
                }
                lanes.searches.clear();
                match lanes.improve(&piece, lowest as u32, step < 0) {
                    Some(block) => better
                        .extend(lanes.searches.values().flat_map(|search| search.1.clone()).chain(block)),
                    None => kept.extend(piece),
                }
            }
            out.extend(better);
            out.push(Stmt::For { var, first, step, count, body: kept });
        }
        stmt => out.push(stmt),
    });
    propagate::run(code, body, &|_| None, UNROLL);
    propagate::run(code, body, &|_| None, 0);
}

/// A loop's passes as the bits of a word.
struct Lanes<'a> {
    s: Simplifier<'a>,
    var: VarId,
    width: u32,
    /// What the body writes at once, and of that, what it writes anywhere but at the pass's own bit.
    written: FxHashSet<VarId>,
    carried: FxHashSet<VarId>,
    /// For a test of array elements: its mask, and the vector loop that makes it.
    searches: BTreeMap<ExprId, (ExprId, Block)>,
}

pub(super) fn conjuncts(code: &Code, id: ExprId) -> Vec<ExprId> {
    match code.exprs[id] {
        Expr::Binary(Binary::And, a, b) => [conjuncts(code, a), conjuncts(code, b)].concat(),
        _ => vec![id],
    }
}

impl Lanes<'_> {
    fn is_counter(&self, id: ExprId) -> bool {
        self.s.code.exprs[self.s.index(id)] == Expr::Var(self.var)
    }

    fn is_invariant(&self, id: ExprId) -> bool {
        self.s.code.vars_in(id).iter().all(|var| *var != self.var && !self.written.contains(var))
    }

    fn fit(&mut self, word: ExprId) -> ExprId {
        match self.s.code.exprs.width(word) < self.width {
            true => self.s.unary(Unary::ZeroExtend, word, self.width),
            false => self.s.slice(word, 0, self.width),
        }
    }

    /// The passes from `first` up.
    fn from(&mut self, first: ExprId) -> ExprId {
        let all = self.s.code.exprs.constant(Bits::ones(self.width));
        self.s.binary(Binary::Shl, all, first)
    }

    /// The mask of the passes in which a one-bit expression holds.
    fn exact(&mut self, id: ExprId) -> Option<ExprId> {
        if self.is_invariant(id) {
            return Some(self.s.unary(Unary::Repeat, id, self.width));
        }
        match self.s.code.exprs[id] {
            Expr::Select(word, at) if self.is_counter(at) => {
                let own_bit = matches!(self.s.code.exprs[word], Expr::Var(var) if var != self.var && !self.carried.contains(&var));
                (own_bit || self.is_invariant(word)).then(|| self.fit(word))
            }
            Expr::Select(word, at) if self.is_invariant(word) => self.rotated(word, at),
            Expr::Unary(Unary::Not, a) => self.exact(a).map(|mask| self.s.not(mask)),
            Expr::Binary(op @ (Binary::And | Binary::Or | Binary::Xor), a, b) => {
                let (a, b) = (self.exact(a)?, self.exact(b)?);
                Some(self.s.binary(op, a, b))
            }
            Expr::Binary(op @ (Binary::Eq | Binary::Ne | Binary::Lt | Binary::Le), a, b)
                if self.is_counter(a) || self.is_counter(b) =>
            {
                let other = if self.is_counter(a) { b } else { a };
                let at_least = self.is_invariant(other).then(|| self.from(other))?;
                let lowest = self.s.code.exprs.number(1, self.width);
                let one = self.s.code.exprs.number(1, 32);
                let above = self.s.binary(Binary::Shl, at_least, one);
                let mask = match (op, other == b) {
                    (Binary::Eq | Binary::Ne, _) => self.s.binary(Binary::Shl, lowest, other),
                    (Binary::Lt, true) | (Binary::Le, false) => at_least,
                    _ => above,
                };
                let inverted = op == Binary::Ne || op != Binary::Eq && other == b;
                Some(if inverted { self.s.not(mask) } else { mask })
            }
            _ => self.search(id),
        }
    }

    /// The mask for a test of each pass's own elements, such as a comparison of tags.
    fn search(&mut self, id: ExprId) -> Option<ExprId> {
        let code = &mut *self.s.code;
        if code.vars_in(id).iter().any(|var| self.written.contains(var)) {
            return None;
        } else if let Some(known) = self.searches.get(&id) {
            return Some(known.0);
        }
        let (mask, var) = (code.temporary(self.width), code.twin(self.var, Storage::Local));
        let mut search = code.bit_by_bit(mask, var, id);
        code.rename_reads(std::slice::from_mut(&mut search), &[(self.var, var)].into_iter().collect());
        VectorLoop::of(code, &search)?;
        let found = (code.read(mask), vec![code.set_number(mask, 0), search]);
        Some(self.searches.entry(id).or_insert(found).0)
    }

    /// The mask for `word[(start + counter) % lanes]`, as a round-robin arbiter has it.
    fn rotated(&mut self, word: ExprId, at: ExprId) -> Option<ExprId> {
        let exprs = &self.s.code.exprs;
        let lanes = u64::from(self.width);
        let wraps = |id: ExprId| 1u64.checked_shl(exprs.width(id)) == Some(lanes);
        let sum = match exprs[at] {
            Expr::Binary(Binary::Rem, sum, by) if exprs.as_u64(by) == Some(lanes) => {
                Some(sum).filter(|&sum| {
                    self.s.bounds.largest(self.s.code, sum) < crate::eval::low_mask(exprs.width(sum).min(64))
                })?
            }
            Expr::Slice(sum, 0) if wraps(at) => sum,
            _ => Some(at).filter(|&at| wraps(at))?,
        };
        let Expr::Binary(Binary::Add, a, b) = exprs[sum] else { return None };
        let start = if self.is_counter(a) { b } else { Some(a).filter(|_| self.is_counter(b))? };
        if !self.is_invariant(start) || exprs.width(start) > 64 {
            return None;
        }
        let (start, word) = (self.s.unary(Unary::ZeroExtend, start, 64), self.fit(word));
        let count = self.s.code.exprs.number(lanes, 64);
        let down = self.s.binary(Binary::Rem, start, count);
        let up = self.s.binary(Binary::Sub, count, down);
        let (low, high) = (self.s.binary(Binary::Shr, word, down), self.s.binary(Binary::Shl, word, up));
        Some(self.s.binary(Binary::Or, low, high))
    }

    /// A mask with at least the passes in which a statement does anything.
    fn active(&mut self, stmt: &Stmt) -> Option<ExprId> {
        let Stmt::If { condition, then, otherwise } = stmt else { return None };
        let inverse = self.s.not(*condition);
        let mut any = self.s.code.exprs.number(0, self.width);
        for (condition, way) in
            [(*condition, then), (inverse, otherwise)].into_iter().filter(|way| !way.1.is_empty())
        {
            let mut masks: Vec<_> =
                conjuncts(self.s.code, condition).into_iter().filter_map(|part| self.exact(part)).collect();
            masks.extend(self.active_in(way));
            let all = masks.into_iter().reduce(|a, b| self.s.binary(Binary::And, a, b))?;
            any = self.s.binary(Binary::Or, any, all);
        }
        Some(any)
    }

    fn active_in(&mut self, block: &[Stmt]) -> Option<ExprId> {
        let masks: Option<Vec<_>> = block.iter().map(|stmt| self.active(stmt)).collect();
        masks?.into_iter().reduce(|a, b| self.s.binary(Binary::Or, a, b))
    }

    fn improve(&mut self, body: &Block, lowest: u32, descending: bool) -> Option<Block> {
        let (mut written, mut carried) = (FxHashSet::default(), FxHashSet::default());
        walk(body, &mut |stmt| match *stmt {
            Stmt::Assign { timing: Timing::NonBlocking | Timing::After(_), .. } => {}
            Stmt::Assign { place, value, .. }
                if self.s.code.exprs.width(value) == 1
                    && place.offset.is_some_and(|at| self.is_counter(at)) =>
            {
                written.insert(place.var);
            }
            _ => carried.extend(stmt.targets().into_iter().copied()),
        });
        (self.written, self.carried) = (&written | &carried, carried);
        let lowest = self.s.code.exprs.number(lowest.into(), 32);
        let range = self.from(lowest);
        if let Some(word) = self.whole_word(body, range) {
            return Some(vec![word]);
        }
        // The bits of a variable that the body changes stand for each pass only until its first change.
        if !matches!(body[..], [Stmt::If { .. }]) {
            self.carried.extend(&self.written);
        }
        let mask = self.active_in(body)?;
        let mask = self.s.binary(Binary::And, mask, range);
        let mut body = body.clone();
        let mut tests = Vec::new();
        while let [Stmt::If { condition, then, otherwise }] = &mut body[..]
            && (then.is_empty() || otherwise.is_empty())
        {
            let condition = if then.is_empty() { self.s.not(*condition) } else { *condition };
            tests.extend(
                conjuncts(self.s.code, condition).into_iter().filter(|&part| self.exact(part).is_none()),
            );
            body = std::mem::take(if then.is_empty() { otherwise } else { then });
        }
        Some(self.scan(mask, descending, tests, body))
    }

    /// `x[i] = a[i] & b[i]`, `n += a[i]`, `any |= a[i]` and their kin, as one operation.
    fn whole_word(&mut self, body: &Block, range: ExprId) -> Option<Stmt> {
        let (stmt, guard) = match &body[..] {
            [Stmt::If { condition, then, otherwise }] if otherwise.is_empty() && then.len() == 1 => {
                (&then[0], Some(*condition))
            }
            [stmt] => (stmt, None),
            _ => return None,
        };
        let Stmt::Assign { place, value, timing: timing @ (Timing::Blocking | Timing::NonBlocking), span } =
            *stmt
        else {
            return None;
        };
        let (exprs, width) = (&self.s.code.exprs, self.s.code.exprs.width(value));
        if place.offset.is_some_and(|at| self.is_counter(at)) && width == 1 {
            let all = exprs.as_const(range)?.is_ones()
                && guard.is_none()
                && place.index.is_none_or(|at| self.is_invariant(at));
            let value =
                self.exact(Some(value).filter(|_| all && self.width <= self.s.code.vars[place.var].width)?)?;
            let place = Place { offset: Some(self.s.code.exprs.number(0, 32)), ..place };
            return Some(Stmt::Assign { place, value, timing, span });
        }
        let Expr::Binary(op, total, term) = exprs[value] else { return None };
        if timing != Timing::Blocking || place != place.var.into() || exprs[total] != Expr::Var(place.var) {
            return None;
        }
        let bit = match (guard, &exprs[term]) {
            (Some(guard), _) if exprs.as_u64(term) == Some(1) => guard,
            (None, &Expr::Unary(Unary::ZeroExtend, bit)) if exprs.width(bit) == 1 => bit,
            _ => Some(term).filter(|_| guard.is_none() && width == 1)?,
        };
        let mask = self.exact(bit)?;
        let mask = self.s.binary(Binary::And, mask, range);
        let exprs = &mut self.s.code.exprs;
        let term = match op {
            Binary::Add | Binary::Sub => exprs.add(Expr::Unary(Unary::CountOnes, mask), 32),
            Binary::Xor => exprs.add(Expr::Unary(Unary::Parity, mask), 1),
            Binary::Or => exprs.any(mask),
            Binary::And if guard.is_none() => exprs.binary(Binary::Eq, mask, range),
            _ => return None,
        };
        let term = exprs.resize(term, width, false);
        Some(Stmt::Assign { place, value: exprs.binary(op, total, term), timing, span })
    }

    /// Runs `body` for each bit of `mask` for which all the `tests` hold.
    fn scan(&mut self, mask: ExprId, mut descending: bool, mut tests: Vec<ExprId>, mut body: Block) -> Block {
        let code = &*self.s.code;
        // `if (!found && ...) found = 1` stops at the first pass.
        let sets = |var: VarId| {
            let raises = |stmt: &Stmt| {
                matches!(*stmt, Stmt::Assign { place, value, timing: Timing::Blocking, .. }
                if place == var.into() && code.exprs.as_u64(value) == Some(1))
            };
            body.iter().any(raises)
                && !contains(&body, &|stmt| stmt.targets().contains(&&var) && !raises(stmt))
        };
        let stop = tests.iter().position(|&test| {
            matches!(code.exprs[test], Expr::Unary(Unary::Not, flag) if matches!(code.exprs[flag], Expr::Var(var) if sets(var)))
        });
        // If each pass overwrites all that the one before wrote, only the last counts.
        let overwrites = body.iter().all(|stmt| {
            matches!(stmt, Stmt::Assign { place, timing: Timing::Blocking | Timing::NonBlocking, .. }
            if place.index.into_iter().chain(place.offset).all(|at| self.is_invariant(at)))
        });
        let independent = |storage| {
            Footprint::of_storage(code, &body, storage).reads.vars().all(|var| !self.written.contains(&var))
        };
        let last_wins = overwrites
            && [&Storage::Static, &Storage::Local].into_iter().all(independent)
            && tests.iter().flat_map(|&test| code.vars_in(test)).all(|var| !self.written.contains(&var));
        // A test that only the body can change ends the loop when it fails.
        let latch = tests.iter().position(|&test| {
            let vars = code.vars_in(test);
            !vars.contains(&self.var) && vars.iter().any(|var| self.written.contains(var))
        });
        let once = last_wins || stop.is_some() || matches!(body.last(), Some(Stmt::Break(_)));
        let not_yet = stop.map(|at| tests.remove(at));
        let latch = latch.filter(|_| !once).map(|at| tests.remove(at));
        descending ^= last_wins;

        let code = &mut *self.s.code;
        let var = code.twin(self.var, Storage::Local);
        let held = code.temporary(self.width);
        let bits = code.read(held);
        let mut block = vec![Stmt::set(held, mask)];
        let test = tests.into_iter().reduce(|a, b| code.exprs.binary(Binary::And, a, b));
        let (mut inner, label) = (std::mem::take(&mut body), code.label());
        if once && test.is_none() {
            let index = code
                .exprs
                .add(Expr::Unary(if descending { Unary::BitLength } else { Unary::LowestSet }, bits), 32);
            let index = code.exprs.with_number(Binary::Sub, index, descending.into());
            inner.insert(0, Stmt::set(var, code.exprs.resize(index, code.vars[var].width, false)));
            body.push(Stmt::when(code.exprs.any(bits), inner));
        } else {
            inner.extend(once.then_some(Stmt::Break(label)));
            inner.extend(latch.map(|goes_on| Stmt::when(code.exprs.not(goes_on), vec![Stmt::Break(label)])));
            let inner = if let Some(test) = test { vec![Stmt::when(test, inner)] } else { inner };
            body.push(Stmt::Labelled {
                label,
                body: vec![Stmt::Scan { var, mask: bits, descending, body: inner }],
            });
        }
        code.rename_reads(&mut body, &[(self.var, var)].into_iter().collect());
        block.extend(body);
        if let Some(not_yet) = not_yet.or(latch) { vec![Stmt::when(not_yet, block)] } else { block }
    }
}
