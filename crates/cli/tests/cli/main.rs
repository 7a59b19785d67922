//! Drives the real `kerf` binary.

mod commands;
mod damage;
mod edge;
mod files;
mod input_cases;
mod killed;
mod language;
mod maintenance;
mod output;
mod parsers;

use std::fs;
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// 2026-03-04T05:06:07Z, in milliseconds.
const T: i64 = 1_772_600_767_000;

/// A working directory, with a repository at `repo` once something is ingested.
struct Sandbox(TempDir);

struct Outcome {
    status: i32,
    stdout: Vec<u8>,
    stderr: String,
}

impl Sandbox {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn with(logs: impl AsRef<[u8]>) -> Self {
        let sandbox = Self::new();
        sandbox.ingest(logs);
        sandbox
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kerf"));
        command.args(args).current_dir(self.0.path()).env_clear().env("TZ", "Asia/Tokyo");
        command
    }

    fn run(&self, args: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(args))
    }

    /// Ingests through standard input, and returns standard error.
    #[track_caller]
    fn ingest(&self, logs: impl AsRef<[u8]>) -> String {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(logs.as_ref()).and_then(|()| stdin.rewind()).unwrap();
        Outcome::of(self.command(&["ingest", "repo", "-"]).stdin(stdin)).success().stderr
    }

    #[track_caller]
    fn search(&self, query: &str, options: &[&str]) -> String {
        self.run(&[&["search", "repo", query], options].concat()).success().text()
    }

    #[track_caller]
    fn rows(&self, query: &str) -> Vec<Value> {
        let lines = self.search(query, &["-o", "json"]);
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    fn column(&self, query: &str, name: &str) -> Vec<Value> {
        self.rows(query).iter().map(|row| row[name].clone()).collect()
    }

    #[track_caller]
    fn count(&self, filter: &str) -> u64 {
        self.rows(&format!("{filter} | count()"))[0]["_count"].as_u64().unwrap()
    }

    /// The keys of the repository's segments.
    fn segments(&self) -> Vec<String> {
        let files = fs::read_dir(self.path("repo/objects")).unwrap();
        files.map(|file| format!("objects/{}", file.unwrap().file_name().display())).collect()
    }
}

impl Outcome {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        Self { status: output.status.code().expect(&stderr), stdout: output.stdout, stderr }
    }

    #[track_caller]
    fn success(self) -> Self {
        assert_eq!(self.status, 0, "{}", self.stderr);
        self
    }

    /// Asserts the exit status, that nothing was printed, and that the error has these words.
    #[track_caller]
    fn failure(self, status: i32, words: &[&str]) -> Self {
        assert_eq!((self.status, self.text()), (status, String::new()), "{}", self.stderr);
        assert!(words.iter().all(|word| self.stderr.contains(word)), "{words:?}: {}", self.stderr);
        self
    }

    fn text(&self) -> String {
        String::from_utf8(self.stdout.clone()).unwrap()
    }
}

fn gzip(text: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_ref()).and_then(|()| encoder.finish()).unwrap()
}

fn zstd(text: impl AsRef<[u8]>) -> Vec<u8> {
    zstd::encode_all(text.as_ref(), 3).unwrap()
}

/// One JSON event a second from `T` on, numbered in `n`.
fn numbered(numbers: std::ops::Range<i64>) -> String {
    let line = |n| format!(r#"{{"ts":{},"n":{n},"k":"v{}"}}"#, T + n * 1000, n % 3) + "\n";
    numbers.map(line).collect()
}
