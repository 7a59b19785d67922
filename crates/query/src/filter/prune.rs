//! What a filter can tell before a block is read: from bloom filters, and from the footer's summaries.

use kerf_segment::{BlockInfo, Case, EventId, Needle, Needs, Number, Probe, Result, Summary};

use super::{Filter, Test};
use crate::batch::{Column, ID, RAWSTRING, REPOSITORY, TIMESTAMP, add_need};

/// Each value costs a read of the bloom filters, and with so many nearly every block passes by chance.
const MAX_PROBED_VALUES: usize = 200;

/// Which of a block's rows match, as far as its summaries tell.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// None does.
    Never,
    /// The block must be read.
    Maybe,
    /// All do.
    Always,
}

impl Verdict {
    fn from_count(matching: u64, rows: u64) -> Verdict {
        match matching {
            0 => Verdict::Never,
            _ if matching == rows => Verdict::Always,
            _ => Verdict::Maybe,
        }
    }
}

pub(super) fn all(probes: impl Iterator<Item = Probe>) -> Probe {
    let mut probes: Vec<_> = probes.filter(|probe| !matches!(probe, Probe::Always)).collect();
    if probes.len() > 1 { Probe::All(probes) } else { probes.pop().unwrap_or(Probe::Always) }
}

pub(super) fn any(probes: impl Iterator<Item = Probe>) -> Probe {
    let probes: Vec<_> = probes.collect();
    let is_open = probes.is_empty() || probes.iter().any(|probe| matches!(probe, Probe::Always));
    if is_open { Probe::Always } else { Probe::Any(probes) }
}

impl Filter {
    /// What a matching event must hold.
    pub fn probe(&self, repository: Option<&str>) -> Probe {
        match self {
            Filter::All(operands) => all(operands.iter().map(|operand| operand.probe(repository))),
            Filter::Any(operands) => {
                let possible =
                    operands.iter().filter(|o| o.verdict_anywhere(repository) != Verdict::Never);
                any(possible.map(|operand| operand.probe(repository)))
            }
            Filter::Not(_) => Probe::Always,
            Filter::FreeText(matcher) => matcher.required.probe(),
            Filter::Field(column, test) => match (column.live_name(), test) {
                (None | Some(TIMESTAMP | ID), _) => Probe::Always,
                (Some(REPOSITORY), _) if repository.is_some() => Probe::Always,
                (Some(RAWSTRING), Test::Match(matcher)) => matcher.required.probe(),
                (Some(RAWSTRING), Test::Equal(value)) if !value.is_empty() => {
                    Probe::Text(Needle::new(value, Case::Exact))
                }
                (Some(RAWSTRING), _) => Probe::Always,
                (Some(name), Test::Equal(value)) => Probe::Equals(name.into(), value.clone()),
                (Some(name), Test::Match(matcher)) => {
                    match matcher.values().filter(|values| values.len() <= MAX_PROBED_VALUES) {
                        Some(values) => {
                            any(values.map(|value| Probe::Equals(name.into(), value.clone())))
                        }
                        None => {
                            all([Probe::Has(name.into()), matcher.required.probe()].into_iter())
                        }
                    }
                }
                (Some(name), _) => Probe::Has(name.into()),
            },
        }
    }

    pub fn verdict(&self, info: &BlockInfo, repository: Option<&str>) -> Result<Verdict> {
        self.decide(&|column, test| field_verdict(column, test, info, repository))
    }

    /// The verdict on every block of a repository.
    pub fn verdict_anywhere(&self, repository: Option<&str>) -> Verdict {
        let verdict = self.decide(&|column, test| {
            Ok(match (column.live_name(), repository) {
                (None, _) => Verdict::Never,
                (Some(REPOSITORY), Some(name)) => {
                    Verdict::from_count(test.accepts(name.as_bytes()).into(), 1)
                }
                _ => Verdict::Maybe,
            })
        });
        verdict.unwrap_or(Verdict::Maybe)
    }

