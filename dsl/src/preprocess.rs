//! The preprocessor. It appends each input to the source map's one text, with comments removed,
//! directives obeyed and the origin of every byte kept.
//!
//! Files and macro bodies being read form an explicit stack, and all the text pushed on it is charged
//! to one budget, so no input can take long.

mod conditional;
mod files;
mod macros;

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::ast::Timescale;
use crate::lexer::{comment_length, escaped_name_length, name_length, string_length};
use crate::source_map::{Expansion, Location, Origin, Traced, origin_at};
use crate::{Diagnostic, SourceMap, Sources, Span, limits, literal};
use conditional::Conditional;
pub(crate) use files::Files;
pub use files::Listing;
use macros::Macro;

type Result<T> = std::result::Result<T, Box<Diagnostic>>;

/// The directives that last from one module to the next.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Settings {
    pub timescale: Option<Timescale>,
    pub no_implicit_nets: bool,
}

/// A text being read: a file, or a macro's body with its arguments filled in.
struct Frame {
    text: Arc<str>,
    segments: Vec<(u32, Origin)>,
    at: usize,
    is_file: bool,
}

impl Frame {
    fn rest(&self) -> &str {
        &self.text[self.at..]
    }

    fn origin(&self) -> Origin {
        origin_at(&self.segments, self.at)
    }

    /// Moves the next bytes to the end of another text.
    fn copy(&mut self, length: usize, to: &mut Traced) {
        to.push_range(&self.text, &self.segments, self.at..self.at + length);
        self.at += length;
    }

    /// Passes the next bytes, and leaves something else in their place.
    fn replace(&mut self, length: usize, with: &str, to: &mut Traced) {
        to.push(with, self.origin());
        self.at += length;
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text);
        self.at += if found { text.len() } else { 0 };
        found
    }

    /// Passes white space and comments, up to the end of the line unless `across_lines`.
    fn skip_blanks(&mut self, across_lines: bool) {
        loop {
            self.at += match self.rest().as_bytes() {
                [b'\n', ..] | [b'/', b'/', ..] if !across_lines => return,
                [b'\\', b'\n', ..] => 2,
                [blank, ..] if blank.is_ascii_whitespace() => 1,
                _ => match comment_length(self.rest()) {
                    Some(length @ 1..) => length,
                    _ => return,
                },
            };
        }
    }

    fn line_length(&self) -> usize {
        self.rest().find('\n').unwrap_or(self.rest().len())
    }

    /// The length of the name ahead, and the name, joined across any token pasting.
    fn pasted_name(&self) -> (usize, String) {
        let rest = self.rest();
        let mut length = if rest.starts_with('\\') { escaped_name_length(rest) } else { name_length(rest) };
        while rest[length..].starts_with("``") {
            length += 2 + name_length(&rest[length + 2..]);
        }
        (length, rest[..length].trim_start_matches('\\').replace("``", ""))
    }
}

/// The length of the text before the next byte that may start a directive, comment or quotation.
fn plain_length(text: &str) -> usize {
    text.bytes().position(|byte| matches!(byte, b'`' | b'/' | b'"' | b'\\')).unwrap_or(text.len())
}

/// A directive or macro use as written, to point at.
#[derive(Clone)]
struct Site {
    origin: Origin,
    /// With its backtick.
    text: String,
}

pub(crate) struct Preprocessor<'a> {
    pub map: SourceMap,
    pub files: Files<'a>,
    /// The settings in force from each offset of the output on.
    pub settings: Vec<(usize, Settings)>,
    /// The last input asked for the reserved words of Verilog.
    pub asked_for_verilog: bool,
    /// A limit on the whole compilation has been passed.
    pub exhausted: bool,
    pub undefined_macro: Option<String>,
    pub macros: FxHashMap<String, Rc<Macro>>,
    stack: Vec<Frame>,
    conditionals: Vec<Conditional>,
    /// For each reading of a file, the line after its last `` `line ``, and what that line claims to be.
    renumbered: FxHashMap<(u32, Option<u32>), (u32, Location)>,
    /// Between a pair of `` `" ``.
    quoting: bool,
    bytes_read: usize,
}

