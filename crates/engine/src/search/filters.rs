//! Reads the pages of the bloom filters that a probe needs. For the segments of one pack, each page
//! is one read.

use std::ops::Range;

use futures::{StreamExt, TryStreamExt, future, stream};
use kerf_catalog::{Entry, Store};
use kerf_segment::{FilterRange, Mask, Pieces, Probe, Sieve, SortSmall};

use super::reader::Reader;
use crate::view::Listed;
use crate::{Error, READS_IN_FLIGHT, Result};

/// Past this many pages of one filter, reading what lies between them is cheaper.
const MANY_PAGES: usize = 24;
/// Among more than this many objects, filters up to this size are read whole, in one read.
const MANY_OBJECTS: usize = 8;
const SMALL_FILTER_BYTES: u64 = 64 << 10;
/// A pack that would take more reads than this, to stay within memory, is not asked: the columns that
/// the query names cost less.
const MAX_READS_A_PACK: usize = 512;

/// Segments whose filters are read together.
struct Batch<'a> {
    /// Their places among the segments.
    packed: &'a [usize],
    reads: Vec<FilterRange>,
}

impl Batch<'_> {
    fn bytes(&self) -> u64 {
        self.reads.iter().map(|read| read.range.end - read.range.start).sum()
    }
}

/// For each segment, the blocks that could hold what `probe` asks for.
pub(super) async fn passing_blocks<S: Store>(
    reader: &Reader<'_, S>,
    member: usize,
    segments: &[&Listed],
    probe: &Probe,
    memory_bytes: u64,
    trip: u32,
) -> Result<Vec<Mask>> {
    let sieve = Sieve::new(probe);
    let entry = |index: usize| &segments[index].entry;
    let mut passing: Vec<Mask> =
        segments.iter().map(|it| Mask::all(it.entry.meta.blocks as usize)).collect();
    if sieve.always_passes() {
        return Ok(passing);
    }
    let ask = |entry: &Entry, parts: &[Pieces]| {
        sieve.may_match(&entry.meta.filters, parts).map_err(|source| {
            let is_sound =
                |part: &usize| sieve.verify(&entry.meta.filters, *part, &parts[*part]).is_ok();
            let part = (0..parts.len()).find(|part| !is_sound(part)).unwrap_or(0);
            Error::Segment { object: entry.filter_key(part), source }
        })
    };
    let mut stored = Vec::new();
    for (index, Listed { entry, queued }) in segments.iter().enumerate() {
        match queued {
            Some(object) => passing[index] = ask(entry, &[Pieces::whole(object.clone())])?,
            None => stored.push(index),
        }
    }

    // Within a pack, segments lie in order of time.
    let object = |index: usize| entry(index).pack.unwrap_or(entry(index).name);
    stored.sort_small(|&index| (object(index), entry(index).meta.min_time));
    let objects: Vec<&[usize]> = stored.chunk_by(|&a, &b| object(a) == object(b)).collect();
    let room_bytes = memory_bytes / 4;
    let mut batches = Vec::new();
    for packed in &objects {
        let reads: Vec<_> =
            packed.iter().map(|&index| sieve.reads(&entry(index).meta.filters)).collect();
        let whole_bytes = entry(packed[0]).meta.filters.pack_bytes();
        let is_small = objects.len() > MANY_OBJECTS && whole_bytes <= SMALL_FILTER_BYTES;
        let reads_through = is_small || (reads[0].len() > MANY_PAGES && whole_bytes <= room_bytes);
        let mut own = in_batches(packed, reads, room_bytes);
        own.iter_mut().for_each(|batch| {
            join(&mut batch.reads, if reads_through { reader.read_cost_bytes() } else { 0 })
        });
        if own.iter().map(|batch| batch.reads.len()).sum::<usize>() <= MAX_READS_A_PACK {
            batches.append(&mut own);
        }
    }

    let largest_bytes = batches.iter().map(Batch::bytes).max().unwrap_or(0).max(1);
    let at_once = (room_bytes / largest_bytes).clamp(1, READS_IN_FLIGHT as u64) as usize;
    let read = async |batch: &Batch| {
        let first = entry(batch.packed[0]);
        let read = async |read: &FilterRange| {
            reader.read(member, &first.filter_key(read.part), read.range.clone(), trip).await
        };
        let contents: Vec<_> =
            stream::iter(&batch.reads).map(read).buffered(READS_IN_FLIGHT).try_collect().await?;
        let mut parts = vec![Pieces::default(); first.meta.filters.pack_parts().unwrap_or(1)];
        for (read, bytes) in batch.reads.iter().zip(contents) {
            parts[read.part].add(read.range.start, bytes);
        }
        batch
            .packed
            .iter()
            .map(|&index| Ok((index, ask(entry(index), &parts)?)))
            .collect::<Result<Vec<_>>>()
    };
    let note = |answers: Vec<(usize, Mask)>| {
        answers.into_iter().for_each(|(index, blocks)| passing[index] = blocks);
        future::ok(())
    };
    stream::iter(&batches).map(read).buffered(at_once).try_for_each(note).await?;
    Ok(passing)
}

/// Widens each read over as many of a pack's packed as fit `room_bytes`. All have the same pages.
fn in_batches(packed: &[usize], reads: Vec<Vec<FilterRange>>, room_bytes: u64) -> Vec<Batch<'_>> {
    let hull = |a: &Range<u64>, b: &Range<u64>| a.start.min(b.start)..a.end.max(b.end);
    let (mut batches, mut start): (Vec<Batch>, _) = (Vec::new(), 0);
    for (index, reads) in reads.into_iter().enumerate() {
        let has_room = |batch: &&mut Batch| {
            let row = hull(&batch.reads[0].range, &reads[0].range);
            (row.end - row.start).saturating_mul(reads.len() as u64) <= room_bytes
        };
        match batches.last_mut().filter(has_room) {
            Some(batch) => {
                batch.packed = &packed[start..=index];
                batch
                    .reads
                    .iter_mut()
                    .zip(&reads)
                    .for_each(|(all, own)| all.range = hull(&all.range, &own.range));
            }
            None => {
                start = index;
                batches.push(Batch { packed: &packed[index..=index], reads });
            }
        }
    }
    batches
}

/// Joins ascending reads of one part through any gap of at most `gap_bytes`.
fn join(reads: &mut Vec<FilterRange>, gap_bytes: u64) {
    reads.dedup_by(|next, last| {
        let joins = next.part == last.part && next.range.start <= last.range.end + gap_bytes;
        last.range.end = if joins { next.range.end } else { last.range.end };
        joins
    });
}
