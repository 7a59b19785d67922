//! `parseJson`

use std::fmt::{self, Write};

use kerf_segment::unescape_json;
use serde::de::{Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::{Arguments, Build, Function};
use crate::compile::Scope;
use crate::error::Checked;
use crate::transform::{Cases, Sink, Transform};

/// What lies deeper is kept as JSON text.
const MAX_DEPTH: usize = 32;

pub(super) const PARSE_JSON: Function = Function {
    name: "parseJson",
    help: "sets a field for each value in a field's JSON, named like `a.b[0].c`",
    example: r#"body := "{\"user\": {\"id\": 7}}" | parseJson(body) | user.id=7"#,
    parameters: &[
        "field=@rawstring",
        "prefix",
        "exclude",
        "include",
        "removePrefixes",
        "excludeEmpty=false",
        "handleNull=keep",
    ],
    build: Build::Transform(build),
};

struct Options {
    prefix: String,
    exclude: Vec<String>,
    include: Vec<String>,
    removed_prefixes: Vec<String>,
    excludes_empty: bool,
    null: Option<&'static [u8]>,
}

fn build(arguments: &Arguments, scope: &mut Scope) -> Checked<Transform> {
    let options = Options {
        prefix: arguments.string("prefix")?,
        exclude: arguments.strings("exclude")?,
        include: arguments.strings("include")?,
        removed_prefixes: arguments.strings("removePrefixes")?,
        excludes_empty: arguments.flag("excludeEmpty")?,
        null: match arguments.choice("handleNull", &["keep", "empty", "discard"])? {
            "keep" => Some(b"null"),
            "empty" => Some(b""),
            _ => None,
        },
    };
    let input = [arguments.column("field", scope)?];
    scope.fields.open(&options.prefix);
    Ok(Transform::new(move |batch, rows| {
        let mut buffers = Buffers::default();
        Cases::read(batch, &input, rows)?.derive(batch, &[], |values, sink| {
            let text = String::from_utf8_lossy(values[0].unwrap_or_default().trim_ascii());
            // A text that breaks off halfway must set nothing.
            if text.starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(&text).is_ok() {
                Walk { options: &options, buffers: &mut buffers, sink, depth: 0 }.value(&text);
            }
        })
    }))
}

#[derive(Default)]
struct Buffers {
    path: String,
    name: String,
    text: Vec<u8>,
}

struct Walk<'a, 'b> {
    options: &'a Options,
    buffers: &'a mut Buffers,
    sink: &'a mut Sink<'b>,
    depth: usize,
}

/// Whether `path` starts with `pattern`, in which `[*]` is any index.
fn starts_with(path: &str, pattern: &str) -> bool {
    let mut parts = pattern.split("[*]");
    let first = path.strip_prefix(parts.next().unwrap_or_default());
    first
        .and_then(|rest| {
            parts.try_fold(rest, |rest, part| {
                rest.strip_prefix('[')?.split_once(']')?.1.strip_prefix(part)
            })
        })
        .is_some()
}

fn unquoted<'a>(json: &'a str, buffer: &'a mut Vec<u8>) -> &'a [u8] {
    let inside = &json.as_bytes()[1..json.len() - 1];
    if !inside.contains(&b'\\') {
        return inside;
    }
    buffer.clear();
    unescape_json(inside, buffer);
    buffer
}

impl Walk<'_, '_> {
    fn value(&mut self, json: &str) {
        if json.starts_with(['{', '[']) && self.depth < MAX_DEPTH {
            self.depth += 1;
            // The whole text has been found valid.
            let _ = serde_json::Deserializer::from_str(json).deserialize_any(&mut *self);
            self.depth -= 1;
            return;
        }
        let (options, Buffers { path, name, text }) = (self.options, &mut *self.buffers);
        let is_under =
            |patterns: &[String]| patterns.iter().any(|pattern| starts_with(path, pattern));
        if is_under(&options.exclude) && !is_under(&options.include) {
            return;
        }
        name.clone_from(&options.prefix);
        name.push_str(
            options
                .removed_prefixes
                .iter()
                .find_map(|prefix| path.strip_prefix(prefix))
                .unwrap_or(path),
        );
        let Some(slot) = self.sink.slot(name) else { return };
        let value = match json {
            "null" => options.null,
            _ if json.starts_with('"') => Some(unquoted(json, text)),
            _ => Some(json.as_bytes()),
        };
        if let Some(value) = value.filter(|value| !(options.excludes_empty && value.is_empty())) {
            self.sink.put(slot, value);
        }
    }
}

impl<'de> Visitor<'de> for &mut Walk<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let length = self.buffers.path.len();
        while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            let Buffers { path, text, .. } = &mut *self.buffers;
            path.extend((self.depth > 1).then_some('.'));
            path.push_str(&String::from_utf8_lossy(unquoted(key.get(), text)));
            self.value(value.get());
            self.buffers.path.truncate(length);
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<(), A::Error> {
        let (length, mut index) = (self.buffers.path.len(), 0);
        while let Some(value) = elements.next_element::<&RawValue>()? {
            // Writing to a string cannot fail.
            let _ = write!(self.buffers.path, "[{index}]");
            self.value(value.get());
            self.buffers.path.truncate(length);
            index += 1;
        }
        Ok(())
    }
}