impl<'a> Preprocessor<'a> {
    pub fn new(sources: &'a Sources) -> Self {
        let mut map = SourceMap::default();
        // Offset 0 is kept for spans with no place.
        map.output.text.push('\n');
        Self {
            map,
            files: Files::new(sources),
            settings: Vec::new(),
            asked_for_verilog: false,
            exhausted: false,
            undefined_macro: None,
            macros: FxHashMap::default(),
            stack: Vec::new(),
            conditionals: Vec::new(),
            renumbered: FxHashMap::default(),
            quoting: false,
            bytes_read: 0,
        }
    }

    /// Preprocesses a file of the source map, and returns its range of the output.
    pub fn run(&mut self, file: u32) -> Result<Range<usize>> {
        let start = self.map.output.text.len();
        (self.quoting, self.asked_for_verilog) = (false, false);
        self.conditionals.clear();
        self.stack.clear();
        self.push_file(file, None);
        self.read_down_to(0)?;
        if let Some(open) = self.conditionals.pop() {
            return Err(self.error(&open.site, format!("this {} has no `endif", open.site.text)));
        }
        Ok(start..self.map.output.text.len())
    }

    fn push_file(&mut self, file: u32, expansion: Option<u32>) {
        let text = self.map.files[file as usize].text.clone();
        self.bytes_read += text.len();
        self.stack.push(Frame {
            text,
            segments: vec![(0, Origin { file, offset: 0, expansion })],
            at: 0,
            is_file: true,
        });
    }

    fn frame(&mut self) -> &mut Frame {
        self.stack.last_mut().expect("a directive is read from a frame")
    }

    /// Points at a place by adding its text to the output, which is not parsed after an error.
    fn error(&mut self, site: &Site, message: impl Into<String>) -> Box<Diagnostic> {
        let start = self.map.output.text.len();
        self.map.output.push(&site.text, site.origin);
        Diagnostic::error(Span::new(start..self.map.output.text.len()), message).into()
    }

    fn unclosed_comment(&mut self) -> Box<Diagnostic> {
        let site = Site { origin: self.frame().origin(), text: "/*".into() };
        self.error(&site, "this comment is never closed")
    }

    /// Reads until only `depth` frames are left.
    fn read_down_to(&mut self, depth: usize) -> Result<()> {
        let mut discarded = Traced::default();
        while self.stack.len() > depth {
            let (active, quoting) = (self.is_active(), self.quoting);
            let Some(frame) = self.stack.last_mut() else { break };
            discarded.truncate(0);
            let out = if active { &mut self.map.output } else { &mut discarded };
            let rest = frame.rest();
            match rest.as_bytes() {
                [] => {
                    if frame.is_file {
                        frame.replace(0, "\n", out);
                    }
                    self.stack.pop();
                }
                [b'`', b'`', ..] => frame.at += 2,
                [b'`', b'\\', b'`', b'"', ..] => frame.replace(4, "\\\"", out),
                [b'`', b'"', ..] => {
                    frame.replace(2, "\"", out);
                    self.quoting ^= true;
                }
                [b'`', ..] => self.directive()?,
                [b'"', ..] if quoting => frame.replace(1, "\\\"", out),
                [b'\\', b'"' | b'\\', ..] if quoting => frame.copy(2, out),
                [b'\n', ..] if quoting => frame.replace(1, " ", out),
                _ if quoting => frame.copy(rest.ceil_char_boundary(1), out),
                // The lexer reports a string that is not closed.
                [b'"', ..] => frame.copy(string_length(rest).unwrap_or_else(|| frame.line_length()), out),
                [b'\\', ..] => frame.copy(escaped_name_length(rest), out),
                [b'/', ..] => match comment_length(rest) {
                    Some(0) => frame.copy(1, out),
                    Some(length) => frame.replace(length, " ", out),
                    None => return Err(self.unclosed_comment()),
                },
                _ => frame.copy(plain_length(rest), out),
            }
        }
        Ok(())
    }

