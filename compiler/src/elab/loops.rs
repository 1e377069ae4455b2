//! Loops. One whose passes can be counted at elaboration becomes a `For`, and any other a `Loop`.

use std::rc::Rc;

use warptick_dsl::{Span, ast};

use super::context::{Elaborator, Result};
use super::scope::{Symbol, Variable};
use super::types::Type;
use super::value::{Reference, Root, Value};
use crate::ir::{self, Binary, Block, Expr, ExprId, Label, Place, Stmt, Storage, Timing, Unary, VarId};

/// A `for` statement, after its initialisation.
#[derive(Clone, Copy)]
pub struct Header<'a> {
    pub condition: Option<&'a ast::Expr>,
    pub step: &'a [ast::Expr],
    pub body: &'a ast::Stmt,
    pub span: Span,
}

/// A loop that counts.
#[derive(Clone, Copy)]
struct Counting {
    var: VarId,
    first: i64,
    step: i64,
    count: u64,
    /// What must also hold for it to go on: the rest of `i < N && rest`.
    proviso: Option<ExprId>,
}

impl<'a> Elaborator<'a> {
    /// Emits a body in which `break` leaves the block labelled `exit`.
    pub fn loop_body(&mut self, body: &'a ast::Stmt, exit: Label) -> Result<()> {
        let next = self.code().label();
        let outer = self.at.frame.jumps.in_loop.replace((exit, next));
        let outcome = self.labelled(next, |this| {
            this.statement(body);
            Ok(())
        });
        self.at.frame.jumps.in_loop = outer;
        outcome
    }

    pub fn stop_unless(&mut self, condition: ExprId, exit: Label) {
        let (stop, jump) = (self.exprs().not(condition), self.go_to(exit));
        self.branch(stop, vec![jump], Block::new());
    }

    /// Repeats what `pass` emits until that leaves the labelled block.
    pub fn until_exit(
        &mut self,
        span: Span,
        pass: impl FnOnce(&mut Self, Label) -> Result<()>,
    ) -> Result<()> {
        let exit = self.code().label();
        self.labelled(exit, |this| {
            let body = this.block_of(|this| pass(this, exit))?;
            this.emit(Stmt::Loop { body, span });
            Ok(())
        })
    }

    pub fn test(&mut self, condition: Option<&'a ast::Expr>, exit: Label) -> Result<()> {
        if let Some(condition) = condition {
            let condition = self.condition(condition)?;
            self.stop_unless(condition, exit);
        }
        Ok(())
    }

    pub fn plain_loop(
        &mut self,
        before: Option<&'a ast::Expr>,
        body: &'a ast::Stmt,
        after: Option<&'a ast::Expr>,
        span: Span,
    ) -> Result<()> {
        self.until_exit(span, |this, exit| {
            this.test(before, exit)?;
            this.loop_body(body, exit)?;
            this.test(after, exit)
        })
    }

    pub fn repeat(
        &mut self,
        count: &'a ast::Expr,
        span: Span,
        body: impl FnOnce(&mut Self, Label) -> Result<()>,
    ) -> Result<()> {
        let value = self.value(count)?;
        let value =
            if value.ty.is_real() { self.convert(value, &Type::vector(64, true), span)? } else { value };
        self.expect_integral(&value.ty, count.span)?;
        let (bits, zero) = (self.bits(&value, span)?, self.number(0, value.ty.width));
        let positive = self.less(zero, bits, false, &value.ty);
        let known = if self.as_u64(positive) == Some(0) { Some(0) } else { self.as_u64(bits) };
        if let Some(count) = known.filter(|&count| count <= u32::MAX.into()) {
            let exit = self.code().label();
            return self.labelled(exit, |this| this.for_count(count, |this, _| body(this, exit)));
        }
        let var = self.code().temporary(value.ty.width);
        self.emit(Stmt::set(var, bits));
        self.until_exit(span, |this, exit| {
            let left = this.code().read(var);
            let (more, fewer) =
                (this.less(zero, left, false, &value.ty), this.exprs().with_number(Binary::Sub, left, 1));
            this.stop_unless(more, exit);
            this.emit(Stmt::set(var, fewer));
            body(this, exit)
        })
    }

    pub fn for_statement(
        &mut self,
        declarations: &'a [ast::Item],
        init: &'a [ast::Expr],
        header: Header<'a>,
    ) -> Result<()> {
        let outer = self.at.scope;
        let scope = match declarations {
            [] => outer,
            _ => self.procedural_scope(declarations.as_ptr().addr(), None, |table| {
                table.add_items(declarations);
                table.add_named_blocks(header.body);
            }),
        };
        self.in_scope(scope, |this| {
            // The variables of the header are automatic, whatever those of the body are.
            let lifetime = std::mem::replace(&mut this.scopes[scope].automatic, true);
            let start = this.block_of(|this| {
                this.enter_declarations(declarations);
                Ok(())
            });
            this.scopes[scope].automatic = lifetime;
            let mut start = start?;
            start.extend(this.block_of(|this| init.iter().try_for_each(|expr| this.effect(expr)))?);
            this.for_loop(start, header, !declarations.is_empty())
        })
    }

