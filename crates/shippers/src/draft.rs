//! The fields of the event that is being decoded, after those that its group shares.

use kerf_intake::{Fields, nanos_of};

use crate::failure::Flaw;
use crate::json::{Value, text_of};
use crate::limits::FIELD_BYTES;

/// What a field is charged beside its name and value.
const FIELD_OVERHEAD_BYTES: usize = 32;

/// A state of the fields to go back to.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    count: usize,
    bytes: usize,
}

/// Fields that keep within their limit. After an error, go back to a [`Mark`].
#[derive(Default)]
pub struct Draft {
    pub fields: Fields,
    pub bytes: usize,
}

impl Draft {
    pub fn mark(&self) -> Mark {
        Mark { count: self.fields.count(), bytes: self.bytes }
    }

    pub fn go_back(&mut self, mark: Mark) {
        self.fields.truncate(mark.count);
        self.bytes = mark.bytes;
    }

    pub fn push(&mut self, name: &[u8], value: &[u8]) -> Result<(), Flaw> {
        self.charge(name.len() + value.len())?;
        self.fields.push(&String::from_utf8_lossy(name), value);
        Ok(())
    }

    pub fn push_tag(&mut self, key: &[u8], value: &[u8]) -> Result<(), Flaw> {
        self.charge(key.len() + value.len())?;
        self.fields.push_tag(&String::from_utf8_lossy(key), value);
        Ok(())
    }

    /// Adds a field unless its value is empty, which is how protobuf says that there is none.
    pub fn push_unless_empty(&mut self, name: &str, value: &[u8]) -> Result<(), Flaw> {
        if value.is_empty() { Ok(()) } else { self.push(name.as_bytes(), value) }
    }

    pub fn push_value(&mut self, name: &str, value: Option<Value>) -> Result<(), Flaw> {
        self.push_unless_empty(name, &text_of(value)?.unwrap_or_default())
    }

    /// Adds the values of a JSON object, under their flattened names.
    pub fn push_object(&mut self, object: Option<Value>) -> Result<(), Flaw> {
        let Some(Value(object)) = object else { return Ok(()) };
        if object.len() > FIELD_BYTES {
            return Err(Flaw::TooManyFields);
        }
        let earlier = self.fields.count();
        if !self.fields.push_json("", object) {
            return Err(Flaw::Expected("fields to be a JSON object"));
        }
        let sizes = self.fields.iter().skip(earlier).map(|(name, value)| name.len() + value.len());
        self.bytes += sizes.map(|bytes| bytes + FIELD_OVERHEAD_BYTES).sum::<usize>();
        self.check()
    }

    /// Reads a shipper's time. One that is no time is kept, as `_@timestamp`.
    pub fn time(&mut self, value: Option<Value>) -> Result<Option<i64>, Flaw> {
        let Some(text) = text_of(value)? else { return Ok(None) };
        let time = nanos_of(&text);
        if time.is_none() {
            self.push_unless_empty("@timestamp", &text)?;
        }
        Ok(time)
    }

    fn charge(&mut self, bytes: usize) -> Result<(), Flaw> {
        self.bytes += bytes + FIELD_OVERHEAD_BYTES;
        self.check()
    }

    fn check(&self) -> Result<(), Flaw> {
        if self.bytes > FIELD_BYTES { Err(Flaw::TooManyFields) } else { Ok(()) }
    }
}
