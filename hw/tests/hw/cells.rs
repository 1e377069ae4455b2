//! The FIFO, the delay line and the arbiter.

use warptick_hw::Rtl;

use crate::harness::{expect_all, planted, run_testbench};

#[test]
fn the_cells_keep_their_contracts_at_every_size() {
    let rtl = Rtl::embedded();
    expect_all([(1, 1, 1), (2, 1, 2), (1, 7, 3), (4, 4, 16), (33, 32, 64)].map(|(depth, latency, ports)| {
        run_testbench(&rtl, "cells_tb", &[("Depth", depth), ("Latency", latency), ("Ports", ports)], &[])
    }));
}

#[test]
fn planted_bugs_are_caught() {
    planted::check(include_str!("planted/cells.toml"), &[]);
}
