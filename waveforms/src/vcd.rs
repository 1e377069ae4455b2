//! The Value Change Dump format of IEEE 1800, clause 21.7.
//!
//! The `vcd` crate writes the header. Value lines are made here, a table look-up for each eight digits, because
//! they are nearly all of a file.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use vcd::{IdCode, ScopeType, TimescaleUnit, VarType};

use crate::batch::{Batch, DIGITS, Event, Occasion, write_digits};
use crate::scope::{Channel, Channels, Meaning, Scope, ScopeKind, Step, walk};
use crate::writer::Encoder;

/// No line but that of a value wider than 64 bits needs more room.
const LINE_BYTES: usize = 80;

pub(crate) struct VcdEncoder {
    file: File,
    lines: Arc<Lines>,
    text: Text,
}

/// Turns any batch into text, whatever came before it.
pub(crate) struct Lines {
    channels: Vec<Channel>,
    endings: Vec<Ending>,
}

/// What follows a channel's value: a space unless it is one bit, its code and a line break.
#[derive(Clone, Copy)]
struct Ending {
    /// Little-endian.
    bytes: u64,
    len: u8,
    is_byte: bool,
    /// At most 64 bits, and no real.
    is_word: bool,
}

/// The buffer is never cleared, and has room to write past `len`.
#[derive(Default)]
pub(crate) struct Text {
    buffer: Vec<u8>,
    len: usize,
}

impl VcdEncoder {
    pub fn new(file: File, precision: i8, roots: &[Scope], channels: &Channels) -> io::Result<Self> {
        write_header(&file, precision, roots, channels)?;
        let ending = |(number, channel): (u64, &Channel)| {
            let is_vector = channel.field.width > 1;
            let text = format!("{}{}\n", if is_vector { " " } else { "" }, IdCode::from(number));
            let mut bytes = [0; 8];
            bytes[..text.len()].copy_from_slice(text.as_bytes());
            Ending {
                bytes: u64::from_le_bytes(bytes),
                len: text.len() as u8,
                is_byte: channel.field.width <= 8,
                is_word: channel.limbs() == 1 && !channel.is_real,
            }
        };
        let endings = (0..).zip(&channels.list).map(ending).collect();
        Ok(Self {
            file,
            lines: Arc::new(Lines { endings, channels: channels.list.clone() }),
            text: Text::default(),
        })
    }
}

fn write_header(file: &File, precision: i8, roots: &[Scope], channels: &Channels) -> io::Result<()> {
    use TimescaleUnit::{FS, MS, NS, PS, S, US};
    let mut header = vcd::Writer::new(BufWriter::new(file));
    header.version(crate::VERSION)?;
    let unit = [FS, PS, NS, US, MS, S][(precision.div_euclid(3) + 5) as usize];
    header.timescale(10_u32.pow(precision.rem_euclid(3) as u32), unit)?;
    for step in walk(roots) {
        match step {
            Step::Enter(scope) if scope.kind == ScopeKind::Block => {
                header.scope_def(ScopeType::Begin, &scope.name)?
            }
            Step::Enter(scope) => header.add_module(&scope.name)?,
            Step::Leave => header.upscope()?,
            Step::Signal(signal) => {
                let kind = match signal.meaning {
                    Meaning::Real => VarType::Real,
                    _ if signal.is_net => VarType::Wire,
                    _ => VarType::Reg,
                };
                let code = IdCode::from(channels.number(signal) as u64);
                header.var_def(kind, signal.field.width, code, &signal.declaration(), None)?;
            }
        }
    }
    header.enddefinitions()?;
    header.flush()
}

impl Encoder for VcdEncoder {
    fn lines(&self) -> Option<Arc<Lines>> {
        Some(self.lines.clone())
    }

    fn write(&mut self, batch: &Batch) -> io::Result<()> {
        self.lines.format(batch, &mut self.text);
        [&batch.text, &self.text].iter().try_for_each(|text| self.file.write_all(&text.buffer[..text.len]))
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        Ok(())
    }
}

