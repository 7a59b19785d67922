//! A repository's lookup files, saved queries and parsers.

use bytes::Bytes;
use kerf_catalog::{Asset, AssetKind, Change, Host, Name, Store};
use kerf_query::{Environment, Lookup, Plan};
use serde::{Deserialize, Serialize};

use crate::repository::head;
use crate::{Error, Repository, Result};

const MAX_NAME_BYTES: usize = 200;
/// Each has a line in `head`, which every search reads.
const MAX_ASSETS: usize = 1000;

/// One of them, in a list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AssetInfo {
    /// What queries call it.
    pub name: String,
    /// When it was stored, in epoch milliseconds.
    pub time: i64,
    /// Its size.
    pub bytes: u64,
}

/// Stores one under `name`, in place of any other, and creates the repository if there is none. A file
/// that is no table, or a query that could not run, is refused.
pub async fn put_asset<S: Store>(
    repository: Repository<'_, S>,
    host: &impl Host,
    kind: AssetKind,
    name: &str,
    body: Bytes,
) -> Result<()> {
    if !(1..=MAX_NAME_BYTES).contains(&name.len()) || name.contains(char::is_control) {
        return Err(Error::BadRequest(format!(
            "a name has 1 to {MAX_NAME_BYTES} bytes, and no control characters"
        )));
    }
    match kind {
        AssetKind::File => {
            drop(Lookup::parse(&body).map_err(|error| Error::BadRequest(error.to_string()))?)
        }
        AssetKind::Query => drop(Plan::outline(query_text(&body)?, &Environment::default())?),
        AssetKind::Parser => crate::ingest::check_parser(name, query_text(&body)?)?,
        AssetKind::Sources => {
            return Err(Error::BadRequest(format!("only an ingest writes the {kind}")));
        }
    }
    repository.create(host).await?;
    let others = head(repository.store)
        .await?
        .assets
        .into_iter()
        .filter(|it| (it.kind, &*it.name) != (kind, name));
    if others.count() >= MAX_ASSETS {
        return Err(Error::BadRequest(format!(
            "a repository holds at most {MAX_ASSETS} lookup files, saved queries and parsers"
        )));
    }
    let asset = Asset::new(kind, name, Name::fresh(host), &body);
    repository.store.create(&asset.key(), body).await?;
    repository.commit(host, Change::SetAsset(kind, name.to_owned(), Some(asset))).await
}

pub(crate) fn query_text(body: &[u8]) -> Result<&str> {
    str::from_utf8(body).map_err(|_| Error::BadRequest("a query must be UTF-8".into()))
}

/// Removes one.
pub async fn remove_asset<S: Store>(
    repository: Repository<'_, S>,
    host: &impl Host,
    kind: AssetKind,
    name: &str,
) -> Result<()> {
    locate(repository.store, kind, name).await?;
    repository.commit(host, Change::SetAsset(kind, name.to_owned(), None)).await
}

/// The bytes of one, as they were stored.
pub async fn read_asset(store: &impl Store, kind: AssetKind, name: &str) -> Result<Bytes> {
    let mut misses = crate::view::Misses::default();
    loop {
        match locate(store, kind, name).await?.read(store).await {
            Ok(body) => return Ok(body),
            Err(error) => misses.excuse(error.into())?,
        }
    }
}

/// All those of one kind, by name.
pub async fn list_assets(store: &impl Store, kind: AssetKind) -> Result<Vec<AssetInfo>> {
    let info = |asset: Asset| AssetInfo {
        time: asset.object.time() / 1_000_000,
        bytes: asset.bytes,
        name: asset.name,
    };
    Ok(head(store).await?.assets.into_iter().filter(|asset| asset.kind == kind).map(info).collect())
}

async fn locate(store: &impl Store, kind: AssetKind, name: &str) -> Result<Asset> {
    let found = head(store).await?.asset(kind, name).cloned();
    found.ok_or_else(|| Error::NoAsset(kind, name.escape_debug().to_string()))
}
