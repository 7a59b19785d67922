//! Looking at eight bytes at a time, for what comes so soon that a call of `memchr` would cost more.

const ONES: u64 = u64::MAX / 255;
const TOPS: u64 = ONES << 7;

/// The top bit of each byte of `word` that is less than `bound`, which is at most 128.
#[inline(always)]
pub(super) fn below(word: u64, bound: u8) -> u64 {
    !(((word | TOPS) - ONES * u64::from(bound)) | word) & TOPS
}

/// The top bit of each byte of `word` that is `byte`.
#[inline(always)]
pub(super) fn equal(word: u64, byte: u8) -> u64 {
    below(word ^ (ONES * u64::from(byte)), 1)
}

/// Visits each place of `byte` in `text`, in order.
#[inline(always)]
pub(super) fn each_place(byte: u8, text: &[u8], mut visit: impl FnMut(usize)) {
    for (index, stretch) in text.chunks(64).enumerate() {
        let (words, tail) = stretch.as_chunks::<8>();
        let mut places = 0;
        for (at, word) in words.iter().enumerate() {
            // The product gathers the top bit of each byte in its top byte.
            let bits = equal(u64::from_le_bytes(*word), byte).wrapping_mul(0x0002_0408_1020_4081);
            places |= (bits >> 56) << (8 * at);
        }
        for (at, &own) in tail.iter().enumerate() {
            places |= u64::from(own == byte) << (8 * words.len() + at);
        }
        while places != 0 {
            visit(64 * index + places.trailing_zeros() as usize);
            places &= places - 1;
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_the_places_that_memchr_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        let bytes = [0, 1, b',', b'-', b',' | 0x80, 0x80, 0xFF];
        for length in 0..200 {
            let text: Vec<u8> = (0..length).map(|_| bytes[rng.usize(..bytes.len())]).collect();
            for byte in bytes {
                let mut places = Vec::new();
                super::each_place(byte, &text, |at| places.push(at));
                assert_eq!(places, memchr::memchr_iter(byte, &text).collect::<Vec<_>>());
            }
        }
    }
}
