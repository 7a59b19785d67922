//! `POST search` and `POST export`: one page of a search, as JSON rows or as raw events; and
//! `POST explain` and `GET fields`, which take the same range.

use kerf_catalog::Host;
use kerf_engine::{Page, Paging, REPLY_BYTES, Scope, Search, SearchBody, SearchRequest, WasmStats};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::room::Room;
use crate::error::ApiError;
use crate::host::{WorkerHost, memory_bytes};
use crate::reply::Reply;
use crate::repository::Searched;
use crate::store::R2Store;

/// How a page is given.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// By [`search`].
    Rows,
    /// By [`export`].
    Raw,
}

const CONTROLS_AND_PERCENT: &AsciiSet = &CONTROLS.add(b'%');

fn request(body: SearchBody, paging: Paging) -> Result<SearchRequest, ApiError> {
    Ok(body.into_request(paging, WorkerHost.now())?)
}

/// Replies with rows.
pub async fn search<'a>(
    scope: Scope<'a, R2Store>,
    body: SearchBody,
    room: Room,
    progress: &'a dyn Fn(u64, u64),
) -> Result<Reply, ApiError> {
    let request = request(body, Paging::SEARCH)?;
    let search = Search::start(scope, request, room.resources(), progress).await?;
    let mut reply = Reply::new("application/json");
    search.write_json(&mut reply, memory_bytes).await?;
    Ok(reply)
}

/// Replies with each event's exact bytes, which JSON cannot carry.
pub async fn export(
    scope: Scope<'_, R2Store>,
    body: SearchBody,
    room: Room,
) -> Result<Reply, ApiError> {
    let mut search =
        Search::start(scope, request(body, Paging::EXPORT)?, room.resources(), &|_, _| {}).await?;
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
