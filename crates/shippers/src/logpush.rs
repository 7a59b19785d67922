//! Cloudflare's Logpush. Its batches are plain log text, so only its test upload needs telling apart.

use crate::answer::Answer;
use crate::json::Cursor;

/// A longer body is no test.
pub const MAX_TEST_BYTES: usize = 128;

/// Whether this whole body is what Logpush sends to try a destination.
pub fn is_test(body: &[u8]) -> bool {
    let mut json = Cursor::new(body);
    let is_test = |content: &[u8]| matches!(content, br#""test""# | br#""tests""#);
    body.len() <= MAX_TEST_BYTES
        && matches!(json.pick(["content"]), Ok([Some(content)]) if is_test(content.0))
        && json.end().is_ok()
}

/// The reply to a batch that is stored, and to a test.
pub fn success() -> Answer {
    Answer::json(200, "{}")
}
