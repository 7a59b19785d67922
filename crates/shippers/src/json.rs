//! A cursor over JSON that stays in its buffer.
//!
//! It only finds where values end. So `NaN`, half a surrogate pair or a byte that is not UTF-8, any
//! of which would make a strict parser refuse the whole batch, stays inside its own event. It keeps
//! no stack, so depth costs nothing, and it can rest between events while segments are uploaded.

use std::borrow::Cow;

use kerf_segment::unescape_json;

use crate::failure::Flaw;
use crate::limits::TEXT_BYTES;

/// One value, as it is spelled.
#[derive(Debug, Clone, Copy)]
pub struct Value<'a>(pub &'a [u8]);

impl<'a> Value<'a> {
    /// What a string says, or how anything else is spelled.
    pub fn text(self) -> Result<Cow<'a, [u8]>, Flaw> {
        let [b'"', inside @ .., b'"'] = self.0 else { return Ok(self.0.into()) };
        if !inside.contains(&b'\\') {
            return Ok(inside.into());
        }
        if inside.len() > TEXT_BYTES {
            return Err(Flaw::TooLong);
        }
        Ok(unescaped(inside).into())
    }

    pub fn is_object(self) -> bool {
        self.0.starts_with(b"{")
    }

    pub fn cursor(self) -> Cursor<'a> {
        Cursor::new(self.0)
    }
}

/// The text of a value that may be absent.
pub fn text_of(value: Option<Value<'_>>) -> Result<Option<Cow<'_, [u8]>>, Flaw> {
    value.map(Value::text).transpose()
}

/// An object with a long list, and a few values that the list's elements share.
pub struct Group<'a, const N: usize> {
    pub shared: [Option<Value<'a>>; N],
    pub has_list: bool,
    /// What follows the object, if all of it had to be read to find the shared values.
    after: Option<Cursor<'a>>,
}

/// What is left to read.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { rest: text }
    }

    /// The next byte that is not white space.
    pub fn peek(&mut self) -> Option<u8> {
        self.rest = self.rest.trim_ascii_start();
        self.rest.first().copied()
    }

    /// Steps over `byte`, if that is next.
    pub fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.rest = &self.rest[usize::from(is_next)..];
        is_next
    }

    pub fn open_array(&mut self) -> Result<(), Flaw> {
        self.eat(b'[').then_some(()).ok_or(Flaw::Expected("a JSON array"))
    }

    pub fn open_object(&mut self) -> Result<(), Flaw> {
        self.eat(b'{').then_some(()).ok_or(Flaw::Expected("a JSON object"))
    }

    /// Whether the open array goes on. If not, it is closed.
    pub fn has_element(&mut self) -> bool {
        self.eat(b',');
        !self.eat(b']')
    }

    /// The open object's next key, as it is spelled. If there is none, the object is closed.
    pub fn key(&mut self) -> Result<Option<&'a [u8]>, Flaw> {
        self.eat(b',');
        if self.eat(b'}') {
            return Ok(None);
        }
        match self.value()?.0 {
            [b'"', key @ .., b'"'] if self.eat(b':') => Ok(Some(key)),
            _ => Err(Flaw::Expected("a key and a colon")),
        }
    }

    pub fn value(&mut self) -> Result<Value<'a>, Flaw> {
        let length = match self.peek() {
            Some(b'"') => string_end(self.rest, 1),
            Some(b'{' | b'[') => container_end(self.rest),
            _ => {
                let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
                Some(self.rest.iter().take_while(is_part).count()).filter(|&length| length > 0)
            }
        };
        let value;
        (value, self.rest) =
            self.rest.split_at(length.ok_or(Flaw::Expected("a whole JSON value"))?);
        Ok(Value(value))
    }

    /// The same, but `None` for `null`.
    pub fn optional(&mut self) -> Result<Option<Value<'a>>, Flaw> {
        Ok(Some(self.value()?).filter(|value| value.0 != b"null"))
    }

    /// Reads an object, and gives the values of these keys.
    pub fn pick<const N: usize>(
        &mut self,
        keys: [&str; N],
    ) -> Result<[Option<Value<'a>>; N], Flaw> {
        self.pick_with(keys, "", |json| json.value().map(drop))
    }

    /// The same, but it lets `read` take the value of the key `own` in place, unless that is `null`.
    pub fn pick_with<const N: usize>(
        &mut self,
        keys: [&str; N],
        own: &str,
        mut read: impl FnMut(&mut Self) -> Result<(), Flaw>,
    ) -> Result<[Option<Value<'a>>; N], Flaw> {
        let mut values = [None; N];
        self.open_object()?;
        while let Some(key) = self.key()? {
            if key == own.as_bytes() && self.peek() != Some(b'n') {
                read(self)?;
            } else if let (value, Some(at)) = (self.optional()?, position(&keys, key)) {
                values[at] = value;
            }
        }
        Ok(values)
    }

    /// Reads the `shared` values of an object, wherever they are in it, and opens its array `list`.
    /// Follow it with [`has_element`](Self::has_element) until that is false, and [`close`](Self::close).
    pub fn open_group<const N: usize>(
        &mut self,
        shared: [&str; N],
        list: &str,
    ) -> Result<Group<'a, N>, Flaw> {
        let (mut values, mut elements) = ([None; N], None);
        self.open_object()?;
        while let Some(key) = self.key()? {
            let is_list = position(&[list], key).is_some();
            if is_list && values.iter().all(Option::is_some) && self.eat(b'[') {
                return Ok(Group { shared: values, has_list: true, after: None });
            }
            let value = self.optional()?;
            if is_list {
                elements = value;
            } else if let Some(at) = position(&shared, key) {
                values[at] = value;
            }
        }
        let after = std::mem::replace(self, elements.unwrap_or(Value(b"[]")).cursor());
        self.open_array()?;
        Ok(Group { shared: values, has_list: elements.is_some(), after: Some(after) })
    }

    /// Moves past a group whose list has been read.
    pub fn close<const N: usize>(&mut self, group: Group<'a, N>) -> Result<(), Flaw> {
        match group.after {
            Some(after) => *self = after,
            None => {
                while self.key()?.is_some() {
                    self.value()?;
                }
            }
        }
        Ok(())
    }

    /// Lets `read` try the next value, and moves past that whatever comes of it.
    pub fn attempt<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, Flaw>,
    ) -> Result<Result<T, (Flaw, Value<'a>)>, Flaw> {
        let start = *self;
        match read(self) {
            Ok(found) => Ok(Ok(found)),
            Err(flaw) => {
                *self = start;
                Ok(Err((flaw, self.value()?)))
            }
        }
    }

    pub fn end(mut self) -> Result<(), Flaw> {
        self.peek().is_none().then_some(()).ok_or(Flaw::Expected("nothing after the JSON value"))
    }
}

