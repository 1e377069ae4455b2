//! The files that the host testbench reads: `workload.txt`, `program.hex` and the imported traces.
//!
//! They hold all that a run depends on besides the RTL. `testbenches/host/host_driver.sv` reads the same fields in the same order.

use std::fmt::{Display, Write};
use std::fs;
use std::path::Path;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::{Code, Grid, Process, Workload};
use crate::host::Description;
use crate::trace::Trace;
use crate::{Error, FORMAT_VERSION, Result};

/// `host_pkg::ProgramSteps`.
const PROGRAM_STEPS: usize = 8192;
/// Nothing retires and no memory answers for this long, beyond any wait for host I/O: the GPU is stuck.
const STUCK_CYCLES: u32 = 200_000;
/// The packed string that names a policy.
const POLICY_NAME_BYTES: usize = 32;
const FRACTION_ONE: f64 = 65536.0;

/// How far an application must get before the run may end.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Goal {
    pub requests: u32,
    pub instructions: u64,
}

#[derive(Default)]
pub(crate) struct Image {
    text: String,
    steps: Vec<String>,
    traces: Vec<Arc<Trace>>,
}

impl Image {
    /// `goal` replaces the scenario's own end, for a run alone.
    pub fn new(workload: &Workload, host: &Description, goal: Option<Goal>) -> Result<Self> {
        let mut apps = Self::default();
        for process in &workload.apps {
            apps.process(process, goal);
        }
        if apps.steps.len() > PROGRAM_STEPS {
            let message = format!(
                "the kernels' bodies come to {} steps, but the host holds {PROGRAM_STEPS}",
                apps.steps.len()
            );
            return Err(workload.scenario.place.refuse(message).help("write repeated lines as loops"));
        }
        let mut image = Self::default();
        image.header(workload, host, goal.is_some())?;
        image.field("traces", apps.traces.len());
        image.field("apps", workload.apps.len());
        Ok(Self { text: image.text + &apps.text, ..apps })
    }

    /// Writes the files into `folder`. Traces are linked, or else copied.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let end_only = format!("{:064x}", crate::instruction::Op::End as u8);
        let program = if self.steps.is_empty() { end_only } else { self.steps.join("\n") };
        for (name, text) in [("workload.txt", &self.text), ("program.hex", &(program + "\n"))] {
            fs::write(folder.join(name), text).map_err(Error::file("write", &folder.join(name)))?;
        }
        for (index, trace) in self.traces.iter().enumerate() {
            let path = folder.join(format!("trace{}.bin", index + 1));
            fs::hard_link(&trace.file, &path)
                .or_else(|_| fs::copy(&trace.file, &path).map(drop))
                .map_err(Error::file("write", &path))?;
        }
        Ok(())
    }

    /// Feeds `hasher` the contents of every file.
    pub fn hash(&self, hasher: &mut Sha256) -> Result<()> {
        hasher.update(&self.text);
        self.steps.iter().for_each(|step| hasher.update(step));
        self.traces.iter().try_for_each(|trace| trace.digest().map(|digest| hasher.update(digest)))
    }

    /// Tells images apart within one process, without reading their traces.
    pub fn identity(&self) -> String {
        format!(
            "{}{:?}{:?}",
            self.text,
            self.steps,
            self.traces.iter().map(|trace| &trace.file).collect::<Vec<_>>()
        )
    }

    fn field(&mut self, name: &str, value: impl Display) {
        let _ = writeln!(self.text, "{name} {value}");
    }

    fn header(&mut self, workload: &Workload, host: &Description, bounded: bool) -> Result<()> {
        let scenario = &workload.scenario;
        if !host.policies.contains(&scenario.policy) {
            return Err(scenario.place.key("policy").locate(Error::unknown(
                "policy",
                &scenario.policy,
                &host.policies,
            )));
        } else if scenario.policy.len() > POLICY_NAME_BYTES {
            return Err(Error::refused(format!(
                "a policy's name may have at most {POLICY_NAME_BYTES} characters"
            )));
        }
        let Some(mechanism) = host.mechanisms.iter().position(|known| *known == scenario.mechanism) else {
            let error = Error::unknown("mechanism", &scenario.mechanism, &host.mechanisms);
            return Err(scenario.place.key("mechanism").locate(error));
        };
        let grids = workload.apps.iter().flat_map(|process| &process.grids);
        let longest_wait = grids.map(super::Grid::longest_wait).max();

        self.field("version", FORMAT_VERSION);
        self.field("policy_letters", scenario.policy.len());
        scenario.policy.bytes().for_each(|letter| self.field("letter", letter));
        self.field("mechanism", mechanism);
        self.field("max_cycles", workload.max_cycles);
        self.field("stuck_cycles", STUCK_CYCLES + longest_wait.unwrap_or(0));
        self.field("ends_early", u8::from(bounded || workload.apps.iter().any(Process::bounds_the_run)));
        self.field("knobs", scenario.settings.len());
        for (name, value) in &scenario.settings {
            let Some(knob) = host.knobs.iter().position(|known| known == name) else {
                return Err(scenario.place.key("settings").key(name).locate(Error::unknown(
                    "setting",
                    name,
                    &host.knobs,
                )));
            };
            self.field("knob", knob);
            self.field("value", value);
        }
        Ok(())
    }

    fn process(&mut self, process: &Process, goal: Option<Goal>) {
        let app = &process.app;
        let goal = goal.unwrap_or(Goal { requests: process.owed(), instructions: 0 });
        self.field("priority", app.priority);
        self.field("weight", app.weight);
        self.field("target", (app.target * FRACTION_ONE).round() as u32);
        self.field("sms", app.sms);
        self.field("yield_blocks", app.yield_blocks);
        self.field("deadline", app.deadline.unwrap_or(0));
        self.field("start", app.start);
        self.field("request_limit", process.request_limit().unwrap_or(0));
        self.field("owed_requests", goal.requests);
        self.field("owed_instructions", goal.instructions);
        self.field("arrival_gaps", process.gaps.len());
        process.gaps.iter().for_each(|gap| self.field("gap", gap));
        self.field("kernels", process.grids.len());
        process.grids.iter().for_each(|grid| self.grid(grid));
    }

    fn grid(&mut self, grid: &Grid) {
        let (trace, entry) = match &grid.code {
            Code::Described(program) => {
                let entry = self.steps.len() as u64;
                program.encode(&mut self.steps);
                (0, entry)
            }
            Code::Traced(trace, kernel) => {
                let index =
                    self.traces.iter().position(|known| Arc::ptr_eq(known, trace)).unwrap_or_else(|| {
                        self.traces.push(trace.clone());
                        self.traces.len() - 1
                    });
                (index + 1, trace.kernels[*kernel].index)
            }
        };
        self.field("gap", grid.gap);
        self.field("repeat", grid.repeat);
        self.field("trace", trace);
        self.field("entry", entry);
        self.field("blocks", grid.blocks);
        self.field("warps", grid.warps);
        self.field("registers", grid.registers);
        self.field("shared_bytes", grid.shared_bytes);
        self.field("context_lines", grid.context_lines);
    }
}
