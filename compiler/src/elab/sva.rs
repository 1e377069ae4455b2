//! Concurrent assertions and the sampled-value functions.
//!
//! A `Sample` process keeps each boolean as it was before the time step. A clocked process then moves the
//! attempts through the property's automaton. Its actions run at the edge, before non-blocking assignments.

mod automaton;
mod checker;

use std::rc::Rc;

use warptick_dsl::Span;
use warptick_dsl::ast::{
    self, Argument, Assertion, AssertionKind, Count, Event, Expr, ExprKind, PropertyKind,
};

use super::context::{Elaborator, Mode, Result};
use super::scope::{ScopeRef, Symbol};
use super::system::Call;
use super::types::Type;
use super::value::Value;
use crate::ir::{self, Binary, ExprId, ModuleId, Stmt, Timing, Trigger};
use automaton::{Atom, Property, Sequence};

/// The most bits that one `$past` may keep.
const MOST_HISTORY: u64 = 1 << 20;
/// The longest delay or repetition, and the most parts of one property with its names expanded.
const MOST_CYCLES: i64 = 20_000;
const MOST_PARTS: usize = 5_000;
const MOST_NESTED_NAMES: usize = 100;

#[derive(Default)]
pub struct Sampling {
    /// The clock of the assertion at hand.
    clock: Option<Vec<Trigger>>,
    /// Inside a `Sample` process, where a value needs no sampling of its own.
    is_inside: bool,
    /// The checkers of assertions in procedures, which must come after those procedures.
    later: Vec<(ModuleId, ir::Process)>,
}

/// What reading a property gathers besides its form.
#[derive(Default)]
struct Reading<'a> {
    /// The sampled value of each.
    atoms: Vec<ExprId>,
    disable: Option<ExprId>,
    /// Only matches count, and no vacuous success.
    is_cover: bool,
    /// The booleans that stand in the assertion itself.
    booleans: Vec<&'a Expr>,
    names: usize,
    parts: usize,
}

enum Part {
    Sequence(Sequence),
    Property(Property),
}

impl Part {
    fn property(self) -> Property {
        match self {
            Part::Sequence(sequence) => Property::Matches([sequence].into()),
            Part::Property(property) => property,
        }
    }
}

impl<'a> Elaborator<'a> {
    pub fn concurrent_assertion(
        &mut self,
        assertion: &'a Assertion,
        property: &'a ast::Property,
        procedural: bool,
    ) -> Result<()> {
        let span = assertion.span;
        let mut reading = Reading { is_cover: assertion.kind == AssertionKind::Cover, ..Reading::default() };
        self.sampling.clock = None;
        let read = self.read_property(property, &mut reading).and_then(|part| Ok((part, self.clock(span)?)));
        self.sampling.clock = None;
        let (part, clock) = read?;
        if procedural && self.at.frame.clock.as_ref().is_none_or(|enclosing| !enclosing.starts_with(&clock)) {
            return self
                .unsupported(span, "a concurrent assertion in a procedure that is not clocked as it is");
        }
        if let (None, Some((condition, scope))) = (reading.disable, self.default_disable()) {
            reading.disable = Some(self.in_scope(scope, |this| this.disable_condition(condition))?);
        }
        let Some(decisions) = automaton::build(part.property()) else {
            return self
                .error(span, "this property has too many states to track; shorten its delays or split it");
        };
        self.checker(assertion, &reading, &decisions, clock, procedural)
    }

    /// Adds the processes that had to wait for those around them.
    pub fn add_procedural_checkers(&mut self) {
        for (module, process) in std::mem::take(&mut self.sampling.later) {
            self.modules[module].processes.push(process);
        }
    }

