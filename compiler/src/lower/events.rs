//! Finds the source of every clock and reset edge, and gives each source one detector in the top.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use warptick_dsl::Span;

use super::aliases;
use super::flatten::Imports;
use crate::ir::*;
use crate::netlist::{Cell, Home, Role, Unit};

/// For each variable that is watched, the flag of each of its edges.
#[derive(Default)]
pub(super) struct Events(BTreeMap<VarId, BTreeMap<Edge, VarId>>);

impl Events {
    pub fn connect(units: &mut [Unit], imports: &mut Imports) {
        let (top, others) = units.split_first_mut().expect("there is a top");
        let copies = top.cells.iter().filter_map(|cell| aliases::copy(&top.code, cell));
        let ports: FxHashMap<_, _> = copies.filter(|(to, _)| imports.homes.contains_key(to)).collect();
        let mut events = Events::default();
        for (number, unit) in others.iter_mut().enumerate() {
            for instance in 0..unit.roots.len() {
                let flags = unit.events.iter().map(|&(edge, var)| {
                    let name =
                        imports.name(top, Home { unit: number + 1, instance, var }, &unit.code.vars[var]);
                    let chain = std::iter::successors(Some(name), |name| ports.get(name).copied());
                    events.flag(top, edge, chain.take(ports.len() + 1).last().unwrap_or(name))
                });
                unit.fired.push(flags.collect());
            }
        }
        top.fired =
            vec![top.events.clone().into_iter().map(|(edge, var)| events.flag(top, edge, var)).collect()];
        clocked_to_threads(top, events.0.keys().copied().collect());
        for (var, flags) in events.0 {
            let body = detector(&mut top.code, var, &flags);
            top.cells.push(Cell::new(Role::Detector, body, Span::default()));
        }
    }

    fn flag(&mut self, top: &mut Unit, edge: Edge, var: VarId) -> VarId {
        *self.0.entry(var).or_default().entry(edge).or_insert_with(|| {
            let flag = top.code.hidden(1, Storage::Static);
            top.observed.insert(flag);
            top.driven.insert(flag);
            flag
        })
    }
}

fn detector(code: &mut Code, var: VarId, flags: &BTreeMap<Edge, VarId>) -> Block {
    let before = code.twin(var, Storage::Static);
    let (old, new) = (code.read(before), code.read(var));
    let raises = flags
        .iter()
        .map(|(&edge, &flag)| Stmt::when(happened(code, edge, old, new), vec![code.set_number(flag, 1)]));
    raises.chain([Stmt::set(before, new)]).collect()
}

pub(super) fn happened(code: &mut Code, edge: Edge, old: ExprId, new: ExprId) -> ExprId {
    match edge {
        Edge::Rising => code.exprs.binary(Binary::Lt, old, new),
        Edge::Falling => code.exprs.binary(Binary::Lt, new, old),
        Edge::Change => code.exprs.binary(Binary::Ne, old, new),
    }
}

/// Clocked cells run together with their non-blocking updates. One whose *blocking* write can cause an event
/// must finish before those updates, so it becomes a thread.
fn clocked_to_threads(top: &mut Unit, mut watched: Vec<VarId>) {
    let code = &mut top.code;
    let mut writers = FxHashMap::<_, Vec<_>>::default();
    for (number, cell) in top.cells.iter().enumerate() {
        walk(&cell.body, &mut |stmt| match stmt {
            Stmt::Wait(_) | Stmt::WaitUntil { .. } => {
                watched.extend(code.vars_read(std::slice::from_ref(stmt)))
            }
            Stmt::Assign { timing: Timing::NonBlocking | Timing::After(_), .. } => {}
            _ => stmt.targets().into_iter().for_each(|&var| writers.entry(var).or_default().push(number)),
        });
    }
    let mut visited = FxHashSet::default();
    while let Some(var) = watched.pop() {
        for number in writers.remove(&var).into_iter().flatten().filter(|&number| visited.insert(number)) {
            let cell = &mut top.cells[number];
            match &cell.role {
                Role::Logic { .. } => watched.extend(code.vars_read(&cell.body)),
                Role::Clocked(events) => {
                    let events = events.iter().map(|&event| top.events[event as usize]);
                    let wait = Stmt::Wait(
                        events.map(|(edge, var)| Trigger { edge, value: code.read(var) }).collect(),
                    );
                    let body = std::iter::once(wait).chain(cell.body.drain(..)).collect();
                    cell.body = vec![Stmt::Loop { body, span: cell.span }];
                    cell.role = Role::Thread { always: true, clock: None };
                }
                _ => {}
            }
        }
    }
}
