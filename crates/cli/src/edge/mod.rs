//! A repository at the edge, where a Worker runs the engine.

mod client;
mod pages;
mod retry;
mod upload;

use kerf_engine::{CheckReport, Info, Pace, Resources, SearchRequest, Step, Tag};
use ureq::http::Method;

use crate::failure::{Failure, Result};
use crate::input::Input;
use crate::output::Output;
use crate::progress::Progress;
use crate::repository::{Ingested, Repository, Searched};
use client::Client;

pub struct Edge {
    client: Client,
}

impl Edge {
    /// The repository at `scheme://address`.
    pub fn new(scheme: &str, address: &str) -> Result<Self> {
        Ok(Self { client: Client::new(scheme, address)? })
    }
}

impl Repository for Edge {
    fn ingest(
        &self,
        inputs: &[Input],
        tags: Vec<Tag>,
        _threads: usize,
        progress: &Progress,
    ) -> Result<Ingested> {
        upload::upload(&self.client, inputs, &tags, progress)
    }

    fn search(
        &self,
        request: SearchRequest,
        _resources: Resources,
        progress: &Progress,
        output: &mut Output,
    ) -> Result<Searched> {
        progress.show_wait();
        pages::walk(&self.client, &request, output)
    }

    fn check(&self, from_segment: u64, _progress: &Progress) -> Result<CheckReport> {
        let reply = self.client.ask("check", &serde_json::json!({ "from": from_segment }))?;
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
        self.client.decode(&self.client.call(Method::POST, "/compact", "")?.body)
    }

    fn adopt(&self) -> Result<()> {
        Err(Failure::Usage(
            "adopt is for a folder or S3; a Worker notices a restored repository by itself".into(),
        ))
    }
}
