//! Waveforms of a run: the one that its options ask for, and the one that the design's `$dump` tasks do.
//!
//! Tracing only reads the state, at the end of each time step, so it never changes a run.

mod capture;
mod names;
mod signals;
mod suspects;
mod tree;

use std::ops::Range;
use std::path::PathBuf;

use warptick_compiler::netlist::Netlist;
use warptick_compiler::{Diagnostic, Span};
use warptick_waveforms::view::Failure;

use crate::layout::Layout;
use crate::runtime::DumpRequest;
use capture::Capture;
use tree::Selection;

/// Which signals to write, where and when. Times are in ticks.
#[derive(Clone, Debug)]
pub struct WaveOptions {
    /// FST if it ends in `.fst`, and VCD otherwise. A view for GTKWave is written beside it.
    pub path: PathBuf,
    /// Instances, blocks or signals, with or without the top module's name. None means the whole design.
    pub scopes: Vec<String>,
    /// How many levels of instances, from each of `scopes`: 1 is its own signals.
    pub depth: Option<u32>,
    pub from: u64,
    pub to: Option<u64>,
    /// A larger array is left out, unless `scopes` names it.
    pub most_elements: u64,
    /// A curated view to use in place of the built-in ones.
    pub view: Option<PathBuf>,
}

impl WaveOptions {
    pub const DEFAULT_MOST_ELEMENTS: u64 = 256;

    pub fn new(path: impl Into<PathBuf>) -> Self {
        let most_elements = Self::DEFAULT_MOST_ELEMENTS;
        Self {
            path: path.into(),
            scopes: Vec::new(),
            depth: None,
            from: 0,
            to: None,
            most_elements,
            view: None,
        }
    }
}

/// The design, and where its variables lie.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub netlist: &'a Netlist,
    pub layout: &'a Layout,
}

/// The state after a time step.
#[derive(Clone)]
pub(crate) struct Sample<'a> {
    pub state: &'a [u8],
    /// It holds from `time` until `next`.
    pub time: u64,
    pub next: u64,
    /// The bytes that may differ from those after the step before.
    pub changed: Range<usize>,
}

impl Sample<'_> {
    pub fn of(state: &[u8], time: u64, next: u64) -> Sample<'_> {
        Sample { state, time, next, changed: 0..state.len() }
    }
}

/// Where and when a run first failed.
pub(crate) struct FailureSite {
    pub time: u64,
    pub span: Span,
    /// The hierarchical name of the scope that the failing statement ran in.
    pub scope: Option<String>,
}

#[derive(Default)]
pub(crate) struct Tracer {
    asked: Option<Capture>,
    /// Absent in the replay of a failure, which leaves the design's files alone.
    dump: Option<Dump>,
}

/// The state of the `$dump` tasks. The file opens at the end of the time step of the first `$dumpvars`.
struct Dump {
    path: PathBuf,
    selections: Vec<Selection>,
    span: Span,
    is_on: bool,
    limit: Option<u64>,
    capture: Option<Capture>,
}

impl Tracer {
    /// A tracer that obeys the `$dump` tasks of a design that runs in `directory`.
    pub fn new(directory: Option<PathBuf>) -> Self {
        let path = directory.unwrap_or_default().join("dump.vcd");
        let dump = Dump {
            path,
            selections: Vec::new(),
            span: Span::default(),
            is_on: true,
            limit: None,
            capture: None,
        };
        Self { asked: None, dump: Some(dump) }
    }

    /// Starts the waveform that `options` ask for.
    pub fn open(&mut self, subject: Subject, options: &WaveOptions) -> Result<(), Diagnostic> {
        let select = |scope: &String| names::select(subject.netlist, scope, None, options.depth);
        let mut selections =
            options.scopes.iter().map(select).collect::<Result<Vec<_>, _>>().map_err(problem)?;
        if selections.is_empty() {
            selections = names::everything(subject.netlist, options.depth);
        }
        self.asked =
            Some(Capture::open(subject, options, &selections).map_err(|fault| problem(fault.message))?);
        Ok(())
    }

    /// Whether `sample` has anything to do.
    #[inline]
    pub fn is_active(&self) -> bool {
        self.asked.is_some() || self.dump.as_ref().is_some_and(|dump| !dump.selections.is_empty())
    }

