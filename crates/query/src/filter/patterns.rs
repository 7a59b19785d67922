//! Testing a text against many wildcard patterns in one pass.

use std::borrow::Cow;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use foldhash::fast::FixedState;
use hashbrown::HashMap;
use memchr::memmem;

/// The automaton grows with its literals, and a longer one would rule out little more.
const LITERAL_BYTES: usize = 16;
const DFA_BYTES: usize = 2 << 20;

/// Patterns for whole texts, in which `*` matches any run. They are numbered from 0.
pub(crate) struct Patterns {
    ignores_case: bool,
    exact: HashMap<Vec<u8>, Vec<u32>, FixedState>,
    /// Those with a star, each under a literal that it holds.
    starred: Vec<(u32, String)>,
    literals: Option<AhoCorasick>,
    only_stars: Vec<u32>,
}

/// `text` in lower case. A letter whose lower case is several letters stays.
pub(crate) fn folded(text: &[u8]) -> Cow<'_, [u8]> {
    if text.is_ascii() {
        let has_upper = text.iter().any(u8::is_ascii_uppercase);
        return if has_upper { text.to_ascii_lowercase().into() } else { text.into() };
    }
    let lower = |c: char| match (c, c.to_lowercase()) {
        ('ς', _) => 'σ',
        (_, mut lower) if lower.len() == 1 => lower.next().unwrap_or(c),
        _ => c,
    };
    String::from_utf8_lossy(text).chars().map(lower).collect::<String>().into_bytes().into()
}

/// Whether all of `text` matches `pattern`.
pub(crate) fn is_wildcard_match(pattern: &[u8], text: &[u8]) -> bool {
    let mut parts = pattern.split(|&byte| byte == b'*');
    let Some(rest) = text.strip_prefix(parts.next().unwrap_or_default()) else { return false };
    let Some(suffix) = parts.next_back() else { return rest.is_empty() };
    let after = |rest: &'_ [u8], part: &[u8]| memmem::find(rest, part).map(|at| at + part.len());
    rest.strip_suffix(suffix).is_some_and(|middle| {
        parts.try_fold(0, |at, part| Some(at + after(&middle[at..], part)?)).is_some()
    })
}

/// A DFA, which is several times quicker, if its table is sure to be small.
fn automaton(literals: &[&[u8]]) -> Option<AhoCorasick> {
    let (mut is_used, states) = ([false; 256], literals.iter().map(|it| it.len()).sum::<usize>());
    literals.iter().copied().flatten().for_each(|&byte| is_used[usize::from(byte)] = true);
    let row_bytes = 4 * (2 * is_used.into_iter().filter(|&is| is).count() + 1).next_power_of_two();
    let kind = (states.saturating_mul(row_bytes) <= DFA_BYTES).then_some(AhoCorasickKind::DFA);
    AhoCorasick::builder().kind(kind).build(literals).ok()
}

impl Patterns {
    pub fn new<'a>(patterns: impl Iterator<Item = &'a [u8]>, ignores_case: bool) -> Self {
        let (mut exact, mut starred, mut only_stars) =
            (HashMap::<_, Vec<u32>, _>::default(), Vec::new(), Vec::new());
        for (pattern, number) in patterns.zip(0..) {
            let pattern = if ignores_case { folded(pattern) } else { pattern.into() };
            if !pattern.contains(&b'*') {
                exact.entry(pattern.into_owned()).or_default().push(number);
            } else if pattern.iter().all(|&byte| byte == b'*') {
                only_stars.push(number);
            } else {
                starred.push((number, String::from_utf8_lossy(&pattern).into_owned()));
            }
        }
        let literals = starred.iter().map(|(_, pattern)| {
            let longest = pattern.split('*').max_by_key(|part| part.len()).unwrap_or_default();
            &longest.as_bytes()[longest.len().saturating_sub(LITERAL_BYTES)..]
        });
        let literals =
            (!starred.is_empty()).then(|| automaton(&literals.collect::<Vec<_>>())).flatten();
        Patterns { ignores_case, exact, starred, literals, only_stars }
    }

    /// The only texts that match, if there is no wildcard and case matters.
    pub fn values(&self) -> Option<impl ExactSizeIterator<Item = &Vec<u8>>> {
        let is_plain = !self.ignores_case && self.starred.is_empty() && self.only_stars.is_empty();
        is_plain.then(|| self.exact.keys())
    }

    /// Shows `found` the patterns that match, some more than once, until it says that it has enough.
    pub fn find(&self, text: &[u8], mut found: impl FnMut(u32) -> bool) -> bool {
        let text = if self.ignores_case { folded(text) } else { text.into() };
        let exact = self.exact.get(&*text).into_iter().flatten();
        if exact.chain(&self.only_stars).any(|&number| found(number)) {
            return true;
        }
        let mut matches = |at: usize| {
            let (number, pattern) = &self.starred[at];
            is_wildcard_match(pattern.as_bytes(), &text) && found(*number)
        };
        let Some(literals) = &self.literals else { return (0..self.starred.len()).any(matches) };
        // Each pattern is tried once, or a text that repeats a literal would take quadratic time.
        let mut tried = hashbrown::HashSet::with_hasher(FixedState::default());
        literals.find_overlapping_iter(&*text).any(|literal| {
            let at = literal.pattern().as_usize();
            let is_match = !tried.contains(&at) && matches(at);
            if !is_match {
                tried.insert(at);
            }
            is_match
        })
    }
}
