//! Events that a shipper has already framed, with what it knows about them.

use std::sync::Arc;

use kerf_segment::{Strings, unescape_json};

use crate::formats::{Class, first_line, json};
use crate::frame::part_length;
use crate::{Frame, Framing, Stream, names};

/// One event from a shipper.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    /// Its text, which is parsed like a line of a file.
    pub raw: &'a [u8],
    /// The time that the shipper gives it, in nanoseconds. It wins over one in the text.
    pub time: Option<i64>,
    /// When the shipper saw it. It stands in for the time of arrival.
    pub seen: Option<i64>,
    /// They win over fields of the same name in the text.
    pub fields: &'a Fields,
}

impl Record<'_> {
    /// Emits it as one frame, or in parts if it is longer than `max_event_bytes`.
    pub fn frames(
        &self,
        stream: &Arc<Stream>,
        max_event_bytes: usize,
        mut emit: impl FnMut(&Frame),
    ) {
        let mut rest = self
            .raw
            .strip_suffix(b"\n")
            .map_or(self.raw, |raw| raw.strip_suffix(b"\r").unwrap_or(raw));
        let mut part = u64::from(rest.len() > max_event_bytes);
        let class =
            Class::of(first_line(&rest[..part_length(rest, max_event_bytes)]), stream.rules.only());
        loop {
            let raw;
            (raw, rest) = rest.split_at(part_length(rest, max_event_bytes));
            emit(&Frame { raw, framing: Framing::new(class.clone(), part), stream });
            if rest.is_empty() {
                return;
            }
            part += 1;
        }
    }
}

/// Fields and tags to add to an event. Of two with one name, the last wins.
#[derive(Default)]
pub struct Fields {
    /// Each name, followed by its value.
    texts: Strings,
    json: json::Scanner,
}

impl Fields {
    /// Adds a field. A name that would pass for a tag or one of Kerf's own gets a leading `_`.
    pub fn push(&mut self, name: &str, value: &[u8]) {
        self.texts.push(names::unreserved(name).as_bytes());
        self.texts.push(value);
    }

    /// Adds the tag `#key`. One that [`Tag`](crate::Tag) would refuse becomes the field `_#key`.
    pub fn push_tag(&mut self, key: &str, value: &[u8]) {
        let name = format!("#{}", key.strip_prefix('#').unwrap_or(key));
        if names::check_tag(&name[1..], value).is_err() {
            return self.push(&name, value);
        }
        self.texts.push(name.as_bytes());
        self.texts.push(value);
    }

    /// Adds each value of a JSON object under its flattened name, after `prefix`. Returns whether it was one.
    pub fn push_json(&mut self, prefix: &str, object: &[u8]) -> bool {
        let mut json = std::mem::take(&mut self.json);
        let is_object = json.scan(object).is_ok();
        let mut value = Vec::new();
        for (name, span) in json.named_values(prefix).take_while(|_| is_object) {
            value.clear();
            unescape_json(span.of(object), &mut value);
            self.push(&name, &value);
        }
        self.json = json;
        is_object
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.texts.len() / 2
    }

    /// Keeps the first `count`, such as those that all the events of a stream share.
    pub fn truncate(&mut self, count: usize) {
        self.texts.truncate(count * 2);
    }

    /// Each name and value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        (0..self.count()).map(|at| {
            let name = str::from_utf8(self.texts.get(2 * at)).expect("it was pushed as a string");
            (name, self.texts.get(2 * at + 1))
        })
    }
}
