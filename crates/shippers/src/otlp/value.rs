//! OTLP's `AnyValue`, in either encoding, as fields or as an event's text.

use std::borrow::Cow;
use std::io::Write;

use crate::draft::Draft;
use crate::failure::Flaw;
use crate::limits::{DEPTH, FIELD_BYTES, TEXT_BYTES};

/// A value, decoded by one level.
pub enum Any<'a, E> {
    Empty,
    Text(Cow<'a, [u8]>),
    /// A number or a boolean, as JSON spells it.
    Literal(Cow<'a, [u8]>),
    Array(E),
    Map(E),
}

/// Is given each element of an array, or each key and value of a map.
pub type Visit<'v, 'a, E> = dyn FnMut(&[u8], Any<'a, E>) -> Result<(), Flaw> + 'v;

/// A list of values or of pairs that is still encoded.
pub trait Encoding<'a>: Copy {
    /// Visits its values, with empty keys.
    fn elements(self, visit: &mut Visit<'_, 'a, Self>) -> Result<(), Flaw>;

    fn pairs(self, visit: &mut Visit<'_, 'a, Self>) -> Result<(), Flaw>;

    /// What stands for it when it is too deep to decode.
    fn encoded(self) -> &'a [u8];
}

/// Adds a field for each value, named as in flattened JSON.
pub fn push_attributes<'a>(
    attributes: impl Encoding<'a>,
    prefix: &str,
    draft: &mut Draft,
) -> Result<(), Flaw> {
    let mut name = Vec::new();
    attributes.pairs(&mut |key, value| {
        name.clear();
        name.extend_from_slice(prefix.as_bytes());
        flatten(key, value, &mut name, 1, draft)
    })
}

/// Adds `step` to `name`, and then the value under it.
fn flatten<'a, E: Encoding<'a>>(
    step: &[u8],
    value: Any<'a, E>,
    name: &mut Vec<u8>,
    depth: usize,
    draft: &mut Draft,
) -> Result<(), Flaw> {
    if name.len() + step.len() > FIELD_BYTES {
        return Err(Flaw::TooManyFields);
    }
    name.extend_from_slice(step);
    let (length, mut index) = (name.len(), 0u32);
    match value {
        Any::Empty => Ok(()),
        Any::Text(text) | Any::Literal(text) => draft.push(name, &text),
        Any::Array(list) | Any::Map(list) if depth == DEPTH => draft.push(name, list.encoded()),
        Any::Array(list) => list.elements(&mut |_, value| {
            name.truncate(length);
            let step = format!("[{index}]");
            index += 1;
            flatten(step.as_bytes(), value, name, depth + 1, draft)
        }),
        Any::Map(list) => list.pairs(&mut |key, value| {
            name.truncate(length);
            name.push(b'.');
            flatten(key, value, name, depth + 1, draft)
        }),
    }
}

/// A string as it is, and anything else as JSON.
pub fn text<'a, E: Encoding<'a>>(value: Any<'a, E>) -> Result<Cow<'a, [u8]>, Flaw> {
    match value {
        Any::Empty => Ok(Cow::default()),
        Any::Text(text) | Any::Literal(text) => Ok(text),
        list => {
            let mut json = Vec::new();
            write_json(list, 1, &mut json).map(|()| json.into())
        }
    }
}

fn write_json<'a, E: Encoding<'a>>(
    value: Any<'a, E>,
    depth: usize,
    json: &mut Vec<u8>,
) -> Result<(), Flaw> {
    let start = json.len();
    let separate = |json: &mut Vec<u8>| json.extend((json.len() > start + 1).then_some(b','));
    match value {
        Any::Empty => json.extend_from_slice(b"null"),
        Any::Text(text) => write_string(&text, json)?,
        Any::Literal(text) => {
            check_length(json.len() + text.len())?;
            json.extend_from_slice(&text);
        }
        Any::Array(list) | Any::Map(list) if depth == DEPTH => write_string(list.encoded(), json)?,
        Any::Array(list) => {
            json.push(b'[');
            list.elements(&mut |_, value| {
                separate(json);
                write_json(value, depth + 1, json)
            })?;
            json.push(b']');
        }
        Any::Map(list) => {
            json.push(b'{');
            list.pairs(&mut |key, value| {
                separate(json);
                write_string(key, json)?;
                json.push(b':');
                write_json(value, depth + 1, json)
            })?;
            json.push(b'}');
        }
    }
    check_length(json.len())
}

/// Unlike a JSON library, it leaves bytes that are not UTF-8 as they came.
fn write_string(text: &[u8], json: &mut Vec<u8>) -> Result<(), Flaw> {
    json.push(b'"');
    for &byte in text {
        match byte {
            b'"' | b'\\' => json.extend([b'\\', byte]),
            b'\n' => json.extend(b"\\n"),
            ..b' ' => write!(json, "\\u{byte:04x}").expect("a Vec takes any length"),
            _ => json.push(byte),
        }
        check_length(json.len())?;
    }
    json.push(b'"');
    Ok(())
}

fn check_length(bytes: usize) -> Result<(), Flaw> {
    if bytes > TEXT_BYTES { Err(Flaw::TooLong) } else { Ok(()) }
}
