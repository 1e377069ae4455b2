//! The border between Rust and generated code. All of the project's `unsafe` is here.
//!
//! Generated code touches only its state, within the layout that it was built for, the `Control` at the start
//! of its host, the host's counts and cover points, its own tables and its own stack. It checks every index that it cannot prove to be in range.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;

use cranelift_jit::JITModule;
use cranelift_module::FuncId;
use warptick_compiler::eval::{apply, word_count};
use warptick_compiler::ir::{Expr, ExprId};
use warptick_compiler::{Bits, Span};

use crate::host::{CallSite, Host};
use crate::state::State;

/// Loop passes in one time step.
const MAX_PASSES: u64 = 1 << 29;

/// Takes the start of an instance's state, the host, and a word whose meaning depends on the function.
type Entry = unsafe extern "C" fn(*mut u8, *mut Host, u64) -> u64;

/// What generated code asks of Rust. Values travel in a buffer of words: first the inputs, then the results.
pub(super) enum Callback {
    System(CallSite),
    /// An operator that has no machine code, with its width and its operands' widths.
    Evaluate(Expr, u32, Vec<(ExprId, u32)>),
    Refuel(Span),
    NeverSettles(Span),
}

/// The callbacks and tables whose addresses some code holds.
pub(super) type Kept = Vec<Box<dyn Send>>;

pub(super) struct Code {
    module: ManuallyDrop<JITModule>,
    entries: Vec<Entry>,
    _kept: Kept,
    state_size: usize,
}

// SAFETY: once the code is final, the module is not used again until it is dropped.
unsafe impl Send for Code {}
unsafe impl Sync for Code {}

impl Code {
    pub fn new(mut module: JITModule, ids: &[FuncId], kept: Kept, state_size: usize) -> Code {
        module.finalize_definitions().expect("code can be made executable");
        // SAFETY: every function was built with the signature of `Entry`.
        let entry = |&id: &FuncId| unsafe {
            std::mem::transmute::<*const u8, Entry>(module.get_finalized_function(id))
        };
        Code {
            entries: ids.iter().map(entry).collect(),
            module: ManuallyDrop::new(module),
            _kept: kept,
            state_size,
        }
    }

    /// For other code to call while this lives.
    pub fn address(&self, function: usize) -> i64 {
        self.entries[function] as *const () as i64
    }

    /// `base` is the start of an instance of the function's unit.
    #[inline]
    pub fn call(
        &self,
        function: usize,
        state: &mut State,
        base: usize,
        host: &mut Host,
        argument: u64,
    ) -> u64 {
        assert!(state.bytes.len() == self.state_size && base < self.state_size);
        let start = state.bytes.as_mut_ptr();
        host.state_address = start.addr();
        host.control.counts = host.counts.as_mut_ptr().expose_provenance();
        host.control.cover = host.cover.as_mut_ptr().expose_provenance();
        // SAFETY: the state has the layout that the code was built for, and both are borrowed for the call.
        unsafe { self.entries[function](start.add(base), host, argument) }
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: no call is running, since each borrows `self`, and the entries go with it.
        unsafe { ManuallyDrop::take(&mut self.module).free_memory() }
    }
}

pub(super) fn callback_address() -> i64 {
    call_back as *const () as i64
}

/// Gives 0 if the caller must return at once.
unsafe extern "C" fn call_back(
    base: *mut u8,
    host: *mut Host,
    callback: *const Callback,
    buffer: *mut u64,
) -> u64 {
    // SAFETY: the host is the one lent to `Code::call`, which does not use it meanwhile, and the callback lives
    // as long as the code.
    let (host, callback) = unsafe { (&mut *host, &*callback) };
    // SAFETY: the caller's buffer has room for the callback's inputs and results.
    let split = |inputs: usize, results: usize| unsafe {
        std::slice::from_raw_parts_mut(buffer, inputs + results).split_at_mut(inputs)
    };
    match callback {
        Callback::System(site) => {
            let unit = &host.compiled.layout.units[site.unit];
            let instance = if site.unit == 0 {
                0
            } else {
                (base.addr() - host.state_address - unit.start) / unit.stride
            };
            let (args, outs) = split(site.arg_words, site.out_words);
            host.call(site, instance, args, outs);
        }
        Callback::Evaluate(expr, width, operands) => {
            let (inputs, result) =
                split(operands.iter().map(|operand| word_count(operand.1)).sum(), word_count(*width));
            let value = |id| {
                let skipped = operands.iter().take_while(|operand| operand.0 != id);
                let (count, start) = skipped
                    .fold((0, 0), |(count, start), operand| (count + 1, start + word_count(operand.1)));
                Bits::from_words(&inputs[start..], operands[count].1)
            };
            result.copy_from_slice(apply(expr, *width, value).words());
        }
        Callback::Refuel(span) => return host.refuel(*span, MAX_PASSES).into(),
        Callback::NeverSettles(span) => host.never_settles(*span),
    }
    1
}
