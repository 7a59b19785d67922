//! `replace` and `splitString`

use std::ops::Range;

use kerf_segment::SHORT_BYTES;
use regex_automata::Input;
use regex_automata::meta::Regex;
use regex_automata::util::iter::Searcher;

use super::{Arguments, Build, Function};
use crate::batch::{Kind, element};
use crate::compile::Scope;
use crate::error::Checked;
use crate::filter::Extractor;
use crate::functions::arguments::expected;
use crate::functions::bytes::each_place;
use crate::syntax::Text;
use crate::transform::{Cases, Transform};

pub(super) const REPLACE: Function = Function {
    name: "replace",
    help: "replaces every match of a regex in a field; `$1` and `${name}` are its groups",
    example: r#"replace("\d+", with="N", field=url)"#,
    parameters: &["regex!", "with", "replacement", "field=@rawstring", "flags=m", "as"],
    build: Build::Transform(replace),
};

pub(super) const SPLIT_STRING: Function = Function {
    name: "splitString",
    help: "cuts a field at each match of a regex, into an array or to the piece at `index`; -1 is the last",
    example: "splitString(url, by=\"/\", index=1, as=section)",
    parameters: &["field=@rawstring", "by!", "index", "as=_splitstring"],
    build: Build::Transform(split_string),
};

enum Piece {
    Text(char),
    Group(usize),
}

fn pieces(with: &Text, extractor: &Extractor) -> Checked<Vec<Piece>> {
    let (mut pieces, mut chars) = (Vec::new(), with.node.chars().peekable());
    let groups = extractor.regex.captures_len();
    let unknown = || {
        with.span.mistake("this names a group that the regex lacks; write `\\$` for a dollar sign")
    };
    while let Some(c) = chars.next() {
        pieces.push(match (c, chars.peek().copied()) {
            ('\\', Some(_)) => Piece::Text(chars.next().unwrap_or(c)),
            ('$', Some('{')) => {
                let name: String = chars.by_ref().skip(1).take_while(|&c| c != '}').collect();
                let named = extractor
                    .names
                    .iter()
                    .find(|(_, own)| own.node == name)
                    .map(|(group, _)| *group);
                Piece::Group(
                    named
                        .or(name.parse().ok())
                        .filter(|&group| group < groups)
                        .ok_or_else(unknown)?,
                )
            }
            ('$', Some('0'..='9')) => {
                // As in Java, digits are taken for as long as they name a group.
                let mut group = None;
                while let Some(digit) = chars.peek().and_then(|c| c.to_digit(10))
                    && let longer = group.unwrap_or(0) * 10 + digit as usize
                    && longer < groups
                {
                    group = chars.next().map(|_| longer);
                }
                Piece::Group(group.ok_or_else(unknown)?)
            }
            _ => Piece::Text(c),
        });
    }
    Ok(pieces)
}

fn replace(arguments: &Arguments, scope: &mut Scope) -> Checked<Transform> {
    let extractor = Extractor::new(&arguments.regex("regex")?, scope)?;
    let with = arguments.optional_text(arguments.either("with", "replacement")?)?;
    let pieces = with.map_or(Ok(Vec::new()), |with| pieces(&with, &extractor))?;
    let has_groups = pieces.iter().any(|piece| matches!(piece, Piece::Group(1..)));
    let (input, output) =
        ([arguments.column("field", scope)?], arguments.target(Kind::Text, scope)?);
    let regex = extractor.regex;
    Ok(Transform::new(move |batch, rows| {
        let mut captures = regex.create_captures();
        Cases::read(batch, &input, rows)?.derive(batch, &output, |values, sink| {
            let room_bytes = sink.room_bytes();
            sink.write(0, |out| {
                let (text, mut copied) = (values[0]?, 0);
                let mut searcher = Searcher::new(Input::new(text));
                while let Some(found) = searcher.advance(|input| {
                    if !has_groups {
                        return Ok(regex.search(input));
                    }
                    regex.search_captures(input, &mut captures);
                    Ok(captures.get_match())
                }) {
                    if !is_boundary(text, found.start()) {
                        continue;
                    }
                    out.extend_from_slice(&text[copied..found.start()]);
                    for piece in &pieces {
                        match *piece {
                            _ if out.len() > room_bytes => return Some(()),
                            Piece::Text(c) => {
                                out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes())
                            }
                            Piece::Group(0) => out.extend_from_slice(&text[found.range()]),
                            Piece::Group(group) => {
                                out.extend_from_slice(
                                    captures
                                        .get_group(group)
                                        .map_or(&[], |span| &text[span.range()]),
                                );
                            }
                        }
                    }
                    copied = found.end();
                }
                out.extend_from_slice(&text[copied..]);
                Some(())
            });
        })
    }))
}

