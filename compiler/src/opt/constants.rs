//! Finds variables that always hold one constant, or a copy of something else, and puts that in their place.

use std::collections::BTreeMap;

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use super::propagate;
use crate::ir::*;
use crate::netlist::{Cell, Home, Role, Unit, components, is_loop, logic_graph};

/// Each round can reveal more constant registers, but few are found after this many.
const ROUNDS: usize = 4;

/// The variables that some clocked cell writes at once, so that later ones in the same event see the change.
pub(super) fn written_by_blocking(unit: &Unit) -> EntitySet<VarId> {
    let mut written = EntitySet::new();
    for cell in unit.cells.iter().filter(|cell| cell.is_clocked()) {
        walk(&cell.body, &mut |stmt| match stmt {
            Stmt::Assign { timing: Timing::NonBlocking | Timing::After(_), .. } => {}
            _ => written.extend(stmt.targets().into_iter().copied()),
        });
    }
    written
}

pub(super) fn fold(unit: &mut Unit) {
    let graph = logic_graph(std::slice::from_ref(unit));
    let mut order = Vec::new();
    for component in components(&graph) {
        order.extend(component.iter().map(|&node| (graph[node].1, is_loop(&graph, &component))));
    }
    order
        .extend((0..unit.cells.len()).filter(|&cell| !unit.cells[cell].is_logic()).map(|cell| (cell, false)));
    let mut writers = SecondaryMap::<VarId, u32>::new();
    unit.cells.iter().flat_map(|cell| cell.footprint.writes.vars()).for_each(|var| writers[var] += 1);
    let racy = written_by_blocking(unit);

    // Each value comes with the round that found it.
    let mut known = FxHashMap::<VarId, (ExprId, usize)>::default();
    for round in 0..ROUNDS {
        let before = known.len();
        for (var, value) in steady_registers(unit) {
            known.entry(var).or_insert((value, round));
        }
        if round > 0 && known.len() == before {
            break;
        }
        for &(cell, looped) in &order {
            let (code, cell) = (&mut unit.code, &mut unit.cells[cell]);
            let reads = cell.footprint.reads.vars().filter_map(|var| Some((var, *known.get(&var)?)));
            let usable = |value: ExprId| match cell.role {
                Role::Initializer => false,
                Role::Logic { .. } | Role::Detector | Role::Postponed | Role::Sample => true,
                Role::Clocked(_) => code.vars_in(value).into_iter().all(|var| !racy.contains(var)),
                _ => code.exprs.as_const(value).is_some(),
            };
            let equals: FxHashMap<_, _> = reads.filter(|(_, (value, _))| usable(*value)).collect();
            if round > 0 && equals.values().all(|found| found.1 < round) {
                continue;
            }
            propagate::run(code, &mut cell.body, &|var| equals.get(&var).map(|found| found.0), 0);
            cell.analyse(code);
            if cell.is_logic() && !looped {
                for (var, value) in plain_outputs(code, &cell.body) {
                    let stable = code.vars_in(value).into_iter().all(|var| !cell.footprint.writes.has(var));
                    if stable
                        && writers[var] == 1
                        && !unit.driven.contains(var)
                        && known.get(&var).is_none_or(|old| old.0 != value)
                    {
                        known.insert(var, (value, round));
                    }
                }
            }
        }
    }
}

/// The variables that a block leaves with a constant, or with some bits of one other variable.
fn plain_outputs(code: &Code, body: &Block) -> FxHashMap<VarId, ExprId> {
    let is_static = |id: ExprId| matches!(code.exprs[id], Expr::Var(var) if !code.is_local(var));
    let mut outputs = FxHashMap::default();
    for stmt in body {
        walk(std::slice::from_ref(stmt), &mut |stmt| {
            stmt.targets().into_iter().for_each(|var| _ = outputs.remove(var))
        });
        if let Stmt::Assign { place, value, .. } = *stmt
            && place == place.var.into()
            && !code.is_local(place.var)
            && match code.exprs[value] {
                Expr::Const(_) => true,
                Expr::Slice(whole, _) => is_static(whole),
                Expr::Element(var, index) => !code.is_local(var) && code.exprs.as_const(index).is_some(),
                _ => is_static(value),
            }
        {
            outputs.insert(place.var, value);
        }
    }
    outputs
}

/// The variables that start at a constant and are never given another value.
fn steady_registers(unit: &mut Unit) -> Vec<(VarId, ExprId)> {
    let code = &mut unit.code;
    let mut starts = FxHashMap::default();
    for cell in unit.cells.iter().filter(|cell| cell.role == Role::Initializer) {
        starts.extend(
            plain_outputs(code, &cell.body)
                .into_iter()
                .filter(|(_, value)| code.exprs.as_const(*value).is_some()),
        );
    }
    let mut varies = EntitySet::new();
    for cell in &unit.cells {
        walk(&cell.body, &mut |stmt| match *stmt {
            Stmt::Assign { place, value, .. }
                if place.offset.is_none() && code.exprs[value] == Expr::Var(place.var)
                    || starts
                        .get(&place.var)
                        .map_or(code.exprs.as_u64(value) == Some(0), |&start| start == value) => {}
            _ => varies.extend(stmt.targets().into_iter().copied()),
        });
    }
    let read = unit.cells.iter().flat_map(|cell| cell.footprint.reads.vars());
    let steady = read
        .filter(|&var| !varies.contains(var) && !unit.driven.contains(var) && code.vars[var].len.is_none());
    let steady: Vec<_> = steady.collect();
    steady
        .into_iter()
        .map(|var| {
            (var, starts.get(&var).copied().unwrap_or_else(|| code.exprs.number(0, code.vars[var].width)))
        })
        .collect()
}

/// An input that the top ties to one constant in every instance becomes a constant of the unit.
pub(super) fn push_into_units(top: &mut Unit, others: &mut [Unit], imports: &BTreeMap<VarId, Home>) {
    let mut ties = BTreeMap::<_, Vec<_>>::new();
    for (number, cell) in top.cells.iter().enumerate() {
        let constant = match cell.body[..] {
            [Stmt::Assign { place, value, .. }] if cell.is_logic() && place == place.var.into() => {
                top.code.exprs.as_const(value)
            }
            _ => None,
        };
        for home in cell.footprint.writes.vars().filter_map(|var| imports.get(&var)) {
            ties.entry((home.unit - 1, home.var)).or_default().push((number, constant));
        }
    }
    let mut moved = vec![false; top.cells.len()];
    for ((unit, var), ties) in ties {
        let unit = &mut others[unit];
        if let Some(value) =
            ties[0].1.filter(|_| ties.len() == unit.roots.len() && ties.iter().all(|tie| tie.1 == ties[0].1))
        {
            let body = vec![Stmt::set(var, unit.code.exprs.constant(value.clone()))];
            unit.cells
                .push_mut(Cell::new(Role::Logic { continuous: true }, body, top.cells[ties[0].0].span))
                .analyse(&unit.code);
            unit.driven.remove(var);
            ties.iter().for_each(|tie| moved[tie.0] = true);
        }
    }
    let mut moved = moved.into_iter();
    top.cells.retain(|_| moved.next() == Some(false));
    for (var, home) in imports {
        if !others[home.unit - 1].driven.contains(home.var) {
            top.observed.remove(*var);
        }
    }
}
