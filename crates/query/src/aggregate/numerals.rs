//! Reading texts such as `u0042` back into the integers that a block stores for them.

use kerf_segment::Spelling;

/// A spelling that is one whole number between fixed texts.
pub(super) struct Numerals {
    pub spelling: Spelling,
    prefix: Vec<u8>,
    suffix: Vec<u8>,
    scratch: Vec<u8>,
}

impl Numerals {
    /// `None` for decimals and times, whose first digits are not their integer.
    pub fn of(spelling: &Spelling) -> Option<Self> {
        let mut sample = Vec::new();
        spelling.write(123, &mut sample);
        let (prefix, rest) = sample.split_at(sample.iter().position(u8::is_ascii_digit)?);
        let (digits, suffix) =
            rest.split_at(rest.iter().take_while(|b| b.is_ascii_digit()).count());
        let (prefix, suffix, spelling) = (prefix.into(), suffix.into(), spelling.clone());
        (parse(digits)? == 123).then_some(Numerals {
            spelling,
            prefix,
            suffix,
            scratch: Vec::new(),
        })
    }

    /// The integer that is spelled exactly as `text`.
    pub fn read(&mut self, text: &[u8]) -> Option<i64> {
        let value = parse(text.strip_prefix(&self.prefix[..])?.strip_suffix(&self.suffix[..])?)?;
        self.scratch.clear();
        self.spelling.write(value, &mut self.scratch);
        (self.scratch == text).then_some(value)
    }
}

fn parse(digits: &[u8]) -> Option<i64> {
    str::from_utf8(digits).ok()?.parse().ok()
}
