//! Every testbench passes on both engines and from a random initial state, with one output.

use rayon::prelude::*;
use warptick_hw::Rtl;
use warptick_sim::{BuildOptions, Engine};

use crate::harness::{Verdict, compile, expect_all, run, testbenches};

fn passes_alike(rtl: &Rtl, top: &str) -> Verdict {
    let output = |engine, random_init| {
        let program = compile(rtl, top, &[], &BuildOptions { engine, random_init, ..Default::default() });
        run(&program, &[]).map_err(|why| format!("{top} on {engine:?}, random_init {random_init}: {why}"))
    };
    let outputs =
        [output(Engine::Reference, false)?, output(Engine::Jit, false)?, output(Engine::Jit, true)?];
    if outputs.iter().all(|output| *output == outputs[0]) {
        Ok(())
    } else {
        Err(format!("{top} differs between the reference, machine code and a random start: {outputs:#?}"))
    }
}

#[test]
fn every_testbench_passes_alike_on_both_engines() {
    let rtl = Rtl::embedded();
    let names: Vec<_> = testbenches(&rtl).map(|(name, _)| name).collect();
    assert!(names.contains(&"mshr_tb"));
    expect_all(names.par_iter().map(|top| passes_alike(&rtl, top)).collect::<Vec<_>>());
}
