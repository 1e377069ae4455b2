//! Described kernels: a grid, its resources and a short body. The library of them is `kernels.toml`.

mod body;
mod program;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde::de::IgnoredAny;

pub(crate) use self::program::{Layout, Program, mix};
use crate::{Error, Place, Result, place};

/// The most blocks in a grid.
pub const MAX_BLOCKS: u32 = 1 << 24;

/// Kernels by name.
pub type Kernels = BTreeMap<String, Kernel>;

/// A `[kernel.NAME]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Kernel {
    /// The table's name.
    #[serde(skip)]
    pub name: String,
    /// One line for listings.
    #[serde(default)]
    pub about: String,
    /// The size of the grid, unless `waves` gives it.
    pub blocks: Option<u32>,
    /// The size of the grid, in multiples of what the unchanged preset holds at once.
    pub waves: Option<f64>,
    /// Threads in a block.
    pub threads: u32,
    /// Registers for each thread.
    #[serde(default = "default_registers")]
    pub registers: u32,
    /// Bytes of shared memory for each block.
    #[serde(default)]
    pub shared: u32,
    /// Each block's outermost loops are longer or shorter by up to this fraction.
    #[serde(default)]
    pub spread: f64,
    /// What every warp runs.
    pub body: String,
    /// Where this was written.
    #[serde(skip)]
    pub place: Place,
}

fn default_registers() -> u32 {
    32
}

impl Kernel {
    /// A kernel of the library.
    pub fn named(name: &str) -> Result<Self> {
        find(library(), name)
    }

    /// The same kernel with a grid of `blocks`.
    pub fn with_blocks(self, blocks: u32) -> Self {
        Self { blocks: Some(blocks), waves: None, ..self }
    }

    /// The same kernel with a grid of `waves`.
    pub fn with_waves(self, waves: f64) -> Self {
        Self { blocks: None, waves: Some(waves), ..self }
    }

    pub(crate) fn check_grid(&self, place: &Place) -> Result<()> {
        match (self.blocks, self.waves) {
            (Some(blocks), None) => place.check("blocks", blocks, 1..=MAX_BLOCKS),
            (None, Some(waves)) => place.check("waves", waves, 0.001..=4096.0),
            _ => Err(place.refuse("give the size of the grid as either `blocks` or `waves`")),
        }
    }

    /// Checks all that does not depend on the GPU.
    pub(crate) fn check(&self) -> Result<()> {
        self.check_grid(&self.place)?;
        self.place.check("threads", self.threads, 1..=1024)?;
        self.place.check("registers", self.registers, 1..=255)?;
        self.place.check("spread", self.spread, 0.0..=1.0)?;
        let has_loop = self
            .statements()?
            .iter()
            .any(|line| matches!(line, body::Statement::Loop { count: Some(_), .. }));
        if self.spread > 0.0 && !has_loop {
            return Err(self
                .place
                .key("spread")
                .refuse("`spread` varies the counts of loops, but the body has no counted loop"));
        }
        Ok(())
    }

    fn statements(&self) -> Result<Vec<body::Statement>> {
        body::parse(&self.body, &self.place.key("body"))
    }
}

/// The text of the library.
pub const LIBRARY_TEXT: &str = include_str!("../kernels.toml");

/// The kernels that any scenario may name.
pub fn library() -> &'static Kernels {
    static LIBRARY: LazyLock<Kernels> = LazyLock::new(|| {
        let mut kernels = parse_file("kernels.toml", LIBRARY_TEXT).expect("the library is valid");
        // If one does not fit a user's GPU, the error belongs at the user's line.
        kernels.values_mut().for_each(|kernel| kernel.place = Place::default());
        kernels
    });
    &LIBRARY
}

/// Reads a file of `[kernel.NAME]` tables.
pub fn load_file(path: &std::path::Path) -> Result<Kernels> {
    parse_file(&path.to_string_lossy(), &place::read_text(path)?)
}

/// Parses a file of `[kernel.NAME]` tables. Errors call it `path`.
pub fn parse_file(path: &str, text: &str) -> Result<Kernels> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct KernelFile {
        #[serde(rename = "version")]
        _version: IgnoredAny,
        kernel: Kernels,
    }
    let (file, place): (KernelFile, Place) = place::parse(path, text)?;
    adopt(file.kernel, &place)
}

/// Names and checks the kernels that were read from `file`.
pub(crate) fn adopt(mut kernels: Kernels, file: &Place) -> Result<Kernels> {
    for (name, kernel) in &mut kernels {
        kernel.name = name.clone();
        kernel.place = file.key("kernel").key(name);
        kernel.check()?;
    }
    Ok(kernels)
}

pub(crate) fn find(kernels: &Kernels, name: &str) -> Result<Kernel> {
    kernels.get(name).cloned().ok_or_else(|| Error::unknown("kernel", name, kernels.keys()))
}
