//! `format`, which follows Java's `printf`.

use std::io::Write;

use jiff::tz::TimeZone;
use kerf_segment::Number;

use super::{Arguments, Build, Function};
use crate::batch::Kind;
use crate::compile::Scope;
use crate::error::Checked;
use crate::functions::times::format_time::{is_time_code, moment, write_time};
use crate::syntax::Text;
use crate::transform::arithmetic::whole;
use crate::transform::{Transform, derive};

const MAX_WIDTH: usize = 1000;

pub(super) const FORMAT: Function = Function {
    name: "format",
    help: "writes some fields into a text, with codes such as `%s`, `%05d`, `%,.2f`, `%2$x` and `%tF`",
    example: "format(\"%s took %.1f ms\", field=[url, duration_ms])",
    parameters: &["format!", "field", "timezone=UTC", "as=_format"],
    build: Build::Transform(build),
};

enum Piece {
    Text(String),
    Field(Code),
}

struct Code {
    field: usize,
    flags: String,
    width: usize,
    precision: Option<usize>,
    conversion: char,
    /// What follows a `t`.
    time: char,
}

fn build(arguments: &Arguments, scope: &mut Scope) -> Checked<Transform> {
    let inputs: Vec<_> =
        arguments.strings("field")?.iter().map(|name| scope.column(name)).collect();
    let pieces = parse(&arguments.text("format")?, inputs.len())?;
    let zone = arguments.zone("timezone")?.unwrap_or(TimeZone::UTC);
    Ok(derive(inputs, arguments.target(Kind::Text, scope)?, move |values, sink| {
        let room_bytes = sink.room_bytes();
        sink.write(0, |out| {
            for piece in &pieces {
                match piece {
                    _ if out.len() > room_bytes => break,
                    Piece::Text(text) => out.extend_from_slice(text.as_bytes()),
                    Piece::Field(code) => code.write(values[code.field], &zone, out),
                }
            }
            Some(())
        });
    }))
}

fn take<'a>(rest: &mut &'a str, is_part: impl Fn(char) -> bool) -> &'a str {
    let (taken, after) = rest.split_at(rest.find(|c| !is_part(c)).unwrap_or(rest.len()));
    *rest = after;
    taken
}

fn parse(format: &Text, fields: usize) -> Checked<Vec<Piece>> {
    let (mut pieces, mut rest) = (Vec::new(), &format.node[..]);
    let (mut next, mut last) = (0, 0);
    let bad = |why: &str| format.span.mistake(format!("bad format: {why}"));
    let size = |digits: &str| match digits {
        "" => Ok(0),
        _ => digits
            .parse()
            .ok()
            .filter(|&n| n <= MAX_WIDTH)
            .ok_or_else(|| bad("a number in a code may be at most 1000")),
    };
    loop {
        pieces.push(Piece::Text(take(&mut rest, |c| c != '%').into()));
        let Some(mut code) = rest.strip_prefix('%') else { return Ok(pieces) };
        let mut ahead = code;
        let digits = take(&mut ahead, |c| c.is_ascii_digit());
        let mut numbered = None;
        if let Some(after) = ahead.strip_prefix('$') {
            (numbered, code) = (Some(size(digits)?.wrapping_sub(1)), after);
        }
        let flags = take(&mut code, |c| "-#+ 0,(<".contains(c)).to_owned();
        let width = size(take(&mut code, |c| c.is_ascii_digit()))?;
        let has_precision = !take(&mut code, |c| c == '.').is_empty();
        let precision =
            has_precision.then(|| size(take(&mut code, |c| c.is_ascii_digit()))).transpose()?;
        let mut chars = code.chars();
        let conversion =
            chars.next().ok_or_else(|| bad("it ends in `%`; write `%%` for a percent sign"))?;
        let time = if matches!(conversion, 't' | 'T') {
            chars.next().filter(|&c| is_time_code(c))
        } else {
            Some(' ')
        };
        rest = chars.as_str();
        pieces.push(match (conversion, time) {
            ('%', _) => Piece::Text("%".into()),
            ('n', _) => Piece::Text("\n".into()),
            (_, Some(time)) if "sSbBcdioxXfeEgGtT".contains(conversion) => {
                last = numbered.or(flags.contains('<').then_some(last)).unwrap_or_else(|| {
                    next += 1;
                    next - 1
                });
                if last >= fields {
                    return Err(bad("it has more codes than `field` has fields"));
                }
                Piece::Field(Code { field: last, flags, width, precision, conversion, time })
            }
            _ => {
                return Err(bad(&format!(
                    "`%{conversion}` is no code; write `%%` for a percent sign"
                )));
            }
        });
    }
}

