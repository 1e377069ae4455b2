//! Instances, and the one module that stands for all instances with the same parameters and interfaces.

use rustc_hash::{FxHashMap, FxHashSet};
use warptick_dsl::ast::{self, ItemKind, Lifetime, ModuleKind};
use warptick_dsl::{Diagnostic, Span};

use super::context::{Elaborator, Result};
use super::limits;
use super::routines::RoutineRef;
use super::scope::{Indexed, Scope, ScopeRef, Symbol, address};
use super::table::module_table;
use super::types::{Range, Type};
use super::value::Constant;
use crate::ir::{self, ExprId, InstanceId, ModuleId, Path, Start, VarId};

/// What a module has when no `timescale` or `timeunit` applies.
pub const DEFAULT_TIMESCALE: ast::Timescale = ast::Timescale { unit: -9, precision: -9 };

/// Parameter values as written, by name, each with the scope in which it was written.
pub type Overrides<'a> = FxHashMap<&'a str, (&'a ast::Expr, ScopeRef)>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    New,
    Declaring,
    Declared,
    Built,
}

/// A static variable, or a fixed part of one, that a `ref` argument stands for.
pub type RefBinding = (usize, VarId, Option<ExprId>, Option<ExprId>);

pub struct Unit<'a> {
    /// Absent for the items outside any module.
    pub syntax: Option<&'a ast::Module>,
    pub scope: ScopeRef,
    pub stage: Stage,
    pub overrides: Overrides<'a>,
    /// Where it was first instantiated, and the name of that instance.
    pub site: Option<ScopeRef>,
    pub instance_name: String,
    /// How many instantiations have it as their module.
    pub sites: u32,
    pub refers_upwards: bool,
    /// The instances in and below one instance of it.
    pub size: u64,
    /// The source text of those instances' modules, and its own.
    pub bytes: usize,
    /// The module behind each interface port.
    pub links: Vec<ModuleId>,
    pub remotes: FxHashMap<(Path, VarId), VarId>,
    /// The variable of each constant array, by the address of its words.
    pub tables: FxHashMap<usize, VarId>,
    pub specialised: FxHashMap<(RoutineRef, Vec<RefBinding>), RoutineRef>,
    /// The least and greatest value of the variable of each `For`.
    pub counters: FxHashMap<VarId, (i64, i64)>,
    /// Procedural variables that must stay static.
    pub pinned: FxHashSet<VarId>,
    /// Variables that some statement writes, even a dead one.
    pub written: FxHashSet<VarId>,
    /// The identities of the blocks that some `disable` names.
    pub disabled: FxHashSet<VarId>,
    pub has_named_blocks: bool,
    /// The processes, by index, that let no other write their variables.
    pub exclusive: FxHashSet<usize>,
    /// Those that were written `always_latch`.
    pub latches: FxHashSet<usize>,
}

impl<'a> Unit<'a> {
    pub fn new(syntax: Option<&'a ast::Module>, scope: ScopeRef) -> Self {
        Unit {
            syntax,
            scope,
            stage: Stage::New,
            overrides: Default::default(),
            site: None,
            instance_name: String::new(),
            sites: 0,
            refers_upwards: false,
            size: 1,
            bytes: 0,
            links: Vec::new(),
            remotes: Default::default(),
            tables: Default::default(),
            specialised: Default::default(),
            counters: Default::default(),
            pinned: Default::default(),
            written: Default::default(),
            disabled: Default::default(),
            has_named_blocks: false,
            exclusive: Default::default(),
            latches: Default::default(),
        }
    }

    pub fn is_package(&self) -> bool {
        self.syntax.is_none_or(|syntax| syntax.kind == ModuleKind::Package)
    }
}

/// What makes two instances share a module.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct UnitKey {
    syntax: usize,
    settings: Vec<Setting>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Setting {
    Value(Constant),
    Type(Type),
    /// A parameter that is a variable, and whether the parent gives its value.
    Variable(Type, bool),
    /// The interface's module, and the address of the modport.
    Interface(ModuleId, usize),
}

/// The parameters that an instance may set, in order.
pub fn settable_parameters(module: &ast::Module) -> Vec<&ast::Parameter> {
    let in_body = module.items.iter().filter_map(|item| match &item.kind {
        ItemKind::Parameter(parameter) => Some(parameter),
        _ => None,
    });
    let mut all: Vec<_> =
        module.parameters.as_ref().map_or_else(|| in_body.collect(), |list| list.iter().collect());
    all.retain(|parameter| !parameter.local);
    all
}

/// One instance of an array of them, or the only one.
#[derive(Clone, Copy)]
pub struct Seat<'r> {
    pub ranges: &'r [Range],
    /// From the left, with the last dimension changing fastest.
    pub position: u64,
}

