//! Port connections: each is one continuous assignment in the parent, or a link to an interface.

use warptick_dsl::ast::{self, ExprKind, ItemKind, ModuleKind, TypeKind};
use warptick_dsl::{Diagnostic, Span};

use super::context::{Elaborator, Result};
use super::names::Named;
use super::scope::{Declaration, Indexed, ScopeRef, Symbol, Variable};
use super::table::module_table;
use super::types::{Range, Type};
use super::units::Seat;
use super::value::{Form, Target};
use crate::ir::{self, Direction, Path, Timing};

/// What an instance gives for one port.
#[derive(Clone, Copy)]
enum Actual<'a> {
    Expr(&'a ast::Expr),
    /// The signal of the same name, through the `.*` at this place.
    SameName(Span),
    /// `.port()`
    Empty,
    Missing,
}

impl<'a> Elaborator<'a> {
    /// The ports of a module, in order.
    pub fn ports(&mut self, syntax: &'a ast::Module) -> Result<Vec<&'a ast::Port>> {
        let names = match &syntax.ports {
            ast::Ports::Ansi(ports) => return Ok(ports.iter().collect()),
            ast::Ports::Names(names) => names,
        };
        let table = module_table(self, syntax);
        let port = |name: &ast::Ident| match table.declaration(&name.name) {
            Some(Declaration::Port(port, _)) => Ok(port),
            _ => self
                .error(name.span, format!("port `{}` is not declared as an input or an output", name.name)),
        };
        names.iter().map(port).collect()
    }

    /// Refuses a port declaration that the header does not list.
    pub fn check_port_list(&mut self, syntax: &'a ast::Module) -> Result<()> {
        let listed: rustc_hash::FxHashSet<_> =
            self.ports(syntax)?.iter().map(|port| &port.declarator.name.name).collect();
        for item in &syntax.items {
            if let ItemKind::Port(ast::Port { declarator: ast::Declarator { name, .. }, .. }) = &item.kind
                && !listed.contains(&name.name)
            {
                return self.error(
                    name.span,
                    format!("`{}` is not in the port list of `{}`", name.name, syntax.name.name),
                );
            }
        }
        Ok(())
    }

    /// The names of the interface and modport that a port asks for, if it is an interface port.
    pub fn interface_of(
        &self,
        port: &'a ast::Port,
    ) -> Option<(Option<&'a ast::Ident>, Option<&'a ast::Ident>)> {
        match &port.ty.kind {
            TypeKind::Interface { name, modport } => Some((name.as_ref(), modport.as_ref())),
            TypeKind::Named { package: None, name }
                if self
                    .definitions
                    .get(name.name.as_str())
                    .is_some_and(|it| it.kind == ModuleKind::Interface) =>
            {
                Some((Some(name), None))
            }
            _ => None,
        }
    }

    fn actuals(
        &mut self,
        syntax: &'a ast::Module,
        ports: &[&'a ast::Port],
        instance: &'a ast::Instance,
    ) -> Result<Vec<Actual<'a>>> {
        let names: Vec<_> = ports.iter().map(|port| port.declarator.name.name.as_str()).collect();
        let arguments = self.match_arguments(&instance.connections, &names, &syntax.name.name, "port")?;
        let actual = |argument: Option<&'a ast::Argument>| match argument {
            Some(ast::Argument { name: None, value: None, .. }) => Actual::Missing,
            Some(argument) => argument.value.as_ref().map_or(Actual::Empty, Actual::Expr),
            None => instance.wildcard.map_or(Actual::Missing, Actual::SameName),
        };
        Ok(arguments.into_iter().map(actual).collect())
    }