    fn directive(&mut self) -> Result<()> {
        let origin = self.frame().origin();
        self.frame().at += 1;
        let (mut length, mut name) = self.frame().pasted_name();
        // In `` `A``b `` the macro is `Ab` if there is one, and otherwise `A`.
        if length != name.len() && !self.macros.contains_key(&name) {
            length = name_length(self.frame().rest());
            name.truncate(length);
        }
        self.frame().at += length;
        let site = Site { origin, text: format!("`{name}") };
        match name.as_str() {
            "ifdef" | "ifndef" | "elsif" | "else" | "endif" => self.conditional(site)?,
            "define" if !self.is_active() => drop(self.macro_body()?),
            _ if !self.is_active() => {}
            "define" => self.define(&site)?,
            "undef" => {
                let name = self.macro_name(&site)?;
                self.macros.remove(&name);
            }
            "undefineall" => self.macros.clear(),
            "include" => self.include(&site)?,
            "timescale" => self.timescale(&site)?,
            "default_nettype" => match self.macro_name(&site).as_deref() {
                Ok(net @ ("none" | "wire" | "tri" | "uwire")) => {
                    self.set(|settings| settings.no_implicit_nets = net == "none")
                }
                _ => {
                    return Err(
                        self.error(&site, "a `default_nettype other than `wire` or `none` is not supported")
                    );
                }
            },
            "resetall" => self.set(|settings| *settings = Settings::default()),
            "__FILE__" | "__LINE__" => {
                let place = self.claimed_place(origin);
                let text =
                    if name == "__LINE__" { place.line.to_string() } else { format!("{:?}", place.path) };
                let text = if self.quoting { text.replace('"', "\\\"") } else { text };
                self.map.output.push(&text, origin);
            }
            "line" => self.line(&site)?,
            "begin_keywords" => {
                self.frame().skip_blanks(false);
                self.asked_for_verilog |= self.frame().rest().starts_with("\"1364");
                self.frame().at += self.frame().line_length();
            }
            "unconnected_drive" => return Err(self.error(&site, "`unconnected_drive is not supported")),
            _ if self.macros.contains_key(&name) => self.expand(&name, &site)?,
            // These cannot change a result.
            "pragma" | "default_decay_time" | "default_trireg_strength" => {
                self.frame().at += self.frame().line_length();
            }
            "celldefine"
            | "endcelldefine"
            | "end_keywords"
            | "nounconnected_drive"
            | "delay_mode_path"
            | "suppress_faults"
            | "nosuppress_faults"
            | "enable_portfaults"
            | "disable_portfaults" => {}
            "" => return Err(self.error(&site, "expected a macro's name after this backtick")),
            _ => {
                self.undefined_macro.get_or_insert_with(|| name.clone());
                let error = self.error(&site, format!("the macro `{name} is not defined"));
                let error = error.help(format!("define it before this place, or with -D{name}=VALUE"));
                let known = self.macros.keys().map(String::as_str);
                let directives = ["define", "include", "ifdef", "ifndef", "elsif", "endif", "timescale"];
                return Err(error.suggest(&name, known.chain(directives)).into());
            }
        }
        Ok(())
    }

    fn set(&mut self, change: impl FnOnce(&mut Settings)) {
        let mut settings = self.settings.last().map(|&(_, settings)| settings).unwrap_or_default();
        change(&mut settings);
        self.settings.push((self.map.output.text.len(), settings));
    }

