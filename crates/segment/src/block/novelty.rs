//! Estimates how much of a block's text does not repeat.
//!
//! Text that repeats nothing, such as base64, takes several times the memory of ordinary logs to
//! encode, and as much again to store. A block of it has to end early.

/// A window is sampled as this many overlapping grams.
const WINDOW_GRAMS: usize = 64;
const WINDOW_BYTES: usize = WINDOW_GRAMS + 7;
/// Prime, so that lines of one length are not always sampled at the same place.
const STRIDE_BYTES: usize = 4093;
const GRAM_BYTES: usize = 6;
const SLOT_BITS: u32 = 12;
/// A block ends once text that does not repeat reaches this share of its limit. Ordinary logs,
/// random ids and all, fill it first.
const MAX_NOVEL_PERCENT: usize = 32;

/// Watches the events that go into a block.
pub struct Novelty {
    /// The last gram seen with each hash.
    recent: Vec<u64>,
    bytes_to_next_window: usize,
    misses: usize,
}

impl Default for Novelty {
    fn default() -> Self {
        Self::new()
    }
}

impl Novelty {
    /// One that has seen nothing.
    pub fn new() -> Self {
        Self { recent: vec![0; 1 << SLOT_BITS], bytes_to_next_window: 0, misses: 0 }
    }

    /// Samples an event.
    pub fn add(&mut self, raw: &[u8]) {
        let mut start = self.bytes_to_next_window;
        while start < raw.len() {
            // A window that would run past the event's end is moved back, so that it counts in full.
            let end = (start + WINDOW_BYTES).min(raw.len());
            let (recent, mut misses) = (&mut self.recent[..1 << SLOT_BITS], 0);
            for word in raw[end.saturating_sub(WINDOW_BYTES)..end].windows(8) {
                let gram = u64::from_le_bytes(word.as_chunks().0[0]) << (64 - 8 * GRAM_BYTES);
                let slot = (gram >> 16).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS);
                misses += usize::from(std::mem::replace(&mut recent[slot as usize], gram) != gram);
            }
            self.misses += misses;
            start += STRIDE_BYTES;
        }
        self.bytes_to_next_window = start - raw.len();
    }

    /// Whether so much that was added since the last [`reset`](Self::reset) was new that a block of
    /// at most `block_bytes` should end.
    pub fn is_too_much(&self, block_bytes: usize) -> bool {
        self.misses * STRIDE_BYTES / WINDOW_GRAMS >= block_bytes / 100 * MAX_NOVEL_PERCENT
    }

    /// Starts the count for another block.
    pub fn reset(&mut self) {
        self.misses = 0;
    }
}
