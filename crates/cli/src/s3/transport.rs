//! Carries `object_store`'s signed requests, each on a pooled thread of its own.
//!
//! The threads are what lets reads overlap under any executor, with no async runtime.

use std::io::Read;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use ureq::http::{Request, Response};

use super::fault::Fault;

const SILENCE_TIMEOUT: Duration = Duration::from_secs(30);
/// A reply's length is only a claim until its bytes arrive.
const MAX_RESERVED_BYTES: u64 = 64 << 20;

#[derive(Debug, Clone)]
pub struct Transport(ureq::Agent);

impl Transport {
    pub fn new() -> Self {
        Self(crate::http::agent(SILENCE_TIMEOUT))
    }

    fn exchange(&self, request: Request<Bytes>) -> Result<Response<Vec<u8>>, ureq::Error> {
        let (parts, body) = request.into_parts();
        let reply = if body.is_empty() && !parts.headers.contains_key("Content-Length") {
            self.0.run(Request::from_parts(parts, ()))
        } else {
            self.0.run(Request::from_parts(parts, &body[..]))
        };
        let (parts, body) = reply?.into_parts();
        let reserved_bytes = body.content_length().unwrap_or(0).min(MAX_RESERVED_BYTES);
        let mut bytes = Vec::with_capacity(reserved_bytes as usize);
        body.into_reader().read_to_end(&mut bytes)?;
        Ok(Response::from_parts(parts, bytes))
    }
}

impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait::async_trait]
impl HttpService for Transport {
    /// A refusal becomes a [`Fault`] here, because the library's own errors hide its code and quote
    /// its body, in which S3 may repeat a session token.
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let (parts, body) = request.into_parts();
        let host = parts.uri.authority().map(ToString::to_string).unwrap_or_default();
        let request = Request::from_parts(parts, body.collect().await?.to_bytes());
        let transport = self.clone();
        let fault = match blocking::unblock(move || transport.exchange(request)).await {
            Ok(reply) if reply.status().is_success() => return Ok(reply.map(Into::into)),
            Ok(reply) => Fault::of_reply(&reply),
            Err(error) => Fault::of_connection(host, &error),
        };
        // This is a kind that the library never retries.
        Err(HttpError::new(HttpErrorKind::Unknown, fault))
    }
}
