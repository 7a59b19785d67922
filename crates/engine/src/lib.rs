//! Kerf's jobs, each generic over a [`Store`](kerf_catalog::Store).
//!
//! The Worker, the browser and the CLI run this same code and only adapt I/O. On a [`Repository`], [`Ingest`]
//! turns log text into segments, [`Search`] answers queries from them, [`maintain`] keeps them few
//! and small, and [`check`] verifies them. At the edge a [`Digest`] stands between writers and `head`.

mod assets;
mod check;
mod digest;
mod error;
mod fault;
mod info;
mod ingest;
mod limits;
mod maintain;
mod repository;
mod rewrite;
mod search;
mod settings;
mod sources;
mod view;

pub use assets::{AssetInfo, list_assets, put_asset, read_asset, remove_asset};
pub use check::{CheckReport, Problem, check};
pub use digest::Digest;
pub use digest::queue::{Key, Queue, QueueError, Receipt};
pub use digest::wire::{Call, Link, NoReply, refusal};
pub use error::{Error, ErrorKind, Result};
pub use fault::Fault;
pub use info::{Info, LastMaintenance, QueueInfo, info};
pub use ingest::{Asked, Defaults, DryRun, Ingest, IngestOptions, IngestReport, Share, dry_run};
pub use kerf_intake::{Record, Rules, Tag};
pub use limits::Limits;
pub use maintain::{Pace, Step, maintain, report_failure};
pub use repository::Repository;
pub use search::{
    Crew, Estimate, Explanation, FieldInfo, FieldList, Finder, MAX_REPOSITORIES, Opened, Order,
    Page, Paging, PlannedStep, Preview, REPLY_BYTES, Refusal, Resources, Scope, Search, SearchBody,
    SearchRequest, Stats, TopValue, WasmStats, Watcher, explain, fields, find, is_pattern,
    scan_part,
};
pub use settings::{SettingsText, configure, parse_setting};
pub use sources::{Mark, marks};

/// A second, in nanoseconds, which all times and spans are in.
pub const SECOND: i64 = 1_000_000_000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// A Worker may wait on six reads at once. A few more in the queue keep those six busy.
const READS_IN_FLIGHT: usize = 12;
