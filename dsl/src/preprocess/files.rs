//! Finding and reading source files. Each is read once, however often it is included.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::{Preprocessor, Result, Site};
use crate::{Input, SourceMap, Sources, limits};

pub(crate) struct Files<'a> {
    sources: &'a Sources,
    /// The folders below those given as inputs that hold headers.
    header_dirs: Vec<PathBuf>,
    /// By canonical path, or by the name of a text in memory.
    loaded: FxHashMap<PathBuf, u32>,
    /// The file that each name stands for, from each including file.
    includes: FxHashMap<(u32, String), u32>,
    pub included: BTreeSet<u32>,
}

fn has_extension(path: &Path, extensions: [&str; 2]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|wanted| found == *wanted))
}

/// Every file below a folder, in the order of their names, leaving out hidden ones and build caches.
fn files_below(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let wanted = |entry: &walkdir::DirEntry| {
        let is_cache = entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists();
        entry.depth() == 0 || !(is_cache || entry.file_name().as_encoded_bytes().starts_with(b"."))
    };
    let mut files = Vec::new();
    for entry in
        walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(wanted)
    {
        match entry {
            Ok(entry) if entry.file_type().is_file() => files.push(entry.into_path()),
            // A link that leads nowhere, or back up, hides no source.
            Err(error) if !error.path().is_some_and(Path::is_symlink) => return Err(error.into()),
            _ => {}
        }
    }
    Ok(files)
}

/// What a path stands for as an input.
pub struct Listing {
    /// The file itself, or the `.sv` and `.v` files below the folder.
    pub sources: Vec<PathBuf>,
    /// The folder, and those below it that hold `.svh` or `.vh` files.
    pub header_dirs: Vec<PathBuf>,
}

impl Listing {
    pub fn of(path: &Path) -> io::Result<Self> {
        if !path.is_dir() {
            return Ok(Self { sources: vec![path.into()], header_dirs: Vec::new() });
        }
        let mut sources = files_below(path)?;
        let headers = sources.iter().filter(|file| has_extension(file, ["svh", "vh"]));
        let dirs = [path].into_iter().chain(headers.filter_map(|header| header.parent()));
        let mut header_dirs: Vec<_> = dirs.map(PathBuf::from).collect();
        header_dirs.dedup();
        sources.retain(|file| has_extension(file, ["sv", "v"]));
        Ok(Self { sources, header_dirs })
    }
}

impl<'a> Files<'a> {
    pub fn new(sources: &'a Sources) -> Self {
        Self {
            sources,
            header_dirs: Vec::new(),
            loaded: FxHashMap::default(),
            includes: FxHashMap::default(),
            included: BTreeSet::new(),
        }
    }

    pub fn is_header(name: &str) -> bool {
        has_extension(Path::new(name), ["svh", "vh"])
    }

    /// The source files of an input. The headers below a folder can then be included by name.
    pub fn list(&mut self, path: &Path) -> io::Result<Vec<PathBuf>> {
        let listing = Listing::of(path)?;
        self.header_dirs.extend(listing.header_dirs);
        Ok(listing.sources)
    }

    pub fn load(&mut self, path: &Path, map: &mut SourceMap) -> io::Result<u32> {
        // A pipe, such as /dev/stdin, has no canonical path.
        let key = path.canonicalize().unwrap_or_else(|_| path.into());
        if let Some(&file) = self.loaded.get(&key) {
            return Ok(file);
        }
        let mut bytes = Vec::new();
        File::open(path)?.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() > limits::FILE_BYTES {
            return Err(io::Error::other(format!(
                "it is past the limit of {} MiB",
                limits::FILE_BYTES >> 20
            )));
        }
        let file = map.add_file(path.display().to_string(), &String::from_utf8_lossy(&bytes));
        self.loaded.insert(key, file);
        Ok(file)
    }

    pub fn load_text(&mut self, name: &str, text: &str, map: &mut SourceMap) -> u32 {
        *self.loaded.entry(name.into()).or_insert_with(|| map.add_file(name.into(), text))
    }

    /// Looks among the texts in memory, beside the including file, in the working folder, and then in
    /// the include and library folders.
    fn find_include(&mut self, name: &str, from: u32, map: &mut SourceMap) -> io::Result<u32> {
        let key = (from, name.to_owned());
        if let Some(&file) = self.includes.get(&key) {
            return Ok(file);
        }
        let Sources { inputs, include_dirs, library_dirs, .. } = self.sources;
        let in_memory = inputs.iter().find_map(|input| match input {
            Input::Text { name: path, text } if Path::new(path).ends_with(name) => Some((path, text)),
            _ => None,
        });
        let file = if let Some((path, text)) = in_memory {
            self.load_text(path, text, map)
        } else {
            let beside = Path::new(&map.files[from as usize].path).parent().unwrap_or(Path::new(""));
            let listed =
                include_dirs.iter().chain(library_dirs).chain(&self.header_dirs).map(PathBuf::as_path);
            let candidates = [beside, Path::new("")].into_iter().chain(listed);
            let path = candidates
                .map(|dir| dir.join(name))
                .find(|path| path.exists() && !path.is_dir())
                .ok_or(io::ErrorKind::NotFound)?;
            self.load(&path, map)?
        };
        self.includes.insert(key, file);
        self.included.insert(file);
        Ok(file)
    }
}

/// The name between quotes or angle brackets at the start of the text.
fn file_name(text: &str) -> Option<&str> {
    let closer = match text.bytes().next()? {
        b'"' => '"',
        b'<' => '>',
        _ => return None,
    };
    let end = 1 + text[1..].find([closer, '\n'])?;
    text[end..].starts_with(closer).then(|| &text[1..end]).filter(|name| !name.is_empty())
}

impl Preprocessor<'_> {
    pub(super) fn include(&mut self, site: &Site) -> Result<()> {
        self.frame().skip_blanks(false);
        let mut name = file_name(self.frame().rest()).map(String::from);
        match &name {
            Some(name) => self.frame().at += name.len() + 2,
            None => name = file_name(&self.expanded_line(site)?).map(String::from),
        }
        let Some(name) = name else {
            return Err(self.error(site, "expected a file's name in quotes after `include"));
        };
        if self.stack.iter().filter(|frame| frame.is_file).count() > limits::INCLUDE_DEPTH {
            let message = format!("includes nest past the limit of {} files", limits::INCLUDE_DEPTH);
            let help = format!("if \"{name}\" includes itself, guard it with `ifndef and `define");
            return Err(self.error(site, message).help(help).into());
        }
        let from = self.map.outside_macros(site.origin).file;
        match self.files.find_include(&name, from, &mut self.map) {
            Ok(file) => {
                let expansion = self.begin_expansion(site, false)?;
                self.push_file(file, Some(expansion));
                self.charge(0, site)
            }
            Err(_) if name == "uvm_macros.svh" => Err(self.error(site, "UVM is not supported")),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let error = self.error(site, format!("cannot find the include file \"{name}\""));
                Err(error.help("name its folder with -I DIR or +incdir+DIR").into())
            }
            Err(error) => Err(self.error(site, format!("cannot include \"{name}\": {error}"))),
        }
    }
}
