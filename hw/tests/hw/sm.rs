//! The SM front end.

pub mod rig;

use proptest::prelude::*;
use warptick_hw::Rtl;

use crate::harness::{expect_all, planted, run_testbench};

#[test]
fn kernels_that_share_an_sm_each_issue_every_instruction_once() {
    expect_all([rig::SMALLEST, rig::UNEVEN, rig::LARGEST].map(|shape| {
        rig::check(shape, rig::workload(shape), |rig, workload| {
            rig.start(workload);
            rig.run_to_the_end()?;
            prop_assert_eq!(rig.exits, workload.kernels.iter().map(|kernel| kernel.blocks).sum::<u64>());
            for (app, kernel) in workload.kernels.iter().enumerate() {
                prop_assert_eq!(rig.issued(app), kernel.total_instructions());
            }
            Ok(())
        })
    }));
}

#[test]
fn the_directed_cases_hold_with_voltas_round_robin_and_latencies() {
    let overrides = [("num_blocks".to_owned(), 16)].into();
    let rtl = Rtl::embedded().configure("volta", &overrides).unwrap();
    expect_all([run_testbench(&rtl, "sm_directed_tb", &[], &[])]);
}

#[test]
fn the_whole_gpu_runs_random_kernels_under_every_policy() {
    expect_all([run_testbench(&Rtl::embedded(), "gpu_random_tb", &[], &["policies=12"])]);
}

#[test]
fn planted_bugs_are_caught() {
    planted::check(include_str!("planted/sm.toml"), &[]);
}
