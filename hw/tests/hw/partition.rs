//! The partition controller under random hosts. `partition_rig` checks each launch and each completion.

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use warptick_compiler::Bits;
use warptick_hw::Rtl;

use crate::harness::{Dut, Property, expect_all, planted};

const CYCLE_LIMIT: u32 = 100_000;

/// The fields of `tenant_t` and `job_t` are in the order of `partition_rig_pkg`.
#[derive(Clone, Debug)]
struct App {
    arrival: u32,
    tenant: [u32; 8],
    jobs: Vec<[u32; 6]>,
}

#[derive(Clone, Debug)]
struct Case {
    policy: String,
    run: [u32; 3],
    apps: Vec<App>,
}

fn cases(policies: Vec<String>, sms: u32, blocks: u32) -> impl Strategy<Value = Case> {
    let job = [1..3 * sms * blocks + 2, 1..17, 1..120, 0..60, 0..150, 0..40];
    let tenant = [1..2, 0..3, 0..4, 0..101, 0..sms + 2, 0..blocks + 1, 0..3, 0..60];
    let app =
        (0..300u32, tenant, prop::collection::vec(job, 1..3)).prop_map(|(arrival, mut tenant, jobs)| {
            tenant[6] *= 200;
            App { arrival, tenant, jobs }
        });
    (prop::sample::select(policies), [0..5u32, 0..100, 0..150], prop::collection::vec(app, 1..=8))
        .prop_map(|(policy, run, apps)| Case { policy, run, apps })
}

/// Sets a packed port from its bytes, the highest first.
fn set_bytes(dut: &mut Dut, port: &str, bytes: &[u8]) {
    let signal = dut.signal(port);
    dut.sim.poke_bits(signal, &Bits::from_bytes(bytes, 8 * bytes.len() as u32));
}

fn set_fields(dut: &mut Dut, port: &str, fields: &[u32]) {
    set_bytes(dut, port, &fields.iter().flat_map(|field| field.to_be_bytes()).collect::<Vec<_>>());
}

fn pulse(dut: &mut Dut, strobe: &str, app: usize) {
    dut.set("app_i", app as u64);
    dut.set(strobe, true);
    dut.step();
    dut.set(strobe, false);
}

fn everything_completes(dut: &mut Dut, case: &Case) -> TestCaseResult {
    set_bytes(dut, "policy_i", format!("{:\0>32}", case.policy).as_bytes());
    set_fields(dut, "run_i", &case.run);
    prop_assert!(dut.is("policy_known_o"));

    // An application arrives, submits its jobs one after another, and leaves.
    let mut steps = vec![0; case.apps.len()];
    for cycle in 0.. {
        let (busy, left) =
            (dut.get("busy_o"), |index: &usize| steps[*index] <= case.apps[*index].jobs.len() + 1);
        let present: Vec<usize> = (0..case.apps.len()).filter(left).collect();
        prop_assert!(cycle < CYCLE_LIMIT, "applications {present:?} never complete");
        if present.is_empty() || !dut.sim.failures().is_empty() {
            break;
        }
        let Some(index) =
            present.into_iter().find(|&index| busy >> index & 1 == 0 && cycle >= case.apps[index].arrival)
        else {
            dut.step();
            continue;
        };
        let app = &case.apps[index];
        match app.jobs.get(steps[index].wrapping_sub(1)) {
            Some(job) => {
                set_fields(dut, "job_i", job);
                pulse(dut, "submit_i", index);
            }
            None => {
                set_fields(dut, "tenant_i", if steps[index] == 0 { &app.tenant } else { &[0; 8] });
                pulse(dut, "configure_i", index);
            }
        }
        steps[index] += 1;
    }

    if dut.sim.failures().is_empty() {
        for (index, app) in case.apps.iter().enumerate() {
            let signal = dut.signal(&format!("standing_o[{index}]"));
            let done = dut.sim.peek_bits(signal).words()[1] as u32;
            prop_assert_eq!(done, app.jobs.iter().map(|job| job[0]).sum::<u32>());
        }
    }
    Ok(())
}

#[test]
fn every_block_completes_once_under_every_policy_and_mechanism() {
    let rtl = Rtl::embedded();
    expect_all([(1, 1, 1), (3, 2, 8), (7, 5, 3)].map(|(sms, blocks, kernels)| {
        let parameters = [("NumSms", sms), ("NumBlocks", blocks), ("ActiveKernels", kernels)];
        let property = Property { rtl: &rtl, top: "partition_rig", parameters: &parameters, cases: 32 };
        property.check(cases(rtl.policies(), sms as u32, blocks as u32), everything_completes)
    }));
}

#[test]
fn planted_bugs_are_caught() {
    planted::check(include_str!("planted/partition.toml"), &[]);
}
