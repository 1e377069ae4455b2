//! Delays and event controls.

use rustc_hash::FxHashSet;
use warptick_dsl::{Span, ast};

use super::context::{Elaborator, Mode, Result};
use super::objects::Term;
use super::reads::{reads_any, visit_reads};
use super::scope::Symbol;
use super::types::Type;
use super::value::{Data, Reference, Root, Target, Value};
use crate::ir::{
    self, Binary, Edge, Expr, ExprId, Join, RealBinary, Stmt, Storage, SystemOp, Timing, Trigger, Unary,
};

fn change(value: ExprId) -> Trigger {
    Trigger { edge: Edge::Change, value }
}

impl<'a> Elaborator<'a> {
    /// Checks that time may pass here, and records that it does.
    pub fn may_wait(&mut self, span: Span) -> Result<()> {
        if let Some(place) = self.at.frame.timeless {
            return self.error(span, format!("{place} cannot wait or be delayed"));
        }
        self.at.frame.effects.suspends |= self.at.mode == Mode::Run;
        Ok(())
    }

    /// A delay in ticks, 64 bits wide.
    pub fn ticks(&mut self, delay: &'a ast::Expr) -> Result<ExprId> {
        let (value, timescale) = (self.value(delay)?, self.timescale());
        self.expect_numeric(&value.ty, delay.span)?;
        let mut bits = self.bits(&value, delay.span)?;
        let mut exponent = timescale.unit;
        if value.ty.is_real() {
            exponent = timescale.precision.max(self.precision);
            let steps = self.number(10f64.powi((timescale.unit - exponent).into()).to_bits(), 64);
            let scaled = self.binary(Binary::Real(RealBinary::Mul), bits, steps);
            bits = self.exprs().add(Expr::Unary(Unary::RealToInteger, scaled), 64);
        }
        let bits = self.exprs().resize(bits, 64, value.ty.signed);
        Ok(match 10u64.pow((exponent - self.precision).max(0) as u32) {
            1 => bits,
            factor => self.exprs().with_number(Binary::Mul, bits, factor),
        })
    }

    /// What to wait for. An event with `iff` is counted by a process of its own, and the count is watched.
    pub fn triggers(&mut self, events: &'a [ast::Event]) -> Result<Vec<Trigger>> {
        let mut triggers = Vec::new();
        for event in events {
            if let (None, None, ast::ExprKind::Name(name)) = (event.edge, &event.iff, &event.value.kind)
                && let Some(formal) = self.formal_events(name)?
            {
                triggers.extend(formal);
                continue;
            }
            let edges = self.edges(event)?;
            let Some(condition) = &event.iff else {
                triggers.extend(edges);
                continue;
            };
            let var = self.hidden_state(32);
            let count = self.code().read(var);
            self.process(ir::Kind::Clocked(edges), condition.span, |this| {
                let (holds, next) =
                    (this.condition(condition)?, this.exprs().with_number(Binary::Add, count, 1));
                this.branch(holds, vec![Stmt::set(var, next)], Vec::new());
                Ok(())
            })?;
            triggers.push(change(count));
        }
        Ok(triggers)
    }

    /// The triggers behind a name, if it is an argument of a property that was given an event such as `posedge clk`.
    fn formal_events(&mut self, name: &str) -> Result<Option<Vec<Trigger>>> {
        let Some(Symbol::Expr(actual, scope)) = self.find(name)? else { return Ok(None) };
        self.in_scope(scope, |this| match &actual.kind {
            ast::ExprKind::Events(events) => this.triggers(events).map(Some),
            ast::ExprKind::Name(name) => this.formal_events(name),
            _ => Ok(None),
        })
    }

