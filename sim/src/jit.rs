//! The machine-code engine.
//!
//! Each group of cells and each routine becomes one function, shared by all the instances of its unit, and
//! the functions are compiled in parallel. A cell runs only if its flag is up, and a store that changes a
//! variable raises the flags of its readers.

mod builder;
mod clock_tree;
mod dispatch;
mod exprs;
mod groups;
mod memory;
mod native;
mod profile;
mod scatter;
mod stmts;
mod time_steps;
mod tuning;
mod vectors;
mod wakeups;
mod watch;
mod ways;
mod wide;

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{UserExternalName, UserFuncName};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_entity::SecondaryMap;
use cranelift_frontend::FunctionBuilderContext;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Linkage, Module, ModuleReloc, default_libcall_names};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use warptick_compiler::ir::{Storage, Var, VarId};
use warptick_compiler::netlist::Role;

pub(crate) use tuning::{Tuned, Tuner};
pub(crate) use wakeups::Wakeups;

use crate::host::Host;
use crate::program::Compiled;
use crate::state::State;
use crate::threads::Routine;
use builder::Builder;
use native::{Code, Kept};
use profile::{Counters, Profile};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Phase {
    /// Logic, then detectors.
    Settle,
    Clock,
    /// Postponed cells, then samples.
    Close,
    Sample,
}

/// Where machine code for whole time steps gave up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spun {
    Closed,
    Settled,
    Clocked,
}

const SPUN: [Spun; 3] = [Spun::Closed, Spun::Settled, Spun::Clocked];

/// What one function does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Job {
    Phase(Phase),
    /// A time step in which no thread is ready.
    Step,
    Group {
        unit: usize,
        group: usize,
    },
    Routine {
        unit: usize,
        cell: usize,
    },
    /// The loop of the clock that this cell of the top drives.
    Spin {
        cell: usize,
    },
}

const PHASES: [Phase; 4] = [Phase::Settle, Phase::Clock, Phase::Close, Phase::Sample];

/// What the builders of all functions share.
struct Plan<'a> {
    compiled: &'a Compiled,
    wakeups: &'a Wakeups,
    counters: &'a Counters,
    isa: OwnedTargetIsa,
    /// The first functions are those of the `PHASES`, and `Job::Step`.
    functions: FxHashMap<Job, usize>,
    /// Present for tuned code, which serves only clock events and the settling right after them.
    profile: Option<&'a Profile>,
}

pub(crate) struct Jit {
    code: Code,
    wakeups: Wakeups,
    /// By unit and cell: the function of a routine, and that of its clock loop.
    routines: Vec<Vec<[usize; 2]>>,
    functions: FxHashMap<Job, usize>,
    closes: bool,
    compile_time: Duration,
    pub counters: Counters,
    latest: Mutex<Option<Arc<Tuned>>>,
    /// The flags that each input of the top raises.
    inputs: SecondaryMap<VarId, Vec<(usize, u32)>>,
    assumed_inputs: SecondaryMap<VarId, bool>,
    /// For each cell of the top that drives a clock, the observed bytes that a toggle with no event can change.
    pub toggled: Vec<Option<Range<usize>>>,
    pub code_bytes: Vec<usize>,
}

/// Locals of one word live in registers.
pub(crate) fn is_in_state(var: &Var) -> bool {
    var.storage != Storage::Local || var.len.is_some() || var.width > 64
}

fn host_isa() -> OwnedTargetIsa {
    let mut flags = settings::builder();
    let verify = if cfg!(test) { "true" } else { "false" };
    let chosen = [
        // Cranelift's optimiser moves each operation to its last use, which makes nearly all of them spill.
        ("opt_level", "none"),
        ("enable_verifier", verify),
        ("is_pic", "false"),
        ("unwind_info", "false"),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
    ];
    chosen.into_iter().for_each(|(name, value)| flags.set(name, value).expect("a setting of this Cranelift"));
    let isa = cranelift_native::builder().expect("Cranelift supports this machine");
    isa.finish(settings::Flags::new(flags)).expect("the settings suit this machine")
}

