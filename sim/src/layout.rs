//! Where each variable lies in the one flat block of state.
//!
//! Each instance of a unit has a contiguous block: activity flags first, then variables in the order in which
//! cells use them, small ones before large. A value takes 1, 2, 4 or 8 bytes, or several 64-bit words,
//! little-endian, with its unused bits at zero. An array ends with one spare element, which stays zero.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use warptick_compiler::eval::word_count;
use warptick_compiler::ir::{Polled, Var, VarId, walk};
use warptick_compiler::netlist::{Home, NodeId, Unit};
use warptick_compiler::{Diagnostic, Netlist, Span};

/// The address space that a design may take. Only what it touches becomes memory.
const MAX_BYTES: u128 = 1 << 44;
const CACHE_LINE: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub offset: usize,
    /// The size of the value, or of one element.
    pub stride: usize,
}

#[derive(Clone)]
pub struct Layout {
    pub units: Vec<UnitLayout>,
    pub size: usize,
}

#[derive(Clone)]
pub struct UnitLayout {
    /// Where the first instance starts, and how far apart the instances are.
    pub start: usize,
    pub stride: usize,
    groups: usize,
    /// Where the engine's own words start, after the flags.
    pub spare: usize,
    /// Where the last variable of at most a word ends.
    pub small: usize,
    offsets: SecondaryMap<VarId, Option<usize>>,
}

pub fn bytes_of(width: u32) -> usize {
    if width <= 64 { width.div_ceil(8).next_power_of_two() as usize } else { 8 * word_count(width) }
}

/// With the spare element.
fn total_bytes(var: &Var) -> u128 {
    bytes_of(var.width) as u128 * var.len.map_or(1, |len| u128::from(len) + 1)
}

impl UnitLayout {
    /// The word with a bit for each of a group's cells that has to run, from the start of an instance.
    pub fn flags(&self, group: usize) -> usize {
        4 * group
    }

    /// The word with a bit for each of a group's cells that is armed for a class of polled variables.
    pub fn armed(&self, group: usize, class: Polled) -> usize {
        4 * (self.groups * (1 + class as usize) + group)
    }

    pub fn base(&self, instance: usize) -> usize {
        self.start + instance * self.stride
    }

    /// From the start of an instance. A variable that is not needed has no place.
    pub fn offset(&self, var: VarId) -> Option<usize> {
        self.offsets[var]
    }

    pub fn bytes(&self, unit: &Unit, var: VarId) -> Option<Range<usize>> {
        self.offset(var).map(|start| start..start + total_bytes(&unit.code.vars[var]) as usize)
    }
}

impl Layout {
    /// `spare_bytes` gives the room that the engine wants in each instance of a unit, and `in_state` says which
    /// of a unit's variables it keeps there.
    pub fn new(
        netlist: &Netlist,
        spare_bytes: impl Fn(usize) -> usize,
        in_state: impl Fn(&Var) -> bool,
    ) -> Result<Layout, Diagnostic> {
        let mut layout = Layout { units: Vec::new(), size: 0 };
        for (number, unit) in netlist.units.iter().enumerate() {
            let imported = netlist.imports.values().filter(|home| home.unit == number).map(|home| home.var);
            let mut vars = used(unit, imported);
            vars.retain(|var| {
                in_state(&unit.code.vars[*var]) && (number > 0 || !netlist.imports.contains_key(var))
            });
            let bytes = |var: VarId| total_bytes(&unit.code.vars[var]);
            vars.sort_by_key(|&var| {
                (bytes(var).max(CACHE_LINE as u128), bytes_of(unit.code.vars[var].width).min(8))
            });
            let total = vars.iter().map(|&var| bytes(var)).sum::<u128>() * unit.roots.len() as u128;
            if total + layout.size as u128 > MAX_BYTES {
                let largest = vars.last().and_then(|&var| unit.code.vars[var].signal.as_ref());
                let message = format!("the design's variables pass the limit of {} TiB", MAX_BYTES >> 40);
                return Err(Diagnostic::error(
                    largest.map_or(Span::default(), |signal| signal.span),
                    message,
                ));
            }
            let spare = (12 * unit.groups.len()).next_multiple_of(8);
            let (mut end, mut offsets) = (spare + spare_bytes(number), SecondaryMap::new());
            let mut small = 0;
            for var in vars {
                end = end.next_multiple_of(bytes_of(unit.code.vars[var].width).min(8));
                offsets[var] = Some(end);
                end += bytes(var) as usize;
                small = if bytes(var) <= 8 { end } else { small };
            }
            // An odd number of lines, so that the instances' hot words do not compete for the same cache sets.
            let stride = (end.div_ceil(CACHE_LINE) | 1) * CACHE_LINE;
            layout.units.push(UnitLayout {
                start: layout.size,
                stride,
                groups: unit.groups.len(),
                spare,
                small,
                offsets,
            });
            layout.size += stride * unit.roots.len();
        }
        Ok(layout)
    }

    pub fn location(&self, netlist: &Netlist, home: Home) -> Option<Location> {
        let unit = &self.units[home.unit];
        let stride = bytes_of(netlist.units[home.unit].code.vars[home.var].width);
        Some(Location { offset: unit.base(home.instance) + unit.offset(home.var)?, stride })
    }

    /// Where a variable of a node's module has its value, if it is observed.
    pub fn locate(&self, netlist: &Netlist, node: NodeId, var: VarId) -> Option<Location> {
        self.location(netlist, netlist.home_of_signal(node, var)?)
    }
}

/// Each once, in the order of first use.
fn used(unit: &Unit, imported: impl Iterator<Item = VarId>) -> Vec<VarId> {
    let mut vars: Vec<_> = imported.collect();
    for cell in &unit.cells {
        vars.extend(unit.code.vars_read(&cell.body));
        walk(&cell.body, &mut |stmt| vars.extend(stmt.targets()));
    }
    vars.extend(unit.observed.iter());
    let mut seen = cranelift_entity::EntitySet::new();
    vars.retain(|&var| seen.insert(var));
    vars
}
