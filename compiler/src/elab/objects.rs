//! Strings, queues, dynamic and associative arrays: from expressions to terms, and from terms to calls.
//!
//! The value of an object expression is a term, which whatever consumes it evaluates, so every store copies.
//! A struct or fixed array that holds an object is a record of its members, or of its elements from the left.

mod arrays;
mod convert;
mod lifetime;
mod methods;
mod streams;

use rustc_hash::FxHashSet;
use warptick_dsl::Span;
use warptick_dsl::ast::{Expr, SliceKind};

use super::context::{Elaborator, Mode, Result};
use super::types::{Field, HANDLE_WIDTH, Kind, Type};
use super::value::{Data, Reference, Root, Value};
use crate::Bits;
use crate::eval::{self, Library, word_count};
use crate::ir::{
    self, Arg, Binary, EPOCH, Edit, ExprId, Method, ModuleId, Step, Stmt, SystemOp, Timing, VarId,
};

pub use convert::have_equivalent_elements;
pub use streams::Fit;

pub type Term = ir::Term<ExprId>;

pub type Object = Term;

pub const LONG: Type = Type::vector(64, true);

#[derive(Default)]
pub struct Objects {
    /// The objects that constant functions take and give.
    pub library: Library,
    /// The local variables that hold objects.
    owners: FxHashSet<(ModuleId, VarId)>,
    /// For each enclosing `with` expression, the name of its element, and the index.
    iterators: Vec<(String, Reference)>,
}

/// A part of an object.
#[derive(Clone, Debug)]
pub struct Slot {
    ty: Type,
    /// Its value.
    term: Term,
    /// The variable that holds the handle, unless it is a part of a mere value.
    owner: Option<Reference>,
    path: Vec<(Step, Term)>,
    /// The position of a character, in the string that the path leads to.
    byte: Option<Term>,
}

pub fn literal(number: u64) -> Term {
    Term::Const(eval::Value::Word(number))
}

pub fn literal_text(text: impl Into<Vec<u8>>) -> Term {
    Term::Const(eval::Value::from_text(text))
}

pub fn apply<const N: usize>(method: Method, operands: [Term; N]) -> Term {
    Term::Apply(method, operands.into())
}

impl Type {
    /// The type of an element of an object, or of a fixed unpacked array.
    pub fn element(&self) -> Option<Type> {
        match &self.kind {
            Kind::String => Some(Type::BYTE),
            Kind::Dynamic(element) | Kind::Queue(element, _) | Kind::Associative { element, .. } => {
                Some(Type::clone(element))
            }
            Kind::Array(array) => Some(array.element.clone()),
            _ => None,
        }
    }
}

impl<'a> Elaborator<'a> {
    /// The value of type `ty` that a term gives. Numbers are computed now, and objects when they are used.
    pub fn term_value(&mut self, ty: Type, term: Term, span: Span) -> Result<Value> {
        let data = if ty.is_object() {
            Data::Object(term)
        } else {
            Data::Bits(self.evaluate_term(term, ty.width, span))
        };
        Ok(Value { ty, data })
    }

    /// Emits the evaluation of a term that gives a number.
    pub fn evaluate_term(&mut self, term: Term, width: u32, span: Span) -> ExprId {
        if let Some(value) = self.fold_term(&term) {
            return self.exprs().constant(value.bits(width));
        }
        let mut args = Vec::new();
        let term = self.place_args(&[term], &mut args).remove(0);
        let out = self.code().temporary(width);
        self.system(SystemOp::Evaluate { term, width }, args, vec![out], span);
        self.code().read(out)
    }

    /// The value of a term that depends on nothing.
    pub fn fold_term(&mut self, term: &Term) -> Option<eval::Value> {
        fn is_closed(term: &Term, in_constant: bool) -> bool {
            match term {
                Term::Const(_) => true,
                Term::Apply(Method::Format(format), _) if format.depends_on_run() && !in_constant => false,
                Term::Apply(Method::FormatWith { .. }, _) if !in_constant => false,
                Term::Apply(_, terms) => terms.iter().all(|term| is_closed(term, in_constant)),
                Term::Number(_) | Term::Object(_) => false,
            }
        }
        if !is_closed(term, self.at.mode == Mode::Constant) {
            return None;
        }
        let (term, path) = (term.map(&mut |_| Arg { offset: 0, words: 0 }), self.instance_path());
        let value = self.objects.library.terms(&[], &|| path.clone().unwrap_or_default(), &[]).owned(&term);
        self.objects.library.take_fault().is_none().then_some(value)
    }

