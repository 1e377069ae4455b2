//! The sizing rules of IEEE 1800 11.6 and 11.8, in one place.
//!
//! An [`Operand`] knows its own width and sign but has not yet been given those of its context. Everything
//! self-determined inside it is already an expression of the IR.

use warptick_dsl::Span;
use warptick_dsl::ast::{BinaryOp, UnaryOp};

use super::context::{Elaborator, Result};
use super::types::{Kind, Type};
use super::value::{Data, Value};
use crate::Bits;
use crate::ir::{Binary, Expr, ExprId, RealBinary, RealUnary, Unary};

#[derive(Clone, Debug)]
pub struct Operand {
    pub ty: Type,
    pub node: Node,
}

#[derive(Clone, Debug)]
pub enum Node {
    Leaf(Data, Option<Holes>),
    /// `'0`, `'1`, `'x` or `'z`
    Fill(char),
    /// A streaming concatenation, which fills a wider target from the left.
    Stream(ExprId),
    Unary(UnaryOp, Box<Operand>),
    Binary(BinaryOp, Box<[Operand; 2]>),
    /// A shift or a power: the right operand is self-determined, and signed or not.
    Shift(BinaryOp, Box<Operand>, ExprId, bool),
    Conditional(ExprId, Box<[Operand; 2]>),
}

/// Constant masks of the bits of a literal that were written as `x`, and as `z` or `?`.
#[derive(Clone, Copy, Debug)]
pub struct Holes {
    pub x: ExprId,
    pub z: ExprId,
}

/// How the holes of a pattern match. A two-state value never equals a hole that is not a wildcard.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wild {
    Nothing,
    Z,
    XAndZ,
}

impl From<Value> for Operand {
    fn from(value: Value) -> Operand {
        Operand { ty: value.ty, node: Node::Leaf(value.data, None) }
    }
}

impl Operand {
    /// Visits every expression that it holds.
    pub fn for_each_leaf(&mut self, visit: &mut dyn FnMut(&mut ExprId)) {
        match &mut self.node {
            Node::Leaf(Data::Bits(bits), _) | Node::Stream(bits) => visit(bits),
            Node::Leaf(..) | Node::Fill(_) => {}
            Node::Unary(_, a) => a.for_each_leaf(visit),
            Node::Binary(_, both) => both.iter_mut().for_each(|side| side.for_each_leaf(visit)),
            Node::Shift(_, a, amount, _) => {
                a.for_each_leaf(visit);
                visit(amount);
            }
            Node::Conditional(condition, both) => {
                visit(condition);
                both.iter_mut().for_each(|side| side.for_each_leaf(visit));
            }
        }
    }
}

/// The type in which numbers of these two types are combined.
pub fn common_type(a: &Type, b: &Type) -> Type {
    if a.is_real() || b.is_real() {
        return Type::REAL;
    }
    Type {
        four_state: a.four_state || b.four_state,
        ..Type::vector(a.width.max(b.width), a.signed && b.signed)
    }
}

