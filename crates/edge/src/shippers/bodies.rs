//! The three ways in which a shipper's body is read: whole, as a bulk stream, and as log text.

use kerf_shippers::limits::BATCH_BYTES;
use kerf_shippers::{Answer, Batch, Bulk, Failure, Output, Router, Sink, logpush};

use super::delivery::{Delivery, Place, Source, conclude};
use crate::body::Body;
use crate::error::ApiError;
use crate::reply::Reply;

/// All of a body whose limit is [`BATCH_BYTES`]. Its buffer never doubles past that.
pub async fn whole(mut body: Body) -> Result<Vec<u8>, ApiError> {
    let mut bytes = Vec::new();
    while let Some(piece) = body.next().await? {
        let needed = bytes.len() + piece.len();
        if needed > bytes.capacity() {
            let capacity = (2 * bytes.capacity()).min(BATCH_BYTES).max(needed);
            bytes.reserve_exact(capacity - bytes.len());
        }
        bytes.extend_from_slice(piece);
    }
    bytes.shrink_to_fit();
    Ok(bytes)
}

pub struct HeldBody {
    batch: Batch,
    answer: Option<Answer>,
}

impl HeldBody {
    pub fn new(batch: Batch) -> Self {
        Self { batch, answer: None }
    }
}

impl Source for HeldBody {
    async fn read(&mut self, out: &mut Output<'_, impl Sink>) -> Result<(), Failure> {
        self.answer = Some(self.batch.read(out).await?);
        Ok(())
    }

    fn into_reply(self) -> Reply {
        self.answer.expect("a reply is asked for after a turn").into()
    }
}

pub struct BulkBody {
    /// Until the first turn has read it.
    body: Option<Body>,
    bulk: Bulk,
}

impl BulkBody {
    pub fn new(body: Body) -> Self {
        Self { body: Some(body), bulk: Bulk::default() }
    }
}

impl Source for BulkBody {
    async fn read(&mut self, out: &mut Output<'_, impl Sink>) -> Result<(), Failure> {
        let Some(mut body) = self.body.take() else { return self.bulk.resume(out).await };
        while let Some(piece) = body.next().await? {
            self.bulk.write(piece, out).await?;
        }
        self.bulk.finish(out).await
    }

    fn into_reply(self) -> Reply {
        let mut reply = Reply::new("application/json");
        self.bulk.answer(&mut reply).expect("writing a reply cannot fail");
        reply
    }
}

/// Stores log text, unless it is Logpush's test.
pub async fn logpush(
    mut body: Body,
    router: Router,
    delivery: &Delivery,
) -> Result<Reply, Failure> {
    let mut start = Vec::new();
    while start.len() <= logpush::MAX_TEST_BYTES
        && let Some(piece) = body.next().await?
    {
        start.extend_from_slice(piece);
    }
    if logpush::is_test(&start) {
        return Ok(logpush::success().into());
    }
    let place = Place::default();
    let mut ingest = delivery.start(router.default_repository(), &place).await?;
    let written = async {
        ingest.write(&std::mem::take(&mut start)).await?;
        while let Some(piece) = body.next().await? {
            ingest.write(piece).await?;
        }
        Ok::<_, ApiError>(logpush::success().into())
    };
    let written = written.await.map_err(Failure::from);
    drop(body);
    conclude(Some(ingest), written).await
}
