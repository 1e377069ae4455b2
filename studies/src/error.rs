//! The crate's one error type. It says whether the input was refused or the simulation failed, and where.

use std::fmt::Display;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use warptick_compiler::{Diagnostic, SourceMap, Span};

use crate::place::TextFile;

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A message for the user, with its place and a hint where they are known.
#[derive(Clone, Debug)]
pub struct Error {
    message: String,
    help: Option<String>,
    details: Box<str>,
    place: Option<(Arc<TextFile>, Range<usize>)>,
    refused: bool,
}

impl Error {
    /// The input cannot be run.
    pub fn refused(message: impl Display) -> Self {
        Self { message: message.to_string(), help: None, details: Box::default(), place: None, refused: true }
    }

    /// The input was sound, but the simulation failed.
    pub fn failed(message: impl Display) -> Self {
        Self { refused: false, ..Self::refused(message) }
    }

    /// For `map_err`: `path` could not be read or written.
    pub fn file<E: Display>(verb: &str, path: &Path) -> impl FnOnce(E) -> Self {
        move |cause| Self::refused(format!("cannot {verb} {}: {cause}", path.display()))
    }

    /// Refuses a `name` that is none of the `known` ones of its `kind`, with the nearest as the hint.
    pub(crate) fn unknown(kind: &str, name: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::refused(format!("unknown {kind} `{name}`")).suggest(name, known)
    }

    /// Adds what the user can do about it.
    pub fn help(self, help: impl Display) -> Self {
        Self { help: Some(help.to_string()), ..self }
    }

    /// Adds what the compiler or the simulation printed.
    pub(crate) fn details(self, details: impl Display) -> Self {
        Self { details: details.to_string().into(), ..self }
    }

    /// What the compiler or the simulation printed, to show before the message.
    pub fn printed(&self) -> &str {
        &self.details
    }

    /// Adds the nearest of the `known` names as the hint, or else lists them.
    pub fn suggest(self, name: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let known: Vec<String> = known.into_iter().map(|known| known.as_ref().to_owned()).collect();
        let distance = |other: &&String| strsim::osa_distance(&name.to_lowercase(), &other.to_lowercase());
        match known.iter().min_by_key(distance) {
            Some(near) if distance(&near) <= name.len().div_ceil(3) => {
                self.help(format!("did you mean `{near}`?"))
            }
            Some(_) => self.help(format!("the choices are {}", known.join(", "))),
            None => self,
        }
    }

    /// Whether the input was at fault (exit code 2) rather than the simulation (exit code 1).
    pub fn is_refusal(&self) -> bool {
        self.refused
    }

    /// The message and the hint as plain text.
    pub fn with_help(&self) -> String {
        self.help.as_ref().map_or_else(|| self.to_string(), |help| format!("{self}; {help}"))
    }

    /// As the terminal shows it: what was printed, the message, the line at fault and the hint.
    pub fn render(&self, colour: bool) -> String {
        let (sources, span) = self.excerpt().unwrap_or_default();
        let diagnostic = Diagnostic { help: self.help.clone(), ..Diagnostic::error(span, &self.message) };
        format!("{}{}", self.details, sources.render(&diagnostic, colour))
    }

    pub(crate) fn at(self, file: &Arc<TextFile>, range: Range<usize>) -> Self {
        Self { place: Some((file.clone(), range)), ..self }
    }

    fn excerpt(&self) -> Option<(SourceMap, Span)> {
        let (file, range) = self.place.as_ref()?;
        Some(SourceMap::of_plain_text(
            &file.path,
            &file.text,
            range.start..range.end.max(1).min(file.text.len()),
        ))
    }
}

impl Display for Error {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        if let Some(((file, _), (sources, span))) = self.place.as_ref().zip(self.excerpt()) {
            let location = sources.location(span);
            write!(out, "{}:{}:{}: ", file.path, location.line.max(1), location.column.max(1))?;
        }
        out.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
