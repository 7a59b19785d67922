//! A search as JSON asks for it and is given it. The edge and the browser both speak this.

use std::collections::BTreeMap;
use std::io::{self, Write};

use kerf_catalog::Store;
use kerf_query::{Marker, Source};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::position::Cursor;
use super::watch::PREVIEW_ROWS;
use super::{HAS_SCALE, Order, Page, Preview, Search, SearchRequest, Stats};
use crate::{Error, Result};

/// A reply of events takes no further page once it is this long.
pub const REPLY_BYTES: u64 = 8 << 20;

/// A preview of events has those within this much of the reply.
const PREVIEW_BYTES: u64 = 128 << 10;

const NANOS_PER_MILLI: i64 = 1_000_000;

/// How a route pages through events.
#[derive(Clone, Copy)]
pub struct Paging {
    default_order: Order,
    default_limit: u64,
    max_limit: u64,
    raw_only: bool,
}

impl Paging {
    /// For rows.
    pub const SEARCH: Self = Self {
        default_order: Order::Newest,
        default_limit: 200,
        max_limit: 10_000,
        raw_only: false,
    };
    /// For the list of fields.
    pub const FIELDS: Self = Self { default_limit: 1000, ..Self::SEARCH };
    /// For events as they arrived.
    pub const EXPORT: Self = Self {
        default_order: Order::Oldest,
        default_limit: 100_000,
        max_limit: 100_000,
        raw_only: true,
    };
}

/// A misspelt key is refused: ignoring `strat` would answer another question than was asked.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(missing_docs, reason = "docs/http.md describes the keys")]
pub struct SearchBody {
    pub query: Option<String>,
    pub start: Option<Value>,
    pub end: Option<Value>,
    pub now: Option<i64>,
    pub params: Option<BTreeMap<String, Value>>,
    pub limit: Option<u64>,
    pub cursor: Option<String>,
    pub after: Option<String>,
    pub snapshot: Option<String>,
    pub order: Option<String>,
    pub marks: Option<bool>,
}

impl SearchBody {
    /// With a cursor, ages count back from when its walk began, so that all its pages cover one range.
    pub fn into_request(self, paging: Paging, now: i64) -> Result<SearchRequest> {
        let limit = self.limit.unwrap_or(paging.default_limit);
        if !(1..=paging.max_limit).contains(&limit) {
            return Err(bad(format!("`limit` must be from 1 to {}", paging.max_limit)));
        }
        let order = match self.order.as_deref() {
            None => paging.default_order,
            Some("newest") => Order::Newest,
            Some("oldest") => Order::Oldest,
            Some(_) => return Err(bad("`order` must be \"newest\" or \"oldest\"")),
        };
        let now = self.now.map_or(now, |millis| millis.saturating_mul(NANOS_PER_MILLI));
        let now = self.cursor.as_deref().map(Cursor::parse).transpose()?.map_or(now, |it| it.now);
        let after = self.after.map(|id| id.parse()).transpose();
        Ok(SearchRequest {
            query: self.query.unwrap_or_default(),
            params: (self.params.into_iter().flatten())
                .map(|(name, value)| Ok((name, values_of(value)?)))
                .collect::<Result<_>>()?,
            now,
            runs_to_now: self
                .start
                .as_ref()
                .and_then(Value::as_str)
                .is_some_and(kerf_query::is_age),
            start: self.start.map(|time| parse_time("start", time, now)).transpose()?,
            end: self.end.map(|time| parse_time("end", time, now)).transpose()?,
            limit: Some(limit),
            cursor: self.cursor,
            after: after.map_err(|_| bad("`after` must be an event's `@id`"))?,
            snapshot: self.snapshot,
            order,
            raw_only: paging.raw_only,
            wants_marks: self.marks.unwrap_or(false),
        })
    }
}

fn bad(message: impl Into<String>) -> Error {
    Error::BadRequest(message.into())
}

/// A parameter's one value, or its list of them.
fn values_of(value: Value) -> Result<Vec<String>> {
    let text = |value| match value {
        Value::String(text) => Ok(text),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => {
            Err(bad("a value in `params` must be a string, a number, a boolean or a list of those"))
        }
    };
    match value {
        Value::Array(values) => values.into_iter().map(text).collect(),
        value => Ok(vec![text(value)?]),
    }
}

fn parse_time(name: &str, time: Value, now: i64) -> Result<i64> {
    let text = match time {
        Value::String(text) => text,
        Value::Number(millis) => millis.to_string(),
        _ => return Err(bad(format!("`{name}` must be a string or a number"))),
    };
    kerf_query::parse_time(&text, now).map_err(|error| bad(format!("bad `{name}`: {error}")))
}

/// What a search in WASM has cost.
#[derive(Serialize)]
pub struct WasmStats {
    /// The search's own figures.
    #[serde(flatten)]
    pub search: Stats,
    /// The size of the instance's memory.
    pub memory_bytes: u64,
}

impl<S: Store> Search<'_, S> {
    /// Writes the reply, each row as it comes. Rows have a line each, so that a page can parse a few at a time.
    ///
    /// # Panics
    /// If `out` fails.
    pub async fn write_json(mut self, out: impl Write, memory_bytes: fn() -> u64) -> Result<()> {
        let request = &self.task.request;
        let marker = request.wants_marks.then(|| Marker::new(&request.query, &request.params));
        let (mut reply, mut marks, mut separator) = (Reply { out, bytes: 0 }, Vec::new(), "\n");
        let (watcher, mut early) = (self.task.scope.watcher.filter(|_| HAS_SCALE), Vec::new());
        reply.text("{\"rows\":[");
        while reply.bytes < REPLY_BYTES
            && let Some(page) = self.next_page().await?
        {
            let Page::Rows(rows) = page else { return Err(bad("raw events are not JSON.")) };
            for row in rows {
                reply.text(std::mem::replace(&mut separator, ",\n"));
                reply.json(&row);
                marks.extend(marker.as_ref().map(|marker| marker.marks(&row)));
                let has_room = reply.bytes <= PREVIEW_BYTES && early.len() < PREVIEW_ROWS;
                early.extend((has_room && watcher.is_some()).then_some(row));
            }
            if let Some(watcher) =
                watcher.filter(|it| it.wants_preview() && self.plan.source() == Source::Events)
            {
                watcher.show(Some(Preview {
                    rows: &early,
                    columns: self.columns(),
                    stats: self.stats(),
                }));
            }
        }
        reply.text("\n]");
        if marker.is_some() {
            reply.member("marks", &marks);
        }
        reply.member("columns", &self.columns());
        reply.member("stats", &WasmStats { search: self.stats(), memory_bytes: memory_bytes() });
        reply.member("warnings", &self.warnings());
        reply.member("now", &(self.task.request.now / NANOS_PER_MILLI));
        reply.member("cursor", &self.cursor());
        reply.member("snapshot", &self.snapshot());
        reply.text("}\n");
        Ok(())
    }
}

struct Reply<W> {
    out: W,
    bytes: u64,
}

impl<W: Write> Reply<W> {
    fn text(&mut self, text: &str) {
        self.write_all(text.as_bytes()).expect("a reply is written to memory");
    }

    fn json(&mut self, value: &impl Serialize) {
        serde_json::to_writer(self, value)
            .expect("a reply has string keys, and is written to memory");
    }

    fn member(&mut self, name: &str, value: &impl Serialize) {
        self.text(&format!(",\"{name}\":"));
        self.json(value);
    }
}

impl<W: Write> Write for Reply<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes += bytes.len() as u64;
        self.out.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
