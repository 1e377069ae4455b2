//! The `warptick` command, run on small projects in scratch folders.

mod designs;
mod gpu;
mod language_page;
mod limits;
mod package;
mod run;
mod sources;
mod sweep;
mod test;
mod tutorial;
mod waves;

use std::fs;
use std::process::Command;

struct Project(tempfile::TempDir);

#[derive(Debug)]
struct Answer {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Self(folder)
    }

    /// The command with these arguments, which are split as a shell would.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_warptick"));
        command.current_dir(&self.0).env("NO_COLOR", "1").env("PROJECT", self.0.path());
        command.args(shell_words::split(arguments).unwrap());
        command
    }

    fn warptick(&self, arguments: &str) -> Answer {
        Answer::of(&mut self.command(arguments))
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

impl Answer {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        Self { code: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    fn prints(self, stdout: &str) -> Self {
        assert_eq!(self.stdout, stdout, "{}", self.stderr);
        self
    }

    /// On either stream.
    #[track_caller]
    fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }
}
