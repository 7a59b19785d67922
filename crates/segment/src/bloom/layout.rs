//! Where a segment's filters are: in the segment, or in a pack beside those of other segments.
//!
//! Either way page 0 of every block comes first, then page 1 of every block, and so on, so testing
//! one hash against all of them is one small read. A segment's pages are checksummed in *groups*,
//! which are one page wide unless its filters are tiny. A pack is cut into *parts* by page number.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::PAGES;
use crate::Pieces;
use crate::chunk::{CHECKSUM_BYTES, checksum};
use crate::error::{Error, Result};

const MIN_GROUP_BYTES: u64 = 128;

/// Bytes of filters to read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FilterRange {
    /// The part of the pack that has them. A segment is its own one part.
    pub part: usize,
    /// Their offsets in it.
    pub range: Range<u64>,
}

/// Where a segment's filters are. It is in the catalog, so that they can be read before the footer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FilterLayout {
    /// The offset of the first group in each part.
    pub(super) start: u64,
    /// From one group to the next.
    pub(super) stride: u64,
    /// The pages in a group, as a power of two.
    pub(super) group_shift: u8,
    /// The parts of the pack, as a power of two. `None` if the filters are in their segment.
    pub(super) part_shift: Option<u8>,
    /// The size of a page, for each block.
    pub(super) page_bytes: Vec<u32>,
}

/// The width of a group, for a segment whose blocks' pages come to `row_bytes`.
pub(super) fn group_shift(row_bytes: u64) -> u8 {
    MIN_GROUP_BYTES.div_ceil(row_bytes.max(1)).next_power_of_two().ilog2() as u8
}

impl FilterLayout {
    /// Appends `filters`, each of them a block's pages end to end.
    pub(crate) fn write(filters: &[&[u8]], out: &mut Vec<u8>) -> Self {
        let page_bytes = filters.iter().map(|filter| (filter.len() / PAGES) as u32).collect();
        let start = out.len() as u64;
        let mut layout = Self { start, stride: 0, group_shift: 0, part_shift: None, page_bytes };
        layout.group_shift = group_shift(layout.row_bytes());
        layout.stride = layout.group_bytes();
        for first_page in (0..PAGES).step_by(layout.group_pages()) {
            let start = out.len();
            for page in first_page..first_page + layout.group_pages() {
                for filter in filters {
                    out.extend_from_slice(
                        &filter[page * (filter.len() / PAGES)..][..filter.len() / PAGES],
                    );
                }
            }
            out.extend(checksum(&out[start..]));
        }
        layout
    }

    /// How many objects the pack has. `None` if the filters are in their segment.
    pub fn pack_parts(&self) -> Option<usize> {
        self.part_shift.map(|shift| 1 << shift.min(8))
    }

    /// The size of this segment's filters.
    pub fn stored_bytes(&self) -> u64 {
        self.group_bytes() * (PAGES / self.group_pages()) as u64
    }

    /// The size of the filters of all the segments that they are stored with, themselves included.
    pub fn pack_bytes(&self) -> u64 {
        self.stride.saturating_mul((PAGES / self.group_pages()) as u64)
    }

    /// Checks the checksums of all that one part holds of these filters.
    pub fn verify(&self, part: usize, pieces: &Pieces) -> Result<()> {
        (self.pages_of(part).step_by(self.group_pages()))
            .try_for_each(|page| self.row(page, pieces).map(|_| ()))
    }

    pub(crate) fn blocks(&self) -> usize {
        self.page_bytes.len()
    }

    /// The size of one page of every block.
    pub(super) fn row_bytes(&self) -> u64 {
        self.page_bytes.iter().map(|&bytes| u64::from(bytes)).sum()
    }

    pub(super) fn group_pages(&self) -> usize {
        1 << self.group_shift.min(8)
    }

    pub(super) fn group_bytes(&self) -> u64 {
        self.group_pages() as u64 * self.row_bytes() + CHECKSUM_BYTES as u64
    }

    pub(super) fn pages_of(&self, part: usize) -> Range<usize> {
        let pages = PAGES / self.pack_parts().unwrap_or(1);
        part * pages..(part + 1) * pages
    }

    /// The group that holds `page`, with its checksum.
    pub(super) fn group(&self, page: usize) -> FilterRange {
        let pages = self.pages_of(0).len();
        let before = (page % pages / self.group_pages()) as u64;
        let start = self.start.saturating_add(before.saturating_mul(self.stride));
        FilterRange { part: page / pages, range: start..start.saturating_add(self.group_bytes()) }
    }

    /// Checks the group that holds `page`, and gives that page of every block, end to end.
    pub(super) fn row<'a>(&self, page: usize, part: &'a Pieces) -> Result<&'a [u8]> {
        let group = part.get(self.group(page).range)?;
        let (bits, sum) = group.split_at(group.len() - CHECKSUM_BYTES);
        if sum != checksum(bits) || self.page_bytes.contains(&0) {
            return Err(Error::Damaged("a page of its bloom filters failed its checksum"));
        }
        let row_bytes = self.row_bytes() as usize;
        Ok(&bits[page % self.group_pages() * row_bytes..][..row_bytes])
    }

    /// Page `page` of each block.
    pub(super) fn pages<'a>(&self, page: usize, parts: &'a [Pieces]) -> Result<Vec<&'a [u8]>> {
        let mut row = self.row(page, parts.get(self.group(page).part).ok_or(Error::NotFetched)?)?;
        Ok(self.page_bytes.iter().filter_map(|&bytes| row.split_off(..bytes as usize)).collect())
    }
}
