//! Assertions, properties and sequences.

use std::sync::LazyLock;

use pest::pratt_parser::{Assoc, Op, PrattParser};

use super::{Builder, Pair, children, keyword};
use crate::ast::{
    Assertion, AssertionKind, Condition, Count, Direction, Expr, ExprKind, Ident, Number, Property,
    PropertyDeclaration, PropertyKind,
};
use crate::syntax::Rule;
use crate::{Diagnostic, Span};

/// Loosest first. `if (c)` is a prefix and `else` an infix just inside it, which keeps the list flat.
static PRECEDENCE: LazyLock<PrattParser<Rule>> = LazyLock::new(|| {
    PrattParser::new()
        .op(Op::prefix(Rule::event_control) | Op::prefix(Rule::disable_iff) | Op::prefix(Rule::other_prefix))
        .op(Op::prefix(Rule::property_if))
        .op(Op::infix(Rule::property_else, Assoc::Left))
        .op(Op::infix(Rule::implication, Assoc::Right))
        .op(Op::infix(Rule::other_infix, Assoc::Right))
        .op(Op::infix(Rule::property_or, Assoc::Left))
        .op(Op::infix(Rule::property_and, Assoc::Left))
        .op(Op::prefix(Rule::property_not))
        .op(Op::infix(Rule::throughout, Assoc::Right))
        .op(Op::infix(Rule::cycle_delay, Assoc::Left))
        .op(Op::prefix(Rule::leading_delay))
        .op(Op::postfix(Rule::repetition) | Op::postfix(Rule::other_repetition))
});

/// A property, and what follows an `else` after it while that still waits for its `if`.
struct Operand {
    property: Box<Property>,
    otherwise: Option<Box<Property>>,
}

impl Operand {
    fn new(kind: PropertyKind, span: Span) -> Self {
        Self { property: Property { kind, span }.into(), otherwise: None }
    }
}

