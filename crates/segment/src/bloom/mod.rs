//! Bloom filters, one for each block, cut into [`PAGES`] pages by the top byte of a hash.

pub(crate) mod build;
mod grams;
pub(crate) mod layout;
pub(crate) mod pack;
pub(crate) mod sieve;

use bloomfilter::Bloom;

const PAGES: usize = 256;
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
