//! Calls of functions and tasks, at run time and at elaboration.

use rustc_hash::FxHashSet;
use warptick_dsl::ast::{self, Direction, ExprKind};
use warptick_dsl::{Diagnostic, Span};

use super::context::{Elaborator, Mode, Result};
use super::limits;
use super::names::Named;
use super::operators::Operand;
use super::routines::{Effects, Routine, RoutineRef};
use super::scope::Symbol;
use super::types::Type;
use super::value::{Reference, Root, Target, Value};
use crate::Bits;
use crate::eval::{self, Stop};
use crate::ir::{ExprId, Path, Stmt, Storage, Timing, VarId};

/// How long a call with constant arguments is tried at elaboration, where it need not be constant.
const FOLDING_STEPS: u64 = 20_000;

/// An argument as written, and whether it is the routine's own default.
type Actual<'a> = (&'a ast::Expr, bool);

/// Where each output of a call goes, with the type that it has inside.
type Outputs = Vec<(Target, Type)>;

impl<'a> Elaborator<'a> {
    pub fn call(
        &mut self,
        callee: &'a ast::Expr,
        arguments: &'a [ast::Argument],
        with: Option<&'a ast::Expr>,
        span: Span,
    ) -> Result<Value> {
        let named = match &callee.kind {
            ExprKind::Member(base, name) => match self.prefix(base)? {
                Named::Symbol(owner) if self.has_members(&owner) => Named::Symbol(self.member(owner, name)?),
                named => {
                    let base = self.receiver(named, name, base.span)?;
                    return self.method(base, name, arguments, with, span);
                }
            },
            // Inside a function, its name is also a variable.
            ExprKind::Name(name)
                if let Some(routine) = self.find_where(name, |it| matches!(it, Symbol::Routine(..)))? =>
            {
                Named::Symbol(routine)
            }
            _ => self.prefix(callee)?,
        };
        match (named, with) {
            (Named::Symbol(Symbol::Routine(routine, path)), None) => {
                self.call_routine(routine, path, arguments, span)
            }
            (_, Some(with)) => self.error(with.span, "`with` belongs to a method of an array"),
            _ => self.error(callee.span, format!("`{}` is not a function or a task", self.text(callee.span))),
        }
    }

    pub fn call_routine(
        &mut self,
        routine: RoutineRef,
        path: Path,
        arguments: &'a [ast::Argument],
        span: Span,
    ) -> Result<Value> {
        let syntax = self.routines[routine].syntax;
        let name = &syntax.name.name;
        let names: Vec<_> = syntax.ports.iter().map(|port| port.declarator.name.name.as_str()).collect();
        let mut actuals: Vec<Actual> = Vec::new();
        for (argument, port) in
            self.match_arguments(arguments, &names, name, "argument")?.into_iter().zip(&syntax.ports)
        {
            match (argument.and_then(|it| it.value.as_ref()), &port.declarator.init) {
                (Some(given), _) => actuals.push((given, false)),
                (None, Some(default)) => actuals.push((default, true)),
                _ => {
                    return self.error(
                        span,
                        format!("this call of `{name}` lacks the argument `{}`", port.declarator.name.name),
                    );
                }
            }
        }
        let (routine, path) = self.specialise(routine, path, &actuals)?;
        let effects =
            if self.at.mode == Mode::Unevaluated { Effects::default() } else { self.build_routine(routine)? };
        if let Some(place) = self.at.frame.timeless.filter(|_| effects.suspends) {
            return self.error(span, format!("`{name}` may wait, so {place} cannot call it"));
        }
        let (args, targets) = self.pass_arguments(routine, &path, &actuals, effects)?;
        let Routine { function, ref result, .. } = self.routines[routine];
        let result = result.as_ref().map(|it| it.ty.clone());
        if targets.is_empty()
            && let Some(ty) = result.as_ref().filter(|ty| !ty.is_object() || self.at.mode != Mode::Run)
            && let Some(bits) = self.fold_call(routine, &args, ty, effects, span)?
        {
            let bits = self.exprs().constant(bits);
            return self.read(&Reference::whole(ty.clone(), Root::Bits(bits)));
        }
        if self.at.mode == Mode::Constant {
            return self
                .error(span, format!("`{name}` cannot give a constant: it needs a result, and no outputs"));
        }
        self.at.frame.effects.add(effects);
        self.at.frame.writes += u32::from(effects.writes_state);
        self.at.frame.callees.push(routine);
        let outs: Vec<_> = targets
            .iter()
            .map(|(_, ty)| ty)
            .chain(&result)
            .map(|ty| self.code().temporary(ty.width))
            .collect();
        let here = self.scopes[self.routines[routine].scope].unit == self.at.unit && self.unit().is_package();
        self.emit(Stmt::Call {
            path: if here { Path::default() } else { path },
            function,
            args,
            outs: outs.clone(),
            span,
        });
        for ((target, ty), &out) in targets.iter().zip(&outs) {
            let value = self.returned(out, ty)?;
            self.assign(target, value, Timing::Blocking, span)?;
        }
        match (result, outs.last()) {
            (Some(ty), Some(&out)) => self.returned(out, &ty),
            _ => Ok(self.void()),
        }
    }

