//! Where a query's filters match in an event, for a page to mark.

use std::collections::BTreeMap;
use std::ops::Range;

use regex_automata::meta::Regex;
use regex_syntax::hir::Hir;

use kerf_segment::SortSmall;

use crate::batch::RAWSTRING;
use crate::filter::parse_regex;
use crate::row::{Row, lossy};
use crate::syntax::{self, Filter, FilterKind, Pattern, StepKind};

/// Marks are a help to the eye, so past these bounds there are just no more.
const MAX_PATTERNS: usize = 32;
const MAX_MARKS: usize = 64;
const MARKED_BYTES: usize = 16 << 10;
const PATTERN_BYTES: usize = 128 << 10;

/// Finds the matches of a query's filters that are not negated.
#[derive(Default)]
pub struct Marker {
    /// Each with its field, or none for free text.
    patterns: Vec<(Option<String>, Regex)>,
}

type Parameters = BTreeMap<String, Vec<String>>;

impl Marker {
    /// One that marks nothing if the query does not parse.
    pub fn new(query: &str, parameters: &Parameters) -> Self {
        let mut marker = Self::default();
        for step in syntax::parse(query).unwrap_or_default() {
            if let StepKind::Filter(filter) = step.node {
                marker.add(&filter, parameters);
            }
        }
        marker
    }

    fn add(&mut self, filter: &Filter, parameters: &Parameters) {
        let (field, pattern, is_whole) = match &filter.node {
            FilterKind::All(operands) | FilterKind::Any(operands) => {
                return operands.iter().for_each(|operand| self.add(operand, parameters));
            }
            FilterKind::FreeText(pattern) => (None, pattern, false),
            FilterKind::Matches(field, pattern) => (Some(&field.node), &pattern.node, true),
            FilterKind::Like(field, pattern) => (Some(&field.node), &pattern.node, false),
            FilterKind::Constant(_) | FilterKind::Not(_) | FilterKind::Compares(..) => return,
        };
        let field = field.filter(|field| *field != RAWSTRING);
        let wildcard = |text: &String| wildcard(text, is_whole && field.is_some());
        let room = MAX_PATTERNS - self.patterns.len();
        let alternatives: Vec<Hir> = match pattern {
            _ if room == 0 => return,
            Pattern::Text(text) => wildcard(text).into_iter().collect(),
            Pattern::Regex(regex) => parse_regex(regex).into_iter().map(|(hir, _)| hir).collect(),
            Pattern::Parameter(parameter) => {
                let given = parameters.get(&parameter.name).map(Vec::as_slice);
                let values = given.unwrap_or(parameter.default.as_slice());
                values.iter().take(room).filter_map(wildcard).collect()
            }
        };
        let config = Regex::config().nfa_size_limit(Some(PATTERN_BYTES));
        let config = config.hybrid_cache_capacity(PATTERN_BYTES).onepass(false).backtrack(false);
        let built =
            Regex::builder().configure(config).build_from_hir(&Hir::alternation(alternatives));
        self.patterns.extend(built.map(|regex| (field.cloned(), regex)));
    }

    /// The parts of the row's `@rawstring` to mark, in order and apart. They count UTF-16 units, as a page does.
    pub fn marks(&self, row: &Row) -> Vec<[usize; 2]> {
        let Some(raw) = row.get(RAWSTRING).map(|raw| raw.as_bytes()) else { return Vec::new() };
        let raw = lossy(&raw[..raw.len().min(MARKED_BYTES)]);
        let mut found: Vec<Range<usize>> = Vec::new();
        for (field, regex) in &self.patterns {
            let place = match field {
                None => Some(0..raw.len()),
                Some(name) => row.get(name).and_then(|value| place(&raw, name, &value.to_string())),
            };
            let Some(Range { start, end }) = place else { continue };
            let matches = regex.find_iter(&raw[start..end]).take(MAX_MARKS);
            found.extend(matches.map(|found| start + found.start()..start + found.end()));
        }
        found.sort_small(|range| range.start);

        let (mut marks, mut bytes, mut units) = (Vec::<[usize; 2]>::new(), 0, 0);
        let mut units_at = |at: usize| {
            let at = raw.floor_char_boundary(at).max(bytes);
            units += raw[std::mem::replace(&mut bytes, at)..at].encode_utf16().count();
            units
        };
        for range in found.into_iter().filter(|range| !range.is_empty()) {
            let (start, end) = (units_at(range.start), units_at(range.end));
            match marks.last_mut() {
                Some([_, last_end]) if *last_end == start => *last_end = end,
                _ => marks.push([start, end]),
            }
        }
        marks.truncate(MAX_MARKS);
        marks
    }
}

/// `None` for a pattern that is only stars.
fn wildcard(pattern: &str, is_whole: bool) -> Option<Hir> {
    let parts =
        |text: &str| text.split('*').map(regex_syntax::escape).collect::<Vec<_>>().join(".*?");
    let regex = match pattern.trim_matches('*') {
        "" => return None,
        _ if is_whole => format!("(?s)^{}$", parts(pattern)),
        inner => format!("(?s){}", parts(inner)),
    };
    regex_syntax::parse(&regex).ok()
}

/// Where a field's value is in its event: after its name, if that is there too.
fn place(raw: &str, name: &str, value: &str) -> Option<Range<usize>> {
    let key = name.rsplit('.').next().unwrap_or(name);
    let from = |at: usize| raw[at..].find(value).map(|found| at + found);
    let start = raw.find(key).and_then(|at| from(at + key.len())).or_else(|| from(0))?;
    Some(start..start + value.len())
}
