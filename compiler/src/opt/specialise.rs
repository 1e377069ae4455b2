//! A copy of a finished netlist that assumes some variables keep their present values, as those of resets,
//! interrupts and debug modes do for long stretches. What only they made necessary is left out.
//!
//! The copy has the same cells, groups and state. A cell that would change such a variable reports a `Misguess`.
//! Until then all registers, latches and observed signals are right; other logic must be run again in the original.

use cranelift_entity::EntitySet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{branches, dead, motion, polling, propagate};
use crate::analysis::Ranges;
use crate::ir::*;
use crate::netlist::{Cell, Netlist, Role, Unit};

/// For each unit, the values that variables are assumed to have in all its instances.
pub type Assumptions = Vec<FxHashMap<VarId, u64>>;

impl Netlist {
    /// `steady` gives the value of a unit's variable, if it is expected to stay. Not all of those can be assumed.
    pub fn assumptions(&self, steady: impl Fn(usize, VarId) -> Option<u64>) -> Assumptions {
        let with_memory: Vec<_> = self.units.iter().map(|unit| unit.cells.iter().any(remembers)).collect();
        let each = self.units.iter().enumerate().map(|(number, unit)| {
            let others_remember = with_memory.iter().enumerate().any(|(other, &has)| has && other != number);
            let exact = must_be_exact(unit, others_remember);
            let is_own =
                |var| if number == 0 { !self.imports.contains_key(&var) } else { !unit.driven.contains(var) };
            let candidates = guardable(unit).into_iter().filter(|&var| is_own(var) && !exact.contains(&var));
            candidates.filter_map(|var| Some((var, steady(number, var)?))).collect()
        });
        each.collect()
    }

    /// `counts` has the values of the `counters`. Those that stop at 1, and have, are left out too.
    pub fn specialised(&self, assumptions: &Assumptions, counts: &[u64]) -> Netlist {
        let mut netlist = self.clone();
        for (unit, values) in netlist.units.iter_mut().zip(assumptions) {
            let restless = polling::remove(unit);
            for cell in &mut unit.cells {
                dead::retain(&mut cell.body, &mut |stmt| !is_spent(stmt, counts));
            }
            assume(unit, values);
            polling::insert(unit, &restless);
        }
        netlist
    }
}

fn is_spent(stmt: &Stmt, counts: &[u64]) -> bool {
    let Stmt::System(call) = stmt else { return false };
    matches!(*call.op, SystemOp::Schedule(ScheduleOp::Count { counter, once: true }) if counts[counter as usize] > 0)
}

/// Whether a cell is logic that a wrong input, even for a moment, leaves wrong for good.
fn remembers(cell: &Cell) -> bool {
    cell.is_logic() && (latches(cell).next().is_some() || contains(&cell.body, &Stmt::has_effect))
}

fn latches(cell: &Cell) -> impl Iterator<Item = VarId> {
    let footprint = &cell.footprint;
    let is_read_back = move |var| {
        footprint
            .writes
            .get(var)
            .into_iter()
            .flat_map(Ranges::iter)
            .any(move |bits| footprint.reads.touches(var, &bits))
    };
    footprint
        .writes
        .vars()
        .filter(move |&var| footprint.writes.get(var) != footprint.certain.get(var) || is_read_back(var))
}

/// Logic goes on to its end after a misguess, so nothing that it remembers may hang on an assumption.
fn must_be_exact(unit: &Unit, observed_too: bool) -> FxHashSet<VarId> {
    let logic = || unit.cells.iter().filter(|cell| cell.is_logic());
    let held: FxHashSet<_> = logic().flat_map(latches).collect();
    let is_wanted = |var| held.contains(&var) || observed_too && unit.observed.contains(var);
    let is_root = |stmt: &Stmt| {
        stmt.has_effect()
            || matches!(stmt, Stmt::Loop { .. } | Stmt::Break(_))
            || stmt.targets().iter().any(|&&var| is_wanted(var))
    };
    &dead::inputs_of(&unit.code, logic().map(|cell| &cell.body), is_root) | &held
}

