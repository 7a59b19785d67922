//! `/api/v1/tokens`: issues, lists and revokes.

use futures::{StreamExt, TryStreamExt, stream};
use kerf_catalog::{Host, Store};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use worker::Env;
use worker::web_sys::Request;

use super::{
    Description, FOLDER, ID_DIGITS, Stored, cache, generate, hash, is_hex, key, load, millis,
};
use crate::access::{Grant, Role};
use crate::body::{Body, Framing, Socket};
use crate::error::ApiError;
use crate::host::WorkerHost;
use crate::memory::{MIB, run_leased};
use crate::reply::Reply;
use crate::route::{RepositoryName, path_and_query};
use crate::store::R2Store;

const PATH: &str = "/api/v1/tokens";
const BODY_BYTES: u64 = 16 << 10;
const LEASE_BYTES: u64 = 2 * MIB;
const MAX_PARSER_BYTES: usize = 200;
/// Each token of a page is a read of the bucket.
const PAGE_TOKENS: usize = 100;
const READS_IN_FLIGHT: usize = 6;

/// What can be asked of tokens.
pub enum Action {
    Issue,
    /// Those after this id.
    List(String),
    Revoke(String),
}

/// The action at this path, if it is one of these routes.
pub fn route(request: &Request) -> Option<Result<Action, ApiError>> {
    let url = request.url();
    let (path, query) = path_and_query(&url);
    let rest = path.strip_prefix(PATH)?;
    let id = if rest.is_empty() { rest } else { rest.strip_prefix('/')? };
    let after = form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "after");
    Some(match (request.method().as_str(), id, after) {
        ("POST", "", _) => Ok(Action::Issue),
        ("GET", "", None) => Ok(Action::List(String::new())),
        ("GET", "", Some((_, id))) if is_hex(&id, ID_DIGITS) => Ok(Action::List(id.into())),
        ("GET", "", _) => Err(ApiError::bad_request("`after` must be the id of a token")),
        (_, "", _) => Err(ApiError::method_not_allowed("GET, POST")),
        ("DELETE", ..) if is_hex(id, ID_DIGITS) => Ok(Action::Revoke(id.into())),
        ("DELETE", ..) => Err(no_such_token()),
        _ => Err(ApiError::method_not_allowed("DELETE")),
    })
}

/// Waits for a lease, and does it.
pub async fn run(
    action: Action,
    request: &Request,
    socket: Socket,
    env: &Env,
) -> Result<Reply, ApiError> {
    let (store, framing) = (R2Store::root(env)?, Framing::of(request, BODY_BYTES)?);
    let job = async move {
        match action {
            Action::Issue => issue(&store, Body::new(socket, framing).json().await?).await,
            Action::List(after) => list(&store, &after).await,
            Action::Revoke(id) => revoke(&store, &id).await,
        }
    };
    run_leased(&WorkerHost, LEASE_BYTES, job).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct IssueBody {
    repository: String,
    role: Role,
    parser: Option<String>,
    expires: Option<Value>,
}

async fn issue(store: &R2Store, body: Map<String, Value>) -> Result<Reply, ApiError> {
    // First, since another role would come with keys of its own.
    if body.get("role").is_none_or(|role| Role::deserialize(role).is_err()) {
        return Err(ApiError::bad_request("`role` must be `ingest`: only that role exists"));
    }
    let IssueBody { repository, role, parser, expires } = IssueBody::deserialize(body)
        .map_err(|error| ApiError::bad_request(format!("bad JSON body: {error}")))?;
    RepositoryName::parse(&repository)?;
    if parser.as_ref().is_some_and(|name| !(1..=MAX_PARSER_BYTES).contains(&name.len())) {
        let message = format!("a parser's name has 1 to {MAX_PARSER_BYTES} bytes");
        return Err(ApiError::bad_request(message));
    }
    let now = WorkerHost.now();
    let expires = expires.map(|expires| expiry(&expires, now)).transpose()?;

    let (id, token) = generate();
    let grant = Grant { repository, role, parser };
    let description = Description { id: id.clone(), grant, created: millis(now), expires };
    let stored = serde_json::to_vec(&Stored { sha256: hash(&token), description });
    store.create(&key(&id), stored.map_err(ApiError::internal)?.into()).await?;
    let mut reply = Reply::json(&json!({ "id": id, "token": token }));
    reply.header("cache-control", "no-store");
    Ok(reply)
}

/// A time as a search takes it, but that a span such as `30d` counts forward.
fn expiry(given: &Value, now: i64) -> Result<i64, ApiError> {
    let text = given.as_str().map_or_else(|| given.to_string(), str::to_owned);
    let time = kerf_query::parse_time(&text, now)
        .map_err(|error| ApiError::bad_request(format!("`expires`: {error}")))?;
    let time =
        if kerf_query::is_age(&text) { now.saturating_add(now.saturating_sub(time)) } else { time };
    if time <= now {
        return Err(ApiError::bad_request("`expires` must be in the future"));
    }
    Ok(millis(time))
}

async fn list(store: &R2Store, after: &str) -> Result<Reply, ApiError> {
    let keys = store.list(FOLDER, &key(after), PAGE_TOKENS).await?;
    let ids: Vec<&str> = keys.iter().map(|key| &key[FOLDER.len() + 1..]).collect();
    let reads = stream::iter(&ids).map(|id| load(store, id)).buffered(READS_IN_FLIGHT);
    let found: Vec<Option<Stored>> = reads.try_collect().await?;
    let items: Vec<_> = found.into_iter().flatten().map(|stored| stored.description).collect();
    Ok(Reply::json(&json!({ "items": items, "next": ids.get(PAGE_TOKENS - 1) })))
}

async fn revoke(store: &R2Store, id: &str) -> Result<Reply, ApiError> {
    store.load(&key(id)).await?.ok_or_else(no_such_token)?;
    store.delete(&key(id)).await?;
    cache::put(id, WorkerHost.now(), None);
    Ok(Reply::json(&json!({ "id": id })))
}

fn no_such_token() -> ApiError {
    ApiError::new(404, "not_found", "no token has this id")
}
