//! The search page, compiled in: an assets router would cost every API request a hop.

use crate::reply::Reply;

/// Log text is untrusted, so the page may run and load only its own files, and cannot parse a string as HTML.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

/// One file of `www/src`.
pub struct Asset {
    path: &'static str,
    content_type: &'static str,
    bytes: &'static [u8],
}

macro_rules! asset {
    ($path:literal, $file:literal, $content_type:literal) => {
        Asset {
            path: $path,
            content_type: $content_type,
            bytes: include_bytes!(concat!("../../../www/src/", $file)),
        }
    };
}

static ASSETS: [Asset; 5] = [
    asset!("/", "index.html", "text/html; charset=utf-8"),
    asset!("/app.js", "app.js", "text/javascript"),
    asset!("/results.js", "results.js", "text/javascript"),
    asset!("/style.css", "style.css", "text/css"),
    asset!("/icon.svg", "icon.svg", "image/svg+xml"),
];

/// The file that is served at this path.
pub fn find(path: &str) -> Option<&'static Asset> {
    ASSETS.iter().find(|asset| asset.path == path)
}

impl Asset {
    /// The file, with the page's policies.
    pub fn reply(&self) -> Reply {
        let mut reply = Reply::new(self.content_type);
        reply.header("content-security-policy", CONTENT_SECURITY_POLICY);
        reply.header("referrer-policy", "no-referrer");
        // To those who do not ask for HTML, `/` is Elasticsearch's greeting.
        reply.header("vary", "accept");
        reply.push(self.bytes);
        reply
    }
}
