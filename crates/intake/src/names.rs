//! The names that Kerf gives, and how a log's own fields are kept from taking them.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use kerf_segment::TIME_TEXT;

/// The tag that says which parser read an event.
pub const TYPE: &str = "#type";
/// The file that an event came from.
pub const SOURCE: &str = "@source";
/// Which part of a split event this is, from 1.
pub const PART: &str = "@part";
/// Set on an event that its parser failed on.
pub const ERROR: &str = "@error";
/// Why it failed.
pub const ERROR_MESSAGE: &str = "@error_msg";

const MAX_TAG_KEY_BYTES: usize = 128;
const MAX_TAG_VALUE_BYTES: usize = 1024;

/// Puts `_` before a name from a log that would pass for a tag or one of Kerf's own fields.
pub fn unreserved(name: &str) -> Cow<'_, str> {
    let reserved = ["@timestamp", "@rawstring", "@id", SOURCE, PART, TIME_TEXT];
    if name.starts_with('#') || reserved.contains(&name) {
        format!("_{name}").into()
    } else {
        name.into()
    }
}

/// Whether `#key` may be a tag with this value.
pub fn check_tag(key: &str, value: &[u8]) -> Result<(), TagError> {
    if key.is_empty() || !key.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c)) {
        Err(TagError::Malformed)
    } else if key.len() > MAX_TAG_KEY_BYTES || value.len() > MAX_TAG_VALUE_BYTES {
        Err(TagError::TooLong)
    } else if matches!(key, "type" | "repo") {
        Err(TagError::Reserved)
    } else {
        Ok(())
    }
}

/// A field that the sender adds to every event. Parses from `KEY=VALUE`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tag {
    name: String,
    value: String,
}

/// Why a text is not a tag.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum TagError {
    /// There is no `=`, or the key is not a plain name.
    #[error("a tag is KEY=VALUE, with a KEY of letters, digits, `_`, `-` and `.`")]
    Malformed,
    /// The key or the value is over its limit.
    #[error("a tag's key may have {MAX_TAG_KEY_BYTES} bytes and its value {MAX_TAG_VALUE_BYTES}")]
    TooLong,
    /// The key is `type` or `repo`.
    #[error(
        "the tags `type` and `repo` name the parser and the repository, and cannot be set; choose another key"
    )]
    Reserved,
}

impl Tag {
    /// The field's name: `#` and the key.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The field's value.
    pub fn value(&self) -> &str {
        &self.value
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}={}", &self.name[1..], self.value)
    }
}

impl FromStr for Tag {
    type Err = TagError;

    fn from_str(text: &str) -> Result<Self, TagError> {
        let (key, value) = text.split_once('=').ok_or(TagError::Malformed)?;
        let key = key.strip_prefix('#').unwrap_or(key);
        check_tag(key, value.as_bytes())?;
        Ok(Self { name: format!("#{key}"), value: value.to_owned() })
    }
}
