//! The command line.

use std::collections::BTreeMap;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use kerf_catalog::Host;
use kerf_engine::{Asked, SearchRequest, Tag};

use crate::failure::{Failure, Result};
use crate::host::SystemHost;
use crate::output::Format;

/// Search logs in a folder, in S3 or at the edge
#[derive(Parser)]
#[command(name = "kerf", version, after_help = EXAMPLES, defer = true)]
pub enum Command {
    /// Store log files in a repository, creating it if needed
    Ingest(Ingest),
    /// Run a query; events come newest first
    Search(Search),
    /// Write events out, oldest first and byte for byte
    Export(Export),
    /// Show how a query would run and what it would meet, without scanning
    Explain(Explain),
    /// List the fields of the events, with counts, ranges and top values
    Fields(Fields),
    /// Keep the lookup files that `match` and `readFile` use
    #[command(subcommand)]
    Files(Files),
    /// Keep the saved queries that `$name()` calls
    #[command(subcommand)]
    Queries(Queries),
    /// Keep and try the queries that `--parser` runs on events as they come in
    #[command(subcommand)]
    Parsers(Parsers),
    /// Issue, list and revoke the tokens with which shippers send to a Worker
    #[command(subcommand)]
    Tokens(crate::tokens::Tokens),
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

/// What a query on a folder or S3 may use, unless `--memory` says otherwise.
pub const MEMORY_MIB: u32 = 4096;

const EXAMPLES: &str = "Examples:
  kerf ingest logs app.log
  kerf search logs 'level=ERROR | groupBy(service)' --start 1h
  kerf search app.log.gz 'status>=500 | top(url)'
  kerf export s3://my-bucket/logs --start 1d
  KERF_TOKEN=... kerf search https://kerf.example.com/web 'timeout'";

const SETTINGS: &str = "Settings:
  retention=30d         Remove events this long after the later of their time and their arrival
  retention_size=500GB  Remove the oldest events while the repository is larger than this
  compression=high      Or fast, for quicker scans of larger segments
  batch_age=30s         How long events may wait in a Worker's queue
  max_groups=50000      A Worker refuses a groupBy with more groups, unless it has limit=max
  timezone=UTC          The zone of times that say none, from now on

The value `default` puts a setting back. Retention is `off` by default.";

const REPO_HELP: &str =
    "A folder, s3://BUCKET/PREFIX with AWS_* variables, or http(s)://HOST/NAME with KERF_TOKEN";

const REPOS_HELP: &str = "A folder, s3://BUCKET/PREFIX or http(s)://HOST/NAME, whose last part may name several (a,b or web-*); or a log file";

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
    /// Take each file whole, even if the repository has taken it before
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub threads: Threads,
}

/// How log text is read.
#[derive(Args, Default)]
pub struct Reading {
    /// json, logfmt, accesslog, syslog, cri, docker, csv, tsv, text, or one of the repository's [default: by the content]
    #[arg(long, value_name = "NAME")]
    parser: Option<String>,
    /// The zone of times that say none, such as Europe/Berlin or +05:30 [default: the repository's, or UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    timezone: Option<String>,
    /// How to read a date such as 03/04/2026: dmy, mdy or ymd [default: as the file's other dates show]
    #[arg(long, value_name = "ORDER")]
    date_order: Option<String>,
}

impl Reading {
    pub fn is_given(&self) -> bool {
        self.parser.is_some() || self.timezone.is_some() || self.date_order.is_some()
    }

    pub fn asked(&self) -> Result<Asked> {
        let asked = Asked {
            parser: self.parser.clone(),
            timezone: self.timezone.clone(),
            date_order: self.date_order.clone(),
            is_no_table: false,
        };
        asked.framing_rules().map(|_| asked).map_err(|error| Failure::Usage(error.to_string()))
    }
}

#[derive(Args)]
pub struct Search {
    #[arg(help = REPOS_HELP)]
    pub repo: PathBuf,
    /// The query, such as 'status>=500 | top(url)'; '' matches everything, and - reads it from standard input
    pub query: String,
    /// How to print the results
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    pub output: Format,
    #[command(flatten)]
    pub scan: Scan,
}

