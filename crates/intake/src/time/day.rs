//! Dates, in the orders and spellings that programs and spreadsheets write.

use std::str::FromStr;

use jiff::civil::Date;

use super::cursor::{Cursor, Names};

const MONTHS: Names<12> = Names::new([
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]);
const WEEKDAYS: Names<7> =
    Names::new(["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]);

/// What a text says of the date.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Day {
    Known(Date),
    Yearless { month: i8, day: i8 },
    Numeric(Numeric),
}

/// Three numbers, such as `03/04/2026`, that do not say which is which.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Numeric {
    /// Its date in each [`DateOrder`] that gives one.
    readings: [Option<Date>; 3],
    /// Nearly everyone who writes `04.03.2026` puts the day first.
    is_dotted: bool,
}

/// The order of the day, the month and the year in a date such as `03/04/2026`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it")]
pub enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

impl DateOrder {
    const ALL: [DateOrder; 3] = [Self::Dmy, Self::Mdy, Self::Ymd];

    /// As users write it.
    pub fn name(self) -> &'static str {
        ["dmy", "mdy", "ymd"][self as usize]
    }
}

impl FromStr for DateOrder {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let order = Self::ALL.into_iter().find(|order| order.name().eq_ignore_ascii_case(text));
        order.ok_or("the order of a date is dmy, mdy or ymd")
    }
}

/// The orders that a stream's dates may be in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Orders([bool; 3]);

impl Orders {
    /// Only `order`, or all if there is none.
    pub fn of(order: Option<DateOrder>) -> Self {
        Self(DateOrder::ALL.map(|own| order.is_none_or(|order| order == own)))
    }

    /// Those in which `date` can be read. If it can be in none of these, it has its own.
    pub fn reading(self, date: Numeric) -> Self {
        let own = date.readings.map(|reading| reading.is_some());
        let both = std::array::from_fn(|at| self.0[at] && own[at]);
        Self(if both.contains(&true) { both } else { own })
    }

    /// The one that is left.
    pub fn only(self) -> Option<DateOrder> {
        DateOrder::ALL.into_iter().find(|&order| self == Self::of(Some(order)))
    }
}

impl Numeric {
    /// The date, unless `orders` leave several.
    pub fn date(self, orders: Orders) -> Option<Date> {
        let Orders(allowed) = orders.reading(self);
        let mut dates =
            self.readings.into_iter().zip(allowed).filter_map(|(date, is)| date.filter(|_| is));
        let first = dates.next()?;
        ((self.is_dotted && allowed[0]) || dates.all(|date| date == first)).then_some(first)
    }
}

/// The date at the cursor, after any weekday.
#[inline(always)]
pub fn parse(cursor: &mut Cursor) -> Option<Day> {
    match cursor.three(b"0000-00-00") {
        Some([year, month, day]) => date(year, month, day).map(Day::Known),
        None => in_other_spelling(cursor),
    }
}

fn in_other_spelling(cursor: &mut Cursor) -> Option<Day> {
    let mut month = cursor.name(&MONTHS);
    if month.is_none() && cursor.name(&WEEKDAYS).is_some() {
        cursor.mark(b",.");
        cursor.spaces();
        month = cursor.name(&MONTHS);
    }
    if let Some(month) = month {
        // Syslog's, which the steps below would read more slowly.
        if let [b' ', tens @ (b' ' | b'0'..=b'3'), ones @ b'0'..=b'9', b' ', _, _, b':', ..] =
            *cursor.rest()
        {
            cursor.at += 3;
            return yearless(month, i16::from(tens & 0xf) * 10 + i16::from(ones & 0xf));
        }
        cursor.mark(b"-/.");
        cursor.spaces();
        let day = cursor.number(1..=2)?;
        skip_ordinal(cursor);
        return with_year(cursor, month, day);
    }
    match cursor.next_digits().len() {
        8 | 12 | 14 => {
            let (year, month, day) = (cursor.digits(4), cursor.digits(2), cursor.digits(2));
            date(year, month, day).filter(|_| (1970..2100).contains(&year)).map(Day::Known)
        }
        4 => {
            let (year, mark) = (cursor.digits(4), cursor.mark(b"-/.")?);
            let month = cursor.number(1..=2).or_else(|| cursor.name(&MONTHS))?;
            cursor.mark(&[mark])?;
            date(year, month, cursor.number(1..=2)?).map(Day::Known)
        }
        length @ (1 | 2) => after_short_number(cursor, length),
        _ => None,
    }
}

fn after_short_number(cursor: &mut Cursor, length: usize) -> Option<Day> {
    let first = cursor.digits(length);
    skip_ordinal(cursor);
    let mark = cursor.mark(b"-/. ")?;
    if let Some(month) = cursor.name(&MONTHS) {
        return with_year(cursor, month, first);
    }
    let second = cursor.number(1..=2).filter(|_| mark != b' ')?;
    if cursor.mark(&[mark]).is_none() {
        // Android's `03-04 05:06:07.123`.
        let has_fraction = matches!(cursor.rest(), [b' ', _, _, b':', _, _, b':', _, _, b'.', ..]);
        return yearless(first, second).filter(|_| mark == b'-' && has_fraction);
    }
    let (third, is_short) = match cursor.number(4..=4) {
        Some(year) => (year, false),
        None => (cursor.number(2..=2)?, true),
    };
    let readings = [
        date(full_year(third), second, first),
        date(full_year(third), first, second),
        date(full_year(first), second, third).filter(|_| is_short && length == 2),
    ];
    readings
        .iter()
        .any(Option::is_some)
        .then_some(Day::Numeric(Numeric { readings, is_dotted: mark == b'.' }))
}

/// A named month and its day, with the year that may follow them.
fn with_year(cursor: &mut Cursor, month: i16, day: i16) -> Option<Day> {
    let mut ahead = *cursor;
    ahead.mark(b",-/.");
    ahead.spaces();
    let short =
        |ahead: &mut Cursor| ahead.number(2..=2).filter(|_| !ahead.rest().starts_with(b":"));
    match ahead.number(4..=4).or_else(|| short(&mut ahead)) {
        Some(year) => {
            *cursor = ahead;
            date(full_year(year), month, day).map(Day::Known)
        }
        None => yearless(month, day),
    }
}

fn skip_ordinal(cursor: &mut Cursor) {
    if cursor.rest().first().is_some_and(u8::is_ascii_lowercase) {
        ["st", "nd", "rd", "th"].into_iter().any(|suffix| cursor.literal(suffix));
    }
}

pub fn yearless(month: i16, day: i16) -> Option<Day> {
    const LEAP_YEAR: i16 = 2000;
    date(LEAP_YEAR, month, day).map(|date| Day::Yearless { month: date.month(), day: date.day() })
}

fn full_year(year: i16) -> i16 {
    match year {
        0..70 => 2000 + year,
        70..100 => 1900 + year,
        _ => year,
    }
}

#[inline]
fn date(year: i16, month: i16, day: i16) -> Option<Date> {
    Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()
}
