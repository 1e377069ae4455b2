//! Described kernels touch what their bodies say, and the library's run on the hardware.

use std::collections::BTreeSet;

use warptick_studies::workload::Grid;
use warptick_studies::{App, Kernel, Options, Scenario, Work, examples, kernel, model};

use crate::{LAB, measure, scenario};

/// Four blocks of two warps.
fn described(fields: &str, body: &str) -> Scenario {
    scenario(&format!(
        "[kernel.k]\nblocks = 4\nthreads = 64\n{fields}\nbody = '''\n{body}'''\n[[app]]\nkernels = ['k']"
    ))
    .unwrap()
}

fn grid(scenario: &Scenario) -> Grid {
    LAB.workload(scenario).unwrap().apps.remove(0).grids.remove(0)
}

fn lines(grid: &Grid) -> Vec<u32> {
    let mut all = Vec::new();
    for warp in 0..grid.blocks * grid.warps {
        grid.walk(warp / grid.warps, warp % grid.warps, |_, lines| {
            all.extend(lines);
            true
        })
        .unwrap();
    }
    all
}

#[test]
fn each_pattern_has_its_count_of_lines_and_its_footprint() {
    // 8 warps run the line 2 x 3 times.
    for (pattern, per_access, footprint) in [
        ("stream", 1, 48),
        ("stream width=16", 4, 192),
        ("strided stride=64", 16, 768),
        ("strided stride=4096", 32, 1536),
        ("tile size=512", 1, 16),
        ("table size=1K", 1, 8),
        ("gather lines=5 size=2G", 5, 240),
        ("gather lines=32 size=4K", 32, 32),
        ("rows run=4 size=2G", 1, 48),
    ] {
        let scenario = described("", &format!("loop 2\nloop 3\nx = load a {pattern}\nend\nend"));
        let lines = lines(&grid(&scenario));
        assert_eq!(
            (lines.len(), BTreeSet::from_iter(&lines).len()),
            (48 * per_access, footprint),
            "{pattern}"
        );
        assert_eq!(measure(&scenario).summary.apps[0].load_lines, lines.len() as u64, "{pattern}");
    }
}

#[test]
fn rows_come_in_runs() {
    let lines = BTreeSet::from_iter(lines(&grid(&described("", "load a rows run=4 times=6"))));
    assert_eq!(lines.iter().filter(|&line| !lines.contains(&(line - 1))).count(), 48 / 4);
}

#[test]
fn spread_varies_blocks_around_the_count_by_the_seed() {
    let lengths = |seed| {
        let mut scenario = Scenario { seed, ..described("spread = 0.5", "loop 100\nalu\nend") };
        let Work::Kernel(kernel) = &mut scenario.apps[0].kernels[0].work else { unreachable!() };
        kernel.blocks = Some(1000);
        let grid = grid(&scenario);
        (0..1000).map(|block| model::execute(&grid, block).unwrap().instructions / 2).collect::<Vec<_>>()
    };
    let first = lengths(1);
    assert_eq!((first.iter().min(), first.iter().max()), (Some(&50), Some(&150)));
    assert!(first.iter().sum::<u32>().abs_diff(100_000) < 3000);
    assert_eq!(first, lengths(1));
    assert_ne!(first, lengths(2));
}

#[test]
fn waves_count_the_unchanged_preset() {
    let mut scenario =
        Scenario::new("k20", vec![App::of_kernel(Kernel::named("stream").unwrap().with_waves(2.0))]);
    assert_eq!(grid(&scenario).blocks, 2 * 13 * 8);
    scenario.parameters.insert("num_sms".to_owned(), 2);
    assert_eq!(grid(&scenario).blocks, 2 * 13 * 8);
}

#[test]
fn every_kernel_of_the_library_runs_as_the_model_says() {
    assert!(kernel::library().len() >= 16);
    for kernel in kernel::library().values() {
        let mut scenario = Scenario::new("tiny", vec![App::of_kernel(kernel.clone().with_blocks(3))]);
        scenario.max_cycles = Some(if kernel.body.contains("forever") { 6000 } else { 100_000 });
        let run = LAB
            .run(&scenario, &Options::default())
            .unwrap_or_else(|error| panic!("{}: {error}", kernel.name));
        assert_eq!(run.apps[0].work.blocks, if run.hit_limit { 0 } else { 3 }, "{}", kernel.name);
        assert_eq!(run.hit_limit, kernel.body.contains("forever"), "{}", kernel.name);
        assert!(run.apps[0].total("issued") > 0, "{}", kernel.name);
    }
}

#[test]
fn every_example_is_valid() {
    for (name, _) in examples::SCENARIOS {
        let scenario = examples::open(name.as_ref()).unwrap();
        LAB.workload(&scenario).unwrap();
        LAB.check(&Scenario { preset: "tiny".to_owned(), parameters: [].into(), ..scenario }).unwrap();
    }
}
