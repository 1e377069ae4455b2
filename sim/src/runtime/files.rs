//! The files that a design has open, buffered in both directions, with C's modes and the standard's descriptors.

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

/// The bit that tells a file descriptor from a multichannel one.
const FILE: u32 = 1 << 31;
const STDIN: u32 = FILE;
const STDOUT: u32 = FILE + 1;
const STDERR: u32 = FILE + 2;
/// Slots below this are the bits of a multichannel descriptor, of which 0 is standard output.
const CHANNELS: usize = 31;
const WRITE_BUFFER: usize = 1 << 16;

#[derive(Default)]
pub(super) struct Files {
    slots: Vec<Option<OpenFile>>,
    read_paths: FxHashSet<PathBuf>,
    /// Something was read that a second run would not find again.
    pub lost_input: bool,
    /// For `$ferror`.
    pub last_error: Option<io::Error>,
}

/// Where a descriptor's writes go, besides files.
pub(super) enum Standard {
    Output,
    Error,
    Neither,
}

pub(super) fn standard_stream(descriptor: u32) -> Standard {
    match descriptor {
        STDOUT => Standard::Output,
        STDERR => Standard::Error,
        _ if descriptor & (FILE | 1) == 1 => Standard::Output,
        _ => Standard::Neither,
    }
}

/// The slots that a descriptor names.
fn slots_of(descriptor: u32) -> impl Iterator<Item = usize> {
    let file = (descriptor & FILE != 0).then(|| CHANNELS + (descriptor - FILE) as usize);
    let mut channels = if file.is_some() { 0 } else { descriptor };
    file.into_iter().chain(std::iter::from_fn(move || {
        let channel = (channels != 0).then(|| channels.trailing_zeros() as usize);
        channels &= channels.wrapping_sub(1);
        channel
    }))
}

impl Files {
    /// A descriptor, or 0. Without a mode, a multichannel one. Only a `fresh` opening truncates.
    pub fn open(&mut self, path: PathBuf, mode: Option<&[u8]>, fresh: bool) -> u32 {
        let first = if mode.is_some() { CHANNELS + 3 } else { 1 };
        let slot = (first..).find(|&slot| !matches!(self.slots.get(slot), Some(Some(_)))).unwrap_or_default();
        let opened = match mode {
            None if slot >= CHANNELS => Err(io::Error::other("all 30 multichannel descriptors are in use")),
            _ => OpenFile::new(path, mode.unwrap_or(b"w"), fresh),
        };
        let Ok(file) = opened.map_err(|error| self.last_error = Some(error)) else { return 0 };
        if file.readable {
            self.note_read(&file.path);
        }
        self.lost_input |= file.writable && self.read_paths.contains(&file.path);
        self.last_error = None;
        self.place(slot, file);
        if mode.is_some() { FILE + (slot - CHANNELS) as u32 } else { 1 << slot }
    }

    pub fn note_read(&mut self, path: &Path) {
        self.lost_input |= !path.is_file();
        self.read_paths.insert(path.to_owned());
    }

    fn place(&mut self, slot: usize, file: OpenFile) {
        self.slots.resize_with(self.slots.len().max(slot + 1), || None);
        self.slots[slot] = Some(file);
    }

    #[inline]
    pub fn get(&mut self, descriptor: u32) -> Option<&mut OpenFile> {
        if descriptor == STDIN && !matches!(self.slots.get(CHANNELS), Some(Some(_))) {
            self.lost_input = true;
            self.place(CHANNELS, OpenFile::new("/dev/stdin".into(), b"r", true).ok()?);
        }
        self.slots.get_mut(slots_of(descriptor).next()?)?.as_mut()
    }

    /// Acts on every open file that a descriptor names.
    pub fn each(
        &mut self,
        descriptor: u32,
        mut act: impl FnMut(&mut OpenFile) -> io::Result<()>,
    ) -> io::Result<()> {
        slots_of(descriptor).try_for_each(|slot| match self.slots.get_mut(slot) {
            Some(Some(file)) => act(file),
            _ => Ok(()),
        })
    }

    pub fn close(&mut self, descriptor: u32) -> io::Result<()> {
        slots_of(descriptor)
            .filter_map(|slot| self.slots.get_mut(slot)?.take())
            .try_for_each(|mut file| file.flush())
    }

