//! Generate constructs: which blocks exist, and what they are called.

use std::rc::Rc;

use rustc_hash::FxHashSet;
use warptick_dsl::ast::{self, BinaryOp, ExprKind, ItemKind};

use super::context::{Elaborator, Mode, Result};
use super::scope::{Indexed, ScopeRef, Symbol, address};
use super::table::directly_nested;
use super::types::Type;
use super::value::Constant;
use crate::Bits;
use crate::ir::Path;

impl<'a> Elaborator<'a> {
    /// The scopes of the current scope's generate construct with this number, from 1.
    pub fn generated(&mut self, number: usize) -> Result<Rc<[ScopeRef]>> {
        let scope = self.at.scope;
        if let Some(known) = self.scopes[scope].generated.get(&number) {
            return known.clone();
        }
        let item = self.scopes[scope].table.generates[number - 1];
        let scopes = self.expand(item, number).map(Rc::from);
        self.scopes[scope].generated.insert(number, scopes.clone());
        scopes
    }

    fn expand(&mut self, item: &'a ast::Item, number: usize) -> Result<Vec<ScopeRef>> {
        let chosen = match &item.kind {
            ItemKind::GenerateFor(generate) => return self.expand_loop(generate, number),
            ItemKind::GenerateIf { arms, otherwise } => 'chosen: {
                for (condition, block) in arms {
                    if self.constant_condition(condition)? {
                        break 'chosen Some(block);
                    }
                }
                otherwise.as_ref()
            }
            ItemKind::GenerateCase { subject, arms } => {
                let labels: Vec<_> = arms.iter().map(|(labels, _)| &labels[..]).collect();
                let (_, tests) = self.capture(|this| {
                    this.in_mode(Mode::Constant, |this| {
                        this.case_tests(subject, &labels, ast::CaseKind::Case)
                    })
                })?;
                let matched = tests.arms.iter().position(|(_, test)| self.as_u64(*test) == Some(1));
                matched.or_else(|| labels.iter().position(|labels| labels.is_empty())).map(|arm| &arms[arm].1)
            }
            ItemKind::GenerateBlock(block) => Some(block),
            _ => None,
        };
        let Some(block) = chosen else { return Ok(Vec::new()) };
        if let Some(inner) = directly_nested(item, block) {
            return self.expand(inner, number);
        }
        let name = self.block_name(block, number);
        self.count_scope(block.span)?;
        let scope = self.generate_scope(block, name.clone());
        self.bind(self.at.scope, name, Symbol::Scope(scope, Path::default()));
        Ok(vec![scope])
    }

    /// IEEE 1800 27.6 names a block that the user did not.
    fn block_name(&self, block: &ast::GenerateBlock, number: usize) -> String {
        if let Some(name) = &block.name {
            return name.name.clone();
        }
        let mut name = format!("genblk{number}");
        while self.scopes[self.at.scope].table.names.contains_key(name.as_str()) {
            name.insert("genblk".len(), '0');
        }
        name
    }

    fn generate_scope(&mut self, block: &'a ast::GenerateBlock, name: String) -> ScopeRef {
        let table = self.table(address(block), |table| table.add_items(&block.items));
        self.nested_scope(self.at.scope, table, Some(name))
    }

    fn expand_loop(&mut self, generate: &'a ast::GenerateFor, number: usize) -> Result<Vec<ScopeRef>> {
        let (outer, genvar) = (self.at.scope, generate.genvar.name.as_str());
        let (name, header) = (self.block_name(&generate.body, number), self.open_scope(outer));
        let mut value = self.constant(&generate.init, Some(&Type::INT))?;
        // The passes are counted first, so that a loop past the limit is refused before it takes memory.
        let (mut indices, mut seen) = (Vec::new(), FxHashSet::default());
        loop {
            let index = i64::from(value.words[0].low_u64() as i32);
            self.bind(header, genvar, Symbol::Constant(value));
            if !self.in_scope(header, |this| this.constant_condition(&generate.condition))? {
                break;
            }
            if !seen.insert(index) {
                return self
                    .error(generate.step.span, format!("this loop never ends: `{genvar}` is {index} again"));
            }
            self.count_scope(generate.body.span)?;
            indices.push(index);
            value = Constant::new(Type::INT, self.in_scope(header, |this| this.next_genvar(generate))?);
        }
        let (mut scopes, mut items) = (Vec::new(), Vec::new());
        for index in indices {
            let scope = self.generate_scope(&generate.body, format!("{name}[{index}]"));
            if !self.scopes[scope].table.names.contains_key(genvar) {
                let value = Constant::new(Type::INT, Bits::from_i64(index, Type::INT.width));
                self.bind(scope, genvar, Symbol::Constant(value));
            }
            scopes.push(scope);
            items.push((index, Symbol::Scope(scope, Path::default())));
        }
        self.bind(outer, name, Indexed::symbol(items));
        Ok(scopes)
    }

    fn next_genvar(&mut self, generate: &'a ast::GenerateFor) -> Result<Bits> {
        let step = &generate.step;
        let is_genvar = |target: &ast::Expr| matches!(&target.kind, ExprKind::Name(name) if *name == generate.genvar.name);
        self.evaluate(step.span, |this| {
            let (op, target, amount) = match &step.kind {
                ExprKind::Assign { op: None, target, value } if is_genvar(target) => {
                    return this.bits_as(value, &Type::INT);
                }
                ExprKind::Assign { op: Some(op), target, value } if is_genvar(target) => {
                    (*op, target, this.operand(value, None)?)
                }
                ExprKind::Step { increment, target, .. } if is_genvar(target) => {
                    (if *increment { BinaryOp::Add } else { BinaryOp::Sub }, target, this.one())
                }
                _ => {
                    return this.error(
                        step.span,
                        format!("this must give `{}` its next value", generate.genvar.name),
                    );
                }
            };
            let current = this.operand(target, None)?;
            let next = this.operate(op, current, amount, step.span)?;
            let next = this.finish_as(next, &Type::INT, step.span)?;
            this.bits(&next, step.span)
        })
    }
}
