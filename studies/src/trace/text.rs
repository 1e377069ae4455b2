//! A streaming reader of Accel-Sim's `.traceg` text, plain or xz, for tracer versions 1.2 to 6.
//!
//! It holds one line at a time. Anything malformed or cut short is an error that names the line.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use smallvec::SmallVec;

use crate::instruction::WARP_THREADS;
use crate::{Error, Result};

/// Mangled kernel names are the longest lines by far.
const MAX_LINE_BYTES: u64 = 4 << 20;
const ZERO_REGISTER: u32 = 255;
const XZ_MAGIC: &[u8] = b"\xfd7zXZ\0";

/// What a trace says about its launch.
#[derive(Clone, Debug, Default)]
pub(super) struct Header {
    pub name: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub registers: u32,
    pub shared_base: u64,
    pub local_base: u64,
    version: u32,
    line_numbers: bool,
}

impl Header {
    pub fn threads(&self) -> u32 {
        self.block.iter().fold(1, |product, &side| side.saturating_mul(product))
    }

    pub fn blocks(&self) -> u64 {
        self.grid.iter().fold(1, |product, &side| u64::from(side).saturating_mul(product))
    }
}

/// One executed warp instruction.
#[derive(Debug, Default)]
pub(super) struct Record<'a> {
    pub opcode: &'a [u8],
    pub mask: u32,
    pub destination: Option<u8>,
    pub sources: SmallVec<[u8; 8]>,
    /// Bytes for each lane; 0 if the instruction has no addresses.
    pub width: u32,
    /// One for each active lane, in rising lane order.
    pub addresses: SmallVec<[u64; 32]>,
    /// 0 in the versions that have none.
    pub immediate: i64,
}

pub(super) struct Reader {
    path: PathBuf,
    input: Box<dyn BufRead>,
    line: Vec<u8>,
    number: u64,
    /// The current line has been looked at but not consumed.
    held: bool,
    pub header: Header,
}

impl Reader {
    /// Opens a trace and reads its header.
    pub fn open(path: &Path) -> Result<Self> {
        let mut reader = Self {
            path: path.to_owned(),
            input: decompressed(path).map_err(Error::file("read", path))?,
            line: Vec::new(),
            number: 0,
            held: false,
            header: Header::default(),
        };
        reader.read_header()?;
        Ok(reader)
    }

