//! What the commands need from a repository, wherever it is.

use std::path::Path;

use kerf_catalog::AssetKind;
use kerf_engine::{
    AssetInfo, CheckReport, Explanation, FieldList, Info, Limits, Opened, Pace, Resources,
    SearchRequest, Step, Tag, is_pattern,
};

use crate::direct::Direct;
use crate::edge::Edge;
use crate::failure::{Failure, Result};
use crate::folder::FolderStore;
use crate::input::Input;
use crate::output::Output;
use crate::progress::Progress;
use crate::s3::S3Store;
use crate::siblings::{InFolder, UnderPrefix};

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

    fn explain(&self, request: SearchRequest) -> Result<Explanation>;

    fn fields(&self, request: SearchRequest) -> Result<FieldList>;

    fn assets(&self, kind: AssetKind) -> Result<Vec<AssetInfo>>;

    fn asset(&self, kind: AssetKind, name: &str) -> Result<Vec<u8>>;

    /// Stores a lookup file or a saved query, or with `None` removes it.
    fn set_asset(&self, kind: AssetKind, name: &str, body: Option<Vec<u8>>) -> Result<()>;

    /// Checks some segments, from where the last step ended, or from 0.
    fn check(&self, from: u64, progress: &Progress) -> Result<CheckReport>;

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
    let name = location.file_name().unwrap_or_default().to_string_lossy();
    if is_pattern(&name) && !location.exists() {
        let message = format!("`{name}` names several repositories, and this command takes one");
        return Err(Failure::Usage(message));
    }
    open_as(location, false)
}

/// The same, but its last part may be a pattern, unless a folder has that very name. Folders may also be
/// listed by their whole paths, as in `x/a,y/b`.
pub fn open_for_search(location: &Path) -> Result<Box<dyn Repository>> {
    open_as(location, is_pattern(&location.to_string_lossy()) && !location.exists())
}

fn open_as(location: &Path, spans: bool) -> Result<Box<dyn Repository>> {
    let text = location.to_string_lossy();
    let last_part =
        |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let beside = |path: &Path| InFolder(path.parent().unwrap_or(path).to_owned());
    match text.split_once("://") {
        None if text.is_empty() => Err(Failure::Usage("REPO is empty".into())),
        None => {
            // A search that misses a file starts again at once, so a folder needs no grace period.
            let limits = Limits { grace: 0, ..Limits::NATIVE };
            if !spans {
                let opened = Opened {
                    name: last_part(location),
                    store: FolderStore::new(location),
                    digest: None,
                };
                return Ok(Box::new(Direct::one(opened, beside(location), text, limits)));
            }
            let first = Path::new(text.split(',').next().unwrap_or_default());
            let parent =
                |part: &str| beside(if part.contains('/') { Path::new(part) } else { first });
            let parts = text.split(',').map(|part| (parent(part), last_part(Path::new(part))));
            Ok(Box::new(Direct::several(parts.collect(), text, limits)?))
        }
        Some(("s3", address)) => {
            let (parent, name) =
                address.trim_end_matches('/').rsplit_once('/').unwrap_or((address, ""));
            let (parent, name) = (UnderPrefix(parent.to_owned()), name.to_owned());
            if spans {
                return Ok(Box::new(Direct::several(vec![(parent, name)], text, Limits::NATIVE)?));
            }
            let opened = Opened { name, store: S3Store::from_env(address)?, digest: None };
            Ok(Box::new(Direct::one(opened, parent, text, Limits::NATIVE)))
        }
        Some((scheme @ ("http" | "https"), rest)) => Ok(Box::new(Edge::new(scheme, rest)?)),
        Some((scheme, _)) => Err(Failure::Usage(format!(
            "{scheme}:// is not supported; REPO is a folder, s3://BUCKET/PREFIX or http(s)://HOST/NAME"
        ))),
    }
}
