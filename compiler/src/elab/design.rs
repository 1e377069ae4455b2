//! The whole design: its definitions, its top module, and what is kept of them at the end.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, SecondaryMap, packed_option::PackedOption};
use rustc_hash::FxHashSet;
use warptick_dsl::ast::{self, ItemKind, ModuleKind};
use warptick_dsl::{Diagnostic, SourceMap, Span};

use super::context::{Elaborator, Failed, Result};
use super::scope::{Scope, ScopeRef, address};
use super::table::generate_blocks;
use super::units::{DEFAULT_TIMESCALE, Unit, settable_parameters};
use crate::ir::{self, Design, ModuleId, Stmt};

impl<'a> Elaborator<'a> {
    /// Declares everything that the top module reaches, and returns that module.
    pub fn declare_design(
        &mut self,
        files: &'a [ast::File],
        parameters: &'a [(String, ast::Expr)],
    ) -> Result<ModuleId> {
        let outermost = self.gather(files);
        let syntax = self.choose_top(files)?;
        let top = self.new_unit(syntax);
        self.top = Some(top);
        let settable = settable_parameters(syntax);
        let names = || settable.iter().map(|parameter| parameter.declarator.name.name.as_str());
        for (name, value) in parameters {
            if !names().any(|known| known == name) {
                let error = Diagnostic::error(
                    syntax.name.span,
                    format!("`{}` has no parameter `{name}` to set", syntax.name.name),
                );
                self.report(error.suggest(name, names()));
            }
            self.units[top].overrides.insert(name, (value, outermost));
        }
        self.declare_unit(top, 0);
        Ok(top)
    }

    pub fn build_design(&mut self, top: ModuleId) {
        self.build_unit(top);
        if self.errors == 0 {
            self.lint();
            self.release_objects();
        }
    }

    /// Lists the modules, and makes the packages and the scopes outside them. Returns the innermost of those.
    fn gather(&mut self, files: &'a [ast::File]) -> ScopeRef {
        let mut outer = self.file_scope(&[], None);
        let mut seen = rustc_hash::FxHashMap::default();
        for file in files {
            self.unsupported_names
                .extend(file.unsupported_names.iter().map(|(name, what)| (name.as_str(), what)));
            if file.items.iter().any(|item| !matches!(item.kind, ItemKind::Module(_))) {
                outer = self.file_scope(&file.items, Some(outer));
                self.file_scopes.push(outer);
            }
            for module in modules(file) {
                let (name, is_package) = (&module.name, module.kind == ModuleKind::Package);
                if let Some(first) = seen.insert((&name.name, is_package), name.span) {
                    // The same file may be listed or included twice.
                    if !file.library && self.sources.location(first) != self.sources.location(name.span) {
                        let error = Diagnostic::error(name.span, format!("`{}` is defined twice", name.name));
                        self.report(error.label(first, "first defined here"));
                    }
                    continue;
                }
                self.outer_scopes.insert(&name.name, outer);
                if is_package {
                    let package = self.new_unit(module);
                    self.packages.insert(&name.name, package);
                    self.precision =
                        module.timescale.map_or(self.precision, |it| it.precision.min(self.precision));
                } else {
                    self.definitions.insert(&name.name, module);
                }
            }
        }
        outer
    }

    fn file_scope(&mut self, items: &'a [ast::Item], parent: Option<ScopeRef>) -> ScopeRef {
        let first_module = items
            .iter()
            .find_map(|item| if let ItemKind::Module(it) = &item.kind { it.timescale } else { None });
        let timescale = first_module.unwrap_or(DEFAULT_TIMESCALE);
        let unit = self.modules.push(ir::Module {
            name: "$unit".into(),
            time_unit: timescale.unit,
            ..Default::default()
        });
        let table =
            self.table(items.first().map_or(0, |item| address(item) + 2), |table| table.add_items(items));
        let scope = self.scopes.push(Scope::new(unit, parent, table, timescale));
        self.units.push(Unit::new(None, scope));
        scope
    }

