//! Imports Accel-Sim traces into an indexed binary file, which the host reads as warps need it.
//!
//! The file is big-endian 64-bit words. Word 0 is `OpEnd`. Each kernel has an index, with the address of each warp's stream
//! (0 for a warp with no instructions), and then the streams. In a stream an `instr_t` with lanes is followed by its first
//! byte address or, for a gather, by its lines, two to a word. Memory use does not grow with the trace.

mod decode;
mod text;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use sha2::{Digest, Sha256};

use self::decode::{AddressSpace, WarpDecoder};
use self::text::Reader;
use crate::instruction::{Instruction, LINE_BYTES, Lines, Op, WARP_THREADS};
use crate::kernel::MAX_BLOCKS;
use crate::{Error, Result, place};

/// An imported `kernelslist.g` or `.traceg`.
#[derive(Debug)]
pub(crate) struct Trace {
    pub file: PathBuf,
    /// In launch order.
    pub kernels: Vec<TracedKernel>,
    pub warnings: Vec<String>,
    digest: OnceLock<Result<Vec<u8>>>,
}

#[derive(Clone, Debug)]
pub(crate) struct TracedKernel {
    pub name: String,
    pub blocks: u32,
    pub warps: u32,
    pub registers: u32,
    pub shared_bytes: u32,
    pub instructions: u64,
    /// The word at which its index starts.
    pub index: u64,
}

impl Trace {
    /// Imports `source` into the new file `file`. `progress` hears of each block's instructions, and can end the import.
    pub fn import(source: &Path, file: PathBuf, progress: &dyn Fn(u64) -> Result<()>) -> Result<Self> {
        let mut importer = Importer::create(&file).map_err(Error::file("write", &file))?;
        let mut imported: HashMap<PathBuf, TracedKernel> = HashMap::new();
        let mut kernels = Vec::new();
        for path in kernel_files(source)? {
            if !imported.contains_key(&path) {
                imported.insert(path.clone(), importer.kernel(&path, progress)?);
            }
            kernels.push(imported[&path].clone());
        }
        importer
            .streams
            .flush()
            .and_then(|()| importer.index.flush())
            .map_err(Error::file("write", &file))?;
        Ok(Self { warnings: importer.warnings, file, kernels, digest: OnceLock::new() })
    }

    /// A hash of the imported file.
    pub fn digest(&self) -> Result<Vec<u8>> {
        let hash = || -> io::Result<Vec<u8>> {
            let (mut file, mut hasher, mut buffer) =
                (File::open(&self.file)?, Sha256::new(), vec![0; 1 << 16]);
            loop {
                match file.read(&mut buffer)? {
                    0 => return Ok(hasher.finalize().to_vec()),
                    count => hasher.update(&buffer[..count]),
                }
            }
        };
        self.digest.get_or_init(|| hash().map_err(Error::file("read", &self.file))).clone()
    }

    /// Visits the stream whose address is at word `entry`, for as long as `visit` gives true.
    pub fn walk(&self, entry: u64, visit: &mut impl FnMut(Instruction, &[u32]) -> bool) -> Result<()> {
        walk(&self.file, entry, visit).map_err(Error::file("read", &self.file))
    }
}

fn walk(path: &Path, entry: u64, visit: &mut impl FnMut(Instruction, &[u32]) -> bool) -> io::Result<()> {
    fn read<const N: usize>(file: &mut impl Read) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        file.read_exact(&mut bytes).map(|()| bytes)
    }
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(8 * entry))?;
    let stream = u64::from_be_bytes(read(&mut file)?);
    file.seek(SeekFrom::Start(8 * stream))?;
    let mut file = BufReader::with_capacity(2048, file);
    loop {
        let instruction = Instruction(u64::from_be_bytes(read(&mut file)?));
        let mut lines = Lines::new();
        if instruction.is_gather() {
            for _ in 0..instruction.lanes().next_multiple_of(2) {
                lines.push(u32::from_be_bytes(read(&mut file)?));
            }
            lines.truncate(instruction.lanes() as usize);
        } else if instruction.lanes() > 0 {
            instruction.coalesce(u64::from_be_bytes(read(&mut file)?), &mut lines);
        }
        if instruction.op() == Op::End || !visit(instruction, &lines) {
            return Ok(());
        }
    }
}

