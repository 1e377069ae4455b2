//! What the commands that simulate share: their flags, and the bad ends that a run does not report itself.

use warptick_compiler::ir::{Design, Kind, Stmt, SystemOp, Task};
use warptick_compiler::{Diagnostic, Span};
use warptick_sim::runtime::time_text;
use warptick_sim::{End, Engine, Outcome};

use crate::time::Time;

#[derive(clap::Args)]
pub struct SimulationArgs {
    /// What runs the design
    #[arg(long, value_enum, default_value_t = EngineName::Jit)]
    pub engine: EngineName,
    /// Fail a run that goes past this simulated time, such as 250us
    #[arg(long, value_name = "TIME")]
    pub max_time: Option<Time>,
    /// Do not replay a failure to write TOP.failure.vcd
    #[arg(long)]
    pub no_failure_wave: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum EngineName {
    /// Optimised machine code
    Jit,
    /// A plain interpreter, to check the other against
    Reference,
}

impl From<EngineName> for Engine {
    fn from(name: EngineName) -> Self {
        match name {
            EngineName::Jit => Engine::Jit,
            EngineName::Reference => Engine::Reference,
        }
    }
}

/// Where a run was stopped from outside, if it was. Any other bad end is among its failures.
pub fn early_end(outcome: &Outcome, design: &Design) -> Option<String> {
    let time = time_text(outcome.time, design.precision);
    (outcome.end == End::Stopped).then(|| format!("the run was stopped at {time}"))
}

/// If the run fell idle while an `initial` of the top module was still on its way to a `$finish`,
/// a warning that says so: whatever that process had yet to check was never checked.
pub fn hang(outcome: &Outcome, design: &Design) -> Option<Diagnostic> {
    fn sure_finish(block: &[Stmt]) -> Option<Span> {
        block.iter().find_map(|stmt| match stmt {
            Stmt::System(call) if matches!(*call.op, SystemOp::Task(Task::Finish, _)) => Some(call.span),
            Stmt::Labelled { body, .. } | Stmt::Named { body, .. } => sure_finish(body),
            _ => None,
        })
    }
    let processes = design.modules[design.top].processes.iter().filter(|_| matches!(outcome.end, End::Idle));
    let mut initials = processes.filter(|process| process.kind == Kind::Thread { always: false });
    let span = initials.find_map(|process| sure_finish(&process.body))?;
    let time = time_text(outcome.time, design.precision);
    let message =
        format!("the testbench hangs: nothing is left to do at {time}, and this `$finish` was never reached");
    Some(
        Diagnostic::warning(span, message)
            .help("look for a `wait` or an `@` before it whose event never comes"),
    )
}
