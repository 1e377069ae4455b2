//! Records samples of a state into one file. The file is complete after `finish`, and also after a drop.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::batch::{Batch, MOST_CHANNELS, Occasion};
use crate::changes::{ChangeFinder, limbs};
use crate::fst::FstEncoder;
use crate::scope::{Channels, Field, Scope};
use crate::vcd::VcdEncoder;
use crate::writer::{Encoder, WriterThread};

const BATCH_WORDS: usize = 8 << 10;

pub struct Recorder {
    finder: ChangeFinder,
    batch: Batch,
    writer: WriterThread,
    /// The next sample writes every value.
    everything: Option<Occasion>,
    /// The last time in the file.
    written_time: Option<u64>,
    watched: Option<Field>,
    limit: Option<u64>,
    recording: Recording,
}

/// What a view needs to know of a finished file.
#[derive(Clone, Debug, Default)]
pub struct Recording {
    pub path: PathBuf,
    pub start: u64,
    pub end: u64,
    /// How many times have a change.
    pub steps: u64,
    /// When the watched bits were first not all zero.
    pub watched_at: Option<u64>,
}

impl Recorder {
    /// Writes FST if `path` ends in `.fst`, and VCD otherwise. A tick is ten to the `precision` of a second,
    /// from 1 fs to 100 s.
    pub fn create(path: &Path, precision: i8, roots: &[Scope]) -> Result<Self, Error> {
        let channels = Channels::of(roots);
        let start = || -> io::Result<_> {
            if channels.list.len() > MOST_CHANNELS {
                return Err(io::Error::other(format!("a waveform holds at most {MOST_CHANNELS} signals")));
            }
            let file = File::create(path)?;
            let encoder: Box<dyn Encoder> =
                if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("fst")) {
                    Box::new(FstEncoder::new(file.try_clone()?, precision, roots, &channels)?)
                } else {
                    Box::new(VcdEncoder::new(file.try_clone()?, precision, roots, &channels)?)
                };
            WriterThread::spawn(encoder, file)
        };
        Ok(Self {
            writer: start().map_err(Error::writing(path))?,
            finder: ChangeFinder::new(&channels.list),
            batch: Batch::default(),
            everything: Some(Occasion::Start),
            written_time: None,
            watched: None,
            limit: None,
            recording: Recording { path: path.into(), ..Recording::default() },
        })
    }

    /// Records what differs from the last sample. Time never goes back.
    pub fn sample(&mut self, time: u64, state: &[u8]) -> Result<(), Error> {
        self.sample_part(time, state, 0..state.len())
    }

    /// The same, where only these `bytes` of the state can differ.
    pub fn sample_part(&mut self, time: u64, state: &[u8], bytes: Range<usize>) -> Result<(), Error> {
        let (words, written_time) = (self.batch.words.len(), self.written_time);
        self.advance(time);
        if let Some(occasion) = self.everything.take() {
            self.batch.begin_all(occasion);
            self.finder.everything(state, &mut self.batch.words);
            self.batch.end_all();
        } else {
            let before = self.batch.words.len();
            self.finder.changes(state, bytes, &mut self.batch.words);
            if self.batch.words.len() == before {
                self.batch.words.truncate(words);
                self.written_time = written_time;
                return Ok(());
            }
        }
        self.recording.steps += 1;
        if self.watched.take_if(|field| limbs(*field, state).any(|limb| limb != 0)).is_some() {
            self.recording.watched_at = Some(time);
        }
        // With a limit, the size of the file must be known after each step.
        if self.batch.words.len() >= BATCH_WORDS || self.limit.is_some() {
            self.flush()?;
        }
        Ok(())
    }

    /// Makes every value unknown from `time` until the next sample.
    pub fn pause(&mut self, time: u64) {
        if matches!(self.everything, None | Some(Occasion::Checkpoint)) {
            self.advance(time);
            self.batch.push_pause();
            self.everything = Some(Occasion::Resume);
        }
    }

    /// Makes the next sample write every value.
    pub fn checkpoint(&mut self) {
        self.everything.get_or_insert(Occasion::Checkpoint);
    }

    /// Notes in the [`Recording`] when `field` is first not zero.
    pub fn watch(&mut self, field: Field) {
        self.watched = Some(field);
    }

    /// Records no more once the file has this size.
    pub fn limit(&mut self, bytes: u64) {
        self.limit = Some(bytes);
    }

    /// Sends what was recorded so far on its way to the disk. An FST file is readable only when finished.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.batch.limit = self.limit;
        self.writer.hand_over(&mut self.batch).map_err(Error::writing(&self.recording.path))
    }

    /// Ends the file at `time`.
    pub fn finish(mut self, time: u64) -> Result<Recording, Error> {
        self.advance(time);
        self.close()?;
        self.recording.end = time;
        Ok(std::mem::take(&mut self.recording))
    }

    fn advance(&mut self, time: u64) {
        if self.written_time.is_none() {
            self.recording.start = time;
        }
        if self.written_time < Some(time) {
            self.written_time = Some(time);
            self.batch.push_time(time);
        }
    }

    fn close(&mut self) -> Result<(), Error> {
        self.flush()?;
        self.writer.finish().map_err(Error::writing(&self.recording.path))
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        // Only `finish` can report an error; after it there is nothing left to close.
        self.close().ok();
    }
}
