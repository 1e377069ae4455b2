//! The state of one function under construction, and the small pieces that all of it is made of.
//!
//! Every value is a 64-bit word, zero above its width unless said otherwise.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::*;
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use rustc_hash::{FxHashMap, FxHashSet};
use warptick_compiler::analysis::Bounds;
use warptick_compiler::eval::low_mask;
use warptick_compiler::ir::{Binary, Code, ExprId, Label, VarId};
use warptick_compiler::netlist::Unit;

use super::groups::{Changes, Running};
use super::native::{Callback, Kept, callback_address};
use super::{Job, Plan};

pub(super) struct Builder<'a> {
    pub plan: &'a Plan<'a>,
    pub number: usize,
    pub unit: &'a Unit,
    pub code: &'a Code,
    pub b: FunctionBuilder<'a>,
    /// The function's parameters.
    pub base: Value,
    pub host: Value,
    pub argument: Value,
    /// The cell being built, and its group.
    pub cell: Option<usize>,
    pub running: Option<Running>,
    /// How often the code at hand ran in the profile, and whether it lies out of line.
    pub runs: u64,
    pub is_cold: bool,
    /// The last block in which the cell has raised its own flag.
    pub again_in: Option<Block>,
    pub changes: Changes,
    /// Cells that are about to run anyway.
    pub unflagged: Vec<usize>,
    /// Differences that are 0 or 1.
    pub single_bits: FxHashSet<Value>,
    /// For a value cut to a machine width: what it was cut from, and the width. A narrow store needs no cut.
    untruncated: FxHashMap<Value, (Value, u32)>,
    pub locals: FxHashMap<VarId, Variable>,
    pub labels: FxHashMap<Label, Block>,
    pub bounds: Bounds,
    /// The expressions of the current statement: each narrow one with whether it is zero above its width, and
    /// the wide ones by their parts.
    pub words: FxHashMap<ExprId, (Value, bool)>,
    pub parts: FxHashMap<(ExprId, u32, u32), Value>,
    pub limbs: FxHashMap<ExprId, Vec<Value>>,
    pub elements: FxHashMap<ExprId, Address>,
    /// In a vector loop, the values that are the same in all lanes.
    pub splats: FxHashMap<ExprId, Value>,
    /// The narrow variables that were last read or written, whose values need no load.
    pub recent: Vec<(VarId, Value)>,
    buffer: StackSlot,
    kept: Kept,
    callback_signature: Option<SigRef>,
    callees: FxHashMap<Job, FuncRef>,
}

fn signature_with(isa: &dyn TargetIsa, parameters: usize) -> Signature {
    Signature {
        params: vec![AbiParam::new(I64); parameters],
        returns: vec![AbiParam::new(I64)],
        call_conv: isa.default_call_conv(),
    }
}

pub(super) fn signature(isa: &dyn TargetIsa) -> Signature {
    signature_with(isa, 3)
}

pub(super) const PLAIN: MemFlagsData = MemFlagsData::trusted();

/// An address, as a value and a constant that fits in an instruction.
#[derive(Clone, Copy)]
pub(super) struct Address(pub Value, pub i32);

impl Address {
    pub fn plus(self, bytes: usize) -> Address {
        Address(self.0, self.1 + bytes as i32)
    }
}

