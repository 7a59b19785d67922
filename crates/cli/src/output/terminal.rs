//! The CLI's own messages, which cannot act on a terminal whatever they quote.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write as _};

use kerf_query::{LAYOUT, neutralise};

/// Text that may quote a server's words, for a line of standard output.
pub fn one_line(text: &str) -> Cow<'_, str> {
    neutralise(text.as_bytes(), &[])
}

/// Writes a line to standard error. It may quote file names, queries and a server's words.
pub fn note(message: impl Display) {
    let line = format!("{message}\n");
    // There is nowhere left to report a failure to write here.
    let _ = io::stderr().write_all(neutralise(line.as_bytes(), LAYOUT).as_bytes());
}