    fn for_loop(&mut self, start: Block, header: Header<'a>, declared: bool) -> Result<()> {
        let Header { condition, step, body, span } = header;
        let advance = self.block_of(|this| step.iter().try_for_each(|expr| this.effect(expr)))?;
        if let Some(condition) = condition.filter(|_| !self.irregular_loops.contains(&span))
            && let (setup, test) = self.capture(|this| this.condition(condition))?
            && let Some(counting) = self.counting(&start, test, &advance).filter(|_| setup.is_empty())
        {
            if let Some(block) = self.counting_loop(counting, body, declared)? {
                self.at.out.extend(block);
                return Ok(());
            }
            self.irregular_loops.insert(span);
        }
        self.at.out.extend(start);
        self.until_exit(span, |this, exit| {
            this.test(condition, exit)?;
            this.loop_body(body, exit)?;
            this.at.out.extend(advance);
            Ok(())
        })
    }

    /// Builds the loop on the guess that only its header changes its variable; `None` if that proves wrong.
    fn counting_loop(
        &mut self,
        counting: Counting,
        body: &'a ast::Stmt,
        declared: bool,
    ) -> Result<Option<Block>> {
        let Counting { var, first, step, count, proviso } = counting;
        let width = self.code().vars[var].width;
        let is_shared = self.code().vars[var].storage != Storage::Local
            && !self.at.frame.statics.iter().any(|it| it.var == var);
        let counter = if declared { var } else { self.code().temporary(width) };
        let end = first.wrapping_add(step.wrapping_mul(count as i64));
        let last = if count == 0 { first } else { end.wrapping_sub(step) };
        self.unit().counters.insert(counter, (first.min(last), first.max(last)));
        self.at.frame.aliases.push((var, counter));
        let (exit, outer, callees) =
            (self.code().label(), std::mem::take(&mut self.at.frame.effects), self.at.frame.callees.len());
        let mut regular = true;
        let block = self.block_of(|this| {
            this.labelled(exit, |this| {
                let body = this.block_of(|this| {
                    if !declared {
                        let value = this.code().read(counter);
                        this.emit(Stmt::set(var, value));
                    }
                    proviso.into_iter().for_each(|proviso| this.stop_unless(proviso, exit));
                    this.unless_dead(count == 0, |this| this.loop_body(body, exit))
                })?;
                regular = !ir::contains(&body, &|stmt| stmt.targets().contains(&&counter));
                if count > 0 {
                    this.emit(Stmt::For { var: counter, first, step, count, body });
                }
                if !declared {
                    let end = this.number(end as u64, width);
                    this.emit(Stmt::set(var, end));
                }
                Ok(())
            })
        });
        self.at.frame.aliases.pop();
        let effects = self.at.frame.effects;
        self.at.frame.effects.add(outer);
        let callee_writes =
            self.at.frame.callees[callees..].iter().any(|&callee| self.routines[callee].may_write_state());
        if !regular || effects.forks || is_shared && (effects.suspends || callee_writes) {
            self.unit().counters.remove(&counter);
            return block.map(|_| None);
        }
        block.map(Some)
    }

