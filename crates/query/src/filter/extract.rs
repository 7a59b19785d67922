//! Setting fields from a regex's named groups.

use regex_automata::meta::Regex;
use regex_automata::util::captures::Captures;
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
        let Extractor { regex, names, required, .. } = self;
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
                        regex.captures(text, &mut captures);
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