    /// An error at the current line.
    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::refused(format!("{}:{}: {message}", self.path.display(), self.number.max(1)))
    }

    /// Moves into the next block and gives its linear number, or `None` at the end of the file.
    pub fn next_block(&mut self) -> Result<Option<u64>> {
        if !self.advance()? {
            return Ok(None);
        }
        if self.text() != b"#BEGIN_TB" {
            return Err(self
                .error("expected `#BEGIN_TB`")
                .help("give the post-processed `.traceg`, not the raw `.trace`"));
        }
        self.require("`thread block = x,y,z`")?;
        let [width, height, depth] = self.header.grid;
        match self.value("thread block").and_then(triple) {
            Some([x, y, z]) if x < width && y < height && z < depth => {
                Ok(Some(u64::from(x) + u64::from(width) * (u64::from(y) + u64::from(height) * u64::from(z))))
            }
            Some(_) => {
                Err(self.error(format!("this block lies outside the grid ({width},{height},{depth})")))
            }
            None => Err(self.error("expected `thread block = x,y,z`")),
        }
    }

    /// Moves into the block's next warp and gives its number and length, or `None` at the end of the block.
    pub fn next_warp(&mut self) -> Result<Option<(u32, u32)>> {
        self.require("`#END_TB`")?;
        if self.text() == b"#END_TB" {
            return Ok(None);
        }
        let warp = self.count("warp").ok_or_else(|| self.error("expected `warp = N` or `#END_TB`"))?;
        let warps = self.header.threads().div_ceil(WARP_THREADS);
        if warp >= warps {
            return Err(self.error(format!("a block has only {warps} warps, so there is no warp {warp}")));
        }
        self.require("`insts = N`")?;
        Ok(Some((warp, self.count("insts").ok_or_else(|| self.error("expected `insts = N`"))?)))
    }

    /// Reads the warp's next instruction.
    pub fn next_record(&mut self) -> Result<Record<'_>> {
        self.require("the warp's last instruction")?;
        if matches!(self.text()[0], b'#' | b'w') {
            return Err(self.error("the warp has fewer instructions than its `insts` line says"));
        }
        Fields(self.text()).record(&self.header).map_err(|field| {
            self.error(format!("the instruction is cut short or malformed: expected {field}"))
        })
    }

    fn read_header(&mut self) -> Result<()> {
        while self.advance()? {
            let text = String::from_utf8_lossy(self.text()).into_owned();
            let Some((key, value)) = text.strip_prefix('-').and_then(|rest| rest.split_once('=')) else {
                self.held = true;
                break;
            };
            let (key, value) = (key.trim(), value.trim());
            self.set(key, value).ok_or_else(|| self.error(format!("`{value}` is not a valid {key}")))?;
        }
        for (key, sides) in [("grid dim", self.header.grid), ("block dim", self.header.block)] {
            if sides.contains(&0) {
                return Err(self
                    .error(format!("the header gives no `-{key}` above zero"))
                    .help("a trace is a `kernelslist.g`, a `.traceg` or a `.traceg.xz`"));
            }
        }
        Ok(())
    }

    fn set(&mut self, key: &str, value: &str) -> Option<()> {
        let header = &mut self.header;
        match key {
            "kernel name" => header.name = value.to_owned(),
            "grid dim" => header.grid = triple(value)?,
            "block dim" => header.block = triple(value)?,
            "shmem" => header.shared_bytes = value.parse().ok()?,
            "nregs" => header.registers = value.parse().ok()?,
            "shmem base_addr" => header.shared_base = hex(value.as_bytes())?,
            "local mem base_addr" => header.local_base = hex(value.as_bytes())?,
            "accelsim tracer version" => header.version = value.split('.').next()?.parse().ok()?,
            "enable lineinfo" => header.line_numbers = value.parse::<u8>().ok()? != 0,
            _ => {}
        }
        Some(())
    }

    fn text(&self) -> &[u8] {
        self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line).trim_ascii()
    }

    fn value(&self, key: &str) -> Option<&str> {
        Some(str::from_utf8(self.text()).ok()?.strip_prefix(key)?.trim_start().strip_prefix('=')?.trim())
    }

    fn count(&self, key: &str) -> Option<u32> {
        self.value(key)?.parse().ok()
    }

    fn require(&mut self, what: &str) -> Result<()> {
        if self.advance()? {
            Ok(())
        } else {
            Err(self.error(format!("the trace is truncated: it ends before {what}")))
        }
    }

    /// Moves to the next line that is neither blank nor a comment.
    fn advance(&mut self) -> Result<bool> {
        loop {
            if !std::mem::take(&mut self.held) {
                self.line.clear();
                let read = self.input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut self.line);
                if matches!(read, Ok(0)) {
                    return Ok(false);
                }
                self.number += 1;
                if read.map_err(|cause| self.error(format!("the trace is truncated or damaged: {cause}")))?
                    as u64
                    == MAX_LINE_BYTES
                {
                    return Err(self.error("this line is longer than the limit of 4 MiB"));
                }
            }
            match self.text() {
                b"#BEGIN_TB" | b"#END_TB" => return Ok(true),
                [] | [b'#', ..] => {}
                _ => return Ok(true),
            }
        }
    }
}

/// The file's contents. Its first bytes say whether it is compressed, whatever its name.
pub(super) fn decompressed(path: &Path) -> io::Result<Box<dyn BufRead>> {
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    Ok(if file.fill_buf()?.starts_with(XZ_MAGIC) {
        Box::new(BufReader::with_capacity(1 << 16, lzma_rust2::XzReader::new(file, true)))
    } else {
        Box::new(file)
    })
}

