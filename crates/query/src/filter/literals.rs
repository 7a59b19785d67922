//! The substrings that every match of a regex holds.

use kerf_segment::Case;
use regex_syntax::hir::{Class, Hir, HirKind, Look, literal};

use super::matcher::Required;

/// With more branches than this, one pass of the regex beats a pass for each.
const MAX_BRANCHES: usize = 16;

/// Needles that match exactly where `hir` does, if there are such. The regex then need not be built.
pub(super) fn equivalent(hir: &Hir) -> Option<Required> {
    if let HirKind::Alternation(branches) = hir.kind() {
        let branches = branches.iter().map(equivalent).collect::<Option<Vec<_>>>()?;
        return (branches.len() <= MAX_BRANCHES).then_some(Required::Any(branches));
    }
    if let HirKind::Capture(group) = hir.kind() {
        return equivalent(&group.sub);
    }
    let (mut text, mut case, mut is_caseless) = (Vec::new(), Case::Exact, true);
    for part in sequence(hir) {
        match part.kind() {
            HirKind::Literal(literal) => {
                let literal = str::from_utf8(&literal.0).ok()?;
                is_caseless &= !literal.chars().any(has_case);
                text.extend(literal.bytes());
            }
            HirKind::Class(class) => {
                let letter = letter(class).filter(|letter| letter.has_every_form)?;
                text.push(letter.lower);
                case = Case::Any;
            }
            _ => return None,
        }
    }
    let is_exact = !text.is_empty() && (is_caseless || matches!(case, Case::Exact));
    is_exact.then(|| Required::needle(&text, case))
}

/// Needles that every match of `hir` holds.
pub(super) fn required(hir: &Hir) -> Required {
    let mut found = Vec::new();
    let mut run = Run::default();
    for part in sequence(hir) {
        match part.kind() {
            HirKind::Literal(literal) => {
                if let Ok(literal) = str::from_utf8(&literal.0) {
                    run.text.push_str(literal);
                    continue;
                }
            }
            HirKind::Class(class) => {
                if let Some(letter) = letter(class) {
                    run.text.push(letter.lower.into());
                    run.ignores_case = true;
                    continue;
                }
            }
            HirKind::Repetition(repeated) if repeated.min > 0 => {
                found.push(required(&repeated.sub));
            }
            HirKind::Alternation(branches) if branches.len() <= MAX_BRANCHES => {
                found.push(Required::Any(branches.iter().map(required).collect()));
            }
            _ => {}
        }
        std::mem::take(&mut run).finish(&mut found);
    }
    run.finish(&mut found);
    Required::best_of(found)
}

/// The bytes that every match of `hir` starts with, if it is written so.
pub(super) fn start(hir: &Hir) -> Option<&[u8]> {
    if let HirKind::Literal(literal) = sequence(hir).first()?.kind() {
        Some(&literal.0)
    } else {
        None
    }
}

/// For a regex that matches only at the start of a text, which bytes that text can start with.
pub(super) fn first_bytes(hir: &Hir) -> Option<Box<[bool; 256]>> {
    if !hir.properties().look_set_prefix().contains(Look::Start) {
        return None;
    }
    let mut can_start = Box::new([false; 256]);
    for prefix in
        literal::Extractor::new().limit_class(64).limit_literal_len(1).extract(hir).literals()?
    {
        can_start[usize::from(*prefix.as_bytes().first()?)] = true;
    }
    Some(can_start)
}

/// Characters that follow one another in every match.
#[derive(Default)]
struct Run {
    text: String,
    ignores_case: bool,
}

impl Run {
    fn finish(self, found: &mut Vec<Required>) {
        // A needle folds only ASCII letters, so other letters split a run that ignores case.
        let splits = |c: char| self.ignores_case && !c.is_ascii() && has_case(c);
        for piece in self.text.split(splits).filter(|piece| !piece.is_empty()) {
            let case = if self.ignores_case { Case::Any } else { Case::Exact };
            found.push(Required::needle(piece.as_bytes(), case));
        }
    }
}

fn has_case(c: char) -> bool {
    c.to_lowercase().ne([c]) || c.to_uppercase().ne([c])
}

/// What `hir` matches one after another, looking through groups.
fn sequence(hir: &Hir) -> Vec<&Hir> {
    match hir.kind() {
        HirKind::Concat(parts) => parts.iter().flat_map(sequence).collect(),
        HirKind::Capture(group) => sequence(&group.sub),
        _ => vec![hir],
    }
}

/// A class that holds only forms of one ASCII letter, which is what the `i` flag makes of that letter.
struct Letter {
    lower: u8,
    has_every_form: bool,
}

fn letter(class: &Class) -> Option<Letter> {
    let members: Vec<char> = match class {
        Class::Unicode(class) => class.iter().flat_map(|r| r.start()..=r.end()).take(4).collect(),
        Class::Bytes(class) if class.is_ascii() => {
            class.iter().flat_map(|r| r.start()..=r.end()).map(char::from).take(4).collect()
        }
        Class::Bytes(_) => return None,
    };
    let lower = members.first().filter(|c| c.is_ascii_alphabetic())?.to_ascii_lowercase();
    let mut forms = vec![lower.to_ascii_uppercase(), lower];
    match lower {
        'k' => forms.push('\u{212A}'),
        's' => forms.push('\u{17F}'),
        _ => {}
    }
    let is_one_letter = members.iter().all(|member| forms.contains(member));
    is_one_letter.then(|| Letter { lower: lower as u8, has_every_form: members == forms })
}
