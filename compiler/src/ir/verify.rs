//! Checks what the IR promises about widths, indices and labels. A failure is a fault in the compiler.

use rustc_hash::FxHashSet;

use super::{Code, Edge, Expr, ExprId, Label, RealUnary, Stmt, Storage, Text, Timing, Unary, VarId};
use crate::ir::Binary;

pub fn verify(code: &Code, block: &[Stmt]) -> Result<(), String> {
    Verifier { code, seen: FxHashSet::default(), labels: Vec::new(), counters: Vec::new() }.block(block)
}

struct Verifier<'a> {
    code: &'a Code,
    seen: FxHashSet<ExprId>,
    labels: Vec<Label>,
    /// The variables of the enclosing counted loops.
    counters: Vec<VarId>,
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

impl Verifier<'_> {
    fn block(&mut self, block: &[Stmt]) -> Result<(), String> {
        for stmt in block {
            self.stmt(stmt).map_err(|fault| {
                let text = Text::new(self.code, std::slice::from_ref(stmt)).to_string();
                format!("{fault} in\n{}", text.lines().take(20).collect::<Vec<_>>().join("\n"))
            })?;
            let (labels, counters) = (self.labels.clone(), self.counters.len());
            match stmt {
                Stmt::Labelled { label, .. } => self.labels.push(*label),
                Stmt::For { var, .. } | Stmt::Scan { var, .. } => self.counters.push(*var),
                Stmt::Fork { .. } => self.labels.clear(),
                _ => {}
            }
            stmt.blocks().into_iter().try_for_each(|inner| self.block(inner))?;
            self.labels = labels;
            self.counters.truncate(counters);
        }
        Ok(())
    }

    fn stmt(&mut self, stmt: &Stmt) -> Result<(), String> {
        let Code { vars, exprs, .. } = self.code;
        let mut stack: Vec<ExprId> = stmt.exprs().into_iter().copied().collect();
        while let Some(id) = stack.pop() {
            if self.seen.insert(id) {
                require(self.fits(id), "").map_err(|_| format!("ill-formed {:?}", exprs[id]))?;
                exprs[id].for_each_operand(|operand| stack.push(operand));
            }
        }
        for &var in stmt.targets() {
            require(!matches!(vars[var].storage, Storage::Table(_)), "a table is written")?;
            require(!self.counters.contains(&var), "a loop's body writes its variable")?;
        }
        let is_counter = |var: VarId| vars[var].len.is_none() && vars[var].width <= 64;
        match stmt {
            Stmt::Assign { place, value, timing, .. } => {
                let var = &vars[place.var];
                let narrow = place.index.iter().chain(&place.offset).all(|&id| exprs.width(id) <= 64);
                require(narrow, "an index or offset is wider than 64 bits")?;
                require(place.index.is_some() == var.len.is_some(), "exactly an array needs an index")?;
                require(place.offset.is_some() || exprs.width(*value) == var.width, "the widths differ")?;
                require(*timing == Timing::Blocking || var.storage != Storage::Local, "`<=` to a local")?;
                require(!matches!(timing, Timing::After(delay) if exprs.width(*delay) != 64), "a bad delay")
            }
            Stmt::If { condition, .. }
            | Stmt::Check { holds: condition, .. }
            | Stmt::WaitUntil { condition, .. } => {
                require(exprs.width(*condition) == 1, "a condition is wider than one bit")
            }
            Stmt::Switch { value, arms, .. } => {
                let mut numbers = FxHashSet::default();
                require(exprs.width(*value) <= 64, "a switch is wider than 64 bits")?;
                require(arms.iter().flat_map(|arm| &arm.0).all(|n| numbers.insert(n)), "a number comes twice")
            }
            Stmt::For { var, .. } | Stmt::Scan { var, .. } => {
                require(is_counter(*var), "a bad loop variable")
            }
            Stmt::Labelled { label, .. } => require(!self.labels.contains(label), "a label is in itself"),
            Stmt::Break(label) => require(self.labels.contains(label), "no enclosing block has this label"),
            Stmt::System(_) | Stmt::Call { .. } => {
                require(stmt.targets().iter().all(|&&var| vars[var].len.is_none()), "an out is an array")
            }
            Stmt::Delay(ticks) => require(exprs.width(*ticks) == 64, "a bad delay"),
            Stmt::Wait(triggers) => require(
                triggers
                    .iter()
                    .all(|trigger| trigger.edge == Edge::Change || exprs.width(trigger.value) == 1),
                "an edge of more than one bit",
            ),
            _ => Ok(()),
        }
    }

    /// Whether an expression's width agrees with those of its operands.
    fn fits(&self, id: ExprId) -> bool {
        let Code { vars, exprs, .. } = self.code;
        let (width, of) = (exprs.width(id), |id| exprs.width(id));
        let agrees = match exprs[id] {
            Expr::Const(ref bits) => bits.width() == width,
            Expr::Var(var) => vars[var].width == width && vars[var].len.is_none(),
            Expr::Element(var, index) => {
                vars[var].width == width && vars[var].len.is_some() && of(index) <= 64
            }
            Expr::Slice(a, low) => u64::from(low) + u64::from(width) <= of(a).into(),
            Expr::Select(_, offset) => of(offset) <= 64,
            Expr::Concat(ref parts) => parts.iter().map(|&part| of(part)).sum::<u32>() == width,
            Expr::Mux(condition, a, b) => of(condition) == 1 && of(a) == width && of(b) == width,
            Expr::Unary(op, a) => match op {
                Unary::Not | Unary::Negate | Unary::Reverse => of(a) == width,
                Unary::ZeroExtend | Unary::SignExtend => of(a) <= width,
                Unary::Repeat => width.is_multiple_of(of(a)),
                Unary::Parity => width == 1,
                Unary::CountOnes | Unary::LowestSet | Unary::BitLength => width == 32,
                Unary::UnsignedToReal | Unary::SignedToReal => width == 64,
                Unary::RealToInteger => of(a) == 64,
                Unary::Real(RealUnary::ToSingle) => (of(a), width) == (64, 32),
                Unary::Real(RealUnary::FromSingle) => (of(a), width) == (32, 64),
                Unary::Real(_) => (of(a), width) == (64, 64),
            },
            Expr::Binary(op, a, b) => {
                let operands = match op {
                    Binary::Shl | Binary::Shr | Binary::SignedShr | Binary::Pow { .. } => true,
                    Binary::Real(_) => (of(a), of(b)) == (64, 64),
                    _ => of(a) == of(b),
                };
                operands && width == if op.is_comparison() { 1 } else { of(a) }
            }
        };
        agrees && width > 0
    }
}
