//! `formatTime`, `now`, and the functions that give one part of a time.

use std::io::Write;
use std::rc::Rc;

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use kerf_segment::Number;

use super::{Arguments, Build, Function};
use crate::batch::{Coded, Kind, MISSING, TIMESTAMP, Vector, each_number};
use crate::compile::Scope;
use crate::error::Checked;
use crate::functions::arguments::expected;
use crate::time::to_millis;
use crate::transform::arithmetic::{integer, whole};
use crate::transform::{Cases, Expression, Transform};

/// Up to this, a time of unknown unit is in seconds: the year 5138, or in milliseconds 1973.
const MAX_SECONDS: f64 = 1e11;
const DAY_SECONDS: i64 = 86_400;
const DAY_NAMES: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

pub(super) const FORMAT_TIME: Function = Function {
    name: "formatTime",
    help: "writes an epoch time with Java's codes, such as `%Y %m %d %H %M %S %L %F %T %Z`",
    example: "day := formatTime(\"%F\", timezone=\"Europe/Oslo\")",
    parameters: &["format!", "as!", "field=@timestamp", "timezone=UTC", "locale", "unit=auto"],
    build: Build::Transform(format_time),
};

pub(super) const NOW: Function = Function {
    name: "now",
    help: "gives the time at which the search began, in epoch milliseconds",
    example: "age := now() - @timestamp",
    parameters: &["as=_now"],
    build: Build::Value(|_, scope| {
        Ok(Expression::number(integer(to_millis(scope.shared.environment.now))))
    }),
};

pub(super) const HOUR: Function = Function {
    name: "time:hour",
    help: "gives the hour of a time in epoch milliseconds, from 0 to 23",
    example: "time:hour(timezone=\"+02:00\") | groupBy(_hour)",
    parameters: &["field=@timestamp", "timezone=UTC", "as=_hour"],
    build: Build::Value(|arguments, scope| {
        part(arguments, scope, |seconds| seconds.rem_euclid(DAY_SECONDS) / 3600)
    }),
};

pub(super) const DAY_OF_WEEK: Function = Function {
    name: "time:dayOfWeek",
    help: "gives the day of the week, from 1 for Monday to 7",
    example: "time:dayOfWeek() | groupBy(_dayOfWeek)",
    parameters: &["field=@timestamp", "timezone=UTC", "as=_dayOfWeek"],
    build: Build::Value(day_of_week),
};

pub(super) const DAY_OF_WEEK_NAME: Function = Function {
    name: "time:dayOfWeekName",
    help: "gives the English name of the day of the week",
    example: "time:dayOfWeekName() | groupBy(_dayOfWeekName)",
    parameters: &["field=@timestamp", "timezone=UTC", "as=_dayOfWeekName"],
    build: Build::Value(|arguments, scope| {
        let day = day_of_week(arguments, scope)?;
        Ok(Expression::new(Kind::Text, move |batch, rows| {
            let (rows, days) = day.evaluate(batch, rows)?.numbers(rows)?;
            let codes =
                each_number(&days).map(|day| whole(day).map_or(MISSING, |day| day as u32 - 1));
            let entries = Rc::new(DAY_NAMES.into_iter().collect());
            Ok(Vector::of_codes(&rows, Coded { codes: codes.collect(), entries }))
        }))
    }),
};

fn day_of_week(arguments: &Arguments, scope: &mut Scope) -> Checked<Expression> {
    // The epoch was a Thursday.
    part(arguments, scope, |seconds| (seconds.div_euclid(DAY_SECONDS) + 3).rem_euclid(7) + 1)
}

/// `part` is given the seconds since the epoch on the local clock.
fn part(
    arguments: &Arguments,
    scope: &mut Scope,
    part: impl Fn(i64) -> i64 + Send + Sync + 'static,
) -> Checked<Expression> {
    let zone = arguments.zone("timezone")?.unwrap_or(TimeZone::UTC);
    let field = Expression::field(arguments.column("field", scope)?);
    let fixed = zone.to_fixed_offset().ok();
    Ok(field.map(move |number| {
        let time = moment(number, "milliseconds")?;
        let offset = fixed.unwrap_or_else(|| zone.to_offset(time)).seconds();
        Some(integer(part(time.as_millisecond().div_euclid(1000) + i64::from(offset))))
    }))
}

