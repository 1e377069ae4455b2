//! MDM (Wang et al., MICRO 2020): analytical predictions of run time, judged against the RTL.

use std::collections::BTreeSet;

use super::findings::{Findings, Sheet};
use super::{Bench, highest, in_parallel, mean, plan, relative_error};
use crate::mdm::{self, Prediction, Stack};
use crate::report::Plot;
use crate::{App, Kernel, Lab, Options, Result, Scenario};

/// Each changes one parameter of `pascal`. A quick study takes the first value of each.
const SWEEPS: [(&str, &[u32]); 4] = [
    ("l1_mshrs", &[32, 64, 256]),
    ("num_sms", &[14, 56]),
    ("noc_gbps", &[525, 2100]),
    ("dram_gbps", &[240, 720, 980]),
];
const DIVERGENCE: [u32; 6] = [1, 2, 4, 8, 16, 32];

struct Point {
    seed: u64,
    /// What differs from the preset.
    change: String,
    fills_the_gpu: bool,
    prediction: Prediction,
    cycles: f64,
}

impl Point {
    fn measure(lab: &Lab, scenario: &Scenario) -> Result<Self> {
        let workload = lab.workload(scenario)?;
        let (grid, parameters) = (&workload.apps[0].grids[0], &workload.parameters);
        let change = scenario.parameters.iter().map(|(name, value)| format!("{name}={value}")).next();
        Ok(Self {
            seed: scenario.seed,
            change: change.unwrap_or("-".to_owned()),
            fills_the_gpu: grid.fills_the_gpu(parameters),
            prediction: mdm::predict(grid, parameters)?,
            cycles: lab.run(scenario, &Options::default())?.cycles as f64,
        })
    }

    /// Of the predicted IPC, as in the paper.
    fn error(&self, model: Model) -> f64 {
        relative_error(1.0 / model(&self.prediction).cycles(), 1.0 / self.cycles)
    }
}

type Model = fn(&Prediction) -> &Stack;

const GPUMECH: Model = |prediction| &prediction.gpumech;
const PUBLISHED: Model = |prediction| &prediction.published;
const EXTENDED: Model = |prediction| &prediction.extended;

/// One load of `lines` lines from a table that fits the L2.
fn gather(lines: u32) -> Result<Kernel> {
    let body = format!("x = load table gather lines={lines} size=1M\ns = alu x times=8\n");
    Ok(Kernel {
        name: format!("gather_{lines}"),
        threads: 128,
        registers: 128,
        spread: 0.0,
        body,
        ..Kernel::named("gather")?
    })
}

fn scenarios(bench: &Bench, seed: u64) -> Result<Vec<Scenario>> {
    let alone =
        |kernel: &Kernel| Scenario { seed, ..Scenario::new("pascal", vec![App::of_kernel(kernel.clone())]) };
    let mut scenarios: Vec<_> = bench.judged.iter().map(alone).collect();
    for lines in DIVERGENCE {
        scenarios.push(alone(&gather(lines)?));
    }
    // In a quick study the kernels take turns at the changed GPUs.
    let order = plan::shuffled(&bench.judged, seed, 0);
    let mut turns = order.iter().cycle();
    for (name, values) in SWEEPS {
        for &value in bench.size(&values[..1], values) {
            let changed =
                |kernel| Scenario { parameters: [(name.to_owned(), value)].into(), ..alone(kernel) };
            scenarios.extend(turns.by_ref().take(order.len().div_ceil(bench.size(2, 1))).map(changed));
        }
    }
    Ok(scenarios)
}

pub fn run(bench: &Bench) -> Result<Findings> {
    let points = bench.for_each_seed(|seed| {
        in_parallel(&scenarios(bench, seed)?, |scenario| Point::measure(bench.lab, scenario))
    })?;
    let mut findings = Findings::new(
        "MDM: predicting memory-divergent kernels",
        "On pascal, unscaled: each kernel runs once, alone, over degrees of divergence and with other MSHRs, SMs, NoC and DRAM bandwidth. \
         The models see only its instructions and addresses. Errors are of IPC. The extended model is ours; it overlaps the queues and knows of DRAM rows."
            .to_owned(),
    );
    let errors = |model: Model, wanted: fn(&Point) -> bool| {
        points.iter().filter(move |point| wanted(point)).map(move |point| (point.seed, point.error(model)))
    };
    let filling: fn(&Point) -> bool = |point| point.fills_the_gpu;
    let divergent: fn(&Point) -> bool = |point| point.fills_the_gpu && point.prediction.is_divergent();
    for (prefix, name, model, papers) in [
        ("", "MDM extended", EXTENDED, ["", ""]),
        ("published_", "MDM as published", PUBLISHED, ["0.139 (abstract)", "about 0.18 (recalled)"]),
        ("gpumech_", "GPUMech", GPUMECH, ["1.62 (abstract)", "about 2.98 (recalled)"]),
    ] {
        findings.mean(
            &format!("{prefix}mean_error"),
            &format!("{name}: mean error"),
            errors(model, filling),
            papers[0],
        );
        let worst = highest(errors(model, filling).map(|(_, error)| error));
        findings.figure(&format!("{prefix}worst_error"), &format!("{name}: worst error"), worst, "");
        findings.mean(
            &format!("{prefix}mean_error_divergent"),
            &format!("{name}: divergent kernels"),
            errors(model, divergent),
            papers[1],
        );
        let small = errors(model, |point| !point.fills_the_gpu);
        findings.mean(&format!("{prefix}mean_error_small_grids"), &format!("{name}: small grids"), small, "");
    }
    let on_divergent = |model| mean(errors(model, divergent).map(|(_, error)| error));
    let label = "divergent kernels: GPUMech's error over";
    findings.figure(
        "published_gain",
        &format!("{label} the published model's"),
        on_divergent(GPUMECH) / on_divergent(PUBLISHED),
        "14 (abstract)",
    );
    findings.figure(
        "gain",
        &format!("{label} the extended model's"),
        on_divergent(GPUMECH) / on_divergent(EXTENDED),
        "",
    );

    findings.sheet(by_change(&points));
    let header = ["kernel", "change", "seed", "DPKI", "RTL", "GPUMech", "published", "extended"];
    let mut sheet = Sheet::new("points", "Cycles, measured and predicted", header);
    for Point { seed, change, prediction, cycles, .. } in &points {
        let predicted = prediction.models().map(|(_, stack)| stack.cycles());
        sheet.row(
            [&prediction.kernel, change],
            [*seed as f64, prediction.dpki, *cycles].into_iter().chain(predicted),
        );
    }
    findings.sheet(sheet);
    let scatter =
        |model: Model| points.iter().map(move |point| (point.cycles, model(&point.prediction).cycles()));
    let plot =
        Plot::new("Predicted against measured run time", "cycles on the RTL", "predicted cycles").diagonal();
    findings.plot(
        plot.points("MDM extended", scatter(EXTENDED))
            .points("MDM as published", scatter(PUBLISHED))
            .points("GPUMech", scatter(GPUMECH)),
    );
    Ok(findings)
}

