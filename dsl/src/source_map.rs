//! The way back from preprocessed text to what the user wrote.
//!
//! All inputs are preprocessed into one text, and a [`Span`] is a range of it. That text is cut into
//! segments, each copied from one place in one file through one chain of macros and includes.

use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

/// A place in the sources. The default is no place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub(crate) fn new(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }

    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn is_none(self) -> bool {
        self == Self::default()
    }

    /// The smallest span that covers both.
    #[must_use]
    pub fn to(self, other: Self) -> Self {
        match (self.is_none(), other.is_none()) {
            (true, _) => other,
            (_, true) => self,
            _ => Self { start: self.start.min(other.start), end: self.end.max(other.end) },
        }
    }
}

/// Lines and columns count from 1; both are 0 for no place.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    pub path: String,
    pub line: u32,
    pub column: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.path, self.line, self.column)
    }
}

#[derive(Debug)]
pub(crate) struct SourceFile {
    pub path: String,
    pub text: std::sync::Arc<str>,
    line_starts: OnceLock<Vec<usize>>,
}

impl SourceFile {
    /// The line of an offset, from 1, and where that line starts.
    pub fn line(&self, offset: usize) -> (usize, usize) {
        let starts = self.line_starts.get_or_init(|| {
            [0].into_iter().chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect()
        });
        let line = starts.partition_point(|&start| start <= offset);
        (line, starts[line - 1])
    }
}

/// A byte of a file, and the macro use or include that brought it here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin {
    pub file: u32,
    pub offset: u32,
    pub expansion: Option<u32>,
}

impl Origin {
    pub fn advanced(self, bytes: usize) -> Self {
        Self { offset: self.offset + bytes as u32, ..self }
    }
}

/// One use of a macro, or one include.
#[derive(Debug)]
pub(crate) struct Expansion {
    pub site: Origin,
    /// The length of the backtick and the name.
    pub length: u32,
    pub is_macro: bool,
}

/// A text that knows the origin of each of its bytes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Traced {
    pub text: String,
    /// Where each segment starts, in order.
    pub segments: Vec<(u32, Origin)>,
}

impl Traced {
    pub fn push(&mut self, text: &str, origin: Origin) {
        let at = self.text.len();
        let continues = |&(start, last): &(u32, Origin)| last.advanced(at - start as usize) == origin;
        if !text.is_empty() && !self.segments.last().is_some_and(continues) {
            self.segments.push((at as u32, origin));
        }
        self.text.push_str(text);
    }

    pub fn push_range(&mut self, text: &str, segments: &[(u32, Origin)], range: Range<usize>) {
        pieces(text, segments, range).for_each(|(piece, origin)| self.push(piece, origin));
    }

    pub fn truncate(&mut self, length: usize) {
        self.text.truncate(length);
        self.segments.truncate(self.segments.partition_point(|&(start, _)| (start as usize) < length));
    }

    /// The memory that it takes, in bytes.
    pub fn footprint(&self) -> usize {
        self.text.len() + size_of_val(self.segments.as_slice())
    }
}

/// A range of a text, cut where its origin jumps.
pub(crate) fn pieces<'a>(
    text: &'a str,
    segments: &'a [(u32, Origin)],
    range: Range<usize>,
) -> impl Iterator<Item = (&'a str, Origin)> {
    let first = segments.partition_point(|&(start, _)| start as usize <= range.start).saturating_sub(1);
    let ends = segments.iter().skip(first + 1).map(|&(start, _)| start as usize).chain([text.len()]);
    segments[first..].iter().zip(ends).map_while(move |(&(start, origin), end)| {
        let piece = range.start.max(start as usize)..range.end.min(end);
        let origin = origin.advanced(piece.start - start as usize);
        (!piece.is_empty()).then(|| (&text[piece], origin))
    })
}

/// The origin of a byte of a text with these segments.
pub(crate) fn origin_at(segments: &[(u32, Origin)], at: usize) -> Origin {
    let after = segments.partition_point(|&(start, _)| start as usize <= at);
    let (start, origin) = after.checked_sub(1).map(|index| segments[index]).unwrap_or_default();
    origin.advanced(at - start as usize)
}

#[derive(Debug, Default)]
pub struct SourceMap {
    pub(crate) files: Vec<SourceFile>,
    pub(crate) expansions: Vec<Expansion>,
    pub(crate) output: Traced,
}

impl SourceMap {
    /// A map of one file that is not in the language and has plain line ends, and the span of `range` in it.
    pub fn of_plain_text(path: &str, text: &str, range: Range<usize>) -> (Self, Span) {
        let mut map = Self::default();
        let file = map.add_file(path.to_owned(), text);
        map.output.push(text, Origin { file, ..Origin::default() });
        (map, Span::new(range))
    }

    /// Where the span starts. For text from a macro, that is where the macro was used.
    pub fn location(&self, span: Span) -> Location {
        if span.is_none() {
            return Location::default();
        }
        self.locate(self.outside_macros(self.origin(span.range().start)))
    }

    /// The text of the span, with macros expanded.
    pub fn text(&self, span: Span) -> &str {
        self.output.text.get(span.range()).unwrap_or_default()
    }

    /// Adds a file without its byte-order mark and with plain line ends.
    pub(crate) fn add_file(&mut self, path: String, text: &str) -> u32 {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n").into();
        self.files.push(SourceFile { path, text, line_starts: OnceLock::new() });
        self.files.len() as u32 - 1
    }

    pub(crate) fn origin(&self, at: usize) -> Origin {
        origin_at(&self.output.segments, at)
    }

    pub(crate) fn expansion(&self, origin: Origin) -> Option<&Expansion> {
        origin.expansion.map(|index| &self.expansions[index as usize])
    }

    pub(crate) fn outside_macros(&self, mut origin: Origin) -> Origin {
        while let Some(expansion) = self.expansion(origin).filter(|expansion| expansion.is_macro) {
            origin = expansion.site;
        }
        origin
    }

    pub(crate) fn locate(&self, origin: Origin) -> Location {
        let file = &self.files[origin.file as usize];
        let offset = file.text.floor_char_boundary(origin.offset as usize);
        let (line, line_start) = file.line(offset);
        let column = file.text[line_start..offset].chars().count() + 1;
        Location { path: file.path.clone(), line: line as u32, column: column as u32 }
    }
}
