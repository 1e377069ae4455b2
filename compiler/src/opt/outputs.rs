//! Makes a cell store an output once, with its final value.
//!
//! Every store that changes a variable wakes its readers. A default that is then overridden would wake them in
//! vain, and logic that feeds itself would never settle.

use rustc_hash::FxHashMap;

use crate::ir::*;
use crate::netlist::Cell;

/// An output is built apart only up to this many bits, unless its cell could not settle otherwise.
const MAX_BITS: u64 = 4096;

/// How often each variable can be written on one way through, as far as 2.
fn most_writes(block: &[Stmt]) -> FxHashMap<VarId, u8> {
    let mut counts = FxHashMap::<_, u8>::default();
    for stmt in block {
        let mut own: FxHashMap<_, _> = stmt.targets().into_iter().map(|&var| (var, 1)).collect();
        for (var, count) in stmt.blocks().into_iter().flat_map(|way| most_writes(way)) {
            let count = if stmt.is_loop() { 2 } else { count };
            own.entry(var).and_modify(|known| *known = count.max(*known)).or_insert(count);
        }
        own.into_iter()
            .for_each(|(var, count)| _ = counts.entry(var).and_modify(|sum| *sum = 2).or_insert(count));
    }
    counts
}

pub(super) fn store_once(code: &mut Code, cell: &mut Cell) {
    if !cell.is_logic() && !cell.is_clocked() {
        return;
    }
    let (counts, footprint) = (most_writes(&cell.body), &cell.footprint);
    let (mut names, mut before, mut stores) = (FxHashMap::default(), Vec::new(), FxHashMap::default());
    let read = code.vars_read(&cell.body);
    for var in footprint.writes.vars() {
        let (width, is_array) = (u64::from(code.vars[var].width), code.vars[var].len.is_some());
        let ranges: Vec<_> = footprint.writes.get(var).into_iter().flat_map(|ranges| ranges.iter()).collect();
        let bits: u64 = ranges.iter().map(|bits| bits.end - bits.start).sum();
        let certain = footprint.certain.get(var) == footprint.writes.get(var);
        let feeds_itself = cell.is_logic() && ranges.iter().any(|bits| footprint.reads.touches(var, bits));
        let starts_old = !certain || footprint.reads.has(var);
        let overwrites = counts[&var] > 1 && overwrites(code, &cell.body, var);
        // A narrow output that is read back is also cheaper in a register.
        let pays = match cell.is_logic() {
            true => {
                !starts_old
                    && bits <= MAX_BITS
                    && (overwrites || !is_array && width <= 64 && (counts[&var] > 1 || read.contains(&var)))
            }
            false => certain && overwrites && !is_array && width <= 64,
        };
        if !(pays || feeds_itself && overwrites) {
            continue;
        }
        let local = code.twin(var, Storage::Local);
        names.insert(var, local);
        before.extend(if starts_old { code.copy(local, var) } else { Vec::new() });
        stores.insert(
            local,
            ranges.into_iter().flat_map(|bits| store(code, var, local, bits)).collect::<Block>(),
        );
    }
    if names.is_empty() {
        return;
    }
    code.rename(&mut cell.body, &names);
    let mut body = Vec::new();
    for stmt in cell.body.drain(..).rev() {
        let mut finished = Vec::new();
        walk(std::slice::from_ref(&stmt), &mut |stmt| {
            finished.extend(stmt.targets().into_iter().filter_map(|var| stores.remove(var)))
        });
        body.extend(finished.into_iter().flatten().rev().chain([stmt]));
    }
    cell.body = before.into_iter().chain(body.into_iter().rev()).collect();
}

/// Whether two statements may write the same bits.
fn overwrites(code: &Code, body: &[Stmt], var: VarId) -> bool {
    let (mut written, mut again) = (crate::analysis::Regions::default(), false);
    walk(body, &mut |stmt| match stmt {
        Stmt::Assign { place, value, .. } if place.var == var => {
            let (bits, _) = crate::analysis::bits_of_place(code, place, code.exprs.width(*value));
            again |= written.touches(var, &bits);
            written.add(var, bits);
        }
        _ => again |= stmt.targets().contains(&&var),
    });
    again
        || code.vars[var].len.is_none()
            && contains(body, &|stmt| {
                stmt.is_loop() && contains(stmt.blocks()[0], &|inner| inner.targets().contains(&&var))
            })
}

/// Copies some bits of `local` to `var`.
fn store(code: &mut Code, var: VarId, local: VarId, bits: std::ops::Range<u64>) -> Block {
    let (width, len) = (u64::from(code.vars[var].width), code.vars[var].len);
    if bits == (0..width * len.unwrap_or(1)) {
        return code.copy(var, local);
    }
    let elements = (bits.start / width..bits.end.div_ceil(width)).map(|element| {
        let (low, high) = (bits.start.saturating_sub(element * width), width.min(bits.end - element * width));
        let index = len.map(|_| code.exprs.number(element, 64));
        let (whole, offset) =
            (code.read_at(local, index), (high - low < width).then(|| code.exprs.number(low, 32)));
        Stmt::set(Place { var, index, offset }, code.exprs.slice(whole, low as u32, (high - low) as u32))
    });
    elements.collect()
}
