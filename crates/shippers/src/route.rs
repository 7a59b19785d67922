//! From a method and a path to a protocol and a task.

use crate::answer::{Answer, Protocol};
use crate::batch::Format;
use crate::loki::MAX_SNAPPY_RATIO;

/// Logstash needs version 7 or later, and some Beats refuse a server that is older than they are.
const GREETING: &str = r#"{"name":"kerf","cluster_name":"kerf","cluster_uuid":"kerf","version":{"number":"8.17.0","build_flavor":"default"},"tagline":"You Know, for Search"}"#;
const CLUSTER_HEALTH: &str = r#"{"cluster_name":"kerf","status":"green"}"#;
const LICENSE: &str = r#"{"license":{"uid":"kerf","type":"basic","status":"active"}}"#;
const FEATURES: &str = r#"{"features":{"ilm":{"available":true,"enabled":true}}}"#;
/// What shippers look for as they start, and create if it is missing. Kerf needs none of it.
const SET_UP: [&str; 8] = [
    "_alias",
    "_cat",
    "_component_template",
    "_data_stream",
    "_ilm",
    "_index_template",
    "_ingest",
    "_template",
];
/// Paths under these belong to other protocols.
const NOT_INDEXES: [&str; 5] = ["api", "cdn-cgi", "loki", "services", "v1"];
/// What a client that has mistaken Kerf's own URL would put where a document's type goes.
const NOT_TYPES: [&str; 6] = ["check", "compact", "explain", "export", "flush", "search"];

/// What a request asks for.
#[derive(Debug, PartialEq, Eq)]
pub enum Task {
    /// A health probe, which needs no token.
    Health(Answer),
    /// A question that a shipper asks before it sends.
    Probe(Answer),
    /// A stream for [`Bulk`](crate::Bulk).
    Bulk,
    /// A body for [`Batch`](crate::Batch).
    Batch(Format),
    /// A stream of log text, unless it is a [test](crate::logpush).
    Logpush,
    /// The path takes events, by POST or PUT.
    WrongMethod,
}

impl Task {
    /// The most that a body of `bytes` can hold once its protocol's own compression is undone.
    pub fn max_inflated_bytes(&self, bytes: u64) -> u64 {
        if *self == Self::Batch(Format::Loki) { bytes * MAX_SNAPPY_RATIO as u64 } else { bytes }
    }
}

/// A request of another product's protocol.
#[derive(Debug, PartialEq, Eq)]
pub struct Route<'a> {
    /// How to word the reply.
    pub protocol: Protocol,
    /// What to do.
    pub task: Task,
    /// The index that the path names, still percent-encoded.
    pub index: Option<&'a str>,
    /// The repository that the path names, likewise.
    pub repository: Option<&'a str>,
}

impl Route<'_> {
    fn new(protocol: Protocol, task: Task) -> Self {
        Self { protocol, task, index: None, repository: None }
    }
}

