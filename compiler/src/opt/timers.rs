//! An array of timers changes in nearly every cycle, but most logic only asks which of them are running. That
//! logic reads one word instead, with a bit for each timer, and so sleeps through the ticks.

use rustc_hash::{FxHashMap, FxHashSet};

use super::activity::past_reset;
use crate::analysis::VectorLoop;
use crate::ir::*;
use crate::netlist::{Cell, Role, Unit};

/// The arrays that a clocked cell counts up or down in every cycle.
pub(super) fn ticking<'a>(code: &'a Code, body: &'a [Stmt]) -> impl Iterator<Item = VarId> + 'a {
    past_reset(code, body).iter().filter_map(|stmt| {
        let VectorLoop { place, value, .. } = VectorLoop::of(code, stmt)?;
        let mut counts = false;
        code.visit(value, &mut FxHashSet::default(), &mut |expr| {
            counts |= matches!(*expr, Expr::Binary(Binary::Add | Binary::Sub, a, b)
                if code.exprs[a].var() == Some(place.var) && code.exprs.as_const(b).is_some());
        });
        counts.then_some(place.var)
    })
}

pub(super) fn summarise(unit: &mut Unit) {
    let Unit { code, cells, .. } = unit;
    let clocked = cells.iter().filter(|cell| cell.is_clocked());
    let arrays: Vec<_> =
        clocked.flat_map(|cell| ticking(code, &cell.body).map(|var| (var, cell.span))).collect();
    let mut summaries = FxHashMap::default();
    for (array, span) in arrays {
        let count = code.vars[array].len.unwrap_or(0);
        if count > 64 || summaries.contains_key(&array) {
            continue;
        }
        let (var, mask) = (code.temporary(8), code.temporary(count as u32));
        let (summary, index) = (code.hidden(count as u32, Storage::Static), code.read(var));
        let timer = code.element(array, index);
        let runs = code.exprs.any(timer);
        let search = code.bit_by_bit(mask, var, runs);
        let body = vec![code.set_number(mask, 0), search, Stmt::set(summary, code.read(mask))];
        summaries.insert(array, (summary, Cell::new(Role::Logic { continuous: true }, body, span)));
    }
    let mut used = Vec::new();
    for cell in cells.iter_mut().filter(|cell| cell.is_logic()) {
        if !cell.footprint.reads.vars().any(|var| summaries.contains_key(&var)) {
            continue;
        }
        code.rebuild_block(&mut cell.body, &mut |code, expr, width| match expr {
            Expr::Binary(op @ (Binary::Eq | Binary::Ne), timer, zero)
                if let Expr::Element(array, index) = code.exprs[timer]
                    && let Some((summary, _)) = summaries.get(&array)
                    && code.exprs.as_u64(zero) == Some(0)
                    && !cell.footprint.writes.has(array) =>
            {
                used.push(array);
                let summary = code.read(*summary);
                let runs = code.exprs.add(Expr::Select(summary, index), 1);
                if op == Binary::Eq { code.exprs.not(runs) } else { runs }
            }
            _ => code.exprs.add(expr, width),
        });
        cell.analyse(code);
    }
    for (_, cell) in used.iter().filter_map(|array| summaries.remove(array)) {
        cells.push_mut(cell).analyse(code);
    }
}
