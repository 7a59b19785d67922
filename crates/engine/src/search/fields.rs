//! Describes the fields of the events in a time range.
//!
//! Footers give most of it. The newest blocks are read too, as a sample of the fields with too many values
//! to list; so are those at the range's edges, and the rare fields of any block that has some.

use std::collections::BTreeMap;

use kerf_catalog::Store;
use kerf_query::Plan;
use kerf_segment::{
    Block, BlockInfo, Cardinality, Interner, Mask, Number, NumberSummary, Pieces, SortSmall,
};
use serde::{Deserialize, Serialize};

use super::legs::Legs;
use super::prune::Candidate;
use super::scan::{Job, Scanner};
use super::scope::Scope;
use super::task::Task;
use super::{Order, Resources, SearchRequest};
use crate::Result;

const SAMPLE_EVENTS: u64 = 20_000;
const TOP_VALUES: usize = 10;
/// Of each field, this many of the commonest values are kept from block to block.
const KEPT_VALUES: usize = 200;
/// A longer value is counted, and not shown.
const MAX_VALUE_BYTES: usize = 512;
/// What a field takes at least, and what each of its values does beside its bytes.
const FIELD_BYTES: u64 = 1200;
const VALUE_BYTES: u64 = 100;

/// The fields of some events.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FieldList {
    /// How many events there are.
    pub events: u64,
    /// Their fields, the commonest first.
    pub fields: Vec<FieldInfo>,
    /// What was left out.
    pub warnings: Vec<String>,
}

/// One field.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FieldInfo {
    /// Its name.
    pub name: String,
    /// How many events have it.
    pub count: u64,
    /// How many values it has: within about 10%, unless `exact`.
    pub distinct: u64,
    /// Its commonest values: among the newest events, and with counts that may be low, unless `exact`.
    pub top: Vec<TopValue>,
    /// Whether every value was counted.
    pub exact: bool,
    /// The least of its values that are numbers.
    pub min: Option<serde_json::Number>,
    /// The greatest.
    pub max: Option<serde_json::Number>,
}

/// A value, and how many events have it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TopValue {
    /// Its text.
    pub value: String,
    /// Its events.
    pub count: u64,
}

/// Describes up to `request.limit` fields of the events in the request's range. Its query is not used.
pub async fn fields<'a, S: Store + 'a>(
    scope: impl Into<Scope<'a, S>>,
    request: SearchRequest,
    resources: Resources,
) -> Result<FieldList> {
    let limit = request.limit.unwrap_or(u64::MAX);
    let mut task = Task::new(scope.into(), request, resources, &|_, _| {})?;
    let work = async |scanner: &Scanner<'a, S>, segments: Vec<_>| {
        let mut census = [Census { room_bytes: scanner.context.memory_bytes, ..Census::default() }];
        let (candidates, mut legs) = Legs::open(scanner, &segments, Order::Newest, false).await?;
        let (mut leg, mut sampled) = (Some(candidates), 0);
        while let Some(candidates) = leg {
            add_blocks(scanner, candidates, &mut census, &mut sampled).await?;
            leg = legs.next(scanner, Vec::new()).await?;
        }
        let [census] = census;
        Ok(census)
    };
    Ok(task.attempt(&Plan::compile("")?, work).await?.1.finish(limit))
}

/// `sampled` counts the events of all the blocks so far.
async fn add_blocks<S: Store>(
    scanner: &Scanner<'_, S>,
    mut candidates: Vec<Candidate>,
    census: &mut [Census; 1],
    sampled: &mut u64,
) -> Result<()> {
    candidates.sort_small(|candidate| candidate.bounds.max_time);
    let (trip, members) = (scanner.reader.next_trip(), &scanner.members);
    while !candidates.is_empty() {
        let next = || {
            while let Some(candidate) = candidates.pop() {
                let info = candidate.info()?;
                let is_summarised = *sampled >= SAMPLE_EVENTS
                    && scanner.member(&candidate).visibility.covers(&info);
                *sampled += info.rows() as u64;
                if is_summarised {
                    census[0].add_summaries(&info).map_err(|error| candidate.blame(error))?;
                }
                if !is_summarised || info.field_names().has_rare {
                    let extents =
                        if is_summarised { info.rare_field_extents() } else { info.whole() };
                    return Ok(Some(Job {
                        candidate,
                        info: info.into(),
                        extents,
                        pieces: Pieces::default(),
                        all_pass: is_summarised,
                    }));
                }
            }
            Ok(None)
        };
        let wave = scanner.load(next, trip).await?;
        scanner
            .run_watched(wave, census, |census, job, block| {
                if job.all_pass {
                    return Ok(census.add_rare(block, &Mask::all(block.rows()))?);
                }
                Ok(census.add_rows(
                    block,
                    &members[job.candidate.segment.member].visibility.rows(block)?,
                )?)
            })
            .await?;
    }
    Ok(())
}

#[derive(Default)]
struct Census {
    events: u64,
    fields: BTreeMap<String, Tally>,
    room_bytes: u64,
    /// Whether some fields were not counted, for want of memory.
    is_full: bool,
}

#[derive(Default)]
struct Tally {
    count: u64,
    distinct: Cardinality,
    range: Option<(Number, Number)>,
    values: BTreeMap<Vec<u8>, u64>,
}

