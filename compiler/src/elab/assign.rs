//! Targets and assignments. The whole right side, and every index on the left, is read before anything is written.

use warptick_dsl::ast::{self, BinaryOp, ExprKind};
use warptick_dsl::{Diagnostic, Span};

use super::context::{Elaborator, Mode, Result};
use super::objects::Fit;
use super::operators::{Node, Operand};
use super::reads::reads_any;
use super::selects::in_array_variable;
use super::types::{Kind, Type};
use super::value::{Data, Form, Reference, Root, Target, Value};
use crate::ir::{Binary, Expr, ExprId, Place, Stmt, Storage, Timing, VarId};

impl Target {
    fn for_each_reference(&mut self, visit: &mut impl FnMut(&mut Reference)) {
        match &mut self.form {
            Form::One(reference) => visit(reference),
            Form::Concat(parts) | Form::Stream(_, parts) => {
                parts.iter_mut().for_each(|part| part.for_each_reference(visit))
            }
        }
    }

    /// Visits the expressions that say where it lies.
    pub fn for_each_index(&mut self, visit: &mut impl FnMut(&mut ExprId)) {
        self.for_each_reference(&mut |reference| {
            let Reference { index, offset, guard, overhang, .. } = reference;
            index
                .iter_mut()
                .chain(offset)
                .chain(guard)
                .chain(overhang.as_mut().map(|it| &mut it.0))
                .for_each(&mut *visit);
        });
    }
}

impl<'a> Elaborator<'a> {
    pub fn target(&mut self, expr: &'a ast::Expr) -> Result<Target> {
        let (parts, stream) = match &expr.kind {
            ExprKind::Concat(parts) if !parts.is_empty() => (parts, None),
            ExprKind::Stream { reverse, slice, parts } => {
                (parts, Some(self.slice_size(*reverse, slice.as_deref())?))
            }
            ExprKind::Pattern(_) => {
                return self.unsupported(expr.span, "a pattern on the left of an assignment");
            }
            _ => {
                let reference = self.reference(expr)?;
                return Ok(self.writable(reference, expr.span)?.into());
            }
        };
        let mut targets = Vec::new();
        for part in parts {
            let target = self.target(part)?;
            if stream.is_none() {
                self.expect_integral(&target.ty, part.span)?;
            }
            targets.push(target);
        }
        let width =
            self.checked_width(targets.iter().map(|part| u128::from(part.ty.width)).sum(), "", expr.span)?;
        let ty = if targets.iter().any(|part| part.ty.is_object()) {
            Type::bit_queue()
        } else {
            Type::vector(width, false)
        };
        let form = match stream {
            Some(size) => Form::Stream(size, targets),
            None => Form::Concat(targets),
        };
        Ok(Target { ty, form })
    }

    pub fn writable(&mut self, reference: Reference, span: Span) -> Result<Reference> {
        if let Some(what) = reference.read_only {
            return self.error(span, format!("`{}` cannot be assigned: it is {what}", self.text(span)));
        }
        Ok(reference)
    }

    /// Like [`Self::value_as`], with a warning if bits that may matter are lost.
    pub fn assigned_value(&mut self, expr: &'a ast::Expr, ty: &Type) -> Result<Value> {
        let operand = self.operand(expr, Some(ty))?;
        let is_random =
            matches!(&expr.kind, ExprKind::SystemCall { name, .. } if name.name.contains("random"));
        if let Node::Leaf(Data::Bits(bits), _) = operand.node
            && !is_random
            && operand.ty.width > ty.width
            && !matches!(self.modules[self.at.unit].code.exprs[bits], Expr::Var(var) if self.sharing.is_parameter(self.at.unit, var))
            && operand.ty.is_integral()
            && ty.is_integral()
        {
            let lost = match self.as_const(bits) {
                Some(value) => [false, true]
                    .iter()
                    .all(|&signed| value.slice(0, ty.width).resize(value.width(), signed) != *value),
                // An `int` mostly holds a small number.
                None => {
                    !(operand.ty.signed && operand.ty.width == 32)
                        && self.bounds(bits).1 >> ty.width.min(125) != 0
                }
            };
            if lost {
                let message = format!(
                    "`{}` is cut from {} bits to {}",
                    self.text(expr.span),
                    operand.ty.width,
                    ty.width
                );
                if self.at.mode == Mode::Run {
                    self.report(
                        Diagnostic::warning(expr.span, message)
                            .help(format!("if that is meant, write `{}'(...)`", ty.width)),
                    );
                }
            }
        }
        self.finish_as(operand, ty, expr.span)
    }

