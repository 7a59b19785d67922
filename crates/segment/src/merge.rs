//! Merges segments into blocks that are in order of id, and keeps every event's id and fields.
//!
//! The inputs' blocks may all overlap in time, and only one of them fits in memory decoded. So each
//! output block is made in two passes over the inputs: the first reads ids and picks the next
//! block's worth of them, and the second copies those rows.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use bytes::Bytes;

use crate::block::builder::FIELD_BYTES;
use crate::{
    BLOCK_ROWS, Block, BlockBuilder, Compression, EncodedBlock, Error, EventId, Footer, Mask,
    Needs, Novelty, Pieces, SegmentMeta,
};

/// Events are rebuilt about this many bytes at a time.
const SLICE_BYTES: u64 = 1 << 20;
/// Events are picked by an estimate of their size, and so for a little less than the room.
const FILL_PERCENT: usize = 97;

/// One of a merge's inputs cannot be read.
#[derive(Debug)]
pub struct BadInput {
    /// Which, counting from 0 in the order in which they were added.
    pub input: usize,
    /// What is wrong with it.
    pub error: Error,
}

type Result<T> = std::result::Result<T, BadInput>;

/// A number of bytes for each tag and value.
type BytesByTag = BTreeMap<(String, Vec<u8>), u64>;

/// Which events a pass takes.
#[derive(Debug, Clone)]
pub struct Selection {
    /// Those of these times.
    pub times: RangeInclusive<i64>,
    /// And of those, the ones that pass this.
    pub tag: Option<TagTest>,
}

/// A test of one tag.
#[derive(Debug, Clone)]
pub struct TagTest {
    /// The tag, with its `#`.
    pub name: String,
    /// Values of it.
    pub values: Vec<Vec<u8>>,
    /// Whether the events with one of those values pass, or all the others.
    pub is_among: bool,
}

impl Selection {
    /// Every event.
    pub const ALL: Self = Self { times: i64::MIN..=i64::MAX, tag: None };

    fn rows(&self, block: &Block, from_row: usize, last_time: i64) -> crate::Result<Mask> {
        let start = block.first_row_at(*self.times.start())?.max(from_row);
        let after = last_time.min(*self.times.end()).checked_add(1);
        let end = after.map_or(Ok(block.rows()), |time| block.first_row_at(time))?;
        let mut rows = Mask::range(block.rows(), start..end.max(start));
        if let Some(TagTest { name, values, is_among }) = &self.tag {
            let among =
                block.field(name)?.matching(&rows, &|own| values.iter().any(|it| it == own))?;
            if *is_among { rows = among } else { rows.and_not(&among) }
        }
        Ok(rows)
    }
}

/// Whole segments, in memory.
#[derive(Default)]
pub struct Merge {
    inputs: Vec<(Pieces, Footer)>,
}

impl Merge {
    /// Adds a segment whose sequence numbers count from `first_sequence`.
    pub fn add(
        &mut self,
        object: Bytes,
        meta: &SegmentMeta,
        first_sequence: u64,
    ) -> crate::Result<()> {
        let (pieces, footer) = crate::verify::open(object, meta, first_sequence)?;
        self.inputs.push((pieces, footer));
        Ok(())
    }

    /// About how many bytes the events of these times have: in all, and with each value of each tag
    /// in the blocks where it has few.
    pub fn tag_bytes(&self, times: RangeInclusive<i64>) -> Result<(u64, BytesByTag)> {
        let (mut total, mut by_tag) = (0, BytesByTag::new());
        let selection = Selection { times, tag: None };
        for source in self.sources() {
            self.with_block(&source, |block| {
                let (info, rows) = (block.info(), block.rows() as u64);
                let bytes = info.raw_bytes_of(info.rows())
                    * selection.rows(block, 0, i64::MAX)?.count() as u64
                    / rows;
                total += bytes;
                for column in info.directory.columns.iter().filter(|it| it.name.starts_with('#')) {
                    let counts = info.summary(&column.name)?.and_then(|it| it.value_counts);
                    for (value, count) in counts.unwrap_or_default() {
                        *by_tag.entry((column.name.to_string(), value)).or_default() +=
                            bytes * u64::from(count) / rows;
                    }
                }
                Ok(())
            })?;
        }
        Ok((total, by_tag))
    }

    /// The selected events, as blocks that each took about `block_bytes` to build.
    pub fn blocks(
        &self,
        selection: Selection,
        block_bytes: usize,
        compression: Option<Compression>,
    ) -> Pass<'_> {
        let mut builder = BlockBuilder::compressing(compression);
        let bounds = self.inputs.iter().flat_map(|(_, footer)| footer.bounds());
        builder.reserve(
            bounds.map(|block| block.raw_bytes).sum::<u64>().min(block_bytes as u64) as usize
        );
        let sources = self.sources().collect();
        Pass {
            merge: self,
            selection,
            block_bytes,
            builder,
            novelty: Novelty::new(),
            sources,
            picked: Vec::new(),
        }
    }

    fn sources(&self) -> impl Iterator<Item = Source> {
        self.inputs.iter().enumerate().flat_map(|(input, (_, footer))| {
            footer.bounds().enumerate().map(move |(block, bounds)| Source {
                input,
                block,
                next_row: 0,
                least_time: bounds.min_time,
            })
        })
    }

    fn with_block<T>(
        &self,
        source: &Source,
        work: impl FnOnce(&Block) -> crate::Result<T>,
    ) -> Result<T> {
        let (pieces, footer) = &self.inputs[source.input];
        let block =
            footer.block(source.block).map(|info| Block::new(Arc::new(info), pieces.clone()));
        block
            .and_then(|block| work(&block))
            .map_err(|error| BadInput { input: source.input, error })
    }
}

