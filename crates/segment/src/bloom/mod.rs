//! Bloom filters, one for each block, cut into [`PAGES`] pages by the top byte of a hash.

pub(crate) mod build;
mod grams;
pub(crate) mod layout;
pub(crate) mod pack;
mod repeats;
pub(crate) mod sieve;

const PAGES: usize = 256;
/// Odd numbers whose bits are unrelated, one for each bit that a hash sets.
const SALTS: [u32; 6] =
    [0x85eb_ca6b, 0xc2b2_ae35, 0x27d4_eb2f, 0x1656_67b1, 0xcc9e_2d51, 0x1b87_3593];

fn page_of(hash: u32) -> usize {
    (hash >> 24) as usize
}

/// The bytes of a page that `hash` sets a bit in, and those bits.
#[inline]
fn probes(hash: u32, page_bytes: usize) -> [(usize, u8); SALTS.len()] {
    SALTS.map(|salt| {
        let mixed = hash.wrapping_mul(salt);
        let mixed = (mixed ^ mixed >> 15).wrapping_mul(0x9e37_79b1);
        let bit = (u64::from(mixed) * page_bytes as u64) >> 29;
        ((bit / 8) as usize, 1 << (bit % 8))
    })
}

fn may_hold(page: &[u8], hash: u32) -> bool {
    probes(hash, page.len()).into_iter().all(|(byte, bit)| page[byte] & bit != 0)
}
