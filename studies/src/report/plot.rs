//! Plots as self-contained SVG: lines, points, grouped bars and filled spans, with a legend at the right.

use std::ops::Range;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

const WIDTH: u32 = 960;
const LEGEND_WIDTH: u32 = 190;
const FONT: &str = "sans-serif";
const INK: RGBColor = RGBColor(50, 55, 65);

/// Okabe and Ito's colours, which stay apart for colour-blind readers.
const PALETTE: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(213, 94, 0),
    RGBColor(200, 190, 40),
    RGBColor(110, 80, 160),
];

type Point = (f64, f64);
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

#[derive(Clone, Debug)]
enum Shape {
    Line,
    /// With the length of a dash.
    Dashed(i32),
    Points,
    Bars,
    /// Pairs of opposite corners.
    Boxes,
}

#[derive(Clone, Debug)]
struct Series {
    name: String,
    colour: RGBColor,
    shape: Shape,
    points: Vec<Point>,
}

/// One chart. Both axes include zero, and values that are not finite are left out.
#[derive(Clone, Debug)]
pub struct Plot {
    title: String,
    axes: (String, String),
    categories: Vec<String>,
    series: Vec<Series>,
    diagonal: bool,
    x_end: Option<f64>,
    height: u32,
}

impl Plot {
    /// An empty chart.
    pub fn new(title: &str, x_axis: &str, y_axis: &str) -> Self {
        let axes = (x_axis.to_owned(), y_axis.to_owned());
        Self {
            title: title.to_owned(),
            axes,
            categories: Vec::new(),
            series: Vec::new(),
            diagonal: false,
            x_end: None,
            height: 300,
        }
    }

    /// Adds a line, in the next colour.
    pub fn line(self, name: &str, points: impl IntoIterator<Item = Point>) -> Self {
        self.add(name, Shape::Line, None, points)
    }

    /// Adds a dashed line, in the colour of the series before it.
    pub fn dashed(self, name: &str, points: impl IntoIterator<Item = Point>) -> Self {
        self.add(name, Shape::Dashed(7), None, points)
    }

    /// Adds a dotted line, in the colour of the series before it.
    pub fn dotted(self, name: &str, points: impl IntoIterator<Item = Point>) -> Self {
        self.add(name, Shape::Dashed(2), None, points)
    }

    /// Adds scattered points, in the next colour.
    pub fn points(self, name: &str, points: impl IntoIterator<Item = Point>) -> Self {
        self.add(name, Shape::Points, None, points)
    }

    /// Names the groups of a bar chart.
    pub fn categories(self, names: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { categories: names.into_iter().map(|name| name.to_string()).collect(), ..self }
    }

    /// Adds one bar to each group, in the next colour.
    pub fn bars(self, name: &str, values: impl IntoIterator<Item = f64>) -> Self {
        self.add(
            name,
            Shape::Bars,
            None,
            values.into_iter().enumerate().map(|(group, value)| (group as f64 + 1.0, value)),
        )
    }

    /// Draws y = x, for an estimate against the truth.
    pub fn diagonal(self) -> Self {
        Self { diagonal: true, ..self }
    }

    /// Ends the x axis here, so that plots line up.
    pub fn x_to(self, end: f64) -> Self {
        Self { x_end: Some(end.max(1.0)), ..self }
    }

    /// Sets the height in pixels.
    pub fn height(self, height: u32) -> Self {
        Self { height, ..self }
    }

    /// Adds filled boxes, given by opposite corners, in `colour` or else the next one.
    pub(super) fn boxes(self, name: &str, colour: Option<RGBColor>, boxes: &[[Point; 2]]) -> Self {
        self.add(name, Shape::Boxes, colour, boxes.iter().flatten().copied())
    }

    fn add(
        mut self,
        name: &str,
        shape: Shape,
        colour: Option<RGBColor>,
        points: impl IntoIterator<Item = Point>,
    ) -> Self {
        let used = self.series.iter().filter(|series| !matches!(series.shape, Shape::Dashed(_))).count();
        let index = if matches!(shape, Shape::Dashed(_)) { used.saturating_sub(1) } else { used };
        let colour = colour.unwrap_or(PALETTE[index % PALETTE.len()]);
        let points = points.into_iter().filter(|(x, y)| x.is_finite() && y.is_finite()).collect();
        self.series.push(Series { name: name.to_owned(), colour, shape, points });
        self
    }

    /// The chart as an SVG document.
    pub fn svg(&self) -> String {
        let mut svg = String::new();
        let size = (WIDTH, self.height.max(60 + 20 * self.series.len() as u32));
        self.draw(&SVGBackend::with_string(&mut svg, size).into_drawing_area())
            .expect("drawing into a string cannot fail");
        svg
    }

