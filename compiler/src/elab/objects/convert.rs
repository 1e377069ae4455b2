//! Literals, conversions and operators of objects.

use std::rc::Rc;

use warptick_dsl::Span;
use warptick_dsl::ast::{BinaryOp, Expr, ExprKind, Pattern};

use super::super::context::{Elaborator, Result};
use super::super::type_syntax::initial_bits;
use super::super::types::{Enum, HANDLE_WIDTH, Kind, Type};
use super::super::value::{Data, Value};
use super::{Term, apply, literal, literal_text};
use crate::eval;
use crate::ir::{Binary, Edit, ExprId, Method, Stmt, SystemOp};

/// The most elements of a fixed array that take a value from a list, each by its own statement.
const MOST_UNROLLED: u64 = 1 << 16;

pub(super) fn queue_of(element: Type) -> Type {
    Type::new(HANDLE_WIDTH, Kind::Queue(Rc::new(element), None))
}

fn list_element(ty: &Type) -> Option<Type> {
    matches!(ty.kind, Kind::Dynamic(_) | Kind::Queue(..) | Kind::Array(_)).then(|| ty.element()).flatten()
}

/// Whether both are arrays, and one can be copied to the other element by element.
pub fn have_equivalent_elements(a: &Type, b: &Type) -> bool {
    list_element(a).zip(list_element(b)).is_some_and(|(a, b)| a.is_equivalent(&b))
}

impl<'a> Elaborator<'a> {
    pub fn object_literal(&mut self, e: &'a Expr, ty: &Type) -> Result<Value> {
        if let (ExprKind::Pattern(pattern), Kind::Record(_) | Kind::Array(_)) = (&e.kind, &ty.kind) {
            let term = self.record_pattern(pattern, ty, e.span)?;
            return self.term_value(ty.clone(), term, e.span);
        }
        let element = ty.element().unwrap_or(Type::VOID);
        let term = match (&e.kind, &ty.kind) {
            (ExprKind::Concat(parts) | ExprKind::Replicate(_, parts), Kind::String) if !parts.is_empty() => {
                return match self.concatenation(e)? {
                    Some(operand) => self.finish_as(operand, ty, e.span),
                    None => self.term_value(Type::STRING, literal(0), e.span),
                };
            }
            (ExprKind::NewArray { size, init }, Kind::Dynamic(_) | Kind::Queue(..)) => {
                let size = self.long_term(size)?;
                let old = init.as_ref().map_or(Ok(literal(0)), |init| self.term_as(init, ty))?;
                apply(Method::Resize, [old, size, self.initial_term(&element)])
            }
            (ExprKind::Concat(parts) | ExprKind::Pattern(Pattern::Positional(parts)), _)
                if parts.is_empty() =>
            {
                literal(0)
            }
            (ExprKind::Concat(_), Kind::Array(_)) => {
                let list = self.object_literal(e, &queue_of(element))?;
                return self.object_convert(list, ty, e.span);
            }
            (ExprKind::Concat(parts), Kind::Dynamic(_) | Kind::Queue(..)) => {
                let parts = parts.iter().map(|part| self.sublist(part, &element));
                Term::Apply(Method::Concatenate, parts.collect::<Result<_>>()?)
            }
            (ExprKind::Pattern(Pattern::Positional(parts)), Kind::Dynamic(_) | Kind::Queue(..)) => {
                self.list_of(parts, &element)?
            }
            (ExprKind::Pattern(Pattern::Replicated(count, parts)), Kind::Dynamic(_) | Kind::Queue(..)) => {
                let (count, list) = (self.integer(count)?, self.list_of(parts, &element)?);
                if !(0..=MOST_UNROLLED as i64).contains(&count) {
                    return self
                        .error(e.span, format!("this count must be from 0 to {MOST_UNROLLED}; use `new[]`"));
                }
                Term::Apply(Method::Concatenate, vec![list; count as usize])
            }
            (ExprKind::Pattern(Pattern::Keyed(pairs)), Kind::Associative { key: key_type, .. }) => {
                let mut terms = vec![literal(0)];
                for (key, value) in pairs {
                    let value = self.term_as(value, &element)?;
                    match key {
                        Some(key) => terms.extend([self.key_term(key, key_type)?, value]),
                        None => terms[0] = value,
                    }
                }
                Term::Apply(Method::Map, terms)
            }
            _ => return self.error(e.span, format!("this cannot be a value of type `{ty}`")),
        };
        self.term_value(ty.clone(), term, e.span)
    }

