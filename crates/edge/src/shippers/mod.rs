//! Other products' ingest routes. `kerf_shippers` knows the protocols, and this gives it the body,
//! the token's repository and an ingest.

mod bodies;
mod delivery;
mod tail;

use kerf_shippers::limits::BATCH_BYTES;
use kerf_shippers::{Answer, Batch, Failure, Format, Protocol, Route, Router, Task};
use worker::Env;
use worker::web_sys::Request;

use self::bodies::{BulkBody, HeldBody};
use self::delivery::{Delivery, lease_bytes};
use crate::access::{Access, Need};
use crate::api::body_limit_bytes;
use crate::auth::authenticate;
use crate::body::{Body, Framing, Socket};
use crate::error::ApiError;
use crate::host::WorkerHost;
use crate::idempotency;
use crate::memory::run_leased;
use crate::reply::Reply;
use crate::route::{Action, RepositoryName, decoded, path_and_query};
use crate::rules::{PARSER_BYTES, Reading};

/// Where the admin token's events go if nothing names a repository.
const DEFAULT_REPOSITORY: &str = "default";

/// What the request asks for, if it is a shipper's.
pub fn identify(request: &Request) -> Option<(Protocol, Task)> {
    let url = request.url();
    let (path, _) = path_and_query(&url);
    let is_pages = match path {
        "/" => header(request, "accept").is_some_and(|accept| accept.contains("text/html")),
        _ => !matches!(crate::route::public(&request.method(), path), Ok(None)),
    };
    let route = kerf_shippers::route(&request.method(), path).filter(|_| !is_pages)?;
    Some((route.protocol, route.task))
}

/// Does it, and words the outcome as the protocol does.
pub async fn serve(
    (protocol, task): (Protocol, Task),
    request: Request,
    socket: Socket,
    env: &Env,
) -> Reply {
    let (claims_json, lacks_token) =
        (claims_json(&request), header(&request, "authorization").is_none());
    let mut reply = match run(task, request, socket.clone(), env).await {
        Ok(reply) => reply,
        Err(mut failure) => {
            socket.discard_rest().await;
            failure.lacks_token = lacks_token;
            protocol.refuse(&failure, claims_json).into()
        }
    };
    protocol.headers(reply.status()).for_each(|(name, value)| reply.header(name, value));
    reply
}

async fn run(task: Task, request: Request, socket: Socket, env: &Env) -> Result<Reply, Failure> {
    if let Task::Health(answer) = task {
        return Ok(answer.into());
    }
    let access = authenticate(&request, env).await?;
    access.allow(Need::Shipping(None))?;
    let limit_bytes = match task {
        Task::Health(answer) | Task::Probe(answer) => {
            socket.discard_rest().await;
            return Ok(answer.into());
        }
        Task::WrongMethod => return Err(ApiError::method_not_allowed("POST, PUT").into()),
        Task::Batch(_) => BATCH_BYTES as u64,
        Task::Bulk | Task::Logpush => body_limit_bytes(&Action::Ingest),
    };
    let framing = Framing::of(&request, limit_bytes)?;
    let lease = {
        let url = request.url();
        let (_, query) = path_and_query(&url);
        let may_hint = matches!(task, Task::Batch(Format::HumioMessages))
            || form_urlencoded::parse(query.as_bytes()).any(|(name, _)| name == "sourcetype");
        let parser_bytes =
            if may_hint { PARSER_BYTES } else { Reading::new(query, &access).lease_bytes() };
        lease_bytes(task.max_inflated_bytes(framing.max_decoded_bytes()) + url.len() as u64)
            + parser_bytes
    };
    let env = env.clone();
    // Boxed, so that a request that is still waiting for its lease holds no room for its state.
    let job = async move {
        Ok(Box::pin(store(task, request, Body::new(socket, framing), access, env)).await)
    };
    run_leased(&WorkerHost, lease, job).await?
}

async fn store(
    task: Task,
    request: Request,
    body: Body,
    access: Access,
    env: Env,
) -> Result<Reply, Failure> {
    let url = request.url();
    let (path, query) = path_and_query(&url);
    let parameters: Vec<_> = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
    let values = |wanted| parameters.iter().filter(move |(name, _)| name == wanted).map(|it| &it.1);
    let parameter = |name| values(name).next().cloned();

    let (index, repository) = kerf_shippers::route(&request.method(), path)
        .map_or((None, None), |Route { index, repository, .. }| (index, repository));
    let index = index.map(decoded).transpose()?.or(parameter("index"));
    let repository = repository.map(decoded).transpose()?.or(parameter("repository"));
    let router =
        router(&access, repository)?.with_index(index.or(header(&request, "x-scope-orgid")));

    let tags = values("tag").map(|tag| tag.parse().map_err(ApiError::bad_request));
    let mut delivery = Delivery {
        env,
        key: idempotency::key(&request)?,
        tags: tags.collect::<Result<_, _>>()?,
        reading: Reading::new(query, &access),
    };
    match task {
        Task::Batch(format) => {
            let bytes = bodies::whole(body).await?;
            let batch = Batch::new(format, bytes, claims_json(&request), parameters)?;
            delivery.reading.hinted_parser = batch.parser();
            delivery.store(HeldBody::new(batch), router).await
        }
        Task::Bulk => delivery.store(BulkBody::new(body), router).await,
        _ => bodies::logpush(body, router, &delivery).await,
    }
}

/// A token's repository comes first, then one that the request names, and only then the index.
fn router(access: &Access, named: Option<String>) -> Result<Router, ApiError> {
    access.allow(Need::Shipping(named.as_deref()))?;
    Ok(match access.grant().map(|grant| grant.repository.clone()).or(named) {
        Some(repository) => RepositoryName::parse(&repository).map(|_| Router::to(repository))?,
        None => Router::by_index(DEFAULT_REPOSITORY.into(), RepositoryName::is_valid),
    })
}

fn header(request: &Request, name: &str) -> Option<String> {
    request.headers().get(name).ok().flatten().filter(|value| !value.is_empty())
}

fn claims_json(request: &Request) -> bool {
    header(request, "content-type").is_some_and(|it| it.to_ascii_lowercase().contains("json"))
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        error.log();
        Self::new(error.status, error)
    }
}

impl From<Answer> for Reply {
    fn from(Answer { status, content_type, body }: Answer) -> Self {
        let mut reply = Self::new(content_type).with_status(status);
        reply.push(&body);
        reply
    }
}
