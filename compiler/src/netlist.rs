//! The levelized netlist: what an engine runs.
//!
//! Unit 0 is the top, with every small or single instance inlined. Each other unit is a repeated module: one
//! body of code, and one block of state for each instance. Only the top touches another unit's variables.
//! Every statement here is blocking and none suspends; calls, checks and declarations are gone.

mod graph;
mod hierarchy;
mod levels;
mod loops;
mod print;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;
use warptick_dsl::{Span, limits};

pub(crate) use graph::{components, is_loop, logic_graph};
pub use hierarchy::{Hierarchy, Node, NodeId};
pub(crate) use levels::parts;

use crate::analysis::Footprint;
use crate::ir::{Block, Code, Design, Edge, Polled, Storage, VarId};
use crate::{Refusal, lower, opt};

/// The cells of a group share one word of activity flags.
pub const GROUP_CELLS: usize = 32;

#[derive(Clone, Debug)]
pub struct NetlistOptions {
    /// Without it nothing is shared, moved or dropped, as the reference engine wants.
    pub optimize: bool,
    pub observe: Observe,
    /// Fills uninitialised four-state variables from the run's seed.
    pub random_init: bool,
}

impl Default for NetlistOptions {
    fn default() -> Self {
        NetlistOptions { optimize: true, observe: Observe::Ports, random_init: false }
    }
}

/// Which signals must have their values in the state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Observe {
    /// The ports of the top module.
    #[default]
    Ports,
    All,
}

#[derive(Clone)]
pub struct Netlist {
    pub design: Arc<Design>,
    pub options: NetlistOptions,
    pub hierarchy: Hierarchy,
    pub units: Vec<Unit>,
    /// The top's names for variables of the other units.
    pub imports: BTreeMap<VarId, Home>,
    pub schedule: Schedule,
    /// Whether a thread waits for `#0`. It then runs between clocked cells and their updates, which are queued.
    pub has_zero_delay: bool,
    /// For each counter of coverage, the cover points that it stands for.
    pub counters: Vec<Vec<u32>>,
}

/// One instance's copy of a unit's variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Home {
    pub unit: usize,
    pub instance: usize,
    pub var: VarId,
}

#[derive(Clone, Default)]
pub struct Unit {
    pub name: String,
    /// For each instance, the node that a `SystemCall::origin` counts from.
    pub roots: Vec<NodeId>,
    pub code: Code,
    /// In the order in which they run: first the cells of the groups, then the routines.
    pub cells: Vec<Cell>,
    /// Runs of cells of one phase.
    pub groups: Vec<Range<usize>>,
    /// The clock and reset edges that `Role::Clocked` refers to.
    pub events: Vec<(Edge, VarId)>,
    /// For each instance and event, the top's variable that is 1 while the event waits to be handled.
    pub fired: Vec<Vec<VarId>>,
    /// Variables that were only another name for some other.
    pub aliases: FxHashMap<VarId, VarId>,
    /// Read from outside the unit's cells.
    pub observed: EntitySet<VarId>,
    /// Written from outside them.
    pub driven: EntitySet<VarId>,
    /// What a cell of logic keeps of its own last run, to save work. Writing it gives the cell no more to do.
    pub memos: EntitySet<VarId>,
    /// Large arrays that hold the difference from their random initial contents.
    pub scrambled: EntitySet<VarId>,
}

#[derive(Clone, Debug)]
pub struct Cell {
    pub role: Role,
    pub body: Block,
    pub span: Span,
    pub footprint: Footprint,
    /// Reads that wake the cell only while it is armed for their class.
    pub polled: Vec<(VarId, Polled)>,
    /// The length of the longest chain of logic before it.
    pub level: u32,
}

/// When a cell runs. Those up to `Sample` may be skipped while nothing that they read has changed; the others
/// are routines, which the scheduler calls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// Combinational. Only a `continuous` cell forms a loop by reading its own output.
    Logic {
        continuous: bool,
    },
    /// After the logic has settled: raises `Unit::fired` variables and wakes threads.
    Detector,
    /// When any of these entries of `Unit::events` has fired.
    Clocked(Vec<u32>),
    Postponed,
    Sample,
    Initializer,
    Thread {
        /// It starts before the other threads, so that it sees their events of time 0.
        always: bool,
        clock: Option<Clock>,
    },
    /// Lands the non-blocking assignments that were deferred under this number.
    Applier(u32),
    Final,
}

