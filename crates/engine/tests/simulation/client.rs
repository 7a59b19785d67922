//! One process's calls to the engine, each made once, with the oracle told of it.

use std::rc::Rc;

use kerf_catalog::Host;
use kerf_engine::{
    Info, Ingest, IngestOptions, IngestReport, Limits, Link, Order, Page, Repository, Resources,
    Result, Search, SearchRequest, info,
};
use kerf_query::Row;
use kerf_segment::EventId;

use crate::link::FaultyLink;
use crate::oracle::{Line, Oracle, Promise, Scope, Sight, judge_error, parse_line};
use crate::store::FaultyStore;
use crate::world::{Fault, Milestone, World};

pub const AMPLE_BYTES: u64 = 1 << 26;
/// Leaves room for a few events in a page.
const SCANT_BYTES: u64 = 12 << 10;

#[derive(Clone)]
pub struct Client {
    pub world: World,
    pub store: FaultyStore,
    pub link: Option<FaultyLink>,
    pub limits: Limits,
    pub oracle: Rc<Oracle>,
}

/// The answer to one search.
pub struct Answer {
    rows: Vec<Row>,
    pub cursor: Option<String>,
    pub snapshot: String,
}

impl Answer {
    pub fn events(&self) -> impl Iterator<Item = (Line, EventId)> {
        self.rows
            .iter()
            .map(|row| (parse_line(&text(row, "@rawstring")), text(row, "@id").parse().unwrap()))
    }

    fn last_sequence(&self) -> Option<u64> {
        self.snapshot.split_once('-')?.1.parse().ok()
    }
}

fn text(row: &Row, column: &str) -> String {
    row.get(column).unwrap().to_string()
}

/// Asks for the events in `scope`.
pub fn request(scope: Scope) -> SearchRequest {
    match scope {
        Scope::All => SearchRequest::default(),
        Scope::Request(number) => {
            SearchRequest { query: format!("request={number}"), ..SearchRequest::default() }
        }
        Scope::Since(time) => SearchRequest { start: Some(time), ..SearchRequest::default() },
    }
}

impl Client {
    pub fn named(&self, name: &str) -> Self {
        Self { store: self.store.for_owner(name), ..self.clone() }
    }

    /// The same process, writing to the store for itself.
    pub fn direct(&self) -> Self {
        Self { link: None, ..self.clone() }
    }

    pub fn repository(&self) -> Repository<'_, FaultyStore> {
        Repository { store: &self.store, digest: self.link.as_ref().map(|it| it as &dyn Link) }
    }

    /// Sends a request. `None` if it was given up before the end of its body.
    pub async fn send(&self, request: usize, key: Option<&str>) -> Option<Result<IngestReport>> {
        let world = &self.world;
        let options = IngestOptions {
            tags: vec![format!("host=h{}", request % 2).parse().unwrap()],
            key: key.map(Vec::from),
            limits: self.limits,
            ..IngestOptions::default()
        };
        let mut ingest = Ingest::new(self.repository(), world, options).unwrap();
        for piece in self.oracle.body(request).as_bytes().chunks(world.draw(200..900) as usize) {
            let written = ingest.write(piece).await;
            if written.is_err() || world.strikes(Fault::BodyBreaks) {
                written.err().inspect(|error| judge_error("an upload", error));
                ingest.abort().await;
                return None;
            }
            world.travel(Fault::BodyStalls).await;
        }
        let report = ingest.commit().await;
        world.note(format_args!("{} sent {request}: {report:?}", self.store.owner));
        if report.is_ok() && self.link.is_some() {
            self.store.bucket.is_claimed.set(true);
        }
        Some(report)
    }

    pub async fn search(&self, request: SearchRequest, memory_bytes: u64) -> Result<Answer> {
        let (world, began) = (&self.world, self.world.now());
        world.note(format_args!("{} starts {request:?}", self.store.owner));
        let resources = Resources { threads: 1, memory_bytes, is_guarded: false };
        let mut search = Search::start(self.repository(), request, resources, &|_, _| {}).await?;
        let mut rows = Vec::new();
        while let Some(Page::Rows(page)) = search.next_page().await? {
            world.reach_if(!rows.is_empty(), Milestone::SeveralPages);
            rows.extend(page);
            world.travel(Fault::BodyStalls).await;
        }
        let (restarts, took) = (search.stats().restarts, world.now() - began);
        world.note(format_args!(
            "{} found {} in {}",
            self.store.owner,
            rows.len(),
            search.snapshot()
        ));
        world.reach_if(restarts > 0, Milestone::Restart);
        require!(restarts == 0 || took >= self.limits.grace, "a search of {took} ns restarted");
        Ok(Answer { rows, cursor: search.cursor(), snapshot: search.snapshot() })
    }

    /// Counts, in `snapshot` if there is one, and gives the snapshot.
    pub async fn count(
        &self,
        promise: &Promise,
        scope: Scope,
        snapshot: Option<String>,
    ) -> Result<String> {
        let mut request = SearchRequest { snapshot, ..request(scope) };
        request.query += if request.query.is_empty() { "count()" } else { " | count()" };
        let answer = self.search(request, AMPLE_BYTES).await?;
        let count = text(&answer.rows[0], "_count").parse().unwrap();
        self.oracle.judge(promise, scope, answer.last_sequence(), &Sight::Count(count));
        Ok(answer.snapshot)
    }

    /// Reads all the events, `limit` to a search, and gives the snapshot and their ids.
    pub async fn walk(
        &self,
        promise: &Promise,
        scope: Scope,
        snapshot: Option<String>,
        limit: Option<u64>,
    ) -> Result<(String, Vec<EventId>)> {
        let order = self.world.pick(&[Order::Newest, Order::Oldest]);
        let memory_bytes = self.world.pick(&[AMPLE_BYTES, AMPLE_BYTES, SCANT_BYTES]);
        let mut request = SearchRequest { snapshot, order, limit, ..request(scope) };
        let mut events = Vec::new();
        let last = loop {
            let answer = self.search(request.clone(), memory_bytes).await?;
            events.extend(answer.events());
            request.cursor.clone_from(&answer.cursor);
            if request.cursor.is_none() {
                break answer;
            }
            self.world.reach_if(true, Milestone::Cursor);
            self.world.stall().await;
        };
        let ids: Vec<EventId> = events.iter().map(|(_, id)| *id).collect();
        self.oracle.judge(promise, scope, last.last_sequence(), &Sight::Events(events));
        let is_in_order = ids.is_sorted_by(|a, b| (a < b) == (order == Order::Oldest));
        require!(is_in_order, "{ids:?} is not {order:?} first");
        Ok((last.snapshot, ids))
    }

    /// Reads all the events as they are now.
    pub async fn walk_all(&self) -> Result<Vec<EventId>> {
        Ok(self.walk(&self.oracle.promise(), Scope::All, None, None).await?.1)
    }

    pub async fn info(&self) -> Result<Info> {
        let promise = self.oracle.promise();
        let info = info(self.repository(), &self.world).await?;
        self.oracle.judge(&promise, Scope::All, None, &Sight::Count(info.events));
        Ok(info)
    }
}
