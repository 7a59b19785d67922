//! Every way in which a request fails, as a status and a JSON body.

use std::fmt::Display;

use kerf_catalog::StoreError;
use kerf_engine::{Error, ErrorKind, Fault};
use serde::Serialize;
use wasm_bindgen::JsValue;

use crate::memory::MIB;
use crate::reply::Reply;

/// A failed request.
#[derive(Debug)]
pub struct ApiError {
    pub status: u16,
    fault: Fault,
    header: Option<(&'static str, &'static str)>,
}

impl ApiError {
    /// `code` is for programs and `message` for people.
    pub fn new(status: u16, code: &'static str, message: impl Display) -> Self {
        Self { status, fault: Fault::new(code, message), header: None }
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

    /// The client has left, so only a log will show this.
    pub fn abandoned() -> Self {
        Self::new(499, "abandoned", "the client left, and its search was stopped")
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
        self.fault.is_out_of_room()
    }

    /// The error as it is sent.
    pub fn into_reply(self) -> Reply {
        let mut reply = self.envelope(None).with_status(self.status);
        if let Some((name, value)) = self.header {
            reply.header(name, value);
        }
        reply
    }

    /// The same, to end a stream that began with a 200.
    pub fn into_record(self) -> Reply {
        self.envelope(Some(self.status))
    }

    fn envelope(&self, status: Option<u16>) -> Reply {
        #[derive(Serialize)]
        struct Envelope<'a> {
            error: &'a Fault,
            #[serde(skip_serializing_if = "Option::is_none")]
            status: Option<u16>,
        }
        self.log();
        // An object is missing or broken, so cached bytes may be too.
        if self.fault.code == "damaged" {
            crate::memory::cache::clear();
        }
        Reply::json(&Envelope { error: &self.fault, status })
    }

    /// Logs it, if it is the server's own fault.
    pub fn log(&self) {
        if self.status >= 500 {
            worker::console_error!("{}: {}", self.fault.code, self.fault.message);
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
        let status = match error.kind() {
            ErrorKind::BadRequest => 400,
            ErrorKind::NotFound | ErrorKind::NoRepository => 404,
            ErrorKind::Refused | ErrorKind::KeyReused => 422,
            ErrorKind::Busy | ErrorKind::Conflict => {
                return Self { fault: error.into(), ..Self::busy() };
            }
            ErrorKind::NewerVersion | ErrorKind::Damaged | ErrorKind::Unconfirmed => 500,
            ErrorKind::Unavailable => 503,
        };
        Self { status, fault: error.into(), header: None }
    }
}

impl Display for ApiError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.fault.message)
    }
}

/// A Durable Object throws what it cannot put in its reply.
impl From<ApiError> for worker::Error {
    fn from(error: ApiError) -> Self {
        Self::RustError(error.fault.message)
    }
}
