//! The whole GPU under random kernels, arrivals, policies, mechanisms and preemption times.
//!
//! Every run already checks that each block completes exactly once with the model's signature, and that nothing is stuck.
//! Here every application must also finish. `PROPTEST_CASES` raises the number of cases.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, TestError, TestRunner};
use warptick_hw::Rtl;
use warptick_studies::{Lab, Options, Settings, model};

use crate::scenario;

/// Uninitialised state is random here, so a missing reset shows too.
static LAB: LazyLock<Lab> = LazyLock::new(|| {
    Lab::with(Rtl::embedded(), Settings { random_init: true, ..Settings::default() }).unwrap()
});

const SMALLEST: &str = "num_sms = 2\nnum_warps = 8\nnum_blocks = 2\nnum_schedulers = 1\nnum_channels = 1\nactive_kernels = 2\n\
    l1_sets = 1\nl1_ways = 1\nl1_mshrs = 1\nl1_merges = 1\nl1_queue = 1\n\
    l2_sets = 1\nl2_ways = 1\nl2_mshrs = 1\nl2_merges = 1\nl2_queue = 1\ndram_queue = 1\ndram_write_buffer = 1";

fn instruction() -> impl Strategy<Value = String> {
    let value = || select(vec!["a", "b", "c"]);
    let pattern = prop_oneof![
        Just("stream".to_owned()),
        Just("tile size=256".to_owned()),
        Just("table size=1K".to_owned()),
        Just("rows run=2 size=64K".to_owned()),
        (4..40).prop_map(|stride| format!("strided stride={stride}")),
        (1..9).prop_map(|lines| format!("gather lines={lines} size=8K")),
    ];
    let access = select(vec!["a = load", "b = load", "load", "store", "c = atomic"]);
    prop_oneof![
        4 => (value(), select(vec!["alu", "sfu", "fp64", "shared"]), value(), 1..12)
            .prop_map(|(to, op, from, times)| format!("{to} = {op} {from} times={times}")),
        4 => (access, select(vec!["x", "y"]), pattern, value()).prop_map(|(op, array, pattern, from)| format!("{op} {array} {pattern} {from}")),
        2 => select(vec!["barrier", "fence", "yield"]).prop_map(str::to_owned),
        1 => (1..400).prop_map(|cycles| format!("wait_io cycles={cycles}")),
    ]
}

fn kernel() -> impl Strategy<Value = String> {
    let lines = || prop::collection::vec(instruction(), 1..4).prop_map(|lines| lines.join("\n"));
    let body = (1..4, lines(), 1..3, lines()).prop_map(|(outer, before, inner, within)| {
        format!("loop {outer}\n{before}\nloop {inner}\n{within}\nend\nend\na = alu\nb = alu\nc = alu")
    });
    (1..14, 1..=160, select(vec![1, 8, 255]), select(vec![0, 20_000, 49_152]), 0..=10, body).prop_map(
        |(blocks, threads, registers, shared, spread, body)| {
            let spread = f64::from(spread) / 10.0;
            format!("blocks = {blocks}\nthreads = {threads}\nregisters = {registers}\nshared = {shared}\nspread = {spread:?}\nbody = '''\n{body}'''")
        },
    )
}

fn app() -> impl Strategy<Value = (String, Vec<String>)> {
    let arrivals = prop_oneof![
        Just("restart = false".to_owned()),
        (100..3000).prop_map(|period| format!("period = {period}")),
        (100..3000).prop_map(|mean| format!("poisson = {mean}")),
    ];
    let promises = (0..3, 1..4, select(vec![0.0, 0.7]), 0..2, 0..3, 500..9000);
    let fields = (0..1500, arrivals, 1..4, promises).prop_map(|(start, arrivals, requests, (priority, weight, target, sms, blocks, deadline))| {
        format!(
            "start = {start}\n{arrivals}\nrequests = {requests}\npriority = {priority}\nweight = {weight}\n\
             target = {target:?}\nsms = {sms}\nyield_blocks = {blocks}\ndeadline = {deadline}"
        )
    });
    (fields, prop::collection::vec(kernel(), 1..3))
}

