//! The jobs behind `/api/v1/repositories/NAME/`, and what each may take.

mod assets;
mod ingest;
mod manage;

use worker::Env;
use worker::web_sys::Request;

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
use crate::search::{self, Form, Room};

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
        let found = Searched::find(env, &target).await?;
        found.scope().shorten_tails(Room::Usual.resources()).await?;
        if let Action::Search | Action::Export = action {
            let form = if matches!(action, Action::Search) { Form::Rows } else { Form::Raw };
            return search::run(form, request, socket, framing, env.clone(), found).await;
        }
        searched = Some(found);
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
    let job = async move {
        act(action, request, Body::new(socket, framing), access, env, target, searched).await
    };
    run_leased(&WorkerHost, lease_bytes, job).await
}

async fn act(
    action: Action,
    request: Request,
    body: Body,
    access: Access,
    env: Env,
    target: String,
    searched: Option<Searched>,
) -> Result<Reply, ApiError> {
    let one = || open(&env, &RepositoryName::parse(&target)?);
    let several = || searched.ok_or_else(|| ApiError::internal("a search has no repositories"));
    // Boxed, so that a request that is still waiting for its lease holds no room for their state.
    match action {
        Action::Ingest => {
            let reading = Reading::new(path_and_query(&request.url()).1, &access);
            Box::pin(ingest::ingest(&one()?, &request, &reading, body)).await
        }
        Action::Parse => Box::pin(ingest::dry_run(&one()?, body.json().await?)).await,
        Action::Sources => Box::pin(ingest::sources(&one()?)).await,
        Action::Search | Action::Export => Err(ApiError::internal("a search takes its own lease")),
        Action::Explain => Box::pin(search::explain(&several()?, body.json().await?)).await,
        Action::Fields => {
            Box::pin(search::fields(&several()?, path_and_query(&request.url()).1)).await
        }
        Action::Asset(kind, action) => Box::pin(assets::run(&one()?, kind, action, body)).await,
        Action::Check => Box::pin(manage::check(&one()?, body.json().await?)).await,
        Action::Configure => Box::pin(manage::put(&one()?, body.json().await?)).await,
        Action::Info | Action::Flush | Action::Compact => Box::pin(manage::info(&one()?)).await,
    }
}
