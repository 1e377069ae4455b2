//! Merges cells where running them together costs less than telling them apart.
//!
//! Logic with one reader moves into that reader, where it needs no state and runs only if it is wanted. Cells
//! that tend to wake together share a flag. No merge closes a loop.

use cranelift_entity::SecondaryMap;
use petgraph::Direction::Incoming;
use rustc_hash::FxHashMap;

use super::activity::{Activity, Pattern};
use super::commit::keeps_order;
use super::constants::written_by_blocking;
use super::{dead, propagate};
use crate::analysis::{RegionIndex, size, typical_cost};
use crate::ir::*;
use crate::netlist::{Cell, Role, Unit, components, is_loop, logic_graph};

/// No merge makes a cell larger than this.
const MAX_SIZE: u32 = 4000;
/// How many earlier clusters a cell considers joining.
const CANDIDATES: usize = 256;
/// In operations: testing a cell's flag, a mispredicted test, and storing a result and watching it for changes.
const TEST_PRICE: f32 = 7.0;
const WAKE_PRICE: f32 = 8.0;
const STORE_PRICE: f32 = 6.0;
/// A cell that wakes in fewer cycles than this hangs on no register.
const STILL_SHARE: f32 = 0.04;
/// How often logic that has moved into its reader still has to run.
const NEEDED_SHARE: f32 = 0.4;

/// What a cell costs in a cycle.
#[derive(Clone, Copy)]
struct Load {
    wakes: Pattern,
    work: f32,
    size: u32,
    reads_clock: bool,
}

impl Load {
    fn of(code: &Code, cell: &Cell, activity: &Activity) -> Load {
        Load {
            wakes: activity.wakes(cell),
            work: typical_cost(code, &cell.body),
            size: size(code, &cell.body),
            reads_clock: activity.reads_clock(cell),
        }
    }

    fn cost(self) -> f32 {
        let share = self.wakes.share();
        TEST_PRICE + share * (self.work + WAKE_PRICE * (1.0 - share))
    }

    fn with(self, other: Load) -> Load {
        Load {
            wakes: self.wakes | other.wakes,
            work: self.work + other.work,
            size: self.size.saturating_add(other.size),
            reads_clock: self.reads_clock,
        }
    }

    /// What merging saves, if it does.
    fn gain(self, other: Load, bonus: f32) -> Option<f32> {
        let both = self.with(other);
        // Apart from a cell that a counter wakes, the other one can sleep.
        if (self.wakes.share() > 0.99) != (other.wakes.share() > 0.99) && both.work > 30.0 {
            return None;
        }
        // Nor should constants and settings be copied again with everything that happens.
        let is_still = |load: Load| load.wakes.share() < STILL_SHARE;
        if bonus == 0.0 && is_still(self) != is_still(other) {
            return None;
        }
        Some(self.cost() + other.cost() + bonus - both.cost())
            .filter(|&gain| gain >= 0.0 && self.reads_clock == other.reads_clock && both.size <= MAX_SIZE)
    }
}

/// Replaces each cell that has `members` by their bodies, in that order, and drops the members.
fn merge(unit: &mut Unit, clusters: impl IntoIterator<Item = (usize, Vec<usize>)>) {
    let mut merged = Vec::new();
    for (host, members) in clusters.into_iter().filter(|(_, members)| members.len() > 1) {
        let body =
            members.into_iter().flat_map(|member| std::mem::take(&mut unit.cells[member].body)).collect();
        unit.cells[host].body = body;
        unit.cells[host].analyse(&unit.code);
        merged.push(host);
    }
    for cell in unit.cells.iter_mut().filter(|cell| cell.body.is_empty()) {
        cell.footprint = Default::default();
    }
    dead::localize(unit);
    for host in merged {
        propagate::simplify_body(&mut unit.code, &mut unit.cells[host].body);
        unit.cells[host].analyse(&unit.code);
    }
    unit.cells.retain(|cell| !cell.body.is_empty());
}

/// Greedy clusters, in an order in which they can run.
struct Clusters(Vec<(Load, Vec<usize>)>);

impl Clusters {
    /// Puts a cell in the best cluster from `earliest` on, or in a new one, and gives its number.
    fn add(&mut self, cell: usize, load: Load, earliest: usize) -> usize {
        let candidates = earliest.max(self.0.len().saturating_sub(CANDIDATES))..self.0.len();
        let gains = candidates.filter_map(|number| Some((self.0[number].0.gain(load, 0.0)?, number)));
        let Some((_, best)) = gains.max_by(|a, b| a.0.total_cmp(&b.0)) else {
            self.0.push((load, vec![cell]));
            return self.0.len() - 1;
        };
        self.0[best].0 = self.0[best].0.with(load);
        self.0[best].1.push(cell);
        best
    }

    fn finish(self) -> impl Iterator<Item = (usize, Vec<usize>)> {
        self.0.into_iter().map(|(_, members)| (members[0], members))
    }
}

