//! The system functions and methods that have no effect: queries, bit counts, conversions and real maths.

use warptick_dsl::{Span, ast};

use super::context::{Elaborator, Result};
use super::types::{Enum, Kind, Range, Type};
use super::value::{Reference, Value};
use crate::ir::{Binary, Expr, ExprId, RealBinary, RealUnary, Timing, Unary};

fn real_unary(name: &str) -> Option<RealUnary> {
    use RealUnary::*;
    Some(match name {
        "$floor" => Floor,
        "$ceil" => Ceil,
        "$sqrt" => Sqrt,
        "$exp" => Exp,
        "$ln" => Ln,
        "$log10" => Log10,
        "$sin" => Sin,
        "$cos" => Cos,
        "$tan" => Tan,
        "$asin" => Asin,
        "$acos" => Acos,
        "$atan" => Atan,
        "$sinh" => Sinh,
        "$cosh" => Cosh,
        "$tanh" => Tanh,
        "$asinh" => Asinh,
        "$acosh" => Acosh,
        "$atanh" => Atanh,
        _ => return None,
    })
}

impl<'a> Elaborator<'a> {
    fn exactly<const N: usize>(
        &mut self,
        name: &ast::Ident,
        arguments: &'a [Option<ast::Expr>],
    ) -> Result<[&'a ast::Expr; N]> {
        let given: Option<Vec<_>> = arguments.iter().map(Option::as_ref).collect();
        given.and_then(|given| given.try_into().ok()).map_or_else(
            || {
                self.error(
                    name.span,
                    format!("`{}` takes {N} argument{}", name.name, if N == 1 { "" } else { "s" }),
                )
            },
            Ok,
        )
    }

    fn unary(&mut self, op: Unary, operand: ExprId, ty: Type) -> Value {
        let bits = self.exprs().add(Expr::Unary(op, operand), ty.width);
        Value::new(ty, bits)
    }

    pub fn system_function(
        &mut self,
        name: &'a ast::Ident,
        arguments: &'a [Option<ast::Expr>],
        span: Span,
    ) -> Result<Value> {
        let word = name.name.as_str();
        let only =
            |this: &mut Self, ty: &Type| this.exactly(name, arguments).and_then(|[it]| this.bits_as(it, ty));
        if let Some(op) = real_unary(word) {
            let operand = only(self, &Type::REAL)?;
            return Ok(self.unary(Unary::Real(op), operand, Type::REAL));
        }
        Ok(match word {
            "$signed" | "$unsigned" | "$clog2" | "$countones" | "$onehot" | "$onehot0" => {
                let [operand] = self.exactly(name, arguments)?;
                self.bit_function(word, operand)?
            }
            "$isunknown" => {
                let [operand] = self.exactly(name, arguments)?;
                let operand = self.with_wildcards(|this| this.operand(operand, None))?;
                let unknown = self.holes(&operand, &operand.ty).is_some();
                Value::new(Type::BIT, self.number(unknown.into(), 1))
            }
            "$countbits" => self.count_bits(name, arguments)?,
            "$bits" => {
                let [operand] = self.exactly(name, arguments)?;
                match self.type_or_type_of(operand)? {
                    ty if ty.is_object() => return self.unsupported(span, format!("`$bits` of a `{ty}`")),
                    ty => self.int_value(ty.count() as i64 * i64::from(ty.leaf().width)),
                }
            }
            "$size"
            | "$left"
            | "$right"
            | "$low"
            | "$high"
            | "$increment"
            | "$dimensions"
            | "$unpacked_dimensions" => self.array_query(name, arguments, span)?,
            "$cast" => self.checked_cast(name, arguments, span)?,
            "$pow" | "$atan2" | "$hypot" => {
                let [a, b] = self.exactly(name, arguments)?;
                let (a, b) = (self.bits_as(a, &Type::REAL)?, self.bits_as(b, &Type::REAL)?);
                let op = match word {
                    "$pow" => RealBinary::Pow,
                    "$atan2" => RealBinary::Atan2,
                    _ => RealBinary::Hypot,
                };
                Value::new(Type::REAL, self.binary(Binary::Real(op), a, b))
            }
            "$rtoi" => {
                let real = only(self, &Type::REAL)?;
                let whole = self.exprs().add(Expr::Unary(Unary::Real(RealUnary::Truncate), real), 64);
                self.unary(Unary::RealToInteger, whole, Type::INT)
            }
            "$itor" => Value::new(Type::REAL, only(self, &Type::REAL)?),
            "$realtobits" => Value::new(Type::TIME, only(self, &Type::REAL)?),
            "$bitstoreal" => Value::new(Type::REAL, only(self, &Type::TIME)?),
            "$shortrealtobits" => {
                let real = only(self, &Type::REAL)?;
                self.unary(Unary::Real(RealUnary::ToSingle), real, Type::vector(32, false))
            }
            "$bitstoshortreal" => {
                let bits = only(self, &Type::INT)?;
                self.unary(Unary::Real(RealUnary::FromSingle), bits, Type::REAL)
            }
            _ => return self.system_call(name, arguments, span),
        })
    }

