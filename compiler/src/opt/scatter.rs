//! Turns a decoder, many bits of the form `enable & (select == constant)`, into two writes: one clears the bit
//! that was set, and one sets the new one. A crossbar's N x M requests then cost nothing for the idle ports.

use std::collections::BTreeMap;

use super::loops::conjuncts;
use super::split::looped_cells;
use crate::analysis::RegionIndex;
use crate::ir::*;
use crate::netlist::{Cell, Role, Unit};

/// Fewer bits are cheaper to compute than two look-ups are.
const FEWEST_BITS: usize = 8;

/// The value that a bit compares, the conditions beside that, and the constant.
fn decoded(code: &Code, value: ExprId) -> Option<(ExprId, Vec<ExprId>, u64)> {
    let mut parts = conjuncts(code, value);
    let (at, select, number) =
        parts.iter().enumerate().rev().find_map(|(at, &part)| match code.exprs[part] {
            Expr::Binary(Binary::Eq, select, number) if code.exprs.width(select) < 32 => {
                Some((at, select, code.exprs.as_u64(number)?))
            }
            _ => None,
        })?;
    parts.remove(at);
    Some((select, parts, number))
}

pub(super) fn decoders(unit: &mut Unit) {
    let looped = looped_cells(unit);
    let writers = RegionIndex::new(unit.cells.iter().map(|cell| &cell.footprint.writes).enumerate());
    let mut decoders = BTreeMap::<_, BTreeMap<u64, Vec<_>>>::new();
    for (at, cell) in
        unit.cells.iter().enumerate().filter(|(at, cell)| cell.is_logic() && !looped.contains(at))
    {
        // A bit must start at 0 and keep its value between runs, so nothing else may write it.
        if let [Stmt::Assign { place, value, .. }] = cell.body[..]
            && place.offset.is_some()
            && unit.code.exprs.width(value) == 1
            && cell.footprint.is_function()
            && !unit.code.is_local(place.var)
            && !unit.driven.contains(place.var)
            && writers.owners(&cell.footprint.writes) == [at]
            && let Some((select, enables, number)) = decoded(&unit.code, value)
        {
            decoders.entry((select, enables)).or_default().entry(number).or_default().push((at, place));
        }
    }
    for ((select, enables), bits) in decoders.into_iter().filter(|(_, bits)| bits.len() >= FEWEST_BITS) {
        let code = &mut unit.code;
        // One more than the selected number, or 0 for none.
        let width = code.exprs.width(select) + 1;
        let (select, none) = (code.exprs.resize(select, width, false), code.exprs.number(0, width));
        let choice = code.exprs.with_number(Binary::Add, select, 1);
        let choice = enables.into_iter().fold(choice, |choice, enable| code.exprs.mux(enable, choice, none));
        let (new, old) = (code.temporary(width), code.hidden(width, Storage::Static));
        unit.memos.insert(old);
        let [clear, set] = [(old, 0), (new, 1)].map(|(var, level)| {
            let level = code.exprs.number(level, 1);
            let writes = |bits: &[(usize, Place)]| bits.iter().map(|bit| Stmt::set(bit.1, level)).collect();
            let arms = bits.iter().map(|(number, bits)| (vec![number + 1], writes(bits))).collect();
            Stmt::Switch { value: code.read(var), arms, default: Vec::new() }
        });
        let [is, was] = [new, old].map(|var| code.read(var));
        let moved = Stmt::when(code.exprs.binary(Binary::Ne, is, was), vec![clear, set, Stmt::set(old, is)]);
        let members: Vec<_> = bits.values().flatten().map(|bit| bit.0).collect();
        members.iter().for_each(|&member| unit.cells[member].body.clear());
        let host = &mut unit.cells[members[0]];
        *host = Cell::new(Role::Logic { continuous: false }, vec![Stmt::set(new, choice), moved], host.span);
        host.analyse(code);
    }
    unit.cells.retain(|cell| !cell.body.is_empty());
}