/// The text of a scenario, so that a failure can be pasted into a file.
fn scenarios(parameters: &'static str) -> impl Strategy<Value = String> {
    let control = (select(LAB.rtl().policies()), select(vec!["drain", "switch", "flush", "yield", "auto"]));
    let settings = (1000..4000, 300..3000, 1..3000);
    (control, settings, 1..1000, prop::collection::vec((app(), 0..200), 1..5)).prop_map(move |((policy, mechanism), (epoch, slice, bound), seed, apps)| {
        let mut text = format!(
            "policy = '{policy}'\nmechanism = '{mechanism}'\nseed = {seed}\ncontext_scale = 32\nmax_cycles = 5000000\n\
             [parameters]\n{parameters}\n[settings]\nepoch = {epoch}\nslice = {slice}\nlatency_bound = {bound}\n"
        );
        for (app, ((fields, kernels), gap)) in apps.iter().enumerate() {
            let launches: String = (0..kernels.len()).map(|index| format!("{{ kernel = 'k{app}_{index}', gap = {gap} }}, ")).collect();
            text += &format!("[[app]]\nkernels = [{launches}]\n{fields}\n");
            for (index, kernel) in kernels.iter().enumerate() {
                text += &format!("[kernel.k{app}_{index}]\n{kernel}\n");
            }
        }
        text
    })
}

/// Gives the blocks that were saved, that moved to another SM, and that were flushed.
fn check(text: &str, options: &Options) -> Result<[u64; 3], TestCaseError> {
    let scenario = scenario(text)?;
    let run = LAB
        .run(&scenario, options)
        .map_err(|error| TestCaseError::fail(format!("{}{error}", error.printed())))?;
    prop_assert!(!run.hit_limit, "an application never finished");
    for (process, record) in LAB.workload(&scenario)?.apps.iter().zip(&run.apps) {
        let requests = u64::from(process.owed());
        let blocks = process
            .grids
            .iter()
            .flat_map(|grid| (0..grid.blocks).map(move |block| model::execute(grid, block).unwrap()));
        let (count, instructions) =
            blocks.fold((0, 0), |(count, sum), work| (count + 1, sum + u64::from(work.instructions)));
        prop_assert_eq!((record.requests.len() as u64, record.work.blocks), (requests, requests * count));
        prop_assert_eq!(record.useful_instructions(), requests * instructions);
        prop_assert_eq!(record.total("context_lines_saved"), record.total("context_lines_restored"));
    }
    let each = |app: &warptick_studies::record::AppRun| {
        [app.saved_blocks, app.migrated_blocks, app.wasted.len() as u64]
    };
    Ok([0, 1, 2].map(|index| run.apps.iter().map(|app| each(app)[index]).sum()))
}

fn holds(name: &str, parameters: &'static str, cases: u32) {
    let by_hand = std::env::var_os("PROPTEST_CASES").is_some();
    let mut config = Config { failure_persistence: None, max_shrink_iters: 300, ..Config::default() };
    if !by_hand {
        (config.cases, config.rng_seed) = (cases, proptest::test_runner::RngSeed::Fixed(1));
    }
    let seen = std::cell::Cell::new([0; 3]);
    let result = TestRunner::new(config).run(&scenarios(parameters), |text| {
        let counts = check(&text, &Options::default())?;
        seen.set([0, 1, 2].map(|index| seen.get()[index] + counts[index]));
        Ok(())
    });
    if let Err(TestError::Fail(reason, text)) = &result {
        let wave = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("whole_gpu_{name}.fst"));
        let _ =
            check(text, &Options { wave: Some(warptick_sim::WaveOptions::new(&wave)), ..Options::default() });
        panic!("{reason}\nwaveform: {}\nscenario:\nversion = 1\npreset = 'tiny'\n{text}", wave.display());
    }
    result.unwrap();
    assert!(!seen.get().contains(&0), "the cases must save, move and flush blocks: {:?}", seen.get());
}

#[test]
fn every_block_completes_once_on_tiny() {
    holds("tiny", "", 60);
}

#[test]
fn every_block_completes_once_with_one_mshr_and_the_shortest_queues() {
    holds("smallest", SMALLEST, 30);
}
