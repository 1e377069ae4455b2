//! Property tests of a block. A failure shrinks, and its smallest case is run again into a waveform.
//!
//! The cases are the same in every run. `PROPTEST_RNG_SEED` picks others, `PROPTEST_CASES` more.

use std::path::{Path, PathBuf};

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestCaseResult, TestError, TestRunner};
use warptick_compiler::Observe;
use warptick_hw::Rtl;
use warptick_sim::{BuildOptions, Engine, Program, RunOptions, WaveOptions};

use super::{Dut, Parameters, Verdict, compile};

pub struct Property<'a> {
    pub rtl: &'a Rtl,
    pub top: &'a str,
    pub parameters: Parameters<'a>,
    /// Run as machine code from a random initial state. An eighth of them run on the reference engine too.
    pub cases: u32,
}

impl Property<'_> {
    /// Runs `test` on a freshly reset block for each case. The block's own assertions count too.
    pub fn check<S: Strategy>(
        &self,
        cases: S,
        test: impl Fn(&mut Dut, &S::Value) -> TestCaseResult,
    ) -> Verdict {
        for (engine, count) in [(Engine::Jit, self.cases), (Engine::Reference, self.cases.div_ceil(8))] {
            let build = BuildOptions { engine, random_init: true, ..Default::default() };
            let program = compile(self.rtl, self.top, self.parameters, &build);
            let result = runner(count).run(&cases, |case| run_case(&program, None, |dut| test(dut, &case)));
            match result {
                Ok(()) => {}
                Err(TestError::Abort(why)) => panic!("{}: {why}", self.top),
                Err(TestError::Fail(why, case)) => {
                    let wave = self.wave_path();
                    let build = BuildOptions { observe: Observe::All, ..build };
                    let program = compile(self.rtl, self.top, self.parameters, &build);
                    let again = run_case(&program, Some(&wave), |dut| test(dut, &case));
                    assert!(again.is_err(), "{}: {why}, but not while writing a waveform", self.top);
                    return Err(format!(
                        "{} {:?} on {engine:?}: {why}\nsmallest case: {case:?}\nwaveform: {}",
                        self.top,
                        self.parameters,
                        wave.display()
                    ));
                }
            }
        }
        Ok(())
    }

    /// Named for the test too, since several may fail on one block at once.
    fn wave_path(&self) -> PathBuf {
        let test = std::thread::current().name().unwrap_or_default().replace("::", "-");
        let sizes: String = self.parameters.iter().map(|(_, value)| format!("-{value}")).collect();
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{test}-{}{sizes}.vcd", self.top))
    }
}

fn runner(cases: u32) -> TestRunner {
    let mut config = Config { failure_persistence: None, max_shrink_iters: 2000, ..Config::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = cases;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    TestRunner::new(config)
}

fn run_case(
    program: &Program,
    wave: Option<&Path>,
    test: impl Fn(&mut Dut) -> TestCaseResult,
) -> TestCaseResult {
    let wave = wave.map(|path| WaveOptions::new(path.to_owned()));
    let mut dut = Dut::new(program.start(RunOptions { wave, ..Default::default() }));
    let result = test(&mut dut);
    if result.is_err() {
        // Puts the cycle that failed into the waveform.
        dut.step();
    }
    match dut.sim.finish().failures.first() {
        Some(failure) if result.is_ok() => Err(TestCaseError::fail(failure.message.clone())),
        _ => result,
    }
}
