//! `if`, the `case` family and `inside`, with the checks of `unique` and `priority`.

use rustc_hash::FxHashSet;
use warptick_dsl::Span;
use warptick_dsl::ast::{self, BinaryOp, CaseKind, Check, ExprKind};

use super::context::{Elaborator, Result};
use super::operators::{Operand, Wild, common_type};
use super::types::Type;
use crate::ir::{Binary, Block, CoverKind, Expr, ExprId, Stmt, Unary};

/// A longer chain of tests is laid out flat, so that the IR stays shallow.
const DEEPEST_CHAIN: usize = 48;

pub struct CaseTests {
    /// For each arm, what must run before its test, and the test. That of `default` is 0.
    pub arms: Vec<(Block, ExprId)>,
    /// The subject and each arm's numbers, if all labels are plain constants.
    switch: Option<(ExprId, Vec<Vec<u64>>)>,
}

/// A member of the set of `inside`, or a label of a `case`.
enum Label {
    One(Operand),
    /// An absent bound is `$`.
    Range([Option<Operand>; 2]),
}

impl Label {
    fn operands(&self) -> impl Iterator<Item = &Operand> {
        let (one, range) = match self {
            Label::One(operand) => (Some(operand), &[][..]),
            Label::Range(bounds) => (None, &bounds[..]),
        };
        one.into_iter().chain(range.iter().flatten())
    }
}

