//! What GTKWave shows when it opens a waveform: a save file beside it, and translate files that name values.
//!
//! From the top: the clock and the reset, the signals of a failure, a curated view if one fits the design, and
//! a group for each instance. A file that the user has changed is never overwritten.

mod automatic;
mod curated;
mod files;
mod gtkw;
mod row;

use std::path::{Path, PathBuf};

pub use curated::Curated;

use crate::{Error, Field, Recording, Scope};
use row::{Colour, Row, Trace};

/// How many clock cycles fill the window, unless a curated view says otherwise.
const CYCLES_SHOWN: u64 = 40;

/// A failure to mark, and the full paths of the signals that led to it.
#[derive(Clone, Debug, Default)]
pub struct Failure {
    pub time: u64,
    pub signals: Vec<String>,
}

pub struct View {
    root: Option<String>,
    rows: Vec<Row>,
    cycles: u64,
    focus: Option<Field>,
    failure_time: Option<u64>,
}

impl View {
    /// Without `curated`, takes the built-in view that fits the outermost instance, if any does.
    pub fn new(roots: &[Scope], curated: Option<&Curated>) -> Result<Self, Error> {
        let applied = match curated {
            Some(curated) => Some(curated.apply(roots)?),
            None => curated::best_built_in(roots),
        };
        let instances = automatic::instances(roots, applied.is_none());
        let (cycles, focus) = applied.as_ref().map_or((None, None), |view| (view.cycles, view.focus));
        let mut rows = automatic::clocks_and_resets(roots);
        rows.extend(applied.into_iter().flat_map(|view| view.rows).chain(instances));
        let root = roots.first().map(|root| root.name.clone());
        Ok(Self { root, rows, cycles: cycles.unwrap_or(CYCLES_SHOWN), focus, failure_time: None })
    }

    /// Makes the view open at `failure`, with its signals above the other groups.
    pub fn mark(&mut self, roots: &[Scope], failure: &Failure) {
        let red = |trace| Row::Trace(Trace { colour: Some(Colour::Red), ..trace });
        let rows = automatic::named(roots, &failure.signals).into_iter().map(red).collect();
        let first_group = self.rows.iter().take_while(|row| matches!(row, Row::Trace(_))).count();
        self.rows.insert(first_group, Row::group("Failure", true, rows));
        (self.cycles, self.failure_time) = (self.cycles.min(CYCLES_SHOWN), Some(failure.time));
    }

    /// The bits for the recorder to watch: the view opens where they are first not zero.
    pub fn focus(&self) -> Option<Field> {
        self.focus
    }

    /// Writes the save file and its translate files beside the waveform.
    pub fn save(&self, recording: &Recording) -> Result<(), Error> {
        // Such as /dev/null or a pipe.
        if !recording.path.is_file() {
            return Ok(());
        }
        let wave = std::path::absolute(&recording.path).map_err(Error::writing(&recording.path))?;
        let text = gtkw::render(self, recording, &wave);
        for (path, table) in &text.tables {
            files::write_unless_edited(path, "#", table)?;
        }
        files::write_unless_edited(&save_file(&wave), "[*]", &text.save_file)
    }
}

/// Where the view of a waveform is.
pub fn save_file(wave: &Path) -> PathBuf {
    wave.with_extension("gtkw")
}
