//! Runs the program in a folder of its own.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::UNIX_EPOCH;

use ctxscope_fixtures::{TempDir, folder_with, session_files};
use regex_lite::Regex;
use serde_json::Value;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_ctxscope");

pub struct Folder(TempDir);

pub struct Ended {
    /// None after a signal.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn with(files: impl IntoIterator<Item = (impl AsRef<Path>, impl AsRef<[u8]>)>) -> Self {
        let files: Vec<_> = files.into_iter().collect();
        let folder = folder_with(files.iter().map(|(name, content)| (name, content)));
        // Runs that are otherwise equal are listed by their files' times.
        for (name, _) in &files {
            let file = fs::File::options().write(true).open(folder.path().join(name)).unwrap();
            file.set_modified(UNIX_EPOCH).unwrap();
        }
        Self(folder)
    }

    pub fn empty() -> Self {
        Self::with([("", ""); 0])
    }

    /// `session.jsonl` and its sub-agent.
    pub fn with_session() -> Self {
        Self::with(session_files())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl ToString) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content.to_string()).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// To be run here, whatever the terminal that the tests were started from.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0).env("XDG_CACHE_HOME", self.path("cache")).env("NO_PROXY", "127.0.0.1");
        command.env("NO_COLOR", "1").env_remove("CLICOLOR_FORCE").env_remove("HF_TOKEN");
        command.stdin(Stdio::null());
        command
    }

    /// `line` is split at spaces, but for those within single quotes.
    pub fn ctxscope(&self, line: &str) -> Command {
        let mut command = self.command(PROGRAM);
        for (index, part) in line.split('\'').enumerate() {
            let is_quoted = index % 2 == 1;
            if is_quoted {
                command.arg(part)
            } else {
                command.args(part.split_whitespace())
            };
        }
        command
    }

    pub fn run(&self, line: &str) -> Ended {
        self.ctxscope(line).output().unwrap().into()
    }

    pub fn pipe(&self, input: impl ToString, line: &str) -> Ended {
        let mut command = self.ctxscope(line);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // A program that refuses its arguments reads nothing.
        let _ = child.stdin.take().unwrap().write_all(input.to_string().as_bytes());
        child.wait_with_output().unwrap().into()
    }
}

/// Runs the program on its standard input alone.
pub fn pipe(input: impl ToString, line: &str) -> Ended {
    Folder::empty().pipe(input, line)
}

pub fn run(line: &str) -> Ended {
    Folder::empty().run(line)
}

impl From<Output> for Ended {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Ended {
    /// What a run that succeeded printed.
    #[track_caller]
    pub fn text(self) -> String {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    /// It exited with 2, printed nothing, and said why.
    #[track_caller]
    pub fn assert_refused(&self, pattern: &str) {
        assert_eq!((self.status, &*self.stdout), (Some(2), ""), "{}", self.stderr);
        assert_matches(&self.stderr, pattern);
    }
}

pub fn matches(text: &str, pattern: &str) -> bool {
    Regex::new(pattern).unwrap().is_match(text)
}

#[track_caller]
pub fn assert_matches(text: &str, pattern: &str) {
    assert!(matches(text, pattern), "/{pattern}/ is not in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, pattern: &str) {
    assert!(!matches(text, pattern), "/{pattern}/ is in:\n{text}");
}

/// One field of each item.
pub fn column(list: &Value, field: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}
