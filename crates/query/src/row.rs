//! The rows that a query gives.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, LazyLock};

use kerf_segment::{Event, Number};

use crate::batch::{ID, RAWSTRING, TIMESTAMP};
use crate::time::to_millis;

/// What an allocator adds to a small allocation.
const ALLOCATION_BYTES: usize = 16;

static EVENT_NAMES: LazyLock<[Arc<str>; 3]> =
    LazyLock::new(|| [TIMESTAMP, ID, RAWSTRING].map(Arc::from));

/// [`String::from_utf8_lossy`], but many times quicker for a text that is valid.
#[inline]
pub(crate) fn lossy(text: &[u8]) -> Cow<'_, str> {
    str::from_utf8(text).map_or_else(|_| String::from_utf8_lossy(text), Cow::Borrowed)
}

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

    /// The same, without a copy.
    pub fn into_bytes(self) -> Vec<u8> {
        match self {
            Value::Text(text) => text,
            number => number.to_string().into_bytes(),
        }
    }

    /// A computed number, whole where it can be. An overflow gives no value.
    #[inline]
    pub(crate) fn float(number: f64) -> Option<Value> {
        const EXACT_UP_TO: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
        if number.abs() <= EXACT_UP_TO && (number as i64) as f64 == number {
            return Some(Value::Int((number as i64).into()));
        }
        number.is_finite().then_some(Value::Float(number))
    }

    /// `mantissa` × 10<sup>-scale</sup>, rounded once if it is not whole.
    pub(crate) fn decimal(mantissa: i128, scale: u8) -> Option<Value> {
        match 10i128.checked_pow(scale.into()) {
            Some(unit) if mantissa % unit == 0 => Some(Value::Int(mantissa / unit)),
            _ => Value::float(format!("{mantissa}e-{scale}").parse().ok()?),
        }
    }

    pub(crate) fn number(number: Number) -> Option<Value> {
        match number {
            Number::Scaled { mantissa, scale } => Value::decimal(mantissa.into(), scale),
            Number::Float(number) => Value::float(number),
        }
    }

    /// A field's text as a row shows it. `is_number` says that a step computed it.
    pub(crate) fn shown(text: &[u8], is_number: bool) -> Value {
        let number = || {
            let whole = str::from_utf8(text).ok()?.parse().ok().map(Value::Int);
            whole.or_else(|| Value::number(Number::parse(text)?))
        };
        is_number.then(number).flatten().unwrap_or_else(|| Value::Text(text.to_vec()))
    }

    pub(crate) fn to_f64(&self) -> Option<f64> {
        match *self {
            Value::Text(_) => None,
            Value::Int(number) => Some(number as f64),
            Value::Float(number) => Some(number),
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        match self {
            Value::Text(text) => text.capacity() + ALLOCATION_BYTES,
            _ => 0,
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

/// Named values, in column order. It serialises as a flat object.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Row(pub Vec<(Arc<str>, Value)>);

impl Row {
    /// The value of a field, if the row has it.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.iter().find(|(held, _)| &**held == name).map(|(_, value)| value)
    }

    /// With only these fields and in this order, if there is a list.
    pub(crate) fn projected(mut self, names: Option<&[Arc<str>]>) -> Row {
        let Some(names) = names else { return self };
        let mut kept = 0;
        for name in names {
            if let Some(at) = self.0[kept..].iter().position(|(held, _)| held == name) {
                self.0.swap(kept, kept + at);
                kept += 1;
            }
        }
        self.0.truncate(kept);
        self
    }

    /// The memory that it holds.
    pub fn heap_bytes(&self) -> usize {
        let values: usize = self.0.iter().map(|(_, value)| value.heap_bytes()).sum();
        values + self.0.capacity() * size_of::<(Arc<str>, Value)>() + ALLOCATION_BYTES
    }
}

/// `@timestamp`, `@id` and `@rawstring`, then the event's fields. A field with one of those three names, as
/// many JSON loggers write, gives way; it is still in `@rawstring`.
impl From<Event> for Row {
    fn from(Event { id, raw, fields }: Event) -> Row {
        let own = [
            Value::Int(to_millis(id.time).into()),
            Value::Text(id.to_string().into_bytes()),
            Value::Text(raw),
        ];
        let mut cells = Vec::with_capacity(own.len() + fields.len());
        cells.extend(EVENT_NAMES.iter().cloned().zip(own));
        let fields = fields.into_iter().filter(|(name, _)| !EVENT_NAMES.contains(name));
        cells.extend(fields.map(|(name, value)| (name, Value::Text(value))));
        Row(cells)
    }
}

/// The whole answer of a query that aggregates.
#[derive(Debug, Clone, PartialEq)]
pub struct Table {
    /// The columns in order, or `None` when the rows are whole events. A row may lack some.
    pub columns: Option<Vec<Arc<str>>>,
    /// The rows in order.
    pub rows: Vec<Row>,
    /// What the user should know about this answer.
    pub warnings: Vec<String>,
}
