//! The app and the widget. Each file of `www/dist` is a data module beside the Worker, which the runtime loads only
//! when it is asked for. An assets router would cost every API request a hop.

use js_sys::futures::JsFuture;
use js_sys::{Promise, Reflect, Uint8Array};
use wasm_bindgen::prelude::*;

use crate::error::ApiError;
use crate::reply::Reply;

/// Log text is untrusted, so the app may run only its own files, and cannot parse a string as HTML.
const POLICY: &str = include_str!("../../../www/content-security-policy.txt");
const INDEX: &str = "index.html";
/// The one other file whose name has no hash of its content.
const WIDGET: &str = "kerf.js";
const TYPES: [(&str, &str); 5] = [
    ("html", "text/html; charset=utf-8"),
    ("js", "text/javascript"),
    ("css", "text/css"),
    ("svg", "image/svg+xml"),
    ("wasm", "application/wasm"),
];

#[wasm_bindgen]
extern "C" {
    fn import(specifier: &str) -> Promise;
}

/// A path that could be a file of the app.
pub struct Asset {
    name: String,
    content_type: &'static str,
}

/// The file that would be served at this path.
pub fn find(path: &str) -> Option<Asset> {
    let name = if path == "/" { INDEX } else { path.strip_prefix('/')? };
    let (stem, extension) = name.rsplit_once('.')?;
    let is_plain = stem.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    let (_, content_type) = TYPES.into_iter().find(|(own, _)| is_plain && *own == extension)?;
    Some(Asset { name: name.to_owned(), content_type })
}

impl Asset {
    /// The file, with the page's policies.
    pub async fn reply(&self) -> Result<Reply, ApiError> {
        let missing = |_| ApiError::new(404, "not_found", "the app has no such file");
        let module =
            JsFuture::from(import(&format!("./app/{}.bin", self.name))).await.map_err(missing)?;
        let mut reply = Reply::new(self.content_type);
        reply.push_array(Uint8Array::new(&Reflect::get(&module, &"default".into())?));
        let may_change = [INDEX, WIDGET].contains(&&*self.name);
        reply.header(
            "cache-control",
            if may_change { "no-cache" } else { "max-age=31536000, immutable" },
        );
        if self.name == INDEX {
            reply.header(
                "content-security-policy",
                &format!("{}; frame-ancestors 'none'", POLICY.trim()),
            );
            reply.header("referrer-policy", "no-referrer");
            // To those who do not ask for HTML, `/` is Elasticsearch's greeting.
            reply.header("vary", "accept");
        }
        Ok(reply)
    }
}
