//! `parseTimestamp` and `findTimestamp`

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::fmt::strtime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;
use kerf_intake::parse_zone;
use kerf_segment::{Number, utc_millis};
use regex_automata::meta::Regex;
use regex_automata::{Anchored, Input, PatternID};

use super::format_time::moment;
use super::{Arguments, Build, Function};
use crate::batch::Kind;
use crate::compile::Scope;
use crate::error::Checked;
use crate::functions::arguments::expected;
use crate::row::lossy;
use crate::syntax::{Spanned, Text};
use crate::transform::arithmetic::whole;
use crate::transform::{Cases, Transform};

pub(super) const PARSE_TIMESTAMP: Function = Function {
    name: "parseTimestamp",
    help: "reads a time as ISO 8601, by a Java pattern, or as epoch `seconds`, `millis` or `nanos`",
    example: "day := \"04/03/2026\" | parseTimestamp(\"dd/MM/yyyy\", field=day, as=time)",
    parameters: &[
        "format",
        "field!",
        "timezone",
        "timezoneField=@timezone",
        "timezoneAs=@timezone",
        "caseSensitive=true",
        "addErrors=true",
        "as=@timestamp",
    ],
    build: Build::Transform(parse_timestamp),
};

pub(super) const FIND_TIMESTAMP: Function = Function {
    name: "findTimestamp",
    help: "reads the first time in a field that is written in a common way",
    example: "note := \"seen 2026-03-04 05:06:07\" | findTimestamp(field=note, as=time)",
    parameters: &[
        "field=@rawstring",
        "timezone",
        "timezoneField=@timezone",
        "timezoneAs=@timezone",
        "addErrors=true",
        "as=@timestamp",
    ],
    build: Build::Transform(|arguments, scope| {
        let year = this_year(scope);
        of_bytes(arguments, scope, move |text| find(text, year))
    }),
};

/// What a text says of a time.
enum Reading {
    Moment(Timestamp),
    Clock(DateTime, Option<TimeZone>),
}

fn this_year(scope: &Scope) -> i16 {
    let now = Timestamp::from_nanosecond(scope.shared.environment.now.into()).unwrap_or_default();
    TimeZone::UTC.to_datetime(now).year()
}

fn parse_timestamp(arguments: &Arguments, scope: &mut Scope) -> Checked<Transform> {
    let is_case_sensitive = arguments.flag("caseSensitive")?;
    let Some(format) = arguments.optional_text("format")? else {
        return of_bytes(arguments, scope, iso);
    };
    let epoch =
        |unit| move |text: &str| moment(Number::parse(text.as_bytes())?, unit).map(Reading::Moment);
    match &*format.node.to_ascii_lowercase() {
        "seconds" | "unixtime" | "unixtimeseconds" => step(arguments, scope, epoch("seconds")),
        "millis" | "milliseconds" | "unixtimemillis" => {
            step(arguments, scope, epoch("milliseconds"))
        }
        "nanos" => step(arguments, scope, |text| {
            Timestamp::from_nanosecond(whole(Number::parse(text.as_bytes())?)?.into())
                .ok()
                .map(Reading::Moment)
        }),
        _ => {
            let (formats, year) = (translated(&format)?, this_year(scope));
            let checks_case =
                is_case_sensitive && formats.iter().any(|f| f.contains("%b") || f.contains("%B"));
            step(arguments, scope, move |text| {
                let reading = formats.iter().find_map(|format| by_format(format, text, year))?;
                // The library reads the names of months in any case.
                let is_miscased =
                    |time: &DateTime| !text.contains(&time.strftime("%b").to_string());
                (!matches!(&reading, Reading::Clock(time, _) if checks_case && is_miscased(time)))
                    .then_some(reading)
            })
        }
    }
}

fn step(
    arguments: &Arguments,
    scope: &mut Scope,
    read: impl Fn(&str) -> Option<Reading> + Send + Sync + 'static,
) -> Checked<Transform> {
    of_bytes(arguments, scope, move |text| read(lossy(text).trim()))
}

