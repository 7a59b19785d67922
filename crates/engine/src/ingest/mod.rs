//! Log text to committed segments.
//!
//! Text is framed into events as it arrives, events are encoded into blocks, and blocks are staged
//! in the store a segment at a time. Nothing is visible until one commit lists all of them.

mod blocks;
mod run;

use std::sync::Arc;

use kerf_catalog::{CatalogError, Host, SegmentName, Staged, Store};
use kerf_intake::{Framer, Parser, Tag, Tally};
use kerf_segment::{BLOCK_BYTES, SEGMENT_BYTES, SegmentWriter};
use serde::Serialize;

use crate::{Error, Result};
use blocks::Blocks;

/// A large write is taken in pieces that stay in the cache, with staging in between.
const PIECE_BYTES: usize = 128 << 10;
const MAX_SOURCE_BYTES: usize = 4096;

/// What to add to the events, and how much memory to use. The defaults suit a native process.
#[derive(Debug, Clone)]
pub struct IngestOptions {
    /// Added to every event. Of two with one key, the last wins.
    pub tags: Vec<Tag>,
    /// The `@source` of the first stream.
    pub source: Option<String>,
    /// How many blocks are encoded at once. With 1, no thread is started.
    pub threads: usize,
    /// A block ends when its events take this much memory. Encoding takes a few times as much.
    pub block_bytes: usize,
    /// A segment ends when one more block like its last would take it past this size.
    pub segment_bytes: u64,
    /// A longer event is split into parts.
    pub max_event_bytes: usize,
}

impl Default for IngestOptions {
    fn default() -> Self {
        Self {
            tags: Vec::new(),
            source: None,
            threads: 1,
            block_bytes: BLOCK_BYTES,
            segment_bytes: SEGMENT_BYTES,
            max_event_bytes: 16 << 20,
        }
    }
}

/// What a commit stored.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct IngestReport {
    /// Events stored.
    pub accepted: u64,
    /// Their bytes, without line ends.
    pub raw_bytes: u64,
    /// The size of the segments that hold them.
    pub stored_bytes: u64,
    /// What the sender should know, a sentence each.
    pub warnings: Vec<String>,
}

/// One all-or-nothing write to a repository. After an error, call [`abort`](Self::abort).
pub struct Ingest<'a, S, H> {
    store: &'a S,
    host: &'a H,
    segment_bytes: u64,
    max_event_bytes: usize,
    source: Option<Arc<str>>,
    framer: Framer,
    blocks: Blocks,
    segment: SegmentWriter,
    staged: Vec<Staged>,
    tally: Tally,
}

impl<'a, S: Store, H: Host> Ingest<'a, S, H> {
    /// Starts an ingest. Fails if there are too many tags or the source's name is too long.
    pub fn new(store: &'a S, host: &'a H, options: IngestOptions) -> Result<Self> {
        let tags = distinct_tags(options.tags)?;
        Ok(Self {
            store,
            host,
            segment_bytes: options.segment_bytes,
            max_event_bytes: options.max_event_bytes,
            source: checked_source(options.source.as_deref())?,
            framer: Framer::new(options.max_event_bytes),
            blocks: Blocks::new(host.now(), tags, options.block_bytes, options.threads),
            segment: SegmentWriter::new(),
            staged: Vec::new(),
            tally: Tally::default(),
        })
    }

    /// Takes the next bytes of the stream, which may end anywhere, and stages segments that fill.
    pub async fn write(&mut self, bytes: &[u8]) -> Result<()> {
        for piece in bytes.chunks(PIECE_BYTES) {
            self.framer.push(piece, |frame| self.blocks.push(frame, &self.source))?;
            self.collect_blocks().await?;
        }
        Ok(())
    }

    /// Ends the stream, so that no event spans two files. The next write starts another.
    pub async fn end_stream(&mut self) -> Result<()> {
        let framer = std::mem::replace(&mut self.framer, Framer::new(self.max_event_bytes));
        self.tally.hole_bytes += framer.finish(|frame| self.blocks.push(frame, &self.source))?;
        self.collect_blocks().await
    }

    /// Sets the `@source` of a stream that is about to start.
    pub fn set_source(&mut self, source: Option<&str>) -> Result<()> {
        self.source = checked_source(source)?;
        Ok(())
    }

    /// Makes every event visible in one step, creating the repository if there is none.
    ///
    /// On failure it removes what was staged, unless the commit may have landed.
    pub async fn commit(mut self) -> Result<IngestReport> {
        match self.stage_rest_and_commit().await {
            Ok(()) => Ok(IngestReport {
                accepted: self.tally.events,
                raw_bytes: self.tally.raw_bytes,
                stored_bytes: self.staged.iter().map(|staged| staged.meta.stored_bytes).sum(),
                warnings: self.tally.warnings(self.max_event_bytes),
            }),
            Err(error @ Error::Catalog(CatalogError::Unconfirmed(_))) => Err(error),
            Err(error) => {
                self.abort().await;
                Err(error)
            }
        }
    }

    /// Gives up, and removes what was staged.
    pub async fn abort(self) {
        for staged in &self.staged {
            // An object that stays behind is unlisted, so it costs space and changes no answer.
            let _ = self.store.delete(&staged.name.key()).await;
        }
    }

    async fn stage_rest_and_commit(&mut self) -> Result<()> {
        self.end_stream().await?;
        self.blocks.flush();
        self.collect_blocks().await?;
        if !self.segment.is_empty() {
            self.stage_segment().await?;
        }
        kerf_catalog::commit(self.store, self.host, &self.staged).await?;
        Ok(())
    }

    async fn collect_blocks(&mut self) -> Result<()> {
        while let Some((block, tally)) = self.blocks.pop() {
            self.tally.add(&tally);
            let earlier_bytes = self.segment.stored_bytes();
            self.segment.push(block);
            let block_bytes = self.segment.stored_bytes() - earlier_bytes;
            if self.segment.stored_bytes() + block_bytes > self.segment_bytes {
                self.stage_segment().await?;
            }
        }
        Ok(())
    }

    async fn stage_segment(&mut self) -> Result<()> {
        let (object, meta) = std::mem::replace(&mut self.segment, SegmentWriter::new()).finish();
        let name = SegmentName::fresh(self.host);
        // Noted first, so that an abort also removes an upload that failed and landed anyway.
        self.staged.push(Staged { name, meta });
        Ok(self.store.create(&name.key(), object.into()).await?)
    }
}

fn distinct_tags(given: Vec<Tag>) -> Result<Arc<[Tag]>> {
    if given.len() > Parser::MAX_TAGS {
        return Err(Error::BadRequest(format!("at most {} tags may be given", Parser::MAX_TAGS)));
    }
    let mut tags: Vec<Tag> = Vec::new();
    for tag in given {
        tags.retain(|earlier| earlier.name() != tag.name());
        tags.push(tag);
    }
    Ok(tags.into())
}

fn checked_source(source: Option<&str>) -> Result<Option<Arc<str>>> {
    if source.is_some_and(|source| source.len() > MAX_SOURCE_BYTES) {
        let message = format!("a source's name may have at most {MAX_SOURCE_BYTES} bytes");
        return Err(Error::BadRequest(message));
    }
    Ok(source.map(Arc::from))
}
