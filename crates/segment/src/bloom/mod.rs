//! Bloom filters, one for each block, cut into [`PAGES`] pages by the top byte of a hash.
//!
//! A segment stores page 0 of every block, then page 1 of every block, and so on, so testing one
//! hash against all its blocks is one small read. Pages are checksummed in groups, which are one
//! page wide unless the segment is tiny.

pub(crate) mod build;
mod grams;
pub(crate) mod sieve;

use std::ops::Range;

use bloomfilter::Bloom;
use serde::{Deserialize, Serialize};

use crate::chunk::{CHECKSUM_BYTES, checksum};
use crate::error::{Error, Result};

const PAGES: usize = 256;
const MIN_GROUP_BYTES: u64 = 128;
/// The halves must differ, or the library's two hashes are one and false positives soar.
const SEED: &[u8; 32] = b"kerf bloom first|and its second.";

fn page_of(hash: u32) -> usize {
    (hash >> 24) as usize
}

/// An empty page. From a byte for each hash the library derives six probes, whatever the size. The item
/// is `u64` because a slice would be hashed with a length whose width differs between targets.
fn empty_page(bytes: usize) -> Bloom<u64> {
    Bloom::new_with_seed(bytes, bytes, SEED).expect("the library fails only for want of randomness")
}

/// A page with these bits. The library's header is the same for all pages, so it is not stored.
fn page_with(bits: &[u8]) -> Bloom<u64> {
    let mut serialised = empty_page(bits.len()).into_bytes();
    let header_len = serialised.len() - bits.len();
    serialised[header_len..].copy_from_slice(bits);
    Bloom::from_bytes(serialised).expect("the header is the library's own")
}

/// Where a segment's filters are. It is in the catalog, so that they can be read before the footer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FilterLayout {
    start: u64,
    /// The size of a page, for each block.
    page_bytes: Vec<u32>,
}

impl FilterLayout {
    /// Appends `filters`, each of them a block's pages end to end.
    pub(crate) fn write(filters: &[&[u8]], out: &mut Vec<u8>) -> Self {
        let page_bytes = filters.iter().map(|filter| (filter.len() / PAGES) as u32).collect();
        let layout = Self { start: out.len() as u64, page_bytes };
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

    pub(crate) fn blocks(&self) -> usize {
        self.page_bytes.len()
    }

    /// The size of one page of every block.
    fn row_bytes(&self) -> u64 {
        self.page_bytes.iter().map(|&bytes| u64::from(bytes)).sum()
    }

    fn group_pages(&self) -> usize {
        MIN_GROUP_BYTES.div_ceil(self.row_bytes().max(1)).next_power_of_two() as usize
    }

    /// The group that holds `page`, with its checksum.
    fn group_range(&self, page: usize) -> Range<u64> {
        let bytes = self.group_pages() as u64 * self.row_bytes() + CHECKSUM_BYTES as u64;
        let start = self.start.saturating_add((page / self.group_pages()) as u64 * bytes);
        start..start.saturating_add(bytes)
    }

    /// Checks the group that holds `page`, and gives that page for each block.
    fn pages<'a>(&self, page: usize, pieces: &'a crate::Pieces) -> Result<Vec<&'a [u8]>> {
        let group = pieces.get(self.group_range(page))?;
        let (mut bits, sum) = group.split_at(group.len() - CHECKSUM_BYTES);
        if sum != checksum(bits) || self.page_bytes.contains(&0) {
            return Err(Error::Damaged("a page of its bloom filters failed its checksum"));
        }
        bits = &bits[page % self.group_pages() * self.row_bytes() as usize..];
        Ok(self.page_bytes.iter().filter_map(|&bytes| bits.split_off(..bytes as usize)).collect())
    }

    pub(crate) fn verify(&self, pieces: &crate::Pieces) -> Result<()> {
        (0..PAGES)
            .step_by(self.group_pages())
            .try_for_each(|page| self.pages(page, pieces).map(|_| ()))
    }
}
