//! Kerf as a Cloudflare Worker. It only adapts I/O: HTTP on one side and R2 on the other, with the
//! engine between them. `docs/http.md` describes the routes.
//!
//! A request is routed and authorised, waits for a [`memory`] lease, and then runs one of the
//! jobs in [`api`] over an [`R2Store`]. Each repository has two Durable Objects: its [`digest`], through
//! which all writes go, and its [`compactor`], which the [`cron`] trigger wakes. A large [`search`] is
//! shared among objects of a third kind. Other products' protocols come in by [`shippers`].

mod access;
mod api;
mod auth;
mod body;
mod compactor;
mod cors;
mod cron;
mod digest;
mod error;
mod host;
mod idempotency;
mod memory;
mod page;
mod reply;
mod repository;
mod route;
mod rules;
mod search;
mod shippers;
mod store;
mod stub;
mod tokens;

use worker::web_sys::{Request, Response};
use worker::{Context, Env, ScheduleContext, ScheduledEvent, event};

use access::Need;
use body::{Framing, Socket};
use error::ApiError;
use reply::Reply;
use route::{Public, RepositoryName};
use store::R2Store;

#[event(fetch)]
async fn fetch(request: Request, env: Env, context: Context) -> worker::Result<Response> {
    let socket = Socket::of(&request)?;
    let outcome = if cfg!(feature = "conformance") {
        test_store(&env).await
    } else if let Some(call) = shippers::identify(&request) {
        Ok(shippers::serve(call, request, socket.clone(), &env).await)
    } else {
        serve(request, socket.clone(), &env).await
    };
    if outcome.is_err() {
        socket.discard_rest().await;
    }
    let mut reply = cors::allow(outcome.unwrap_or_else(ApiError::into_reply));
    if let Some(writing) = reply.take_writing() {
        context.wait_until(writing);
    }
    Ok(reply.into_response()?)
}

#[event(scheduled)]
async fn scheduled(_event: ScheduledEvent, env: Env, _context: ScheduleContext) {
    if let Err(error) = cron::tick(&env).await {
        worker::console_error!("maintenance could not list the repositories: {error}");
    }
}

/// It keeps no copy of the URL, since the request may wait for its lease among many others.
async fn serve(request: Request, socket: Socket, env: &Env) -> Result<Reply, ApiError> {
    let method = request.method();
    let public = route::public(&method, route::path_and_query(&request.url()).0)?;
    match public {
        Some(Public::Health) => return Ok(Reply::json(&serde_json::json!({ "status": "ok" }))),
        Some(Public::Asset(asset)) => return asset.reply().await,
        Some(Public::Preflight) => return Ok(cors::preflight()),
        None => {}
    }
    let access = auth::authenticate(&request, env).await?;
    if let Some(action) = tokens::api::route(&request) {
        access.allow(Need::Tokens)?;
        return tokens::api::run(action?, &request, socket, env).await;
    }
    if route::is_listing(&method, route::path_and_query(&request.url()).0) {
        access.allow(Need::Names)?;
        return api::list(env).await;
    }
    let (repository, action) = route::protected(&method, route::path_and_query(&request.url()).0)?;
    access.allow(Need::Job(&repository, &action))?;
    let framing = Framing::of(&request, api::body_limit_bytes(&action))?;
    api::run(action, request, socket, framing, access, env, repository).await
}

/// All that the `conformance` build does. The suite panics at the first broken promise.
async fn test_store(env: &Env) -> Result<Reply, ApiError> {
    kerf_catalog::conformance::run(&R2Store::open(env, &RepositoryName::parse("conformance")?)?)
        .await;
    Ok(Reply::json(&"passed"))
}