/// Whether the name ends as those of Accel-Sim's traces and lists do.
pub(crate) fn is_named_as_one(path: &Path) -> bool {
    let name = path.to_string_lossy();
    [".traceg", ".g"].iter().any(|ending| name.trim_end_matches(".xz").ends_with(ending))
}

/// The kernel traces that `source` stands for: those of a list, of a folder's list, or itself.
fn kernel_files(source: &Path) -> Result<Vec<PathBuf>> {
    if source.is_dir() {
        return kernel_files(&source.join("kernelslist.g"));
    }
    let name = source.file_name().unwrap_or_default().to_string_lossy();
    if !name.starts_with("kernelslist") && !name.ends_with(".g") && !name.ends_with(".g.xz") {
        return Ok(vec![source.to_owned()]);
    }
    let mut files = Vec::new();
    for (index, line) in place::text_of(source, text::decompressed(source))?
        .lines()
        .map(str::trim)
        .enumerate()
        .filter(|(_, line)| line.starts_with("kernel"))
    {
        // Traces are often compressed after their list is written.
        let file = [line.to_owned(), format!("{line}.xz")]
            .map(|name| source.with_file_name(name))
            .into_iter()
            .find(|file| file.is_file());
        files.push(file.ok_or_else(|| {
            Error::refused(format!(
                "{}:{}: there is no file `{line}` beside this list",
                source.display(),
                index + 1
            ))
        })?);
    }
    if files.is_empty() {
        return Err(Error::refused(format!("{} lists no kernel", source.display())));
    }
    Ok(files)
}

struct Importer {
    path: PathBuf,
    streams: BufWriter<File>,
    /// A second handle on the same file.
    index: BufWriter<File>,
    /// The next free word.
    end: u64,
    space: AddressSpace,
    warnings: Vec<String>,
}

impl Importer {
    fn create(path: &Path) -> io::Result<Self> {
        let mut streams = BufWriter::with_capacity(1 << 16, File::create(path)?);
        streams.write_all(&Instruction::new(Op::End, 0, []).0.to_be_bytes())?;
        let index = BufWriter::new(File::options().write(true).open(path)?);
        Ok(Self {
            path: path.to_owned(),
            streams,
            index,
            end: 1,
            space: AddressSpace::new(),
            warnings: Vec::new(),
        })
    }

    fn kernel(&mut self, path: &Path, progress: &dyn Fn(u64) -> Result<()>) -> Result<TracedKernel> {
        let mut reader = Reader::open(path)?;
        let header = reader.header.clone();
        if header.blocks() > MAX_BLOCKS.into() || header.threads() > 1024 {
            return Err(reader.error(format!("a grid may have at most {MAX_BLOCKS} blocks of 1024 threads")));
        }
        let (blocks, warps, index) = (header.blocks(), header.threads().div_ceil(WARP_THREADS), self.end);
        self.end += blocks * u64::from(warps);
        self.streams.seek(SeekFrom::Start(8 * self.end)).map_err(Error::file("write", &self.path))?;

        let mut seen = vec![false; blocks as usize];
        let (mut in_order, mut total) = (None, 0);
        while let Some(block) = reader.next_block()? {
            if std::mem::replace(&mut seen[block as usize], true) {
                return Err(reader.error("this block is listed twice"));
            }
            let first_warp = block * u64::from(warps);
            let (streams, instructions) = self.block(&mut reader, &header, first_warp)?;
            let mut write_index = || {
                if in_order != Some(block) {
                    self.index.seek(SeekFrom::Start(8 * (index + first_warp)))?;
                }
                streams.iter().try_for_each(|stream| self.index.write_all(&stream.to_be_bytes()))
            };
            write_index().map_err(Error::file("write", &self.path))?;
            in_order = Some(block + 1);
            total += instructions;
            progress(instructions)?;
        }
        self.warnings.extend(check_end(&reader, &seen)?);
        let text::Header { name, registers, shared_bytes, .. } = header;
        Ok(TracedKernel {
            name,
            blocks: blocks as u32,
            warps,
            registers,
            shared_bytes,
            instructions: total,
            index,
        })
    }

