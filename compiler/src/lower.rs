//! From a design to units of plain cells, with the same meaning for both engines.
//!
//! Afterwards only clocked cells still hold non-blocking assignments, which the optimiser commits in place
//! or `defer_all` queues.

mod aliases;
mod checks;
mod coverage;
mod deferred;
mod events;
mod flatten;
mod random_init;
mod recursion;
mod states;
mod threads;

use std::sync::Arc;

use warptick_dsl::Diagnostic;

pub(crate) use deferred::{Appliers, defer_all};

use crate::ir::{Design, Direction, Stmt, VarId, contains, rewrite};
use crate::netlist::{Hierarchy, Netlist, NetlistOptions, Observe, Schedule, Unit};
use events::Events;
use flatten::Flattener;

pub(crate) fn lower(design: Arc<Design>, options: &NetlistOptions) -> Result<Netlist, Diagnostic> {
    let mut hierarchy = Hierarchy::new(&design);
    let mut flattened = Vec::new();
    let shared = hierarchy.choose_units(&design, |root| {
        let alone = Flattener::shared(&design, &hierarchy, root);
        alone.map(|flat| flattened.push((root, flat))).is_some()
    });
    flattened.sort_by_key(|(root, _)| *root);

    // The top's own nodes come first, then the shared ones, whether or not they are inlined after all.
    let inner: Vec<_> = shared.iter().flatten().flat_map(|&root| hierarchy.subtree(root)).collect();
    let mut is_inner = cranelift_entity::EntitySet::new();
    is_inner.extend(inner.iter().copied());
    let mut nodes: Vec<_> = hierarchy.nodes.keys().filter(|&node| !is_inner.contains(node)).collect();
    let mut units = vec![Unit::default()];
    if options.optimize {
        for (roots, (_, flat)) in shared.into_iter().zip(flattened) {
            for (instance, &root) in roots.iter().enumerate() {
                for (node, &first_var) in hierarchy.subtree(root).zip(&flat.first_vars) {
                    let node = &mut hierarchy.nodes[node];
                    (node.unit, node.instance, node.first_var) = (units.len(), instance, first_var);
                }
            }
            let name = design.modules[hierarchy.nodes[roots[0]].module].name.clone();
            units.push(Unit { name, roots, ..flat.unit });
        }
    } else {
        nodes.extend(inner);
    }
    units[1..].iter_mut().for_each(aliases::collapse);

    let (flat, mut imports) = Flattener::top(&design, &hierarchy, &nodes, &units)?;
    nodes.iter().zip(&flat.first_vars).for_each(|(&node, &first)| hierarchy.nodes[node].first_var = first);
    let (name, roots) = (design.modules[design.top].name.clone(), hierarchy.nodes.keys().take(1).collect());
    units[0] = Unit { name, roots, ..flat.unit };
    let ports = design.modules[design.top].code.vars.iter().filter_map(|(var, declared)| {
        let var = VarId::from_u32(hierarchy.nodes[hierarchy.top].first_var + var.as_u32());
        Some((var, declared.signal.as_ref()?.direction?))
    });
    let ports: Vec<_> = ports.collect();
    units[0].driven.extend(ports.iter().filter(|port| port.1 == Direction::Input).map(|port| port.0));
    aliases::collapse(&mut units[0]);

    for unit in &mut units {
        checks::lower(unit);
    }
    Events::connect(&mut units, &mut imports);
    let imports = imports.homes;
    let is_zero_delay =
        |stmt: &Stmt| matches!(*stmt, Stmt::Delay(ticks) if units[0].code.exprs.as_u64(ticks) == Some(0));
    let has_zero_delay = units[0].cells.iter().any(|cell| contains(&cell.body, &is_zero_delay));
    let (options, schedule) = (options.clone(), Schedule::default());
    let mut netlist = Netlist {
        design,
        options,
        hierarchy,
        units,
        imports,
        schedule,
        has_zero_delay,
        counters: Vec::new(),
    };
    for (var, _) in ports {
        let var = netlist.units[0].canonical(var);
        netlist.units[0].observed.insert(var);
    }
    for unit in &mut netlist.units {
        threads::lower(unit);
        deferred::defer_routines(unit);
        let Unit { code, cells, .. } = unit;
        for cell in cells {
            rewrite(&mut cell.body, &mut |stmt, out| match stmt {
                Stmt::Declare(var) => out.extend(code.clear(var)),
                stmt => out.push(stmt),
            });
        }
        if netlist.options.observe == Observe::All {
            let signals = unit.code.vars.iter().filter(|(_, var)| var.signal.is_some());
            let signals: Vec<_> = signals.map(|(var, _)| unit.canonical(var)).collect();
            unit.observed.extend(signals);
        }
    }
    if !netlist.design.cover_points.is_empty() {
        netlist.counters = coverage::lower(&mut netlist.units);
    }
    netlist.units.iter_mut().for_each(Unit::analyse);
    let Netlist { units, imports, .. } = &mut netlist;
    let written: Vec<_> = units[0].cells.iter().flat_map(|cell| cell.footprint.writes.vars()).collect();
    for home in written.iter().filter_map(|var| imports.get(var)) {
        units[home.unit].driven.insert(home.var);
    }
    if netlist.options.random_init {
        random_init::insert(&mut netlist);
    }
    Ok(netlist)
}
