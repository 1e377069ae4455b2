//! From the syntax of an expression to an [`Operand`]. Side effects become statements, in source order.

use warptick_dsl::Span;
use warptick_dsl::ast::{self, BinaryOp, ExprKind};

use super::context::{Elaborator, Mode, Result};
use super::literals::text_type;
use super::names::Named;
use super::objects::{Fit, have_equivalent_elements};
use super::operators::{Holes, Node, Operand, common_type};
use super::scope::Symbol;
use super::types::{Kind, Type};
use super::value::{Data, Value};
use crate::ir::{self, Binary, Block, Expr, ExprId, Stmt, Storage, Unary};

impl<'a> Elaborator<'a> {
    /// The value of a self-determined expression.
    pub fn value(&mut self, expr: &'a ast::Expr) -> Result<Value> {
        let operand = self.operand(expr, None)?;
        Ok(self.finish(operand))
    }

    /// The value of an expression, as if it were assigned to a variable of type `ty`.
    pub fn value_as(&mut self, expr: &'a ast::Expr, ty: &Type) -> Result<Value> {
        let operand = self.operand(expr, Some(ty))?;
        self.finish_as(operand, ty, expr.span)
    }

    pub fn bits_as(&mut self, expr: &'a ast::Expr, ty: &Type) -> Result<ExprId> {
        let value = self.value_as(expr, ty)?;
        self.bits(&value, expr.span)
    }

    /// The bits of a self-determined expression that must be integral, and its type.
    pub fn integral(&mut self, expr: &'a ast::Expr) -> Result<(ExprId, Type)> {
        let value = self.value(expr)?;
        self.expect_integral(&value.ty, expr.span)?;
        Ok((self.bits(&value, expr.span)?, value.ty))
    }

    pub fn condition(&mut self, expr: &'a ast::Expr) -> Result<ExprId> {
        let value = self.value(expr)?;
        self.truth(&value, expr.span)
    }

    /// Self-determined values, from left to right.
    pub fn values(&mut self, exprs: &[&'a ast::Expr]) -> Result<Vec<Value>> {
        let operands = self.in_order(exprs.iter().copied(), |this, expr| Ok(this.value(expr)?.into()))?;
        Ok(operands.into_iter().map(|operand| self.finish(operand)).collect())
    }

    /// Makes an operand of each item. Later side effects do not change earlier operands.
    pub fn in_order<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut make: impl FnMut(&mut Self, T) -> Result<Operand>,
    ) -> Result<Vec<Operand>> {
        let (mut operands, mut saved) = (Vec::<Operand>::new(), 0);
        for item in items {
            let (mark, writes) = (self.at.out.len(), self.at.frame.writes);
            let operand = make(self, item)?;
            if self.at.frame.writes != writes {
                self.save_before(mark, &mut operands[saved..]);
                saved = operands.len();
            }
            operands.push(operand);
        }
        Ok(operands)
    }

    fn save_before(&mut self, mark: usize, operands: &mut [Operand]) {
        let later = self.at.out.split_off(mark);
        operands.iter_mut().for_each(|operand| operand.for_each_leaf(&mut |leaf| *leaf = self.save(*leaf)));
        self.at.out.extend(later);
    }