/// The narrow variables whose every change is followed by a settling of the logic before anything else reads it.
fn guardable(unit: &Unit) -> FxHashSet<VarId> {
    let mut vars: FxHashSet<_> = unit.grouped().iter().flat_map(|cell| cell.footprint.reads.vars()).collect();
    vars.retain(|&var| unit.code.vars[var].len.is_none() && unit.code.vars[var].width <= 64);
    let (mut by_logic, mut by_clocked) = (EntitySet::new(), EntitySet::new());
    for cell in &unit.cells {
        let footprint = &cell.footprint;
        let unfit: Vec<_> = match cell.role {
            Role::Logic { .. } => {
                by_logic.extend(footprint.writes.vars());
                continue;
            }
            Role::Initializer | Role::Final => continue,
            Role::Clocked(_) => {
                let touched = footprint.reads.vars().chain(footprint.writes.vars());
                let unfit = touched.filter(|&var| by_clocked.contains(var)).collect();
                by_clocked.extend(footprint.writes.vars());
                unfit
            }
            Role::Thread { clock, .. } => clock.iter().map(|clock| clock.var).collect(),
            Role::Applier(_) => Vec::new(),
            Role::Detector | Role::Postponed | Role::Sample => footprint.writes.vars().collect(),
        };
        let contested = footprint.writes.vars().filter(|&var| by_logic.contains(var));
        unfit.into_iter().chain(contested).for_each(|var| _ = vars.remove(&var));
    }
    vars
}

fn assume(unit: &mut Unit, values: &FxHashMap<VarId, u64>) {
    let Unit { code, cells, observed, .. } = unit;
    let values: FxHashMap<_, _> =
        values.iter().map(|(&var, &value)| (var, code.exprs.number(value, code.vars[var].width))).collect();
    for cell in cells.iter_mut() {
        let written = cell.footprint.writes.vars().filter_map(|var| Some((var, *values.get(&var)?)));
        let written: Vec<_> = written.collect();
        match cell.role {
            Role::Initializer | Role::Final => {}
            Role::Thread { .. } | Role::Applier(_) => {
                cell.body.extend(written.iter().map(|&(var, value)| guard(code, var, value, Vec::new())))
            }
            _ => {
                propagate::run(code, &mut cell.body, &|var| values.get(&var).copied(), 0);
                guard_writes(code, cell, &written);
                propagate::simplify_body(code, &mut cell.body);
            }
        }
        observed.extend(cell.footprint.writes.vars().filter(|_| !cell.is_logic()).chain(latches(cell)));
    }
    dead::sweep_statements(unit);
    dead::localize(unit);
    for cell in unit.cells.iter_mut().filter(|cell| cell.is_logic() || cell.is_clocked()) {
        propagate::simplify_body(&mut unit.code, &mut cell.body);
        motion::sink_statements(&unit.code, &mut cell.body);
        branches::select_cheap_values(&mut unit.code, &mut cell.body);
        propagate::simplify_body(&mut unit.code, &mut cell.body);
    }
    unit.analyse();
}

fn guard(code: &mut Code, var: VarId, value: ExprId, mut otherwise: Block) -> Stmt {
    let found = code.read(var);
    otherwise.push(Stmt::schedule(ScheduleOp::Misguess, vec![], vec![]));
    Stmt::when(code.exprs.binary(Binary::Ne, found, value), otherwise)
}

/// Sends the writes of assumed variables to locals, and checks those. Only a register's new value is kept.
fn guard_writes(code: &mut Code, cell: &mut Cell, written: &[(VarId, ExprId)]) {
    let locals: FxHashMap<_, _> =
        written.iter().map(|&(var, _)| (var, code.twin(var, Storage::Local))).collect();
    let (mut first_use, mut last_write) = (FxHashMap::default(), FxHashMap::default());
    for (at, stmt) in cell.body.iter().map(std::slice::from_ref).enumerate() {
        let mut targets = Vec::new();
        walk(stmt, &mut |stmt| targets.extend(stmt.targets().into_iter().copied()));
        last_write.extend(targets.iter().map(|&var| (var, at)));
        code.vars_read(stmt)
            .into_iter()
            .chain(targets)
            .for_each(|var| _ = first_use.entry(var).or_insert(at));
    }
    code.rename(&mut cell.body, &locals);
    let mut places: Vec<_> = cell.body.drain(..).map(|stmt| vec![stmt]).collect();
    for &(var, value) in written {
        let (local, Some(&first)) = (locals[&var], first_use.get(&var)) else { continue };
        places[first].insert(0, Stmt::set(local, value));
        let Some(&last) = last_write.get(&var) else { continue };
        places[last].extend(match cell.is_logic() {
            true => vec![guard(code, local, value, Vec::new()), Stmt::set(local, value)],
            false => {
                let keep = code.copy(var, local);
                vec![guard(code, local, value, keep)]
            }
        });
    }
    cell.body = places.concat();
}
