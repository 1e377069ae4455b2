//! The benchmark's output: a Markdown table, printed a line at a time.

use serde::Deserialize;

use crate::race::Timing;
use crate::row::Mode;
use crate::verilator::Build;

pub const HEADING: &str = "\
| Design | Mode | Cycles/s | Peer's | Ratio | To first cycle, s | Peer's | Ratio | Peak MB | Peer's build | Ratio | Notes |
|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|---|";

/// How busy the GPU is in a scenario, from `warptick gpu --json`.
#[derive(Deserialize)]
pub struct Load {
    ipc: f64,
    occupancy: f64,
}

pub struct Line {
    pub name: String,
    pub mode: Mode,
    pub ours: Timing,
    pub theirs: Timing,
    /// From source to the end of a one-cycle run, by the peer's quickest way.
    pub their_start_seconds: Option<f64>,
    /// The fastest of Verilator's builds.
    pub build: Option<Build>,
    pub load: Option<Load>,
}

impl Line {
    pub fn speed_ratio(&self) -> f64 {
        self.ours.cycles_per_second / self.theirs.cycles_per_second
    }

    pub fn render(&self) -> String {
        let Self { ours, theirs, .. } = self;
        let their_memory = self.build.as_ref().map(|build| build.peak_bytes.max(theirs.peak_bytes) as f64);
        let cells = [
            Some(self.name.clone()),
            Some(self.mode.name()),
            Some(rate(ours.cycles_per_second)),
            Some(rate(theirs.cycles_per_second)),
            Some(format!("**{:.2}x**", self.speed_ratio())),
            Some(format!("{:.2}", ours.start_seconds)),
            self.their_start_seconds.map(|seconds| format!("{seconds:.2}")),
            self.their_start_seconds.map(|seconds| format!("{:.1}x", seconds / ours.start_seconds)),
            Some(format!("{:.0}", ours.peak_bytes as f64 / 1e6)),
            their_memory.map(|bytes| format!("{:.0}", bytes / 1e6)),
            their_memory.map(|bytes| format!("{:.1}x", bytes / ours.peak_bytes as f64)),
            Some(self.notes().join("; ")),
        ];
        format!("| {} |", cells.map(Option::unwrap_or_default).join(" | "))
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some(build) = &self.build {
            notes.push(format!("{}, built in {:.0} s of CPU", build.label, build.cpu_seconds()));
        }
        if self.mode.writes_waves() {
            let [ours, theirs] = [&self.ours, &self.theirs].map(|timing| timing.wave_bytes as f64 / 1e6);
            notes.push(format!("file {ours:.0} MB against {theirs:.0} MB"));
        }
        if let Some(Load { ipc, occupancy }) = self.load {
            let instructions = rate(ipc * self.ours.cycles_per_second);
            notes.push(format!(
                "IPC {ipc:.1}, occupancy {:.0}%, {instructions} warp instructions/s",
                occupancy * 100.0
            ));
        }
        notes
    }
}

fn rate(per_second: f64) -> String {
    if per_second >= 1e6 {
        format!("{:.2} M", per_second / 1e6)
    } else {
        format!("{:.1} k", per_second / 1e3)
    }
}

pub fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}