impl Census {
    fn add_summaries(&mut self, info: &BlockInfo) -> kerf_segment::Result<()> {
        self.events += info.rows() as u64;
        for (name, count) in info.field_names().counts {
            let summary = info.summary(name)?;
            let range = summary
                .as_ref()
                .and_then(|it| it.numbers)
                .map(|NumberSummary { min, max, .. }| (min, max));
            let listed = summary.and_then(|it| it.value_counts).unwrap_or_default();
            let values =
                listed.iter().map(|(value, count)| (&value[..], u64::from(*count))).collect();
            self.add(
                name,
                count.into(),
                &info.cardinality(name)?.unwrap_or_default(),
                range,
                values,
            );
        }
        Ok(())
    }

    fn add_rows(&mut self, block: &Block, rows: &Mask) -> kerf_segment::Result<()> {
        self.events += rows.count() as u64;
        for name in block.info().field_names().counts.into_keys() {
            self.add_values(name, block.field(name)?.texts(rows)?.iter());
        }
        self.add_rare(block, rows)
    }

    fn add_rare(&mut self, block: &Block, rows: &Mask) -> kerf_segment::Result<()> {
        block.each_rare_field(rows, |name, value| self.add_values(name, [value].into_iter()))
    }

    fn add_values<'v>(&mut self, name: &str, values: impl Iterator<Item = &'v [u8]>) {
        let (mut distinct, mut counts) = (Interner::new(), Vec::new());
        for value in values {
            let id = distinct.intern(value) as usize;
            counts.resize(distinct.len(), 0);
            counts[id] += 1;
        }
        let values = || (0..distinct.len() as u32).map(|id| distinct.get(id));
        let range = values().filter_map(Number::parse).map(|number| (number, number)).reduce(hull);
        let count = counts.iter().sum();
        self.add(name, count, &Cardinality::of(values()), range, values().zip(counts).collect());
    }

    fn add(
        &mut self,
        name: &str,
        count: u64,
        distinct: &Cardinality,
        range: Option<(Number, Number)>,
        mut values: Vec<(&[u8], u64)>,
    ) {
        if !self.fields.contains_key(name) {
            // A field that was once left out stays out, or its count would be short.
            self.is_full |= self.room_bytes < FIELD_BYTES + name.len() as u64;
            if self.is_full || count == 0 {
                return;
            }
            self.room_bytes -= FIELD_BYTES + name.len() as u64;
        }
        let tally = self.fields.entry(name.to_owned()).or_default();
        tally.count += count;
        tally.distinct.merge(distinct);
        tally.range = tally.range.into_iter().chain(range).reduce(hull);
        values.sort_small(|&(_, count)| std::cmp::Reverse(count));
        for (value, count) in values {
            let bytes = VALUE_BYTES + value.len() as u64;
            if let Some(known) = tally.values.get_mut(value) {
                *known += count;
            } else if tally.values.len() < KEPT_VALUES
                && value.len() <= MAX_VALUE_BYTES
                && bytes * 1000 < self.room_bytes
            {
                self.room_bytes -= bytes;
                tally.values.insert(value.to_vec(), count);
            } else {
                // Only the hashes of the values that are kept have been charged for.
                tally.distinct.shrink();
            }
        }
    }

    fn finish(self, limit: u64) -> FieldList {
        let mut tallies: Vec<(String, Tally)> = self.fields.into_iter().collect();
        tallies.sort_small(|(_, tally)| std::cmp::Reverse(tally.count));
        let mut warnings = Vec::new();
        if self.is_full {
            warnings.push(format!(
                "there are more fields than the {} that could be counted; narrow the time range.",
                tallies.len()
            ));
        }
        if let Some(cut) = (tallies.len() as u64).checked_sub(limit).filter(|&cut| cut > 0) {
            warnings.push(format!("the limit of {limit} leaves out {cut} rarer fields."));
            tallies.truncate(limit as usize);
        }
        FieldList {
            events: self.events,
            fields: tallies.into_iter().map(describe).collect(),
            warnings,
        }
    }
}

fn hull(a: (Number, Number), b: (Number, Number)) -> (Number, Number) {
    (std::cmp::min_by(a.0, b.0, Number::compare), std::cmp::max_by(a.1, b.1, Number::compare))
}

fn describe((name, Tally { count, distinct, range, values }): (String, Tally)) -> FieldInfo {
    let exact = values.values().sum::<u64>() == count;
    let distinct = if exact { values.len() as u64 } else { distinct.estimate().min(count) };
    let mut top: Vec<(Vec<u8>, u64)> = values.into_iter().collect();
    top.sort_small(|&(_, count)| std::cmp::Reverse(count));
    let shown = |(value, count): (Vec<u8>, u64)| TopValue {
        value: String::from_utf8_lossy(&value).into(),
        count,
    };
    let json = |number| match number {
        Number::Scaled { mantissa, scale: 0 } => Some(mantissa.into()),
        number => serde_json::Number::from_f64(number.to_f64()),
    };
    let (min, max) = range.map_or((None, None), |(min, max)| (json(min), json(max)));
    FieldInfo {
        name,
        count,
        distinct,
        top: top.into_iter().take(TOP_VALUES).map(shown).collect(),
        exact,
        min,
        max,
    }
}
