//! A scenario's applications, checked against one GPU and ready to run: grids sized, addresses laid out, traces imported.

mod image;
mod parameters;

use std::path::Path;
use std::sync::Arc;

use sha2::{Digest, Sha256};
pub use warptick_hw::Parameters;
use warptick_hw::Rtl;

pub(crate) use self::image::{Goal, Image};
use crate::instruction::{Instruction, LINE_BYTES, WARP_THREADS};
use crate::kernel::{Layout, MAX_BLOCKS, Program, mix};
use crate::trace::Trace;
use crate::{App, Arrivals, Error, Kernel, Launch, Result, Scenario, Work};

/// `gpu_pkg::MaxApps`.
pub const MAX_APPS: usize = 8;
/// `cycle_t` has 40 bits.
const LAST_CYCLE: u64 = 1 << 39;
const DEFAULT_MAX_CYCLES: u64 = 10_000_000;
const DEFAULT_CYCLES_FOR_TRACED_INSTRUCTION: u64 = 100;
/// Poisson arrivals with no count repeat after this many.
const POISSON_GAPS: u32 = 16384;
const MAX_CONTEXT_LINES: u32 = 4095;

/// A scenario that is ready to run.
#[derive(Clone, Debug)]
pub struct Workload {
    /// What it was made from.
    pub scenario: Scenario,
    /// The preset's parameters, with the scenario's overrides.
    pub parameters: Parameters,
    /// One for each of the scenario's applications.
    pub apps: Vec<Process>,
    /// The cycle limit in force.
    pub max_cycles: u64,
    /// Doubts about the input that do not stop the run.
    pub warnings: Vec<String>,
}

/// An application that is ready to run.
#[derive(Clone, Debug)]
pub struct Process {
    /// As the scenario gives it.
    pub app: App,
    /// The kernels of one request, in order.
    pub grids: Vec<Grid>,
    /// Cycles from each arrival to the next, repeated as needed. Empty if each request follows the last.
    pub(crate) gaps: Vec<u32>,
}

/// One kernel, described or traced.
#[derive(Clone, Debug)]
pub struct Grid {
    /// The kernel's name.
    pub name: String,
    /// Blocks in the grid.
    pub blocks: u32,
    /// Warps in a block.
    pub warps: u32,
    /// Registers for a whole block.
    pub registers: u32,
    /// Shared memory for a block.
    pub shared_bytes: u32,
    /// Lines that a context switch moves for a block.
    pub context_lines: u32,
    /// Host cycles before each launch.
    pub gap: u32,
    /// Launches in a row.
    pub repeat: u32,
    code: Code,
}

#[derive(Clone, Debug)]
enum Code {
    Described(Arc<Program>),
    /// With the kernel's place in the trace's list.
    Traced(Arc<Trace>, usize),
}

impl Grid {
    /// Visits each instruction of one warp in order, with the lines it touches, for as long as `visit` gives true.
    pub fn walk(
        &self,
        block: u32,
        warp: u32,
        mut visit: impl FnMut(Instruction, &[u32]) -> bool,
    ) -> Result<()> {
        match &self.code {
            Code::Described(program) => program.walk(block, warp, &mut visit),
            Code::Traced(trace, kernel) => {
                trace.walk(
                    trace.kernels[*kernel].index + u64::from(block) * u64::from(self.warps) + u64::from(warp),
                    &mut visit,
                )?;
            }
        }
        Ok(())
    }

    /// Whether its blocks never end.
    pub fn is_endless(&self) -> bool {
        matches!(&self.code, Code::Described(program) if program.endless)
    }

    /// How many of its blocks one SM holds.
    pub fn blocks_per_sm(&self, parameters: &Parameters) -> u32 {
        blocks_per_sm(needs(self.warps, self.registers, self.shared_bytes), parameters)
    }

    /// Whether it has a block for every place on the GPU.
    pub fn fills_the_gpu(&self, parameters: &Parameters) -> bool {
        i64::from(self.blocks) >= i64::from(self.blocks_per_sm(parameters)) * parameters["num_sms"]
    }

    /// The cycles of its longest wait for host I/O.
    pub fn longest_wait(&self) -> u32 {
        if let Code::Described(program) = &self.code { program.longest_wait } else { 0 }
    }

    fn traced_instructions(&self) -> u64 {
        match &self.code {
            Code::Described(_) => 0,
            Code::Traced(trace, kernel) => trace.kernels[*kernel].instructions * u64::from(self.repeat),
        }
    }
}

