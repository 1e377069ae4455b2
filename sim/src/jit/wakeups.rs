//! Whose flags a change must raise: those of the cells that read the bits, and of those that would undo it.
//!
//! A unit's code does not know which instance it runs for, so each instance has a table that says, for each
//! output, which flags of the top to raise.

use std::collections::BTreeMap;
use std::ops::Range;

use warptick_compiler::Netlist;
use warptick_compiler::analysis::RegionIndex;
use warptick_compiler::ir::VarId;
use warptick_compiler::netlist::{Role, Unit};

use super::profile::Profile;
use crate::program::Compiled;
use crate::state::State;

/// An entry of an output's table: a 64-bit distance from the instance to a word of flags, and a mask.
pub(super) const LINK_BYTES: usize = 16;
const ALL_BITS: Range<u64> = 0..u64::MAX >> 1;

/// One cell to wake.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Mark {
    /// The number of the cell, unless it is in another unit than the writer.
    pub cell: Option<usize>,
    /// Where its flag is, from the start of the writer's instance.
    pub flags: usize,
    pub cells: u32,
    /// If only armed cells are woken, where that word is.
    pub armed: Option<usize>,
    /// The bits that it cares about.
    pub bits: Range<u64>,
}

pub(crate) struct Wakeups {
    units: Vec<UnitWakeups>,
}

struct UnitWakeups {
    readers: RegionIndex<usize>,
    writers: RegionIndex<usize>,
    group_of: Vec<usize>,
    /// Each output's entries in the table.
    links: BTreeMap<VarId, Range<usize>>,
    link_count: usize,
    /// The top's names for the instances' copies of each variable.
    names: BTreeMap<VarId, Vec<VarId>>,
}

impl UnitWakeups {
    fn new(unit: &Unit) -> UnitWakeups {
        let group_of: Vec<_> = unit
            .groups
            .iter()
            .enumerate()
            .flat_map(|(group, cells)| cells.clone().map(move |_| group))
            .collect();
        let cells = || unit.grouped().iter().enumerate();
        let writers = cells().filter(|(_, cell)| cell.is_logic() || cell.is_clocked());
        UnitWakeups {
            readers: RegionIndex::new(cells().map(|(number, cell)| (number, &cell.footprint.reads))),
            writers: RegionIndex::new(writers.map(|(number, cell)| (number, &cell.footprint.writes))),
            group_of,
            links: BTreeMap::new(),
            link_count: 0,
            names: BTreeMap::new(),
        }
    }

    /// For each group that reads a variable, the mask of the readers.
    fn reading_groups(&self, unit: &Unit, var: VarId) -> BTreeMap<usize, u32> {
        let mut groups = BTreeMap::new();
        for (cell, _) in self.readers.touching(var, ALL_BITS) {
            *groups.entry(self.group_of[cell]).or_default() |=
                1 << (cell - unit.groups[self.group_of[cell]].start);
        }
        groups
    }
}

impl Wakeups {
    pub fn new(netlist: &Netlist) -> Wakeups {
        let mut units: Vec<_> = netlist.units.iter().map(UnitWakeups::new).collect();
        for (&name, home) in &netlist.imports {
            let count = units[0].reading_groups(&netlist.units[0], name).len();
            let entries = units[home.unit].links.entry(home.var).or_default();
            entries.end = entries.end.max(count);
            units[home.unit].names.entry(home.var).or_default().push(name);
        }
        for unit in &mut units {
            for entries in unit.links.values_mut() {
                *entries = unit.link_count..unit.link_count + entries.end;
                unit.link_count = entries.end;
            }
        }
        Wakeups { units }
    }

    pub fn spare_bytes(&self, unit: usize) -> usize {
        LINK_BYTES * self.units[unit].link_count
    }

