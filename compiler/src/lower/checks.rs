//! Lowers `Check` and `Exit`, and makes combinational logic safe to run any number of times.
//!
//! Logic that would print or fail only raises a flag. At the end of the time step, if the flag is up and an
//! input has changed, a copy of the logic runs on the settled values and does the printing.

use rustc_hash::FxHashMap;

use crate::analysis::Footprint;
use crate::ir::*;
use crate::netlist::{Cell, Role, Unit};

pub(super) fn lower(unit: &mut Unit) {
    let code = &mut unit.code;
    for mut cell in std::mem::take(&mut unit.cells) {
        if !matches!(cell.role, Role::Thread { .. }) {
            lower_exits(code, &mut cell.body);
        }
        let mut extra = Vec::new();
        if cell.is_logic() {
            walk_mut(&mut cell.body, &mut |stmt| {
                if let Stmt::Assign { timing, .. } = stmt {
                    *timing = Timing::Blocking;
                }
            });
            extra.extend(postpone_reports(code, &mut cell));
            extra.extend(guard_calls(code, &mut cell));
        } else {
            checks_to_branches(&mut cell.body, None);
        }
        unit.cells.push(cell);
        unit.cells.extend(extra);
    }
}

fn is_report(stmt: &Stmt) -> bool {
    stmt.has_effect() && stmt.targets().is_empty()
}

/// An `Exit` is kept only where it ends a loop or holds back a report, since it ties a whole block together.
fn lower_exits(code: &mut Code, body: &mut Block) {
    let (mut exited, mut matters) = (false, false);
    walk(body, &mut |stmt| {
        matters |= exited && is_report(stmt)
            || stmt.is_loop() && contains(std::slice::from_ref(stmt), &|stmt| matches!(stmt, Stmt::Exit));
        exited |= matches!(stmt, Stmt::Exit);
    });
    if !exited {
        return;
    }
    let label = code.label();
    rewrite(body, &mut |stmt, out| match stmt {
        Stmt::Exit => out.extend(matters.then_some(Stmt::Break(label))),
        stmt => out.push(stmt),
    });
    if matters {
        *body = vec![Stmt::Labelled { label, body: std::mem::take(body) }];
    }
}

fn checks_to_branches(body: &mut Block, seen_edge: Option<ExprId>) {
    rewrite(body, &mut |stmt, out| match stmt {
        Stmt::Check { holds, pass, fail, after_first_edge } => {
            let branch = Stmt::If { condition: holds, then: pass, otherwise: fail };
            out.push(match seen_edge.filter(|_| after_first_edge) {
                Some(seen_edge) => Stmt::when(seen_edge, vec![branch]),
                None => branch,
            });
        }
        stmt => out.push(stmt),
    });
}

fn postpone_reports(code: &mut Code, cell: &mut Cell) -> Option<Cell> {
    if !contains(&cell.body, &|stmt| is_report(stmt) || matches!(stmt, Stmt::Check { .. })) {
        return None;
    }
    let mut report = cell.body.clone();
    let flag = code.hidden(1, Storage::Static);
    let raise = code.set_number(flag, 1);
    rewrite(&mut cell.body, &mut |stmt, out| match stmt {
        Stmt::Check { holds, pass, fail, .. } => {
            let flagged = |action: Block| Vec::from_iter((!action.is_empty()).then(|| raise.clone()));
            out.push(Stmt::If { condition: holds, then: flagged(pass), otherwise: flagged(fail) });
        }
        stmt if is_report(&stmt) => out.push(raise.clone()),
        stmt => out.push(stmt),
    });

    // The copy works on its own variables, but for those that only the actions of checks write.
    let footprint = Footprint::of(code, &cell.body);
    cell.body.insert(0, code.set_number(flag, 0));
    let locals = Footprint::of_storage(code, &report, &Storage::Local).writes;
    let own = footprint.writes.vars().chain(locals.vars());
    let names: FxHashMap<_, _> = own.map(|var| (var, code.twin(var, Storage::Local))).collect();
    let mut inputs: Vec<_> = footprint.reads.vars().collect();
    inputs.extend(
        Footprint::of(code, &report)
            .reads
            .vars()
            .filter(|&var| !contains(&report, &|stmt| stmt.targets().contains(&&var))),
    );
    code.rename(&mut report, &names);
    report
        .splice(..0, footprint.writes.vars().flat_map(|var| code.copy(names[&var], var)).collect::<Block>());
    report.retain(|stmt| !stmt.is_cover());

    let (seen_edge, armed) = (code.temporary(1), code.hidden(1, Storage::Static));
    checks_to_branches(&mut report, Some(code.read(seen_edge)));
    inputs.extend([seen_edge, armed]);
    let raised = [Stmt::schedule(ScheduleOp::SeenEdge, vec![], vec![seen_edge]), code.set_number(armed, 1)];
    let (guarded, copies) = when_changed(code, inputs, report);
    let then = raised.into_iter().chain(guarded).collect();
    let otherwise = vec![code.set_number(copies[&armed], 0)];
    Some(Cell::new(
        Role::Postponed,
        vec![Stmt::If { condition: code.read(flag), then, otherwise }],
        cell.span,
    ))
}

/// Logic that calls the run-time library runs exactly when an input changes, and once the threads have started.
fn guard_calls(code: &mut Code, cell: &mut Cell) -> Option<Cell> {
    let calls = |stmt: &Stmt| matches!(stmt, Stmt::System(call) if !call.outs.is_empty());
    if !contains(&cell.body, &calls) {
        return None;
    }
    let started = code.hidden(1, Storage::Static);
    let footprint = Footprint::of(code, &cell.body);
    let inputs = footprint.reads.vars().filter(|&var| !footprint.writes.has(var)).chain([started]).collect();
    let (guarded, _) = when_changed(code, inputs, std::mem::take(&mut cell.body));
    cell.body = vec![Stmt::when(code.read(started), guarded)];
    cell.role = Role::Logic { continuous: false };
    Some(Cell::new(Role::Thread { always: true, clock: None }, vec![code.set_number(started, 1)], cell.span))
}

/// Runs `body` if an input differs from its copy, which is also returned.
fn when_changed(code: &mut Code, mut inputs: Vec<VarId>, body: Block) -> (Block, FxHashMap<VarId, VarId>) {
    inputs.sort();
    inputs.dedup();
    let changed = code.temporary(1);
    let mut block = vec![code.set_number(changed, 0)];
    let mut copies = FxHashMap::default();
    for input in inputs {
        let copy = code.twin(input, Storage::Static);
        copies.insert(input, copy);
        block.extend(code.for_each_element(input, |code, index| {
            let (new, old) = (code.read_at(input, index), code.read_at(copy, index));
            let update =
                vec![Stmt::set(Place { var: copy, index, offset: None }, new), code.set_number(changed, 1)];
            vec![Stmt::when(code.exprs.binary(Binary::Ne, new, old), update)]
        }));
    }
    block.push(Stmt::when(code.read(changed), body));
    (block, copies)
}
