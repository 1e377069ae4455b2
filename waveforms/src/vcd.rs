//! The Value Change Dump format of IEEE 1800, clause 21.7.
//!
//! The `vcd` crate writes the header. Value lines are made here, a table look-up for each eight digits, because
//! they are nearly all of a file.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use vcd::{IdCode, ScopeType, TimescaleUnit, VarType};

use crate::batch::{Batch, DIGITS, Event, Occasion, write_digits};
use crate::scope::{Channel, Channels, Meaning, Scope, ScopeKind, Step, walk};
use crate::writer::Encoder;

/// Small enough to stay in the cache until the kernel has copied it.
const BUFFER_BYTES: usize = 128 << 10;
/// No line but that of a value wider than 64 bits needs more room.
const LINE_BYTES: usize = 80;

pub(crate) struct VcdEncoder {
    channels: Vec<Channel>,
    endings: Vec<Ending>,
    text: Text,
}

/// What follows a channel's value: a space unless it is one bit, its code and a line break.
#[derive(Clone, Copy)]
struct Ending {
    bytes: [u8; 8],
    len: u8,
    is_vector: bool,
    /// At most 64 bits, and no real.
    is_word: bool,
}

struct Text {
    file: File,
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
                bytes,
                len: text.len() as u8,
                is_vector,
                is_word: channel.limbs() == 1 && !channel.is_real,
            }
        };
        Ok(Self {
            endings: (0..).zip(&channels.list).map(ending).collect(),
            channels: channels.list.clone(),
            text: Text { file, buffer: vec![0; BUFFER_BYTES], len: 0 },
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
    fn write(&mut self, batch: &Batch) -> io::Result<()> {
        let Self { channels, endings, text } = self;
        for event in batch.events(channels) {
            match event {
                Event::Change(channel, value) => match endings[channel] {
                    ending if ending.is_word => text.word(value[0], ending)?,
                    ending if channels[channel].is_real => {
                        text.value(&format!("r{:?}", f64::from_bits(value[0])), ending)?;
                    }
                    ending => text.wide(value, ending)?,
                },
                Event::Time(time) => {
                    text.push(b"#")?;
                    text.push(itoa::Buffer::new().format(time).as_bytes())?;
                    text.push(b"\n")?;
                }
                Event::Pause => {
                    text.push(b"$dumpoff\n")?;
                    for (channel, &ending) in channels.iter().zip(endings.iter()) {
                        let unknown = if ending.is_vector { "bx" } else { "x" };
                        text.value(if channel.is_real { "rNaN" } else { unknown }, ending)?;
                    }
                    text.push(b"$end\n")?;
                }
                Event::BeginAll(Occasion::Start) => text.push(b"$dumpvars\n")?,
                Event::BeginAll(Occasion::Resume) => text.push(b"$dumpon\n")?,
                Event::BeginAll(Occasion::Checkpoint) => text.push(b"$dumpall\n")?,
                Event::EndAll => text.push(b"$end\n")?,
            }
        }
        if batch.flush { text.flush() } else { Ok(()) }
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.text.flush()
    }
}

impl Text {
    /// Space for `bytes` more, not yet counted in `len`.
    #[inline(always)]
    fn room(&mut self, bytes: usize) -> io::Result<&mut [u8]> {
        if self.len + bytes > self.buffer.len() {
            self.flush()?;
            self.buffer.resize(bytes.max(BUFFER_BYTES), 0);
        }
        Ok(&mut self.buffer[self.len..][..bytes])
    }

    #[cold]
    fn flush(&mut self) -> io::Result<()> {
        self.file.write_all(&self.buffer[..std::mem::take(&mut self.len)])
    }

    #[inline(always)]
    fn push(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.room(bytes.len())?.copy_from_slice(bytes);
        self.len += bytes.len();
        Ok(())
    }

    fn value(&mut self, value: &str, ending: Ending) -> io::Result<()> {
        self.push(value.as_bytes())?;
        self.push(&ending.bytes[..ending.len.into()])
    }

    /// Widths follow one another at random, so this writes too much and counts less rather than branch on them.
    #[inline(always)]
    fn word(&mut self, value: u64, ending: Ending) -> io::Result<()> {
        let line = self.room(LINE_BYTES)?;
        let (start, digits) = (usize::from(ending.is_vector), (value | 1).ilog2() as usize + 1);
        line[0] = b'b';
        let bytes = (value << (64 - digits)).to_be_bytes();
        let mut write = |at: usize| line[start + at * 8..][..8].copy_from_slice(&DIGITS[bytes[at] as usize]);
        (0..4).for_each(&mut write);
        if digits > 32 {
            (4..8).for_each(write);
        }
        line[start + digits..][..8].copy_from_slice(&ending.bytes);
        self.len += start + digits + usize::from(ending.len);
        Ok(())
    }

    fn wide(&mut self, limbs: &[u64], ending: Ending) -> io::Result<()> {
        let highest = limbs.iter().rposition(|&limb| limb != 0).unwrap_or(0);
        self.word(limbs[highest], Ending { len: 0, ..ending })?;
        write_digits(&limbs[..highest], self.room(highest * 64)?);
        self.len += highest * 64;
        self.value("", ending)
    }
}