    /// The clock in force: the property's own, that of the enclosing procedure, or the default one.
    fn clock(&mut self, span: Span) -> Result<Vec<Trigger>> {
        if let Some(clock) = &self.sampling.clock {
            return Ok(clock.clone());
        }
        match (self.at.frame.clock.clone(), self.default_clocking()) {
            // The edges after the first are asynchronous resets.
            (Some(edges), _) if edges.first().is_some_and(|first| first.edge != ir::Edge::Change) => {
                Ok(vec![edges[0]])
            }
            (_, Some((events, scope))) => self.in_scope(scope, |this| this.triggers(events)),
            _ => self.error(span, "this needs a clock: write `@(posedge clk)`, or a `default clocking`"),
        }
    }

    fn set_clock(&mut self, events: &'a [Event], span: Span) -> Result<()> {
        let clock = self.triggers(events)?;
        match self.sampling.clock.replace(clock.clone()) {
            Some(before) if before != clock => self.unsupported(span, "a property with several clocks"),
            _ => Ok(()),
        }
    }

    /// An expression for what `build` gives, which a process of this kind keeps up to date.
    fn kept_by(
        &mut self,
        kind: ir::Kind,
        span: Span,
        build: impl FnOnce(&mut Self) -> Result<ExprId>,
    ) -> Result<ExprId> {
        let mut kept = None;
        self.process(kind, span, |this| {
            let bits = build(this)?;
            let var = this.hidden_state(this.width(bits));
            this.emit(Stmt::set(var, bits));
            kept = Some(if this.as_const(bits).is_some() { bits } else { this.code().read(var) });
            Ok(())
        })?;
        Ok(kept.expect("the process was built"))
    }

    /// The value that `build` gives, as it was before this time step.
    fn sample(&mut self, span: Span, build: impl FnOnce(&mut Self) -> Result<ExprId>) -> Result<ExprId> {
        let outer = std::mem::replace(&mut self.sampling.is_inside, true);
        let sampled = self.kept_by(ir::Kind::Sample, span, build);
        self.sampling.is_inside = outer;
        sampled
    }

    fn disable_condition(&mut self, e: &'a Expr) -> Result<ExprId> {
        match self.capture(|this| this.condition(e))? {
            (setup, condition) if setup.is_empty() => Ok(condition),
            _ => self.kept_by(ir::Kind::Continuous, e.span, |this| this.condition(e)),
        }
    }

    fn atom(&mut self, e: &'a Expr, reading: &mut Reading<'a>) -> Result<Atom> {
        self.sampling.clock = Some(self.clock(e.span)?);
        reading.booleans.extend((reading.names == 0).then_some(e));
        reading.atoms.push(self.sample(e.span, |this| this.condition(e))?);
        Ok(reading.atoms.len() - 1)
    }

    fn read_sequence(&mut self, property: &'a ast::Property, reading: &mut Reading<'a>) -> Result<Sequence> {
        match self.read_property(property, reading)? {
            Part::Sequence(sequence) => Ok(sequence),
            Part::Property(_) => {
                self.error(property.span, "this is a property, and only a sequence can stand here")
            }
        }
    }