    /// The triggers of an event, whatever its `iff` says.
    pub fn edges(&mut self, event: &'a ast::Event) -> Result<Vec<Trigger>> {
        let span = event.value.span;
        let watched = |this: &mut Self| {
            let value = this.value(&event.value)?;
            if event.edge.is_some() {
                this.expect_integral(&value.ty, span)?;
            } else if value.ty.is_object() {
                // A handle gets a new version whenever its object changes.
                return match value.data {
                    Data::Object(Term::Object(handle)) => Ok(handle),
                    _ => this.unsupported(
                        span,
                        format!("waiting for a change of a `{}` that is not a whole variable", value.ty),
                    ),
                };
            }
            this.bits(&value, span)
        };
        let (setup, mut value) = self.capture(watched)?;
        if !setup.is_empty() {
            let width = self.width(value);
            let var = self.hidden_state(width);
            self.process(ir::Kind::Continuous, span, |this| {
                watched(this).map(|value| this.emit(Stmt::set(var, value)))
            })?;
            value = self.code().read(var);
        }
        let edge = match event.edge {
            None => return Ok(vec![change(value)]),
            Some(ast::Edge::Posedge) => Edge::Rising,
            Some(ast::Edge::Negedge) => Edge::Falling,
            Some(ast::Edge::Both) => Edge::Change,
        };
        Ok(vec![Trigger { edge, value: self.slice(value, 0, 1) }])
    }

    fn wait_for(&mut self, events: &'a [ast::Event], span: Span) -> Result<()> {
        let [event @ ast::Event { iff: Some(condition), .. }] = events else {
            return self.triggers(events).map(|triggers| self.emit(Stmt::Wait(triggers)));
        };
        self.until_exit(span, |this, exit| {
            this.edges(event).map(|edges| this.emit(Stmt::Wait(edges)))?;
            let (holds, leave) = (this.condition(condition)?, this.go_to(exit));
            this.branch(holds, vec![leave], Vec::new());
            Ok(())
        })
    }

    fn pause(&mut self, timing: &'a ast::Timing, span: Span) -> Result<()> {
        self.may_wait(span)?;
        match timing {
            ast::Timing::Delay(delay) => self.ticks(delay).map(|ticks| self.emit(Stmt::Delay(ticks))),
            ast::Timing::Events(events) => self.wait_for(events, span),
            ast::Timing::Repeat(count, events) => {
                self.repeat(count, span, |this, _| this.wait_for(events, span))
            }
            ast::Timing::Implicit => self.unsupported(span, "`@*` inside an assignment"),
        }
    }

    pub fn timed(&mut self, timing: &'a ast::Timing, body: &'a ast::Stmt, span: Span) -> Result<()> {
        if *timing != ast::Timing::Implicit {
            let paused = self.pause(timing, span);
            self.statement(body);
            return paused;
        }
        self.may_wait(span)?;
        let body = self.body(body, false);
        let triggers = self.implicit_triggers(&body);
        self.emit(Stmt::Wait(triggers));
        self.at.out.extend(body);
        Ok(())
    }

    /// A change of anything static that a block reads.
    pub fn implicit_triggers(&mut self, body: &[Stmt]) -> Vec<Trigger> {
        let (code, mut seen, mut reads) = (self.code(), FxHashSet::default(), Vec::new());
        ir::walk(body, &mut |stmt| {
            stmt.exprs().into_iter().for_each(|&expr| {
                visit_reads(&code.exprs, expr, &mut seen, &mut |var, read| reads.push((var, read)))
            });
        });
        let mut triggers = Vec::new();
        for (var, read) in reads {
            let is_local = |var| code.vars[var].storage == Storage::Local;
            match code.vars[var].len {
                _ if is_local(var) => {}
                Some(len) if reads_any(&code.exprs, [read], is_local) => {
                    triggers.extend((0..len.min(super::limits::LISTED_ELEMENTS)).map(|index| {
                        let index = code.exprs.number(index, 32);
                        change(code.element(var, index))
                    }))
                }
                _ => triggers.push(change(read)),
            }
        }
        triggers
    }

    pub fn non_blocking(
        &mut self,
        left: &'a ast::Expr,
        timing: Option<&'a ast::Timing>,
        right: &'a ast::Expr,
        span: Span,
    ) -> Result<()> {
        let mut target = self.target(left)?;
        let value = self.right_side(&target, right)?;
        let timing = match timing {
            None => Timing::NonBlocking,
            Some(ast::Timing::Delay(delay)) => Timing::After(self.ticks(delay)?),
            Some(timing) => {
                // Each run of the statement keeps its own copies while it waits.
                let (copies, value) = self.capture(|this| {
                    target.for_each_index(&mut |index| *index = this.save(*index));
                    this.saved(value, span)
                })?;
                self.at.out.extend(copies.iter().flat_map(Stmt::targets).map(|&var| Stmt::Declare(var)));
                self.at.out.extend(copies);
                let branch = self.forked(|this| {
                    this.block_of(|this| {
                        this.pause(timing, span)
                            .and_then(|()| this.assign(&target, value, Timing::NonBlocking, span))
                    })
                })?;
                self.emit(Stmt::Fork { branches: vec![branch], join: Join::None });
                return Ok(());
            }
        };
        self.assign(&target, value, timing, span)
    }

