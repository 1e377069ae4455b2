//! The flags that ask for a waveform, and the waveform that a failure leaves unasked.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use warptick_compiler::ir::Design;
use warptick_sim::{Replay, WaveOptions};

use crate::time::Time;

#[derive(clap::Args)]
#[command(next_help_heading = "Waveform")]
pub struct WaveArgs {
    /// Write a waveform, and a view of it for GTKWave
    #[arg(long, value_name = "OUT.vcd|OUT.fst", value_parser = wave_path)]
    pub wave: Option<PathBuf>,
    /// Trace only this instance, block or signal, such as tb.dut.alu; may be repeated
    #[arg(long, value_name = "PATH", requires = "wave")]
    wave_scope: Vec<String>,
    /// Trace this many levels of instances: 1 is the scope's own signals
    #[arg(long, value_name = "N", requires = "wave")]
    wave_depth: Option<NonZero<u32>>,
    /// Start at this simulated time, such as 250us
    #[arg(long, value_name = "TIME", requires = "wave")]
    wave_from: Option<Time>,
    /// Stop at this simulated time
    #[arg(long, value_name = "TIME", requires = "wave")]
    wave_to: Option<Time>,
    /// Leave out arrays of more elements, unless --wave-scope names them
    #[arg(long, value_name = "N", requires = "wave", default_value_t = WaveOptions::DEFAULT_MOST_ELEMENTS)]
    wave_arrays: u64,
    /// Show these signals first in GTKWave
    #[arg(long, value_name = "VIEW.toml", requires = "wave")]
    wave_view: Option<PathBuf>,
}

impl WaveArgs {
    pub fn options(&self, design: &Design) -> Option<WaveOptions> {
        Some(WaveOptions {
            path: self.wave.clone()?,
            scopes: self.wave_scope.clone(),
            depth: self.wave_depth.map(u32::from),
            from: self.wave_from.map_or(0, |time| time.ticks(design)),
            to: self.wave_to.map(|time| time.ticks(design)),
            most_elements: self.wave_arrays,
            view: self.wave_view.clone(),
        })
    }
}

/// The name chooses the format, and keeps `--wave *.sv` from overwriting a source.
pub fn wave_path(text: &str) -> Result<PathBuf, &'static str> {
    let is_wave = [".vcd", ".fst"].iter().any(|ending| text.to_ascii_lowercase().ends_with(ending));
    is_wave.then(|| text.into()).ok_or("a waveform's name ends in .vcd or .fst")
}

/// Writes `NAME.failure.vcd` in the working folder, and gives a line that says so, or why not.
pub fn of_failure(replay: Replay, name: &str, stop: Arc<AtomicBool>) -> String {
    // An escaped identifier may look like a path.
    let name = name.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "_");
    replay.write_and_tell(format!("{name}.failure.vcd").as_ref(), Some(stop))
}