#[derive(Args)]
pub struct Export {
    #[arg(help = REPOS_HELP)]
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
    #[command(flatten)]
    pub output: Report,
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

#[derive(Args)]
#[command(override_usage = "kerf explain [OPTIONS] [REPO] <QUERY>")]
pub struct Explain {
    #[arg(value_name = "REPO", help = REPOS_HELP)]
    pub repo_or_query: PathBuf,
    /// The query. Without a repository, only its plan is shown
    pub query: Option<String>,
    /// Only check that Kerf could run it, given its parameters, saved queries and lookup files
    #[arg(long)]
    pub parse_only: bool,
    #[command(flatten)]
    pub range: Range,
    #[command(flatten)]
    pub params: Params,
    #[command(flatten)]
    pub output: Report,
}

#[derive(Args)]
pub struct Fields {
    #[arg(help = REPOS_HELP)]
    pub repo: PathBuf,
    #[command(flatten)]
    pub range: Range,
    /// List at most this many fields, the commonest first
    #[arg(long, value_name = "N")]
    pub limit: Option<NonZeroU64>,
    #[command(flatten)]
    pub output: Report,
    #[command(flatten, next_help_heading = "For a log file")]
    pub reading: Reading,
}

#[derive(Subcommand)]
pub enum Files {
    /// Store a CSV file with a header row, in place of any of that name
    Put {
        #[arg(help = REPO_HELP)]
        repo: PathBuf,
        /// The file to read
        file: PathBuf,
        /// What queries call it [default: the file's name]
        #[arg(long)]
        name: Option<String>,
    },
    #[command(flatten)]
    Other(AssetCommand),
}

#[derive(Subcommand)]
pub enum Queries {
    /// Save a query, in place of any of that name
    Put {
        #[arg(help = REPO_HELP)]
        repo: PathBuf,
        /// What other queries call it, without the $
        name: String,
        /// The query; - reads it from standard input
        query: String,
    },
    #[command(flatten)]
    Other(AssetCommand),
}

#[derive(Subcommand)]
pub enum Parsers {
    /// Store a query as a parser, in place of any of that name
    Put {
        #[arg(help = REPO_HELP)]
        repo: PathBuf,
        /// What --parser calls it, and its events' #type
        name: String,
        /// The query; - reads it from standard input
        query: String,
    },
    /// Show the events that sample lines would become, and store nothing
    Test(ParserTest),
    #[command(flatten)]
    Other(AssetCommand),
}

#[derive(Args)]
pub struct ParserTest {
    #[arg(help = REPO_HELP)]
    pub repo: PathBuf,
    /// The lines, of which the first 256 KiB are read; `-` or nothing reads standard input
    #[arg(value_name = "FILE|-")]
    pub file: Option<PathBuf>,
    /// Try this query, which need not be stored
    #[arg(long, conflicts_with = "parser")]
    pub query: Option<String>,
    #[command(flatten)]
    pub reading: Reading,
    /// How to print the events
    #[arg(short, long, value_name = "FORMAT", default_value = "json")]
    pub output: Format,
}

#[derive(Subcommand)]
pub enum AssetCommand {
    /// List them
    List {
        #[arg(help = REPO_HELP)]
        repo: PathBuf,
    },
    /// Print one, as it was stored
    Get {
        #[arg(help = REPO_HELP)]
        repo: PathBuf,
        name: String,
    },
    /// Remove one
    Delete {
        #[arg(help = REPO_HELP)]
        repo: PathBuf,
        name: String,
    },
}

#[derive(Args)]
pub struct Report {
    /// How to print it
    #[arg(short, long, value_name = "FORMAT", default_value = "table", value_parser = ["table", "json"])]
    output: String,
}

impl Report {
    pub fn is_json(&self) -> bool {
        self.output == "json"
    }
}

#[derive(Args)]
pub struct Range {
    /// From this time: RFC 3339, a date, epoch milliseconds, or an age such as 15m or 7d
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    start: Option<String>,
    /// Up to, but not including, this time
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    end: Option<String>,
}

impl Range {
    /// A request for it. Ages are settled here, once, so that every page from the edge covers the same range.
    pub fn request(&self) -> Result<SearchRequest> {
        let now = SystemHost.now();
        let time = |option: &str, text: &Option<String>| {
            let parsed = text.as_ref().map(|text| kerf_query::parse_time(text, now)).transpose();
            parsed.map_err(|error| Failure::Usage(format!("{option}: {error}")))
        };
        let (start, end) = (time("--start", &self.start)?, time("--end", &self.end)?);
        let runs_to_now = self.start.as_deref().is_some_and(kerf_query::is_age);
        Ok(SearchRequest { start, end, now, runs_to_now, ..SearchRequest::default() })
    }
}

#[derive(Args)]
pub struct Params {
    /// The value of the query's ?NAME; repeat a name for a list
    #[arg(long = "param", value_name = "NAME=VALUE")]
    params: Vec<String>,
}

impl Params {
    pub fn by_name(&self) -> Result<BTreeMap<String, Vec<String>>> {
        let mut params: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for param in &self.params {
            let (name, value) =
                param.split_once('=').ok_or(Failure::Usage("--param takes NAME=VALUE".into()))?;
            params
                .entry(name.trim_start_matches('?').to_owned())
                .or_default()
                .push(value.to_owned());
        }
        Ok(params)
    }
}

/// What `search` and `export` share.
#[derive(Args)]
pub struct Scan {
    #[command(flatten)]
    pub range: Range,
    #[command(flatten)]
    pub params: Params,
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
    #[arg(long, value_name = "MIB", default_value_t = MEMORY_MIB)]
    pub memory: u32,
    #[command(flatten)]
    pub threads: Threads,
    #[command(flatten, next_help_heading = "For a log file")]
    pub reading: Reading,
}

#[derive(Args, Default)]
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
