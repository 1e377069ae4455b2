//! Metrics follow their definitions, for each kind of application.

use warptick_studies::metrics::{Distribution, Status};
use warptick_studies::record::Phase;
use warptick_studies::{Lab, Options, Summary, report};

use crate::{LAB, measure, scenario};

/// `work` takes about 2,000 cycles on the whole GPU, and touches no memory.
const KERNELS: &str = "
[kernel.work]
blocks = 16
threads = 256
registers = 4
body = 'x = alu x times=125'
[kernel.spin]
blocks = 16
threads = 256
registers = 4
body = '''
loop forever
x = alu x
end'''
";

fn summary(text: &str) -> Summary {
    measure(&scenario(&format!("{text}\n{KERNELS}")).unwrap()).summary
}

#[track_caller]
fn assert_near(value: f64, expected: f64, tolerance: f64) {
    assert!((value - expected).abs() <= tolerance, "{value} is not within {tolerance} of {expected}");
}

#[test]
fn under_fcfs_the_second_of_two_equals_takes_twice_as_long() {
    let summary = summary("[[app]]\nkernels = ['work']\n[[app]]\nkernels = ['work']");
    let [first, second] = &summary.apps[..] else { panic!() };
    assert_eq!((first.name.as_str(), second.name.as_str()), ("work", "work-2"));
    assert_eq!((second.blocks, second.warp_instructions), (16, 16 * 8 * 125));
    assert_near(first.normalized_progress, 1.0, 0.002);
    assert_near(second.normalized_progress, 0.5, 0.02);
    assert_near(second.cycles_alone as f64 / second.cycles as f64, second.normalized_progress, 1e-9);
    assert_eq!(summary.stp, first.normalized_progress + second.normalized_progress);
    assert_eq!(summary.antt, (1.0 / first.normalized_progress + 1.0 / second.normalized_progress) / 2.0);
    assert_eq!(summary.fairness, second.normalized_progress / first.normalized_progress);
}

#[test]
fn a_short_application_restarts_so_the_long_one_never_runs_alone() {
    let apps = "[[app]]\nkernels = [{ kernel = 'work', repeat = 4 }]\n[[app]]\nkernels = ['work']";
    let restarting = summary(&format!("policy = 'dss'\nmechanism = 'drain'\n{apps}"));
    let once = summary(&format!("policy = 'dss'\nmechanism = 'drain'\n{apps}\nrestart = false"));
    assert!(restarting.apps[1].runs >= 3);
    assert_eq!(restarting.apps[1].blocks, 16, "counts are for one run");
    assert!(restarting.stp < 1.1, "{}", restarting.stp);
    assert_eq!(once.apps[1].runs, 1);
    assert!(once.apps[0].normalized_progress > restarting.apps[0].normalized_progress + 0.2);
}

#[test]
fn a_starved_application_is_unfinished_and_stays_in_the_means() {
    let summary = summary(
        "max_cycles = 5000\n[[app]]\nkernels = ['spin']\n[[app]]\nkernels = ['work']\nperiod = 1000\nrequests = 9\ndeadline = 2500",
    );
    let [eater, starved] = &summary.apps[..] else { panic!() };
    assert_eq!((summary.cycles, eater.status, starved.status), (5000, Status::Endless, Status::Unfinished));
    assert_near(eater.normalized_progress, 1.0, 0.01);
    assert!(eater.ipc <= 8.0, "four SMs issue two instructions each");
    assert_eq!((starved.warp_instructions, starved.deadline_misses), (0, 3));
    assert!(summary.antt > 1000.0 && summary.antt.is_finite() && summary.fairness < 0.001);
    assert_eq!(report::notes(&summary).len(), 1);
}

#[test]
fn endless_applications_and_epochs_are_judged_by_instructions() {
    let text = "policy = 'fixed'\nmax_cycles = 9000\n[settings]\nepoch = 2000\n[[app]]\nkernels = ['spin']\nsms = 3\n[[app]]\nkernels = ['spin']\nsms = 1";
    let measurement = measure(&scenario(&format!("{text}\n{KERNELS}")).unwrap());
    for (app, share) in [0.75, 0.25].into_iter().enumerate() {
        assert_near(measurement.summary.apps[app].normalized_progress, share, 0.02);
        let epochs = measurement.epochs(app);
        assert!(epochs.len() >= 3);
        epochs[1..].iter().for_each(|&(_, truth)| assert_near(truth, share, 0.01));
    }
}

