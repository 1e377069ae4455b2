//! Presents measurements: as tables for the terminal, and as one HTML page with plots over time.

mod page;
mod plot;
mod timeline;

pub use self::page::{Page, Table};
pub use self::plot::Plot;
use crate::metrics::{self, AppSummary, Distribution, Status};
use crate::record::AppRun;
use crate::{Measurement, Summary};

/// A plot of a rate has about this many steps.
const RATE_STEPS: usize = 120;

/// A row's title, and its cell for one column; `None` where the row does not apply.
type Row<T> = (&'static str, fn(&T) -> Option<String>);

const APP_ROWS: &[Row<AppSummary>] = &[
    ("status", |app| Some(format!("{:?}", app.status).to_lowercase())),
    ("complete runs", |app| Some(count(app.runs))),
    ("cycles, shared", |app| Some(count(app.cycles))),
    ("cycles, alone", |app| Some(count(app.cycles_alone))),
    ("normalized progress", |app| Some(format!("{:.3}", app.normalized_progress))),
    ("latency p50", |app| latency(app, |latency| latency.p50)),
    ("latency p95", |app| latency(app, |latency| latency.p95)),
    ("latency p99", |app| latency(app, |latency| latency.p99)),
    ("deadline misses", |app| app.deadline.map(|_| count(app.deadline_misses))),
    ("preemptions", |app| any(app.preemptions)),
    ("preemption latency, mean", |app| {
        app.preemption_latency.map(|latency| count(latency.mean.round() as u64))
    }),
    ("preemption latency, max", |app| app.preemption_latency.map(|latency| count(latency.max))),
    ("blocks saved", |app| any(app.saved_blocks)),
    ("blocks flushed", |app| any(app.flushed_blocks)),
    ("wasted instructions", |app| any(app.wasted_instructions)),
    ("blocks", |app| of_blocks(app, app.blocks)),
    ("warp instructions", |app| Some(count(app.warp_instructions))),
    ("load lines", |app| of_blocks(app, app.load_lines)),
    ("store lines", |app| of_blocks(app, app.store_lines)),
    ("IPC", |app| Some(format!("{:.2}", app.ipc))),
    ("L1 hit rate", |app| app.l1_hit_rate.map(percent)),
    ("L2 hit rate", |app| app.l2_hit_rate.map(percent)),
    ("row hit rate", |app| app.row_hit_rate.map(percent)),
    ("MSHR stall cycles", |app| Some(count(app.mshr_stalls))),
    ("DRAM GB/s", |app| Some(format!("{:.1}", app.dram_gb_per_s))),
];

const SYSTEM_ROWS: &[Row<Summary>] = &[
    ("cycles", |summary| Some(count(summary.cycles))),
    ("ANTT", |summary| Some(format!("{:.3}", summary.antt))),
    ("STP", |summary| Some(format!("{:.3}", summary.stp))),
    ("fairness", |summary| Some(format!("{:.3}", summary.fairness))),
    ("IPC", |summary| Some(format!("{:.2}", summary.ipc))),
    ("occupancy", |summary| Some(percent(summary.occupancy))),
    ("DRAM GB/s", |summary| Some(format!("{:.1}", summary.dram_gb_per_s))),
];

/// A table for each application and one for the system. Each has a column for each policy, unless there is only one:
/// then the applications stand side by side.
pub fn tables(summaries: &[&Summary]) -> Vec<Table> {
    let policies: Vec<_> = summaries.iter().map(|summary| (label(summary), *summary)).collect();
    let mut tables = match summaries {
        [] => Vec::new(),
        [only] => vec![table(
            "application",
            APP_ROWS,
            &only.apps.iter().map(|app| (app.name.clone(), app)).collect::<Vec<_>>(),
        )],
        [first, ..] => (0..first.apps.len())
            .map(|app| {
                let columns: Vec<_> =
                    policies.iter().map(|(label, summary)| (label.clone(), &summary.apps[app])).collect();
                table(&first.apps[app].name, APP_ROWS, &columns)
            })
            .collect(),
    };
    tables.push(table("system", SYSTEM_ROWS, &policies));
    tables
}

/// What a reader of the tables must be told besides.
pub fn notes(summary: &Summary) -> Vec<String> {
    let unfinished = summary.apps.iter().filter(|app| app.status == Status::Unfinished);
    let note = |app: &AppSummary| {
        let (name, policy, cycles) = (&app.name, label(summary), count(summary.cycles));
        format!(
            "under {policy}, `{name}` was unfinished at the limit of {cycles} cycles (`max_cycles`), so it is judged by the instructions that it issued"
        )
    };
    unfinished.map(note).collect()
}

/// The report of one scenario under one or more policies. Their runs must have kept their timelines.
pub fn page(measurements: &[Measurement]) -> Page {
    let summaries: Vec<&Summary> = measurements.iter().map(|measurement| &measurement.summary).collect();
    let Some(first) = summaries.first() else { return Page::new("No runs") };
    let mut page = Page::new(&format!("{} on {}", first.scenario, first.preset));
    let (sms, mhz) = (first.parameters["num_sms"], first.parameters["core_mhz"]);
    page.text(&format!(
        "{sms} SMs at {mhz} MHz, seed {}. Normalized progress is cycles alone on the whole GPU over cycles shared. \
         Every completed block matched the functional model.",
        first.seed
    ));
    for measurement in measurements {
        page.heading(&format!("Under {}", label(&measurement.summary)));
        for note in notes(&measurement.summary) {
            page.text(&format!("Note: {note}."));
        }
        page.plot(&timeline::plot(measurement));
        for plot in plots(measurement) {
            page.plot(&plot);
        }
        if (0..measurement.shared.apps.len()).all(|app| measurement.epochs(app).is_empty()) {
            page.text("There is no slowdown to show: no application had work for a whole epoch. Shorten `epoch` under `[settings]`.");
        }
    }
    page.heading("Results");
    for table in tables(&summaries) {
        page.table(&table);
    }
    page
}

fn plots(measurement: &Measurement) -> Vec<Plot> {
    let parameters = &measurement.workload.parameters;
    let sms = parameters["num_sms"] as f64;
    let bandwidth = |record, counters| rate(record, counters, metrics::gb_per_s(1.0, parameters));
    let plot =
        |title, y_axis| Plot::new(title, "cycle", y_axis).height(250).x_to(measurement.shared.cycles as f64);
    let mut progress = plot("Progress", "warp instructions");
    let mut dram = plot("DRAM bandwidth", "GB/s");
    let mut mshrs = plot("L1 MSHR occupancy", "entries held, mean over SMs");
    let mut slowdown =
        plot("Estimated against true slowdown, in each epoch", "normalized progress (1 / slowdown)")
            .height(300);
    let mut has_epochs = false;
    for (index, (app, record)) in measurement.summary.apps.iter().zip(&measurement.shared.apps).enumerate() {
        let useful = |&(cycle, issued): &(u64, u64)| {
            (cycle as f64, issued.saturating_sub(record.wasted_by(cycle)) as f64)
        };
        progress = progress
            .line(&app.name, [(0.0, 0.0)].into_iter().chain(record.readings("issued").iter().map(useful)));
        dram = dram.line(&app.name, bandwidth(record, &["dram_reads", "dram_writes"]));
        if app.saved_blocks > 0 {
            dram = dram.dashed(
                &format!("{}, contexts", app.name),
                bandwidth(record, &["context_lines_saved", "context_lines_restored"]),
            );
        }
        mshrs = mshrs.line(&app.name, rate(record, &["mshr_cycles"], 1.0 / sms));

        let epochs = measurement.epochs(index);
        has_epochs |= !epochs.is_empty();
        let steps = |value: &dyn Fn(&(&crate::record::Epoch, f64)) -> f64| -> Vec<(f64, f64)> {
            epochs
                .iter()
                .flat_map(|entry| {
                    [entry.0.cycles.start, entry.0.cycles.end].map(|cycle| (cycle as f64, value(entry)))
                })
                .collect()
        };
        slowdown = slowdown.line(&format!("{}, true", app.name), steps(&|&(_, truth)| truth));
        for (estimator, dotted) in
            [("hsm", false), ("combined", true)].into_iter().filter(|_| !epochs.is_empty())
        {
            let points = steps(&|(epoch, _)| epoch.estimates.get(estimator).copied().unwrap_or(f64::NAN));
            let name = format!("{}, {estimator}", app.name);
            slowdown = if dotted { slowdown.dotted(&name, points) } else { slowdown.dashed(&name, points) };
        }
    }
    [progress, dram, mshrs].into_iter().chain(has_epochs.then_some(slowdown)).collect()
}

/// The counters' summed growth in each cycle, times `scale`.
fn rate(record: &AppRun, counters: &[&str], scale: f64) -> Vec<(f64, f64)> {
    let times = record.readings(counters[0]);
    let total = |index: usize| {
        counters
            .iter()
            .filter_map(|counter| record.readings(counter).get(index))
            .map(|&(_, total)| total)
            .sum::<u64>()
    };
    let window = times.last().map_or(0, |&(end, _)| end / RATE_STEPS as u64).max(1);
    let (mut points, mut last) = (Vec::new(), (0, 0));
    for (index, &(cycle, _)) in times.iter().enumerate() {
        if cycle - last.0 >= window {
            points.push((
                (cycle + last.0) as f64 / 2.0,
                total(index).saturating_sub(last.1) as f64 * scale / (cycle - last.0) as f64,
            ));
            last = (cycle, total(index));
        }
    }
    points
}

fn table<T>(corner: &str, rows: &[Row<T>], columns: &[(String, &T)]) -> Table {
    let mut table = Table::new([corner].into_iter().chain(columns.iter().map(|(name, _)| name.as_str())));
    for (title, cell) in rows {
        let cells: Vec<_> = columns.iter().map(|(_, value)| cell(value)).collect();
        if cells.iter().any(Option::is_some) {
            table.row([*title].into_iter().chain(cells.iter().map(|cell| cell.as_deref().unwrap_or("-"))));
        }
    }
    table
}

fn label(summary: &Summary) -> String {
    format!("{}:{}", summary.policy, summary.mechanism)
}

fn latency(app: &AppSummary, pick: fn(Distribution) -> u64) -> Option<String> {
    app.latency.filter(|_| app.runs > 1).map(pick).map(count)
}

/// A count that only completed blocks report.
fn of_blocks(app: &AppSummary, number: u64) -> Option<String> {
    (app.status != Status::Endless).then(|| count(number))
}

fn any(number: u64) -> Option<String> {
    (number > 0).then(|| count(number))
}

fn percent(fraction: f64) -> String {
    format!("{:.1}%", 100.0 * fraction)
}

/// A number with its thousands set apart.
pub fn count(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", count(number / 1000), number % 1000) }
}
