//! A block under test, driven by the names of its ports.

use std::collections::HashMap;

use warptick_sim::{SignalRef, Simulation};

/// A running block with ports `clk_i` and `rst_ni`. A cycle is: set the inputs, get the outputs, step.
pub struct Dut {
    pub sim: Simulation,
    signals: HashMap<String, SignalRef>,
}

impl Dut {
    /// Takes the block through its reset.
    pub fn new(sim: Simulation) -> Self {
        let mut dut = Dut { sim, signals: HashMap::new() };
        dut.set("rst_ni", false);
        dut.step();
        dut.step();
        dut.set("rst_ni", true);
        dut
    }

    /// A port, or an element of one, as in `req_i[2]`.
    pub fn signal(&mut self, name: &str) -> SignalRef {
        if let Some(&signal) = self.signals.get(name) {
            return signal;
        }
        let signal = self.sim.signal(name).unwrap_or_else(|error| panic!("{error}"));
        self.signals.insert(name.to_owned(), signal);
        signal
    }

    pub fn set(&mut self, name: &str, value: impl Into<u64>) {
        let signal = self.signal(name);
        self.sim.poke(signal, value.into());
    }

    pub fn get(&mut self, name: &str) -> u64 {
        let signal = self.signal(name);
        self.sim.peek(signal)
    }

    pub fn is(&mut self, name: &str) -> bool {
        self.get(name) != 0
    }

    pub fn step(&mut self) {
        let clock = self.signal("clk_i");
        self.sim.step(clock);
    }
}

/// A packed struct of at most 64 bits, from its fields and their widths, first field highest.
pub fn pack<const N: usize>(fields: [u64; N], widths: [u32; N]) -> u64 {
    fields.into_iter().zip(widths).fold(0, |word, (field, width)| word << width | field & ((1 << width) - 1))
}

pub fn unpack<const N: usize>(word: u64, widths: [u32; N]) -> [u64; N] {
    std::array::from_fn(|i| word >> widths[i + 1..].iter().sum::<u32>() & ((1 << widths[i]) - 1))
}
