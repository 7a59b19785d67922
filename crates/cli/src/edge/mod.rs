//! A repository at the edge, where a Worker runs the engine.

mod client;
mod pages;
mod retry;
mod upload;

use kerf_engine::{CheckReport, Resources, SearchRequest, Tag};

use crate::failure::Result;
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
}
