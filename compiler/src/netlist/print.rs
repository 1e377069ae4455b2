//! The netlist as text, Graphviz and JSON. All three list the cells in the order in which engines run them.

use std::fmt::Write;

use serde::Serialize;

use super::graph::whole_graph;
use super::{Cell, Home, Netlist, Role, Step};
use crate::analysis::Regions;
use crate::ir::{Text, VarId};

#[derive(Serialize)]
struct Listing<'a> {
    units: Vec<UnitEntry<'a>>,
    cells: Vec<CellEntry<'a>>,
}

#[derive(Serialize)]
struct UnitEntry<'a> {
    name: &'a str,
    instances: usize,
    cells: usize,
}

#[derive(Serialize)]
struct CellEntry<'a> {
    unit: usize,
    cell: usize,
    phase: &'static str,
    level: u32,
    /// Whether it is run until nothing changes.
    settles: bool,
    source: Option<String>,
    reads: Vec<String>,
    writes: Vec<String>,
    #[serde(skip)]
    body: Text<'a>,
}

impl Netlist {
    /// The hierarchical name of a variable that the user declared.
    pub fn name(&self, home: Home) -> Option<String> {
        let signal = self.units[home.unit].code.vars[home.var].signal.as_ref()?;
        let (id, node) = self.hierarchy.nodes.iter().rfind(|(_, node)| {
            let count = self.design.modules[node.module].code.vars.len() as u32;
            (node.unit, node.instance) == (home.unit, home.instance)
                && (node.first_var..node.first_var + count).contains(&home.var.as_u32())
        })?;
        let scopes = self.design.modules[node.module].scope_prefix(signal.scope);
        Some(format!("{}.{scopes}{}", self.hierarchy.path(&self.design, id), signal.name))
    }

    fn list_cell(&self, unit: usize, cell: usize, settles: bool) -> CellEntry<'_> {
        let code = &self.units[unit].code;
        let Cell { role, body, span, footprint, level, .. } = &self.units[unit].cells[cell];
        let name =
            |var: VarId| code.vars[var].signal.as_ref().map_or(var.to_string(), |signal| signal.name.clone());
        let names = |regions: &Regions| regions.vars().map(name).collect();
        let phase = match role {
            Role::Logic { .. } => "logic",
            Role::Detector => "detector",
            Role::Clocked(_) => "clocked",
            Role::Postponed => "postponed",
            Role::Sample => "sample",
            Role::Initializer => "initializer",
            Role::Thread { .. } => "thread",
            Role::Applier(_) => "applier",
            Role::Final => "final",
        };
        let source = (!span.is_none()).then(|| self.design.sources.location(*span).to_string());
        let (reads, writes, body) =
            (names(&footprint.reads), names(&footprint.writes), Text::new(code, body).indent(1));
        CellEntry { unit, cell, phase, level: *level, settles, source, reads, writes, body }
    }

    fn list_steps<'a>(&'a self, steps: &[Step], settles: bool, cells: &mut Vec<CellEntry<'a>>) {
        for step in steps {
            match step {
                Step::Settle(steps, _) => self.list_steps(steps, true, cells),
                Step::Run { unit, groups } => {
                    let members = self.units[*unit].groups[groups.clone()].iter().cloned().flatten();
                    cells.extend(members.map(|cell| self.list_cell(*unit, cell, settles)));
                }
            }
        }
    }

    fn listing(&self) -> Listing<'_> {
        let schedule = &self.schedule;
        let mut listing = Listing { units: Vec::new(), cells: Vec::new() };
        for steps in
            [&schedule.logic, &schedule.detectors, &schedule.clocked, &schedule.postponed, &schedule.sample]
        {
            self.list_steps(steps, false, &mut listing.cells);
        }
        for (number, unit) in self.units.iter().enumerate() {
            listing.units.push(UnitEntry {
                name: &unit.name,
                instances: unit.roots.len(),
                cells: unit.cells.len(),
            });
            listing.cells.extend(unit.routines().map(|(cell, _)| self.list_cell(number, cell, false)));
        }
        listing
    }

    pub fn to_text(&self) -> String {
        let Listing { units, cells } = self.listing();
        let mut text = String::new();
        for (number, UnitEntry { name, instances, cells }) in units.iter().enumerate() {
            _ = writeln!(text, "unit {number} {name}: {cells} cells, {instances} instances");
        }
        for CellEntry { unit, cell, phase, level, settles, source, body, .. } in cells {
            let level = if phase == "logic" { format!(" level {level}") } else { String::new() };
            let settles = if settles { ", until settled" } else { "" };
            let source = source.map_or(String::new(), |source| format!("  // {source}"));
            _ = write!(text, "\n{} cell {cell}: {phase}{level}{settles}{source}\n{body}", units[unit].name);
        }
        text
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(&self.listing()).expect("the listing has only strings as keys") + "\n"
    }

    /// The combinational cells and their dependencies.
    pub fn to_dot(&self) -> String {
        let label = |_, &(unit, cell): &(usize, usize)| {
            let entry = self.list_cell(unit, cell, false);
            format!("{} level {}\n{}", self.units[unit].name, entry.level, entry.writes.join(" "))
        };
        let graph = whole_graph(self).map(label, |_, ()| "");
        petgraph::dot::Dot::with_config(&graph, &[petgraph::dot::Config::EdgeNoLabel]).to_string()
    }
}
