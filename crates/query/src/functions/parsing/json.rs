//! `parseJson`

use kerf_segment::unescape_json;

use super::json_leaves::each_leaf;
use super::{Arguments, Build, Function};
use crate::compile::Scope;
use crate::error::Checked;
use crate::row::lossy;
use crate::transform::{Cases, Sink, Transform};

/// How many of a text's first paths are remembered for the next text, and the longest that is.
const RECENT_PATHS: usize = 256;
const RECENT_PATH_BYTES: usize = 256;

pub(super) const PARSE_JSON: Function = Function {
    name: "parseJson",
    help: "sets a field for each value in a field's JSON, named like `a.b[0].c`",
    example: r#"body := "{\"user\": {\"id\": 7}}" | parseJson(body) | user.id=7"#,
    parameters: &[
        "field=@rawstring",
        "prefix",
        "exclude",
        "include",
        "removePrefixes",
        "excludeEmpty=false",
        "handleNull=keep",
    ],
    build: Build::Transform(build),
};

struct Options {
    prefix: String,
    exclude: Vec<String>,
    include: Vec<String>,
    removed_prefixes: Vec<String>,
    excludes_empty: bool,
    null: Option<&'static [u8]>,
}

fn build(arguments: &Arguments, scope: &mut Scope) -> Checked<Transform> {
    let options = Options {
        prefix: arguments.string("prefix")?,
        exclude: arguments.strings("exclude")?,
        include: arguments.strings("include")?,
        removed_prefixes: arguments.strings("removePrefixes")?,
        excludes_empty: arguments.flag("excludeEmpty")?,
        null: match arguments.choice("handleNull", &["keep", "empty", "discard"])? {
            "keep" => Some(b"null"),
            "empty" => Some(b""),
            _ => None,
        },
    };
    let input = [arguments.column("field", scope)?];
    scope.fields.open(&options.prefix);
    Ok(Transform::new(move |batch, rows| {
        let (mut path, mut unescaped, mut found) = (Vec::new(), Vec::new(), Vec::new());
        // Texts of one kind have the same paths in the same order, so most need not be looked up.
        let mut recent: Vec<Option<(Vec<u8>, Option<usize>)>> = vec![None; RECENT_PATHS];
        Cases::read(batch, &input, rows)?.derive(batch, &[], |values, sink| {
            let text = values[0].unwrap_or_default().trim_ascii();
            let repaired = (!text.is_ascii()).then(|| lossy(text));
            let text = repaired.as_deref().map_or(text, str::as_bytes);
            let mut recent = recent.iter_mut();
            found.clear();
            let whole = each_leaf(text, &mut path, |path, place| {
                let slot = match recent.next() {
                    Some(Some((own, slot))) if own == path => *slot,
                    Some(other) if path.len() <= RECENT_PATH_BYTES => {
                        let (own, slot) = other.get_or_insert_default();
                        path.clone_into(own);
                        *slot = options.slot(&lossy(path), sink);
                        *slot
                    }
                    _ => options.slot(&lossy(path), sink),
                };
                found.extend(slot.map(|slot| (slot, place)));
            });
            // A text that breaks off halfway must set nothing.
            for (slot, place) in found.drain(..).filter(|_| whole.is_some()) {
                if let Some(value) = options.value(&text[place], &mut unescaped) {
                    sink.put(slot, value);
                }
            }
        })
    }))
}

/// Whether `path` starts with `pattern`, in which `[*]` is any index.
fn starts_with(path: &str, pattern: &str) -> bool {
    let mut parts = pattern.split("[*]");
    let first = path.strip_prefix(parts.next().unwrap_or_default());
    first
        .and_then(|rest| {
            parts.try_fold(rest, |rest, part| {
                rest.strip_prefix('[')?.split_once(']')?.1.strip_prefix(part)
            })
        })
        .is_some()
}

impl Options {
    /// Where the value at `path` goes, if anywhere.
    fn slot(&self, path: &str, sink: &mut Sink) -> Option<usize> {
        let is_under =
            |patterns: &[String]| patterns.iter().any(|pattern| starts_with(path, pattern));
        if is_under(&self.exclude) && !is_under(&self.include) {
            return None;
        }
        let name = self
            .removed_prefixes
            .iter()
            .find_map(|prefix| path.strip_prefix(prefix))
            .unwrap_or(path);
        if self.prefix.is_empty() {
            sink.slot(name)
        } else {
            sink.slot(&[&self.prefix, name].concat())
        }
    }

    /// What a field is set to for the value that `json` spells.
    fn value<'a>(&self, json: &'a [u8], unescaped: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        let value = match json {
            b"null" => self.null?,
            [b'"', inside @ .., _] if inside.contains(&b'\\') => {
                unescaped.clear();
                unescape_json(inside, unescaped);
                unescaped
            }
            [b'"', inside @ .., _] => inside,
            _ => json,
        };
        (!(self.excludes_empty && value.is_empty())).then_some(value)
    }
}
