//! Which bits a block reads and writes. Reads and writes are never underestimated, nor certain writes
//! overestimated.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Ranges, Regions};
use crate::ir::{Binary, Code, Expr, ExprId, Label, Place, Stmt, Storage, Timing, Unary, VarId, contains};

#[derive(Clone, Debug, Default)]
pub struct Footprint {
    /// What it may read before it has written it.
    pub reads: Regions,
    pub writes: Regions,
    /// What a blocking assignment writes on every way through.
    pub certain: Regions,
}

impl Footprint {
    /// For static variables only.
    pub fn of(code: &Code, block: &[Stmt]) -> Footprint {
        Footprint::of_storage(code, block, &Storage::Static)
    }

    pub fn of_storage(code: &Code, block: &[Stmt], storage: &Storage) -> Footprint {
        let mut walker = Walker {
            code,
            storage,
            found: Footprint::default(),
            undo: Vec::new(),
            exits: FxHashMap::default(),
            counters: Vec::new(),
            fresh: Vec::new(),
            seen: FxHashSet::default(),
        };
        walker.block(block);
        walker.found
    }

    /// Whether the outputs follow from the inputs alone: no latch, and no feedback.
    pub fn is_function(&self) -> bool {
        self.writes == self.certain && !self.reads.overlaps(&self.writes)
    }
}

/// The bits that `width` bits at `place` can be, and whether they are exactly those.
pub fn bits_of_place(code: &Code, place: &Place, width: u32) -> (Range<u64>, bool) {
    let var = &code.vars[place.var];
    let (element, len) = (u64::from(var.width), var.len.unwrap_or(1));
    let base = match place.index.map_or(Some(0), |index| code.exprs.as_u64(index)) {
        Some(index) if index < len => index * element,
        Some(_) => return (0..0, true),
        None => return (0..len * element, false),
    };
    match place.offset.map_or(Some(0), |offset| code.exprs.as_u64(offset)) {
        Some(offset) => {
            let clip = |bit: i64| base + bit.clamp(0, element as i64) as u64;
            (clip(offset as i64)..clip((offset as i64).saturating_add(width.into())), true)
        }
        None => (base..base + element, false),
    }
}

/// Gives `visit` each read under `id` that is not in `seen`, as a place with the bits that it can be.
pub fn for_each_read(
    code: &Code,
    id: ExprId,
    seen: &mut FxHashSet<ExprId>,
    visit: &mut impl FnMut(Place, u32, Range<u64>),
) {
    if !seen.insert(id) {
        return;
    }
    let (base, low, offset) = match code.exprs[id] {
        Expr::Slice(base, low) => (base, Some(low), None),
        Expr::Select(base, offset) => (base, None, Some(offset)),
        _ => (id, None, None),
    };
    let place = match code.exprs[base] {
        Expr::Var(var) => Place { var, index: None, offset },
        Expr::Element(var, index) => Place { var, index: Some(index), offset },
        _ => return code.exprs[id].for_each_operand(|operand| for_each_read(code, operand, seen, visit)),
    };
    let width = code.exprs.width(id);
    let (mut bits, exact) = bits_of_place(code, &place, code.exprs.width(base));
    if let Some(low) = low.filter(|_| exact && !bits.is_empty()) {
        bits = bits.start + u64::from(low)..bits.start + u64::from(low + width);
    }
    visit(place, width, bits);
    place.index.into_iter().chain(offset).for_each(|operand| for_each_read(code, operand, seen, visit));
}

struct Walker<'a> {
    code: &'a Code,
    storage: &'a Storage,
    found: Footprint,
    /// What `found.certain` held before each change to it.
    undo: Vec<(VarId, Option<Ranges>)>,
    /// For each open label: the length of `undo` at its start, and what is certain at all its breaks so far.
    exits: FxHashMap<Label, (usize, Option<Regions>)>,
    /// The variables of the enclosing loops.
    counters: Vec<VarId>,
    /// Places that depend only on `counters` and were written in this pass.
    fresh: Vec<(Place, u32)>,
    seen: FxHashSet<ExprId>,
}

