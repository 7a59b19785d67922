//! Searches repositories.
//!
//! ```text
//! head and tail ─► catalog pages ─► filter pages ─► footers ─► the query's columns ─► its events
//! ```
//!
//! Each arrow is one dependent round trip. A [`task`] takes the first two reads and [`prune`] the next
//! two; [`scan`] reads columns for an [`aggregate`] or for a [`walk`] over events, and [`rebuild`] takes
//! the last. [`explain`] stops after the footers, and so may the cost [`guard`]. A long scan may be shared with a [`crew`],
//! and its host may [`watch`] it. A wide one goes in [`legs`].

mod absent;
mod absorb;
mod aggregate;
mod backlog;
mod crew;
mod estimate;
mod explain;
mod fields;
mod filters;
mod guard;
mod json;
mod legs;
mod position;
mod prepare;
mod prune;
mod reader;
mod rebuild;
mod request;
mod scan;
mod scope;
mod stats;
mod task;
mod visibility;
mod walk;
mod watch;

use std::sync::Arc;

use kerf_catalog::Store;
use kerf_query::{Plan, Projector, Row, RunError, Source};
use kerf_segment::Strings;

pub use self::crew::{Crew, scan_part};
pub use self::explain::{Estimate, Explanation, PlannedStep, explain};
pub use self::fields::{FieldInfo, FieldList, TopValue, fields};
pub use self::guard::Refusal;
pub use self::json::{Paging, REPLY_BYTES, SearchBody, WasmStats};
use self::legs::Legs;
use self::position::Cursor;
pub use self::position::Order;
use self::rebuild::{Projected, Raw};
pub use self::request::{Resources, SearchRequest};
use self::scan::Scanner;
pub use self::scope::{Finder, MAX_REPOSITORIES, Opened, Scope, find, is_pattern};
pub use self::stats::Stats;
use self::task::Task;
use self::walk::Walk;
pub use self::watch::{Preview, Watcher};
use crate::{Error, Result};

/// Whether this build has watchers and legs. A future that is made only if so is boxed as a `dyn`, which lets the linker drop it.
const HAS_SCALE: bool = cfg!(feature = "scale");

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
    task: Task<'a, S>,
    plan: Plan,
    answer: Answer<'a, S>,
    warnings: Vec<String>,
}

enum Answer<'a, S> {
    Events(Box<Events<'a, S>>),
    /// The rows, until they have been given.
    Table(Option<Page>),
}

struct Events<'a, S> {
    scanner: Scanner<'a, S>,
    walk: Walk,
    /// For each thread, one for each repository.
    projectors: Vec<Vec<Projector>>,
}

impl<'a, S: Store> Search<'a, S> {
    /// Prunes the repositories and, if the query has an aggregate, computes it. `progress` is told how
    /// many blocks are done, and out of how many.
    pub async fn start(
        scope: impl Into<Scope<'a, S>>,
        request: SearchRequest,
        resources: Resources,
        progress: &'a dyn Fn(u64, u64),
    ) -> Result<Self> {
        let mut task = Task::new(scope.into(), request, resources, progress)?;
        let plan = Box::pin(task.prepare(true)).await?;
        task.has_previews = matches!(plan.source(), Source::Aggregate | Source::Events);
        let mut search =
            Self { warnings: plan.warnings().to_vec(), task, plan, answer: Answer::Table(None) };
        if search.plan.source() == Source::Events {
            search.start_walk(search.task.request.limit.unwrap_or(u64::MAX), u64::MAX).await?;
        } else if search.task.last.is_some() {
            return Err(Error::BadRequest(
                "an aggregate comes whole, so it takes no cursor.".into(),
            ));
        } else {
            let (_, table) = search.task.attempt(&search.plan, aggregate::answer).await?;
            search.answer = Answer::Table(Some(page_of(table.rows, search.task.request.raw_only)));
            search.warnings = table.warnings;
        }
        Ok(search)
    }