    fn read_property(&mut self, property: &'a ast::Property, reading: &mut Reading<'a>) -> Result<Part> {
        let span = property.span;
        let sequence = match &property.kind {
            PropertyKind::Expr(e) => return self.read_name_or_boolean(e, reading),
            PropertyKind::Unsupported(it) => return Err(self.report(it.refusal())),
            PropertyKind::Clocked(events, inner) => {
                self.set_clock(events, span)?;
                return self.read_property(inner, reading);
            }
            PropertyKind::DisableIff(..) if reading.disable.is_some() || !reading.atoms.is_empty() => {
                return self.error(span, "`disable iff` can stand only once, before the whole property");
            }
            PropertyKind::DisableIff(condition, inner) => {
                reading.disable = Some(self.disable_condition(condition)?);
                return self.read_property(inner, reading);
            }
            PropertyKind::Delay { first, count, second } => {
                let first = first
                    .as_ref()
                    .map_or(Ok(Sequence::Cycle(None)), |first| self.read_sequence(first, reading))?;
                let (least, most) = self.cycles(count)?;
                first.delayed(least, most, self.read_sequence(second, reading)?)
            }
            PropertyKind::Repeat(inner, count) => {
                let (least, most) = self.cycles(count)?;
                self.read_sequence(inner, reading)?.repeated(least, most)
            }
            PropertyKind::Throughout(condition, inner) => match self.read_sequence(condition, reading)? {
                Sequence::Cycle(Some(atom)) => {
                    Sequence::Throughout(atom, self.read_sequence(inner, reading)?.into())
                }
                _ => return self.error(condition.span, "only a boolean can come before `throughout`"),
            },
            PropertyKind::And(a, b) | PropertyKind::Or(a, b) => {
                let every = matches!(property.kind, PropertyKind::And(..));
                match (self.read_property(a, reading)?, self.read_property(b, reading)?) {
                    (Part::Sequence(a), Part::Sequence(b)) if every => Sequence::And(a.into(), b.into()),
                    (Part::Sequence(a), Part::Sequence(b)) => Sequence::Or(a.into(), b.into()),
                    (a, b) => {
                        return Ok(Part::Property(Property::among([a.property(), b.property()], every)));
                    }
                }
            }
            PropertyKind::Implication { antecedent, next_cycle, consequent } => {
                let gap = if *next_cycle { Sequence::Cycle(None) } else { Sequence::Empty };
                let antecedent = [self.read_sequence(antecedent, reading)?.then(gap)].into();
                let consequent = self.read_inner(consequent, reading)?;
                return Ok(Part::Property(Property::Follows {
                    antecedent,
                    consequent,
                    every: !reading.is_cover,
                }));
            }
            PropertyKind::Not(inner) => {
                let is_cover = std::mem::take(&mut reading.is_cover);
                let inner = self.read_inner(inner, reading)?;
                reading.is_cover = is_cover;
                return Ok(Part::Property(Property::Not(inner)));
            }
            PropertyKind::If { condition, then, otherwise } => {
                let (atom, then) = (self.atom(condition, reading)?, self.read_inner(then, reading)?);
                let vacuous = Ok(Property::Decided(!reading.is_cover).into());
                let otherwise =
                    otherwise.as_ref().map_or(vacuous, |otherwise| self.read_inner(otherwise, reading))?;
                return Ok(Part::Property(Property::If(atom, then, otherwise)));
            }
        };
        Ok(Part::Sequence(sequence))
    }

    fn read_inner(&mut self, property: &'a ast::Property, reading: &mut Reading<'a>) -> Result<Rc<Property>> {
        Ok(self.read_property(property, reading)?.property().into())
    }

    fn read_name_or_boolean(&mut self, e: &'a Expr, reading: &mut Reading<'a>) -> Result<Part> {
        reading.parts += 1;
        if reading.names > MOST_NESTED_NAMES || reading.parts > MOST_PARTS {
            return self.unsupported(
                e.span,
                format!("a property that is recursive, or has over {MOST_PARTS} parts"),
            );
        }
        let (name, arguments) = match &e.kind {
            ExprKind::Call { callee, arguments } => (&**callee, &arguments[..]),
            _ => (e, &[][..]),
        };
        let is_name = matches!(name.kind, ExprKind::Name(_) | ExprKind::Scoped(_));
        let symbol = if is_name { self.symbol(name)? } else { None };
        reading.names += 1;
        let part = match symbol {
            Some(Symbol::Property(declaration, home)) => {
                let scope = self.bind_formals(declaration, home, arguments, e.span)?;
                Some(self.in_scope(scope, |this| this.read_property(&declaration.body, reading))?)
            }
            Some(Symbol::Expr(actual, scope)) if std::ptr::eq(name, e) => {
                Some(self.in_scope(scope, |this| this.read_name_or_boolean(actual, reading))?)
            }
            _ => None,
        };
        reading.names -= 1;
        part.map_or_else(|| Ok(Part::Sequence(Sequence::Cycle(Some(self.atom(e, reading)?)))), Ok)
    }