    /// The members of a struct, or the elements of a fixed array, from an assignment pattern.
    fn record_pattern(&mut self, pattern: &'a Pattern, ty: &Type, span: Span) -> Result<Term> {
        let types = self.part_types(ty, span)?;
        let mut given: Vec<Option<&'a Expr>> = Vec::new();
        let mut default = None;
        match pattern {
            Pattern::Positional(parts) => given.extend(parts.iter().map(Some)),
            Pattern::Replicated(count, parts) => {
                let count = self.integer(count)?.clamp(0, types.len() as i64 + 1) as usize;
                given.extend(parts.iter().cycle().take(parts.len() * count).map(Some));
            }
            Pattern::Keyed(pairs) => {
                given.resize(types.len(), None);
                for (key, value) in pairs {
                    match key {
                        Some(key) => given[self.part_position(ty, key)?] = Some(value),
                        None => default = Some(value),
                    }
                }
            }
        }
        if given.len() != types.len() || given.iter().any(|part| part.or(default).is_none()) {
            return self.error(
                span,
                format!("this pattern must give a value for each of the {} parts of `{ty}`", types.len()),
            );
        }
        let parts = given.into_iter().zip(&types).map(|(part, ty)| match (part, default) {
            (Some(part), _) => self.value_as(part, ty).and_then(|value| self.lasting_term(value, span)),
            (None, default) => self.default_term(default.expect("it was checked"), ty),
        });
        Ok(Term::Apply(Method::Record, parts.collect::<Result<_>>()?))
    }

    fn part_types(&mut self, ty: &Type, span: Span) -> Result<Vec<Type>> {
        match &ty.kind {
            Kind::Record(record) => Ok(record.fields.iter().map(|field| field.ty.clone()).collect()),
            Kind::Array(array) if array.range.len() <= MOST_UNROLLED => {
                Ok(vec![array.element.clone(); array.range.len() as usize])
            }
            _ => self.unsupported(span, format!("a pattern for over {MOST_UNROLLED} strings or queues")),
        }
    }

    fn part_position(&mut self, ty: &Type, key: &'a Expr) -> Result<usize> {
        let position = match (&ty.kind, &key.kind) {
            (Kind::Record(record), ExprKind::Name(name)) => {
                record.fields.iter().position(|field| field.name == *name)
            }
            (Kind::Array(array), _) => {
                let (index, range) = (self.integer(key)?, array.range);
                (range.low()..=range.high()).contains(&index).then(|| index.abs_diff(range.left) as usize)
            }
            _ => None,
        };
        position
            .map_or_else(|| self.error(key.span, format!("`{ty}` has no part `{}`", self.text(key.span))), Ok)
    }

    /// What `default: e` gives a part: it reaches down into unpacked structs and arrays that `e` does not fit.
    fn default_term(&mut self, e: &'a Expr, ty: &Type) -> Result<Term> {
        let is_aggregate = !ty.is_integral() && matches!(ty.kind, Kind::Record(_) | Kind::Array(_));
        if !is_aggregate || matches!(e.kind, ExprKind::Pattern(_)) || self.type_of(e)?.is_equivalent(ty) {
            return self.term_as(e, ty);
        }
        let mut parts = Vec::new();
        for part in self.part_types(ty, e.span)? {
            parts.push(self.default_term(e, &part)?);
        }
        if ty.is_object() {
            return Ok(Term::Apply(Method::Record, parts));
        }
        let mut bits = Vec::new();
        for (part, ty) in parts.into_iter().zip(self.part_types(ty, e.span)?) {
            bits.push(self.evaluate_term(part, ty.width, e.span));
        }
        let bits = self.exprs().concat(&bits);
        Ok(self.number_term(bits))
    }

    pub fn has_defaults(&mut self, ty: &Type) -> bool {
        self.initial_term(ty) != literal(0)
    }