    /// Each interface port's name, and the parent's symbol for what it is connected to.
    pub fn interface_connections(
        &mut self,
        syntax: &'a ast::Module,
        instance: &'a ast::Instance,
        seat: Seat,
    ) -> Result<Vec<(&'a str, Symbol<'a>)>> {
        let ports = self.ports(syntax)?;
        let mut connections = Vec::new();
        if ports.iter().all(|port| self.interface_of(port).is_none()) {
            return Ok(connections);
        }
        for (&port, actual) in ports.iter().zip(self.actuals(syntax, &ports, instance)?) {
            let Some((interface, modport)) = self.interface_of(port) else { continue };
            let name = port.declarator.name.name.as_str();
            let (symbol, span) = match actual {
                Actual::Expr(expr) => (self.interface_actual(expr)?, expr.span),
                Actual::SameName(span) => (Some(self.lookup(name, span)?), span),
                _ => {
                    return self
                        .error(instance.name.span, format!("interface port `{name}` is not connected"));
                }
            };
            let Some(mut symbol) = symbol else {
                return self.error(span, format!("port `{name}` needs an interface"));
            };
            let depth = std::iter::successors(Some(&symbol), |symbol| match symbol {
                Symbol::Scopes(array, _) => array.items.first().map(|(_, item)| item),
                _ => None,
            });
            if depth.count() > port.declarator.dimensions.len() + 1 {
                for (range, count) in seat_counts(seat) {
                    symbol = match &symbol {
                        Symbol::Scopes(array, path) if array.items.len() as u64 == range.len() => {
                            self.rebase(array.items[count as usize].1.clone(), path, span)?
                        }
                        _ => {
                            return self
                                .error(span, "the arrays of instances and of interfaces differ in size");
                        }
                    };
                }
            }
            connections.push((name, self.check_interface(symbol, interface, modport, span)?));
        }
        Ok(connections)
    }

    /// Also allows a modport after an array of interfaces.
    fn interface_actual(&mut self, expr: &'a ast::Expr) -> Result<Option<Symbol<'a>>> {
        if let ExprKind::Member(base, modport) = &expr.kind
            && let Some(array @ Symbol::Scopes(..)) = self.symbol(base)?
        {
            return self.check_interface(array, None, Some(modport), expr.span).map(Some);
        }
        self.symbol(expr)
    }

    /// Checks a connection to an interface port, and applies the port's modport.
    fn check_interface(
        &mut self,
        symbol: Symbol<'a>,
        interface: Option<&ast::Ident>,
        modport: Option<&'a ast::Ident>,
        span: Span,
    ) -> Result<Symbol<'a>> {
        let scope = match &symbol {
            Symbol::Scope(scope, _) | Symbol::View(scope, ..) => Some(*scope),
            Symbol::Scopes(array, path) => {
                let items = array.items.iter().map(|(index, item)| {
                    let item = self.rebase(item.clone(), path, span)?;
                    Ok((*index, self.check_interface(item, interface, modport, span)?))
                });
                return Ok(Indexed::symbol(items.collect::<Result<_>>()?));
            }
            _ => None,
        };
        let unit =
            scope.map(|scope| &self.units[self.scopes[scope].unit]).filter(|unit| Some(unit.scope) == scope);
        let Some(given) = unit.and_then(|unit| unit.syntax).filter(|it| it.kind == ModuleKind::Interface)
        else {
            return self.error(span, format!("`{}` is not an interface", self.text(span)));
        };
        if let Some(wanted) = interface.filter(|wanted| wanted.name != given.name.name) {
            return self
                .error(span, format!("the port needs a `{}`, not a `{}`", wanted.name, given.name.name));
        }
        let Some(modport) = modport else { return Ok(symbol) };
        match (self.member(symbol.clone(), modport)?, symbol) {
            (Symbol::View(.., wanted), Symbol::View(.., chosen)) if !std::ptr::eq(wanted, chosen) => {
                self.error(span, format!("the port needs the modport `{}`", modport.name))
            }
            (view @ Symbol::View(..), _) => Ok(view),
            _ => self.error(modport.span, format!("`{}` is not a modport", modport.name)),
        }
    }

