//! Reads a stream's texts as numbers, without spelling those that are stored as integers.

use std::cmp::Ordering;

use crate::error::Result;
use crate::number::{Number, Numbers};
use crate::stream::Stream;
use crate::{Mask, Strings};

/// `accepted` is for less, equal and greater.
pub(super) fn comparing(
    stream: &Stream,
    within: &Mask,
    bound: Number,
    accepted: [bool; 3],
) -> Result<Mask> {
    if let Stream::Dictionary(dictionary) = stream {
        let entries = &dictionary.entries;
        return dictionary.codes.having(&comparing(
            entries,
            &Mask::all(entries.len()),
            bound,
            accepted,
        )?);
    }
    let (numeric, numbers) = numbers(stream, within)?;
    let accepts = |order: Ordering| accepted[(order as i8 + 1) as usize];
    Ok(numeric.expand(&match numbers {
        Numbers::Mixed(numbers) => {
            Mask::from_values(&numbers, |number| accepts(number.compare(&bound)))
        }
        Numbers::Scaled { mantissas, scale } => {
            // Find the bound among the mantissas once, so that each row is two integer comparisons.
            let order = |mantissa: i64| Number::Scaled { mantissa, scale }.compare(&bound);
            match (
                first_where(|mantissa| order(mantissa).is_ge()),
                first_where(|mantissa| order(mantissa).is_gt()),
            ) {
                (Some(equal), Some(greater)) => {
                    let [if_less, if_equal, if_greater] = accepted;
                    Mask::from_values(&mantissas, |&mantissa| {
                        let (less, greater) = (mantissa < equal, mantissa >= greater);
                        (less & if_less) | (greater & if_greater) | (!less & !greater & if_equal)
                    })
                }
                _ => Mask::from_values(&mantissas, |&mantissa| accepts(order(mantissa))),
            }
        }
    }))
}

/// The least integer that passes `test`, given that every greater one does too.
fn first_where(test: impl Fn(i64) -> bool) -> Option<i64> {
    let (mut low, mut high) = (i64::MIN, i64::MAX);
    while low < high {
        let middle = low.wrapping_add_unsigned(high.abs_diff(low) / 2);
        (low, high) = if test(middle) { (low, middle) } else { (middle + 1, high) };
    }
    test(low).then_some(low)
}

pub(super) fn numbers(stream: &Stream, within: &Mask) -> Result<(Mask, Numbers)> {
    match stream {
        Stream::Integers(integers) => {
            if let Some(scale) = integers.spelling.bare_scale() {
                return Ok((
                    within.clone(),
                    Numbers::Scaled { mantissas: integers.within(within)?, scale },
                ));
            }
        }
        Stream::Dictionary(dictionary) if !dictionary.is_few(within.count()) => {
            let (entries, numbers) =
                numbers(&dictionary.entries, &Mask::all(dictionary.entries.len()))?;
            let mut numeric = dictionary.codes.having(&entries)?;
            numeric.and(within);
            let mut codes = dictionary.codes.within(&numeric)?;
            if !entries.is_all() {
                let ranks = entries.ranks();
                codes.iter_mut().for_each(|code| *code = ranks.before(&entries, *code));
            }
            return Ok((numeric, numbers.gather(&codes)));
        }
        Stream::Constant(text, _) => {
            let number = Number::parse(text);
            let numeric = if number.is_some() { within.clone() } else { Mask::none(within.len()) };
            let codes = vec![0; numeric.count()];
            return Ok((numeric, Numbers::unify(number.into_iter().collect()).gather(&codes)));
        }
        _ => {}
    }
    Ok(parse_numbers(within, &stream.texts(&within.rows())?))
}

/// `texts` has one for each row of `within`.
pub(super) fn parse_numbers(within: &Mask, texts: &Strings) -> (Mask, Numbers) {
    let mut numbers = Vec::new();
    let numeric = Mask::from_fn(texts.len(), |index| {
        Number::parse(texts.get(index)).map(|number| numbers.push(number)).is_some()
    });
    (within.expand(&numeric), Numbers::unify(numbers))
}
