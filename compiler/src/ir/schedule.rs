//! What lowered processes ask of the scheduler.

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ScheduleOp {}
