//! The operations of the run-time library.

use super::ScheduleOp;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SystemOp {
    /// The scheduler executes it.
    Schedule(ScheduleOp),
    /// Counts one hit of this entry of `Design::cover_points`. The scheduler executes it.
    Cover(u32),
    /// Ends the run as failed, with this message at the call's span.
    Fatal(String),
    /// One 64-bit out: a hash of the run's seed, the call's instance and scope, and the name.
    InitialSeed { name: String },
    /// One 64-bit out: the time in ticks.
    Time,
}

impl SystemOp {
    /// Whether the outs depend only on the args and the objects they name, and nothing else happens, so that
    /// the call may be skipped or dropped.
    pub fn is_pure(&self) -> bool {
        matches!(self, SystemOp::InitialSeed { .. })
    }

    pub fn name(&self) -> &str {
        match self {
            SystemOp::Schedule(_) => "schedule",
            SystemOp::Cover(_) => "cover",
            SystemOp::Fatal(_) => "fatal",
            SystemOp::InitialSeed { .. } => "initial_seed",
            SystemOp::Time => "time",
        }
    }
}
