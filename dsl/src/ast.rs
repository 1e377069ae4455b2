//! The syntax tree. It records what was written and resolves no name, so `a.b` may be a member, a
//! method or a step down the hierarchy, and a bare name may be a value or a type.
//!
//! A construct outside the subset is kept as [`Unsupported`], to be refused only if it is elaborated.
//! Attributes and `specify` blocks are dropped. The depth of a tree is bounded by [`crate::limits`],
//! and `else if` chains are flat, so a recursive walk fits in [`crate::limits::STACK_BYTES`].

mod assertion;
mod expression;
mod statement;
mod types;

pub use assertion::*;
pub use expression::*;
pub use statement::*;
pub use types::*;

use crate::Span;

/// A name. An escaped identifier has lost its backslash.
#[derive(Clone, Debug, PartialEq)]
pub struct Ident {
    pub name: String,
    pub span: Span,
}

/// Legal SystemVerilog that is outside the subset. Refuse it with [`Unsupported::refusal`].
#[derive(Clone, Debug, PartialEq)]
pub struct Unsupported {
    /// Completes the sentence "... is not supported": "a class", "`force`".
    pub what: String,
    pub span: Span,
}

impl Unsupported {
    pub fn refusal(&self) -> crate::Diagnostic {
        crate::Diagnostic::error(self.span, format!("{} is not supported", self.what))
            .help("warptick runs a subset of SystemVerilog; docs/language.md lists it")
    }
}

