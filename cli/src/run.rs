//! `warptick run`. Standard output carries only what the design prints.

use std::time::Instant;

use anyhow::Result;
use warptick_sim::runtime::time_text;
use warptick_sim::{BuildOptions, Observe, Output, Program, RunOptions};

use crate::simulation::{SimulationArgs, early_end, hang};
use crate::sources::SourceArgs;
use crate::wave::{self, WaveArgs};
use crate::{Verdict, check, interrupt, terminal};

#[derive(clap::Args)]
pub struct RunArgs {
    /// The seed of $urandom and of --random-init
    #[arg(long, default_value_t = 1, value_name = "N")]
    seed: u64,
    /// Fill uninitialised four-state variables from the seed, to expose a missing reset
    #[arg(long)]
    random_init: bool,
    /// Leave out assertions, and the checks of `unique` and `priority`
    #[arg(long)]
    no_assert: bool,
    #[command(flatten)]
    simulation: SimulationArgs,
    /// Report the time of each stage, the size of the code and how much logic was skipped
    #[arg(long)]
    stats: bool,
    /// Report which logic ran most
    #[arg(long)]
    profile: bool,
    #[command(flatten)]
    sources: SourceArgs,
    #[command(flatten)]
    wave: WaveArgs,
}

pub fn run(args: &RunArgs) -> Result<Verdict> {
    let began = Instant::now();
    let mut request = args.sources.design()?;
    request.options.assertions = !args.no_assert;
    let design = check::elaborate(&request)?;
    let build = BuildOptions {
        engine: args.simulation.engine.into(),
        random_init: args.random_init,
        profile: args.stats || args.profile,
        observe: if args.wave.wave.is_some() { Observe::All } else { Observe::Ports },
    };
    let program = Program::build(design.clone(), &build)?;
    let compiled = began.elapsed();

    let stop = interrupt::stop_flag()?;
    let (outcome, replay) = program.run_with_replay(RunOptions {
        seed: args.seed,
        plusargs: request.plusargs,
        output: Output::Stdout,
        max_time: args.simulation.max_time.map(|time| time.ticks(&design)),
        stop: Some(stop.clone()),
        wave: args.wave.options(&design),
        ..RunOptions::default()
    });
    if outcome.wave_refused {
        return Ok(Verdict::Refused);
    }
    let seconds = (began.elapsed() - compiled).as_secs_f64();

    if let Some(reason) = early_end(&outcome, &design) {
        terminal::tell(&terminal::render_message(reason));
    }
    terminal::show_diagnostics(&design.sources, hang(&outcome, &design).as_slice());
    if args.stats {
        terminal::tell(&format!(
            "{}\nfirst cycle after {:.3} s; {} cycles ({}) in {seconds:.3} s, {:.0} cycles/s\n",
            program.report().trim_end(),
            compiled.as_secs_f64(),
            outcome.cycles,
            time_text(outcome.time, design.precision),
            outcome.cycles as f64 / seconds,
        ));
    }
    if let Some(activity) = &outcome.activity {
        let text = if args.profile { format!("{activity:#}") } else { activity.to_string() };
        terminal::tell(&format!("{}\n", text.trim_end()));
    }
    if let Some(replay) = replay.filter(|_| !args.simulation.no_failure_wave) {
        terminal::tell("replaying the run for a waveform of its failure (Ctrl-C gives up)\n");
        terminal::tell(&wave::of_failure(replay, &design.modules[design.top].name, stop));
    }
    Ok(if outcome.passed() { Verdict::Passed } else { Verdict::Failed })
}
