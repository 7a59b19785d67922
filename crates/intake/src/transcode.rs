//! UTF-16 to UTF-8, where a byte order mark asks for it. Any other bytes pass as they are.

use std::borrow::Cow;

use encoding_rs::{Decoder, Encoding};

/// The length of UTF-16's mark.
const MARK_BYTES: usize = 2;

/// Transcodes one stream.
#[derive(Default)]
pub struct Transcoder {
    /// Its first byte, while there has been only one.
    start: Vec<u8>,
    has_started: bool,
    decoder: Option<Decoder>,
}

impl Transcoder {
    /// The text of the next piece.
    pub fn push<'a>(&mut self, piece: &'a [u8], is_last: bool) -> Cow<'a, [u8]> {
        let mut piece = Cow::Borrowed(piece);
        if !self.has_started {
            self.start.extend_from_slice(&piece);
            if self.start.len() < MARK_BYTES && !is_last {
                return Cow::default();
            }
            let marked = Encoding::for_bom(&self.start).filter(|&(_, length)| length == MARK_BYTES);
            self.decoder = marked.map(|(encoding, _)| encoding.new_decoder_with_bom_removal());
            (self.has_started, piece) = (true, std::mem::take(&mut self.start).into());
        }
        let Some(decoder) = &mut self.decoder else { return piece };
        let mut text =
            String::with_capacity(decoder.max_utf8_buffer_length(piece.len()).unwrap_or_default());
        let _ = decoder.decode_to_string(&piece, &mut text, is_last);
        text.into_bytes().into()
    }
}