fn of_bytes(
    arguments: &Arguments,
    scope: &mut Scope,
    read: impl Fn(&[u8]) -> Option<Reading> + Send + Sync + 'static,
) -> Checked<Transform> {
    // Few events have a zone, so its absence is no cause for a warning.
    let zone_field = scope.fields.column(&arguments.string("timezoneField")?);
    scope.read(&zone_field);
    let (inputs, given_zone) =
        ([arguments.column("field", scope)?, zone_field], arguments.zone("timezone")?);
    let mut outputs = arguments.target(Kind::Number, scope)?;
    outputs.push(scope.set(&arguments.text("timezoneAs")?, Kind::Text)?);
    let adds_errors = arguments.flag("addErrors")?;
    for name in ["@error", "@error_msg"].into_iter().filter(|_| adds_errors) {
        outputs.push(scope.set(&Spanned { node: name.into(), span: arguments.span }, Kind::Text)?);
    }
    let complaint = format!("{} found no time in {}", arguments.function_name(), inputs[0].name);
    Ok(Transform::new(move |batch, rows| {
        let mut last_zone = (None::<Vec<u8>>, None);
        Cases::read(batch, &inputs, rows)?.derive(batch, &outputs, |values, sink| {
            if values[1] != last_zone.0.as_deref() {
                let zone = values[1].and_then(|name| parse_zone(str::from_utf8(name).ok()?));
                last_zone = (values[1].map(<[u8]>::to_vec), zone);
            }
            let reading = values[0].and_then(&read);
            let time = reading.and_then(|reading| match reading {
                Reading::Moment(moment) => Some((moment, TimeZone::UTC)),
                Reading::Clock(clock, zone) => {
                    let zone = zone
                        .or_else(|| given_zone.clone().or(last_zone.1.clone()))
                        .unwrap_or(TimeZone::UTC);
                    Some((zone.to_timestamp(clock).ok()?, zone))
                }
            });
            match time {
                Some((moment, zone)) => {
                    let millis = moment.subsec_nanosecond().div_euclid(1_000_000);
                    sink.put_integer(0, moment.as_second() * 1000 + i64::from(millis));
                    sink.write(1, |out| write_zone(moment, zone, out));
                }
                None if adds_errors => {
                    sink.put(2, b"true");
                    sink.put(3, complaint.as_bytes());
                }
                None => {}
            }
        })
    }))
}

fn write_zone(moment: Timestamp, zone: TimeZone, out: &mut Vec<u8>) -> Option<()> {
    match zone.iana_name() {
        Some("UTC") => out.push(b'Z'),
        Some(name) => out.extend_from_slice(name.as_bytes()),
        None => out.extend(moment.to_zoned_datetime(zone).strftime("%:z").to_string().bytes()),
    }
    Some(())
}

fn iso(text: &[u8]) -> Option<Reading> {
    if let Some(millis) = utc_millis(text) {
        return Timestamp::from_millisecond(millis).ok().map(Reading::Moment);
    }
    let text = lossy(text);
    let pieces = Pieces::parse(text.trim()).ok()?;
    let clock = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
    Some(Reading::Clock(clock, pieces.to_numeric_offset().map(TimeZone::fixed)))
}

/// `format` is for `strptime`, but may end in [`ZONE`].
fn by_format(format: &str, text: &str, year: i16) -> Option<Reading> {
    let unzoned = format.strip_suffix(ZONE);
    let (mut parts, length) =
        strtime::BrokenDownTime::parse_prefix(unzoned.unwrap_or(format), text).ok()?;
    let zone = match (unzoned, text.get(length..)?) {
        (Some(_), rest) => Some(parse_zone(rest)?),
        (None, "") => parts.offset().map(TimeZone::fixed),
        (None, _) => return None,
    };
    parts.set_year(parts.year().or(Some(year))).ok()?;
    Some(Reading::Clock(parts.to_datetime().ok()?, zone))
}

/// Stands for a zone in any form, where it ends a format.
const ZONE: &str = "\0";
/// Each optional part doubles the formats to try.
const MAX_FORMATS: usize = 32;