impl Lines {
    /// Replaces what `out` held.
    pub fn format(&self, batch: &Batch, out: &mut Text) {
        let Self { channels, endings } = self;
        // In a local, the length stays in a register.
        let mut text = Text { len: 0, ..std::mem::take(out) };
        for event in batch.events(channels) {
            match event {
                Event::Narrow(channel, value) => text.word(value, endings[channel]),
                Event::Change(channel, value) => match endings[channel] {
                    ending if ending.is_word => text.word(value[0], ending),
                    ending if channels[channel].is_real => {
                        text.value(&format!("r{:?}", f64::from_bits(value[0])), ending);
                    }
                    ending => text.wide(value, ending),
                },
                Event::Time(time) => {
                    text.push(b"#");
                    text.push(itoa::Buffer::new().format(time).as_bytes());
                    text.push(b"\n");
                }
                Event::Pause => {
                    text.push(b"$dumpoff\n");
                    for (channel, &ending) in channels.iter().zip(endings.iter()) {
                        let unknown = if channel.field.width > 1 { "bx" } else { "x" };
                        text.value(if channel.is_real { "rNaN" } else { unknown }, ending);
                    }
                    text.push(b"$end\n");
                }
                Event::BeginAll(Occasion::Start) => text.push(b"$dumpvars\n"),
                Event::BeginAll(Occasion::Resume) => text.push(b"$dumpon\n"),
                Event::BeginAll(Occasion::Checkpoint) => text.push(b"$dumpall\n"),
                Event::EndAll => text.push(b"$end\n"),
            }
        }
        *out = text;
    }
}

#[cold]
fn longer(mut buffer: Vec<u8>, least: usize) -> Vec<u8> {
    buffer.resize(least + least / 4, 0);
    buffer
}

impl Text {
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Space for `bytes` more, not yet counted in `len`.
    #[inline(always)]
    fn room(&mut self, bytes: usize) -> &mut [u8] {
        if self.len + bytes > self.buffer.len() {
            self.buffer = longer(std::mem::take(&mut self.buffer), self.len + bytes);
        }
        &mut self.buffer[self.len..][..bytes]
    }

    #[inline(always)]
    fn push(&mut self, bytes: &[u8]) {
        self.room(bytes.len()).copy_from_slice(bytes);
        self.len += bytes.len();
    }

    #[inline(always)]
    fn value(&mut self, value: &str, ending: Ending) {
        self.push(value.as_bytes());
        self.push(&ending.bytes.to_le_bytes()[..ending.len.into()])
    }

    /// The number of digits varies at random, so this writes too many and counts fewer rather than branch on it.
    #[inline(always)]
    fn word(&mut self, value: u64, ending: Ending) {
        let line: &mut [u8; LINE_BYTES] = self.room(LINE_BYTES).first_chunk_mut().expect("that much room");
        // A single bit has no `b`.
        let start = usize::from(ending.bytes as u8 == b' ');
        line[0] = b'b';
        let digits = if ending.is_byte {
            let digits = (value as u8 | 1).ilog2() as usize + 1;
            line[start..][..8].copy_from_slice(&DIGITS[(value << 8 >> digits) as u8 as usize]);
            digits
        } else {
            let digits = (value | 1).ilog2() as usize + 1;
            let bytes = (value << (64 - digits)).to_be_bytes();
            let mut write =
                |at: usize| line[start + at * 8..][..8].copy_from_slice(&DIGITS[bytes[at] as usize]);
            (0..4).for_each(&mut write);
            if digits > 32 {
                (4..8).for_each(write);
            }
            digits
        };
        line[start + digits..][..8].copy_from_slice(&ending.bytes.to_le_bytes());
        self.len += start + digits + usize::from(ending.len);
    }

    #[inline(always)]
    fn wide(&mut self, limbs: &[u64], ending: Ending) {
        let highest = limbs.iter().rposition(|&limb| limb != 0).unwrap_or(0);
        self.word(limbs[highest], Ending { len: 0, ..ending });
        write_digits(&limbs[..highest], self.room(highest * 64));
        self.len += highest * 64;
        self.value("", ending)
    }
}