/// A block of an input that may have events left.
#[derive(Clone, Copy)]
struct Source {
    input: usize,
    block: usize,
    next_row: u32,
    /// No event that is left is earlier.
    least_time: i64,
}

#[derive(Clone, Copy)]
struct Pick {
    id: EventId,
    source: u32,
    row: u32,
}

/// One pass over a [`Merge`].
pub struct Pass<'a> {
    merge: &'a Merge,
    selection: Selection,
    block_bytes: usize,
    builder: BlockBuilder,
    novelty: Novelty,
    sources: Vec<Source>,
    /// The rows that are picked and not yet copied. The next are last.
    picked: Vec<(Source, Vec<u32>)>,
}

impl Pass<'_> {
    /// The next block, until there is none.
    pub fn next_block(&mut self) -> Result<Option<EncodedBlock>> {
        loop {
            if self.picked.is_empty() {
                // A low estimate of the room left is not worth another pass over the inputs.
                let is_ample = self.builder.held_bytes() > self.block_bytes / 4 * 3;
                if is_ample || self.sources.is_empty() {
                    break;
                }
                self.pick()?;
            } else if self.copy()? {
                break;
            }
        }
        self.novelty.reset();
        Ok((self.builder.rows() > 0).then(|| self.builder.finish()))
    }

    /// Picks the events with the least ids, as many as should fill the builder.
    fn pick(&mut self) -> Result<()> {
        let room_bytes =
            ((self.block_bytes - self.builder.held_bytes()) / 100 * FILL_PERCENT) as u64;
        let room_rows = BLOCK_ROWS - self.builder.rows();
        self.sources.sort_by_key(|source| source.least_time);
        let mut picks: Vec<Pick> = Vec::new();
        // For each source looked at: what an event holds, and the row after its last that is selected.
        let mut seen: Vec<(u64, Option<u32>)> = Vec::new();
        let (mut last_time, mut held_bytes, mut prune_at_bytes) = (i64::MAX, 0, room_bytes);
        for (index, source) in (0..).zip(&self.sources) {
            if source.least_time > last_time {
                break;
            }
            self.merge.with_block(source, |block| {
                let (info, next_row) = (block.info(), source.next_row as usize);
                let event_bytes = info.raw_bytes_of(info.rows()) / info.rows() as u64
                    + info.mean_fields() * FIELD_BYTES as u64
                    + 1;
                let rows = self.selection.rows(block, next_row, last_time)?;
                let is_all_seen = info.max_time().min(*self.selection.times.end()) <= last_time;
                let end = rows.iter().next_back().map_or(next_row, |row| row + 1) as u32;
                seen.push((event_bytes, is_all_seen.then_some(end)));
                held_bytes += event_bytes * rows.count() as u64;
                let ids = block.ids(&rows)?.into_iter().zip(rows.iter());
                picks.extend(ids.map(|(id, row)| Pick { id, source: index, row: row as u32 }));
                Ok(())
            })?;
            if held_bytes > prune_at_bytes || picks.len() > room_rows + BLOCK_ROWS / 2 {
                held_bytes = keep_first(&mut picks, &seen, room_bytes, room_rows);
                last_time = picks.last().map_or(last_time, |pick| pick.id.time);
                prune_at_bytes = room_bytes + room_bytes / 2;
            }
        }
        keep_first(&mut picks, &seen, room_bytes, room_rows);

        picks.sort_by_key(|pick| pick.source);
        for same in picks.chunk_by(|a, b| a.source == b.source).rev() {
            let (last, source) = (same[same.len() - 1], &mut self.sources[same[0].source as usize]);
            let mut rows: Vec<u32> = same.iter().map(|pick| pick.row).collect();
            // They are in order unless the input is malformed, and then nothing may be copied twice.
            rows.sort_unstable();
            (source.next_row, source.least_time) = (rows[rows.len() - 1] + 1, last.id.time);
            self.picked.push((*source, rows));
        }
        let mut ends = seen.into_iter().map(|(_, end)| end);
        self.sources.retain(|source| ends.next().flatten().is_none_or(|end| source.next_row < end));
        Ok(())
    }

    /// Copies the picked rows of one source, or as many as fit. Returns whether the builder is full.
    fn copy(&mut self) -> Result<bool> {
        let Self { merge, builder, novelty, block_bytes, .. } = self;
        let Some((source, mut rows)) = self.picked.pop() else { return Ok(false) };
        let mut is_full = false;
        let mut copied = 0;
        merge.with_block(&source, |block| {
            let everything = Needs { everything: true, ..Needs::default() };
            for slice in rows.chunks(block.info().rows_within(&everything, SLICE_BYTES)) {
                let mut within = Mask::none(block.rows());
                slice.iter().for_each(|&row| within.set(row as usize));
                copied += block.copy_into(&within, builder, |builder, raw| {
                    novelty.add(raw);
                    is_full = builder.is_full(*block_bytes) || novelty.is_too_much(*block_bytes);
                    is_full
                })?;
                if is_full {
                    break;
                }
            }
            Ok(())
        })?;
        rows.drain(..copied);
        self.picked.extend((!rows.is_empty()).then_some((source, rows)));
        Ok(is_full)
    }
}

/// Keeps the first picks that fit the room, and at least one. Returns what they hold.
fn keep_first(
    picks: &mut Vec<Pick>,
    seen: &[(u64, Option<u32>)],
    room_bytes: u64,
    room_rows: usize,
) -> u64 {
    picks.sort_by_key(|pick| pick.id);
    let mut held_bytes = 0;
    let fits = |pick: &&Pick| {
        let has_room = held_bytes <= room_bytes;
        held_bytes += seen[pick.source as usize].0;
        has_room
    };
    let count = picks.iter().take(room_rows).take_while(fits).count();
    picks.truncate(count);
    held_bytes
}