    fn decide(&self, field: &dyn Fn(&Column, &Test) -> Result<Verdict>) -> Result<Verdict> {
        match self {
            Filter::All(operands) => operands
                .iter()
                .try_fold(Verdict::Always, |so_far, next| Ok(so_far.min(next.decide(field)?))),
            Filter::Any(operands) => operands
                .iter()
                .try_fold(Verdict::Never, |so_far, next| Ok(so_far.max(next.decide(field)?))),
            Filter::Not(operand) => Ok(match operand.decide(field)? {
                Verdict::Never => Verdict::Always,
                Verdict::Maybe => Verdict::Maybe,
                Verdict::Always => Verdict::Never,
            }),
            Filter::FreeText(_) => Ok(Verdict::Maybe),
            Filter::Field(column, test) => field(column, test),
        }
    }

    pub fn add_needs(&self, needs: &mut Needs) {
        match self {
            Filter::All(operands) | Filter::Any(operands) => {
                operands.iter().for_each(|operand| operand.add_needs(needs));
            }
            Filter::Not(operand) => operand.add_needs(needs),
            Filter::FreeText(matcher) if matcher.is_narrowed() => {
                matcher.required.add_needles(&mut needs.text);
            }
            Filter::FreeText(_) => needs.everything = true,
            Filter::Field(column, _) => {
                column.live_name().into_iter().for_each(|name| add_need(name, needs))
            }
        }
    }
}

fn field_verdict(
    column: &Column,
    test: &Test,
    info: &BlockInfo,
    repository: Option<&str>,
) -> Result<Verdict> {
    if let (Some(ID), Test::Equal(text)) = (column.live_name(), test) {
        let id = str::from_utf8(text).ok().and_then(|text| text.parse::<EventId>().ok());
        let is_near = id.is_some_and(|id| (info.min_time()..=info.max_time()).contains(&id.time));
        return Ok(if is_near { Verdict::Maybe } else { Verdict::Never });
    }
    let summary = column.summary(info, repository)?;
    Ok(summary.map_or(Verdict::Maybe, |summary| test.verdict(&summary, info.rows() as u64)))
}

impl Test {
    fn verdict(&self, summary: &Summary, rows: u64) -> Verdict {
        if let Some(counts) = &summary.value_counts {
            return Verdict::from_count(self.count_in(counts), rows);
        }
        match (self, &summary.numbers) {
            _ if summary.count == 0 => Verdict::Never,
            (Test::Present, _) => Verdict::from_count(summary.count.into(), rows),
            (Test::Compare(..), None) => Verdict::Never,
            (Test::Compare(comparison, bound), Some(numbers)) => {
                match [numbers.min, numbers.max].map(|end| comparison.holds(end.compare(bound))) {
                    [true, true] => Verdict::from_count(numbers.count.into(), rows),
                    [false, false] => Verdict::Never,
                    _ => Verdict::Maybe,
                }
            }
            (Test::Equal(value), numbers) => {
                let is_outside = |value: Number| {
                    numbers.as_ref().is_none_or(|numbers| {
                        value.compare(&numbers.min).is_lt() || value.compare(&numbers.max).is_gt()
                    })
                };
                let is_absent = Number::parse(value).is_some_and(is_outside);
                if is_absent { Verdict::Never } else { Verdict::Maybe }
            }
            (Test::Match(_), _) => Verdict::Maybe,
        }
    }

    /// How many rows pass, given how many have each value.
    pub(super) fn count_in(&self, counts: &[(Vec<u8>, u32)]) -> u64 {
        let matching = counts.iter().filter(|(value, _)| self.accepts(value));
        matching.map(|&(_, count)| u64::from(count)).sum()
    }

    pub(super) fn accepts(&self, value: &[u8]) -> bool {
        match self {
            Test::Present => true,
            Test::Equal(expected) => value == expected,
            Test::Compare(comparison, bound) => {
                Number::parse(value).is_some_and(|number| comparison.holds(number.compare(bound)))
            }
            Test::Match(matcher) => matcher.accepts(value),
        }
    }
}
