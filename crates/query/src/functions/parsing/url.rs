//! `parseUrl`. It only cuts: a URL library would refuse or rewrite much of what logs hold.

use super::{Build, Function};
use crate::batch::Kind;
use crate::error::Checked;
use crate::row::lossy;
use crate::syntax::Spanned;
use crate::transform::derive;

const PARTS: [&str; 8] =
    ["scheme", "username", "password", "host", "port", "path", "query", "fragment"];

pub(super) const PARSE_URL: Function = Function {
    name: "parseUrl",
    help: "sets a URL's `.scheme`, `.username`, `.password`, `.host`, `.port`, `.path`, `.query` and `.fragment`",
    example: "parseUrl(url) | top(url.path)",
    parameters: &["field=url", "as"],
    build: Build::Transform(|arguments, scope| {
        let (input, Spanned { node: name, span }) =
            (arguments.column("field", scope)?, arguments.target_name()?);
        let outputs = PARTS
            .iter()
            .map(|part| scope.set(&Spanned { node: format!("{name}.{part}"), span }, Kind::Text));
        Ok(derive(vec![input], outputs.collect::<Checked<_>>()?, |values, sink| {
            let url = lossy(values[0].unwrap_or_default());
            for (slot, part) in
                parts(&url).into_iter().enumerate().filter(|(_, part)| !part.is_empty())
            {
                sink.put(slot, part.as_bytes());
            }
        }))
    }),
};

/// What comes before the first `mark`, and what after. The parts are too short for a search to pay.
fn cut(text: &str, mark: u8) -> (&str, &str) {
    text.bytes()
        .position(|byte| byte == mark)
        .map_or((text, ""), |at| (&text[..at], &text[at + 1..]))
}

/// In the order of [`PARTS`]. One that is missing is empty.
fn parts(url: &str) -> [&str; 8] {
    let (url, fragment) = cut(url, b'#');
    let (url, query) = cut(url, b'?');
    let (head, rest) = url.split_at(cut(url, b'/').0.len());
    let (scheme, url) = match (head.strip_suffix(':'), rest.strip_prefix("//")) {
        (Some(scheme), Some(rest)) => (scheme, rest),
        (None, Some(rest)) if head.is_empty() => ("", rest),
        _ => ("", url),
    };
    let (authority, path) = url.split_at(cut(url, b'/').0.len());
    if authority.is_empty() {
        return [scheme, "", "", "", "", path, query, fragment];
    }
    let (user, address) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (username, password) = cut(user, b':');
    let with_port =
        address.rsplit_once(':').filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()));
    let (host, port) = with_port.unwrap_or((address, ""));
    [scheme, username, password, host, port, path, query, fragment]
}
