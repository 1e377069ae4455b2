//! The GPU's RTL and its testbenches as text: built into the program, or read from a user's copy.
//!
//! Files are named from the top of the project, as in `hw/sm/sm.sv` or `testbenches/lib/tb_pkg.sv`.

mod policies;
mod presets;
mod walk;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub use presets::Parameters;

const EMBEDDED: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/files.rs"));
const TESTBENCHES: &str = "testbenches";
const FILE_LIST: &str = "hw/files.f";
const PRESETS: &str = "hw/pkg/preset_pkg.sv";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("{} is no copy of the RTL: it has no {PRESETS}; `warptick init` makes one", .0.display())]
    NotACopy(PathBuf),
    #[error("there is no preset `{name}`; the presets are {}", known.join(", "))]
    UnknownPreset { name: String, known: Vec<String> },
    #[error("{PRESETS} has no parameter `{name}`")]
    UnknownParameter { name: String },
    #[error("`{name}` is {value}, but a parameter is from 0 to {}", i32::MAX)]
    OutOfRange { name: String, value: i64 },
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |source| Error::Io { path: path.to_owned(), source }
}

/// A whole set of sources. Equal sets hash alike, wherever they came from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rtl {
    files: BTreeMap<String, Cow<'static, str>>,
}

impl Rtl {
    pub fn embedded() -> Self {
        Rtl { files: EMBEDDED.iter().map(|&(name, text)| (name.to_owned(), text.into())).collect() }
    }

    /// Reads a copy, given either its `hw` folder or the folder above that. If the copy has no
    /// `testbenches/host` beside it, the embedded testbenches serve.
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let folder = folder.canonicalize().map_err(at(folder))?;
        let hw = if folder.join(PRESETS).is_file() { folder.join("hw") } else { folder.clone() };
        let mut found = walk::sources(&hw, "hw").map_err(at(&hw))?;
        if !found.iter().any(|(name, _)| name == PRESETS) {
            return Err(Error::NotACopy(folder));
        }

        let mut rtl = Rtl::embedded();
        let testbenches = hw.with_file_name(TESTBENCHES);
        if testbenches.join("host").is_dir() {
            found.extend(walk::sources(&testbenches, TESTBENCHES).map_err(at(&testbenches))?);
            rtl.files.clear();
        }
        rtl.files.retain(|name, _| name.starts_with(TESTBENCHES));
        for (name, path) in found {
            let bytes = fs::read(&path).map_err(at(&path))?;
            rtl.set(name, String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned());
        }
        rtl.register_policies();
        Ok(rtl)
    }

    /// Every file's name and text, in the order of their names.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files.iter().map(|(name, text)| (name.as_str(), text.as_ref()))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.files.get(name).map(Cow::as_ref)
    }

    pub fn set(&mut self, name: impl Into<String>, text: impl Into<Cow<'static, str>>) {
        self.files.insert(name.into(), text.into());
    }

    /// The sources under `hw/` in an order that any simulator accepts: those of `hw/files.f`, then
    /// any that it leaves out, such as a user's new policy.
    pub fn design_files(&self) -> Vec<(&str, &str)> {
        let listed: Vec<_> = self.get(FILE_LIST).unwrap_or_default().lines().map(str::trim).collect();
        let mut files: Vec<_> =
            self.files().filter(|(name, _)| name.starts_with("hw/") && !name.ends_with(".f")).collect();
        files.sort_by_key(|(name, _)| {
            listed.iter().position(|line| name.strip_prefix("hw/") == Some(line)).unwrap_or(usize::MAX)
        });
        files
    }

    pub fn presets(&self) -> Vec<String> {
        presets::names(self.table())
    }

    pub fn parameters(&self, preset: &str) -> Result<Parameters, Error> {
        presets::parameters(self.table(), preset)
    }

    /// A copy that is `preset`, with `overrides`, without any flag to the simulator.
    pub fn configure(&self, preset: &str, overrides: &Parameters) -> Result<Self, Error> {
        let mut rtl = self.clone();
        rtl.set(PRESETS, presets::configure(self.table(), preset, overrides)?);
        Ok(rtl)
    }

    /// Writes every file below `folder`, and fails rather than replace one.
    pub fn write(&self, folder: &Path) -> Result<(), Error> {
        if let Some(taken) = self.files.keys().map(|name| folder.join(name)).find(|path| path.exists()) {
            return Err(at(&taken)(io::ErrorKind::AlreadyExists.into()));
        }
        for (name, text) in self.files() {
            let path = folder.join(name);
            let parent = path.parent().unwrap_or(folder);
            fs::create_dir_all(parent).map_err(at(parent))?;
            fs::write(&path, text).map_err(at(&path))?;
        }
        Ok(())
    }

    fn table(&self) -> &str {
        self.get(PRESETS).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_written_copy_reads_back_from_either_folder_and_is_never_overwritten() {
        let (folder, rtl) = (tempfile::tempdir().unwrap(), Rtl::embedded());
        assert!(matches!(Rtl::read(folder.path()), Err(Error::NotACopy(_))));
        rtl.write(folder.path()).unwrap();
        assert!(Rtl::read(folder.path()).unwrap() == rtl);
        assert!(matches!(rtl.write(folder.path()), Err(Error::Io { .. })));

        fs::remove_dir_all(folder.path().join("testbenches/host")).unwrap();
        assert!(Rtl::read(&folder.path().join("hw")).unwrap() == rtl);
    }

    #[test]
    fn the_file_list_names_every_source_and_new_ones_come_last() {
        let mut rtl = Rtl::embedded();
        rtl.set("hw/a_new_policy.sv", "");
        let listed = rtl.get(FILE_LIST).unwrap().lines().filter(|line| line.ends_with(".sv"));
        let expected: Vec<_> = listed.chain(["a_new_policy.sv"]).map(|line| format!("hw/{line}")).collect();
        let found: Vec<_> = rtl
            .design_files()
            .into_iter()
            .map(|(name, _)| name)
            .filter(|name| name.ends_with(".sv"))
            .collect();
        assert_eq!(found, expected);
    }

    #[test]
    fn the_presets_have_their_sizes() {
        let rtl = Rtl::embedded();
        let sizes: Vec<_> = rtl
            .presets()
            .iter()
            .map(|preset| (preset.clone(), rtl.parameters(preset).unwrap()["num_sms"]))
            .collect();
        assert_eq!(
            sizes,
            [("tiny", 4), ("k20", 13), ("pascal", 28), ("volta", 80)]
                .map(|(name, sms)| (name.to_owned(), sms))
        );
    }
}
