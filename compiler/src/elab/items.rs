//! The two passes over a module's items: one declares its names and instances, the other builds its processes.
//!
//! The whole hierarchy is declared before any process is built, so a process may name anything in it.

use warptick_dsl::Diagnostic;
use warptick_dsl::ast::{self, ExprKind, ItemKind};

use super::context::{Elaborator, Failed, Mode, Result};
use super::declarations::Traits;
use super::limits;
use super::ports::flatten;
use super::scope::{Declaration, ScopeRef, Symbol};
use super::table::is_generate;
use super::types::Type;
use super::units::Stage;
use super::value::Value;
use crate::Bits;
use crate::ir::{self, ModuleId, Path};

impl<'a> Elaborator<'a> {
    /// `depth` is the number of instances around it.
    pub fn declare_unit(&mut self, unit: ModuleId, depth: usize) {
        let (scope, Some(syntax)) = (self.units[unit].scope, self.units[unit].syntax) else { return };
        self.units[unit].stage = Stage::Declaring;
        self.units[unit].bytes = self.sources.text(syntax.span).len();
        self.precision = self.precision.min(self.scopes[scope].timescale.precision);
        self.visit_scope(scope, |this| {
            let _ = this.check_port_list(syntax);
            this.declare_scope(depth);
        });
        self.units[unit].stage = Stage::Declared;
    }

    fn declare_scope(&mut self, depth: usize) {
        let scope = self.at.scope;
        let table = self.scopes[scope].table.clone();
        for package in &table.wildcards {
            let _ = self.package(package);
        }
        // Interface ports come first, so that nothing sees them with the indices that the parent has for them.
        for entry in &table.entries {
            if let Declaration::Port(port, _) = entry.declaration
                && self.interface_of(port).is_some()
            {
                let _ = self.declare_interface_port(port);
            }
        }
        for (index, entry) in table.entries.iter().enumerate() {
            if !matches!(entry.declaration, Declaration::Port(port, _) if self.interface_of(port).is_some()) {
                let _ = self.resolve_entry(scope, index);
            }
        }
        let mut number = 0;
        for item in table.items {
            match &item.kind {
                _ if self.halted => return,
                ItemKind::Assign { target, .. } => self.imply_nets(target),
                ItemKind::Instances(group) => {
                    for instance in &group.instances {
                        instance
                            .connections
                            .iter()
                            .filter(|it| !is_shorthand(it))
                            .flat_map(|it| &it.value)
                            .for_each(|it| self.imply_nets(it));
                        let _ = self.declare_children(instance, depth);
                    }
                }
                ItemKind::Unsupported(unsupported) => _ = self.report(unsupported.refusal()),
                _ if is_generate(item) => {
                    number += 1;
                    for &inner in self.generated(number).as_deref().unwrap_or_default() {
                        self.visit_scope(inner, |this| this.declare_scope(depth));
                    }
                }
                _ => {}
            }
        }
    }

    fn declare_interface_port(&mut self, port: &'a ast::Port) -> Result<()> {
        let (scope, name) = (self.at.scope, &port.declarator.name);
        if self.unit().site.is_none() {
            return self
                .halt(name.span, format!("the top module cannot have the interface port `{}`", name.name));
        }
        if let Some(symbol) = self.find_declared(scope, &name.name)? {
            let symbol = self.renumber_interfaces(symbol, &port.declarator.dimensions, name.span)?;
            self.bind(scope, name.name.as_str(), symbol);
        }
        Ok(())
    }

    fn declare_children(&mut self, instance: &'a ast::Instance, depth: usize) -> Result<()> {
        let (span, mut children) = (instance.name.span, Vec::new());
        self.find_declared(self.at.scope, &instance.name.name)?
            .iter()
            .for_each(|it| flatten(it, &mut children));
        for (scope, _) in children {
            let child = self.scopes[scope].unit;
            let name = &self.modules[child].name;
            match self.units[child].stage {
                Stage::Declaring => {
                    return self.halt(span, format!("`{name}` instantiates itself without end"));
                }
                Stage::New if depth >= limits::HIERARCHY_DEPTH => {
                    let limit = limits::HIERARCHY_DEPTH;
                    return self
                        .halt(span, format!("instances of `{name}` are nested more than {limit} deep"));
                }
                Stage::New => self.declare_unit(child, depth + 1),
                _ => {}
            }
            if self.halted {
                return Err(Failed);
            }
            self.unit().size += self.units[child].size;
            self.unit().bytes += self.units[child].bytes;
            if self.unit().size > limits::INSTANCES {
                return self.halt(span, format!("the design has more than {} instances", limits::INSTANCES));
            }
        }
        Ok(())
    }

    /// An undeclared name that is connected to a port, or continuously assigned, is a one-bit net.
    fn imply_nets(&mut self, expr: &'a ast::Expr) {
        match &expr.kind {
            ExprKind::Concat(parts) => parts.iter().for_each(|part| self.imply_nets(part)),
            ExprKind::Name(name)
                if self.unit().syntax.is_some_and(|module| module.implicit_nets)
                    && matches!(self.find(name), Ok(None)) =>
            {
                let traits = Traits { is_net: true, ..Traits::default() };
                if let Ok(net) = self.new_variable(name, expr.span, Type::LOGIC, traits) {
                    self.bind(self.at.scope, name.as_str(), Symbol::Variable(net, Path::default()));
                }
            }
            _ => {}
        }
    }