impl<'a> Elaborator<'a> {
    fn label(&mut self, expr: &'a ast::Expr, subject: &Type) -> Result<Label> {
        let ExprKind::Range(low, high) = &expr.kind else {
            let hint = matches!(expr.kind, ExprKind::Pattern(_)).then_some(subject);
            return Ok(Label::One(self.with_wildcards(|this| this.operand(expr, hint))?));
        };
        let mut bound = |bound: &'a ast::Expr| {
            (bound.kind != ExprKind::Last).then(|| self.operand(bound, None)).transpose()
        };
        Ok(Label::Range([bound(low)?, bound(high)?]))
    }

    /// One bit: whether the subject matches a label. `context` sizes both, if all are numbers.
    fn label_test(
        &mut self,
        subject: &Operand,
        label: &Label,
        context: Option<&Type>,
        kind: CaseKind,
        span: Span,
    ) -> Result<ExprId> {
        let wild = match kind {
            CaseKind::Case => Wild::Nothing,
            CaseKind::Casez => Wild::Z,
            CaseKind::Casex | CaseKind::Inside => Wild::XAndZ,
        };
        match (label, context) {
            (Label::One(label), Some(context)) => Ok(self.matches(subject, label, context, wild)),
            (Label::One(set), None)
                if kind == CaseKind::Inside
                    && set.ty.element().is_some()
                    && !set.ty.is_equivalent(&subject.ty)
                    && set.ty != Type::STRING =>
            {
                self.is_among(subject, set.clone(), span)
            }
            (Label::One(label), None) => self.compare(
                if kind == CaseKind::Inside { BinaryOp::WildEq } else { BinaryOp::Eq },
                subject.clone(),
                label.clone(),
                span,
            ),
            (Label::Range(bounds), _) => {
                let mut within = self.number(1, 1);
                for (bound, op) in bounds.iter().zip([BinaryOp::Ge, BinaryOp::Le]) {
                    if let Some(bound) = bound {
                        let holds = self.compare(op, subject.clone(), bound.clone(), span)?;
                        within = self.both(within, holds);
                    }
                }
                Ok(within)
            }
        }
    }

    /// Whether the subject equals some element of an unpacked array.
    fn is_among(&mut self, subject: &Operand, set: Operand, span: Span) -> Result<ExprId> {
        let (set, mut found) = (self.finish(set), self.number(0, 1));
        if !set.ty.is_object() {
            for item in self.items(set, span)? {
                let here =
                    self.label_test(subject, &Label::One(item.into()), None, CaseKind::Inside, span)?;
                found = self.either(found, here);
            }
            return Ok(found);
        }
        let (var, set) = (self.code().temporary(1), self.refer(set, span)?);
        self.emit(Stmt::set(var, found));
        found = self.code().read(var);
        self.object_foreach(set, span, &mut |this, _, element| {
            let element = this.read(&element)?;
            let here = this.label_test(subject, &Label::One(element.into()), None, CaseKind::Inside, span)?;
            let either = this.either(found, here);
            this.emit(Stmt::set(var, either));
            Ok(())
        })?;
        Ok(found)
    }

    pub fn inside(&mut self, subject: &'a ast::Expr, set: &'a [ast::Expr]) -> Result<ExprId> {
        let (subject, mut found) = (self.operand(subject, None)?, self.number(0, 1));
        for member in set {
            let label = self.label(member, &subject.ty)?;
            let here = self.label_test(&subject, &label, None, CaseKind::Inside, member.span)?;
            found = self.either(found, here);
        }
        Ok(found)
    }

    pub fn case_tests(
        &mut self,
        subject: &'a ast::Expr,
        arms: &[&'a [ast::Expr]],
        kind: CaseKind,
    ) -> Result<CaseTests> {
        let span = subject.span;
        let subject = self.with_wildcards(|this| this.operand(subject, None))?;
        let mut bound = Vec::new();
        for labels in arms {
            bound.push(self.capture(|this| {
                labels.iter().map(|label| this.label(label, &subject.ty)).collect::<Result<Vec<_>>>()
            })?);
        }
        let context =
            (bound.iter().flat_map(|(_, labels)| labels).flat_map(Label::operands).chain([&subject]))
                .try_fold(subject.ty.clone(), |ty, it| it.ty.is_numeric().then(|| common_type(&ty, &it.ty)));
        let switch = context.as_ref().and_then(|context| self.switch(&subject, &bound, context));
        // `case inside` sizes each label on its own, as `inside` does.
        let (context, mut tests) = (context.filter(|_| kind != CaseKind::Inside), Vec::new());
        for (mut setup, labels) in bound.into_iter().filter(|_| switch.is_none()) {
            let (more, test) = self.capture(|this| {
                labels.iter().try_fold(this.number(0, 1), |any, label| {
                    let here = this.label_test(&subject, label, context.as_ref(), kind, span)?;
                    Ok(this.either(any, here))
                })
            })?;
            setup.extend(more);
            tests.push((setup, test));
        }
        Ok(CaseTests { arms: tests, switch })
    }

    fn switch(
        &mut self,
        subject: &Operand,
        arms: &[(Block, Vec<Label>)],
        context: &Type,
    ) -> Option<(ExprId, Vec<Vec<u64>>)> {
        let uniform = arms
            .iter()
            .flat_map(|(_, labels)| labels)
            .flat_map(Label::operands)
            .all(|it| it.ty.signed == subject.ty.signed);
        if context.is_real()
            || context.width > 64
            || self.holes(subject, context).is_some()
            || subject.ty.signed && !uniform
        {
            return None;
        }
        let (mut value, mut seen, mut numbers) =
            (self.lower(subject, context), FxHashSet::default(), Vec::new());
        if let Expr::Unary(Unary::ZeroExtend, narrow) = self.exprs()[value] {
            value = narrow;
        }
        let most = crate::eval::low_mask(self.width(value));
        for (setup, labels) in arms {
            let mut own = Vec::new();
            for label in labels {
                let Label::One(label) = label else { return None };
                let number = self.lower(label, context);
                let number = self
                    .as_u64(number)
                    .filter(|_| setup.is_empty() && self.holes(label, context).is_none())?;
                match number <= most && !own.contains(&number) {
                    true if !seen.insert(number) => return None,
                    true => own.push(number),
                    false => {}
                }
            }
            numbers.push(own);
        }
        self.as_const(value).is_none().then_some((value, numbers))
    }

    /// The body of one way out of a choice.
    fn arm(&mut self, body: Option<&'a ast::Stmt>, dead: bool, number: usize, span: Span) -> Result<Block> {
        self.block_of(|this| {
            this.unless_dead(dead, |this| {
                this.cover(span, CoverKind::Branch(number as u32));
                body.into_iter().for_each(|body| this.statement(body));
            });
            Ok(())
        })
    }

    pub fn case_statement(
        &mut self,
        check: Option<Check>,
        kind: CaseKind,
        subject: &'a ast::Expr,
        arms: &'a [ast::CaseArm],
        span: Span,
    ) -> Result<()> {
        let labels: Vec<_> = arms.iter().map(|arm| &arm.labels[..]).collect();
        let tests = self.case_tests(subject, &labels, kind)?;
        let default = arms.iter().find(|arm| arm.labels.is_empty()).map(|arm| &arm.body);
        let operands: Vec<_> = [subject].into_iter().chain(labels.iter().copied().flatten()).collect();
        let choice = Choice {
            check: check.filter(|_| self.options.assertions),
            keyword: "case",
            operands: &operands,
            span,
        };
        let Some((value, numbers)) = tests.switch else {
            let ways = tests.arms.into_iter().zip(arms).filter(|(_, arm)| !arm.labels.is_empty());
            return self.chain(
                ways.map(|((setup, test), arm)| (setup, test, &arm.body)).collect(),
                default,
                choice,
            );
        };
        let mut ways = Vec::new();
        for (numbers, arm) in numbers.into_iter().zip(arms).filter(|(_, arm)| !arm.labels.is_empty()) {
            ways.push((numbers.clone(), self.arm(Some(&arm.body), numbers.is_empty(), ways.len(), span)?));
        }
        let complete =
            ways.iter().map(|(numbers, _)| numbers.len() as u128).sum::<u128>() == 1 << self.width(value);
        let default = self.last_arm(default, complete, ways.len(), choice)?;
        ways.retain(|(numbers, _)| !numbers.is_empty());
        self.emit(Stmt::Switch { value, arms: ways, default });
        Ok(())
    }

    pub fn if_statement(
        &mut self,
        check: Option<Check>,
        arms: &'a [(ast::Expr, ast::Stmt)],
        otherwise: Option<&'a ast::Stmt>,
        span: Span,
    ) -> Result<()> {
        let (mut ways, mut decided) = (Vec::new(), false);
        for (condition, body) in arms {
            let tested = self.capture(|this| this.unless_dead(decided, |this| this.condition(condition)));
            // After an error, the arms are still worth checking.
            let (setup, test) = tested.unwrap_or_else(|_| {
                self.failures += 1;
                (Block::new(), self.number(0, 1))
            });
            decided |= self.as_u64(test) == Some(1) && check.is_none();
            ways.push((setup, test, body));
        }
        let check = check.filter(|_| self.options.assertions);
        let operands: Vec<_> =
            arms.iter().filter(|_| check.is_some()).map(|(condition, _)| condition).collect();
        self.chain(ways, otherwise, Choice { check, keyword: "if", operands: &operands, span })
    }

    /// Runs the body of the first way whose test holds.
    fn chain(
        &mut self,
        mut ways: Vec<(Block, ExprId, &'a ast::Stmt)>,
        otherwise: Option<&'a ast::Stmt>,
        choice: Choice<'_, 'a>,
    ) -> Result<()> {
        if matches!(choice.check, Some(Check::Unique | Check::Unique0)) && ways.len() > 1 {
            ways.iter_mut().for_each(|(setup, ..)| self.at.out.append(setup));
            let tests = self.exprs().concat(&ways.iter().map(|way| way.1).collect::<Vec<_>>());
            let count = self.exprs().add(Expr::Unary(Unary::CountOnes, tests), 32);
            let holds = self.exprs().with_number(Binary::Le, count, 1);
            self.choice_check(holds, "more than one", choice)?;
        }
        let (mut built, mut decided, count) = (Vec::new(), false, ways.len());
        for (number, (setup, test, body)) in ways.into_iter().enumerate() {
            let body = self.arm(Some(body), decided || self.as_u64(test) == Some(0), number, choice.span)?;
            if !decided {
                built.push((setup, test, body));
            }
            decided |= self.as_u64(test) == Some(1);
        }
        let mut rest = self.last_arm(otherwise, decided, count, choice)?;
        if built.len() > DEEPEST_CHAIN {
            let done = self.code().label();
            return self.labelled(done, |this| {
                for (setup, test, mut body) in built {
                    body.push(this.go_to(done));
                    this.at.out.extend(setup);
                    this.branch(test, body, Block::new());
                }
                this.at.out.extend(rest);
                Ok(())
            });
        }
        for (setup, test, body) in built.into_iter().rev() {
            let outer = std::mem::replace(&mut self.at.out, setup);
            self.branch(test, body, rest);
            rest = std::mem::replace(&mut self.at.out, outer);
        }
        self.at.out.extend(rest);
        Ok(())
    }

    /// The `default` or last `else`, or the check that stands in its place.
    fn last_arm(
        &mut self,
        body: Option<&'a ast::Stmt>,
        dead: bool,
        number: usize,
        choice: Choice<'_, 'a>,
    ) -> Result<Block> {
        if body.is_some() || dead || matches!(choice.check, None | Some(Check::Unique0)) {
            return self.arm(body, dead, number, choice.span);
        }
        let never = self.number(0, 1);
        self.block_of(|this| this.choice_check(never, "no", choice))
    }

    fn choice_check(&mut self, holds: ExprId, how_many: &str, choice: Choice<'_, 'a>) -> Result<()> {
        if self.as_u64(holds) == Some(1) {
            return Ok(());
        }
        let qualifier = match choice.check {
            Some(Check::Priority) => "priority",
            Some(Check::Unique0) => "unique0",
            _ => "unique",
        };
        let message = format!("{how_many} branch of this `{qualifier} {}` applies", choice.keyword);
        let fail = self.block_of(|this| this.fail_showing(&message, choice.operands, choice.span))?;
        self.emit(Stmt::Check { holds, pass: Block::new(), fail, after_first_edge: true });
        Ok(())
    }
}

/// What the checks of an `if` or a `case` need to know about it.
#[derive(Clone, Copy)]
struct Choice<'c, 'a> {
    check: Option<Check>,
    keyword: &'static str,
    operands: &'c [&'a ast::Expr],
    span: Span,
}