fn meet(a: Option<Regions>, b: Option<Regions>) -> Option<Regions> {
    let (Some(a), Some(b)) = (&a, &b) else { return a.or(b) };
    let mut both = Regions::default();
    for (var, bits) in a.iter() {
        b.get(var).into_iter().flat_map(|ranges| ranges.within(&bits)).for_each(|bits| both.add(var, bits));
    }
    Some(both)
}

impl Walker<'_> {
    /// Whether the end can be reached.
    fn block(&mut self, block: &[Stmt]) -> bool {
        let fresh = self.fresh.len();
        let mut reached = true;
        for stmt in block {
            reached &= self.stmt(stmt);
        }
        self.fresh.truncate(fresh);
        reached
    }

    fn since(&self, mark: usize) -> Regions {
        let mut gained = Regions::default();
        for &(var, _) in &self.undo[mark..] {
            gained.set(var, self.found.certain.get(var).cloned());
        }
        gained
    }

    /// What the block makes certain if it reaches its end. Nothing of that is kept.
    fn trial(&mut self, block: &[Stmt]) -> Option<Regions> {
        let mark = self.undo.len();
        let gained = self.block(block).then(|| self.since(mark));
        for (var, before) in self.undo.drain(mark..).rev() {
            self.found.certain.set(var, before);
        }
        gained
    }

    fn make_certain(&mut self, var: VarId, bits: Range<u64>) {
        if self.code.vars[var].storage == *self.storage && !self.found.certain.covers(var, &bits) {
            self.undo.push((var, self.found.certain.get(var).cloned()));
            self.found.certain.add(var, bits);
        }
    }

    fn join(&mut self, gained: Option<Regions>) -> bool {
        gained.iter().flat_map(Regions::iter).for_each(|(var, bits)| self.make_certain(var, bits));
        gained.is_some()
    }

    fn write(&mut self, place: Place, width: u32, blocking: bool) {
        if self.code.vars[place.var].storage != *self.storage {
            return;
        }
        let (bits, exact) = bits_of_place(self.code, &place, width);
        self.found.writes.add(place.var, bits.clone());
        let mut inputs = place.index.into_iter().chain(place.offset).flat_map(|id| self.code.vars_in(id));
        if blocking && exact {
            self.make_certain(place.var, bits);
        } else if blocking && inputs.all(|var| self.counters.contains(&var)) {
            self.fresh.push((place, width));
        }
    }

    fn read(&mut self, id: ExprId) {
        let Walker { code, storage, found, fresh, seen, .. } = self;
        for_each_read(code, id, seen, &mut |place, width, bits| {
            let just_written = |&(written, count): &(Place, u32)| {
                (written.var, written.index) == (place.var, place.index)
                    && (written.offset.is_none() || written.offset == place.offset && width <= count)
            };
            if code.vars[place.var].storage == **storage && !fresh.iter().any(just_written) {
                match found.certain.get(place.var) {
                    Some(certain) => {
                        certain.outside(&bits).into_iter().for_each(|bits| found.reads.add(place.var, bits))
                    }
                    None => found.reads.add(place.var, bits),
                }
            }
        });
    }

    fn stmt(&mut self, stmt: &Stmt) -> bool {
        self.seen.clear();
        self.seen.shrink_to(64);
        stmt.exprs().into_iter().for_each(|&id| self.read(id));
        match stmt {
            Stmt::Assign { place, value, timing, .. } => {
                self.write(*place, self.code.exprs.width(*value), *timing == Timing::Blocking);
                return true;
            }
            Stmt::Named { .. } | Stmt::Disable(_) => {}
            _ => stmt.targets().into_iter().for_each(|&var| {
                let bits = 0..u64::from(self.code.vars[var].width) * self.code.vars[var].len.unwrap_or(1);
                if self.code.vars[var].storage == *self.storage {
                    self.found.writes.add(var, bits.clone());
                    self.make_certain(var, bits);
                }
            }),
        }
        match stmt {
            Stmt::If { .. } | Stmt::Check { .. } | Stmt::Switch { .. } => {
                let mut ways = stmt.blocks();
                if let Stmt::Switch { value, arms, .. } = stmt
                    && 1usize.checked_shl(self.code.exprs.width(*value))
                        == Some(arms.iter().map(|arm| arm.0.len()).sum())
                {
                    ways.pop();
                }
                let gained = ways.into_iter().fold(None, |gained, way| meet(gained, self.trial(way)));
                self.join(gained)
            }
            Stmt::For { var, body, .. } | Stmt::Scan { var, body, .. } => {
                self.counters.push(*var);
                let mut gained = self.trial(body).unwrap_or_default();
                self.counters.pop();
                if let Stmt::For { first, step, count: count @ 1.., .. } = *stmt {
                    if step.abs() == 1 && !contains(body, &|stmt| matches!(stmt, Stmt::Break(_))) {
                        let lowest = first.min(first.wrapping_add(step.wrapping_mul(count as i64 - 1)));
                        if let Ok(lowest) = u64::try_from(lowest) {
                            gained.add_all(&self.swept(body, *var, lowest..lowest + count));
                        }
                    }
                    self.join(Some(gained));
                }
                true
            }
            Stmt::Loop { body, .. } => {
                self.trial(body);
                false
            }
            Stmt::Labelled { label, body } => {
                self.exits.insert(*label, (self.undo.len(), None));
                let at_end = self.trial(body);
                let at_breaks = self.exits.remove(label).and_then(|exit| exit.1);
                self.join(meet(at_end, at_breaks))
            }
            Stmt::Break(label) => {
                if let Some((mark, before)) = self.exits.remove(label) {
                    self.exits.insert(*label, (mark, meet(before, Some(self.since(mark)))));
                }
                false
            }
            _ => {
                stmt.blocks().into_iter().for_each(|inner| _ = self.trial(inner));
                true
            }
        }
    }

    /// What a loop is certain to fill, one element or one lane for each value of its counter.
    fn swept(&self, body: &[Stmt], counter: VarId, values: Range<u64>) -> Regions {
        let mut filled = Regions::default();
        for stmt in body {
            match stmt {
                Stmt::Assign { place, value, timing: Timing::Blocking, .. } => {
                    let (width, var) = (u64::from(self.code.exprs.width(*value)), &self.code.vars[place.var]);
                    let stride = match (place.index, place.offset) {
                        (Some(index), None) => {
                            self.stride(index, counter, values.end).map(|stride| stride * width)
                        }
                        (None, Some(offset)) => self.stride(offset, counter, values.end),
                        _ => None,
                    };
                    if stride == Some(width) {
                        let all = u64::from(var.width) * var.len.unwrap_or(1);
                        filled.add(place.var, values.start * width..all.min(values.end * width));
                    }
                }
                Stmt::If { then, otherwise, .. } => {
                    let ways = [then, otherwise].map(|way| Some(self.swept(way, counter, values.clone())));
                    let [a, b] = ways;
                    filled.add_all(&meet(a, b).unwrap_or_default());
                }
                _ => {}
            }
        }
        filled
    }

    /// The constant that `id` is `counter` times, for all values of the counter below `end`.
    fn stride(&self, id: ExprId, counter: VarId, end: u64) -> Option<u64> {
        let exprs = &self.code.exprs;
        let (stride, spare) = match exprs[id] {
            Expr::Var(var) if var == counter => (1, 0),
            Expr::Slice(a, 0) | Expr::Unary(Unary::ZeroExtend, a) => (self.stride(a, counter, end)?, 0),
            Expr::Unary(Unary::SignExtend, a) => (self.stride(a, counter, end.checked_mul(2)?)?, 1),
            Expr::Binary(Binary::Mul, a, b) => {
                (self.stride(a, counter, end)?.checked_mul(exprs.as_u64(b)?)?, 0)
            }
            Expr::Binary(Binary::Shl, a, b) => {
                (self.stride(a, counter, end)?.checked_mul(1 << exprs.as_u64(b).filter(|&by| by < 32)?)?, 0)
            }
            _ => return None,
        };
        (stride.checked_mul(end - 1)?.unbounded_shr(exprs.width(id) - spare) == 0).then_some(stride)
    }
}
