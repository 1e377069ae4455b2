//! The thread that formats and writes. A few batches go round between it and the recorder, so memory stays flat:
//! when the disk is slower than the simulation, the simulation helps to format, and then waits.

use std::fs::File;
use std::io;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use crate::batch::Batch;
use crate::vcd::Lines;

const BATCHES: usize = 12;

/// One file format, after its header.
pub(crate) trait Encoder: Send {
    /// What can do part of the work of `write` on another thread.
    fn lines(&self) -> Option<Arc<Lines>> {
        None
    }

    /// A batch holds whole time steps.
    fn write(&mut self, batch: &Batch) -> io::Result<()>;
    fn finish(self: Box<Self>) -> io::Result<()>;
}

pub(crate) struct WriterThread {
    full: Option<Sender<Batch>>,
    empty: Receiver<Batch>,
    /// Those that have come back from the thread.
    spare: Vec<Batch>,
    lines: Option<Arc<Lines>>,
    thread: Option<JoinHandle<io::Result<()>>>,
}

impl WriterThread {
    /// `file` is the one that `encoder` writes.
    pub fn spawn(mut encoder: Box<dyn Encoder>, file: File) -> io::Result<Self> {
        let ((full, to_write), (written, empty)) = (channel::<Batch>(), channel());
        let (spare, lines) = ((0..BATCHES).map(|_| Batch::default()).collect(), encoder.lines());
        let thread = std::thread::Builder::new().name("waveform".into()).spawn(move || {
            for mut batch in to_write {
                if batch.limit.is_none() || batch.limit > Some(file.metadata()?.len()) {
                    encoder.write(&batch)?;
                }
                batch.words.clear();
                batch.text.clear();
                written.send(batch).expect("the recorder outlives this thread");
            }
            encoder.finish()
        })?;
        Ok(Self { full: Some(full), empty, spare, lines, thread: Some(thread) })
    }

    /// Hands over a copy of `batch`, and empties it. Fails if an earlier write did.
    ///
    /// One bulk copy into memory that the other core has cached is far quicker than small stores there.
    pub fn hand_over(&mut self, batch: &mut Batch) -> io::Result<()> {
        self.spare.extend(self.empty.try_iter());
        let helps = self.lines.as_ref().filter(|_| self.spare.len() < BATCHES / 2);
        let copy = self.spare.pop().or_else(|| self.empty.recv().ok());
        let sent = copy.zip(self.full.as_ref()).is_some_and(|(mut copy, full)| {
            match helps {
                Some(lines) => lines.format(batch, &mut copy.text),
                None => copy.words.extend_from_slice(&batch.words),
            }
            full.send(Batch { limit: batch.limit, ..copy }).is_ok()
        });
        batch.words.clear();
        if sent { Ok(()) } else { self.finish() }
    }

    /// Waits until the file is complete.
    pub fn finish(&mut self) -> io::Result<()> {
        self.full = None;
        match self.thread.take().map(JoinHandle::join) {
            Some(Ok(result)) => result,
            Some(Err(panic)) => std::panic::resume_unwind(panic),
            None => Err(io::Error::other("an earlier write failed")),
        }
    }
}
