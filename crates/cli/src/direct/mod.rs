//! A repository in a folder or a bucket, where this process runs the engine.

mod writer;

use std::collections::BTreeSet;

use futures::executor::block_on;
use kerf_catalog::{AssetKind, Change, Host, Store};
use kerf_engine::{
    AssetInfo, CheckReport, DryRun, Error, Explanation, FieldList, Finder, Info, IngestReport,
    Limits, MAX_REPOSITORIES, Mark, Opened, Pace, Page, Resources, Scope, Search, SearchRequest,
    Step,
};

use crate::args::MEMORY_MIB;
use crate::failure::{Failure, Result};
use crate::host::SystemHost;
use crate::ingest::{Options, Sink};
use crate::output::Output;
use crate::progress::Progress;
use crate::repository::{Repository, Searched};

pub struct Direct<S> {
    /// One, unless they were opened for a search.
    opened: Vec<Opened<S>>,
    spans: bool,
    siblings: Option<Box<dyn Finder<S>>>,
    /// What messages call the repository.
    name: String,
    limits: Limits,
}

/// For the jobs that only read footers and a few blocks.
const LIGHT: Resources =
    Resources { threads: 1, memory_bytes: (MEMORY_MIB as u64) << 20, is_guarded: false };

fn failure(name: &str, error: Error) -> Failure {
    match error {
        Error::Query(_) | Error::BadRequest(_) => Failure::Usage(error.to_string()),
        _ => Failure::of(name, error),
    }
}

impl<S: Store> Direct<S> {
    pub fn one(
        opened: Opened<S>,
        siblings: Option<Box<dyn Finder<S>>>,
        name: impl Into<String>,
        limits: Limits,
    ) -> Self {
        Self { opened: vec![opened], spans: false, siblings, name: name.into(), limits }
    }

    /// Those that each pattern names in its own place. There must be a pattern.
    pub fn several(
        mut patterns: Vec<(impl Finder<S> + 'static, String)>,
        name: impl Into<String>,
        limits: Limits,
    ) -> Result<Self> {
        let (name, mut opened) = (name.into(), Vec::<Opened<S>>::new());
        for (place, pattern) in &patterns {
            opened.extend(
                block_on(kerf_engine::find(place, pattern))
                    .map_err(|error| failure(&name, error))?,
            );
        }
        let names: BTreeSet<&str> = opened.iter().map(|it| it.name.as_str()).collect();
        if names.len() < opened.len() || names.len() > MAX_REPOSITORIES {
            return Err(Failure::Usage(format!(
                "a search spans at most {MAX_REPOSITORIES} repositories, each with a name of its own"
            )));
        }
        Ok(Self {
            opened,
            spans: true,
            siblings: Some(Box::new(patterns.swap_remove(0).0)),
            name,
            limits,
        })
    }

    fn store(&self) -> &S {
        &self.opened[0].store
    }

    fn scope(&self) -> Scope<'_, S> {
        Scope::new(&self.opened, self.spans, self.siblings.as_deref())
    }

    fn failure(&self, error: Error) -> Failure {
        failure(&self.name, error)
    }

    fn run<T>(&self, job: impl Future<Output = kerf_engine::Result<T>>) -> Result<T> {
        block_on(job).map_err(|error| self.failure(error))
    }
}

impl<S: Store> Repository for Direct<S> {
    fn sink<'a>(
        &'a self,
        options: &'a Options,
        known: &[Mark],
        _: &'a Progress,
    ) -> Result<Box<dyn Sink + 'a>> {
        Ok(Box::new(writer::Writer::new(self, options, known)?))
    }

    fn marks(&self) -> Result<Vec<Mark>> {
        self.run(kerf_engine::marks(self.store().into()))
    }

    fn dry_run(&self, request: &DryRun, output: &mut Output) -> Result<IngestReport> {
        let (rows, report) =
            self.run(kerf_engine::dry_run(self.store(), request, SystemHost.now()))?;
        output.rows(None, &rows).map(|()| report)
    }

    fn maintains_itself(&self) -> bool {
        false
    }

    fn search(
        &self,
        request: SearchRequest,
        resources: Resources,
        progress: &Progress,
        output: &mut Output,
    ) -> Result<Searched> {
        let failure = |error| self.failure(error);
        let report = |done, total| progress.set(done, total);
        let mut search =
            block_on(Search::start(self.scope(), request, resources, &report)).map_err(failure)?;
        while let Some(page) = block_on(search.next_page()).map_err(failure)? {
            match page {
                Page::Rows(rows) => output.rows(search.columns(), &rows)?,
                Page::Raw(events) => output.raw_events(events.iter())?,
            }
        }
        // An empty result may have given no page, and still has a header.
        output.rows(search.columns(), &[])?;
        Ok(Searched {
            stats: serde_json::to_value(search.stats())
                .and_then(serde_json::from_value)
                .expect("statistics are an object"),
            snapshot: Some(search.snapshot()),
            warnings: search.warnings(),
        })
    }

    fn explain(&self, request: SearchRequest) -> Result<Explanation> {
        self.run(kerf_engine::explain(self.scope(), request, LIGHT))
    }

    fn fields(&self, request: SearchRequest) -> Result<FieldList> {
        self.run(kerf_engine::fields(self.scope(), request, LIGHT))
    }

    fn assets(&self, kind: AssetKind) -> Result<Vec<AssetInfo>> {
        self.run(kerf_engine::list_assets(self.store(), kind))
    }

    fn asset(&self, kind: AssetKind, name: &str) -> Result<Vec<u8>> {
        self.run(kerf_engine::read_asset(self.store(), kind, name)).map(Vec::from)
    }

    fn set_asset(&self, kind: AssetKind, name: &str, body: Option<Vec<u8>>) -> Result<()> {
        match body {
            Some(body) => self.run(kerf_engine::put_asset(
                self.store().into(),
                &SystemHost,
                kind,
                name,
                body.into(),
            )),
            None => {
                self.run(kerf_engine::remove_asset(self.store().into(), &SystemHost, kind, name))
            }
        }
    }

    fn check(&self, from: u64, progress: &Progress) -> Result<CheckReport> {
        let report = |done, total| progress.set(done, total);
        self.run(kerf_engine::check(self.store(), from, u64::MAX, &report))
    }

    fn info(&self) -> Result<Info> {
        self.run(kerf_engine::info(self.store().into(), &SystemHost))
    }

    fn configure(&self, settings: Vec<(String, String)>) -> Result<Info> {
        self.run(async {
            let parsed =
                settings.iter().map(|(name, value)| kerf_engine::parse_setting(name, Some(value)));
            kerf_engine::configure(
                self.store().into(),
                &SystemHost,
                parsed.collect::<kerf_engine::Result<_>>()?,
            )
            .await
        })?;
        self.info()
    }

    fn compact(&self, pace: Pace) -> Result<Step> {
        self.run(kerf_engine::maintain(self.store().into(), &SystemHost, self.limits, pace))
    }

    fn adopt(&self) -> Result<()> {
        // A claim would create a repository that is not there.
        self.info()?;
        let claim = Change::Claim { by_digest: false, incarnation: Some(SystemHost.random()) };
        self.run(kerf_engine::Repository::from(self.store()).commit(&SystemHost, claim))
    }
}