    pub fn with_wildcards<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.at.wildcards, true);
        let result = work(self);
        self.at.wildcards = outer;
        result
    }

    /// `hint` is the type that it will be assigned to, which patterns and their kin need.
    pub fn operand(&mut self, expr: &'a ast::Expr, hint: Option<&Type>) -> Result<Operand> {
        let span = expr.span;
        let value = match &expr.kind {
            ExprKind::Number(number) => return self.literal(number, span),
            ExprKind::Fill('z') if !self.at.wildcards => return self.refuse_z(span),
            ExprKind::Fill(digit) => return Ok(Operand { ty: Type::LOGIC, node: Node::Fill(*digit) }),
            ExprKind::Real(value) => self.real_value(*value),
            ExprKind::Time { value, exponent } => {
                let ast::Timescale { unit, precision } = self.timescale();
                let steps = (value * 10f64.powi((exponent - precision).into())).round();
                self.real_value(steps / 10f64.powi((unit - precision).into()))
            }
            ExprKind::String(text) => {
                self.checked_width(text.len() as u128 * 8, "", span)?;
                self.text_value(text)
            }
            ExprKind::Name(_)
            | ExprKind::Scoped(_)
            | ExprKind::Member(..)
            | ExprKind::Index(..)
            | ExprKind::Slice { .. } => {
                return self.named_operand(expr, hint);
            }
            ExprKind::Last => match self.at.last.clone() {
                Some(value) => value,
                None => {
                    return self
                        .unsupported(span, "`$` as a value, outside the index of a queue or a range,");
                }
            },
            ExprKind::Events(_) => return self.error(span, "an event control is not a value"),
            ExprKind::Type(syntax) if matches!(syntax.kind, ast::TypeKind::Of(_)) => {
                return self.unsupported(span, "`type(...)` outside a declaration, a cast or `==`");
            }
            ExprKind::Type(_) => {
                return self.error(span, format!("`{}` is a type, not a value", self.text(span)));
            }
            ExprKind::Call { callee, arguments } => self.call(callee, arguments, None, span)?,
            ExprKind::With(call, with) => match &call.kind {
                ExprKind::Call { callee, arguments } => self.call(callee, arguments, Some(with), span)?,
                _ => self.call(call, &[], Some(with), span)?,
            },
            ExprKind::SystemCall { name, arguments } => self.system_function(name, arguments, span)?,
            ExprKind::Unary(op, operand) => {
                let inner = self.operand(operand, None)?;
                return self.apply_unary(*op, inner, operand.span);
            }
            ExprKind::Binary(op, a, b) => return self.binary_operand(*op, a, b, span),
            ExprKind::Conditional(condition, a, b) => return self.conditional(condition, [a, b], hint, span),
            ExprKind::Inside(subject, set) => Value::new(Type::LOGIC, self.inside(subject, set)?),
            ExprKind::Range(..) => return self.error(span, "a range belongs in the set of `inside`"),
            ExprKind::Concat(_)
            | ExprKind::Replicate(..)
            | ExprKind::Pattern(_)
            | ExprKind::NewArray { .. }
                if let Some(ty) = hint.filter(|ty| ty.is_object()) =>
            {
                self.object_literal(expr, ty)?
            }
            ExprKind::Concat(parts) if let Some(ty) = hint.filter(|ty| ty.as_array().is_some()) => {
                self.array_concat(parts, ty, span)?
            }
            ExprKind::Concat(_) | ExprKind::Replicate(..) => match self.concatenation(expr)? {
                Some(operand) => return Ok(operand),
                None => return self.empty_concatenation(span),
            },
            ExprKind::Stream { reverse, slice, parts } => {
                return self.stream(*reverse, slice.as_deref(), parts, hint, span);
            }
            ExprKind::Pattern(pattern) => match hint {
                Some(ty) => self.pattern(pattern, ty, span)?,
                None => return self.error(span, "this pattern needs a type, as in `type_t'{...}`"),
            },
            ExprKind::NewArray { .. } => {
                return self.error(span, "`new[]` must be assigned to a dynamic array");
            }
            ExprKind::Cast { target, value } => self.cast(target, value, span)?,
            ExprKind::Assign { .. } | ExprKind::Step { .. } => self.assignment_expression(expr, true)?,
            ExprKind::Unsupported(unsupported) => return Err(self.report(unsupported.refusal())),
        };
        Ok(value.into())
    }

    fn empty_concatenation(&mut self, span: Span) -> Result<Operand> {
        if self.at.mode == Mode::Unevaluated {
            return Ok(Value::new(Type::LOGIC, self.number(0, 1)).into());
        }
        self.error(span, "this has no bits; that is allowed only inside a concatenation that has some")
    }

    fn named_operand(&mut self, expr: &'a ast::Expr, hint: Option<&Type>) -> Result<Operand> {
        let (named, mut holes) = (self.named(expr, false)?, None);
        match &named {
            Named::Symbol(Symbol::Expr(actual, scope)) => {
                return self.in_scope(*scope, |this| this.operand(actual, hint));
            }
            Named::Symbol(Symbol::Constant(constant)) if let Some(masks) = &constant.holes => {
                let [x, z] = (**masks).clone().map(|mask| self.exprs().constant(mask));
                holes = Some(Holes { x, z });
            }
            _ => {}
        }
        let reference = self.reference_of(named, expr.span)?;
        let Value { ty, data } = self.read(&reference)?;
        Ok(Operand { ty, node: Node::Leaf(data, holes) })
    }

    fn binary_operand(
        &mut self,
        op: BinaryOp,
        a: &'a ast::Expr,
        b: &'a ast::Expr,
        span: Span,
    ) -> Result<Operand> {
        use BinaryOp::*;
        let bit = match op {
            LogicalAnd | LogicalOr | Implies => self.short_circuit(op, a, b)?,
            Equivalent => {
                let (a, b) = (self.condition(a)?, self.condition(b)?);
                self.binary(Binary::Eq, a, b)
            }
            Eq | Ne | CaseEq | CaseNe
                if matches!((&a.kind, &b.kind), (ExprKind::Type(_), ExprKind::Type(_))) =>
            {
                let same = self.type_or_type_of(a)? == self.type_or_type_of(b)?;
                self.number(u64::from(same == matches!(op, Eq | CaseEq)), 1)
            }
            CaseEq | CaseNe | WildEq | WildNe => {
                return self.with_wildcards(|this| this.both_operands(op, a, b, span));
            }
            _ => return self.both_operands(op, a, b, span),
        };
        Ok(Value::new(Type::LOGIC, bit).into())
    }

    fn both_operands(
        &mut self,
        op: BinaryOp,
        a: &'a ast::Expr,
        b: &'a ast::Expr,
        span: Span,
    ) -> Result<Operand> {
        let hint = matches!(a.kind, ExprKind::Pattern(_)).then(|| self.type_of(b)).transpose()?;
        let mut a = self.operand(a, hint.as_ref())?;
        let (mark, writes) = (self.at.out.len(), self.at.frame.writes);
        let b = self.operand(b, Some(&a.ty))?;
        if self.at.frame.writes != writes {
            self.save_before(mark, std::slice::from_mut(&mut a));
        }
        self.operate(op, a, b, span)
    }

    fn short_circuit(&mut self, op: BinaryOp, a: &'a ast::Expr, b: &'a ast::Expr) -> Result<ExprId> {
        let a = self.condition(a)?;
        let mut a = if op == BinaryOp::Implies { self.exprs().not(a) } else { a };
        let is_and = op == BinaryOp::LogicalAnd;
        let (dead, first_var) = (self.as_u64(a) == Some(u64::from(!is_and)), self.code().vars.len());
        let (setup, b) = self.capture(|this| this.unless_dead(dead, |this| this.condition(b)))?;
        a = self.guard(a, if is_and { [setup, Block::new()] } else { [Block::new(), setup] }, first_var);
        Ok(if is_and { self.both(a, b) } else { self.either(a, b) })
    }

    /// Emits what the two arms of a choice need, and returns a condition that their effects do not change.
    /// The variables from `first_var` on were made for the arms.
    pub fn guard(&mut self, condition: ExprId, [then, otherwise]: [Block; 2], first_var: usize) -> ExprId {
        if let Some(taken) = self.as_u64(condition) {
            self.at.out.extend(if taken == 1 { then } else { otherwise });
            return condition;
        }
        if then.is_empty() && otherwise.is_empty() {
            return condition;
        }
        let condition = self.save(condition);
        // The result reads the temporaries of both arms.
        let mut written: Vec<_> =
            then.iter().chain(&otherwise).flat_map(|stmt| stmt.targets()).copied().collect();
        written.sort_unstable();
        written.dedup();
        for var in written {
            if var.as_u32() as usize >= first_var && self.code().vars[var].storage == Storage::Local {
                self.emit(Stmt::Declare(var));
            }
        }
        self.emit(Stmt::If { condition, then, otherwise });
        condition
    }

    fn conditional(
        &mut self,
        condition: &'a ast::Expr,
        arms: [&'a ast::Expr; 2],
        hint: Option<&Type>,
        span: Span,
    ) -> Result<Operand> {
        let condition = self.condition(condition)?;
        let (known, first_var) = (self.as_u64(condition), self.code().vars.len());
        let mut arm = |expr, dead| {
            self.capture(|this| this.unless_dead(known == Some(dead), |this| this.operand(expr, hint)))
        };
        let ((then, a), (otherwise, b)) = (arm(arms[0], 0)?, arm(arms[1], 1)?);
        let condition = self.guard(condition, [then, otherwise], first_var);
        if a.ty.is_numeric() && b.ty.is_numeric() {
            let ty = match (&a.ty.kind, &b.ty.kind) {
                (Kind::Text, Kind::Text) => Type {
                    four_state: a.ty.four_state && b.ty.four_state,
                    ..text_type(a.ty.width.max(b.ty.width))
                },
                (Kind::Enum(_) | Kind::Record(_), _) if a.ty == b.ty => a.ty.clone(),
                _ => common_type(&a.ty, &b.ty),
            };
            return Ok(Operand { ty, node: Node::Conditional(condition, Box::new([a, b])) });
        }
        let (a, b) = (self.finish(a), self.finish(b));
        if a.ty.is_object() || b.ty.is_object() {
            return Ok(self.object_conditional(condition, a, b, span)?.into());
        }
        let b = self.convert(b, &a.ty, span)?;
        Ok(self.choose(condition, a, b, span)?.into())
    }

    /// A concatenation or a replication; `None` if it has no bits.
    pub fn concatenation(&mut self, expr: &'a ast::Expr) -> Result<Option<Operand>> {
        let (count, written) = match &expr.kind {
            ExprKind::Replicate(count, parts) => (Some(&**count), parts),
            ExprKind::Concat(parts) => (None, parts),
            _ => {
                let operand = self.operand(expr, None)?;
                if !operand.ty.is_object() {
                    self.expect_integral(&operand.ty, expr.span)?;
                }
                return Ok(Some(operand));
            }
        };
        let times = count.map(|count| self.bits_as(count, &Type::vector(64, true))).transpose()?;
        let known = times.map_or(Some(1), |times| self.as_u64(times).map(|times| times as i64));
        let mut parts = self.unless_dead(known == Some(0), |this| {
            this.in_order(written, |this, part| {
                Ok(this.concatenation(part)?.unwrap_or_else(|| this.void().into()))
            })
        })?;
        parts.retain(|part| part.ty.kind != Kind::Void);
        let all_text = parts.iter().all(|part| part.ty.kind == Kind::Text);
        if parts.iter().any(|part| part.ty.is_object()) || all_text && known.is_none() {
            let parts = parts.into_iter().map(|part| self.finish(part)).collect();
            let times = times.map(|times| self.exprs().slice(times, 0, 32));
            return Ok(Some(self.string_concat(parts, times, expr.span)?.into()));
        }
        let times = match (known, count) {
            (None, Some(count)) => self.integer(count)?,
            _ => known.unwrap_or(1),
        };
        if times < 0 && self.at.mode != Mode::Unevaluated {
            return self.error(
                expr.span,
                format!("a replication count cannot be negative, and this one is {times}"),
            );
        }
        let once: u128 = parts.iter().map(|part| u128::from(part.ty.width)).sum();
        let width = match self.at.mode {
            Mode::Unevaluated if times > i32::MAX.into() => 0,
            _ => self.checked_width(once * times.max(0) as u128, "", expr.span)?,
        };
        if width == 0 {
            return Ok(None);
        }
        let holes: Vec<_> = parts.iter().map(|part| self.holes(part, &part.ty)).collect();
        let mut join = |piece: &mut dyn FnMut(&mut Self, usize) -> ExprId| {
            let pieces: Vec<_> = (0..parts.len()).map(|at| piece(self, at)).collect();
            let once = self.exprs().concat(&pieces);
            self.exprs().add(Expr::Unary(Unary::Repeat, once), width)
        };
        let bits = join(&mut |this, at| this.lower(&parts[at], &parts[at].ty));
        let mut mask = |pick: fn(Holes) -> ExprId| {
            join(&mut |this, at| holes[at].map_or_else(|| this.number(0, parts[at].ty.width), pick))
        };
        let holes =
            holes.iter().any(Option::is_some).then(|| Holes { x: mask(|it| it.x), z: mask(|it| it.z) });
        let four_state = parts.iter().all(|part| part.ty.four_state);
        let ty = if all_text {
            Type { four_state, ..text_type(width) }
        } else {
            Type { four_state: true, ..Type::vector(width, false) }
        };
        Ok(Some(Operand { ty, node: Node::Leaf(Data::Bits(bits), holes) }))
    }

    fn cast(&mut self, target: &'a ast::Expr, expr: &'a ast::Expr, span: Span) -> Result<Value> {
        let Some(ty) = self.as_type(target)? else {
            let width = match self.integer(target)? {
                width @ 1.. => self.checked_width(width as u128, "", target.span)?,
                _ if self.at.mode == Mode::Unevaluated => 1,
                width => {
                    return self
                        .error(target.span, format!("the width of a cast must be positive, not {width}"));
                }
            };
            let operand = self.operand(expr, None)?;
            self.expect_numeric(&operand.ty, expr.span)?;
            let ty = Type { four_state: operand.ty.four_state, ..Type::vector(width, operand.ty.signed) };
            return self.finish_as(operand, &ty, span);
        };
        let operand = self.operand(expr, Some(&ty))?;
        let (from, convertible) = (&operand.ty, |ty: &Type| ty.is_object() || ty.is_real());
        if ty.kind == Kind::Void {
            Ok(self.void())
        } else if (from.is_list() || ty.is_list()) && !have_equivalent_elements(from, &ty) {
            let value = self.finish(operand);
            self.restream(vec![value], None, &ty, Fit::Exactly, span)
        } else if from.is_integral() && ty.is_integral()
            || convertible(from)
            || convertible(&ty)
            || from.is_equivalent(&ty)
            || matches!(operand.node, Node::Stream(_))
        {
            self.finish_as(operand, &ty, span)
        } else if from.width == ty.width {
            let value = self.finish(operand);
            let bits = self.stream_bits(value, span)?;
            self.unstream(bits, &ty, span)
        } else {
            self.error(
                span,
                format!("a `{from}` of {} bits cannot be cast to a `{ty}` of {}", from.width, ty.width),
            )
        }
    }

    /// Converts a value as an assignment does.
    pub fn convert(&mut self, value: Value, ty: &Type, span: Span) -> Result<Value> {
        let from = &value.ty;
        if from.is_equivalent(ty) && ty.kind != Kind::Void && (from == ty || !ty.is_object()) {
            return self.relabel(value, ty, span);
        }
        if from.is_object() || ty.is_object() {
            return if from.is_equivalent(ty) {
                Ok(Value { ty: ty.clone(), ..value })
            } else {
                self.object_convert(value, ty, span)
            };
        }
        if let (Kind::Text, Some(array)) = (&from.kind, ty.as_array())
            && array.element.is_integral()
            && array.element.width == 8
        {
            return self.text_as_bytes(&value, ty, span);
        }
        if ty.is_numeric() && from.kind == Kind::Void {
            self.expect_numeric(from, span)?;
        }
        if !from.is_numeric() || !ty.is_numeric() {
            return self.error(span, format!("a `{from}` cannot be assigned to a `{ty}`"));
        }
        let bits = self.bits(&value, span)?;
        let converted = match (from.is_real(), ty.is_real()) {
            (true, _) => self.exprs().add(ir::Expr::Unary(Unary::RealToInteger, bits), ty.width),
            (_, true) => self.lower(&value.into(), ty),
            _ => self.exprs().resize(bits, ty.width, from.signed),
        };
        Ok(Value::new(ty.clone(), converted))
    }
}
