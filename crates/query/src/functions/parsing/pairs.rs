//! `kvParse`

use memchr::memmem::Finder;

use super::{Arguments, Build, Function};
use crate::compile::Scope;
use crate::error::Checked;
use crate::transform::{Cases, Transform};

pub(super) const KV_PARSE: Function = Function {
    name: "kvParse",
    help: "sets a field for each `key=value` in some fields; either side may be in quotes",
    example: "kvParse(as=kv) | groupBy(kv.level)",
    parameters: &[
        "field=@rawstring",
        "as",
        "prefix",
        "separator==",
        "separatorPadding=unknown",
        "override=false",
        "onDuplicate=keepLast",
        "excludeEmpty=false",
    ],
    build: Build::Transform(build),
};

fn build(arguments: &Arguments, scope: &mut Scope) -> Checked<Transform> {
    let prefix = arguments.optional_text(arguments.either("as", "prefix")?)?;
    let prefix = prefix.map(|prefix| prefix.node + ".").unwrap_or_default();
    let separator = arguments.string("separator")?;
    if separator.is_empty() {
        return Err(arguments.lacks("separator"));
    }
    let padding = arguments.choice("separatorPadding", &["unknown", "yes", "no"])?;
    let pairs = Pairs { separator: Finder::new(&separator).into_owned(), padding };
    let keeps_first = arguments.choice("onDuplicate", &["keepLast", "keepFirst"])? == "keepFirst";
    let (overrides, excludes_empty) =
        (arguments.flag("override")?, arguments.flag("excludeEmpty")?);
    let inputs = arguments.columns("field", scope)?;
    scope.fields.open(&prefix);
    Ok(Transform::new(move |batch, rows| {
        let (mut cases, mut name) = (Cases::read(batch, &inputs, rows)?, String::new());
        cases.keeps_existing = !overrides;
        cases.derive(batch, &[], |values, sink| {
            for mut rest in values.iter().flatten().copied() {
                while let Some((key, value)) = pairs.next(&mut rest) {
                    name.clone_from(&prefix);
                    name.push_str(&String::from_utf8_lossy(key));
                    if !(key.is_empty() || excludes_empty && value.is_empty())
                        && let Some(slot) = sink.slot(&name)
                        && !(keeps_first && sink.has(slot))
                    {
                        sink.write(slot, |out| {
                            unescape(value, out);
                            Some(())
                        });
                    }
                }
            }
        })
    }))
}

/// Takes the backslash from before a quote.
fn unescape(value: &[u8], out: &mut Vec<u8>) {
    let is_escape =
        |at: usize| value[at] == b'\\' && matches!(value.get(at + 1), Some(b'"' | b'\''));
    out.extend((0..value.len()).filter(|&at| !is_escape(at)).map(|at| value[at]));
}

struct Pairs {
    separator: Finder<'static>,
    padding: &'static str,
}

impl Pairs {
    /// Takes the next key and value off `rest`.
    fn next<'a>(&self, rest: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
        let at = self.separator.find(rest)?;
        let (before, after) = (&rest[..at], &rest[at + self.separator.needle().len()..]);
        // In `a= b=1` the first value is empty, and in `a = b` it is `b`.
        let is_padded =
            self.padding == "yes" || self.padding == "unknown" && before.ends_with(b" ");
        let (before, after) = if is_padded {
            (before.trim_ascii_end(), after.trim_ascii_start())
        } else {
            (before, after)
        };
        let key = match before {
            [inside @ .., quote @ (b'"' | b'\'')] => inside.rsplit(|byte| byte == quote).next()?,
            _ => before
                .rsplit(|byte| byte.is_ascii_whitespace() || b",;&?({\"'".contains(byte))
                .next()?,
        };
        let quoted = after.split_first().filter(|(first, _)| b"\"'".contains(first)).and_then(
            |(&quote, inside)| {
                let end = memchr::memchr_iter(quote, inside)
                    .find(|&at| at == 0 || inside[at - 1] != b'\\')?;
                Some((&inside[..end], &inside[end + 1..]))
            },
        );
        let value;
        (value, *rest) = quoted.unwrap_or_else(|| {
            let (value, rest) = after
                .split_at(after.iter().position(u8::is_ascii_whitespace).unwrap_or(after.len()));
            (value.strip_suffix(b",").unwrap_or(value), rest)
        });
        Some((key, value))
    }
}
