//! A repository's objects in R2, under `repositories/NAME/`.

use std::ops::Range;

use bytes::Bytes;
use kerf_catalog::{Store, StoreError, Version};
use worker::{Bucket, Conditional, Env, Object, Objects};

use crate::error::ApiError;
use crate::memory::MIB;
use crate::memory::cache::Visit;
use crate::route::RepositoryName;

const BUCKET_BINDING: &str = "LOGS";
const REPOSITORIES: &str = "repositories/";
/// More than any writer puts in a segment, and less than a lease.
const MAX_READ_BYTES: u64 = 36 * MIB;
/// R2 holds no larger object, and offsets travel as `f64`.
const MAX_OBJECT_BYTES: u64 = 5 << 40;

/// R2's errors reach a Worker as text that ends in their code.
const TOO_MANY_WRITES: &str = "(10058)";

/// One request's handle on one repository. Ranged reads go through the isolate's cache.
pub struct R2Store {
    bucket: Bucket,
    prefix: String,
    cache: Visit,
}

impl R2Store {
    /// Touches no object, so the repository need not exist.
    pub fn open(env: &Env, repository: &RepositoryName) -> Result<Self, ApiError> {
        Ok(Self { prefix: format!("{REPOSITORIES}{}/", repository.as_str()), ..Self::root(env)? })
    }

    /// The whole bucket, for the objects that belong to no repository.
    pub fn root(env: &Env) -> Result<Self, ApiError> {
        let bucket = env.bucket(BUCKET_BINDING).map_err(ApiError::internal)?;
        Ok(Self { bucket, prefix: String::new(), cache: Visit::start() })
    }

    fn path(&self, key: &str) -> String {
        [&self.prefix, key].concat()
    }

    async fn fetch_range(&self, key: &str, range: Range<u64>) -> Result<Bytes, StoreError> {
        let truncated = || StoreError::Truncated(key.to_owned());
        if range.end > MAX_OBJECT_BYTES {
            return Err(truncated());
        }
        let (offset, length) = (range.start, range.end - range.start);
        let get = self
            .bucket
            .get(self.path(key))
            .range(worker::Range::OffsetWithLength { offset, length });
        let object = match get.execute().await {
            Ok(object) => object.ok_or_else(|| StoreError::Missing(key.to_owned()))?,
            // A range that starts past the end fails, and not always with a code that says so.
            Err(error) => match self.bucket.head(self.path(key)).await {
                Ok(Some(object)) if object.size() < range.end => return Err(truncated()),
                _ => return Err(store_error(key, error)),
            },
        };
        // R2 shortens a range that starts inside the object and ends outside it.
        if object.size() < range.end {
            return Err(truncated());
        }
        body_of(key, &object, length).await
    }

    /// `false` if the object did not have the `expected` version, or with `None` existed.
    async fn put(
        &self,
        key: &str,
        expected: Option<&Version>,
        body: Bytes,
    ) -> Result<bool, StoreError> {
        let condition = match expected {
            Some(Version(etag)) => {
                Conditional { etag_matches: Some(etag.clone()), ..Conditional::default() }
            }
            None => {
                Conditional { etag_does_not_match: Some("*".to_owned()), ..Conditional::default() }
            }
        };
        let put = self.bucket.put(self.path(key), Vec::from(body)).only_if(condition);
        Ok(put.execute().await.map_err(|error| store_error(key, error))?.is_some())
    }
}

impl Store for R2Store {
    async fn read(&self, key: &str, range: Range<u64>) -> Result<Bytes, StoreError> {
        // R2 refuses an empty range.
        if range.is_empty() {
            return Ok(Bytes::new());
        }
        let cache_key = (self.path(key), range.clone());
        if let Some(bytes) = self.cache.get(&cache_key) {
            return Ok(bytes);
        }
        let bytes = self.fetch_range(key, range).await?;
        self.cache.offer(cache_key, &bytes);
        Ok(bytes)
    }