fn by_change(points: &[Point]) -> Sheet {
    let header = ["change", "GPUMech", "published", "extended"];
    let mut sheet = Sheet::new("sweeps", "Mean error on each GPU, of grids that fill it", header);
    let changes: BTreeSet<_> = points.iter().map(|point| &point.change).collect();
    for change in changes {
        let on_it = || points.iter().filter(|point| point.change == *change && point.fills_the_gpu);
        sheet.row(
            [change],
            [GPUMECH, PUBLISHED, EXTENDED].map(|model| mean(on_it().map(|point| point.error(model)))),
        );
    }
    sheet
}

/// The models' prediction and CPI stack for each of a scenario's kernels alone. Nothing is simulated.
pub fn predictions(lab: &Lab, scenario: &Scenario) -> Result<Findings> {
    let workload =
        lab.workload(&Scenario { max_cycles: scenario.max_cycles.or(Some(1 << 32)), ..scenario.clone() })?;
    let grids: Vec<_> = workload.apps.iter().flat_map(|process| &process.grids).collect();
    let predictions = in_parallel(&grids, |grid| mdm::predict(grid, &workload.parameters))?;
    let method = format!(
        "Each kernel alone on {}, with cold caches. The stack is in cycles of one SM for each of its instructions.",
        scenario.preset
    );
    let mut findings = Findings::new("MDM: predictions", method).named("mdm", false);
    let causes = Stack::default().parts().map(|(name, _)| name);
    let mut sheet = Sheet::new(
        "predictions",
        "Run time and CPI stack",
        [&["kernel", "model", "DPKI", "cycles", "IPC"][..], &causes].concat(),
    );
    let cpi = |prediction: &Prediction, cycles: f64| {
        cycles * workload.parameters["num_sms"] as f64 / prediction.warp_instructions
    };
    for prediction in &predictions {
        for (model, stack) in prediction.models() {
            let figures = [prediction.dpki, stack.cycles(), prediction.warp_instructions / stack.cycles()];
            sheet.row(
                [&prediction.kernel, model],
                figures.into_iter().chain(stack.parts().map(|(_, cycles)| cpi(prediction, cycles))),
            );
        }
    }
    findings.sheet(sheet);
    let plot = Plot::new("CPI by cause, in the extended model", "kernel", "CPI")
        .categories(predictions.iter().map(|prediction| &prediction.kernel));
    let bars = |cause: usize| {
        predictions.iter().map(move |prediction| cpi(prediction, prediction.extended.parts()[cause].1))
    };
    findings.plot(causes.iter().enumerate().fold(plot, |plot, (cause, name)| plot.bars(name, bars(cause))));
    Ok(findings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mdm_sees_the_queues_of_a_divergent_kernel_that_gpumech_misses() {
        let kernel =
            Kernel { body: "x = load table gather lines=16 size=64K\n".to_owned(), ..gather(16).unwrap() };
        let scenario = Scenario::new("tiny", vec![App::of_kernel(kernel.with_waves(16.0))]);
        let point = Point::measure(crate::study::test_lab(), &scenario).unwrap();
        assert!(point.prediction.is_divergent());
        let errors = [EXTENDED, PUBLISHED, GPUMECH].map(|model| point.error(model));
        assert!(errors[0] < 0.2 && errors[0] < errors[2] && errors[1] < errors[2], "{errors:?}");
    }

    #[test]
    fn the_extended_model_counts_waits_for_the_host() {
        let kernel = Kernel { body: "wait_io cycles=5000\nalu\n".to_owned(), ..gather(1).unwrap() };
        let scenario = Scenario::new("tiny", vec![App::of_kernel(kernel.with_waves(1.0))]);
        assert!(Point::measure(crate::study::test_lab(), &scenario).unwrap().error(EXTENDED) < 0.1);
    }
}
