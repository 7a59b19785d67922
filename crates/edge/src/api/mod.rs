//! The jobs behind `/api/v1/repositories/NAME/`, and what each may take.

mod ingest;
mod search;

use std::rc::Rc;

use serde::Deserialize;
use worker::web_sys::Request;

use self::search::{Room, SearchBody};
use crate::body::{Body, Framing, Socket};
use crate::error::ApiError;
use crate::host::WorkerHost;
use crate::memory::{MIB, cache, run_leased};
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
fn lease_bytes(action: Action, framing: Framing, query_bytes: usize) -> u64 {
    match action {
        Action::Ingest => ingest::lease_bytes(framing.max_decoded_bytes(), query_bytes as u64),
        Action::Search | Action::Export | Action::Check => Room::Usual.lease_bytes(),
    }
}

/// Waits for the action's lease, and does it.
pub async fn run(
    action: Action,
    request: Request,
    socket: Socket,
    framing: Framing,
    query_bytes: usize,
    store: R2Store,
) -> Result<Reply, ApiError> {
    let store = Rc::new(store);
    let first = attempt(action, request, socket, framing, store.clone());
    match run_leased(&WorkerHost, lease_bytes(action, framing, query_bytes), first).await? {
        Attempt::Done(reply) => Ok(reply),
        // The first lease has been given up by now, so two such searches cannot wait for each other.
        Attempt::OutOfRoom(body) => {
            let again = async move { Box::pin(search::search(&store, body, Room::Large)).await };
            run_leased(&WorkerHost, Room::Large.lease_bytes(), again).await
        }
    }
}

enum Attempt {
    Done(Reply),
    OutOfRoom(SearchBody),
}

async fn attempt(
    action: Action,
    request: Request,
    socket: Socket,
    framing: Framing,
    store: Rc<R2Store>,
) -> Result<Attempt, ApiError> {
    // Only now, under the lease: the buffers of a queue of waiting requests would not fit.
    let body = Body::new(socket, framing);
    // Boxed, so that a request that is still waiting for its lease holds no room for their state.
    let reply = match action {
        Action::Ingest => {
            Box::pin(ingest::ingest(&store, route::path_and_query(&request.url()).1, body)).await
        }
        Action::Search => {
            let body: SearchBody = body.json().await?;
            match Box::pin(search::search(&store, body.clone(), Room::Usual)).await {
                Err(error) if error.is_out_of_room() => return Ok(Attempt::OutOfRoom(body)),
                reply => reply,
            }
        }
        Action::Export => Box::pin(search::export(&store, body.json().await?)).await,
        Action::Check => Box::pin(check(&store, body.json().await?)).await,
    };
    reply.map(Attempt::Done)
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
