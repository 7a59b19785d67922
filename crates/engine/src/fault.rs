//! An error as JSON gives it, at the edge and in the browser.

use kerf_query::RunError;
use serde::Serialize;

use crate::{Error, ErrorKind, Refusal};

/// A failure, for programs and for people.
#[derive(Debug, Serialize)]
pub struct Fault {
    /// For programs.
    pub code: &'static str,
    /// For people.
    pub message: String,
    #[serde(flatten)]
    detail: Option<Box<Detail>>,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
enum Detail {
    /// Where in the query the fault is.
    Position {
        line: usize,
        column: usize,
        length: usize,
    },
    Guard(Refusal),
}

impl Fault {
    /// One that says no more than this.
    pub fn new(code: &'static str, message: impl ToString) -> Self {
        Self { code, message: message.to_string(), detail: None }
    }

    /// Whether the same search might succeed with more memory.
    pub fn is_out_of_room(&self) -> bool {
        matches!(self.code, "too_many_groups" | "too_many_segments") && self.detail.is_none()
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let code = match (&error, error.kind()) {
            (Error::Query(_), _) => "bad_query",
            (_, ErrorKind::BadRequest) => "bad_request",
            (_, ErrorKind::NotFound) => "not_found",
            (_, ErrorKind::Busy | ErrorKind::Conflict) => "busy",
            (Error::Refused(RunError::TooManyBuckets { .. }), _) => "too_many_buckets",
            (Error::TooWide, _) => "too_many_segments",
            (_, ErrorKind::Refused) => "too_many_groups",
            (_, ErrorKind::NoRepository) => "no_repository",
            (_, ErrorKind::KeyReused) => "key_reused",
            (_, ErrorKind::NewerVersion) => "newer_version",
            (_, ErrorKind::Damaged) => "damaged",
            (_, ErrorKind::Unconfirmed) => "unconfirmed",
            (_, ErrorKind::Unavailable) => "storage_failed",
        };
        let message = error.to_string();
        let detail = match error {
            Error::Query(query) => Some(Detail::Position {
                line: query.line(),
                column: query.column(),
                length: query.length(),
            }),
            Error::TooManyGroups(refusal) => Some(Detail::Guard(*refusal)),
            _ => None,
        };
        Self { code, message, detail: detail.map(Box::new) }
    }
}
