//! What the sender has chosen, and what a stream's start has shown.

use std::fmt;
use std::sync::Arc;

use jiff::tz::TimeZone;

use crate::formats::table::Table;
use crate::time::{Clock, Orders};
use crate::{DateOrder, Format, Program};

/// Which parser reads the events.
#[derive(Clone, Default)]
pub enum Choice {
    /// For each, the built-in one that fits it.
    #[default]
    Auto,
    /// This one. An event that it does not fit is plain text.
    Format(Format),
    /// One that the user has written.
    Program(Arc<dyn Program>),
}

impl fmt::Debug for Choice {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl Choice {
    /// What users call it.
    pub fn name(&self) -> &str {
        match self {
            Choice::Auto => "auto",
            Choice::Format(format) => format.name(),
            Choice::Program(program) => program.name(),
        }
    }
}

/// How text is to be read.
#[derive(Debug, Clone)]
pub struct Rules {
    /// Which parser reads it.
    pub parser: Choice,
    /// The zone of a time that has none.
    pub zone: TimeZone,
    /// How to read `03/04/2026`, if not as the text's other dates show.
    pub date_order: Option<DateOrder>,
    /// The text is a later part of something that is known to be no table.
    pub is_no_table: bool,
}

impl Default for Rules {
    fn default() -> Self {
        Self { parser: Choice::Auto, zone: TimeZone::UTC, date_order: None, is_no_table: false }
    }
}

impl Rules {
    /// What users call the zone.
    pub fn zone_name(&self) -> String {
        let offset =
            || self.zone.to_fixed_offset().map(|offset| offset.to_string()).unwrap_or_default();
        self.zone.iana_name().map_or_else(offset, str::to_owned)
    }

    pub(crate) fn only(&self) -> Option<Format> {
        if let Choice::Format(format) = self.parser { Some(format) } else { None }
    }
}

/// What all the events of a file or a request share.
pub struct Stream {
    pub(crate) rules: Rules,
    pub(crate) source: Option<String>,
    pub(crate) table: Option<Table>,
    pub(crate) orders: Orders,
}

impl Stream {
    /// One of which nothing has been seen. `source` is its events' `@source`.
    pub fn new(rules: Rules, source: Option<String>) -> Self {
        Self { orders: Orders::of(rules.date_order), rules, source, table: None }
    }

    /// What must come before any of its rows for them to be read as they are here. `None` if it is no table.
    pub fn table_start(&self) -> Option<Vec<u8>> {
        self.table
            .as_ref()
            .map(|table| [b"sep=", &[table.separator, b'\n'][..], &table.header, b"\n"].concat())
    }

    /// The order of its dates, if that is known.
    pub fn date_order(&self) -> Option<DateOrder> {
        self.orders.only()
    }

    pub(crate) fn clock(&self, arrival: i64) -> Clock<'_> {
        Clock { zone: &self.rules.zone, orders: self.orders, arrival }
    }
}