    /// Gives an array of interfaces the indices that its port declares.
    pub fn renumber_interfaces(
        &mut self,
        symbol: Symbol<'a>,
        dimensions: &'a [ast::Dimension],
        span: Span,
    ) -> Result<Symbol<'a>> {
        match (symbol, dimensions.split_first()) {
            (Symbol::Scopes(array, _), Some((dimension, inner)))
                if let range = self.fixed_range(dimension)?
                    && range.len() == array.items.len() as u64 =>
            {
                let items = array.items.iter().zip(0..).map(|((_, item), count)| {
                    Ok((range.nth(count), self.renumber_interfaces(item.clone(), inner, span)?))
                });
                Ok(Indexed::symbol(items.collect::<Result<_>>()?))
            }
            (symbol @ (Symbol::Scope(..) | Symbol::View(..)), None) => Ok(symbol),
            _ => self.error(span, "this port is connected to a different number of interfaces"),
        }
    }

    /// Connects the data ports of an instance, or of each in an array.
    pub fn connect(&mut self, instance: &'a ast::Instance) -> Result<()> {
        let Some(symbol) = self.find_declared(self.at.scope, &instance.name.name)? else { return Ok(()) };
        let ranges: Vec<_> =
            instance.dimensions.iter().map(|it| self.fixed_range(it)).collect::<Result<_>>()?;
        let mut children = Vec::new();
        flatten(&symbol, &mut children);
        for ((scope, path), position) in children.into_iter().zip(0..) {
            let unit = self.scopes[scope].unit;
            let Some(syntax) = self.units[unit].syntax else { continue };
            self.build_unit(unit);
            let ports = self.ports(syntax)?;
            for (&port, actual) in ports.iter().zip(self.actuals(syntax, &ports, instance)?) {
                if let Ok(Some(Symbol::Variable(variable, _))) =
                    self.find_declared(scope, &port.declarator.name.name)
                {
                    let seat = Seat { ranges: &ranges, position };
                    let _ = self.connect_port(port, variable, &path, actual, seat, instance.name.span);
                }
            }
        }
        Ok(())
    }

    fn connect_port(
        &mut self,
        port: &'a ast::Port,
        variable: Variable,
        path: &Path,
        actual: Actual<'a>,
        seat: Seat,
        instance: Span,
    ) -> Result<()> {
        let (name, child) = (&port.declarator.name, self.scopes[variable.scope].unit);
        let direction =
            self.modules[child].code.vars[variable.var].signal.as_ref().and_then(|it| it.direction);
        // Without tri-state nets, an `inout` goes the one way in which it is driven.
        let is_input = match direction {
            Some(Direction::Inout) => !self.units[child].written.contains(&variable.var),
            direction => direction == Some(Direction::Input),
        };
        let default = port.declarator.init.as_ref().filter(|_| is_input);
        let span = match actual {
            Actual::Expr(expr) => expr.span,
            Actual::SameName(span) if default.is_none() || self.find(&name.name)?.is_some() => span,
            Actual::Missing | Actual::SameName(_) if let Some(default) = default => {
                let var = self.remote(child, variable.var, path.clone());
                let constant =
                    self.visit_scope(variable.scope, |this| this.constant(default, Some(&variable.ty)))?;
                return self.process(ir::Kind::Continuous, instance, |this| {
                    let (inner, value) =
                        (this.variable_reference(var, variable.ty), this.constant_reference(constant));
                    this.copy(&inner.into(), &value, instance)
                });
            }
            _ => {
                if direction == Some(Direction::Input) {
                    self.unconnected_input(name, instance);
                }
                return Ok(());
            }
        };
        let var = self.remote(child, variable.var, path.clone());
        self.process(ir::Kind::Continuous, span, |this| {
            let inner = this.variable_reference(var, variable.ty.clone());
            let outer = match actual {
                Actual::Expr(expr) if seat.ranges.is_empty() || this.fits_each(expr, &inner.ty)? => {
                    if is_input {
                        let value = this.assigned_value(expr, &inner.ty)?;
                        return this.assign(&inner.into(), value, Timing::Blocking, span);
                    }
                    this.target(expr)?
                }
                Actual::Expr(expr) if is_input => this.reference(expr)?.into(),
                Actual::Expr(expr) => this.target(expr)?,
                _ => {
                    let Some(symbol) = this.find(&name.name)? else {
                        return this.error(span, format!("`.*` finds no signal for port `{}`", name.name));
                    };
                    let outer = this.reference_of(Named::Symbol(symbol), span)?;
                    if is_input { outer.into() } else { this.writable(outer, span)?.into() }
                }
            };
            let outer = this.share_for(outer, &inner.ty, seat, span)?;
            match (&outer.form, is_input) {
                (Form::One(outer), true) => this.copy(&inner.into(), outer, span),
                _ => this.copy(&outer, &inner, span),
            }
        })
    }

    fn unconnected_input(&mut self, port: &ast::Ident, instance: Span) {
        let text = format!("`{}` is not connected, so it is 0", port.name);
        match self.diagnostics.last_mut().filter(|last| last.span == instance && !last.is_error()) {
            Some(last) if last.labels.iter().any(|(span, _)| *span == port.span) => {}
            Some(last) => last.labels.push((port.span, text)),
            None => {
                let message = format!("instance `{}` has an unconnected input", self.text(instance));
                self.report(Diagnostic::warning(instance, message).label(port.span, text));
            }
        }
    }

    /// Whether a connection to an array of instances goes whole to each.
    fn fits_each(&mut self, expr: &'a ast::Expr, port: &Type) -> Result<bool> {
        let no_width = matches!(
            &expr.kind,
            ExprKind::Fill(_) | ExprKind::Pattern(_) | ExprKind::Number(ast::Number { width: None, .. })
        );
        Ok(no_width || self.type_of(expr)?.is_equivalent(port))
    }

    /// The part of a connection that belongs to one instance of an array (IEEE 1800 23.3.3.5).
    fn share_for(&mut self, whole: Target, port: &Type, seat: Seat, span: Span) -> Result<Target> {
        if seat.ranges.is_empty() || whole.ty.is_equivalent(port) {
            return Ok(whole);
        }
        let count: u64 = seat.ranges.iter().map(|range| range.len()).product();
        if whole.ty.is_integral() && u64::from(whole.ty.width) == count * u64::from(port.width) {
            return self.target_bits(
                &whole,
                (count - 1 - seat.position) as u32 * port.width,
                port.width,
                span,
            );
        }
        match whole.form {
            Form::One(mut part)
                if part
                    .ty
                    .unpacked_ranges()
                    .map(Range::len)
                    .take(seat.ranges.len())
                    .eq(seat.ranges.iter().map(|it| it.len())) =>
            {
                for (_, count) in seat_counts(seat) {
                    let count = self.number(count, 32);
                    part = self.nth_element(part, count);
                }
                Ok(part.into())
            }
            _ => self.error(
                span,
                format!("a `{}` cannot be shared among {count} ports of type `{port}`", whole.ty),
            ),
        }
    }
}

/// For each dimension of an array of instances, how far from the left one of them is.
fn seat_counts(seat: Seat<'_>) -> impl Iterator<Item = (Range, u64)> {
    seat.ranges.iter().enumerate().map(move |(at, &range)| {
        let stride: u64 = seat.ranges[at + 1..].iter().map(|inner| inner.len()).product();
        (range, seat.position / stride % range.len())
    })
}

/// The instances that a symbol stands for, from left to right.
pub fn flatten(symbol: &Symbol, instances: &mut Vec<(ScopeRef, Path)>) {
    match symbol {
        Symbol::Scope(scope, path) => instances.push((*scope, path.clone())),
        Symbol::Scopes(array, _) => array.items.iter().for_each(|(_, item)| flatten(item, instances)),
        _ => {}
    }
}
