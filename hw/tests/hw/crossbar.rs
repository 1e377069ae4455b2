//! The crossbar against a model, in every cycle.

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use warptick_hw::Rtl;

use crate::harness::{Dut, Property, Verdict, expect_all, pack, planted};
use crate::memory::{CONTEXT_READ, CONTEXT_WRITE, LOAD, MESSAGE};

/// `memory_pkg::CycleParts`.
const CYCLE: u64 = 256;

/// The lines by which an output may run ahead of its rate.
const BURST: u64 = 2;

/// The number of inputs and of outputs, and the time that each kind takes for a line.
type Size = ([usize; 2], [u64; 2]);

/// The kind and the output of each input's message, and which outputs are ready.
type Cycle = (Vec<Option<(u64, usize)>>, Vec<bool>);

fn cycles([inputs, outputs]: [usize; 2]) -> impl Strategy<Value = Vec<Cycle>> {
    let message = (prop::sample::select(&[LOAD, CONTEXT_WRITE, CONTEXT_READ][..]), 0..outputs);
    let offers = prop::collection::vec(prop::option::weighted(0.6, message), inputs);
    prop::collection::vec((offers, prop::collection::vec(prop::bool::weighted(0.8), outputs)), 0..40)
}

#[derive(Clone, Copy)]
struct Message {
    kind: u64,
    output: usize,
    word: u64,
}

#[derive(Clone, Default)]
struct Port {
    held: Option<Message>,
    /// When it will have sent all that it took, in parts of a cycle.
    sent_by: u64,
    /// For an output: the input whose turn is next.
    turn: usize,
}

impl Port {
    fn takes(&self, now: u64, lead: u64) -> bool {
        self.held.is_none() && self.sent_by < (now + 1) * CYCLE + lead
    }

    fn take(&mut self, message: Message, now: u64, line_time: u64) {
        let start = self.sent_by.max(now * CYCLE + self.sent_by % CYCLE);
        self.sent_by = start + if message.kind == CONTEXT_WRITE { CYCLE } else { line_time };
        self.held = Some(message);
    }
}

fn bit(dut: &mut Dut, name: &str, index: usize) -> bool {
    dut.get(name) >> index & 1 == 1
}

fn mask(bits: impl DoubleEndedIterator<Item = bool>) -> u64 {
    bits.rev().fold(0, |mask, bit| mask << 1 | u64::from(bit))
}

fn run(dut: &mut Dut, (ports, [in_time, out_time]): Size, cycles: &[Cycle]) -> TestCaseResult {
    let [mut inputs, mut outputs] = ports.map(|count| vec![Port::default(); count]);
    for (now, (offers, ready)) in (0..).zip(cycles) {
        dut.set("in_valid_i", mask(offers.iter().map(Option::is_some)));
        dut.set("out_ready_i", mask(ready.iter().copied()));

        for (o, output) in outputs.iter_mut().enumerate() {
            let shown = bit(dut, "out_valid_o", o).then(|| dut.get(&format!("out_o[{o}]")));
            prop_assert_eq!(shown, output.held.map(|message| message.word), "output {} in cycle {}", o, now);
            if let Some(Message { kind: CONTEXT_READ, word, .. }) = output.held {
                prop_assert_eq!(dut.get(&format!("out_data_o[{o}]")), !word);
            }
            output.held.take_if(|_| ready[o]);
            let mut in_turn = (0..ports[0]).map(|i| (output.turn + i) % ports[0]);
            let winner = in_turn.find(|&i| inputs[i].held.is_some_and(|message| message.output == o));
            if let Some(i) = winner.filter(|_| output.takes(now, BURST * (out_time - CYCLE))) {
                output.take(inputs[i].held.take().unwrap(), now, out_time);
                output.turn = i + 1;
            }
        }
        for (i, input) in inputs.iter_mut().enumerate() {
            prop_assert_eq!(bit(dut, "in_ready_o", i), input.takes(now, 0), "input {} in cycle {}", i, now);
            let Some((kind, output)) = offers[i] else { continue };
            let word = pack([kind, 0, output as u64, i as u64, now], MESSAGE);
            dut.set(&format!("in_i[{i}]"), word);
            dut.set(&format!("in_data_i[{i}]"), !word);
            if input.takes(now, 0) {
                input.take(Message { kind, output, word }, now, in_time);
            }
        }
        dut.step();
    }
    Ok(())
}

fn matches_the_model(rtl: &Rtl, size: Size) -> Verdict {
    let ([inputs, outputs], [in_time, out_time]) = size;
    let parameters = [
        ("Replies", 1),
        ("OutBurst", BURST as i64),
        ("Inputs", inputs as i64),
        ("Outputs", outputs as i64),
        ("InLineTime", in_time as i64),
        ("OutLineTime", out_time as i64),
    ];
    let property = Property { rtl, top: "crossbar", parameters: &parameters, cases: 24 };
    property.check(cycles(size.0), |dut, cycles| run(dut, size, cycles))
}

#[test]
fn it_matches_the_model() {
    let sizes = [([1, 1], [256, 256]), ([4, 2], [256, 600]), ([2, 5], [1000, 256]), ([12, 28], [524, 512])];
    expect_all(sizes.map(|size| matches_the_model(&Rtl::embedded(), size)));
}

#[test]
fn planted_bugs_are_caught() {
    planted::check(
        include_str!("planted/crossbar.toml"),
        &[("model", |rtl| matches_the_model(rtl, ([4, 2], [300, 600])))],
    );
}
