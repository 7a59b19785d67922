//! Compiled filters: which rows of a batch match, and which blocks cannot hold one.

mod compile;
mod literals;
mod matcher;
mod prune;
mod regex;

use kerf_segment::{Block, Case, Mask, Needle, Number, Result};

use crate::batch::{Batch, Column, ID, RAWSTRING};
use crate::syntax::Comparison;
pub(crate) use compile::compile;
use matcher::Matcher;
pub use prune::Verdict;
pub(crate) use regex::RegexBudget;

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
        let flat = operands.into_iter().flat_map(|operand| match operand {
            Filter::All(inner) => inner,
            other => vec![other],
        });
        Filter::All(cheapest_first(flat.collect()))
    }

    /// Any one of `operands`, tried cheapest first.
    pub fn any(operands: Vec<Filter>) -> Filter {
        Filter::Any(cheapest_first(operands))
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
    pub fn rows(&self, batch: Batch, mut within: Mask) -> Result<Mask> {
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
                let Batch::Block(block) = batch else {
                    unreachable!("free text after an aggregate does not compile");
                };
                matcher.rows(
                    within,
                    &|needle, within| block.containing(needle, within),
                    |within, accept| block.text_matching(within, matcher.is_anchored(), accept),
                )
            }
            Filter::Field(column, test) => {
                if let (Batch::Block(block), Some(RAWSTRING)) = (batch, column.live_name()) {
                    return raw_rows(block, test, within);
                }
                let field = batch.field(column, &within)?;
                match test {
                    Test::Present => {
                        within.and(field.present());
                        Ok(within)
                    }
                    Test::Equal(value) => field.equal_to(value, &within),
                    Test::Compare(comparison, bound) => {
                        field.comparing(&within, *bound, &|order| comparison.holds(order))
                    }
                    Test::Match(matcher) => matcher.rows(
                        within,
                        &|needle, within| field.containing(needle, within),
                        |within, accept| field.matching(within, accept),
                    ),
                }
            }
        }
    }
}

/// Tests `@rawstring`, rebuilding only the events in which free text finds what the test requires.
fn raw_rows(block: &Block, test: &Test, within: Mask) -> Result<Mask> {
    let containing = |needle: &Needle, within: &Mask| block.containing(needle, within);
    let candidates = match test {
        Test::Present => return Ok(within),
        Test::Equal(value) => containing(&Needle::new(value, Case::Exact), &within)?,
        Test::Compare(..) => within,
        Test::Match(matcher) => matcher.required.rows(within, &containing)?,
    };
    block.raw_matching(&candidates, &|raw| test.accepts(raw))
}

fn cheapest_first(mut operands: Vec<Filter>) -> Vec<Filter> {
    operands.sort_by_cached_key(Filter::cost);
    operands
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
