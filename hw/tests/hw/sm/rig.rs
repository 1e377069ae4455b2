//! Drives `sm_rig`, whose assertions judge each issue, admission and exit, with kernels that shrink.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use warptick_compiler::Bits;
use warptick_hw::{Parameters, Rtl};

use crate::harness::{Dut, Property, Verdict, pack};

// From isa_pkg and test_kernel_pkg.
const ACCESSES: std::ops::Range<u64> = 4..10;
const STORES: [u64; 2] = [7, 9];
const FENCE: u64 = 10;
const END: u64 = 14;
const MAX_BODY: usize = 16;

/// One SM's sizes, as overrides of `tiny`.
pub type Shape = &'static [(&'static str, i64)];

pub const SMALLEST: Shape = &[
    ("num_warps", 1),
    ("num_blocks", 1),
    ("num_schedulers", 1),
    ("alu_latency", 1),
    ("sfu_latency", 2),
    ("sfu_interval", 1),
    ("l1_mshrs", 1),
    ("l1_merges", 1),
    ("l1_queue", 1),
];
pub const UNEVEN: Shape = &[
    ("num_warps", 9),
    ("num_blocks", 3),
    ("num_schedulers", 3),
    ("greedy_then_oldest", 0),
    ("alu_latency", 3),
];
pub const LARGEST: Shape = &[
    ("num_warps", 64),
    ("num_blocks", 32),
    ("num_schedulers", 4),
    ("sfu_latency", 64),
    ("double_interval", 64),
];

#[derive(Clone, Debug)]
pub struct Kernel {
    pub blocks: u64,
    warps: u64,
    registers: u64,
    shared_bytes: u64,
    context_lines: u64,
    instructions: u64,
    spread: u64,
    /// Each line's `instr_t` and operand.
    body: Vec<[u64; 2]>,
}

impl Kernel {
    pub fn total_instructions(&self) -> u64 {
        let length = |block, warp| self.instructions + (block + warp) % (self.spread + 1);
        (0..self.blocks).flat_map(|block| (0..self.warps).map(move |warp| length(block, warp))).sum()
    }

    fn bits(&self) -> Bits {
        let mut words = self.body.concat();
        words.resize(2 * MAX_BODY, 0);
        let lines = self.body.len() as u64;
        let low = [self.shared_bytes, self.context_lines, self.instructions, self.spread, lines];
        words.push(pack(low, [8, 12, 16, 16, 12]));
        words.push(pack([self.blocks, self.warps, self.registers, self.shared_bytes >> 8], [16, 16, 20, 12]));
        Bits::from_words(&words, 64 * words.len() as u32)
    }
}

fn body_line() -> impl Strategy<Value = [u64; 2]> {
    let name = || prop_oneof![0..4u64, Just(63)];
    let stride = prop_oneof![0..16u64, 120..136u64, 0..1u64 << 23];
    let lanes = prop_oneof![0..4u64, 0..=32u64, Just(32)];
    let fields = (0..END, name(), [name(), name(), name(), name()], lanes, 0..2u64, stride, 0..200u64);
    fields.prop_map(|(op, destination, [a, b, c, d], lanes, gather, stride, operand)| {
        let destination = if op >= FENCE || STORES.contains(&op) { 0 } else { destination };
        let lanes = if ACCESSES.contains(&op) { lanes } else { 0 };
        [pack([stride, gather, lanes, a, b, c, d, destination, op], [23, 1, 6, 6, 6, 6, 6, 6, 4]), operand]
    })
}

#[derive(Clone, Debug)]
pub struct Workload {
    /// One for each application.
    pub kernels: Vec<Kernel>,
    max_latency: u64,
    stall_percent: u64,
}

pub fn workload(shape: Shape) -> impl Strategy<Value = Workload> {
    let warps = configured(shape)["num_warps"].min(32) as u64;
    let warps = prop_oneof![5 => 1..=warps.min(4), 1 => 1..=warps];
    let needs = (warps, 0..40_000u64, 0..30_000u64, 0..50u64);
    let kernel = (1..5u64, needs, 0..10u64, 0..4u64, vec(body_line(), 1..6)).prop_map(
        |(blocks, (warps, registers, shared_bytes, context_lines), instructions, spread, body)| Kernel {
            blocks,
            warps,
            registers,
            shared_bytes,
            context_lines,
            instructions,
            spread,
            body,
        },
    );
    (vec(kernel, 1..=3), 0..25u64, 0..40u64).prop_map(|(kernels, max_latency, stall_percent)| Workload {
        kernels,
        max_latency,
        stall_percent,
    })
}

fn configured(shape: Shape) -> Parameters {
    shape.iter().map(|&(name, value)| (name.to_owned(), value)).collect()
}

pub fn check<S: Strategy>(
    shape: Shape,
    cases: S,
    test: impl Fn(&mut Rig, &S::Value) -> TestCaseResult,
) -> Verdict {
    let rtl = Rtl::embedded().configure("tiny", &configured(shape)).unwrap();
    let property = Property { rtl: &rtl, top: "sm_rig", parameters: &[], cases: 24 };
    property
        .check(cases, |dut, case| test(&mut Rig { dut, exits: 0 }, case))
        .map_err(|why| format!("{shape:?}: {why}"))
}

pub struct Rig<'a> {
    pub dut: &'a mut Dut,
    pub exits: u64,
}

impl Rig<'_> {
    pub fn start(&mut self, workload: &Workload) {
        self.dut.set("max_latency_i", workload.max_latency);
        self.dut.set("stall_percent_i", workload.stall_percent);
        self.dut.set("open_i", 0b11u8);
        self.dut.set("preempt_valid_i", false);
        self.dut.set("probe_i", false);
        self.dut.set("start_i", true);
        for (app, kernel) in (0u64..).zip(&workload.kernels) {
            let port = self.dut.signal("start_kernel_i");
            self.dut.sim.poke_bits(port, &kernel.bits());
            self.dut.set("start_app_i", app);
            self.step();
        }
        self.dut.set("start_i", false);
    }

    pub fn step(&mut self) {
        self.exits += self.dut.get("exit_valid_o");
        self.dut.step();
    }

    /// The rig itself fails if the SMs are stuck.
    pub fn run_to_the_end(&mut self) -> TestCaseResult {
        self.dut.set("open_i", 0b11u8);
        while !self.dut.is("idle_o") {
            self.step();
            if let Some(failure) = self.dut.sim.failures().first() {
                return Err(TestCaseError::fail(failure.message.clone()));
            }
        }
        Ok(())
    }

    pub fn issued(&mut self, app: usize) -> u64 {
        const COUNT_ISSUED: u64 = 0;
        self.dut.set("probe_i", pack([1, COUNT_ISSUED, app as u64], [1, 6, 3]));
        self.step();
        self.dut.get("total_o")
    }
}
