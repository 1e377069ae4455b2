//! Data types as written.

use super::{Declarator, Expr, Ident, Unsupported};
use crate::Span;

#[derive(Clone, Debug, PartialEq)]
pub struct Type {
    pub kind: TypeKind,
    /// The `signed` or `unsigned` keyword, if written.
    pub signed: Option<bool>,
    /// Packed dimensions, outermost first.
    pub dimensions: Vec<Dimension>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TypeKind {
    /// No keyword: at most a sign and dimensions.
    Implicit,
    /// `logic` or `reg`.
    Logic,
    Bit,
    Byte,
    ShortInt,
    Int,
    LongInt,
    Integer,
    Time,
    /// `real` or `realtime`.
    Real,
    String,
    Event,
    Void,
    Named {
        package: Option<Ident>,
        name: Ident,
    },
    Enum {
        base: Option<Box<Type>>,
        members: Vec<EnumMember>,
    },
    Struct {
        union: bool,
        packed: bool,
        members: Vec<StructMembers>,
    },
    /// `type(expression)`
    Of(Box<Expr>),
    /// `port.type_name` or `ports[0].inner.type_name`, in a typedef.
    Member(Box<Expr>),
    /// `bus_if.master` in a port, with no name for the generic `interface`.
    Interface {
        name: Option<Ident>,
        modport: Option<Ident>,
    },
    Unsupported(Unsupported),
}

#[derive(Clone, Debug, PartialEq)]
pub struct EnumMember {
    pub name: Ident,
    /// `name[4]` or `name[2:5]`
    pub range: Option<Dimension>,
    pub value: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StructMembers {
    pub ty: Type,
    pub declarators: Vec<Declarator>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dimension {
    pub kind: DimensionKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum DimensionKind {
    /// `[left:right]`
    Range(Expr, Expr),
    /// `[size]`, or an associative array if the expression is a type or names one.
    Size(Expr),
    /// `[]`
    Dynamic,
    /// `[$]` or `[$:bound]`
    Queue(Option<Expr>),
    /// `[*]`
    Wildcard,
}
