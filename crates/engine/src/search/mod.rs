//! Searches a repository.
//!
//! ```text
//! head and tail ─► catalog pages ─► filter pages ─► footers ─► the query's columns ─► its events
//! ```
//!
//! Each arrow is one dependent round trip. A [`View`] takes the first two reads and [`prune`] the next
//! two; [`scan`] reads columns for an [`aggregate`] or for a [`walk`] over events, and [`rebuild`] takes
//! the last.

mod aggregate;
mod filters;
mod position;
mod prune;
mod reader;
mod rebuild;
mod request;
mod scan;
mod stats;
mod visibility;
mod walk;

use std::sync::Arc;

use kerf_catalog::Store;
use kerf_query::{Context, Plan, Row, Source};
use kerf_segment::{EventId, Strings};

pub use self::position::Order;
use self::position::{Cursor, Snapshot};
use self::reader::Reader;
use self::rebuild::{Raw, Whole};
pub use self::request::{Resources, SearchRequest};
use self::scan::Scanner;
pub use self::stats::Stats;
use self::visibility::Visibility;
use self::walk::Walk;
use crate::digest::tail::TailRequest;
use crate::view::{Listed, Misses, View};
use crate::{Error, Repository, Result};

/// Part of an answer.
#[derive(Debug)]
pub enum Page {
    /// Events, or the rows of an aggregate.
    Rows(Vec<Row>),
    /// The bytes of each event.
    Raw(Strings),
}

/// A search under way.
pub struct Search<'a, S> {
    repository: Repository<'a, S>,
    request: SearchRequest,
    /// What it may use, with the tail's bytes.
    resources: Resources,
    scanner: Scanner<'a, S>,
    /// `None` until the repository has been seen, unless the request names one.
    snapshot: Option<Snapshot>,
    misses: Misses,
    answer: Answer,
    warnings: Vec<String>,
}

enum Answer {
    Events(Box<Walk>),
    /// The rows, until they have been given.
    Table(Option<Page>),
}

impl<'a, S: Store> Search<'a, S> {
    /// Prunes the repository and, if the query has an aggregate, computes it. `progress` is told how
    /// many blocks are done, and out of how many.
    pub async fn start(
        repository: impl Into<Repository<'a, S>>,
        request: SearchRequest,
        resources: Resources,
        progress: &'a dyn Fn(u64, u64),
    ) -> Result<Self> {
        let repository = repository.into();
        let plan = Plan::compile(&request.query)?;
        let cursor = request.cursor.as_deref().map(Cursor::parse).transpose()?;
        let snapshot = request.snapshot.as_deref().map(Snapshot::parse).transpose()?;
        request::check(&request, &plan, cursor, snapshot)
            .map_err(|reason| Error::BadRequest(reason.into()))?;

        let visibility = Visibility {
            first_time: request.start.unwrap_or(i64::MIN),
            last_time: request.end.map_or(i64::MAX, |end| end.saturating_sub(1)),
            last_sequence: 0,
        };
        let resources = Resources { threads: resources.threads.max(1), ..resources };
        let limit = request.limit.unwrap_or(u64::MAX);
        let mut search = Self {
            repository,
            request,
            resources,
            scanner: Scanner::new(
                Reader::new(repository.store),
                plan,
                visibility,
                resources,
                progress,
            ),
            snapshot: cursor.map(|cursor| cursor.snapshot).or(snapshot),
            misses: Misses::default(),
            answer: Answer::Table(None),
            warnings: Vec::new(),
        };
        search.begin(cursor.map(|cursor| cursor.last), limit).await?;
        Ok(search)
    }

    /// Starts on the events after `last`, and again whenever compaction removes an object under it.
    async fn begin(&mut self, last: Option<EventId>, limit: u64) -> Result<()> {
        let visibility = &mut self.scanner.visibility;
        match (last, self.request.order) {
            (Some(last), Order::Newest) => {
                visibility.last_time = visibility.last_time.min(last.time)
            }
            (Some(last), Order::Oldest) => {
                visibility.first_time = visibility.first_time.max(last.time)
            }
            (None, _) => {}
        }
        let matched = self.scanner.reader.stats().events_matched;
        while let Err(error) = self.try_to_begin(last, limit).await {
            self.misses.excuse(error)?;
            self.scanner.reader.stats().events_matched = matched;
        }
        Ok(())
    }