fn format_time(arguments: &Arguments, scope: &mut Scope) -> Checked<Transform> {
    if let Some(locale) =
        arguments.optional_text("locale")?.filter(|locale| !locale.node.starts_with("en"))
    {
        return Err(expected(
            "an English locale, since months and days have only English names here",
            &locale,
        ));
    }
    let format = arguments.text("format")?;
    let mut chars = format.node.chars();
    while chars.any(|c| c == '%') {
        if !chars.next().is_some_and(|code| code == '%' || code == 'n' || is_time_code(code)) {
            return Err(expected(
                "a code such as %Y, %m, %d, %H, %M or %S after each `%`",
                &format,
            ));
        }
    }
    let is_event_time = arguments.text("field")?.node == TIMESTAMP;
    let unit = match arguments.choice("unit", &["auto", "seconds", "milliseconds"])? {
        "auto" if is_event_time => "milliseconds",
        unit => unit,
    };
    written(format.node, unit, arguments, scope)
}

fn written(
    format: String,
    mut unit: &'static str,
    arguments: &Arguments,
    scope: &mut Scope,
) -> Checked<Transform> {
    let zone = arguments.zone("timezone")?.unwrap_or(TimeZone::UTC);
    let mut field = Expression::field(arguments.column("field", scope)?);
    if unit == "milliseconds" && !["%L", "%N", "%Q"].iter().any(|code| format.contains(code)) {
        // The events of one second then share a text.
        field = field.map(|millis| {
            Some(integer(moment(millis, "milliseconds")?.as_millisecond().div_euclid(1000)))
        });
        unit = "seconds";
    }
    let write = move |text: &[u8], out: &mut Vec<u8>| {
        let time = moment(Number::parse(text)?, unit)?.to_zoned_datetime(zone.clone());
        let mut bytes = format.bytes();
        while let Some(byte) = bytes.next() {
            match (byte == b'%').then(|| bytes.next()).flatten() {
                None | Some(b'%') => out.push(byte),
                Some(b'n') => out.push(b'\n'),
                Some(code) => write_time(code.into(), &time, out)?,
            }
        }
        Some(())
    };
    let output = arguments.target(Kind::Text, scope)?;
    Ok(Transform::new(move |batch, rows| {
        let cases = Cases::of(batch, &[field.evaluate(batch, &rows)?], rows)?;
        cases.derive(batch, &output, |values, sink| sink.write(0, |out| write(values[0]?, out)))
    }))
}

/// `unit` is `seconds`, `milliseconds` or `auto`.
#[inline(always)]
pub(crate) fn moment(number: Number, unit: &str) -> Option<Timestamp> {
    let is_seconds = unit == "seconds" || unit == "auto" && number.to_f64().abs() <= MAX_SECONDS;
    let factor = if is_seconds { 1000 } else { 1 };
    let rounded = || Some((number.to_f64() * factor as f64).round() as i64);
    Timestamp::from_millisecond(
        whole(number).map_or_else(rounded, |whole| whole.checked_mul(factor))?,
    )
    .ok()
}

pub(crate) fn is_time_code(code: char) -> bool {
    "HIklMSLNpzZsQBbhAaCYyjmdeRTrDFc".contains(code)
}

/// Writes what Java's `%t` does with `code`.
pub(crate) fn write_time(code: char, time: &ZonedDateTime, out: &mut Vec<u8>) -> Option<()> {
    let mut digits = |numbers: &[i16], separator: u8| {
        for (at, &number) in numbers.iter().enumerate() {
            out.extend(
                (at > 0)
                    .then_some(separator)
                    .into_iter()
                    .chain((0..10).contains(&number).then_some(b'0')),
            );
            out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
        }
        Some(())
    };
    let (date, clock) = (
        [time.year(), time.month().into(), time.day().into()],
        [time.hour(), time.minute(), time.second()].map(i16::from),
    );
    let strftime = match code {
        // The usual codes are written here, since reading a format takes longer than writing them.
        'Y' => return digits(&date[..1], 0),
        'm' => return digits(&date[1..2], 0),
        'd' => return digits(&date[2..], 0),
        'F' => return digits(&date, b'-'),
        'H' => return digits(&clock[..1], 0),
        'M' => return digits(&clock[1..2], 0),
        'S' => return digits(&clock[2..], 0),
        'R' => return digits(&clock[..2], b':'),
        'T' => return digits(&clock, b':'),
        'Q' => return write!(out, "{}", time.timestamp().as_millisecond()).ok(),
        'L' => "%3f",
        'N' => "%9f",
        'k' => "%-H",
        'l' => "%-I",
        'e' => "%-d",
        'p' => "%P",
        'h' => "%b",
        'r' => "%I:%M:%S %p",
        'c' => "%a %b %d %T %Z %Y",
        _ => &format!("%{code}"),
    };
    write!(out, "{}", time.strftime(strftime)).ok()
}
