use serde::{Deserialize, Serialize};

use crate::needle::has_odd_letter;

/// Which classes of byte occur in some texts. A text that lacks one of a needle's classes cannot hold it.
///
/// Bits 0 to 25 are the ASCII letters, in either case.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Alphabet(pub u32);

const DIGIT: u32 = 1 << 26;
const SPACE: u32 = 1 << 27;
/// `"` and `\`, so that the commonest JSON escapes disturb no other class.
const QUOTING: u32 = 1 << 28;
const NON_ASCII: u32 = 1 << 29;
const OTHER: u32 = 1 << 30;
/// Not a class: a text holds a letter outside ASCII that folds to one inside.
const ODD_LETTER: u32 = 1 << 31;

const CLASSES: [u32; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match (byte as u8).to_ascii_lowercase() {
            letter @ b'a'..=b'z' => 1 << (letter - b'a'),
            b'0'..=b'9' => DIGIT,
            b' ' => SPACE,
            b'"' | b'\\' => QUOTING,
            0x80.. => NON_ASCII,
            _ => OTHER,
        };
        byte += 1;
    }
    classes
};

impl Alphabet {
    pub fn of(text: &[u8]) -> Self {
        let classes = text.iter().fold(0, |classes, &byte| classes | CLASSES[usize::from(byte)]);
        let odd = classes & NON_ASCII != 0 && has_odd_letter(text);
        Self(if odd { classes | ODD_LETTER } else { classes })
    }

    /// The number of the bit for `byte`.
    pub fn class_of(byte: u8) -> usize {
        CLASSES[usize::from(byte)].trailing_zeros() as usize
    }

    pub fn covers(self, other: Self) -> bool {
        other.0 & !self.0 & !ODD_LETTER == 0
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn has_odd_letter(self) -> bool {
        self.0 & ODD_LETTER != 0
    }
}

impl std::ops::BitOr for Alphabet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl std::iter::Sum for Alphabet {
    fn sum<I: Iterator<Item = Self>>(alphabets: I) -> Self {
        alphabets.fold(Self::default(), |all, one| all | one)
    }
}
