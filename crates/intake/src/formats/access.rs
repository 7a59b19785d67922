//! Apache's and nginx's common and combined access logs.
//!
//! ```text
//! [vhost:port] client ident user [time] "method url protocol" status bytes "referrer" "user_agent"
//! ```

use memchr::{memchr, memrchr};

use super::text;
use crate::draft::Draft;
use crate::span::Span;
use crate::time::{self, Stamp};

/// The fields' names, in the order of [`AccessLine::fields`].
const NAMES: [&str; 10] = [
    "vhost",
    "client",
    "user",
    "method",
    "url",
    "protocol",
    "status",
    "bytes",
    "referrer",
    "user_agent",
];
/// How many of the fields come before the time.
const FIELDS_BEFORE_TIME: usize = 3;

/// The parts of one line.
pub struct AccessLine {
    /// The time of the request.
    pub stamp: Stamp,
    /// The value for each of [`NAMES`], where the line has one.
    fields: [Option<Span>; NAMES.len()],
    /// Where the standard format ends and a server's own additions begin.
    end: usize,
}

impl AccessLine {
    pub fn add_fields(&self, line: &[u8], draft: &mut Draft) {
        for (index, (name, value)) in NAMES.into_iter().zip(self.fields).enumerate() {
            if index == FIELDS_BEFORE_TIME {
                draft.time_text(&self.stamp);
            }
            value.inspect(|&value| draft.fixed_span(name, value));
        }
        for pair in text::pairs(line, self.end) {
            if !NAMES.iter().any(|name| name.as_bytes() == &line[pair.key.clone()]) {
                pair.add_to(draft, line);
            }
        }
    }
}

/// Reads `line` if it is an access log line.
pub fn parse(line: &[u8]) -> Option<AccessLine> {
    // Most other lines are turned away here.
    memchr(b'[', line)?;
    let mut client = Span::word(line, 0)?;
    let mut last = client;
    // X-Forwarded-For lists the proxies after the client.
    while last.of(line).ends_with(b",") {
        last = Span::word(line, last.end + 1)?;
    }
    client.end -= usize::from(last != client);
    let mut ident = Span::word(line, after(line, last.end, b" ")?)?;
    let mut vhost = None;
    if ident.of(line) != b"-"
        && after(line, ident.end, b" - ").is_some_and(|at| line.get(at) != Some(&b'['))
    {
        (vhost, client, ident) = (Some(client), ident, Span::word(line, ident.end + 1)?);
    }
    let user_start = after(line, ident.end, b" ")?;
    let bracket = user_start + memchr(b'[', &line[user_start..])?;
    let stamp = time::moment(&line[bracket + 1..])?.shifted(bracket + 1);
    let user =
        Span::plain(user_start, user_start + line[user_start..bracket].strip_suffix(b" ")?.len());
    // A user's name may hold spaces. Without the `-` before it, they mean more columns instead.
    if ident.of(line) != b"-" && user.of(line).contains(&b' ') {
        return None;
    }
    let time_end = bracket + memchr(b']', &line[bracket..])?;
    let request = Span::quoted(line, after(line, time_end, b"] \"")?)?;
    let status = Span::word(line, after(line, request.end, b"\" ")?)?;
    let bytes = Span::word(line, after(line, status.end, b" ")?)?;
    if !is_count(status.of(line)) || !is_count(bytes.of(line)) {
        return None;
    }
    let referrer = header(line, bytes.end);
    let user_agent = referrer.and_then(|referrer| header(line, referrer.end + 1));
    let [method, url, protocol] = split_request(line, request).unwrap_or_default();
    let [client, user, status_field, bytes_field] = [client, user, status, bytes].map(Some);
    Some(AccessLine {
        stamp,
        fields: [
            vhost,
            client,
            user,
            method,
            url,
            protocol,
            status_field,
            bytes_field,
            referrer,
            user_agent,
        ],
        end: user_agent.or(referrer).unwrap_or(bytes).end,
    })
}

/// The method, URL and protocol, unless the client sent something other than HTTP.
fn split_request(line: &[u8], request: Span) -> Option<[Option<Span>; 3]> {
    let line = &line[..request.end];
    let method = Span::word(line, request.start)?;
    let url_start = after(line, method.end, b" ")?;
    if !method.of(line).iter().all(|byte| byte.is_ascii_alphabetic() || b"-_".contains(byte)) {
        return None;
    }
    let protocol = memrchr(b' ', &line[url_start..])
        .map(|space| Span::plain(url_start + space + 1, line.len()))
        .filter(|protocol| protocol.of(line).starts_with(b"HTTP/"));
    let url_end = protocol.map_or(line.len(), |protocol| protocol.start - 1);
    Some([Some(method), Some(Span { start: url_start, end: url_end, ..request }), protocol])
}

/// A quoted header at `at`. Servers cut long lines, so the closing quote may be missing.
fn header(line: &[u8], at: usize) -> Option<Span> {
    let start = after(line, at, b" \"")?;
    Some(Span::quoted(line, start).unwrap_or_else(|| Span {
        start,
        end: line.len(),
        escaped: line[start..].contains(&b'\\'),
    }))
}

/// The position after `expected`, if that is what stands at `at`.
fn after(line: &[u8], at: usize, expected: &[u8]) -> Option<usize> {
    line.get(at..)?.starts_with(expected).then_some(at + expected.len())
}

fn is_count(text: &[u8]) -> bool {
    text == b"-" || text.iter().all(u8::is_ascii_digit)
}