    fn returned(&mut self, out: VarId, ty: &Type) -> Result<Value> {
        if ty.is_object() {
            self.object_result(out, ty)
        } else {
            Ok(Value::new(ty.clone(), self.code().read(out)))
        }
    }

    /// The inputs and the outputs of a call.
    fn pass_arguments(
        &mut self,
        routine: RoutineRef,
        path: &Path,
        actuals: &[Actual<'a>],
        effects: Effects,
    ) -> Result<(Vec<ExprId>, Outputs)> {
        let formals = self.routines[routine].formals.clone();
        let home = self.scopes[self.routines[routine].scope].parent.expect("a routine is inside something");
        let mut targets = Vec::new();
        let copied = formals
            .iter()
            .zip(actuals)
            .filter_map(|(formal, actual)| Some((formal, &formal.variable.as_ref()?.ty, *actual)));
        let operands = self.in_order(copied, |this, (formal, ty, (expr, is_default))| {
            let mut pass = |this: &mut Self| {
                let value = if formal.is_output() {
                    let mut target = this.target(expr)?;
                    if formal.is_ref() {
                        this.check_copied_ref(&target, ty, effects, expr.span)?;
                    }
                    target.for_each_index(&mut |index| *index = this.save(*index));
                    let old = formal.is_input().then(|| this.read_target(&target, expr.span)).transpose()?;
                    targets.push((target, ty.clone()));
                    let Some(old) = old else { return Ok(this.void().into()) };
                    this.convert(old, ty, expr.span)?
                } else {
                    this.value_as(expr, ty)?
                };
                let bits = if ty.is_object() {
                    this.object_argument(value, expr.span)?
                } else {
                    this.bits(&value, expr.span)?
                };
                Ok(Operand::from(Value::new(Type::vector(ty.width, false), bits)))
            };
            if is_default { this.abroad(home, path, pass) } else { pass(this) }
        })?;
        let inputs = operands.iter().filter(|operand| operand.ty != Type::VOID);
        Ok((inputs.map(|operand| self.lower(operand, &operand.ty)).collect(), targets))
    }

    /// A `ref` argument that is not bound is copied in and out, which is the same if no time passes.
    fn check_copied_ref(
        &mut self,
        actual: &Target,
        formal: &Type,
        effects: Effects,
        span: Span,
    ) -> Result<()> {
        if !actual.ty.is_equivalent(formal) {
            return self.error(
                span,
                format!("a `ref` argument of type `{formal}` cannot be given a `{}`", actual.ty),
            );
        }
        let is_local = matches!(actual.form, super::value::Form::One(Reference { root: Root::Var(var), .. }) if self.code().vars[var].storage == Storage::Local);
        if (effects.suspends || effects.forks) && !is_local {
            return self
                .unsupported(span, "a `ref` to a computed place, or across instances, in a task that waits");
        }
        Ok(())
    }

    /// A copy of the routine in which `ref` arguments stand for the static variables that this call gives.
    fn specialise(
        &mut self,
        routine: RoutineRef,
        path: Path,
        actuals: &[Actual<'a>],
    ) -> Result<(RoutineRef, Path)> {
        let Routine { syntax, scope, ref formals, .. } = self.routines[routine];
        let (formals, unit) = (formals.clone(), self.scopes[scope].unit);
        let reachable = self.units[unit].is_package() || unit == self.at.unit && path == Path::default();
        let (mut bound, mut key) = (Vec::new(), Vec::new());
        for (position, (formal, &(expr, is_default))) in formals.iter().zip(actuals).enumerate() {
            let Some(variable) = formal
                .variable
                .as_ref()
                .filter(|_| formal.is_ref() && reachable && self.at.mode == Mode::Run)
            else {
                continue;
            };
            let home = self.scopes[scope].parent.expect("a routine is inside something");
            let find = |this: &mut Self| this.reference(expr);
            let (_, actual) =
                self.capture(|this| if is_default { this.abroad(home, &path, find) } else { find(this) })?;
            let Root::Var(var) = actual.root else { continue };
            let fixed = actual.index.iter().chain(&actual.offset).all(|&it| self.as_const(it).is_some());
            let alike = actual.ty.is_equivalent(&variable.ty)
                && actual
                    .ty
                    .unpacked_ranges()
                    .zip(variable.ty.unpacked_ranges())
                    .all(|(a, b)| a.ascends() == b.ascends());
            if fixed
                && alike
                && actual.guard.is_none()
                && actual.overhang.is_none()
                && self.code().vars[var].storage != Storage::Local
            {
                let actual = if formal.port.direction == Some(Direction::Ref) {
                    self.writable(actual, expr.span)?
                } else {
                    actual
                };
                self.unit().pinned.insert(var);
                key.push((position, var, actual.index, actual.offset));
                bound.push((
                    position,
                    Reference { ty: variable.ty.clone(), read_only: variable.read_only, ..actual },
                ));
            }
        }
        if bound.is_empty() {
            return Ok((routine, path));
        }
        let special = match self.unit().specialised.get(&(routine, key.clone())) {
            Some(&special) => special,
            None => self.declare_routine(
                syntax,
                self.scopes[scope].parent.expect("a routine is inside something"),
                &bound,
            )?,
        };
        self.unit().specialised.insert((routine, key), special);
        Ok((special, Path::default()))
    }

    /// The result of a call that is evaluated now, if it must be or can be.
    fn fold_call(
        &mut self,
        routine: RoutineRef,
        args: &[ExprId],
        ty: &Type,
        effects: Effects,
        span: Span,
    ) -> Result<Option<Bits>> {
        let known: Option<Vec<_>> = args.iter().map(|&arg| self.as_const(arg).cloned()).collect();
        let name = &self.routines[routine].syntax.name.name;
        let (args, steps) = match (self.at.mode, known) {
            (Mode::Unevaluated, _) => return Ok(Some(Bits::zero(ty.width))),
            (Mode::Run, Some(args)) if effects.is_pure() && !effects.recurses => (args, FOLDING_STEPS),
            (Mode::Run, _) => return Ok(None),
            (Mode::Constant, Some(args)) if !effects.uses_state && !effects.suspends => {
                (args, limits::CONSTANT_STEPS)
            }
            (Mode::Constant, Some(_)) => {
                return self.error(
                    span,
                    format!(
                        "`{name}` is not a constant function: it uses a variable that is declared outside it"
                    ),
                );
            }
            (Mode::Constant, None) => {
                return self.error(span, format!("an argument of `{name}` is not a constant"));
            }
        };
        let (mut reached, mut seen, mut setup) = (vec![routine], FxHashSet::default(), Vec::new());
        while let Some(next) = reached.pop() {
            if seen.insert(next) {
                let (next, unit) = (&self.routines[next], self.scopes[self.routines[next].scope].unit);
                setup.extend(
                    next.initialisers.iter().map(|&at| (unit, &self.modules[unit].processes[at].body)),
                );
                reached.extend(&next.callees);
            }
        }
        let Routine { scope, function, .. } = self.routines[routine];
        let outcome = eval::constant(
            &self.modules,
            &mut self.objects.library,
            &setup,
            self.scopes[scope].unit,
            function,
            &args,
            steps,
        );
        match outcome {
            Ok(mut outputs) => Ok(outputs.pop()),
            Err(_) if self.at.mode == Mode::Run => Ok(None),
            Err(Stop::OutOfSteps) => {
                self.halt(span, format!("the constant function `{name}` did not return within {steps} steps"))
            }
            Err(Stop::TooDeep) => {
                self.halt(span, format!("the constant function `{name}` calls itself too deeply"))
            }
            Err(Stop::NotConstant(cause)) => {
                let error = Diagnostic::error(span, format!("`{name}` is not a constant function"));
                Err(self.report(if cause.is_none() {
                    error
                } else {
                    error.label(cause, "this needs a running simulation")
                }))
            }
        }
    }
}
