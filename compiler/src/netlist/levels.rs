//! Puts every cell in its place: logic in dependency order, then the other phases, in groups.
//!
//! A unit's logic is cut into as few parts as the paths through the top allow, and each part takes its place
//! among the top's levels, so a path out of an instance and back in is no loop.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use petgraph::Direction::{Incoming, Outgoing};
use petgraph::graph::NodeIndex;
use rustc_hash::FxHashMap;

use super::graph::{Graph, components, is_loop, whole_graph};
use super::{Cell, GROUP_CELLS, Netlist, Role, Step, Unit};
use crate::analysis::size;
use crate::ir::verify;

/// A group becomes one function, and Cranelift is slow on large ones.
const GROUP_SIZE: u32 = 3000;

/// The combinational cells in an order in which they can run.
struct Sorted {
    graph: Graph,
    /// Each loop, and each cell that is on none, with its level.
    components: Vec<(Vec<NodeIndex>, u32)>,
}

fn sort(netlist: &Netlist) -> Sorted {
    let graph = whole_graph(netlist);
    let components = components(&graph);
    let mut component_of = vec![0; graph.node_count()];
    let mut levels = vec![0; components.len()];
    for (number, component) in components.iter().enumerate() {
        component.iter().for_each(|node| component_of[node.index()] = number);
        let inputs = component.iter().flat_map(|&node| graph.neighbors_directed(node, Incoming));
        let inputs = inputs.map(|node| component_of[node.index()]).filter(|&input| input != number);
        levels[number] = inputs.map(|input| levels[input] + 1).max().unwrap_or(0);
    }
    let order = order(&graph, &components, &component_of, &levels, netlist.units.len());
    let components = order.into_iter().map(|n| (inner_order(&graph, &components[n]), levels[n])).collect();
    Sorted { graph, components }
}

/// For each unit, the runs of its cells between which other units run. Cells on a loop are left out.
pub(crate) fn parts(netlist: &Netlist) -> Vec<Vec<Vec<usize>>> {
    let Sorted { graph, components } = sort(netlist);
    let mut parts = vec![Vec::new(); netlist.units.len()];
    let unit = |component: &[NodeIndex]| (!is_loop(&graph, component)).then(|| graph[component[0]].0);
    for run in components.chunk_by(|a, b| unit(&a.0) == unit(&b.0)) {
        if let Some(unit) = unit(&run[0].0) {
            parts[unit].push(run.iter().map(|(component, _)| graph[component[0]].1).collect());
        }
    }
    parts
}

pub(super) fn levelize(netlist: &mut Netlist) {
    netlist.units.iter_mut().for_each(Unit::analyse);
    let Sorted { graph, components } = sort(netlist);
    let cells = netlist.units.iter_mut().map(|unit| unit.cells.drain(..).map(Some).collect()).collect();
    let mut placer = Placer { units: &mut netlist.units, cells, steps: Vec::new(), size: 0 };
    let mut settling = None;
    let mut logic = Vec::new();
    for (component, level) in &components {
        // A loop settles together with the rest of its groups, whose flags are clear on the second pass.
        let (unit, cell) = graph[component[0]];
        if let Some(span) = settling.take_if(|_| !placer.fits(unit)) {
            logic.push(Step::Settle(std::mem::take(&mut placer.steps), span));
        }
        if settling.is_none() && is_loop(&graph, component) {
            let keep = usize::from(placer.continues(unit));
            logic.extend(placer.steps.drain(..placer.steps.len() - keep));
            settling = placer.cells[unit][cell].as_ref().map(|cell| cell.span);
        }
        for &node in component {
            placer.place(graph[node].0, graph[node].1).level = *level;
        }
    }
    let rest = std::mem::take(&mut placer.steps);
    logic.extend(if let Some(span) = settling { vec![Step::Settle(rest, span)] } else { rest });

    let schedule = &mut netlist.schedule;
    schedule.logic = logic;
    schedule.detectors = placer.phase(|role| *role == Role::Detector);
    schedule.clocked = placer.phase(|role| matches!(role, Role::Clocked(_)));
    schedule.postponed = placer.phase(|role| *role == Role::Postponed);
    schedule.sample = placer.phase(|role| *role == Role::Sample);
    for (unit, routines) in placer.units.iter_mut().zip(placer.cells) {
        unit.cells.extend(routines.into_iter().flatten());
        for cell in unit.cells.iter().filter(|_| cfg!(debug_assertions)) {
            verify(&unit.code, &cell.body).unwrap_or_else(|fault| panic!("a pass broke the IR: {fault}"));
        }
    }
}

