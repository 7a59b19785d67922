//! From a shipper's records to commits, one for each repository that its request names.

use std::cell::{Cell, OnceCell};

use kerf_catalog::Host;
use kerf_engine::{Ingest, IngestOptions, Limits, Record, Tag};
use kerf_shippers::{Failure, Output, Router, Sink};
use worker::Env;

use crate::error::ApiError;
use crate::host::WorkerHost;
use crate::memory::MIB;
use crate::reply::Reply;
use crate::repository::{Handle, open};
use crate::route::RepositoryName;
use crate::rules::Reading;
use crate::store::R2Store;

/// Smaller than those of `POST events`, so that a body that is held fits beside them in a lease of
/// the same size, and that lease beside a search.
const LIMITS: Limits = Limits { block_bytes: 4 << 20, segment_bytes: 3 * MIB, ..Limits::WORKER };
/// A block of [`LIMITS`] as it is encoded, beside a segment that is nearly full.
const MAX_ENCODING_BYTES: u64 = 24 * MIB;
/// The buffers of an empty ingest.
const MIN_ENCODING_BYTES: u64 = 4 * MIB;
/// A whole body, or the documents of a bulk request that wait for their turn.
const MAX_HELD_BYTES: u64 = 20 * MIB;

/// The memory to reserve for a request of this size, its URL included. Half of it may be fields that
/// are added to each of the rows in the other half, so the cost of encoding is quadratic.
pub fn lease_bytes(request_bytes: u64) -> u64 {
    let encoding = MIN_ENCODING_BYTES + request_bytes * (256 + request_bytes);
    encoding.min(MAX_ENCODING_BYTES) + (4 * request_bytes).min(MAX_HELD_BYTES)
}

/// A request's events, which can be gone through once for each repository.
pub trait Source {
    async fn read(&mut self, out: &mut Output<'_, impl Sink>) -> Result<(), Failure>;

    /// The reply to send once all that was read is stored.
    fn into_reply(self) -> Reply;
}

/// What all of one request's ingests have in common.
pub struct Delivery {
    pub env: Env,
    pub key: Option<Vec<u8>>,
    pub tags: Vec<Tag>,
    pub reading: Reading,
}

impl Delivery {
    /// Every refusal of the request itself comes before the first commit. A later commit may still
    /// fail, and then the sender's retry stores the earlier ones again, unless it has a key.
    pub async fn store(
        &self,
        mut source: impl Source,
        mut router: Router,
    ) -> Result<Reply, Failure> {
        loop {
            let place = Place::default();
            let mut turn = Turn { delivery: self, place: &place, ingest: None };
            let read = source.read(&mut Output::new(&mut turn, &mut router)).await;
            if read.is_err() || !router.next_turn() {
                let reply = read.map(|()| source.into_reply());
                return conclude(turn.ingest, reply).await;
            }
            place.host.keeps_lease.set(true);
            conclude(turn.ingest, Ok(())).await?;
        }
    }

    /// Starts an ingest. All that shippers send is stored through here.
    pub async fn start<'a>(
        &self,
        repository: &str,
        place: &'a Place,
    ) -> Result<Ingest<'a, R2Store, TurnHost>, ApiError> {
        let opened = open(&self.env, &RepositoryName::parse(repository)?)?;
        let handle = place.handle.get_or_init(|| opened);
        let options = IngestOptions {
            key: self.key.clone(),
            tags: self.tags.clone(),
            limits: LIMITS,
            rules: self.reading.rules(handle).await?,
            ..IngestOptions::default()
        };
        Ok(Ingest::new(handle.repository(), &place.host, options)?)
    }
}

/// Commits an ingest after success, and aborts it after a failure.
pub async fn conclude<T>(
    ingest: Option<Ingest<'_, R2Store, TurnHost>>,
    outcome: Result<T, Failure>,
) -> Result<T, Failure> {
    match ingest {
        Some(ingest) if outcome.is_ok() => drop(ingest.commit().await.map_err(ApiError::from)?),
        Some(ingest) => ingest.abort().await,
        None => {}
    }
    outcome
}

/// Holds what an ingest borrows.
#[derive(Default)]
pub struct Place {
    handle: OnceCell<Handle>,
    host: TurnHost,
}

/// One repository's share of a request. Its ingest starts with its first record.
struct Turn<'a> {
    delivery: &'a Delivery,
    place: &'a Place,
    ingest: Option<Ingest<'a, R2Store, TurnHost>>,
}

impl Sink for Turn<'_> {
    async fn take(&mut self, repository: &str, record: Record<'_>) -> Result<(), Failure> {
        let ingest = match &mut self.ingest {
            Some(ingest) => ingest,
            none => none.insert(self.delivery.start(repository, self.place).await?),
        };
        ingest.add(record);
        Ok(ingest.stage().await.map_err(ApiError::from)?)
    }
}

/// The Worker's host, but that a commit does not give the lease back while turns remain.
#[derive(Default)]
pub struct TurnHost {
    keeps_lease: Cell<bool>,
}

impl Host for TurnHost {
    fn now(&self) -> i64 {
        WorkerHost.now()
    }

    fn random(&self) -> u64 {
        WorkerHost.random()
    }

    async fn sleep(&self, millis: u64) {
        WorkerHost.sleep(millis).await;
    }

    async fn reserve(&self, bytes: u64) -> bool {
        self.keeps_lease.get() || WorkerHost.reserve(bytes).await
    }
}
