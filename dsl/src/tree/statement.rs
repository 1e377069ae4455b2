//! Statements and timing controls.

use super::expression::assign;
use super::{Builder, Children, Pair, children, keyword};
use crate::ast::{
    Block, CaseArm, CaseKind, Check, Edge, Event, Expr, ExprKind, Ident, Item, ItemKind, Join, Port, Stmt,
    StmtKind, Timing,
};
use crate::syntax::Rule;
use crate::{Diagnostic, Span};

fn check(parts: &mut Children) -> Option<Check> {
    Some(match keyword(&parts.take_if(Rule::check)?) {
        "unique" => Check::Unique,
        "unique0" => Check::Unique0,
        _ => Check::Priority,
    })
}

impl Builder<'_> {
    pub(super) fn statement(&self, pair: Pair) -> Stmt {
        let span = self.span(&pair);
        Stmt {
            kind: self.nested(span, 0, || self.statement_kind(pair, None)).unwrap_or(StmtKind::Empty),
            span,
        }
    }

    fn body(&self, parts: &mut Children) -> Box<Stmt> {
        self.statement(parts.one()).into()
    }

    fn statement_kind(&self, pair: Pair, label: Option<Ident>) -> StmtKind {
        let (rule, word) = (pair.as_rule(), keyword(&pair));
        match rule {
            Rule::assertion => return StmtKind::Assertion(self.assertion(pair, label).into()),
            Rule::unsupported_statement => return StmtKind::Unsupported(self.unsupported_keyword(&pair)),
            Rule::block | Rule::fork => return self.block(children(pair), label),
            _ if label.is_some() => {
                let statements = vec![self.statement(pair)];
                return StmtKind::Block(Block { name: label, declarations: Vec::new(), statements });
            }
            _ => {}
        }
        let mut parts = children(pair);
        match rule {
            Rule::labelled => {
                let label = self.label(parts.next());
                self.statement_kind(parts.one(), label)
            }
            Rule::simple_statement => self.assignment(parts.one()),
            Rule::if_statement => {
                let check = check(&mut parts);
                let (arms, otherwise) = self.if_chain(parts, |body| self.statement(body));
                StmtKind::If { check, arms, otherwise: otherwise.map(Box::new) }
            }
            Rule::case_statement => self.case(parts),
            Rule::timed => StmtKind::Timed(self.timing(parts.one()), self.body(&mut parts)),
            Rule::for_loop => self.for_loop(parts),
            Rule::foreach_loop => StmtKind::Foreach {
                array: self.expr(parts.one()),
                variables: (parts.take_all(Rule::loop_variable))
                    .map(|variable| children(variable).next().map(|name| self.ident(name)))
                    .collect(),
                body: self.body(&mut parts),
            },
            Rule::guarded => {
                let kind = match word {
                    "while" => StmtKind::While,
                    "repeat" => StmtKind::Repeat,
                    _ => StmtKind::Wait,
                };
                kind(self.expr(parts.one()), self.body(&mut parts))
            }
            Rule::do_while => StmtKind::DoWhile(self.body(&mut parts), self.expr(parts.one())),
            Rule::forever => StmtKind::Forever(self.body(&mut parts)),
            Rule::jump => match word {
                "return" => StmtKind::Return(parts.next().map(|value| self.expr(value))),
                "break" => StmtKind::Break,
                "continue" => StmtKind::Continue,
                "wait" => StmtKind::WaitFork,
                _ => StmtKind::DisableFork,
            },
            Rule::disable => StmtKind::Disable(self.expr(parts.one())),
            Rule::trigger => StmtKind::Trigger { event: self.expr(parts.one()), non_blocking: word == "->>" },
            _ => StmtKind::Empty,
        }
    }

    /// Conditions with their bodies, and the body of the last `else`.
    pub(super) fn if_chain<T>(
        &self,
        mut parts: Children,
        body: impl Fn(Pair) -> T,
    ) -> (Vec<(Expr, T)>, Option<T>) {
        let mut arms = Vec::new();
        while let Some(condition) = parts.take_if(Rule::expr) {
            arms.push((self.expr(condition), body(parts.one())));
        }
        (arms, parts.next().map(body))
    }

    /// The labels and body of each arm.
    pub(super) fn case_arms<T>(&self, arms: Children, body: impl Fn(Pair) -> T) -> Vec<(Vec<Expr>, T)> {
        let mut default: Option<Span> = None;
        let arms = arms.map(children).map(|mut parts| {
            let labels = parts.one();
            let span = self.span(&labels);
            if keyword(&labels) == "default"
                && let Some(first) = default.replace(span)
            {
                self.fail(
                    Diagnostic::error(span, "this `case` has a second `default`").label(first, "the first"),
                );
            }
            (self.exprs(children(labels)), body(parts.one()))
        });
        arms.collect()
    }

    fn case(&self, mut parts: Children) -> StmtKind {
        let check = check(&mut parts);
        let word = keyword(&parts.one());
        let subject = self.expr(parts.one());
        let kind = match (word, parts.take_if(Rule::case_inside)) {
            (_, Some(_)) => CaseKind::Inside,
            ("casez", _) => CaseKind::Casez,
            ("casex", _) => CaseKind::Casex,
            _ => CaseKind::Case,
        };
        let arms = self.case_arms(parts, |body| self.statement(body));
        let arms = arms.into_iter().map(|(labels, body)| CaseArm { labels, body }).collect();
        StmtKind::Case { check, kind, subject, arms }
    }

    fn for_loop(&self, mut parts: Children) -> StmtKind {
        let effects = |list: Pair| children(list).map(|effect| self.effect(effect)).collect();
        let mut header = children(parts.one());
        let declare = |pair| Item { span: self.span(&pair), kind: ItemKind::Variables(self.variables(pair)) };
        StmtKind::For {
            declarations: header.take_all(Rule::for_variables).map(declare).collect(),
            init: header.next().map_or_else(Vec::new, effects),
            condition: parts.take_if(Rule::expr).map(|condition| self.expr(condition)),
            step: effects(parts.one()),
            body: self.body(&mut parts),
        }
    }

    fn block(&self, mut parts: Children, label: Option<Ident>) -> StmtKind {
        let name = self.block_name(label, &mut parts);
        let block = Block { name, ..self.block_items(parts.one(), None) };
        let join = parts.take_if(Rule::join).map(|join| keyword(&join));
        self.check_end_label(block.name.as_ref(), &mut parts);
        match join {
            None => StmtKind::Block(block),
            Some("join") => StmtKind::Fork(block, Join::All),
            Some("join_any") => StmtKind::Fork(block, Join::Any),
            Some(_) => StmtKind::Fork(block, Join::None),
        }
    }

    /// Port declarations are allowed where there are `ports` to add them to.
    pub(super) fn block_items(&self, pair: Pair, mut ports: Option<&mut Vec<Port>>) -> Block {
        let mut block = Block::default();
        for part in children(pair) {
            let error = |message: &str| Diagnostic::error(self.span(&part), message);
            match (part.as_rule(), &mut ports) {
                (Rule::port_declaration, Some(ports)) => ports.extend(self.port_declaration(part)),
                (Rule::port_declaration, None) => self.fail(error("a port cannot be declared in a block")),
                (Rule::empty, _) if block.statements.is_empty() => {}
                (
                    Rule::variables
                    | Rule::parameters
                    | Rule::forward_typedef
                    | Rule::typedef
                    | Rule::imports
                    | Rule::let_declaration,
                    _,
                ) => {
                    if let Some(first) = block.statements.first() {
                        self.fail(
                            error("a declaration cannot follow a statement")
                                .label(first.span, "the block's first statement")
                                .help("move it to the start of the block, or open a new `begin ... end`"),
                        );
                    }
                    self.item(part, &mut block.declarations);
                }
                _ => block.statements.push(self.statement(part)),
            }
        }
        block
    }

    fn assignment(&self, pair: Pair) -> StmtKind {
        let mut parts = children(pair);
        let target = self.expr(parts.one());
        let Some(operator) = parts.next() else { return StmtKind::Expr(self.call_or_step(target)) };
        let timing = (parts.len() == 2).then(|| Box::new(self.timing(parts.one())));
        let value = self.expr(parts.one());
        match (keyword(&operator), timing) {
            ("<=", timing) => StmtKind::NonBlocking { target, timing, value },
            (operator, None) => StmtKind::Expr(assign(target, operator, value)),
            ("=", Some(timing)) => StmtKind::DelayedAssign { target, timing, value },
            (other, Some(_)) => {
                self.fail(Diagnostic::error(self.span(&operator), format!("`{other}` cannot have a delay")));
                StmtKind::Empty
            }
        }
    }

    /// An expression that stands alone. A bare name is a call without arguments.
    fn call_or_step(&self, expr: Expr) -> Expr {
        match expr.kind {
            ExprKind::Name(_) | ExprKind::Scoped(_) | ExprKind::Member(..) => {
                return Expr {
                    span: expr.span,
                    kind: ExprKind::Call { callee: expr.into(), arguments: Vec::new() },
                };
            }
            ExprKind::Call { .. }
            | ExprKind::SystemCall { .. }
            | ExprKind::Step { .. }
            | ExprKind::Cast { .. }
            | ExprKind::With(..)
            | ExprKind::Unsupported(_) => {}
            _ => self.fail(Diagnostic::error(expr.span, "expected an assignment or a call, found a value")),
        }
        expr
    }

    /// A part of a loop's header: a blocking assignment, a step or a call.
    pub(super) fn effect(&self, pair: Pair) -> Expr {
        let span = self.span(&pair);
        match self.assignment(pair) {
            StmtKind::Expr(expr) => expr,
            _ => {
                self.fail(Diagnostic::error(span, "a loop's header needs a plain `=` assignment"));
                Expr { kind: ExprKind::Last, span }
            }
        }
    }

    pub(super) fn delay(&self, pair: Pair) -> Expr {
        let mut values = children(pair.clone());
        let first = values.one();
        if values.all(|other| self.text(&other) == self.text(&first)) {
            return self.expr(first);
        }
        let unsupported = self.unsupported(&pair, "a delay that differs between rise and fall");
        Expr { span: unsupported.span, kind: ExprKind::Unsupported(unsupported) }
    }

    fn timing(&self, pair: Pair) -> Timing {
        match (pair.as_rule(), pair.as_str()) {
            (Rule::delay, _) => Timing::Delay(self.delay(pair)),
            (Rule::repeat_timing, _) => {
                let mut parts = children(pair);
                Timing::Repeat(self.expr(parts.one()), self.events(parts.one()))
            }
            (_, "@ * " | "@ ( * ) ") => Timing::Implicit,
            _ => Timing::Events(self.events(pair)),
        }
    }

    pub(super) fn events(&self, control: Pair) -> Vec<Event> {
        let event = |pair: Pair| {
            if pair.as_rule() == Rule::star {
                self.fail(Diagnostic::error(self.span(&pair), "expected an event, found `*`"));
            }
            if pair.as_rule() != Rule::event {
                return Event { edge: None, value: self.expr(pair), iff: None };
            }
            let mut parts = children(pair);
            let edge = parts.take_if(Rule::edge).map(|edge| match keyword(&edge) {
                "posedge" => Edge::Posedge,
                "negedge" => Edge::Negedge,
                _ => Edge::Both,
            });
            Event { edge, value: self.expr(parts.one()), iff: parts.next().map(|guard| self.expr(guard)) }
        };
        children(control).map(event).collect()
    }
}