    async fn try_to_begin(&mut self, last: Option<EventId>, limit: u64) -> Result<()> {
        let segments = self.segments().await?;
        let Self { scanner, request, .. } = self;
        let context = context(request, &segments, scanner.visibility, scanner.resources);
        let (probe, memory_bytes) = (scanner.plan.probe(), scanner.resources.memory_bytes);
        let candidates =
            prune::candidates(&scanner.reader, segments, scanner.visibility, &probe, memory_bytes)
                .await?;
        (self.answer, self.warnings) = if scanner.plan.source() == Source::Events {
            let walk = Walk::new(candidates, request.order, last, limit);
            (Answer::Events(Box::new(walk)), scanner.plan.warnings().to_vec())
        } else {
            let table = aggregate::table(scanner, candidates, &context).await?;
            (Answer::Table(Some(table_page(table.rows, request.raw_only))), table.warnings)
        };
        Ok(())
    }

    /// Reads the catalog and the tail, and gives the segments that could hold a visible event.
    async fn segments(&mut self) -> Result<Vec<Listed>> {
        let scanner = &mut self.scanner;
        let times = scanner.visibility.first_time..=scanner.visibility.last_time;
        let mut view =
            View::open(self.repository, TailRequest { times: times.clone(), with_bodies: true })
                .await?;
        let snapshot = self.snapshot.get_or_insert(Snapshot::of(&view)).check(&view)?;
        scanner.visibility.last_sequence = snapshot.last_sequence;
        scanner.resources.memory_bytes = self
            .resources
            .memory_bytes
            .saturating_sub(view.cost.bytes)
            .max(self.resources.memory_bytes / 2);

        let totals = view.totals();
        let segments = view.take_within(self.repository.store, times).await;
        scanner.reader.add_cost(view.cost);
        let mut stats = scanner.reader.stats();
        (stats.segments, stats.blocks, stats.stored_bytes) =
            (totals.segments, totals.blocks, totals.stored_bytes);
        stats.restarts = self.misses.count();
        let mut segments = segments?;
        segments.retain(|listed| listed.entry.first_sequence <= snapshot.last_sequence);
        Ok(segments)
    }

    /// The next part of the answer. A page of events is bounded in bytes; a table is one page.
    pub async fn next_page(&mut self) -> Result<Option<Page>> {
        loop {
            let (scanner, walk) = match &mut self.answer {
                Answer::Table(page) => return Ok(page.take()),
                Answer::Events(walk) => (&self.scanner, walk),
            };
            let (last, limit) = walk.position();
            let page = if self.request.raw_only {
                walk.next_page::<Raw, S>(scanner).await.map(|page| page.map(Page::Raw))
            } else {
                let rows = |events: Vec<_>| {
                    events.into_iter().map(|it| scanner.plan.project(it)).collect()
                };
                walk.next_page::<Whole, S>(scanner).await.map(|page| page.map(rows).map(Page::Rows))
            };
            let Err(error) = page else { return page };
            self.misses.excuse(error)?;
            self.answer = Answer::Table(None);
            self.begin(last, limit).await?;
        }
    }

    /// The answer's columns, unless its rows are whole events.
    pub fn columns(&self) -> Option<&[Arc<str>]> {
        self.scanner.plan.columns()
    }

    /// What the search has cost so far.
    pub fn stats(&self) -> Stats {
        self.scanner.reader.stats().clone()
    }

    /// What the user should know about the answer.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Resumes after the last page given. None if no event is left.
    pub fn cursor(&self) -> Option<String> {
        let Answer::Events(walk) = &self.answer else { return None };
        Some(walk.cursor(self.snapshot?)?.to_string())
    }

    /// Names the state of the repository that this search sees.
    pub fn snapshot(&self) -> String {
        self.snapshot.map(|snapshot| snapshot.to_string()).unwrap_or_default()
    }
}

/// The rows of `head`, `tail` and `sort` are events too.
fn table_page(rows: Vec<Row>, raw_only: bool) -> Page {
    let raw = || rows.iter().map(|row| Some(row.get("@rawstring")?.as_bytes())).collect();
    raw_only.then(raw).flatten().map_or(Page::Rows(rows), Page::Raw)
}

/// An end of the range that was left open is the repository's first or last event.
fn context(
    request: &SearchRequest,
    segments: &[Listed],
    visibility: Visibility,
    resources: Resources,
) -> Context {
    let metas = || segments.iter().map(|listed| &listed.entry.meta);
    let last_asked = request.end.map(|_| visibility.last_time);
    let first_time =
        request.start.or(metas().map(|meta| meta.min_time).min()).or(last_asked).unwrap_or(0);
    let last_time = last_asked
        .or(metas().map(|meta| meta.max_time).max().max(request.now))
        .unwrap_or(first_time);
    // A wave of reads, and the block that is being scanned, take the rest.
    Context { first_time, last_time, memory_bytes: resources.memory_bytes / 3 * 2 }
}
