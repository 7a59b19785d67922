//! Turns the events that a builder holds into a block's sections and filter.

use super::builder::BlockBuilder;
use super::column::{Values, store};
use super::layout::Planned;
use super::order::Order;
use super::split::Split;
use super::{rare, sequences, times};
use crate::arena::{Arena, Place};
use crate::bloom::build::FilterBuilder;
use crate::compressor::Compressor;
use crate::directory::{Directory, Lengths, Role};
use crate::number::gather;
use crate::stream::cluster::clusters;
use crate::stream::cut::{Cutter, Drafts};
use crate::stream::distinct::Distinct;
use crate::stream::templates::Templates;
use crate::tags::TagsBuilder;
use crate::{Compression, Mask};

/// A finished block, ready for a [`SegmentWriter`](crate::SegmentWriter).
#[derive(Debug, Clone)]
pub struct EncodedBlock {
    pub(crate) rows: u32,
    pub(crate) raw_bytes: u64,
    pub(crate) min_time: i64,
    pub(crate) max_time: i64,
    /// The range of its sequence numbers, if its events have theirs already.
    pub(crate) sequences: Option<std::ops::Range<u64>>,
    pub(crate) compression: Option<Compression>,
    pub(crate) tags: TagsBuilder,
    pub(crate) directory: Directory,
    /// The time pages, then the sequence numbers.
    pub(crate) times: Vec<u8>,
    /// The sections of each of the directory's parts.
    pub(crate) parts: Vec<Vec<u8>>,
    pub(crate) filter: Vec<u8>,
}

impl EncodedBlock {
    /// About the bytes that it adds to a segment.
    pub(crate) fn stored_bytes(&self) -> u64 {
        let footer_bytes: usize = self
            .directory
            .columns
            .iter()
            .map(|column| column.name.len() + column.values.byte_len() + 32)
            .sum();
        (self.times.len()
            + self.filter.len()
            + self.parts.iter().map(Vec::len).sum::<usize>()
            + footer_bytes) as u64
    }
}

/// The events' drafts, given where each one's variables start, and those.
fn drafts_by_row<'a>(
    arena: Arena<'a>,
    mut cutter: Cutter,
    (firsts, variables): (Vec<u32>, Vec<Place>),
    order: &Order,
) -> Drafts<'a> {
    let mut texts = Vec::with_capacity(variables.len());
    for event in
        order.events.iter().map(|&event| event as usize).take_while(|_| !variables.is_empty())
    {
        let end = firsts.get(event + 1).map_or(variables.len(), |&next| next as usize);
        variables[firsts[event] as usize..end]
            .iter()
            .for_each(|&place| texts.push(arena.get(place)));
    }
    let ids = gather(cutter.ids(), &order.events);
    Drafts::new(arena, cutter, ids, texts)
}

pub(super) fn encode(builder: &BlockBuilder, split: Split) -> EncodedBlock {
    let Split {
        layout,
        cutter,
        first_variables,
        variables,
        rare_lists,
        rare_events,
        unrepeated,
        ..
    } = split;
    let sequence = |event: u32| *builder.sequences.get(event as usize).unwrap_or(&event.into());
    let order = Order::by(builder.rows(), |event| (builder.times[event as usize], sequence(event)));
    let times = gather(&builder.times, &order.events);
    let (arena, raw_bytes) = (Arena(&builder.text), builder.lengths.iter().sum::<u32>() as usize);
    let text_bytes = raw_bytes + times.len();

    let mut filter = FilterBuilder::new(text_bytes);
    let encoder = builder.new_encoder.map(|new| new());
    let compressor =
        Compressor::new(encoder.as_deref()).for_block(text_bytes, layout.columns.len());
    let drafts = drafts_by_row(arena, cutter, (first_variables, variables), &order);
    let clusters = clusters(&drafts);
    let Templates { directory, variables } =
        Templates::encode(drafts, &clusters, Some(&times), compressor);
    let ((templates, stored_templates), (variables, stored_variables)) =
        (store(directory, compressor), store(variables, compressor));
    let mut parts = vec![stored_templates, stored_variables];

    let mut columns = Vec::new();
    for Planned { name, role, escaped, values, events, .. } in layout.columns {
        let (name, mut list, mut events) = match role {
            Role::Rare => {
                let lists: Vec<_> = rare_lists.iter().collect();
                for (name, value) in lists.iter().copied().flat_map(rare::fields) {
                    filter.add_text(value);
                    filter.add_field(name, [value]);
                }
                ("", Distinct::of(Arena(&rare_lists.bytes), &lists), rare_events.clone())
            }
            _ => {
                let name = builder.names.get(name as u32);
                let entries = values.entries.into_iter().map(|place| arena.get(place)).collect();
                let list = Distinct { arena, entries, codes: values.codes };
                (str::from_utf8(name).expect("it was interned as a string"), list, events)
            }
        };
        events.resize(times.len().div_ceil(64), 0);
        let times = order.arrange(&mut list, &Mask::from_words(events, times.len()), &times);
        let values = Values { name, role, escaped, list: &list, times: &times };
        let (column, stored) = values.encode(&mut filter, compressor);
        columns.push(column);
        parts.push(stored);
    }

    let mut stored_times = Vec::new();
    let time_pages = times::put_pages(&times, compressor, &mut stored_times);
    let numbered = builder.sequences.iter().min().zip(builder.sequences.iter().max());
    let first_sequence = numbered.map_or(0, |(&first, _)| first);
    let offsets: Vec<u64> =
        order.events.iter().map(|&event| sequence(event) - first_sequence).collect();
    let is_merged = numbered.is_some();
    let sequence_bytes = sequences::put(&offsets, is_merged, compressor, &mut stored_times);

    // Last, so that the hashes are not in memory with the drafts or with zstd's tables.
    let is_lean = compressor.is_high();
    drop(encoder);
    let mut done = 0;
    for stretch in unrepeated.into_iter().map(Place::range) {
        filter.add_text(&builder.text[std::mem::replace(&mut done, stretch.end)..stretch.start]);
        filter.add_unrepeated(&builder.text[stretch]);
    }
    filter.add_text(&builder.text[done..]);
    let lengths = Lengths::of(builder.lengths.iter().copied());
    EncodedBlock {
        rows: times.len() as u32,
        raw_bytes: raw_bytes as u64,
        min_time: times[0],
        max_time: times[times.len() - 1],
        sequences: numbered.map(|(&first, &last)| first..last + 1),
        compression: builder.compression,
        tags: std::mem::take(&mut filter.tags),
        directory: Directory { time_pages, sequence_bytes, lengths, templates, variables, columns },
        times: stored_times,
        parts,
        filter: filter.finish(text_bytes, is_lean),
    }
}
