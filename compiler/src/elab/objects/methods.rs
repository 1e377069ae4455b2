//! The built-in methods of strings, queues, dynamic arrays and associative arrays.

use std::sync::Arc;

use warptick_dsl::ast::{Argument, Expr, Ident};
use warptick_dsl::{Diagnostic, Span};

use super::super::context::{Elaborator, Result};
use super::super::types::{Kind, Type};
use super::super::value::{Reference, Value};
use super::arrays::ARRAY_METHODS;
use super::{Term, apply, literal};
use crate::eval::{Format, Item};
use crate::ir::{Edit, Method, Stmt, Timing};

/// Each method's name, and the fewest and most arguments that it takes.
type Methods = &'static [(&'static str, usize, usize)];

#[rustfmt::skip]
const STRING_METHODS: Methods = &[
    ("len", 0, 0), ("putc", 2, 2), ("getc", 1, 1), ("toupper", 0, 0), ("tolower", 0, 0), ("compare", 1, 1),
    ("icompare", 1, 1), ("substr", 2, 2), ("atoi", 0, 0), ("atohex", 0, 0), ("atooct", 0, 0), ("atobin", 0, 0),
    ("atoreal", 0, 0), ("itoa", 1, 1), ("hextoa", 1, 1), ("octtoa", 1, 1), ("bintoa", 1, 1), ("realtoa", 1, 1),
];
#[rustfmt::skip]
const QUEUE_METHODS: Methods = &[
    ("size", 0, 0), ("delete", 0, 1), ("insert", 2, 2), ("push_back", 1, 1), ("push_front", 1, 1),
    ("pop_back", 0, 0), ("pop_front", 0, 0),
];
#[rustfmt::skip]
const MAP_METHODS: Methods = &[
    ("size", 0, 0), ("num", 0, 0), ("delete", 0, 1), ("exists", 1, 1), ("first", 1, 1), ("last", 1, 1),
    ("next", 1, 1), ("prev", 1, 1),
];

impl<'a> Elaborator<'a> {
    pub fn object_method(
        &mut self,
        base: Reference,
        name: &'a Ident,
        arguments: &'a [Argument],
        with: Option<&'a Expr>,
        span: Span,
    ) -> Result<Value> {
        let (methods, shared): (Methods, _) = match base.ty.kind {
            Kind::String => (STRING_METHODS, &[][..]),
            Kind::Queue(..) => (QUEUE_METHODS, ARRAY_METHODS),
            Kind::Associative { .. } => (MAP_METHODS, ARRAY_METHODS),
            Kind::Dynamic(_) => (&[("size", 0, 0), ("delete", 0, 0)], ARRAY_METHODS),
            _ => (&[("size", 0, 0)], ARRAY_METHODS),
        };
        let method = name.name.as_str();
        let given: Vec<&'a Expr> = arguments.iter().filter_map(|argument| argument.value.as_ref()).collect();
        if arguments.iter().any(|argument| argument.name.is_some()) {
            return self.unsupported(span, "naming an argument of a built-in method");
        }
        if shared.contains(&method) {
            return self.array_method(base, method, &given, with, span);
        }
        if method == "map" {
            return self.unsupported(name.span, "the array method `map`");
        }
        let Some(&(_, fewest, most)) = methods.iter().find(|known| known.0 == method) else {
            let names = methods.iter().map(|known| known.0).chain(shared.iter().copied());
            let error = Diagnostic::error(name.span, format!("`{}` has no method `{method}`", base.ty));
            return Err(self.report(error.suggest(method, names)));
        };
        self.check_argument_count(method, given.len(), fewest, most, span)?;
        if let Some(with) = with {
            return self.error(with.span, format!("`{method}` takes no `with`"));
        }
        match (&base.ty.kind, method) {
            (_, "size" | "num" | "len") => Ok(Value::new(Type::INT, self.object_size(&base, span)?)),
            (_, "delete") if given.is_empty() => {
                self.change(&base, Edit::Clear, [], span).map(|()| self.void())
            }
            (Kind::String, _) => self.string_method(&base, method, &given, span),
            (Kind::Associative { key, .. }, _) => self.map_method(&base, key, method, given[0], span),
            _ => self.queue_method(&base, method, &given, span),
        }
    }

    pub fn check_argument_count(
        &mut self,
        name: &str,
        given: usize,
        fewest: usize,
        most: usize,
        span: Span,
    ) -> Result<()> {
        let wanted = match (fewest, most) {
            _ if (fewest..=most).contains(&given) => return Ok(()),
            (1, 1) => "1 argument".into(),
            (1, usize::MAX) => "at least 1 argument".into(),
            (_, usize::MAX) => format!("at least {fewest} arguments"),
            _ if fewest == most => format!("{most} arguments"),
            _ => format!("{fewest} to {most} arguments"),
        };
        self.error(span, format!("`{name}` takes {wanted}, not {given}"))
    }

