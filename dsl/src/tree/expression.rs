//! Expressions: a flat list of operands and operators becomes a tree by precedence.

use std::sync::LazyLock;

use pest::pratt_parser::{Assoc, Op, PrattParser};

use super::{Builder, Children, Pair, children, keyword};
use crate::ast::{Argument, BinaryOp, Expr, ExprKind, Ident, Pattern, SliceKind, UnaryOp, Unsupported};
use crate::syntax::Rule;
use crate::{Diagnostic, Span, literal};

/// Loosest first.
static PRECEDENCE: LazyLock<PrattParser<Rule>> = LazyLock::new(|| {
    let left = |rule| Op::infix(rule, Assoc::Left);
    let suffixes = [Rule::member, Rule::arguments, Rule::scope, Rule::cast, Rule::step, Rule::with];
    PrattParser::new()
        .op(Op::postfix(Rule::dist))
        .op(Op::infix(Rule::implies, Assoc::Right))
        .op(Op::infix(Rule::conditional, Assoc::Right))
        .op(left(Rule::logical_or))
        .op(left(Rule::logical_and))
        .op(left(Rule::bit_or))
        .op(left(Rule::bit_xor))
        .op(left(Rule::bit_and))
        .op(left(Rule::equality))
        .op(left(Rule::relation) | Op::postfix(Rule::inside))
        .op(left(Rule::shift))
        .op(left(Rule::sum))
        .op(left(Rule::product))
        .op(left(Rule::power))
        .op(Op::prefix(Rule::unary))
        .op(suffixes.into_iter().fold(Op::postfix(Rule::select), |ops, rule| ops | Op::postfix(rule)))
});

fn binary_operator(spelling: &str) -> BinaryOp {
    match spelling {
        "+" => BinaryOp::Add,
        "-" => BinaryOp::Sub,
        "*" => BinaryOp::Mul,
        "/" => BinaryOp::Div,
        "%" => BinaryOp::Rem,
        "**" => BinaryOp::Pow,
        "&" => BinaryOp::And,
        "|" => BinaryOp::Or,
        "^" => BinaryOp::Xor,
        "~^" | "^~" => BinaryOp::Xnor,
        "<<" | "<<<" => BinaryOp::Shl,
        ">>" => BinaryOp::Shr,
        ">>>" => BinaryOp::ArithShr,
        "<" => BinaryOp::Lt,
        "<=" => BinaryOp::Le,
        ">" => BinaryOp::Gt,
        ">=" => BinaryOp::Ge,
        "==" => BinaryOp::Eq,
        "!=" => BinaryOp::Ne,
        "===" => BinaryOp::CaseEq,
        "!==" => BinaryOp::CaseNe,
        "==?" => BinaryOp::WildEq,
        "!=?" => BinaryOp::WildNe,
        "&&" => BinaryOp::LogicalAnd,
        "||" => BinaryOp::LogicalOr,
        "->" => BinaryOp::Implies,
        "<->" => BinaryOp::Equivalent,
        other => unreachable!("the grammar has no operator `{other}`"),
    }
}

/// `target = value` or `target op= value`
pub(super) fn assign(target: Expr, operator: &str, value: Expr) -> Expr {
    let op = operator.strip_suffix('=').filter(|op| !op.is_empty()).map(binary_operator);
    Expr {
        span: target.span.to(value.span),
        kind: ExprKind::Assign { op, target: target.into(), value: value.into() },
    }
}

pub(super) fn name(ident: Ident) -> Expr {
    Expr { kind: ExprKind::Name(ident.name), span: ident.span }
}