/// The cells must be sorted, readers first. Merging keeps them so, where they are on the same clock.
pub(super) fn clocked(unit: &mut Unit, activity: &Activity) {
    let ordered = keeps_order(unit);
    let readers = RegionIndex::new(unit.cells.iter().map(|cell| &cell.footprint.reads).enumerate());
    let mut domains = std::collections::BTreeMap::new();
    for (number, cell) in unit.cells.iter().enumerate() {
        let domain = match &cell.role {
            Role::Clocked(events) if !ordered[number] => Some(events),
            Role::Sample => None,
            _ => continue,
        };
        let (clusters, cluster_of) =
            domains.entry(domain).or_insert_with(|| (Clusters(Vec::new()), FxHashMap::default()));
        let earliest = readers
            .owners(&cell.footprint.writes)
            .iter()
            .filter_map(|reader| cluster_of.get(reader).copied())
            .max();
        cluster_of.insert(
            number,
            clusters.add(number, Load::of(&unit.code, cell, activity), earliest.unwrap_or(0)),
        );
    }
    let clusters: Vec<_> = domains.into_values().flat_map(|(clusters, _)| clusters.finish()).collect();
    merge(unit, clusters);
}

/// Clusters each of the `parts`, which list their cells in dependency order.
pub(super) fn logic(unit: &mut Unit, activity: &Activity, parts: Vec<Vec<usize>>) {
    let graph = logic_graph(std::slice::from_ref(unit));
    let nodes: FxHashMap<_, _> = graph.node_indices().map(|node| (graph[node].1, node)).collect();
    let mut all = Vec::new();
    for part in parts {
        let (mut clusters, mut cluster_of) = (Clusters(Vec::new()), FxHashMap::default());
        for cell in part {
            // To read a latch of its own cell would make a cell feed itself.
            let inputs = graph.neighbors_directed(nodes[&cell], Incoming).map(|node| graph[node].1);
            let earliest = inputs.filter_map(|input| {
                Some(cluster_of.get(&input)? + usize::from(!unit.cells[input].footprint.is_function()))
            });
            let cluster = clusters.add(
                cell,
                Load::of(&unit.code, &unit.cells[cell], activity),
                earliest.max().unwrap_or(0),
            );
            cluster_of.insert(cell, cluster);
        }
        all.extend(clusters.finish());
    }
    merge(unit, all);
}

pub(super) fn sink(unit: &mut Unit, activity: &Activity) {
    let Unit { code, cells, observed, driven, .. } = &*unit;
    let graph = logic_graph(std::slice::from_ref(unit));
    let readers = RegionIndex::new(cells.iter().map(|cell| &cell.footprint.reads).enumerate());
    let mut writers = SecondaryMap::<VarId, u32>::new();
    cells.iter().flat_map(|cell| cell.footprint.writes.vars()).for_each(|var| writers[var] += 1);
    let racy = written_by_blocking(unit);

    let mut loads: Vec<_> = cells.iter().map(|cell| Load::of(code, cell, activity)).collect();
    let mut hosts: Vec<_> = (0..cells.len()).collect();
    let mut members: Vec<_> = (0..cells.len()).map(|cell| vec![cell]).collect();
    for component in components(&graph).into_iter().rev().filter(|component| !is_loop(&graph, component)) {
        let number = graph[component[0]].1;
        let (cell, load) = (&cells[number], loads[number]);
        let private = |var| writers[var] == 1 && !observed.contains(var) && !driven.contains(var);
        let mut users = readers.owners(&cell.footprint.writes).into_iter().map(|reader| hosts[reader]);
        let Some(host) = users.next().filter(|&first| users.all(|other| other == first)) else { continue };
        let suits = match cells[host].role {
            Role::Logic { .. } | Role::Sample => true,
            Role::Clocked(_) => cell.footprint.reads.vars().all(|var| !racy.contains(var)),
            _ => false,
        };
        let whole = cell.footprint.writes.iter().all(|(var, bits)| {
            bits == (0..u64::from(code.vars[var].width) * code.vars[var].len.unwrap_or(1))
        });
        let plain =
            cell.footprint.is_function() && !contains(&cell.body, &|stmt| matches!(stmt, Stmt::System(_)));
        // Inside its reader it often need not run at all.
        let moved = Load { work: (load.work - 3.0) * NEEDED_SHARE, ..load };
        let bonus = load.wakes.share() * (STORE_PRICE + load.work - moved.work);
        if suits
            && whole
            && plain
            && cell.footprint.writes.vars().all(private)
            && loads[host].gain(moved, bonus).is_some()
        {
            (hosts[number], loads[host]) = (host, loads[host].with(moved));
            members[host].push(number);
        }
    }
    members.iter_mut().for_each(|members| members.reverse());
    merge(unit, members.into_iter().enumerate());
}