impl<'a> Elaborator<'a> {
    pub fn new_unit(&mut self, syntax: &'a ast::Module) -> ModuleId {
        let name = &syntax.name;
        let timescale = syntax.timescale.unwrap_or(DEFAULT_TIMESCALE);
        let module = ir::Module {
            name: name.name.clone(),
            span: name.span,
            time_unit: timescale.unit,
            ..Default::default()
        };
        let table = module_table(self, syntax);
        let unit = self.modules.push(module);
        let mut scope =
            Scope::new(unit, self.outer_scopes.get(name.name.as_str()).copied(), table, timescale);
        scope.automatic = syntax.lifetime == Some(Lifetime::Automatic);
        self.units.push(Unit::new(Some(syntax), self.scopes.push(scope)))
    }

    /// The path of the first instance of the current module, unless that is the top or a package.
    pub fn instance_path(&self) -> Option<String> {
        let mut unit = self.at.unit;
        self.units[unit].site?;
        let mut names = Vec::new();
        while let Some(site) = self.units[unit].site {
            let parent = self.scopes[site].unit;
            names.push(
                self.modules[parent].scope_prefix(self.scopes[site].ir) + &self.units[unit].instance_name,
            );
            unit = parent;
        }
        names.push(self.modules[unit].name.clone());
        names.reverse();
        if names.len() > 12 {
            names.splice(6..names.len() - 4, ["(...)".to_string()]);
        }
        Some(names.join("."))
    }

    /// Counts a generate block, an instance or a module against the limit.
    pub fn count_scope(&mut self, span: Span) -> Result<()> {
        self.work += 1;
        if self.work > limits::SCOPES {
            return self.halt(
                span,
                format!("the design has more than {} generate blocks and instantiations", limits::SCOPES),
            );
        }
        Ok(())
    }

