//! The jobs behind `/api/v1/repositories/NAME/`, and what each may take.

mod ingest;
mod search;

use serde::Deserialize;
use worker::web_sys::Request;

use crate::body::{Body, Framing};
use crate::error::ApiError;
use crate::memory::{MIB, cache};
use crate::reply::Reply;
use crate::route::{self, Action};
use crate::store::R2Store;

const JSON_BODY_BYTES: u64 = 256 << 10;
/// One step of a check reads about this much.
const CHECK_STEP_BYTES: u64 = 128 * MIB;

/// The longest body that the action takes.
pub fn body_limit_bytes(action: Action) -> u64 {
    if action == Action::Ingest { ingest::BODY_BYTES } else { JSON_BODY_BYTES }
}

/// The most memory that the action can need.
pub fn lease_bytes(action: Action, framing: Framing, query_bytes: usize) -> u64 {
    match action {
        Action::Ingest => ingest::lease_bytes(framing.max_decoded_bytes(), query_bytes as u64),
        Action::Search | Action::Export | Action::Check => search::LEASE_BYTES,
    }
}

/// Does the action. The caller holds its lease.
pub async fn run(
    action: Action,
    request: &Request,
    body: Body,
    store: &R2Store,
) -> Result<Reply, ApiError> {
    // Boxed, so that a request that is still waiting for its lease holds no room for their state.
    match action {
        Action::Ingest => {
            Box::pin(ingest::ingest(store, route::path_and_query(&request.url()).1, body)).await
        }
        Action::Search => Box::pin(search::search(store, body.json().await?)).await,
        Action::Export => Box::pin(search::export(store, body.json().await?)).await,
        Action::Check => Box::pin(check(store, body.json().await?)).await,
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CheckBody {
    from: Option<u64>,
}

/// A check loads whole objects, which are never cached.
async fn check(store: &R2Store, body: CheckBody) -> Result<Reply, ApiError> {
    let report =
        kerf_engine::check(store, body.from.unwrap_or(0), CHECK_STEP_BYTES, &|_, _| {}).await?;
    if !report.problems.is_empty() {
        cache::clear();
    }
    Ok(Reply::json(&report))
}
