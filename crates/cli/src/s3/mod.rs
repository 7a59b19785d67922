//! Objects in an S3 bucket. Any number of processes may share one prefix.
//!
//! `object_store` signs requests and reads replies, but repeats none: it would repeat a conditional
//! put too, and report one that had landed as a lost race.

mod fault;
mod settings;
#[cfg(test)]
mod tests;
mod transport;

use std::cell::Cell;
use std::ops::Range;
use std::time::Duration;

use bytes::Bytes;
use kerf_catalog::{Host, Store, StoreError, Version};
use object_store::aws::AmazonS3;
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, PutMode, UpdateVersion};

use crate::backoff::{BRIEF_PATIENCE, Backoff};
use crate::failure::Failure;
use crate::host::SystemHost;
use fault::Fault;

const PATIENCE: Duration = Duration::from_secs(20);
/// The object on which a writer tries the server's conditional puts.
const PROBE_KEY: &str = "probe";
const MAX_KEYS_PER_PAGE: usize = 1_000;

pub struct S3Store {
    client: AmazonS3,
    prefix: Path,
    /// The server was reached, and no request has outlasted its patience since.
    is_up: Cell<bool>,
    honours_conditions: Cell<bool>,
}

impl S3Store {
    /// The store at `s3://address`, configured by the environment.
    pub fn from_env(address: &str) -> Result<Self, Failure> {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Self::new(address, variables.collect())
    }

    fn new(address: &str, variables: Vec<(String, String)>) -> Result<Self, Failure> {
        let (bucket, prefix) = settings::parse_address(address)?;
        let client = settings::client(bucket, variables)?;
        Ok(Self { client, prefix, is_up: Cell::new(false), honours_conditions: Cell::new(false) })
    }

    /// The names of the folders directly under its prefix.
    pub async fn folders(&self) -> Result<Vec<String>, StoreError> {
        let listed =
            self.retrying(async || self.client.list_with_delimiter(Some(&self.prefix)).await).await;
        let folders = listed
            .map_err(|fault| StoreError::failed(self.prefix.as_ref(), fault))?
            .common_prefixes;
        Ok(folders.iter().filter_map(Path::filename).map(str::to_owned).collect())
    }

    fn full_key(&self, key: &str) -> String {
        if self.prefix.as_ref().is_empty() { key.into() } else { format!("{}/{key}", self.prefix) }
    }

    fn path(&self, key: &str) -> object_store::Result<Path> {
        Ok(Path::parse(self.full_key(key))?)
    }

    async fn put(&self, key: &str, body: Bytes, mode: PutMode) -> object_store::Result<()> {
        self.client.put_opts(&self.path(key)?, body.into(), mode.into()).await.map(drop)
    }

    /// Only for a request that does no harm by landing twice.
    async fn retrying<T>(
        &self,
        request: impl AsyncFn() -> object_store::Result<T>,
    ) -> Result<T, Fault> {
        let mut backoff = Backoff::default();
        loop {
            let outcome = request().await.map_err(Fault::from);
            if !matches!(outcome, Err(Fault::Unanswered { was_reached: false, .. })) {
                self.is_up.set(true);
            }
            if !outcome.as_ref().is_err_and(Fault::may_pass) {
                return outcome;
            }
            let patience = if self.is_up.get() { PATIENCE } else { BRIEF_PATIENCE };
            let Some(pause) = backoff.next_pause(patience) else {
                self.is_up.set(false);
                return outcome;
            };
            SystemHost.sleep(pause.as_millis() as u64 + 1).await;
        }
    }

    /// A server that ignores conditions lets writers erase each other's commits without a sign. So
    /// before its first write a process makes two puts that a sound server must refuse.
    async fn require_conditions(&self, key: &str) -> Result<(), StoreError> {
        if self.honours_conditions.get() {
            return Ok(());
        }
        let is_refused = async |mode: PutMode| {
            let body = Bytes::from("Kerf tests conditional writes on this object.\n");
            match self
                .retrying(async || self.put(PROBE_KEY, body.clone(), mode.clone()).await)
                .await
            {
                Ok(()) => Ok(false),
                Err(fault) if fault.is_failed_condition() => Ok(true),
                Err(fault) => Err(StoreError::failed(key, fault)),
            }
        };
        // In a new repository the first put rightly succeeds.
        let guards_creation =
            is_refused(PutMode::Create).await? || is_refused(PutMode::Create).await?;
        if !guards_creation || !is_refused(if_match(&format!("\"{:032}\"", 0))).await? {
            let reason = "the server ignores If-Match or If-None-Match on a put, so writers could \
                          erase each other's commits. Upgrade it, or use one with conditional writes.";
            return Err(StoreError::failed(key, reason));
        }
        self.honours_conditions.set(true);
        Ok(())
    }
}

