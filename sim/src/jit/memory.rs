//! Machine code for reads and writes of variables. No index or offset can reach other memory.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_frontend::Variable;
use warptick_compiler::analysis::bits_of_place;
use warptick_compiler::eval::{low_mask, word_count};
use warptick_compiler::ir::{Binary, Expr, ExprId, Place, Unary, VarId};

use super::builder::{Address, Builder};
use super::groups::Written;
use super::is_in_state;
use super::wide::words_of;
use crate::layout::bytes_of;

/// To keep more variables in registers would spill them.
const MAX_RECENT: usize = 5;

/// A variable or element that is being written.
#[derive(Clone, Copy)]
struct Target {
    var: VarId,
    /// Absent for a local in a register.
    address: Option<Address>,
    /// Its lowest bit among the variable's, unless the index is computed.
    first_bit: Option<u64>,
}

impl Builder<'_> {
    pub fn local(&mut self, var: VarId) -> Variable {
        *self.locals.entry(var).or_insert_with(|| self.b.declare_var(I64))
    }

    /// From the start of the instance.
    pub fn offset_of(&self, var: VarId) -> usize {
        let (netlist, layout) = (&self.plan.compiled.netlist, &self.plan.compiled.layout);
        let location = layout.location(netlist, netlist.home(self.number, 0, var)).expect("in the layout");
        location.offset - layout.units[self.number].start
    }

    pub fn start_of(&mut self, var: VarId) -> Address {
        self.address(self.base, self.offset_of(var))
    }

    fn element_at(&mut self, var: VarId, index: Value) -> Address {
        let start = self.start_of(var);
        let stride = bytes_of(self.code.vars[var].width);
        if let Some(index) = self.as_number(index) {
            let index = index.min(self.code.vars[var].len.unwrap_or(0)) as usize;
            return self.address(start.0, start.1 as usize + index * stride);
        }
        let distance = self.times(index, stride as u64);
        Address(self.b.ins().iadd(start.0, distance), start.1)
    }

    /// Where a `Var` or an `Element` in the state is read. A bad index finds the spare element.
    fn source(&mut self, id: ExprId) -> Option<Address> {
        let var = self.code.exprs[id].var().filter(|&var| is_in_state(&self.code.vars[var]))?;
        let Expr::Element(_, index) = self.code.exprs[id] else { return Some(self.start_of(var)) };
        if let Some(&known) = self.elements.get(&id) {
            return Some(known);
        }
        let len = self.code.vars[var].len.unwrap_or(0);
        let value = match self.code.exprs.as_u64(index) {
            Some(index) => self.number(index.min(len)),
            None if self.largest(index) <= len => self.word(index),
            None => {
                let (value, spare) = (self.word(index), self.number(len));
                self.b.ins().umin(value, spare)
            }
        };
        let address = self.element_at(var, value);
        self.elements.insert(id, address);
        Some(address)
    }

    /// One word of a `Var` or an `Element`.
    pub fn read_word(&mut self, id: ExprId, at: usize) -> Value {
        let var = self.code.exprs[id].var().expect("a variable");
        let Some(address) = self.source(id) else {
            let local = self.local(var);
            return self.b.use_var(local);
        };
        let known = self.recent.iter().find(|recent| recent.0 == var).map(|recent| recent.1);
        let value = known.unwrap_or_else(|| self.load(address.plus(8 * at), bytes_of(self.width(id)).min(8)));
        self.remember(var, value);
        value
    }

    fn remember(&mut self, var: VarId, value: Value) {
        if self.code.vars[var].len.is_none() && self.code.vars[var].width <= 64 {
            self.recent.retain(|recent| recent.0 != var);
            self.recent.insert(0, (var, value));
            self.recent.truncate(MAX_RECENT);
        }
    }

    /// Whether `width` bits at `offset` always lie within one word.
    fn stays_in_a_word(&self, offset: ExprId, width: u32) -> bool {
        fn low_zeros(builder: &Builder, id: ExprId) -> u32 {
            let exprs = &builder.code.exprs;
            match exprs[id] {
                Expr::Const(ref bits) => bits.lowest_set(),
                Expr::Unary(Unary::ZeroExtend | Unary::SignExtend, a) | Expr::Slice(a, 0) => {
                    low_zeros(builder, a)
                }
                Expr::Concat(ref parts) => low_zeros(builder, parts[parts.len() - 1]),
                Expr::Binary(Binary::Shl, a, by) => {
                    low_zeros(builder, a) + exprs.as_u64(by).unwrap_or(0).min(64) as u32
                }
                Expr::Binary(Binary::Mul, a, b) => low_zeros(builder, a) + low_zeros(builder, b),
                Expr::Binary(Binary::Add, a, b) => low_zeros(builder, a).min(low_zeros(builder, b)),
                _ => 0,
            }
        }
        width <= 1 << low_zeros(self, offset).min(6)
    }

    /// `value` shifted down by `offset`, or with `up`, up. A negative offset shifts the other way.
    fn slide(&mut self, value: Value, offset: ExprId, up: bool, may_overhang: bool) -> Value {
        let (by, largest) = (self.word(offset), self.largest(offset));
        let mut shift = |by, up, checked| {
            let shifted = if up { self.b.ins().ishl(value, by) } else { self.b.ins().ushr(value, by) };
            let in_range = self.is_below(by, 64);
            (if checked { self.or_zero(in_range, shifted) } else { shifted }, self.b.ins().ineg(by))
        };
        let (forwards, negated) = shift(by, up, largest >= 64);
        if largest >> 63 == 0 || !may_overhang {
            return forwards;
        }
        let (backwards, _) = shift(negated, !up, true);
        self.b.ins().bor(forwards, backwards)
    }

    /// The words of a `Select`. The last may hold anything above the width.
    pub fn select(&mut self, a: ExprId, offset: ExprId, width: u32) -> Vec<Value> {
        let whole = self.width(a);
        if whole <= 64 && width <= 64 {
            let value = self.word(a);
            return vec![self.slide(value, offset, false, width > 1)];
        }
        let start = self.source(a).filter(|_| whole > 64).unwrap_or_else(|| {
            let limbs = self.all_limbs(a);
            self.spill(&limbs)
        });
        let straddles = !self.stays_in_a_word(offset, width);
        let reach =
            (self.largest(offset) / 64).saturating_add(word_count(width) as u64 + u64::from(straddles));
        let (len, offset) = (word_count(whole) as u64, self.word(offset));
        self.window(start, (reach > len).then_some(len), offset, word_count(width), straddles)
    }

    /// `count` words from a signed bit offset. With `len`, words outside that many read as 0.
    pub fn window(
        &mut self,
        start: Address,
        len: Option<u64>,
        offset: Value,
        count: usize,
        straddles: bool,
    ) -> Vec<Value> {
        let (first, rest) = (self.b.ins().sshr_imm_u(offset, 6), self.b.ins().bnot(offset));
        let words: Vec<_> = (0..count + usize::from(straddles))
            .map(|at| {
                let index = self.plus(first, at as u64);
                let inside = len.map(|len| self.is_below(index, len));
                let index = inside.map_or(index, |inside| self.or_zero(inside, index));
                let distance = self.shl(index, 3);
                let address = Address(self.b.ins().iadd(start.0, distance), start.1);
                let word = self.load(address, 8);
                inside.map_or(word, |inside| self.or_zero(inside, word))
            })
            .collect();
        let shifted = (0..count).map(|at| {
            let lower = self.b.ins().ushr(words[at], offset);
            let Some(&upper) = words.get(at + 1) else { return lower };
            // Shifts count modulo 64, so this is 64 less the offset, in two steps that cannot be 64.
            let doubled = self.shl(upper, 1);
            let upper = self.b.ins().ishl(doubled, rest);
            self.b.ins().bor(lower, upper)
        });
        shifted.collect()
    }

    pub fn assign(&mut self, place: Place, value: ExprId) {
        let (width, whole) = (self.width(value), self.code.vars[place.var].width);
        let Some(offset) = place.offset.filter(|&offset| self.code.exprs.as_const(offset).is_none()) else {
            let offset = place.offset.and_then(|offset| self.code.exprs.as_u64(offset)).unwrap_or(0) as i64;
            let pieces = words_of(whole).filter_map(|(low, count)| {
                let (from, to) =
                    (offset.max(low.into()), offset.saturating_add(width.into()).min((low + count).into()));
                let (shift, count) = ((from < to).then(|| from as u32 - low)?, (to - from) as u32);
                let piece = self.part(value, (from - offset) as u32, count);
                Some((low / 64, self.shl(piece, shift), low_mask(count) << shift))
            });
            let pieces: Vec<_> = pieces.collect();
            return self.with_target(place, |builder, target| {
                pieces.into_iter().for_each(|(at, piece, mask)| builder.write_word(target, at, piece, mask));
            });
        };
        let (limbs, by) = (self.all_limbs(value), self.word(offset));
        let inside = self.largest(offset).saturating_add(width.into()) <= whole.into();
        if whole <= 64 && width <= 64 {
            let ones = self.number(low_mask(width));
            let [piece, mask] = self.piece_and_mask([limbs[0], ones], |builder, bits| {
                let bits = builder.slide(bits, offset, true, width > 1);
                if inside { bits } else { builder.truncate(bits, whole) }
            });
            return self.with_target(place, |builder, target| {
                builder.merge(target, 0, piece, mask, low_mask(whole))
            });
        }
        let masks: Vec<_> = words_of(width).map(|(_, count)| self.number(low_mask(count))).collect();
        let straddles = !self.stays_in_a_word(offset, width);
        self.with_target(place, |builder, target| {
            builder.write_window(target, [limbs, masks], by, straddles, inside)
        });
    }

    /// Moves a value and its mask into `place`. No bits set, or all, need not move.
    fn piece_and_mask(
        &mut self,
        [value, ones]: [Value; 2],
        mut place: impl FnMut(&mut Self, Value) -> Value,
    ) -> [Value; 2] {
        let mask = place(self, ones);
        match self.as_number(value) {
            Some(0) => [value, mask],
            known if known == self.as_number(ones) => [mask, mask],
            _ => [place(self, value), mask],
        }
    }

    /// Inverts a one-bit variable, if anything needs it.
    pub fn invert(&mut self, var: VarId) {
        let (netlist, layout) = (&self.plan.compiled.netlist, &self.plan.compiled.layout);
        if layout.location(netlist, netlist.home(self.number, 0, var)).is_some() {
            let address = self.start_of(var);
            let level = self.load(address, 1);
            let inverse = self.b.ins().bxor_imm_u(level, 1);
            self.store(address, 1, inverse);
            self.remember(var, inverse);
            self.note_change(Written { var, first_bit: Some(0), reach: 1 }, |builder| builder.number(1));
        }
    }

    /// Gives a whole variable these words.
    pub fn set(&mut self, var: VarId, words: &[Value]) {
        self.with_target(var.into(), |builder, target| {
            for ((low, count), &word) in words_of(builder.code.vars[var].width).zip(words) {
                let word = builder.truncate(word, count);
                builder.write_word(target, low / 64, word, low_mask(count));
            }
        });
    }

    /// Builds `write` so that it runs only if the index is in range.
    fn with_target(&mut self, place: Place, write: impl FnOnce(&mut Self, Target)) {
        let (var, declared) = (place.var, &self.code.vars[place.var]);
        let (bits, exact) = bits_of_place(self.code, &Place { offset: None, ..place }, declared.width);
        let first_bit = exact.then_some(bits.start);
        let Some((index, len)) = place.index.zip(declared.len) else {
            let address = is_in_state(declared).then(|| self.start_of(var));
            return write(self, Target { var, address, first_bit });
        };
        let value = self.word(index);
        let target = Target { var, address: Some(self.element_at(var, value)), first_bit };
        if self.largest(index) < len {
            return write(self, target);
        }
        let inside = self.is_below(value, len);
        self.guarded(inside, |builder| write(builder, target));
    }

    /// Replaces the bits of a constant mask in one word.
    fn write_word(&mut self, target: Target, at: u32, piece: Value, mask: u64) {
        let all = low_mask((self.code.vars[target.var].width - 64 * at).min(64));
        let cleared = self.number(if mask == all { u64::MAX } else { mask });
        self.merge(target, at, piece, cleared, mask);
    }

    /// Replaces the bits of `mask` in one word. They are among those of `reach`.
    fn merge(&mut self, target: Target, at: u32, piece: Value, mask: Value, reach: u64) {
        let Target { var, address, first_bit } = target;
        let bytes = bytes_of(self.code.vars[var].width).min(8);
        let whole = self.as_number(mask) == Some(u64::MAX);
        let written = Written { var, first_bit: first_bit.map(|bit| bit + 64 * u64::from(at)), reach };
        let address = address.map(|address| address.plus(8 * at as usize));
        let mut old = None;
        let mut read_old = |builder: &mut Self| {
            *old.get_or_insert_with(|| match address {
                Some(address) => builder.load(address, bytes),
                None => {
                    let local = builder.local(var);
                    builder.b.use_var(local)
                }
            })
        };
        let mut new = piece;
        if !whole {
            let old = read_old(self);
            let kept = match self.as_number(mask) {
                _ if piece == mask => old,
                Some(mask) => self.b.ins().band_imm_u(old, !mask as i64),
                None => self.b.ins().band_not(old, mask),
            };
            new = self.or_all([kept, piece]);
        }
        let Some(address) = address else {
            let local = self.local(var);
            return self.b.def_var(local, new);
        };
        self.note_change(written, |builder| {
            let old = read_old(builder);
            builder.b.ins().bxor(old, new)
        });
        self.store(address, bytes, new);
        self.remember(var, new);
    }

    pub fn as_number(&self, value: Value) -> Option<u64> {
        match self.b.func.dfg.insts[self.b.func.dfg.value_def(value).inst()?] {
            cranelift_codegen::ir::InstructionData::UnaryImm { imm, .. } => Some(imm.bits() as u64),
            _ => None,
        }
    }

    /// Writes a value, given with its masks, at a signed bit offset, word by word.
    fn write_window(
        &mut self,
        target: Target,
        sources: [Vec<Value>; 2],
        offset: Value,
        straddles: bool,
        inside: bool,
    ) {
        let whole = self.code.vars[target.var].width;
        let (first, rest) = (self.b.ins().sshr_imm_u(offset, 6), self.b.ins().bnot(offset));
        let (len, count) = (word_count(whole) as u64, sources[0].len());
        for at in 0..count + usize::from(straddles) {
            let index = self.plus(first, at as u64);
            let (below_top, ones, top) = (
                self.is_below(index, len - 1),
                self.number(u64::MAX),
                self.number(low_mask(whole - 64 * (len as u32 - 1))),
            );
            let exists = self.b.ins().select(below_top, ones, top);
            let [piece, mask] = sources.each_ref().map(|words| {
                let own = words.get(at).map(|&word| self.b.ins().ishl(word, offset));
                let carried = at.checked_sub(1).map(|lower| {
                    let halved = self.shr(words[lower], 1);
                    self.b.ins().ushr(halved, rest)
                });
                let word = self.or_all(own.into_iter().chain(carried));
                if inside { word } else { self.b.ins().band(word, exists) }
            });
            let distance = self.shl(index, 3);
            let address = target.address.map(|start| Address(self.b.ins().iadd(start.0, distance), start.1));
            let write = |builder: &mut Self| {
                builder.merge(Target { address, first_bit: None, ..target }, 0, piece, mask, u64::MAX)
            };
            if inside && at < count {
                write(self);
            } else {
                let in_range = self.is_below(index, len);
                self.guarded(in_range, write);
            }
        }
    }
}