    fn bit_function(&mut self, name: &str, operand: &'a ast::Expr) -> Result<Value> {
        let value = self.value(operand)?;
        let value = if value.ty.is_real() && name == "$clog2" {
            self.convert(value, &Type::TIME, operand.span)?
        } else {
            value
        };
        if matches!(name, "$signed" | "$unsigned" | "$clog2") {
            self.expect_integral(&value.ty, operand.span)?;
        }
        let (width, bits) = (value.ty.width, self.bits(&value, operand.span)?);
        Ok(match name {
            "$signed" | "$unsigned" => Value::new(Type::vector(width, name == "$signed"), bits),
            "$countones" => self.unary(Unary::CountOnes, bits, Type::INT),
            "$clog2" => {
                let (any, less) = (self.exprs().any(bits), self.exprs().with_number(Binary::Sub, bits, 1));
                let below = self.exprs().mux(any, less, bits);
                self.unary(Unary::BitLength, below, Type::INT)
            }
            _ => {
                let ones = self.exprs().add(Expr::Unary(Unary::CountOnes, bits), 32);
                Value::new(
                    Type::BIT,
                    self.exprs().with_number(
                        if name == "$onehot" { Binary::Eq } else { Binary::Le },
                        ones,
                        1,
                    ),
                )
            }
        })
    }

    fn count_bits(&mut self, name: &ast::Ident, arguments: &'a [Option<ast::Expr>]) -> Result<Value> {
        let [Some(operand), controls @ ..] = arguments else {
            return self.exactly::<2>(name, &[]).map(|_| self.void());
        };
        let value = self.value(operand)?;
        let bits = self.bits(&value, operand.span)?;
        let mut counted = self.number(0, value.ty.width);
        for control in controls.iter().flatten() {
            let control = self.constant(control, Some(&Type::LOGIC))?;
            if control.holes.is_none() {
                let chosen = if control.words[0].is_zero() { self.exprs().not(bits) } else { bits };
                counted = self.binary(Binary::Or, counted, chosen);
            }
        }
        Ok(self.unary(Unary::CountOnes, counted, Type::INT))
    }

    fn array_query(
        &mut self,
        name: &ast::Ident,
        arguments: &'a [Option<ast::Expr>],
        span: Span,
    ) -> Result<Value> {
        let (array, which) = match arguments {
            [Some(array)] => (array, None),
            _ => self.exactly(name, arguments).map(|[array, which]| (array, Some(which)))?,
        };
        // Each dimension, with its range if that is fixed, and whether it is unpacked.
        let (mut ty, mut dimensions): (_, Vec<(Option<Range>, bool)>) =
            (self.type_or_type_of(array)?, Vec::new());
        loop {
            let (range, element) = match (&ty.kind, ty.dimension()) {
                (_, Some((range, element))) => (Some(range), element),
                (Kind::Dynamic(element) | Kind::Queue(element, _) | Kind::Associative { element, .. }, _) => {
                    (None, (**element).clone())
                }
                (Kind::String, _) => (None, Type::BIT),
                _ => break,
            };
            dimensions.push((range, !ty.is_integral() && ty.kind != Kind::String));
            ty = element;
        }
        match name.name.as_str() {
            "$dimensions" => return Ok(self.int_value(dimensions.len() as i64)),
            "$unpacked_dimensions" => {
                return Ok(self.int_value(dimensions.iter().filter(|it| it.1).count() as i64));
            }
            _ if dimensions.is_empty() && ty.is_integral() => {
                dimensions.push((Some(Range { left: 0, right: 0 }), false))
            }
            _ => {}
        }
        let which = match which {
            Some(which) => self.bits_as(which, &Type::INT)?,
            None => self.number(1, 32),
        };
        let mut result = self.number(0, 32);
        for (&(range, _), number) in dimensions.iter().zip(1..) {
            let chosen = self.exprs().with_number(Binary::Eq, which, number);
            let answer = match range {
                _ if self.as_u64(chosen) == Some(0) => continue,
                Some(range) => self.number(fixed_query(&name.name, range) as u64, 32),
                None if number == 1 => self.dynamic_query(&name.name, array, span)?,
                None => return self.error(span, "an inner dimension without a fixed size cannot be queried"),
            };
            result = self.exprs().mux(chosen, answer, result);
        }
        Ok(Value::new(Type::INT, result))
    }

    fn dynamic_query(&mut self, name: &str, array: &'a ast::Expr, span: Span) -> Result<ExprId> {
        let array = self.reference(array)?;
        if name != "$size" && matches!(array.ty.kind, Kind::Associative { .. }) {
            return self.unsupported(span, format!("`{name}` of an associative array"));
        }
        let size = self.object_size(&array, span)?;
        Ok(match name {
            "$size" => size,
            "$right" | "$high" => self.exprs().with_number(Binary::Sub, size, 1),
            _ => self.number(fixed_query(name, Range { left: 0, right: 1 }) as u64, 32),
        })
    }