    pub fn build_unit(&mut self, unit: ModuleId) {
        if self.units[unit].stage == Stage::Declared {
            self.units[unit].stage = Stage::Built;
            self.visit_scope(self.units[unit].scope, |this| {
                if let Some(ast::Module { ports: ast::Ports::Ansi(ports), .. }) = this.unit().syntax {
                    ports.iter().for_each(|port| _ = this.build_port(port));
                }
                this.build_scope();
            });
        }
    }

    fn build_scope(&mut self) {
        let mut number = 0;
        for item in self.scopes[self.at.scope].table.items {
            if self.halted {
                return;
            } else if is_generate(item) {
                number += 1;
                for &inner in self.generated(number).as_deref().unwrap_or_default() {
                    self.visit_scope(inner, Self::build_scope);
                }
            } else {
                let _ = self.build_item(item);
            }
        }
    }

    fn build_item(&mut self, item: &'a ast::Item) -> Result<()> {
        match &item.kind {
            ItemKind::Port(port) => self.build_port(port),
            ItemKind::Variables(variables) => {
                variables.declarators.iter().for_each(|declarator| {
                    let _ = self.build_variable(declarator, variables.storage, variables.delay.as_ref());
                });
                Ok(())
            }
            ItemKind::Assign { delay, target, value } => self.continuous(item.span, delay.as_ref(), |this| {
                this.cover(item.span, ir::CoverKind::Line);
                let target = this.target(target)?;
                let value = this.right_side(&target, value)?;
                Ok((target, value))
            }),
            ItemKind::Process { kind, body } => self.build_process(*kind, body, item.span),
            ItemKind::Instances(group) => {
                group.instances.iter().for_each(|instance| _ = self.connect(instance));
                Ok(())
            }
            ItemKind::Subroutine(syntax) => {
                if let Some(Symbol::Routine(routine, _)) =
                    self.find_declared(self.at.scope, &syntax.name.name)?
                {
                    self.build_routine(routine)?;
                }
                Ok(())
            }
            ItemKind::Assertion(assertion) => self.assertion_item(assertion),
            ItemKind::ElaborationTask(call) => self.elaboration_task(call),
            _ => Ok(()),
        }
    }

    fn build_port(&mut self, port: &'a ast::Port) -> Result<()> {
        // The value of an input is a default, for a parent that leaves it out.
        if port.direction == Some(ast::Direction::Input) && self.unit().site.is_some() {
            return Ok(());
        }
        self.build_variable(&port.declarator, ast::Storage::Variable, None)
    }

    fn build_variable(
        &mut self,
        declarator: &'a ast::Declarator,
        storage: ast::Storage,
        delay: Option<&'a ast::Expr>,
    ) -> Result<()> {
        let (span, init) = (declarator.name.span, declarator.init.as_ref());
        let Some(variable) = self.declared_variable(&declarator.name)? else { return Ok(()) };
        match (storage, init, delay) {
            (ast::Storage::Variable, ..) => self.initialiser(&variable, init, span),
            (ast::Storage::Wire, None, None) => Ok(()),
            (ast::Storage::Wire, None, Some(delay)) => {
                self.unsupported(delay.span, "a delay on a net without an assignment")
            }
            _ => self.continuous(span, delay, |this| {
                let ty = variable.ty;
                let value = match init {
                    Some(init) => this.assigned_value(init, &ty)?,
                    None => {
                        let level = if storage == ast::Storage::Supply1 { Bits::ones } else { Bits::zero };
                        let width = this.checked_width(ty.width.into(), &declarator.name.name, span)?;
                        Value::new(ty.clone(), this.exprs().constant(level(width)))
                    }
                };
                Ok((this.variable_reference(variable.var, ty).into(), value))
            }),
        }
    }

    /// `$info`, `$warning`, `$error` or `$fatal` as an item.
    fn elaboration_task(&mut self, call: &'a ast::Expr) -> Result<()> {
        let ExprKind::SystemCall { name, arguments } = &call.kind else { return Ok(()) };
        let has_code = name.name == "$fatal"
            && matches!(arguments.first(), Some(Some(first)) if matches!(first.kind, ExprKind::Number(_)));
        let arguments = &arguments[usize::from(has_code)..];
        let (_, text) =
            self.capture(|this| this.in_mode(Mode::Constant, |this| this.elaboration_message(arguments)))?;
        let message = if text.is_empty() { format!("`{}` was reached", name.name) } else { text };
        match name.name.as_str() {
            "$error" | "$fatal" => self.error(call.span, message),
            _ => {
                self.report(Diagnostic::warning(call.span, message));
                Ok(())
            }
        }
    }

    fn nearest_item<T>(&self, pick: impl Fn(&'a ItemKind) -> Option<T>) -> Option<(T, ScopeRef)> {
        std::iter::successors(Some(self.at.scope), |&scope| self.scopes[scope].parent).find_map(|scope| {
            Some((self.scopes[scope].table.defaults.iter().find_map(|item| pick(item))?, scope))
        })
    }

    pub fn default_clocking(&self) -> Option<(&'a [ast::Event], ScopeRef)> {
        self.nearest_item(
            |item| if let ItemKind::DefaultClocking(events) = item { Some(&events[..]) } else { None },
        )
    }

    pub fn default_disable(&self) -> Option<(&'a ast::Expr, ScopeRef)> {
        self.nearest_item(
            |item| if let ItemKind::DefaultDisable(condition) = item { Some(condition) } else { None },
        )
    }
}

/// Whether a connection was written `.name`, which implies no net.
fn is_shorthand(connection: &ast::Argument) -> bool {
    matches!((&connection.name, &connection.value), (Some(name), Some(value)) if name.span == value.span)
}
