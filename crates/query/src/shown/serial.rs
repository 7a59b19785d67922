//! A row in JSON, where it is a flat object, and between instances of the engine, where its texts keep their bytes.

use std::fmt;

use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::row::{Row, Value};

#[derive(Serialize, Deserialize)]
#[serde(remote = "Value")]
enum Exact {
    Text(Vec<u8>),
    Int(i128),
    Float(f64),
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            _ if !serializer.is_human_readable() => Exact::serialize(self, serializer),
            Value::Text(ref text) => serializer.serialize_str(&crate::row::lossy(text)),
            Value::Int(number) => match i64::try_from(number) {
                Ok(small) => serializer.serialize_i64(small),
                Err(_) => serializer.serialize_i128(number),
            },
            Value::Float(number) => serializer.serialize_f64(number),
        }
    }
}

/// A whole number stays exact, however large.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !deserializer.is_human_readable() {
            return Exact::deserialize(deserializer);
        }
        let json = <&RawValue>::deserialize(deserializer)?.get();
        if json.starts_with('"') {
            let text: String = serde_json::from_str(json).map_err(de::Error::custom)?;
            return Ok(Value::Text(text.into()));
        }
        let number = json.parse().map(Value::Int);
        number.or_else(|_| json.parse().map(Value::Float)).map_err(de::Error::custom)
    }
}

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (&**name, value)))
    }
}

/// The columns stay in order.
impl<'de> Deserialize<'de> for Row {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Cells)
    }
}

struct Cells;

impl<'de> Visitor<'de> for Cells {
    type Value = Row;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a flat object of strings and numbers")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Row, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Row)
    }
}
