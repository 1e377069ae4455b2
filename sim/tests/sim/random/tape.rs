//! The choices behind a random design. Any bytes give a legal design, and fewer or smaller bytes a simpler one,
//! so proptest's shrinking of vectors shrinks the design.

use proptest::collection::vec;
use proptest::prelude::*;

#[derive(Clone, Debug)]
pub struct Genes {
    /// For each module, for each of its items, the bytes of its choices. The last module is the top one.
    pub modules: Vec<Vec<Vec<u8>>>,
    /// The bytes of each step of the testbench.
    pub steps: Vec<Vec<u8>>,
    pub options: Vec<u8>,
}

/// Designs with up to `items` items in each module, and about as many steps.
pub fn genes(items: usize) -> impl Strategy<Value = Genes> {
    let bytes = |most| vec(any::<u8>(), 0..most);
    (vec(vec(bytes(140), 0..=items), 1..4), vec(bytes(24), 0..=items + items / 3 + 1), bytes(64))
        .prop_map(|(modules, steps, options)| Genes { modules, steps, options })
}

/// Gives 0, the simplest choice, once its bytes run out.
pub struct Tape<'a>(std::slice::Iter<'a, u8>);

impl<'a> Tape<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Tape(bytes.iter())
    }

    pub fn below(&mut self, count: u32) -> u32 {
        let bytes = if count > 256 { 2 } else { 1 };
        (0..bytes).fold(0, |sum, _| sum << 8 | u32::from(*self.0.next().unwrap_or(&0))) % count
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.below(count) == count - 1
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len() as u32) as usize].clone()
    }

    /// From 1 to 300, mostly small or near the size of a word.
    pub fn width(&mut self) -> u32 {
        match self.below(8) {
            0..=2 => self.pick(&[8, 1, 2, 3, 4, 1, 5, 16]),
            3 | 4 => 1 + self.below(32),
            5 => self.pick(&[31, 32, 33, 63, 64, 65, 127, 128, 129, 192, 256]),
            6 => 1 + self.below(70),
            _ => 1 + self.below(300),
        }
    }

    /// A literal of this width: small, extreme or dense.
    pub fn literal(&mut self, width: u32, signed: bool) -> String {
        let (style, detail) = (self.below(8), u64::from(self.below(256)));
        let bit = |at: u32| match style {
            0 | 1 => at < 3 && detail >> at & 1 == 1,
            2 => true,
            3 => at == width - 1,
            4 => at == detail as u32 % width,
            _ => (detail * 977 + u64::from(at) + 1).pow(2).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 63 == 1,
        };
        let digit = |at: u32| {
            (0..4).filter(|low| at * 4 + low < width && bit(at * 4 + low)).map(|low| 1 << low).sum()
        };
        let digits: String =
            (0..width.div_ceil(4)).rev().filter_map(|at| char::from_digit(digit(at), 16)).collect();
        let digits = digits.trim_start_matches('0');
        format!("{width}'{}h{digits:0>1}", if signed { "s" } else { "" })
    }
}