impl<'a> Builder<'a> {
    pub fn new(
        plan: &'a Plan<'a>,
        number: usize,
        function: &'a mut Function,
        scratch: &'a mut FunctionBuilderContext,
    ) -> Self {
        function.signature = signature(&*plan.isa);
        let mut b = FunctionBuilder::new(function, scratch);
        let entry = b.create_block();
        b.append_block_params_for_function_params(entry);
        b.switch_to_block(entry);
        b.seal_block(entry);
        let &[base, host, argument] = b.block_params(entry) else { unreachable!("the signature has three") };
        let buffer = b.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 0, 3));
        let unit = &plan.compiled.netlist.units[number];
        Builder {
            plan,
            number,
            unit,
            code: &unit.code,
            b,
            base,
            host,
            argument,
            cell: None,
            running: None,
            runs: 0,
            is_cold: false,
            again_in: None,
            changes: Changes::default(),
            unflagged: Vec::new(),
            single_bits: FxHashSet::default(),
            untruncated: FxHashMap::default(),
            locals: FxHashMap::default(),
            labels: FxHashMap::default(),
            bounds: Bounds::default(),
            words: FxHashMap::default(),
            parts: FxHashMap::default(),
            limbs: FxHashMap::default(),
            elements: FxHashMap::default(),
            splats: FxHashMap::default(),
            recent: Vec::new(),
            buffer,
            kept: Kept::new(),
            callback_signature: None,
            callees: FxHashMap::default(),
        }
    }

    pub fn finish(mut self, result: Option<Value>) -> Kept {
        let result = result.unwrap_or_else(|| self.number(0));
        self.b.ins().return_(&[result]);
        self.b.seal_all_blocks();
        self.b.finalize(self.plan.isa.frontend_config());
        self.kept
    }

    pub fn number(&mut self, value: u64) -> Value {
        self.b.ins().iconst(I64, value as i64)
    }

    pub fn variable(&mut self, value: Value) -> Variable {
        let variable = self.b.declare_var(self.b.func.dfg.value_type(value));
        self.b.def_var(variable, value);
        variable
    }

    pub fn add_bits(&mut self, variable: Variable, bits: Value) {
        let before = self.b.use_var(variable);
        let after = self.b.ins().bor(before, bits);
        self.b.def_var(variable, after);
    }

    pub fn truncate(&mut self, value: Value, width: u32) -> Value {
        match width {
            64.. => value,
            _ if let Some(known) = self.as_number(value) => self.number(known & low_mask(width)),
            8 | 16 | 32 => {
                let low = self.b.ins().ireduce(Type::int(width as u16).expect("a machine width"), value);
                let clean = self.b.ins().uextend(I64, low);
                self.untruncated.insert(clean, (value, width));
                clean
            }
            _ => self.b.ins().band_imm_u(value, low_mask(width) as i64),
        }
    }

    /// To all 64 bits. Those above `width` may hold anything before.
    pub fn sign_extend(&mut self, value: Value, width: u32) -> Value {
        if let 8 | 16 | 32 = width {
            let low = self.b.ins().ireduce(Type::int(width as u16).expect("a machine width"), value);
            return self.b.ins().sextend(I64, low);
        }
        let high = self.shl(value, 64 - width);
        self.b.ins().sshr_imm_u(high, i64::from(64 - width))
    }

    pub fn shl(&mut self, value: Value, by: u32) -> Value {
        match self.as_number(value) {
            Some(known) => self.number(known << by),
            None if by == 0 => value,
            None => self.b.ins().ishl_imm_u(value, i64::from(by)),
        }
    }

    pub fn shr(&mut self, value: Value, by: u32) -> Value {
        if by == 0 { value } else { self.b.ins().ushr_imm_u(value, i64::from(by)) }
    }

    pub fn plus(&mut self, value: Value, more: u64) -> Value {
        match self.as_number(value) {
            Some(known) => self.number(known.wrapping_add(more)),
            None if more == 0 => value,
            None => self.b.ins().iadd_imm_u(value, more as i64),
        }
    }

    pub fn times(&mut self, value: Value, factor: u64) -> Value {
        match self.as_number(value) {
            Some(known) => self.number(known.wrapping_mul(factor)),
            None if factor.is_power_of_two() => self.shl(value, factor.ilog2()),
            None => self.b.ins().imul_imm_u(value, factor as i64),
        }
    }

    pub fn bitwise(&mut self, op: Binary, x: Value, y: Value) -> Value {
        match op {
            Binary::And => self.b.ins().band(x, y),
            Binary::Or => self.b.ins().bor(x, y),
            _ => self.b.ins().bxor(x, y),
        }
    }

    pub fn is_below(&mut self, value: Value, limit: u64) -> Value {
        self.b.ins().icmp_imm_u(IntCC::UnsignedLessThan, value, limit as i64)
    }

    pub fn or_zero(&mut self, condition: Value, value: Value) -> Value {
        let ty = self.b.func.dfg.value_type(value);
        let zero = self.b.ins().iconst(ty, 0);
        self.b.ins().select(condition, value, zero)
    }

    /// 0 if there are none.
    pub fn or_all(&mut self, values: impl IntoIterator<Item = Value>) -> Value {
        let values: Vec<_> = values.into_iter().collect();
        let ty = values.first().map_or(I64, |&value| self.b.func.dfg.value_type(value));
        let values: Vec<_> = values.into_iter().filter(|&value| self.as_number(value) != Some(0)).collect();
        values.into_iter().reduce(|a, b| self.b.ins().bor(a, b)).unwrap_or_else(|| self.b.ins().iconst(ty, 0))
    }

    pub fn address(&mut self, base: Value, offset: usize) -> Address {
        if offset < 1 << 30 {
            Address(base, offset as i32)
        } else {
            Address(self.b.ins().iadd_imm_u(base, offset as i64), 0)
        }
    }

    pub fn load(&mut self, Address(base, offset): Address, bytes: usize) -> Value {
        match bytes {
            1 => self.b.ins().uload8(I64, PLAIN, base, offset),
            2 => self.b.ins().uload16(I64, PLAIN, base, offset),
            4 => self.b.ins().uload32(PLAIN, base, offset),
            _ => self.b.ins().load(I64, PLAIN, base, offset),
        }
    }

    pub fn store(&mut self, Address(base, offset): Address, bytes: usize, value: Value) {
        let value =
            self.untruncated.get(&value).filter(|raw| raw.1 as usize >= 8 * bytes).map_or(value, |raw| raw.0);
        match bytes {
            1 => self.b.ins().istore8(PLAIN, value, base, offset),
            2 => self.b.ins().istore16(PLAIN, value, base, offset),
            4 => self.b.ins().istore32(PLAIN, value, base, offset),
            _ => self.b.ins().store(PLAIN, value, base, offset),
        };
    }

    /// Goes on in a block whose predecessors are all known.
    pub fn enter(&mut self, block: Block) {
        self.enter_loop(block);
        self.b.seal_block(block);
    }

    /// Goes on in a block that must be sealed later.
    pub fn enter_loop(&mut self, block: Block) {
        self.b.switch_to_block(block);
        self.recent.clear();
        if self.is_cold {
            self.cold();
        }
    }

    pub fn jump(&mut self, target: Block) {
        // Cranelift takes quadratic time to remove many dead jumps to one block.
        // A function that is still empty has no entry block, and then counts as unreachable.
        match self.b.is_unreachable() && self.b.func.layout.entry_block().is_some() {
            true => self.b.ins().trap(TrapCode::unwrap_user(1)),
            false => self.b.ins().jump(target, &[]),
        };
    }

    /// Jumps to `target` if `condition` is not 0, or with `when` false if it is, and otherwise goes on.
    pub fn branch(&mut self, condition: Value, when: bool, target: Block) {
        let next = self.b.create_block();
        let (yes, no) = if when { (target, next) } else { (next, target) };
        self.b.ins().brif(condition, yes, &[], no, &[]);
        self.enter(next);
    }

    pub fn when(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        if self.as_number(condition).is_some_and(|known| known != 0) {
            return body(self);
        }
        let after = self.b.create_block();
        self.branch(condition, false, after);
        body(self);
        self.jump(after);
        self.enter(after);
    }

    /// Like `when`, with the body out of line if it is `rare`.
    pub fn when_seldom(&mut self, rare: bool, condition: Value, body: impl FnOnce(&mut Self)) {
        let was_cold = self.is_cold;
        self.is_cold |= rare;
        self.when(condition, |builder| {
            body(builder);
            builder.is_cold = was_cold;
        });
    }

    /// Repeats `body`, at least once, while the value that it gives is not 0.
    pub fn repeat(&mut self, body: impl FnOnce(&mut Self) -> Value) {
        let head = self.b.create_block();
        self.jump(head);
        self.enter_loop(head);
        let again = body(self);
        self.branch(again, true, head);
        self.b.seal_block(head);
    }

    /// Marks the current block as one that hardly ever runs.
    pub fn cold(&mut self) {
        self.b.set_cold_block(self.b.current_block().expect("inside a block"));
    }

    pub fn return_if(&mut self, condition: Value, result: u64) {
        let (leave, result) = (self.b.create_block(), self.number(result));
        let next = self.b.create_block();
        self.b.ins().brif(condition, leave, &[], next, &[]);
        self.enter(leave);
        self.cold();
        self.b.ins().return_(&[result]);
        self.enter(next);
    }

    /// Copies words to a new place on the stack.
    pub fn spill(&mut self, words: &[Value]) -> Address {
        let slot = self.b.create_sized_stack_slot(StackSlotData::new(
            StackSlotKind::ExplicitSlot,
            8 * words.len() as u32,
            3,
        ));
        let start = Address(self.b.ins().stack_addr(I64, slot, 0), 0);
        words.iter().enumerate().for_each(|(at, &word)| self.store(start.plus(8 * at), 8, word));
        start
    }

    /// Keeps `data` for as long as the code lives, and gives an `address` in it.
    pub fn keep<T: Send + 'static>(&mut self, data: T, address: impl FnOnce(&T) -> usize) -> Value {
        let data = Box::new(data);
        let address = address(&data);
        self.kept.push(data);
        self.number(address as u64)
    }

    /// Calls into Rust. Gives whether the caller may go on, and the words of the results.
    pub fn call_back(&mut self, callback: Callback, inputs: &[Value], results: usize) -> (Value, Vec<Value>) {
        self.recent.clear();
        let size = &mut self.b.func.sized_stack_slots[self.buffer].size;
        *size = (*size).max(8 * (1 + inputs.len() + results) as u32);
        let buffer = Address(self.b.ins().stack_addr(I64, self.buffer, 0), 0);
        let zero = self.number(0);
        let words = inputs.iter().chain(std::iter::repeat_n(&zero, results));
        words.enumerate().for_each(|(at, &word)| self.store(buffer.plus(8 * at), 8, word));
        let callback = self.keep(callback, |callback| std::ptr::from_ref(callback).expose_provenance());
        let target = self.b.ins().iconst(I64, callback_address());
        let signature = *self
            .callback_signature
            .get_or_insert_with(|| self.b.import_signature(signature_with(&*self.plan.isa, 4)));
        let call = self.b.ins().call_indirect(signature, target, &[self.base, self.host, callback, buffer.0]);
        let go_on = self.b.inst_results(call)[0];
        (go_on, (0..results).map(|at| self.load(buffer.plus(8 * (inputs.len() + at)), 8)).collect())
    }

    pub fn call(&mut self, job: Job, base: Value, argument: Value) -> Value {
        self.recent.clear();
        let callee = *self.callees.entry(job).or_insert_with(|| {
            let name = self
                .b
                .func
                .declare_imported_user_function(UserExternalName::new(0, self.plan.functions[&job] as u32));
            let signature = self.b.import_signature(signature(&*self.plan.isa));
            self.b.import_function(ExtFuncData {
                name: ExternalName::user(name),
                signature,
                colocated: true,
                patchable: false,
            })
        });
        let call = self.b.ins().call(callee, &[base, self.host, argument]);
        self.b.inst_results(call)[0]
    }

    /// Calls a function of the first code, whichever code this is.
    pub fn call_untuned(&mut self, job: Job, argument: Value) -> Value {
        let Some(first) = &self.plan.compiled.jit else { return self.call(job, self.base, argument) };
        self.recent.clear();
        let target = self.b.ins().iconst(I64, first.code.address(first.functions[&job]));
        let signature = self.b.import_signature(signature(&*self.plan.isa));
        let call = self.b.ins().call_indirect(signature, target, &[self.base, self.host, argument]);
        self.b.inst_results(call)[0]
    }

    /// A field of the host's `Control`.
    pub fn control(&self, offset: usize) -> Address {
        Address(self.host, offset as i32)
    }
}
