//! `POST search` and `POST export`: one page of a search, as JSON rows or as raw events; and
//! `POST explain` and `GET fields`, which take the same range.

use std::collections::BTreeMap;

use kerf_catalog::Host;
use kerf_engine::{Order, Page, Resources, Search, SearchRequest, Stats};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::ApiError;
use crate::host::{WorkerHost, memory_bytes};
use crate::memory::MIB;
use crate::reply::Reply;
use crate::repository::Searched;
use crate::store::R2Store;

/// How much memory a search has.
#[derive(Clone, Copy, PartialEq)]
pub enum Room {
    /// Enough for most, and little enough that two run at once.
    Usual,
    /// Nearly all of the isolate's, for one whose groups did not fit.
    Large,
}

impl Room {
    /// What the engine may use, the part of the reply that has not moved to JavaScript yet, and the
    /// gaps that growing tables leave.
    pub fn lease_bytes(self) -> u64 {
        if self == Self::Usual { 40 * MIB } else { 76 * MIB }
    }

    /// What the engine is told.
    pub fn resources(self) -> Resources {
        Resources {
            threads: 1,
            is_guarded: true,
            memory_bytes: if self == Self::Usual { 36 * MIB } else { 60 * MIB },
        }
    }
}

/// A reply of events takes no further page once it is this long.
const REPLY_BYTES: u64 = 8 * MIB;

const CONTROLS_AND_PERCENT: &AsciiSet = &CONTROLS.add(b'%');

/// How a route pages through events.
struct Paging {
    default_order: Order,
    default_limit: u64,
    max_limit: u64,
    raw_only: bool,
}

const SEARCH: Paging =
    Paging { default_order: Order::Newest, default_limit: 200, max_limit: 10_000, raw_only: false };
const FIELDS: Paging = Paging { default_limit: 1000, ..SEARCH };
const EXPORT: Paging = Paging {
    default_order: Order::Oldest,
    default_limit: 100_000,
    max_limit: 100_000,
    raw_only: true,
};

/// A misspelt key is refused: ignoring `strat` would answer another question than was asked.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SearchBody {
    query: Option<String>,
    start: Option<Value>,
    end: Option<Value>,
    params: Option<BTreeMap<String, Value>>,
    limit: Option<u64>,
    cursor: Option<String>,
    snapshot: Option<String>,
    order: Option<String>,
}

impl SearchBody {
    fn into_request(self, paging: Paging) -> Result<SearchRequest, ApiError> {
        let limit = self.limit.unwrap_or(paging.default_limit);
        if !(1..=paging.max_limit).contains(&limit) {
            let message = format!("`limit` must be from 1 to {}", paging.max_limit);
            return Err(ApiError::bad_request(message));
        }
        let order = match self.order.as_deref() {
            None => paging.default_order,
            Some("newest") => Order::Newest,
            Some("oldest") => Order::Oldest,
            Some(_) => {
                return Err(ApiError::bad_request("`order` must be \"newest\" or \"oldest\""));
            }
        };
        let now = WorkerHost.now();
        Ok(SearchRequest {
            query: self.query.unwrap_or_default(),
            params: (self.params.into_iter().flatten())
                .map(|(name, value)| Ok((name, values_of(value)?)))
                .collect::<Result<_, ApiError>>()?,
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
            snapshot: self.snapshot,
            order,
            raw_only: paging.raw_only,
        })
    }
}

/// A parameter's one value, or its list of them.
fn values_of(value: Value) -> Result<Vec<String>, ApiError> {
    let text = |value| match value {
        Value::String(text) => Ok(text),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(ApiError::bad_request(
            "a value in `params` must be a string, a number, a boolean or a list of those",
        )),
    };
    match value {
        Value::Array(values) => values.into_iter().map(text).collect(),
        value => Ok(vec![text(value)?]),
    }
}

fn parse_time(name: &str, time: Value, now: i64) -> Result<i64, ApiError> {
    let text = match time {
        Value::String(text) => text,
        Value::Number(millis) => millis.to_string(),
        _ => return Err(ApiError::bad_request(format!("`{name}` must be a string or a number"))),
    };
    kerf_query::parse_time(&text, now)
        .map_err(|error| ApiError::bad_request(format!("bad `{name}`: {error}")))
}

#[derive(Serialize)]
struct EdgeStats {
    #[serde(flatten)]
    search: Stats,
    memory_bytes: u64,
}

