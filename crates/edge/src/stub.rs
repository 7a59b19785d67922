//! Calls to the Durable Objects.

use bytes::Bytes;
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use js_sys::futures::JsFuture;
use js_sys::{Promise, Reflect, Uint8Array};
use kerf_engine::{Link, NoReply};
use kerf_shippers::OBJECT_URL;
use wasm_bindgen::prelude::*;
use worker::web_sys::{AbortSignal, RequestInit, Response};
use worker::{Env, Request};

use crate::error::ApiError;
use crate::route::RepositoryName;

/// Many times what a part takes. A Scanner that has not replied by then is given up.
const SCAN_MILLIS: u32 = 60_000;

// `worker`'s own bindings drop the `overloaded` of an exception.
#[wasm_bindgen]
extern "C" {
    type Namespace;
    #[wasm_bindgen(method, catch, js_name = getByName)]
    fn stub(this: &Namespace, name: &str) -> Result<Fetcher, JsValue>;

    type Fetcher;
    #[wasm_bindgen(method, catch)]
    fn fetch(this: &Fetcher, url: &str, init: &RequestInit) -> Result<Promise, JsValue>;
}

/// The way to one Durable Object.
pub struct Stub {
    namespace: Namespace,
    object: String,
    repository: String,
    timeout_millis: Option<u32>,
}

impl Stub {
    /// The repository's Digest.
    pub fn digest(env: &Env, repository: &RepositoryName) -> Result<Self, ApiError> {
        Self::new(env, "DIGESTS", repository)
    }

    /// The repository's Compactor.
    pub fn compactor(env: &Env, repository: &RepositoryName) -> Result<Self, ApiError> {
        Self::new(env, "COMPACTORS", repository)
    }

    /// A Scanner, for a part of this repository. Any serves any.
    pub fn scanner(env: &Env, repository: &RepositoryName, number: u64) -> Result<Self, ApiError> {
        let stub = Self::new(env, "SCANNERS", repository)?;
        Ok(Self { object: number.to_string(), timeout_millis: Some(SCAN_MILLIS), ..stub })
    }

    fn new(env: &Env, binding: &str, repository: &RepositoryName) -> Result<Self, ApiError> {
        let namespace = JsValue::from(env.durable_object(binding).map_err(ApiError::internal)?);
        Ok(Self {
            namespace: namespace.unchecked_into(),
            object: repository.as_str().to_owned(),
            repository: repository.as_str().to_owned(),
            timeout_millis: None,
        })
    }

    /// Posts `body`, and gives the reply's status and body.
    pub async fn post(&self, action: &str, body: Uint8Array) -> Result<(u16, Bytes), JsValue> {
        let init = RequestInit::new();
        init.set_method("POST");
        init.set_body(&body);
        init.set_signal(self.timeout_millis.map(AbortSignal::timeout_with_u32).as_ref());
        // A stub that has failed stays broken, so each call takes a new one.
        let stub = self.namespace.stub(&self.object)?;
        let url = format!("{OBJECT_URL}{}/{action}", self.repository);
        let response: Response = JsFuture::from(stub.fetch(&url, &init)?).await?.unchecked_into();
        let body = JsFuture::from(response.array_buffer()?).await?;
        Ok((response.status(), Uint8Array::new(&body).to_vec().into()))
    }
}

/// The repository and the action that [`Stub::post`] has put in a request.
pub fn addressee(request: &Request) -> Result<(RepositoryName, String), ApiError> {
    let path = request.path();
    let (repository, action) = path[1..].split_once('/').unwrap_or_default();
    Ok((RepositoryName::parse(repository)?, action.to_owned()))
}

impl Link for Stub {
    fn send(&self, message: &[u8]) -> LocalBoxFuture<'_, Result<Bytes, NoReply>> {
        let no_reply = |exception: JsValue| match Reflect::get(&exception, &"overloaded".into()) {
            Ok(overloaded) if overloaded.is_truthy() => NoReply::Overloaded,
            _ => NoReply::Failed(worker::Error::from(exception).to_string()),
        };
        let reply = self.post("call", message.into());
        reply.map(move |reply| reply.map(|(_, body)| body).map_err(no_reply)).boxed_local()
    }
}
