//! Who may do what. Every route asks [`Access::allow`], and nothing else decides.

use serde::{Deserialize, Serialize};

use crate::error::ApiError;
use crate::route::Action;

/// What the bearer of a valid token is.
pub enum Access {
    Admin,
    Granted(Grant),
}

/// What a token was issued for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Grant {
    pub repository: String,
    pub role: Role,
    /// The parser for the events that come with it.
    pub parser: Option<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Ingest,
}

/// What a request would do.
pub enum Need<'a> {
    /// This, to the repository or the pattern in its path.
    Job(&'a str, &'a Action),
    /// Speak a shipper's protocol, to this repository if it names one.
    Shipping(Option<&'a str>),
    /// Issue, list or revoke tokens.
    Tokens,
    /// List the repositories.
    Names,
}

impl Access {
    /// Fails with a 403 if the bearer may not do this.
    pub fn allow(&self, need: Need) -> Result<(), ApiError> {
        let Self::Granted(Grant { repository, role, .. }) = self else { return Ok(()) };
        let (is_allowed, purpose) = match role {
            Role::Ingest => {
                let is_allowed = match need {
                    Need::Job(named, Action::Ingest | Action::Sources)
                    | Need::Shipping(Some(named)) => named == repository,
                    Need::Shipping(None) => true,
                    Need::Job(..) | Need::Tokens | Need::Names => false,
                };
                (is_allowed, "ingest into")
            }
        };
        let refusal = || format!("this token may only {purpose} the repository `{repository}`");
        is_allowed.then_some(()).ok_or_else(|| ApiError::new(403, "forbidden", refusal()))
    }

    /// `None` for the admin, whom nothing confines.
    pub fn grant(&self) -> Option<&Grant> {
        match self {
            Self::Admin => None,
            Self::Granted(grant) => Some(grant),
        }
    }
}
