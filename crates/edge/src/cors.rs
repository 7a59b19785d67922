//! Lets a page on any origin load the widget and call the API. A request carries its token in a header and never in
//! a cookie, so a page can do only what the token that it holds allows.

use crate::reply::Reply;

/// The answer to a browser's `OPTIONS`.
pub fn preflight() -> Reply {
    let mut reply = Reply::new("text/plain").with_status(204);
    reply.header("access-control-allow-methods", "GET, POST, PUT, DELETE");
    reply.header(
        "access-control-allow-headers",
        "authorization, content-type, content-encoding, idempotency-key",
    );
    reply.header("access-control-max-age", "86400");
    reply
}

/// Lets the page read a reply.
pub fn allow(mut reply: Reply) -> Reply {
    reply.header("access-control-allow-origin", "*");
    reply.header("access-control-expose-headers", "*");
    reply
}
