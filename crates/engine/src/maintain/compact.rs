//! One merge: reads its inputs, and decides which events share segments.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use futures::{StreamExt, TryStreamExt, stream};
use kerf_catalog::{Entry, History, Host, Store, Totals};
use kerf_segment::{Selection, TagTest};
use xxhash_rust::xxh3::xxh3_64;

use super::Rules;
use super::tiers::ON_TIME;
use crate::repository::load;
use crate::rewrite::{Inputs, Rewrite};
use crate::{READS_IN_FLIGHT, Result};

/// Writes the events of `entries` from `first_time` on as compacted segments, and packs their filters.
pub(super) async fn compact<S: Store, H: Host>(
    store: &S,
    rewrite: &mut Rewrite<'_, S, H>,
    rules: &Rules<'_>,
    entries: &[&Entry],
    first_time: i64,
) -> Result<()> {
    let totals = Totals::of(entries.iter().copied());
    rewrite.reserve_for(totals).await?;
    let loads = stream::iter(entries).map(|entry| load(store, entry.key()));
    let objects: Vec<_> = loads.buffered(READS_IN_FLIGHT).try_collect().await?;
    let inputs = Inputs::new(entries.iter().copied().zip(objects))?;
    let history = History::merged(entries.iter().map(|entry| entry.history));

    // Less than about a block is not worth a segment of its own.
    let apart_bytes = rules.limits.block_bytes as u64 / 4 * 3;
    let (late, early) = (history.first_arrival - ON_TIME, history.last_arrival + ON_TIME);
    let spans = match totals.raw_bytes >= apart_bytes {
        true => vec![(i64::MIN, late - 1), (late, early), (early + 1, i64::MAX)],
        false => vec![(i64::MIN, i64::MAX)],
    };
    for (first, last) in spans {
        let times = first.max(first_time)..=last;
        let overlaps =
            |it: &&Entry| it.meta.min_time.max(*times.start()) <= it.meta.max_time.min(last);
        if !entries.iter().any(overlaps) {
            continue;
        }
        let lanes =
            if history.lane == 0 { lanes(&inputs, times.clone(), apart_bytes)? } else { None };
        for (name, value) in
            lanes.iter().flat_map(|rest| rest.values.iter().map(|it| (&rest.name, it)))
        {
            let lane = xxh3_64(&[name.as_bytes(), b"=", value].concat()) as u32 | 1;
            let tag = TagTest { name: name.clone(), values: vec![value.clone()], is_among: true };
            let selection = Selection { times: times.clone(), tag: Some(tag) };
            rewrite.pass(&inputs, selection, History { lane, ..history }).await?;
        }
        rewrite.pass(&inputs, Selection { times, tag: lanes }, history).await?;
    }
    drop(inputs);
    if first_time == i64::MIN {
        rewrite.expect_events(entries.iter().copied())?;
    }
    // Apart, because a small segment will be merged again and would hold its pack back until then.
    rewrite.pack_filters(|entry| rules.is_ample(Totals::of([entry]))).await
}

/// The test for the events that are left once the tag that best divides them has a *lane* for each
/// value with `apart_bytes` of events. A value with less never gets a segment of its own.
fn lanes(inputs: &Inputs, times: RangeInclusive<i64>, apart_bytes: u64) -> Result<Option<TagTest>> {
    let (total_bytes, by_value) = inputs.merge.tag_bytes(times).map_err(|bad| inputs.blame(bad))?;
    let mut tags: BTreeMap<String, (Vec<Vec<u8>>, u64)> = BTreeMap::new();
    for ((name, value), bytes) in by_value.into_iter().filter(|(_, bytes)| *bytes >= apart_bytes) {
        let (values, lane_bytes) = tags.entry(name).or_default();
        values.push(value);
        *lane_bytes += bytes;
    }
    let parts = |(values, lane_bytes): &(Vec<_>, u64)| {
        values.len() + usize::from(total_bytes.saturating_sub(*lane_bytes) >= apart_bytes)
    };
    let best = tags.into_iter().max_by_key(|(_, tag)| parts(tag)).filter(|(_, tag)| parts(tag) > 1);
    Ok(best.map(|(name, (values, _))| TagTest { name, values, is_among: false }))
}