impl Builder<'_> {
    /// Builds any rule that is a list of operands and operators, or one operand.
    pub(super) fn expr(&self, pair: Pair) -> Expr {
        if !matches!(
            pair.as_rule(),
            Rule::expr | Rule::target | Rule::path | Rule::foreach_array | Rule::member_type
        ) {
            return self.primary(pair);
        }
        let span = self.span(&pair);
        let mut parts = children(pair);
        // About half the parts are operands.
        let operators = parts.len() / 2;
        let built = self.nested(span, operators, || match parts.len() {
            1 => self.primary(parts.one()),
            _ => self.by_precedence(parts),
        });
        built.unwrap_or(Expr { kind: ExprKind::Last, span })
    }

    pub(super) fn exprs(&self, parts: Children) -> Vec<Expr> {
        parts.map(|part| self.expr(part)).collect()
    }

    fn boxed(&self, pair: Pair) -> Box<Expr> {
        self.expr(pair).into()
    }

    fn by_precedence(&self, parts: Children) -> Expr {
        // An operand's extent includes its parentheses, though its own span does not.
        let node = |kind, span| (Expr { kind, span }, span);
        let (expr, _) = PRECEDENCE
            .map_primary(|pair| {
                let extent = self.span(&pair);
                (self.primary(pair), extent)
            })
            .map_prefix(|op, (operand, extent)| node(unary(keyword(&op), operand), self.span(&op).to(extent)))
            .map_postfix(|(operand, extent), op| {
                let span = extent.to(self.span(&op));
                node(self.suffix(operand, op), span)
            })
            .map_infix(|(left, start), op, (right, end)| {
                let kind = match op.as_rule() {
                    Rule::conditional => {
                        ExprKind::Conditional(left.into(), self.boxed(children(op).one()), right.into())
                    }
                    _ => ExprKind::Binary(binary_operator(keyword(&op)), left.into(), right.into()),
                };
                node(kind, start.to(end))
            })
            .parse(parts);
        expr
    }

    fn primary(&self, pair: Pair) -> Expr {
        let span = self.span(&pair);
        let kind = match pair.as_rule() {
            Rule::name => return name(self.ident(pair)),
            Rule::group | Rule::typical => return self.group(children(pair)),
            Rule::number if self.text(&pair) == "1step" => {
                ExprKind::Unsupported(self.unsupported(&pair, "`1step`"))
            }
            Rule::number => literal::number(self.text(&pair)).unwrap_or_else(|message| {
                self.fail(Diagnostic::error(span, message));
                ExprKind::Last
            }),
            Rule::string => ExprKind::String(literal::string(self.text(&pair))),
            Rule::system_name => ExprKind::SystemCall { name: self.ident(pair), arguments: Vec::new() },
            Rule::last => ExprKind::Last,
            Rule::keyword_type => ExprKind::Type(self.data_type(pair).into()),
            Rule::braces => self.braces(pair),
            Rule::pattern => ExprKind::Pattern(self.pattern(pair)),
            Rule::range => {
                let mut parts = children(pair);
                ExprKind::Range(self.boxed(parts.one()), self.boxed(parts.one()))
            }
            Rule::stream => {
                let reverse = pair.as_str().starts_with("{ <<");
                let mut parts = children(pair);
                let slice = parts.take_if(Rule::expr).map(|slice| self.boxed(slice));
                ExprKind::Stream { reverse, slice, parts: self.listed(parts.one()) }
            }
            Rule::sign_cast => {
                let word = keyword(&pair);
                let value = self.expr(children(pair).one());
                match word {
                    "const" => return value,
                    _ => ExprKind::SystemCall {
                        name: Ident { name: format!("${word}"), span },
                        arguments: vec![Some(value)],
                    },
                }
            }
            Rule::new_array => ExprKind::NewArray { size: self.boxed(children(pair).one()), init: None },
            Rule::event_argument => ExprKind::Events(
                self.events(children(pair.clone()).take_if(Rule::event_control).unwrap_or(pair)),
            ),
            _ => ExprKind::Unsupported(self.unsupported_keyword(&pair)),
        };
        Expr { kind, span }
    }

    /// `(a)`, `(a = b)`, or `(min:typical:max)`, which is its typical value.
    fn group(&self, mut parts: Children) -> Expr {
        let first = parts.one();
        match parts.next() {
            None => self.expr(first),
            Some(op) if op.as_rule() == Rule::assign_operator => {
                assign(self.expr(first), keyword(&op), self.expr(parts.one()))
            }
            Some(typical) => self.expr(typical),
        }
    }

    fn braces(&self, pair: Pair) -> ExprKind {
        let mut parts = children(pair);
        let Some(first) = parts.next().map(|first| self.expr(first)) else {
            return ExprKind::Concat(Vec::new());
        };
        match parts.take_if(Rule::braces) {
            Some(repeated) => ExprKind::Replicate(first.into(), self.listed(repeated)),
            None => ExprKind::Concat([first].into_iter().chain(parts.map(|part| self.expr(part))).collect()),
        }
    }

    /// The operands in the inner braces of a replication or a stream.
    fn listed(&self, braces: Pair) -> Vec<Expr> {
        let span = self.span(&braces);
        match self.nested(span, 0, || self.braces(braces)) {
            Some(ExprKind::Concat(parts)) => parts,
            other => other.map(|kind| Expr { kind, span }).into_iter().collect(),
        }
    }

    fn pattern(&self, pair: Pair) -> Pattern {
        let span = self.span(&pair);
        let items = children(pair);
        let count = items.len();
        let (mut positional, mut keyed) = (Vec::new(), Vec::new());
        for mut parts in items.map(children) {
            let key = Some(parts.one()).filter(|key| key.as_rule() == Rule::expr).map(|key| self.expr(key));
            match (key, parts.next()) {
                (key, Some(value)) if value.as_rule() == Rule::expr => keyed.push((key, self.expr(value))),
                (Some(times), Some(braces)) if count == 1 => {
                    return Pattern::Replicated(times.into(), self.listed(braces));
                }
                (value, None) => positional.extend(value),
                _ => {}
            }
        }
        if positional.len() == count {
            return Pattern::Positional(positional);
        }
        if keyed.len() != count {
            self.fail(Diagnostic::error(span, "a pattern cannot mix keys, positions and replication"));
        }
        Pattern::Keyed(keyed)
    }

    fn suffix(&self, base: Expr, pair: Pair) -> ExprKind {
        let (rule, word, span) = (pair.as_rule(), keyword(&pair), self.span(&pair));
        let unsupported = |what: &str| ExprKind::Unsupported(Unsupported { what: what.into(), span });
        if rule == Rule::arguments {
            return self.call(base, self.arguments(pair, None));
        }
        let mut parts = children(pair);
        match rule {
            Rule::select => {
                let left = self.boxed(parts.one());
                let kind = match parts.next().map(|operator| keyword(&operator)) {
                    None => return ExprKind::Index(base.into(), left),
                    Some("+:") => SliceKind::Up,
                    Some("-:") => SliceKind::Down,
                    Some(_) => SliceKind::Range,
                };
                ExprKind::Slice { base: base.into(), kind, left, right: self.boxed(parts.one()) }
            }
            Rule::member => ExprKind::Member(base.into(), self.ident(parts.one())),
            Rule::scope => match (base.kind, parts.take_if(Rule::name)) {
                (ExprKind::Name(name), Some(member)) => {
                    self.refer(base.span);
                    ExprKind::Scoped((Ident { name, span: base.span }, self.ident(member)).into())
                }
                _ => unsupported("a class scope"),
            },
            Rule::cast => ExprKind::Cast { target: base.into(), value: self.boxed(parts.one()) },
            Rule::step => ExprKind::Step { increment: word == "++", prefix: false, target: base.into() },
            Rule::inside => ExprKind::Inside(base.into(), self.exprs(parts)),
            Rule::with => match parts.next() {
                Some(group) if group.as_rule() == Rule::group => {
                    ExprKind::With(base.into(), self.boxed(group))
                }
                Some(_) => unsupported("`with` in a stream"),
                None => unsupported("a constraint"),
            },
            _ => unsupported("a constraint (`dist`)"),
        }
    }

    fn call(&self, callee: Expr, mut arguments: Vec<Argument>) -> ExprKind {
        match callee.kind {
            ExprKind::SystemCall { name, .. } if name.span == callee.span => {
                if let Some(named) = arguments.iter().find(|argument| argument.name.is_some()) {
                    self.fail(Diagnostic::error(
                        named.span,
                        format!("`{}` takes no named arguments", name.name),
                    ));
                }
                ExprKind::SystemCall {
                    name,
                    arguments: arguments.into_iter().map(|argument| argument.value).collect(),
                }
            }
            ExprKind::NewArray { size, init: None } if arguments.len() == 1 => {
                ExprKind::NewArray { size, init: arguments.remove(0).value.map(Box::new) }
            }
            ExprKind::Unsupported(_) => callee.kind,
            ExprKind::Name(_) | ExprKind::Scoped(_) | ExprKind::Member(..) => {
                ExprKind::Call { callee: callee.into(), arguments }
            }
            _ => {
                let help = "an operator or a `;` may be missing after this";
                self.fail(Diagnostic::error(callee.span, "only a function or task can be called").help(help));
                callee.kind
            }
        }
    }

    /// A list in parentheses. `.*` is allowed where there is a `wildcard` to note it in.
    pub(super) fn arguments(&self, pair: Pair, mut wildcard: Option<&mut Option<Span>>) -> Vec<Argument> {
        if pair.as_str() == "( ) " {
            return Vec::new();
        }
        let mut arguments = Vec::new();
        for argument in children(pair) {
            let span = self.span(&argument);
            let mut parts = children(argument);
            if parts.take_if(Rule::star).is_some() {
                match &mut wildcard {
                    Some(wildcard) => **wildcard = Some(span),
                    None => {
                        self.fail(Diagnostic::error(span, "`.*` can only connect the ports of an instance"))
                    }
                }
                continue;
            }
            let formal = parts.take_if(Rule::name).map(|formal| self.ident(formal));
            let value = match (&formal, parts.next()) {
                (Some(formal), None) => Some(name(formal.clone())),
                (Some(_), Some(connected)) => children(connected).next().map(|value| self.expr(value)),
                (None, value) => value.map(|value| self.expr(value)),
            };
            arguments.push(Argument { name: formal, value, span });
        }
        arguments
    }
}

fn unary(spelling: &str, operand: Expr) -> ExprKind {
    let op = match spelling {
        "++" | "--" => {
            return ExprKind::Step { increment: spelling == "++", prefix: true, target: operand.into() };
        }
        "+" => UnaryOp::Plus,
        "-" => UnaryOp::Negate,
        "!" => UnaryOp::LogicalNot,
        "~" => UnaryOp::Not,
        "&" => UnaryOp::And,
        "~&" => UnaryOp::Nand,
        "|" => UnaryOp::Or,
        "~|" => UnaryOp::Nor,
        "^" => UnaryOp::Xor,
        _ => UnaryOp::Xnor,
    };
    ExprKind::Unary(op, operand.into())
}
