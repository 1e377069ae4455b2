//! One message about the user's design, from any stage. [`crate::SourceMap::render`] shows it.

use crate::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Severity {
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    pub severity: Severity,
    pub span: Span,
    pub message: String,
    /// A label on [`Diagnostic::span`] itself is written under the main place.
    pub labels: Vec<(Span, String)>,
    pub notes: Vec<String>,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn error(span: Span, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            span,
            message: message.into(),
            labels: Vec::new(),
            notes: Vec::new(),
            help: None,
        }
    }

    pub fn warning(span: Span, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(span, message) }
    }

    #[must_use]
    pub fn label(mut self, span: Span, text: impl Into<String>) -> Self {
        self.labels.push((span, text.into()));
        self
    }

    #[must_use]
    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.notes.push(text.into());
        self
    }

    #[must_use]
    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.help = Some(text.into());
        self
    }

    /// Offers the candidate nearest to a misspelt name as help, if any is near.
    #[must_use]
    pub fn suggest<'a>(self, name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        let tolerance = (name.len() / 3).max(1);
        let nearest = candidates
            .into_iter()
            .filter(|&candidate| candidate != name)
            .filter(|candidate| candidate.len().abs_diff(name.len()) <= tolerance)
            .map(|candidate| {
                (strsim::osa_distance(&name.to_lowercase(), &candidate.to_lowercase()), candidate)
            })
            .min();
        match nearest {
            Some((distance, candidate)) if distance <= tolerance && distance < name.len() => {
                self.help(format!("did you mean `{candidate}`?"))
            }
            _ => self,
        }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}