    /// Starts on the events after the task's last.
    async fn start_walk(&mut self, limit: u64, page_events: u64) -> Result<()> {
        let (order, last) = (self.task.request.order, self.task.last);
        let work = async |scanner: &Scanner<'a, S>, segments: Vec<_>| {
            let trip = scanner.reader.next_trip();
            let (candidates, legs) =
                Legs::open(scanner, &segments, order, limit < u64::MAX).await?;
            let warnings = if last.is_none() {
                absent::warnings(scanner, &segments, &candidates, trip).await?
            } else {
                Vec::new()
            };
            Ok((Walk::new(candidates, legs, order, last, limit), warnings))
        };
        let (scanner, (mut walk, warnings)) = self.task.attempt(&self.plan, work).await?;
        walk.page_events = page_events;
        self.add_warnings(warnings);
        let projectors = scanner.projectors();
        self.answer = Answer::Events(Box::new(Events { scanner, walk, projectors }));
        Ok(())
    }

    /// The next part of the answer. A page of events is bounded in bytes; a table is one page.
    pub async fn next_page(&mut self) -> Result<Option<Page>> {
        let raw_only = self.task.request.raw_only;
        loop {
            let Events { scanner, walk, projectors } = match &mut self.answer {
                Answer::Table(page) => return Ok(page.take()),
                Answer::Events(events) => &mut **events,
            };
            let (last, limit) = walk.position();
            let page = if raw_only && self.plan.is_plain() && self.plan.columns().is_none() {
                walk.next_page::<Raw, S>(scanner, projectors).await.map(|page| page.map(Page::Raw))
            } else {
                let page = walk.next_page::<Projected, S>(scanner, projectors).await;
                page.map(|page| {
                    page.map(|rows| page_of(rows.into_iter().flatten().collect(), raw_only))
                })
            };
            let Err(error) = page else { return page };
            let (taken, mut page_events) = (limit - walk.position().1, walk.page_events);
            if taken > 1 && matches!(error, Error::Refused(RunError::TooManyGroups { .. })) {
                page_events = taken.div_ceil(4);
            } else {
                self.task.excuse(error)?;
            }
            self.warnings = self.warnings();
            self.answer = Answer::Table(None);
            self.task.last = last;
            self.start_walk(limit, page_events).await?;
        }
    }

    fn add_warnings(&mut self, more: Vec<String>) {
        self.warnings = without_repeats(self.warnings.drain(..).chain(more));
    }

    /// The answer's columns, unless its rows are whole events.
    pub fn columns(&self) -> Option<&[Arc<str>]> {
        self.plan.columns()
    }

    /// What the search has cost so far.
    pub fn stats(&self) -> Stats {
        self.task.stats.borrow().clone()
    }

    /// What the user should know about the answer so far.
    pub fn warnings(&self) -> Vec<String> {
        let projectors = match &self.answer {
            Answer::Events(events) => &events.projectors[..],
            Answer::Table(_) => &[],
        };
        without_repeats(
            self.warnings
                .iter()
                .cloned()
                .chain(projectors.iter().flatten().flat_map(Projector::warnings)),
        )
    }

    /// Resumes after the last page given. None if no event is left.
    pub fn cursor(&self) -> Option<String> {
        let Answer::Events(events) = &self.answer else { return None };
        let SearchRequest { order, now, .. } = self.task.request;
        let (snapshot, last) = (self.task.snapshot.clone()?, events.walk.resumes_after()?);
        Some(Cursor { snapshot, order, last, now }.to_string())
    }

    /// Names the state of the repositories that this search sees.
    pub fn snapshot(&self) -> String {
        self.task.snapshot.as_ref().map(ToString::to_string).unwrap_or_default()
    }
}

fn without_repeats(warnings: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = std::collections::BTreeSet::new();
    warnings.filter(|warning| seen.insert(warning.clone())).collect()
}

/// Rows are events too, if they have kept their `@rawstring`.
fn page_of(rows: Vec<Row>, raw_only: bool) -> Page {
    let raw = || rows.iter().map(|row| Some(row.get("@rawstring")?.as_bytes())).collect();
    raw_only.then(raw).flatten().map_or(Page::Rows(rows), Page::Raw)
}