/// The `strptime` formats that a pattern of Java's `DateTimeFormatter` stands for, longest first.
fn translated(pattern: &Text) -> Checked<Vec<String>> {
    let bad = || expected("a pattern such as yyyy-MM-dd'T'HH:mm:ss.SSSXXX", pattern);
    // The formats so far, and at each open `[` those that leave its part out.
    let (mut formats, mut skipping) = (vec![String::new()], Vec::new());
    let mut chars = pattern.node.chars().peekable();
    while let Some(c) = chars.next() {
        let mut count = 1;
        while c.is_ascii_alphabetic() && chars.next_if_eq(&c).is_some() {
            count += 1;
        }
        let code = match (c, count) {
            ('[', _) if skipping.len() < MAX_FORMATS => {
                skipping.push(formats.clone());
                continue;
            }
            (']', _) if formats.len() < MAX_FORMATS => {
                formats.extend(skipping.pop().ok_or_else(bad)?);
                continue;
            }
            ('\'', _) => match chars.by_ref().take_while(|&c| c != '\'').collect::<String>() {
                quoted if quoted.is_empty() => "'",
                quoted => &quoted.replace('%', "%%"),
            },
            ('y' | 'u' | 'Y', 2) => "%y",
            ('y' | 'u' | 'Y', _) => "%Y",
            ('M' | 'L', 1 | 2) => "%m",
            ('M' | 'L', 3) => "%b",
            ('M' | 'L', _) => "%B",
            ('d', _) => "%d",
            ('D', _) => "%j",
            ('E', 1..=3) => "%a",
            ('E', _) => "%A",
            ('H', _) => "%H",
            ('h', _) => "%I",
            ('a', _) => "%p",
            ('m', _) => "%M",
            ('s', _) => "%S",
            ('S' | 'n', _) => "%f",
            ('X' | 'x' | 'Z' | 'z' | 'V' | 'O', _) if chars.clone().all(|c| c == ']') => ZONE,
            ('X' | 'x', 3) => "%:z",
            ('X' | 'x' | 'Z', _) => "%z",
            ('%', _) => "%%",
            _ if c.is_ascii_alphabetic() || c == '[' || c == ']' => return Err(bad()),
            _ => &c.to_string(),
        };
        formats.iter_mut().for_each(|format| format.push_str(code));
    }
    Ok(formats)
}

/// Each way to write a time: how to spot it, and the formats to read it by.
const COMMON: [(&str, &[&str]); 7] = [
    (r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?:Z|[+-]\d\d:?\d\d)?", &[]),
    (r"\d{4}/\d\d/\d\d \d\d:\d\d:\d\d(?:\.\d{1,9})?", &["%Y/%m/%d %H:%M:%S%.f"]),
    (
        r"\d\d/[A-Z][a-z]{2}/\d{4}:\d\d:\d\d:\d\d(?: [+-]\d{4})?",
        &["%d/%b/%Y:%H:%M:%S %z", "%d/%b/%Y:%H:%M:%S"],
    ),
    (
        r"\d\d? [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d(?: [+-]\d{4})?",
        &["%d %b %Y %H:%M:%S %z", "%d %b %Y %H:%M:%S"],
    ),
    (
        r"[A-Z][a-z]{2} +\d\d?(?: \d{4})? \d\d:\d\d:\d\d(?:\.\d{1,9})?",
        &["%b %d %Y %H:%M:%S%.f", "%b %d %H:%M:%S%.f"],
    ),
    (r"\b1\d{12}\b", &[]),
    (r"\b1\d{9}(?:\.\d{1,9})?\b", &[]),
];

static SPOTTER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new_many(&COMMON.map(|(pattern, _)| format!("(?-u){pattern}"))).ok());

fn find(text: &[u8], year: i16) -> Option<Reading> {
    let spotter = SPOTTER.as_ref()?;
    // Every way has a digit, and none that starts with letters goes on with a year. So an ISO time at the
    // first digit is the first time, and a search that knows its start takes half as long.
    let start = text.iter().position(u8::is_ascii_digit)?;
    let first = spotter.search_half(&Input::new(text).range(start..).anchored(Anchored::Yes));
    let first = first.filter(|end| end.pattern() == PatternID::ZERO);
    if let Some(reading) = first.and_then(|end| iso(&text[start..end.offset()])) {
        return Some(reading);
    }
    spotter.find_iter(text).find_map(|found| {
        let text = &text[found.range()];
        match COMMON[found.pattern().as_usize()].1 {
            [] => match Number::parse(text) {
                Some(number) => moment(number, "auto").map(Reading::Moment),
                None => iso(text),
            },
            formats => formats.iter().find_map(|format| by_format(format, &lossy(text), year)),
        }
    })
}
