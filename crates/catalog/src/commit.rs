//! Replacing `head`.
//!
//! Each attempt reads `head`, applies a [`Change`] and swaps it. A swap that reports a failure may
//! still land, even later, so every attempt first looks for the commit's receipt. Of all swaps from
//! one version only one can land, so a change is never applied twice.

use crate::{
    CatalogError, Change, Guard, HEAD_KEY, Head, Host, Name, OBJECTS, Store, StoreError, Sweep,
    read_head,
};

/// How long a commit waits for its turn. R2 takes one write a second, so this is also about how
/// many writers can queue there.
const PATIENCE_MILLIS: u64 = 300_000;
const FIRST_BACKOFF_MILLIS: u64 = 4;
const THROTTLED_BACKOFF_MILLIS: u64 = 1_000;
const MAX_BACKOFF_MILLIS: u64 = 2_000;
/// Failures of the store, unlike lost races, seldom pass by waiting.
const MAX_FAILURES: u32 = 6;
/// A writer that is in doubt while this many others commit cannot learn what became of its own.
const RECEIPTS: usize = 64;

/// Who commits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Writer {
    /// The repository's Digest, with the commit's receipt. Its callers draw theirs, so that a call which
    /// runs twice is applied once.
    Digest(u64),
    /// Anyone else.
    Direct,
}

/// Applies `change` once, and returns a head that has it.
///
/// After [`CatalogError::Unconfirmed`] it may have been applied, so its uploads must stay. After any
/// other error it has not been, and never will be.
pub async fn commit(
    store: &impl Store,
    host: &impl Host,
    writer: Writer,
    change: &Change,
) -> Result<Head, CatalogError> {
    let receipt = if let Writer::Digest(receipt) = writer { receipt } else { host.random() };
    let mut commit = Commit { writer, change, receipt, in_doubt: None };
    let mut failures = 0;
    let mut waited_millis = 0;
    let mut backoff_millis = FIRST_BACKOFF_MILLIS;
    let error = loop {
        match commit.attempt(store, host).await {
            Ok(Some(head)) => return Ok(head),
            Ok(None) => {}
            Err(CatalogError::Store(StoreError::Throttled(_))) => {
                backoff_millis = backoff_millis.max(THROTTLED_BACKOFF_MILLIS);
            }
            Err(CatalogError::Store(_)) if failures < MAX_FAILURES => failures += 1,
            Err(error) => break error,
        }
        if waited_millis >= PATIENCE_MILLIS {
            break CatalogError::Contended;
        }
        let millis = 1 + host.random() % backoff_millis;
        host.sleep(millis).await;
        waited_millis += millis;
        backoff_millis = (backoff_millis * 2).min(MAX_BACKOFF_MILLIS);
    };
    Err(if commit.in_doubt.is_some() { CatalogError::Unconfirmed(Box::new(error)) } else { error })
}

struct Commit<'a> {
    writer: Writer,
    change: &'a Change,
    receipt: u64,
    /// The number that a swap which failed would have had, while it may have landed or may yet.
    in_doubt: Option<u64>,
}

impl Commit<'_> {
    /// One read and at most one swap. `None` means that another writer came first.
    async fn attempt(
        &mut self,
        store: &impl Store,
        host: &impl Host,
    ) -> Result<Option<Head>, CatalogError> {
        let (mut head, version) = match read_head(store).await? {
            Some((head, version, _)) => (head, Some(version)),
            None if self.change.creates() => match first_head(store, host).await? {
                Some(head) => (head, None),
                None => return Ok(None),
            },
            None => return Err(CatalogError::NoHead),
        };
        if head.receipts.contains(&self.receipt) && Guard::Receipt.is_on() {
            return Ok(Some(head));
        }
        match self.in_doubt.and_then(|number| head.commits.checked_sub(number)) {
            Some(later) if later >= RECEIPTS as u64 => return Err(CatalogError::Contended),
            Some(_) => self.in_doubt = None,
            None => {}
        }
        if head.has_digest
            && self.writer == Writer::Direct
            && !matches!(self.change, Change::Claim { .. })
        {
            return Err(CatalogError::HasDigest);
        }
        if matches!(self.change, Change::Open) && version.is_some() {
            return Ok(Some(head));
        }

        head.commits += 1;
        head.receipts.push(self.receipt);
        head.receipts.drain(..head.receipts.len().saturating_sub(RECEIPTS));
        self.change.apply(&mut head, host.now())?;
        let swapped = store.swap(HEAD_KEY, version.as_ref(), head.encode()).await;
        if let Err(StoreError::Failed { .. }) = swapped {
            self.in_doubt = Some(head.commits);
        }
        Ok(swapped?.then_some(head))
    }
}

/// Whether the store has anything of a repository besides `head`.
pub async fn has_objects(store: &impl Store) -> Result<bool, StoreError> {
    Ok(store.list(OBJECTS, "", 100).await?.iter().any(|key| Name::in_key(key).is_some()))
}

/// The head of a new repository. `None` if another writer has just made one.
async fn first_head(store: &impl Store, host: &impl Host) -> Result<Option<Head>, CatalogError> {
    // Writers make `head` before they upload, so objects without one mean that it was lost. Under a
    // new head they would be orphans, and be collected.
    if has_objects(store).await? {
        return read_head(store).await?.map(|_| None).ok_or(CatalogError::LostHead);
    }
    let sweep = Sweep { after: String::new(), time: host.now() };
    Ok(Some(Head { incarnation: host.random(), sweep, ..Head::default() }))
}
