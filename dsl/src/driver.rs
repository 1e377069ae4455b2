//! From sources to trees: files are preprocessed in order, since macros carry over, and then parsed
//! in parallel. The result does not depend on the number of threads.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::ast::{Expr, File, ItemKind};
use crate::keywords::Dialect;
use crate::lexer::lex;
use crate::preprocess::{Files, Preprocessor, Settings};
use crate::syntax::{self, Rule};
use crate::tree::Builder;
use crate::{Diagnostic, Input, SourceMap, Sources, Span};

type Result<T> = std::result::Result<T, Box<Diagnostic>>;

/// Enough for the deepest tree within the limits. Only what is used is touched.
const PARSER_STACK_BYTES: usize = 128 << 20;
const MOST_THREADS: usize = 8;

/// The result of [`parse`]. If any diagnostic is an error, the files at fault are missing.
#[derive(Debug, Default)]
pub struct Parsed {
    pub files: Vec<File>,
    /// The values of [`Sources::overrides`].
    pub overrides: Vec<(String, Expr)>,
    pub source_map: SourceMap,
    pub diagnostics: Vec<Diagnostic>,
    /// The files that were included.
    pub includes: Vec<PathBuf>,
    /// The macros that are defined at the end, and the first one that was used while it was not.
    pub macros: BTreeSet<String>,
    pub undefined_macro: Option<String>,
}

impl Parsed {
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

/// Reads, preprocesses and parses the sources, reporting at most one syntax error for each file.
pub fn parse(sources: &Sources) -> Parsed {
    let mut driver = Driver {
        preprocessor: Preprocessor::new(sources),
        parsed: Parsed::default(),
        seen: FxHashSet::default(),
        pending: Vec::new(),
    };
    for (name, body) in &sources.defines {
        driver.preprocessor.predefine(name, body);
    }
    driver.read_inputs(&sources.inputs);
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let threads = threads.min(driver.pending.len()).clamp(1, MOST_THREADS);
    match rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(PARSER_STACK_BYTES).build() {
        Ok(pool) => {
            let mut searched = BTreeSet::new();
            while !driver.pending.is_empty() {
                driver.parse_pending(&pool);
                driver.read_libraries(&sources.library_dirs, &mut searched);
            }
            driver.parse_overrides(&sources.overrides, &pool);
        }
        Err(error) => driver.fail(format!("cannot start the parser's threads: {error}")),
    }
    let Preprocessor { map, files, macros, undefined_macro, .. } = driver.preprocessor;
    Parsed {
        includes: files.included.iter().map(|&file| map.files[file as usize].path.clone().into()).collect(),
        macros: macros.into_keys().collect(),
        undefined_macro,
        source_map: map,
        ..driver.parsed
    }
}

/// A preprocessed file.
struct Unit {
    path: String,
    range: Range<usize>,
    /// May use the words that SystemVerilog reserved as names.
    may_be_verilog: bool,
    library: bool,
}

struct Driver<'a> {
    preprocessor: Preprocessor<'a>,
    parsed: Parsed,
    /// A file that is listed twice is compiled once.
    seen: FxHashSet<u32>,
    pending: Vec<Unit>,
}