impl Elaborator<'_> {
    /// The 1 that `++` adds.
    pub fn one(&mut self) -> Operand {
        Value::new(Type::vector(2, true), self.number(1, 2)).into()
    }

    pub fn expect_numeric(&mut self, ty: &Type, span: Span) -> Result<()> {
        match ty.kind {
            _ if ty.is_numeric() => Ok(()),
            Kind::Void => self.error(span, format!("`{}` has no value", self.text(span))),
            _ => self.error(span, format!("a number is needed here, not a `{ty}`")),
        }
    }

    pub fn expect_integral(&mut self, ty: &Type, span: Span) -> Result<()> {
        if ty.is_real() {
            return self.error(span, "an integer or a vector is needed here, not a `real`");
        }
        self.expect_numeric(ty, span)
    }

    /// The value of an operand that stands on its own.
    pub fn finish(&mut self, operand: Operand) -> Value {
        match operand.node {
            Node::Leaf(data, _) => Value { ty: operand.ty, data },
            _ => Value::new(operand.ty.clone(), self.lower(&operand, &operand.ty)),
        }
    }

    /// The value of an operand that is assigned to a `target`.
    pub fn finish_as(&mut self, operand: Operand, target: &Type, span: Span) -> Result<Value> {
        if let Node::Stream(bits) = operand.node
            && !target.is_object()
        {
            let Some(padding) = target.width.checked_sub(operand.ty.width) else {
                return self.error(
                    span,
                    format!("a stream of {} bits does not fit in a `{target}`", operand.ty.width),
                );
            };
            let padding = (padding > 0).then(|| self.number(0, padding));
            let bits = self.exprs().concat(&[bits].into_iter().chain(padding).collect::<Vec<_>>());
            return self.unstream(bits, target, span);
        }
        if operand.ty.is_integral() && target.is_integral() {
            let context = Type::vector(operand.ty.width.max(target.width), operand.ty.signed);
            let bits = self.lower(&operand, &context);
            return Ok(Value::new(target.clone(), self.exprs().slice(bits, 0, target.width)));
        }
        let value = self.finish(operand);
        self.convert(value, target, span)
    }

    /// Computes a numeric operand in a context: a real, or a width of at least its own and a sign.
    pub fn lower(&mut self, operand: &Operand, context: &Type) -> ExprId {
        if context.is_real() {
            return self.lower_real(operand);
        }
        let (width, signed) = (context.width, context.signed);
        match &operand.node {
            Node::Leaf(Data::Bits(bits), _) | Node::Stream(bits) => self.exprs().resize(*bits, width, signed),
            Node::Leaf(..) => unreachable!("a number is held in bits"),
            Node::Fill(digit) => {
                self.exprs().constant(if *digit == '1' { Bits::ones(width) } else { Bits::zero(width) })
            }
            Node::Unary(op, a) => {
                let a = self.lower(a, context);
                let op = if *op == UnaryOp::Not { Unary::Not } else { Unary::Negate };
                self.exprs().add(Expr::Unary(op, a), width)
            }
            Node::Binary(op, both) => {
                let (a, b) = (self.lower(&both[0], context), self.lower(&both[1], context));
                let lowered = match op {
                    BinaryOp::Add => Binary::Add,
                    BinaryOp::Sub => Binary::Sub,
                    BinaryOp::Mul => Binary::Mul,
                    BinaryOp::Div if signed => Binary::SignedDiv,
                    BinaryOp::Div => Binary::Div,
                    BinaryOp::Rem if signed => Binary::SignedRem,
                    BinaryOp::Rem => Binary::Rem,
                    BinaryOp::And => Binary::And,
                    BinaryOp::Or => Binary::Or,
                    _ => Binary::Xor,
                };
                let result = self.binary(lowered, a, b);
                if *op == BinaryOp::Xnor { self.exprs().not(result) } else { result }
            }
            Node::Shift(op, a, amount, signed_exponent) => {
                let op = match op {
                    BinaryOp::Pow => Binary::Pow { signed_base: signed, signed_exponent: *signed_exponent },
                    BinaryOp::Shl => Binary::Shl,
                    BinaryOp::ArithShr if signed => Binary::SignedShr,
                    _ => Binary::Shr,
                };
                let a = self.lower(a, context);
                self.binary(op, a, *amount)
            }
            Node::Conditional(condition, both) => {
                let (a, b) = (self.lower(&both[0], context), self.lower(&both[1], context));
                self.exprs().mux(*condition, a, b)
            }
        }
    }

    fn lower_real(&mut self, operand: &Operand) -> ExprId {
        match &operand.node {
            _ if !operand.ty.is_real() => {
                let bits = self.lower(operand, &operand.ty);
                let op = if operand.ty.signed { Unary::SignedToReal } else { Unary::UnsignedToReal };
                self.exprs().add(Expr::Unary(op, bits), 64)
            }
            Node::Leaf(Data::Bits(bits), _) => *bits,
            Node::Unary(_, a) => {
                let a = self.lower_real(a);
                self.exprs().add(Expr::Unary(Unary::Real(RealUnary::Negate), a), 64)
            }
            Node::Binary(op, both) => {
                let (a, b) = (self.lower_real(&both[0]), self.lower_real(&both[1]));
                let op = match op {
                    BinaryOp::Add => RealBinary::Add,
                    BinaryOp::Sub => RealBinary::Sub,
                    BinaryOp::Mul => RealBinary::Mul,
                    BinaryOp::Div => RealBinary::Div,
                    _ => RealBinary::Pow,
                };
                self.binary(Binary::Real(op), a, b)
            }
            Node::Conditional(condition, both) => {
                let (a, b) = (self.lower_real(&both[0]), self.lower_real(&both[1]));
                self.exprs().mux(*condition, a, b)
            }
            _ => unreachable!("no other operand is real"),
        }
    }

    /// One bit: whether a number is not zero.
    pub fn truth(&mut self, value: &Value, span: Span) -> Result<ExprId> {
        self.expect_numeric(&value.ty, span)?;
        let bits = self.bits(value, span)?;
        // The sign of a real does not count.
        let magnitude = if value.ty.is_real() { self.exprs().slice(bits, 0, 63) } else { bits };
        Ok(self.exprs().any(magnitude))
    }

    pub fn apply_unary(&mut self, op: UnaryOp, operand: Operand, span: Span) -> Result<Operand> {
        use UnaryOp::*;
        match op {
            Plus | Negate | LogicalNot => self.expect_numeric(&operand.ty, span)?,
            _ => self.expect_integral(&operand.ty, span)?,
        }
        let bit = match op {
            Plus => return Ok(operand),
            Negate | Not => {
                return Ok(Operand {
                    ty: common_type(&operand.ty, &operand.ty),
                    node: Node::Unary(op, Box::new(operand)),
                });
            }
            LogicalNot | Or | Nor => {
                let value = self.finish(operand);
                self.truth(&value, span)?
            }
            _ if operand.ty.width == 1 => self.lower(&operand, &operand.ty),
            And | Nand => {
                let bits = self.lower(&operand, &operand.ty);
                let ones = self.exprs().constant(Bits::ones(operand.ty.width));
                self.binary(Binary::Eq, bits, ones)
            }
            Xor | Xnor => {
                let bits = self.lower(&operand, &operand.ty);
                self.exprs().add(Expr::Unary(Unary::Parity, bits), 1)
            }
        };
        let bit = if matches!(op, LogicalNot | Nand | Nor | Xnor) { self.exprs().not(bit) } else { bit };
        Ok(Value::new(Type::LOGIC, bit).into())
    }

    /// Any binary operator but those that may skip an operand.
    pub fn operate(&mut self, op: BinaryOp, a: Operand, b: Operand, span: Span) -> Result<Operand> {
        use BinaryOp::*;
        if matches!(op, Lt | Le | Gt | Ge | Eq | Ne | CaseEq | CaseNe | WildEq | WildNe) {
            return Ok(Value::new(Type::LOGIC, self.compare(op, a, b, span)?).into());
        }
        for side in [&a, &b] {
            match op {
                Add | Sub | Mul | Div | Pow => self.expect_numeric(&side.ty, span)?,
                _ => self.expect_integral(&side.ty, span)?,
            }
        }
        if op == Pow && b.ty.width > super::limits::EXPONENT_WIDTH {
            let limit = super::limits::EXPONENT_WIDTH;
            return self
                .error(span, format!("this exponent is {} bits wide, and the limit is {limit}", b.ty.width));
        }
        let ty = common_type(&a.ty, &b.ty);
        Ok(if matches!(op, Shl | Shr | ArithShr | Pow) && !ty.is_real() {
            let amount = self.lower(&b, &b.ty);
            Operand { ty: common_type(&a.ty, &a.ty), node: Node::Shift(op, Box::new(a), amount, b.ty.signed) }
        } else {
            Operand { ty, node: Node::Binary(op, Box::new([a, b])) }
        })
    }

    pub fn compare(&mut self, op: BinaryOp, a: Operand, b: Operand, span: Span) -> Result<ExprId> {
        use BinaryOp::*;
        let ordered = matches!(op, Lt | Le | Gt | Ge);
        let equal = if a.ty.is_object() || b.ty.is_object() {
            let (a, b) = (self.finish(a), self.finish(b));
            return self.object_compare(op, a, b, span);
        } else if a.ty.is_numeric() && b.ty.is_numeric() {
            let context = common_type(&a.ty, &b.ty);
            if ordered {
                let (a, b) = (self.lower(&a, &context), self.lower(&b, &context));
                let (a, b) = if matches!(op, Gt | Ge) { (b, a) } else { (a, b) };
                return Ok(self.less(a, b, matches!(op, Le | Ge), &context));
            }
            match op {
                WildEq | WildNe => self.matches(&a, &b, &context, Wild::XAndZ),
                CaseEq | CaseNe => self.matches(&a, &b, &context, Wild::Nothing),
                _ => {
                    let (a, b) = (self.lower(&a, &context), self.lower(&b, &context));
                    self.equal(a, b, &context)
                }
            }
        } else if !ordered && a.ty.is_equivalent(&b.ty) {
            let (a, b) = (self.finish(a), self.finish(b));
            self.equal_aggregates(a, b, span)?
        } else {
            return self
                .error(span, format!("a `{}` cannot be compared in this way with a `{}`", a.ty, b.ty));
        };
        Ok(match self.exprs()[equal] {
            _ if matches!(op, Eq | CaseEq | WildEq) => equal,
            Expr::Binary(Binary::Eq, a, b) => self.binary(Binary::Ne, a, b),
            _ => self.exprs().not(equal),
        })
    }

    pub fn less(&mut self, a: ExprId, b: ExprId, or_equal: bool, context: &Type) -> ExprId {
        let (strict, loose) = match context.signed {
            _ if context.is_real() => (Binary::Real(RealBinary::Lt), Binary::Real(RealBinary::Le)),
            true => (Binary::SignedLt, Binary::SignedLe),
            false => (Binary::Lt, Binary::Le),
        };
        self.binary(if or_equal { loose } else { strict }, a, b)
    }

    fn equal(&mut self, a: ExprId, b: ExprId, context: &Type) -> ExprId {
        match (self.as_u64(a), self.as_u64(b)) {
            _ if context.is_real() => self.binary(Binary::Real(RealBinary::Eq), a, b),
            (Some(1), _) if context.width == 1 => b,
            (_, Some(1)) if context.width == 1 => a,
            _ => self.binary(Binary::Eq, a, b),
        }
    }

    /// The holes of an operand in a context.
    pub fn holes(&mut self, operand: &Operand, context: &Type) -> Option<Holes> {
        match operand.node {
            _ if context.is_real() => None,
            Node::Leaf(_, Some(Holes { x, z })) => {
                let [x, z] = [x, z].map(|mask| self.exprs().resize(mask, context.width, context.signed));
                Some(Holes { x, z })
            }
            Node::Fill(digit @ ('x' | 'z')) => {
                let [all, none] =
                    [Bits::ones, Bits::zero].map(|make| self.exprs().constant(make(context.width)));
                Some(if digit == 'x' { Holes { x: all, z: none } } else { Holes { x: none, z: all } })
            }
            Node::Conditional(condition, ref both) => {
                self.holes(&both[usize::from(self.as_u64(condition)? == 0)], context)
            }
            _ => None,
        }
    }

    /// One bit: whether two numbers agree, where their holes are wildcards or must be the same.
    pub fn matches(&mut self, a: &Operand, b: &Operand, context: &Type, wild: Wild) -> ExprId {
        let (left, right) = (self.lower(a, context), self.lower(b, context));
        let holes = [a, b].map(|side| self.holes(side, context));
        if holes.iter().all(Option::is_none) {
            return self.equal(left, right, context);
        }
        let none = self.number(0, context.width);
        let [a, b] = holes.map(|holes| holes.unwrap_or(Holes { x: none, z: none }));
        let ignored: &[ExprId] = match wild {
            Wild::Nothing => &[],
            Wild::Z => &[a.z, b.z],
            Wild::XAndZ => &[a.x, b.x, a.z, b.z],
        };
        let ignored = ignored.iter().fold(none, |all, &mask| self.binary(Binary::Or, all, mask));
        let care = self.exprs().not(ignored);
        let mut all = self.number(1, 1);
        for (left, right) in [(a.x, b.x), (a.z, b.z), (left, right)] {
            let [left, right] = [left, right].map(|side| self.binary(Binary::And, side, care));
            let same = if care == none { self.number(1, 1) } else { self.binary(Binary::Eq, left, right) };
            all = self.both(all, same);
        }
        all
    }
}
