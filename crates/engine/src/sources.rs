//! What a repository has taken of which files, so that none is taken twice.
//!
//! The list is one asset. It changes in the same commit as lists the events, so the two always agree.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use kerf_catalog::{
    Asset, AssetKind, CatalogError, Change, Host, Name, Object, Store, Writer, read_head,
};
use serde::{Deserialize, Serialize};

use crate::digest::wire::queued_marks;
use crate::repository::discard;
use crate::view::Misses;
use crate::{Error, ErrorKind, Repository, Result};

/// The oldest marks are forgotten past this many.
const MAX_MARKS: usize = 50_000;
/// A mark that a later one continues is kept while it is among this many newest, for a copy that was made then.
const RECENT_MARKS: usize = 1_000;
/// Each try that fails means that another ingest has finished.
const MAX_TRIES: u32 = 1_000;

/// The start of a file has been taken, up to the end of an event.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// The hash of the file's first few bytes, by which its marks are found.
    pub start: u64,
    /// How many bytes of its text have been taken.
    pub bytes: u64,
    /// Their hash.
    pub hash: u128,
    /// The low half of the `hash` of the mark that it continues, or its own if it is taken again on purpose.
    pub previous: Option<u64>,
}

impl Mark {
    fn is_repeat(&self) -> bool {
        self.previous == Some(self.hash as u64)
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:x}-{:x}-{:x}", self.start, self.bytes, self.hash)?;
        self.previous.map_or(Ok(()), |previous| write!(formatter, "-{previous:x}"))
    }
}

impl FromStr for Mark {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts: Option<Vec<u128>> =
            text.splitn(4, '-').map(|part| u128::from_str_radix(part, 16).ok()).collect();
        let Some(&[start, bytes, hash, ref previous @ ..]) = parts.as_deref() else {
            return Err(Error::BadRequest(
                "a mark is three or four hexadecimal numbers, with `-` between them".into(),
            ));
        };
        Ok(Mark {
            start: start as u64,
            bytes: bytes as u64,
            hash,
            previous: previous.first().map(|&it| it as u64),
        })
    }
}

/// Every mark, oldest first. There are none if there is no repository.
pub async fn marks<S: Store>(repository: Repository<'_, S>) -> Result<Vec<Mark>> {
    // The queue first: a mark that leaves it meanwhile is then in the store.
    let queued = match repository.digest {
        Some(digest) => queued_marks(digest).await?,
        None => Vec::new(),
    };
    let (_, mut marks) = stored(repository.store).await?;
    marks.extend(queued);
    Ok(marks)
}

/// The marks in the store, and the object that has them.
async fn stored(store: &impl Store) -> Result<(Option<Name>, Vec<Mark>)> {
    let mut misses = Misses::default();
    loop {
        let head = read_head(store).await?;
        let Some(asset) = head.as_ref().and_then(|(head, ..)| head.asset(AssetKind::Sources, ""))
        else {
            return Ok((None, Vec::new()));
        };
        match asset.read(store).await {
            Ok(body) => {
                let malformed = |_| CatalogError::Damaged {
                    object: asset.key(),
                    reason: "its marks are malformed",
                };
                return Ok((Some(asset.object), postcard::from_bytes(&body).map_err(malformed)?));
            }
            Err(error) => misses.excuse(error.into())?,
        }
    }
}

/// `change`, and with it the list that has `new` too, which this uploads. `check` is shown the list as it is.
pub(crate) async fn with_marks(
    store: &impl Store,
    host: &impl Host,
    change: Change,
    new: &[Mark],
    check: impl Fn(&[Mark]) -> Result<()>,
) -> Result<Change> {
    if new.is_empty() {
        return Ok(change);
    }
    let (old, mut marks) = stored(store).await?;
    check(&marks)?;
    marks.extend_from_slice(new);
    let continued: BTreeSet<u64> =
        marks.iter().filter(|it| !it.is_repeat()).filter_map(|it| it.previous).collect();
    let older = marks.len().saturating_sub(RECENT_MARKS);
    marks.extract_if(..older, |mark| continued.contains(&(mark.hash as u64))).for_each(drop);
    let body = postcard::to_stdvec(&marks[marks.len().saturating_sub(MAX_MARKS)..])
        .expect("a Vec takes any length");
    drop(marks);
    let new = Asset::new(AssetKind::Sources, "", Name::fresh(host), &body);
    store.create(&new.key(), body.into()).await?;
    Ok(Change::WithAsset { change: change.into(), old, new })
}

/// Commits `change` with its marks to a repository that has no Digest. If that surely failed, its uploads are removed.
/// `known` has the hashes of the marks that the ingest went by.
pub(crate) async fn commit<S: Store>(
    repository: Repository<'_, S>,
    host: &impl Host,
    change: Change,
    new: &[Mark],
    known: &BTreeSet<u128>,
) -> Result<()> {
    let fresh = || new.iter().filter(|mark| !mark.is_repeat());
    let starts: BTreeSet<u64> = fresh().map(|mark| mark.start).collect();
    let continued: BTreeSet<u64> = fresh().filter_map(|mark| mark.previous).collect();
    // The other ingest may have seen the file at another length, so its hash would not tell.
    let is_rival = |mark: &Mark| {
        !known.contains(&mark.hash)
            && (starts.contains(&mark.start)
                || mark.previous.is_some_and(|it| continued.contains(&it)))
    };
    let check = |marks: &[Mark]| {
        if marks.iter().any(is_rival) { Err(Error::TakenMeanwhile) } else { Ok(()) }
    };
    let attempt = async || {
        let whole = with_marks(repository.store, host, change.clone(), new, check).await?;
        let outcome = kerf_catalog::commit(repository.store, host, Writer::Direct, &whole).await;
        if let (Err(CatalogError::Conflict), Change::WithAsset { new, .. }) = (&outcome, &whole) {
            discard(repository.store, &[Object::Asset(new.object)]).await;
        }
        outcome.map(drop).map_err(Error::from)
    };
    let mut tries = 1;
    loop {
        match attempt().await {
            Err(Error::Catalog(CatalogError::Conflict)) if tries < MAX_TRIES => {
                host.sleep(host.random() % u64::from(10 * tries)).await;
                tries += 1;
            }
            Err(error) if error.kind() != ErrorKind::Unconfirmed => {
                discard(repository.store, &change.uploads()).await;
                return Err(error);
            }
            outcome => return outcome,
        }
    }
}