/// For each resource of an SM: its key in a kernel's table, its parameter, and what a block needs.
type Needs = [(&'static str, &'static str, u32); 4];

fn blocks_per_sm(needs: Needs, parameters: &Parameters) -> u32 {
    needs
        .into_iter()
        .filter_map(|(_, name, needed)| (parameters[name] as u32).checked_div(needed))
        .min()
        .unwrap_or(0)
}

fn needs(warps: u32, registers: u32, shared_bytes: u32) -> Needs {
    [
        ("blocks", "num_blocks", 1),
        ("threads", "num_warps", warps),
        ("registers", "num_registers", registers),
        ("shared", "shared_bytes", shared_bytes),
    ]
}

impl Process {
    /// Whether its first request never completes.
    pub fn is_endless(&self) -> bool {
        self.grids.iter().any(Grid::is_endless)
    }

    /// The requests that it must complete.
    pub fn owed(&self) -> u32 {
        if self.is_endless() { 0 } else { self.app.requests.unwrap_or(1) }
    }

    /// The requests after which no more arrive.
    pub(crate) fn request_limit(&self) -> Option<u32> {
        match self.app.arrivals {
            Arrivals::Restart => None,
            Arrivals::Once => Some(self.owed().max(1)),
            Arrivals::Periodic(_) | Arrivals::Poisson(_) => self.app.requests,
        }
    }

    /// Whether completing what it owes is a reason to end the run.
    fn bounds_the_run(&self) -> bool {
        !self.is_endless() && (self.gaps.is_empty() || self.app.requests.is_some())
    }
}

/// Gives the trace at a path, imported.
type Import<'a> = &'a dyn Fn(&Path) -> Result<Arc<Trace>>;

impl Workload {
    pub(crate) fn new(scenario: &Scenario, rtl: &Rtl, import: Import) -> Result<Self> {
        let (preset, parameters) = parameters::resolve(scenario, rtl)?;
        Builder { scenario, preset, parameters, import }.build()
    }
}

/// What a workload needs to know beyond its scenario.
struct Builder<'a> {
    scenario: &'a Scenario,
    preset: Parameters,
    parameters: Parameters,
    import: Import<'a>,
}

