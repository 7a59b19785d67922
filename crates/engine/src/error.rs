//! Why a job failed. A message names the object at fault and the next step.

use kerf_catalog::{AssetKind, CatalogError, StoreError};
use kerf_intake::NotText;
use kerf_query::{QueryError, RunError};
use serde::{Deserialize, Serialize};

use crate::{QueueError, Refusal};

/// The result of a job.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job gave no answer. There is never a partial one.
#[derive(Debug, thiserror::Error)]
pub enum Error {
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
    /// The cost guard has refused a grouping.
    #[error("{0}")]
    TooManyGroups(Box<Refusal>),
    /// The footers of the segments that a search cannot rule out do not fit its memory.
    #[error(
        "this search covers more segments than its memory can describe; narrow the time range or the filter."
    )]
    TooWide,
    /// No repository's name matches this pattern.
    #[error("no repository matches `{0}`.")]
    NoMatch(String),
    /// The repository has no such lookup file, saved query or parser.
    #[error("there is no {0} `{1}`.")]
    NoAsset(AssetKind, String),
    /// One of several repositories has failed.
    #[error("repository `{0}`: {1}")]
    In(String, Box<Error>),
    /// A segment or a filter pack cannot be read.
    #[error("object `{object}` cannot be read: {source}. {}", next_step(source))]
    Segment {
        /// Its key.
        object: String,
        /// What is wrong with it.
        source: kerf_segment::Error,
    },
    /// The store failed, or an object is missing or truncated.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The catalog could not be read or changed.
    #[error(transparent)]
    Catalog(CatalogError),
    /// Another ingest has committed the same file since this one looked.
    #[error(
        "another ingest has just taken one of these files, or one that starts alike. Run this one again for the rest."
    )]
    TakenMeanwhile,
    /// Other jobs held the memory that this one needs.
    #[error("the Worker is busy, and had no memory free in time. Try again.")]
    NoRoom,
    /// The Digest refused or failed, or could not be reached.
    #[error("{1}")]
    Digest(ErrorKind, String),
}

/// What a caller can do about an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// The request is wrong.
    BadRequest,
    /// The query would pass a limit.
    Refused,
    /// There is no such repository.
    NoRepository,
    /// The idempotency key was used for another request.
    KeyReused,
    /// There is no room now. Nothing was stored.
    Busy,
    /// Another commit came first. Nothing was stored.
    Conflict,
    /// An object is missing or broken.
    Damaged,
    /// A newer Kerf wrote an object.
    NewerVersion,
    /// A write may or may not have been stored.
    Unconfirmed,
    /// The store or the Digest failed. Nothing was stored.
    Unavailable,
    /// There is no such lookup file, saved query or parser.
    NotFound,
}

impl Error {
    /// Its kind.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Query(_) | Self::BadRequest(_) | Self::NotText(_) => ErrorKind::BadRequest,
            Self::Segment { source: kerf_segment::Error::NewerVersion(_), .. } => {
                ErrorKind::NewerVersion
            }
            Self::Segment { .. } | Self::Refused(RunError::Segment(_)) => ErrorKind::Damaged,
            Self::Refused(_) | Self::TooManyGroups(_) | Self::TooWide => ErrorKind::Refused,
            Self::NoMatch(_) => ErrorKind::NoRepository,
            Self::NoAsset(..) => ErrorKind::NotFound,
            Self::In(_, error) => error.kind(),
            Self::Store(error) | Self::Catalog(CatalogError::Store(error)) => match error {
                StoreError::Missing(_) | StoreError::Truncated(_) => ErrorKind::Damaged,
                StoreError::Throttled(_) => ErrorKind::Busy,
                StoreError::Failed { .. } => ErrorKind::Unavailable,
            },
            Self::Catalog(CatalogError::NoHead) => ErrorKind::NoRepository,
            Self::Catalog(CatalogError::LostHead | CatalogError::Damaged { .. }) => {
                ErrorKind::Damaged
            }
            Self::Catalog(CatalogError::NewerVersion { .. }) => ErrorKind::NewerVersion,
            Self::Catalog(CatalogError::HasDigest | CatalogError::BelowFloor) => {
                ErrorKind::Unavailable
            }
            Self::Catalog(CatalogError::Conflict) | Self::TakenMeanwhile => ErrorKind::Conflict,
            Self::Catalog(CatalogError::Contended) | Self::NoRoom => ErrorKind::Busy,
            Self::Catalog(CatalogError::Unconfirmed(_)) => ErrorKind::Unconfirmed,
            Self::Digest(kind, _) => *kind,
        }
    }

    /// The key of the object that was not there, if that is what went wrong.
    pub(crate) fn missing_key(&self) -> Option<&str> {
        match self {
            Self::Store(StoreError::Missing(key)) => Some(key),
            _ => None,
        }
    }
}

impl From<QueryError> for Error {
    fn from(error: QueryError) -> Self {
        Self::Query(error)
    }
}

impl From<CatalogError> for Error {
    fn from(error: CatalogError) -> Self {
        match error {
            CatalogError::Store(error) => Self::Store(error),
            error => Self::Catalog(error),
        }
    }
}

impl From<QueueError> for Error {
    fn from(QueueError(reason): QueueError) -> Self {
        Self::Digest(ErrorKind::Unavailable, format!("the Digest's queue failed: {reason}"))
    }
}

fn next_step(error: &kerf_segment::Error) -> &'static str {
    match error {
        kerf_segment::Error::NewerVersion(_) => "Upgrade Kerf.",
        _ => "Restore it from a backup; `kerf check` lists every broken object.",
    }
}
