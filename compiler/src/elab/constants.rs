//! Values that must be known at elaboration.

use std::sync::Arc;

use warptick_dsl::{Span, ast};

use super::context::{Elaborator, Mode, Result};
use super::literals::text_type;
use super::objects::Term;
use super::types::{Kind, Type};
use super::value::Constant;
use crate::ir::ExprId;
use crate::{Bits, eval};

impl<'a> Elaborator<'a> {
    /// Runs `work` where only constants are allowed. Whatever it emits is dropped.
    fn constantly<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        Ok(self.capture(|this| this.in_mode(Mode::Constant, |this| this.with_wildcards(work)))?.1)
    }

    fn known(&mut self, bits: ExprId, span: Span) -> Result<Bits> {
        match self.as_const(bits) {
            Some(bits) => Ok(bits.clone()),
            None => self.error(span, format!("`{}` is not a constant", self.text(span))),
        }
    }

    fn known_term(&mut self, term: &Term, span: Span) -> Result<eval::Value> {
        self.fold_term(term)
            .map_or_else(|| self.error(span, format!("`{}` is not a constant", self.text(span))), Ok)
    }

    pub fn evaluate(&mut self, span: Span, work: impl FnOnce(&mut Self) -> Result<ExprId>) -> Result<Bits> {
        let bits = self.constantly(work)?;
        self.known(bits, span)
    }

    pub fn constant_bits(&mut self, expr: &'a ast::Expr, ty: &Type) -> Result<Bits> {
        self.evaluate(expr.span, |this| {
            let value = this.value_as(expr, ty)?;
            if ty.is_object() { this.object_argument(value, expr.span) } else { this.bits(&value, expr.span) }
        })
    }

    pub fn constant_condition(&mut self, expr: &'a ast::Expr) -> Result<bool> {
        Ok(!self.evaluate(expr.span, |this| this.condition(expr))?.is_zero())
    }

    /// The value of an expression, converted to `ty` if there is one.
    pub fn constant(&mut self, expr: &'a ast::Expr, ty: Option<&Type>) -> Result<Constant> {
        let span = expr.span;
        self.constantly(|this| {
            if ty.is_some_and(|ty| ty.kind == Kind::String) {
                let text = this.term_as(expr, &Type::STRING)?;
                let text = this.known_term(&text, span)?.text().to_vec();
                let width = text.len().max(1) as u32 * 8;
                return Ok(Constant::new(
                    Type { four_state: false, ..text_type(width) },
                    Bits::from_bytes(&text, width),
                ));
            }
            let operand = this.operand(expr, ty)?;
            let ty = ty.unwrap_or(&operand.ty).clone();
            if ty.is_object() {
                let value = this.finish_as(operand, &ty, span)?;
                let handle = this.object_argument(value, span)?;
                return Ok(Constant::new(ty, this.known(handle, span)?));
            }
            let context = Type::vector(ty.width, operand.ty.signed);
            let holes = match this.holes(&operand, &context).filter(|_| ty.is_integral()) {
                Some(holes) => Some(Arc::new([this.known(holes.x, span)?, this.known(holes.z, span)?])),
                None => None,
            };
            let (value, mut leaves) = (this.finish_as(operand, &ty, span)?, Vec::new());
            this.leaves(value, &mut leaves, span)?;
            let words = leaves.into_iter().map(|leaf| this.known(leaf, span)).collect::<Result<_>>()?;
            Ok(Constant { ty, words, holes })
        })
    }

    pub fn integer(&mut self, expr: &'a ast::Expr) -> Result<i64> {
        let constant = self.constant(expr, None)?;
        self.integer_of(&constant, expr.span)
    }

    pub fn integer_of(&mut self, constant: &Constant, span: Span) -> Result<i64> {
        self.expect_numeric(&constant.ty, span)?;
        let bits = &constant.words[0];
        let value = match constant.ty.signed {
            _ if constant.ty.is_real() => Some(f64::from_bits(bits.low_u64()).round() as i64),
            true => bits.to_i64(),
            false => bits.to_u64().and_then(|value| value.try_into().ok()),
        };
        value.map_or_else(|| self.error(span, format!("the value of `{}` is too large", self.text(span))), Ok)
    }
}
