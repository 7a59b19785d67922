//! Kerf as a Cloudflare Worker. It only adapts I/O: HTTP on one side and R2 on the other, with the
//! engine between them. `docs/http.md` describes the routes.
//!
//! A request is routed and authorised, waits for a [`memory`] lease, and then runs one of the
//! jobs in [`api`] over an [`R2Store`]. Each repository has two Durable Objects: its [`digest`], through
//! which all writes go, and its [`compactor`], which the [`cron`] trigger wakes.

mod api;
mod auth;
mod body;
mod compactor;
mod cron;
mod digest;
mod error;
mod host;
mod memory;
mod page;
mod reply;
mod repository;
mod route;
mod rules;
mod store;
mod stub;

use worker::web_sys::{Request, Response};
use worker::{Context, Env, ScheduleContext, ScheduledEvent, event};

use body::{Framing, Socket};
use error::ApiError;
use reply::Reply;
use route::{Action, Public, RepositoryName};
use store::R2Store;

/// What a request asks for.
enum Call {
    Public(Public),
    Job { repository: String, action: Action, query_bytes: usize },
}

#[event(fetch)]
async fn fetch(request: Request, env: Env, _context: Context) -> worker::Result<Response> {
    let socket = Socket::of(&request)?;
    let outcome = if cfg!(feature = "conformance") {
        test_store(&env).await
    } else {
        serve(request, socket.clone(), &env).await
    };
    if let Err(error) = &outcome {
        if error.is_damage() {
            memory::cache::clear();
        }
        socket.discard_rest().await;
    }
    Ok(outcome.unwrap_or_else(ApiError::into_reply).into_response()?)
}

#[event(scheduled)]
async fn scheduled(_event: ScheduledEvent, env: Env, _context: ScheduleContext) {
    if let Err(error) = cron::tick(&env).await {
        worker::console_error!("maintenance could not list the repositories: {error}");
    }
}

async fn serve(request: Request, socket: Socket, env: &Env) -> Result<Reply, ApiError> {
    let (repository, action, query_bytes) = match identify(&request, env)? {
        Call::Public(Public::Health) => {
            return Ok(Reply::json(&serde_json::json!({ "status": "ok" })));
        }
        Call::Public(Public::Asset(asset)) => return Ok(asset.reply()),
        Call::Job { repository, action, query_bytes } => (repository, action, query_bytes),
    };
    let framing = Framing::of(&request, api::body_limit_bytes(&action))?;
    api::run(action, request, socket, framing, query_bytes, env, repository).await
}

/// Keeps nothing large, since the request may then wait for its lease among many others.
fn identify(request: &Request, env: &Env) -> Result<Call, ApiError> {
    let (method, url) = (request.method(), request.url());
    let (path, query) = route::path_and_query(&url);
    if let Some(public) = route::public(&method, path)? {
        return Ok(Call::Public(public));
    }
    let admin_token = js_sys::Reflect::get(env, &auth::ADMIN_TOKEN_BINDING.into())?.as_string();
    auth::authorize(admin_token.as_deref(), request.headers().get("authorization")?.as_deref())?;
    let (repository, action) = route::protected(&method, path)?;
    Ok(Call::Job { repository, action, query_bytes: query.len() })
}

/// All that the `conformance` build does. The suite panics at the first broken promise.
async fn test_store(env: &Env) -> Result<Reply, ApiError> {
    kerf_catalog::conformance::run(&R2Store::open(env, &RepositoryName::parse("conformance")?)?)
        .await;
    Ok(Reply::json(&"passed"))
}
