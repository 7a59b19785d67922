//! Why a request, or one event of it, is not taken as it is.

use std::fmt::Display;

use crate::limits::{FIELD_BYTES, MIB, TEXT_BYTES};

/// Why a whole request is refused.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    /// As Kerf's own routes would give it.
    pub status: u16,
    /// For people.
    pub message: String,
    /// Whether a 401 is for sending no token at all.
    pub lacks_token: bool,
    /// HEC's own code, where the status does not tell it.
    pub(crate) hec_code: Option<u8>,
}

impl Failure {
    /// A refusal with this HTTP status.
    pub fn new(status: u16, message: impl Display) -> Self {
        Self { status, message: message.to_string(), lacks_token: false, hec_code: None }
    }

    /// Whether the same request may succeed later.
    pub fn is_passing(&self) -> bool {
        matches!(self.status, 408 | 429 | 500..)
    }

    pub(crate) fn too_large(message: impl Display) -> Self {
        Self::new(413, format_args!("{message}, and nothing was stored"))
    }
}

/// What is wrong with a part of a body.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Flaw {
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("an event is longer than {} MiB", TEXT_BYTES / MIB)]
    TooLong,
    #[error("an event's fields take more than {} MiB", FIELD_BYTES / MIB)]
    TooManyFields,
}

impl From<Flaw> for Failure {
    fn from(flaw: Flaw) -> Self {
        match flaw {
            Flaw::Expected(_) => Self::new(400, format_args!("the body is malformed: {flaw}")),
            Flaw::TooLong | Flaw::TooManyFields => Self::too_large(flaw),
        }
    }
}
