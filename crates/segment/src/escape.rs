//! JSON's backslash escapes. Values are stored as spelled and decoded when read.

use crate::Strings;

/// Appends the text that `spelled`, the inside of a JSON string, stands for.
///
/// Half a surrogate pair reads as U+FFFD. An unknown escape stays as it is.
pub fn unescape_json(spelled: &[u8], out: &mut Vec<u8>) {
    let mut copied = 0;
    for (at, len, character) in escapes(spelled) {
        out.extend_from_slice(&spelled[copied..at]);
        out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        copied = at + len;
    }
    out.extend_from_slice(&spelled[copied..]);
}

/// [`unescape_json`] of each text. Few have an escape, so those between them are copied together.
pub(crate) fn unescape_all(spelled: &Strings) -> Strings {
    let mut texts = Strings::with_capacity(spelled.len(), spelled.byte_len());
    let mut start = 0;
    loop {
        let (ends, rest) = (&spelled.ends[texts.len()..], &spelled.bytes[start..]);
        let escape = start + memchr::memchr(b'\\', rest).unwrap_or(rest.len());
        let plain = &ends[..ends.iter().take_while(|&&end| end <= escape).count()];
        let (plain_end, moved) = (plain.last().copied().unwrap_or(start), texts.byte_len());
        texts.ends.extend(plain.iter().map(|end| end - start + moved));
        texts.bytes.extend_from_slice(&spelled.bytes[start..plain_end]);
        let Some(&end) = ends.get(plain.len()) else { return texts };
        texts.push_with(|out| unescape_json(&spelled.bytes[plain_end..end], out));
        start = end;
    }
}

/// Each escape in `spelled`: where it starts, its length, and what it stands for.
pub fn escapes(spelled: &[u8]) -> impl Iterator<Item = (usize, usize, char)> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let at = from + memchr::memchr(b'\\', &spelled[from..])?;
        let (len, character) = match spelled.get(at + 1) {
            Some(&byte @ (b'"' | b'\\' | b'/')) => (2, char::from(byte)),
            Some(b'b') => (2, '\x08'),
            Some(b'f') => (2, '\x0c'),
            Some(b'n') => (2, '\n'),
            Some(b'r') => (2, '\r'),
            Some(b't') => (2, '\t'),
            _ => unicode_escape(&spelled[at..]).unwrap_or((1, '\\')),
        };
        from = at + len;
        Some((at, len, character))
    })
}

fn unicode_escape(text: &[u8]) -> Option<(usize, char)> {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits
            .iter()
            .try_fold(0u16, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
    };
    Some(match char::decode_utf16([unit(0)?].into_iter().chain(unit(6))).next()? {
        Ok(character) => (6 * character.len_utf16(), character),
        Err(_) => (6, char::REPLACEMENT_CHARACTER),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn decodes_pairs_and_keeps_what_it_does_not_know() {
        let mut text = Vec::new();
        super::unescape_json(
            br#"\"caf\u00e9\" \ud83d\ude80 \ud83d\u0041 a\/b\n \q \u12 \"#,
            &mut text,
        );
        assert_eq!(str::from_utf8(&text), Ok("\"café\" 🚀 \u{fffd}A a/b\n \\q \\u12 \\"));
    }
}
