//! One test for each `.sv` file in the folders beside this one, through the `warptick` command.
//! docs/testing.md gives the form of a case.

mod vcd_changes;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::{Arguments, Failed, Trial};

const ENGINES: [&str; 2] = ["jit", "reference"];

#[derive(Clone)]
struct Case {
    folder: &'static str,
    path: PathBuf,
    name: String,
}

struct Answer {
    stdout: String,
    stderr: String,
    /// Where the case ran, with the files that it wrote.
    scratch: tempfile::TempDir,
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).expect("a folder of cases");
    let mut paths: Vec<_> = entries.map(|entry| entry.expect("a file").path()).collect();
    paths.sort();
    paths
}

fn same(what: &str, found: &str, expected: &str) -> Result<(), Failed> {
    if found == expected {
        return Ok(());
    }
    Err(format!("{what} differs\n--- expected\n{expected}\n--- found\n{found}").into())
}

impl Case {
    fn companion(&self, extension: &str) -> Option<String> {
        fs::read_to_string(self.path.with_extension(extension)).ok()
    }

    /// Runs the case in a scratch folder with the files that share its name.
    fn run(&self, command: &[&str], exit_code: i32) -> Result<Answer, Failed> {
        let scratch = tempfile::tempdir()?;
        for file in files(self.path.parent().ok_or("no folder")?) {
            if file.file_stem() == self.path.file_stem() {
                fs::copy(&file, scratch.path().join(file.file_name().ok_or("no name")?))?;
            }
        }
        let output = Command::new(env!("CARGO_BIN_EXE_warptick"))
            .current_dir(&scratch)
            .env("NO_COLOR", "1")
            .args(command)
            .args([&format!("{}.sv", self.name), "--top", "tb"])
            .args(self.companion("args").unwrap_or_default().split_whitespace())
            .output()?;
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        if output.status.code() != Some(exit_code) {
            return Err(format!("{}, expected {exit_code}\n{stdout}{stderr}", output.status).into());
        }
        Ok(Answer { stdout, stderr, scratch })
    }

    fn passes(&self, engine: &str) -> Result<(), Failed> {
        let answer = self.run(&["run", "--engine", engine], 0)?;
        same("the output", &answer.stdout, &self.companion("out").ok_or("the case has no .out file")?)?;
        let Some(changes) = self.companion("changes") else { return Ok(()) };
        let vcd = fs::read(answer.scratch.path().join(format!("{}.vcd", self.name)))?;
        same("the waveform", &vcd_changes::settled(&vcd)?, &changes)
    }

    /// Checks the message against the case's first line, `// KIND: LINE WORD...`, and its snapshot.
    fn complains(&self, command: &[&str], exit_code: i32) -> Result<(), Failed> {
        let message = self.run(command, exit_code)?.stderr;
        let source = fs::read_to_string(&self.path)?;
        let mut header = source.lines().next().unwrap_or_default().split_whitespace().skip(2);
        let place = format!("{}.sv:{}:", self.name, header.next().ok_or("the first line names no line")?);
        if !message.contains(&place) {
            return Err(format!("the message does not point at {place}\n{message}").into());
        }
        let prose: String =
            message.replace(&self.name, "").lines().filter(|line| !line.contains('│')).collect();
        if let Some(word) = header.find(|word| !prose.contains(word)) {
            return Err(format!("the message does not say `{word}`\n{message}").into());
        }
        let settings = (self.folder, format!("{source}\n=== warptick says\n{message}"));
        insta::with_settings!({ snapshot_path => settings.0, prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::allow_duplicates!(insta::assert_snapshot!(self.name.clone(), settings.1));
        });
        Ok(())
    }

    fn trials(self) -> Vec<Trial> {
        let title = format!("{}::{}", self.folder, self.name);
        let on_engine = |engine| {
            let case = self.clone();
            Trial::test(format!("{title}::{engine}"), move || match case.folder {
                "pass" => case.passes(engine),
                _ => case.complains(&["run", "--engine", engine], 1),
            })
        };
        match self.folder {
            "refuse" => vec![Trial::test(title, move || self.complains(&["run"], 2))],
            "warn" => vec![Trial::test(title, move || self.complains(&["check"], 0))],
            _ => ENGINES.map(on_engine).into(),
        }
    }
}

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let cases = ["pass", "fail", "refuse", "warn"].into_iter().flat_map(|folder| {
        let sources =
            files(&root.join(folder)).into_iter().filter(|path| path.extension() == Some("sv".as_ref()));
        sources.map(move |path| Case {
            folder,
            name: path.file_stem().unwrap_or_default().to_string_lossy().into(),
            path,
        })
    });
    libtest_mimic::run(&Arguments::from_args(), cases.flat_map(Case::trials).collect()).exit();
}
