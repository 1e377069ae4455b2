//! The language of a kernel's body, parsed into a tree of loops and instructions.
//!
//! In the tree every value has a register and every option is in range.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::instruction::{LINE_BYTES, Op, REGISTERS, WARP_THREADS};
use crate::{Error, Place, Result};

const MAX_DEPTH: usize = 16;
const MAX_FOOTPRINT: u64 = 2 << 30;
/// One fewer than the hardware has: `times=` adds the destination.
const MAX_SOURCES: usize = 3;

const OPS: [(&str, Op); 11] = [
    ("alu", Op::Alu),
    ("fp64", Op::Double),
    ("sfu", Op::Sfu),
    ("shared", Op::Shared),
    ("load", Op::Load),
    ("store", Op::Store),
    ("atomic", Op::Atomic),
    ("barrier", Op::Barrier),
    ("fence", Op::Fence),
    ("yield", Op::Yield),
    ("wait_io", Op::HostIo),
];

#[derive(Clone, Debug)]
pub(super) enum Statement {
    /// `count` is `None` for `loop forever`.
    Loop {
        count: Option<u32>,
        body: Vec<Statement>,
    },
    Line(Line),
}

#[derive(Clone, Debug)]
pub(super) struct Line {
    pub op: Op,
    pub destination: Option<u8>,
    pub sources: Vec<u8>,
    pub times: u32,
    pub access: Option<(String, Pattern)>,
    pub wait_cycles: u32,
}

/// How successive executions of a memory instruction walk its array. Sizes are in lines.
#[derive(Clone, Copy, Debug)]
pub(super) enum Pattern {
    /// Fresh lines every time, with lanes `stride` bytes apart.
    Strided { stride: u32 },
    /// Round and round `size` lines, which belong to the block or are shared by the grid.
    Reused { size: u32, private: bool },
    /// `lines` unrelated lines among `size`.
    Gather { lines: u32, size: u32 },
    /// Runs of `run` consecutive lines, at unrelated places among `size`.
    Rows { run: u32, size: u32 },
}

#[derive(Default)]
struct Parser<'a> {
    values: Vec<&'a str>,
    /// The loops that are open, outermost first: line, count, and the statements before each.
    open: Vec<(usize, Option<u32>, Vec<Statement>)>,
    statements: Vec<Statement>,
}

pub(super) fn parse(text: &str, place: &Place) -> Result<Vec<Statement>> {
    let lines = || text.lines().map(|line| line.split('#').next().unwrap_or_default());
    let mut parser = Parser::default();
    // A loop may read a value that it sets further down, so the names come first.
    for name in lines().filter_map(|line| split_destination(line).0) {
        if !parser.values.contains(&name) && parser.values.len() < REGISTERS {
            parser.values.push(name);
        }
    }
    for (index, line) in lines().enumerate() {
        parser.line(index, line).map_err(|error| place.locate_line(error, text, index))?;
    }
    match parser.open.last() {
        Some(&(index, ..)) => Err(place.locate_line(Error::refused("this loop has no `end`"), text, index)),
        None if parser.statements.is_empty() => Err(place.refuse("the body has no instruction")),
        None => Ok(parser.statements),
    }
}

fn split_destination(line: &str) -> (Option<&str>, &str) {
    match line.split_once('=') {
        Some((name, rest)) if name.split_whitespace().count() == 1 => (Some(name.trim()), rest),
        _ => (None, line),
    }
}

impl<'a> Parser<'a> {
    fn line(&mut self, index: usize, line: &'a str) -> Result<()> {
        let (destination, rest) = split_destination(line);
        let words: Vec<&str> = rest.split([' ', '\t', ',', '\r']).filter(|word| !word.is_empty()).collect();
        match (destination, words.as_slice()) {
            (None, []) => {}
            (Some(_), []) => return Err(Error::refused("an instruction must follow `=`")),
            (None, ["loop", count]) => self.open_loop(index, count)?,
            (_, ["loop", ..]) => return Err(Error::refused("write `loop COUNT` or `loop forever`")),
            (None, ["end"]) => {
                let (_, count, before) =
                    self.open.pop().ok_or_else(|| Error::refused("this `end` closes no loop"))?;
                let body = std::mem::replace(&mut self.statements, before);
                if body.is_empty() {
                    return Err(Error::refused("this loop is empty"));
                }
                self.statements.push(Statement::Loop { count, body });
            }
            (_, [name, operands @ ..]) => {
                let line = self.instruction(destination, name, operands)?;
                self.statements.push(Statement::Line(line));
            }
        }
        Ok(())
    }

    fn open_loop(&mut self, index: usize, count: &str) -> Result<()> {
        let count = match count {
            "forever" if self.open.is_empty() => None,
            "forever" => return Err(Error::refused("`loop forever` cannot be inside another loop")),
            count => Some(number("the count", count, 1..=1 << 30)? as u32),
        };
        if self.open.len() == MAX_DEPTH {
            return Err(Error::refused(format!("loops nest at most {MAX_DEPTH} deep")));
        }
        self.open.push((index, count, std::mem::take(&mut self.statements)));
        Ok(())
    }

