//! What the engine's tests share.
#![allow(dead_code, unused_imports, reason = "each test program uses a part")]

mod bucket;

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

pub use bucket::Bucket;
use futures::executor::block_on;
use kerf_catalog::{Entry, Head, Host, Store, read_head};
use kerf_engine::*;
use kerf_query::Row;

/// 2027-01-15T08:00:00Z.
pub const START: i64 = 1_800_000_000 * SECOND;

/// Its clock moves only when a test moves it, and no two draw the same numbers.
pub struct TestHost {
    pub now: Cell<i64>,
    /// The most memory that a job has reserved.
    pub reserved_bytes: Cell<u64>,
}

impl Host for TestHost {
    fn now(&self) -> i64 {
        self.now.get()
    }

    fn random(&self) -> u64 {
        static DRAWS: AtomicU64 = AtomicU64::new(1);
        fastrand::Rng::with_seed(DRAWS.fetch_add(1, Ordering::Relaxed)).u64(..)
    }

    async fn sleep(&self, _millis: u64) {}

    async fn reserve(&self, bytes: u64) -> bool {
        self.reserved_bytes.set(self.reserved_bytes.get().max(bytes));
        true
    }
}

pub fn host() -> TestHost {
    TestHost { now: START.into(), reserved_bytes: 0.into() }
}

pub fn sized(block_bytes: usize, segment_bytes: u64) -> IngestOptions {
    let limits = Limits { block_bytes, segment_bytes, ..Limits::NATIVE };
    IngestOptions { limits, ..IngestOptions::default() }
}

pub fn ingest(
    store: &impl Store,
    options: IngestOptions,
    text: &str,
    write_bytes: usize,
) -> Result<IngestReport> {
    ingest_with(store, &host(), options, text, write_bytes)
}

pub fn ingest_with<'a, S: Store + 'a>(
    repository: impl Into<Repository<'a, S>>,
    host: &'a TestHost,
    options: IngestOptions,
    text: &str,
    write_bytes: usize,
) -> Result<IngestReport> {
    let mut ingest = Ingest::new(repository, host, options)?;
    for piece in text.as_bytes().chunks(write_bytes) {
        block_on(ingest.write(piece))?;
    }
    block_on(ingest.commit())
}

pub fn head(store: &impl Store) -> Head {
    block_on(read_head(store)).unwrap().unwrap().0
}

/// Those of the pages too.
pub fn entries(store: &impl Store) -> Vec<Entry> {
    let Head { pages, entries, .. } = head(store);
    pages.iter().flat_map(|page| block_on(page.read(store)).unwrap()).chain(entries).collect()
}

/// Steps until maintenance is done, and gives the steps.
pub fn tidy(store: &impl Store, host: &TestHost, limits: Limits, pace: Pace) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    while steps.last().is_none_or(|step| !step.done) {
        assert!(steps.len() < 10_000, "maintenance does not end");
        steps.push(block_on(maintain(store.into(), host, limits, pace)).unwrap());
    }
    steps
}

pub const BY_HAND: Pace = Pace::ByHand { arrived_by: i64::MAX };

pub const AMPLE: Resources = Resources { threads: 1, memory_bytes: 1 << 30, is_guarded: false };

pub struct Answer {
    pub rows: Vec<Row>,
    /// Each event's bytes.
    pub raw: Vec<String>,
    pub stats: Stats,
    pub cursor: Option<String>,
    pub snapshot: String,
    pub warnings: Vec<String>,
}

impl Answer {
    pub fn column(&self, name: &str) -> Vec<String> {
        self.rows.iter().filter_map(|row| row.get(name)).map(ToString::to_string).collect()
    }
}

pub fn request(query: &str) -> SearchRequest {
    SearchRequest { query: query.into(), ..SearchRequest::default() }
}

pub fn search<'a, S: Store + 'a>(
    store: impl Into<Scope<'a, S>>,
    request: SearchRequest,
    resources: Resources,
) -> Result<Answer> {
    let mut search = block_on(Search::start(store, request, resources, &|_, _| {}))?;
    let (mut rows, mut raw) = (Vec::new(), Vec::new());
    while let Some(page) = block_on(search.next_page())? {
        match page {
            Page::Rows(page) => rows.extend(page),
            Page::Raw(page) => {
                raw.extend(page.iter().map(|event| String::from_utf8_lossy(event).into_owned()))
            }
        }
    }
    raw.extend(rows.iter().filter_map(|row| row.get("@rawstring")).map(ToString::to_string));
    Ok(Answer {
        rows,
        raw,
        stats: search.stats(),
        cursor: search.cursor(),
        snapshot: search.snapshot(),
        warnings: search.warnings(),
    })
}