    fn choose_top(&mut self, files: &'a [ast::File]) -> Result<&'a ast::Module> {
        let help = "name the top module with `--top`";
        if let Some(name) = &self.options.top {
            return self.definitions.get(name.as_str()).copied().ok_or_else(|| {
                let error =
                    Diagnostic::error(Span::default(), format!("there is no module `{name}` to be the top"));
                self.report_missing(name, error.suggest(name, self.definitions.keys().copied()))
            });
        }
        let mut used = FxHashSet::default();
        self.definitions
            .values()
            .for_each(|module| instantiated(&module.items, &module.name.name, &mut used));
        let mut candidates: Vec<_> = files.iter().filter(|file| !file.library).flat_map(modules).collect();
        candidates.retain(|module| module.kind == ModuleKind::Module && used.insert(&module.name.name));
        let error = match candidates[..] {
            [only] => return Ok(only),
            [] if self.definitions.is_empty() => {
                let first = files.iter().flat_map(|file| &file.unsupported_names).next();
                first.map_or(Diagnostic::error(Span::default(), "the sources hold no module"), |(_, what)| {
                    what.refusal()
                })
            }
            [] => Diagnostic::error(Span::default(), "every module is instantiated by another").help(help),
            [_, second, ..] => {
                let names: Vec<_> =
                    candidates.iter().take(12).map(|module| format!("`{}`", module.name.name)).collect();
                let more = if candidates.len() > names.len() { ", ..." } else { "" };
                Diagnostic::error(
                    second.name.span,
                    format!("several modules could be the top: {}{more}", names.join(", ")),
                )
                .help(help)
            }
        };
        self.report(error);
        Err(Failed)
    }

    /// If a module that refers upwards was shared, the modules that must not be in the next attempt.
    pub fn modules_to_place(&self) -> Option<FxHashSet<&'a str>> {
        let upward = || self.units.values().filter(|unit| unit.refers_upwards);
        let names = upward().filter_map(|unit| Some(unit.syntax?.name.name.as_str()));
        upward().any(|unit| unit.sites > 1).then(|| names.chain(self.placed.iter().copied()).collect())
    }

    /// Drops the modules that were made only to find that they existed already.
    pub fn into_design(self, top: ModuleId, sources: Arc<SourceMap>, warnings: Vec<Diagnostic>) -> Design {
        let (mut modules, mut packages) = (PrimaryMap::<ModuleId, _>::new(), Vec::new());
        let mut renamed: SecondaryMap<ModuleId, PackedOption<ModuleId>> = SecondaryMap::new();
        // The packages come first, so the paths that name them stay right.
        for ((id, mut module), unit) in self.modules.into_iter().zip(self.units.values()) {
            if unit.has_named_blocks {
                let bodies = module
                    .processes
                    .iter_mut()
                    .map(|it| &mut it.body)
                    .chain(module.functions.values_mut().map(|it| &mut it.body));
                bodies.for_each(|body| {
                    ir::rewrite(body, &mut |stmt, block| match stmt {
                        Stmt::Named { name, body } if !unit.disabled.contains(&name) => block.extend(body),
                        stmt => block.push(stmt),
                    });
                });
            }
            if unit.is_package() && !(module.code.vars.is_empty() && module.functions.is_empty()) {
                packages.push(id);
            }
            if unit.is_package() || unit.sites > 0 || id == top {
                renamed[id] = modules.push(module).into();
            }
        }
        let instances =
            modules.values_mut().flat_map(|module: &mut ir::Module| module.instances.values_mut());
        instances.for_each(|instance| instance.module = renamed[instance.module].expect("it has a site"));
        let top = renamed[top].expect("it was kept");
        Design {
            modules,
            top,
            packages,
            precision: self.precision,
            cover_points: self.cover_points,
            sources,
            warnings,
        }
    }
}

fn modules(file: &ast::File) -> impl Iterator<Item = &ast::Module> {
    file.items
        .iter()
        .filter_map(|item| if let ItemKind::Module(module) = &item.kind { Some(&**module) } else { None })
}

/// Adds the modules other than `own` that some items instantiate, in any generate branch.
fn instantiated<'a>(items: &'a [ast::Item], own: &str, used: &mut FxHashSet<&'a str>) {
    for item in items {
        match &item.kind {
            ItemKind::Instances(group) if group.module.name != own => _ = used.insert(&group.module.name),
            _ => generate_blocks(item).into_iter().for_each(|block| instantiated(&block.items, own, used)),
        }
    }
}
