//! `parseUrl`. It only cuts: a URL library would refuse or rewrite much of what logs hold.

use super::{Build, Function};
use crate::batch::Kind;
use crate::error::Checked;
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
            let url = String::from_utf8_lossy(values[0].unwrap_or_default());
            for (slot, part) in
                parts(&url).into_iter().enumerate().filter(|(_, part)| !part.is_empty())
            {
                sink.put(slot, part.as_bytes());
            }
        }))
    }),
};

/// In the order of [`PARTS`]. One that is missing is empty.
fn parts(url: &str) -> [&str; 8] {
    let (url, fragment) = url.split_once('#').unwrap_or((url, ""));
    let (url, query) = url.split_once('?').unwrap_or((url, ""));
    let (scheme, url) = match url.split_once("://").filter(|(scheme, _)| !scheme.contains('/')) {
        Some(parts) => parts,
        None => ("", url.strip_prefix("//").unwrap_or(url)),
    };
    let (authority, path) = url.split_at(url.find('/').unwrap_or(url.len()));
    let (user, address) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (username, password) = user.split_once(':').unwrap_or((user, ""));
    let with_port =
        address.rsplit_once(':').filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()));
    let (host, port) = with_port.unwrap_or((address, ""));
    [scheme, username, password, host, port, path, query, fragment]
}