    /// What a variable or a new element starts with: 0, unless the members of a struct say otherwise.
    pub fn initial_term(&mut self, ty: &Type) -> Term {
        let number = |bits: Option<&crate::Bits>| {
            bits.map_or(literal(0), |bits| Term::Const(eval::Value::from_words(bits.words())))
        };
        let parts: Vec<Term> = match &ty.kind {
            _ if !ty.is_object() => return number(initial_bits(ty).as_ref()),
            Kind::Record(record) => record
                .fields
                .iter()
                .map(|field| match &field.initial {
                    Some(handle) if field.ty.is_object() => {
                        Term::Const(self.objects.library.get(handle.low_u64()).clone())
                    }
                    None => self.initial_term(&field.ty),
                    initial => number(initial.as_ref()),
                })
                .collect(),
            Kind::Array(array) => match self.initial_term(&array.element) {
                element if element == literal(0) => Vec::new(),
                element => return apply(Method::Resize, [literal(0), literal(array.range.len()), element]),
            },
            _ => Vec::new(),
        };
        if parts.iter().all(|part| *part == literal(0)) {
            literal(0)
        } else {
            Term::Apply(Method::Record, parts)
        }
    }

    /// An index of an associative array whose keys have the type `ty`. For `[*]` it is self-determined and unsigned.
    pub(super) fn key_value(&mut self, key: &'a Expr, ty: &Type) -> Result<Value> {
        if *ty != Type::ANY_KEY {
            return self.value_as(key, ty);
        }
        let (bits, own) = self.integral(key)?;
        if own.width > ty.width {
            return self.unsupported(key.span, format!("an index of over {} bits for `[*]`", ty.width));
        }
        Ok(Value::new(ty.clone(), self.exprs().resize(bits, ty.width, false)))
    }

    pub(super) fn key_term(&mut self, key: &'a Expr, ty: &Type) -> Result<Term> {
        let value = self.key_value(key, ty)?;
        let value = self.ordered(value, key.span)?;
        self.term(&value, key.span)
    }

    fn list_of(&mut self, parts: &'a [Expr], element: &Type) -> Result<Term> {
        let mut terms = Vec::new();
        for part in parts {
            let value = self.value_as(part, element)?;
            terms.push(self.lasting_term(value, part.span)?);
        }
        Ok(Term::Apply(Method::List, terms))
    }

    /// The term for a value, which the effects of later operands leave alone if it is a number.
    pub(super) fn lasting_term(&mut self, value: Value, span: Span) -> Result<Term> {
        if value.ty.is_object() {
            return self.term(&value, span);
        }
        let bits = self.bits(&value, span)?;
        let bits = self.save(bits);
        Ok(self.number_term(bits))
    }

    /// One part of an unpacked concatenation, as a list: it is an element, or an array of them.
    fn sublist(&mut self, part: &'a Expr, element: &Type) -> Result<Term> {
        let needs_type = matches!(&part.kind, ExprKind::Pattern(_) | ExprKind::NewArray { .. });
        if !needs_type && list_element(&self.type_of(part)?).is_some_and(|inner| inner.is_equivalent(element))
        {
            return self.term_as(part, &queue_of(element.clone()));
        }
        self.list_of(std::slice::from_ref(part), element)
    }

    pub fn object_convert(&mut self, value: Value, ty: &Type, span: Span) -> Result<Value> {
        let from = value.ty.clone();
        let are_lists = have_equivalent_elements(&from, ty);
        let term = match (&from.kind, &ty.kind) {
            (_, Kind::String) if from.is_integral() => {
                let term = apply(Method::TextFromNumber, [self.term(&value, span)?]);
                self.fold_term(&term).map_or(term, Term::Const)
            }
            (Kind::String, _) if ty.is_integral() => {
                apply(Method::NumberFromText, [self.term(&value, span)?])
            }
            _ if from.is_equivalent(ty) => self.term(&value, span)?,
            (Kind::Array(_), Kind::Array(_)) => {
                return self.error(span, format!("`{from}` does not match `{ty}`"));
            }
            (Kind::Array(array), _) if are_lists && from.is_object() => {
                apply(Method::Resize, [self.term(&value, span)?, literal(array.range.len()), literal(0)])
            }
            (Kind::Array(array), _) if are_lists => {
                let array_reference = self.refer(value, span)?;
                if array.range.len() > 64 && self.at.mode != super::Mode::Constant {
                    let list = self.scratch_object(ty.clone());
                    self.each_element(array_reference, span, &mut |this, _, element| {
                        let element = this.read_term(&element, span)?;
                        this.change(&list, Edit::Push { back: true }, [element], span)
                    })?;
                    return self.read(&list);
                }
                let elements = (0..array.range.len()).map(|at| {
                    let at = self.number(at, 32);
                    let element = self.nth_element(array_reference.clone(), at);
                    self.read_term(&element, span)
                });
                Term::Apply(Method::List, elements.collect::<Result<_>>()?)
            }
            (_, Kind::Array(array)) if are_lists => {
                let count = array.range.len();
                if count > MOST_UNROLLED && !ty.is_object() {
                    return self.unsupported(
                        span,
                        format!("copying a list to a fixed array of over {MOST_UNROLLED} elements"),
                    );
                }
                let list = self.term(&value, span)?;
                let list = self.kept(list, span)?;
                let size = self.evaluate_term(apply(Method::Size, [list.clone()]), 64, span);
                let differs = self.exprs().with_number(Binary::Ne, size, count);
                self.fail_if(
                    differs,
                    format!("this array does not have the {count} elements of its target"),
                    span,
                )?;
                if ty.is_object() {
                    return self.term_value(ty.clone(), list, span);
                }
                let item = |at| apply(Method::Index, [list.clone(), literal(at)]);
                let items = (0..count).map(|at| self.term_value(array.element.clone(), item(at), span));
                return Ok(Value { ty: ty.clone(), data: Data::Items(items.collect::<Result<_>>()?) });
            }
            _ if are_lists => self.term(&value, span)?,
            _ => {
                return self
                    .error(span, format!("a value of type `{from}` cannot become one of type `{ty}`"));
            }
        };
        self.term_value(ty.clone(), term, span)
    }

