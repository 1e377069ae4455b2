//! Immediate assertions, and the report of a failed check.

use warptick_dsl::Span;
use warptick_dsl::ast::{self, AssertionKind, Condition, ExprKind};

use super::context::{Elaborator, Mode, Result};
use super::scope::address;
use super::value::Root;
use crate::ir::{self, Block, CoverKind, Stmt};

/// A failure shows the values of at most this many operands.
const MOST_SHOWN: usize = 8;

impl<'a> Elaborator<'a> {
    pub fn assertion_item(&mut self, assertion: &'a ast::Assertion) -> Result<()> {
        if matches!(assertion.condition, Condition::Concurrent(_)) {
            return self.assertion(assertion, false);
        }
        self.process(ir::Kind::Combinational, assertion.span, |this| {
            (this.at.frame.procedural, this.at.frame.timeless) = (true, Some("a deferred assertion"));
            this.assertion(assertion, true)
        })
    }

    pub fn assertion(&mut self, assertion: &'a ast::Assertion, procedural: bool) -> Result<()> {
        let scope = match &assertion.label {
            Some(label) => self
                .procedural_scope(address(assertion) + 1, Some(label), |table| table.add_actions(assertion)),
            None => self.at.scope,
        };
        self.in_scope(scope, |this| match &assertion.condition {
            Condition::Immediate(condition) | Condition::Deferred(condition) => {
                this.immediate_assertion(assertion, condition)
            }
            Condition::Concurrent(_) if !this.options.assertions || this.at.mode == Mode::Unevaluated => {
                Ok(())
            }
            Condition::Concurrent(property) => this.concurrent_assertion(assertion, property, procedural),
        })
    }

    fn immediate_assertion(&mut self, assertion: &'a ast::Assertion, condition: &'a ast::Expr) -> Result<()> {
        let holds = self.condition(condition)?;
        if !self.options.assertions {
            return Ok(());
        }
        let is_cover = assertion.kind == AssertionKind::Cover;
        let pass = self.block_of(|this| {
            if is_cover {
                this.cover(assertion.span, CoverKind::Statement);
            }
            assertion.pass.iter().for_each(|action| this.statement(action));
            Ok(())
        })?;
        let fail = match &assertion.fail {
            Some(action) => self.body(action, false),
            None if is_cover => Block::new(),
            None => self.block_of(|this| this.assertion_failure(assertion, &[condition]))?,
        };
        self.emit(Stmt::Check { holds, pass, fail, after_first_edge: false });
        Ok(())
    }

    /// Emits the report of an assertion that has no `else`.
    pub fn assertion_failure(
        &mut self,
        assertion: &'a ast::Assertion,
        booleans: &[&'a ast::Expr],
    ) -> Result<()> {
        let noun = if assertion.kind == AssertionKind::Assume { "assumption" } else { "assertion" };
        let label = assertion.label.as_ref().map_or(String::new(), |label| format!(" `{}`", label.name));
        self.fail_showing(&format!("{noun}{label} failed"), booleans, assertion.span)
    }

    /// Emits a failure that shows the variables in these expressions.
    pub fn fail_showing(&mut self, message: &str, exprs: &[&'a ast::Expr], span: Span) -> Result<()> {
        let mut shown = Vec::new();
        exprs.iter().for_each(|expr| self.gather_shown(expr, &mut shown));
        self.report_failure(message, &shown, span)
    }

    fn gather_shown(&mut self, expr: &'a ast::Expr, shown: &mut Vec<&'a ast::Expr>) {
        let inner: Vec<&ast::Expr> = match &expr.kind {
            _ if shown.len() >= MOST_SHOWN => return,
            ExprKind::Name(_)
            | ExprKind::Scoped(_)
            | ExprKind::Member(..)
            | ExprKind::Index(..)
            | ExprKind::Slice { .. } => {
                let writes = self.at.frame.writes;
                if let Ok((_, reference)) = self.capture(|this| this.reference(expr))
                    && !matches!(reference.root, Root::Bits(_))
                    && (reference.ty.is_numeric() || reference.ty == super::types::Type::STRING)
                    && self.at.frame.writes == writes
                    && shown.iter().all(|other| self.sources.text(other.span) != self.sources.text(expr.span))
                {
                    shown.push(expr);
                }
                return;
            }
            ExprKind::Unary(_, a) | ExprKind::Cast { value: a, .. } => vec![a],
            ExprKind::Binary(_, a, b) | ExprKind::Range(a, b) => vec![a, b],
            ExprKind::Conditional(a, b, c) => vec![a, b, c],
            ExprKind::Inside(a, parts) => [&**a].into_iter().chain(parts).collect(),
            ExprKind::Concat(parts) | ExprKind::Replicate(_, parts) => parts.iter().collect(),
            ExprKind::Call { arguments, .. } => {
                arguments.iter().flat_map(|argument| &argument.value).collect()
            }
            ExprKind::SystemCall { name, arguments } if !is_type_query(&name.name) => {
                arguments.iter().flatten().collect()
            }
            _ => return,
        };
        inner.into_iter().for_each(|expr| self.gather_shown(expr, shown));
    }
}

/// Whether a system function may take a type for its argument.
fn is_type_query(name: &str) -> bool {
    matches!(name, "$bits" | "$size" | "$left" | "$right" | "$low" | "$high" | "$increment" | "$typename")
        || name.ends_with("dimensions")
}
