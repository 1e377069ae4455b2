//! Adapts the machine code to a long run. Only its speed depends on this, never its result.
//!
//! The first code counts what runs. Another thread then compiles code for that profile, in which busy cells need
//! no flags and rare ways lie apart. Now and then the run goes back to counting, in case the design has entered
//! another phase.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::Instant;

use warptick_compiler::netlist::with_deep_stacks;

use super::native::Code;
use super::profile::Profile;
use super::{Jit, Plan};
use crate::host::Host;
use crate::program::Compiled;
use crate::state::State;

/// The tuner acts once in this many clock events.
const INTERVAL: u64 = 1 << 10;
/// Stretches of a run, as multiples of the time that the first code took to compile: counting, the first and the
/// longest run of tuned code, and the counting that justifies a compiler which has no core to itself.
const COUNTING: f32 = 0.25;
const FIRST_TUNED: f32 = 4.0;
const LONGEST_TUNED: f32 = 32.0;
const COUNTING_WHEN_CROWDED: f32 = 6.0;

/// How many runs there are in this process.
static RUNS: AtomicUsize = AtomicUsize::new(0);

pub(crate) struct Tuned {
    pub(super) code: Code,
    profile: Profile,
}

impl Tuned {
    /// Other runs of the program may use it too.
    fn compile(compiled: &Compiled, profile: Profile) -> Arc<Tuned> {
        let jit = jit_of(compiled);
        let plan = || Plan::new(compiled, &jit.wakeups, &jit.counters, Some(&profile));
        let tuned = Arc::new(Tuned { code: with_deep_stacks(1, || plan().build().0), profile });
        *jit.latest.lock().expect("nothing panics under this lock") = Some(tuned.clone());
        tuned
    }
}

fn jit_of(compiled: &Compiled) -> &Jit {
    compiled.jit.as_ref().expect("only machine code is tuned")
}

enum Stage {
    Counting,
    Compiling(JoinHandle<Arc<Tuned>>),
    Running(Arc<Tuned>),
}

pub(crate) struct Tuner {
    /// The count of clock events at which to act next.
    pub due: u64,
    stage: Stage,
    /// When the stage began, and at which clock event and cycle.
    since: (Instant, u64, u64),
    tuned_stretch: f32,
    /// The counts of the earlier stretches of counting, and the cycles that tuned code has run.
    earlier_counts: Vec<u64>,
    uncounted_cycles: u64,
}

impl Tuner {
    pub fn new(compiled: &Compiled) -> Tuner {
        // Coverage must not count the needless runs of busy cells.
        let has_coverage = !compiled.netlist.design.cover_points.is_empty();
        RUNS.fetch_add(1, Relaxed);
        Tuner {
            due: if compiled.jit.is_none() || has_coverage { u64::MAX } else { INTERVAL },
            stage: Stage::Counting,
            since: (Instant::now(), 0, 0),
            tuned_stretch: FIRST_TUNED,
            earlier_counts: compiled.jit.as_ref().map_or_else(Vec::new, |jit| jit.counters.zeros()),
            uncounted_cycles: 0,
        }
    }

    #[inline]
    pub fn code(&self) -> Option<&Tuned> {
        if let Stage::Running(tuned) = &self.stage { Some(tuned) } else { None }
    }

    fn profile(&self, host: &Host) -> Profile {
        let events = (host.control.events - self.since.1).max(1);
        Profile::new(&host.compiled.netlist, &jit_of(&host.compiled).counters, &host.counts, events)
    }

    /// Between time steps, once the clock events have reached `due`.
    pub fn act(&mut self, state: &mut State, host: &mut Host) {
        let (compiled, events) = (host.compiled.clone(), host.control.events);
        let jit = jit_of(&compiled);
        let elapsed = self.since.0.elapsed().div_duration_f32(jit.compile_time);
        self.due = events + INTERVAL;
        self.stage = match std::mem::replace(&mut self.stage, Stage::Counting) {
            Stage::Counting if elapsed >= COUNTING => {
                let profile = self.profile(host);
                let latest = jit.latest.lock().expect("nothing panics under this lock").clone();
                let crowded =
                    || RUNS.load(Relaxed) >= std::thread::available_parallelism().map_or(1, usize::from);
                match latest.filter(|tuned| tuned.profile.is_like(&profile)) {
                    Some(tuned) => Stage::Running(tuned),
                    None if elapsed < COUNTING_WHEN_CROWDED && crowded() => {
                        self.due += 16 * INTERVAL;
                        return;
                    }
                    None => Stage::Compiling(std::thread::spawn(move || Tuned::compile(&compiled, profile))),
                }
            }
            Stage::Compiling(thread) if thread.is_finished() => {
                Stage::Running(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            }
            Stage::Running(_) if elapsed >= self.tuned_stretch => {
                self.tuned_stretch = LONGEST_TUNED.min(2.0 * self.tuned_stretch);
                jit.wake_all(&compiled, state);
                host.counts.fill(0);
                self.uncounted_cycles += host.control.cycles - self.since.2;
                Stage::Counting
            }
            unchanged => {
                self.stage = unchanged;
                return;
            }
        };
        self.begin_stage(host);
    }

    fn begin_stage(&mut self, host: &Host) {
        self.since = (Instant::now(), host.control.events, host.control.cycles);
        if self.code().is_some() {
            self.earlier_counts.iter_mut().zip(&host.counts).for_each(|(total, count)| *total += count);
        }
    }

    /// All that has been counted, and over how many cycles.
    pub fn counted(&self, host: &Host) -> (Vec<u64>, u64) {
        if self.code().is_some() {
            return (self.earlier_counts.clone(), self.since.2 - self.uncounted_cycles);
        }
        let counts = self.earlier_counts.iter().zip(&host.counts).map(|(earlier, count)| earlier + count);
        (counts.collect(), host.control.cycles - self.uncounted_cycles)
    }

    /// Compiles and uses code for the counts so far at once.
    pub fn tune_now(&mut self, host: &Host) {
        if self.code().is_some() {
            return;
        }
        self.stage = Stage::Running(Tuned::compile(&host.compiled, self.profile(host)));
        self.begin_stage(host);
    }
}

impl Drop for Tuner {
    fn drop(&mut self) {
        RUNS.fetch_sub(1, Relaxed);
    }
}
