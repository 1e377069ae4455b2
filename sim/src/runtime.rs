//! The system tasks: all that a design does to the world outside it. Both engines call the same code.
//!
//! A failed write fails the run, and so does anything else that would otherwise lose the design's data.

mod console;
mod files;
mod load;
mod random;
mod scan;
mod tasks;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use warptick_compiler::eval::{Library, Shortcut};
use warptick_compiler::ir::{Design, Level, SystemCall, SystemOp};
use warptick_compiler::{Diagnostic, SourceMap, Span};

use console::Console;
pub use console::Output;
use files::Files;
pub use random::{hash_name, mix};

/// How many failures are kept and shown in full. The rest are counted, and shown in one line each.
const MAX_FAILURES: usize = 100;

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// By `$finish`.
    Finished,
    /// Nothing was left to do.
    Idle,
    /// By `$fatal`, `$stop` or an error that it could not go on from.
    Fatal,
    TimeLimit,
    /// From outside: by a flag, or because the reader of its output went away.
    Stopped,
}

/// What one of the `$dump` tasks asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DumpRequest {
    /// Already joined to the run's directory.
    File(PathBuf),
    /// `scopes` are names as the design wrote them in the scope `from`; none means everything. A depth of 0
    /// means every level.
    Vars {
        depth: u32,
        scopes: Vec<String>,
        from: String,
        span: Span,
    },
    On,
    Off,
    All,
    Flush,
    Limit(u64),
}

/// One call in the design, prepared.
pub struct Site {
    pub op: Arc<SystemOp>,
    pub span: Span,
    shortcut: Option<Shortcut>,
}

impl Site {
    pub fn new(call: &SystemCall) -> Site {
        Site { op: call.op.clone(), span: call.span, shortcut: Shortcut::of(&call.op) }
    }
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// In ticks.
    pub time: u64,
    /// The hierarchical name of the calling scope.
    pub scope: &'a dyn Fn() -> String,
}

pub struct Runtime {
    /// Once set, the scheduler completes the time step and stops.
    pub end: Option<End>,
    pub failures: Vec<Diagnostic>,
    pub first_failure_time: Option<u64>,
    /// The hierarchical name of the scope in which the design first reported a failure.
    pub first_failure_scope: Option<String>,
    /// For the scheduler to take.
    pub dumps: Vec<DumpRequest>,
    setup: Setup,
    library: Library,
    console: Console,
    files: Files,
    history: History,
    loader: Option<load::Loader>,
    monitor: tasks::Monitor,
    uniform: u64,
    random: u32,
    /// Text on its way to a file.
    scratch: Vec<u8>,
}

/// What a replay has in common with the first run.
struct Setup {
    sources: Arc<SourceMap>,
    precision: i8,
    seed: u64,
    plusargs: Vec<String>,
    directory: PathBuf,
}

/// Numbers each effect on the outside by its time and its place in that time step.
#[derive(Default)]
struct History {
    last: (u64, u64),
    /// The last effect of an earlier run.
    done: (u64, u64),
}

impl History {
    /// Counts an effect, and says whether it is still to be made.
    #[inline]
    fn is_new(&mut self, time: u64) -> bool {
        self.last = (time, if time == self.last.0 { self.last.1 + 1 } else { 1 });
        self.last > self.done
    }
}

impl Runtime {
    /// `directory` is where the design's relative paths start.
    pub fn new(
        design: &Design,
        seed: u64,
        plusargs: Vec<String>,
        output: Output,
        directory: Option<PathBuf>,
    ) -> Runtime {
        let (sources, precision) = (design.sources.clone(), design.precision);
        let setup = Setup { sources, precision, seed, plusargs, directory: directory.unwrap_or_default() };
        Runtime::start(setup, Console::new(output))
    }

    fn start(setup: Setup, console: Console) -> Runtime {
        let mut library = Library::default();
        library.time_format.unit = setup.precision;
        Runtime {
            end: None,
            failures: Vec::new(),
            first_failure_time: None,
            first_failure_scope: None,
            dumps: Vec::new(),
            library,
            console,
            files: Files::default(),
            history: History::default(),
            loader: None,
            monitor: tasks::Monitor::default(),
            uniform: mix(setup.seed),
            // The default seeds, 0 and 1, give the sequence that other simulators give.
            random: setup.seed.saturating_sub(1) as u32,
            scratch: Vec::new(),
            setup,
        }
    }

    /// A runtime for the same design from time 0. It keeps this one's output and failures, and repeats none of
    /// the effects that this one has had.
    pub fn into_replay(mut self) -> Runtime {
        self.flush();
        Runtime {
            failures: self.failures,
            first_failure_time: self.first_failure_time,
            first_failure_scope: self.first_failure_scope,
            history: History { last: (0, 0), done: self.history.last.max(self.history.done) },
            ..Runtime::start(self.setup, self.console)
        }
    }