/// The functions that Rust calls in either code come first, so they have the same numbers in both.
fn jobs(compiled: &Compiled, tuned: bool) -> Vec<Job> {
    let units = &compiled.netlist.units;
    let mut jobs = Vec::from(PHASES.map(Job::Phase));
    jobs.push(Job::Step);
    let clocks =
        units[0].routines().filter(|(_, cell)| matches!(cell.role, Role::Thread { clock: Some(_), .. }));
    jobs.extend(clocks.map(|(cell, _)| Job::Spin { cell }));
    for (unit, contents) in units.iter().enumerate() {
        jobs.extend((0..contents.groups.len()).map(|group| Job::Group { unit, group }));
        jobs.extend(contents.routines().filter(|_| !tuned).map(|(cell, _)| Job::Routine { unit, cell }));
    }
    jobs
}

impl Job {
    fn unit(self) -> usize {
        match self {
            Job::Group { unit, .. } | Job::Routine { unit, .. } => unit,
            Job::Phase(_) | Job::Step | Job::Spin { .. } => 0,
        }
    }

    /// For `perf`.
    fn name(self, compiled: &Compiled) -> String {
        let unit = &compiled.netlist.units[self.unit()];
        let what = match self {
            Job::Phase(phase) => format!("{phase:?}").to_lowercase(),
            Job::Step => "step".into(),
            Job::Group { group, .. } => {
                format!("cells_{}_to_{}", unit.groups[group].start, unit.groups[group].end - 1)
            }
            Job::Routine { cell, .. } => format!("cell_{cell}"),
            Job::Spin { cell } => format!("clock_loop_{cell}"),
        };
        format!("unit_{}_{}_{what}", self.unit(), unit.name)
    }
}

struct Function {
    bytes: Vec<u8>,
    relocations: Vec<ModuleReloc>,
    kept: Kept,
}

impl Plan<'_> {
    fn compile(
        &self,
        job: Job,
        context: &mut cranelift_codegen::Context,
        scratch: &mut FunctionBuilderContext,
    ) -> Function {
        context.clear();
        let id = FuncId::from_u32(self.functions[&job] as u32);
        context.func.name = UserFuncName::User(UserExternalName::new(0, id.as_u32()));
        let mut builder = Builder::new(self, job.unit(), &mut context.func, scratch);
        let result = match job {
            Job::Phase(phase) => builder.phase(phase),
            Job::Step => Some(builder.step()),
            Job::Spin { cell } => Some(builder.spin(cell)),
            Job::Group { group, .. } => builder.group_function(group),
            Job::Routine { cell, .. } => builder.routine(cell),
        };
        let kept = builder.finish(result);
        context.compile(&*self.isa, &mut ControlPlane::default()).expect("the generated code is valid");
        let code = context.compiled_code().expect("just compiled");
        let relocations =
            code.buffer.relocs().iter().map(|at| ModuleReloc::from_mach_reloc(at, &context.func, id));
        Function { bytes: code.code_buffer().to_vec(), relocations: relocations.collect(), kept }
    }
}

impl<'a> Plan<'a> {
    fn new(
        compiled: &'a Compiled,
        wakeups: &'a Wakeups,
        counters: &'a Counters,
        profile: Option<&'a Profile>,
    ) -> Plan<'a> {
        let functions = jobs(compiled, profile.is_some()).into_iter().zip(0..).collect();
        Plan { compiled, wakeups, isa: host_isa(), functions, counters, profile }
    }

    /// The code, and how many bytes of it each unit has.
    fn build(&self) -> (Code, Vec<usize>) {
        let (compiled, jobs) = (self.compiled, jobs(self.compiled, self.profile.is_some()));
        let scratch = || (cranelift_codegen::Context::new(), FunctionBuilderContext::new());
        let built = jobs.iter().enumerate().par_bridge();
        let built = built
            .map_init(scratch, |(context, scratch), (at, &job)| (at, self.compile(job, context, scratch)));
        let mut built: Vec<_> = built.collect();
        built.sort_by_key(|function| function.0);

        let mut module = JITModule::new(JITBuilder::with_isa(self.isa.clone(), default_libcall_names()));
        let suffix = if self.profile.is_some() { "_tuned" } else { "" };
        let declare = |job: &Job| {
            module
                .declare_function(
                    &(job.name(compiled) + suffix),
                    Linkage::Local,
                    &builder::signature(&*self.isa),
                )
                .expect("a new name")
        };
        let ids: Vec<_> = jobs.iter().map(declare).collect();
        let (mut code_bytes, mut kept) = (vec![0; compiled.netlist.units.len()], Vec::new());
        for (at, mut function) in built {
            module
                .define_function_bytes(ids[at], 32, &function.bytes, &function.relocations)
                .expect("there is memory for code");
            code_bytes[jobs[at].unit()] += function.bytes.len();
            kept.append(&mut function.kept);
        }
        (Code::new(module, &ids, kept, compiled.layout.size), code_bytes)
    }

    fn busy_cells(&self, unit: usize, group: usize) -> u32 {
        self.profile.map_or(0, |profile| profile.busy[unit][group])
    }
}