    /// Emits the end of the run, with a message, for when `condition` holds.
    pub fn fail_if(&mut self, condition: ExprId, message: String, span: Span) -> Result<()> {
        if self.as_u64(condition) != Some(0) {
            let then = self.block_of(|this| {
                this.system(SystemOp::Fatal(message), Vec::new(), Vec::new(), span);
                this.emit(Stmt::Exit);
                Ok(())
            })?;
            self.emit(Stmt::when(condition, then));
        }
        Ok(())
    }

    /// Compares two values, of which at least one holds an object.
    pub fn object_compare(&mut self, op: BinaryOp, a: Value, b: Value, span: Span) -> Result<ExprId> {
        let ty = if a.ty.is_object() || !b.ty.is_object() { a.ty.clone() } else { b.ty.clone() };
        let (a, b) = (self.convert(a, &ty, span)?, self.convert(b, &ty, span)?);
        let operands = [self.term(&a, span)?, self.term(&b, span)?];
        let (order, wanted) = match op {
            BinaryOp::Eq | BinaryOp::CaseEq | BinaryOp::WildEq => {
                return Ok(self.evaluate_term(apply(Method::Equal, operands), 1, span));
            }
            BinaryOp::Ne | BinaryOp::CaseNe | BinaryOp::WildNe => {
                let equal = self.evaluate_term(apply(Method::Equal, operands), 1, span);
                return Ok(self.exprs().not(equal));
            }
            BinaryOp::Lt if ty == Type::STRING => (u64::MAX, Binary::Eq),
            BinaryOp::Ge if ty == Type::STRING => (u64::MAX, Binary::Ne),
            BinaryOp::Gt if ty == Type::STRING => (1, Binary::Eq),
            BinaryOp::Le if ty == Type::STRING => (1, Binary::Ne),
            _ => return self.error(span, format!("this operator does not apply to `{ty}`")),
        };
        let found = self.evaluate_term(apply(Method::Compare, operands), 2, span);
        Ok(self.exprs().with_number(wanted, found, order))
    }

    pub fn string_concat(&mut self, parts: Vec<Value>, count: Option<ExprId>, span: Span) -> Result<Value> {
        let mut terms = Vec::new();
        for part in parts {
            let part = self.convert(part, &Type::STRING, span)?;
            terms.push(self.term(&part, span)?);
        }
        let mut term = Term::Apply(Method::Join, terms);
        if let Some(count) = count {
            let count = self.exprs().resize(count, 64, true);
            term = apply(Method::Repeat, [term, self.number_term(count)]);
        }
        self.term_value(Type::STRING, term, span)
    }

    pub fn enum_name(&mut self, enumeration: &Enum, value: ExprId, span: Span) -> Result<Value> {
        let members = enumeration.members.iter();
        let pairs = members.flat_map(|(name, bits)| {
            [Term::Const(eval::Value::from_words(bits.words())), literal_text(&**name)]
        });
        let names = Term::Apply(Method::Map, [literal(0)].into_iter().chain(pairs).collect());
        let names = self.fold_term(&names).map_or(names, Term::Const);
        let value = self.number_term(value);
        self.term_value(Type::STRING, apply(Method::Lookup, [names, value]), span)
    }
}
