//! Shows a diagnostic with its source lines, and the way there through macros and includes.

use std::fmt::{self, Write};
use std::ops::Range;

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteSpanContents, SourceSpan};

use crate::source_map::Origin;
use crate::{Diagnostic, Severity, SourceMap, Span};

/// How many steps through macros, or through includes, are shown.
const MOST_STEPS: usize = 4;
/// How much of a long line is shown on each side of the start of a label, in bytes.
const MOST_CONTEXT: usize = 160;

/// Part of one line of a file, with labels on it.
#[derive(Debug)]
struct Excerpt<'a> {
    path: &'a str,
    line: usize,
    /// The column of the first label.
    column: usize,
    text: &'a str,
    /// The file, and where `text` starts in it.
    start: (u32, usize),
    labels: Vec<LabeledSpan>,
}

impl miette::SourceCode for Excerpt<'_> {
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn miette::SpanContents<'a> + 'a>, miette::MietteError> {
        let (name, span) = (self.path.into(), (0..self.text.len()).into());
        Ok(Box::new(MietteSpanContents::new_named(
            name,
            self.text.as_bytes(),
            span,
            self.line - 1,
            self.column - 1,
            1,
        )))
    }
}

impl fmt::Display for Excerpt<'_> {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}

impl std::error::Error for Excerpt<'_> {}

impl miette::Diagnostic for Excerpt<'_> {
    fn source_code(&self) -> Option<&dyn miette::SourceCode> {
        Some(self)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(self.labels.iter().cloned()))
    }
}

impl SourceMap {
    /// The whole message, ending in a newline.
    pub fn render(&self, diagnostic: &Diagnostic, colour: bool) -> String {
        let paint = |code: &str, word: &str| {
            if colour { format!("\x1b[1;{code}m{word}\x1b[0m") } else { word.into() }
        };
        let heading = match diagnostic.severity {
            Severity::Error => paint("31", "error"),
            Severity::Warning => paint("33", "warning"),
        };
        let mut out = format!("{heading}: {}\n", diagnostic.message);
        let theme = if colour { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
        let handler = GraphicalReportHandler::new_themed(theme).with_context_lines(0);
        for excerpt in self.excerpts(diagnostic) {
            let mut drawn = String::new();
            // Writing to a string cannot fail. The first line is miette's heading, which is empty.
            let _ = handler.render_report(&mut drawn, &excerpt);
            out.extend(drawn.split_inclusive('\n').skip_while(|line| !line.contains('╭')));
        }
        let notes = self.include_notes(diagnostic.span).chain(diagnostic.notes.iter().cloned());
        let footers =
            notes.map(|note| ("note", note)).chain(diagnostic.help.clone().map(|help| ("help", help)));
        for (word, text) in footers {
            let _ = writeln!(out, "  {}: {}", paint("36", word), text.replace('\n', "\n        "));
        }
        out
    }

    fn excerpts(&self, diagnostic: &Diagnostic) -> Vec<Excerpt<'_>> {
        let mut excerpts = Vec::new();
        let main_text = diagnostic.labels.iter().find(|(span, _)| *span == diagnostic.span);
        if !diagnostic.span.is_none() {
            let (file, range) = self.written_range(diagnostic.span);
            self.add_label(&mut excerpts, file, range, main_text.map(|(_, text)| text.clone()));
            self.add_macro_steps(&mut excerpts, diagnostic.span);
        }
        for label in diagnostic.labels.iter().filter(|&label| !label.0.is_none() && Some(label) != main_text)
        {
            let (file, range) = self.written_range(label.0);
            self.add_label(&mut excerpts, file, range, Some(label.1.clone()));
        }
        excerpts
    }

    /// The range that the user wrote for a span: for text from a macro, the macro's use.
    fn written_range(&self, span: Span) -> (u32, Range<usize>) {
        let range = span.range();
        let first = self.outside_macros(self.origin(range.start));
        let (mut last, mut length) = (self.origin(range.end.max(range.start + 1) - 1), 1);
        while let Some(expansion) = self.expansion(last).filter(|expansion| expansion.is_macro) {
            (last, length) = (expansion.site, expansion.length);
        }
        let in_order = last.file == first.file && last.offset >= first.offset;
        let end = if in_order { last.offset + length } else { first.offset + 1 };
        (first.file, first.offset as usize..end as usize)
    }

    fn add_macro_steps<'a>(&'a self, excerpts: &mut Vec<Excerpt<'a>>, span: Span) {
        let mut steps = Vec::new();
        let (mut origin, mut length) = (self.origin(span.range().start), span.range().len());
        while let Some(expansion) = self.expansion(origin).filter(|expansion| expansion.is_macro) {
            let site = expansion.site.offset as usize;
            let name =
                self.files[expansion.site.file as usize].text.get(site..site + expansion.length as usize);
            steps.push((origin, length, format!("in the macro {}", name.unwrap_or_default())));
            (origin, length) = (expansion.site, expansion.length as usize);
        }
        steps.dedup_by_key(|(origin, ..)| (origin.file, origin.offset));
        steps.truncate(MOST_STEPS);
        for (Origin { file, offset, .. }, length, text) in steps.into_iter().rev() {
            self.add_label(excerpts, file, offset as usize..offset as usize + length, Some(text));
        }
    }

    fn include_notes(&self, span: Span) -> impl Iterator<Item = String> {
        let outer =
            |&origin: &Origin| self.expansion(self.outside_macros(origin)).map(|include| include.site);
        let origin = (!span.is_none()).then(|| self.origin(span.range().start));
        let sites = std::iter::successors(origin, outer).skip(1).take(MOST_STEPS);
        let mut notes: Vec<_> =
            sites.map(|site| format!("included from {}", self.locate(self.outside_macros(site)))).collect();
        notes.dedup();
        notes.into_iter()
    }

    /// Marks the first line of a range.
    fn add_label<'a>(
        &'a self,
        excerpts: &mut Vec<Excerpt<'a>>,
        file: u32,
        range: Range<usize>,
        label: Option<String>,
    ) {
        let source = &self.files[file as usize];
        let text = &*source.text;
        let at = text.floor_char_boundary(range.start.min(text.trim_ascii_end().len()));
        let (line, line_start) = source.line(at);
        let start = text.ceil_char_boundary(line_start.max(at.saturating_sub(MOST_CONTEXT)));
        let limit = text.floor_char_boundary(at + MOST_CONTEXT);
        let shown = &text[start..text[at..limit].find('\n').map_or(limit, |length| at + length)];
        let end = text.floor_char_boundary(range.end.clamp(at, start + shown.len()));
        let label = LabeledSpan::new_with_span(label, at - start..end - start);
        match excerpts
            .iter_mut()
            .find(|other| other.start == (file, start) && other.text.len() == shown.len())
        {
            Some(same_line) => same_line.labels.push(label),
            None => {
                let column = text[line_start..at].chars().count() + 1;
                excerpts.push(Excerpt {
                    path: &source.path,
                    line,
                    column,
                    text: shown,
                    start: (file, start),
                    labels: vec![label],
                });
            }
        }
    }
}