    fn instruction(&mut self, destination: Option<&str>, name: &str, operands: &[&'a str]) -> Result<Line> {
        let Some(&(_, op)) = OPS.iter().find(|(known, _)| *known == name) else {
            let known = OPS.iter().map(|(known, _)| *known).chain(["loop", "end"]);
            return Err(Error::unknown("instruction", name, known));
        };
        if destination.is_some() && matches!(op, Op::Store | Op::Barrier | Op::Fence | Op::Yield | Op::HostIo)
        {
            return Err(Error::refused(format!("`{name}` gives no value")));
        }
        let mut options = Options::new(operands)?;
        let mut names = operands.iter().copied().filter(|word| !word.contains('='));
        let mut access = None;
        if op.is_memory() {
            let (Some(array), Some(pattern)) = (names.next(), names.next()) else {
                return Err(Error::refused(format!("`{name}` needs an array and a pattern"))
                    .help(format!("for example `{name} a stream`")));
            };
            access = Some((array.to_owned(), options.pattern(pattern)?));
        }
        let line = Line {
            op,
            destination: destination.map(|name| self.register(name)).transpose()?,
            sources: names.map(|name| self.register(name)).collect::<Result<_>>()?,
            times: options.take("times", Some(1), 1..=1 << 20)? as u32,
            wait_cycles: if op == Op::HostIo { options.take("cycles", None, 1..=1 << 24)? as u32 } else { 0 },
            access,
        };
        if line.sources.len() > MAX_SOURCES {
            return Err(Error::refused(format!("an instruction reads at most {MAX_SOURCES} values")));
        }
        options.finish().map(|()| line)
    }

    fn register(&self, name: &str) -> Result<u8> {
        match self.values.iter().position(|known| *known == name) {
            Some(register) => Ok(register as u8 + 1),
            None if self.values.len() == REGISTERS => Err(Error::refused(format!(
                "`{name}` is not among the {REGISTERS} values that a kernel may name"
            ))),
            None => {
                Err(Error::refused(format!("no line sets the value `{name}`")).suggest(name, &self.values))
            }
        }
    }
}

/// The `key=value` words of a line.
struct Options<'a> {
    given: BTreeMap<&'a str, &'a str>,
    known: Vec<&'static str>,
}

impl<'a> Options<'a> {
    fn new(words: &[&'a str]) -> Result<Self> {
        let mut given = BTreeMap::new();
        for (key, value) in words.iter().filter_map(|word| word.split_once('=')) {
            if key.is_empty() || value.is_empty() {
                return Err(Error::refused("write an option as `key=value`, with no spaces"));
            }
            if given.insert(key, value).is_some() {
                return Err(Error::refused(format!("`{key}` is given twice")));
            }
        }
        Ok(Self { given, known: Vec::new() })
    }

    fn take(&mut self, key: &'static str, default: Option<u64>, range: RangeInclusive<u64>) -> Result<u64> {
        self.known.push(key);
        match self.given.remove(key) {
            Some(text) => number(&format!("`{key}`"), text, range),
            None => default.ok_or_else(|| Error::refused(format!("this line needs `{key}=`"))),
        }
    }

    fn size(&mut self, default: Option<u64>) -> Result<u32> {
        let line = u64::from(LINE_BYTES);
        Ok(self.take("size", default, line..=MAX_FOOTPRINT)?.div_ceil(line) as u32)
    }

    fn pattern(&mut self, name: &str) -> Result<Pattern> {
        const LARGE: Option<u64> = Some(256 << 20);
        Ok(match name {
            "stream" => Pattern::Strided { stride: self.take("width", Some(4), 4..=16)? as u32 },
            "strided" => Pattern::Strided { stride: self.take("stride", None, 4..=1 << 16)? as u32 },
            "tile" | "table" => Pattern::Reused { size: self.size(None)?, private: name == "tile" },
            "gather" => {
                let lines = self.take("lines", None, 1..=WARP_THREADS.into())? as u32;
                let size = self.size(LARGE)?;
                if size < lines {
                    return Err(Error::refused(format!("`size` is too small to hold {lines} lines")));
                }
                Pattern::Gather { lines, size }
            }
            "rows" => {
                let (run, size) = (self.take("run", None, 1..=1 << 16)? as u32, self.size(LARGE)?);
                if size < run {
                    return Err(Error::refused(format!("`size` is too small to hold a run of {run} lines")));
                }
                Pattern::Rows { run, size }
            }
            _ => {
                let known = ["stream", "strided", "tile", "table", "gather", "rows"];
                return Err(Error::unknown("access pattern", name, known));
            }
        })
    }

    fn finish(self) -> Result<()> {
        match self.given.into_keys().next() {
            Some(key) => {
                Err(Error::refused(format!("`{key}` is not an option here")).suggest(key, self.known))
            }
            None => Ok(()),
        }
    }
}

/// A decimal number, which may end in `K`, `M` or `G` for powers of 1024.
fn number(what: &str, text: &str, range: RangeInclusive<u64>) -> Result<u64> {
    let suffixes = [('K', 10), ('M', 20), ('G', 30)];
    let (digits, shift) = suffixes
        .iter()
        .find_map(|&(suffix, shift)| Some((text.strip_suffix(suffix)?, shift)))
        .unwrap_or((text, 0));
    let value = digits.replace('_', "").parse::<u64>().ok().and_then(|value| value.checked_mul(1 << shift));
    value.filter(|value| range.contains(value)).ok_or_else(|| {
        Error::refused(format!(
            "{what} is `{text}`, but must be a number from {} to {}",
            range.start(),
            range.end()
        ))
    })
}