#[test]
fn requests_queue_and_their_waits_count() {
    let summary = summary(
        "[[app]]\nkernels = [{ kernel = 'work', gap = 300 }]\nstart = 70\nperiod = 1000\nrequests = 4\ndeadline = 4000",
    );
    let (app, service) = (&summary.apps[0], (summary.cycles - 70) as f64 / 4.0);
    assert_near(service, 2350.0, 100.0);
    assert_near(app.latency.unwrap().max as f64, 4.0 * service - 3000.0, 10.0);
    assert_eq!((app.runs, app.deadline_misses), (4, 2));
}

#[test]
fn poisson_arrivals_have_their_mean_and_their_spread() {
    let text = "[kernel.k]\nblocks = 1\nthreads = 1\nbody = 'alu'\n[[app]]\nkernels = ['k']\npoisson = 100\nrequests = 400";
    let run = LAB.run(&scenario(text).unwrap(), &Options::default()).unwrap();
    let gaps =
        Distribution::of(run.apps[0].requests.windows(2).map(|pair| pair[1].arrival - pair[0].arrival))
            .unwrap();
    assert_near(gaps.mean, 100.0, 15.0);
    assert_near(gaps.p50 as f64, 69.0, 15.0);
    assert_near(gaps.p95 as f64, 300.0, 70.0);
}

#[test]
fn each_mechanism_shows_in_the_result_and_none_changes_the_counts() {
    let text = "policy = 'ppq'\n[[app]]\nname = '<b>&'\nkernels = ['work']\nrestart = false\n[[app]]\nkernels = ['short']\npriority = 1\nstart = 300\nrestart = false";
    let scenario = scenario(&format!("{text}\n{KERNELS}")).unwrap();
    let all = ["ppq:drain", "ppq:switch", "ppq:flush"].map(|policy| measure(&scenario.with_policy(policy)));
    let [drain, switch, flush] = [0, 1, 2].map(|index| &all[index].summary.apps[0]);
    assert!(
        [drain, switch, flush]
            .iter()
            .all(|app| (app.blocks, app.warp_instructions) == (16, 16_000) && app.preemptions > 0)
    );
    assert_eq!(
        [drain, switch, flush].map(|app| (app.saved_blocks > 0, app.wasted_instructions > 0)),
        [(false, false), (true, false), (false, true)]
    );
    assert_eq!(flush.counters["issued"], 16_000 + flush.wasted_instructions);
    assert_eq!(switch.counters["context_lines_saved"], switch.saved_blocks * 4 * 4 * 256 / 128);
    assert!(flush.preemption_latency.unwrap().max < drain.preemption_latency.unwrap().p50);

    let shows = |index: usize, phase| all[index].shared.timeline.iter().any(|stay| stay.phase == phase);
    assert!(
        shows(0, Phase::Draining)
            && !shows(0, Phase::Restoring)
            && shows(1, Phase::Saving)
            && shows(1, Phase::Restoring)
    );
    let html = report::page(&all).html();
    assert!(["draining", "saving", "restoring", "&lt;b&gt;&amp;"].iter().all(|text| html.contains(text)));
    assert!(!html.contains("<b>") && !html.contains("src=") && !html.contains("href="));
}

#[test]
fn a_result_does_not_depend_on_what_the_lab_ran_before() {
    let text = |cycles| {
        format!(
            "policy = 'even'\nmax_cycles = 30000\n[[app]]\nkernels = [{{ kernel = 'persistent', blocks = 9 }}]\n[[app]]\nkernels = [{{ kernel = 'short', gap = {cycles} }}]"
        )
    };
    let (short, long) = (scenario(&text(1000)).unwrap(), scenario(&text(9000)).unwrap());
    measure(&long);
    assert_eq!(
        measure(&short).summary,
        Lab::new().unwrap().measure(&short, &Options::default()).unwrap().summary
    );
}

#[test]
fn percentiles_are_by_nearest_rank() {
    assert_eq!(
        Distribution::of((1..=200).rev()),
        Some(Distribution { mean: 100.5, p50: 100, p95: 190, p99: 198, max: 200 })
    );
    assert_eq!(Distribution::of([]), None);
}