    /// The scope in which a named property's body is read.
    fn bind_formals(
        &mut self,
        declaration: &'a ast::PropertyDeclaration,
        home: ScopeRef,
        arguments: &'a [Argument],
        span: Span,
    ) -> Result<ScopeRef> {
        let (name, ports) = (&declaration.name.name, &declaration.ports);
        self.check_argument_count(name, arguments.len(), 0, ports.len(), span)?;
        let has_port = |given: &ast::Ident| ports.iter().any(|port| port.declarator.name.name == given.name);
        if let Some(stray) =
            arguments.iter().filter_map(|argument| argument.name.as_ref()).find(|it| !has_port(it))
        {
            return self.error(stray.span, format!("`{name}` has no argument `{}`", stray.name));
        }
        let scope = self.open_scope(home);
        for (at, port) in ports.iter().enumerate() {
            let formal = &port.declarator.name.name;
            let named =
                arguments.iter().find(|argument| argument.name.as_ref().is_some_and(|it| it.name == *formal));
            let given = named.or(arguments.get(at).filter(|argument| argument.name.is_none()));
            let (actual, origin) =
                match (given.and_then(|argument| argument.value.as_ref()), &port.declarator.init) {
                    (Some(actual), _) => (actual, self.at.scope),
                    (None, Some(default)) => (default, home),
                    (None, None) => {
                        return self.error(span, format!("`{name}` needs its argument `{formal}`"));
                    }
                };
            let symbol = self.formal_symbol(port, home, actual, origin)?;
            self.bind(scope, formal, symbol);
        }
        Ok(scope)
    }

