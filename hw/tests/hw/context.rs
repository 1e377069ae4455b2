//! The context save/restore unit.

use proptest::collection::vec;
use proptest::prelude::*;

use crate::harness::{expect_all, pack, planted};
use crate::sm::rig;

const FLUSH: u64 = 2;

#[derive(Clone, Debug)]
struct Order {
    after: u32,
    sms: u64,
    apps: u64,
    keep: u64,
    mechanism: u64,
    /// The SMs that may take blocks from then on.
    open: u64,
}

fn order() -> impl Strategy<Value = Order> {
    (0..40u32, 1..4u64, 1..8u64, prop_oneof![Just(0), 0..3u64], 0..4u64, 1..4u64).prop_map(
        |(after, sms, apps, keep, mechanism, open)| Order { after, sms, apps, keep, mechanism, open },
    )
}

#[test]
fn no_order_to_preempt_loses_an_instruction_and_only_a_flush_repeats_one() {
    expect_all([rig::SMALLEST, rig::UNEVEN, rig::LARGEST].map(|shape| {
        rig::check(shape, (rig::workload(shape), vec(order(), 1..24)), |rig, (workload, orders)| {
            rig.start(workload);
            for order in orders {
                (0..order.after).for_each(|_| rig.step());
                rig.dut.set("open_i", order.open);
                rig.dut.set("preempt_i", pack([order.apps, order.keep, order.mechanism], [8, 6, 2]));
                rig.dut.set("preempt_valid_i", order.sms);
                rig.step();
                rig.dut.set("preempt_valid_i", false);
            }
            rig.run_to_the_end()?;

            for (app, kernel) in workload.kernels.iter().enumerate() {
                let flushed =
                    orders.iter().any(|order| order.mechanism == FLUSH && order.apps >> app & 1 == 1);
                let (issued, needed) = (rig.issued(app), kernel.total_instructions());
                prop_assert!(issued == needed || (flushed && issued > needed), "{issued} issued of {needed}");
            }
            Ok(())
        })
    }));
}

#[test]
fn planted_bugs_are_caught() {
    planted::check(include_str!("planted/context.toml"), &[]);
}