impl Builder<'_> {
    fn build(self) -> Result<Workload> {
        let scenario = self.scenario;
        let place = &scenario.place;
        if scenario.apps.is_empty() {
            return Err(place
                .refuse("the scenario has no application")
                .help("add `[[app]]` and `kernels = [\"stream\"]`"));
        } else if let Some(extra) = scenario.apps.get(MAX_APPS) {
            return Err(extra.place.refuse(format!("the GPU runs at most {MAX_APPS} applications")));
        }
        place.check("context_scale", scenario.context_scale, 1..=1 << 16)?;
        place.check("max_cycles", scenario.max_cycles.unwrap_or(1), 1..=LAST_CYCLE)?;
        let mut warnings = Vec::new();
        let apps: Vec<Process> =
            scenario.apps.iter().map(|app| self.process(app, &mut warnings)).collect::<Result<_>>()?;
        let max_cycles = match scenario.max_cycles {
            Some(limit) => limit,
            None if !apps.iter().any(Process::bounds_the_run) => {
                return Err(place.refuse("nothing ends this run").help(
                    "set `max_cycles`, or give a periodic or Poisson application a number of `requests`",
                ));
            }
            None if apps.len() == 1 => LAST_CYCLE,
            None => {
                let traced: u64 =
                    apps.iter().flat_map(|process| &process.grids).map(Grid::traced_instructions).sum();
                (DEFAULT_MAX_CYCLES + DEFAULT_CYCLES_FOR_TRACED_INSTRUCTION * traced).min(LAST_CYCLE)
            }
        };
        for app in &scenario.apps {
            app.place.check("start", app.start, 0..=max_cycles - 1)?;
        }
        Ok(Workload { scenario: scenario.clone(), parameters: self.parameters, apps, max_cycles, warnings })
    }

    fn process(&self, app: &App, warnings: &mut Vec<String>) -> Result<Process> {
        app.check()?;
        app.place.check("sms", app.sms.into(), 0..=self.parameters["num_sms"])?;
        app.place.check("yield_blocks", app.yield_blocks.into(), 0..=self.parameters["num_blocks"])?;
        // Seeded by name, an application does the same work alone and in any mix.
        let digest = Sha256::digest(format!("{} {}", self.scenario.seed, app.name));
        let seed = u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]]);
        let mut layout = Layout::new(seed);
        let mut grids = Vec::new();
        for launch in &app.kernels {
            match &launch.work {
                Work::Kernel(kernel) => grids.push(self.described(kernel, launch, &mut layout)?),
                Work::Trace(path) => {
                    let trace =
                        (self.import)(path).map_err(|error| launch.place.key("trace").locate(error))?;
                    warnings.extend(trace.warnings.iter().cloned());
                    grids.extend(self.traced(&trace, launch)?);
                }
            }
        }
        let gaps = match app.arrivals {
            Arrivals::Restart | Arrivals::Once => Vec::new(),
            Arrivals::Periodic(period) => vec![period],
            Arrivals::Poisson(mean) => {
                let gap =
                    |index| -f64::from(mean) * ((f64::from(mix(!seed, index)) + 0.5) / 2f64.powi(32)).ln();
                (0..app.requests.unwrap_or(POISSON_GAPS))
                    .map(|index| (gap(index).round() as u32).max(1))
                    .collect()
            }
        };
        Ok(Process { app: app.clone(), grids, gaps })
    }

    fn described(&self, kernel: &Kernel, launch: &Launch, layout: &mut Layout) -> Result<Grid> {
        kernel.check()?;
        let warps = kernel.threads.div_ceil(WARP_THREADS);
        let needs = needs(warps, kernel.registers * warps * WARP_THREADS, kernel.shared);
        self.check_fit(&kernel.name, needs)
            .map_err(|(key, error)| kernel.place.key(key).or(&launch.place).locate(error))?;
        let wave = i64::from(blocks_per_sm(needs, &self.preset).max(1)) * self.preset["num_sms"];
        let blocks = kernel
            .blocks
            .unwrap_or(((kernel.waves.unwrap_or(1.0) * wave as f64).round() as u32).clamp(1, MAX_BLOCKS));
        Ok(self.grid(
            &kernel.name,
            blocks,
            needs,
            launch,
            Code::Described(Arc::new(Program::new(kernel, blocks, layout)?)),
        ))
    }

    fn traced(&self, trace: &Arc<Trace>, launch: &Launch) -> Result<Vec<Grid>> {
        let mut grids = Vec::new();
        for (index, kernel) in trace.kernels.iter().enumerate() {
            let needs = needs(
                kernel.warps,
                kernel.registers.saturating_mul(kernel.warps * WARP_THREADS),
                kernel.shared_bytes,
            );
            self.check_fit(&kernel.name, needs)
                .map_err(|(_, error)| launch.place.key("trace").locate(error))?;
            grids.push(self.grid(
                &kernel.name,
                kernel.blocks,
                needs,
                launch,
                Code::Traced(trace.clone(), index),
            ));
        }
        // A list repeats as a whole.
        if grids.len() > 1 && launch.repeat > 1 {
            launch.place.check("repeat", launch.repeat as usize, 1..=((1 << 20) / grids.len()).max(1))?;
            let once: Vec<Grid> = grids.into_iter().map(|grid| Grid { repeat: 1, ..grid }).collect();
            grids = (0..launch.repeat).flat_map(|_| once.clone()).collect();
        }
        Ok(grids)
    }

    fn check_fit(&self, kernel: &str, needs: Needs) -> Result<(), (&'static str, Error)> {
        let Some((key, parameter, needed)) =
            needs.into_iter().find(|(_, name, needed)| i64::from(*needed) > self.parameters[*name])
        else {
            return Ok(());
        };
        let what = parameter.trim_start_matches("num_").replace('_', " ");
        let message = format!(
            "kernel `{kernel}` cannot run: a block needs {needed} {what}, but an SM has {}",
            self.parameters[parameter]
        );
        Err((
            key,
            Error::refused(message)
                .help(format!("choose a larger preset, or raise `{parameter}` under `[parameters]`")),
        ))
    }

    fn grid(&self, name: &str, blocks: u32, needs: Needs, launch: &Launch, code: Code) -> Grid {
        let [_, warps, registers, shared_bytes] = needs.map(|(_, _, needed)| needed);
        let context_lines = (4 * registers + shared_bytes)
            .div_ceil(LINE_BYTES * self.scenario.context_scale)
            .min(MAX_CONTEXT_LINES);
        Grid {
            name: name.to_owned(),
            blocks,
            warps,
            registers,
            shared_bytes,
            context_lines,
            gap: launch.gap,
            repeat: launch.repeat,
            code,
        }
    }
}