    async fn load(&self, key: &str) -> Result<Option<(Bytes, Version)>, StoreError> {
        let object = self
            .bucket
            .get(self.path(key))
            .execute()
            .await
            .map_err(|error| store_error(key, error))?;
        let Some(object) = object else { return Ok(None) };
        Ok(Some((body_of(key, &object, object.size()).await?, Version(object.etag()))))
    }

    async fn create(&self, key: &str, body: Bytes) -> Result<(), StoreError> {
        if self.put(key, None, body).await? {
            Ok(())
        } else {
            Err(StoreError::failed(key, "it exists already"))
        }
    }

    async fn swap(
        &self,
        key: &str,
        expected: Option<&Version>,
        body: Bytes,
    ) -> Result<bool, StoreError> {
        self.put(key, expected, body).await
    }

    async fn delete(&self, key: &str) -> Result<(), StoreError> {
        self.bucket.delete(self.path(key)).await.map_err(|error| store_error(key, error))
    }

    async fn list(
        &self,
        folder: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<String>, StoreError> {
        let keys = |listed: &Objects| listed.objects().iter().map(Object::key).collect();
        let paths =
            list(&self.bucket, self.path(folder) + "/", self.path(after), limit, keys).await;
        let paths = paths.map_err(|error| store_error(folder, error))?;
        Ok(paths.into_iter().map(|mut path| path.split_off(self.prefix.len())).collect())
    }

    fn read_cost_bytes(&self) -> u64 {
        MIB
    }
}

/// The repositories in the bucket.
pub async fn repositories(env: &Env) -> Result<Vec<RepositoryName>, ApiError> {
    let bucket = env.bucket(BUCKET_BINDING).map_err(ApiError::internal)?;
    let folders =
        list(&bucket, REPOSITORIES.into(), String::new(), usize::MAX, Objects::delimited_prefixes)
            .await;
    let name = |folder: &String| {
        RepositoryName::parse(folder[REPOSITORIES.len()..].strip_suffix('/')?).ok()
    };
    Ok(folders.map_err(ApiError::internal)?.iter().filter_map(name).collect())
}

/// The first `limit` of what `take` finds directly in `folder`, after the key `after`.
async fn list(
    bucket: &Bucket,
    folder: String,
    after: String,
    limit: usize,
    take: impl Fn(&Objects) -> Vec<String>,
) -> worker::Result<Vec<String>> {
    let request = || bucket.list().prefix(&folder).delimiter("/");
    let mut listed = request().start_after(after).execute().await?;
    let mut found = take(&listed);
    // A list may be short and still not be the last.
    while let Some(cursor) = listed.cursor().filter(|_| listed.truncated() && found.len() < limit) {
        listed = request().cursor(cursor).execute().await?;
        found.extend(take(&listed));
    }
    found.truncate(limit);
    Ok(found)
}

async fn body_of(key: &str, object: &Object, length: u64) -> Result<Bytes, StoreError> {
    if length > MAX_READ_BYTES {
        return Err(StoreError::failed(
            key,
            format!("{length} bytes are more than a Worker can read at once"),
        ));
    }
    let body = object.body().ok_or_else(|| StoreError::failed(key, "R2 sent no body"))?;
    let bytes = body.bytes().await.map_err(|error| store_error(key, error))?;
    if bytes.len() as u64 != length {
        return Err(StoreError::failed(key, format!("R2 sent {} of {length} bytes", bytes.len())));
    }
    Ok(bytes.into())
}

fn store_error(key: &str, error: impl ToString) -> StoreError {
    match error.to_string() {
        message if message.contains(TOO_MANY_WRITES) => StoreError::Throttled(key.to_owned()),
        message => StoreError::failed(key, message),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The emulator never throttles.
    #[test]
    fn throttling_is_told_from_a_failure_that_may_have_landed() {
        assert_eq!(
            store_error("head", "Error: put: slow down (10058)"),
            StoreError::Throttled("head".into())
        );
        assert!(matches!(
            store_error("head", "Error: put: internal error (10001)"),
            StoreError::Failed { .. }
        ));
    }
}