impl Store for S3Store {
    async fn read(&self, key: &str, range: Range<u64>) -> Result<Bytes, StoreError> {
        // HTTP cannot ask for no bytes.
        if range.start == range.end {
            return Ok(Bytes::new());
        }
        match self
            .retrying(async || self.client.get_range(&self.path(key)?, range.clone()).await)
            .await
        {
            Ok(bytes) if bytes.len() as u64 == range.end - range.start => Ok(bytes),
            Ok(_) | Err(Fault::Refused { status: 416, .. }) => {
                Err(StoreError::Truncated(key.into()))
            }
            Err(fault) if fault.is_missing_key() => Err(StoreError::Missing(key.into())),
            Err(fault) => Err(StoreError::failed(key, fault)),
        }
    }

    async fn load(&self, key: &str) -> Result<Option<(Bytes, Version)>, StoreError> {
        let get = async || {
            let object = self.client.get(&self.path(key)?).await?;
            Ok((object.meta.e_tag.clone(), object.bytes().await?))
        };
        match self.retrying(get).await {
            Ok((Some(tag), body)) => Ok(Some((body, Version(tag)))),
            Ok((None, _)) => {
                Err(StoreError::failed(key, "the reply has no ETag. Check AWS_ENDPOINT_URL."))
            }
            Err(fault) if fault.is_missing_key() => Ok(None),
            Err(fault) => Err(StoreError::failed(key, fault)),
        }
    }

    async fn create(&self, key: &str, body: Bytes) -> Result<(), StoreError> {
        self.require_conditions(key).await?;
        // With no condition, or a retry would be refused because of its own first try.
        let put = async || self.put(key, body.clone(), PutMode::Overwrite).await;
        self.retrying(put).await.map_err(|fault| StoreError::failed(key, fault))
    }

    async fn swap(
        &self,
        key: &str,
        expected: Option<&Version>,
        body: Bytes,
    ) -> Result<bool, StoreError> {
        self.require_conditions(key).await?;
        // Some releases of MinIO ignore If-Match when the object is absent, and create it.
        if expected.is_some() {
            match self.read(key, 0..1).await {
                Err(StoreError::Missing(_)) => return Ok(false),
                Ok(_) | Err(StoreError::Truncated(_)) => {}
                Err(error) => return Err(error),
            }
        }
        let mode = expected.map_or(PutMode::Create, |version| if_match(&version.0));
        let Err(fault) = self.put(key, body, mode).await.map_err(Fault::from) else {
            return Ok(true);
        };
        match fault.refusal() {
            _ if fault.is_failed_condition() || fault.is_missing_key() => Ok(false),
            Some((409, _)) => Ok(false),
            // Any other 503 may come from a proxy that had passed the put on.
            Some((429, _) | (503, "SlowDown")) => Err(StoreError::Throttled(key.into())),
            _ => Err(StoreError::failed(key, fault)),
        }
    }

    async fn delete(&self, key: &str) -> Result<(), StoreError> {
        match self.retrying(async || self.client.delete(&self.path(key)?).await).await {
            Err(fault) if !fault.is_missing_key() => Err(StoreError::failed(key, fault)),
            _ => Ok(()),
        }
    }

    async fn list(
        &self,
        folder: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<String>, StoreError> {
        let prefix = self.full_key(&format!("{folder}/"));
        let (mut keys, mut page_token) = (Vec::new(), None);
        // Deeper folders count against a page's size, so a short page need not be the last.
        while keys.len() < limit {
            let options = PaginatedListOptions {
                offset: Some(self.full_key(after)).filter(|offset| *offset > prefix),
                delimiter: Some("/".into()),
                max_keys: Some((limit - keys.len()).min(MAX_KEYS_PER_PAGE)),
                page_token,
                ..PaginatedListOptions::default()
            };
            // Nothing in the folder sorts after such an offset.
            if options.offset.as_ref().is_some_and(|offset| !offset.starts_with(&prefix)) {
                break;
            }
            let list = async || self.client.list_paginated(Some(&prefix), options.clone()).await;
            let page =
                self.retrying(list).await.map_err(|fault| StoreError::failed(folder, fault))?;
            let names = (page.result.objects.iter())
                .filter_map(|object| object.location.as_ref().strip_prefix(&prefix));
            keys.extend(names.map(|name| format!("{folder}/{name}")));
            page_token = page.page_token;
            if page_token.is_none() {
                break;
            }
        }
        Ok(keys)
    }

    fn read_cost_bytes(&self) -> u64 {
        // About what one connection carries in the time that a request takes to start.
        1 << 20
    }
}

fn if_match(tag: &str) -> PutMode {
    PutMode::Update(UpdateVersion { e_tag: Some(tag.into()), version: None })
}