    /// Recognises `i = a; i < b; i += c` and its kin, with constants, where `i` never wraps.
    fn counting(&self, start: &[Stmt], test: ExprId, advance: &[Stmt]) -> Option<Counting> {
        let exprs = &self.modules[self.at.unit].code.exprs;
        let whole = |stmt: &Stmt| match *stmt {
            Stmt::Assign {
                place: Place { var, index: None, offset: None },
                value,
                timing: Timing::Blocking,
                ..
            } => Some((var, value)),
            _ => None,
        };
        let ([Stmt::Declare(_), start] | [start], [advance]) = (start, advance) else { return None };
        let ((var, first), (stepped, next)) = (whole(start)?, whole(advance)?);
        let width = exprs.width(first);
        let extension = |expr: ExprId| match exprs[expr] {
            Expr::Var(it) if it == var => Some(None),
            Expr::Unary(op @ (Unary::ZeroExtend | Unary::SignExtend), a) if exprs[a] == Expr::Var(var) => {
                Some(Some(op))
            }
            _ => None,
        };
        let number = |expr, signed| {
            let bits = exprs.as_const(expr)?;
            if signed { bits.to_i64().map(i128::from) } else { bits.to_u64().map(i128::from) }
        };
        let next = if let Expr::Slice(wide, 0) = exprs[next] { wide } else { next };
        let Expr::Binary(op @ (Binary::Add | Binary::Sub), base, amount) = exprs[next] else { return None };
        extension(base).filter(|_| stepped == var && width <= 64)?;
        let step = number(amount, true).filter(|&step| step != 0)? * if op == Binary::Add { 1 } else { -1 };
        let (test, proviso) = match exprs[test] {
            Expr::Binary(Binary::And, test, proviso) => (test, Some(proviso)),
            _ => (test, None),
        };
        let Expr::Binary(op, a, b) = exprs[test] else { return None };
        let (upwards, extension, limit) =
            extension(a).map(|it| (true, it, b)).or_else(|| extension(b).map(|it| (false, it, a)))?;
        let signed = match (op, extension) {
            (Binary::SignedLt | Binary::SignedLe | Binary::Ne, Some(Unary::SignExtend))
            | (Binary::SignedLt | Binary::SignedLe, None) => true,
            (Binary::Lt | Binary::Le | Binary::Ne, None | Some(Unary::ZeroExtend)) => false,
            _ => return None,
        };
        let first = number(first, signed)?;
        let (distance, stride) = ((number(limit, signed)? - first) * step.signum(), step.abs());
        let count = match op {
            Binary::Ne if distance >= 0 && distance % stride == 0 => distance / stride,
            Binary::Lt | Binary::SignedLt if upwards == (step > 0) => (distance + stride - 1).max(0) / stride,
            Binary::Le | Binary::SignedLe if upwards == (step > 0) => (distance + stride).max(0) / stride,
            _ => return None,
        };
        let values = if signed { -(1i128 << (width - 1))..1 << (width - 1) } else { 0..1 << width.min(63) };
        let fits = values.contains(&first) && values.contains(&(first + count * step));
        fits.then_some(Counting {
            var,
            first: first as i64,
            step: step.try_into().ok()?,
            count: count as u64,
            proviso,
        })
    }

    pub fn foreach(
        &mut self,
        array: &'a ast::Expr,
        variables: &'a [Option<ast::Ident>],
        body: &'a ast::Stmt,
        span: Span,
    ) -> Result<()> {
        let array = self.reference(array)?;
        let array = self.settled(array, span)?;
        let scope = self
            .procedural_scope(super::scope::address(body) + 1, None, |table| table.add_named_blocks(body));
        let exit = self.code().label();
        let Some(used) = variables.iter().rposition(Option::is_some).map(|last| last + 1) else {
            return Ok(());
        };
        self.in_scope(scope, |this| {
            this.labelled(exit, |this| this.foreach_dimension(array, &variables[..used], body, exit))
        })
    }

    fn foreach_dimension(
        &mut self,
        array: Reference,
        variables: &'a [Option<ast::Ident>],
        body: &'a ast::Stmt,
        exit: Label,
    ) -> Result<()> {
        let Some((variable, inner)) = variables.split_first() else { return self.loop_body(body, exit) };
        let (span, dimension) = (variable.as_ref().map_or(body.span, |name| name.span), array.ty.dimension());
        let mut pass = |this: &mut Self, index: Reference, element: Reference| {
            if let Some(name) = variable {
                let (scope, read_only) = (this.at.scope, Some("the variable of a `foreach` loop"));
                let symbol = match index {
                    Reference { root: Root::Var(var), ty, index: None, offset: None, .. } => {
                        Symbol::Variable(Variable { var, ty, scope, read_only }, ir::Path::default())
                    }
                    _ => Symbol::Place(Rc::new(Reference { read_only, ..index })),
                };
                this.bind(scope, name.name.as_str(), symbol);
            }
            this.foreach_dimension(element, inner, body, exit)
        };
        let range = match (dimension, variable) {
            (Some((range, _)), _) if variable.is_none() || !array.ty.is_object() => range,
            (_, Some(_)) if array.ty.is_object() => return self.object_foreach(array, span, &mut pass),
            _ => return self.error(span, format!("a `{}` has no such dimension to loop over", array.ty)),
        };
        let (first, last) = (range.left, if variable.is_some() { range.right } else { range.left });
        let var = self.code().temporary(32);
        self.unit().counters.insert(var, (first.min(last), first.max(last)));
        let body = self.block_of(|this| {
            let index = Value::new(Type::INT, this.code().read(var));
            let element = if array.ty.is_object() {
                this.object_element(&array, index, span)?
            } else {
                this.element(array, &index, span)?
            };
            pass(this, Reference::whole(Type::INT, Root::Var(var)), element)
        })?;
        self.emit(Stmt::For { var, first, step: range.step(), count: first.abs_diff(last) + 1, body });
        Ok(())
    }
}
