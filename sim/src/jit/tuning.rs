//! Adapts the machine code to a long run. Only its speed depends on this, never its result.
//!
//! The first code counts what runs. Another thread then compiles code for that profile, in which busy cells need
//! no flags and rare ways lie apart. Now and then the run goes back to counting, in case the design has entered
//! another phase.
//!
//! The design may then be specialised for the variables that stayed steady meanwhile. That is counted and tuned
//! in the same way, until one of them changes after all and the run returns to the general design.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::thread::JoinHandle;
use std::time::Instant;

use warptick_compiler::netlist::with_deep_stacks;

use super::native::Code;
use super::profile::Profile;
use super::watch::Watch;
use super::{Jit, Plan};
use crate::activity::Tally;
use crate::host::Host;
use crate::program::Compiled;
use crate::state::State;

/// The tuner acts once in this many clock events.
const INTERVAL: u64 = 1 << 10;
/// Stretches of a run, as multiples of the time that the first code took to compile: counting, the first and the
/// longest run of tuned code, and the counting and the age that justify a compiler which has no core to itself.
const COUNTING: f32 = 0.25;
const FIRST_TUNED: f32 = 4.0;
const LONGEST_TUNED: f32 = 32.0;
const COUNTING_WHEN_CROWDED: f32 = 6.0;
const SPECIALISING_WHEN_CROWDED: f32 = 32.0;
/// A specialised design is worth compiling if this share of all reads are of steady variables.
const WORTH_SPECIALISING: f32 = 0.15;

/// So many attempts stand for one that found too little to assume.
const NEVER: i32 = i32::MAX;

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

fn latest(compiled: &Compiled) -> Option<Arc<Tuned>> {
    jit_of(compiled).latest.lock().expect("nothing panics under this lock").clone()
}

/// As a multiple of the time that the first code took to compile.
fn time_since(start: Instant, host: &Host) -> f32 {
    start.elapsed().div_duration_f32(jit_of(&host.compiled).compile_time)
}

