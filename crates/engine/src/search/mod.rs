//! Searches a repository.
//!
//! ```text
//! head ─► filter pages ─► footers ─► the columns that the query names ─► the events that it returns
//! ```
//!
//! Each arrow is one dependent round trip. [`prune`] takes the first two, [`scan`] reads columns for
//! an [`aggregate`] or for a [`walk`] over events, and [`rebuild`] takes the last.

mod aggregate;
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

use kerf_catalog::{Head, Store, read_head};
use kerf_query::{Context, Plan, Row, Source};
use kerf_segment::Strings;

pub use self::position::Order;
use self::position::{Cursor, Snapshot};
use self::reader::Reader;
use self::rebuild::{Raw, Whole};
pub use self::request::{Resources, SearchRequest};
use self::scan::Scanner;
pub use self::stats::Stats;
use self::visibility::Visibility;
use self::walk::Walk;
use crate::{Error, Result};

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
    scanner: Scanner<'a, S>,
    snapshot: Snapshot,
    answer: Answer,
    warnings: Vec<String>,
}

enum Answer {
    Events {
        walk: Box<Walk>,
        raw_only: bool,
    },
    /// The rows, until they have been given.
    Table(Option<Page>),
}

impl<'a, S: Store> Search<'a, S> {
    /// Prunes the repository and, if the query has an aggregate, computes it. `progress` is told how
    /// many blocks are done, and out of how many.
    pub async fn start(
        store: &'a S,
        request: SearchRequest,
        resources: Resources,
        progress: &'a dyn Fn(u64, u64),
    ) -> Result<Self> {
        let plan = Plan::compile(&request.query)?;
        let cursor = request.cursor.as_deref().map(Cursor::parse).transpose()?;
        let asked_snapshot = request.snapshot.as_deref().map(Snapshot::parse).transpose()?;
        request::check(&request, &plan, cursor, asked_snapshot)
            .map_err(|reason| Error::BadRequest(reason.into()))?;

        let (head, _, head_bytes) = read_head(store).await?.ok_or(Error::NoRepository)?;
        let snapshot = cursor
            .map(|cursor| cursor.snapshot)
            .or(asked_snapshot)
            .unwrap_or(Snapshot::of(&head))
            .check(&head)?;
        let mut visibility = Visibility {
            first_time: request.start.unwrap_or(i64::MIN),
            last_time: request.end.map_or(i64::MAX, |end| end.saturating_sub(1)),
            last_sequence: snapshot.last_sequence,
        };
        match cursor {
            Some(Cursor { order: Order::Newest, last, .. }) => {
                visibility.last_time = visibility.last_time.min(last.time)
            }
            Some(Cursor { order: Order::Oldest, last, .. }) => {
                visibility.first_time = visibility.first_time.max(last.time)
            }
            None => {}
        }

        let reader = Reader::new(store, first_stats(&head, head_bytes));
        let candidates =
            prune::candidates(&reader, &head.entries, visibility, &plan.probe()).await?;
        let resources = Resources { threads: resources.threads.max(1), ..resources };
        let scanner = Scanner::new(reader, plan, visibility, resources, progress);
        let (answer, warnings) = if scanner.plan.source() == Source::Events {
            let SearchRequest { order, raw_only, limit, .. } = request;
            let walk = Walk::new(
                candidates,
                order,
                cursor.map(|cursor| cursor.last),
                limit.unwrap_or(u64::MAX),
            );
            (Answer::Events { walk: Box::new(walk), raw_only }, scanner.plan.warnings().to_vec())
        } else {
            let context = context(&request, &head, visibility, resources);
            let table = aggregate::table(&scanner, candidates, &context).await?;
            (Answer::Table(Some(table_page(table.rows, request.raw_only))), table.warnings)
        };
        Ok(Self { scanner, snapshot, answer, warnings })
    }

    /// The next part of the answer. A page of events is bounded in bytes; a table is one page.
    pub async fn next_page(&mut self) -> Result<Option<Page>> {
        let scanner = &self.scanner;
        Ok(match &mut self.answer {
            Answer::Table(page) => page.take(),
            Answer::Events { walk, raw_only: true, .. } => {
                walk.next_page::<Raw, S>(scanner).await?.map(Page::Raw)
            }
            Answer::Events { walk, .. } => {
                let events = walk.next_page::<Whole, S>(scanner).await?;
                events.map(|events| {
                    Page::Rows(
                        events.into_iter().map(|event| scanner.plan.project(event)).collect(),
                    )
                })
            }
        })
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
        let Answer::Events { walk, .. } = &self.answer else { return None };
        Some(walk.cursor(self.snapshot)?.to_string())
    }

    /// Names the state of the repository that this search sees.
    pub fn snapshot(&self) -> String {
        self.snapshot.to_string()
    }
}

/// The rows of `head`, `tail` and `sort` are events too.
fn table_page(rows: Vec<Row>, raw_only: bool) -> Page {
    let raw = || rows.iter().map(|row| Some(row.get("@rawstring")?.as_bytes())).collect();
    raw_only.then(raw).flatten().map_or(Page::Rows(rows), Page::Raw)
}

fn first_stats(head: &Head, head_bytes: u64) -> Stats {
    Stats {
        bytes_read: head_bytes,
        object_reads: 1,
        round_trips: 1,
        segments: head.entries.len() as u64,
        blocks: head.entries.iter().map(|entry| u64::from(entry.meta.blocks)).sum(),
        stored_bytes: head.entries.iter().map(|entry| entry.meta.stored_bytes).sum(),
        ..Stats::default()
    }
}

/// An end of the range that was left open is the repository's first or last event.
fn context(
    request: &SearchRequest,
    head: &Head,
    visibility: Visibility,
    resources: Resources,
) -> Context {
    let metas = || visibility.reached(&head.entries).map(|entry| &entry.meta);
    let last_asked = request.end.map(|_| visibility.last_time);
    let first_time =
        request.start.or(metas().map(|meta| meta.min_time).min()).or(last_asked).unwrap_or(0);
    let last_time = last_asked
        .or(metas().map(|meta| meta.max_time).max().max(request.now))
        .unwrap_or(first_time);
    // A wave of reads, and the block that is being scanned, take the rest.
    Context { first_time, last_time, memory_bytes: resources.memory_bytes / 3 * 2 }
}