    /// The right side of an assignment to this target.
    pub fn right_side(&mut self, target: &Target, expr: &'a ast::Expr) -> Result<Value> {
        if !matches!(target.form, Form::Stream(..)) {
            return self.assigned_value(expr, &target.ty);
        }
        // A stream takes the leftmost bits.
        let value = self.value(expr)?;
        if value.ty.is_object() || target.ty.is_object() {
            return self.restream(vec![value], None, &target.ty, Fit::AtLeast, expr.span);
        }
        let bits = self.stream_bits(value, expr.span)?;
        match self.width(bits).checked_sub(target.ty.width) {
            Some(spare) => Ok(Value::new(target.ty.clone(), self.slice(bits, spare, target.ty.width))),
            None => self.error(
                expr.span,
                format!("{} bits cannot fill a stream of {}", self.width(bits), target.ty.width),
            ),
        }
    }

    /// `=`, `+=` and its kin, `++` and `--`. The result means something only if it is `used`.
    pub fn assignment_expression(&mut self, expr: &'a ast::Expr, used: bool) -> Result<Value> {
        let span = expr.span;
        let (op, left, right, gives_old) = match &expr.kind {
            ExprKind::Assign { op, target, value } => (*op, target, Some(&**value), false),
            ExprKind::Step { increment, prefix, target } => {
                (Some(if *increment { BinaryOp::Add } else { BinaryOp::Sub }), target, None, !prefix)
            }
            _ => unreachable!("the caller checked"),
        };
        let mut target = self.target(left)?;
        let (writes, mut result) = (self.at.frame.writes, None);
        let (setup, right) = self.capture(|this| match (op, right) {
            (None, Some(right)) => Ok(Operand::from(this.right_side(&target, right)?)),
            (_, Some(right)) => this.operand(right, None),
            (_, None) => Ok(this.one()),
        })?;
        if self.at.frame.writes != writes {
            target.for_each_index(&mut |index| *index = self.save(*index));
        }
        self.at.out.extend(setup);
        let mut value = match op {
            None => self.finish(right),
            Some(op) => {
                let mut old = self.read_target(&target, span)?;
                if used && gives_old {
                    old = self.saved(old, span)?;
                    result = Some(old.clone());
                }
                let new = self.operate(op, old.into(), right, span)?;
                self.finish_as(new, &target.ty, span)?
            }
        };
        if used && !gives_old {
            value = self.saved(value, span)?;
        }
        let result = result.unwrap_or_else(|| value.clone());
        self.assign(&target, value, Timing::Blocking, span)?;
        Ok(result)
    }

    /// A value as it is now, whatever later statements write.
    pub fn saved(&mut self, value: Value, span: Span) -> Result<Value> {
        let data = match value.data {
            Data::Bits(bits) => Data::Bits(self.save(bits)),
            Data::Fill(element) => Data::Fill(Box::new(self.saved(*element, span)?)),
            Data::Items(items) => {
                Data::Items(items.into_iter().map(|item| self.saved(item, span)).collect::<Result<_>>()?)
            }
            Data::Stored(_) => {
                let copy = self.temporary_array(&value.ty);
                self.store(&copy, value, Timing::Blocking, Span::default())?;
                return self.read(&copy);
            }
            Data::Object(_) => {
                let (ty, var) = (value.ty.clone(), self.code().temporary(value.ty.width));
                self.object_declare(var, &ty)?;
                let copy = self.variable_reference(var, ty);
                self.object_assign(&copy, value, Timing::Blocking, span)?;
                return self.read(&copy);
            }
        };
        Ok(Value { ty: value.ty, data })
    }

    pub fn read_target(&mut self, target: &Target, span: Span) -> Result<Value> {
        match &target.form {
            Form::One(reference) => self.read(reference),
            Form::Stream(..) => self.error(span, "a stream can only be assigned with `=` or `<=`"),
            Form::Concat(parts) => {
                let part = |part| self.read_target(part, span).and_then(|value| self.bits(&value, span));
                let parts: Vec<_> = parts.iter().map(part).collect::<Result<_>>()?;
                Ok(Value::new(target.ty.clone(), self.exprs().concat(&parts)))
            }
        }
    }

