//! `round`, `parseInt` and the functions of `math:`

use kerf_segment::Number;

use super::{Arguments, Build, Function, each_text};
use crate::batch::Kind;
use crate::compile::Scope;
use crate::error::Checked;
use crate::transform::Expression;
use crate::transform::arithmetic::{float, integer};

pub(super) const ROUND: Function = Function {
    name: "round",
    help: "rounds a field to a whole number, halves upwards, or to its `ceil` or `floor`",
    example: "avg(duration_ms) | round(_avg)",
    parameters: &["field!", "how=round", "as"],
    build: Build::Value(|arguments, scope| {
        rounded(arguments.choice("how", &["round", "ceil", "floor"])?, arguments, scope)
    }),
};

pub(super) const FLOOR: Function = Function {
    name: "math:floor",
    help: "rounds a field down",
    example: "math:floor(duration_ms)",
    parameters: &["field!", "as=_floor"],
    build: Build::Value(|arguments, scope| rounded("floor", arguments, scope)),
};

pub(super) const CEIL: Function = Function {
    name: "math:ceil",
    help: "rounds a field up",
    example: "math:ceil(duration_ms)",
    parameters: &["field!", "as=_ceil"],
    build: Build::Value(|arguments, scope| rounded("ceil", arguments, scope)),
};

pub(super) const ABS: Function = Function {
    name: "math:abs",
    help: "gives a field's number without its sign",
    example: "math:abs(duration_ms)",
    parameters: &["field!", "as=_abs"],
    build: Build::Value(|arguments, scope| {
        Ok(Expression::field(arguments.column("field", scope)?).map(|number| match number {
            Number::Scaled { mantissa, scale } if mantissa > i64::MIN => {
                Some(Number::Scaled { mantissa: mantissa.abs(), scale })
            }
            _ => float(number.to_f64().abs()),
        }))
    }),
};

pub(super) const PARSE_INT: Function = Function {
    name: "parseInt",
    help: "reads a field as a whole number in some radix; in 16, `0x` may lead",
    example: "parseInt(status, radix=16, as=number)",
    parameters: &["field!", "radix=16", "as"],
    build: Build::Transform(|arguments, scope| {
        let radix = arguments.count("radix", 2..=36)? as u32;
        each_text(arguments, Kind::Number, scope, move |text, out| {
            let prefixed =
                text.strip_prefix(b"0x").or(text.strip_prefix(b"0X")).filter(|_| radix == 16);
            let number =
                i128::from_str_radix(str::from_utf8(prefixed.unwrap_or(text)).ok()?, radix).ok()?;
            out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
            Some(())
        })
    }),
};

fn rounded(how: &str, arguments: &Arguments, scope: &mut Scope) -> Checked<Expression> {
    // Whether the part after the point, out of `unit`, takes the number up.
    let goes_up: fn(f64, f64) -> bool = match how {
        "floor" => |_, _| false,
        "ceil" => |part, _| part > 0.0,
        _ => |part, unit| 2.0 * part >= unit,
    };
    Ok(Expression::field(arguments.column("field", scope)?).map(move |number| match number {
        Number::Scaled { scale: 0, .. } => Some(number),
        Number::Scaled { mantissa, scale } => {
            let unit = 10i64.checked_pow(scale.into())?;
            let is_up = goes_up(mantissa.rem_euclid(unit) as f64, unit as f64);
            Some(integer(mantissa.div_euclid(unit) + i64::from(is_up)))
        }
        Number::Float(number) => {
            float(number.floor() + f64::from(goes_up(number - number.floor(), 1.0)))
        }
    }))
}
