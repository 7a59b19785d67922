//! The rows that a query gives.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::{Serialize, Serializer};

/// One cell of a row. A field from an event is text, whatever it looks like; what a query computes is a number.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// Bytes as they were stored. They need not be UTF-8.
    Text(Vec<u8>),
    /// A whole number.
    Int(i128),
    /// Any other finite number.
    Float(f64),
}

impl Value {
    /// The value's text, byte for byte.
    pub fn as_bytes(&self) -> Cow<'_, [u8]> {
        match self {
            Value::Text(text) => Cow::Borrowed(text),
            number => Cow::Owned(number.to_string().into_bytes()),
        }
    }
}

/// Bytes that are not UTF-8 show as U+FFFD. Control characters are left as they are.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Text(text) => String::from_utf8_lossy(text).fmt(f),
            Value::Int(number) => number.fmt(f),
            Value::Float(number) => number.fmt(f),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Value::Text(ref text) => serializer.serialize_str(&String::from_utf8_lossy(text)),
            Value::Int(number) => match i64::try_from(number) {
                Ok(small) => serializer.serialize_i64(small),
                Err(_) => serializer.serialize_i128(number),
            },
            Value::Float(number) => serializer.serialize_f64(number),
        }
    }
}

/// Named values, in column order. It serialises as a flat object.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Row(pub Vec<(Arc<str>, Value)>);

impl Row {
    /// The value of a field, if the row has it.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.iter().find(|(held, _)| &**held == name).map(|(_, value)| value)
    }
}

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (&**name, value)))
    }
}
