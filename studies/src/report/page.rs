//! Tables for the terminal, and one-file HTML pages of text, tables and plots. Every string is escaped.

use std::fmt::{self, Display};

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::Plot;

const STYLE: &str = "body{font:15px/1.5 system-ui,sans-serif;color:#222831;background:#fff;max-width:980px;margin:2em auto;padding:0 1em}\
    h2{margin-top:2em;border-bottom:1px solid #d8dbe0}div{overflow-x:auto;margin:1em 0}\
    table{border-collapse:collapse;font-variant-numeric:tabular-nums}\
    th,td{padding:.2em .9em;text-align:right;border-bottom:1px solid #e8eaee;white-space:nowrap}\
    th:first-child,td:first-child{text-align:left;padding-left:0}svg{max-width:100%;height:auto}";

/// Rows of text under a header. The first column is aligned left and the others right.
#[derive(Clone, Debug)]
pub struct Table {
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A table with no rows yet.
    pub fn new(header: impl IntoIterator<Item = impl ToString>) -> Self {
        let mut table = Self { rows: Vec::new() };
        table.row(header);
        table
    }

    /// Adds a row.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl ToString>) {
        self.rows
            .push(cells.into_iter().map(|cell| cell.to_string().replace(char::is_control, " ")).collect());
    }
}

impl Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let width = |column| {
            self.rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.chars().count()).max()
        };
        let widths: Vec<usize> = (0..).map_while(width).collect();
        for row in &self.rows {
            let cell = |(column, (cell, &width)): (usize, (&String, &usize))| match column {
                0 => format!("{cell:<width$}"),
                _ => format!("  {cell:>width$}"),
            };
            writeln!(
                out,
                "{}",
                row.iter().zip(&widths).enumerate().map(cell).collect::<String>().trim_end()
            )?;
        }
        Ok(())
    }
}

/// A page that needs no other file, no script and no network.
pub struct Page {
    title: String,
    parts: Vec<Markup>,
}

impl Page {
    /// A page with only its title.
    pub fn new(title: &str) -> Self {
        Self { title: title.to_owned(), parts: Vec::new() }
    }

    /// Starts a section.
    pub fn heading(&mut self, text: &str) -> &mut Self {
        self.add(html! { h2 { (text) } })
    }

    /// Adds a paragraph.
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.add(html! { p { (text) } })
    }

    /// Adds a table.
    pub fn table(&mut self, table: &Table) -> &mut Self {
        self.add(html! {
            div { table {
                tr { @for cell in &table.rows[0] { th { (cell) } } }
                @for row in &table.rows[1..] { tr { @for cell in row { td { (cell) } } } }
            } }
        })
    }

    /// Adds a plot.
    pub fn plot(&mut self, plot: &Plot) -> &mut Self {
        self.add(html! { div { (PreEscaped(plot.svg())) } })
    }

    /// The whole document.
    pub fn html(&self) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) }
                    style { (PreEscaped(STYLE)) }
                }
                body { h1 { (self.title) } @for part in &self.parts { (part) } }
            }
        };
        page.into_string()
    }

    fn add(&mut self, part: Markup) -> &mut Self {
        self.parts.push(part);
        self
    }
}
