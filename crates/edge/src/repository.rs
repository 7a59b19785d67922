//! One request's handle on one repository.

use kerf_engine::Repository;
use worker::Env;

use crate::error::ApiError;
use crate::route::RepositoryName;
use crate::store::R2Store;
use crate::stub::Stub;

/// A repository's objects, and its Digest.
pub struct Handle {
    store: R2Store,
    digest: Stub,
}

impl Handle {
    /// Touches neither, so the repository need not exist.
    pub fn open(env: &Env, name: &RepositoryName) -> Result<Self, ApiError> {
        Ok(Self { store: R2Store::open(env, name)?, digest: Stub::digest(env, name)? })
    }

    /// The repository, as the engine's jobs take it.
    pub fn repository(&self) -> Repository<'_, R2Store> {
        Repository { store: &self.store, digest: Some(&self.digest) }
    }
}
