//! A run: whole events, copied aside for another thread, that make about one block.

use std::sync::Arc;

use kerf_intake::{Frame, Framing, Parser, Stream, Tag};
use kerf_segment::BLOCK_ROWS;

/// What a block holds depends on its fields, which are not known yet. So about one byte in this
/// many is parsed ahead, as a sample.
const SAMPLE_ONE_IN: usize = 64;
/// A run stops short of a full block, or a low estimate would leave a sliver of a second one.
const FILL_PERCENT: u64 = 94;

pub struct Run {
    bytes: Vec<u8>,
    /// Each event's length in `bytes`, and how it was framed.
    events: Vec<(usize, Framing)>,
    /// Each stream, and how many events in a row came from it.
    streams: Vec<(Arc<Stream>, usize)>,
    tags: Arc<[Tag]>,
    sample: Parser,
    /// What the first event took. It pays for the field names, so it does not stand for the rest.
    first_held_bytes: usize,
    /// The size of the other events in the sample.
    sampled_bytes: usize,
}

impl Run {
    pub fn new(tags: Arc<[Tag]>) -> Self {
        Self {
            bytes: Vec::new(),
            events: Vec::new(),
            streams: Vec::new(),
            sample: Parser::new(0, tags.clone()),
            first_held_bytes: 0,
            sampled_bytes: 0,
            tags,
        }
    }

    pub fn push(&mut self, frame: &Frame) {
        if self.sampled_bytes <= self.bytes.len() / SAMPLE_ONE_IN {
            self.sample.push(frame, None);
            if self.events.is_empty() {
                self.first_held_bytes = self.sample.held_bytes();
            } else {
                self.sampled_bytes += frame.raw.len();
            }
        }
        self.bytes.extend_from_slice(frame.raw);
        self.events.push((frame.raw.len(), frame.framing.clone()));
        match self.streams.last_mut() {
            Some((last, count)) if Arc::ptr_eq(last, frame.stream) => *count += 1,
            _ => self.streams.push((frame.stream.clone(), 1)),
        }
    }

    /// Whether the events, once parsed, will nearly fill a block of `block_bytes`.
    pub fn fills_block(&self, block_bytes: usize) -> bool {
        let sample_held_bytes =
            self.sample.held_bytes().saturating_sub(self.first_held_bytes) as u64;
        let estimate = self.first_held_bytes as u64
            + self.bytes.len() as u64 * sample_held_bytes / self.sampled_bytes.max(1) as u64;
        self.events.len() >= BLOCK_ROWS || estimate >= block_bytes as u64 / 100 * FILL_PERCENT
    }

    /// Hands out the events in order, and leaves the run empty.
    pub fn drain(&mut self, mut take: impl FnMut(&Frame)) {
        let mut rest = self.bytes.as_slice();
        let mut events = self.events.drain(..);
        for (stream, count) in self.streams.drain(..) {
            for (length, framing) in events.by_ref().take(count) {
                let raw;
                (raw, rest) = rest.split_at(length);
                take(&Frame { raw, framing, stream: &stream });
            }
        }
        self.bytes.clear();
        self.sample = Parser::new(0, self.tags.clone());
        self.sampled_bytes = 0;
    }
}
