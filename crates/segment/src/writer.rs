//! Lays blocks out as a segment.

use hashbrown::HashMap;

use crate::codec::put_record;
use crate::directory::{STRIPES, TIME_STRIPE};
use crate::footer::{BlockBounds, BlockRecord, put_footer};
use crate::tags::TagsBuilder;
use crate::{EncodedBlock, FilterLayout, SegmentMeta, SortSmall, VERSION};

/// A segment is full at this size.
pub const SEGMENT_BYTES: u64 = 16 << 20;

/// The stripe of the templates and of the smallest columns, which most queries touch.
const SMALL_STRIPE: u8 = 1;
/// That stripe takes at most this share of the columns' bytes, as a divisor.
const SMALL_SHARE: usize = 10;

/// Makes a segment from blocks.
#[derive(Debug, Default)]
pub struct SegmentWriter {
    blocks: Vec<EncodedBlock>,
    stored_bytes: u64,
}

impl SegmentWriter {
    /// A writer with no blocks.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a block: of a merge, or whose events arrived after all those added so far.
    pub fn push(&mut self, block: EncodedBlock) {
        self.stored_bytes += block.stored_bytes();
        self.blocks.push(block);
    }

    /// About how large the segment would be now.
    pub fn stored_bytes(&self) -> u64 {
        self.stored_bytes
    }

    /// Whether no block has been added.
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    /// The least sequence number of blocks that come from a merge. The segment's count from it.
    pub fn first_sequence(&self) -> u64 {
        let firsts = self.blocks.iter().filter_map(|block| Some(block.sequences.as_ref()?.start));
        firsts.min().unwrap_or(0)
    }

    /// The segment, and what the catalog should keep of it. There must be at least one block.
    pub fn finish(self) -> (Vec<u8>, SegmentMeta) {
        self.lay_out(None)
    }

    /// As [`finish`](Self::finish), but the filters go into `filters`, on their way to a
    /// [`Pack`](crate::Pack).
    pub fn finish_for_pack(self, filters: &mut Vec<u8>) -> (Vec<u8>, SegmentMeta) {
        self.lay_out(Some(filters))
    }

    fn lay_out(mut self, apart: Option<&mut Vec<u8>>) -> (Vec<u8>, SegmentMeta) {
        assign_stripes(&mut self.blocks);
        let mut out =
            Vec::with_capacity(self.stored_bytes as usize + 4096 + self.blocks.len() * 512);
        let mut starts = vec![[0; STRIPES]; self.blocks.len()];
        for stripe in 0..STRIPES as u8 {
            for (block, starts) in self.blocks.iter_mut().zip(&mut starts) {
                starts[usize::from(stripe)] = out.len() as u32;
                if stripe == TIME_STRIPE {
                    out.extend_from_slice(&block.times);
                }
                for (_, stored) in block
                    .directory
                    .parts_mut()
                    .zip(&block.parts)
                    .filter(|(part, _)| part.stripe == stripe)
                {
                    out.extend_from_slice(stored);
                }
            }
        }
        let filters: Vec<&[u8]> = self.blocks.iter().map(|block| &block.filter[..]).collect();
        let filters = FilterLayout::write(&filters, apart.unwrap_or(&mut out));

        let encode_directory = |block: &EncodedBlock| {
            let mut encoded = Vec::new();
            put_record(&block.directory, &mut encoded);
            encoded
        };
        let directories: Vec<Vec<u8>> = self.blocks.iter().map(encode_directory).collect();
        let (mut records, mut events, base) = (Vec::new(), 0, self.first_sequence());
        let mut tags = TagsBuilder::default();
        for ((block, stripe_starts), directory) in self.blocks.iter().zip(starts).zip(&directories)
        {
            let &EncodedBlock { rows, raw_bytes, min_time, max_time, .. } = block;
            let sequences = match &block.sequences {
                Some(own) => own.start - base..own.end - base,
                None => events..events + u64::from(rows),
            };
            events += u64::from(rows);
            tags.merge(&block.tags);
            records.push(BlockRecord {
                bounds: BlockBounds { rows, raw_bytes, min_time, max_time, sequences },
                stripe_starts,
                directory,
            });
        }
        let footer_start = out.len() as u64;
        put_footer(&records, &mut out);

        let meta = SegmentMeta {
            version: VERSION,
            stored_bytes: out.len() as u64,
            events,
            raw_bytes: self.blocks.iter().map(|block| block.raw_bytes).sum(),
            longest_event_bytes: (self.blocks.iter())
                .fold(0, |longest, block| block.directory.lengths.longest_bytes().max(longest)),
            compression: self.blocks[0].compression,
            tags: tags.finish(),
            blocks: self.blocks.len() as u32,
            min_time: self
                .blocks
                .iter()
                .map(|block| block.min_time)
                .min()
                .expect("a segment needs a block"),
            max_time: self
                .blocks
                .iter()
                .map(|block| block.max_time)
                .max()
                .expect("a segment needs a block"),
            filters,
            footer_start,
        };
        (out, meta)
    }
}

/// Names a part across blocks: the templates, the variables, or a column.
type PartName = (usize, Box<str>);

fn part_names(block: &EncodedBlock) -> Vec<PartName> {
    let columns = block.directory.columns.iter().map(|column| (2, column.name.clone()));
    [(0, "".into()), (1, "".into())].into_iter().chain(columns).collect()
}

/// Gives each column one stripe in all the blocks, so that scanning it is one read. The small columns
/// share a stripe, and the large ones are spread over the rest, so that the read holds little else.
fn assign_stripes(blocks: &mut [EncodedBlock]) {
    let mut sizes: HashMap<PartName, usize> = HashMap::new();
    for block in &*blocks {
        for (name, stored) in part_names(block).into_iter().zip(&block.parts) {
            *sizes.entry(name).or_default() += stored.len();
        }
    }
    let small_bytes = sizes.values().sum::<usize>() / SMALL_SHARE;
    let mut ascending: Vec<(PartName, usize)> = sizes.into_iter().collect();
    // The templates come first, whatever their size.
    ascending.sort_small_by(|(a, x), (b, y)| (a.0 > 0, x, a).cmp(&(b.0 > 0, y, b)));
    let mut total = 0;
    let small_count = ascending.iter().take_while(|(_, bytes)| {
        total += bytes;
        total <= small_bytes
    });
    let large = ascending.split_off(small_count.count().max(1));

    let mut stripes: HashMap<PartName, u8> =
        ascending.into_iter().map(|(name, _)| (name, SMALL_STRIPE)).collect();
    let mut loads: Vec<(usize, u8)> =
        (SMALL_STRIPE + 1..STRIPES as u8).map(|stripe| (0, stripe)).collect();
    for (name, bytes) in large.into_iter().rev() {
        loads.sort_small(|&load| load);
        loads[0].0 += bytes;
        stripes.insert(name, loads[0].1);
    }
    for block in blocks {
        let names = part_names(block);
        block
            .directory
            .parts_mut()
            .zip(names)
            .for_each(|(part, name)| part.stripe = stripes[&name]);
    }
}
