//! The lines in which container runtimes wrap a program's output.
//!
//! ```text
//! time stdout F text                                  CRI, with `P` for a piece of a line
//! {"log":"text\n","stream":"stdout","time":"…"}       Docker, without the `\n` for a piece
//! ```

use crate::span::Span;
use crate::time::Stamp;

const STREAMS: [&[u8; 6]; 2] = [b"stdout", b"stderr"];
const DOCKER_START: &[u8] = br#"{"log":""#;
const DOCKER_STREAM: &[u8] = br#"","stream":""#;
/// What stands in every whole line that Docker has written.
pub const DOCKER_LINE_END: &[u8] = br#"\n","stream":"std"#;

/// One wrapped line, or piece of one.
#[derive(Debug, Clone, Copy)]
pub struct Wrapped {
    pub is_docker: bool,
    /// `stdout` or `stderr`.
    pub stream: Span,
    /// The program's text, without its line end.
    pub text: Span,
    /// The line goes on in the next piece of the same stream.
    pub is_partial: bool,
}

impl Wrapped {
    /// 0 for standard output, and 1 for standard error.
    pub fn stream_number(&self, line: &[u8]) -> usize {
        usize::from(self.stream.of(line) == STREAMS[1])
    }
}

fn stream_at(line: &[u8], start: usize) -> Option<Span> {
    let name = line.get(start..)?.first_chunk()?;
    STREAMS.contains(&name).then_some(Span::plain(start, start + name.len()))
}

/// Reads a line that starts with `stamp`, if it is CRI's.
#[inline]
pub fn cri(line: &[u8], stamp: &Stamp) -> Option<Wrapped> {
    let stream = stream_at(line, stamp.end as usize + 1).filter(|_| stamp.start == 0)?;
    let flags = Span::word(line, stream.end + 1).filter(|_| line[stream.end] == b' ')?;
    let (&[flag @ (b'F' | b'P')] | &[flag @ (b'F' | b'P'), b':', ..]) = flags.of(line) else {
        return None;
    };
    let text = Span::plain(line.len().min(flags.end + 1), line.len());
    Some(Wrapped { is_docker: false, stream, text, is_partial: flag == b'P' })
}

/// Reads a line if it is Docker's. One with other members is from a shipper, which has joined the pieces.
pub fn docker(line: &[u8]) -> Option<Wrapped> {
    let mut text =
        Span::quoted(line, Some(DOCKER_START.len()).filter(|_| line.starts_with(DOCKER_START))?)?;
    let stream = stream_at(line, text.end + DOCKER_STREAM.len())
        .filter(|_| line[text.end..].starts_with(DOCKER_STREAM))?;
    let mut is_whole = false;
    for line_end in [br"\n", br"\r"] {
        let before = text.of(line).strip_suffix(line_end);
        if before.is_some_and(|before| {
            before.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0
        }) {
            (text.end, is_whole) = (text.end - 2, true);
        } else {
            break;
        }
    }
    let rest = &line[stream.end..];
    let ends_with_time = || {
        rest.strip_suffix(b"\"}").and_then(|rest| rest.rsplit(|&byte| byte == b'"').nth(2))
            == Some(b"time")
    };
    let is_bare = || {
        rest.starts_with(br#"","attrs":"#) || rest.iter().filter(|&&byte| byte == b'"').count() == 5
    };
    Some(Wrapped {
        is_docker: true,
        stream,
        text,
        is_partial: !is_whole && is_bare() && ends_with_time(),
    })
}
