//! From the order in which a block's events arrived to the order of its rows.

use std::borrow::Cow;

use crate::Mask;
use crate::number::gather;
use crate::stream::distinct::Distinct;

pub(super) struct Order {
    /// The event of each row.
    pub events: Vec<u32>,
    /// The row of each event, unless they arrived in order.
    rows: Option<Vec<u32>>,
}

impl Order {
    pub fn by<K: Ord>(count: usize, key: impl Fn(u32) -> K) -> Self {
        let mut events: Vec<u32> = (0..count as u32).collect();
        if events.is_sorted_by_key(|&event| key(event)) {
            return Self { events, rows: None };
        }
        events.sort_by_key(|&event| key(event));
        let mut rows = vec![0; count];
        (0..).zip(&events).for_each(|(row, &event)| rows[event as usize] = row);
        Self { events, rows: Some(rows) }
    }

    /// Puts in row order a list that has a text for each of `events`. Gives the `times` of its rows.
    pub fn arrange<'a>(
        &self,
        list: &mut Distinct,
        events: &Mask,
        times: &'a [i64],
    ) -> Cow<'a, [i64]> {
        let mut present = Cow::Borrowed(events);
        if let Some(rows) = self.rows.as_ref().filter(|_| list.entries.len() > 1) {
            let mut picks = Cow::Borrowed(&self.events);
            if !events.is_all() {
                let mut own = Mask::none(times.len());
                events.iter().for_each(|event| own.set(rows[event] as usize));
                let ranks = events.ranks();
                let rank = |event| ranks.before(events, event);
                picks = Cow::Owned(own.pick(&self.events).into_iter().map(rank).collect());
                present = Cow::Owned(own);
            }
            list.codes = gather(&list.codes, &picks);
            list.renumber();
        }
        if present.is_all() { times.into() } else { present.pick(times).into() }
    }
}
