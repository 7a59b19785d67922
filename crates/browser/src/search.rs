//! The jobs that read a repository.

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use kerf_catalog::Host;
use kerf_engine::{Crew, Paging, Resources, Scope, Search, SearchBody, SearchRequest};
use wasm_bindgen::prelude::*;

use crate::host::{JobHost, memory_bytes};
use crate::store::{Port, bytes_of};
use crate::{Thrown, from_json, to_json};

/// Memory is a search's only bound. A few searches may share a worker, which can address 4 GiB.
const RESOURCES: Resources = Resources { threads: 1, memory_bytes: 512 << 20, is_guarded: false };

impl Crew for Port {
    fn hands(&self, scanned_rows: u64, left_rows: u64) -> usize {
        Port::hands(self, scanned_rows as f64, left_rows as f64)
    }

    fn scan(&self, _: &str, part: Vec<u8>) -> LocalBoxFuture<'_, Option<Vec<u8>>> {
        self.share(part[..].into()).map(|reply| bytes_of(reply.ok()?)).boxed_local()
    }
}

fn request(body: &str, paging: Paging) -> Result<SearchRequest, Thrown> {
    let now = JobHost::at(js_sys::Date::now()).now();
    Ok(from_json::<SearchBody>(body.as_bytes())?.into_request(paging, now)?)
}

/// One page of a search.
#[wasm_bindgen]
pub async fn search(port: Port, body: String) -> Result<Vec<u8>, Thrown> {
    let (scope, mut reply) = (Scope::from(&port).with_crew(&port), Vec::new());
    let progress = |done, total| port.progress(done as f64, total as f64);
    let search =
        Search::start(scope, request(&body, Paging::SEARCH)?, RESOURCES, &progress).await?;
    search.write_json(&mut reply, memory_bytes).await?;
    Ok(reply)
}

/// A part of another worker's search.
#[wasm_bindgen]
pub async fn scan(port: Port, part: Vec<u8>) -> Result<Vec<u8>, Thrown> {
    Ok(kerf_engine::scan_part(&port, &part, RESOURCES, None).await?)
}

/// The fields of the events in a range.
#[wasm_bindgen]
pub async fn fields(port: Port, body: String) -> Result<Vec<u8>, Thrown> {
    let request = request(&body, Paging::FIELDS)?;
    Ok(to_json(&kerf_engine::fields(&port, request, RESOURCES).await?).into())
}

/// The repository's sizes and time range.
#[wasm_bindgen]
pub async fn info(port: Port) -> Result<Vec<u8>, Thrown> {
    let host = JobHost::at(js_sys::Date::now());
    Ok(to_json(&kerf_engine::info((&port).into(), &host).await?).into())
}
