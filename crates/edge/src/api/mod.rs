//! The jobs behind `/api/v1/repositories/NAME/`, and what each may take.

mod ingest;
mod manage;
mod search;

use std::rc::Rc;

use worker::Env;
use worker::web_sys::Request;

use self::search::{Room, SearchBody};
use crate::body::{Body, Framing, Socket};
use crate::compactor::request_step;
use crate::error::ApiError;
use crate::host::WorkerHost;
use crate::memory::{MIB, run_leased};
use crate::reply::Reply;
use crate::repository::Handle;
use crate::route::{Action, RepositoryName};

const JSON_BODY_BYTES: u64 = 256 << 10;
/// For `head`, and the entries of a full queue.
const INFO_LEASE_BYTES: u64 = 8 * MIB;

/// The longest body that the action takes.
pub fn body_limit_bytes(action: Action) -> u64 {
    if action == Action::Ingest { ingest::BODY_BYTES } else { JSON_BODY_BYTES }
}

/// Waits for the action's lease, and does it.
pub async fn run(
    action: Action,
    request: Request,
    socket: Socket,
    framing: Framing,
    query_bytes: usize,
    env: &Env,
    repository: &RepositoryName,
) -> Result<Reply, ApiError> {
    let handle = Rc::new(Handle::open(env, repository)?);
    // Before any lease is held, since the flush needs one of its own.
    if matches!(action, Action::Flush | Action::Compact | Action::Check) {
        handle.repository().flush().await?;
    }
    let lease_bytes = match action {
        Action::Ingest => ingest::lease_bytes(framing.max_decoded_bytes(), query_bytes as u64),
        Action::Search | Action::Export | Action::Check => Room::Usual.lease_bytes(),
        Action::Info | Action::Configure | Action::Flush => INFO_LEASE_BYTES,
        Action::Compact => {
            socket.discard_rest().await;
            let (status, json) = request_step(env, repository, true).await?;
            return Ok(Reply::relayed(status, &json));
        }
    };
    let first = attempt(action, request, socket, framing, handle.clone());
    match run_leased(&WorkerHost, lease_bytes, first).await? {
        Attempt::Done(reply) => Ok(reply),
        // The first lease has been given up by now, so two such searches cannot wait for each other.
        Attempt::OutOfRoom(body) => {
            let again = async move { Box::pin(search::search(&handle, body, Room::Large)).await };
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
    handle: Rc<Handle>,
) -> Result<Attempt, ApiError> {
    // Only now, under the lease: the buffers of a queue of waiting requests would not fit.
    let body = Body::new(socket, framing);
    // Boxed, so that a request that is still waiting for its lease holds no room for their state.
    let reply = match action {
        Action::Ingest => Box::pin(ingest::ingest(&handle, &request, body)).await,
        Action::Search => {
            let body: SearchBody = body.json().await?;
            match Box::pin(search::search(&handle, body.clone(), Room::Usual)).await {
                Err(error) if error.is_out_of_room() => return Ok(Attempt::OutOfRoom(body)),
                reply => reply,
            }
        }
        Action::Export => Box::pin(search::export(&handle, body.json().await?)).await,
        Action::Check => Box::pin(manage::check(&handle, body.json().await?)).await,
        Action::Configure => Box::pin(manage::put(&handle, body.json().await?)).await,
        Action::Info | Action::Flush | Action::Compact => Box::pin(manage::info(&handle)).await,
    };
    reply.map(Attempt::Done)
}
