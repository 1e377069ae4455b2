//! From a name, hierarchical or with selects, to the symbol or the part of a variable that it means.

use std::rc::Rc;
use std::sync::Arc;

use warptick_dsl::ast::{self, ExprKind};
use warptick_dsl::{Diagnostic, Span};

use super::context::{Elaborator, Mode, Result};
use super::scope::{Indexed, ScopeRef, Symbol, Variable};
use super::types::{Kind, Type};
use super::value::{Constant, Data, Reference, Root, Value};
use crate::ir::{self, ModuleId, Path, Start, Storage, VarId};

pub enum Named<'a> {
    Symbol(Symbol<'a>),
    Part(Reference),
}

impl<'a> Elaborator<'a> {
    /// The symbol that a plain, package or hierarchical name means; `None` for any other expression.
    pub fn symbol(&mut self, expr: &'a ast::Expr) -> Result<Option<Symbol<'a>>> {
        if !matches!(
            expr.kind,
            ExprKind::Name(_)
                | ExprKind::Scoped(_)
                | ExprKind::Member(..)
                | ExprKind::Index(..)
                | ExprKind::Slice { .. }
        ) {
            return Ok(None);
        }
        let (_, named) = self.capture(|this| this.in_mode(Mode::Unevaluated, |this| this.prefix(expr)))?;
        Ok(match named {
            Named::Symbol(symbol) => Some(symbol),
            Named::Part(_) => None,
        })
    }

    pub fn reference(&mut self, expr: &'a ast::Expr) -> Result<Reference> {
        let named = self.named(expr, false)?;
        self.reference_of(named, expr.span)
    }

    /// What stands before a dot. Only there may a name be found further up the hierarchy.
    pub fn prefix(&mut self, expr: &'a ast::Expr) -> Result<Named<'a>> {
        self.named(expr, true)
    }

    pub fn named(&mut self, expr: &'a ast::Expr, upwards: bool) -> Result<Named<'a>> {
        let span = expr.span;
        Ok(match &expr.kind {
            ExprKind::Name(name) => Named::Symbol(match self.find_at(name, span)? {
                Some(symbol) => symbol,
                None if upwards => self.find_upwards(name, span)?,
                None => return Err(self.undeclared(name, span)),
            }),
            ExprKind::Scoped(names) => Named::Symbol(self.package_member(&names.0, &names.1)?),
            ExprKind::Member(base, name) if matches!(&base.kind, ExprKind::Name(root) if root == "$root") => {
                Named::Symbol(self.find_upwards(&name.name, name.span)?)
            }
            ExprKind::Member(base, name) if let Some(index) = self.iterator_index(base, name) => {
                Named::Part(index)
            }
            ExprKind::Member(base, name) => match self.prefix(base)? {
                Named::Symbol(symbol) if self.has_members(&symbol) => {
                    Named::Symbol(self.member(symbol, name)?)
                }
                named => {
                    let base = self.receiver(named, name, base.span)?;
                    Named::Part(self.select_member(base, name, span)?)
                }
            },
            ExprKind::Index(base, index) => match self.named(base, upwards)? {
                Named::Symbol(Symbol::Scopes(scopes, path)) => {
                    let number = self.integer(index)?;
                    let position = self.scope_position(&scopes, number, index.span, base.span)?;
                    Named::Symbol(self.rebase(scopes.items[position].1.clone(), &path, span)?)
                }
                named => {
                    let base = self.reference_of(named, base.span)?;
                    Named::Part(self.select_index(base, index, span)?)
                }
            },
            ExprKind::Slice { base, kind, left, right } => match self.named(base, upwards)? {
                Named::Symbol(Symbol::Scopes(scopes, path)) => {
                    let (start, other) = (self.integer(left)?, self.integer(right)?);
                    let end = match kind {
                        ast::SliceKind::Range => other,
                        ast::SliceKind::Up => start.saturating_add(other).saturating_sub(1),
                        ast::SliceKind::Down => start.saturating_sub(other).saturating_add(1),
                    };
                    let first = self.scope_position(&scopes, start, left.span, base.span)?;
                    let last = self.scope_position(&scopes, end, right.span, base.span)?;
                    if first > last && *kind == ast::SliceKind::Range {
                        return self.error(span, "this slice runs the other way from the declared range");
                    }
                    let items = Indexed::symbol(scopes.items[first.min(last)..=first.max(last)].to_vec());
                    Named::Symbol(self.rebase(items, &path, span)?)
                }
                named => {
                    let base = self.reference_of(named, base.span)?;
                    Named::Part(self.select_slice(base, *kind, left, right, span)?)
                }
            },
            _ => {
                let value = self.value(expr)?;
                Named::Part(self.refer(value, span)?)
            }
        })
    }

    fn scope_position(&mut self, scopes: &Indexed, number: i64, index: Span, base: Span) -> Result<usize> {
        match scopes.position(number) {
            Some(position) => Ok(position),
            None => self.error(index, format!("`{}` has no element {number}", self.text(base))),
        }
    }

    /// Whether a dot after the symbol leads into a scope.
    pub fn has_members(&self, symbol: &Symbol) -> bool {
        matches!(symbol, Symbol::Scope(..) | Symbol::View(..) | Symbol::Routine(..))
    }

    pub fn member(&mut self, owner: Symbol<'a>, name: &'a ast::Ident) -> Result<Symbol<'a>> {
        let (scope, path, view) = match owner {
            Symbol::Scope(scope, path) => (scope, path, None),
            Symbol::View(scope, path, ports) => (scope, path, Some(ports)),
            Symbol::Routine(routine, path) => (self.routines[routine].scope, path, None),
            _ => unreachable!("the caller checked"),
        };
        let port = view.and_then(|ports| ports.iter().find(|port| port.name.name == name.name));
        let read_only = port.filter(|port| port.direction == Some(ast::Direction::Input));
        let read_only = read_only.map(|_| "an input of the modport");
        if let Some(value) = port.and_then(|port| port.value.as_ref()) {
            let mut reference = self.abroad(scope, &path, |this| this.reference(value))?;
            reference.read_only = reference.read_only.or(read_only);
            return Ok(Symbol::Place(Rc::new(reference)));
        }
        match self.find_declared(scope, &name.name)? {
            Some(Symbol::Modport(ports)) => Ok(Symbol::View(scope, path, ports)),
            Some(Symbol::Variable(..)) if view.is_some() && port.is_none() => {
                self.error(name.span, format!("the modport does not list `{}`", name.name))
            }
            Some(Symbol::Variable(mut variable, inner)) => {
                let unit = self.scopes[variable.scope].unit;
                if self.modules[unit].code.vars[variable.var].storage == Storage::Local {
                    return self.error(
                        name.span,
                        format!("`{}` is automatic, so it has no hierarchical name", name.name),
                    );
                }
                self.units[unit].pinned.insert(variable.var);
                variable.read_only = variable.read_only.or(read_only);
                self.rebase(Symbol::Variable(variable, inner), &path, name.span)
            }
            Some(symbol) => self.rebase(symbol, &path, name.span),
            None => {
                let scope = &self.scopes[scope];
                let module = &self.modules[scope.unit];
                let owner = scope.ir.map_or(&module.name, |block| &module.scopes[block].name);
                let error =
                    Diagnostic::error(name.span, format!("`{owner}` has nothing named `{}`", name.name));
                Err(self.report(error.suggest(&name.name, scope.names())))
            }
        }
    }

    /// Runs `work` with the names of a scope of the instance at `path`, still building the same block.
    pub fn abroad<T>(&mut self, scope: ScopeRef, path: &Path, work: impl FnOnce(&mut Self) -> T) -> T {
        let home = std::mem::replace(&mut self.at.home, path.clone());
        let result = self.in_scope(scope, work);
        self.at.home = home;
        result
    }

    /// IEEE 1800 23.8: an enclosing module's name, or a scope or subroutine that one of them declares.
    pub fn find_upwards(&mut self, name: &str, span: Span) -> Result<Symbol<'a>> {
        let at = |start| Path { start, down: Vec::new() };
        if let Some(top) = self.top.filter(|&top| top != self.at.unit && self.modules[top].name == name) {
            return Ok(Symbol::Scope(self.units[top].scope, at(Start::Top)));
        }
        let mut passed: Vec<ModuleId> = Vec::new();
        let mut site = Some(self.units[self.at.unit].scope);
        while let Some(mut scope) = site {
            let unit = self.scopes[scope].unit;
            let path = at(if passed.is_empty() { Start::Here } else { Start::Up(passed.len() as u32) });
            let found = loop {
                match (self.find_declared(scope, name)?, self.scopes[scope].parent) {
                    (Some(symbol), _)
                        if self.has_members(&symbol) || matches!(symbol, Symbol::Scopes(..)) =>
                    {
                        break Some(symbol);
                    }
                    (_, Some(parent)) if self.scopes[parent].unit == unit => scope = parent,
                    _ => {
                        break (self.modules[unit].name == name)
                            .then(|| Symbol::Scope(scope, Path::default()));
                    }
                }
            };
            if let Some(symbol) = found {
                passed.into_iter().for_each(|unit| self.units[unit].refers_upwards = true);
                return self.rebase(symbol, &path, span);
            }
            passed.push(unit);
            site = self.units[unit].site;
        }
        Err(self.undeclared(name, span))
    }

    /// Makes the path of a symbol of the instance at `base` start where `base` does.
    pub fn rebase(&mut self, mut symbol: Symbol<'a>, base: &Path, span: Span) -> Result<Symbol<'a>> {
        if let Symbol::Variable(_, path)
        | Symbol::Routine(_, path)
        | Symbol::Scope(_, path)
        | Symbol::View(_, path, _)
        | Symbol::Scopes(_, path) = &mut symbol
        {
            match self.join(self.at.unit, base, path) {
                Some(joined) => *path = joined,
                None => return self.unsupported(span, "an upward name that goes through an interface port"),
            }
        }
        Ok(symbol)
    }

    /// The way from `from` along `base`, and from there along `onward`.
    pub fn join(&self, from: ModuleId, base: &Path, onward: &Path) -> Option<Path> {
        let mut joined = match (onward.start, base.down.split_last()) {
            (Start::Here, _) => base.clone(),
            (Start::Top | Start::Package(_), _) => return Some(onward.clone()),
            (_, None) if base.start == Start::Here => return Some(onward.clone()),
            (Start::Link(link), Some((&last, before))) => {
                let parent = Path { start: base.start, down: before.to_vec() };
                let instance = &self.modules[self.unit_at(from, &parent)?].instances[last];
                self.join(from, &parent, &instance.links[link as usize])?
            }
            _ => return None,
        };
        joined.down.extend(&onward.down);
        Some(joined)
    }

    /// The module of the instance at the end of a path.
    pub fn unit_at(&self, from: ModuleId, path: &Path) -> Option<ModuleId> {
        let start = match path.start {
            Start::Here => from,
            Start::Up(levels) => {
                (0..levels).try_fold(from, |unit, _| Some(self.scopes[self.units[unit].site?].unit))?
            }
            Start::Top => self.top?,
            Start::Package(package) => package,
            Start::Link(link) => self.units[from].links[link as usize],
        };
        Some(path.down.iter().fold(start, |unit, &instance| self.modules[unit].instances[instance].module))
    }

    pub fn reference_of(&mut self, named: Named<'a>, span: Span) -> Result<Reference> {
        let what = match named {
            Named::Part(reference) => return Ok(reference),
            Named::Symbol(Symbol::Variable(variable, path)) => {
                return self.use_variable(variable, path, span);
            }
            Named::Symbol(Symbol::Constant(constant)) => return Ok(self.constant_reference(constant)),
            Named::Symbol(Symbol::Place(reference)) => return Ok(Rc::unwrap_or_clone(reference)),
            Named::Symbol(Symbol::Expr(expr, scope)) => {
                return self.in_scope(scope, |this| this.reference(expr));
            }
            Named::Symbol(Symbol::Routine(routine, path)) => {
                let value = self.call_routine(routine, path, &[], span)?;
                return self.refer(value, span);
            }
            Named::Symbol(Symbol::Type(_)) => "a type",
            Named::Symbol(Symbol::Scope(..) | Symbol::View(..) | Symbol::Scopes(..)) => {
                "an instance or a block"
            }
            Named::Symbol(Symbol::Modport(_)) => "a modport",
            Named::Symbol(Symbol::Property(..)) => {
                return self.unsupported(span, "a property or a sequence outside an assertion");
            }
            Named::Symbol(Symbol::Genvar) => "a genvar outside its loop",
        };
        self.error(span, format!("`{}` is {what}, not a value", self.text(span)))
    }

    /// What stands before `.member`. Some methods of an enum need only its type, so they are constants.
    pub fn receiver(&mut self, named: Named<'a>, member: &ast::Ident, span: Span) -> Result<Reference> {
        let is_enum =
            matches!(&named, Named::Symbol(Symbol::Variable(it, _)) if matches!(it.ty.kind, Kind::Enum(_)));
        let unread = is_enum && matches!(member.name.as_str(), "first" | "last" | "num");
        self.unless_dead(unread, |this| this.reference_of(named, span))
    }

    pub fn use_variable(&mut self, variable: Variable, path: Path, span: Span) -> Result<Reference> {
        self.check_parameter_use(&variable)?;
        if self.at.mode == Mode::Constant {
            let error = Diagnostic::error(span, format!("`{}` is not a constant", self.text(span)));
            return Err(self.report(error.label(span, "this must be known when the design is elaborated")));
        }
        let owner = self.scopes[variable.scope].unit;
        let here = owner == self.at.unit && (path == Path::default() || self.units[owner].is_package());
        if self.at.mode == Mode::Run && (!here || variable.scope <= self.at.frame.outside) {
            self.at.frame.effects.uses_state = true;
            if self.scopes[variable.scope].procedural {
                self.units[owner].pinned.insert(variable.var);
                if self.modules[owner].code.vars[variable.var].storage == Storage::Local {
                    let error = Diagnostic::error(
                        span,
                        format!(
                            "`{}` is automatic, and does not exist yet or any more when this runs",
                            self.text(span)
                        ),
                    );
                    let help = "a static variable is initialised once, at the start; write `automatic` before its type";
                    return Err(self.report(error.help(help)));
                }
            }
        }
        let var = if here { variable.var } else { self.remote(owner, variable.var, path) };
        let var = self.at.frame.aliases.iter().rfind(|alias| alias.0 == var).map_or(var, |alias| alias.1);
        Ok(Reference { read_only: variable.read_only, ..self.variable_reference(var, variable.ty) })
    }

    /// The name that the current module has for a variable of the instance at `path`.
    pub fn remote(&mut self, owner: ModuleId, var: VarId, path: Path) -> VarId {
        let &ir::Var { width, len, .. } = &self.modules[owner].code.vars[var];
        let (unit, code) = (&mut self.units[self.at.unit], &mut self.modules[self.at.unit].code);
        *unit.remotes.entry((path, var)).or_insert_with_key(|(path, _)| {
            code.vars.push(ir::Var { width, len, storage: Storage::Remote(path.clone(), var), signal: None })
        })
    }

    /// The module and variable that a variable of `unit` is another name for, or itself.
    pub fn origin(&self, unit: ModuleId, var: VarId) -> (ModuleId, VarId) {
        match &self.modules[unit].code.vars[var].storage {
            Storage::Remote(path, remote) => (self.unit_at(unit, path).expect("it was found there"), *remote),
            _ => (unit, var),
        }
    }

    pub fn variable_reference(&mut self, var: VarId, ty: Type) -> Reference {
        let index = self.code().vars[var].len.map(|_| self.number(0, 32));
        Reference { index, ..Reference::whole(ty, Root::Var(var)) }
    }

    pub fn constant_reference(&mut self, constant: Constant) -> Reference {
        let Constant { ty, words, .. } = constant;
        let reference = if ty.as_array().is_some() && !ty.is_object() {
            let (unit, code) = (&mut self.units[self.at.unit], &mut self.modules[self.at.unit].code);
            let var = *unit.tables.entry(Arc::as_ptr(&words).addr()).or_insert_with(|| {
                let (width, len) = (words[0].width(), Some(words.len() as u64));
                code.vars.push(ir::Var { width, len, storage: Storage::Table(words), signal: None })
            });
            self.variable_reference(var, ty)
        } else {
            Reference::whole(ty, Root::Bits(self.exprs().constant(words[0].clone())))
        };
        Reference { read_only: Some("a constant"), ..reference }
    }

    /// Lets selects be applied to a value.
    pub fn refer(&mut self, value: Value, span: Span) -> Result<Reference> {
        match value.data {
            Data::Object(_) => self.object_refer(value),
            Data::Stored(reference) => {
                Ok(Reference { read_only: Some("a value, not a variable"), ..*reference })
            }
            _ => {
                let bits = self.bits(&value, span)?;
                Ok(Reference::whole(value.ty, Root::Bits(bits)))
            }
        }
    }
}
