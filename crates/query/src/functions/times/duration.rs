//! `formatDuration`

use std::io::Write;

use kerf_segment::Number;

use super::{Build, Function};
use crate::batch::Kind;
use crate::functions::text::each_text;
use crate::transform::arithmetic::whole;

const SECOND: i128 = 1_000_000_000;
/// In nanoseconds.
const UNITS: [(&str, i128); 7] = [
    ("d", 86_400 * SECOND),
    ("h", 3600 * SECOND),
    ("m", 60 * SECOND),
    ("s", SECOND),
    ("ms", 1_000_000),
    ("us", 1000),
    ("ns", 1),
];

pub(super) const FORMAT_DURATION: Function = Function {
    name: "formatDuration",
    help: "writes a length of time like `1m1s500ms`; `precision` keeps only so many units",
    example: "formatDuration(duration_ms, precision=2)",
    parameters: &["field!", "from=ms", "precision=0", "as"],
    build: Build::Transform(|arguments, scope| {
        let from = arguments.choice("from", &UNITS.map(|(name, _)| name))?;
        let unit = UNITS.iter().find(|(name, _)| *name == from).map_or(1, |(_, nanos)| *nanos);
        let precision = Some(arguments.count("precision", 0..=100)?).filter(|&units| units > 0);
        each_text(arguments, Kind::Text, scope, move |text, out| {
            let number = Number::parse(text)?;
            let nanos = whole(number)
                .map_or((number.to_f64() * unit as f64).round() as i128, |n| i128::from(n) * unit);
            if nanos == 0 {
                return write!(out, "0{from}").ok();
            }
            out.extend((nanos < 0).then_some(b'-'));
            let mut left = nanos.checked_abs()?;
            let parts = UNITS.iter().filter_map(|(name, size)| {
                let count = (left >= *size).then(|| left / size)?;
                left -= count * size;
                Some((count, name))
            });
            parts
                .take(precision.unwrap_or(UNITS.len()))
                .try_for_each(|(count, name)| write!(out, "{count}{name}").ok())
        })
    }),
};