    pub fn delayed_assign(
        &mut self,
        left: &'a ast::Expr,
        timing: &'a ast::Timing,
        right: &'a ast::Expr,
        span: Span,
    ) -> Result<()> {
        let (setup, target) = self.capture(|this| this.target(left))?;
        let value = self.right_side(&target, right)?;
        let value = self.saved(value, span)?;
        self.pause(timing, span)?;
        self.at.out.extend(setup);
        self.assign(&target, value, Timing::Blocking, span)
    }

    /// Adds a continuous assignment, whose two sides `sides` gives. A pulse shorter than its delay is lost.
    pub fn continuous(
        &mut self,
        span: Span,
        delay: Option<&'a ast::Expr>,
        sides: impl FnOnce(&mut Self) -> Result<(Target, Value)>,
    ) -> Result<()> {
        self.process(ir::Kind::Continuous, span, |this| {
            this.at.frame.timeless = Some("a continuous assignment");
            let (target, value) = sides(this)?;
            let Some(delay) = delay else { return this.assign(&target, value, Timing::Blocking, span) };
            let bits = this.bits(&value, span)?;
            let [input, output, issued, arrived] =
                [value.ty.width, value.ty.width, 32, 32].map(|width| this.hidden_state(width));
            let [now, held, last_issued, last_arrived] =
                [input, output, issued, arrived].map(|var| this.code().read(var));
            this.emit(Stmt::set(input, bits));
            this.process(ir::Kind::Thread { always: true }, span, |this| {
                this.until_exit(span, |this, _| {
                    let (next, timing) = (
                        this.exprs().with_number(Binary::Add, last_issued, 1),
                        Timing::After(this.ticks(delay)?),
                    );
                    this.emit(Stmt::set(issued, next));
                    this.emit(Stmt::Assign {
                        place: arrived.into(),
                        value: last_issued,
                        timing,
                        span: Span::default(),
                    });
                    this.emit(Stmt::Wait(vec![change(now)]));
                    Ok(())
                })
            })?;
            this.process(ir::Kind::Clocked(vec![change(last_arrived)]), span, |this| {
                let latest = this.binary(Binary::Eq, last_arrived, last_issued);
                this.branch(latest, vec![Stmt::set(output, now)], Vec::new());
                Ok(())
            })?;
            this.process(ir::Kind::Continuous, span, |this| {
                this.assign(&target, Value::new(value.ty, held), Timing::Blocking, span)
            })
        })
    }

    /// `event.triggered`: whether it has fired in this time step.
    pub fn triggered(&mut self, event: &Reference, span: Span) -> Result<Value> {
        let count = self.read_bits(event)?;
        let code = self.code();
        if !matches!(event.root, Root::Var(_))
            || reads_any(&code.exprs, [count], |var| code.vars[var].storage == Storage::Local)
        {
            return self.unsupported(
                span,
                "`triggered` of an event that is automatic or chosen by an automatic variable",
            );
        }
        let time = |this: &mut Self| {
            let var = this.code().temporary(64);
            this.system(SystemOp::Time, Vec::new(), vec![var], span);
            let time = this.code().read(var);
            this.exprs().with_number(Binary::Add, time, 1)
        };
        // A watcher notes the time of each firing. Until it has run, the counts differ.
        let [noted, stamp] = [event.ty.width, 64].map(|width| self.hidden_state(width));
        self.process(ir::Kind::Clocked(vec![change(count)]), span, |this| {
            let now = time(this);
            this.at.out.extend([Stmt::set(stamp, now), Stmt::set(noted, count)]);
            Ok(())
        })?;
        let (now, [noted, stamp]) = (time(self), [noted, stamp].map(|var| self.code().read(var)));
        let (fresh, recent) = (self.binary(Binary::Ne, noted, count), self.binary(Binary::Eq, stamp, now));
        Ok(Value::new(Type::BIT, self.either(fresh, recent)))
    }
}