    /// The first time, from `next` on, after whose step `sample` must be called. A `$dump` task may bring it
    /// forward.
    #[inline]
    pub fn next_wanted(&self, next: u64) -> u64 {
        if self.dump.as_ref().is_some_and(|dump| dump.is_on && dump.capture.is_some()) {
            return next;
        }
        self.asked.as_ref().map_or(u64::MAX, |capture| capture.next_wanted(next))
    }

    /// Whether the waveform that the options asked for reaches `time`.
    pub fn shows(&self, time: u64) -> bool {
        self.asked.as_ref().is_some_and(|capture| capture.next_wanted(time) == time)
    }

    /// Obeys one of the `$dump` tasks. What comes back may be a mere warning.
    pub fn request(&mut self, netlist: &Netlist, request: DumpRequest) -> Result<(), Diagnostic> {
        let Some(dump) = &mut self.dump else { return Ok(()) };
        match (request, &mut dump.capture) {
            (DumpRequest::File(path), None) => dump.path = path,
            (DumpRequest::Vars { depth, scopes, from, span }, None) => {
                let depth = (depth > 0).then_some(depth);
                if scopes.is_empty() {
                    dump.selections.extend(names::everything(netlist, depth));
                }
                for scope in scopes {
                    let selection = names::select(netlist, &scope, Some(&from), depth);
                    dump.selections.push(selection.map_err(|message| Diagnostic::error(span, message))?);
                }
                dump.span = span;
            }
            (DumpRequest::File(_), Some(_)) => return Err(too_late("$dumpfile", dump.span)),
            (DumpRequest::Vars { span, .. }, Some(_)) => return Err(too_late("$dumpvars", span)),
            (DumpRequest::On, _) => dump.is_on = true,
            (DumpRequest::Off, _) => dump.is_on = false,
            (DumpRequest::Limit(bytes), _) => dump.limit = Some(bytes),
            (DumpRequest::All, Some(capture)) => capture.recorder.checkpoint(),
            (DumpRequest::Flush, Some(capture)) => capture.recorder.flush().map_err(problem)?,
            (DumpRequest::All | DumpRequest::Flush, None) => {}
        }
        Ok(())
    }

    /// A file that fails is given up.
    #[inline]
    pub fn sample(&mut self, subject: Subject, sample: &Sample) -> Result<(), Diagnostic> {
        if let Some(capture) = &mut self.asked {
            capture.sample(sample).inspect_err(|_| self.asked = None)?;
        }
        let Some(dump) = self.dump.as_mut().filter(|dump| !dump.selections.is_empty()) else { return Ok(()) };
        // Two writers would ruin one file, and the options are the later word.
        if dump.capture.is_none() && self.asked.as_ref().is_some_and(|asked| asked.writes(&dump.path)) {
            self.dump = None;
            return Ok(());
        }
        dump.sample(subject, sample).inspect_err(|_| self.dump = None)
    }

    /// Completes the files with the last `state`, and writes their views, which mark `failure`.
    pub fn close(
        &mut self,
        subject: Subject,
        time: u64,
        state: &[u8],
        failure: Option<&FailureSite>,
    ) -> Result<(), Diagnostic> {
        let mut result = self.sample(subject, &Sample::of(state, time, time));
        for capture in self.asked.take().into_iter().chain(self.dump.take().and_then(|dump| dump.capture)) {
            let failure = failure
                .map(|site| Failure { time: site.time, signals: suspects::find(subject.netlist, site) });
            result = capture.close(time, state, failure).and(result);
        }
        result
    }
}

impl Dump {
    fn sample(&mut self, subject: Subject, sample: &Sample) -> Result<(), Diagnostic> {
        let is_first = self.capture.is_none();
        let capture = match &mut self.capture {
            Some(capture) => capture,
            none => {
                let capture = Capture::open(subject, &WaveOptions::new(&self.path), &self.selections);
                none.insert(capture.map_err(|error| Diagnostic { span: self.span, ..error })?)
            }
        };
        if let Some(bytes) = self.limit.take() {
            capture.recorder.limit(bytes);
        }
        if self.is_on || is_first {
            capture.sample(sample)?;
        }
        if !self.is_on {
            capture.recorder.pause(sample.time);
        }
        Ok(())
    }
}

fn too_late(task: &str, span: Span) -> Diagnostic {
    Diagnostic::warning(
        span,
        format!("`{task}` has no effect once the dump has begun, in an earlier time step"),
    )
}

/// A fault that has no place in the sources.
fn problem(cause: impl ToString) -> Diagnostic {
    Diagnostic::error(Span::default(), cause.to_string())
}
