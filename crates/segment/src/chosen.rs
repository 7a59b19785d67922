//! Tests codes against a set of them, 64 at a time.

use wide::u32x8;

use crate::Mask;
use crate::mask::pack_flags;

/// Up to this many codes are compared with, which SIMD does for several values at once.
const FEW: usize = 4;

/// A set of codes, in the form that is quickest to test.
pub(crate) enum Chosen {
    One(u32),
    /// Some may repeat.
    Few([u32; FEW]),
    /// A flag for each code, and a last that is clear.
    Table(Vec<u8>),
}

impl Chosen {
    /// `codes` must not be empty.
    pub fn of(codes: &Mask) -> Self {
        let first: Vec<u32> = codes.iter().take(FEW + 1).map(|code| code as u32).collect();
        match first.len() {
            1 => Self::One(first[0]),
            len @ 2..=FEW => Self::Few(std::array::from_fn(|at| first[at % len])),
            _ => {
                let mut table = vec![0; codes.len() + 1];
                codes.iter().for_each(|code| table[code] = 1);
                Self::Table(table)
            }
        }
    }

    /// A bit for each of `codes` that is in the set.
    #[inline]
    pub fn word(&self, codes: &[u32; 64]) -> u64 {
        match self {
            Self::One(only) => bits(codes, |codes| codes.simd_eq(u32x8::splat(*only))),
            Self::Few(few) => bits(codes, |codes| {
                let [a, b, c, d] = few.map(|one| codes.simd_eq(u32x8::splat(one)));
                a | b | c | d
            }),
            Self::Table(table) => {
                let Some(last) = table.len().checked_sub(1) else { return 0 };
                pack_flags(&std::array::from_fn(|at| table[last.min(codes[at] as usize)]))
            }
        }
    }
}

#[inline(always)]
fn bits(codes: &[u32; 64], test: impl Fn(u32x8) -> u32x8) -> u64 {
    codes.as_chunks().0.iter().enumerate().fold(0, |word, (index, &eight)| {
        word | u64::from(test(u32x8::from_array(eight)).to_bitmask()) << (8 * index)
    })
}
