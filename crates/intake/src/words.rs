//! Short words as numbers, so that one is looked for among many in a few instructions.

/// Of up to eight bytes, with ASCII letters in lower case.
#[inline]
pub const fn number_of(word: &[u8]) -> u64 {
    // No word has a capital, so a shorter one that follows it equals no longer one.
    let (mut number, mut at) = (b'A' as u64, 0);
    while at < word.len() {
        number = number << 8 | word[at].to_ascii_lowercase() as u64;
        at += 1;
    }
    number
}

/// The number of each word, cut to at most `bytes`.
pub const fn numbered<const COUNT: usize>(words: [&str; COUNT], bytes: usize) -> [u64; COUNT] {
    let (mut numbers, mut at) = ([0; COUNT], 0);
    while at < COUNT {
        let word = words[at].as_bytes();
        numbers[at] = number_of(if word.len() > bytes { word.split_at(bytes).0 } else { word });
        at += 1;
    }
    numbers
}