fn result_of<T>(thread: JoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Whether a compiler would have no core to itself.
fn is_crowded() -> bool {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    RUNS.load(Relaxed) >= *CORES
}

/// The design for what `watch` has found steady, if that is at least this `share` of what it reads in `profile`.
fn specialise(
    general: &Compiled,
    watch: &Watch,
    profile: &Profile,
    cover: &[u64],
    share: f32,
) -> Option<Arc<Compiled>> {
    with_deep_stacks(1, || {
        let assumed = general.netlist.assumptions(|unit, var| watch.steady(general, unit, var));
        let found = jit_of(general).counters.share_of_reads(&general.netlist, &profile.counts, &assumed);
        (found >= share).then(|| Arc::new(general.specialised(assumed, cover)))
    })
}

enum Stage {
    Starting,
    Counting,
    Compiling(JoinHandle<Arc<Tuned>>),
    Running(Arc<Tuned>),
}

pub(crate) struct Tuner {
    /// The general design, or a specialised one.
    pub running: Arc<Compiled>,
    /// The count of clock events at which to act next.
    due: u64,
    stage: Stage,
    /// When the stage began, and at which clock event and cycle.
    since: (Instant, u64, u64),
    tuned_stretch: f32,
    /// Absent until the run has been watched.
    watch: Option<Watch>,
    /// How many more time steps the watch must see.
    pub looks: usize,
    specialising: Option<JoinHandle<Option<Arc<Compiled>>>>,
    /// Each attempt to specialise waits until the run is four times as old as the last one had to.
    attempts: i32,
    born: Instant,
    /// The earlier stretches of counting.
    tally: Tally,
}

impl Tuner {
    pub fn new(compiled: &Arc<Compiled>) -> Tuner {
        RUNS.fetch_add(1, Relaxed);
        Tuner {
            running: compiled.clone(),
            due: if compiled.jit.is_some() { INTERVAL } else { u64::MAX },
            stage: Stage::Starting,
            since: (Instant::now(), 0, 0),
            tuned_stretch: FIRST_TUNED,
            watch: None,
            looks: 0,
            specialising: None,
            attempts: 0,
            born: Instant::now(),
            tally: Tally::default(),
        }
    }

    #[inline]
    pub fn code(&self) -> Option<&Tuned> {
        if let Stage::Running(tuned) = &self.stage { Some(tuned) } else { None }
    }

    fn profile(&self, host: &Host) -> Profile {
        let events = (host.control.events - self.since.1).max(1);
        Profile::new(&self.running.netlist, &jit_of(&self.running).counters, &host.counts, events)
    }

    /// Between time steps.
    #[inline]
    pub fn attend(&mut self, state: &mut State, host: &mut Host) {
        if self.looks > 0 {
            self.looks -= 1;
            self.look(state, host);
        }
        if host.control.events >= self.due {
            self.act(state, host);
        }
    }

    pub fn look(&mut self, state: &State, host: &Host) {
        self.watch.iter_mut().for_each(|watch| watch.look(&host.compiled, state));
    }

    fn act(&mut self, state: &mut State, host: &mut Host) {
        let elapsed = time_since(self.since.0, host);
        self.due = host.control.events + INTERVAL;
        if let Some(thread) =
            self.specialising.take_if(|thread| thread.is_finished()).filter(|_| self.is_general(host))
        {
            match result_of(thread) {
                Some(special) => return self.try_specialised(special, state, host),
                None => (self.watch, self.attempts) = (None, NEVER),
            }
        }
        match &self.stage {
            // Code that was tuned for another run is likely to suit this one.
            Stage::Starting => match latest(&self.running) {
                Some(tuned) => self.enter(Stage::Running(tuned), host),
                None => self.generalise(state, host),
            },
            Stage::Counting if elapsed >= COUNTING => {
                let (running, profile) = (self.running.clone(), self.profile(host));
                match latest(&running).filter(|tuned| tuned.profile.is_like(&profile)) {
                    Some(tuned) => self.enter(Stage::Running(tuned), host),
                    None if elapsed < COUNTING_WHEN_CROWDED && is_crowded() => {
                        (self.due, self.looks) = (self.due + 16 * INTERVAL, 0)
                    }
                    None => {
                        let thread = std::thread::spawn(move || Tuned::compile(&running, profile));
                        self.enter(Stage::Compiling(thread), host);
                    }
                }
            }
            Stage::Compiling(thread) if thread.is_finished() => {
                if let Stage::Compiling(thread) = std::mem::replace(&mut self.stage, Stage::Counting) {
                    self.enter(Stage::Running(result_of(thread)), host);
                }
            }
            Stage::Running(_) if elapsed >= self.tuned_stretch => {
                self.tuned_stretch = LONGEST_TUNED.min(2.0 * self.tuned_stretch);
                self.count(self.running.clone(), state, host);
            }
            Stage::Running(tuned) => {
                self.looks = 0;
                if let Some(watch) = self.watch.as_ref().filter(|_| self.specialising.is_none())
                    && self.is_general(host)
                    && time_since(self.born, host) >= 4f32.powi(self.attempts)
                {
                    let (general, watch, tuned) = (self.running.clone(), watch.clone(), tuned.clone());
                    let cover = host.cover.clone();
                    let job =
                        move || specialise(&general, &watch, &tuned.profile, &cover, WORTH_SPECIALISING);
                    self.specialising = Some(std::thread::spawn(job));
                }
            }
            Stage::Counting | Stage::Compiling(_) => {}
        }
    }

    fn is_general(&self, host: &Host) -> bool {
        Arc::ptr_eq(&self.running, &host.compiled)
    }

    /// Something that it assumes may have changed while it was compiled.
    fn try_specialised(&mut self, special: Arc<Compiled>, state: &mut State, host: &mut Host) {
        self.attempts += 1;
        self.look(state, host);
        let is_steady =
            |unit, var| self.watch.as_ref().and_then(|watch| watch.steady(&host.compiled, unit, var));
        let mut assumed = special.assumed.iter().enumerate();
        let holds = assumed.all(|(unit, values)| values.keys().all(|&var| is_steady(unit, var).is_some()));
        if holds {
            self.count(special, state, host);
        }
    }

    /// Goes back to the general design, whose logic must then settle.
    #[cold]
    pub fn generalise(&mut self, state: &mut State, host: &mut Host) {
        host.control.misguessed = 0;
        self.count(host.compiled.clone(), state, host);
    }

    /// Begins to count `design`, with every cell awake.
    fn count(&mut self, design: Arc<Compiled>, state: &mut State, host: &mut Host) {
        self.enter(Stage::Counting, host);
        host.counts = jit_of(&design).counters.zeros();
        jit_of(&design).prepare(&design, state);
        self.running = design;
        let is_worth = self.attempts < NEVER
            && (!is_crowded() || time_since(self.born, host) >= SPECIALISING_WHEN_CROWDED);
        self.looks = 0;
        if is_worth {
            self.start_looking(state, host);
        }
    }

    fn start_looking(&mut self, state: &State, host: &Host) {
        if self.is_general(host) {
            self.watch.get_or_insert_with(|| Watch::new(&host.compiled, state));
            self.looks = Watch::affordable_looks(&host.compiled);
        }
    }

    fn enter(&mut self, stage: Stage, host: &mut Host) {
        self.tally = self.tally(host);
        host.counts.fill(0);
        (self.stage, self.since) = (stage, (Instant::now(), host.control.events, host.control.cycles));
    }

    /// All that has been counted.
    pub fn tally(&self, host: &Host) -> Tally {
        let Some(jit) = self.running.jit.as_ref().filter(|_| self.code().is_none()) else {
            return self.tally.clone();
        };
        let runs = jit.counters.cell_runs(&self.running.netlist, &host.counts);
        self.tally.with(runs, host.control.cycles - self.since.2)
    }

    /// Takes the next step at once: tunes the code, or, if that is done, specialises the design for all that
    /// has been steady since.
    pub fn tune_now(&mut self, state: &mut State, host: &mut Host) {
        let profile = self.profile(host);
        if self.code().is_none() {
            self.enter(Stage::Running(Tuned::compile(&self.running, profile)), host);
            self.start_looking(state, host);
        } else if self.is_general(host)
            && let Some(watch) = &self.watch
            && let Some(special) = specialise(&self.running, watch, &profile, &host.cover, 0.0)
        {
            self.try_specialised(special, state, host);
        }
    }
}

impl Drop for Tuner {
    fn drop(&mut self) {
        RUNS.fetch_sub(1, Relaxed);
    }
}
