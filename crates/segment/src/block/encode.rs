//! Turns the events that a builder holds into a block's sections and filter.

use super::builder::{BlockBuilder, Origin};
use super::column::{Values, store};
use super::layout::{Layout, Planned};
use super::unseen::Unseen;
use super::{rare, sequences, times};
use crate::arena::Arena;
use crate::bloom::build::FilterBuilder;
use crate::compressor::Compressor;
use crate::directory::{Directory, Lengths, Role};
use crate::escape::unescape_json;
use crate::number::gather;
use crate::stream::cluster::clusters;
use crate::stream::cut::{Cut, Drafts};
use crate::stream::distinct::Distinct;
use crate::stream::templates::Templates;
use crate::tags::TagsBuilder;
use crate::{Compression, Strings};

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

/// The events cut apart, in row order.
struct Split<'a> {
    layout: Layout<'a>,
    drafts: Drafts<'a>,
    unseen: Unseen<'a>,
    /// The list of rare fields, and the row, of each event that has some.
    rare_lists: Strings,
    rare_rows: Vec<u32>,
}

impl<'a> Split<'a> {
    fn new(builder: &'a BlockBuilder, order: &[u32], filter: &mut FilterBuilder) -> Self {
        let arena = builder.arena(Origin::Verbatim);
        let mut split = Self {
            layout: Layout::new(builder),
            drafts: Drafts::new(arena, Cut::Tokens),
            unseen: Unseen::new(&builder.text),
            rare_lists: Strings::new(),
            rare_rows: Vec::new(),
        };
        let (mut pieces, mut rare_list, mut decoded, mut rare_column) =
            (Vec::new(), Vec::new(), Vec::new(), None);
        for (row, &event) in (0..).zip(order) {
            let (text, fields) = builder.event(event as usize);
            let mut cursor = text.start;
            // What is not part of the event's bytes has an empty slot after them.
            let mut piece_until = |start: usize, end: usize| {
                &builder.text[std::mem::replace(&mut cursor, end)..start]
            };
            pieces.clear();
            rare_list.clear();
            for &field in fields {
                let value = builder.value(field);
                let column = split.layout.place(field, value, row);
                match (column, field.origin()) {
                    (Some(column), Origin::Added) => {
                        pieces.push((piece_until(text.end, text.end), column))
                    }
                    (Some(column), _) => {
                        let (start, end) = (field.start as usize, field.end as usize);
                        split.unseen.add_edges(start..end);
                        pieces.push((piece_until(start, end), column))
                    }
                    (None, origin) => {
                        decoded.clear();
                        if origin == Origin::Escaped {
                            unescape_json(value, &mut decoded);
                            filter.add_text(&decoded);
                        }
                        let value = if origin == Origin::Escaped { &decoded } else { value };
                        filter.add_field(builder.name_text(field.name()), [value]);
                        rare::put(builder.name_text(field.name()), value, &mut rare_list);
                    }
                }
            }
            if !rare_list.is_empty() {
                let column = *rare_column.get_or_insert_with(|| split.layout.add_rare_column());
                pieces.push((piece_until(text.end, text.end), column));
                split.rare_lists.push(&rare_list);
                split.rare_rows.push(row);
            }
            let (drafts, variables) = (split.drafts.len(), split.drafts.variables.len());
            split.drafts.push_event(&pieces, piece_until(text.end, text.end));
            if split.drafts.len() > drafts {
                split.unseen.add_event(text);
            }
            for variable in &split.drafts.variables[variables..] {
                split.unseen.add_variable(variable);
            }
        }
        split
    }
}

pub(super) fn encode(builder: &BlockBuilder) -> EncodedBlock {
    let mut order: Vec<u32> = (0..builder.rows() as u32).collect();
    let sequence = |event: u32| *builder.sequences.get(event as usize).unwrap_or(&event.into());
    order.sort_by_key(|&event| (builder.times[event as usize], sequence(event)));
    let times = gather(&builder.times, &order);

    let mut filter = FilterBuilder::new(builder.text.len());
    let Split { layout, drafts, mut unseen, rare_lists, rare_rows } =
        Split::new(builder, &order, &mut filter);
    let encoder = builder.new_encoder.map(|new| new());
    let compressor =
        Compressor::new(encoder.as_deref()).for_block(builder.text.len(), layout.columns.len());
    let clusters = clusters(&drafts);
    let Templates { directory, variables } =
        Templates::encode(drafts, &clusters, Some(&times), compressor);
    let ((templates, stored_templates), (variables, stored_variables)) =
        (store(directory, compressor), store(variables, compressor));
    let mut parts = vec![stored_templates, stored_variables];

    let mut columns = Vec::new();
    for mut planned in layout.columns {
        let (list, Planned { name, role, escaped, rows, .. }) = (planned.take_values(), planned);
        let mut gathered = Vec::new();
        if role == Role::Spanned {
            list.entries.iter().for_each(|value| unseen.add_value(value));
        }
        let (name, list, rows) = match role {
            Role::Rare => {
                let lists: Vec<_> = rare_lists.iter().collect();
                ("", Distinct::of(Arena(&rare_lists.bytes), &lists), &rare_rows)
            }
            _ => (builder.name_text(name), list.gathered_in(&mut gathered), &rows),
        };
        let values = Values { name, role, escaped, list: &list, times: &gather(&times, rows) };
        let (column, stored) = values.encode(&mut filter, compressor);
        columns.push(column);
        parts.push(stored);
    }

    let mut stored_times = Vec::new();
    let time_pages = times::put_pages(&times, compressor, &mut stored_times);
    let numbered = builder.sequences.iter().min().zip(builder.sequences.iter().max());
    let first_sequence = numbered.map_or(0, |(&first, _)| first);
    let offsets: Vec<u64> = order.iter().map(|&event| sequence(event) - first_sequence).collect();
    let is_merged = numbered.is_some();
    let sequence_bytes = sequences::put(&offsets, is_merged, compressor, &mut stored_times);

    // Last, so that the hashes are not in memory with the drafts or with zstd's tables.
    let is_lean = compressor.is_high();
    drop(encoder);
    unseen.add_to(&mut filter);
    filter.add_text(&builder.added);
    let lengths = Lengths::of((0..times.len()).map(|event| builder.event(event).0.len() as u32));
    EncodedBlock {
        rows: times.len() as u32,
        raw_bytes: (builder.text.len() - times.len()) as u64,
        min_time: times[0],
        max_time: times[times.len() - 1],
        sequences: numbered.map(|(&first, &last)| first..last + 1),
        compression: builder.compression,
        tags: std::mem::take(&mut filter.tags),
        directory: Directory { time_pages, sequence_bytes, lengths, templates, variables, columns },
        times: stored_times,
        parts,
        filter: filter.finish(builder.text.len(), is_lean),
    }
}
