//! What the toggle of a clock reaches before any clocked cell runs: its gates, and the detectors of their edges.

use std::ops::Range;

use warptick_compiler::Netlist;
use warptick_compiler::analysis::{Regions, size};
use warptick_compiler::ir::VarId;
use warptick_compiler::netlist::{Cell, Role, Unit};

use crate::program::Compiled;

/// A tree is built into the loop of its clock up to this size.
const MAX_SIZE: u32 = 300;

pub(super) fn is_closing(cell: &Cell) -> bool {
    matches!(cell.role, Role::Postponed | Role::Sample)
}

/// Whether closing a time step can change what is observed, or leave logic to settle in the next step.
fn closing_shows(unit: &Unit) -> bool {
    let logic = || unit.cells.iter().filter(|cell| cell.is_logic());
    unit.cells.iter().filter(|cell| is_closing(cell)).any(|closer| {
        let writes = &closer.footprint.writes;
        let is_signal = |var| unit.code.vars[var].signal.is_some() && unit.observed.contains(var);
        writes.vars().any(is_signal) || logic().any(|cell| cell.footprint.reads.overlaps(writes))
    })
}

/// The cells of the top that `clock` reaches, if one pass over them is cheap and settles everything.
pub(super) fn cells(netlist: &Netlist, clock: VarId) -> Option<Vec<usize>> {
    let (top, mut tree) = (&netlist.units[0], Vec::new());
    let (mut reached, mut passed) = (Regions::default(), Regions::default());
    reached.add(clock, 0..1);
    for (number, cell) in
        top.cells.iter().enumerate().filter(|(_, cell)| cell.is_logic() || cell.role == Role::Detector)
    {
        let is_reached = cell.footprint.reads.overlaps(&reached);
        if cell.is_logic() || !is_reached {
            passed.add_all(&cell.footprint.reads);
        }
        let polls = cell.is_logic() && !cell.polled.is_empty();
        if is_reached && (polls || cell.footprint.writes.overlaps(&passed)) {
            return None;
        } else if is_reached {
            tree.push(number);
            reached.add_all(&cell.footprint.writes);
        }
    }
    let total = tree.iter().map(|&cell| size(&top.code, &top.cells[cell].body)).sum::<u32>();
    let leaves_top = reached.vars().any(|var| netlist.imports.contains_key(&var));
    (total <= MAX_SIZE && !leaves_top && !netlist.units.iter().any(closing_shows)).then_some(tree)
}

/// If a cell of the top drives a clock with such a tree: bytes of the state that hold all its observed signals.
pub(super) fn observed_bytes(compiled: &Compiled, driver: &Cell) -> Option<Range<usize>> {
    let Role::Thread { clock: Some(clock), .. } = driver.role else { return None };
    let (top, layout) = (&compiled.netlist.units[0], &compiled.layout.units[0]);
    let tree = cells(&compiled.netlist, clock.var)?;
    let written = tree.iter().flat_map(|&cell| top.cells[cell].footprint.writes.vars()).chain([clock.var]);
    let each = written.filter(|&var| top.observed.contains(var)).filter_map(|var| layout.bytes(top, var));
    each.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
}
