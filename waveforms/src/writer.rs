//! The thread that formats and writes. A few batches go round between it and the recorder, so memory stays flat:
//! when the disk is slower than the simulation, the simulation waits.

use std::fs::File;
use std::io;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use crate::batch::Batch;

const SPARE_BATCHES: usize = 7;

/// One file format, after its header.
pub(crate) trait Encoder: Send {
    /// A batch holds whole time steps.
    fn write(&mut self, batch: &Batch) -> io::Result<()>;
    fn finish(self: Box<Self>) -> io::Result<()>;
}

pub(crate) struct WriterThread {
    full: Option<Sender<Batch>>,
    empty: Receiver<Batch>,
    thread: Option<JoinHandle<io::Result<()>>>,
}

impl WriterThread {
    /// `file` is the one that `encoder` writes.
    pub fn spawn(mut encoder: Box<dyn Encoder>, file: File) -> io::Result<Self> {
        let ((full, to_write), (written, empty)) = (channel::<Batch>(), channel());
        for _ in 0..SPARE_BATCHES {
            written.send(Batch::default()).expect("the receiver is here");
        }
        let thread = std::thread::Builder::new().name("waveform".into()).spawn(move || {
            for mut batch in to_write {
                if batch.limit.is_none() || batch.limit > Some(file.metadata()?.len()) {
                    encoder.write(&batch)?;
                }
                batch.words.clear();
                written.send(batch).expect("the recorder outlives this thread");
            }
            encoder.finish()
        })?;
        Ok(Self { full: Some(full), empty, thread: Some(thread) })
    }

    /// Hands over `batch` and leaves an empty one in its place. Fails if an earlier write did.
    pub fn exchange(&mut self, batch: &mut Batch) -> io::Result<()> {
        let sent = self.full.as_ref().is_some_and(|full| full.send(std::mem::take(batch)).is_ok());
        match self.empty.recv() {
            Ok(empty) if sent => *batch = empty,
            _ => self.finish()?,
        }
        Ok(())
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