    /// Some of the bits of an integral target.
    pub fn target_bits(&mut self, whole: &Target, low: u32, width: u32, span: Span) -> Result<Target> {
        let ty = Type::vector(width, false);
        match &whole.form {
            Form::One(reference) if reference.overhang.is_none() => {
                let offset = self.number(low.into(), 32);
                Ok(self.narrowed(reference.clone(), offset, ty).into())
            }
            Form::Concat(parts) => {
                let (mut high, mut chosen) = (whole.ty.width, Vec::new());
                for part in parts {
                    let start = high - part.ty.width;
                    let (from, to) = (start.max(low), high.min(low + width));
                    if from < to {
                        chosen.push(self.target_bits(part, from - start, to - from, span)?);
                    }
                    high = start;
                }
                Ok(Target { ty, form: Form::Concat(chosen) })
            }
            _ => self.error(span, "this connection cannot be shared among an array of instances"),
        }
    }

    pub fn copy(&mut self, target: &Target, source: &Reference, span: Span) -> Result<()> {
        let value = self.read(source)?;
        self.assign(target, value, Timing::Blocking, span)
    }

    pub fn assign(&mut self, target: &Target, value: Value, timing: Timing, span: Span) -> Result<()> {
        let mut value = self.convert(value, &target.ty, span)?;
        let in_steps = match &target.form {
            Form::One(reference) => {
                in_array_variable(reference) || reference.overhang.is_some() && reference.offset.is_some()
            }
            _ => true,
        };
        if !in_steps || timing != Timing::Blocking {
            return self.distribute(target, value, timing, span);
        }
        let (mut target, mut vars) = (target.clone(), Vec::new());
        target.for_each_reference(&mut |reference| {
            vars.extend(if let Root::Var(var) = reference.root { Some(var) } else { None })
        });
        if self.value_reads(&value, &vars) {
            value = self.saved(value, span)?;
        }
        target.for_each_index(&mut |index| {
            if reads_any(self.exprs(), [*index], |var| vars.contains(&var)) {
                *index = self.save(*index);
            }
        });
        self.distribute(&target, value, timing, span)
    }

    fn value_reads(&mut self, value: &Value, vars: &[VarId]) -> bool {
        match &value.data {
            Data::Bits(bits) => reads_any(self.exprs(), [*bits], |var| vars.contains(&var)),
            Data::Fill(element) => self.value_reads(element, vars),
            Data::Items(items) => items.iter().any(|item| self.value_reads(item, vars)),
            Data::Stored(array) => {
                matches!(array.root, Root::Var(var) if vars.contains(&var))
                    || reads_any(self.exprs(), array.index.into_iter().chain(array.guard), |var| {
                        vars.contains(&var)
                    })
            }
            Data::Object(_) => false,
        }
    }

    fn distribute(&mut self, target: &Target, value: Value, timing: Timing, span: Span) -> Result<()> {
        let (parts, size) = match &target.form {
            Form::One(reference) => return self.store(reference, value, timing, span),
            Form::Concat(parts) => (parts, None),
            Form::Stream(size, parts) if target.ty.is_object() => {
                return self.unpack_stream(parts, *size, value, timing, span);
            }
            Form::Stream(size, parts) => (parts, *size),
        };
        let bits = self.bits(&value, span)?;
        let bits = size.map_or(bits, |size| self.reverse_slices(bits, size, true));
        let mut low = target.ty.width;
        parts.iter().try_for_each(|part| {
            low -= part.ty.width;
            let share = self.slice(bits, low, part.ty.width);
            let share = self.unstream(share, &part.ty, span)?;
            self.distribute(part, share, timing, span)
        })
    }

    /// Writes a value of the target's own type, which does not depend on what is written.
    pub fn store(&mut self, target: &Reference, value: Value, timing: Timing, span: Span) -> Result<()> {
        if target.ty.is_object() {
            self.note_write(target, timing, span)?;
            return self.object_assign(target, value, timing, span);
        }
        if !in_array_variable(target) {
            let bits = self.bits(&value, span)?;
            return self.write(target, bits, timing, span);
        }
        match value.data {
            Data::Items(items) => items.into_iter().zip(0..).try_for_each(|(item, count)| {
                let count = self.number(count, 32);
                let element = self.nth_element(target.clone(), count);
                self.store(&element, item, timing, span)
            }),
            Data::Fill(item) => {
                let (range, _) = target.ty.dimension().expect("it is an array");
                self.for_count(range.len(), |this, count| {
                    let element = this.nth_element(target.clone(), count);
                    this.store(&element, *item, timing, span)
                })
            }
            _ => {
                let source = self.refer(value, span)?;
                self.for_count(target.ty.count(), |this, count| {
                    let (from, to) = (this.nth_leaf(&source, count), this.nth_leaf(target, count));
                    let bits = this.read_bits(&from)?;
                    this.write(&to, bits, timing, span)
                })
            }
        }
    }

