//! A directory to run the binary in.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_shiwake");

const RULES: &str = r#"{"name":"one","pattern":{"n":[1]}}
{"name":"small","pattern":{"n":[{"numeric":["<",3]}]},"targets":[{"to":"stdout:"}]}
{"name":"never","pattern":{"n":["x"]}}
"#;

pub(crate) struct Sandbox(TempDir);

#[derive(Debug, PartialEq)]
pub(crate) struct Run {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Sandbox {
    /// Holds `rules.jsonl`, whose rules `one`, `small` and `never` test the field `n`.
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap()).with("rules.jsonl", RULES).with("stdin", "")
    }

    /// Adds a file. The one named `stdin` is the standard input.
    pub(crate) fn with(self, name: &str, bytes: impl AsRef<[u8]>) -> Self {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
        self
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    /// `args` is split at spaces.
    pub(crate) fn command(&self, args: &str) -> Command {
        let mut command = Command::new(BINARY);
        let stdin = File::open(self.path().join("stdin")).unwrap();
        command.args(args.split(' ')).current_dir(self.path()).stdin(stdin);
        command
    }

    pub(crate) fn run(&self, args: &str) -> Run {
        Run::of(&mut self.command(args))
    }
}

impl Run {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            status: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// Standard output, of a run that had this status and wrote no message.
    #[track_caller]
    pub(crate) fn quiet(self, status: i32) -> String {
        assert_eq!((self.status, &*self.stderr), (status, ""), "{}", self.stdout);
        self.stdout
    }

    /// Standard error, of a run that could not start.
    #[track_caller]
    pub(crate) fn refusal(self) -> String {
        assert_eq!((self.status, &*self.stdout), (2, ""), "{}", self.stderr);
        self.stderr
    }
}
