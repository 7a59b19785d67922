//! What the commands need from a repository, wherever it is.

use std::path::Path;

use kerf_engine::{CheckReport, Resources, SearchRequest, Tag};

use crate::direct::Direct;
use crate::edge::Edge;
use crate::failure::{Failure, Result};
use crate::folder::FolderStore;
use crate::input::Input;
use crate::output::Output;
use crate::progress::Progress;
use crate::s3::S3Store;

/// A search's statistics, by name.
pub type Stats = serde_json::Map<String, serde_json::Value>;

/// What an ingest stored.
#[derive(Default)]
pub struct Ingested {
    pub events: u64,
    /// The size of the new segments, where it is known.
    pub stored_bytes: Option<u64>,
    pub warnings: Vec<String>,
}

/// What a search has to say besides its rows.
#[derive(Default)]
pub struct Searched {
    pub stats: Stats,
    pub snapshot: Option<String>,
    pub warnings: Vec<String>,
}

pub trait Repository {
    /// Stores the inputs in order, adding the bytes read to `progress`. A failure says what, if
    /// anything, was stored.
    fn ingest(
        &self,
        inputs: &[Input],
        tags: Vec<Tag>,
        threads: usize,
        progress: &Progress,
    ) -> Result<Ingested>;

    /// Runs a search to its end, and gives each page to `output`.
    fn search(
        &self,
        request: SearchRequest,
        resources: Resources,
        progress: &Progress,
        output: &mut Output,
    ) -> Result<Searched>;

    /// Checks some segments, starting with number `from_segment`.
    fn check(&self, from_segment: u64, progress: &Progress) -> Result<CheckReport>;
}

/// The repository that a `REPO` argument names. Nothing is read yet.
pub fn open(location: &Path) -> Result<Box<dyn Repository>> {
    let text = location.to_string_lossy();
    match text.split_once("://") {
        None if text.is_empty() => Err(Failure::Usage("REPO is empty".into())),
        None => Ok(Box::new(Direct::new(FolderStore::new(location), text))),
        Some(("s3", rest)) => Ok(Box::new(Direct::new(S3Store::from_env(rest)?, text))),
        Some((scheme @ ("http" | "https"), rest)) => Ok(Box::new(Edge::new(scheme, rest)?)),
        Some((scheme, _)) => Err(Failure::Usage(format!(
            "{scheme}:// is not supported; REPO is a folder, s3://BUCKET/PREFIX or http(s)://HOST/NAME"
        ))),
    }
}