/// The route of this request, if it is a shipper's.
pub fn route<'a>(method: &str, path: &'a str) -> Option<Route<'a>> {
    // A base URL that ends in a slash leaves an empty part. No route has as many as are taken.
    let parts: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).take(10).collect();
    let batch = |protocol, format| Route::new(protocol, Task::Batch(format));
    let humio = |format| batch(Protocol::Humio, format);
    let health = |protocol, answer| Route::new(protocol, Task::Health(answer));
    let mut route = match parts[..] {
        ["api", "v1", "status"] => health(Protocol::Humio, Answer::json(200, r#"{"status":"OK"}"#)),
        ["api", "v1", "ingest", "humio-structured"] => humio(Format::HumioEvents),
        ["api", "v1", "ingest", "humio-unstructured"] => humio(Format::HumioMessages),
        ["api", "v1", "ingest", "raw"] => humio(Format::HumioRaw),
        ["api", "v1", "ingest", "json"] => humio(Format::HumioJson),
        ["api", "v1", "dataspaces" | "repositories", name, "ingest"] => {
            Route { repository: Some(name), ..humio(Format::HumioEvents) }
        }
        ["api", "v1", "dataspaces" | "repositories", name, "ingest-messages"] => {
            Route { repository: Some(name), ..humio(Format::HumioMessages) }
        }
        ["services", "collector", ref rest @ ..]
        | ["api", "v1", "ingest", "hec", "services", "collector", ref rest @ ..]
        | ["api", "v1", "ingest", "hec", ref rest @ ..] => Route::new(Protocol::Hec, hec(rest)?),
        ["v1", "logs"] | ["api", "v1", "ingest", "otlp", "v1", "logs"] => {
            batch(Protocol::Otlp, Format::Otlp)
        }
        ["loki", "api", "v1", "push"] => batch(Protocol::Loki, Format::Loki),
        ["ready"] => health(Protocol::Loki, Answer::text(200, "ready\n")),
        ["api", "v1", "ingest", "logpush"] => Route::new(Protocol::Logpush, Task::Logpush),
        ["api", "v1", "ingest", "elastic-bulk", ref rest @ ..] => elasticsearch(method, rest)?,
        ref parts => elasticsearch(method, parts)?,
    };
    let takes_events = !matches!(route.task, Task::Health(_) | Task::Probe(_));
    if takes_events && !matches!(method, "POST" | "PUT") {
        route.task = Task::WrongMethod;
    }
    // A 200 to a write would pass for its being stored.
    (!matches!(route.task, Task::Health(_)) || matches!(method, "GET" | "HEAD")).then_some(route)
}

fn hec(parts: &[&str]) -> Option<Task> {
    match parts.strip_suffix(&["1.0"]).unwrap_or(parts) {
        [] | ["event"] => Some(Task::Batch(Format::HecEvents)),
        ["raw"] => Some(Task::Batch(Format::HecLines)),
        ["health"] => {
            Some(Task::Health(Answer::json(200, r#"{"text":"HEC is healthy","code":17}"#)))
        }
        _ => None,
    }
}

fn elasticsearch<'a>(method: &str, parts: &[&'a str]) -> Option<Route<'a>> {
    let index = parts.first().copied().filter(|first| !first.starts_with('_'));
    if index.is_some_and(|index| NOT_INDEXES.contains(&index)) {
        return None;
    }
    let is_set_up = match parts {
        [_] => index.is_some(),
        [first, ..] => SET_UP.contains(first),
        [] => false,
    };
    let is_type = |name: &str| {
        matches!(name, "_doc" | "_create") || !(name.starts_with('_') || NOT_TYPES.contains(&name))
    };
    let probe = |body| Task::Probe(Answer::json(200, body));
    let task = match (method, parts) {
        (_, []) => Task::Health(Answer::json(200, GREETING)),
        (_, ["_cluster" | "_cat", "health"]) => Task::Health(Answer::json(200, CLUSTER_HEALTH)),
        (_, ["_bulk"] | [_, "_bulk"] | [_, _, "_bulk"]) => Task::Bulk,
        ("GET", ["_license"]) => probe(LICENSE),
        ("GET", ["_xpack"]) => probe(FEATURES),
        ("HEAD", _) if is_set_up => probe("{}"),
        ("GET", _) if is_set_up && index.is_none() => probe("{}"),
        ("PUT", _) if is_set_up => probe(r#"{"acknowledged":true}"#),
        ("POST" | "PUT", [_, kind] | [_, kind, _]) if index.is_some() && is_type(kind) => {
            let is_action = parts.get(2).is_some_and(|id| id.starts_with('_') && !is_type(id));
            // An id may start with `_`, but after an old-style type it is more likely `_search`.
            if is_action && !kind.starts_with('_') {
                return None;
            }
            Task::Batch(Format::Document)
        }
        _ => return None,
    };
    Some(Route { index, ..Route::new(Protocol::Elasticsearch, task) })
}
