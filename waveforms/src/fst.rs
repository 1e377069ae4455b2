//! GTKWave's compressed format, by way of the `fst-writer` crate.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use fst_writer::{
    FstBodyWriter, FstFileType, FstHeaderWriter, FstInfo, FstScopeType, FstSignalId, FstSignalType,
    FstVarDirection, FstVarType, FstWriteError,
};

use crate::batch::{Batch, Event, write_digits};
use crate::scope::{Channel, Channels, Direction, Meaning, Scope, ScopeKind, Step, walk};
use crate::writer::Encoder;

/// Closing a block follows a linked list through it for each signal, so a block should fit the cache.
const BLOCK_BYTES: usize = 1 << 20;
/// But each starts with every value, a byte for a bit, which must stay a small share of it.
const BLOCK_BYTES_FOR_EACH_BIT: usize = 16;

pub(crate) struct FstEncoder {
    channels: Vec<Channel>,
    ids: Vec<FstSignalId>,
    body: FstBodyWriter<BufWriter<File>>,
    digits: Vec<u8>,
    block_bytes: usize,
    time: u64,
}

impl FstEncoder {
    pub fn new(file: File, precision: i8, roots: &[Scope], channels: &Channels) -> io::Result<Self> {
        let (mut body, ids) = write_header(file, precision, roots, channels).map_err(io_error)?;
        body.set_deduplicate(false);
        let channels = channels.list.clone();
        let bits: usize = channels.iter().map(|channel| channel.field.width as usize).sum();
        let digits = vec![0; channels.iter().map(|channel| channel.limbs() * 64).max().unwrap_or(0)];
        let block_bytes = BLOCK_BYTES.max(bits * BLOCK_BYTES_FOR_EACH_BIT).min(1 << 30);
        Ok(Self { channels, ids, body, digits, block_bytes, time: 0 })
    }

    fn encode(&mut self, batch: &Batch) -> fst_writer::Result<()> {
        let Self { channels, ids, body, digits, .. } = self;
        for event in batch.events(channels) {
            match event {
                Event::Change(channel, value) if channels[channel].is_real => {
                    body.signal_change(ids[channel], &value[0].to_le_bytes())?;
                }
                Event::Narrow(channel, value) => {
                    body.signal_change(ids[channel], as_digits(&[value], &channels[channel], digits))?
                }
                Event::Change(channel, value) => {
                    body.signal_change(ids[channel], as_digits(value, &channels[channel], digits))?
                }
                Event::Time(time) => {
                    // A block can end only just before a new time, and must hold one after the start.
                    if self.time > 0 && body.size() > self.block_bytes {
                        body.flush()?;
                    }
                    body.time_change(time)?;
                    self.time = time;
                }
                Event::Pause => {
                    for (channel, &id) in channels.iter().zip(ids.iter()) {
                        let nan = f64::NAN.to_le_bytes();
                        body.signal_change(id, if channel.is_real { &nan } else { b"x" })?;
                    }
                }
                Event::BeginAll(_) | Event::EndAll => {}
            }
        }
        Ok(())
    }
}

#[inline]
fn as_digits<'a>(value: &[u64], channel: &Channel, digits: &'a mut [u8]) -> &'a [u8] {
    write_digits(value, digits);
    &digits[value.len() * 64 - channel.field.width as usize..value.len() * 64]
}

impl Encoder for FstEncoder {
    fn write(&mut self, batch: &Batch) -> io::Result<()> {
        self.encode(batch).map_err(io_error)
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        // Readers show nothing of a file that ends at time 0.
        self.body.time_change(self.time.max(1)).map_err(io_error)?;
        self.body.finish().map_err(io_error)?.flush()
    }
}

fn write_header(
    file: File,
    precision: i8,
    roots: &[Scope],
    channels: &Channels,
) -> fst_writer::Result<(FstBodyWriter<BufWriter<File>>, Vec<FstSignalId>)> {
    let info = FstInfo {
        start_time: 0,
        timescale_exponent: precision,
        version: crate::VERSION.into(),
        date: String::new(),
        file_type: FstFileType::Verilog,
    };
    let mut header = FstHeaderWriter::new(BufWriter::new(file), &info)?;
    let mut ids = Vec::new();
    for step in walk(roots) {
        match step {
            Step::Enter(scope) => match &scope.kind {
                ScopeKind::Instance(module) => header.scope(&scope.name, module, FstScopeType::Module)?,
                ScopeKind::Block => header.scope(&scope.name, "", FstScopeType::Begin)?,
                ScopeKind::Record => header.scope(&scope.name, "", FstScopeType::Struct)?,
            },
            Step::Leave => header.up_scope()?,
            Step::Signal(signal) => {
                let bits = FstSignalType::bit_vec(signal.field.width);
                let (values, kind) = match signal.meaning {
                    Meaning::Real => (FstSignalType::real(), FstVarType::Real),
                    _ if signal.is_net => (bits, FstVarType::Wire),
                    _ => (bits, FstVarType::Logic),
                };
                let direction = match signal.direction {
                    None => FstVarDirection::Implicit,
                    Some(Direction::Input) => FstVarDirection::Input,
                    Some(Direction::Output) => FstVarDirection::Output,
                    Some(Direction::Inout) => FstVarDirection::InOut,
                };
                let alias = ids.get(channels.number(signal)).copied();
                let id = header.var(signal.declaration(), values, kind, direction, alias)?;
                ids.extend(alias.is_none().then_some(id));
            }
        }
    }
    Ok((header.finish()?, ids))
}

fn io_error(error: FstWriteError) -> io::Error {
    match error {
        FstWriteError::Io(error) => error,
        other => io::Error::other(other),
    }
}
