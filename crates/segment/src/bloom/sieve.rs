//! Asks the filters which blocks could match.

use super::grams::{FieldHasher, each_gram, gram_hash};
use super::layout::{FilterLayout, FilterRange};
use super::{may_hold, page_of};
use crate::directory::is_derived;
use crate::error::Result;
use crate::needle::fold;
use crate::{Mask, Needle, Pieces};

/// Each gram that is tested is another read, and passes a block or two in a hundred by chance.
const MAX_GRAMS: usize = 6;
const MAX_GRAMS_WITH_DIGITS: usize = 4;

/// Something that every matching event holds.
#[derive(Debug, Clone)]
pub enum Probe {
    /// Nothing is known.
    Always,
    /// Each of these.
    All(Vec<Probe>),
    /// One of these.
    Any(Vec<Probe>),
    /// This text, in its bytes or in a field's value.
    Text(Needle),
    /// This field.
    Has(String),
    /// This field, with this value.
    Equals(String, Vec<u8>),
}

/// A [`Probe`] as hashes.
#[derive(Debug)]
pub struct Sieve(Test);

#[derive(Debug)]
enum Test {
    Hash(u32),
    All(Vec<Test>),
    Any(Vec<Test>),
}

impl Sieve {
    /// Hashes `probe`.
    pub fn new(probe: &Probe) -> Self {
        Self(Test::of(probe))
    }

    /// Whether the filters cannot help.
    pub fn always_passes(&self) -> bool {
        self.0.always_passes()
    }

    /// Checks the checksums of what [`may_match`](Self::may_match) reads of one part.
    pub fn verify(&self, layout: &FilterLayout, part: usize, pieces: &Pieces) -> Result<()> {
        let mut pages = self.pages().filter(|&page| layout.group(page).part == part);
        pages.try_for_each(|page| layout.row(page, pieces).map(|_| ()))
    }

    fn pages(&self) -> impl Iterator<Item = usize> {
        let mut pages = [false; super::PAGES];
        self.0.each_hash(&mut |hash| pages[page_of(hash)] = true);
        (0..pages.len()).filter(move |&page| pages[page])
    }

    /// What [`may_match`](Self::may_match) reads, in order. Empty if the filters cannot help.
    pub fn reads(&self, layout: &FilterLayout) -> Vec<FilterRange> {
        let mut groups: Vec<FilterRange> = self.pages().map(|page| layout.group(page)).collect();
        groups.dedup();
        groups
    }

    /// The blocks of a segment that could hold a match, given what has been read of each part.
    pub fn may_match(&self, layout: &FilterLayout, parts: &[Pieces]) -> Result<Mask> {
        self.0.narrow(Mask::all(layout.blocks()), layout, parts)
    }
}

impl Test {
    fn of(probe: &Probe) -> Self {
        let hashes = |hashes: [u32; 2]| Self::All(hashes.map(Self::Hash).into());
        match probe {
            Probe::All(probes) => Self::All(
                probes.iter().map(Self::of).filter(|test| !test.always_passes()).collect(),
            ),
            Probe::Any(probes) => {
                let tests: Vec<Self> = probes.iter().map(Self::of).collect();
                if tests.iter().any(Self::always_passes) {
                    Self::All(Vec::new())
                } else {
                    Self::Any(tests)
                }
            }
            Probe::Text(needle) => Self::grams(needle.bytes()),
            Probe::Equals(name, value) if name == "@rawstring" => Self::grams(value),
            Probe::Has(name) if !is_derived(name) => hashes(FieldHasher::new(name).name()),
            Probe::Equals(name, value) if !is_derived(name) => {
                FieldHasher::new(name).value(value).map_or_else(|| Self::grams(value), hashes)
            }
            Probe::Always | Probe::Has(_) | Probe::Equals(..) => Self::All(Vec::new()),
        }
    }

    fn grams(text: &[u8]) -> Self {
        // Grams with digits are the likeliest to be rare.
        let (mut with_digits, mut others) = (Vec::new(), Vec::new());
        // Part of a character could belong to a letter that the filter has folded.
        for chunk in text.utf8_chunks() {
            each_gram(&fold(chunk.valid().as_bytes()), |grams| {
                for gram in grams {
                    let has_digit = gram.to_le_bytes().iter().any(u8::is_ascii_digit);
                    if has_digit { &mut with_digits } else { &mut others }.push(gram);
                }
            });
        }
        if with_digits.len() >= MAX_GRAMS_WITH_DIGITS {
            // Any block with hex ids has most runs of their letters, so those are not worth a read.
            others.retain(|gram| {
                gram.to_le_bytes().iter().any(|byte| !matches!(byte, 0 | b'a'..=b'f'))
            });
        }
        let spread = |grams: Vec<u64>, most: usize| {
            let count = grams.len().min(most);
            (0..count).map(move |index| {
                Self::Hash(gram_hash(grams[(2 * index + 1) * grams.len() / (2 * count)]))
            })
        };
        let mut tests: Vec<Self> = spread(with_digits, MAX_GRAMS_WITH_DIGITS).collect();
        tests.extend(spread(others, MAX_GRAMS - tests.len()));
        Self::All(tests)
    }

    fn always_passes(&self) -> bool {
        matches!(self, Self::All(tests) if tests.is_empty())
    }

    fn each_hash(&self, each: &mut impl FnMut(u32)) {
        match self {
            Self::Hash(hash) => each(*hash),
            Self::All(tests) | Self::Any(tests) => {
                tests.iter().for_each(|test| test.each_hash(each))
            }
        }
    }

    fn narrow(&self, blocks: Mask, layout: &FilterLayout, pieces: &[Pieces]) -> Result<Mask> {
        if !blocks.any() {
            return Ok(blocks);
        }
        match self {
            Self::Hash(hash) => {
                let pages = layout.pages(page_of(*hash), pieces)?;
                Ok(Mask::from_fn(blocks.len(), |block| {
                    blocks.get(block) && may_hold(pages[block], *hash)
                }))
            }
            Self::All(tests) => {
                tests.iter().try_fold(blocks, |blocks, test| test.narrow(blocks, layout, pieces))
            }
            Self::Any(tests) => {
                let mut failing = blocks.clone();
                for test in tests {
                    failing.and_not(&test.narrow(failing.clone(), layout, pieces)?);
                }
                let mut passing = blocks;
                passing.and_not(&failing);
                Ok(passing)
            }
        }
    }
}
