//! `R/files`, `R/queries` and `R/parsers`: what a repository keeps beside its events.

use kerf_catalog::AssetKind;
use kerf_engine::{list_assets, put_asset, read_asset, remove_asset};
use serde_json::json;

use crate::body::Body;
use crate::error::ApiError;
use crate::host::WorkerHost;
use crate::reply::Reply;
use crate::repository::Handle;
use crate::route::AssetAction;

pub async fn run(
    handle: &Handle,
    kind: AssetKind,
    action: AssetAction,
    body: Body,
) -> Result<Reply, ApiError> {
    match action {
        AssetAction::List => {}
        AssetAction::Get(name) => {
            let mut reply = Reply::new("application/octet-stream");
            reply.push(&read_asset(&handle.store, kind, &name).await?);
            return Ok(reply);
        }
        AssetAction::Put(name) => {
            put_asset(handle.repository(), &WorkerHost, kind, &name, body.bytes().await?.into())
                .await?
        }
        AssetAction::Delete(name) => {
            remove_asset(handle.repository(), &WorkerHost, kind, &name).await?
        }
    }
    crate::rules::forget(handle);
    Ok(Reply::json(&json!({ "items": list_assets(&handle.store, kind).await? })))
}
