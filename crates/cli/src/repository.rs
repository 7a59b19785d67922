//! What the commands need from a repository, wherever it is.

use std::path::Path;

use kerf_catalog::{AssetKind, MemoryStore};
use kerf_engine::{
    AssetInfo, CheckReport, DryRun, Explanation, FieldList, Info, IngestReport, Limits, Mark,
    Opened, Pace, Resources, SearchRequest, Step, is_pattern,
};

use crate::args::Reading;
use crate::direct::Direct;
use crate::edge::Edge;
use crate::failure::{Failure, Result};
use crate::folder::FolderStore;
use crate::ingest::{self, Input, Job, Options, Sink};
use crate::output::Output;
use crate::progress::Progress;
use crate::s3::S3Store;
use crate::siblings::{InFolder, UnderPrefix};

/// A search's statistics, by name.
pub type Stats = serde_json::Map<String, serde_json::Value>;

/// What a search has to say besides its rows.
#[derive(Default)]
pub struct Searched {
    pub stats: Stats,
    pub snapshot: Option<String>,
    pub warnings: Vec<String>,
}

pub trait Repository {
    /// What takes the events of an ingest that goes by the `known` marks.
    fn sink<'a>(
        &'a self,
        options: &'a Options,
        known: &[Mark],
        progress: &'a Progress,
    ) -> Result<Box<dyn Sink + 'a>>;

    /// What it has taken of which files.
    fn marks(&self) -> Result<Vec<Mark>>;

    /// Gives `output` the events that some lines would become.
    fn dry_run(&self, request: &DryRun, output: &mut Output) -> Result<IngestReport>;

    /// Whether something else compacts it on a schedule.
    fn maintains_itself(&self) -> bool;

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

    /// Stores a lookup file, a saved query or a parser, or with `None` removes it.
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
/// listed by their whole paths, as in `x/a,y/b`. A log file, or `-`, is read into a repository in memory.
pub fn open_for_search(
    location: &Path,
    reading: &Reading,
    threads: usize,
) -> Result<Box<dyn Repository>> {
    if location == Path::new("-") || location.metadata().is_ok_and(|metadata| !metadata.is_dir()) {
        return open_file(location, reading, threads);
    }
    if reading.is_given() {
        let message = "--parser, --timezone and --date-order are for searching a log file; a repository has been parsed";
        return Err(Failure::Usage(message.into()));
    }
    open_as(location, is_pattern(&location.to_string_lossy()) && !location.exists())
}

fn open_file(path: &Path, reading: &Reading, threads: usize) -> Result<Box<dyn Repository>> {
    let opened = Opened { name: String::new(), store: MemoryStore::new(), digest: None };
    let repository = Direct::one(opened, None, path.to_string_lossy(), Limits::NATIVE);
    let inputs = ingest::expand(&[path.to_owned()], path)?;
    let options = Options {
        asked: reading.asked()?,
        tags: Vec::new(),
        threads,
        is_forced: true,
        is_scratch: true,
    };
    let progress = Progress::in_bytes(inputs.iter().map(Input::size_bytes).sum());
    let outcome = Job::run(&repository, &inputs, &options, &progress, &|| {})?;
    progress.hide();
    for cut in outcome.cuts {
        crate::output::note(format_args!(
            "warning: {cut}. Only the whole lines before the cut are searched."
        ));
    }
    Ok(Box::new(repository))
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
                return Ok(Box::new(Direct::one(
                    opened,
                    Some(Box::new(beside(location))),
                    text,
                    limits,
                )));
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
            Ok(Box::new(Direct::one(opened, Some(Box::new(parent)), text, Limits::NATIVE)))
        }
        Some((scheme @ ("http" | "https"), rest)) => Ok(Box::new(Edge::new(scheme, rest)?)),
        Some((scheme, _)) => Err(Failure::Usage(format!(
            "{scheme}:// is not supported; REPO is a folder, s3://BUCKET/PREFIX or http(s)://HOST/NAME"
        ))),
    }
}