    /// Checks that the current process may write the variable in this way, and records that it does.
    fn note_write(&mut self, target: &Reference, timing: Timing, span: Span) -> Result<()> {
        let Root::Var(var) = target.root else {
            self.at.frame.writes += 1;
            self.at.frame.effects.writes_state = true;
            return Ok(());
        };
        if span.is_none() {
            return Ok(());
        }
        self.at.frame.writes += 1;
        let (owner, original) = self.origin(self.at.unit, var);
        self.units[owner].written.insert(original);
        let info = &self.modules[owner].code.vars[original];
        if let Some(signal) = info.signal.as_ref().filter(|signal| signal.is_net && self.at.frame.procedural)
        {
            let (what, help) = match signal.direction {
                Some(crate::ir::Direction::Input) => ("an input", "assign to a variable of the module's own"),
                _ => ("a net", "declare it as `logic` or `reg`, or drive it with `assign`"),
            };
            let error = Diagnostic::error(
                span,
                format!("`{}` is {what}, so a process cannot assign it", signal.name),
            );
            return Err(self.report(error.label(signal.span, "declared here").help(help)));
        }
        if info.storage == Storage::Local {
            if timing != Timing::Blocking {
                return self.error(span, "an automatic variable cannot be the target of `<=`");
            }
        } else if timing != Timing::Blocking || !self.at.frame.statics.iter().any(|own| own.var == var) {
            self.units[owner].pinned.insert(original);
            self.at.frame.effects.writes_state = true;
        }
        Ok(())
    }

    /// Writes the bits that a reference selects.
    pub fn write(&mut self, target: &Reference, value: ExprId, timing: Timing, span: Span) -> Result<()> {
        self.note_write(target, timing, span)?;
        let body = self.block_of(|this| match target.root {
            Root::Var(var) => this.write_variable(var, target, value, timing, span),
            Root::Slot(ref slot) if target.overhang.is_none() || target.offset.is_none() => {
                this.write_slot(slot, target.offset.or(target.overhang.map(|it| it.0)), value, timing, span)
            }
            Root::Slot(ref slot) => {
                let old = this.read_slot(slot)?;
                let width = this.width(old);
                let var = this.code().temporary(width);
                this.emit(Stmt::set(var, old));
                this.write_variable(var, target, value, Timing::Blocking, Span::default())?;
                let new = this.code().read(var);
                this.write_slot(slot, None, new, timing, span)
            }
            Root::Bits(_) => this.error(span, "this is a value, so it cannot be assigned"),
        })?;
        match target.guard {
            Some(guard) => self.branch(guard, body, Vec::new()),
            None => self.at.out.extend(body),
        }
        Ok(())
    }

    fn write_variable(
        &mut self,
        var: VarId,
        target: &Reference,
        value: ExprId,
        timing: Timing,
        span: Span,
    ) -> Result<()> {
        let assign = |offset, value| Stmt::Assign {
            place: Place { var, index: target.index, offset },
            value,
            timing,
            span,
        };
        let (Some(outer), Some((inner, room))) = (target.offset, target.overhang) else {
            self.emit(assign(target.offset.or(target.overhang.map(|it| it.0)), value));
            return Ok(());
        };
        // What hangs over the end of a member must not reach its neighbour, so it is written bit by bit.
        let [outer, inner] = [outer, inner].map(|offset| self.exprs().resize(offset, 64, false));
        let (start, width) = (self.binary(Binary::Add, outer, inner), target.ty.width);
        let by_bits = self.block_of(|this| {
            this.for_count(width.into(), |this, count| {
                let (bit, count) =
                    (this.exprs().add(Expr::Select(value, count), 1), this.exprs().resize(count, 64, false));
                let [within, offset] = [inner, start].map(|base| this.binary(Binary::Add, base, count));
                let inside = this.below(within, room.into());
                this.emit(Stmt::when(inside, vec![assign(Some(offset), bit)]));
                Ok(())
            })
        })?;
        let inside = self.below(inner, (room + 1).saturating_sub(width).into());
        self.branch(inside, vec![assign(Some(start), value)], by_bits);
        Ok(())
    }

    /// `-> event`
    pub fn trigger_event(&mut self, event: &'a ast::Expr, timing: Timing, span: Span) -> Result<()> {
        let reference = self.reference(event)?;
        if reference.ty.kind != Kind::Event {
            return self.error(event.span, format!("`{}` is not an event", self.text(event.span)));
        }
        let count = self.read_bits(&reference)?;
        let next = self.exprs().with_number(Binary::Add, count, 1);
        self.write(&reference, next, timing, span)
    }
}
