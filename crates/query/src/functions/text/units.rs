//! `unit:convert`, and the `unit` of a chart.

use super::{Arguments, Build, Function, each_text};
use crate::batch::{Kind, Vector, both, without, write_number};
use crate::compile::Scope;
use crate::error::Checked;
use crate::functions::arguments::expected;
use crate::syntax::Text;
use crate::time::parse_span_millis;
use crate::transform::arithmetic::{float, map};
use crate::transform::{Expression, Transform};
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

struct Conversion {
    from: String,
    to: String,
    unit: String,
    is_binary: bool,
}

impl Conversion {
    /// What converts a number that was written with the unit `own`.
    fn of_unit(&self, own: &str) -> impl Fn(Number) -> Option<Number> + use<> {
        let from = factor(if self.from.is_empty() { own } else { &self.from }, self.is_binary);
        let to = factor(&self.to, self.is_binary);
        move |number| float(number.to_f64() * from / to)
    }

    /// The converted number, and the unit that it was written with.
    fn of_text<'a>(&self, text: &'a [u8]) -> Option<(Number, &'a str)> {
        let text = str::from_utf8(text).ok()?;
        let (digits, own) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
        // `unit` keeps a unit that starts like a prefix, such as `Pa`, from being read as one.
        let own =
            if self.unit.is_empty() { own } else { own.strip_suffix(&self.unit).unwrap_or(own) };
        Some((self.of_unit(own)(Number::parse(digits.trim().as_bytes())?)?, own))
    }

    fn write_with_unit(&self, text: &[u8], out: &mut Vec<u8>) -> Option<()> {
        let (number, own) = self.of_text(text)?;
        write_number(number, out);
        let base = if factor(own, false) > 1.0 { own[1..].trim_start_matches('i') } else { own };
        let base = if self.unit.is_empty() { base } else { &self.unit };
        out.extend(self.to.strip_suffix(base).unwrap_or(&self.to).bytes().chain(base.bytes()));
        Some(())
    }
}

fn convert(arguments: &Arguments, scope: &mut Scope) -> Checked<Transform> {
    let (is_binary, keeps_unit) = (arguments.flag("binary")?, arguments.flag("keepUnit")?);
    let (from, to, unit) =
        (arguments.string("from")?, arguments.string("to")?, arguments.string("unit")?);
    let conversion = Conversion { from, to, unit, is_binary };
    if keeps_unit {
        return each_text(arguments, Kind::Text, scope, move |text, out| {
            conversion.write_with_unit(text, out)
        });
    }
    let column = arguments.column("field", scope)?;
    let converted = Expression::new(Kind::Number, move |batch, rows| {
        let vector = batch.vector(&column, rows)?;
        let bare = map(&vector, rows, conversion.of_unit(""))?;
        let others = without(&both(rows, vector.present()), bare.present());
        if !others.any() {
            return Ok(bare);
        }
        let with_units = vector.read_as(&others, |text| Some(conversion.of_text(text)?.0))?;
        Ok(Vector::joined(rows.len(), &[(rows.clone(), bare), (others, with_units)])?)
    });
    converted.assigned_to(&arguments.target_name()?, scope)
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
