//! What each `Task` does. Every out is always written, with no bits above its width.

use std::io::{self, BufRead, Read, Write};

use smallvec::SmallVec;
use warptick_compiler::Span;
use warptick_compiler::eval::{Kind, TimeFormat, Value, low_mask, word_count};
use warptick_compiler::ir::{Level, Task, Term};

use super::files::{Standard, standard_stream};
use super::load::Loader;
use super::{Context, DumpRequest, End, Runtime, random, scan};

/// -1, as an `int`.
const FAILED: u64 = u32::MAX as u64;

/// Which `$monitor` is in force.
#[derive(Default)]
pub(super) struct Monitor {
    current: u64,
    is_off: bool,
    /// It prints at the end of this time step, even if nothing changed.
    is_due: bool,
}

impl Runtime {
    pub(super) fn task(
        &mut self,
        task: &Task,
        terms: &[Term],
        span: Span,
        context: Context,
        args: &[u64],
        outs: &mut [u64],
    ) {
        let operands = self.library.terms(terms, context.scope, args);
        let word = |at: usize| operands.word(&terms[at]);
        let descriptor = || word(0) as u32;
        let path = || self.setup.directory.join(operands.string(&terms[0]));
        let mut written = Ok(());
        let mut fault = None;
        outs.fill(0);
        match task {
            Task::Print => {
                if self.history.is_new(context.time) {
                    operands.append(&terms[0], &mut self.console.buffer);
                    written = self.console.wrote();
                }
            }
            Task::FilePrint => {
                let fresh = self.history.is_new(context.time);
                self.scratch.clear();
                operands.append(&terms[1], &mut self.scratch);
                written = match standard_stream(descriptor()) {
                    Standard::Error if fresh && self.console.is_stdout() => {
                        self.console.flush().and_then(|()| io::stderr().write_all(&self.scratch))
                    }
                    Standard::Output | Standard::Error if fresh => {
                        self.console.buffer.extend_from_slice(&self.scratch);
                        self.console.wrote()
                    }
                    _ => Ok(()),
                }
                .and(self.files.each(descriptor(), |file| file.put(&self.scratch, fresh)));
            }
            Task::Report(level) => {
                let message = operands.string(&terms[0]);
                self.report(*level, &message, span, context);
            }
            Task::Finish => drop(self.end.get_or_insert(End::Finished)),
            Task::HasFailed => outs[0] = (self.end == Some(End::Fatal)).into(),
            Task::TimeFormat => {
                self.library.time_format = match terms {
                    [_, _, suffix, _] => TimeFormat {
                        unit: (word(0) as i64).clamp(-15, 2) as i8,
                        digits: word(1).min(u8::MAX.into()) as u8,
                        suffix: operands.value(suffix).text().to_vec(),
                        width: word(3).min(u16::MAX.into()) as u16,
                    },
                    _ => TimeFormat { unit: self.setup.precision, ..TimeFormat::default() },
                };
            }
            Task::MonitorStart => {
                self.monitor = Monitor { current: self.monitor.current + 1, is_due: true, ..self.monitor };
                outs[0] = self.monitor.current;
            }
            Task::MonitorSwitch { on } => (self.monitor.is_off, self.monitor.is_due) = (!on, true),
            Task::MonitorDue => {
                let is_watching = word(0) == self.monitor.current && !self.monitor.is_off;
                outs[0] = (is_watching && (std::mem::take(&mut self.monitor.is_due) || word(1) != 0)).into();
            }

            Task::Open => {
                // The design may be about to read what it has just written.
                written = self.files.flush_all();
                let mode = terms.get(1).map(|mode| operands.value(mode));
                let fresh = self.history.is_new(context.time);
                outs[0] = self.files.open(path(), mode.as_deref().map(Value::text), fresh).into();
            }
            Task::Close => written = self.files.close(descriptor()),
            Task::Flush if terms.is_empty() => self.flush(),
            Task::Flush => {
                written = self.console.flush().and(self.files.each(descriptor(), |file| file.flush()))
            }
            Task::AtEnd => outs[0] = self.files.get(descriptor()).is_none_or(|file| file.at_end).into(),
            Task::GetByte => {
                let mut byte = [0];
                let read =
                    self.files.get(descriptor()).is_some_and(|file| matches!(file.read(&mut byte), Ok(1)));
                outs[0] = if read { byte[0].into() } else { FAILED };
            }
            Task::UngetByte => match self.files.get(descriptor()) {
                Some(file) if word(1) as i32 >= 0 => file.push_back(word(1) as u8),
                _ => outs[0] = FAILED,
            },
            Task::GetLine => {
                let mut line = Vec::new();
                if let Some(file) = self.files.get(descriptor()) {
                    self.files.last_error = file.take(word(1)).read_until(b'\n', &mut line).err();
                }
                outs[0] = line.len() as u64;
                outs[1] = self.library.create(Value::from_text(line));
            }
            Task::Read { width } => {
                if let Some(file) = self.files.get(descriptor()) {
                    outs[0] = read_number(file, *width, &mut outs[1..]);
                }
            }
            Task::Seek => {
                outs[0] = FAILED;
                if let Some(file) = self.files.get(descriptor()) {
                    written = file.flush();
                    self.files.last_error = file.seek(word(1) as i64, word(2)).err();
                    outs[0] *= u64::from(self.files.last_error.is_some());
                }
            }
            Task::Tell => {
                outs[0] = self.files.get(descriptor()).map_or(FAILED, |file| file.position & FAILED)
            }
            Task::LastError => {
                if let Some(error) = &self.files.last_error {
                    outs[0] = error.raw_os_error().unwrap_or(1).unsigned_abs().into();
                    outs[1] = self.library.create(Value::from_text(error.to_string()));
                }
            }
            Task::Scan { from_file, kinds } => {
                let mut values: SmallVec<[Value; 8]> = SmallVec::new();
                let store = |conversion, text: &[u8]| {
                    let kind =
                        kinds.get(values.len()).ok_or("this format has more conversions than variables")?;
                    values.push(scan::convert(text, conversion, kind));
                    Ok(())
                };
                let (source, format) = (operands.value(&terms[0]), operands.value(&terms[1]));
                let count = match from_file.then(|| self.files.get(descriptor())) {
                    None => scan::scan(&mut source.text(), format.text(), &mut self.scratch, store),
                    Some(Some(file)) => scan::scan(file, format.text(), &mut self.scratch, store),
                    Some(None) => Ok(-1),
                };
                outs[0] = count.map_err(|message| fault = Some(message)).unwrap_or(-1) as u64 & FAILED;
                self.give(kinds.iter().zip(values), &mut outs[1..]);
            }
            Task::LoadStart { radix, row } => {
                written = self.files.flush_all();
                self.files.note_read(&path());
                let bounds: Vec<i64> = (1..terms.len()).map(|at| word(at) as i64).collect();
                self.loader = Loader::open(path(), *radix, *row as i64, &bounds)
                    .map_err(|message| fault = Some(message))
                    .ok();
            }
            Task::LoadNext { width } => {
                match self.loader.as_mut().map(|loader| loader.next(&mut outs[2..])) {
                    Some(Ok(Some(address))) => {
                        (outs[0], outs[1]) = (1, address as u64);
                        trim(&mut outs[2..], *width);
                    }
                    result => {
                        fault = result.and_then(Result::err);
                        if let Some(warning) = self.loader.take().and_then(|loader| loader.surplus) {
                            self.report(Level::Warning, &warning, span, context);
                        }
                        outs.fill(0);
                    }
                }
            }

            Task::TestPlusarg => {
                outs[0] = plusarg(&self.setup.plusargs, &operands.string(&terms[0])).is_some().into()
            }
            Task::ValuePlusarg(kind) => {
                let format = operands.string(&terms[0]);
                let split = format.split_once('%');
                match split
                    .and_then(|(prefix, rest)| Some((prefix, rest.bytes().find(u8::is_ascii_alphabetic)?)))
                {
                    None => fault = Some(format!("the format \"{format}\" needs a conversion, such as `%d`")),
                    Some((prefix, conversion)) => {
                        if let Some(text) = plusarg(&self.setup.plusargs, prefix) {
                            let value = scan::convert(text.as_bytes(), conversion.to_ascii_lowercase(), kind);
                            outs[0] = 1;
                            self.give([(kind, value)], &mut outs[1..]);
                        }
                    }
                }
            }
            Task::Uniform => {
                outs[0] = random::uniform(&mut self.uniform, word(0) as u32, word(1) as u32).into()
            }
            Task::Reseed => self.uniform = random::mix(word(0)),
            Task::Random if terms.is_empty() => outs[0] = random::standard(&mut self.random).into(),
            Task::Random => {
                let mut seed = word(0) as u32;
                outs[0] = random::standard(&mut seed).into();
                outs[1] = seed.into();
            }

            Task::DumpFile => self.dumps.push(DumpRequest::File(path())),
            Task::DumpVars { scopes } => {
                let (depth, scopes) = (word(0) as u32, scopes.clone());
                self.dumps.push(DumpRequest::Vars { depth, scopes, from: (context.scope)(), span });
            }
            Task::DumpSwitch { on } => self.dumps.push(if *on { DumpRequest::On } else { DumpRequest::Off }),
            Task::DumpAll => self.dumps.push(DumpRequest::All),
            Task::DumpFlush => self.dumps.push(DumpRequest::Flush),
            Task::DumpLimit => self.dumps.push(DumpRequest::Limit(word(0))),
        }
        self.check(written, span);
        if let Some(message) = fault {
            self.report(Level::Fatal, &message, span, context);
        }
    }

