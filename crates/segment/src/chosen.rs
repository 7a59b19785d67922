//! Tests codes against a set of them, 64 at a time.

use wide::{u8x16, u32x8};

use crate::Mask;
use crate::word::pack;

/// A set of codes, in the form that is quickest to test.
pub(crate) enum Chosen {
    One(u32),
    /// A bit for each of 256 codes, in two vectors that SIMD looks bytes up in.
    Small([u8x16; 2]),
    /// A flag for each code, up to a power of two.
    Table(Vec<u8>),
}

impl Chosen {
    /// `codes` must not be empty.
    pub fn of(codes: &Mask) -> Self {
        match (codes.iter().next(), codes.iter().next_back()) {
            (Some(first), Some(last)) if first == last => Self::One(first as u32),
            (_, Some(..255)) => {
                let mut bytes = [[0; 16]; 2];
                codes.iter().for_each(|code| bytes[code / 128][code / 8 % 16] |= 1 << (code % 8));
                Self::Small(bytes.map(u8x16::from_array))
            }
            _ => {
                let mut table = vec![0; codes.len().next_power_of_two()];
                codes.iter().for_each(|code| table[code] = 1);
                Self::Table(table)
            }
        }
    }

    /// A bit for each of `codes` that is in the set.
    #[inline]
    pub fn word(&self, codes: &[u32; 64]) -> u64 {
        match self {
            Self::One(only) => (0..).zip(codes.as_chunks().0).fold(0, |word, (index, &eight)| {
                let equal = u32x8::from_array(eight).simd_eq(u32x8::splat(*only));
                word | u64::from(equal.to_bitmask()) << (8 * index)
            }),
            Self::Small([low, high]) => {
                let (mut places, mut shifts) = ([0; 64], [0; 64]);
                for at in 0..64 {
                    let code = codes[at].min(255) as u8;
                    (places[at], shifts[at]) = (code / 8, code % 8);
                }
                let bits = u8x16::from_array(std::array::from_fn(|at| 1 << (at % 8)));
                (0..4).fold(0, |word, index| {
                    let [places, shifts] =
                        [&places, &shifts].map(|all| u8x16::from_array(all.as_chunks().0[index]));
                    let bytes = low.shuffle_zeroing(places)
                        | high.shuffle_zeroing(places - u8x16::splat(16));
                    let absent = (bytes & bits.shuffle(shifts)).simd_eq(u8x16::splat(0));
                    word | u64::from(!absent.to_bitmask() as u16) << (16 * index)
                })
            }
            Self::Table(table) => {
                let Some(last) = table.len().checked_sub(1) else { return 0 };
                pack(codes.iter().map(|&code| table[code as usize & last] != 0))
            }
        }
    }
}