    pub fn flush_all(&mut self) -> io::Result<()> {
        let results: Vec<_> = self.slots.iter_mut().flatten().map(OpenFile::flush).collect();
        results.into_iter().collect()
    }
}

pub(super) struct OpenFile {
    path: PathBuf,
    file: BufReader<File>,
    /// Where the design stands in it.
    pub position: u64,
    /// Whether a read has met the end.
    pub at_end: bool,
    readable: bool,
    writable: bool,
    appends: bool,
    unwritten: Vec<u8>,
    pushed_back: Vec<u8>,
}

impl OpenFile {
    fn new(path: PathBuf, mode: &[u8], fresh: bool) -> io::Result<OpenFile> {
        let Some(&access @ (b'r' | b'w' | b'a')) = mode.first() else {
            return Err(io::ErrorKind::InvalidInput.into());
        };
        let both = mode.contains(&b'+');
        let (readable, writable, appends) = (both || access == b'r', both || access != b'r', access == b'a');
        let mut options = OpenOptions::new();
        options.read(readable).write(writable).append(appends).create(access != b'r');
        let file = options.truncate(access == b'w' && fresh).open(&path)?;
        let position = if appends && !readable { file.metadata()?.len() } else { 0 };
        let (unwritten, pushed_back) = Default::default();
        let file = BufReader::new(file);
        Ok(OpenFile {
            path,
            file,
            position,
            at_end: false,
            readable,
            writable,
            appends,
            unwritten,
            pushed_back,
        })
    }

    /// Writes `bytes` if they are `fresh`, and otherwise steps over them, since an earlier run wrote them.
    pub fn put(&mut self, bytes: &[u8], fresh: bool) -> io::Result<()> {
        if !self.writable {
            return Err(super::naming(io::Error::other("it was opened only for reading"), &self.path));
        }
        let is_astray = !fresh || !self.file.buffer().is_empty() || !self.pushed_back.is_empty();
        let start = self.position;
        self.position += bytes.len() as u64;
        if is_astray && !self.appends {
            self.pushed_back.clear();
            // A pipe or a terminal has no position to keep.
            let _ = self.file.seek(SeekFrom::Start(if fresh { start } else { self.position }));
        }
        if fresh {
            self.unwritten.extend_from_slice(bytes);
        }
        if self.unwritten.len() >= WRITE_BUFFER { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let result = self.file.get_mut().write_all(&self.unwritten);
        self.unwritten.clear();
        result.map_err(|error| super::naming(error, &self.path))
    }

    /// As C's `fseek`, after a `flush`. A target inside the buffer costs no system call.
    pub fn seek(&mut self, offset: i64, whence: u64) -> io::Result<()> {
        let base = match whence {
            0 => 0,
            1 => self.position,
            _ => self.file.get_ref().metadata()?.len(),
        };
        let target =
            base.checked_add_signed(offset).filter(|_| whence <= 2).ok_or(io::ErrorKind::InvalidInput)?;
        if self.writable {
            self.file.seek(SeekFrom::Start(target))?;
        } else {
            let actual = self.position.wrapping_add(self.pushed_back.len() as u64);
            self.file.seek_relative(target.wrapping_sub(actual) as i64)?;
        }
        (self.position, self.at_end) = (target, false);
        self.pushed_back.clear();
        Ok(())
    }

    pub fn push_back(&mut self, byte: u8) {
        self.pushed_back.push(byte);
        (self.position, self.at_end) = (self.position.wrapping_sub(1), false);
    }
}

impl BufRead for OpenFile {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if !self.unwritten.is_empty() {
            self.flush()?;
        }
        if let Some(last) = self.pushed_back.last() {
            return Ok(std::slice::from_ref(last));
        }
        // An unreadable file must not keep a loop on `$feof` going.
        self.at_end = true;
        let bytes = self.file.fill_buf()?;
        self.at_end = bytes.is_empty();
        Ok(bytes)
    }

    #[inline]
    fn consume(&mut self, count: usize) {
        self.position = self.position.wrapping_add(count as u64);
        if count > 0 && self.pushed_back.pop().is_none() {
            self.file.consume(count);
        }
    }
}

impl Read for OpenFile {
    #[inline]
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(out)?;
        self.consume(count);
        Ok(count)
    }
}

/// A run that is dropped half way still leaves what it wrote.
impl Drop for OpenFile {
    fn drop(&mut self) {
        let _ = self.flush();
    }
}