/// Protobuf's JSON may spell `timeUnixNano` as `time_unix_nano` too.
fn position(names: &[&str], key: &[u8]) -> Option<usize> {
    let is_snake_case_of = |name: &&str| {
        let letters = key.iter().copied().filter(|&byte| byte != b'_');
        letters.eq(name.bytes().map(|byte| byte.to_ascii_lowercase()))
    };
    names.iter().position(|name| name.as_bytes() == key).or_else(|| {
        key.get(1..)?.contains(&b'_').then(|| names.iter().position(is_snake_case_of))?
    })
}

/// A line of JSON inside a string has a `\"` every few bytes, and copying the pieces between them one by
/// one is slow in WASM. So bytes are moved singly, until an escape of another kind comes.
pub fn unescaped(spelled: &[u8]) -> Vec<u8> {
    let mut text = vec![0; spelled.len()];
    let (mut from, mut length) = (0, 0);
    for slot in &mut text {
        match spelled[from..] {
            [b'\\', quoted @ (b'"' | b'\\'), ..] => (*slot, from) = (quoted, from + 2),
            [b'\\', ..] | [] => break,
            [byte, ..] => (*slot, from) = (byte, from + 1),
        }
        length += 1;
    }
    text.truncate(length);
    unescape_json(&spelled[from..], &mut text);
    text
}

/// Just past the quote that closes the string which `at` is in.
fn string_end(text: &[u8], mut at: usize) -> Option<usize> {
    loop {
        match text.get(at)? {
            b'"' => return Some(at + 1),
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
}

fn container_end(text: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (0, 0usize);
    loop {
        let byte = text.get(at)?;
        at += 1;
        match byte {
            b'"' => at = string_end(text, at)?,
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return Some(at),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
    }
}
