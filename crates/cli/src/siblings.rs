//! The repositories beside one: the other folders in its parent, or the other prefixes under its own.

use std::fs;
use std::path::{Path, PathBuf};

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use kerf_catalog::{HEAD_KEY, OBJECTS, StoreError};
use kerf_engine::{Error, Finder, Opened};

use crate::failure::Failure;
use crate::folder::FolderStore;
use crate::s3::S3Store;

/// The repositories in a folder.
pub struct InFolder(pub PathBuf);

impl Finder<FolderStore> for InFolder {
    fn names(&self) -> LocalBoxFuture<'_, Result<Vec<String>, Error>> {
        // One that has lost its head must still be found, and fail the search.
        let is_repository =
            |path: &Path| [HEAD_KEY, OBJECTS].iter().any(|name| path.join(name).exists());
        let names = fs::read_dir(Path::new(".").join(&self.0)).and_then(|entries| {
            let found =
                entries.filter(|entry| entry.as_ref().map_or(true, |it| is_repository(&it.path())));
            found.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
        });
        let names =
            names.map_err(|error| StoreError::failed(&self.0.to_string_lossy(), error).into());
        std::future::ready(names).boxed_local()
    }

    fn open(&self, name: &str) -> Result<Opened<FolderStore>, Error> {
        Ok(Opened {
            name: name.to_owned(),
            store: FolderStore::new(&self.0.join(name)),
            digest: None,
        })
    }
}

/// The repositories under `BUCKET/PREFIX`.
pub struct UnderPrefix(pub String);

impl Finder<S3Store> for UnderPrefix {
    fn names(&self) -> LocalBoxFuture<'_, Result<Vec<String>, Error>> {
        async { Ok(open_store(&self.0)?.folders().await?) }.boxed_local()
    }

    fn open(&self, name: &str) -> Result<Opened<S3Store>, Error> {
        Ok(Opened {
            name: name.to_owned(),
            store: open_store(&format!("{}/{name}", self.0))?,
            digest: None,
        })
    }
}

fn open_store(address: &str) -> Result<S3Store, Error> {
    S3Store::from_env(address).map_err(|failure| match failure {
        Failure::Usage(message) => Error::BadRequest(message),
        failure => StoreError::failed("", failure.into_message()).into(),
    })
}
