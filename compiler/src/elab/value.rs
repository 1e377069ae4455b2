//! The typed forms of an expression: a value, a reference to part of something, and the target of an assignment.
//!
//! All are pure. Whatever had to run to produce one was emitted when it was made.

use std::sync::Arc;

use super::objects::{Object, Slot};
use super::types::Type;
use crate::Bits;
use crate::ir::{ExprId, VarId};

#[derive(Clone, Debug)]
pub struct Value {
    pub ty: Type,
    pub data: Data,
}

#[derive(Clone, Debug)]
pub enum Data {
    /// The only form of anything but an object or a fixed unpacked array.
    Bits(ExprId),
    Object(Object),
    /// An array that lies in an array variable.
    Stored(Box<Reference>),
    /// An array's elements, from left to right.
    Items(Vec<Value>),
    /// An array whose elements are all this.
    Fill(Box<Value>),
}

impl Value {
    pub fn new(ty: Type, bits: ExprId) -> Value {
        Value { ty, data: Data::Bits(bits) }
    }
}

/// A variable or a value, and the selects applied to it so far.
#[derive(Clone, Debug)]
pub struct Reference {
    pub ty: Type,
    pub root: Root,
    /// Present exactly when the root is an array variable: the element, or the lowest one of a subarray.
    pub index: Option<ExprId>,
    /// The lowest bit; absent for all of the variable or element.
    pub offset: Option<ExprId>,
    /// Whether a member of a struct was selected, so that an array here lies in bits and not in elements.
    pub in_element: bool,
    /// When this is 0, an index is out of range in a way that `index` and `offset` do not show.
    pub guard: Option<ExprId>,
    /// For a part-select that may hang over the end of the member or element that it selects from: its signed
    /// offset within that, and the width of that. `offset` then locates the member or element.
    pub overhang: Option<(ExprId, u32)>,
    /// Why it cannot be written, if it cannot: "a parameter".
    pub read_only: Option<&'static str>,
}

#[derive(Clone, Debug)]
pub enum Root {
    Var(VarId),
    Bits(ExprId),
    /// An element of a queue, a dynamic or associative array, or a string.
    Slot(Box<Slot>),
}

impl Reference {
    /// All of something that is not an array variable.
    pub fn whole(ty: Type, root: Root) -> Reference {
        let read_only = matches!(root, Root::Bits(_)).then_some("a value, not a variable");
        Reference {
            ty,
            root,
            index: None,
            offset: None,
            in_element: false,
            guard: None,
            overhang: None,
            read_only,
        }
    }
}

/// The left side of an assignment.
#[derive(Clone, Debug)]
pub struct Target {
    pub ty: Type,
    pub form: Form,
}

#[derive(Clone, Debug)]
pub enum Form {
    One(Reference),
    /// Most significant part first.
    Concat(Vec<Target>),
    /// With the size of the slices that are reversed, for `<<`.
    Stream(Option<u32>, Vec<Target>),
}

impl From<Reference> for Target {
    fn from(reference: Reference) -> Target {
        Target { ty: reference.ty.clone(), form: Form::One(reference) }
    }
}

/// The value of a parameter or of an enum's member.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    pub ty: Type,
    /// One, or each leaf of an unpacked array in the order of an array variable.
    pub words: Arc<[Bits]>,
    /// Which bits were written as `x`, and which as `z` or `?`. They are 0 in the value.
    pub holes: Option<Arc<[Bits; 2]>>,
}

impl Constant {
    pub fn new(ty: Type, bits: Bits) -> Constant {
        Constant { ty, words: Arc::new([bits]), holes: None }
    }
}
