//! What the engine's tests share.
#![allow(dead_code, reason = "each test program uses a part")]

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering};

use futures::executor::block_on;
use kerf_catalog::{Host, Store};
use kerf_engine::*;
use kerf_query::Row;

pub struct SeededHost(RefCell<fastrand::Rng>);

impl Host for SeededHost {
    fn now(&self) -> i64 {
        1_800_000_000_000_000_000
    }

    fn random(&self) -> u64 {
        self.0.borrow_mut().u64(..)
    }

    async fn sleep(&self, _millis: u64) {}
}

pub fn host() -> SeededHost {
    SeededHost(RefCell::new(fastrand::Rng::with_seed(1)))
}

/// Each call names its segments differently, unless the store is empty.
pub fn ingest(
    store: &impl Store,
    options: IngestOptions,
    text: &str,
    write_bytes: usize,
) -> Result<IngestReport> {
    let host = host();
    if block_on(store.load("head"))?.is_some() {
        static SEED: AtomicU64 = AtomicU64::new(2);
        host.0.borrow_mut().seed(SEED.fetch_add(1, Ordering::Relaxed));
    }
    let mut ingest = Ingest::new(store, &host, options)?;
    for piece in text.as_bytes().chunks(write_bytes) {
        block_on(ingest.write(piece))?;
    }
    block_on(ingest.commit())
}

pub const AMPLE: Resources = Resources { threads: 1, memory_bytes: 1 << 30 };

pub struct Answer {
    pub rows: Vec<Row>,
    /// Each event's bytes.
    pub raw: Vec<String>,
    pub stats: Stats,
    pub cursor: Option<String>,
    pub snapshot: String,
}

impl Answer {
    pub fn column(&self, name: &str) -> Vec<String> {
        self.rows.iter().filter_map(|row| row.get(name)).map(ToString::to_string).collect()
    }
}

pub fn request(query: &str) -> SearchRequest {
    SearchRequest { query: query.into(), ..SearchRequest::default() }
}

pub fn search(store: &impl Store, request: SearchRequest, resources: Resources) -> Result<Answer> {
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
    })
}
