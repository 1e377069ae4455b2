//! Removes what nothing needs, and takes out of the state what no cell needs to find there.

use cranelift_entity::EntitySet;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::*;
use crate::netlist::Unit;

/// Keeps the statements without blocks that `keep` wants, and the branches and loops around them.
pub(super) fn retain(block: &mut Block, keep: &mut impl FnMut(&Stmt) -> bool) {
    rewrite(block, &mut |stmt, out| {
        let ways = stmt.blocks();
        let wanted = match &stmt {
            Stmt::Break(_) | Stmt::Loop { .. } => true,
            Stmt::Labelled { label, body } => contains(body, &|inner| match inner {
                Stmt::Break(target) => target != label,
                _ => matches!(inner, Stmt::Loop { .. }) || inner.blocks().is_empty(),
            }),
            _ if ways.is_empty() => keep(&stmt),
            _ => ways.iter().any(|way| !way.is_empty()),
        };
        drop(ways);
        out.extend(wanted.then_some(stmt));
    });
}

fn is_essential(stmt: &Stmt) -> bool {
    match stmt {
        Stmt::System(call) => !call.op.is_pure() && *call.op != SystemOp::Time,
        _ => matches!(stmt, Stmt::Break(_) | Stmt::Loop { .. }),
    }
}

/// The variables that the essential statements, and the writers of the `wanted` variables, depend on.
fn live<'a>(
    code: &Code,
    bodies: impl Iterator<Item = &'a Block>,
    wanted: impl Fn(VarId) -> bool,
) -> FxHashSet<VarId> {
    inputs_of(code, bodies, |stmt| is_essential(stmt) || stmt.targets().iter().any(|&&var| wanted(var)))
}

/// The variables that the statements which `is_root` picks depend on.
pub(super) fn inputs_of<'a>(
    code: &Code,
    bodies: impl Iterator<Item = &'a Block>,
    is_root: impl Fn(&Stmt) -> bool,
) -> FxHashSet<VarId> {
    /// Each statement, with the index of the one around it.
    fn list<'a>(block: &'a Block, around: Option<usize>, all: &mut Vec<(&'a Stmt, Option<usize>)>) {
        for stmt in block {
            all.push((stmt, around));
            let own = Some(all.len() - 1);
            stmt.blocks().into_iter().for_each(|inner| list(inner, own, all));
        }
    }
    let mut all = Vec::new();
    bodies.for_each(|body| list(body, None, &mut all));
    let (mut writers, mut pending) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
    for (number, (stmt, _)) in all.iter().enumerate() {
        pending.extend(is_root(stmt).then_some(number));
        if !stmt.is_loop() {
            stmt.targets().into_iter().for_each(|&var| writers.entry(var).or_default().push(number));
        }
    }
    let (mut live, mut done, mut seen) = (FxHashSet::default(), vec![false; all.len()], FxHashSet::default());
    while let Some(number) = pending.pop() {
        if !std::mem::replace(&mut done[number], true) {
            pending.extend(all[number].1);
            for &id in all[number].0.exprs() {
                code.visit(id, &mut seen, &mut |expr| {
                    live.extend(expr.var());
                    pending.extend(expr.var().and_then(|var| writers.remove(&var)).into_iter().flatten());
                });
            }
        }
    }
    live
}

/// Drops each assignment to a local that its block is certain to replace unread, and gives the locals that the
/// block replaces so. `uses` grows by the variables that it reads, and by `None` for a jump.
fn drop_overwritten(code: &Code, block: &mut Block, uses: &mut Vec<Option<VarId>>) -> FxHashSet<VarId> {
    let mut replaced = FxHashSet::default();
    for mut stmt in std::mem::replace(block, Vec::with_capacity(block.len())).into_iter().rev() {
        if let Stmt::Assign { place, timing: Timing::Blocking, .. } = stmt
            && place == place.var.into()
            && code.is_local(place.var)
            && !replaced.insert(place.var)
        {
            continue;
        }
        let (start, is_branch) = (uses.len(), matches!(stmt, Stmt::If { .. } | Stmt::Switch { .. }));
        let ways = stmt.blocks_mut().into_iter().map(|way| drop_overwritten(code, way, uses));
        replaced.extend(ways.reduce(|all, way| &all & &way).filter(|_| is_branch).unwrap_or_default());
        uses.extend(stmt.exprs().into_iter().flat_map(|&id| code.vars_in(id)).map(Some));
        uses.extend(matches!(stmt, Stmt::Break(_)).then_some(None));
        for used in &uses[start..] {
            match used {
                Some(var) => _ = replaced.remove(var),
                None => replaced.clear(),
            }
        }
        block.push(stmt);
    }
    block.reverse();
    replaced
}

pub(super) fn sweep_locals(code: &Code, body: &mut Block) {
    drop_overwritten(code, body, &mut Vec::new());
    let live = live(code, std::iter::once(&*body), |var| !code.is_local(var));
    retain(body, &mut |stmt| {
        is_essential(stmt) || stmt.targets().iter().any(|var| !code.is_local(**var) || live.contains(var))
    });
}

pub(super) fn sweep(unit: &mut Unit) {
    sweep_statements(unit);
    unit.cells.retain(|cell| !cell.body.is_empty());
}

pub(super) fn sweep_statements(unit: &mut Unit) {
    let Unit { code, cells, observed, .. } = unit;
    let live = live(code, cells.iter().map(|cell| &cell.body), |var| observed.contains(var));
    for cell in cells {
        retain(&mut cell.body, &mut |stmt| {
            is_essential(stmt)
                || stmt.targets().iter().any(|var| observed.contains(**var) || live.contains(var))
        });
    }
    unit.analyse();
}

/// A static variable that every cell writes before it reads it is a local.
pub(super) fn localize(unit: &mut Unit) {
    let mut needed = EntitySet::new();
    for cell in &unit.cells {
        needed.extend(cell.footprint.reads.vars());
        walk(&cell.body, &mut |stmt| {
            if let Stmt::Assign { place, timing: Timing::NonBlocking | Timing::After(_), .. } = stmt {
                needed.insert(place.var);
            }
        });
    }
    let Unit { code, cells, observed, driven, .. } = unit;
    let private = |var| !needed.contains(var) && !observed.contains(var) && !driven.contains(var);
    for cell in cells {
        let footprint = &mut cell.footprint;
        footprint
            .writes
            .vars()
            .filter(|&var| private(var))
            .for_each(|var| code.vars[var].storage = Storage::Local);
        footprint.writes.retain(|var| !private(var));
        footprint.certain.retain(|var| !private(var));
    }
}
