//! Scopes, and the lookup of a plain name.
//!
//! A name is resolved when it is first needed, so it may be used before its declaration, and what a package
//! declares costs nothing until it is used. The list of a scope's names is made once for each piece of syntax.

use std::borrow::Cow;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use warptick_dsl::{Diagnostic, Span, ast};

use super::context::{Elaborator, Failed, Result};
use super::limits;
use super::routines::RoutineRef;
pub use super::table::{Declaration, Table};
use super::types::Type;
use super::value::{Constant, Reference};
use crate::ir::{self, ModuleId, Path, Start, VarId};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ScopeRef(u32);
cranelift_entity::entity_impl!(ScopeRef, "scope");

/// What a name stands for. A path leads from the module that holds the symbol, or that looked it up.
#[derive(Clone, Debug)]
pub enum Symbol<'a> {
    Variable(Variable, Path),
    Constant(Constant),
    Type(Type),
    Routine(RoutineRef, Path),
    /// An instance, a generate block or a named block.
    Scope(ScopeRef, Path),
    /// An interface seen through a modport.
    View(ScopeRef, Path, &'a [ast::ModportPort]),
    /// The blocks of a generate loop, or an array of instances.
    Scopes(Rc<Indexed<'a>>, Path),
    Modport(&'a [ast::ModportPort]),
    Property(&'a ast::PropertyDeclaration, ScopeRef),
    /// A formal argument of a property: its actual, and where that was written.
    Expr(&'a ast::Expr, ScopeRef),
    Place(Rc<Reference>),
    /// A `genvar` outside its loop.
    Genvar,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub var: VarId,
    pub ty: Type,
    pub scope: ScopeRef,
    pub read_only: Option<&'static str>,
}

#[derive(Debug)]
pub struct Indexed<'a> {
    /// From left to right.
    pub items: Vec<(i64, Symbol<'a>)>,
    positions: FxHashMap<i64, usize>,
}

impl<'a> Indexed<'a> {
    pub fn symbol(items: Vec<(i64, Symbol<'a>)>) -> Symbol<'a> {
        let positions = items.iter().enumerate().map(|(position, (index, _))| (*index, position)).collect();
        Symbol::Scopes(Rc::new(Indexed { items, positions }), Path::default())
    }

    pub fn position(&self, index: i64) -> Option<usize> {
        self.positions.get(&index).copied()
    }
}

#[derive(Clone)]
enum Slot<'a> {
    Unresolved,
    Resolving,
    Failed,
    /// Nothing, if the declaration binds its own names.
    Resolved(Option<Symbol<'a>>),
}

pub struct Scope<'a> {
    pub unit: ModuleId,
    pub parent: Option<ScopeRef>,
    /// The innermost named scope inside the module.
    pub ir: Option<ir::ScopeId>,
    pub table: Rc<Table<'a>>,
    slots: Vec<Slot<'a>>,
    /// Names that are not in the table, or that hide it.
    bound: FxHashMap<Cow<'a, str>, Symbol<'a>>,
    /// Enum types and procedural scopes written directly inside, by the address of their syntax.
    pub enums: FxHashMap<usize, Result<Type>>,
    pub children: FxHashMap<usize, ScopeRef>,
    /// What each generate construct gave, by its number.
    pub generated: FxHashMap<usize, Result<Rc<[ScopeRef]>>>,
    pub timescale: ast::Timescale,
    /// Whether it is inside a process or a subroutine.
    pub procedural: bool,
    /// The default lifetime of procedural variables.
    pub automatic: bool,
    /// The variable by which `disable` names it.
    pub identity: Option<VarId>,
    /// Where waveforms show the variables of a block without a name.
    pub shown_as: Option<ir::ScopeId>,
}

impl<'a> Scope<'a> {
    pub fn new(
        unit: ModuleId,
        parent: Option<ScopeRef>,
        table: Rc<Table<'a>>,
        timescale: ast::Timescale,
    ) -> Self {
        Scope {
            unit,
            parent,
            ir: None,
            slots: vec![Slot::Unresolved; table.entries.len()],
            table,
            bound: FxHashMap::default(),
            enums: FxHashMap::default(),
            children: FxHashMap::default(),
            generated: FxHashMap::default(),
            timescale,
            procedural: false,
            automatic: false,
            identity: None,
            shown_as: None,
        }
    }

    /// Frees the memory of a scope that will not be used.
    pub fn discard(&mut self) {
        self.slots = Vec::new();
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.table.entries.iter().map(|entry| entry.name).chain(self.bound.keys().map(|name| &**name))
    }
}

pub fn address<T>(syntax: &T) -> usize {
    std::ptr::from_ref(syntax).addr()
}

impl<'a> Elaborator<'a> {
    /// A scope with no names but those that [`Self::bind`] gives it.
    pub fn open_scope(&mut self, parent: ScopeRef) -> ScopeRef {
        let table = self.table(0, |_| {});
        self.nested_scope(parent, table, None)
    }

    /// A scope in the current module.
    pub fn nested_scope(&mut self, parent: ScopeRef, table: Rc<Table<'a>>, name: Option<String>) -> ScopeRef {
        let outer = &self.scopes[parent];
        let mut scope = Scope::new(self.at.unit, Some(parent), table, outer.timescale);
        (scope.procedural, scope.automatic) = (outer.procedural, outer.automatic);
        scope.ir = outer.ir.filter(|_| outer.unit == self.at.unit);
        if let Some(name) = name {
            scope.ir = Some(self.module().scopes.push(ir::Scope { name, parent: scope.ir }));
        }
        self.scopes.push(scope)
    }

    pub fn bind(&mut self, scope: ScopeRef, name: impl Into<Cow<'a, str>>, symbol: Symbol<'a>) {
        self.scopes[scope].bound.insert(name.into(), symbol);
    }

    /// Looks a name up from where elaboration stands.
    pub fn find(&mut self, name: &str) -> Result<Option<Symbol<'a>>> {
        self.find_where(name, |_| true)
    }

    /// Looks up a name that is written at `span`. What is declared further on counts only if nothing else does.
    pub fn find_at(&mut self, name: &str, span: Span) -> Result<Option<Symbol<'a>>> {
        let mut next = Some(self.at.scope);
        while let Some(scope) = next {
            if !self.scopes[scope].table.declares_after(name, span)
                && let Some(symbol) = self.find_visible(scope, name, Some(span))?
            {
                return Ok(Some(symbol));
            }
            next = self.scopes[scope].parent;
        }
        self.find(name)
    }

    /// Like [`Self::find`], but passes over symbols that are not `wanted`.
    pub fn find_where(&mut self, name: &str, wanted: impl Fn(&Symbol) -> bool) -> Result<Option<Symbol<'a>>> {
        let mut next = Some(self.at.scope);
        while let Some(scope) = next {
            if let Some(symbol) = self.find_visible(scope, name, None)?.filter(&wanted) {
                return Ok(Some(symbol));
            }
            next = self.scopes[scope].parent;
        }
        // What a later file declares outside its modules.
        for index in 0..self.file_scopes.len() {
            if let Some(symbol) = self.find_visible(self.file_scopes[index], name, None)?.filter(&wanted) {
                return Ok(Some(symbol));
            }
        }
        Ok(None)
    }

    /// With `used_at`, only the imports before that place count.
    fn find_visible(
        &mut self,
        scope: ScopeRef,
        name: &str,
        used_at: Option<Span>,
    ) -> Result<Option<Symbol<'a>>> {
        let found = match self.find_declared(scope, name)? {
            None => self.find_imported(scope, name, used_at)?,
            found => found,
        };
        let Some(symbol) = found else { return Ok(None) };
        let unit = self.scopes[scope].unit;
        if unit == self.at.unit {
            return Ok(Some(symbol));
        }
        let base = if self.units[unit].is_package() { package_path(unit) } else { self.at.home.clone() };
        self.rebase(symbol, &base, Span::default()).map(Some)
    }

    /// A name that the scope itself declares, or imports by name.
    pub fn find_declared(&mut self, scope: ScopeRef, name: &str) -> Result<Option<Symbol<'a>>> {
        let this = &self.scopes[scope];
        if let Some(symbol) = this.bound.get(name) {
            return Ok(Some(symbol.clone()));
        }
        if let Some(&entry) = this.table.names.get(name) {
            if let Some(symbol) = self.resolve_entry(scope, entry)? {
                return Ok(Some(symbol));
            }
        } else if let Some(&(_, entry)) = this
            .table
            .numbered
            .iter()
            .find(|(stem, _)| name.strip_prefix(stem).is_some_and(|number| number.parse::<u64>().is_ok()))
        {
            self.resolve_entry(scope, entry)?;
        } else {
            return Ok(None);
        }
        Ok(self.scopes[scope].bound.get(name).cloned())
    }

    fn find_imported(
        &mut self,
        scope: ScopeRef,
        name: &str,
        used_at: Option<Span>,
    ) -> Result<Option<Symbol<'a>>> {
        let mut found: Option<(ModuleId, &ast::Ident, Symbol)> = None;
        for index in 0..self.scopes[scope].table.wildcards.len() {
            let import = self.scopes[scope].table.wildcards[index];
            let package = self.package(import)?;
            if package == self.scopes[scope].unit || used_at.is_some_and(|place| place < import.span) {
                continue;
            }
            let Some(symbol) = self.find_in_package(package, name)? else { continue };
            let own = |package: ModuleId| self.scopes[self.units[package].scope].table.declares(name);
            match &found {
                Some((first, other, _)) if *first != package && own(*first) && own(package) => {
                    let message = format!("`{name}` is in both `{}` and `{}`", other.name, import.name);
                    let help = format!("import one of them by name, as in `import {}::{name};`", import.name);
                    return Err(self.report(Diagnostic::error(import.span, message).help(help)));
                }
                Some(_) => {}
                None => found = Some((package, import, symbol)),
            }
        }
        Ok(found.map(|(_, _, symbol)| symbol))
    }

    pub fn package(&mut self, name: &ast::Ident) -> Result<ModuleId> {
        if let Some(&package) = self.packages.get(name.name.as_str()) {
            return Ok(package);
        }
        let error = Diagnostic::error(name.span, format!("there is no package `{}`", name.name));
        Err(self.report_missing(&name.name, error.suggest(&name.name, self.packages.keys().copied())))
    }

    fn find_in_package(&mut self, package: ModuleId, name: &str) -> Result<Option<Symbol<'a>>> {
        let scope = self.units[package].scope;
        let table = &self.scopes[scope].table;
        let exported =
            table.exports.iter().any(|export| export.name.as_ref().is_none_or(|it| it.name == name));
        let imported = table.names.contains_key(name) && !table.declares(name);
        let found = match if imported && !exported { None } else { self.find_declared(scope, name)? } {
            None if exported => {
                self.deeper(self.modules[package].span, |this| this.find_imported(scope, name, None))?
            }
            found => found,
        };
        found.map(|symbol| self.rebase(symbol, &package_path(package), Span::default())).transpose()
    }

    /// `package::name`
    pub fn package_member(&mut self, package: &ast::Ident, name: &ast::Ident) -> Result<Symbol<'a>> {
        if package.name == "$unit" {
            let root = self.units[self.scopes[self.at.scope].unit].scope;
            let outer = self.scopes[root].parent.unwrap_or(root);
            return self.in_scope(outer, |this| this.lookup(&name.name, name.span));
        }
        let id = self.package(package)?;
        if let Some(symbol) = self.find_in_package(id, &name.name)? {
            return Ok(symbol);
        }
        let error =
            Diagnostic::error(name.span, format!("package `{}` has no `{}`", package.name, name.name));
        Err(self
            .report_missing(&name.name, error.suggest(&name.name, self.scopes[self.units[id].scope].names())))
    }

    /// Like [`Self::find`], but a missing name is an error.
    pub fn lookup(&mut self, name: &str, span: Span) -> Result<Symbol<'a>> {
        self.find_at(name, span)?.ok_or_else(|| self.undeclared(name, span))
    }

    pub fn undeclared(&mut self, name: &str, span: Span) -> Failed {
        let error = Diagnostic::error(span, format!("`{name}` is not declared"));
        let scope_of = |package: &ModuleId| &self.scopes[self.units[*package].scope];
        let owners = self.packages.iter().filter(|(_, package)| scope_of(package).table.declares(name));
        let error = if let Some(owner) = owners.map(|(owner, _)| owner).min() {
            error.help(format!("package `{owner}` declares it; write `{owner}::{name}`, or import it"))
        } else {
            let outwards = std::iter::successors(Some(self.at.scope), |&scope| self.scopes[scope].parent);
            let visible = outwards.map(|scope| &self.scopes[scope]).flat_map(|scope| {
                let imports =
                    scope.table.wildcards.iter().filter_map(|it| self.packages.get(it.name.as_str()));
                imports.map(scope_of).chain([scope])
            });
            error.suggest(name, visible.flat_map(Scope::names))
        };
        self.report_missing(name, error)
    }

    /// Resolves one entry of a scope's table, the first time it is asked for.
    pub fn resolve_entry(&mut self, scope: ScopeRef, index: usize) -> Result<Option<Symbol<'a>>> {
        let entry = self.scopes[scope].table.entries[index];
        match &self.scopes[scope].slots[index] {
            Slot::Resolved(symbol) => return Ok(symbol.clone()),
            Slot::Failed => return Err(Failed),
            Slot::Resolving => {
                return self.error(entry.span, format!("`{}` is defined in terms of itself", entry.name));
            }
            Slot::Unresolved => {}
        }
        self.scopes[scope].slots[index] = Slot::Resolving;
        let result = self.deeper(entry.span, |this| this.visit_scope(scope, |this| this.declare(entry)));
        self.scopes[scope].slots[index] = result.clone().map_or(Slot::Failed, Slot::Resolved);
        result
    }

    /// Runs work that may need further definitions, within the limit on their depth.
    pub fn deeper<T>(&mut self, span: Span, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.halted {
            return Err(Failed);
        }
        if self.depth >= limits::DEFINITION_DEPTH {
            let limit = limits::DEFINITION_DEPTH;
            return self.halt(span, format!("definitions depend on one another more than {limit} deep"));
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }
}

fn package_path(package: ModuleId) -> Path {
    Path { start: Start::Package(package), down: Vec::new() }
}