    /// Whether a change of a unit's output must raise flags in the top.
    pub(super) fn wakes_top(
        &self,
        compiled: &Compiled,
        profile: Option<&Profile>,
        unit: usize,
        var: VarId,
    ) -> bool {
        self.units[unit].names.get(&var).into_iter().flatten().any(|&name| {
            let groups = self.units[0].reading_groups(&compiled.netlist.units[0], name);
            groups
                .into_iter()
                .any(|(group, cells)| cells & !profile.map_or(0, |profile| profile.busy[0][group]) != 0)
        })
    }

    /// Where an output's entries are.
    pub(super) fn links(&self, compiled: &Compiled, unit: usize, var: VarId) -> Vec<usize> {
        let entries = self.units[unit].links.get(&var).cloned().unwrap_or_default();
        entries.map(|entry| compiled.layout.units[unit].spare + LINK_BYTES * entry).collect()
    }

    /// An entry that an instance does not need is 0, and so raises none of its own flags.
    pub(super) fn link_outputs(&self, compiled: &Compiled, state: &mut State) {
        for (&name, home) in &compiled.netlist.imports {
            let base = compiled.layout.units[home.unit].base(home.instance);
            let groups = self.units[0].reading_groups(&compiled.netlist.units[0], name);
            let flags = |group| compiled.layout.units[0].flags(group).wrapping_sub(base) as u64;
            let mut entries = groups.into_iter().map(|(group, cells)| (flags(group), cells));
            for entry in self.links(compiled, home.unit, home.var) {
                let (distance, cells) = entries.next().unwrap_or_default();
                state.write_word(base + entry, 8, distance);
                state.write_word(base + entry + 8, 8, cells.into());
            }
        }
    }

    /// The words of flags that a change of one of the top's inputs raises, each with its mask.
    pub(super) fn flags_of_input(&self, compiled: &Compiled, var: VarId) -> Vec<(usize, u32)> {
        let mut words = BTreeMap::new();
        for mark in self.marks(compiled, None, 0, None, var, ALL_BITS) {
            *words.entry(mark.flags).or_default() |= mark.cells;
        }
        words.into_iter().collect()
    }

    /// The cells to wake when `writer`, a cell of `unit`, changes some of `bits`.
    pub(super) fn marks(
        &self,
        compiled: &Compiled,
        profile: Option<&Profile>,
        unit: usize,
        writer: Option<usize>,
        var: VarId,
        bits: Range<u64>,
    ) -> Vec<Mark> {
        let mut marks = Vec::new();
        let by_logic = writer.is_some_and(|writer| compiled.netlist.units[unit].cells[writer].is_logic());
        let own_unit = unit;
        let mut add = |unit: usize, base: usize, var: VarId, writer: Option<usize>| {
            let (own, contents, layout) =
                (&self.units[unit], &compiled.netlist.units[unit], &compiled.layout.units[unit]);
            let rivals = own.writers.touching(var, bits.clone());
            let rivals = rivals
                .filter(|&(cell, _)| Some(cell) != writer && !(by_logic && contents.cells[cell].is_logic()));
            for (cell, bits) in own.readers.touching(var, bits.clone()).chain(rivals) {
                let group = own.group_of[cell];
                let flag = 1 << (cell - contents.groups[group].start);
                // A detector remembers what it has seen, so its own writes cannot give it more to do.
                let remembers = Some(cell) == writer && contents.cells[cell].role == Role::Detector;
                if remembers || profile.is_some_and(|profile| profile.busy[unit][group] & flag != 0) {
                    continue;
                }
                let class = contents.cells[cell].polled.iter().find(|polled| polled.0 == var);
                let armed = class.map(|&(_, class)| base + layout.armed(group, class));
                marks.push(Mark {
                    cell: (unit == own_unit).then_some(cell),
                    flags: base + layout.flags(group),
                    cells: flag,
                    armed,
                    bits,
                });
            }
        };
        add(unit, 0, var, writer);
        if let Some(home) = compiled.netlist.imports.get(&var).filter(|_| unit == 0) {
            add(home.unit, compiled.layout.units[home.unit].base(home.instance), home.var, None);
        }
        marks
    }
}
