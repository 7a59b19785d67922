//! Joins the pieces into which a container runtime has cut a long line.

use crate::formats::container::Wrapped;
use crate::span::Span;

/// A line of which some pieces have come. It keeps the first one's time.
pub struct Joining {
    /// The first piece's line up to its text, and then every text so far.
    bytes: Vec<u8>,
    /// What follows the text in the first piece's line.
    suffix: Vec<u8>,
    /// Where CRI's flag is.
    flag: Option<usize>,
    /// How many parts of it have been emitted.
    pub parts: u64,
    /// Where in the stream its last piece was.
    pub position: u64,
}

impl Joining {
    /// Starts with the wrapping of `line`, and no text.
    pub fn new(line: &[u8], piece: &Wrapped, parts: u64) -> Self {
        let mut bytes = line[..piece.text.start].to_vec();
        let (mut suffix, mut flag) = (Vec::new(), None);
        if piece.is_docker {
            suffix.extend(&line[Self::spelled(line, piece).end..]);
        } else {
            bytes.extend((!bytes.ends_with(b" ")).then_some(b' '));
            flag = Some(piece.stream.end + 1);
        }
        Self { bytes, suffix, flag, parts, position: 0 }
    }

    /// A piece's text, with the line end that Docker keeps in it.
    fn spelled(line: &[u8], piece: &Wrapped) -> Span {
        piece
            .is_docker
            .then(|| Span::quoted(line, piece.text.start))
            .flatten()
            .unwrap_or(piece.text)
    }

    /// Adds a piece, unless that would make it longer than `limit_bytes`.
    pub fn add(&mut self, line: &[u8], piece: &Wrapped, limit_bytes: usize) -> bool {
        let text = Self::spelled(line, piece).of(line);
        if self.bytes.len() + text.len() + self.suffix.len() > limit_bytes {
            return false;
        }
        self.bytes.extend(text);
        if let Some(flag) = self.flag {
            self.bytes[flag] = if piece.is_partial { b'P' } else { b'F' };
        }
        true
    }

    /// The line as the runtime would have written it in one piece.
    pub fn into_line(mut self) -> Vec<u8> {
        self.bytes.append(&mut self.suffix);
        self.bytes
    }
}