    fn range(&self, coordinate: impl Fn(&Point) -> f64, headroom: f64) -> Range<f64> {
        let values = self.series.iter().flat_map(|series| &series.points).map(coordinate);
        let (low, high) =
            values.fold((0.0f64, 0.0f64), |(low, high), value| (low.min(value), high.max(value)));
        low * headroom..if high > low { high * headroom } else { 1.0 }
    }

    fn draw(&self, area: &DrawingArea<SVGBackend, Shift>) -> Drawn {
        area.fill(&WHITE)?;
        let (left, legend) = area.split_horizontally(WIDTH - LEGEND_WIDTH);
        let has = |wanted: fn(&Shape) -> bool| self.series.iter().any(|series| wanted(&series.shape));
        let x_range = match self.categories.len() {
            0 => self
                .range(|point| point.0, if has(|shape| matches!(shape, Shape::Points)) { 1.05 } else { 1.0 }),
            groups => 0.5..groups as f64 + 0.5,
        };
        let x_range = x_range.start..self.x_end.unwrap_or(x_range.end);
        let has_boxes = has(|shape| matches!(shape, Shape::Boxes));
        let y_range = self.range(|point| point.1, if has_boxes { 1.0 } else { 1.05 });
        let diagonal_end = x_range.end.min(y_range.end);
        let mut chart = ChartBuilder::on(&left)
            .caption(&self.title, (FONT, 19).into_font().color(&INK))
            .margin(10)
            .x_label_area_size(44)
            .y_label_area_size(64)
            .build_cartesian_2d(x_range, y_range)?;
        let x_label = |x: &f64| match self.categories.get((*x as usize).wrapping_sub(1)) {
            _ if self.categories.is_empty() => tick(x),
            Some(name) if x.fract() == 0.0 => name.clone(),
            _ => String::new(),
        };
        let y_label = |y: &f64| if has_boxes && y.fract() != 0.0 { String::new() } else { tick(y) };
        chart
            .configure_mesh()
            .disable_x_mesh()
            .max_light_lines(0)
            .bold_line_style(RGBColor(228, 230, 234))
            .label_style((FONT, 15).into_font().color(&INK))
            .x_labels(if self.categories.is_empty() { 10 } else { self.categories.len() + 1 })
            .y_labels(7)
            .x_label_formatter(&x_label)
            .y_label_formatter(&y_label)
            .x_desc(&self.axes.0)
            .y_desc(&self.axes.1)
            .draw()?;
        if self.diagonal {
            chart.draw_series(LineSeries::new([(0.0, 0.0), (diagonal_end, diagonal_end)], INK.mix(0.4)))?;
        }

        let bar_width =
            0.8 / self.series.iter().filter(|series| matches!(series.shape, Shape::Bars)).count() as f64;
        let mut bar_offset = -0.4;
        for Series { colour, shape, points, .. } in &self.series {
            let (stroke, fill, each) = (colour.stroke_width(2), colour.filled(), points.iter().copied());
            match shape {
                Shape::Line => chart.draw_series(LineSeries::new(each, stroke))?,
                Shape::Dashed(dash) => chart.draw_series(DashedLineSeries::new(each, *dash, 3, stroke))?,
                Shape::Points => chart.draw_series(each.map(|point| Circle::new(point, 3, fill)))?,
                Shape::Boxes => chart.draw_series(
                    points.chunks_exact(2).map(|pair| Rectangle::new([pair[0], pair[1]], fill)),
                )?,
                Shape::Bars => {
                    let left = bar_offset;
                    bar_offset += bar_width;
                    chart.draw_series(
                        each.map(|(x, y)| Rectangle::new([(x + left, 0.0), (x + left + bar_width, y)], fill)),
                    )?
                }
            };
        }
        self.draw_legend(&legend)
    }

    fn draw_legend(&self, area: &DrawingArea<SVGBackend, Shift>) -> Drawn {
        let font = (FONT, 15).into_font().color(&INK).pos(Pos::new(HPos::Left, VPos::Center));
        for (series, y) in self.series.iter().zip((50..).step_by(20)) {
            let swatch: &[_] = match series.shape {
                Shape::Line => &[(0, 16, 1)],
                Shape::Dashed(..=2) => &[(0, 2, 1), (7, 9, 1), (14, 16, 1)],
                Shape::Dashed(_) => &[(0, 6, 1), (10, 16, 1)],
                Shape::Points => &[(5, 11, 3)],
                Shape::Bars | Shape::Boxes => &[(0, 16, 6)],
            };
            for &(from, to, half) in swatch {
                area.draw(&Rectangle::new([(from, y - half), (to, y + half)], series.colour.filled()))?;
            }
            area.draw_text(&series.name, &font, (22, y))?;
        }
        Ok(())
    }
}

fn tick(value: &f64) -> String {
    let (scale, suffix) = [(1e9, "G"), (1e6, "M"), (1e3, "k")]
        .into_iter()
        .find(|(scale, _)| value.abs() >= *scale)
        .unwrap_or((1.0, ""));
    format!("{}{suffix}", (value / scale * 1e4).round() / 1e4 + 0.0)
}
