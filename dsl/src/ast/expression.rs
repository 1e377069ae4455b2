//! Expressions. Parentheses leave no node.

use super::{Event, Ident, Type, Unsupported};
use crate::Span;

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Number(Number),
    /// `'0`, `'1`, `'x` or `'z`: the digit, in lower case.
    Fill(char),
    Real(f64),
    /// `2.5ns` is 2.5 and -9.
    Time {
        value: f64,
        exponent: i8,
    },
    /// With its escapes decoded.
    String(Vec<u8>),
    /// Also `$root`.
    Name(String),
    /// `package::name`; the package may be `$unit`.
    Scoped(Box<(Ident, Ident)>),
    /// `$`
    Last,
    /// A type where a value could also stand: `$bits(logic [3:0])`, `int'(x)`, `#(.T(byte))`.
    /// A type given by name alone is a [`ExprKind::Name`], [`ExprKind::Scoped`] or select of one.
    Type(Box<Type>),
    Member(Box<Expr>, Ident),
    Index(Box<Expr>, Box<Expr>),
    Slice {
        base: Box<Expr>,
        kind: SliceKind,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    /// The callee is a name, or a member for a method or a hierarchical call. A call without
    /// parentheses is only its callee, except as a statement.
    Call {
        callee: Box<Expr>,
        arguments: Vec<Argument>,
    },
    /// The name includes its `$`. An empty argument is `None`.
    SystemCall {
        name: Ident,
        arguments: Vec<Option<Expr>>,
    },
    /// `array.method(...) with (expression)`
    With(Box<Expr>, Box<Expr>),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    Conditional(Box<Expr>, Box<Expr>, Box<Expr>),
    Inside(Box<Expr>, Vec<Expr>),
    /// `[low:high]`, only in the set of `inside` or as a label of `case inside`.
    Range(Box<Expr>, Box<Expr>),
    /// Empty for `{}`.
    Concat(Vec<Expr>),
    Replicate(Box<Expr>, Vec<Expr>),
    /// `{<< slice {...}}` is `reverse`. The slice is a size or a type.
    Stream {
        reverse: bool,
        slice: Option<Box<Expr>>,
        parts: Vec<Expr>,
    },
    /// `'{...}`. With a type before it, it is the operand of a [`ExprKind::Cast`].
    Pattern(Pattern),
    /// `target'(value)`: the target is a type or a width. `signed'(x)` is a call of `$signed`.
    Cast {
        target: Box<Expr>,
        value: Box<Expr>,
    },
    /// Blocking `=`, or `+=` and its kin with an operator.
    Assign {
        op: Option<BinaryOp>,
        target: Box<Expr>,
        value: Box<Expr>,
    },
    /// `++` and `--`
    Step {
        increment: bool,
        prefix: bool,
        target: Box<Expr>,
    },
    /// `posedge clk` or `@(posedge clk)`, as an argument.
    Events(Vec<Event>),
    /// `new[size](init)`
    NewArray {
        size: Box<Expr>,
        init: Option<Box<Expr>>,
    },
    Unsupported(Unsupported),
}

/// An integer literal. Its digits are valid for its radix.
#[derive(Clone, Debug, PartialEq)]
pub struct Number {
    /// Never 0; saturates at `u32::MAX`.
    pub width: Option<u32>,
    /// True for a plain decimal, and for `'s`.
    pub signed: bool,
    /// Written with an apostrophe.
    pub based: bool,
    pub radix: u8,
    /// Lower case, without underscores; may hold `x`, `z` and `?`.
    pub digits: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SliceKind {
    /// `[left:right]`
    Range,
    /// `[left+:right]`
    Up,
    /// `[left-:right]`
    Down,
}

/// An argument, parameter override or port connection: `value`, `.name(value)`, or empty.
#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    pub name: Option<Ident>,
    pub value: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Pattern {
    Positional(Vec<Expr>),
    Replicated(Box<Expr>, Vec<Expr>),
    /// A key is a member's name, an index or a type; `None` is `default`.
    Keyed(Vec<(Option<Expr>, Expr)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Plus,
    Negate,
    LogicalNot,
    Not,
    And,
    Nand,
    Or,
    Nor,
    Xor,
    Xnor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Pow,
    And,
    Or,
    Xor,
    Xnor,
    /// `<<` or `<<<`
    Shl,
    Shr,
    /// `>>>`
    ArithShr,
    Lt,
    Le,
    Gt,
    Ge,
    Eq,
    Ne,
    /// `===`
    CaseEq,
    CaseNe,
    /// `==?`
    WildEq,
    WildNe,
    LogicalAnd,
    LogicalOr,
    /// `->`
    Implies,
    /// `<->`
    Equivalent,
}
