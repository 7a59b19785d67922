//! Compiled filters: which rows of a batch match, and which blocks cannot hold one.

mod automaton;
mod compile;
mod estimate;
mod extract;
mod literals;
mod matcher;
mod patterns;
mod prune;
mod regex;

use std::collections::BTreeMap;

use kerf_segment::{Block, Case, Mask, Needle, Number, Result, SortSmall};

use crate::batch::{Base, Batch, Column, ID, Kind, RAWSTRING, Vector, both, each_number};
use crate::row::Row;
use crate::syntax::Comparison;
use crate::transform::arithmetic;
pub(crate) use compile::{free_text, one_of, step};
pub(crate) use extract::Extractor;
pub(crate) use matcher::Matcher;
pub(crate) use patterns::{Patterns, folded, is_wildcard_match};
pub use prune::Verdict;
pub(crate) use regex::{RegexBudget, compile as regex_matcher, has_names, parse as parse_regex};

/// More patterns than this for one field are tried in one pass, not in one each.
const FEW_FIELD_TERMS: usize = 8;
/// The same for free text, whose single passes skip much more.
const FEW_TEXT_TERMS: usize = 16;

#[derive(Clone)]
pub(crate) enum Filter {
    /// With no operands, every row.
    All(Vec<Filter>),
    /// With no operands, no row.
    Any(Vec<Filter>),
    Not(Box<Filter>),
    FreeText(Matcher),
    Field(Column, Test),
}

/// What a field's value must be. A row that lacks the field fails every test.
#[derive(Clone)]
pub(crate) enum Test {
    Present,
    Equal(Vec<u8>),
    Compare(Comparison, Number),
    Match(Matcher),
}

impl Filter {
    pub fn constant(passes: bool) -> Filter {
        if passes { Filter::All(Vec::new()) } else { Filter::Any(Vec::new()) }
    }

    /// Every one of `operands`, tried cheapest first.
    pub fn all(operands: Vec<Filter>) -> Filter {
        Filter::All(cheapest_first(operands.into_iter().flat_map(Filter::into_conjuncts).collect()))
    }

    /// Any one of `operands`, tried cheapest first.
    pub fn any(operands: Vec<Filter>) -> Filter {
        let (mut kept, mut alike) = (Vec::new(), BTreeMap::<_, Vec<Filter>>::new());
        for operand in operands.into_iter().flat_map(Filter::into_disjuncts) {
            match operand.as_pattern() {
                Some((column, _)) => {
                    alike.entry(column.map(|c| c.name.clone())).or_default().push(operand)
                }
                None => kept.push(operand),
            }
        }
        for terms in alike.into_values() {
            let patterns: Vec<_> = terms.iter().filter_map(Filter::as_pattern).collect();
            let (column, count) = (patterns[0].0.cloned(), patterns.len());
            let is_uniform = patterns.iter().all(|(own, _)| *own == column.as_ref());
            if !is_uniform
                || count <= if column.is_some() { FEW_FIELD_TERMS } else { FEW_TEXT_TERMS }
            {
                kept.extend(terms);
                continue;
            }
            let patterns: Vec<String> = patterns.into_iter().map(|(_, text)| text.into()).collect();
            let matcher = Matcher::any_of(&patterns, false);
            kept.push(match column {
                Some(column) => Filter::Field(column, Test::Match(matcher)),
                None => Filter::FreeText(matcher),
            });
        }
        if kept.len() == 1 { kept.remove(0) } else { Filter::Any(cheapest_first(kept)) }
    }

    /// The field, or none for free text, and the wildcard pattern, if that is all this filter is.
    fn as_pattern(&self) -> Option<(Option<&Column>, &str)> {
        match self {
            Filter::FreeText(matcher) => Some((None, matcher.pattern.as_deref()?)),
            Filter::Field(column, Test::Match(matcher)) => {
                Some((Some(column), matcher.pattern.as_deref()?))
            }
            Filter::Field(column, Test::Equal(value)) if !value.contains(&b'*') => {
                Some((Some(column), str::from_utf8(value).ok()?))
            }
            _ => None,
        }
    }

    pub fn into_conjuncts(self) -> Vec<Filter> {
        if let Filter::All(operands) = self { operands } else { vec![self] }
    }

    fn into_disjuncts(self) -> Vec<Filter> {
        if let Filter::Any(operands) = self { operands } else { vec![self] }
    }

    /// Visits the field of each test, and `None` for each free text.
    pub fn each_leaf(&self, visit: &mut dyn FnMut(Option<&Column>)) {
        match self {
            Filter::All(operands) | Filter::Any(operands) => {
                operands.iter().for_each(|o| o.each_leaf(visit))
            }
            Filter::Not(operand) => operand.each_leaf(visit),
            Filter::FreeText(_) => visit(None),
            Filter::Field(column, _) => visit(Some(column)),
        }
    }

    /// Whether it gives the same answer before any step has run.
    pub fn is_stored(&self) -> bool {
        let mut is_stored = true;
        self.each_leaf(&mut |column| {
            is_stored &= column.is_none_or(|c| matches!(c.kind, Kind::Stored | Kind::Dropped))
        });
        is_stored
    }

