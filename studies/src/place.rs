//! Versioned TOML files, and places in them.
//!
//! Values are plain data with no spans. A [`Place`] is a path of keys, looked up in the text only when an error needs it.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};

use crate::{Error, Result};

/// The version of the scenario, kernel, sweep and result formats.
pub const FORMAT_VERSION: u32 = 1;

const MAX_FILE_BYTES: u64 = 16 << 20;

#[derive(Debug)]
pub(crate) struct TextFile {
    pub path: String,
    pub text: String,
}

/// Where a value was written. The default is nowhere: a value built in code or given on the command line.
#[derive(Clone, Debug, Default)]
pub struct Place {
    source: Option<Arc<TextFile>>,
    keys: Vec<String>,
    /// Values below this one that were given somewhere else, by their keys.
    overrides: Vec<(Vec<String>, Place)>,
}

impl Place {
    /// The place of a member of this table or array.
    pub fn key(&self, key: impl ToString) -> Self {
        let mut place = self.clone();
        place.keys.push(key.to_string());
        self.overrides.iter().rfind(|(keys, _)| *keys == place.keys).map_or(place, |(_, other)| other.clone())
    }

    /// Records that the value at `keys` below this one has been replaced by one from `other`.
    pub fn overridden(&mut self, keys: &[&str], other: Self) {
        let below = keys.iter().map(|&key| key.to_owned());
        self.overrides.push((self.keys.iter().cloned().chain(below).collect(), other));
    }

    /// This place if it is in a file, or else `other`.
    pub(crate) fn or(self, other: &Self) -> Self {
        if self.source.is_some() { self } else { other.clone() }
    }

    /// Refuses the value here; if it was left out, points at the table that lacks it.
    pub fn refuse(&self, message: impl std::fmt::Display) -> Error {
        self.locate(Error::refused(message))
    }

    /// Attaches this place to an error.
    pub fn locate(&self, error: Error) -> Error {
        match &self.source {
            Some(source) => error.at(source, self.span(&source.text)),
            None => error,
        }
    }

    /// Attaches the place of line `index` of the string here, whose value is `text`.
    pub(crate) fn locate_line(&self, error: Error, text: &str, index: usize) -> Error {
        let Some(source) = &self.source else {
            return Error::refused(format!("line {} of the body: {}", index + 1, error.with_help()));
        };
        let whole = self.span(&source.text);
        let mut found = whole.start..whole.start;
        for line in text.lines().take(index + 1).map(str::trim) {
            let Some(offset) = source.text[found.end..whole.end].find(line) else {
                return error.at(source, whole);
            };
            found = found.end + offset..found.end + offset + line.len();
        }
        error.at(source, found)
    }

    /// Fails unless `value` lies in `range`.
    pub(crate) fn check<T>(&self, key: &str, value: T, range: std::ops::RangeInclusive<T>) -> Result<()>
    where
        T: PartialOrd + std::fmt::Display,
    {
        if range.contains(&value) {
            return Ok(());
        }
        Err(self.key(key).refuse(format!(
            "`{key}` is {value}, but must be from {} to {}",
            range.start(),
            range.end()
        )))
    }

    /// A path written in this file, which is relative to the file's folder.
    pub(crate) fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        let folder = self.source.as_ref().and_then(|source| Path::new(&source.path).parent());
        folder.unwrap_or(Path::new("")).join(path)
    }

    fn span(&self, text: &str) -> Range<usize> {
        let Ok(root) = DeTable::parse(text) else { return 0..0 };
        let root = DeValue::Table(root.into_inner());
        let (mut value, mut span) = (&root, 0..0);
        for key in &self.keys {
            let by_index = || value.get(key.parse::<usize>().ok()?);
            let Some(member) = value.get(key.as_str()).or_else(by_index) else { break };
            (value, span) = (member.get_ref(), member.span());
        }
        span
    }
}

/// Reads a small text file. Bytes that are not UTF-8, as in an old comment, become replacement characters.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    text_of(path, File::open(path))
}

/// The same, for `path` as it has been opened.
pub(crate) fn text_of(path: &Path, opened: std::io::Result<impl Read>) -> Result<String> {
    let mut bytes = Vec::new();
    let read = opened.and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(Error::file("read", path))? as u64 > MAX_FILE_BYTES {
        return Err(Error::refused(format!("{} is larger than the limit of 16 MiB", path.display())));
    }
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}

/// Parses `text`, the contents of the file `name`, once its `version` is known to be ours.
pub(crate) fn parse<T: DeserializeOwned>(name: &str, text: &str) -> Result<(T, Place)> {
    #[derive(Deserialize)]
    struct Versioned {
        version: Option<u32>,
    }

    let source = Arc::new(TextFile { path: name.to_owned(), text: text.replace("\r\n", "\n") });
    let text = &source.text;
    let place = Place { source: Some(source.clone()), ..Place::default() };
    let explain = |error: toml::de::Error| explain(error.message()).at(&source, error.span().unwrap_or(0..0));
    match toml::from_str::<Versioned>(text).map_err(explain)?.version {
        Some(FORMAT_VERSION) => Ok((toml::from_str(text).map_err(explain)?, place)),
        Some(other) => Err(place.key("version").refuse(format!(
            "this file has format version {other}, but this warptick reads version {FORMAT_VERSION}"
        ))),
        None => Err(place
            .refuse("the file has no format version")
            .help(format!("start it with `version = {FORMAT_VERSION}`"))),
    }
}

/// Turns serde's "unknown field `a`, expected one of `b`, `c`" into a suggestion.
fn explain(message: &str) -> Error {
    let mut quoted = message.split('`').skip(1).step_by(2);
    match quoted.next() {
        Some(key) if message.starts_with("unknown field") => Error::unknown("key", key, quoted),
        _ => Error::refused(message),
    }
}
