//! The bits of one 64-bit word.

#[cfg(all(target_arch = "x86_64", target_feature = "bmi2"))]
pub(crate) use safe_arch::{population_deposit_u64 as deposit, population_extract_u64 as extract};
use wide::u8x64;

/// Puts the low `bits` at the set `places`, in order.
#[cfg(not(all(target_arch = "x86_64", target_feature = "bmi2")))]
#[inline]
pub(crate) fn deposit(bits: u64, mut places: u64) -> u64 {
    let all = low_bits(places.count_ones() as usize);
    let (mut bits, mut kept) = (bits & all, 0);
    if bits == all {
        return places;
    }
    while bits != 0 {
        kept |= places & places.wrapping_neg() & (bits & 1).wrapping_neg();
        (places, bits) = (places & (places - 1), bits >> 1);
    }
    kept
}

/// The inverse of [`deposit`].
#[cfg(not(all(target_arch = "x86_64", target_feature = "bmi2")))]
#[inline]
pub(crate) fn extract(bits: u64, places: u64) -> u64 {
    if places & !bits == 0 {
        return low_bits(places.count_ones() as usize);
    }
    Bits(bits & places).fold(0, |low, bit| low | 1 << (places & low_bits(bit)).count_ones())
}

/// Writes something for each set bit, and up to seven more, which spares a branch that could not be predicted.
#[inline(always)]
pub(crate) fn write_each<T>(mut word: u64, out: &mut [T], make: impl Fn(usize) -> T) {
    for eight in out[..word.count_ones().next_multiple_of(8) as usize].as_chunks_mut::<8>().0 {
        for place in eight {
            *place = make(word.trailing_zeros() as usize % 64);
            word &= word.wrapping_sub(1);
        }
    }
}

/// A bit for each of up to 64 answers. Tests that do not branch compile to SIMD.
#[inline(always)]
pub(crate) fn pack(answers: impl Iterator<Item = bool>) -> u64 {
    let mut flags = [0; 64];
    flags.iter_mut().zip(answers).for_each(|(flag, answer)| *flag = u8::from(answer));
    pack_flags(&flags)
}

/// A bit for each of 64 bytes that is not zero.
#[inline(always)]
pub(crate) fn pack_flags(flags: &[u8; 64]) -> u64 {
    !u8x64::from_array(*flags).simd_eq(u8x64::splat(0)).to_bitmask()
}

#[inline]
pub(crate) fn low_bits(count: usize) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

/// The positions of a word's set bits.
pub(crate) struct Bits(pub u64);

impl Iterator for Bits {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        (self.0 != 0).then(|| {
            let bit = self.0.trailing_zeros() as usize;
            self.0 &= self.0 - 1;
            bit
        })
    }
}

impl DoubleEndedIterator for Bits {
    fn next_back(&mut self) -> Option<usize> {
        let bit = self.0.checked_ilog2()?;
        self.0 ^= 1 << bit;
        Some(bit as usize)
    }
}
