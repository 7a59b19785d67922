//! Finds where a JSON value ends, when that need not be where its line does. The parser checks its grammar.

use memchr::memchr3;

/// How much whitespace may stand between the marks that show an array of objects.
const MAX_GAP_BYTES: usize = 1024;

/// Whether `text` starts an array of objects, or is an empty array. `None` if more of it must be seen.
pub fn starts_array(text: &[u8], at_end: bool) -> Option<bool> {
    let start = &text[..text.len().min(MAX_GAP_BYTES)];
    let mut marks = start.iter().filter(|byte| !byte.is_ascii_whitespace());
    let is_all = at_end || start.len() < text.len();
    match (marks.next(), marks.next(), marks.next()) {
        (Some(b'['), Some(b'{'), Some(b'"' | b'}')) => Some(true),
        (Some(b'['), Some(b']'), None) if is_all => Some(at_end),
        (Some(b'['), None | Some(b'{' | b']'), None) if !is_all => None,
        _ => Some(false),
    }
}

/// Whether the first line of `text` has one object after another.
pub fn has_run_of_objects(text: &[u8]) -> bool {
    let end = text.starts_with(b"{").then(|| Scan::default().advance(text, false)).flatten();
    end.is_some_and(|end| text[end..].iter().find(|byte| !b" ,".contains(byte)) == Some(&b'{'))
}

/// The progress through one value.
#[derive(Default)]
pub struct Scan {
    /// How many bytes have been seen.
    pub at: usize,
    depth: usize,
    is_in_string: bool,
    /// Its brackets have closed.
    is_closed: bool,
    /// Text follows them, so the rest of the line goes with it.
    is_text: bool,
    /// How many parts of it have been emitted.
    pub parts: u64,
}

impl Scan {
    /// Goes on through `text`, which starts with the value. Gives its length once that is known. A value that was
    /// cut short ends before the first line that cannot be more of it.
    pub fn advance(&mut self, text: &[u8], is_in_array: bool) -> Option<usize> {
        loop {
            if self.is_in_string {
                let Some(found) = memchr3(b'"', b'\\', b'\n', text.get(self.at..)?) else {
                    self.at = text.len();
                    return None;
                };
                self.at += found;
                match text[self.at] {
                    b'\n' => return Some(self.at),
                    b'\\' => self.at += usize::from(*text.get(self.at + 1)? != b'\n'),
                    _ => self.is_in_string = false,
                }
                self.at += 1;
                continue;
            }
            match *text.get(self.at)? {
                b'\n' if self.depth == 0 || !b" \t\r\n}]\",".contains(text.get(self.at + 1)?) => {
                    return Some(self.at);
                }
                _ if self.is_text => {}
                b' ' | b'\t' | b'\r' => {}
                b',' | b']' if self.depth == 0 && is_in_array => return Some(self.at),
                b'{' | b',' | b']' if self.is_closed => return Some(self.at),
                _ if self.is_closed => self.is_text = !is_in_array,
                b'"' => self.is_in_string = true,
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' if self.depth > 0 => {
                    self.depth -= 1;
                    self.is_closed = self.depth == 0;
                }
                _ => {}
            }
            self.at += 1;
        }
    }
}