    fn string_method(
        &mut self,
        base: &Reference,
        method: &str,
        given: &[&'a Expr],
        span: Span,
    ) -> Result<Value> {
        let text = self.slot(base).term;
        let parsed = |radix| (Type::INT, apply(Method::ParseInteger { radix }, [text.clone()]));
        let (ty, term) = match method {
            "getc" => (Type::BYTE, apply(Method::Index, [text, self.long_term(given[0])?])),
            "toupper" => (Type::STRING, apply(Method::Upper, [text])),
            "tolower" => (Type::STRING, apply(Method::Lower, [text])),
            "substr" => (
                Type::STRING,
                apply(Method::Substring, [text, self.long_term(given[0])?, self.long_term(given[1])?]),
            ),
            "compare" => (Type::INT, apply(Method::Compare, [text, self.term_as(given[0], &Type::STRING)?])),
            "icompare" => {
                let operands = [text, self.term_as(given[0], &Type::STRING)?];
                (Type::INT, apply(Method::Compare, operands.map(|text| apply(Method::Lower, [text]))))
            }
            "atoi" => parsed(10),
            "atohex" => parsed(16),
            "atooct" => parsed(8),
            "atobin" => parsed(2),
            "atoreal" => (Type::REAL, apply(Method::ParseReal, [text])),
            "putc" => {
                let operands = [self.long_term(given[0])?, self.term_as(given[1], &Type::BYTE)?];
                return self.change(base, Edit::SetByte, operands, span).map(|()| self.void());
            }
            _ => {
                let (format, ty) = match method {
                    "itoa" => ("%0d", Type::INT),
                    "hextoa" => ("%0h", Type::INT),
                    "octtoa" => ("%0o", Type::INT),
                    "bintoa" => ("%0b", Type::INT),
                    _ => ("%g", Type::REAL),
                };
                let format = Format::with_text(format.as_bytes(), &[Item::Value(ty.printed())], 0)
                    .expect("it is valid");
                let digits = apply(Method::Format(Arc::new(format)), [self.term_as(given[0], &ty)?]);
                return self.change(base, Edit::Set, [digits], span).map(|()| self.void());
            }
        };
        self.term_value(ty, term, span)
    }

    fn queue_method(
        &mut self,
        base: &Reference,
        method: &str,
        given: &[&'a Expr],
        span: Span,
    ) -> Result<Value> {
        let element = base.ty.element().expect("a queue has elements");
        let back = method.ends_with("back");
        match method {
            "pop_back" | "pop_front" => return self.pop(base, element, back, span),
            "delete" => {
                let position = self.position_term(base, given[0])?;
                self.change(base, Edit::Remove, [position], span)?;
            }
            "insert" => {
                let operands = [self.position_term(base, given[0])?, self.term_as(given[1], &element)?];
                self.change(base, Edit::Insert, operands, span)?;
            }
            _ => {
                let value = self.term_as(given[0], &element)?;
                self.change(base, Edit::Push { back }, [value], span)?;
            }
        }
        if let Kind::Queue(_, Some(bound)) = base.ty.kind {
            self.change(base, Edit::Truncate, [literal(bound.saturating_add(1))], span)?;
        }
        Ok(self.void())
    }

    fn position_term(&mut self, base: &Reference, position: &'a Expr) -> Result<Term> {
        let value = self.position_in(base, position)?;
        self.lasting_term(value, position.span)
    }

    fn pop(&mut self, base: &Reference, element: Type, back: bool, span: Span) -> Result<Value> {
        let slot = self.slot(base);
        if !element.is_object() {
            let out = self.code().temporary(element.width);
            self.edit(&slot, Edit::Pop { back }, Vec::new(), Timing::Blocking, Some(out), span)?;
            return Ok(Value::new(element, self.code().read(out)));
        }
        let mut position = literal(0);
        if back {
            let size = self.evaluate_term(apply(Method::Size, [slot.term.clone()]), 64, span);
            position = Term::Number(self.exprs().with_number(crate::ir::Binary::Sub, size, 1));
        }
        let popped = self.kept(apply(Method::Index, [slot.term, position]), span)?;
        self.change(base, Edit::Pop { back }, [], span)?;
        self.term_value(element, popped, span)
    }

    fn map_method(
        &mut self,
        base: &Reference,
        key_type: &Type,
        method: &str,
        key: &'a Expr,
        span: Span,
    ) -> Result<Value> {
        let mut operands = vec![self.slot(base).term];
        if !matches!(method, "first" | "last") {
            operands.push(self.key_term(key, key_type)?);
        }
        let forward = matches!(method, "first" | "next");
        let found = match method {
            "delete" => {
                return self.change(base, Edit::RemoveKey, [operands.remove(1)], span).map(|()| self.void());
            }
            "exists" => self.evaluate_term(Term::Apply(Method::Exists, operands), 1, span),
            _ => {
                let found = self.evaluate_term(
                    Term::Apply(Method::HasNeighbour { forward }, operands.clone()),
                    1,
                    span,
                );
                let store = self.block_of(|this| {
                    let stored = this.term_value(
                        key_type.clone(),
                        Term::Apply(Method::Neighbour { forward }, operands),
                        span,
                    )?;
                    let (target, next) = (this.target(key)?, this.ordered(stored, span)?);
                    this.assign(&target, next, Timing::Blocking, span)
                })?;
                self.emit(Stmt::when(found, store));
                found
            }
        };
        Ok(Value::new(Type::INT, self.exprs().resize(found, 32, false)))
    }
}