    /// Adds the leaves of `terms` to the `args` of a call.
    pub fn place_args(&self, terms: &[Term], args: &mut Vec<ExprId>) -> Vec<ir::Term> {
        let mut offset: u32 = args.iter().map(|&arg| word_count(self.width(arg)) as u32).sum();
        let mut place = |&leaf: &ExprId| {
            let arg = Arg { offset, words: word_count(self.width(leaf)) as u32 };
            offset += arg.words;
            args.push(leaf);
            arg
        };
        terms.iter().map(|term| term.map(&mut place)).collect()
    }

    /// The term for any value.
    pub fn term(&mut self, value: &Value, span: Span) -> Result<Term> {
        match &value.data {
            Data::Object(term) => Ok(term.clone()),
            &Data::Bits(handle) if value.ty.is_object() => Ok(self.handle_term(handle)),
            _ => self.bits(value, span).map(|bits| self.number_term(bits)),
        }
    }

    pub fn term_as(&mut self, e: &'a Expr, ty: &Type) -> Result<Term> {
        let value = self.value_as(e, ty)?;
        self.term(&value, e.span)
    }

    /// An integer operand of a method or a task.
    pub fn long_term(&mut self, e: &'a Expr) -> Result<Term> {
        let value = self.value(e)?;
        let value = self.convert(value, &LONG, e.span)?;
        self.term(&value, e.span)
    }

    pub fn number_term(&self, bits: ExprId) -> Term {
        self.as_const(bits)
            .map_or(Term::Number(bits), |bits| Term::Const(eval::Value::from_words(bits.words())))
    }

    /// A constant handle names an object that a constant expression made.
    fn handle_term(&self, handle: ExprId) -> Term {
        self.as_u64(handle)
            .map_or(Term::Object(handle), |handle| Term::Const(self.objects.library.get(handle).clone()))
    }

    /// What a reference to an object, or to a part of one, leads to.
    fn slot(&mut self, reference: &Reference) -> Slot {
        let (handle, owner) = match &reference.root {
            Root::Slot(slot) => return Slot::clone(slot),
            &Root::Var(var) => (self.code().read(var), Some(reference.clone())),
            &Root::Bits(handle) => (handle, None),
        };
        Slot { ty: reference.ty.clone(), term: self.handle_term(handle), owner, path: Vec::new(), byte: None }
    }

    pub fn object_read(&mut self, reference: &Reference) -> Result<Value> {
        Ok(Value { ty: reference.ty.clone(), data: Data::Object(self.slot(reference).term) })
    }

    pub fn object_refer(&mut self, value: Value) -> Result<Reference> {
        let term = self.term(&value, Span::default())?;
        let slot = Slot { ty: value.ty.clone(), term, owner: None, path: Vec::new(), byte: None };
        Ok(Reference {
            read_only: Some("a value, not a variable"),
            ..Reference::whole(value.ty, Root::Slot(slot.into()))
        })
    }

    pub fn object_conditional(&mut self, condition: ExprId, a: Value, b: Value, span: Span) -> Result<Value> {
        let operands = [self.number_term(condition), self.term(&a, span)?, self.term(&b, span)?];
        self.term_value(a.ty, apply(Method::Choose, operands), span)
    }

    /// The part of type `ty` that one more step leads to. `index` is a position or a stored key.
    fn step_into(&mut self, base: &Reference, step: Step, index: Term, ty: Type) -> Reference {
        let mut slot = self.slot(base);
        let method = if step == Step::Key { Method::Lookup } else { Method::Index };
        (slot.ty, slot.term) = (ty.clone(), apply(method, [slot.term, index.clone()]));
        match base.ty.kind {
            Kind::String => slot.byte = Some(index),
            _ => slot.path.push((step, index)),
        }
        Reference { read_only: base.read_only, ..Reference::whole(ty, Root::Slot(slot.into())) }
    }

