//! How often each cell, and each block within one, has run, and what that means for tuned code.

use rustc_hash::FxHashMap;
use warptick_compiler::Netlist;
use warptick_compiler::analysis::typical_cost;
use warptick_compiler::ir::{Stmt, walk};
use warptick_compiler::netlist::Step;

/// What it costs to wake a cell, in operations: a fixed price, and a multiple of its work to watch its inputs.
const WAKE_PRICE: f32 = 40.0;
const WATCH_FACTOR: f32 = 1.5;
/// Two profiles are alike unless this share of their counts has moved.
const TOLERANCE: f64 = 0.35;

/// Gives a counter to each block with statements, for all instances together. A block is known by its address.
pub(crate) struct Counters(FxHashMap<usize, usize>);

impl Counters {
    pub fn new(netlist: &Netlist) -> Counters {
        let mut blocks = Vec::new();
        for unit in &netlist.units {
            for cell in unit.groups.iter().flat_map(|cells| &unit.cells[cells.clone()]) {
                blocks.push(&cell.body);
                walk(&cell.body, &mut |stmt| blocks.extend(stmt.blocks()));
            }
        }
        blocks.retain(|block| !block.is_empty());
        Counters(blocks.into_iter().map(|block| block.as_ptr().addr()).zip(0..).collect())
    }

    pub fn zeros(&self) -> Vec<u64> {
        vec![0; self.0.len()]
    }

    pub fn of(&self, block: &[Stmt]) -> Option<usize> {
        self.0.get(&block.as_ptr().addr()).copied()
    }

    pub fn runs(&self, counts: &[u64], block: &[Stmt]) -> u64 {
        self.of(block).map_or(0, |counter| counts[counter])
    }
}

pub(super) struct Profile {
    pub counts: Vec<u64>,
    /// The clock events that were counted over.
    pub events: u64,
    /// For each unit and group, the mask of its *busy* cells: those that cost less to run at every clock event
    /// than to wake.
    pub busy: Vec<Vec<u32>>,
}

impl Profile {
    pub fn new(netlist: &Netlist, counters: &Counters, counts: &[u64], events: u64) -> Profile {
        let mut busy: Vec<_> = netlist.units.iter().map(|unit| vec![0; unit.groups.len()]).collect();
        // Logic on a loop needs its flags to tell when it has settled.
        for step in netlist.schedule.logic.iter().chain(&netlist.schedule.clocked) {
            let Step::Run { unit: number, groups } = step else { continue };
            let unit = &netlist.units[*number];
            for group in groups.clone() {
                for (bit, cell) in unit.cells[unit.groups[group].clone()].iter().enumerate() {
                    let rate =
                        counters.runs(counts, &cell.body) as f32 / (events * unit.roots.len() as u64) as f32;
                    let cost = typical_cost(&unit.code, &cell.body);
                    let (wasted, saved) = ((1.0 - rate) * cost, rate * (WAKE_PRICE + WATCH_FACTOR * cost));
                    busy[*number][group] |= u32::from(wasted < saved) << bit;
                }
            }
        }
        Profile { counts: counts.to_vec(), events, busy }
    }

    pub fn is_like(&self, other: &Profile) -> bool {
        let (mut moved, mut all) = (0.0, 0.0);
        for (&ours, &theirs) in self.counts.iter().zip(&other.counts) {
            let (ours, theirs) = (ours as f64 / self.events as f64, theirs as f64 / other.events as f64);
            moved += (ours - theirs).abs();
            all += ours.max(theirs);
        }
        moved <= TOLERANCE * all
    }
}
