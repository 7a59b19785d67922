use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Mask;
use crate::arena::{Arena, condensed, stirred};

/// A list of byte strings in one buffer.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Strings {
    pub(crate) bytes: Vec<u8>,
    pub(crate) ends: Vec<usize>,
}

impl Strings {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// An empty list with room for this many strings and bytes.
    pub fn with_capacity(strings: usize, bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes + SHORT_BYTES), ends: Vec::with_capacity(strings) }
    }

    /// Appends a string.
    #[inline]
    pub fn push(&mut self, text: &[u8]) {
        self.push_with(|bytes| bytes.extend_from_slice(text));
    }

    /// Appends the string that `write` adds to the buffer.
    #[inline]
    pub fn push_with(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        write(&mut self.bytes);
        self.ends.push(self.bytes.len());
    }

    /// Appends one of the strings of `other`.
    #[inline]
    pub fn push_from(&mut self, other: &Self, index: usize) {
        self.push_with(|out| other.write(index, out));
    }

    /// Appends a part of `source`. A short one is quickest if [`SHORT_BYTES`] more follow it there.
    #[inline(always)]
    pub fn push_part(&mut self, source: &[u8], part: Range<usize>) {
        append(&mut self.bytes, source, part);
        self.ends.push(self.bytes.len());
    }

    /// Adds the string at `index` to `out`.
    #[inline(always)]
    pub fn write(&self, index: usize, out: &mut Vec<u8>) {
        append(out, &self.bytes, self.range(index));
    }

    /// Appends all the strings of `other`.
    pub fn push_all(&mut self, other: &Self) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(&other.bytes);
        self.ends.extend(other.ends.iter().map(|end| start + end));
    }

    /// The same strings with each byte changed.
    pub fn map_bytes(&self, change: impl Fn(&u8) -> u8) -> Self {
        Self { bytes: self.bytes.iter().map(change).collect(), ends: self.ends.clone() }
    }

    /// Whether every string is ASCII.
    pub fn is_ascii(&self) -> bool {
        self.bytes.is_ascii()
    }

    /// The number of strings.
    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there is no string.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The length of all the strings together.
    pub fn byte_len(&self) -> usize {
        self.bytes.len()
    }

    /// The string at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> &[u8] {
        &self.bytes[self.range(index)]
    }

    #[inline]
    pub(crate) fn range(&self, index: usize) -> Range<usize> {
        let start = if index == 0 { 0 } else { self.ends[index - 1] };
        start..self.ends[index]
    }

    /// The strings, in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[u8]> + ExactSizeIterator + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    /// A hash of each string, which is the same on every target.
    pub fn hashes(&self) -> Vec<u64> {
        let (arena, mut start) = (Arena(&self.bytes), 0);
        let hash = |&end: &usize| match &self.bytes[std::mem::replace(&mut start, end)..end] {
            long if long.len() > SHORT_BYTES => xxhash_rust::xxh3::xxh3_64(long),
            // XXH3's wide multiplications are calls in WASM.
            short => condensed(arena.words(short)).wrapping_add(short.len() as u64),
        };
        let mut hashes: Vec<u64> = self.ends.iter().map(hash).collect();
        for hash in &mut hashes {
            let stirred = stirred(stirred(*hash));
            *hash = stirred ^ stirred >> 32;
        }
        hashes
    }

    /// Keeps the first `count` strings.
    pub fn truncate(&mut self, count: usize) {
        self.ends.truncate(count);
        self.bytes.truncate(self.ends.last().copied().unwrap_or(0));
    }

    /// Removes every string and keeps the memory.
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    /// Which of the strings pass `test`.
    pub(crate) fn passing(&self, test: impl Fn(&[u8]) -> bool) -> Mask {
        Mask::from_fn(self.len(), |index| test(self.get(index)))
    }

    pub(crate) fn gather(&self, picks: &[u32]) -> Self {
        let mean_bytes = self.byte_len() / self.len().max(1);
        let mut picked = Self::with_capacity(picks.len(), picks.len() * mean_bytes.min(64));
        picks.iter().for_each(|&pick| picked.push_from(self, pick as usize));
        picked
    }
}

/// Texts up to this long are copied without a call.
pub const SHORT_BYTES: usize = 32;

/// Appends `source[range]`. A short text is copied at a fixed length and then cut back, which is a few
/// instructions where a general copy is a call, and in WASM a call out of the module.
#[inline(always)]
pub(crate) fn append(out: &mut Vec<u8>, source: &[u8], range: Range<usize>) {
    append_within::<SHORT_BYTES>(out, source, range);
}

/// As [`append`], where texts of up to `SHORT` bytes are usual.
#[inline(always)]
pub(crate) fn append_within<const SHORT: usize>(
    out: &mut Vec<u8>,
    source: &[u8],
    range: Range<usize>,
) {
    match source[range.start..].first_chunk::<SHORT>() {
        Some(chunk) if range.len() <= SHORT => {
            let len = out.len() + range.len();
            out.extend_from_slice(chunk);
            out.truncate(len);
        }
        _ => out.extend_from_slice(&source[range]),
    }
}

impl<T: AsRef<[u8]>> FromIterator<T> for Strings {
    fn from_iter<I: IntoIterator<Item = T>>(texts: I) -> Self {
        let mut strings = Self::new();
        texts.into_iter().for_each(|text| strings.push(text.as_ref()));
        strings
    }
}
