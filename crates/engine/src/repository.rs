//! A repository as a job reaches it.

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use kerf_catalog::{CatalogError, Change, Head, Host, Object, Store, Writer, read_head};

use crate::digest::wire::{Call, Link, call};
use crate::{Error, ErrorKind, READS_IN_FLIGHT, Result};

/// A store, and the Digest that commits to it if there is one.
pub struct Repository<'a, S> {
    /// Its objects.
    pub store: &'a S,
    /// The way to its Digest. Without one, a job commits for itself and sees only the store.
    pub digest: Option<&'a dyn Link>,
}

impl<S> Clone for Repository<'_, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S> Copy for Repository<'_, S> {}

impl<'a, S> From<&'a S> for Repository<'a, S> {
    fn from(store: &'a S) -> Self {
        Self { store, digest: None }
    }
}

impl<S: Store> Repository<'_, S> {
    /// Applies a change once. If that surely failed, its uploads are removed.
    pub async fn commit(self, host: &impl Host, change: Change) -> Result<()> {
        if let Some(digest) = self.digest {
            // Nothing is removed here: a call may run twice, and be refused for what its twin did.
            return call(digest, &Call::Commit(change, host.random())).await.map(drop);
        }
        let committed = kerf_catalog::commit(self.store, host, Writer::Direct, &change).await;
        let error = match committed {
            Ok(_) => return Ok(()),
            Err(error) => Error::from(error),
        };
        if error.kind() != ErrorKind::Unconfirmed {
            discard(self.store, &change.uploads()).await;
        }
        Err(error)
    }

    /// Creates it if there is none. One that is there is left to whoever writes to it.
    pub(crate) async fn create(self, host: &impl Host) -> Result<()> {
        match read_head(self.store).await? {
            Some(_) => Ok(()),
            None => self.commit(host, Change::Open).await,
        }
    }

    /// Returns once all that was acknowledged is in the store.
    pub async fn flush(self) -> Result<()> {
        self.flush_above(None).await
    }

    pub(crate) async fn flush_above(self, above_bytes: Option<u64>) -> Result<()> {
        match self.digest {
            Some(digest) => call(digest, &Call::Flush { above_bytes }).await.map(drop),
            None => Ok(()),
        }
    }
}

/// The current head.
pub(crate) async fn head(store: &impl Store) -> Result<Head> {
    Ok(read_head(store).await?.ok_or(CatalogError::NoHead)?.0)
}

/// A whole immutable object, read afresh.
pub(crate) async fn load(store: &impl Store, key: String) -> Result<Bytes> {
    Ok(store.load(&key).await?.ok_or(kerf_catalog::StoreError::Missing(key))?.0)
}

pub(crate) async fn delete(
    store: &impl Store,
    keys: impl IntoIterator<Item = String>,
) -> Result<()> {
    let deletions = stream::iter(keys).map(async |key| store.delete(&key).await);
    Ok(deletions.buffer_unordered(READS_IN_FLIGHT).try_collect().await?)
}

/// Removes uploads that will never be listed. One that stays is an orphan, and is collected later.
pub(crate) async fn discard(store: &impl Store, uploads: &[Object]) {
    let _ = delete(store, uploads.iter().flat_map(|object| object.keys())).await;
}
