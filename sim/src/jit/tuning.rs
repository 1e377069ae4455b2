//! Adapts the machine code to a long run. Only its speed depends on this, never its result.
//!
//! The first code counts how often each cell runs. A cell that runs in most cycles is *busy*: skipping it
//! saves less than watching its inputs costs. Another thread then compiles code that runs the busy cells at
//! every clock event, and raises no flags for them. Now and then the run goes back to counting, in case the
//! design has entered another phase.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use warptick_compiler::analysis::typical_cost;
use warptick_compiler::netlist::{Step, with_deep_stacks};

use super::native::Code;
use crate::program::Compiled;
use crate::state::State;

/// The tuner acts once in this many clock events.
const INTERVAL: u64 = 1 << 10;
/// Tuned code runs this many times longer than the counting before it.
const TUNED_SHARE: u32 = 30;
/// Code is compiled again if more than this share of the busy work has moved to other cells.
const TOLERANCE: f32 = 0.25;
/// What it costs to wake a cell, in operations: a fixed price, and a share of its work to watch its inputs.
const WAKE_PRICE: f32 = 40.0;
const WATCH_SHARE: f32 = 0.7;

/// For each unit and group, the mask of its busy cells.
#[derive(Clone)]
pub(super) struct Busy(pub Vec<Vec<u32>>);

pub(crate) struct Tuned {
    pub(super) code: Code,
    busy: Busy,
}

pub(crate) struct Tuner {
    /// The count of clock events at which to act next.
    pub due: u64,
    /// When the current stretch of counting or of tuned running began, and at which clock event.
    since: (Instant, u64),
    /// How long to count for: in proportion to the time that compiling took, so that compiling never dominates.
    patience: Duration,
    compiling: Option<JoinHandle<Tuned>>,
    tuned: Option<Tuned>,
    in_use: bool,
}

impl Tuner {
    pub fn new(compiled: &Compiled) -> Tuner {
        let exact_counts = compiled.options.profile || !compiled.netlist.design.cover_points.is_empty();
        let patience = compiled.jit.as_ref().filter(|_| !exact_counts).map(|jit| jit.compile_time / 2);
        Tuner {
            due: patience.map_or(u64::MAX, |_| INTERVAL),
            since: (Instant::now(), 0),
            patience: patience.unwrap_or_default(),
            compiling: None,
            tuned: None,
            in_use: false,
        }
    }

    #[inline]
    pub fn code(&self) -> Option<&Tuned> {
        self.tuned.as_ref().filter(|_| self.in_use)
    }

    /// Between time steps, once `events` has reached `due`.
    pub fn act(&mut self, compiled: &Arc<Compiled>, state: &mut State, events: u64) {
        let Some(jit) = &compiled.jit else { return };
        self.due = events + INTERVAL;
        let elapsed = self.since.0.elapsed();
        if let Some(finished) = self.compiling.take_if(|thread| thread.is_finished()) {
            self.tuned = Some(finished.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        } else if self.compiling.is_some()
            || elapsed < self.patience * if self.in_use { TUNED_SHARE } else { 1 }
        {
            return;
        } else if self.in_use {
            jit.wake_all(compiled, state);
        } else {
            let busy = Busy::measure(compiled, state, events - self.since.1);
            if self.tuned.as_ref().is_none_or(|tuned| tuned.busy.differs(&busy, compiled)) {
                let compiled = compiled.clone();
                let compile =
                    move || Tuned { code: with_deep_stacks(1, || super::tune(&compiled, &busy)), busy };
                self.compiling = Some(std::thread::spawn(compile));
                return;
            }
        }
        (self.in_use, self.since) = (!self.in_use, (Instant::now(), events));
    }

    /// Compiles and uses code for the counts so far at once, so that tests need no long runs.
    pub fn tune_now(&mut self, compiled: &Compiled, state: &State, events: u64) {
        let busy = Busy::measure(compiled, state, events.max(1));
        self.tuned = Some(Tuned { code: with_deep_stacks(1, || super::tune(compiled, &busy)), busy });
        (self.in_use, self.due) = (true, u64::MAX);
    }
}

impl Busy {
    fn measure(compiled: &Compiled, state: &State, events: u64) -> Busy {
        let (netlist, jit) = (&compiled.netlist, compiled.jit.as_ref().expect("only machine code is tuned"));
        let mut busy = Busy(netlist.units.iter().map(|unit| vec![0; unit.groups.len()]).collect());
        // Logic on a loop needs its flags to tell when it has settled.
        for step in netlist.schedule.logic.iter().chain(&netlist.schedule.clocked) {
            let Step::Run { unit: number, groups } = step else { continue };
            let unit = &netlist.units[*number];
            for group in groups.clone() {
                for (bit, cell) in unit.groups[group].clone().enumerate() {
                    let rate = jit.runs(compiled, state, *number, cell) as f32
                        / (events * unit.roots.len() as u64) as f32;
                    let cost = typical_cost(&unit.code, &unit.cells[cell].body);
                    let (wasted, saved) = ((1.0 - rate) * cost, rate * (WAKE_PRICE + WATCH_SHARE * cost));
                    busy.0[*number][group] |= u32::from(wasted < saved) << bit;
                }
            }
        }
        busy
    }

    fn differs(&self, other: &Busy, compiled: &Compiled) -> bool {
        let (mut moved, mut all) = (0.0, 0.0);
        for (number, unit) in compiled.netlist.units.iter().enumerate() {
            for (group, cells) in unit.groups.iter().enumerate() {
                for (bit, cell) in cells.clone().enumerate() {
                    let [was, is] = [self, other].map(|busy| busy.0[number][group] >> bit & 1 == 1);
                    let work = typical_cost(&unit.code, &unit.cells[cell].body) * unit.roots.len() as f32;
                    moved += if was != is { work } else { 0.0 };
                    all += if was || is { work } else { 0.0 };
                }
            }
        }
        moved > TOLERANCE * all
    }
}
