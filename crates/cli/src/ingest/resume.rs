//! Knows a file by the text that has been taken of it, whatever it is called now and however it is compressed.

use std::collections::HashMap;
use std::ops::ControlFlow;

use kerf_engine::Mark;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::text::{Next, Text};
use crate::failure::Result;

/// How much of a file's start finds its marks.
const START_BYTES: usize = 256;

/// A repository's marks, by their start.
#[derive(Default)]
pub struct Marks(HashMap<u64, Vec<Mark>>);

/// How much of a file a repository has.
pub struct Known {
    pub mark: Mark,
    /// Nothing has been appended since.
    pub is_whole: bool,
}

impl Marks {
    pub fn add(&mut self, mark: Mark) {
        self.0.entry(mark.start).or_default().push(mark);
    }

    /// The longest mark that the file starts with.
    pub fn find(&self, text: &mut Text) -> Result<Option<Known>> {
        let mut candidates = self.candidates(text)?;
        if candidates.is_empty() {
            return Ok(None);
        }
        let (mut hasher, mut length, mut found) = (Xxh3Default::new(), 0, None);
        let cut = text.read(None, &mut |next| {
            let Next::Text(mut piece) = next else { return Ok(ControlFlow::Continue(())) };
            let end = length + piece.len() as u64;
            while let Some(mark) = candidates.pop_if(|mark| mark.bytes <= end) {
                hasher
                    .update(piece.split_off(..(mark.bytes - length) as usize).unwrap_or_default());
                length = mark.bytes;
                found = Some(mark).filter(|mark| mark.hash == hasher.digest128()).or(found);
            }
            hasher.update(piece);
            length = end;
            let has_more = found.is_none_or(|mark| mark.bytes < length);
            Ok(if candidates.is_empty() && has_more {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            })
        })?;
        Ok(found.map(|mark| Known { mark, is_whole: mark.bytes == length && cut.is_none() }))
    }

    /// The marks that have the file's start, longest first.
    fn candidates(&self, text: &mut Text) -> Result<Vec<Mark>> {
        let mut start = Vec::new();
        if !self.0.is_empty() {
            text.read(None, &mut |next| {
                if let Next::Text(piece) = next {
                    start.extend(piece.iter().take(START_BYTES - start.len()));
                }
                Ok(if start.len() == START_BYTES {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                })
            })?;
        }
        let with_start =
            (1..=start.len()).filter_map(|length| self.0.get(&xxh3_64(&start[..length])));
        let mut candidates: Vec<Mark> = with_start.flatten().copied().collect();
        candidates.sort_by_key(|mark| std::cmp::Reverse(mark.bytes));
        Ok(candidates)
    }
}

/// Makes the marks of a file as it is read.
pub struct Marker {
    is_forced: bool,
    last: Option<Mark>,
    start: Vec<u8>,
    hasher: Xxh3Default,
    hashed_bytes: u64,
    /// What has been read since, of which some events are still to come.
    unsettled: Vec<u8>,
}

impl Marker {
    /// One that goes on from `last`.
    pub fn new(last: Option<Mark>, is_forced: bool) -> Self {
        Self {
            is_forced,
            last,
            start: Vec::new(),
            hasher: Xxh3Default::new(),
            hashed_bytes: 0,
            unsettled: Vec::new(),
        }
    }

    /// Takes the next text. All events before `settled_bytes` are whole.
    pub fn push(&mut self, piece: &[u8], settled_bytes: u64) {
        self.start.extend(piece.iter().take(START_BYTES - self.start.len()));
        let settled = settled_bytes
            .saturating_sub(self.hashed_bytes)
            .min((self.unsettled.len() + piece.len()) as u64) as usize;
        let earlier = settled.min(self.unsettled.len());
        let (whole, rest) = piece.split_at(settled - earlier);
        self.hasher.update(&self.unsettled[..earlier]);
        self.hasher.update(whole);
        self.unsettled.drain(..earlier);
        self.unsettled.extend_from_slice(rest);
        self.hashed_bytes += settled as u64;
    }

    /// The mark of the events that are whole, unless the last one had them all.
    pub fn mark(&mut self) -> Option<Mark> {
        let (bytes, hash) = (self.hashed_bytes, self.hasher.digest128());
        if bytes <= self.last.map_or(0, |last| last.bytes) {
            return None;
        }
        let previous = if self.is_forced { Some(hash) } else { self.last.map(|last| last.hash) };
        let start = xxh3_64(&self.start[..bytes.min(START_BYTES as u64) as usize]);
        self.last = Some(Mark { start, bytes, hash, previous: previous.map(|hash| hash as u64) });
        self.last
    }
}