    /// An untyped formal stands for its actual, and a typed one for the actual cast to that type.
    fn formal_symbol(
        &mut self,
        port: &'a ast::Port,
        home: ScopeRef,
        actual: &'a Expr,
        origin: ScopeRef,
    ) -> Result<Symbol<'a>> {
        if matches!(port.ty.kind, ast::TypeKind::Implicit | ast::TypeKind::Event)
            && port.ty.dimensions.is_empty()
        {
            return Ok(Symbol::Expr(actual, origin));
        }
        let ty = self.in_scope(home, |this| {
            this.declared_type(&port.ty, &port.declarator.dimensions, &port.declarator.name.name)
        })?;
        let given = self.in_scope(origin, |this| this.type_of(actual))?;
        if given.is_equivalent(&ty) && given.signed == ty.signed {
            return Ok(Symbol::Expr(actual, origin));
        }
        match self.in_scope(origin, |this| this.capture(|this| this.value_as(actual, &ty)))? {
            (setup, value) if setup.is_empty() => Ok(Symbol::Place(self.refer(value, actual.span)?.into())),
            _ => {
                self.unsupported(actual.span, "a call that is converted to the type of a property's argument")
            }
        }
    }

    fn cycles(&mut self, count: &'a Count) -> Result<(u32, Option<u32>)> {
        let least = self.integer(&count.min)?;
        let most = match &count.max {
            Some(Expr { kind: ExprKind::Last, .. }) => None,
            Some(max) => Some(self.integer(max)?),
            None => Some(least),
        };
        if least < 0 || most.is_some_and(|most| most < least) || most.unwrap_or(least) > MOST_CYCLES {
            return self.error(
                count.min.span,
                format!("a count of cycles must go up, from 0 to at most {MOST_CYCLES}"),
            );
        }
        Ok((least as u32, most.map(|most| most as u32)))
    }

    /// `$sampled`, `$past`, `$rose`, `$fell`, `$stable` or `$changed`.
    pub fn sampled_function(&mut self, call: Call<'a>) -> Result<Value> {
        let (e, span) = (call.at(0), call.span);
        let ty = self.type_of(e)?;
        let is_past = call.name == "$past";
        if ty.is_object() {
            return self.unsupported(span, format!("`{}` of a `{ty}`", call.name));
        }
        let result = if is_past || call.name == "$sampled" { ty.clone() } else { Type::BIT };
        if self.at.mode == Mode::Unevaluated {
            return Ok(Value::new(result.clone(), self.number(0, result.width)));
        }
        let value_of = |this: &mut Self| this.value(e).and_then(|value| this.bits(&value, span));
        if call.name == "$sampled" {
            let now = if self.sampling.is_inside { value_of(self)? } else { self.sample(span, value_of)? };
            return Ok(Value::new(result, now));
        }
        // What is nested in the operand has the same clock.
        let clock = match call.optional(if is_past { 3 } else { 1 }) {
            None => self.clock(span)?,
            Some(Expr { kind: ExprKind::Events(events), .. }) => self.triggers(events)?,
            Some(other) => return self.error(other.span, "expected a clock here, such as `@(posedge clk)`"),
        };
        let outer = self.sampling.clock.replace(clock.clone());
        let values = self.sample(span, value_of).and_then(|sampled| {
            let before = self.history(call, sampled, clock)?;
            Ok((before, if self.sampling.is_inside && !is_past { value_of(self)? } else { sampled }))
        });
        self.sampling.clock = outer;
        let ((before, now), exprs) = (values?, self.exprs());
        let [low_before, low_now] = [before, now].map(|value| exprs.slice(value, 0, 1));
        let bits = match call.name {
            "$rose" => exprs.binary(Binary::Lt, low_before, low_now),
            "$fell" => exprs.binary(Binary::Lt, low_now, low_before),
            "$stable" => exprs.binary(Binary::Eq, before, now),
            "$changed" => exprs.binary(Binary::Ne, before, now),
            _ => before,
        };
        Ok(Value::new(result, bits))
    }

    /// What `sampled` was as many edges ago as the call asks.
    fn history(&mut self, call: Call<'a>, sampled: ExprId, clock: Vec<Trigger>) -> Result<ExprId> {
        let (span, width) = (call.span, self.width(sampled));
        let given = call.optional(1).filter(|_| call.name == "$past");
        let depth = given.map_or(Ok(1), |depth| self.integer(depth))?;
        if depth < 1 || (depth as u64).saturating_mul(width.into()) > MOST_HISTORY {
            return self.error(
                span,
                format!("`$past` must look back at least 1 cycle, and keep at most {MOST_HISTORY} bits"),
            );
        }
        let gate = call.optional(2).map(|gate| self.sample(span, |this| this.condition(gate))).transpose()?;
        let total = width * depth as u32;
        let var = self.hidden_state(total);
        let history = self.code().read(var);
        // Before the first edge, the past of a variable is its initial value.
        if let Some(Symbol::Variable(..)) = matches!(call.at(0).kind, ExprKind::Name(_))
            .then(|| self.symbol(call.at(0)))
            .transpose()?
            .flatten()
        {
            self.process(ir::Kind::Initializer, span, |this| {
                let initial = this.value(call.at(0)).and_then(|value| this.bits(&value, span))?;
                let code = this.code();
                if let ir::Expr::Var(source) = code.exprs[initial]
                    && code.vars[source]
                        .signal
                        .as_ref()
                        .is_some_and(|it| !it.is_net && !it.unknown_at_start && it.direction.is_none())
                {
                    let all = code.exprs.add(ir::Expr::Unary(ir::Unary::Repeat, initial), total);
                    this.emit(Stmt::set(var, all));
                }
                Ok(())
            })?;
        }
        let longer = self.exprs().concat(&[history, sampled]);
        let value = if depth == 1 { sampled } else { self.exprs().slice(longer, 0, total) };
        let shift = Stmt::Assign { place: var.into(), value, timing: Timing::NonBlocking, span };
        let body = vec![gate.into_iter().fold(shift, |shift, gate| Stmt::when(gate, vec![shift]))];
        self.module().processes.push(ir::Process { kind: ir::Kind::Clocked(clock), body, span });
        Ok(self.exprs().slice(history, total - width, width))
    }
}
