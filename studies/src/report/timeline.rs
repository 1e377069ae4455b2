//! Draws which application held each SM over time. The picture's size does not grow with the run.

use plotters::style::RGBColor;

use super::Plot;
use crate::Measurement;
use crate::record::Phase;

/// About one for each pixel.
const COLUMNS: usize = 680;
const MARKS: [(Phase, &str, RGBColor); 3] = [
    (Phase::Draining, "draining", RGBColor(170, 175, 185)),
    (Phase::Restoring, "restoring", RGBColor(200, 30, 50)),
    (Phase::Saving, "saving", RGBColor(20, 20, 25)),
];

/// For each column of one SM, a bit for each application and one for each mark.
type Strip = Vec<(u8, u8)>;

/// Applications that share an SM split its row. A save, restore or drain is a band along the row's top.
pub(super) fn plot(measurement: &Measurement) -> Plot {
    let run = &measurement.shared;
    let width = run.cycles.max(1) as f64 / COLUMNS as f64;
    let mut strips: Vec<Strip> =
        vec![vec![(0, 0); COLUMNS]; measurement.workload.parameters["num_sms"] as usize];
    for stay in &run.timeline {
        let column = |cycle: u64| ((cycle as f64 / width).round() as usize).min(COLUMNS);
        let first = column(stay.cycles.start).min(COLUMNS - 1);
        let mark = MARKS.iter().position(|(phase, ..)| *phase == stay.phase).map_or(0, |index| 1 << index);
        for (apps, marks) in &mut strips[stay.sm as usize][first..column(stay.cycles.end).max(first + 1)] {
            (*apps, *marks) = (*apps | 1 << stay.app, *marks | mark);
        }
    }

    // `band` gives the part of a row's height that a cell fills, if any.
    let boxes = |band: &dyn Fn((u8, u8)) -> Option<(f64, f64)>| {
        let mut boxes = Vec::new();
        for (sm, strip) in strips.iter().enumerate() {
            let mut column = 0;
            for cells in strip.chunk_by(|&left, &right| band(left) == band(right)) {
                let corner =
                    |column: usize, height: f64| (column as f64 * width, sm as f64 + 0.88 * (height - 0.5));
                boxes.extend(
                    band(cells[0])
                        .map(|(low, high)| [corner(column, low), corner(column + cells.len(), high)]),
                );
                column += cells.len();
            }
        }
        boxes
    };
    let mut plot = Plot::new("Which application held each SM", "cycle", "SM")
        .x_to(run.cycles as f64)
        .height(110 + (18 * strips.len() as u32).clamp(120, 640));
    for (index, app) in measurement.summary.apps.iter().enumerate() {
        let band = |(apps, _): (u8, u8)| {
            let (below, all) =
                (f64::from((apps & ((1 << index) - 1)).count_ones()), f64::from(apps.count_ones()));
            (apps >> index & 1 == 1).then_some((below / all, (below + 1.0) / all))
        };
        plot = plot.boxes(&app.name, None, &boxes(&band));
    }
    for (index, (_, name, colour)) in MARKS.into_iter().enumerate() {
        let boxes = boxes(&|(_, marks)| (marks >> index & 1 == 1).then_some((0.5, 1.0)));
        if !boxes.is_empty() {
            plot = plot.boxes(name, Some(colour), &boxes);
        }
    }
    plot
}