    /// Writes a block's streams. Gives their addresses and the number of instructions.
    fn block(
        &mut self,
        reader: &mut Reader,
        header: &text::Header,
        first_warp: u64,
    ) -> Result<(Vec<u64>, u64)> {
        let mut streams = vec![0; header.threads().div_ceil(WARP_THREADS) as usize];
        let mut instructions = 0;
        while let Some((warp, length)) = reader.next_warp()? {
            if std::mem::replace(&mut streams[warp as usize], self.end) != 0 {
                return Err(reader.error(format!("warp {warp} is listed twice in this block")));
            }
            let mut decoder = WarpDecoder::new(header, &mut self.space, first_warp + u64::from(warp));
            let mut write = |instruction, lines: &[u32]| {
                self.end += write_instruction(&mut self.streams, instruction, lines)
                    .map_err(Error::file("write", &self.path))?;
                Ok::<_, Error>(())
            };
            for _ in 0..length {
                let decoded = decoder.decode(&reader.next_record()?);
                let (instruction, lines) = decoded.map_err(|cause| reader.error(cause))?;
                write(instruction, &lines)?;
            }
            write(Instruction::new(Op::End, 0, []), &[])?;
            instructions += u64::from(length);
        }
        match streams.iter().position(|&stream| stream == 0) {
            Some(warp) => Err(reader.error(format!("this block lacks warp {warp}"))),
            None => Ok((streams, instructions)),
        }
    }
}

/// The format leaves out a block that has no instructions, so a cut just after a block looks like such blocks at the end.
/// That is believed, with a warning, only of one block, or of a trace that leaves out earlier ones too.
fn check_end(reader: &Reader, seen: &[bool]) -> Result<Option<String>> {
    let Some(last) = seen.iter().rposition(|&seen| seen) else {
        return Err(reader.error("the trace is truncated: it ends before its first block"));
    };
    let (blocks, missing) = (seen.len(), seen.len() - 1 - last);
    let ends = format!("ends before the last {missing} of its {blocks} blocks");
    if missing > 1 && !seen[..last].contains(&false) {
        return Err(reader.error(format!("the trace is truncated: it {ends}")).help(
            "if those blocks have no instructions, list the last one, with `insts = 0` for each warp",
        ));
    }
    let warning = || format!("the trace may be truncated: it {ends}, which run with no instructions");
    Ok((missing > 0).then(|| reader.error(warning()).to_string()))
}

/// Gives the number of words written.
fn write_instruction(out: &mut impl Write, instruction: Instruction, lines: &[u32]) -> io::Result<u64> {
    let Some(&first) = lines.first() else {
        return out.write_all(&instruction.0.to_be_bytes()).map(|()| 1);
    };
    let lanes = lines.len() as u32;
    let step = lines.get(1).map_or(0, |second| second.wrapping_sub(first));
    if step <= Instruction::MAX_STRIDE / LINE_BYTES && lines.windows(2).all(|pair| pair[0] + step == pair[1])
    {
        out.write_all(&instruction.strided(lanes, step * LINE_BYTES).0.to_be_bytes())?;
        return out.write_all(&(u64::from(first) * u64::from(LINE_BYTES)).to_be_bytes()).map(|()| 2);
    }
    out.write_all(&instruction.gathered(lanes).0.to_be_bytes())?;
    let padded = lines.iter().chain([&0]).take(lines.len().next_multiple_of(2));
    padded.into_iter().try_for_each(|line| out.write_all(&line.to_be_bytes()))?;
    Ok(1 + u64::from(lanes.div_ceil(2)))
}
