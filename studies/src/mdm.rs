//! Analytical models of one kernel's run time: GPUMech, MDM (Wang et al., MICRO 2020), and our extension of MDM.
//!
//! They read the kernel's instructions and addresses and the GPU's parameters. They never see a timing run.

mod caches;
mod equations;
mod profile;

use serde::Serialize;

use self::profile::Profile;
use crate::Result;
use crate::instruction::LINE_BYTES;
use crate::workload::{Grid, Parameters};

/// Above this many divergent loads in a thousand instructions, a kernel is memory-divergent.
const DIVERGENT_DPKI: f64 = 10.0;

/// What the three models make of one kernel.
#[derive(Clone, Debug, Serialize)]
pub struct Prediction {
    pub kernel: String,
    /// In the whole grid. Of an endless kernel, those that the models looked at.
    pub warp_instructions: f64,
    /// Divergent loads in a thousand instructions.
    pub dpki: f64,
    pub gpumech: Stack,
    pub published: Stack,
    pub extended: Stack,
}

/// The kernel's cycles, by their cause.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Stack {
    /// Issuing instructions.
    pub base: f64,
    /// Waiting for results at their unloaded latencies.
    pub dependences: f64,
    /// Waiting for an execution unit or the L1's port.
    pub units: f64,
    pub mshr: f64,
    pub noc: f64,
    pub dram: f64,
    /// Filling the GPU at the start, and emptying it at the end.
    pub ramp: f64,
}

impl Stack {
    /// Each part with its name.
    pub fn parts(&self) -> [(&'static str, f64); 7] {
        let Self { base, dependences, units, mshr, noc, dram, ramp } = *self;
        [
            ("base", base),
            ("dependences", dependences),
            ("units", units),
            ("MSHR", mshr),
            ("NoC", noc),
            ("DRAM", dram),
            ("ramp", ramp),
        ]
    }

    /// The sum of the parts.
    pub fn cycles(&self) -> f64 {
        self.parts().iter().map(|(_, cycles)| cycles).sum()
    }
}

impl Prediction {
    /// Whether MDM's authors would call the kernel memory-divergent.
    pub fn is_divergent(&self) -> bool {
        self.dpki > DIVERGENT_DPKI
    }

    /// Each model with its name.
    pub fn models(&self) -> [(&'static str, &Stack); 3] {
        [("GPUMech", &self.gpumech), ("MDM as published", &self.published), ("MDM extended", &self.extended)]
    }
}

/// Predicts one launch of `grid`, alone on the GPU and with cold caches.
pub fn predict(grid: &Grid, parameters: &Parameters) -> Result<Prediction> {
    let machine = Machine(parameters);
    let profile = Profile::of(grid, machine)?;
    Ok(Prediction {
        kernel: grid.name.clone(),
        warp_instructions: profile.totals.instructions,
        dpki: 1000.0 * profile.totals.divergent_loads / profile.totals.instructions.max(1.0),
        gpumech: equations::gpumech(&profile, machine),
        published: equations::published(&profile, machine),
        extended: equations::extended(&profile, machine),
    })
}

/// The GPU's parameters, as the models want them.
#[derive(Clone, Copy)]
struct Machine<'a>(&'a Parameters);

impl Machine<'_> {
    fn get(self, name: &str) -> f64 {
        self.0[name] as f64
    }

    /// The cycles that one line takes of the bandwidth that parameter `gb_per_s` gives.
    fn line_time(self, gb_per_s: &str) -> f64 {
        self.get("core_mhz") / 1000.0 * f64::from(LINE_BYTES) / self.get(gb_per_s)
    }

    /// Of an L1 miss without load, if this fraction of them miss the L2 too.
    fn miss_latency(self, l2_miss_ratio: f64) -> f64 {
        self.get("l2_latency") + l2_miss_ratio * self.get("dram_latency")
    }
}