impl Driver<'_> {
    fn fail(&mut self, message: String) {
        self.parsed.diagnostics.push(Diagnostic::error(Span::default(), message));
    }

    fn read_inputs(&mut self, inputs: &[Input]) {
        // All folders are listed first, so that any file can include a header from any of them.
        let listings: Vec<_> = (inputs.iter())
            .map(|input| match input {
                Input::Path(path) => self.preprocessor.files.list(path),
                Input::Text { .. } => Ok(Vec::new()),
            })
            .collect();
        for (input, listing) in inputs.iter().zip(listings) {
            match (input, listing) {
                (Input::Text { name, .. }, _) if Files::is_header(name) => {}
                (Input::Text { name, text }, _) => {
                    let file = self.preprocessor.files.load_text(name, text, &mut self.preprocessor.map);
                    self.preprocess(file, false);
                }
                (Input::Path(path), Err(error)) => {
                    self.fail(format!("cannot read {}: {error}", path.display()))
                }
                (Input::Path(path), Ok(files)) if files.is_empty() => {
                    self.fail(format!("there is no .sv or .v file in {}", path.display()));
                }
                (Input::Path(_), Ok(files)) => files.iter().for_each(|file| self.read_file(file, false)),
            }
        }
    }

    fn read_file(&mut self, path: &Path, library: bool) {
        match self.preprocessor.files.load(path, &mut self.preprocessor.map) {
            Ok(file) => self.preprocess(file, library),
            Err(error) => self.fail(format!("cannot read {}: {error}", path.display())),
        }
    }

    fn preprocess(&mut self, file: u32, library: bool) {
        let preprocessor = &mut self.preprocessor;
        if preprocessor.exhausted || preprocessor.files.included.contains(&file) || !self.seen.insert(file) {
            return;
        }
        match preprocessor.run(file) {
            Ok(range) => {
                let path = preprocessor.map.files[file as usize].path.clone();
                let is_v = path.ends_with(".v");
                self.pending.push(Unit {
                    path,
                    range,
                    may_be_verilog: is_v || preprocessor.asked_for_verilog,
                    library,
                });
            }
            Err(error) => self.parsed.diagnostics.push(*error),
        }
    }

    fn parse_pending(&mut self, pool: &rayon::ThreadPool) {
        let Preprocessor { map, settings, .. } = &self.preprocessor;
        let units = std::mem::take(&mut self.pending);
        let results: Vec<_> = pool.install(|| {
            units.par_iter().with_max_len(1).map(|unit| parse_unit(unit, map, settings)).collect()
        });
        for result in results {
            match result {
                Ok(file) => self.parsed.files.push(file),
                Err(error) => self.parsed.diagnostics.push(*error),
            }
        }
    }

    /// Reads the files of the library folders that are named after something used but not declared.
    fn read_libraries(&mut self, dirs: &[PathBuf], searched: &mut BTreeSet<String>) {
        let files = &self.parsed.files;
        searched.extend(files.iter().flat_map(|file| &file.items).filter_map(|item| match &item.kind {
            ItemKind::Module(module) => Some(module.name.name.clone()),
            _ => None,
        }));
        let wanted =
            files.iter().flat_map(|file| &file.references).filter(|&name| searched.insert(name.clone()));
        let find = |name: &String| {
            let candidates = dirs
                .iter()
                .flat_map(|dir| ["sv", "v"].map(|extension| dir.join(format!("{name}.{extension}"))));
            candidates.into_iter().find(|path| path.is_file())
        };
        for path in wanted.filter_map(find).collect::<Vec<_>>() {
            self.read_file(&path, true);
        }
    }

    fn parse_overrides(&mut self, overrides: &[(String, String)], pool: &rayon::ThreadPool) {
        for (name, text) in overrides {
            let file = self.preprocessor.map.add_file(format!("-G{name}"), text);
            let range = self.preprocessor.run(file);
            let map = &self.preprocessor.map;
            let value = pool.install(|| {
                let tokens = lex(&map.output.text, range?, Dialect::SystemVerilog)?;
                let pairs = syntax::parse(Rule::lone_expression, &tokens)
                    .ok_or_else(|| syntax::explain(Rule::lone_expression, &tokens, map))?;
                Builder::new(&tokens, map, &[]).lone_expression(pairs)
            });
            match value {
                Ok(value) => self.parsed.overrides.push((name.clone(), value)),
                Err(error) => self.parsed.diagnostics.push(*error),
            }
        }
    }
}

fn parse_unit(unit: &Unit, map: &SourceMap, settings: &[(usize, Settings)]) -> Result<File> {
    let dialects =
        [Dialect::SystemVerilog].into_iter().chain(unit.may_be_verilog.then_some(Dialect::Verilog));
    let mut failed = Vec::new();
    for dialect in dialects {
        let tokens = lex(&map.output.text, unit.range.clone(), dialect)?;
        if let Some(pairs) = syntax::parse(Rule::file, &tokens) {
            return Builder::new(&tokens, map, settings).file(pairs, unit.path.clone(), unit.library);
        }
        failed.push(tokens);
    }
    // The reading that got further is the one that was meant.
    let errors = failed.iter().rev().map(|tokens| syntax::explain(Rule::file, tokens, map));
    Err(errors.max_by_key(|error| error.span).expect("one dialect is always tried").into())
}
