//! Streams whose length only the run knows: those from or into a queue, a dynamic array or a string.
//!
//! Such a stream is a string of binary digits, leftmost bit first.

use warptick_dsl::Span;

use super::super::context::{Elaborator, Result};
use super::super::types::{Kind, Type};
use super::super::value::{Target, Value};
use super::convert::queue_of;
use super::{Term, apply, literal};
use crate::ir::{Binary, ExprId, Method, Timing};

impl Type {
    /// The type of such a stream where nothing asks for another.
    pub fn bit_queue() -> Type {
        queue_of(Type::BIT)
    }

    pub fn is_list(&self) -> bool {
        matches!(self.kind, Kind::Queue(..) | Kind::Dynamic(_))
    }
}

impl Elaborator<'_> {
    fn streamed_width(&mut self, object: &Type, span: Span) -> Result<u32> {
        match object.element().filter(|element| element.is_integral()) {
            Some(element) if object.is_list() || *object == Type::STRING => Ok(element.width),
            _ => self.unsupported(span, format!("streaming a `{object}`")),
        }
    }

    /// The stream of some values, with slices of `size` bits reversed.
    fn digits(&mut self, values: Vec<Value>, size: Option<u32>, span: Span) -> Result<Term> {
        let mut parts = Vec::new();
        for value in values {
            let (width, list) = if value.ty.is_object() {
                (self.streamed_width(&value.ty, span)?, self.term(&value, span)?)
            } else {
                let bits = self.stream_bits(value, span)?;
                (self.width(bits), apply(Method::List, [self.number_term(bits)]))
            };
            parts.push(apply(Method::Digits { width }, [list]));
        }
        self.kept(reversed(Term::Apply(Method::Join, parts), size, false), span)
    }

    /// The value of type `ty` that starts with these digits, with zeros after them.
    fn undigit(&mut self, digits: Term, ty: &Type, span: Span) -> Result<Value> {
        if ty.is_object() {
            let (width, text) = (self.streamed_width(ty, span)?, *ty == Type::STRING);
            return self.term_value(ty.clone(), apply(Method::FromDigits { width, text }, [digits]), span);
        }
        let width = self.checked_width(ty.width.into(), "", span)?;
        let first =
            apply(Method::Index, [apply(Method::FromDigits { width, text: false }, [digits]), literal(0)]);
        let bits = self.evaluate_term(first, width, span);
        self.unstream(bits, ty, span)
    }

    /// Ends the run unless the length of the stream stands in this relation to `width`. Gives that length.
    fn expect_digits(&mut self, digits: &Term, fit: Fit, width: u32, span: Span) -> Result<ExprId> {
        let length = self.evaluate_term(apply(Method::Size, [digits.clone()]), 64, span);
        let wanted = self.number(width.into(), 64);
        let (is_wrong, fault) = match fit {
            Fit::AtMost => (self.binary(Binary::Lt, wanted, length), "has more than"),
            Fit::AtLeast => (self.binary(Binary::Lt, length, wanted), "has fewer than"),
            Fit::Exactly => (self.binary(Binary::Ne, length, wanted), "does not have"),
        };
        self.fail_if(is_wrong, format!("this stream {fault} the {width} bits of its target"), span)?;
        Ok(length)
    }

    /// The stream of some values, as it is assigned or cast to a `ty`.
    pub fn restream(
        &mut self,
        values: Vec<Value>,
        size: Option<u32>,
        ty: &Type,
        fit: Fit,
        span: Span,
    ) -> Result<Value> {
        let digits = self.digits(values, size, span)?;
        if !ty.is_object() {
            self.expect_digits(&digits, fit, ty.width, span)?;
        }
        self.undigit(digits, ty, span)
    }

    /// Shares a value among the parts of a stream. The first without a fixed size takes all that the others leave.
    pub fn unpack_stream(
        &mut self,
        parts: &[Target],
        size: Option<u32>,
        value: Value,
        timing: Timing,
        span: Span,
    ) -> Result<()> {
        let digits = self.digits(vec![value], None, span)?;
        let digits = self.kept(reversed(digits, size, true), span)?;
        let fixed = parts.iter().filter(|part| !part.ty.is_object()).map(|part| part.ty.width).sum();
        let length = self.expect_digits(&digits, Fit::AtLeast, fixed, span)?;
        let mut spare = self.exprs().with_number(Binary::Sub, length, fixed.into());
        let (none, mut first) = (self.number(0, 64), self.number(0, 64));
        for part in parts {
            let count = match part.ty.is_object() {
                true => std::mem::replace(&mut spare, none),
                false => self.number(part.ty.width.into(), 64),
            };
            let end = self.binary(Binary::Add, first, count);
            let last = self.exprs().with_number(Binary::Sub, end, 1);
            let share =
                apply(Method::Substring, [digits.clone(), self.number_term(first), self.number_term(last)]);
            let share = self.undigit(share, &part.ty, span)?;
            self.assign(part, share, timing, span)?;
            first = end;
        }
        Ok(())
    }
}

/// How long a stream may be, against a target of a fixed size.
#[derive(Clone, Copy)]
pub enum Fit {
    AtMost,
    AtLeast,
    Exactly,
}

fn reversed(digits: Term, size: Option<u32>, undo: bool) -> Term {
    match size {
        Some(size) => apply(Method::ReverseSlices { size, undo }, [digits]),
        None => digits,
    }
}