    /// Lays values out one after another, each string as a new object.
    fn give<'a>(&mut self, values: impl IntoIterator<Item = (&'a Kind, Value)>, mut outs: &mut [u64]) {
        for (kind, value) in values {
            let out =
                outs.split_off_mut(..word_count(kind.width())).expect("the call has an out for each kind");
            match kind {
                Kind::Text => out[0] = self.library.create(value),
                _ => value.store(out),
            }
        }
    }
}

/// What follows `prefix` in the first plusarg that has it.
fn plusarg<'a>(plusargs: &'a [String], prefix: &str) -> Option<&'a str> {
    plusargs.iter().find_map(|plusarg| plusarg.strip_prefix(prefix))
}

fn trim(words: &mut [u64], width: u32) {
    words[word_count(width) - 1] &= low_mask((width - 1) % 64 + 1);
}

/// Fills a number that is 0 from its highest byte down, and counts the bytes that were there.
#[inline]
fn read_number(file: &mut impl BufRead, width: u32, words: &mut [u64]) -> u64 {
    let wanted = width.div_ceil(8) as usize;
    let mut missing = wanted;
    while missing > 0
        && let Ok(bytes @ [_, ..]) = file.fill_buf()
    {
        let count = bytes.len().min(missing);
        for &byte in &bytes[..count] {
            missing -= 1;
            words[missing / 8] |= u64::from(byte) << (missing % 8 * 8);
        }
        file.consume(count);
    }
    trim(words, width);
    (wanted - missing) as u64
}
