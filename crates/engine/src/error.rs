//! Why a job failed. A message names the object at fault and the next step.

use kerf_catalog::{CatalogError, StoreError};
use kerf_intake::NotText;
use kerf_query::{QueryError, RunError};

/// The result of a job.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job gave no answer. There is never a partial one.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The store has no `head`.
    #[error(
        "there is no such repository: it has no `head` object. Ingest some logs to create it or, if \
         it once had events, restore `head` from a backup."
    )]
    NoRepository,
    /// The query does not compile.
    #[error("{0}")]
    Query(QueryError),
    /// Something else in the request is wrong.
    #[error("{0}")]
    BadRequest(String),
    /// The input to ingest is not log text.
    #[error(transparent)]
    NotText(#[from] NotText),
    /// The query would pass a limit.
    #[error("{0}")]
    Refused(RunError),
    /// A segment cannot be read.
    #[error("object `{object}` cannot be read: {source}. {}", next_step(source))]
    Segment {
        /// The segment's key.
        object: String,
        /// What is wrong with it.
        source: kerf_segment::Error,
    },
    /// The store failed, or an object is missing or truncated.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// `head` could not be read or replaced.
    #[error(transparent)]
    Catalog(#[from] CatalogError),
}

impl From<QueryError> for Error {
    fn from(error: QueryError) -> Self {
        Self::Query(error)
    }
}

fn next_step(error: &kerf_segment::Error) -> &'static str {
    match error {
        kerf_segment::Error::NewerVersion(_) => "Upgrade Kerf.",
        _ => "Restore it from a backup; `kerf check` lists every broken object.",
    }
}
