//! A repository at the edge, where a Worker runs the engine.

mod client;
mod pages;
mod records;
mod retry;
mod upload;

use std::cell::Cell;

use kerf_catalog::AssetKind;
use kerf_engine::{
    AssetInfo, CheckReport, DryRun, Explanation, FieldList, Info, IngestReport, Mark, Pace,
    Resources, SearchRequest, Step,
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use ureq::http::Method;

use crate::failure::{Failure, Result};
use crate::ingest::{Options, Sink};
use crate::output::{Output, rfc3339};
use crate::progress::Progress;
use crate::repository::{Repository, Searched};
pub use client::Client;

pub struct Edge {
    client: Client,
    /// As the first step of a compaction gave it, by the Worker's clock.
    arrived_by: Cell<Option<i64>>,
}

impl Edge {
    /// The repository at `scheme://address`.
    pub fn new(scheme: &str, address: &str) -> Result<Self> {
        Ok(Self { client: Client::new(scheme, address)?, arrived_by: Cell::new(None) })
    }
}

/// The most fields that a Worker lists.
const MAX_FIELDS: u64 = 10_000;

fn asset_path(kind: AssetKind, name: &str) -> String {
    let folder = ["files", "queries", "parsers", "sources"][kind as usize];
    format!("/{folder}/{}", utf8_percent_encode(name, NON_ALPHANUMERIC))
}

impl Repository for Edge {
    fn sink<'a>(
        &'a self,
        options: &'a Options,
        _: &[Mark],
        progress: &'a Progress,
    ) -> Result<Box<dyn Sink + 'a>> {
        Ok(Box::new(upload::Upload::new(&self.client, options, progress)?))
    }

    fn marks(&self) -> Result<Vec<Mark>> {
        #[derive(Deserialize)]
        struct List {
            marks: Vec<String>,
        }
        let List { marks } = self.client.decode(&self.client.insist("/sources")?.body)?;
        marks
            .iter()
            .map(|mark| mark.parse().map_err(|error| Failure::of(&self.client, error)))
            .collect()
    }

    fn dry_run(&self, request: &DryRun, output: &mut Output) -> Result<IngestReport> {
        let reply = self.client.ask("parse", &serde_json::json!(request))?;
        pages::print_rows(&self.client, &reply.body, output)?;
        self.client.decode(&reply.body)
    }

    fn maintains_itself(&self) -> bool {
        true
    }

    fn search(
        &self,
        request: SearchRequest,
        _resources: Resources,
        progress: &Progress,
        output: &mut Output,
    ) -> Result<Searched> {
        progress.show_wait();
        pages::walk(&self.client, &request, progress, output)
    }

    fn explain(&self, request: SearchRequest) -> Result<Explanation> {
        self.client.decode(&self.client.ask("explain", &pages::body_of(&request))?.body)
    }

    fn fields(&self, request: SearchRequest) -> Result<FieldList> {
        let ends = [("start", request.start), ("end", request.end)];
        let range: String = ends
            .iter()
            .filter_map(|(name, time)| Some(format!("&{name}={}", rfc3339((*time)?))))
            .collect();
        let path =
            format!("/fields?limit={}{range}", request.limit.unwrap_or(MAX_FIELDS).min(MAX_FIELDS));
        self.client.decode(&self.client.call(Method::GET, &path, "")?.body)
    }

    fn assets(&self, kind: AssetKind) -> Result<Vec<AssetInfo>> {
        #[derive(Deserialize)]
        struct List {
            items: Vec<AssetInfo>,
        }
        Ok(self
            .client
            .decode::<List>(&self.client.call(Method::GET, &asset_path(kind, ""), "")?.body)?
            .items)
    }

    fn asset(&self, kind: AssetKind, name: &str) -> Result<Vec<u8>> {
        Ok(self.client.call(Method::GET, &asset_path(kind, name), "")?.body)
    }

    fn set_asset(&self, kind: AssetKind, name: &str, body: Option<Vec<u8>>) -> Result<()> {
        let method = if body.is_some() { Method::PUT } else { Method::DELETE };
        self.client.call(method, &asset_path(kind, name), body.unwrap_or_default()).map(drop)
    }

    fn check(&self, from: u64, _progress: &Progress) -> Result<CheckReport> {
        let reply = self.client.ask("check", &serde_json::json!({ "from": from }))?;
        self.client.decode(&reply.body)
    }

    fn info(&self) -> Result<Info> {
        self.client.decode(&self.client.call(Method::GET, "", "")?.body)
    }

    fn configure(&self, settings: Vec<(String, String)>) -> Result<Info> {
        let body = serde_json::Value::from_iter(settings).to_string();
        self.client.decode(&self.client.call(Method::PUT, "", &body)?.body)
    }

    fn compact(&self, pace: Pace) -> Result<Step> {
        if pace == Pace::Scheduled {
            return Err(Failure::Usage(
                "--scheduled is for a folder or S3; a Worker has its own schedule".into(),
            ));
        }
        let reply = self
            .client
            .ask("compact", &serde_json::json!({ "arrived_by": self.arrived_by.get() }))?;
        self.client.decode(&reply.body).inspect(|step: &Step| self.arrived_by.set(step.arrived_by))
    }

    fn adopt(&self) -> Result<()> {
        Err(Failure::Usage(
            "adopt is for a folder or S3; a Worker notices a restored repository by itself".into(),
        ))
    }
}