/// One source file after preprocessing. Items other than modules and packages belong to `$unit`.
#[derive(Clone, Debug, PartialEq)]
pub struct File {
    pub path: String,
    pub items: Vec<Item>,
    /// Found through a library folder (`-y`), so none of its modules is a candidate for the top.
    pub library: bool,
    /// The names that it uses as modules, packages or interfaces, sorted.
    pub references: Vec<String>,
    /// The names that constructs outside the subset declare, in any of its scopes.
    pub unsupported_names: Vec<(String, Unsupported)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModuleKind {
    Module,
    Interface,
    Package,
}

/// A module, interface or package.
#[derive(Clone, Debug, PartialEq)]
pub struct Module {
    pub kind: ModuleKind,
    pub name: Ident,
    pub lifetime: Option<Lifetime>,
    /// Imports between the name and the parameter list.
    pub imports: Vec<Import>,
    /// `None` without `#(...)`; then the `parameter` items of the body can be overridden.
    pub parameters: Option<Vec<Parameter>>,
    pub ports: Ports,
    pub items: Vec<Item>,
    /// From `timeunit`, `timeprecision` and `` `timescale ``; `None` if none is in force.
    pub timescale: Option<Timescale>,
    /// False under `` `default_nettype none ``.
    pub implicit_nets: bool,
    pub span: Span,
}

/// Powers of ten of a second: `1ns/10ps` is -9 and -11.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Timescale {
    pub unit: i8,
    pub precision: i8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    Static,
    Automatic,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ports {
    /// Declared in the header. Also a header without ports.
    Ansi(Vec<Port>),
    /// Only named in the header, and declared by [`ItemKind::Port`] items.
    Names(Vec<Ident>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    Input,
    Output,
    Inout,
    Ref,
    ConstRef,
}

/// A port of a module or an argument of a subroutine. What it inherits from the port before it
/// (direction, kind, type) is already filled in.
#[derive(Clone, Debug, PartialEq)]
pub struct Port {
    /// `None` only for a module port that neither has nor inherits one, such as `bus_if bus`.
    pub direction: Option<Direction>,
    /// The `wire` or `var` keyword, if written.
    pub storage: Option<Storage>,
    /// An interface port without a modport looks like any [`TypeKind::Named`].
    pub ty: Type,
    /// The initialiser is the default value.
    pub declarator: Declarator,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Variable,
    /// `wire`, `uwire` or `tri`.
    Wire,
    Supply0,
    Supply1,
}

/// `name [dimensions] = init`
#[derive(Clone, Debug, PartialEq)]
pub struct Declarator {
    pub name: Ident,
    pub dimensions: Vec<Dimension>,
    pub init: Option<Expr>,
}

/// Variables or nets of one type.
#[derive(Clone, Debug, PartialEq)]
pub struct Variables {
    pub storage: Storage,
    pub constant: bool,
    pub lifetime: Option<Lifetime>,
    pub ty: Type,
    /// `wire #2 w = ...`
    pub delay: Option<Expr>,
    pub declarators: Vec<Declarator>,
}

/// One parameter. In a list, `local` and the type are already inherited from the one before.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub local: bool,
    /// `None` for `parameter type`, whose default is an [`ExprKind::Type`].
    pub ty: Option<Type>,
    pub declarator: Declarator,
}

/// `package::name`, or `package::*` without a name. In `export *::*` the package is named `*`.
#[derive(Clone, Debug, PartialEq)]
pub struct Import {
    pub package: Ident,
    pub name: Option<Ident>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub kind: ItemKind,
    pub span: Span,
}

/// A list such as `assign a = b, c = d;` becomes one item for each element, except for variables
/// and instances. `generate` regions are dissolved, and forward typedefs dropped.
#[derive(Clone, Debug, PartialEq)]
pub enum ItemKind {
    /// Only at the top of a file; a nested one is [`ItemKind::Unsupported`].
    Module(Box<Module>),
    /// `input [3:0] a;` in a body. A [`ItemKind::Variables`] item may complete it.
    Port(Port),
    Variables(Variables),
    Parameter(Parameter),
    Typedef {
        name: Ident,
        ty: Type,
        dimensions: Vec<Dimension>,
    },
    Import(Import),
    Export(Import),
    Genvar(Ident),
    Subroutine(Box<Subroutine>),
    /// Also each output of a gate (`and`, `not`, `buf`...), with the gate written as an expression.
    Assign {
        delay: Option<Expr>,
        target: Expr,
        value: Expr,
    },
    Process {
        kind: ProcessKind,
        body: Stmt,
    },
    Instances(Instances),
    /// `if`, each `else if`, and the last `else`.
    GenerateIf {
        arms: Vec<(Expr, GenerateBlock)>,
        otherwise: Option<GenerateBlock>,
    },
    /// The `default` arm has no labels.
    GenerateCase {
        subject: Expr,
        arms: Vec<(Vec<Expr>, GenerateBlock)>,
    },
    GenerateFor(Box<GenerateFor>),
    /// A `begin ... end` on its own.
    GenerateBlock(GenerateBlock),
    Modport {
        name: Ident,
        ports: Vec<ModportPort>,
    },
    /// Concurrent, or deferred immediate.
    Assertion(Box<Assertion>),
    /// A named `property` or `sequence`.
    Property(Box<PropertyDeclaration>),
    DefaultClocking(Vec<Event>),
    DefaultDisable(Expr),
    /// `$error(...)` and its kin as an item: an [`ExprKind::SystemCall`] to run at elaboration.
    ElaborationTask(Expr),
    Unsupported(Unsupported),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcessKind {
    Initial,
    Final,
    Always,
    AlwaysComb,
    AlwaysFf,
    AlwaysLatch,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Subroutine {
    pub name: Ident,
    pub lifetime: Option<Lifetime>,
    /// `None` for a task.
    pub returns: Option<Type>,
    /// From the header or, in the old style, from the body. Each has a direction.
    pub ports: Vec<Port>,
    pub body: Block,
}

/// `module #(parameters) a (...), b (...);`
#[derive(Clone, Debug, PartialEq)]
pub struct Instances {
    pub module: Ident,
    pub parameters: Vec<Argument>,
    pub instances: Vec<Instance>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    pub name: Ident,
    pub dimensions: Vec<Dimension>,
    /// `.name` is already spelt out as `.name(name)`.
    pub connections: Vec<Argument>,
    /// Where `.*` stands, if it does.
    pub wildcard: Option<Span>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GenerateBlock {
    pub name: Option<Ident>,
    /// Written with `begin` and `end`. A bare `if` or `case` directly inside another opens no scope.
    pub delimited: bool,
    pub items: Vec<Item>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GenerateFor {
    pub genvar: Ident,
    pub init: Expr,
    pub condition: Expr,
    /// An [`ExprKind::Assign`] or [`ExprKind::Step`].
    pub step: Expr,
    pub body: GenerateBlock,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ModportPort {
    /// `None` for an imported subroutine.
    pub direction: Option<Direction>,
    pub name: Ident,
    /// `.name(expression)`
    pub value: Option<Expr>,
}
