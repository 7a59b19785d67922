//! What a filter is likely to let through, and what prunes for it, for `explain` and the cost guard.

use kerf_segment::{BlockInfo, Probe, Result, Summary};

use super::{Filter, Test, Verdict};

/// The share that a search for text is taken to keep, where nothing says better.
const TEXT_SHARE: f64 = 0.1;

impl Filter {
    /// Operands are taken to be independent.
    pub fn share(
        &self,
        info: &BlockInfo,
        repository: Option<&str>,
        distinct: &dyn Fn(&str) -> Option<u64>,
    ) -> Result<f64> {
        let share = |operand: &Filter| operand.share(info, repository, distinct);
        Ok(match self {
            Filter::All(operands) => operands.iter().map(share).product::<Result<f64>>()?,
            Filter::Any(operands) => {
                1.0 - operands
                    .iter()
                    .map(|operand| Ok(1.0 - share(operand)?))
                    .product::<Result<f64>>()?
            }
            Filter::Not(operand) => 1.0 - share(operand)?,
            Filter::FreeText(_) => TEXT_SHARE,
            Filter::Field(column, test) => match self.verdict(info, repository)? {
                Verdict::Never => 0.0,
                Verdict::Always => 1.0,
                Verdict::Maybe => {
                    let rows = info.rows() as u32;
                    let unknown = Summary { count: rows, numbers: None, value_counts: None };
                    let summary = column.summary(info, repository)?.unwrap_or(unknown);
                    (test.rows_passing(&summary, distinct(&column.name)) / f64::from(rows))
                        .clamp(0.0, 1.0)
                }
            },
        })
    }

    pub fn describe(&self, repository: Option<&str>) -> Vec<String> {
        let line = |part: Filter| {
            let (mut names, mut has_summaries) = (Vec::new(), false);
            part.each_leaf(&mut |column| {
                has_summaries |= column.is_some();
                let name = column.map_or("free text".into(), |column| format!("`{}`", column.name));
                names.extend((!names.contains(&name) && names.len() < 8).then_some(name));
            });
            let means = match (!matches!(part.probe(repository), Probe::Always), has_summaries) {
                _ if part.verdict_anywhere(repository) == Verdict::Never => "no block is read",
                (true, true) => "bloom filters and summaries rule out blocks",
                (true, false) => "bloom filters rule out blocks",
                (false, true) => "summaries rule out blocks",
                (false, false) => "nothing rules out blocks",
            };
            if names.is_empty() { means.into() } else { format!("{}: {means}", names.join(", ")) }
        };
        self.clone().into_conjuncts().into_iter().map(line).collect()
    }
}

impl Test {
    fn rows_passing(&self, summary: &Summary, distinct: Option<u64>) -> f64 {
        if let Some(counts) = &summary.value_counts {
            return self.count_in(counts) as f64;
        }
        let count = f64::from(summary.count);
        let of_values = |values: usize| {
            count
                * distinct.map_or(TEXT_SHARE, |distinct| {
                    (values as f64 / distinct.max(1) as f64).min(1.0)
                })
        };
        match (self, &summary.numbers) {
            (Test::Present, _) => count,
            (Test::Equal(_), _) => of_values(1),
            (Test::Compare(comparison, bound), Some(numbers)) => {
                let (min, max) = (numbers.min.to_f64(), numbers.max.to_f64());
                let below = if max > min {
                    ((bound.to_f64() - min) / (max - min)).clamp(0.0, 1.0)
                } else {
                    0.5
                };
                let keeps_lower = comparison.holds(std::cmp::Ordering::Less);
                f64::from(numbers.count) * if keeps_lower { below } else { 1.0 - below }
            }
            (Test::Compare(..), None) => count / 2.0,
            (Test::Match(matcher), _) => {
                matcher.values().map_or(count * TEXT_SHARE, |v| of_values(v.len()))
            }
        }
    }
}
