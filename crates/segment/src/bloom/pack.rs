//! Filter packs: the filters of many segments, laid out so that a hash costs one read for all.

use std::ops::Range;

use super::PAGES;
use super::layout::{FilterLayout, FilterRange, group_shift};
use crate::chunk::{CHECKSUM_BYTES, checksum};
use crate::{Pieces, Result};

/// The plan of a pack. Its parts are written one at a time, so it need never be in memory whole.
#[derive(Debug)]
pub struct Pack {
    layouts: Vec<FilterLayout>,
}

impl Pack {
    /// Plans a pack of these filters, of which there must be some, in parts of about `part_bytes` at most.
    pub fn plan(filters: &[&FilterLayout], part_bytes: u64) -> Self {
        let row_bytes: u64 = filters.iter().map(|filter| filter.row_bytes()).sum();
        let group_shift = group_shift(row_bytes / filters.len() as u64);
        let parts = (row_bytes * PAGES as u64).div_ceil(part_bytes).next_power_of_two();
        let part_shift = Some(parts.min(PAGES as u64 >> group_shift).ilog2() as u8);
        let mut start = 0;
        let place = |&filter: &&FilterLayout| {
            let layout = FilterLayout { start, group_shift, part_shift, ..filter.clone() };
            start += layout.group_bytes();
            layout
        };
        let mut layouts: Vec<FilterLayout> = filters.iter().map(place).collect();
        layouts.iter_mut().for_each(|layout| layout.stride = start);
        Self { layouts }
    }

    /// Where each of the filters will be.
    pub fn layouts(&self) -> &[FilterLayout] {
        &self.layouts
    }

    /// A writer for each part, made when it is asked for.
    pub fn parts(&self) -> impl Iterator<Item = PackPart<'_>> {
        let first = &self.layouts[0];
        let parts = first.pack_parts().unwrap_or(1);
        (0..parts).map(move |part| PackPart {
            layouts: &self.layouts,
            pages: first.pages_of(part),
            bytes: vec![0; (first.pack_bytes() / parts as u64) as usize],
        })
    }
}

/// One part of a pack, being filled from where its filters were.
pub struct PackPart<'a> {
    layouts: &'a [FilterLayout],
    pages: Range<usize>,
    bytes: Vec<u8>,
}

impl PackPart<'_> {
    fn pages_in(&self, from: &FilterLayout, part: usize) -> Range<usize> {
        let theirs = from.pages_of(part);
        theirs.start.max(self.pages.start)..theirs.end.min(self.pages.end)
    }

    /// What this part takes of the filters at `from`.
    pub fn reads(&self, from: &FilterLayout) -> impl Iterator<Item = FilterRange> {
        (from.group(self.pages.start).part..=from.group(self.pages.end - 1).part).map(|part| {
            let pages = self.pages_in(from, part);
            let range = from.group(pages.start).range.start..from.group(pages.end - 1).range.end;
            FilterRange { part, range }
        })
    }

    /// Fills the plan's filter number `slot` from one of its [`reads`](Self::reads), in part `part`.
    pub fn copy(
        &mut self,
        slot: usize,
        from: &FilterLayout,
        part: usize,
        pieces: &Pieces,
    ) -> Result<()> {
        let to = &self.layouts[slot];
        for page in self.pages_in(from, part) {
            let row = from.row(page, pieces)?;
            let start = to.group(page).range.start as usize + page % to.group_pages() * row.len();
            self.bytes[start..][..row.len()].copy_from_slice(row);
        }
        Ok(())
    }

    /// The part's bytes.
    pub fn finish(mut self) -> Vec<u8> {
        for layout in self.layouts {
            for page in self.pages.clone().step_by(layout.group_pages()) {
                let Range { start, end } = layout.group(page).range;
                let group = &mut self.bytes[start as usize..end as usize];
                let (bits, sum) = group.split_at_mut(group.len() - CHECKSUM_BYTES);
                sum.copy_from_slice(&checksum(bits));
            }
        }
        self.bytes
    }
}
