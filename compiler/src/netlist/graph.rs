//! The graph of combinational cells. An edge runs from a cell to each that reads a bit which it writes.
//!
//! A unit's cell is one node for all the unit's instances.

use std::borrow::Cow;

use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::{Netlist, Unit};
use crate::analysis::{RegionIndex, Regions};

/// Each node is a unit and one of its cells.
pub(crate) type Graph = DiGraph<(usize, usize), ()>;

/// The graph of some units, without the edges between them. The cells' footprints must be up to date.
pub(crate) fn logic_graph(units: &[Unit]) -> Graph {
    build(units).0
}

fn build(units: &[Unit]) -> (Graph, Vec<Vec<NodeIndex>>) {
    let mut graph = Graph::new();
    let nodes = units.iter().enumerate().map(|(number, unit)| {
        let logic = unit.cells.iter().enumerate().filter(|(_, cell)| cell.is_logic());
        let nodes: Vec<_> = logic.map(|(cell, _)| graph.add_node((number, cell))).collect();
        let writers =
            RegionIndex::new(nodes.iter().map(|&node| (node, &unit.cells[graph[node].1].footprint.writes)));
        for &reader in &nodes {
            let mut reads = Cow::Borrowed(&unit.cells[graph[reader].1].footprint.reads);
            if reads.vars().any(|var| unit.memos.contains(var)) {
                reads.to_mut().retain(|var| !unit.memos.contains(var));
            }
            for writer in writers.owners(&reads) {
                graph.add_edge(writer, reader, ());
            }
        }
        nodes
    });
    let nodes = nodes.collect();
    (graph, nodes)
}

pub(super) fn whole_graph(netlist: &Netlist) -> Graph {
    let (mut graph, nodes) = build(&netlist.units);
    let footprint =
        |graph: &Graph, node: NodeIndex| &netlist.units[graph[node].0].cells[graph[node].1].footprint;
    let indices: Vec<_> = (nodes.iter().skip(1))
        .map(|nodes| {
            let readers = RegionIndex::new(nodes.iter().map(|&node| (node, &footprint(&graph, node).reads)));
            (readers, RegionIndex::new(nodes.iter().map(|&node| (node, &footprint(&graph, node).writes))))
        })
        .collect();
    let by_unit = |regions: &Regions| {
        let mut inner = FxHashMap::<usize, Regions>::default();
        for (home, bits) in regions.iter().filter_map(|(var, bits)| Some((netlist.imports.get(&var)?, bits)))
        {
            inner.entry(home.unit - 1).or_default().add(home.var, bits);
        }
        inner
    };
    for &outer in &nodes[0] {
        let footprint = footprint(&graph, outer);
        let readers =
            by_unit(&footprint.writes).into_iter().flat_map(|(unit, bits)| indices[unit].0.owners(&bits));
        let writers =
            by_unit(&footprint.reads).into_iter().flat_map(|(unit, bits)| indices[unit].1.owners(&bits));
        let mut edges: Vec<_> =
            readers.map(|to| (outer, to)).chain(writers.map(|from| (from, outer))).collect();
        edges.sort();
        graph.extend_with_edges(edges);
    }
    graph
}

/// The strongly connected components, each after those that feed it.
pub(crate) fn components(graph: &Graph) -> Vec<Vec<NodeIndex>> {
    let mut components = petgraph::algo::kosaraju_scc(graph);
    components.reverse();
    components
}

pub(crate) fn is_loop(graph: &Graph, component: &[NodeIndex]) -> bool {
    component.len() > 1 || graph.contains_edge(component[0], component[0])
}