impl EdgeStats {
    fn of(search: &Search<R2Store>) -> Self {
        Self { search: search.stats(), memory_bytes: memory_bytes() }
    }
}

/// The next page, unless the reply is long enough. An aggregate is one page, so it comes whole.
async fn next_page(
    search: &mut Search<'_, R2Store>,
    reply: &Reply,
) -> Result<Option<Page>, ApiError> {
    if reply.body_bytes() >= REPLY_BYTES {
        return Ok(None);
    }
    Ok(search.next_page().await?)
}

/// Replies with rows, each written as it comes.
pub async fn search(searched: &Searched, body: SearchBody, room: Room) -> Result<Reply, ApiError> {
    let mut search =
        Search::start(searched.scope(), body.into_request(SEARCH)?, room.resources(), &|_, _| {})
            .await?;
    let mut reply = Reply::new("application/json");
    reply.push(b"{\"rows\":[");
    let mut separator = "";
    while let Some(page) = next_page(&mut search, &reply).await? {
        let Page::Rows(rows) = page else {
            return Err(ApiError::internal("a search gave raw events"));
        };
        for row in rows {
            reply.push(separator.as_bytes());
            reply.push_json(&row);
            separator = ",";
        }
    }
    reply.push(b"]");
    let columns =
        search.columns().map(|columns| columns.iter().map(|name| &**name).collect::<Vec<_>>());
    push_member(&mut reply, "columns", &columns);
    push_member(&mut reply, "stats", &EdgeStats::of(&search));
    push_member(&mut reply, "warnings", &search.warnings());
    push_member(&mut reply, "cursor", &search.cursor());
    push_member(&mut reply, "snapshot", &search.snapshot());
    reply.push(b"}\n");
    Ok(reply)
}

fn push_member(reply: &mut Reply, name: &str, value: &impl Serialize) {
    reply.push(b",");
    reply.push_json(&name);
    reply.push(b":");
    reply.push_json(value);
}

/// Replies with each event's exact bytes, which JSON cannot carry.
pub async fn export(searched: &Searched, body: SearchBody) -> Result<Reply, ApiError> {
    let mut search = Search::start(
        searched.scope(),
        body.into_request(EXPORT)?,
        Room::Usual.resources(),
        &|_, _| {},
    )
    .await?;
    let mut reply = Reply::new("application/octet-stream");
    let mut event_count = 0;
    while let Some(page) = next_page(&mut search, &reply).await? {
        let Page::Raw(events) = page else {
            return Err(ApiError::bad_request(
                "this query gives rows, not events; send it to `search`",
            ));
        };
        for event in events.iter() {
            reply.push(event);
            reply.push(b"\n");
        }
        event_count += events.len();
    }
    reply.header("kerf-events", &event_count.to_string());
    reply.header("kerf-snapshot", &search.snapshot());
    reply.header(
        "kerf-stats",
        &serde_json::to_string(&EdgeStats::of(&search)).map_err(ApiError::internal)?,
    );
    let warnings = serde_json::json!(search.warnings()).to_string();
    reply
        .header("kerf-warnings", &utf8_percent_encode(&warnings, CONTROLS_AND_PERCENT).to_string());
    if let Some(cursor) = search.cursor() {
        reply.header("kerf-cursor", &cursor);
    }
    Ok(reply)
}

pub async fn explain(searched: &Searched, body: SearchBody) -> Result<Reply, ApiError> {
    Ok(Reply::json(
        &kerf_engine::explain(
            searched.scope(),
            body.into_request(SEARCH)?,
            Room::Usual.resources(),
        )
        .await?,
    ))
}

pub async fn fields(searched: &Searched, query_string: &str) -> Result<Reply, ApiError> {
    let mut body = SearchBody::default();
    for (name, value) in form_urlencoded::parse(query_string.as_bytes()) {
        match &*name {
            "start" => body.start = Some(value.into()),
            "end" => body.end = Some(value.into()),
            "limit" => {
                body.limit = Some(
                    value.parse().map_err(|_| ApiError::bad_request("`limit` must be a number"))?,
                )
            }
            _ => {
                return Err(ApiError::bad_request(format!(
                    "unknown parameter `{name}`; expected `start`, `end` or `limit`"
                )));
            }
        }
    }
    Ok(Reply::json(
        &kerf_engine::fields(searched.scope(), body.into_request(FIELDS)?, Room::Usual.resources())
            .await?,
    ))
}
