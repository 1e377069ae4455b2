//! Where the design's printing goes.

use std::io::{self, IsTerminal, Write};

const BUFFER: usize = 1 << 16;

#[derive(Default)]
pub enum Output {
    /// Failures, `$info` and `$warning` then go to standard error as they happen.
    Stdout,
    /// Kept, for `Outcome::output`.
    #[default]
    Capture,
    Writer(Box<dyn Write + Send>),
    Discard,
}

pub(super) struct Console {
    output: Output,
    pub buffer: Vec<u8>,
    /// How much may wait in the buffer.
    patience: usize,
    /// A failed write that nobody has been told of.
    error: Option<io::Error>,
}

pub(super) fn has_colour() -> bool {
    io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

impl Console {
    pub fn new(output: Output) -> Console {
        let patience = match output {
            Output::Stdout if io::stdout().is_terminal() => 0,
            Output::Capture => usize::MAX,
            _ => BUFFER,
        };
        Console { output, buffer: Vec::new(), patience, error: None }
    }

    pub fn is_stdout(&self) -> bool {
        matches!(self.output, Output::Stdout)
    }

    /// Follows each addition to the buffer.
    #[inline]
    pub fn wrote(&mut self) -> io::Result<()> {
        if self.buffer.len() > self.patience { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let send = |writer: &mut dyn Write| writer.write_all(&self.buffer).and_then(|()| writer.flush());
        let result = match &mut self.output {
            Output::Capture => return Ok(()),
            Output::Discard => Ok(()),
            Output::Stdout => send(&mut io::stdout()),
            Output::Writer(writer) => send(writer),
        };
        self.buffer.clear();
        if let Err(error) = result {
            self.output = Output::Discard;
            return Err(super::naming(error, "the output".as_ref()));
        }
        self.error.take().map_or(Ok(()), Err)
    }

    /// Shows words of the tool's own, after all that the design has printed.
    pub fn aside(&mut self, text: &str) {
        if self.is_stdout() {
            self.error = self.flush().err();
            // With standard error gone, there is nobody to tell.
            let _ = io::stderr().write_all(text.as_bytes());
        } else {
            self.buffer.extend(text.bytes());
        }
    }

    pub fn take(&mut self) -> String {
        match self.output {
            Output::Capture => String::from_utf8_lossy(&std::mem::take(&mut self.buffer)).into_owned(),
            _ => String::new(),
        }
    }
}
