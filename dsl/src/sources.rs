//! What to read: the user's files, folders, texts in memory, and the preprocessor's settings.

use std::borrow::Cow;
use std::path::PathBuf;

/// The inputs of one compilation. Macros carry over from each input to the next.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub inputs: Vec<Input>,
    pub include_dirs: Vec<PathBuf>,
    /// Each macro's name and body.
    pub defines: Vec<(String, String)>,
    /// Searched for `NAME.sv` or `NAME.v` when no input declares a module or package `NAME`.
    pub library_dirs: Vec<PathBuf>,
    /// Parameters of the top module: each name, and an expression for its value.
    pub overrides: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
pub enum Input {
    /// A file, or every `.sv` and `.v` file below a folder, in the order of their names.
    Path(PathBuf),
    /// A text that can also be included by its name. One named `.svh` or `.vh` is only included.
    Text { name: String, text: Cow<'static, str> },
}

impl Sources {
    pub fn add_path(&mut self, path: impl Into<PathBuf>) -> &mut Self {
        self.inputs.push(Input::Path(path.into()));
        self
    }

    pub fn add_text(&mut self, name: impl Into<String>, text: impl Into<Cow<'static, str>>) -> &mut Self {
        self.inputs.push(Input::Text { name: name.into(), text: text.into() });
        self
    }

    pub fn add_include_dir(&mut self, dir: impl Into<PathBuf>) -> &mut Self {
        self.include_dirs.push(dir.into());
        self
    }

    pub fn add_library_dir(&mut self, dir: impl Into<PathBuf>) -> &mut Self {
        self.library_dirs.push(dir.into());
        self
    }

    pub fn define(&mut self, name: impl Into<String>, body: impl Into<String>) -> &mut Self {
        self.defines.push((name.into(), body.into()));
        self
    }
}
