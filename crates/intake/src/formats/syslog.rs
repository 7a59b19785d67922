//! Syslog, as it is sent and as daemons write it to files.
//!
//! ```text
//! <priority>1 time host app pid msgid [id key="value"] message     RFC 5424
//! <priority>time host app[pid]: message                            RFC 3164
//! ```

use super::text::{self, LEVEL};
use crate::draft::Draft;
use crate::span::{Span, find};
use crate::time::{self, Day, Stamp};

const NAMES: [&str; 4] = ["host", "app", "pid", "msgid"];
const FACILITIES: [&str; 24] = [
    "kern", "user", "mail", "daemon", "auth", "syslog", "lpr", "news", "uucp", "cron", "authpriv",
    "ftp", "ntp", "audit", "alert", "clock", "local0", "local1", "local2", "local3", "local4",
    "local5", "local6", "local7",
];
/// Each severity's name, and the level that it stands for.
const SEVERITIES: [(&str, &str); 8] = [
    ("emerg", "EMERG"),
    ("alert", "ALERT"),
    ("crit", "CRIT"),
    ("err", "ERROR"),
    ("warning", "WARN"),
    ("notice", "NOTICE"),
    ("info", "INFO"),
    ("debug", "DEBUG"),
];
/// Bounds the memory that one line's names can take.
const MAX_ID_BYTES: usize = 128;

/// What comes before a line's message.
pub struct Header {
    priority: Option<usize>,
    pub stamp: Option<Stamp>,
    /// The value for each of [`NAMES`], where the line has one.
    fields: [Option<Span>; NAMES.len()],
    is_structured: bool,
    end: usize,
}

/// The `<34>` that a line starts with, and where it ends.
pub fn priority(line: &[u8]) -> Option<(usize, usize)> {
    let rest = line.strip_prefix(b"<")?;
    let digits = &rest[..rest.iter().take(4).position(|&byte| byte == b'>')?];
    let digit = |all: usize, &digit: &u8| Some(all * 10 + char::from(digit).to_digit(10)? as usize);
    let priority = digits.iter().try_fold(0, digit).filter(|_| !digits.is_empty())?;
    (priority < FACILITIES.len() * SEVERITIES.len()).then_some((priority, digits.len() + 2))
}

/// Reads a line that has a priority.
pub fn sent(line: &[u8]) -> Option<Header> {
    let (priority, start) = priority(line)?;
    let mut header = Header {
        priority: Some(priority),
        stamp: None,
        fields: [None; _],
        is_structured: false,
        end: start,
    };
    if line[start..].starts_with(b"1 ") {
        let mut word = Span::word(line, start + 2)?;
        header.stamp = time::moment(word.of(line)).map(|stamp| stamp.shifted(word.start));
        for field in &mut header.fields {
            word = Span::word(line, word.end + 1)?;
            *field = Some(word).filter(|word| word.of(line) != b"-");
        }
        (header.is_structured, header.end) = (true, line.len().min(word.end + 1));
    } else if let Some(stamp) = time::moment(&line[start..]).map(|stamp| stamp.shifted(start)) {
        (header.fields, header.end) =
            sender(line, stamp.end as usize).unwrap_or(([None; _], stamp.end as usize));
        header.stamp = Some(stamp);
    } else {
        // Cisco puts a serial number first, and what follows the time is no host.
        header.stamp = time::after_prefix(&line[start..]).map(|stamp| stamp.shifted(start));
        header.end = header.stamp.as_ref().map_or(start, |stamp| {
            stamp.end as usize + usize::from(line[stamp.end as usize..].starts_with(b":"))
        });
    }
    Some(header)
}

/// Reads a line of a file, which has no priority. Unless `is_expected`, it must look like no other text.
pub fn filed(line: &[u8], stamp: &Stamp, is_expected: bool) -> Option<Header> {
    let (fields @ [host, app, pid, _], end) =
        sender(line, stamp.end as usize).filter(|_| stamp.start == 0)?;
    let time = &line[..stamp.end as usize];
    // A daemon writes RFC 3164's time, or RFC 3339's with a numeric offset.
    let is_daemons_time = matches!(stamp.day, Some(Day::Yearless { .. }))
        && time[0].is_ascii_alphabetic()
        || time.get(10) == Some(&b'T')
            && (pid.is_some() || time.iter().skip(19).any(|byte| b"+-".contains(byte)));
    // `Connection error: refused` has the same shape.
    let is_word = |name: &[u8]| {
        name.len() > 1
            && name[0].is_ascii_uppercase()
            && name[1..].iter().all(u8::is_ascii_lowercase)
    };
    let is_sender = |(host, app): (Span, Span)| {
        !text::is_level(host.of(line))
            && (pid.is_some() || !(is_word(host.of(line)) || text::is_level(app.of(line))))
    };
    let is_plain = is_daemons_time && host.zip(app).is_some_and(is_sender);
    (is_plain || is_expected).then(|| Header {
        priority: None,
        stamp: Some(stamp.clone()),
        fields,
        is_structured: false,
        end,
    })
}

