//! The command line.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use clap::{Args, Parser};
use kerf_engine::Tag;

use crate::output::Format;

/// Search logs in a folder, in S3 or at the edge
#[derive(Parser)]
#[command(name = "kerf", version, after_help = EXAMPLES)]
pub enum Command {
    /// Store log files in a repository, creating it if needed
    Ingest(Ingest),
    /// Run a query; events come newest first
    Search(Search),
    /// Write events out, oldest first and byte for byte
    Export(Export),
    /// Verify that every object is present and that its checksums hold
    Check(Repo),
    /// Show a repository's size, time range, queue, last maintenance and settings
    Info(Info),
    /// Change a repository's settings, creating it if needed
    #[command(after_help = SETTINGS)]
    Config(Config),
    /// Merge and recompress segments, apply retention, and delete what is no longer needed
    Compact(Compact),
    /// Make a copy of a Worker's repository, or a restored backup, a repository of its own
    Adopt(Repo),
}

const EXAMPLES: &str = "Examples:
  kerf ingest logs app.log
  kerf search logs 'level=ERROR | groupBy(service)' --start 1h
  kerf export s3://my-bucket/logs --start 1d
  KERF_TOKEN=... kerf search https://kerf.example.com/web 'timeout'";

const SETTINGS: &str = "Settings:
  retention=30d         Remove events this long after the later of their time and their arrival
  retention_size=500GB  Remove the oldest events while the repository is larger than this
  compression=high      Or fast, for quicker scans of larger segments
  batch_age=30s         How long events may wait in a Worker's queue

The value `off` or `default` puts a setting back. Retention is off by default.";

const REPO_HELP: &str =
    "A folder, s3://BUCKET/PREFIX with AWS_* variables, or http(s)://HOST/NAME with KERF_TOKEN";

#[derive(Args)]
pub struct Ingest {
    #[arg(help = REPO_HELP)]
    pub repo: PathBuf,
    /// Files and folders to read; `-` or nothing reads standard input
    #[arg(value_name = "FILE|DIR|-")]
    pub inputs: Vec<PathBuf>,
    /// Give every event the field #KEY; may be repeated
    #[arg(long = "tag", value_name = "KEY=VALUE")]
    pub tags: Vec<Tag>,
    #[command(flatten)]
    pub threads: Threads,
}

#[derive(Args)]
pub struct Search {
    #[arg(help = REPO_HELP)]
    pub repo: PathBuf,
    /// The query, such as 'status>=500 | top(url)'; '' matches everything
    pub query: String,
    /// How to print the results
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    pub output: Format,
    #[command(flatten)]
    pub scan: Scan,
}

#[derive(Args)]
pub struct Export {
    #[arg(help = REPO_HELP)]
    pub repo: PathBuf,
    /// Export only what this query gives
    pub query: Option<String>,
    /// How to print the events
    #[arg(short, long, value_name = "FORMAT", default_value = "raw")]
    pub output: Format,
    #[command(flatten)]
    pub scan: Scan,
}

#[derive(Args)]
pub struct Repo {
    #[arg(help = REPO_HELP)]
    pub repo: PathBuf,
}

#[derive(Args)]
pub struct Info {
    #[arg(help = REPO_HELP)]
    pub repo: PathBuf,
    /// How to print it
    #[arg(short, long, value_name = "FORMAT", default_value = "table", value_parser = ["table", "json"])]
    pub output: String,
}

#[derive(Args)]
pub struct Config {
    #[arg(help = REPO_HELP)]
    pub repo: PathBuf,
    /// The settings to change
    #[arg(value_name = "NAME=VALUE", required = true)]
    pub settings: Vec<String>,
}

#[derive(Args)]
pub struct Compact {
    #[arg(help = REPO_HELP)]
    pub repo: PathBuf,
    /// Leave fresh segments until there are enough to be worth a merge, as a Worker's cron does
    #[arg(long)]
    pub scheduled: bool,
}

/// What `search` and `export` share.
#[derive(Args)]
pub struct Scan {
    /// From this time: RFC 3339, a date, epoch milliseconds, or an age such as 15m or 7d
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    pub start: Option<String>,
    /// Up to, but not including, this time
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    pub end: Option<String>,
    /// Print at most this many rows
    #[arg(long, value_name = "N")]
    pub limit: Option<NonZeroU64>,
    /// See the repository as it was when an earlier search printed this with --stats
    #[arg(long)]
    pub snapshot: Option<String>,
    /// End standard error with the search's statistics, as one line of JSON
    #[arg(long)]
    pub stats: bool,
    /// Memory that a query on a folder or S3 may use for its groups and sorting
    #[arg(long, value_name = "MIB", default_value_t = 4096)]
    pub memory: u32,
    #[command(flatten)]
    pub threads: Threads,
}

#[derive(Args)]
pub struct Threads {
    /// Threads to work with on a folder or S3 [default: one a core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

impl Threads {
    /// Each thread holds a block in memory, and more than this only adds to that.
    const MAX: usize = 64;

    pub fn count(&self) -> usize {
        let chosen = self.threads.or_else(|| std::thread::available_parallelism().ok());
        chosen.map_or(1, NonZeroUsize::get).min(Self::MAX)
    }
}