impl Builder<'_> {
    pub(super) fn assertion(&self, pair: Pair, label: Option<Ident>) -> Assertion {
        let mut actions = children(pair);
        let head = actions.one();
        let span = self.span(&head);
        let kind = match keyword(&head) {
            "assert" => AssertionKind::Assert,
            "cover" => AssertionKind::Cover,
            _ => AssertionKind::Assume,
        };
        let restriction = (keyword(&head) == "restrict").then(|| self.unsupported_keyword(&head));
        let mut parts = children(head);
        let first = parts.one();
        let condition = match (restriction, first.as_rule()) {
            (Some(what), _) => {
                Condition::Concurrent(Property { kind: PropertyKind::Unsupported(what), span })
            }
            (_, Rule::property) => Condition::Concurrent(self.property(first)),
            (_, Rule::deferred) => Condition::Deferred(self.expr(parts.one())),
            _ => Condition::Immediate(self.expr(first)),
        };
        let (mut pass, mut fail) = (None, None);
        for action in actions {
            match action.as_rule() {
                Rule::fail_action => fail = Some(self.statement(children(action).one())),
                _ => pass = Some(self.statement(action)),
            }
        }
        Assertion { label, kind, condition, pass, fail, span }
    }

    pub(super) fn property_declaration(&self, pair: Pair) -> PropertyDeclaration {
        let mut parts = children(pair);
        let name = self.ident(parts.one());
        let ports = self.ports(parts.take_if(Rule::ports), Some(Direction::Input));
        let local = parts.take_all(Rule::variables).last();
        let mut body = self.property(parts.one());
        if let Some(local) = local {
            body.kind =
                PropertyKind::Unsupported(self.unsupported(&local, "a local variable in an assertion"));
        }
        self.check_end_label(Some(&name), &mut parts);
        PropertyDeclaration { name, ports, body }
    }

    fn property(&self, pair: Pair) -> Property {
        let span = self.span(&pair);
        let parts = children(pair);
        let built = self.nested(span, parts.len(), || {
            PRECEDENCE
                .map_primary(|pair| self.property_primary(pair))
                .map_prefix(|op, operand| self.property_prefix(op, operand))
                .map_postfix(|operand, op| {
                    let span = operand.property.span.to(self.span(&op));
                    let kind = match op.as_rule() {
                        Rule::repetition => PropertyKind::Repeat(self.complete(operand), self.count(op)),
                        _ => PropertyKind::Unsupported(self.unsupported_keyword(&op)),
                    };
                    Operand::new(kind, span)
                })
                .map_infix(|left, op, right| {
                    self.property_infix(self.complete(left), op, self.complete(right))
                })
                .parse(parts)
        });
        let kind = PropertyKind::Expr(Expr { kind: ExprKind::Last, span });
        Property { kind: built.map_or(kind, |operand| self.complete(operand).kind), span }
    }

    fn complete(&self, operand: Operand) -> Box<Property> {
        if let Some(otherwise) = operand.otherwise {
            let help = "put an inner `if ... else` in parentheses";
            self.fail(
                Diagnostic::error(otherwise.span, "this follows an `else` that has no `if`").help(help),
            );
        }
        operand.property
    }

    fn property_primary(&self, pair: Pair) -> Operand {
        let span = self.span(&pair);
        let kind = match pair.as_rule() {
            Rule::expr => PropertyKind::Expr(self.expr(pair)),
            Rule::property_group => {
                let mut parts = children(pair);
                match (parts.one(), parts.next()) {
                    (_, Some(item)) => {
                        PropertyKind::Unsupported(self.unsupported(&item, "a sequence match item"))
                    }
                    (inner, None) => self.property(inner).kind,
                }
            }
            _ => PropertyKind::Unsupported(self.unsupported_keyword(&pair)),
        };
        Operand::new(kind, span)
    }

    fn property_prefix(&self, op: Pair, operand: Operand) -> Operand {
        let span = self.span(&op).to(operand.otherwise.as_ref().unwrap_or(&operand.property).span);
        let kind = match op.as_rule() {
            Rule::property_if => PropertyKind::If {
                condition: self.expr(children(op).one()),
                then: operand.property,
                otherwise: operand.otherwise,
            },
            Rule::event_control => PropertyKind::Clocked(self.events(op), self.complete(operand)),
            Rule::disable_iff => {
                PropertyKind::DisableIff(self.expr(children(op).one()), self.complete(operand))
            }
            Rule::property_not => PropertyKind::Not(self.complete(operand)),
            Rule::leading_delay => PropertyKind::Delay {
                first: None,
                count: self.count(children(op).one()),
                second: self.complete(operand),
            },
            _ => PropertyKind::Unsupported(self.unsupported_keyword(&op)),
        };
        Operand::new(kind, span)
    }

    fn property_infix(&self, left: Box<Property>, op: Pair, right: Box<Property>) -> Operand {
        let span = left.span.to(right.span);
        let kind = match op.as_rule() {
            Rule::property_else => return Operand { property: left, otherwise: Some(right) },
            Rule::implication => PropertyKind::Implication {
                antecedent: left,
                next_cycle: keyword(&op) == "|=>",
                consequent: right,
            },
            Rule::cycle_delay => {
                PropertyKind::Delay { first: Some(left), count: self.count(op), second: right }
            }
            Rule::property_and => PropertyKind::And(left, right),
            Rule::property_or => PropertyKind::Or(left, right),
            Rule::throughout => PropertyKind::Throughout(left, right),
            _ => PropertyKind::Unsupported(self.unsupported_keyword(&op)),
        };
        Operand::new(kind, span)
    }

    /// The count of a delay or a repetition.
    fn count(&self, operator: Pair) -> Count {
        let pair = children(operator).one();
        match pair.as_rule() {
            Rule::any_count => {
                let span = self.span(&pair);
                let digits = if keyword(&pair) == "*" { "0" } else { "1" }.into();
                let min =
                    ExprKind::Number(Number { width: None, signed: true, based: false, radix: 10, digits });
                Count { min: Expr { kind: min, span }, max: Some(Expr { kind: ExprKind::Last, span }) }
            }
            Rule::count => {
                let mut bounds = children(pair);
                Count { min: self.expr(bounds.one()), max: bounds.next().map(|max| self.expr(max)) }
            }
            _ => Count { min: self.expr(pair), max: None },
        }
    }
}
