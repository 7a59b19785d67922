//! Wildcards and regexes, as substrings that a match must hold and a check of the rows that hold them.

use std::cmp::Reverse;
use std::sync::Arc;

use kerf_segment::{Automaton, Case, Mask, Needle, Probe, Result, SortSmall, TextTest};
use memchr::memmem::Finder;
use regex_automata::Input;
use regex_automata::meta::Regex;

use super::automaton::LazyAutomaton;
use super::{Patterns, any_of};

/// A shorter substring is in so many rows that looking for it first does not pay.
const USEFUL_NEEDLE_BYTES: usize = 3;
/// Each substring costs a pass, and past the longest few they rule out little more.
const USEFUL_NEEDLES: usize = 3;

/// With more patterns than this, looking for the substrings of each costs more than it saves.
const NARROWING_PATTERNS: usize = 8;

type Accepts = dyn Fn(&[u8]) -> bool + Send + Sync;
type Containing<'a> = &'a dyn Fn(&Needle, &Mask) -> Result<Mask>;

/// Substrings that a text must hold.
#[derive(Clone)]
pub(crate) enum Required {
    Needle {
        needle: Box<Needle>,
        bytes: usize,
    },
    /// With no parts, nothing is required.
    All(Vec<Required>),
    Any(Vec<Required>),
}

impl Required {
    pub fn needle(text: &[u8], case: Case) -> Required {
        Required::Needle { needle: Box::new(Needle::new(text, case)), bytes: text.len() }
    }

    /// The most telling of `parts`, all of which a text must hold.
    pub fn best_of(mut parts: Vec<Required>) -> Required {
        parts.retain(|part| part.sure_bytes() >= USEFUL_NEEDLE_BYTES);
        parts.sort_small(|part| Reverse(part.sure_bytes()));
        parts.truncate(USEFUL_NEEDLES);
        Required::All(parts)
    }

    /// The length of the longest substring that every match is sure to be tested for.
    pub(super) fn sure_bytes(&self) -> usize {
        match self {
            Required::Needle { bytes, .. } => *bytes,
            Required::All(parts) => parts.iter().map(Self::sure_bytes).max().unwrap_or(0),
            Required::Any(parts) => parts.iter().map(Self::sure_bytes).min().unwrap_or(0),
        }
    }

    pub fn rows(&self, within: Mask, containing: Containing) -> Result<Mask> {
        match self {
            _ if !within.any() => Ok(within),
            Required::Needle { needle, .. } => containing(needle, &within),
            Required::All(parts) => {
                parts.iter().try_fold(within, |within, part| part.rows(within, containing))
            }
            Required::Any(parts) => any_of(parts, within, |part, open| part.rows(open, containing)),
        }
    }

    fn is_in(&self, text: &[u8]) -> bool {
        match self {
            Required::Needle { needle, .. } => needle.is_in(text),
            Required::All(parts) => parts.iter().all(|part| part.is_in(text)),
            Required::Any(parts) => parts.iter().any(|part| part.is_in(text)),
        }
    }

    pub fn probe(&self) -> Probe {
        match self {
            Required::Needle { needle, .. } => Probe::Text(Needle::clone(needle)),
            Required::All(parts) => super::prune::all(parts.iter().map(Self::probe)),
            Required::Any(parts) => super::prune::any(parts.iter().map(Self::probe)),
        }
    }

    pub fn add_needles(&self, needles: &mut Vec<Needle>) {
        match self {
            Required::Needle { needle, .. } => needles.push(Needle::clone(needle)),
            Required::All(parts) | Required::Any(parts) => {
                parts.iter().for_each(|part| part.add_needles(needles));
            }
        }
    }
}

#[derive(Clone)]
pub(crate) struct Matcher {
    /// The wildcard pattern that it was made from, if case matters to it.
    pub(super) pattern: Option<Arc<str>>,
    pub(super) required: Required,
    pub(super) check: Check,
}

#[derive(Clone)]
pub(super) enum Check {
    /// Holding what is required is the whole test.
    None,
    Wildcard {
        prefix: Vec<u8>,
        inner: Vec<Finder<'static>>,
        suffix: Vec<u8>,
    },
    Regex {
        regex: Regex,
        /// Whether it has `^`, `$`, `\b` or the like.
        is_anchored: bool,
        /// For each byte, whether a text that matches can start with it.
        first_bytes: Option<Box<[bool; 256]>>,
        automaton: Option<Arc<LazyAutomaton>>,
    },
    Patterns {
        patterns: Arc<Patterns>,
        is_anchored: bool,
    },
    Custom(Arc<Accepts>),
}

impl Matcher {
    /// Matches the texts that hold what is required.
    pub(super) fn holding(required: Required) -> Matcher {
        Matcher { pattern: None, required, check: Check::None }
    }

    /// Matches the texts that hold `text`, stars and all.
    pub fn substring(text: &[u8]) -> Matcher {
        Matcher::holding(Required::needle(text, Case::Exact))
    }

    pub fn custom(accepts: impl Fn(&[u8]) -> bool + Send + Sync + 'static) -> Matcher {
        Matcher {
            pattern: None,
            required: Required::All(Vec::new()),
            check: Check::Custom(Arc::new(accepts)),
        }
    }