    /// `` `line 7 "name" 0 `` says where the next line came from. Messages still point at the text that was read.
    fn line(&mut self, site: &Site) -> Result<()> {
        let text = self.expanded_line(site)?;
        let (number, rest) = text.split_once('"').unwrap_or_default();
        let (Ok(line), Some((path, _))) = (number.trim().parse(), rest.rsplit_once('"')) else {
            return Err(self.error(site, "expected a line number and a file name in quotes"));
        };
        let origin = self.map.outside_macros(site.origin);
        let next = self.map.locate(origin).line + 1;
        self.renumbered
            .insert((origin.file, origin.expansion), (next, Location { path: path.into(), line, column: 1 }));
        Ok(())
    }

    /// The place that `__FILE__` and `__LINE__` give.
    fn claimed_place(&self, origin: Origin) -> Location {
        let origin = self.map.outside_macros(origin);
        let place = self.map.locate(origin);
        match self.renumbered.get(&(origin.file, origin.expansion)) {
            Some((from, claimed)) => Location {
                line: claimed.line.saturating_add(place.line.saturating_sub(*from)),
                ..claimed.clone()
            },
            None => place,
        }
    }

    fn timescale(&mut self, site: &Site) -> Result<()> {
        fn read(text: &str) -> Option<(Timescale, usize)> {
            let (unit, rest) = literal::time_step(text)?;
            let (precision, rest) = literal::time_step(rest.trim_ascii_start().strip_prefix('/')?)?;
            (precision <= unit).then_some((Timescale { unit, precision }, text.len() - rest.len()))
        }
        let mut found = read(self.frame().rest());
        match found {
            Some((_, length)) => self.frame().at += length,
            None => found = read(&self.expanded_line(site)?),
        }
        let Some((timescale, _)) = found else {
            let error = self.error(site, "expected a unit and a precision, such as `1ns / 1ps`");
            return Err(error
                .help("each is 1, 10 or 100 of a unit, and the precision is not the larger")
                .into());
        };
        self.set(|settings| settings.timescale = Some(timescale));
        Ok(())
    }

    /// Takes the rest of the line, with its macros expanded.
    fn expanded_line(&mut self, site: &Site) -> Result<String> {
        let mut line = Traced::default();
        let frame = self.frame();
        frame.copy(frame.line_length(), &mut line);
        let (depth, start) = (self.stack.len(), self.map.output.text.len());
        // An empty frame below keeps a macro on the line from looking past it for arguments.
        self.stack.push(Frame { text: "".into(), segments: Vec::new(), at: 0, is_file: true });
        self.push_text(line, site)?;
        self.read_down_to(depth + 1)?;
        self.stack.truncate(depth);
        let expanded = self.map.output.text[start..].trim().to_owned();
        self.map.output.truncate(start);
        Ok(expanded)
    }

    fn push_text(&mut self, text: Traced, site: &Site) -> Result<()> {
        if self.stack.len() >= limits::MACRO_DEPTH {
            let message =
                format!("{} expands past the limit of {} nested macros", site.text, limits::MACRO_DEPTH);
            return Err(self.error(site, message).help("a macro cannot use itself").into());
        }
        self.charge(text.footprint(), site)?;
        self.stack.push(Frame { text: text.text.into(), segments: text.segments, at: 0, is_file: false });
        Ok(())
    }

    fn begin_expansion(&mut self, site: &Site, is_macro: bool) -> Result<u32> {
        if self.map.expansions.len() >= limits::EXPANSIONS {
            self.exhausted = true;
            let message =
                format!("the sources pass the limit of {} macro uses and includes", limits::EXPANSIONS);
            return Err(self.error(site, message));
        }
        self.map.expansions.push(Expansion { site: site.origin, length: site.text.len() as u32, is_macro });
        Ok(self.map.expansions.len() as u32 - 1)
    }

    fn charge(&mut self, bytes: usize, site: &Site) -> Result<()> {
        self.bytes_read += bytes;
        if self.bytes_read > limits::SOURCE_BYTES {
            self.exhausted = true;
            let megabytes = limits::SOURCE_BYTES >> 20;
            return Err(
                self.error(site, format!("macros and includes expand past the limit of {megabytes} MiB"))
            );
        }
        Ok(())
    }
}
