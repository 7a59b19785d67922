//! Events to a store's segments, which become visible together at each commit.

use std::sync::Arc;

use futures::executor::block_on;
use kerf_catalog::{CatalogError, Host, Store, read_head};
use kerf_engine::{Defaults, Error, ErrorKind, Ingest, IngestOptions, IngestReport, Mark, Rules};
use kerf_intake::Frame;

use super::Direct;
use crate::failure::Result;
use crate::host::SystemHost;
use crate::ingest::{Fate, Input, Options, Sink};

pub struct Writer<'a, S> {
    repository: &'a Direct<S>,
    options: IngestOptions,
    /// Started by the first event after a commit, whose time of arrival it gives to all.
    ingest: Option<Ingest<'a, S, SystemHost>>,
    has_committed: bool,
    fate: Fate,
}

impl<'a, S: Store> Writer<'a, S> {
    pub fn new(repository: &'a Direct<S>, options: &Options, known: &[Mark]) -> Result<Self> {
        let store = repository.store();
        let start = async {
            // A head that cannot be committed to should show before the work, not after it.
            let head = read_head(store).await?.map(|(head, ..)| head).unwrap_or_default();
            if head.has_digest {
                return Err(Error::from(CatalogError::HasDigest));
            }
            let rules = Defaults::of(head).rules(store, &options.asked, SystemHost.now()).await?;
            let options = IngestOptions {
                tags: options.tags.clone(),
                threads: options.threads,
                rules,
                known_marks: Arc::new(known.iter().map(|mark| mark.hash).collect()),
                ..IngestOptions::default()
            };
            Ingest::new(store, &SystemHost, options.clone())?;
            Ok(Self {
                repository,
                options,
                ingest: None,
                has_committed: false,
                fate: Fate::NotStored,
            })
        };
        repository.run(start)
    }

    fn ingest(&mut self) -> &mut Ingest<'a, S, SystemHost> {
        let new = || Ingest::new(self.repository.store(), &SystemHost, self.options.clone());
        self.ingest
            .get_or_insert_with(|| new().expect("the same options have been accepted before"))
    }
}

impl<S: Store> Sink for Writer<'_, S> {
    fn rules(&self) -> &Rules {
        &self.options.rules
    }

    fn push(&mut self, frame: &Frame) {
        self.ingest().push(frame);
    }

    fn stage(&mut self, _: bool) -> Result<bool> {
        self.ingest
            .as_mut()
            .map_or(Ok(()), |ingest| self.repository.run(ingest.stage()))
            .map(|()| false)
    }

    fn end_part(&mut self, _: &Input, mark: Option<Mark>) -> Result<IngestReport> {
        mark.inspect(|&mark| self.ingest().mark(mark));
        self.stage(true).map(|_| IngestReport::default())
    }

    fn commit(&mut self) -> Result<IngestReport> {
        if !std::mem::replace(&mut self.has_committed, true) {
            self.ingest();
        }
        let Some(ingest) = self.ingest.take() else { return Ok(IngestReport::default()) };
        let committed = block_on(ingest.commit());
        self.fate = match &committed {
            Err(Error::TakenMeanwhile) => Fate::Outrun,
            Err(error) if error.kind() == ErrorKind::Unconfirmed => Fate::InDoubt,
            _ => Fate::NotStored,
        };
        committed.map_err(|error| self.repository.failure(error))
    }

    fn abort(&mut self) -> Fate {
        if let Some(ingest) = self.ingest.take() {
            block_on(ingest.abort());
        }
        self.fate
    }
}
