//! The jobs behind `/api/v1/repositories/NAME/`, and what each may take.

mod assets;
mod ingest;
mod manage;
mod search;

use kerf_engine::SearchBody;
use worker::Env;
use worker::web_sys::Request;

use self::search::Room;
use crate::access::Access;
use crate::body::{Body, Framing, Socket};
use crate::compactor::request_step;
use crate::error::ApiError;
use crate::host::WorkerHost;
use crate::memory::{MIB, run_leased};
use crate::reply::Reply;
use crate::repository::{Searched, open};
use crate::route::{Action, RepositoryName, path_and_query};
use crate::rules::Reading;

/// Room for the longest query, escaped.
const JSON_BODY_BYTES: u64 = 2 * MIB;
/// For `head`, and the entries of a full queue.
const INFO_LEASE_BYTES: u64 = 8 * MIB;

/// The longest body that the action takes.
pub fn body_limit_bytes(action: &Action) -> u64 {
    match action {
        Action::Ingest => ingest::BODY_BYTES,
        Action::Asset(..) => kerf_query::MAX_LOOKUP_BYTES as u64,
        _ => JSON_BODY_BYTES,
    }
}

/// `GET /api/v1/repositories`
pub async fn list(env: &Env) -> Result<Reply, ApiError> {
    let item = |name: &RepositoryName| serde_json::json!({ "name": name.as_str() });
    let items: Vec<_> = crate::store::repositories(env).await?.iter().map(item).collect();
    Ok(Reply::json(&serde_json::json!({ "items": items })))
}

/// Waits for the action's lease, and does it. `target` is a repository's name or, for a search, a pattern.
pub async fn run(
    action: Action,
    request: Request,
    socket: Socket,
    framing: Framing,
    access: Access,
    env: &Env,
    target: String,
) -> Result<Reply, ApiError> {
    // Before any lease is held, since a flush needs one of its own.
    if matches!(action, Action::Flush | Action::Compact | Action::Check) {
        open(env, &RepositoryName::parse(&target)?)?.repository().flush().await?;
    }
    let mut searched = None;
    if matches!(action, Action::Search | Action::Export | Action::Explain | Action::Fields) {
        let found = searched.insert(Searched::find(env, &target).await?);
        found.scope().shorten_tails(Room::Usual.resources()).await?;
    }
    let lease_bytes = match action {
        Action::Ingest => {
            let url = request.url();
            let (_, query) = path_and_query(&url);
            ingest::lease_bytes(framing.max_decoded_bytes(), query.len() as u64)
                + Reading::new(query, &access).lease_bytes()
        }
        Action::Info | Action::Configure | Action::Flush => INFO_LEASE_BYTES,
        Action::Compact => {
            let body = async move { Body::new(socket, framing).json().await };
            let pace =
                manage::CompactBody::pace(run_leased(&WorkerHost, INFO_LEASE_BYTES, body).await?);
            let (status, json) = request_step(env, &RepositoryName::parse(&target)?, pace).await?;
            return Ok(Reply::relayed(status, &json));
        }
        _ => Room::Usual.lease_bytes(),
    };
    let env = env.clone();
    // The body only under the lease: the buffers of a queue of waiting requests would not fit.
    let first = async move {
        attempt(action, request, Body::new(socket, framing), access, env, target, searched).await
    };
    match run_leased(&WorkerHost, lease_bytes, first).await? {
        Attempt::Done(reply) => Ok(reply),
        // The first lease has been given up by now, so two such searches cannot wait for each other.
        Attempt::OutOfRoom(searched, body) => {
            let again =
                async move { Box::pin(search::search(&searched, *body, Room::Large)).await };
            run_leased(&WorkerHost, Room::Large.lease_bytes(), again).await
        }
    }
}

enum Attempt {
    Done(Reply),
    OutOfRoom(Searched, Box<SearchBody>),
}

async fn attempt(
    action: Action,
    request: Request,
    body: Body,
    access: Access,
    env: Env,
    target: String,
    searched: Option<Searched>,
) -> Result<Attempt, ApiError> {
    let one = || open(&env, &RepositoryName::parse(&target)?);
    let several = || searched.ok_or_else(|| ApiError::internal("a search has no repositories"));
    // Boxed, so that a request that is still waiting for its lease holds no room for their state.
    let reply = match action {
        Action::Ingest => {
            let reading = Reading::new(path_and_query(&request.url()).1, &access);
            Box::pin(ingest::ingest(&one()?, &request, &reading, body)).await
        }
        Action::Parse => Box::pin(ingest::dry_run(&one()?, body.json().await?)).await,
        Action::Sources => Box::pin(ingest::sources(&one()?)).await,
        Action::Search => {
            let (searched, body): (_, SearchBody) = (several()?, body.json().await?);
            match Box::pin(search::search(&searched, body.clone(), Room::Usual)).await {
                Err(error) if error.is_out_of_room() => {
                    return Ok(Attempt::OutOfRoom(searched, body.into()));
                }
                reply => reply,
            }
        }
        Action::Export => Box::pin(search::export(&several()?, body.json().await?)).await,
        Action::Explain => Box::pin(search::explain(&several()?, body.json().await?)).await,
        Action::Fields => {
            Box::pin(search::fields(&several()?, path_and_query(&request.url()).1)).await
        }
        Action::Asset(kind, action) => Box::pin(assets::run(&one()?, kind, action, body)).await,
        Action::Check => Box::pin(manage::check(&one()?, body.json().await?)).await,
        Action::Configure => Box::pin(manage::put(&one()?, body.json().await?)).await,
        Action::Info | Action::Flush | Action::Compact => Box::pin(manage::info(&one()?)).await,
    };
    reply.map(Attempt::Done)
}
