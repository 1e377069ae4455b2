//! A guess at when each variable changes, to judge which cells are worth running together.
//!
//! Each register and input gets a pseudo-random pattern over imaginary cycles, and logic changes only when an
//! input does. So cells that hang on the same sources get like patterns, however far apart they are.

use std::hash::{BuildHasher, Hash};
use std::ops::{BitAnd, BitOr};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::timers;
use crate::analysis::{RegionIndex, Regions, VectorLoop};
use crate::ir::*;
use crate::netlist::{Cell, Netlist, Role, Unit, components, logic_graph};

/// One bit for each imaginary cycle.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Pattern([u64; 8]);

impl Pattern {
    const ALWAYS: Pattern = Pattern([u64::MAX; 8]);

    /// One cycle in two to the power of `rarity`.
    fn random(key: impl Hash, rarity: u32) -> Pattern {
        let mut state = FxBuildHasher.hash_one(key);
        let mut next = || {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state ^ state >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93).rotate_left(32)
        };
        Pattern(std::array::from_fn(|_| (0..rarity).fold(u64::MAX, |bits, _| bits & next())))
    }

    pub fn share(self) -> f32 {
        self.0.iter().map(|word| word.count_ones()).sum::<u32>() as f32 / 512.0
    }
}

impl BitOr for Pattern {
    type Output = Pattern;

