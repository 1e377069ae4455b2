//! What a study found, and its three forms: text, JSON and an HTML page.

use std::fmt::{self, Display};

use serde_json::{Map, Value, json};

use super::{highest, lowest, mean};
use crate::FORMAT_VERSION;
use crate::report::{Page, Plot, Table};

const SOURCES: &str = "\"Abstract\" marks a figure read in the paper's abstract, and \"recalled\" one from memory and not checked. \
    The workloads are not the papers', so compare directions before sizes.";

/// A study's result.
#[derive(Default)]
pub struct Findings {
    name: String,
    quick: bool,
    title: String,
    method: String,
    figures: Vec<Figure>,
    sheets: Vec<Sheet>,
    plots: Vec<Plot>,
}

/// A headline figure. One that could not be measured is not a number.
struct Figure {
    key: String,
    label: String,
    value: f64,
    /// The lowest and highest of the seeds' own values.
    spread: Option<[f64; 2]>,
    paper: &'static str,
}

/// Rows of names and numbers.
pub(super) struct Sheet {
    key: &'static str,
    title: &'static str,
    header: Vec<String>,
    rows: Vec<Vec<Value>>,
}

impl Sheet {
    pub fn new(
        key: &'static str,
        title: &'static str,
        header: impl IntoIterator<Item = impl ToString>,
    ) -> Self {
        Self {
            key,
            title,
            header: header.into_iter().map(|name| name.to_string()).collect(),
            rows: Vec::new(),
        }
    }

    pub fn row(
        &mut self,
        labels: impl IntoIterator<Item = impl ToString>,
        numbers: impl IntoIterator<Item = f64>,
    ) {
        let labels = labels.into_iter().map(|label| label.to_string().into());
        self.rows.push(labels.chain(numbers.into_iter().map(Value::from)).collect());
    }

    fn table(&self) -> Table {
        let mut table = Table::new(&self.header);
        let cell = |value: &Value| {
            value.as_str().map_or_else(|| number(value.as_f64().unwrap_or(f64::NAN)), str::to_owned)
        };
        self.rows.iter().for_each(|row| table.row(row.iter().map(cell)));
        table
    }

    fn json(&self) -> Value {
        let keys = || self.header.iter().map(|name| name.to_lowercase().replace([' ', ':'], "_"));
        self.rows.iter().map(|row| keys().zip(row.iter().cloned()).collect::<Map<_, _>>()).collect()
    }
}

fn number(value: f64) -> String {
    match value {
        _ if !value.is_finite() => "-".to_owned(),
        _ if value.fract() == 0.0 || value.abs() >= 100.0 => format!("{value:.0}"),
        _ => format!("{value:.3}"),
    }
}

impl Findings {
    pub(super) fn new(title: &str, method: String) -> Self {
        Self { title: title.to_owned(), method, ..Self::default() }
    }

    pub(super) fn named(self, name: &str, quick: bool) -> Self {
        Self { name: name.to_owned(), quick, ..self }
    }

    /// Adds a headline figure. `paper` is the paper's, with how it is known, or empty.
    pub(super) fn figure(&mut self, key: &str, label: &str, value: f64, paper: &'static str) {
        self.figures.push(Figure {
            key: key.to_owned(),
            label: label.to_owned(),
            value,
            spread: None,
            paper,
        });
    }

    /// Adds the mean of (seed, value) samples as a figure, with its spread over the seeds.
    pub(super) fn mean(
        &mut self,
        key: &str,
        label: &str,
        samples: impl IntoIterator<Item = (u64, f64)>,
        paper: &'static str,
    ) {
        let mut samples: Vec<_> = samples.into_iter().collect();
        samples.sort_by_key(|&(seed, _)| seed);
        let mean_of = |samples: &[(u64, f64)]| mean(samples.iter().map(|&(_, value)| value));
        let by_seed: Vec<f64> = samples.chunk_by(|a, b| a.0 == b.0).map(mean_of).collect();
        let spread = (by_seed.len() > 1).then(|| [lowest(by_seed.clone()), highest(by_seed)]);
        self.figures.push(Figure {
            key: key.to_owned(),
            label: label.to_owned(),
            value: mean_of(&samples),
            spread,
            paper,
        });
    }

    pub(super) fn sheet(&mut self, sheet: Sheet) {
        if !sheet.rows.is_empty() {
            self.sheets.push(sheet);
        }
    }

    pub(super) fn plot(&mut self, plot: Plot) {
        self.plots.push(plot);
    }

    /// What `--json` prints. A figure that could not be measured is null.
    pub fn json(&self) -> Value {
        let each = |of: fn(&Figure) -> Option<Value>| -> Map<_, _> {
            self.figures.iter().filter_map(|figure| Some((figure.key.clone(), of(figure)?))).collect()
        };
        json!({
            "version": FORMAT_VERSION,
            "study": self.name,
            "quick": self.quick,
            "method": self.method,
            "summary": each(|figure| Some(figure.value.into())),
            "spread_over_seeds": each(|figure| figure.spread.map(Value::from)),
            "paper": each(|figure| (!figure.paper.is_empty()).then(|| figure.paper.into())),
            "tables": self.sheets.iter().map(|sheet| (sheet.key.to_owned(), sheet.json())).collect::<Map<_, _>>(),
        })
    }

    /// What `--report` writes.
    pub fn page(&self) -> Page {
        let mut page = Page::new(&self.heading());
        page.text(&self.method);
        if !self.figures.is_empty() {
            page.table(&self.headlines()).text(SOURCES);
        }
        for plot in &self.plots {
            page.plot(plot);
        }
        for sheet in &self.sheets {
            page.heading(sheet.title).table(&sheet.table());
        }
        page
    }

    fn heading(&self) -> String {
        format!("{}{}", self.title, if self.quick { " (quick)" } else { "" })
    }

    fn headlines(&self) -> Table {
        let mut table = Table::new(["figure", "ours", "over seeds", "paper"]);
        for Figure { label, value, spread, paper, .. } in &self.figures {
            let spread =
                spread.map_or("-".to_owned(), |[low, high]| format!("{} to {}", number(low), number(high)));
            table.row([label.as_str(), &number(*value), &spread, if paper.is_empty() { "-" } else { paper }]);
        }
        table
    }
}

impl Display for Findings {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}\n\n{}", self.heading(), self.method)?;
        for sheet in &self.sheets {
            write!(out, "\n{}\n{}", sheet.title, sheet.table())?;
        }
        if self.figures.is_empty() { Ok(()) } else { writeln!(out, "\n{}\n{SOURCES}", self.headlines()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mean_has_its_spread_over_seeds_and_a_missing_one_is_null() {
        let mut findings = Findings::new("", String::new());
        findings.mean("error", "", [(2, 6.0), (1, 1.0), (1, 2.0)], "");
        findings.mean("none", "", [], "");
        let json = findings.json();
        assert_eq!(json["summary"], json!({"error": 3.0, "none": null}));
        assert_eq!(json["spread_over_seeds"], json!({"error": [1.5, 6.0]}));
    }
}
