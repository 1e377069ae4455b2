//! Structured statements. The only jump is forward, out of an enclosing block.

use std::sync::Arc;

use warptick_dsl::Span;

use super::{ExprId, FunctionId, Label, Path, ScopeId, SystemOp, VarId};

pub type Block = Vec<Stmt>;

/// The bits that an assignment writes: as many as its value has. Those out of range are left alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub var: VarId,
    /// Present exactly when the variable is an array.
    pub index: Option<ExprId>,
    /// The lowest bit written; absent when all of the variable or element is.
    pub offset: Option<ExprId>,
}

impl From<VarId> for Place {
    fn from(var: VarId) -> Place {
        Place { var, index: None, offset: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Timing {
    Blocking,
    NonBlocking,
    /// Non-blocking, after this many ticks (64 bits).
    After(ExprId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Edge {
    Rising,
    Falling,
    Change,
}

/// An event. `value` is one bit wide for a rising or falling edge. A named event is a counter that `->`
/// increments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Trigger {
    pub edge: Edge,
    pub value: ExprId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Join {
    All,
    Any,
    None,
}

/// A call of the run-time library. It sees no variable: values go in by `args` and come back in `outs`.
#[derive(Clone, Debug)]
pub struct SystemCall {
    pub op: Arc<SystemOp>,
    pub args: Vec<ExprId>,
    /// Whole variables, not arrays. All are always written, after all of `args` were read.
    pub outs: Vec<VarId>,
    pub span: Span,
    /// For `%m` and messages: where in its module the call stands.
    pub scope: Option<ScopeId>,
    /// Which inlined instance it came from. Elaboration leaves 0.
    pub origin: u32,
}

#[derive(Clone, Debug)]
pub enum Stmt {
    Assign {
        place: Place,
        value: ExprId,
        timing: Timing,
        span: Span,
    },
    /// `condition` is one bit wide.
    If {
        condition: ExprId,
        then: Block,
        otherwise: Block,
    },
    /// `value` is at most 64 bits wide, and no number is in two arms.
    Switch {
        value: ExprId,
        arms: Vec<(Vec<u64>, Block)>,
        default: Block,
    },
    /// Runs `count` times, with `var` at `first`, `first + step` and so on, wrapped to its width (at most 64).
    /// The body does not write `var`, a `Storage::Local` that means nothing after the loop.
    For {
        var: VarId,
        first: i64,
        step: i64,
        count: u64,
        body: Block,
    },
    /// Runs once for each bit that is set in `mask` on entry, with its index in `var`, which is as in `For`.
    /// Only the optimiser makes these.
    Scan {
        var: VarId,
        mask: ExprId,
        descending: bool,
        body: Block,
    },
    /// Repeats until a `Break` leaves it.
    Loop {
        body: Block,
        span: Span,
    },
    Labelled {
        label: Label,
        body: Block,
    },
    /// Goes on after the enclosing block with this label, which is in the same function and fork branch.
    Break(Label),
    /// Starts a new life of a local variable or array, at 0. It precedes every use of a user's automatic
    /// variable. A temporary that is written whole before it is read needs none.
    Declare(VarId),
    System(SystemCall),

    // The statements below are lowered to those above before a netlist is built.
    /// Copies `args` to the function's inputs, runs it, and copies its outputs to `outs`, whole variables.
    Call {
        path: Path,
        function: FunctionId,
        args: Vec<ExprId>,
        outs: Vec<VarId>,
        span: Span,
    },
    /// An immediate assertion, or a `unique` or `priority` check. In combinational logic it judges settled
    /// values only, and if `after_first_edge`, only once the design has seen a clock edge.
    Check {
        holds: ExprId,
        pass: Block,
        fail: Block,
        after_first_edge: bool,
    },
    /// Leaves the process (or fork branch) for good, or a clocked one until its next edge. Follows `$finish`.
    Exit,
    /// Suspends for this many ticks (64 bits).
    Delay(ExprId),
    /// Suspends until one of the events.
    Wait(Vec<Trigger>),
    /// Runs `setup` and goes on if `condition` holds; otherwise tries again when something they read changes.
    WaitUntil {
        setup: Block,
        condition: ExprId,
    },
    /// Branches share the locals that are alive at the fork.
    Fork {
        branches: Vec<Block>,
        join: Join,
    },
    WaitFork,
    DisableFork,
    /// A block that a `Disable` in another process or fork branch names. `name` is a static variable that
    /// serves only as its identity.
    Named {
        name: VarId,
        body: Block,
    },
    Disable(VarId),
}

impl Stmt {
    /// A blocking assignment that the source does not show.
    pub fn set(place: impl Into<Place>, value: ExprId) -> Stmt {
        Stmt::Assign { place: place.into(), value, timing: Timing::Blocking, span: Span::default() }
    }

    pub fn when(condition: ExprId, then: Block) -> Stmt {
        Stmt::If { condition, then, otherwise: Vec::new() }
    }
}