/// The host and the tag that follow the time, either of which may be missing, and where they end.
fn sender(line: &[u8], time_end: usize) -> Option<([Option<Span>; 4], usize)> {
    let first = Span::word(line, time_end + 1).filter(|_| line[time_end] == b' ')?;
    if let Some((app, pid)) = tag(line, first) {
        return Some(([None, Some(app), pid, None], first.end));
    }
    if find(line, first.start, |byte| !text::is_key_byte(&byte) & (byte != b':')) < first.end {
        return None;
    }
    let tagged =
        Span::word(line, first.end + 1).and_then(|second| Some((tag(line, second)?, second.end)));
    Some(match tagged {
        Some(((app, pid), end)) => ([Some(first), Some(app), pid, None], end),
        None => ([Some(first), None, None, None], first.end),
    })
}

/// `app:`, `app[12]:` or `app[12]`.
fn tag(line: &[u8], word: Span) -> Option<(Span, Option<Span>)> {
    let text = Some(word.of(line)).filter(|text| matches!(text, [.., b':' | b']']))?;
    let name = text.strip_suffix(b":").unwrap_or(text);
    let open = find(line, word.start, |byte| (byte == b'[') | (byte == b' ')) - word.start;
    match Some(open).filter(|&open| open < name.len()) {
        Some(open @ 1..) if name.ends_with(b"]") => {
            let pid = Span::plain(open + 1, name.len() - 1).shifted(word.start);
            Some((Span::plain(word.start, word.start + open), Some(pid)))
        }
        None if (1..text.len()).contains(&name.len()) => {
            Some((Span::plain(word.start, word.end - 1), None))
        }
        _ => None,
    }
}

impl Header {
    /// Gives `draft` its fields, and returns where the message starts.
    pub fn add_fields(&self, line: &[u8], draft: &mut Draft) -> usize {
        self.stamp.as_ref().inspect(|stamp| draft.time_text(stamp));
        for (name, value) in NAMES.into_iter().zip(self.fields) {
            value.inspect(|&value| draft.fixed_span(name, value));
        }
        let mut at = self.end;
        if self.is_structured {
            at += usize::from(matches!(line[at..], [b'-'] | [b'-', b' ', ..]));
            while let Some(end) = add_element(line, at, draft) {
                at = end;
            }
        }
        at += usize::from(line[at..].starts_with(b" "));
        at + if line[at..].starts_with(crate::UTF8_BOM) { crate::UTF8_BOM.len() } else { 0 }
    }

    /// Gives `draft` what the priority says. A level in the message wins.
    pub fn add_priority(&self, draft: &mut Draft) {
        let Some(priority) = self.priority else { return };
        let (severity, level) = SEVERITIES[priority % SEVERITIES.len()];
        draft.fixed_field("facility", FACILITIES[priority / SEVERITIES.len()]);
        draft.fixed_field("severity", severity);
        let name = draft.fixed_name(LEVEL);
        if !draft.has(name) {
            draft.fixed_field(LEVEL, level);
        }
    }
}

/// Adds the `[id key="value"]` at `start` as `id.key`, and returns where it ends.
fn add_element(line: &[u8], start: usize, draft: &mut Draft) -> Option<usize> {
    let name_at = |at: usize| {
        let is_end = |byte| (byte == b' ') | (byte == b'=') | (byte == b']') | (byte == b'"');
        let end =
            Some(find(line, at, is_end)).filter(|&end| end < line.len().min(at + MAX_ID_BYTES))?;
        let name = &line[at..end];
        (name.is_ascii() || str::from_utf8(name).is_ok()).then_some((name, end))
    };
    let first_span = draft.spans.len();
    let mut read = || {
        let (id, mut at) = name_at(Some(start + 1).filter(|_| line.get(start) == Some(&b'['))?)?;
        while *line.get(at)? == b' ' && draft.spans.len() < text::MAX_PAIRS {
            let (key, end) = name_at(at + 1).filter(|&(_, end)| line[end..].starts_with(b"=\""))?;
            let value = Span::quoted(line, end + 2)?;
            let name = draft.joined_name(id, key);
            let spelled = value.of(line);
            // Only here is `]` escaped, and nothing but it, `"` and `\`.
            if value.escaped {
                draft.value(name, &unescaped(spelled));
            } else {
                draft.span(name, value);
            }
            at = value.end + 1;
        }
        (line[at] == b']').then_some(at + 1)
    };
    let end = read();
    if end.is_none() {
        draft.spans.truncate(first_span);
    }
    end
}

fn unescaped(spelled: &[u8]) -> Vec<u8> {
    let (mut text, mut bytes) = (Vec::new(), spelled.iter().copied().peekable());
    while let Some(byte) = bytes.next() {
        text.push(bytes.next_if(|next| byte == b'\\' && b"\"\\]".contains(next)).unwrap_or(byte));
    }
    text
}
