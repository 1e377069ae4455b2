//! What the tests of every block share: running a testbench, driving a block from Rust, checking a
//! property, and planting bugs.

mod dut;
pub mod planted;
mod property;

pub use dut::{Dut, pack, unpack};
pub use property::Property;
use warptick_compiler::{ElabOptions, Sources};
use warptick_hw::Rtl;
use warptick_sim::{BuildOptions, Outcome, Program, RunOptions};

/// Overrides of a top module's parameters.
pub type Parameters<'a> = &'a [(&'a str, i64)];

/// What a passing testbench printed, or why it failed.
pub type Verdict<T = ()> = Result<T, String>;

/// Stops a testbench whose own watchdog is broken: 20 million cycles.
const TIME_LIMIT: u64 = 200_000_000;

/// The name and path of each testbench: the files `testbenches/**/*_tb.sv`.
pub fn testbenches(rtl: &Rtl) -> impl Iterator<Item = (&str, &str)> {
    rtl.files().filter_map(|(path, _)| {
        let name = path.strip_prefix("testbenches/")?.rsplit('/').next()?.strip_suffix(".sv")?;
        name.ends_with("_tb").then_some((name, path))
    })
}

/// The design, the testbenches' library, and the testbench `top` if it is one, in an order that any
/// simulator accepts.
pub fn files_for<'a>(rtl: &'a Rtl, top: &str) -> Vec<(&'a str, &'a str)> {
    let mut library: Vec<_> = rtl.files().filter(|(path, _)| path.starts_with("testbenches/lib/")).collect();
    library.sort_by_key(|(path, _)| (!path.ends_with("/tb_pkg.sv"), !path.ends_with("_pkg.sv")));
    let own = testbenches(rtl).find(|&(name, _)| name == top).map(|(_, path)| (path, rtl.get(path).unwrap()));
    rtl.design_files().into_iter().chain(library).chain(own).collect()
}

/// Panics if the sources are refused: that is never a way to catch a bug.
pub fn compile(rtl: &Rtl, top: &str, parameters: Parameters, build: &BuildOptions) -> Program {
    let mut sources = Sources::default();
    for (path, text) in files_for(rtl, top) {
        sources.add_text(path, text.to_owned());
    }
    let options = ElabOptions {
        top: Some(top.to_owned()),
        parameters: parameters.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect(),
        ..Default::default()
    };
    Program::compile(&sources, &options, build)
        .unwrap_or_else(|refusal| panic!("{top}: {}", refusal.render(false)))
}

/// Runs a compiled testbench, which passes if nothing fails and its last line starts with `PASS`.
pub fn run(program: &Program, plusargs: &[&str]) -> Verdict<String> {
    let plusargs = plusargs.iter().map(|&plusarg| plusarg.to_owned()).collect();
    let outcome = program.run(RunOptions { plusargs, max_time: Some(TIME_LIMIT), ..Default::default() });
    if outcome.passed() && outcome.output.lines().last().is_some_and(|line| line.starts_with("PASS")) {
        Ok(outcome.output)
    } else {
        Err(explain(&outcome))
    }
}

/// Compiles a testbench to machine code and runs it.
pub fn run_testbench(rtl: &Rtl, top: &str, parameters: Parameters, plusargs: &[&str]) -> Verdict<String> {
    run(&compile(rtl, top, parameters, &BuildOptions::default()), plusargs)
        .map_err(|why| format!("{top} {parameters:?} {plusargs:?}: {why}"))
}

fn explain(outcome: &Outcome) -> String {
    let failure = outcome.failures.first().map_or("no PASS line", |failure| &failure.message);
    format!("{failure} ({:?} at time {})\n{}", outcome.end, outcome.time, outcome.output)
}

/// Fails the test with every failure, not only the first.
#[track_caller]
pub fn expect_all<T>(verdicts: impl IntoIterator<Item = Verdict<T>>) {
    let failures: Vec<_> = verdicts.into_iter().filter_map(Result::err).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