    fn bitor(self, other: Pattern) -> Pattern {
        Pattern(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl BitAnd for Pattern {
    type Output = Pattern;

    fn bitand(self, other: Pattern) -> Pattern {
        Pattern(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

pub(super) struct Activity {
    /// Who writes which bits, as an index into `changes`.
    writers: RegionIndex<usize>,
    changes: Vec<Pattern>,
    /// For each cell, how much rarer than its own changes are those of each variable that it writes.
    spread: Vec<u32>,
    /// These change between clock events too.
    clocks: FxHashSet<VarId>,
    /// The variables that change in nearly every cycle.
    pub restless: FxHashSet<VarId>,
}

impl Activity {
    /// One for each unit.
    pub fn estimate(netlist: &Netlist) -> Vec<Activity> {
        let top = Activity::of(&netlist.units[0], FxHashSet::default());
        let mut inputs = FxHashMap::<_, FxHashSet<_>>::default();
        for home in top.restless.iter().filter_map(|var| netlist.imports.get(var)) {
            inputs.entry(home.unit).or_default().insert(home.var);
        }
        let others = netlist.units.iter().enumerate().skip(1);
        let others =
            others.map(|(number, unit)| Activity::of(unit, inputs.remove(&number).unwrap_or_default()));
        std::iter::once(top).chain(others).collect()
    }

    fn of(unit: &Unit, mut restless: FxHashSet<VarId>) -> Activity {
        for cell in unit.cells.iter().filter(|cell| cell.is_clocked()) {
            restless
                .extend(free_running(&unit.code, &cell.body).chain(timers::ticking(&unit.code, &cell.body)));
        }
        let writers = RegionIndex::new(unit.cells.iter().map(|cell| &cell.footprint.writes).enumerate());
        let changes = unit.cells.iter().enumerate().map(|(number, cell)| match cell.is_clocked() {
            true => Pattern::random(number, 3),
            false => Pattern::random(number, 6),
        });
        let spread = unit.cells.iter().map(|cell| {
            match cell.is_logic() && cell.footprint.certain.vars().next().is_none() {
                true => cell.footprint.writes.vars().count().max(1).ilog2().saturating_sub(1),
                false => 0,
            }
        });
        let inputs =
            unit.events.iter().filter(|event| event.0 == Edge::Rising && unit.driven.contains(event.1));
        let clocks = unit.cells.iter().filter_map(|cell| match cell.role {
            Role::Thread { clock, .. } => Some(clock?.var),
            _ => None,
        });
        let mut activity = Activity {
            writers,
            changes: changes.collect(),
            spread: spread.collect(),
            clocks: clocks.chain(inputs.map(|event| event.1)).collect(),
            restless,
        };
        let graph = logic_graph(std::slice::from_ref(unit));
        for number in components(&graph).into_iter().flatten().map(|node| graph[node].1) {
            let (code, cell) = (&unit.code, &unit.cells[number]);
            let wide = cell.footprint.writes.iter().any(|(_, bits)| bits.end - bits.start > 1);
            if let [Stmt::Assign { place, value, .. }] = cell.body[..]
                && wide
                && follows(code, value, &|var| activity.restless.contains(&var))
            {
                activity.restless.insert(place.var);
            }
            // Of many inputs that change, few show at the output.
            let wakes = activity.wakes(cell);
            let searches = || cell.body.iter().any(|stmt| VectorLoop::of(code, stmt).is_some());
            let rarity = match wakes == Pattern::ALWAYS && (!wide || searches()) {
                true => 5, // A comparison with a counter.
                false => u32::from(!wide && wakes.share() > 0.15) + u32::from(wakes.share() > 0.4),
            };
            activity.changes[number] = wakes & Pattern::random(!number, rarity);
        }
        activity
    }

    /// When a cell has to run.
    pub fn wakes(&self, cell: &Cell) -> Pattern {
        self.of_regions(&cell.footprint.reads)
    }

    pub fn reads_clock(&self, cell: &Cell) -> bool {
        cell.footprint.reads.vars().any(|var| self.clocks.contains(&var))
    }

    fn of_regions(&self, reads: &Regions) -> Pattern {
        let patterns =
            reads.iter().map(|(var, bits)| match (self.restless.contains(&var), self.writers.has(var)) {
                (true, _) => Pattern::ALWAYS,
                (_, true) => self.writers.touching(var, bits).fold(Pattern::default(), |any, (cell, _)| {
                    any | self.changes[cell] & Pattern::random((var, cell), self.spread[cell])
                }),
                (_, false) => Pattern::random((var, 0), 3),
            });
        patterns.fold(Pattern::default(), BitOr::bitor)
    }
}

/// Whether an expression changes whenever one of the `moving` variables does, as far as its shape tells.
fn follows(code: &Code, id: ExprId, moving: &dyn Fn(VarId) -> bool) -> bool {
    fn search(code: &Code, id: ExprId, moving: &dyn Fn(VarId) -> bool, depth: u32) -> bool {
        let inner = |id| depth > 0 && search(code, id, moving, depth - 1);
        match code.exprs[id] {
            Expr::Var(var) => moving(var),
            Expr::Slice(a, 0) | Expr::Unary(Unary::Not | Unary::ZeroExtend | Unary::SignExtend, a) => {
                inner(a)
            }
            Expr::Binary(Binary::Add | Binary::Sub | Binary::Xor, a, b) => inner(a) || inner(b),
            Expr::Concat(ref parts) => parts.iter().any(|&part| inner(part)),
            _ => false,
        }
    }
    search(code, id, moving, 6)
}

/// The statements that run in every cycle after reset.
pub(super) fn past_reset<'a>(code: &Code, body: &'a [Stmt]) -> &'a [Stmt] {
    let constant = |way: &Block| {
        !way.is_empty()
            && !contains(
                way,
                &|stmt| matches!(stmt, Stmt::Assign { value, .. } if code.exprs.as_const(*value).is_none()),
            )
    };
    match body {
        [Stmt::If { then, otherwise, .. }] if constant(then) => otherwise,
        [Stmt::If { then, otherwise, .. }] if constant(otherwise) => then,
        _ => body,
    }
}

/// The registers that count in every cycle.
fn free_running<'a>(code: &'a Code, body: &'a [Stmt]) -> impl Iterator<Item = VarId> + 'a {
    past_reset(code, body).iter().filter_map(|stmt| {
        let Stmt::Assign { place, mut value, .. } = *stmt else { return None };
        if let Expr::Mux(_, a, b) = code.exprs[value] {
            value = if code.exprs.as_const(a).is_some() {
                b
            } else {
                Some(a).filter(|_| code.exprs.as_const(b).is_some())?
            };
        }
        let counts = code.exprs[value] != Expr::Var(place.var) && code.vars_in(value) == [place.var];
        (counts && follows(code, value, &|var| var == place.var)).then_some(place.var)
    })
}