/// Stays in one unit while it has cells that are ready, and enters one only for cells that lead out of it.
fn order(
    graph: &Graph,
    components: &[Vec<NodeIndex>],
    component_of: &[usize],
    levels: &[u32],
    units: usize,
) -> Vec<usize> {
    let unit_of = |number: usize| graph[components[number][0]].0;
    let next = |number: usize| {
        let readers = components[number].iter().flat_map(|&node| graph.neighbors_directed(node, Outgoing));
        readers.map(|node| component_of[node.index()]).filter(move |&reader| reader != number)
    };
    let mut waits_for = vec![0u32; components.len()];
    let mut leads_out = vec![false; components.len()];
    for number in (0..components.len()).rev() {
        for reader in next(number) {
            waits_for[reader] += 1;
            leads_out[number] |= leads_out[reader] || unit_of(reader) != unit_of(number);
        }
    }
    let entry = |number: usize| Reverse(((levels[number], components[number].iter().min().copied()), number));
    let mut ready = vec![BinaryHeap::new(); units];
    (0..components.len()).filter(|&n| waits_for[n] == 0).for_each(|n| ready[unit_of(n)].push(entry(n)));
    let mut order = Vec::new();
    while let Some(unit) = (0..units)
        .filter(|&unit| !ready[unit].is_empty())
        .min_by_key(|&unit| !ready[unit].iter().any(|entry| leads_out[entry.0.1]))
    {
        while let Some(Reverse((_, number))) = ready[unit].pop() {
            order.push(number);
            for reader in next(number) {
                waits_for[reader] -= 1;
                ready[unit_of(reader)].extend((waits_for[reader] == 0).then(|| entry(reader)));
            }
        }
    }
    order
}

/// An order within a loop with few edges that run backwards: always a cell with the fewest inputs to come.
fn inner_order(graph: &Graph, component: &[NodeIndex]) -> Vec<NodeIndex> {
    if component.len() == 1 {
        return component.to_vec();
    }
    let mut waits_for: FxHashMap<_, u32> = component.iter().map(|&node| (node, 0)).collect();
    for reader in
        component.iter().flat_map(|&node| graph.neighbors(node).filter(move |&reader| reader != node))
    {
        waits_for.entry(reader).and_modify(|count| *count += 1);
    }
    let mut queue: BinaryHeap<_> = component.iter().map(|&node| Reverse((waits_for[&node], node))).collect();
    let mut order = Vec::new();
    while let Some(Reverse((_, node))) = queue.pop() {
        if waits_for.remove(&node).is_some() {
            order.push(node);
            for reader in graph.neighbors(node) {
                if let Some(count) = waits_for.get_mut(&reader) {
                    *count -= 1;
                    queue.push(Reverse((*count, reader)));
                }
            }
        }
    }
    order
}

struct Placer<'a> {
    units: &'a mut [Unit],
    /// By unit, those not placed yet.
    cells: Vec<Vec<Option<Cell>>>,
    /// The steps under construction, and the size of the last group.
    steps: Vec<Step>,
    size: u32,
}

impl Placer<'_> {
    fn continues(&self, number: usize) -> bool {
        matches!(self.steps.last(), Some(Step::Run { unit, .. }) if *unit == number)
    }

    /// Whether the last group has room for a cell of this unit.
    fn fits(&self, number: usize) -> bool {
        let roomy = |group: &std::ops::Range<usize>| group.len() < GROUP_CELLS && self.size < GROUP_SIZE;
        self.continues(number) && self.units[number].groups.last().is_some_and(roomy)
    }

    fn place(&mut self, number: usize, cell: usize) -> &mut Cell {
        let (continues, fits) = (self.continues(number), self.fits(number));
        let unit = &mut self.units[number];
        let cell = self.cells[number][cell].take().expect("each cell is placed once");
        if !continues {
            self.steps.push(Step::Run { unit: number, groups: unit.groups.len()..unit.groups.len() });
        }
        if !fits && let Some(Step::Run { groups, .. }) = self.steps.last_mut() {
            groups.end += 1;
            unit.groups.push(unit.cells.len()..unit.cells.len());
            self.size = 0;
        }
        self.size = self.size.saturating_add(size(&unit.code, &cell.body));
        unit.groups.last_mut().expect("just made").end += 1;
        unit.cells.push_mut(cell)
    }

    /// Places the cells of one phase in the order that they have.
    fn phase(&mut self, belongs: impl Fn(&Role) -> bool) -> Vec<Step> {
        for unit in 0..self.units.len() {
            for cell in 0..self.cells[unit].len() {
                if self.cells[unit][cell].as_ref().is_some_and(|cell| belongs(&cell.role)) {
                    self.place(unit, cell);
                }
            }
        }
        std::mem::take(&mut self.steps)
    }
}