    /// The element of an object at a position or stored key.
    fn element_at(&mut self, base: &Reference, index: Term) -> Reference {
        let step = match &base.ty.kind {
            Kind::Array(array) => Step::Member(array.range.len()),
            Kind::Associative { .. } => Step::Key,
            Kind::Queue(_, None) => Step::QueueElement,
            _ => Step::Element,
        };
        self.step_into(base, step, index, base.ty.element().expect("an object has elements"))
    }

    pub fn object_member(&mut self, base: Reference, field: &Field, position: usize) -> Result<Reference> {
        let count = base.ty.as_record().map_or(0, |record| record.fields.len() as u64);
        Ok(self.step_into(&base, Step::Member(count), literal(position as u64), field.ty.clone()))
    }

    pub fn object_index(&mut self, base: Reference, index: &'a Expr) -> Result<Reference> {
        let value = match &base.ty.kind {
            Kind::Associative { key, .. } => self.key_value(index, key)?,
            _ => self.position_in(&base, index)?,
        };
        self.object_element(&base, value, index.span)
    }

    /// The element at an index, which is converted as need be.
    pub fn object_element(&mut self, base: &Reference, index: Value, span: Span) -> Result<Reference> {
        let index = match &base.ty.kind {
            Kind::Associative { key, .. } => {
                let index = self.convert(index, key, span)?;
                self.ordered(index, span)?
            }
            Kind::Array(array) => {
                let index = self.convert(index, &LONG, span)?;
                let (index, left) = (self.bits(&index, span)?, self.number(array.range.left as u64, 64));
                let (high, low) = if array.range.ascends() { (index, left) } else { (left, index) };
                Value::new(LONG, self.binary(Binary::Sub, high, low))
            }
            _ => self.convert(index, &LONG, span)?,
        };
        let index = self.term(&index, span)?;
        Ok(self.element_at(base, index))
    }

    /// A position in a list, where `$` is the last.
    fn position_in(&mut self, base: &Reference, position: &'a Expr) -> Result<Value> {
        let mut last = None;
        if self.sources.text(position.span).contains('$') && matches!(base.ty.kind, Kind::Queue(..)) {
            let size = self.object_size(base, position.span)?;
            last = Some(Value::new(Type::INT, self.exprs().with_number(Binary::Sub, size, 1)));
        }
        let outer = std::mem::replace(&mut self.at.last, last);
        let value = self.value(position);
        self.at.last = outer;
        self.convert(value?, &LONG, position.span)
    }

    /// Maps an integer to one whose unsigned order is its own order, and back again.
    fn ordered(&mut self, value: Value, span: Span) -> Result<Value> {
        if !(value.ty.is_integral() && value.ty.signed) {
            return Ok(value);
        }
        let mut sign = Bits::zero(value.ty.width);
        sign.insert((value.ty.width - 1).into(), &Bits::ones(1));
        let (bits, sign) = (self.bits(&value, span)?, self.exprs().constant(sign));
        Ok(Value::new(value.ty, self.exprs().binary(Binary::Xor, bits, sign)))
    }

    pub fn object_slice(
        &mut self,
        base: Reference,
        kind: SliceKind,
        left: &'a Expr,
        right: &'a Expr,
    ) -> Result<Value> {
        let span = left.span.to(right.span);
        let (Kind::Queue(element, _) | Kind::Dynamic(element)) = &base.ty.kind else {
            return self.error(span, format!("`{}` has no slices", base.ty));
        };
        let (left, right) = (self.position_in(&base, left)?, self.position_in(&base, right)?);
        let (left, right) = (self.bits(&left, span)?, self.bits(&right, span)?);
        let beyond = self.exprs().with_number(Binary::Sub, right, 1);
        let (first, last) = match kind {
            SliceKind::Range => (left, right),
            SliceKind::Up => (left, self.exprs().binary(Binary::Add, left, beyond)),
            SliceKind::Down => (self.exprs().binary(Binary::Sub, left, beyond), left),
        };
        let operands = [self.slot(&base).term, self.number_term(first), self.number_term(last)];
        self.term_value(
            Type::new(HANDLE_WIDTH, Kind::Queue(element.clone(), None)),
            apply(Method::Slice, operands),
            span,
        )
    }

