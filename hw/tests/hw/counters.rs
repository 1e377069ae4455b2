//! The slowdown counters under random events. `counters_rig` checks each epoch's counts and HSM's estimate.

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use warptick_compiler::Bits;
use warptick_hw::Rtl;

use crate::harness::{Dut, Property, expect_all, planted};

/// The first members of `counter_e`, up to the last that an estimator reads.
const COUNTERS: usize = 14;

#[derive(Clone, Debug)]
enum Action {
    Raise { counter: usize, amount: u64, lanes: u64 },
    Share { sms: u64, warps: u64 },
    Wait(u32),
}

fn actions(sms: u64) -> impl Strategy<Value = Vec<(usize, Action)>> {
    let amount = (0..23u32).prop_flat_map(|bits| 0..2u64 << bits);
    let action = prop_oneof![
        8 => (0..COUNTERS, amount, 0..16u64).prop_map(|(counter, amount, lanes)| Action::Raise { counter, amount, lanes }),
        1 => (0..=sms, 0..=64 * sms).prop_map(|(sms, warps)| Action::Share { sms, warps }),
        1 => (0..100u32).prop_map(Action::Wait),
    ];
    prop::collection::vec((prop::sample::select(&[0, 3, 7][..]), action), 0..150)
}

fn counts_add_up(dut: &mut Dut, sms: u64, epoch: u32, actions: &[(usize, Action)]) -> TestCaseResult {
    let (mut raised, mut counted) = ([[0; COUNTERS]; 8], [[0; COUNTERS]; 8]);
    let mut step = |dut: &mut Dut| {
        let ended = dut.is("epoch_valid_o");
        for (app, counts) in counted.iter_mut().enumerate().filter(|_| ended) {
            for (counter, count) in counts.iter_mut().enumerate() {
                *count += dut.get(&format!("counts_o[{app}][{counter}]"));
            }
        }
        dut.step();
        dut.set("lanes_i", 0u64);
        dut.set("share_i", false);
        ended
    };
    dut.set("epoch_i", epoch);
    for (app, action) in actions {
        dut.set("app_i", *app as u64);
        match *action {
            Action::Raise { counter, amount, lanes } => {
                raised[*app][counter] += amount * u64::from(lanes.count_ones());
                for (port, value) in [("counter_i", counter as u64), ("amount_i", amount), ("lanes_i", lanes)]
                {
                    dut.set(port, value);
                }
            }
            Action::Share { sms: held, warps } => {
                for (port, value) in
                    [("sms_i", held), ("warps_i", warps), ("warps_alone_i", 64 * sms), ("share_i", 1)]
                {
                    dut.set(port, value);
                }
            }
            Action::Wait(cycles) => (0..cycles).for_each(|_| _ = step(dut)),
        }
        step(dut);
    }
    // The epoch that ends next may have been read already.
    let ended = (0..10_000).filter(|_| step(dut)).take(2).count();
    if dut.sim.failures().is_empty() {
        prop_assert_eq!(ended, 2);
        prop_assert_eq!(counted, raised);
    }
    Ok(())
}

#[test]
fn every_event_falls_in_exactly_one_epoch() {
    let rtl = Rtl::embedded();
    expect_all([(1, 1, 100), (13, 4, 2301), (128, 4, 5022)].map(|(sms, width, lines)| {
        let parameters = [("NumSms", sms), ("IssueWidth", width), ("DramLinesPerKilocycle", lines)];
        let property = Property { rtl: &rtl, top: "counters_rig", parameters: &parameters, cases: 24 };
        let cases = (0..1000u32, actions(sms as u64));
        property.check(cases, |dut, (epoch, actions)| counts_add_up(dut, sms as u64, *epoch, actions))
    }));
}

#[test]
fn the_scaler_is_exact_or_saturates() {
    const FULL: u64 = (1 << 40) - 1;
    let word = || (0..=40u32).prop_flat_map(|bits| 0..1u64 << bits);
    let property = Property { rtl: &Rtl::embedded(), top: "scaler", parameters: &[], cases: 256 };
    expect_all([property.check([word(), word(), word()], |dut, &[a, b, c]| {
        let (operands, signal) =
            (u128::from(a) << 80 | u128::from(b) << 40 | u128::from(c), dut.signal("operands_i"));
        dut.sim.poke_bits(signal, &Bits::from_bytes(&operands.to_be_bytes(), 120));
        dut.set("valid_i", true);
        for _ in 0..11 {
            if !dut.is("done_o") {
                dut.step();
            }
        }
        let product = u128::from(a) * u128::from(b);
        let exact = if product == 0 { 0 } else { product.checked_div(c.into()).unwrap_or(u128::MAX) };
        prop_assert!(dut.is("done_o"));
        prop_assert_eq!(u128::from(dut.get("result_o")), exact.min(FULL.into()));
        Ok(())
    })]);
}

#[test]
fn planted_bugs_are_caught() {
    planted::check(include_str!("planted/counters.toml"), &[]);
}
