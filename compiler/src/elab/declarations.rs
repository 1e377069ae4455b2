//! What each kind of declaration gives when its name is resolved: variables, ports, parameters and the rest.

use std::sync::Arc;

use warptick_dsl::ast::{self, Direction, ItemKind, Lifetime, TypeKind};
use warptick_dsl::{Diagnostic, Span};

use super::context::{Elaborator, Result};
use super::scope::{Declaration, Symbol, Variable};
use super::table::Entry;
use super::type_syntax::initial_bits;
use super::types::{Kind, Type};
use super::value::{Target, Value};
use crate::ir::{self, Path, Stmt, Storage, Timing};

/// How a variable was declared, apart from its name and type.
#[derive(Clone, Copy, Default)]
pub struct Traits {
    pub direction: Option<ir::Direction>,
    pub is_net: bool,
    pub initialised: bool,
    pub automatic: bool,
    /// Kept in one vector even if it is an unpacked array, as the arguments of a subroutine are.
    pub flat: bool,
    pub read_only: Option<&'static str>,
}

impl<'a> Elaborator<'a> {
    pub fn declare(&mut self, entry: Entry<'a>) -> Result<Option<Symbol<'a>>> {
        let scope = self.at.scope;
        Ok(Some(match entry.declaration {
            Declaration::Variable(variables, declarator) => {
                Symbol::Variable(self.declare_variable(variables, declarator)?, Path::default())
            }
            Declaration::Port(port, completion) => {
                Symbol::Variable(self.declare_port(port, completion)?, Path::default())
            }
            Declaration::Parameter(parameter) => self.declare_parameter(parameter)?,
            Declaration::Typedef(syntax, dimensions) => {
                let element = self.named_type(syntax, Some(entry.name))?;
                Symbol::Type(self.unpacked(element, dimensions, entry.name)?)
            }
            Declaration::Member(syntax, typedef) => return self.enum_type(syntax, typedef).map(|_| None),
            Declaration::Import(package, name) => self.package_member(package, name)?,
            Declaration::Genvar => Symbol::Genvar,
            Declaration::Routine(syntax) => {
                Symbol::Routine(self.declare_routine(syntax, scope, &[])?, Path::default())
            }
            Declaration::Instance(group, instance) => self.declare_instance(group, instance)?,
            Declaration::Generate(number) => return self.generated(number).map(|_| None),
            Declaration::Block(block) => Symbol::Scope(self.block_scope(block), Path::default()),
            Declaration::Modport(ports) => Symbol::Modport(ports),
            Declaration::Property(property) => Symbol::Property(property, scope),
        }))
    }

    pub fn new_variable(&mut self, name: &str, span: Span, ty: Type, traits: Traits) -> Result<Variable> {
        if ty.kind == Kind::Void {
            return self.error(span, format!("`{name}` cannot be `void`"));
        }
        let is_array = ty.as_array().is_some() && !ty.is_object() && !traits.flat;
        let element = if is_array { ty.leaf() } else { &ty };
        let width = self.checked_width(element.width.into(), name, span)?;
        let signal = (!traits.automatic).then(|| {
            let ranges = ty.unpacked_ranges().filter(|_| is_array);
            Arc::new(ir::Signal {
                name: name.into(),
                scope: self.shown_scope(),
                span,
                direction: traits.direction,
                is_net: traits.is_net,
                unknown_at_start: ty.four_state && !ty.is_object() && !traits.initialised && !traits.is_net,
                dimensions: ranges.map(|range| (range.left, range.right)).collect(),
                shape: element.shape(),
            })
        });
        let storage = if traits.automatic { Storage::Local } else { Storage::Static };
        let var =
            self.code().vars.push(ir::Var { width, len: is_array.then(|| ty.count()), storage, signal });
        Ok(Variable { var, ty, scope: self.at.scope, read_only: traits.read_only })
    }

    /// The variables of a block without a name get a scope of their own, so that their names are distinct.
    fn shown_scope(&mut self) -> Option<ir::ScopeId> {
        let scope = &self.scopes[self.at.scope];
        let (parent, module) = (scope.ir, &mut self.modules[self.at.unit]);
        if !scope.procedural || scope.parent.is_none_or(|outer| self.scopes[outer].ir != parent) {
            return parent;
        }
        Some(*self.scopes[self.at.scope].shown_as.get_or_insert_with(|| {
            module.scopes.push(ir::Scope { name: format!("unnamed{}", module.scopes.len()), parent })
        }))
    }

    fn declare_variable(
        &mut self,
        variables: &'a ast::Variables,
        declarator: &'a ast::Declarator,
    ) -> Result<Variable> {
        let ast::Declarator { name, dimensions, init } = declarator;
        let ty = self.declared_type(&variables.ty, dimensions, &name.name)?;
        let scope = &self.scopes[self.at.scope];
        let automatic =
            variables.lifetime.map_or(scope.automatic, |it| it == Lifetime::Automatic) && scope.procedural;
        // Those of a module are initialised in its own order, with its other items.
        let initialise_now = !automatic && (scope.procedural || self.units[self.at.unit].is_package());
        let traits = Traits {
            is_net: variables.storage != ast::Storage::Variable,
            initialised: init.is_some() || self.has_defaults(&ty),
            automatic,
            read_only: variables.constant.then_some("declared `const`"),
            ..Traits::default()
        };
        let variable = self.new_variable(&name.name, name.span, ty, traits)?;
        if initialise_now && traits.initialised {
            self.unit().pinned.insert(variable.var);
            self.initialiser(&variable, init.as_ref(), name.span)?;
        }
        Ok(variable)
    }

    fn declare_port(
        &mut self,
        port: &'a ast::Port,
        completion: Option<(&'a ast::Variables, &'a ast::Declarator)>,
    ) -> Result<Variable> {
        let name = &port.declarator.name;
        let scope = &self.scopes[self.at.scope];
        let (is_argument, automatic) = (scope.procedural, scope.automatic);
        let mut ty = self.declared_type(&port.ty, &port.declarator.dimensions, &name.name)?;
        let mut storage = port.storage;
        let mut initialised = port.declarator.init.is_some();
        if let Some((variables, declarator)) = completion {
            let full = self.declared_type(&variables.ty, &declarator.dimensions, &name.name)?;
            if !port.ty.dimensions.is_empty() && full.leaf().width != ty.leaf().width {
                let message = format!("`{}` is declared with two different widths", name.name);
                let error = Diagnostic::error(declarator.name.span, message).label(name.span, "the port");
                return Err(self.report(error));
            }
            ty = Type { signed: full.signed || ty.signed, ..full };
            storage = Some(variables.storage);
            initialised |= declarator.init.is_some();
        }
        let traits = if is_argument {
            let read_only = (port.direction == Some(Direction::ConstRef)).then_some("a `const ref` argument");
            // Each call hands over an object of its own.
            Traits {
                automatic: automatic || ty.is_object(),
                flat: true,
                initialised: true,
                read_only,
                ..Traits::default()
            }
        } else {
            let direction = match port.direction {
                Some(Direction::Input) => ir::Direction::Input,
                Some(Direction::Output) => ir::Direction::Output,
                Some(Direction::Inout) | None => ir::Direction::Inout,
                Some(_) => return self.unsupported(name.span, "a `ref` port of a module"),
            };
            let net_by_default =
                port.ty.kind == TypeKind::Implicit || direction != ir::Direction::Output && ty.four_state;
            let is_net = storage.map_or(net_by_default, |storage| storage != ast::Storage::Variable);
            Traits { direction: Some(direction), is_net, initialised, ..Traits::default() }
        };
        self.new_variable(&name.name, name.span, ty, traits)
    }

    /// The variable that the current scope declares under this name.
    pub fn declared_variable(&mut self, name: &ast::Ident) -> Result<Option<Variable>> {
        Ok(match self.find_declared(self.at.scope, &name.name)? {
            Some(Symbol::Variable(variable, _)) => Some(variable),
            _ => None,
        })
    }

    /// Adds the process that gives a static variable its first value, if it needs one.
    pub fn initialiser(
        &mut self,
        variable: &Variable,
        init: Option<&'a ast::Expr>,
        span: Span,
    ) -> Result<()> {
        if init.is_none() && !self.has_defaults(&variable.ty) {
            return Ok(());
        }
        self.process(ir::Kind::Initializer, span, |this| this.initialise(variable, init, span))
    }

    pub fn initialise(&mut self, variable: &Variable, init: Option<&'a ast::Expr>, span: Span) -> Result<()> {
        let value = match (init, initial_bits(&variable.ty)) {
            (Some(init), _) => self.assigned_value(init, &variable.ty)?,
            (None, Some(bits)) => Value::new(variable.ty.clone(), self.exprs().constant(bits)),
            (None, None) if self.has_defaults(&variable.ty) => {
                let term = self.initial_term(&variable.ty);
                self.term_value(variable.ty.clone(), term, span)?
            }
            (None, None) => return Ok(()),
        };
        let target = Target::from(self.variable_reference(variable.var, variable.ty.clone()));
        self.assign(&target, value, Timing::Blocking, span)
    }

    /// Declares what a procedural scope holds, and starts the lives of its automatic variables.
    pub fn enter_declarations(&mut self, items: &'a [ast::Item]) {
        let scope = self.at.scope;
        for item in items {
            let _ = match &item.kind {
                ItemKind::Variables(variables) => {
                    variables.declarators.iter().try_for_each(|declarator| self.enter_variable(declarator))
                }
                ItemKind::Parameter(ast::Parameter { declarator: ast::Declarator { name, .. }, .. })
                | ItemKind::Typedef { name, .. } => self.find_declared(scope, &name.name).map(drop),
                ItemKind::Import(import) => self.package(&import.package).map(drop),
                ItemKind::Unsupported(unsupported) => Err(self.report(unsupported.refusal())),
                _ => Ok(()),
            };
        }
    }

    fn enter_variable(&mut self, declarator: &'a ast::Declarator) -> Result<()> {
        let is_argument = matches!(
            self.scopes[self.at.scope].table.declaration(&declarator.name.name),
            Some(Declaration::Port(..))
        );
        let Some(variable) = self.declared_variable(&declarator.name)?.filter(|_| !is_argument) else {
            return Ok(());
        };
        if self.code().vars[variable.var].storage == Storage::Local {
            self.begin_life(&variable)?;
            self.initialise(&variable, declarator.init.as_ref(), declarator.name.span)
        } else {
            self.at.frame.statics.push(variable);
            Ok(())
        }
    }

    pub fn begin_life(&mut self, variable: &Variable) -> Result<()> {
        if variable.ty.is_object() {
            return self.object_declare(variable.var, &variable.ty);
        }
        self.emit(Stmt::Declare(variable.var));
        Ok(())
    }

    fn declare_parameter(&mut self, parameter: &'a ast::Parameter) -> Result<Symbol<'a>> {
        let ast::Declarator { name, dimensions, init } = &parameter.declarator;
        let unit = &self.units[self.at.unit];
        let given = unit.overrides.get(name.name.as_str()).filter(|_| unit.scope == self.at.scope).copied();
        let Some((expr, scope)) = given.or(init.as_ref().map(|init| (init, self.at.scope))) else {
            return self.error(
                name.span,
                format!("parameter `{}` has no default, and was given no value", name.name),
            );
        };
        let Some(syntax) = &parameter.ty else {
            return match self.visit_scope(scope, |this| this.as_type(expr))? {
                Some(ty) => Ok(Symbol::Type(ty)),
                None => {
                    self.visit_scope(scope, |this| this.type_of(expr))?;
                    self.error(expr.span, format!("parameter `{}` needs a type, not a value", name.name))
                }
            };
        };
        let untyped = syntax.kind == TypeKind::Implicit && syntax.dimensions.is_empty();
        let ty = match untyped {
            true if dimensions.is_empty() => None,
            true => Some(self.unpacked(Type::INT, dimensions, &name.name)?),
            false => Some(self.declared_type(syntax, dimensions, &name.name)?),
        };
        self.value_parameter(name, (expr, scope), ty, syntax.signed)
    }
}
