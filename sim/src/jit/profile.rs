//! How often each cell, and each block within one, has run, and what that means for tuned code.

use rustc_hash::FxHashMap;
use warptick_compiler::analysis::own_steps;
use warptick_compiler::ir::{Block, Stmt, VarId, walk};
use warptick_compiler::netlist::{Cell, Step, Unit};
use warptick_compiler::{Assumptions, Netlist};

/// In operations: testing a cell's flag, a test that goes the rarer way, and watching one store for a change.
const TEST_PRICE: f32 = 2.0;
const SURPRISE_PRICE: f32 = 70.0;
const WATCH_PRICE: f32 = 8.0;
/// Two profiles are alike unless this share of their counts has moved.
const TOLERANCE: f64 = 0.35;

/// Gives a counter to each block with statements, for all instances together. A block is known by its address.
pub(crate) struct Counters(FxHashMap<usize, usize>);

fn blocks_of(cell: &Cell) -> Vec<&Block> {
    let mut blocks = vec![&cell.body];
    walk(&cell.body, &mut |stmt| blocks.extend(stmt.blocks()));
    blocks.retain(|block| !block.is_empty());
    blocks
}

impl Counters {
    pub fn new(netlist: &Netlist) -> Counters {
        let blocks = netlist
            .units
            .iter()
            .flat_map(Unit::grouped)
            .flat_map(blocks_of)
            .map(|block| block.as_ptr().addr());
        Counters(blocks.zip(0..).collect())
    }

    pub fn zeros(&self) -> Vec<u64> {
        vec![0; self.0.len()]
    }

    pub fn of(&self, block: &[Stmt]) -> Option<usize> {
        self.0.get(&block.as_ptr().addr()).copied()
    }

    /// For all the cells of all units, in order.
    pub fn cell_runs(&self, netlist: &Netlist, counts: &[u64]) -> Vec<u64> {
        netlist.units.iter().flat_map(|unit| &unit.cells).map(|cell| self.runs(counts, &cell.body)).collect()
    }

    /// How many of all the reads of the state that were counted are of `assumed` variables.
    pub fn share_of_reads(&self, netlist: &Netlist, counts: &[u64], assumed: &Assumptions) -> f32 {
        let (mut some, mut all) = (0, 1);
        for (unit, assumed) in netlist.units.iter().zip(assumed) {
            for block in unit.grouped().iter().flat_map(blocks_of) {
                let reads = block.iter().flat_map(Stmt::exprs).flat_map(|&id| unit.code.vars_in(id));
                let runs = self.runs(counts, block);
                for var in reads.filter(|&var| !unit.code.is_local(var)) {
                    (some, all) = (some + runs * u64::from(assumed.contains_key(&var)), all + runs);
                }
            }
        }
        some as f32 / all as f32
    }

    /// How often each variable was stored, divided among the cells that read it.
    fn stores_per_reader(&self, unit: &Unit, counts: &[u64]) -> FxHashMap<VarId, f32> {
        let (mut stores, mut readers) = (FxHashMap::<_, f32>::default(), FxHashMap::<_, f32>::default());
        for cell in unit.grouped() {
            cell.footprint.reads.vars().for_each(|var| *readers.entry(var).or_default() += 1.0);
            for block in blocks_of(cell) {
                let targets = block.iter().flat_map(Stmt::targets);
                targets.for_each(|&var| *stores.entry(var).or_default() += self.runs(counts, block) as f32);
            }
        }
        stores.iter_mut().for_each(|(var, stores)| *stores /= readers.get(var).unwrap_or(&1.0));
        stores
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
        let watching: Vec<_> =
            netlist.units.iter().map(|unit| counters.stores_per_reader(unit, counts)).collect();
        // Logic on a loop needs its flags to tell when it has settled.
        for step in netlist.schedule.logic.iter().chain(&netlist.schedule.clocked) {
            let Step::Run { unit: number, groups } = step else { continue };
            let unit = &netlist.units[*number];
            for group in groups.clone() {
                for (bit, cell) in unit.cells[unit.groups[group].clone()].iter().enumerate() {
                    let all = (events * unit.roots.len() as u64) as f32;
                    let rate = |block: &Block| counters.runs(counts, block) as f32 / all;
                    let work: f32 = blocks_of(cell)
                        .into_iter()
                        .map(|block| rate(block) * own_steps(&unit.code, block))
                        .sum();
                    let (runs, skips) = (rate(&cell.body), 1.0 - rate(&cell.body));
                    let stores = |var| watching[*number].get(&var).map_or(runs, |stores| stores / all);
                    let waking = TEST_PRICE
                        + SURPRISE_PRICE * runs.min(skips)
                        + WATCH_PRICE * cell.footprint.reads.vars().map(stores).sum::<f32>();
                    busy[*number][group] |= u32::from(skips * work < runs * waking) << bit;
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
