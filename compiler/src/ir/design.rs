//! An elaborated design: one `Module` for each module and parameter set, however many instances it has.
//!
//! Ports are not special. A connection is a `Continuous` process of the parent that reads or writes the child's
//! variable through a `Storage::Remote` one. Time counts in ticks of the design's finest precision.

use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use warptick_dsl::{Diagnostic, SourceMap, Span};

use super::{Block, Expr, ExprId, Exprs, FunctionId, InstanceId, Label, ModuleId, ScopeId, Trigger, VarId};
use crate::Bits;

pub struct Design {
    pub modules: PrimaryMap<ModuleId, Module>,
    pub top: ModuleId,
    /// Each exists once. Their initialisers run in this order, before those of the modules.
    pub packages: Vec<ModuleId>,
    /// A tick is ten to this power of a second.
    pub precision: i8,
    /// What `SystemOp::Cover` counts, by index.
    pub cover_points: Vec<CoverPoint>,
    pub sources: Arc<SourceMap>,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CoverPoint {
    pub span: Span,
    pub kind: CoverKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CoverKind {
    Line,
    /// One way out of the `if` or `case` at the point's span.
    Branch(u32),
    /// A `cover` statement.
    Statement,
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub name: String,
    pub span: Span,
    /// Its time unit is ten to this power of a second.
    pub time_unit: i8,
    pub code: Code,
    pub scopes: PrimaryMap<ScopeId, Scope>,
    /// In source order, which is the order of their effects within one event.
    pub processes: Vec<Process>,
    pub functions: PrimaryMap<FunctionId, Function>,
    pub instances: PrimaryMap<InstanceId, Instance>,
}

/// The tables that statements refer to.
#[derive(Clone, Debug, Default)]
pub struct Code {
    pub vars: PrimaryMap<VarId, Var>,
    pub exprs: Exprs,
    labels: u32,
}

impl Code {
    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label::from_u32(self.labels)
    }

    /// A new variable without a name.
    pub fn hidden(&mut self, width: u32, storage: Storage) -> VarId {
        self.vars.push(Var { width, len: None, storage, signal: None })
    }

    pub fn temporary(&mut self, width: u32) -> VarId {
        self.hidden(width, Storage::Local)
    }

    pub fn read(&mut self, var: VarId) -> ExprId {
        self.exprs.add(Expr::Var(var), self.vars[var].width)
    }

    pub fn element(&mut self, var: VarId, index: ExprId) -> ExprId {
        self.exprs.add(Expr::Element(var, index), self.vars[var].width)
    }
}

/// A bit vector, or a flat array of them. Static ones start at 0.
#[derive(Clone, Debug)]
pub struct Var {
    pub width: u32,
    /// The number of elements of an array: the product of its unpacked dimensions.
    pub len: Option<u64>,
    pub storage: Storage,
    /// What the user declared; absent for the compiler's own variables and for `Remote` ones.
    pub signal: Option<Arc<Signal>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Storage {
    Static,
    /// Belongs to one run of one process or function. Never the target of a non-blocking assignment.
    Local,
    /// A constant array.
    Table(Arc<[Bits]>),
    /// Another name for a static variable of another instance.
    Remote(Path, VarId),
}

/// The way from one instance to another: a start, then down through instances. The default is "here".
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Path {
    pub start: Start,
    pub down: Vec<InstanceId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Start {
    #[default]
    Here,
    /// This many instances up.
    Up(u32),
    Top,
    Package(ModuleId),
    /// The instance that this entry of `Instance::links` leads to: an interface port.
    Link(u32),
}

#[derive(Clone, Debug)]
pub struct Signal {
    pub name: String,
    /// Absent at the module's own level.
    pub scope: Option<ScopeId>,
    pub span: Span,
    pub direction: Option<Direction>,
    pub is_net: bool,
    /// A four-state variable without an initialiser, which `--random-init` fills.
    pub unknown_at_start: bool,
    /// The unpacked dimensions as declared, `[left:right]`, outermost first. Within each, elements are stored
    /// from the lower index up.
    pub dimensions: Vec<(i64, i64)>,
    /// The type of the variable, or of one element.
    pub shape: Arc<Shape>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Input,
    Output,
    Inout,
}

/// How a waveform shows some bits.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Vector {
        left: i64,
        right: i64,
        signed: bool,
    },
    Enum {
        name: String,
        members: Vec<(String, Bits)>,
    },
    /// A struct or a union.
    Record(Vec<Member>),
    /// An array inside a vector. The element at `right` holds the lowest bits.
    Array {
        left: i64,
        right: i64,
        element: Arc<Shape>,
    },
    Real,
    Event,
    /// The handle of a string, queue or other value that the run-time library holds.
    Object,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub name: String,
    pub offset: u32,
    pub width: u32,
    pub shape: Arc<Shape>,
}

#[derive(Clone, Debug)]
pub struct Scope {
    /// With its index, as in `lane[3]`.
    pub name: String,
    pub parent: Option<ScopeId>,
}

#[derive(Clone, Debug)]
pub struct Instance {
    pub name: String,
    pub scope: Option<ScopeId>,
    pub span: Span,
    pub module: ModuleId,
    /// For each interface port, the way to its interface from the *parent*.
    pub links: Vec<Path>,
}

/// A function or a task. It may be recursive. A `return` is a `Break` out of a block around the body.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    pub span: Span,
    /// Whole variables, not arrays. An `inout` is in both lists.
    pub inputs: Vec<VarId>,
    pub outputs: Vec<VarId>,
    pub body: Block,
}

#[derive(Clone, Debug)]
pub struct Process {
    pub kind: Kind,
    pub body: Block,
    pub span: Span,
}

/// When a process runs. Only a `Thread` may suspend.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Once, before all else, causing no edge: the initial values of variables.
    Initializer,
    /// An `assign` or a port connection: at the start, and whenever something it reads changes, even by its
    /// own doing.
    Continuous,
    /// `always_comb`, `always_latch` or `always @*`: likewise, but its own writes do not wake it.
    Combinational,
    /// At each of these events: an `always @(...)` with no other timing control.
    Clocked(Vec<Trigger>),
    /// An `initial`, or any other `always` inside a `Loop`. Those that are `always` start first.
    Thread {
        always: bool,
    },
    /// At the end of every time step: `$strobe` and `$monitor`. It may write only variables that no
    /// combinational logic or event reads. A run may be skipped if it would change and print nothing.
    Postponed,
    /// After the initialisers and at the end of every time step: it copies what a concurrent assertion samples
    /// into hidden variables. It becomes combinational where that makes no difference.
    Sample,
    Final,
}

impl Module {
    /// The names from the module down to `scope`, each followed by a dot.
    pub fn scope_prefix(&self, scope: Option<ScopeId>) -> String {
        let chain: Vec<_> = std::iter::successors(scope, |&scope| self.scopes[scope].parent).collect();
        chain.iter().rev().map(|&scope| format!("{}.", self.scopes[scope].name)).collect()
    }
}