/// In `state`, a thread only inverts `var` and waits `half_period` ticks, for ever.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clock {
    pub var: VarId,
    pub half_period: u64,
    pub state: u32,
}

/// The order of the groups in each phase.
#[derive(Clone, Debug, Default)]
pub struct Schedule {
    pub logic: Vec<Step>,
    pub detectors: Vec<Step>,
    pub clocked: Vec<Step>,
    pub postponed: Vec<Step>,
    pub sample: Vec<Step>,
}

#[derive(Clone, Debug)]
pub enum Step {
    /// These groups, each in all the instances of the unit.
    Run { unit: usize, groups: Range<usize> },
    /// Until nothing changes: logic that forms a loop of words, though not of bits, with a place on it.
    Settle(Vec<Step>, Span),
}

impl Cell {
    pub(crate) fn new(role: Role, body: Block, span: Span) -> Cell {
        Cell { role, body, span, footprint: Footprint::default(), polled: Vec::new(), level: 0 }
    }

    pub fn is_logic(&self) -> bool {
        matches!(self.role, Role::Logic { .. })
    }

    pub fn is_clocked(&self) -> bool {
        matches!(self.role, Role::Clocked(_))
    }

    pub(crate) fn analyse(&mut self, code: &Code) {
        self.footprint = Footprint::of(code, &self.body);
    }
}

impl Unit {
    /// Brings every cell's footprint up to date.
    pub(crate) fn analyse(&mut self) {
        self.cells.iter_mut().for_each(|cell| cell.analyse(&self.code));
    }

    /// The cells that are in a group.
    pub fn grouped(&self) -> &[Cell] {
        &self.cells[..self.groups.last().map_or(0, |group| group.end)]
    }

    /// The cells that are in no group, with their indices.
    pub fn routines(&self) -> impl Iterator<Item = (usize, &Cell)> {
        self.cells.iter().enumerate().skip(self.grouped().len())
    }

    pub fn canonical(&self, var: VarId) -> VarId {
        *self.aliases.get(&var).unwrap_or(&var)
    }
}

/// Runs `job`, and whatever it does in parallel, on threads with stack enough for the deepest legal nesting.
/// A count of 0 `threads` means one for each core.
pub fn with_deep_stacks<T: Send>(threads: usize, job: impl FnOnce() -> T + Send) -> T {
    // A pool for each job, so that the caller's own pool never lends a waiting thread to other work.
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(limits::STACK_BYTES)
        .build()
        .expect("threads can start");
    std::thread::scope(|scope| scope.spawn(|| pool.install(job)).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl Netlist {
    pub fn build(design: Arc<Design>, options: &NetlistOptions) -> Result<Netlist, Refusal> {
        let build = || {
            let mut netlist = lower::lower(design.clone(), options)?;
            loops::refuse_loops(&netlist)?;
            match options.optimize {
                true => opt::optimize(&mut netlist),
                false => netlist.units.iter_mut().for_each(lower::defer_all),
            }
            levels::levelize(&mut netlist);
            Ok(netlist)
        };
        with_deep_stacks(0, build)
            .map_err(|error| Refusal { sources: design.sources.clone(), diagnostics: vec![error] })
    }

    /// The hits of each of the design's cover points, given the values of the `counters`.
    pub fn hits(&self, counts: &[u64]) -> Vec<u64> {
        let mut hits = vec![0; self.design.cover_points.len()];
        for (points, count) in self.counters.iter().zip(counts) {
            points.iter().for_each(|&point| hits[point as usize] += count);
        }
        hits
    }

    /// Where a unit's variable lives, for one of its instances.
    pub fn home(&self, unit: usize, instance: usize, var: VarId) -> Home {
        self.imports.get(&var).filter(|_| unit == 0).copied().unwrap_or(Home { unit, instance, var })
    }

    /// Where a variable of a node's module lives, if the state holds its value.
    pub fn home_of_signal(&self, node: NodeId, var: VarId) -> Option<Home> {
        let node = &self.hierarchy.nodes[node];
        let unit = &self.units[node.unit];
        let var = unit.canonical(VarId::from_u32(node.first_var + var.as_u32()));
        let held = unit.observed.contains(var) && unit.code.vars[var].storage == Storage::Static;
        (held && !unit.scrambled.contains(var)).then(|| self.home(node.unit, node.instance, var))
    }
}
