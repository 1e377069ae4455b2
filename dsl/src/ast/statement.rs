//! Procedural statements and timing controls.

use super::{Assertion, Expr, Ident, Item, Unsupported};
use crate::Span;

#[derive(Clone, Debug, PartialEq)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

/// A label names the block or assertion that follows it; any other labelled statement is wrapped
/// in a block of that name.
#[derive(Clone, Debug, PartialEq)]
pub enum StmtKind {
    Empty,
    Block(Block),
    Fork(Block, Join),
    /// An [`super::ExprKind`] `Assign`, `Step`, `Call`, `SystemCall`, or a `Cast` to `void`.
    Expr(Expr),
    /// `target <= timing value`
    NonBlocking {
        target: Expr,
        timing: Option<Box<Timing>>,
        value: Expr,
    },
    /// `target = timing value`
    DelayedAssign {
        target: Expr,
        timing: Box<Timing>,
        value: Expr,
    },
    /// `if`, each `else if`, and the last `else`.
    If {
        check: Option<Check>,
        arms: Vec<(Expr, Stmt)>,
        otherwise: Option<Box<Stmt>>,
    },
    Case {
        check: Option<Check>,
        kind: CaseKind,
        subject: Expr,
        arms: Vec<CaseArm>,
    },
    /// The header has declarations (`Variables` items with initialisers) or assignments, not both.
    For {
        declarations: Vec<Item>,
        init: Vec<Expr>,
        condition: Option<Expr>,
        step: Vec<Expr>,
        body: Box<Stmt>,
    },
    /// A skipped dimension has no variable.
    Foreach {
        array: Expr,
        variables: Vec<Option<Ident>>,
        body: Box<Stmt>,
    },
    While(Expr, Box<Stmt>),
    DoWhile(Box<Stmt>, Expr),
    Repeat(Expr, Box<Stmt>),
    Forever(Box<Stmt>),
    Break,
    Continue,
    Return(Option<Expr>),
    Timed(Timing, Box<Stmt>),
    Wait(Expr, Box<Stmt>),
    WaitFork,
    Disable(Expr),
    DisableFork,
    /// `-> event`, or `->> event` if non-blocking.
    Trigger {
        event: Expr,
        non_blocking: bool,
    },
    Assertion(Box<Assertion>),
    Unsupported(Unsupported),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    pub name: Option<Ident>,
    /// Variables, parameters, typedefs and imports. They come before the statements.
    pub declarations: Vec<Item>,
    pub statements: Vec<Stmt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Join {
    All,
    Any,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    Unique,
    Unique0,
    Priority,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaseKind {
    Case,
    Casez,
    Casex,
    Inside,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CaseArm {
    /// Empty for `default`, which may stand anywhere, but once.
    pub labels: Vec<Expr>,
    pub body: Stmt,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Timing {
    Delay(Expr),
    Events(Vec<Event>),
    /// `@*`
    Implicit,
    /// `repeat (count) @(...)`, only inside an assignment.
    Repeat(Expr, Vec<Event>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub edge: Option<Edge>,
    pub value: Expr,
    pub iff: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Edge {
    Posedge,
    Negedge,
    /// `edge`
    Both,
}
