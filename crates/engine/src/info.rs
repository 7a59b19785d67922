//! A repository's sizes, settings and health, from `head` and the Digest alone.

use kerf_catalog::{Host, Outcome, Store, Totals};
use serde::{Deserialize, Serialize};

use crate::digest::tail::TailRequest;
use crate::view::View;
use crate::{Repository, Result, SettingsText};

/// What a repository holds. Times are epoch milliseconds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Info {
    /// Its events, the queued ones too.
    pub events: u64,
    /// Their bytes, without line ends.
    pub raw_bytes: u64,
    /// The size of their segments and filters.
    pub stored_bytes: u64,
    /// The segments that `head` and its pages list.
    pub segments: u64,
    /// The size of those pages and of `head`.
    pub catalog_bytes: u64,
    /// The earliest event's time.
    pub first_time: Option<i64>,
    /// The latest event's time.
    pub last_time: Option<i64>,
    /// What is acknowledged and not yet listed in `head`.
    pub queue: QueueInfo,
    /// How maintenance last went, if it has run.
    pub last_maintenance: Option<LastMaintenance>,
    /// Its settings.
    #[serde(flatten)]
    pub settings: SettingsText,
}

/// The state of a Digest's queue.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct QueueInfo {
    /// The events in it.
    pub events: u64,
    /// How long the oldest has waited.
    pub lag_ms: u64,
    /// Why the last flush failed, if it did.
    pub error: Option<String>,
}

/// The last step of maintenance.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LastMaintenance {
    /// When it ended.
    pub time: i64,
    /// What went wrong.
    pub error: Option<String>,
}

fn millis(nanos: i64) -> i64 {
    nanos.div_euclid(1_000_000)
}

/// Describes a repository.
pub async fn info<S: Store>(repository: Repository<'_, S>, host: &impl Host) -> Result<Info> {
    let view = View::open(
        repository,
        TailRequest { times: i64::MIN..=i64::MAX, with_bodies: false, max_bytes: u64::MAX },
    )
    .await?;
    let Totals { events, raw_bytes, stored_bytes, .. } = view.totals();
    let View { head, tail, health, .. } = view;
    let queued = || tail.iter().map(|listed| &listed.entry);
    let spans = || {
        let own =
            head.entries.iter().chain(queued()).map(|it| (it.meta.min_time, it.meta.max_time));
        own.chain(head.pages.iter().flat_map(|page| page.spans.iter().copied()))
    };
    let oldest_arrival = queued().map(|entry| entry.history.first_arrival).min();
    let maintenance =
        health.maintenance.into_iter().chain(head.maintenance.clone()).max_by_key(|it| it.time);
    Ok(Info {
        events,
        raw_bytes,
        stored_bytes,
        segments: head.totals().segments,
        catalog_bytes: head.encode().len() as u64
            + head.pages.iter().map(|page| page.bytes).sum::<u64>(),
        first_time: spans().map(|(first, _)| millis(first)).min(),
        last_time: spans().map(|(_, last)| millis(last)).max(),
        queue: QueueInfo {
            events: Totals::of(queued()).events,
            lag_ms: oldest_arrival.map_or(0, |arrival| millis(host.now() - arrival).max(0) as u64),
            error: health.flush_error,
        },
        last_maintenance: maintenance
            .map(|Outcome { time, error }| LastMaintenance { time: millis(time), error }),
        settings: SettingsText::from(&head.settings),
    })
}