/// An empty match may fall inside a character.
fn is_boundary(text: &[u8], at: usize) -> bool {
    text.get(at).is_none_or(|byte| byte & 0xC0 != 0x80)
}

enum Separator {
    /// Searching for it takes a fraction of the time that a regex needs to start.
    Byte(u8),
    Regex(Regex),
}

impl Separator {
    /// Lists what lies between the matches. An empty match at either end makes no piece.
    fn cut(&self, text: &[u8], pieces: &mut Vec<Range<u32>>) {
        pieces.clear();
        let mut start = 0;
        let mut at_match = |found: Range<usize>| {
            pieces.push(std::mem::replace(&mut start, found.end) as u32..found.start as u32)
        };
        match self {
            Separator::Byte(byte) => each_place(*byte, text, |at| at_match(at..at + 1)),
            Separator::Regex(regex) => {
                let is_inside = |at| at > 0 && at < text.len() && is_boundary(text, at);
                let cuts = regex
                    .find_iter(text)
                    .filter(|found| !found.is_empty() || is_inside(found.start()));
                cuts.for_each(|found| at_match(found.range()));
            }
        }
        at_match(text.len()..text.len());
    }
}

fn split_string(arguments: &Arguments, scope: &mut Scope) -> Checked<Transform> {
    let extractor = Extractor::new(&arguments.regex("by")?, scope)?;
    let separator = extractor.only_byte.map_or(Separator::Regex(extractor.regex), Separator::Byte);
    let input = vec![arguments.column("field", scope)?];
    if let Some(index) = arguments.optional_text("index")? {
        let index: isize = index.node.parse().map_err(|_| expected("a whole number", &index))?;
        let output = arguments.target(Kind::Text, scope)?;
        return Ok(Transform::new(move |batch, rows| {
            let mut pieces = Vec::new();
            Cases::read(batch, &input, rows)?.derive(batch, &output, |values, sink| {
                let Some(text) = values[0] else { return };
                separator.cut(text, &mut pieces);
                let at = usize::try_from(index).ok().or(pieces.len().checked_add_signed(index));
                if let Some(piece) = at.and_then(|at| pieces.get(at)) {
                    sink.put(0, &text[piece.start as usize..piece.end as usize]);
                }
            })
        }));
    }
    let array = arguments.string("as")?;
    scope.fields.open(&format!("{array}["));
    Ok(Transform::new(move |batch, rows| {
        let (mut slots, mut pieces, mut padded) = (Vec::new(), Vec::new(), Vec::new());
        Cases::read(batch, &input, rows)?.derive(batch, &[], |values, sink| {
            let Some(text) = values[0] else { return };
            separator.cut(text, &mut pieces);
            for index in slots.len()..pieces.len() {
                slots.push(sink.slot(&element(&array, index)));
            }
            text.clone_into(&mut padded);
            padded.extend_from_slice(&[0; SHORT_BYTES]);
            for (slot, piece) in slots.iter().zip(&pieces) {
                if let Some(slot) = *slot {
                    sink.put_part(slot, &padded, piece.start as usize..piece.end as usize);
                }
            }
        })
    }))
}