    /// Matches whole texts against any of `patterns`, in one pass.
    pub(super) fn any_of(patterns: &[String], ignores_case: bool) -> Matcher {
        let required = |pattern: &String| {
            // A needle folds only ASCII letters.
            let parts = pattern.split(|c: char| c == '*' || ignores_case && !c.is_ascii());
            let case = if ignores_case { Case::Any } else { Case::Exact };
            Required::best_of(parts.map(|part| Required::needle(part.as_bytes(), case)).collect())
        };
        let narrowing = (patterns.len() <= NARROWING_PATTERNS)
            .then(|| Required::Any(patterns.iter().map(required).collect()));
        let is_anchored = patterns.iter().any(|p| !p.starts_with('*') || !p.ends_with('*'));
        let patterns = Patterns::new(patterns.iter().map(String::as_bytes), ignores_case).into();
        Matcher {
            pattern: None,
            required: narrowing
                .filter(|any| any.sure_bytes() > 0)
                .unwrap_or(Required::All(Vec::new())),
            check: Check::Patterns { patterns, is_anchored },
        }
    }

    /// The only texts that match, if they are listed.
    pub(super) fn values(&self) -> Option<impl ExactSizeIterator<Item = &Vec<u8>>> {
        if let Check::Patterns { patterns, .. } = &self.check { patterns.values() } else { None }
    }

    /// Matches whole texts against a pattern that has at least one `*`.
    pub(super) fn wildcard(pattern: &str) -> Matcher {
        let (prefix, rest) = pattern.split_once('*').unwrap_or((pattern, ""));
        let (inner, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
        let inner: Vec<&str> = inner.split('*').filter(|part| !part.is_empty()).collect();
        let needle = |part: &&str| Required::needle(part.as_bytes(), Case::Exact);
        if let ("", [only], "") = (prefix, &inner[..], suffix) {
            return Matcher { pattern: Some(pattern.into()), ..Matcher::holding(needle(only)) };
        }
        let parts = [prefix, suffix];
        let parts = parts.iter().chain(&inner).filter(|part| !part.is_empty());
        let required = Required::best_of(parts.map(needle).collect());
        let inner = inner.iter().map(|part| Finder::new(part).into_owned()).collect();
        let check = Check::Wildcard { prefix: prefix.into(), inner, suffix: suffix.into() };
        Matcher { pattern: Some(pattern.into()), required, check }
    }

    pub(super) fn cost(&self) -> u64 {
        match self.check {
            Check::None => 4,
            _ if self.is_narrowed() => 8,
            _ => 32,
        }
    }

    /// Whether substrings rule rows out before any text is rebuilt.
    pub(super) fn is_narrowed(&self) -> bool {
        self.required.sure_bytes() > 0
    }

    /// Whether it could match a text and yet miss a longer one that holds it.
    pub(super) fn is_anchored(&self) -> bool {
        match &self.check {
            Check::None => false,
            Check::Wildcard { prefix, suffix, .. } => !prefix.is_empty() || !suffix.is_empty(),
            Check::Regex { is_anchored, .. } | Check::Patterns { is_anchored, .. } => *is_anchored,
            Check::Custom(_) => true,
        }
    }

    pub fn accepts(&self, text: &[u8]) -> bool {
        match &self.check {
            Check::None => self.required.is_in(text),
            Check::Patterns { patterns, .. } => patterns.find(text, |_| true),
            Check::Custom(accepts) => accepts(text),
            // Where a search from an inner literal gives up, as a UUID's dashes make it, `is_match` falls
            // back to the slowest engine, and this to the lazy DFA.
            Check::Regex { regex, first_bytes, .. } => {
                let first = first_bytes.as_ref().zip(text.first());
                first.is_none_or(|(can_start, &byte)| can_start[usize::from(byte)])
                    && regex.search_half(&Input::new(text).earliest(true)).is_some()
            }
            Check::Wildcard { prefix, inner, suffix } => {
                let middle = text.strip_prefix(&prefix[..]);
                let middle = middle.and_then(|rest| rest.strip_suffix(&suffix[..]));
                let after =
                    |rest: &[u8], part: &Finder| Some(part.find(rest)? + part.needle().len());
                middle.is_some_and(|middle| {
                    let end = |at, part| Some(at + after(&middle[at..], part)?);
                    inner.iter().try_fold(0, end).is_some()
                })
            }
        }
    }

    /// The matching rows, given the two ways to search a field or a whole block.
    pub(super) fn rows(
        &self,
        within: Mask,
        containing: Containing,
        matching: impl FnOnce(&Mask) -> Result<Mask>,
    ) -> Result<Mask> {
        let candidates = self.required.rows(within, containing)?;
        // With nothing required, the rows that lack the field are still to be ruled out.
        if matches!(self.check, Check::None) && self.is_narrowed() || !candidates.any() {
            return Ok(candidates);
        }
        matching(&candidates)
    }
}

impl TextTest for Matcher {
    fn accepts(&self, text: &[u8]) -> bool {
        Matcher::accepts(self, text)
    }

    fn automaton(&self) -> Option<&Automaton> {
        if let Check::Regex { automaton: Some(automaton), .. } = &self.check {
            automaton.get()
        } else {
            None
        }
    }
}
