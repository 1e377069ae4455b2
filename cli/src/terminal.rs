//! The tool's own words. Colour is removed where it is not wanted, and a closed pipe is no fault.

use std::io::{self, Write};

use warptick_compiler::{Diagnostic, Refusal, SourceMap};

/// Writes to standard error.
pub fn tell(text: &str) {
    // There is nowhere left to report a failure of standard error.
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// Writes a command's result to standard output.
pub fn print(text: &str) -> io::Result<()> {
    let mut out = anstream::stdout();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

pub fn show_diagnostics(sources: &SourceMap, diagnostics: &[Diagnostic]) {
    diagnostics.iter().for_each(|diagnostic| tell(&sources.render(diagnostic, true)));
}

/// A fault that has no place in a source file, in the style of those that do.
pub fn render_message(message: String) -> String {
    SourceMap::default().render(&Diagnostic::error(Default::default(), message), true)
}

pub fn show_error(error: &anyhow::Error) {
    tell(&match error.downcast_ref::<Refusal>() {
        Some(refusal) => refusal.render(true),
        None => render_message(format!("{error:#}")),
    });
}
