//! `unit:convert`, and the `unit` of a chart.

use super::{Arguments, Build, Function, each_text};
use crate::batch::{Kind, write_number};
use crate::compile::Scope;
use crate::error::Checked;
use crate::functions::arguments::expected;
use crate::syntax::Text;
use crate::time::parse_span_millis;
use crate::transform::Transform;
use crate::transform::arithmetic::float;
use kerf_segment::Number;

pub(super) const CONVERT: Function = Function {
    name: "unit:convert",
    help: "rescales a number, or a text such as `2 kB`, between the prefixes `kMGTPEZY`",
    example: "unit:convert(bytes, to=k, as=kilobytes)",
    parameters: &["field!", "from", "to", "unit", "binary=false", "keepUnit=false", "as"],
    build: Build::Transform(convert),
};

/// What the prefix at the start of a unit such as `kB` or `Mi` multiplies by.
fn factor(unit: &str, is_binary: bool) -> f64 {
    let power = unit.chars().next().and_then(|c| "kMGTPEZY".find(if c == 'K' { 'k' } else { c }));
    let base: f64 = if is_binary || unit.get(1..2) == Some("i") { 1024.0 } else { 1000.0 };
    power.map_or(1.0, |power| base.powi(power as i32 + 1))
}

fn convert(arguments: &Arguments, scope: &mut Scope) -> Checked<Transform> {
    let (is_binary, keeps_unit) = (arguments.flag("binary")?, arguments.flag("keepUnit")?);
    let (from, to, unit) =
        (arguments.string("from")?, arguments.string("to")?, arguments.string("unit")?);
    each_text(
        arguments,
        if keeps_unit { Kind::Text } else { Kind::Number },
        scope,
        move |text, out| {
            let text = str::from_utf8(text).ok()?;
            let digits = text.trim_end_matches(char::is_alphabetic);
            // `unit` keeps a unit that starts like a prefix, such as `Pa`, from being read as one.
            let own = text[digits.len()..].strip_suffix(&unit).unwrap_or(&text[digits.len()..]);
            let from = if from.is_empty() { own } else { &from };
            let number = Number::parse(digits.trim().as_bytes())?.to_f64();
            write_number(float(number * factor(from, is_binary) / factor(&to, is_binary))?, out);
            if keeps_unit {
                let base =
                    if factor(own, false) > 1.0 { own[1..].trim_start_matches('i') } else { own };
                let base = if unit.is_empty() { base } else { &unit };
                out.extend(to.strip_suffix(base).unwrap_or(&to).bytes().chain(base.bytes()));
            }
            Some(())
        },
    )
}

/// A change of unit such as `B/span to kB/day`, or `1/s` for a rate of what each bucket holds.
#[derive(Clone)]
pub(crate) struct Rescaling([Unit; 2]);

#[derive(Clone, Copy)]
struct Unit {
    size: f64,
    /// `None`: for each bucket.
    per_millis: Option<i64>,
}

impl Rescaling {
    pub fn parse(text: &Text) -> Checked<Rescaling> {
        let unit = |written: &str| {
            let (size, per) = written.trim().split_once('/').unwrap_or((written.trim(), "span"));
            let per_millis = match per {
                "span" | "bucket" => None,
                _ => Some(
                    parse_span_millis(per)
                        .or_else(|| parse_span_millis(&format!("1{per}")))
                        .filter(|&n| n > 0)?,
                ),
            };
            Some(Unit { size: factor(size, false), per_millis })
        };
        let units = match text.node.split_once(" to ") {
            Some((from, to)) => unit(from).zip(unit(to)),
            None => unit(&text.node).map(|to| (Unit { per_millis: None, ..to }, to)),
        };
        units
            .map(|(from, to)| Rescaling([from, to]))
            .ok_or_else(|| expected("units such as `1/s` or `B/span to B/day`", text))
    }

    pub fn apply(&self, number: f64, span_millis: i64) -> f64 {
        let [from, to] =
            self.0.map(|unit| (unit.size, unit.per_millis.unwrap_or(span_millis) as f64));
        number * from.0 * to.1 / (to.0 * from.1)
    }
}
