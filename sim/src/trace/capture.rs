//! One waveform file while it is written, with its window of time and its view.

use std::path::{Path, PathBuf};

use warptick_compiler::{Diagnostic, Span};
use warptick_waveforms::view::{Curated, Failure, View};
use warptick_waveforms::{Recorder, Scope};

use super::signals::MOST_SIGNALS;
use super::tree::{self, Selection};
use super::{Sample, Subject, WaveOptions, problem};

pub(super) struct Capture {
    pub recorder: Recorder,
    view: View,
    roots: Vec<Scope>,
    path: PathBuf,
    from: u64,
    to: u64,
}

impl Capture {
    pub fn open(
        subject: Subject,
        options: &WaveOptions,
        selections: &[Selection],
    ) -> Result<Self, Diagnostic> {
        let (from, to) = (options.from, options.to.unwrap_or(u64::MAX));
        if from > to {
            return Err(problem("the waveform's window ends before it starts"));
        }
        let roots = tree::build(subject, selections, options.most_elements).map_err(|_| {
            problem(format!(
                "a waveform holds at most {MOST_SIGNALS} signals and array elements; trace fewer"
            ))
        })?;
        if roots.is_empty() {
            let message = format!("there is no signal to write to {}", options.path.display());
            return Err(Diagnostic::warning(Span::default(), message));
        }
        let curated = options.view.as_deref().map(Curated::read).transpose().map_err(problem)?;
        let view = View::new(&roots, curated.as_ref()).map_err(problem)?;
        let mut recorder =
            Recorder::create(&options.path, subject.netlist.design.precision, &roots).map_err(problem)?;
        if let Some(focus) = view.focus() {
            recorder.watch(focus);
        }
        Ok(Self { recorder, view, roots, path: options.path.clone(), from, to })
    }

    pub fn writes(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.path.canonicalize().is_ok_and(|own| own == path))
    }

    /// The first time in the window from `next` on.
    #[inline]
    pub fn next_wanted(&self, next: u64) -> u64 {
        if next > self.to { u64::MAX } else { next.max(self.from) }
    }

    /// A sample before the window may be the one that the window opens on.
    #[inline]
    pub fn sample(&mut self, &Sample { state, time, next, ref changed }: &Sample) -> Result<(), Diagnostic> {
        if time > self.to || (time < self.from && next <= self.from) {
            return Ok(());
        }
        self.recorder.sample_part(time.max(self.from), state, changed.clone()).map_err(problem)
    }

    pub fn close(mut self, time: u64, state: &[u8], failure: Option<Failure>) -> Result<(), Diagnostic> {
        // The run ended before the window. A file with no values would not open.
        if time < self.from {
            self.recorder.sample(time, state).map_err(problem)?;
        }
        let recording = self.recorder.finish(time.min(self.to)).map_err(problem)?;
        if let Some(failure) =
            failure.filter(|failure| (recording.start..=recording.end).contains(&failure.time))
        {
            self.view.mark(&self.roots, &failure);
        }
        self.view.save(&recording).map_err(problem)
    }
}
