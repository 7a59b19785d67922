//! UTF-16 to UTF-8, where a byte order mark asks for it. Any other bytes pass as they are.
//!
//! It uses `encoding_rs::mem`, because a `Decoder` links the tables of every encoding: a tenth of the browser's download.

use std::borrow::Cow;

/// Reads a unit of UTF-16 in one byte order.
type Unit = fn([u8; 2]) -> u16;

/// UTF-16 as UTF-8, with U+FFFD for what is malformed.
pub fn from_utf16(bytes: &[u8], unit: impl Fn([u8; 2]) -> u16) -> Vec<u8> {
    let (pairs, odd) = bytes.as_chunks();
    let units: Vec<u16> =
        pairs.iter().copied().map(unit).chain(odd.first().map(|_| 0xfffd)).collect();
    let mut text = vec![0; 3 * units.len()];
    let length = encoding_rs::mem::convert_utf16_to_utf8(&units, &mut text);
    text.truncate(length);
    text
}

/// Transcodes one stream.
#[derive(Default)]
pub struct Transcoder {
    /// What the next piece must complete: the mark, or a character.
    held: Vec<u8>,
    has_started: bool,
    unit: Option<Unit>,
}

impl Transcoder {
    /// The text of the next piece.
    pub fn push<'a>(&mut self, piece: &'a [u8], is_last: bool) -> Cow<'a, [u8]> {
        if self.has_started && self.unit.is_none() {
            return piece.into();
        }
        self.held.extend_from_slice(piece);
        if !self.has_started {
            self.unit = match self.held[..] {
                [] | [_] if !is_last => return Cow::default(),
                [0xff, 0xfe, ..] => Some(u16::from_le_bytes),
                [0xfe, 0xff, ..] => Some(u16::from_be_bytes),
                _ => None,
            };
            self.held.drain(..if self.unit.is_some() { 2 } else { 0 });
            self.has_started = true;
        }
        let Some(unit) = self.unit else { return std::mem::take(&mut self.held).into() };
        let pairs = self.held.as_chunks().0;
        let awaits_partner =
            pairs.last().is_some_and(|&last| (0xd800..0xdc00).contains(&unit(last)));
        let whole =
            if is_last { self.held.len() } else { 2 * (pairs.len() - usize::from(awaits_partner)) };
        from_utf16(self.held.drain(..whole).as_slice(), unit).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_may_end_anywhere() {
        let text = "a😀é😀😀\n";
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(order).collect();
            for size in 1..8 {
                let mut transcoder = Transcoder::default();
                let mut out: Vec<u8> = bytes
                    .chunks(size)
                    .flat_map(|piece| transcoder.push(piece, false).into_owned())
                    .collect();
                out.extend_from_slice(&transcoder.push(&[], true));
                assert_eq!(out, text.as_bytes());
            }
        }
    }
}
