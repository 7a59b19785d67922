//! Setting fields from a regex's named groups.

use memchr::memmem::Finder;
use regex_automata::meta::Regex;
use regex_automata::util::captures::Captures;
use regex_automata::{Anchored, Input};
use regex_syntax::hir::{HirKind, Literal};

use super::matcher::{Matcher, Required};
use super::{Filter, Test, literals, regex};
use crate::batch::{Column, Kind, RAWSTRING};
use crate::compile::Scope;
use crate::error::Checked;
use crate::syntax::{self, Spanned, Text};
use crate::transform::{Cases, Sink, Transform};

/// A regex that can say where its groups are.
pub(crate) struct Extractor {
    pub regex: Regex,
    /// The number and name of each named group.
    pub names: Vec<(usize, Text)>,
    /// The byte, if the regex matches that and nothing else.
    pub only_byte: Option<u8>,
    required: Required,
    /// What every match starts with.
    start: Option<Finder<'static>>,
}

impl Extractor {
    pub fn new(written: &syntax::Regex, scope: &mut Scope) -> Checked<Self> {
        let (hir, names) = regex::parse(written)?;
        let regex = regex::build(&hir, true, written, scope)?;
        // The pattern's only named groups are ours, in order.
        let groups = regex.group_info().all_names().filter_map(|(_, group, name)| {
            let node = names.get(name?[1..].parse::<usize>().ok()?)?.clone();
            Some((group, Spanned { node, span: written.body.span }))
        });
        let only_byte = match hir.kind() {
            HirKind::Literal(Literal(text)) if text.len() == 1 => Some(text[0]),
            _ => None,
        };
        Ok(Extractor {
            names: groups.collect(),
            only_byte,
            required: literals::required(&hir),
            start: literals::start(&hir).map(|start| Finder::new(start).into_owned()),
            regex,
        })
    }

    /// A step that makes a row for each of the first `repeats` matches. A strict one drops a row with none.
    pub fn step(
        self,
        column: Column,
        is_strict: bool,
        repeats: usize,
        scope: &mut Scope,
    ) -> Checked<Transform> {
        let Extractor { regex, names, required, start, .. } = self;
        let mut steps = Vec::new();
        if is_strict {
            let is_raw =
                scope.is_early && column.kind == Kind::Stored && &*column.name == RAWSTRING;
            // Free text passes a few more events, but need not rebuild them to be sure.
            let narrowing = match is_raw && required.sure_bytes() > 0 {
                true => Filter::FreeText(Matcher::holding(required)),
                false if is_raw => Filter::constant(true),
                false => Filter::Field(column.clone(), Test::Match(Matcher::holding(required))),
            };
            steps.push(scope.filtered(narrowing));
        }
        let (mut outputs, mut groups) = (Vec::new(), Vec::new());
        for (group, name) in &names {
            let output = scope.set(name, Kind::Text)?;
            let slot = outputs.iter().position(|held| *held == output).unwrap_or(outputs.len());
            outputs.extend((slot == outputs.len()).then_some(output));
            groups.push((*group, slot));
        }
        steps.push(Transform::new(move |batch, rows| {
            let mut captures = regex.create_captures();
            let cases = Cases::read(batch, std::slice::from_ref(&column), rows)?;
            cases.derive(batch, &outputs, |values, sink| {
                let mut count = 0;
                if let Some(text) = values[0] {
                    let mut put = |captures: &Captures, sink: &mut Sink| {
                        if count > 0 {
                            sink.next_row();
                        }
                        count += 1;
                        for &(group, slot) in &groups {
                            captures
                                .get_group(group)
                                .inspect(|span| sink.put(slot, &text[span.range()]));
                        }
                    };
                    if repeats == 1 {
                        find_first(&regex, start.as_ref(), text, &mut captures);
                        captures.is_match().then(|| put(&captures, sink));
                    } else {
                        let mut all = regex.captures_iter(text);
                        all.by_ref().take(repeats).for_each(|captures| put(&captures, sink));
                        sink.note_cut(all.count() as u64);
                    }
                }
                if count == 0 && is_strict {
                    sink.reject();
                }
            })
        }));
        Ok(Transform::Sequence(steps))
    }
}

/// A search reads its match three times: for its end, its start and its groups. From a known `start`, once is enough.
fn find_first(regex: &Regex, start: Option<&Finder>, text: &[u8], captures: &mut Captures) {
    /// Each try could read to the end of the text, so there must be few.
    const TRIES: usize = 3;
    let mut from = 0;
    for start in std::iter::repeat_n(start, TRIES).flatten() {
        let Some(offset) = start.find(&text[from..]) else { return captures.set_pattern(None) };
        regex.search_captures(
            &Input::new(text).range(from + offset..).anchored(Anchored::Yes),
            captures,
        );
        if captures.is_match() {
            return;
        }
        from += offset + 1;
    }
    regex.search_captures(&Input::new(text).range(from..), captures);
}
