//! Machine code for branches. The first code counts the ways taken; tuned code tests the likely ones first, and
//! keeps the rare ones out of line.

use std::cmp::Reverse;
use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use cranelift_frontend::Switch;
use warptick_compiler::ir::{ExprId, ScheduleOp, Stmt, SystemOp};

use super::builder::Builder;
use crate::host::Control;

/// A way out of line costs two jumps and one in line costs one when it is skipped, so they break even here.
const RARE_SHARE: f32 = 1.0 / 3.0;
/// An arm is tested before the others if it takes this share of the runs that are left.
const LIKELY_SHARE: f32 = 0.2;
/// A set of numbers that takes more comparisons than this is left to a jump table.
const MAX_COMPARISONS: usize = 3;

impl Builder<'_> {
    /// How often a block ran while it was counted.
    pub fn runs_of(&self, block: &[Stmt]) -> u64 {
        self.plan.profile.map_or(0, |profile| self.plan.counters.runs(&profile.counts, block))
    }

    /// Whether something that ran so often is rare in the code around it.
    pub fn is_rare(&self, runs: u64) -> bool {
        (runs as f32) < RARE_SHARE * self.runs as f32
    }

    /// Builds a cell's body, or a block within one.
    pub fn counted(&mut self, block: &[Stmt]) {
        if let Some(counter) = self.plan.counters.of(block).filter(|_| self.plan.profile.is_none()) {
            self.count_in(offset_of!(Control, counts), counter);
        }
        let (around, runs) = (self.runs, self.runs_of(block));
        self.runs = runs;
        self.block(block);
        self.runs = around;
    }

    fn ways<'s>(&mut self, ways: impl IntoIterator<Item = (Block, &'s [Stmt])>, after: Block) {
        let (was_cold, recent) = (self.is_cold, self.recent.clone());
        for (start, body) in ways.into_iter().filter(|&(start, _)| start != after) {
            self.is_cold = was_cold || body.iter().any(is_report) || self.is_rare(self.runs_of(body));
            self.enter(start);
            self.recent.clone_from(&recent);
            self.counted(body);
            self.jump(after);
        }
        self.is_cold = was_cold;
        self.enter(after);
    }

    fn start_of_way(&mut self, body: &[Stmt], after: Block) -> Block {
        if body.is_empty() { after } else { self.b.create_block() }
    }

    pub fn either(&mut self, condition: ExprId, then: &[Stmt], otherwise: &[Stmt]) {
        let condition = self.condition(condition);
        let after = self.b.create_block();
        let (yes, no) = (self.start_of_way(then, after), self.start_of_way(otherwise, after));
        self.b.ins().brif(condition, yes, &[], no, &[]);
        self.ways([(yes, then), (no, otherwise)], after);
    }

    pub fn switch(&mut self, id: ExprId, arms: &[(Vec<u64>, Vec<Stmt>)], default: &[Stmt]) {
        let (value, after, was_cold) = (self.word(id), self.b.create_block(), self.is_cold);
        let arms = arms.iter().filter(|arm| !arm.0.is_empty() && (!arm.1.is_empty() || !default.is_empty()));
        let mut arms: Vec<_> =
            arms.map(|(numbers, body)| (numbers, &body[..], self.start_of_way(body, after))).collect();
        arms.sort_by_key(|arm| Reverse(self.runs_of(arm.1)));
        let otherwise = self.start_of_way(default, after);

        let (mut rest, mut left) = (&arms[..], self.runs);
        while let [(numbers, body, start), others @ ..] = rest
            && let runs = self.runs_of(body)
            && (rest.len() <= MAX_COMPARISONS || runs as f32 > LIKELY_SHARE * left as f32)
            && let Some(matches) = self.is_among(value, self.largest(id), numbers)
        {
            self.branch(matches, true, *start);
            (rest, left) = (others, left.saturating_sub(runs));
        }
        let in_arms = rest.iter().map(|arm| self.runs_of(arm.1)).sum::<u64>();
        let numbers: Vec<_> = rest.iter().flat_map(|arm| arm.0).copied().collect();
        if !rest.is_empty()
            && 2 * in_arms < left
            && let Some(matches) = self.is_among(value, self.largest(id), &numbers)
        {
            self.is_cold |= self.is_rare(in_arms);
            self.branch(matches, false, otherwise);
        }
        let mut table = Switch::new();
        for &(numbers, _, start) in rest {
            numbers.iter().for_each(|&number| table.set_entry(number.into(), start));
        }
        let fits = self.width(id) <= 32 && numbers.iter().all(|number| number >> 32 == 0);
        let value = if fits { self.b.ins().ireduce(I32, value) } else { value };
        table.emit(&mut self.b, value, otherwise);
        self.is_cold = was_cold;
        self.ways(arms.iter().map(|arm| (arm.2, arm.1)).chain([(otherwise, default)]), after);
    }

    /// A cheap test of a value that is no more than `largest`, if there is one.
    fn is_among(&mut self, value: Value, largest: u64, numbers: &[u64]) -> Option<Value> {
        if numbers.len() > 1 && largest < 64 {
            let set = self.number(
                numbers.iter().filter(|&&number| number < 64).fold(0, |set, number| set | 1 << number),
            );
            let shifted = self.b.ins().ushr(set, value);
            return Some(self.b.ins().band_imm_u(shifted, 1));
        }
        (numbers.len() <= MAX_COMPARISONS).then(|| {
            let tests =
                numbers.iter().map(|&number| self.b.ins().icmp_imm_u(IntCC::Equal, value, number as i64));
            let tests: Vec<_> = tests.collect();
            self.or_all(tests)
        })
    }
}

/// Printing and misguessing are slow anyway, so the way to them is kept off the hot path.
fn is_report(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::System(call) if call.outs.is_empty() && matches!(*call.op, SystemOp::Task(..) | SystemOp::Fatal(_) | SystemOp::Schedule(ScheduleOp::Misguess)))
}
