//! The optimiser. It keeps what a design prints and what is observed, and makes less work of it.
//!
//! A fault here shows as a difference from the reference engine, which runs the netlist without it.

mod activity;
mod branches;
mod cluster;
mod commit;
mod constants;
mod dead;
mod demand;
mod loops;
mod motion;
mod outputs;
mod polling;
mod propagate;
mod scatter;
mod simplify;
mod specialise;
mod split;
mod tables;
mod tidy;
mod timers;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub(crate) use propagate::unrolled;
pub use specialise::Assumptions;

use crate::netlist::{Netlist, Unit, parts};
use activity::Activity;

pub(crate) fn optimize(netlist: &mut Netlist) {
    // The top goes first: it tells which outputs of the other units matter, and which inputs are constant.
    let Netlist { units, imports, .. } = netlist;
    let (top, others) = units.split_first_mut().expect("there is a top");
    let wanted = others.iter().map(|unit| {
        unit.cells.iter().flat_map(|cell| cell.footprint.reads.vars()).chain(unit.observed.iter()).collect()
    });
    let wanted: Vec<FxHashSet<_>> = wanted.collect();
    let asked_for: Vec<_> = top.observed.iter().collect();
    top.observed.extend(
        imports.iter().filter(|(_, home)| wanted[home.unit - 1].contains(&home.var)).map(|(var, _)| *var),
    );
    reduce(top);
    constants::push_into_units(top, others, imports);
    top.observed.extend(asked_for);
    let read = top.cells.iter().flat_map(|cell| cell.footprint.reads.vars()).chain(top.observed.iter());
    for home in read.filter_map(|var| imports.get(&var)).collect::<Vec<_>>() {
        others[home.unit - 1].observed.insert(home.var);
    }
    others.par_iter_mut().for_each(reduce);

    let activities = Activity::estimate(netlist);
    netlist.units.par_iter_mut().zip(&activities).for_each(|(unit, activity)| {
        cluster::sink(unit, activity);
        commit::sort(unit);
        cluster::clocked(unit, activity);
        cluster::sink(unit, activity);
    });
    let (parts, in_place) = (parts(netlist), !netlist.has_zero_delay);
    netlist.units.par_iter_mut().zip(&activities).zip(parts).for_each(|((unit, activity), parts)| {
        cluster::logic(unit, activity, parts);
        cluster::sink(unit, activity);
        finish(unit, activity, in_place);
    });
}

/// Removes work, and leaves cells as small as they can be.
fn reduce(unit: &mut Unit) {
    dead::localize(unit);
    constants::fold(unit);
    dead::sweep(unit);
    for cell in &mut unit.cells {
        tables::look_up(&mut unit.code, &mut cell.body);
        loops::improve(&mut unit.code, &mut cell.body);
    }
    unit.analyse();
    dead::localize(unit);
    split::arrays(unit);
    split::cells(unit);
    constants::fold(unit);
    dead::sweep(unit);
    timers::summarise(unit);
    scatter::decoders(unit);
    split::gather_bits(unit);
}

/// Turns merged cells into good code.
fn finish(unit: &mut Unit, activity: &Activity, in_place: bool) {
    for cell in &mut unit.cells {
        propagate::simplify_body(&mut unit.code, &mut cell.body);
        demand::guard_costly_statements(&mut unit.code, &mut cell.body);
        for _ in 0..2 {
            branches::skip_costly_operands(&mut unit.code, &mut cell.body);
            motion::sink_statements(&unit.code, &mut cell.body);
        }
    }
    unit.analyse();
    if in_place {
        commit::in_place(unit);
    } else {
        crate::lower::defer_all(unit);
        unit.analyse();
    }
    for cell in &mut unit.cells {
        outputs::store_once(&mut unit.code, cell);
        branches::select_cheap_values(&mut unit.code, &mut cell.body);
        propagate::simplify_body(&mut unit.code, &mut cell.body);
        motion::delay_copies(&unit.code, &mut cell.body);
    }
    unit.analyse();
    polling::insert(unit, &activity.restless);
}
