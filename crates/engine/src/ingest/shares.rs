//! One ingest, done in shares by instances of the engine that have no memory in common.

use kerf_catalog::{Change, Host, Staged, Store};
use kerf_intake::{Rules, Tally};
use serde::{Deserialize, Serialize};

use super::{Ingest, IngestReport};
use crate::{Limits, Repository, Result};

/// Segments that are in the store and not yet listed.
#[derive(Serialize, Deserialize)]
pub struct Share {
    segments: Vec<Staged>,
    tally: Tally,
}

impl<S: Store, H: Host> Ingest<'_, S, H> {
    /// Stages all that is left. `left_out` is what the caller's own readers have said that they left out.
    pub async fn into_share(mut self, left_out: &Tally) -> Result<Share> {
        assert!(self.repository.digest.is_none(), "a Digest takes whole ingests");
        self.stage_rest().await?;
        self.tally.add(left_out);
        Ok(Share { segments: self.staged, tally: self.tally })
    }
}

impl Share {
    /// Makes the events of all the shares visible in one step, numbered in this order.
    pub async fn commit(
        shares: Vec<Share>,
        store: &impl Store,
        host: &impl Host,
        rules: &Rules,
        limits: Limits,
    ) -> Result<IngestReport> {
        let (mut segments, mut tally) = (Vec::new(), Tally::default());
        for share in shares {
            segments.extend(share.segments);
            tally.add(&share.tally);
        }
        let report = IngestReport::of(&tally, rules, limits).stored_in(&segments);
        Repository::from(store).commit(host, Change::Open).await?;
        if !segments.is_empty() {
            Repository::from(store).commit(host, Change::Append(segments)).await?;
        }
        Ok(report)
    }
}
