//! `POST search` and `POST export`: one page of a search, as JSON rows or as raw events; and
//! `POST explain` and `GET fields`, which take the same range.

use kerf_catalog::Host;
use kerf_engine::{
    Page, Paging, REPLY_BYTES, Resources, Search, SearchBody, SearchRequest, WasmStats,
};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::error::ApiError;
use crate::host::{WorkerHost, memory_bytes};
use crate::memory::MIB;
use crate::reply::Reply;
use crate::repository::Searched;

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

const CONTROLS_AND_PERCENT: &AsciiSet = &CONTROLS.add(b'%');

fn request(body: SearchBody, paging: Paging) -> Result<SearchRequest, ApiError> {
    Ok(body.into_request(paging, WorkerHost.now())?)
}

/// Replies with rows.
pub async fn search(searched: &Searched, body: SearchBody, room: Room) -> Result<Reply, ApiError> {
    let request = request(body, Paging::SEARCH)?;
    let search = Search::start(searched.scope(), request, room.resources(), &|_, _| {}).await?;
    let mut reply = Reply::new("application/json");
    search.write_json(&mut reply, memory_bytes).await?;
    Ok(reply)
}

/// Replies with each event's exact bytes, which JSON cannot carry.
pub async fn export(searched: &Searched, body: SearchBody) -> Result<Reply, ApiError> {
    let mut search = Search::start(
        searched.scope(),
        request(body, Paging::EXPORT)?,
        Room::Usual.resources(),
        &|_, _| {},
    )
    .await?;
    let mut reply = Reply::new("application/octet-stream");
    let mut event_count = 0;
    while reply.body_bytes() < REPLY_BYTES
        && let Some(page) = search.next_page().await?
    {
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
        &serde_json::to_string(&WasmStats { search: search.stats(), memory_bytes: memory_bytes() })
            .map_err(ApiError::internal)?,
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
            request(body, Paging::SEARCH)?,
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
        &kerf_engine::fields(
            searched.scope(),
            request(body, Paging::FIELDS)?,
            Room::Usual.resources(),
        )
        .await?,
    ))
}
