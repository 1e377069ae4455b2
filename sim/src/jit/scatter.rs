//! Machine code for a decoder's choice of which bit to set or clear. A table gives the bit and its readers' flags,
//! where a jump would be mispredicted.

use std::collections::BTreeMap;

use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{InstBuilder, Value};
use warptick_compiler::analysis::bits_of_place;
use warptick_compiler::ir::{Block, ExprId, Stmt};

use super::builder::{Address, Builder, PLAIN};
use crate::layout::bytes_of;

/// The most numbers in a table, and words of flags for one of them.
const MAX_NUMBERS: u64 = 1024;
const MAX_WORDS: usize = 3;

/// What one number does. Places count from the start of the instance. The default one changes nothing.
#[derive(Clone, Default)]
struct Choice {
    byte: u32,
    bit: u32,
    /// The cells to wake that are still to come in the running group, and the others, by their word of flags.
    later: u32,
    flags: BTreeMap<u32, u32>,
}

impl Builder<'_> {
    fn choice(&self, arm: &[Stmt], level: ExprId) -> Option<Choice> {
        let [Stmt::Assign { place, value, .. }] = *arm else { return None };
        let (compiled, wakeups, profile) = (self.plan.compiled, self.plan.wakeups, self.plan.profile);
        let (bits, exact) = bits_of_place(self.code, &place, 1);
        let is_plain = value == level && exact && !bits.is_empty() && !self.code.is_local(place.var);
        if !is_plain || wakeups.wakes_top(compiled, profile, self.number, place.var) {
            return None;
        }
        let width = self.code.vars[place.var].width;
        let (element, bit) = (bits.start / u64::from(width), bits.start % u64::from(width));
        let byte = self.offset_of(place.var) as u64 + element * bytes_of(width) as u64 + bit / 8;
        let mut choice = Choice { byte: byte.try_into().ok()?, bit: 1 << (bit % 8), ..Choice::default() };
        for mark in wakeups.marks(compiled, profile, self.number, self.cell, place.var, bits) {
            match mark.cells & self.still_to_come(mark.flags) {
                0 => *choice.flags.entry(mark.flags.try_into().ok()?).or_default() |= mark.cells,
                _ => choice.later |= mark.cells,
            }
        }
        Some(choice).filter(|choice| choice.flags.len() <= MAX_WORDS)
    }

    /// Builds a switch of a decoder, if each arm gives one bit the same level.
    pub fn scatter(&mut self, number: ExprId, arms: &[(Vec<u64>, Block)]) -> Option<()> {
        let mut written = self.unit.cells[self.cell?].footprint.writes.vars();
        let due = self.running.filter(|_| written.any(|var| self.unit.memos.contains(var)))?.due;
        let level = **arms.first()?.1.first()?.exprs().last()?;
        let sets = self.code.exprs.as_u64(level).filter(|_| self.width(level) == 1)? == 1;
        let count = arms.iter().flat_map(|arm| &arm.0).max().filter(|&&last| last < MAX_NUMBERS)? + 1;
        let mut choices = vec![Choice::default(); count as usize + 1];
        for (numbers, arm) in arms {
            let choice = self.choice(arm, level)?;
            numbers.iter().for_each(|&number| choices[number as usize] = choice.clone());
        }
        let words = choices.iter().map(|choice| choice.flags.len()).max()?;
        let wakes_later = choices.iter().any(|choice| choice.later != 0);
        let rows = choices.into_iter().flat_map(|Choice { byte, bit, later, flags }| {
            let flags = flags.into_iter().chain(std::iter::repeat((0, 0))).take(words);
            [byte, bit, later].into_iter().chain(flags.flat_map(<[u32; 2]>::from))
        });
        let table = self.keep(rows.collect::<Vec<u32>>(), |table| table.as_ptr().expose_provenance());

        let (number, none) = (self.word(number), self.number(count));
        let row = self.b.ins().umin(number, none);
        let row = self.times(row, 4 * (3 + 2 * words as u64));
        let row = Address(self.b.ins().iadd(table, row), 0);
        self.change_bits(row, 1, sets);
        (0..words).for_each(|word| self.change_bits(row.plus(12 + 8 * word), 4, true));
        if wakes_later {
            let cells = self.b.ins().load(I32, PLAIN, row.0, 8);
            self.add_bits(due, cells);
        }
        self.recent.clear();
        Some(())
    }

    /// Sets or clears bits of so many `bytes`. The table has their place at `entry`, and their mask after it.
    fn change_bits(&mut self, entry: Address, bytes: usize, sets: bool) {
        let [place, mask]: [Value; 2] = [0, 4].map(|at| self.load(entry.plus(at), 4));
        let address = Address(self.b.ins().iadd(self.base, place), 0);
        let old = self.load(address, bytes);
        let new = if sets { self.b.ins().bor(old, mask) } else { self.b.ins().band_not(old, mask) };
        self.store(address, bytes, new);
    }
}
