//! What the commands need from a repository, wherever it is.

use std::path::Path;

use kerf_engine::{CheckReport, Info, Limits, Pace, Resources, SearchRequest, Step, Tag};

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

    fn info(&self) -> Result<Info>;

    /// Changes settings, each given by name, and creates the repository if there is none.
    fn configure(&self, settings: Vec<(String, String)>) -> Result<Info>;

    /// Does one step of maintenance.
    fn compact(&self, pace: Pace) -> Result<Step>;

    /// Gives it a new incarnation, and frees it from the Digest of the repository that it is a copy of.
    fn adopt(&self) -> Result<()>;
}

/// The repository that a `REPO` argument names. Nothing is read yet.
pub fn open(location: &Path) -> Result<Box<dyn Repository>> {
    let text = location.to_string_lossy();
    match text.split_once("://") {
        None if text.is_empty() => Err(Failure::Usage("REPO is empty".into())),
        // A search that misses a file starts again at once, so a folder needs no grace period.
        None => {
            let limits = Limits { grace: 0, ..Limits::NATIVE };
            Ok(Box::new(Direct::new(FolderStore::new(location), text, limits)))
        }
        Some(("s3", rest)) => {
            Ok(Box::new(Direct::new(S3Store::from_env(rest)?, text, Limits::NATIVE)))
        }
        Some((scheme @ ("http" | "https"), rest)) => Ok(Box::new(Edge::new(scheme, rest)?)),
        Some((scheme, _)) => Err(Failure::Usage(format!(
            "{scheme}:// is not supported; REPO is a folder, s3://BUCKET/PREFIX or http(s)://HOST/NAME"
        ))),
    }
}
