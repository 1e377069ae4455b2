//! A design that is ready to run, any number of times and on any number of threads at once.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use warptick_compiler::ir::{Design, Edge};
use warptick_compiler::netlist::{Role, with_deep_stacks};
use warptick_compiler::{
    Assumptions, Diagnostic, ElabOptions, Netlist, NetlistOptions, Observe, Refusal, Sources, elaborate,
};

use crate::jit::{self, Jit, Wakeups};
use crate::layout::Layout;
use crate::simulation::{Outcome, RunOptions, Simulation};
use crate::state::State;

/// A loop of words that has not settled after this many passes never will.
pub(crate) const MAX_SETTLING_PASSES: u32 = 100_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    /// Optimised machine code.
    #[default]
    Jit,
    /// A plain interpreter of the netlist before optimisation.
    Reference,
}

impl Engine {
    pub const ALL: [Engine; 2] = [Engine::Jit, Engine::Reference];
}

#[derive(Clone, Debug, Default)]
pub struct BuildOptions {
    pub engine: Engine,
    pub observe: Observe,
    pub random_init: bool,
    /// Asks for `Outcome::activity`.
    pub profile: bool,
}

#[derive(Clone)]
pub struct Program(pub(crate) Arc<Compiled>);

pub(crate) struct Compiled {
    pub netlist: Netlist,
    pub layout: Layout,
    /// Absent for the reference engine.
    pub jit: Option<Jit>,
    pub options: BuildOptions,
    /// Where the flags of all clock events lie, and those of rising edges.
    pub fired: Vec<usize>,
    pub rising: Vec<usize>,
    /// For each unit, the cell of each applier that the optimiser kept.
    pub appliers: Vec<FxHashMap<u32, u32>>,
    /// Empty unless this design is a specialised one.
    pub assumed: Assumptions,
    stages: [Duration; 2],
    observable: OnceLock<Result<Program, Diagnostic>>,
}

impl Compiled {
    /// Machine code for a specialised copy of the netlist, which works on the same state.
    pub fn specialised(&self, assumed: Assumptions, cover: &[u64]) -> Compiled {
        let mut special = Compiled {
            netlist: self.netlist.specialised(&assumed, cover),
            assumed,
            jit: None,
            layout: self.layout.clone(),
            options: self.options.clone(),
            fired: self.fired.clone(),
            rising: self.rising.clone(),
            appliers: self.appliers.clone(),
            observable: OnceLock::new(),
            ..*self
        };
        special.jit = Some(Jit::new(&special, Wakeups::new(&special.netlist)));
        special
    }
}

impl Program {
    pub fn compile(
        sources: &Sources,
        elab: &ElabOptions,
        options: &BuildOptions,
    ) -> Result<Program, Refusal> {
        Program::build(Arc::new(elaborate(sources, elab)?), options)
    }

    pub fn build(design: Arc<Design>, options: &BuildOptions) -> Result<Program, Refusal> {
        let start = Instant::now();
        let BuildOptions { engine, observe, random_init, .. } = *options;
        let netlist = Netlist::build(
            design,
            &NetlistOptions { optimize: engine == Engine::Jit, observe, random_init },
        )?;
        let lowered = start.elapsed();

        let wakeups = (engine == Engine::Jit).then(|| Wakeups::new(&netlist));
        let layout = match &wakeups {
            Some(wakeups) => Layout::new(&netlist, |unit| wakeups.spare_bytes(unit), jit::is_in_state),
            None => Layout::new(&netlist, |_| 0, |_| true),
        };
        let layout = layout
            .and_then(|layout| State::check_room(&layout).map(|()| layout))
            .map_err(|error| Refusal { sources: netlist.design.sources.clone(), diagnostics: vec![error] })?;
        let flags = |wanted: fn(Edge) -> bool| {
            let events = netlist
                .units
                .iter()
                .flat_map(|unit| unit.fired.iter().flat_map(|flags| unit.events.iter().zip(flags)));
            let mut flags: Vec<_> = events
                .filter(|(event, _)| wanted(event.0))
                .filter_map(|(_, &flag)| layout.units[0].offset(flag))
                .collect();
            flags.sort_unstable();
            flags.dedup();
            flags
        };
        let appliers = netlist.units.iter().map(|unit| {
            let numbered = unit.routines().filter_map(|(at, cell)| {
                if let Role::Applier(number) = cell.role { Some((number, at as u32)) } else { None }
            });
            numbered.collect()
        });
        let mut compiled = Compiled {
            fired: flags(|_| true),
            rising: flags(|edge| edge == Edge::Rising),
            appliers: appliers.collect(),
            netlist,
            layout,
            jit: None,
            options: options.clone(),
            assumed: Assumptions::new(),
            stages: [lowered; 2],
            observable: OnceLock::new(),
        };
        compiled.jit = wakeups.map(|wakeups| with_deep_stacks(0, || Jit::new(&compiled, wakeups)));
        compiled.stages[1] = start.elapsed() - lowered;
        Ok(Program(Arc::new(compiled)))
    }

    pub fn design(&self) -> &Arc<Design> {
        &self.0.netlist.design
    }

    pub fn netlist(&self) -> &Netlist {
        &self.0.netlist
    }

    /// Runs time 0.
    pub fn start(&self, options: RunOptions) -> Simulation {
        Simulation::start(self, options)
    }

    /// Runs until the design finishes or has nothing left to do.
    pub fn run(&self, options: RunOptions) -> Outcome {
        let mut simulation = self.start(options);
        simulation.run_to_end();
        simulation.finish()
    }

    /// The same design with every signal observed. It is built when first asked for.
    pub(crate) fn observable(&self) -> Result<Program, Diagnostic> {
        if self.0.options.observe == Observe::All {
            return Ok(self.clone());
        }
        let options = BuildOptions { observe: Observe::All, ..self.0.options };
        let build = || {
            Program::build(self.design().clone(), &options)
                .map_err(|mut refusal| refusal.diagnostics.remove(0))
        };
        self.0.observable.get_or_init(build).clone()
    }

    /// How long the stages after elaboration took, and how much code each unit has for how many instances.
    pub fn report(&self) -> String {
        let Compiled { netlist, jit, layout, stages, .. } = &*self.0;
        let [lowering, coding] = stages.map(|stage| stage.as_secs_f64() * 1e3);
        let mut text = format!("netlist: {lowering:.1} ms\nmachine code: {coding:.1} ms\n");
        for (number, unit) in netlist.units.iter().enumerate() {
            let code = jit.as_ref().map_or("no machine code".into(), |jit| {
                format!("1 copy of its code ({} bytes)", jit.code_bytes[number])
            });
            let (cells, instances, state) = (unit.cells.len(), unit.roots.len(), layout.units[number].stride);
            let plural = if instances == 1 { "" } else { "s" };
            text += &format!(
                "unit {}: {instances} instance{plural}, {code}, {cells} cells, {state} bytes of state each\n",
                unit.name
            );
        }
        text
    }
}