fn triple(text: &str) -> Option<[u32; 3]> {
    let sides = text.trim_matches(['(', ')']).split(',').map(|side| side.trim().parse().ok());
    sides.collect::<Option<Vec<u32>>>()?.try_into().ok()
}

fn hex(text: &[u8]) -> Option<u64> {
    u64::from_str_radix(str::from_utf8(text.strip_prefix(b"0x").unwrap_or(text)).ok()?, 16).ok()
}

/// The rest of an instruction line. An error is the name of the field that was expected.
struct Fields<'a>(&'a [u8]);

type Field<T> = Result<T, &'static str>;

impl<'a> Fields<'a> {
    /// Fields are consumed by count through the addresses. What follows them varies by version.
    fn record(mut self, header: &Header) -> Field<Record<'a>> {
        for _ in 0..4 * usize::from(header.version < 3) + usize::from(header.line_numbers) {
            self.decimal::<u64>("a block, warp or source line number")?;
        }
        self.hex("a program counter")?;
        let mask = self.word("an active mask")?;
        let mask = hex(mask).filter(|_| mask.len() == 8).ok_or("an active mask of 8 hex digits")? as u32;
        let destination = self.registers()?.first().copied();
        let opcode =
            Some(self.word("an opcode")?).filter(|word| word[0].is_ascii_alphabetic()).ok_or("an opcode")?;
        let sources = self.registers()?;
        let width = self.decimal::<u8>("an access width")?.into();
        let mut record =
            Record { opcode, mask, destination, sources, width, addresses: SmallVec::new(), immediate: 0 };
        if width > 0 {
            self.addresses(mask.count_ones(), &mut record.addresses)?;
        }
        record.immediate = self.decimal("an immediate").unwrap_or(0);
        Ok(record)
    }

    /// A count, then that many registers. The zero register and uniform registers carry no dependence here.
    fn registers(&mut self) -> Field<SmallVec<[u8; 8]>> {
        let mut registers = SmallVec::new();
        for _ in 0..self.decimal::<u8>("a count of registers")? {
            match self.word("a register")? {
                [b'R', digits @ ..] => match Fields(digits).decimal::<u8>("a register from R0 to R255")? {
                    number if u32::from(number) == ZERO_REGISTER => {}
                    number => registers.push(number),
                },
                [b'U', b'R', ..] => {}
                _ => return Err("a register"),
            }
        }
        Ok(registers)
    }

    fn addresses(&mut self, lanes: u32, addresses: &mut SmallVec<[u64; 32]>) -> Field<()> {
        match self.word("an address mode")? {
            b"0" => {
                for _ in 0..lanes {
                    addresses.push(self.hex("an address for each active lane")?);
                }
            }
            b"1" => {
                let (base, stride) = (self.hex("a base address")?, self.decimal::<i64>("a stride")?);
                addresses.extend(
                    (0..lanes).map(|lane| base.wrapping_add_signed(stride.wrapping_mul(lane.into()))),
                );
            }
            b"2" if lanes == 0 => {}
            b"2" => {
                let mut address = self.hex("a base address")?;
                addresses.push(address);
                for _ in 1..lanes {
                    address =
                        address.wrapping_add_signed(self.decimal("a delta for each further active lane")?);
                    addresses.push(address);
                }
            }
            _ => return Err("address mode 0, 1 or 2"),
        }
        Ok(())
    }

    fn word(&mut self, what: &'static str) -> Field<&'a [u8]> {
        let rest = self.0.trim_ascii_start();
        let word;
        (word, self.0) = rest.split_at(rest.iter().position(u8::is_ascii_whitespace).unwrap_or(rest.len()));
        if word.is_empty() { Err(what) } else { Ok(word) }
    }

    fn hex(&mut self, what: &'static str) -> Field<u64> {
        hex(self.word(what)?).ok_or(what)
    }

    fn decimal<T: std::str::FromStr>(&mut self, what: &'static str) -> Field<T> {
        str::from_utf8(self.word(what)?).ok().and_then(|word| word.parse().ok()).ok_or(what)
    }
}
