//! Every way in which a request fails, as a status and a JSON body.

use std::fmt::Display;

use kerf_catalog::StoreError;
use kerf_engine::{Error, ErrorKind, Refusal};
use kerf_query::RunError;
use serde::Serialize;
use wasm_bindgen::JsValue;

use crate::memory::MIB;
use crate::reply::Reply;

const DAMAGED: &str = "damaged";

/// A failed request.
#[derive(Debug, Serialize)]
pub struct ApiError {
    #[serde(skip)]
    pub status: u16,
    code: &'static str,
    message: String,
    #[serde(flatten)]
    detail: Option<Box<Detail>>,
    #[serde(skip)]
    header: Option<(&'static str, &'static str)>,
}

/// What some errors say to programs, beside their code.
#[derive(Debug, Serialize)]
#[serde(untagged)]
enum Detail {
    /// Where in the query the fault is.
    Position {
        line: usize,
        column: usize,
    },
    Guard(Refusal),
}

impl ApiError {
    /// `code` is for programs and `message` for people.
    pub fn new(status: u16, code: &'static str, message: impl Display) -> Self {
        Self { status, code, message: message.to_string(), detail: None, header: None }
    }

    /// The request is wrong, in something other than its query.
    pub fn bad_request(message: impl Display) -> Self {
        Self::new(400, "bad_request", message)
    }

    /// The body ended early.
    pub fn cut_off() -> Self {
        Self::bad_request("the body was cut off, and nothing was stored")
    }

    /// The token is missing or wrong.
    pub fn unauthorized(message: &str) -> Self {
        Self::new(401, "unauthorized", message).with_header("www-authenticate", "Bearer")
    }

    /// The route takes only these methods.
    pub fn method_not_allowed(allowed: &'static str) -> Self {
        Self::new(405, "method_not_allowed", format!("this route takes {allowed}"))
            .with_header("allow", allowed)
    }

    /// The body stopped coming, or the request's lease lapsed.
    pub fn stalled() -> Self {
        Self::new(408, "stalled", "the request made no progress for too long, and was dropped")
    }

    /// The body is past its route's limit.
    pub fn too_large(limit_bytes: u64) -> Self {
        let limit = if limit_bytes < MIB {
            format!("{} KiB", limit_bytes >> 10)
        } else {
            format!("{} MiB", limit_bytes / MIB)
        };
        Self::new(
            413,
            "too_large",
            format!(
                "the body is larger than {limit}, as sent or once inflated, and nothing was stored"
            ),
        )
    }

    /// There was no room in time. The request had no effect.
    pub fn busy() -> Self {
        Self::new(429, "busy", "the Worker is busy, and nothing was stored. Try again.")
            .with_header("retry-after", "1")
    }

    /// The Worker or its configuration is at fault.
    pub fn internal(message: impl Display) -> Self {
        Self::new(500, "internal", message)
    }

    /// Whether the same search might succeed with more memory.
    pub fn is_out_of_room(&self) -> bool {
        matches!(self.code, "too_many_groups" | "too_many_segments") && self.detail.is_none()
    }

    /// Whether an object is missing or broken, so that cached bytes may be too.
    pub fn is_damage(&self) -> bool {
        self.code == DAMAGED
    }

    /// The error as it is sent.
    pub fn into_reply(self) -> Reply {
        #[derive(Serialize)]
        struct Envelope<'a> {
            error: &'a ApiError,
        }
        self.log();
        let mut reply = Reply::json(&Envelope { error: &self }).with_status(self.status);
        if let Some((name, value)) = self.header {
            reply.header(name, value);
        }
        reply
    }

    /// Logs it, if it is the server's own fault.
    pub fn log(&self) {
        if self.status >= 500 {
            worker::console_error!("{}: {}", self.code, self.message);
        }
    }

    fn with_header(self, name: &'static str, value: &'static str) -> Self {
        Self { header: Some((name, value)), ..self }
    }
}

impl From<JsValue> for ApiError {
    fn from(exception: JsValue) -> Self {
        Self::internal(worker::Error::from(exception))
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        Error::from(error).into()
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let (status, code) = match (&error, error.kind()) {
            (Error::Query(query), _) => {
                let position = Detail::Position { line: query.line(), column: query.column() };
                return Self {
                    detail: Some(position.into()),
                    ..Self::new(400, "bad_query", query)
                };
            }
            (Error::TooManyGroups(refusal), _) => {
                let detail = Some(Detail::Guard(*refusal.clone()).into());
                return Self { detail, ..Self::new(422, "too_many_groups", error) };
            }
            (_, ErrorKind::NotFound) => (404, "not_found"),
            (_, ErrorKind::BadRequest) => return Self::bad_request(error),
            (_, ErrorKind::Busy | ErrorKind::Conflict) => {
                return Self { message: error.to_string(), ..Self::busy() };
            }
            (Error::Refused(RunError::TooManyBuckets { .. }), _) => (422, "too_many_buckets"),
            (Error::TooWide, _) => (422, "too_many_segments"),
            (_, ErrorKind::Refused) => (422, "too_many_groups"),
            (_, ErrorKind::NoRepository) => (404, "no_repository"),
            (_, ErrorKind::KeyReused) => (422, "key_reused"),
            (_, ErrorKind::NewerVersion) => (500, "newer_version"),
            (_, ErrorKind::Damaged) => (500, DAMAGED),
            (_, ErrorKind::Unconfirmed) => (500, "unconfirmed"),
            (_, ErrorKind::Unavailable) => (503, "storage_failed"),
        };
        Self::new(status, code, error)
    }
}

impl Display for ApiError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

/// A Durable Object throws what it cannot put in its reply.
impl From<ApiError> for worker::Error {
    fn from(error: ApiError) -> Self {
        Self::RustError(error.message)
    }
}