impl Jit {
    pub fn new(compiled: &Compiled, wakeups: Wakeups) -> Jit {
        let (netlist, start) = (&compiled.netlist, Instant::now());
        let counters = Counters::new(netlist);
        let plan = Plan::new(compiled, &wakeups, &counters, None);
        let (code, code_bytes) = plan.build();
        let function = |job| plan.functions.get(&job).copied().unwrap_or(usize::MAX);
        let routines = netlist.units.iter().enumerate().map(|(unit, contents)| {
            (0..contents.cells.len())
                .map(|cell| [Job::Routine { unit, cell }, Job::Spin { cell }].map(function))
                .collect()
        });
        let inputs = netlist.units[0].driven.iter().filter(|var| !netlist.imports.contains_key(var));
        Jit {
            code,
            compile_time: start.elapsed(),
            routines: routines.collect(),
            closes: !netlist.schedule.postponed.is_empty() || !netlist.schedule.sample.is_empty(),
            inputs: inputs.map(|var| (var, wakeups.flags_of_input(compiled, var))).collect(),
            assumed_inputs: compiled
                .assumed
                .iter()
                .take(1)
                .flat_map(|top| top.keys().map(|&var| (var, true)))
                .collect(),
            toggled: netlist.units[0]
                .cells
                .iter()
                .map(|cell| clock_tree::observed_bytes(compiled, cell))
                .collect(),
            code_bytes,
            functions: plan.functions,
            wakeups,
            counters,
            latest: Mutex::default(),
        }
    }

    /// Tells each instance whom its outputs wake, and wakes every cell.
    pub fn prepare(&self, compiled: &Compiled, state: &mut State) {
        self.wakeups.link_outputs(compiled, state);
        for (unit, layout) in compiled.netlist.units.iter().zip(&compiled.layout.units) {
            for base in (0..unit.roots.len()).map(|instance| layout.base(instance)) {
                for (group, cells) in unit.groups.iter().enumerate() {
                    state.write_word(base + layout.flags(group), 4, (1 << cells.len()) - 1);
                }
            }
        }
    }

    #[inline]
    pub fn run(&self, compiled: &Compiled, routine: Routine, state: &mut State, host: &mut Host) {
        let base = compiled.layout.units[routine.unit as usize].base(routine.instance as usize);
        self.code.call(self.routines[routine.unit as usize][routine.cell as usize][0], state, base, host, 0);
    }

    #[inline]
    pub fn phase(&self, phase: Phase, tuned: Option<&Tuned>, state: &mut State, host: &mut Host) -> bool {
        let code = tuned.map_or(&self.code, |tuned| &tuned.code);
        (phase != Phase::Close || self.closes) && code.call(phase as usize, state, 0, host, 0) != 0
    }

    #[inline]
    pub fn step(&self, tuned: Option<&Tuned>, state: &mut State, host: &mut Host) -> Spun {
        SPUN[tuned.map_or(&self.code, |tuned| &tuned.code).call(PHASES.len(), state, 0, host, 0) as usize]
    }

    /// Toggles a clock now, and then at each half period before `end`.
    #[inline]
    pub fn spin(
        &self,
        clock: Routine,
        end: u64,
        tuned: Option<&Tuned>,
        state: &mut State,
        host: &mut Host,
    ) -> Spun {
        let code = tuned.map_or(&self.code, |tuned| &tuned.code);
        SPUN[code.call(self.routines[0][clock.cell as usize][1], state, 0, host, end) as usize]
    }

    #[inline]
    pub fn wake(&self, input: VarId, state: &mut State, host: &mut Host) {
        host.control.misguessed |= u64::from(self.assumed_inputs[input]);
        for &(flags, cells) in &self.inputs[input] {
            state.raise(flags, cells);
        }
    }
}
