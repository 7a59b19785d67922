//! `POST events`: streams log text into segments, and hands them to the Digest once all of it has come.
//! `POST parse` shows what that would store, and `GET sources` which files it has.

use kerf_catalog::Host;
use kerf_engine::{DryRun, Ingest, IngestOptions, IngestReport, Limits, Mark};
use kerf_query::Row;
use serde::Serialize;
use worker::web_sys::Request;

use crate::body::Body;
use crate::error::ApiError;
use crate::host::WorkerHost;
use crate::memory::MIB;
use crate::reply::Reply;
use crate::repository::Handle;
use crate::route::path_and_query;
use crate::rules::Reading;

/// The longest body.
pub const BODY_BYTES: u64 = 100 * MIB;

/// A block as it is encoded, beside a segment that is nearly full.
const MAX_LEASE_BYTES: u64 = 44 * MIB;
/// The buffers of an empty ingest.
const MIN_LEASE_BYTES: u64 = 4 * MIB;
/// What a byte of the body costs at worst, when every second one starts a field or a row.
const BYTES_PER_BODY_BYTE: u64 = 256;

/// The memory to reserve. The query string's tags and source are added to every row.
pub fn lease_bytes(body_bytes: u64, query_bytes: u64) -> u64 {
    (MIN_LEASE_BYTES + body_bytes * (BYTES_PER_BODY_BYTE + 2 * query_bytes)).min(MAX_LEASE_BYTES)
}

/// Stores the whole body or none of it.
pub async fn ingest(
    handle: &Handle,
    request: &Request,
    reading: &Reading,
    mut body: Body,
) -> Result<Reply, ApiError> {
    let (options, mark) = options(request)?;
    let options = IngestOptions { rules: reading.rules(handle).await?, ..options };
    let mut ingest = Ingest::new(handle.repository(), &WorkerHost, options)?;
    mark.inspect(|&mark| ingest.mark(mark));
    let written = async {
        while let Some(piece) = body.next().await? {
            ingest.write(piece).await?;
        }
        Ok(())
    };
    match written.await {
        Ok(()) => {
            drop(body);
            Ok(Reply::json(&ingest.commit().await?))
        }
        Err(error) => {
            ingest.abort().await;
            Err(error)
        }
    }
}

fn options(request: &Request) -> Result<(IngestOptions, Option<Mark>), ApiError> {
    let mut options = IngestOptions {
        key: crate::idempotency::key(request)?,
        limits: Limits::WORKER,
        ..IngestOptions::default()
    };
    let mut mark = None;
    for (name, value) in form_urlencoded::parse(path_and_query(&request.url()).1.as_bytes()) {
        match &*name {
            "source" => options.source = Some(value.into_owned()),
            "tag" => options.tags.push(value.parse().map_err(ApiError::bad_request)?),
            name if Reading::PARAMETERS.contains(&name) => {}
            "mark" => mark = Some(value.parse()?),
            _ => {
                return Err(ApiError::bad_request(format!(
                    "unknown parameter `{name}`; expected `source`, `tag`, `parser`, `timezone` or `date_order`"
                )));
            }
        }
    }
    Ok((options, mark))
}

pub async fn dry_run(handle: &Handle, request: DryRun) -> Result<Reply, ApiError> {
    #[derive(Serialize)]
    struct Shown {
        rows: Vec<Row>,
        #[serde(flatten)]
        report: IngestReport,
    }
    let (rows, report) = kerf_engine::dry_run(&handle.store, &request, WorkerHost.now()).await?;
    Ok(Reply::json(&Shown { rows, report }))
}

pub async fn sources(handle: &Handle) -> Result<Reply, ApiError> {
    let marks: Vec<String> =
        kerf_engine::marks(handle.repository()).await?.iter().map(Mark::to_string).collect();
    Ok(Reply::json(&serde_json::json!({ "marks": marks })))
}