impl Code {
    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn write(&self, value: Option<&[u8]>, zone: &TimeZone, out: &mut Vec<u8>) {
        let start = out.len();
        if value.and_then(|value| self.write_value(value, zone, out)).is_none() {
            out.truncate(start);
            out.extend_from_slice(b"null");
        }
        if self.conversion.is_ascii_uppercase() {
            out[start..].make_ascii_uppercase();
        }
        if self.width > 0 {
            let length = String::from_utf8_lossy(&out[start..]).chars().count();
            let at = if self.has('-') { out.len() } else { start };
            out.splice(at..at, std::iter::repeat_n(b' ', self.width.saturating_sub(length)));
        }
    }

    fn write_value(&self, value: &[u8], zone: &TimeZone, out: &mut Vec<u8>) -> Option<()> {
        match (self.conversion.to_ascii_lowercase(), self.precision) {
            ('s', None) => out.extend_from_slice(value),
            ('s', Some(most)) => out.extend(
                String::from_utf8_lossy(value).chars().take(most).collect::<String>().bytes(),
            ),
            ('b', _) => out.extend_from_slice(if value.eq_ignore_ascii_case(b"false") {
                b"false"
            } else {
                b"true"
            }),
            ('t', _) => write_time(
                self.time,
                &moment(Number::parse(value)?, "milliseconds")?.to_zoned_datetime(zone.clone()),
                out,
            )?,
            _ => self.write_number(Number::parse(value)?, out)?,
        }
        Some(())
    }

    fn write_number(&self, number: Number, out: &mut Vec<u8>) -> Option<()> {
        let (float, start) = (number.to_f64(), out.len());
        let integer = whole(number).unwrap_or(float as i64);
        let (conversion, precision) =
            (self.conversion.to_ascii_lowercase(), self.precision.unwrap_or(6));
        let is_negative = match conversion {
            'x' | 'o' | 'c' => false,
            'd' | 'i' => integer < 0,
            _ => float < 0.0,
        };
        let sign = match is_negative {
            true if self.has('(') => "(",
            true => "-",
            false if self.has('+') => "+",
            false if self.has(' ') => " ",
            false if self.has('#') && conversion == 'x' => "0x",
            false => "",
        };
        out.extend_from_slice(sign.as_bytes());
        let (digits, size) = (out.len(), float.abs());
        match conversion {
            'd' | 'i' => write!(out, "{}", integer.unsigned_abs()),
            'x' => write!(out, "{integer:x}"),
            'o' => write!(out, "{integer:o}"),
            'c' => write!(out, "{}", char::from_u32(integer.try_into().ok()?)?),
            'f' => fixed(size, precision, out),
            'g' if size == 0.0 || (1e-4..10f64.powi(precision as i32)).contains(&size) => {
                let whole_digits = if size == 0.0 { 1 } else { size.log10().floor() as isize + 1 };
                fixed(size, precision.saturating_add_signed(-whole_digits), out)
            }
            _ => {
                let text =
                    format!("{size:.*e}", precision.saturating_sub(usize::from(conversion == 'g')));
                let (mantissa, exponent) = text.split_once('e')?;
                write!(out, "{mantissa}e{:+03}", exponent.parse::<i32>().ok()?)
            }
        }
        .ok()?;
        if self.has(',') {
            let length = out[digits..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            (3..length)
                .step_by(3)
                .for_each(|from_end| out.insert(digits + length - from_end, b','));
        }
        out.extend((sign == "(").then_some(b')'));
        if self.has('0') {
            out.splice(
                digits..digits,
                std::iter::repeat_n(b'0', self.width.saturating_sub(out.len() - start)),
            );
        }
        Some(())
    }
}

/// Java rounds the decimal that a float is shown as, halves upwards. Rust rounds its exact value, halves to even.
fn fixed(size: f64, precision: usize, out: &mut Vec<u8>) -> std::io::Result<()> {
    let start = out.len();
    write!(out, "{size}")?;
    let point = out[start..].iter().position(|&byte| byte == b'.').map(|at| start + at);
    let is_half = point.is_some_and(|point| out.get(point + 1 + precision..) == Some(b"5"));
    out.truncate(start);
    write!(out, "{:.precision$}", if is_half { size.next_up() } else { size })
}
