use std::ops::Range;

use bytes::Bytes;

use crate::error::{Error, Result};

/// The parts of a segment that have been read.
#[derive(Debug, Clone, Default)]
pub struct Pieces(Vec<(u64, Bytes)>);

impl Pieces {
    /// All of an object.
    pub fn whole(object: Bytes) -> Self {
        Self(vec![(0, object)])
    }

    /// Adds the bytes that start at offset `start` of the segment.
    pub fn add(&mut self, start: u64, bytes: Bytes) {
        self.0.push((start, bytes));
    }

    /// Adds the pieces of `other`.
    pub fn extend(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
    }

    /// Whether one piece has all of `range`.
    pub fn holds(&self, range: Range<u64>) -> bool {
        self.find(range).is_ok()
    }

    /// The memory that the pieces keep alive.
    pub fn held_bytes(&self) -> u64 {
        self.0.iter().map(|(_, bytes)| bytes.len() as u64).sum()
    }

    fn find(&self, range: Range<u64>) -> Result<(&Bytes, Range<usize>)> {
        let holds = |(start, bytes): &&(u64, Bytes)| {
            *start <= range.start && range.end <= start + bytes.len() as u64
        };
        let (start, bytes) = self.0.iter().rfind(holds).ok_or(Error::NotFetched)?;
        Ok((bytes, (range.start - start) as usize..(range.end - start) as usize))
    }

    pub(crate) fn get(&self, range: Range<u64>) -> Result<&[u8]> {
        self.find(range).map(|(bytes, within)| &bytes[within])
    }

    /// The bytes of `range`, which one piece must hold. They share that piece's memory.
    pub fn slice(&self, range: Range<u64>) -> Result<Bytes> {
        if range.is_empty() {
            return Ok(Bytes::new());
        }
        self.find(range).map(|(bytes, within)| bytes.slice(within))
    }
}
