//! Operators on numbers. Whole numbers are exact while they fit 64 bits; all others are floats.

use std::borrow::Cow;
use std::cmp::Ordering;

use kerf_segment::{Mask, Number, Numbers, Result};

use crate::batch::{Vector, both, each_number, picked_numbers, without};
use crate::row::Value;
use crate::syntax::Operator;

pub(crate) fn integer(mantissa: i64) -> Number {
    Number::Scaled { mantissa, scale: 0 }
}

/// A result, whole where it can be. An overflow or a division by zero gives none.
#[inline]
pub(crate) fn float(number: f64) -> Option<Number> {
    match Value::float(number)? {
        Value::Int(whole) => Some(integer(whole as i64)),
        _ => Some(Number::Float(number)),
    }
}

/// The number if it is whole, however its block has scaled it.
#[inline]
pub(crate) fn whole(number: Number) -> Option<i64> {
    match number {
        Number::Scaled { mantissa, scale: 0 } => Some(mantissa),
        Number::Scaled { mantissa, scale } => {
            let unit = 10i64.checked_pow(scale.into())?;
            (mantissa % unit == 0).then(|| mantissa / unit)
        }
        Number::Float(_) => None,
    }
}

/// A float stands for the decimal that it is shown as, so `1 / 10` equals `0.1`.
#[inline]
pub(crate) fn compare(a: Number, b: Number) -> Ordering {
    match (a, b) {
        (Number::Scaled { .. }, Number::Scaled { .. }) => a.compare(&b),
        _ => a.to_f64().partial_cmp(&b.to_f64()).unwrap_or(Ordering::Equal),
    }
}

#[inline]
pub(crate) fn calculate(operator: Operator, a: Number, b: Number) -> Option<Number> {
    let exact = whole(a).zip(whole(b)).and_then(|(a, b)| match operator {
        Operator::Add => a.checked_add(b),
        Operator::Subtract => a.checked_sub(b),
        Operator::Multiply => a.checked_mul(b),
        Operator::Remainder => a.checked_rem(b),
        // Below 2^53 the float's quotient is whole exactly if this one is, and far quicker to find.
        _ if a.unsigned_abs() >> f64::MANTISSA_DIGITS == 0 => None,
        _ => a.checked_div(b).filter(|quotient| quotient * b == a),
    });
    exact.map(integer).or_else(|| {
        let (a, b) = (a.to_f64(), b.to_f64());
        float(match operator {
            Operator::Add => a + b,
            Operator::Subtract => a - b,
            Operator::Multiply => a * b,
            Operator::Remainder => a % b,
            _ => a / b,
        })
    })
}

/// `function` of each value of `rows` that is a number.
pub(crate) fn map(
    vector: &Vector,
    rows: &Mask,
    function: impl Fn(Number) -> Option<Number>,
) -> Result<Vector> {
    let (numeric, numbers) = vector.numbers(rows)?;
    Ok(match numbers {
        Numbers::Scaled { mantissas, scale } => {
            let numbers = mantissas.into_iter().map(|mantissa| Number::Scaled { mantissa, scale });
            Vector::of_numbers(&numeric, numbers.map(function))
        }
        Numbers::Mixed(numbers) => Vector::of_numbers(&numeric, numbers.into_iter().map(function)),
    })
}

pub(super) fn apply(
    operator: Operator,
    left: &Vector,
    right: &Vector,
    rows: &Mask,
) -> Result<Vector> {
    let (left_rows, mut a) = left.borrowed_numbers(rows)?;
    let (numeric, b) = right.borrowed_numbers(&left_rows)?;
    if numeric != left_rows {
        a = Cow::Owned(picked_numbers(&a, &left_rows.compress(&numeric)));
    }
    let pairs = || each_number(&a).zip(each_number(&b));
    let holding = |holds: &dyn Fn(Ordering) -> bool| {
        let accepted = [Ordering::Less, Ordering::Equal, Ordering::Greater].map(holds);
        let accepts = |order: Ordering| accepted[(order as i8 + 1) as usize];
        let flags: Vec<bool> = match (&*a, &*b) {
            (
                Numbers::Scaled { mantissas: a, scale: s },
                Numbers::Scaled { mantissas: b, scale: t },
            ) if s == t => a.iter().zip(b).map(|(a, b)| accepts(a.cmp(b))).collect(),
            _ => pairs().map(|(a, b)| accepts(compare(a, b))).collect(),
        };
        numeric.expand(&Mask::from_values(&flags, |&holds| holds))
    };
    Ok(match operator {
        Operator::Compare(how) => Vector::booleans(&numeric, &holding(&|order| how.holds(order))),
        Operator::Equal | Operator::NotEqual => {
            let known = both(&both(rows, left.present()), right.present());
            let mut equal = holding(&Ordering::is_eq);
            equal.or(&equal_texts(left, right, &without(&known, &numeric))?);
            let holds = if operator == Operator::Equal { equal } else { without(&known, &equal) };
            Vector::booleans(&known, &holds)
        }
        _ => match of_integers(operator, &a, &b) {
            Some(integers) => Vector::integers(numeric, integers),
            None => Vector::of_numbers(&numeric, pairs().map(|(a, b)| calculate(operator, a, b))),
        },
    })
}

/// The usual case, in loops that hold no other.
fn of_integers(operator: Operator, a: &Numbers, b: &Numbers) -> Option<Vec<i64>> {
    fn each(a: &[i64], b: &[i64], apply: impl Fn(i64, i64) -> Option<i64>) -> Option<Vec<i64>> {
        let mut fits = true;
        let result = |(&a, &b): (&i64, &i64)| {
            let result = apply(a, b);
            fits &= result.is_some();
            result.unwrap_or(0)
        };
        let results = a.iter().zip(b).map(result).collect();
        fits.then_some(results)
    }
    let (Numbers::Scaled { mantissas: a, scale: 0 }, Numbers::Scaled { mantissas: b, scale: 0 }) =
        (a, b)
    else {
        return None;
    };
    match operator {
        Operator::Add => each(a, b, i64::checked_add),
        Operator::Subtract => each(a, b, i64::checked_sub),
        Operator::Multiply => each(a, b, i64::checked_mul),
        Operator::Remainder => each(a, b, i64::checked_rem),
        _ => None,
    }
}

fn equal_texts(left: &Vector, right: &Vector, rows: &Mask) -> Result<Mask> {
    if !rows.any() {
        return Ok(rows.clone());
    }
    let b = right.coded(rows)?;
    if b.entries.len() == 1 {
        return left.matching(rows, &|text| text == b.entries.get(0));
    }
    let a = left.coded(rows)?;
    Ok(rows.expand(&Mask::from_fn(a.codes.len(), |at| a.get(at) == b.get(at))))
}