    pub fn declare_instance(
        &mut self,
        group: &'a ast::Instances,
        instance: &'a ast::Instance,
    ) -> Result<Symbol<'a>> {
        let name = &group.module;
        let Some(&syntax) = self.definitions.get(name.name.as_str()) else {
            let error =
                Diagnostic::error(name.span, format!("there is no module or interface `{}`", name.name));
            let error = error.help("add its file to the sources, or its folder with `-y`");
            return Err(
                self.report_missing(&name.name, error.suggest(&name.name, self.definitions.keys().copied()))
            );
        };
        let overrides = self.overrides(syntax, &group.parameters)?;
        let ranges: Vec<_> =
            instance.dimensions.iter().map(|it| self.fixed_range(it)).collect::<Result<_>>()?;
        let mut position = 0;
        build_array(&ranges, instance.name.name.clone(), &mut |name| {
            let seat = Seat { ranges: &ranges, position };
            position += 1;
            self.instantiate(syntax, instance, &overrides, name, seat)
        })
    }

    fn overrides(
        &mut self,
        syntax: &'a ast::Module,
        arguments: &'a [ast::Argument],
    ) -> Result<Overrides<'a>> {
        let mut overrides = Overrides::default();
        if arguments.is_empty() {
            return Ok(overrides);
        }
        let names: Vec<_> =
            settable_parameters(syntax).iter().map(|it| it.declarator.name.name.as_str()).collect();
        let values = self.match_arguments(arguments, &names, &syntax.name.name, "parameter")?;
        for (name, argument) in names.into_iter().zip(values) {
            overrides.extend(
                argument.and_then(|it| it.value.as_ref()).map(|value| (name, (value, self.at.scope))),
            );
        }
        Ok(overrides)
    }

    /// For each of `names`, the argument that is given for it by position or by name.
    pub fn match_arguments(
        &mut self,
        arguments: &'a [ast::Argument],
        names: &[&str],
        owner: &str,
        noun: &str,
    ) -> Result<Vec<Option<&'a ast::Argument>>> {
        let mut matched = vec![None; names.len()];
        let mut outcome = Ok(());
        let mut next = 0;
        for argument in arguments {
            // Names mostly come in order, so the search starts after the last one.
            let index = match &argument.name {
                Some(name) => {
                    (next..names.len()).chain(0..next.min(names.len())).find(|&at| names[at] == name.name)
                }
                None => (next < names.len()).then_some(next),
            };
            let error = match (index, &argument.name) {
                (Some(index), _) if matched[index].replace(argument).is_none() => {
                    next = index + 1;
                    continue;
                }
                (Some(index), _) => {
                    Diagnostic::error(argument.span, format!("{noun} `{}` is given twice", names[index]))
                }
                (None, Some(name)) => {
                    Diagnostic::error(name.span, format!("`{owner}` has no {noun} `{}`", name.name))
                        .suggest(&name.name, names.iter().copied())
                }
                (None, None) if argument.value.is_none() && arguments.len() == 1 => continue,
                (None, None) => {
                    let plural = if names.len() == 1 { "" } else { "s" };
                    let message = format!(
                        "`{owner}` has {} {noun}{plural}, but {} are given",
                        names.len(),
                        arguments.len()
                    );
                    return self.error(argument.span, message);
                }
            };
            outcome = Err(self.report(error));
        }
        outcome.map(|()| matched)
    }

    fn instantiate(
        &mut self,
        syntax: &'a ast::Module,
        instance: &'a ast::Instance,
        overrides: &Overrides<'a>,
        name: String,
        seat: Seat,
    ) -> Result<Symbol<'a>> {
        let span = instance.name.span;
        self.count_scope(span)?;
        let interfaces = self.interface_connections(syntax, instance, seat)?;
        let shared = !self.placed.contains(syntax.name.name.as_str());
        let plain = (shared && overrides.is_empty() && interfaces.is_empty())
            .then(|| UnitKey { syntax: address(syntax), settings: Vec::new() });
        let mut links = Vec::new();
        let (trial, unit) = match plain.as_ref().and_then(|key| self.known_units.get(key)) {
            Some(&unit) => (unit, unit),
            None => {
                let unit = self.new_unit(syntax);
                let new = &mut self.units[unit];
                (new.site, new.instance_name, new.overrides) =
                    (Some(self.at.scope), name.clone(), overrides.clone());
                let mut settings = Vec::new();
                for (port, actual) in interfaces {
                    let symbol = self.link(unit, actual, &mut links, &mut settings);
                    self.bind(self.units[unit].scope, port, symbol);
                }
                self.parameter_settings(unit, syntax, &mut settings)?;
                let key = UnitKey { syntax: address(syntax), settings };
                let known = if shared { *self.known_units.entry(key).or_insert(unit) } else { unit };
                if known != unit {
                    self.scopes[self.units[unit].scope].discard();
                    self.modules[unit].code = ir::Code::default();
                }
                self.known_units.extend(plain.map(|key| (key, known)));
                (unit, known)
            }
        };
        self.units[unit].sites += 1;
        let scope = self.ir_scope();
        let id = self.module().instances.push(ir::Instance { name, scope, span, module: unit, links });
        self.give_parameters(trial, unit, &instance_path(id))?;
        Ok(Symbol::Scope(self.units[unit].scope, instance_path(id)))
    }

    fn parameter_settings(
        &mut self,
        unit: ModuleId,
        syntax: &'a ast::Module,
        settings: &mut Vec<Setting>,
    ) -> Result<()> {
        for parameter in settable_parameters(syntax) {
            let name = &parameter.declarator.name.name;
            match self.find_declared(self.units[unit].scope, name)? {
                Some(Symbol::Variable(variable, _)) => {
                    settings.push(Setting::Variable(variable.ty, self.is_given(unit, name)))
                }
                Some(Symbol::Constant(constant)) => settings.push(Setting::Value(constant)),
                Some(Symbol::Type(ty)) => settings.push(Setting::Type(ty)),
                _ => {}
            }
        }
        Ok(())
    }

    /// Turns the parent's symbol for an interface, or an array of them, into the child's.
    fn link(
        &mut self,
        child: ModuleId,
        actual: Symbol<'a>,
        links: &mut Vec<Path>,
        settings: &mut Vec<Setting>,
    ) -> Symbol<'a> {
        let (scope, path, view) = match actual {
            Symbol::Scope(scope, path) => (scope, path, None),
            Symbol::View(scope, path, ports) => (scope, path, Some(ports)),
            Symbol::Scopes(array, _) => {
                let items = array
                    .items
                    .iter()
                    .map(|(index, item)| (*index, self.link(child, item.clone(), links, settings)));
                return Indexed::symbol(items.collect());
            }
            _ => unreachable!("the connection was checked"),
        };
        let (unit, inner) =
            (self.scopes[scope].unit, Path { start: Start::Link(links.len() as u32), down: Vec::new() });
        links.push(path);
        self.units[child].links.push(unit);
        settings.push(Setting::Interface(unit, view.map_or(0, |ports| ports.as_ptr().addr())));
        match view {
            Some(ports) => Symbol::View(scope, inner, ports),
            None => Symbol::Scope(scope, inner),
        }
    }
}

pub fn instance_path(instance: InstanceId) -> Path {
    Path { start: Start::Here, down: vec![instance] }
}

/// The symbol of an array of instances, with each one made by `make` from its name.
fn build_array<'a>(
    ranges: &[Range],
    name: String,
    make: &mut dyn FnMut(String) -> Result<Symbol<'a>>,
) -> Result<Symbol<'a>> {
    let Some((range, inner)) = ranges.split_first() else { return make(name) };
    let mut items = Vec::new();
    for index in (0..range.len()).map(|count| range.nth(count)) {
        items.push((index, build_array(inner, format!("{name}[{index}]"), make)?));
    }
    Ok(Indexed::symbol(items))
}
