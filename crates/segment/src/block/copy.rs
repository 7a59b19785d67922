//! Hands a stored block's events to a builder as intake once did, without parsing them again.

use std::ops::Range;

use memchr::memmem;

use super::rare;
use super::read::Block;
use crate::directory::Role;
use crate::error::{MALFORMED, Result};
use crate::{BlockBuilder, FieldSpan, Mask, NameId, NewEvent, TIME_TEXT};

/// A rare field is looked for this far on from the one before it.
const SEARCH_BYTES: usize = 4096;

impl Block {
    /// Pushes the events of `within` in order, until `is_full` says so of the builder and the event
    /// just pushed. Returns how many it pushed.
    pub(crate) fn copy_into(
        &self,
        within: &Mask,
        builder: &mut BlockBuilder,
        mut is_full: impl FnMut(&BlockBuilder, &[u8]) -> bool,
    ) -> Result<usize> {
        let columns = &self.info().directory.columns;
        let mut slots: Vec<(u32, Range<u32>)> = Vec::new();
        let mut slot_ends = Vec::new();
        let raws =
            self.templates_with_variables()?.marked_texts(&within.rows(), None, self, |mark| {
                match mark {
                    Some((column, range)) => {
                        slots.push((column, range.start as u32..range.end as u32))
                    }
                    None => slot_ends.push(slots.len()),
                }
            })?;
        let unspanned = |(index, column): (usize, &crate::directory::Column)| match column.role {
            Role::Spanned => Ok(Default::default()),
            Role::Added | Role::Rare => self.column(index)?.texts(within),
        };
        let unspanned = columns.iter().enumerate().map(unspanned).collect::<Result<Vec<_>>>()?;
        let mut unspanned: Vec<_> = unspanned.iter().map(|texts| texts.iter()).collect();

        let mut names: Vec<Option<NameId>> = vec![None; columns.len()];
        let (mut spans, mut added, mut first_slot) = (Vec::new(), Vec::new(), 0);
        let events = self.ids(within)?.into_iter().zip(raws.iter()).zip(slot_ends);
        for (index, ((id, raw), slot_end)) in events.enumerate() {
            spans.clear();
            added.clear();
            let mut rare_list = None;
            for (number, range) in &slots[std::mem::replace(&mut first_slot, slot_end)..slot_end] {
                let (number, column) = (*number as usize, &columns[*number as usize]);
                let mut name = || *names[number].get_or_insert_with(|| builder.name(&column.name));
                match column.role {
                    Role::Spanned => {
                        let value = &raw[range.start as usize..range.end as usize];
                        let escaped = column.escapes.0 != 0 && value.contains(&b'\\');
                        spans.push(FieldSpan {
                            name: name(),
                            start: range.start,
                            end: range.end,
                            escaped,
                        });
                    }
                    Role::Added => added.push((name(), unspanned[number].next().ok_or(MALFORMED)?)),
                    Role::Rare => rare_list = unspanned[number].next(),
                }
            }
            if let Some(list) = rare_list {
                place_rare_fields(list, raw, builder, &mut spans, &mut added);
            }
            let event = NewEvent { raw, time: id.time, spans: &spans, added: &added };
            builder.push_numbered(event, id.sequence);
            if is_full(builder, raw) {
                return Ok(index + 1);
            }
        }
        Ok(raws.len())
    }
}

/// A block does not record where its rare fields were. Any span with a value's bytes will do, and
/// saves storing it twice if the field is common in the merged block.
fn place_rare_fields<'a>(
    list: &'a [u8],
    raw: &[u8],
    builder: &mut BlockBuilder,
    spans: &mut Vec<FieldSpan>,
    added: &mut Vec<(NameId, &'a [u8])>,
) {
    let taken = spans.len();
    let (mut cursor, mut next_taken) = (0, 0);
    for (text, value) in rare::fields(list) {
        let limit = raw.len().min(cursor + SEARCH_BYTES + value.len());
        let is_edge = |at: usize| raw.get(at).is_none_or(|byte| !byte.is_ascii_alphanumeric());
        let mut after = next_taken;
        let is_free = |&start: &usize| {
            after += spans[after..taken].partition_point(|span| span.end as usize <= start);
            let end = start + value.len();
            spans[after..taken].first().is_none_or(|span| end <= span.start as usize)
                && is_edge(start.wrapping_sub(1))
                && is_edge(end)
        };
        let found =
            memmem::find_iter(&raw[cursor..limit], value).map(|at| cursor + at).find(is_free);
        match found {
            Some(start) => {
                (cursor, next_taken) = (start + value.len(), after);
                let name = builder.name(text);
                spans.push(FieldSpan {
                    name,
                    start: start as u32,
                    end: cursor as u32,
                    escaped: false,
                });
            }
            None if text == TIME_TEXT => {}
            None => added.push((builder.name(text), value)),
        }
    }
    spans.sort_by_key(|span| (span.start, span.end));
}