    /// False if a replay would read something else: the design read a pipe, or rewrote a file that it had read.
    pub fn can_replay(&self) -> bool {
        !self.files.lost_input
    }

    /// Makes the call if it is one of the commonest, which need no context. Otherwise, `call` must follow.
    #[inline]
    pub fn call_quickly(&mut self, site: &Site, args: &[u64], outs: &mut [u64]) -> bool {
        site.shortcut.as_ref().and_then(|shortcut| shortcut.run(&mut self.library, args, outs)).is_some()
    }

    /// `args` and `outs` hold the words of each value, one value after another.
    pub fn call(&mut self, site: &Site, context: Context, args: &[u64], outs: &mut [u64]) {
        match &*site.op {
            SystemOp::Task(task, terms) => self.task(task, terms, site.span, context, args, outs),
            SystemOp::Time => outs[0] = context.time,
            SystemOp::InitialSeed { name } => {
                outs[0] = hash_name(self.setup.seed, &format!("{}.{name}", (context.scope)()));
            }
            SystemOp::Fatal(message) => self.report(Level::Fatal, message, site.span, context),
            op => assert!(self.library.call(op, context.scope, args, outs), "the scheduler executes {op:?}"),
        }
        if let Some(fault) = self.library.take_fault() {
            self.report(Level::Fatal, &fault, site.span, context);
        }
    }

    /// Whether the run must end or `dumps` holds something.
    #[inline]
    pub fn needs_attention(&self) -> bool {
        self.end.is_some() || !self.dumps.is_empty()
    }

    /// Records a failure. The run goes on.
    pub fn fail(&mut self, failure: Diagnostic, time: u64) {
        if self.history.is_new(time) {
            self.record(failure, time);
        }
    }

    pub fn warn(&mut self, warning: &Diagnostic) {
        self.console
            .aside(&self.setup.sources.render(warning, self.console.is_stdout() && console::has_colour()));
    }

    fn record(&mut self, failure: Diagnostic, time: u64) {
        self.first_failure_time.get_or_insert(time);
        let is_kept = self.failures.len() < MAX_FAILURES;
        if self.console.is_stdout() {
            let text = match is_kept {
                true => self.setup.sources.render(&failure, console::has_colour()),
                false => self.one_line("error", &failure),
            };
            self.console.aside(&text);
        }
        if is_kept {
            self.failures.push(failure);
        }
    }

    fn one_line(&self, level: &str, diagnostic: &Diagnostic) -> String {
        let place = self.setup.sources.location(diagnostic.span);
        format!("{level}: {place}: {} ({})\n", diagnostic.message, diagnostic.notes.join(", "))
    }

    #[cold]
    fn report(&mut self, level: Level, message: &str, span: Span, context: Context) {
        // What follows a fatal error in its time step is mostly its echo.
        if level == Level::Fatal && self.end.replace(End::Fatal) == Some(End::Fatal) {
            return;
        }
        if !self.history.is_new(context.time) {
            return;
        }
        let when = format!("at {} in {}", time_text(context.time, self.setup.precision), (context.scope)());
        let diagnostic = Diagnostic::error(span, message.trim_end()).note(when);
        match level {
            Level::Info => self.console.aside(&self.one_line("info", &diagnostic)),
            Level::Warning => self.console.aside(&self.one_line("warning", &diagnostic)),
            Level::Error | Level::Fatal => {
                self.first_failure_scope.get_or_insert_with(context.scope);
                self.record(diagnostic, context.time);
            }
        }
    }

    /// Ends the run if a write failed.
    #[inline]
    fn check(&mut self, result: io::Result<()>, span: Span) {
        match result {
            Ok(()) => {}
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                _ = self.end.get_or_insert(End::Stopped)
            }
            Err(error) => {
                self.end = Some(End::Fatal);
                self.record(Diagnostic::error(span, error.to_string()), self.history.last.0);
            }
        }
    }

    /// Writes out all that is buffered, for the output and for every file.
    pub fn flush(&mut self) {
        for result in [self.console.flush(), self.files.flush_all()] {
            self.check(result, Span::default());
        }
    }

    /// What `Output::Capture` has gathered since the last time of asking.
    pub fn take_output(&mut self) -> String {
        self.console.take()
    }

    /// How many strings, queues and other objects exist.
    pub fn live_objects(&self) -> usize {
        self.library.live_objects()
    }
}

/// A time in ticks of ten to the `precision` seconds, as in `35 ns`.
pub fn time_text(ticks: u64, precision: i8) -> String {
    let mut unit = precision.div_euclid(3).clamp(-5, 0);
    let mut count = u128::from(ticks) * 10u128.pow((precision - unit * 3).max(0) as u32);
    while unit < -3 && count.is_multiple_of(1000) {
        (unit, count) = (unit + 1, count / 1000);
    }
    format!("{count} {}", ["s", "ms", "us", "ns", "ps", "fs"][-unit as usize])
}

/// Adds to an error what could not be written.
fn naming(error: io::Error, path: &Path) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()))
}
