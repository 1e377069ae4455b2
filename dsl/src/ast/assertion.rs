//! Assertions. Sequences and properties share one tree, since only names can tell them apart.

use super::{Event, Expr, Ident, Port, Stmt, Unsupported};
use crate::Span;

#[derive(Clone, Debug, PartialEq)]
pub struct Assertion {
    pub label: Option<Ident>,
    pub kind: AssertionKind,
    pub condition: Condition,
    pub pass: Option<Stmt>,
    pub fail: Option<Stmt>,
    /// From the keyword to the closing parenthesis, without the actions.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AssertionKind {
    Assert,
    Assume,
    Cover,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    Immediate(Expr),
    /// `assert #0` or `assert final`
    Deferred(Expr),
    Concurrent(Property),
}

#[derive(Clone, Debug, PartialEq)]
pub struct PropertyDeclaration {
    pub name: Ident,
    /// An untyped formal has an implicit type.
    pub ports: Vec<Port>,
    pub body: Property,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Property {
    pub kind: PropertyKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PropertyKind {
    /// A boolean, or the name or call of a named property or sequence.
    Expr(Expr),
    Clocked(Vec<Event>, Box<Property>),
    DisableIff(Expr, Box<Property>),
    /// `first ##count second`; a leading delay has no first.
    Delay {
        first: Option<Box<Property>>,
        count: Count,
        second: Box<Property>,
    },
    /// `[*count]`
    Repeat(Box<Property>, Count),
    /// `|->`, or `|=>` for the next cycle.
    Implication {
        antecedent: Box<Property>,
        next_cycle: bool,
        consequent: Box<Property>,
    },
    Not(Box<Property>),
    And(Box<Property>, Box<Property>),
    Or(Box<Property>, Box<Property>),
    Throughout(Box<Property>, Box<Property>),
    If {
        condition: Expr,
        then: Box<Property>,
        otherwise: Option<Box<Property>>,
    },
    Unsupported(Unsupported),
}

/// `n` or `min:max`, where the maximum may be [`super::ExprKind::Last`]. `[*]` and `[+]` are spelt
/// out as `0:$` and `1:$`.
#[derive(Clone, Debug, PartialEq)]
pub struct Count {
    pub min: Expr,
    pub max: Option<Expr>,
}
