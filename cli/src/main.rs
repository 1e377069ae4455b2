//! The `warptick` command: arguments and presentation. Each subcommand has a file of its own.
//!
//! A subcommand returns its [`Verdict`], or an error if its input was refused.

mod check;
mod file_list;
mod gpu;
mod init;
mod interrupt;
mod lab;
mod netlist;
mod run;
mod simulation;
mod sources;
mod study;
mod sweep;
mod terminal;
mod test;
mod time;
mod view;
mod wave;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(version, about)]
enum Command {
    /// Compile a design and simulate it
    Run(Box<run::RunArgs>),
    /// Find testbenches and run each over several seeds
    Test(test::TestArgs),
    /// Compile a design and report its faults, without running it
    Check(check::CheckArgs),
    /// Print a design's levelized netlist
    Netlist(netlist::NetlistArgs),
    /// Open a waveform in GTKWave, on the view that was saved with it
    View(view::ViewArgs),
    /// Run applications together on the GPU, and judge each against its run alone
    Gpu(Box<gpu::GpuArgs>),
    /// Run a paper's experiment on the GPU, and print our figures beside the paper's
    Study(study::StudyArgs),
    /// Run a grid of GPU scenarios, here or on Slurm
    Sweep(sweep::SweepArgs),
    /// Copy the GPU's RTL, its testbenches and the example scenarios out, to edit
    Init(init::InitArgs),
}

/// How a command ended, as its exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Passed = 0,
    Failed = 1,
    Refused = 2,
}

fn execute(command: Command) -> anyhow::Result<Verdict> {
    match command {
        Command::Run(args) => run::run(&args),
        Command::Test(args) => test::test(&args),
        Command::Check(args) => check::check(&args),
        Command::Netlist(args) => netlist::netlist(&args),
        Command::View(args) => view::view(&args),
        Command::Gpu(args) => gpu::gpu(&args),
        Command::Study(args) => study::study(&args),
        Command::Sweep(args) => sweep::sweep(&args),
        Command::Init(args) => init::init(&args),
    }
}

fn main() -> ExitCode {
    let command = Command::parse();
    let worker = std::thread::Builder::new().stack_size(warptick_dsl::limits::STACK_BYTES);
    let result = worker
        .spawn(|| execute(command))
        .map_err(anyhow::Error::from)
        .and_then(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
    let verdict = result.unwrap_or_else(|error| {
        terminal::show_error(&error);
        Verdict::Refused
    });
    ExitCode::from(verdict as u8)
}