    /// A guess at the work for each row. Only the order matters.
    fn cost(&self) -> u64 {
        match self {
            Filter::All(operands) | Filter::Any(operands) => operands.iter().map(Self::cost).sum(),
            Filter::Not(operand) => operand.cost(),
            Filter::FreeText(matcher) => 10 * matcher.cost(),
            Filter::Field(column, test) => {
                let is_rebuilt = matches!(column.live_name(), Some(ID | RAWSTRING));
                let test = match test {
                    Test::Present => 1,
                    Test::Equal(_) => 2,
                    Test::Compare(..) => 3,
                    Test::Match(matcher) => matcher.cost(),
                };
                if is_rebuilt { 100 * test } else { test }
            }
        }
    }

    /// The rows of `within` that match. Each operand sees only the rows that are still undecided.
    pub fn rows(&self, batch: &Batch, mut within: Mask) -> Result<Mask> {
        if !within.any() {
            return Ok(within);
        }
        match self {
            Filter::All(operands) => {
                operands.iter().try_fold(within, |within, operand| operand.rows(batch, within))
            }
            Filter::Any(operands) => {
                any_of(operands, within, |operand, open| operand.rows(batch, open))
            }
            Filter::Not(operand) => {
                within.and_not(&operand.rows(batch, within.clone())?);
                Ok(within)
            }
            Filter::FreeText(matcher) => {
                let events = batch.base_rows(&within);
                let found = match batch.base {
                    Base::Block(block, _) => matcher.rows(
                        events,
                        &|needle, within| block.containing(needle, within),
                        |within| block.text_matching(within, matcher.is_anchored(), matcher),
                    )?,
                    Base::Rows(rows) => Mask::from_fn(rows.len(), |at| {
                        events.get(at) && holds_text(&rows[at], matcher)
                    }),
                };
                Ok(batch.rows_from(found, &within))
            }
            Filter::Field(column, test) => match batch.block_holding(column) {
                Some(block) if &*column.name == RAWSTRING => raw_rows(block, test, within),
                _ => test.rows(&batch.vector(column, &within)?, within),
            },
        }
    }
}

impl Test {
    pub fn rows(&self, vector: &Vector, within: Mask) -> Result<Mask> {
        match (self, vector) {
            (Test::Present, _) => Ok(both(&within, vector.present())),
            (Test::Equal(value), Vector::Stored(field)) => field.equal_to(value, &within),
            (Test::Compare(comparison, bound), Vector::Stored(field)) => {
                field.comparing(&within, *bound, &|order| comparison.holds(order))
            }
            (Test::Equal(value), _) => vector.matching(&within, &|text| {
                // Most texts differ in length or at once, which is quicker to see than a call is to make.
                text.len() == value.len() && text.iter().zip(value).all(|(a, b)| a == b)
            }),
            (Test::Match(matcher), _) => matcher.rows(
                within,
                &|needle, within| vector.containing(needle, within),
                |within| match vector {
                    Vector::Stored(field) => field.passing(within, matcher),
                    _ => vector.matching(within, &|text| matcher.accepts(text)),
                },
            ),
            (Test::Compare(comparison, bound), Vector::Numbers(_)) => {
                let (numeric, numbers) = vector.numbers(&within)?;
                let holds = |number| comparison.holds(arithmetic::compare(number, *bound));
                let flags: Vec<bool> = each_number(&numbers).map(holds).collect();
                Ok(numeric.expand(&Mask::from_values(&flags, |&holds| holds)))
            }
            _ => vector.matching(&within, &|value| self.accepts(value)),
        }
    }
}

/// Free text skips tags, and the fields with an `@` other than `@rawstring`.
fn holds_text(row: &Row, matcher: &Matcher) -> bool {
    let mut searched =
        row.0.iter().filter(|(name, _)| &**name == RAWSTRING || !name.starts_with(['#', '@']));
    searched.any(|(_, value)| matcher.accepts(&value.as_bytes()))
}

/// Tests `@rawstring`, rebuilding only the events in which free text finds what the test requires.
fn raw_rows(block: &Block, test: &Test, within: Mask) -> Result<Mask> {
    let containing = |needle: &Needle, within: &Mask| block.containing(needle, within);
    let candidates = match test {
        Test::Present => return Ok(within),
        Test::Equal(value) => containing(&Needle::new(value, Case::Exact), &within)?,
        Test::Compare(..) => within,
        Test::Match(matcher) => {
            return block.raw_matching(&matcher.required.rows(within, &containing)?, matcher);
        }
    };
    block.raw_matching(&candidates, &|raw: &[u8]| test.accepts(raw))
}

fn cheapest_first(operands: Vec<Filter>) -> Vec<Filter> {
    let mut costed: Vec<_> = operands.into_iter().map(|it| (it.cost(), it)).collect();
    costed.sort_small(|(cost, _)| *cost);
    costed.into_iter().map(|(_, operand)| operand).collect()
}

/// The rows of `open` that some operand takes.
fn any_of<T>(
    operands: &[T],
    mut open: Mask,
    rows: impl Fn(&T, Mask) -> Result<Mask>,
) -> Result<Mask> {
    let mut found = Mask::none(open.len());
    for operand in operands {
        let taken = rows(operand, open.clone())?;
        found.or(&taken);
        open.and_not(&taken);
        if !open.any() {
            break;
        }
    }
    Ok(found)
}
