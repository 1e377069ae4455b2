//! Modules and what they hold.

use pest::iterators::Pairs;
use rustc_hash::FxHashSet;

use super::declaration::{direction, lifetime};
use super::{Builder, Children, Pair, children, keyword};
use crate::ast::{
    Argument, BinaryOp, Expr, ExprKind, GenerateBlock, GenerateFor, Ident, Import, Instance, Instances, Item,
    ItemKind, ModportPort, Module, ModuleKind, Port, Ports, ProcessKind, Timescale, Type, TypeKind, UnaryOp,
    Variables,
};
use crate::syntax::Rule;
use crate::{Diagnostic, limits, literal};

impl Builder<'_> {
    pub(super) fn file_items(&self, pairs: Pairs<Rule>) -> Vec<Item> {
        let mut items = Vec::new();
        for pair in pairs {
            let span = self.span(&pair);
            match pair.as_rule() {
                Rule::module => items.push(Item { kind: ItemKind::Module(self.module(pair).into()), span }),
                Rule::time_units => {
                    self.file_timescale.set(Some(self.time_units(pair, self.file_timescale.get())))
                }
                Rule::assign
                | Rule::process
                | Rule::instances
                | Rule::port_declaration
                | Rule::gates
                | Rule::generate_if
                | Rule::generate_for
                | Rule::generate_case
                | Rule::generate_block
                | Rule::generate_region
                | Rule::assertion_item
                | Rule::modports => self.fail(Diagnostic::error(span, "this must be inside a module")),
                Rule::EOI => {}
                _ => self.item(pair, &mut items),
            }
        }
        items
    }

    fn module(&self, pair: Pair) -> Module {
        let span = self.span(&pair);
        let kind = match keyword(&pair) {
            "interface" => ModuleKind::Interface,
            "package" => ModuleKind::Package,
            _ => ModuleKind::Module,
        };
        let in_force = self.settings.partition_point(|&(from, _)| from <= span.range().start);
        let settings = self.settings[..in_force].last().map(|&(_, settings)| settings).unwrap_or_default();
        let mut timescale = settings.timescale.or(self.file_timescale.get());
        let mut items = Vec::new();

        let mut parts = children(pair);
        let lifetime = lifetime(&mut parts);
        let name = self.ident(parts.one());
        let imports =
            parts.take_all(Rule::imports).flat_map(children).map(|pair| self.import(pair)).collect();
        let parameters = parts.take_if(Rule::parameter_list).map(|list| self.parameters(list));
        if let Some(list) = parts.take_if(Rule::port_expressions) {
            let refused = self.unsupported(&list, "an expression in a port list");
            items.push(Item { span: refused.span, kind: ItemKind::Unsupported(refused) });
        }
        let ports = match parts.take_if(Rule::port_names) {
            Some(names) => Ports::Names(children(names).map(|name| self.ident(name)).collect()),
            None => Ports::Ansi(self.ports(parts.take_if(Rule::ports), None)),
        };
        parts.take_if(Rule::header_end);
        loop {
            self.check_end_label(Some(&name), &mut parts);
            match parts.next() {
                Some(pair) if pair.as_rule() == Rule::time_units => {
                    timescale = Some(self.time_units(pair, timescale))
                }
                Some(pair) => self.item(pair, &mut items),
                None => break,
            }
        }
        if let Ports::Names(names) = &ports {
            self.find_interface_ports(names, &mut items);
        }
        if timescale.is_some_and(|scale| scale.precision > scale.unit) {
            self.fail(Diagnostic::error(name.span, "the time precision here is coarser than the time unit"));
        }
        let implicit_nets = !settings.no_implicit_nets;
        Module { kind, name, lifetime, imports, parameters, ports, items, timescale, implicit_nets, span }
    }

    /// `bus_if bus;` reads as a variable, but is a port if the header lists `bus` and nothing gives it a direction.
    fn find_interface_ports(&self, names: &[Ident], items: &mut Vec<Item>) {
        let mut undirected: FxHashSet<&str> = names.iter().map(|name| &*name.name).collect();
        for item in items.iter() {
            if let ItemKind::Port(port) = &item.kind {
                undirected.remove(&*port.declarator.name.name);
            }
        }
        let mut found = Vec::new();
        for item in items.iter_mut().filter(|_| !undirected.is_empty()) {
            let ItemKind::Variables(Variables { ty, declarators, .. }) = &mut item.kind else { continue };
            let TypeKind::Named { package: None, name } = &ty.kind else { continue };
            for declarator in declarators.extract_if(.., |it| undirected.contains(&*it.name.name)) {
                self.refer(name.span);
                let kind = TypeKind::Interface { name: Some(name.clone()), modport: None };
                let port =
                    Port { direction: None, storage: None, ty: Type { kind, ..ty.clone() }, declarator };
                found.push(Item { kind: ItemKind::Port(port), span: item.span });
            }
        }
        items.extend(found);
    }

    /// Applies a `timeunit` or `timeprecision` to the scale in force.
    fn time_units(&self, pair: Pair, scale: Option<Timescale>) -> Timescale {
        let sets_unit = keyword(&pair) == "timeunit";
        let mut steps = children(pair).map(|step| {
            literal::time_step(self.text(&step)).map(|(exponent, _)| exponent).unwrap_or_else(|| {
                self.fail(Diagnostic::error(
                    self.span(&step),
                    "expected 1, 10 or 100 and a unit, such as `10ns`",
                ));
                0
            })
        });
        let first = steps.next().unwrap_or_default();
        if sets_unit {
            let inherited = scale.map_or(first, |scale| scale.precision.min(first));
            Timescale { unit: first, precision: steps.next().unwrap_or(inherited) }
        } else {
            Timescale { unit: scale.map_or(first.max(-9), |scale| scale.unit), precision: first }
        }
    }

    /// Adds the items that one match stands for.
    pub(super) fn item(&self, pair: Pair, items: &mut Vec<Item>) {
        let (span, word) = (self.span(&pair), keyword(&pair));
        let mut add = |kind| items.push(Item { kind, span });
        match pair.as_rule() {
            Rule::forward_typedef | Rule::specify => {}
            Rule::generate_region => {
                self.nested(span, 0, || children(pair).for_each(|inner| self.item(inner, items)));
            }
            Rule::port_declaration => {
                self.port_declaration(pair).into_iter().map(ItemKind::Port).for_each(add)
            }
            Rule::parameters => self.parameters(pair).into_iter().map(ItemKind::Parameter).for_each(add),
            Rule::genvars => children(pair).for_each(|name| add(ItemKind::Genvar(self.ident(name)))),
            Rule::modports => children(pair).for_each(|modport| add(self.modport(modport))),
            Rule::imports => {
                let kind = if word == "import" { ItemKind::Import } else { ItemKind::Export };
                children(pair).for_each(|import| add(kind(self.import(import))));
            }
            Rule::assign | Rule::gates => {
                let mut parts = children(pair);
                if let Some(strength) = parts.take_if(Rule::strength) {
                    return add(ItemKind::Unsupported(self.unsupported(&strength, "a drive strength")));
                }
                let delay = parts.take_if(Rule::delay).map(|delay| self.delay(delay));
                while let Some(first) = parts.next() {
                    if first.as_rule() == Rule::gate {
                        self.gate(word, first, &delay).into_iter().for_each(&mut add);
                    } else {
                        add(ItemKind::Assign {
                            delay: delay.clone(),
                            target: self.expr(first),
                            value: self.expr(parts.one()),
                        });
                    }
                }
            }
            _ => add(self.single_item(pair)),
        }
    }

    fn single_item(&self, pair: Pair) -> ItemKind {
        let mut parts = children(pair.clone());
        match pair.as_rule() {
            Rule::variables => ItemKind::Variables(self.variables(pair)),
            Rule::subroutine => self.subroutine(pair),
            Rule::typedef => ItemKind::Typedef {
                ty: self.data_type(parts.one()),
                name: self.ident(parts.one()),
                dimensions: self.dimensions(&mut parts),
            },
            Rule::process => {
                let kind = match keyword(&pair) {
                    "initial" => ProcessKind::Initial,
                    "final" => ProcessKind::Final,
                    "always" => ProcessKind::Always,
                    "always_comb" => ProcessKind::AlwaysComb,
                    "always_ff" => ProcessKind::AlwaysFf,
                    _ => ProcessKind::AlwaysLatch,
                };
                ItemKind::Process { kind, body: self.statement(parts.one()) }
            }
            Rule::instances => ItemKind::Instances(self.instances(parts)),
            Rule::generate_block => ItemKind::GenerateBlock(self.generate_block(pair)),
            Rule::generate_if => {
                let (arms, otherwise) = self.if_chain(parts, |body| self.generate_body(body));
                ItemKind::GenerateIf { arms, otherwise }
            }
            Rule::generate_case => ItemKind::GenerateCase {
                subject: self.expr(parts.one()),
                arms: self.case_arms(parts, |body| self.generate_body(body)),
            },
            Rule::generate_for => ItemKind::GenerateFor(Box::new(GenerateFor {
                genvar: self.ident(parts.one()),
                init: self.expr(parts.one()),
                condition: self.expr(parts.one()),
                step: self.effect(parts.one()),
                body: self.generate_body(parts.one()),
            })),
            Rule::assertion_item => {
                let label = self.label(parts.take_if(Rule::label));
                ItemKind::Assertion(self.assertion(parts.one(), label).into())
            }
            Rule::property_declaration => ItemKind::Property(self.property_declaration(pair).into()),
            Rule::default_clocking => {
                parts.take_if(Rule::name);
                ItemKind::DefaultClocking(self.events(parts.one()))
            }
            Rule::default_disable => ItemKind::DefaultDisable(self.expr(parts.one())),
            Rule::elaboration_task => ItemKind::ElaborationTask(self.expr(parts.one())),
            Rule::module => ItemKind::Unsupported(self.unsupported(&pair, "a nested module or interface")),
            Rule::time_units => {
                ItemKind::Unsupported(self.unsupported(&pair, "a time unit in a generate block"))
            }
            _ => ItemKind::Unsupported(self.unsupported_item(&pair)),
        }
    }

    fn import(&self, pair: Pair) -> Import {
        let mut parts = children(pair);
        let package = self.ident(parts.one());
        self.refer(package.span);
        Import { package, name: parts.take_if(Rule::name).map(|name| self.ident(name)) }
    }

    fn instances(&self, mut parts: Children) -> Instances {
        let module = self.ident(parts.one());
        self.refer(module.span);
        let parameters = if let Some(overrides) = parts.take_if(Rule::overrides) {
            self.arguments(children(overrides).one(), None)
        } else {
            // `adder #8 a (...)`
            let value = parts.take_if(Rule::delay).map(|value| self.delay(value));
            value
                .map(|value| Argument { name: None, span: value.span, value: Some(value) })
                .into_iter()
                .collect()
        };
        let instances = parts.map(children).map(|mut parts| {
            let (name, dimensions, mut wildcard) =
                (self.ident(parts.one()), self.dimensions(&mut parts), None);
            let connections = self.arguments(parts.one(), Some(&mut wildcard));
            Instance { name, dimensions, connections, wildcard }
        });
        Instances { module, parameters, instances: instances.collect() }
    }

    /// One assignment for each output of a gate.
    fn gate(&self, word: &str, pair: Pair, delay: &Option<Expr>) -> Vec<ItemKind> {
        let span = self.span(&pair);
        let mut parts = children(pair);
        parts.take_if(Rule::name);
        if let Some(range) = parts.take_if(Rule::dimension) {
            return vec![ItemKind::Unsupported(self.unsupported(&range, "an array of gates"))];
        }
        if parts.len() > limits::NESTING {
            self.fail(Diagnostic::error(span, format!("a gate is limited to {} terminals", limits::NESTING)));
            return Vec::new();
        }
        let mut outputs = self.exprs(parts);
        let inputs = outputs.split_off(if matches!(word, "buf" | "not") { outputs.len() - 1 } else { 1 });
        let op = match word {
            "and" | "nand" => BinaryOp::And,
            "or" | "nor" => BinaryOp::Or,
            _ => BinaryOp::Xor,
        };
        let combine =
            |left: Expr, right: Expr| Expr { kind: ExprKind::Binary(op, left.into(), right.into()), span };
        let Some(mut value) = inputs.into_iter().reduce(combine) else { return Vec::new() };
        if matches!(word, "nand" | "nor" | "xnor" | "not") {
            value = Expr { kind: ExprKind::Unary(UnaryOp::Not, value.into()), span };
        }
        let drive = |target| ItemKind::Assign { delay: delay.clone(), target, value: value.clone() };
        outputs.into_iter().map(drive).collect()
    }

    fn generate_body(&self, pair: Pair) -> GenerateBlock {
        match children(pair.clone()).take_if(Rule::generate_block) {
            Some(block) => self.generate_block(block),
            None => GenerateBlock {
                name: None,
                delimited: false,
                span: self.span(&pair),
                items: self.items(pair),
            },
        }
    }

    fn generate_block(&self, pair: Pair) -> GenerateBlock {
        let span = self.span(&pair);
        let mut parts = children(pair);
        let name = self.block_name(self.label(parts.take_if(Rule::label)), &mut parts);
        let items = self.items(parts.one());
        self.check_end_label(name.as_ref(), &mut parts);
        GenerateBlock { name, delimited: true, items, span }
    }

    fn items(&self, list: Pair) -> Vec<Item> {
        let mut items = Vec::new();
        self.nested(self.span(&list), 0, || children(list).for_each(|pair| self.item(pair, &mut items)));
        items
    }

    fn modport(&self, pair: Pair) -> ItemKind {
        let mut parts = children(pair);
        let name = self.ident(parts.one());
        let mut current = None;
        let ports = parts.map(children).filter_map(|mut parts| {
            current =
                direction(&mut parts).or(current.filter(|_| parts.take_if(Rule::modport_import).is_none()));
            let name = self.ident(parts.find(|part| part.as_rule() == Rule::name)?);
            Some(ModportPort {
                direction: current,
                name,
                value: parts.take_if(Rule::expr).map(|value| self.expr(value)),
            })
        });
        ItemKind::Modport { name, ports: ports.collect() }
    }
}