    /// `$cast` fails, and assigns nothing, only for a value that is no member of an enum.
    fn checked_cast(
        &mut self,
        name: &ast::Ident,
        arguments: &'a [Option<ast::Expr>],
        span: Span,
    ) -> Result<Value> {
        let [target, source] = self.exactly(name, arguments)?;
        let (target, value) = (self.target(target)?, self.value(source)?);
        let mut valid = self.number(1, 1);
        if let Kind::Enum(enumeration) = &target.ty.kind {
            valid = self.number(0, 1);
            for (_, member) in &enumeration.members {
                let member = Value::new(target.ty.clone(), self.exprs().constant(member.clone()));
                let same = self.compare(ast::BinaryOp::Eq, value.clone().into(), member.into(), span)?;
                valid = self.either(valid, same);
            }
        }
        let valid = self.save(valid);
        let then = self.block_of(|this| this.assign(&target, value, Timing::Blocking, span))?;
        self.branch(valid, then, Vec::new());
        Ok(Value::new(Type::BIT, valid))
    }

    pub fn method(
        &mut self,
        base: Reference,
        name: &'a ast::Ident,
        arguments: &'a [ast::Argument],
        with: Option<&'a ast::Expr>,
        span: Span,
    ) -> Result<Value> {
        match base.ty.kind.clone() {
            Kind::Enum(enumeration) => self.enum_method(&base, &enumeration, name, arguments, span),
            Kind::Text
                if name.name == "len"
                    && let Some(text) = self.read_bits(&base).map(|it| self.as_const(it))? =>
            {
                let length = super::literals::text_of(text).len();
                Ok(self.int_value(length as i64))
            }
            Kind::Text => {
                let text = self.read(&base)?;
                let string = self.convert(text, &Type::STRING, span)?;
                let string = self.refer(string, span)?;
                self.object_method(string, name, arguments, with, span)
            }
            Kind::Event if name.name == "triggered" => self.triggered(&base, span),
            Kind::Record(record) => Err(self.no_member(&record, &name.name, name.span)),
            _ if base.ty.is_object() || base.ty.as_array().is_some() => {
                self.object_method(base, name, arguments, with, span)
            }
            _ => self.error(name.span, format!("a `{}` has no member `{}`", base.ty, name.name)),
        }
    }

    fn enum_method(
        &mut self,
        base: &Reference,
        enumeration: &Enum,
        name: &ast::Ident,
        arguments: &'a [ast::Argument],
        span: Span,
    ) -> Result<Value> {
        let (members, value) = (&enumeration.members, self.read_bits(base)?);
        let member = |this: &mut Self, position: usize| this.exprs().constant(members[position].1.clone());
        let bits = match name.name.as_str() {
            "name" => return self.enum_name(enumeration, value, span),
            "num" => return Ok(self.int_value(members.len() as i64)),
            "first" => member(self, 0),
            "last" => member(self, members.len() - 1),
            "next" | "prev" => {
                let steps = match self.match_arguments(arguments, &["N"], &name.name, "argument")?[0]
                    .and_then(|it| it.value.as_ref())
                {
                    Some(steps) => self.bits_as(steps, &Type::INT)?,
                    None => self.number(1, 32),
                };
                self.enum_neighbour(enumeration, value, steps, name.name == "next")
            }
            other => {
                let error =
                    warptick_dsl::Diagnostic::error(name.span, format!("an enum has no method `{other}`"));
                return Err(
                    self.report(error.suggest(other, ["name", "num", "first", "last", "next", "prev"]))
                );
            }
        };
        Ok(Value::new(base.ty.clone(), bits))
    }

    /// The member that is `steps` after or before a value, going round; 0 for a value that is no member.
    fn enum_neighbour(&mut self, enumeration: &Enum, value: ExprId, steps: ExprId, forwards: bool) -> ExprId {
        let (members, count) = (&enumeration.members, enumeration.members.len() as u64);
        let ty = Type::array(Range { left: 0, right: count as i64 - 1 }, enumeration.base.clone());
        let words = members.iter().map(|(_, member)| member.clone()).collect();
        let table = self.constant_reference(super::value::Constant { ty, words, holes: None });
        let steps = self.exprs().with_number(Binary::Rem, steps, count);
        let mut result = self.number(0, enumeration.base.width);
        for ((_, member), position) in members.iter().zip(0..) {
            let (member, start) = (self.exprs().constant(member.clone()), self.number(position + count, 32));
            let moved = self.binary(if forwards { Binary::Add } else { Binary::Sub }, start, steps);
            let moved = self.exprs().with_number(Binary::Rem, moved, count);
            let entry = self.nth_leaf(&table, moved);
            let (neighbour, here) =
                (self.read_bits(&entry).unwrap_or(result), self.binary(Binary::Eq, value, member));
            result = self.exprs().mux(here, neighbour, result);
        }
        result
    }
}

fn fixed_query(name: &str, range: Range) -> i64 {
    match name {
        "$size" => range.len() as i64,
        "$left" => range.left,
        "$right" => range.right,
        "$low" => range.low(),
        "$high" => range.high(),
        _ => -range.step(),
    }
}
