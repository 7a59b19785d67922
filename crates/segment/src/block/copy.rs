//! Hands a stored block's events to a builder as intake once did, without parsing them again.

use std::ops::ControlFlow;

use memchr::memmem;

use super::rare;
use super::read::{Block, Value};
use crate::directory::Role;
use crate::error::Result;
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
        let mut names: Vec<Option<NameId>> = vec![None; columns.len()];
        let (mut spans, mut spare, mut pushed) = (Vec::new(), Vec::new(), 0);
        let ids = self.ids(within)?;
        self.each_event(within, |raw, values| {
            spans.clear();
            let mut added: Vec<(NameId, &[u8])> = std::mem::take(&mut spare);
            let mut rare_list = None;
            for &Value { column: number, start, text } in values {
                let column = &columns[number];
                let mut name = || *names[number].get_or_insert_with(|| builder.name(&column.name));
                match column.role {
                    Role::Spanned => {
                        let escaped = column.escapes.0 != 0 && text.contains(&b'\\');
                        spans.push(FieldSpan {
                            name: name(),
                            start,
                            end: start + text.len() as u32,
                            escaped,
                        });
                    }
                    Role::Added => added.push((name(), text)),
                    Role::Rare => rare_list = Some(text),
                }
            }
            if let Some(list) = rare_list {
                place_rare_fields(list, raw, builder, &mut spans, &mut added);
            }
            let event = NewEvent { raw, time: ids[pushed].time, spans: &spans, added: &added };
            builder.push_numbered(event, ids[pushed].sequence);
            pushed += 1;
            // Collecting no item keeps the memory, and lets go of the borrows.
            spare = added.into_iter().map_while(|_| None).collect();
            if is_full(builder, raw) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok(pushed)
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
