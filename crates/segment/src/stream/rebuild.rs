//! Puts texts back together from their templates.

use std::ops::Range;

use hashbrown::HashSet;

use super::patterns::{Columns, Patterns, Slot};
use crate::error::Result;
use crate::strings::{SHORT_BYTES, append, append_within};
use crate::{Mask, Strings};

/// Few stretches of a template between two slots are longer.
const LITERAL_BYTES: usize = 96;

/// A template's text before a slot, and which list of texts fills that slot, if one follows.
struct Step {
    literal: Range<usize>,
    list: Option<usize>,
    /// The slot's column, if it has one.
    column: Option<u32>,
}

impl Patterns {
    /// The texts at `picks`, which must be ascending if the templates refer to columns. With `only`,
    /// the other slots may be left as a zero byte each, which is far quicker.
    pub fn texts(
        &self,
        picks: &[u32],
        only: Option<&Mask>,
        columns: &dyn Columns,
    ) -> Result<Strings> {
        self.marked_texts(picks, only, columns, |_| {})
    }

    /// As [`texts`](Self::texts), and tells `mark` where in its text each column lies, and with
    /// `None` that a text has ended.
    pub fn marked_texts(
        &self,
        picks: &[u32],
        only: Option<&Mask>,
        columns: &dyn Columns,
        mut mark: impl FnMut(Option<(u32, Range<usize>)>),
    ) -> Result<Strings> {
        let ids = self.ids.at(picks)?;
        let picked = Grouped::new(&ids, self.ranks_at(picks, &ids)?, self.template_count());

        // Spell each slot's texts in one go, which is far quicker than text by text.
        let mut lists: Vec<Strings> = Vec::new();
        // A column's list has a text for every row that has it, so it is wanted everywhere or nowhere.
        let wanted_columns: Option<HashSet<u32>> =
            only.map(|only| only.iter().filter_map(|slot| self.slots[slot].column()).collect());
        let is_left_out = |slot: usize| match self.slots[slot] {
            Slot::Variable(_) => only.is_some_and(|only| !only.get(slot)),
            Slot::Column(column) => {
                wanted_columns.as_ref().is_some_and(|wanted| !wanted.contains(&column))
            }
        };
        let mut column_lists: Vec<Option<usize>> = Vec::new();
        let mut steps = Vec::new();
        let mut plans = vec![0..0; self.template_count()];
        let mut literal_bytes = 0;
        for (template, plan) in plans.iter_mut().enumerate() {
            let ranks = picked.of(template);
            if ranks.is_empty() {
                continue;
            }
            let first_step = steps.len();
            let mut slots = self.slot_range(template);
            let mut literal_start = None;
            for literal in self.literals(template)? {
                let slot = slots.next();
                let literal = *literal_start.get_or_insert(literal.start)..literal.end;
                if slot.is_some_and(is_left_out) {
                    continue;
                }
                literal_start = None;
                literal_bytes += literal.len() * ranks.len();
                let list = match slot.map(|slot| &self.slots[slot]) {
                    None => None,
                    Some(&Slot::Variable(index)) => {
                        lists.push(self.variable(index as usize)?.texts(ranks)?);
                        Some(lists.len() - 1)
                    }
                    // Asking for the alphabet first also checks that the column exists.
                    Some(&Slot::Column(column)) if columns.alphabet(column as usize)?.0 == 0 => {
                        None
                    }
                    Some(&Slot::Column(column)) => {
                        column_lists.resize(column_lists.len().max(column as usize + 1), None);
                        Some(*column_lists[column as usize].get_or_insert_with(|| {
                            lists.push(Strings::new());
                            lists.len() - 1
                        }))
                    }
                };
                let column = slot.and_then(|slot| self.slots[slot].column());
                steps.push(Step { literal, list, column });
            }
            *plan = first_step..steps.len();
        }
        for (column, list) in column_lists.iter().enumerate() {
            if let Some(list) = *list {
                lists[list] = columns.texts(column, picks)?;
            }
        }

        let bytes = literal_bytes + lists.iter().map(Strings::byte_len).sum::<usize>();
        let mut texts = Strings::with_capacity(picks.len(), bytes + LITERAL_BYTES);
        let mut lists: Vec<_> =
            lists.iter().map(|list| (&list.bytes[..], list.ends.iter(), 0)).collect();
        let template_text = &self.text[..];
        let has_long_literals = steps.iter().any(|step| step.literal.len() > SHORT_BYTES);
        for &id in &ids {
            texts.push_with(|text| {
                let text_start = text.len();
                for step in &steps[plans[id as usize].clone()] {
                    match has_long_literals {
                        true => append_within::<LITERAL_BYTES>(
                            text,
                            template_text,
                            step.literal.clone(),
                        ),
                        false => append(text, template_text, step.literal.clone()),
                    }
                    let slot_start = text.len();
                    if let Some((bytes, ends, start)) = step.list.map(|list| &mut lists[list])
                        && let Some(&end) = ends.next()
                    {
                        append(text, bytes, std::mem::replace(start, end)..end);
                    }
                    if let Some(column) = step.column {
                        mark(Some((column, slot_start - text_start..text.len() - text_start)));
                    }
                }
                mark(None);
            });
        }
        Ok(texts)
    }
}

/// A number for each of some texts, grouped by their templates.
pub(super) struct Grouped {
    numbers: Vec<u32>,
    ends: Vec<usize>,
}

impl Grouped {
    pub fn new(ids: &[u32], numbers: impl IntoIterator<Item = u32>, templates: usize) -> Self {
        let mut cursors = vec![0; templates];
        ids.iter().for_each(|&id| cursors[id as usize] += 1);
        let mut total = 0;
        for cursor in &mut cursors {
            total += std::mem::replace(cursor, total);
        }
        let mut grouped = vec![0; ids.len()];
        for (&id, number) in ids.iter().zip(numbers) {
            let cursor = &mut cursors[id as usize];
            grouped[*cursor] = number;
            *cursor += 1;
        }
        Self { numbers: grouped, ends: cursors }
    }

    pub fn of(&self, template: usize) -> &[u32] {
        let start = template.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.numbers[start..self.ends[template]]
    }
}
