//! Runs the program in a folder of its own.

use std::fs;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::tiny_model::Files;

pub const KEY: &str = "sk-test-0123456789abcdef";

pub struct Folder {
    root: TempDir,
    /// The address that `HF_ENDPOINT` is set to.
    pub hub: Option<String>,
}

pub struct Ended {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        Self { root: TempDir::new().unwrap(), hub: None }
    }

    /// The model is in `./model`.
    pub fn with_model(files: &Files) -> Self {
        let folder = Self::new();
        fs::create_dir(folder.root.path().join("model")).unwrap();
        for (name, bytes) in files {
            folder.write(&format!("model/{name}"), bytes);
        }
        folder
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.root.path().join(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.root.path().join(name)).unwrap()
    }

    pub fn recall(&self, arguments: &[&str]) -> Ended {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ctxscope"));
        command.arg("recall").args(arguments).current_dir(&self.root);
        command.env("CTXSCOPE_API_KEY", KEY).env("XDG_CACHE_HOME", self.root.path()).env_remove("HF_TOKEN");
        command.envs(self.hub.iter().map(|url| ("HF_ENDPOINT", url)));
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ended { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Ended {
    /// What `--json` printed.
    #[track_caller]
    pub fn trials(&self) -> Vec<Value> {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// One field of each trial.
    #[track_caller]
    pub fn column(&self, name: &str) -> Vec<Value> {
        self.trials().iter().map(|trial| trial[name].clone()).collect()
    }

    #[track_caller]
    pub fn assert_refused(&self, reason: &str) {
        assert_eq!(self.status, Some(2), "{}", self.stderr);
        assert!(self.stderr.contains(reason), "{reason} is not in: {}", self.stderr);
    }
}
