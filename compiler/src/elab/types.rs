//! Data types after their parameters are known, and how each is laid out in bits.
//!
//! Any type can be held in one vector. The first member of a struct has the highest bits. A packed array has its
//! right bound lowest; an unpacked one has its lower bound lowest, as in an array variable.

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use warptick_dsl::Span;

use crate::{Bits, ir};

/// The width of the handle of a string, queue, dynamic array or associative array.
pub const HANDLE_WIDTH: u32 = 64;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    /// As one vector. It saturates for an unpacked array that is too large to be one.
    pub width: u32,
    pub signed: bool,
    pub four_state: bool,
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// One bit without a range.
    Scalar,
    /// `[width-1:0]`
    Vector,
    /// A string literal or string parameter: a constant vector that converts to a `String` unasked.
    Text,
    Packed(Rc<Array>),
    Enum(Rc<Enum>),
    Record(Rc<Record>),
    /// A fixed unpacked array.
    Array(Rc<Array>),
    Real,
    Event,
    Void,
    String,
    Dynamic(Rc<Type>),
    /// The element, and the highest index allowed.
    Queue(Rc<Type>, Option<u64>),
    Associative {
        element: Rc<Type>,
        key: Rc<Type>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub left: i64,
    pub right: i64,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Array {
    pub range: Range,
    pub element: Type,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Enum {
    pub name: String,
    pub span: Span,
    pub base: Type,
    pub members: Vec<(String, Bits)>,
}

/// A struct or a union.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Record {
    pub name: String,
    pub span: Span,
    pub packed: bool,
    pub union: bool,
    pub fields: Vec<Field>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub name: String,
    pub offset: u32,
    pub ty: Type,
    /// What a variable of an unpacked struct starts with.
    pub initial: Option<Bits>,
}

impl Range {
    pub fn low(self) -> i64 {
        self.left.min(self.right)
    }

    pub fn high(self) -> i64 {
        self.left.max(self.right)
    }

    pub fn len(self) -> u64 {
        self.left.abs_diff(self.right) + 1
    }

    pub fn ascends(self) -> bool {
        self.left < self.right
    }

    /// From left to right.
    pub fn step(self) -> i64 {
        if self.ascends() { 1 } else { -1 }
    }

    /// The index that is `count` places from the left.
    pub fn nth(self, count: u64) -> i64 {
        self.left + self.step() * count as i64
    }
}

impl Type {
    pub const BIT: Type = Type::new(1, Kind::Scalar);
    pub const LOGIC: Type = Type { width: 1, signed: false, four_state: true, kind: Kind::Scalar };
    pub const BYTE: Type = Type::vector(8, true);
    pub const INT: Type = Type::vector(32, true);
    pub const TIME: Type = Type::vector(64, false);
    pub const REAL: Type = Type { width: 64, signed: true, four_state: false, kind: Kind::Real };
    pub const EVENT: Type = Type::new(32, Kind::Event);
    pub const VOID: Type = Type::new(1, Kind::Void);
    pub const STRING: Type = Type::new(HANDLE_WIDTH, Kind::String);
    /// The key of an array declared with `[*]`, which no declared type equals.
    pub const ANY_KEY: Type = Type { width: 1024, signed: false, four_state: true, kind: Kind::Text };

    pub const fn new(width: u32, kind: Kind) -> Type {
        Type { width, signed: false, four_state: false, kind }
    }

    pub const fn vector(width: u32, signed: bool) -> Type {
        Type { width, signed, four_state: false, kind: Kind::Vector }
    }

    /// The caller has checked the width.
    pub fn packed(range: Range, element: Type) -> Type {
        let (width, four_state) = (element.width * range.len() as u32, element.four_state);
        let plain = element.kind == Kind::Scalar && range.right == 0 && range.left >= 0;
        let kind = if plain { Kind::Vector } else { Kind::Packed(Rc::new(Array { range, element })) };
        Type { width, signed: false, four_state, kind }
    }

    pub fn array(range: Range, element: Type) -> Type {
        let width = u32::try_from(range.len().saturating_mul(element.width.into())).unwrap_or(u32::MAX);
        let width = if element.is_object() { HANDLE_WIDTH } else { width };
        let four_state = element.four_state;
        Type { width, signed: false, four_state, kind: Kind::Array(Rc::new(Array { range, element })) }
    }

    pub fn is_integral(&self) -> bool {
        match &self.kind {
            Kind::Scalar | Kind::Vector | Kind::Text | Kind::Packed(_) | Kind::Enum(_) => true,
            Kind::Record(record) => record.packed,
            _ => false,
        }
    }

    pub fn is_real(&self) -> bool {
        matches!(self.kind, Kind::Real)
    }

    pub fn is_numeric(&self) -> bool {
        self.is_integral() || self.is_real()
    }

    /// Whether the run-time library holds its values: a string, a queue, a dynamic or associative array, or a
    /// struct or array that has one of those inside. A variable of such a type is one handle.
    pub fn is_object(&self) -> bool {
        match &self.kind {
            Kind::String | Kind::Dynamic(_) | Kind::Queue(..) | Kind::Associative { .. } => true,
            Kind::Array(array) => array.element.is_object(),
            Kind::Record(record) => !record.packed && record.fields.iter().any(|field| field.ty.is_object()),
            _ => false,
        }
    }

    /// Whether it is the type of a parameter that was declared `string`.
    pub fn is_string_constant(&self) -> bool {
        self.kind == Kind::Text && !self.four_state
    }

    pub fn as_array(&self) -> Option<&Rc<Array>> {
        match &self.kind {
            Kind::Array(array) => Some(array),
            _ => None,
        }
    }

    pub fn as_record(&self) -> Option<&Rc<Record>> {
        match &self.kind {
            Kind::Record(record) => Some(record),
            _ => None,
        }
    }

    /// The fixed unpacked dimensions, outermost first.
    pub fn unpacked_ranges(&self) -> impl Iterator<Item = Range> {
        std::iter::successors(self.as_array(), |array| array.element.as_array()).map(|array| array.range)
    }

    /// What is left without the fixed unpacked dimensions.
    pub fn leaf(&self) -> &Type {
        self.as_array().map_or(self, |array| array.element.leaf())
    }

    /// How many leaves it has.
    pub fn count(&self) -> u64 {
        self.unpacked_ranges().fold(1, |count, range| count.saturating_mul(range.len()))
    }

    /// The outermost fixed dimension, packed or not, and the type of what it selects.
    pub fn dimension(&self) -> Option<(Range, Type)> {
        match &self.kind {
            Kind::Packed(array) | Kind::Array(array) => Some((array.range, array.element.clone())),
            Kind::Enum(enumeration) => enumeration.base.dimension(),
            Kind::Scalar => None,
            _ if self.is_integral() => {
                let bit = if self.four_state { Type::LOGIC } else { Type::BIT };
                Some((Range { left: i64::from(self.width) - 1, right: 0 }, bit))
            }
            _ => None,
        }
    }

    /// Whether the bits of one are a value of the other, without conversion (IEEE 1800 6.22.2, signs aside).
    pub fn is_equivalent(&self, other: &Type) -> bool {
        match (&self.kind, &other.kind) {
            _ if self.is_integral() && other.is_integral() => self.width == other.width,
            (Kind::Array(a), Kind::Array(b)) => {
                a.range.len() == b.range.len() && a.element.is_equivalent(&b.element)
            }
            (Kind::Dynamic(a), Kind::Dynamic(b)) | (Kind::Queue(a, _), Kind::Queue(b, _)) => {
                a.is_equivalent(b)
            }
            (Kind::Associative { element: a, key: j }, Kind::Associative { element: b, key: k }) => {
                a.is_equivalent(b) && j.is_equivalent(k)
            }
            (Kind::Record(a), Kind::Record(b)) => a.span == b.span && self.width == other.width,
            (a, b) => a == b,
        }
    }

    pub fn shape(&self) -> Arc<ir::Shape> {
        let vector = |left, right| ir::Shape::Vector { left, right, signed: self.signed };
        Arc::new(match &self.kind {
            _ if self.is_object() => ir::Shape::Object,
            Kind::Scalar | Kind::Vector | Kind::Text | Kind::Void => vector(i64::from(self.width) - 1, 0),
            Kind::Packed(array) if array.element.kind == Kind::Scalar => {
                vector(array.range.left, array.range.right)
            }
            Kind::Packed(array) => ir::Shape::Array {
                left: array.range.left,
                right: array.range.right,
                element: array.element.shape(),
            },
            Kind::Array(array) => ir::Shape::Array {
                left: array.range.high(),
                right: array.range.low(),
                element: array.element.shape(),
            },
            Kind::Enum(it) => ir::Shape::Enum { name: it.name.clone(), members: it.members.clone() },
            Kind::Record(record) => {
                let member = |field: &Field| ir::Member {
                    name: field.name.clone(),
                    offset: field.offset,
                    width: field.ty.width,
                    shape: field.ty.shape(),
                };
                ir::Shape::Record(record.fields.iter().map(member).collect())
            }
            Kind::Real => ir::Shape::Real,
            Kind::Event => ir::Shape::Event,
            Kind::String | Kind::Dynamic(_) | Kind::Queue(..) | Kind::Associative { .. } => ir::Shape::Object,
        })
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "[{}:{}]", self.left, self.right)
    }
}

/// As a user might write it, for messages.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let bit = if self.four_state { "logic" } else { "bit" };
        match &self.kind {
            _ if *self == Type::INT => f.write_str("int"),
            Kind::Scalar => f.write_str(bit),
            Kind::Vector | Kind::Packed(_) => {
                write!(f, "{bit}{} [{}:0]", if self.signed { " signed" } else { "" }, self.width - 1)
            }
            Kind::Enum(it) => f.write_str(&it.name),
            Kind::Record(it) => f.write_str(&it.name),
            Kind::Array(_) => {
                write!(f, "{} ", self.leaf())?;
                self.unpacked_ranges().try_for_each(|range| write!(f, "${range}"))
            }
            Kind::Real => f.write_str("real"),
            Kind::Event => f.write_str("event"),
            Kind::Void => f.write_str("void"),
            Kind::Text | Kind::String => f.write_str("string"),
            Kind::Dynamic(element) => write!(f, "{element} $[]"),
            Kind::Queue(element, _) => write!(f, "{element} $[$]"),
            Kind::Associative { element, key } if **key == Type::ANY_KEY => write!(f, "{element} $[*]"),
            Kind::Associative { element, key } => write!(f, "{element} $[{key}]"),
        }
    }
}
