//! The names that a module, block or subroutine declares, read from its syntax alone.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use warptick_dsl::ast::{self, ItemKind, StmtKind, TypeKind};
use warptick_dsl::{Diagnostic, Span};

use super::context::Elaborator;
use super::scope::address;

#[derive(Clone, Copy)]
pub enum Declaration<'a> {
    Variable(&'a ast::Variables, &'a ast::Declarator),
    /// With the `wire` or `reg` declaration that completes it, in the old style.
    Port(&'a ast::Port, Option<(&'a ast::Variables, &'a ast::Declarator)>),
    Parameter(&'a ast::Parameter),
    Typedef(&'a ast::Type, &'a [ast::Dimension]),
    /// A member of this enum, and the name of its typedef.
    Member(&'a ast::Type, Option<&'a str>),
    Import(&'a ast::Ident, &'a ast::Ident),
    Genvar,
    Routine(&'a ast::Subroutine),
    Instance(&'a ast::Instances, &'a ast::Instance),
    /// A block of the generate construct with this number.
    Generate(usize),
    Block(&'a ast::Block),
    Modport(&'a [ast::ModportPort]),
    Property(&'a ast::PropertyDeclaration),
}

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub name: &'a str,
    pub span: Span,
    pub declaration: Declaration<'a>,
}

#[derive(Default)]
pub struct Table<'a> {
    /// In source order.
    pub entries: Vec<Entry<'a>>,
    pub names: FxHashMap<&'a str, usize>,
    /// The stems of enum members written as `name[N]`, and their entries.
    pub numbered: Vec<(&'a str, usize)>,
    /// The packages imported with `*`.
    pub wildcards: Vec<&'a ast::Ident>,
    pub exports: Vec<&'a ast::Import>,
    pub generates: Vec<&'a ast::Item>,
    /// `default clocking` and `default disable iff`.
    pub defaults: Vec<&'a ItemKind>,
    pub items: &'a [ast::Item],
    faults: Vec<Diagnostic>,
}

impl<'a> Elaborator<'a> {
    /// The table of the syntax at this address, which `fill` makes the first time.
    pub fn table(&mut self, address: usize, fill: impl FnOnce(&mut Table<'a>)) -> Rc<Table<'a>> {
        if let Some(table) = self.tables.get(&address) {
            return table.clone();
        }
        let mut table = Table::default();
        fill(&mut table);
        for fault in std::mem::take(&mut table.faults) {
            self.report(fault);
        }
        self.tables.entry(address).or_insert(Rc::new(table)).clone()
    }
}

impl<'a> Table<'a> {
    /// Whether the name is its own, and not imported.
    pub fn declares(&self, name: &str) -> bool {
        self.declaration(name).is_some_and(|it| !matches!(it, Declaration::Import(..)))
    }

    /// Whether the name is that of data or a type, and is declared only after this place.
    pub fn declares_after(&self, name: &str, place: Span) -> bool {
        use Declaration::*;
        self.names.get(name).map(|&entry| &self.entries[entry]).is_some_and(|entry| {
            entry.span > place
                && matches!(
                    entry.declaration,
                    Variable(..) | Parameter(_) | Typedef(..) | Member(..) | Import(..)
                )
        })
    }

    pub fn declaration(&self, name: &str) -> Option<Declaration<'a>> {
        self.names.get(name).map(|&entry| self.entries[entry].declaration)
    }

    fn add(&mut self, name: &'a ast::Ident, declaration: Declaration<'a>) {
        let index = *self.names.entry(&name.name).or_insert(self.entries.len());
        let Some(earlier) = self.entries.get_mut(index) else {
            return self.entries.push(Entry { name: &name.name, span: name.span, declaration });
        };
        match (earlier.declaration, declaration) {
            (Declaration::Port(port, None), Declaration::Variable(variables, declarator))
            | (Declaration::Variable(variables, declarator), Declaration::Port(port, None))
                if port.ty.kind == TypeKind::Implicit =>
            {
                earlier.declaration = Declaration::Port(port, Some((variables, declarator)));
            }
            (Declaration::Generate(a), Declaration::Generate(b)) if a == b => {}
            (Declaration::Import(a, _), Declaration::Import(b, _)) if a.name == b.name => {}
            _ => {
                let error = Diagnostic::error(name.span, format!("`{}` is declared twice", name.name));
                self.faults.push(error.label(earlier.span, "first declared here"));
            }
        }
    }

    pub fn add_module(&mut self, module: &'a ast::Module) {
        module.imports.iter().for_each(|import| self.add_import(import));
        module.parameters.iter().flatten().for_each(|parameter| self.add_parameter(parameter));
        if let ast::Ports::Ansi(ports) = &module.ports {
            ports.iter().for_each(|port| self.add_port(port));
        }
        self.add_items(&module.items);
    }

    pub fn add_block(&mut self, block: &'a ast::Block) {
        self.add_items(&block.declarations);
        block.statements.iter().for_each(|stmt| self.add_named_blocks(stmt));
    }

    pub fn add_port(&mut self, port: &'a ast::Port) {
        self.add_enums(&port.ty, None);
        self.add(&port.declarator.name, Declaration::Port(port, None));
    }

    fn add_parameter(&mut self, parameter: &'a ast::Parameter) {
        parameter.ty.iter().for_each(|ty| self.add_enums(ty, None));
        self.add(&parameter.declarator.name, Declaration::Parameter(parameter));
    }

    fn add_import(&mut self, import: &'a ast::Import) {
        match &import.name {
            Some(name) => self.add(name, Declaration::Import(&import.package, name)),
            None => self.wildcards.push(&import.package),
        }
    }

    fn add_enums(&mut self, ty: &'a ast::Type, typedef: Option<&'a str>) {
        match &ty.kind {
            TypeKind::Enum { members, .. } => {
                let declaration = Declaration::Member(ty, typedef);
                for ast::EnumMember { name, range, .. } in members {
                    // Ports and parameters in a list each have a copy of the type that they share.
                    if self
                        .names
                        .get(name.name.as_str())
                        .is_some_and(|&at| self.entries[at].span == name.span)
                    {
                        continue;
                    }
                    if range.is_some() {
                        self.numbered.push((&name.name, self.entries.len()));
                        self.entries.push(Entry { name: &name.name, span: name.span, declaration });
                    } else {
                        self.add(name, declaration);
                    }
                }
            }
            TypeKind::Struct { members, .. } => members.iter().for_each(|it| self.add_enums(&it.ty, None)),
            _ => {}
        }
    }

    pub fn add_items(&mut self, items: &'a [ast::Item]) {
        self.items = items;
        for item in items {
            match &item.kind {
                ItemKind::Port(port) => self.add_port(port),
                ItemKind::Variables(variables) => {
                    self.add_enums(&variables.ty, None);
                    for declarator in &variables.declarators {
                        self.add(&declarator.name, Declaration::Variable(variables, declarator));
                    }
                }
                ItemKind::Parameter(parameter) => self.add_parameter(parameter),
                ItemKind::Typedef { name, ty, dimensions } => {
                    self.add_enums(ty, Some(&name.name));
                    self.add(name, Declaration::Typedef(ty, dimensions));
                }
                ItemKind::Import(import) => self.add_import(import),
                ItemKind::Export(export) => self.exports.push(export),
                ItemKind::Genvar(name) => self.add(name, Declaration::Genvar),
                ItemKind::Subroutine(routine) => self.add(&routine.name, Declaration::Routine(routine)),
                ItemKind::Process { body, .. } => self.add_named_blocks(body),
                ItemKind::Instances(instances) => {
                    for instance in &instances.instances {
                        self.add(&instance.name, Declaration::Instance(instances, instance));
                    }
                }
                ItemKind::Modport { name, ports } => self.add(name, Declaration::Modport(ports)),
                ItemKind::Property(property) => self.add(&property.name, Declaration::Property(property)),
                ItemKind::Assertion(assertion) if assertion.label.is_none() => self.add_actions(assertion),
                ItemKind::DefaultClocking(_) | ItemKind::DefaultDisable(_) => self.defaults.push(&item.kind),
                _ if is_generate(item) => {
                    self.generates.push(item);
                    self.add_generate_names(item);
                }
                _ => {}
            }
        }
    }

    fn add_generate_names(&mut self, item: &'a ast::Item) {
        for block in generate_blocks(item) {
            match (&block.name, directly_nested(item, block)) {
                (Some(name), _) => self.add(name, Declaration::Generate(self.generates.len())),
                (None, Some(inner)) => self.add_generate_names(inner),
                (None, None) => {}
            }
        }
    }

    pub fn add_actions(&mut self, assertion: &'a ast::Assertion) {
        assertion.pass.iter().chain(&assertion.fail).for_each(|action| self.add_named_blocks(action));
    }

    /// Adds the named blocks that are not inside another scope.
    pub fn add_named_blocks(&mut self, stmt: &'a ast::Stmt) {
        match &stmt.kind {
            StmtKind::Block(block) | StmtKind::Fork(block, _) => match &block.name {
                Some(name) => self.add(name, Declaration::Block(block)),
                None if block.declarations.is_empty() => {
                    block.statements.iter().for_each(|stmt| self.add_named_blocks(stmt));
                }
                None => {}
            },
            StmtKind::If { arms, otherwise, .. } => {
                let bodies = arms.iter().map(|(_, body)| body).chain(otherwise.as_deref());
                bodies.for_each(|body| self.add_named_blocks(body));
            }
            StmtKind::Case { arms, .. } => arms.iter().for_each(|arm| self.add_named_blocks(&arm.body)),
            StmtKind::For { declarations, body, .. } if declarations.is_empty() => {
                self.add_named_blocks(body)
            }
            StmtKind::While(_, body)
            | StmtKind::DoWhile(body, _)
            | StmtKind::Repeat(_, body)
            | StmtKind::Forever(body)
            | StmtKind::Timed(_, body)
            | StmtKind::Wait(_, body) => self.add_named_blocks(body),
            StmtKind::Assertion(assertion) if assertion.label.is_none() => self.add_actions(assertion),
            _ => {}
        }
    }
}

pub fn is_generate(item: &ast::Item) -> bool {
    use ItemKind::*;
    matches!(item.kind, GenerateIf { .. } | GenerateCase { .. } | GenerateFor(_) | GenerateBlock(_))
}

/// Every block of a generate construct, chosen or not.
pub fn generate_blocks(item: &ast::Item) -> Vec<&ast::GenerateBlock> {
    match &item.kind {
        ItemKind::GenerateIf { arms, otherwise } => {
            arms.iter().map(|(_, block)| block).chain(otherwise).collect()
        }
        ItemKind::GenerateCase { arms, .. } => arms.iter().map(|(_, block)| block).collect(),
        ItemKind::GenerateFor(generate) => vec![&generate.body],
        ItemKind::GenerateBlock(block) => vec![block],
        _ => Vec::new(),
    }
}

/// The `if` or `case` that is all of a branch of another, and so opens no scope (IEEE 1800 27.5).
pub fn directly_nested<'a>(outer: &ast::Item, block: &'a ast::GenerateBlock) -> Option<&'a ast::Item> {
    let conditional =
        |item: &ast::Item| matches!(item.kind, ItemKind::GenerateIf { .. } | ItemKind::GenerateCase { .. });
    match &block.items[..] {
        [only] if !block.delimited && conditional(outer) && conditional(only) => Some(only),
        _ => None,
    }
}

/// The table of a module, an interface or a package.
pub fn module_table<'a>(elaborator: &mut Elaborator<'a>, module: &'a ast::Module) -> Rc<Table<'a>> {
    elaborator.table(address(module), |table| table.add_module(module))
}
