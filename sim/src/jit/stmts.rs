//! Machine code for statements.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use warptick_compiler::Span;
use warptick_compiler::analysis::VectorLoop;
use warptick_compiler::eval::word_count;
use warptick_compiler::ir::{ExprId, ScheduleOp, Stmt, SystemCall, SystemOp, VarId};

use super::builder::{Address, Builder};
use super::native::Callback;
use crate::host::{CallSite, Control};

impl Builder<'_> {
    /// Afterwards every change has raised its flags.
    pub fn block(&mut self, block: &[Stmt]) {
        for stmt in block {
            (self.words, self.parts, self.limbs, self.elements) = Default::default();
            if matches!(stmt, Stmt::Assign { .. }) || stmt.is_count() {
                self.limit_waiting_changes()
            } else {
                self.raise_flags()
            }
            self.bounds.enter(self.code, stmt);
            self.stmt(stmt);
            self.bounds.leave(stmt);
        }
        self.raise_flags();
    }

    /// Like `when`, for code that writes variables.
    pub fn guarded(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        let earlier = std::mem::take(&mut self.changes);
        self.when(condition, |builder| {
            body(builder);
            builder.raise_flags();
        });
        self.changes = earlier;
    }

    fn stmt(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Assign { place, value, .. } => self.assign(*place, *value),
            Stmt::If { condition, then, otherwise } => self.either(*condition, then, otherwise),
            Stmt::Switch { value, arms, default }
                if default.is_empty() && self.scatter(*value, arms).is_some() => {}
            Stmt::Switch { value, arms, default } => self.switch(*value, arms, default),
            Stmt::For { count: 0, .. } => {}
            Stmt::For { .. } if self.copy_array(stmt).is_some() => {}
            Stmt::For { .. } if let Some(found) = VectorLoop::of(self.code, stmt) => self.vector_loop(&found),
            Stmt::For { var, first, step, count, body } => {
                let start = self.number(*first as u64);
                let (counter, end) =
                    (self.variable(start), first.wrapping_add(step.wrapping_mul(*count as i64)));
                // Without a step that moves, the passes are counted apart.
                let moves = step.checked_mul(*count as i64).is_some_and(|distance| distance != 0);
                let zero = self.number(0);
                let passes = self.variable(zero);
                self.repeat(|builder| {
                    let [value, done] = [counter, passes].map(|variable| builder.b.use_var(variable));
                    builder.pass(
                        *var,
                        value,
                        *first >= 0 && *step > 0 && (end - step) >> (builder.code.vars[*var].width - 1) <= 1,
                        body,
                    );
                    let (next, done) =
                        (builder.b.ins().iadd_imm_s(value, *step), builder.b.ins().iadd_imm_u(done, 1));
                    builder.b.def_var(counter, next);
                    if !moves {
                        builder.b.def_var(passes, done);
                    }
                    builder.b.ins().icmp_imm_s(
                        IntCC::NotEqual,
                        if moves { next } else { done },
                        if moves { end } else { *count as i64 },
                    )
                });
            }
            Stmt::Scan { var, mask, descending, body } => self.scan(*var, *mask, *descending, body),
            Stmt::Loop { body, span } => {
                let head = self.b.create_block();
                self.jump(head);
                self.enter_loop(head);
                self.counted(body);
                self.burn_fuel(*span);
                self.leave_for(head);
                self.b.seal_block(head);
            }
            Stmt::Labelled { label, body } => {
                let after = self.b.create_block();
                self.labels.insert(*label, after);
                self.block(body);
                self.jump(after);
                self.enter(after);
            }
            Stmt::Break(label) => self.leave_for(self.labels[label]),
            Stmt::System(call) => {
                self.system(call);
                if stmt.has_effect() {
                    self.run_again();
                }
            }
            _ => unreachable!("{stmt:?} was lowered"),
        }
    }

    /// Jumps, and goes on in a block that nothing reaches.
    pub fn leave_for(&mut self, target: Block) {
        self.jump(target);
        let unreached = self.b.create_block();
        self.enter(unreached);
    }

    /// One pass of a loop. `fits` says that `value` needs no truncation.
    fn pass(&mut self, var: VarId, value: Value, fits: bool, body: &[Stmt]) {
        if fits && self.code.is_local(var) {
            let local = self.local(var);
            self.b.def_var(local, value);
        } else {
            self.set(var, &[value]);
        }
        self.counted(body);
    }

    fn scan(&mut self, var: VarId, mask: ExprId, descending: bool, body: &[Stmt]) {
        let limbs = self.all_limbs(mask);
        let scan_word = |builder: &mut Self, word: Value, low: Value| {
            builder.when(word, |builder| {
                let left = builder.variable(word);
                builder.repeat(|builder| {
                    let bits = builder.b.use_var(left);
                    let (at, rest) = if descending {
                        let (zeros, one) = (builder.b.ins().clz(bits), builder.number(1));
                        let at = builder.b.ins().bxor_imm_u(zeros, 63);
                        let bit = builder.b.ins().ishl(one, at);
                        (at, builder.b.ins().bxor(bits, bit))
                    } else {
                        let less = builder.b.ins().iadd_imm_s(bits, -1);
                        (builder.b.ins().ctz(bits), builder.b.ins().band(bits, less))
                    };
                    let index = builder.b.ins().iadd(low, at);
                    builder.pass(var, index, true, body);
                    builder.b.def_var(left, rest);
                    rest
                });
            });
        };
        let zero = self.number(0);
        if let [word] = limbs[..] {
            return scan_word(self, word, zero);
        }
        let any = self.or_all(limbs.iter().copied());
        self.when(any, |builder| {
            let (words, count) = (builder.spill(&limbs), limbs.len() as u64);
            let first = builder.number(if descending { 8 * (count - 1) } else { 0 });
            let cursor = builder.variable(first);
            builder.repeat(|builder| {
                let bytes = builder.b.use_var(cursor);
                let address = Address(builder.b.ins().iadd(words.0, bytes), 0);
                let (word, low) = (builder.load(address, 8), builder.shl(bytes, 3));
                scan_word(builder, word, low);
                let next = builder.b.ins().iadd_imm_s(bytes, if descending { -8 } else { 8 });
                builder.b.def_var(cursor, next);
                builder.is_below(next, 8 * count)
            });
        });
    }

    /// An entry of the list whose address is in a field of the host's `Control`.
    fn entry_in(&mut self, field: usize, entry: usize) -> Address {
        let list = self.load(self.control(field), 8);
        self.address(list, 8 * entry)
    }

    pub fn count_in(&mut self, field: usize, entry: usize) {
        let address = self.entry_in(field, entry);
        let before = self.load(address, 8);
        let after = self.plus(before, 1);
        self.store(address, 8, after);
    }

    /// Sets a counter of coverage to 1, unless a misguess has led here.
    fn reach(&mut self, counter: u32) {
        let (address, mut reached) =
            (self.entry_in(offset_of!(Control, cover), counter as usize), self.number(1));
        if !self.plan.compiled.assumed.is_empty() {
            let [misguessed, before] =
                [self.control(offset_of!(Control, misguessed)), address].map(|at| self.load(at, 8));
            reached = self.b.ins().select(misguessed, before, reached);
        }
        self.store(address, 8, reached);
    }

    fn burn_fuel(&mut self, span: Span) {
        let tank = self.control(offset_of!(Control, fuel));
        let fuel = self.load(tank, 8);
        let left = self.b.ins().iadd_imm_s(fuel, -1);
        self.store(tank, 8, left);
        let empty = self.b.ins().icmp_imm_u(IntCC::Equal, left, 0);
        self.when(empty, |builder| {
            builder.cold();
            let (go_on, _) = builder.call_back(Callback::Refuel(span), &[], 0);
            let stop = builder.b.ins().icmp_imm_u(IntCC::Equal, go_on, 0);
            builder.return_if(stop, 0);
        });
    }

    fn system(&mut self, call: &SystemCall) {
        let results = match *call.op {
            SystemOp::Schedule(ScheduleOp::Arm(class)) => return self.arm(class, call.args[0]),
            SystemOp::Schedule(ScheduleOp::Misguess) => {
                let yes = self.number(1);
                return [offset_of!(Control, misguessed), offset_of!(Control, attention)]
                    .into_iter()
                    .for_each(|field| self.store(self.control(field), 8, yes));
            }
            SystemOp::Schedule(ScheduleOp::Count { counter, once: true }) => return self.reach(counter),
            SystemOp::Schedule(ScheduleOp::Count { counter, .. }) => {
                self.count_in(offset_of!(Control, cover), counter as usize);
                return self.run_again();
            }
            SystemOp::Time => vec![self.load(self.control(offset_of!(Control, time)), 8)],
            _ => {
                let inputs: Vec<_> = call.args.iter().flat_map(|&arg| self.all_limbs(arg)).collect();
                let site = CallSite::new(call, self.code, self.number);
                let count = site.out_words;
                self.call_back(Callback::System(site), &inputs, count).1
            }
        };
        let mut rest = &results[..];
        for &out in &call.outs {
            let words = rest.split_off(..word_count(self.code.vars[out].width));
            self.set(out, words.expect("the site counted the words"));
        }
    }
}