    pub fn object_size(&mut self, object: &Reference, span: Span) -> Result<ExprId> {
        if let Some(array) = object.ty.as_array() {
            return Ok(self.number(array.range.len(), 32));
        }
        let term = self.slot(object).term;
        Ok(self.evaluate_term(apply(Method::Size, [term]), 32, span))
    }

    pub fn read_slot(&mut self, slot: &Slot) -> Result<ExprId> {
        Ok(self.evaluate_term(slot.term.clone(), slot.ty.width, Span::default()))
    }

    /// Writes all of a slot, or the bits from `offset` up.
    pub fn write_slot(
        &mut self,
        slot: &Slot,
        offset: Option<ExprId>,
        bits: ExprId,
        timing: Timing,
        span: Span,
    ) -> Result<()> {
        let (edit, operands) = match (offset, &slot.byte) {
            (None, None) => (Edit::Set, vec![self.number_term(bits)]),
            (None, Some(position)) => (Edit::SetByte, vec![position.clone(), self.number_term(bits)]),
            (Some(offset), None) => {
                let edit = Edit::SetBits { whole: slot.ty.width, width: self.width(bits) };
                (edit, vec![self.number_term(offset), self.number_term(bits)])
            }
            _ => return self.unsupported(span, "writing some bits of a character"),
        };
        self.edit(slot, edit, operands, timing, None, span)
    }

    /// Assigns to something whose type is an object.
    pub fn object_assign(
        &mut self,
        target: &Reference,
        value: Value,
        timing: Timing,
        span: Span,
    ) -> Result<()> {
        let slot = self.slot(target);
        let mut term = self.term(&value, span)?;
        if let Kind::Queue(_, Some(bound)) = target.ty.kind {
            term = apply(Method::Slice, [term, literal(0), literal(bound)]);
        }
        self.edit(&slot, Edit::Set, vec![term], timing, None, span)
    }

    /// Emits a change to a slot. `out` gets what it removes.
    fn edit(
        &mut self,
        slot: &Slot,
        edit: Edit,
        operands: Vec<Term>,
        timing: Timing,
        out: Option<VarId>,
        span: Span,
    ) -> Result<()> {
        let Some(owner) = slot.owner.as_ref().filter(|owner| owner.read_only.is_none()) else {
            let what = slot.owner.as_ref().and_then(|owner| owner.read_only).unwrap_or("not a variable");
            return self.error(span, format!("this cannot be changed: it is {what}"));
        };
        if matches!(timing, Timing::After(_)) {
            return self
                .unsupported(span, "a delayed non-blocking assignment to a string, queue or dynamic array");
        }
        let handle = Reference { ty: Type::vector(HANDLE_WIDTH, false), ..owner.clone() };
        let before = self.read(&handle).and_then(|handle| self.bits(&handle, span))?;
        let (path, mut terms): (Vec<Step>, Vec<Term>) = slot.path.iter().cloned().unzip();
        terms.extend(operands);
        let mut args = vec![before];
        let terms = self.place_args(&terms, &mut args);
        let deferred = timing == Timing::NonBlocking;
        let (after, epoch) =
            (self.code().temporary(HANDLE_WIDTH), deferred.then(|| self.code().temporary(EPOCH.1)));
        let outs = [Some(after), epoch, out].into_iter().flatten().collect();
        self.system(SystemOp::Edit { path, edit, terms, deferred }, args, outs, span);
        let after = self.code().read(after);
        let store = self.block_of(|this| this.write(&handle, after, Timing::Blocking, span))?;
        let Some(epoch) = epoch else {
            self.at.out.extend(store);
            return Ok(());
        };
        let is_new = self.exprs().with_number(Binary::Eq, before, 0);
        self.emit(Stmt::when(is_new, store));
        let (offset, epoch) = (Some(self.number(EPOCH.0.into(), 32)), self.code().read(epoch));
        self.write(&Reference { ty: Type::vector(EPOCH.1, false), offset, ..handle }, epoch, timing, span)
    }

    /// Emits a blocking change to the object that `target` names.
    fn change<const N: usize>(
        &mut self,
        target: &Reference,
        edit: Edit,
        operands: [Term; N],
        span: Span,
    ) -> Result<()> {
        let slot = self.slot(target);
        self.edit(&slot, edit, operands.into(), Timing::Blocking, None, span)
    }
}
