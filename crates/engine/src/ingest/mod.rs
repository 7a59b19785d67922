//! Log text to committed segments.
//!
//! Text is framed into events as it arrives, events are encoded into blocks, and blocks are staged
//! in the store a segment at a time. Nothing is visible until one commit lists all of them, or one
//! call hands them all to the Digest. A small request goes there whole, as a mini-segment.

mod blocks;
mod dry_run;
mod program;
mod report;
mod rules;
mod run;
mod shares;

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use kerf_catalog::{Change, Host, Name, Object, Staged, Store};
use kerf_intake::{Frame, Reader, Record, Rules, Stream, Tag, Tally};
use kerf_segment::{EncodedBlock, SegmentWriter};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use crate::digest::wire::{Upload, append};
use crate::repository::discard;
use crate::sources;
use crate::{Error, Limits, Mark, Repository, Result};
use blocks::Blocks;
pub use dry_run::{DryRun, dry_run};
pub(crate) use program::check as check_parser;
pub use report::IngestReport;
pub(crate) use rules::zone;
pub use rules::{Asked, Defaults};
pub use shares::Share;

/// A large write is taken in pieces that stay in the cache, with staging in between.
const PIECE_BYTES: usize = 128 << 10;
const MAX_SOURCE_BYTES: usize = 4096;
const MAX_TAGS: usize = 32;
/// What an ingest holds while it waits for its commit, beside copies of its mini-segment.
const WAITING_BYTES: u64 = 64 << 10;
/// A flush encodes a mini-segment's events again, so they are bounded too, at this many times its size.
const MINI_RAW_BYTES_A_BYTE: u64 = 16;

/// What to add to the events, and how much memory to use. The defaults suit a native process.
#[derive(Debug, Clone)]
pub struct IngestOptions {
    /// Added to every event. Of two with one key, the last wins.
    pub tags: Vec<Tag>,
    /// The `@source` of what is written or added.
    pub source: Option<String>,
    /// How that is read.
    pub rules: Rules,
    /// The hashes of the [marks](crate::marks) by which the caller has chosen what to take.
    pub known_marks: Arc<BTreeSet<u128>>,
    /// How many blocks are encoded at once. With 1, no thread is started.
    pub threads: usize,
    /// The sender's idempotency key. A Digest stores only the first request that has it.
    pub key: Option<Vec<u8>>,
    /// How large blocks, segments and events may be.
    pub limits: Limits,
}

impl Default for IngestOptions {
    fn default() -> Self {
        Self {
            tags: Vec::new(),
            source: None,
            rules: Rules::default(),
            known_marks: Arc::default(),
            threads: 1,
            key: None,
            limits: Limits::NATIVE,
        }
    }
}

/// One all-or-nothing write to a repository. After an error, call [`abort`](Self::abort).
pub struct Ingest<'a, S, H> {
    repository: Repository<'a, S>,
    host: &'a H,
    limits: Limits,
    /// The hash of the sender's key, and that of the request so far.
    keyed: Option<(u128, Box<Xxh3Default>)>,
    source: Option<String>,
    rules: Rules,
    /// `None` until something is written.
    reader: Option<Reader>,
    /// What records share.
    records: Arc<Stream>,
    marks: Vec<Mark>,
    known_marks: Arc<BTreeSet<u128>>,
    blocks: Blocks,
    segment: SegmentWriter,
    staged: Vec<Staged>,
    tally: Tally,
}

impl<'a, S: Store, H: Host> Ingest<'a, S, H> {
    /// Starts an ingest. Fails if there are too many tags or the source's name is too long.
    pub fn new(
        repository: impl Into<Repository<'a, S>>,
        host: &'a H,
        options: IngestOptions,
    ) -> Result<Self> {
        let IngestOptions { tags, source, rules, known_marks, threads, key, limits } = options;
        if source.as_ref().is_some_and(|source| source.len() > MAX_SOURCE_BYTES) {
            let message = format!("a source's name may have at most {MAX_SOURCE_BYTES} bytes");
            return Err(Error::BadRequest(message));
        }
        let tags = distinct_tags(tags)?;
        let keyed = key.map(|key| {
            let mut request = Box::new(Xxh3Default::new());
            let added: Vec<String> = tags.iter().map(Tag::to_string).collect();
            request
                .update(&postcard::to_stdvec(&(added, &source)).expect("a Vec takes any length"));
            (xxh3_128(&key), request)
        });
        Ok(Self {
            repository: repository.into(),
            host,
            limits,
            keyed,
            records: Stream::new(rules.clone(), source.clone()).into(),
            source,
            rules,
            reader: None,
            marks: Vec::new(),
            known_marks,
            blocks: Blocks::new(host.now(), tags, limits.block_bytes, threads),
            segment: SegmentWriter::new(),
            staged: Vec::new(),
            tally: Tally::default(),
        })
    }

    /// Takes the next bytes of the stream, which may end anywhere, and stages segments that fill.
    pub async fn write(&mut self, bytes: &[u8]) -> Result<()> {
        for piece in bytes.chunks(PIECE_BYTES) {
            self.keyed.iter_mut().for_each(|(_, request)| request.update(piece));
            let new =
                || Reader::new(self.rules.clone(), self.source.clone(), self.limits.event_bytes);
            self.reader
                .get_or_insert_with(new)
                .push(piece, |frame| self.blocks.push(frame, None))?;
            self.stage().await?;
        }
        Ok(())
    }

    /// Takes an event that a shipper has framed. Call [`stage`](Self::stage) after each few megabytes.
    pub fn add(&mut self, record: Record) {
        if let Some((_, request)) = &mut self.keyed {
            request.update(&record.time.unwrap_or_default().to_le_bytes());
            let fields = record.fields.iter().flat_map(|(name, value)| [name.as_bytes(), value]);
            fields.chain([record.raw]).for_each(|bytes| request.update(bytes));
        }
        record.frames(&self.records, self.limits.event_bytes, |frame| {
            self.blocks.push(frame, Some(&record))
        });
    }

    /// Takes an event from the caller's own [`Reader`]. The same goes for staging.
    pub fn push(&mut self, frame: &Frame) {
        self.blocks.push(frame, None);
    }

    /// Records, in the same step as the events, how much of a file they complete.
    pub fn mark(&mut self, mark: Mark) {
        self.marks.push(mark);
    }

    /// Makes every event visible in one step, creating the repository if there is none.
    pub async fn commit(self) -> Result<IngestReport> {
        let (repository, host, known) = (self.repository, self.host, self.known_marks.clone());
        let (upload, mut report) = self.seal().await?;
        host.reserve(upload.body.len() as u64 * 3 + WAITING_BYTES).await;
        if let Some(digest) = repository.digest {
            let uploads =
                if upload.body.is_empty() { objects(&upload.segments) } else { Vec::new() };
            report.replayed = append(digest, upload).await?;
            // After a refusal they stay, for the collector: a twin of the call may yet be taken.
            if report.replayed {
                discard(repository.store, &uploads).await;
            }
        } else if upload.segments.is_empty() {
            repository.commit(host, Change::Open).await?;
        } else {
            sources::commit(
                repository,
                host,
                Change::Append(upload.segments),
                &upload.marks,
                &known,
            )
            .await?;
        }
        Ok(report)
    }

    /// Stages all that is left, and frees the memory that encoding took.
    async fn seal(mut self) -> Result<(Upload, IngestReport)> {
        let body = match self.stage_rest().await {
            Ok(body) => body,
            Err(error) => {
                self.abort().await;
                return Err(error);
            }
        };
        let Self { host, keyed, staged: segments, tally, limits, rules, marks, .. } = self;
        let report = IngestReport::of(&tally, &rules, limits).stored_in(&segments);
        let (has_senders_key, sending) = (keyed.is_some(), host.random());
        let (key, fingerprint) = match keyed {
            Some((key, request)) => (key, request.digest()),
            None => (u128::from(sending) << 64 | u128::from(host.random()), 0),
        };
        let upload = Upload {
            key: key.to_le_bytes(),
            has_senders_key,
            fingerprint,
            sending,
            segments,
            marks,
            body,
        };
        Ok((upload, report))
    }

    /// Gives up, and removes what was staged.
    pub async fn abort(self) {
        discard(self.repository.store, &objects(&self.staged)).await;
    }

    /// Returns the request's mini-segment, if it is one.
    async fn stage_rest(&mut self) -> Result<Bytes> {
        if let Some(reader) = self.reader.take() {
            self.tally.add(&reader.finish(|frame| self.blocks.push(frame, None))?);
        }
        self.stage().await?;
        self.blocks.flush();
        self.stage().await?;
        let most = self.limits.mini_segment_bytes;
        let is_mini = self.repository.digest.is_some()
            && self.staged.is_empty()
            && self.segment.stored_bytes() <= most
            && self.tally.raw_bytes <= most * MINI_RAW_BYTES_A_BYTE;
        if self.segment.is_empty() {
            Ok(Bytes::new())
        } else if is_mini {
            Ok(self.finish_segment().1)
        } else {
            self.stage_segment().await.map(|()| Bytes::new())
        }
    }

    /// Uploads the segments that have filled.
    pub async fn stage(&mut self) -> Result<()> {
        while let Some((block, tally)) = self.blocks.pop() {
            self.tally.add(&tally);
            if fills(&mut self.segment, block, self.limits.segment_bytes) {
                self.stage_segment().await?;
            }
        }
        Ok(())
    }

    async fn stage_segment(&mut self) -> Result<()> {
        if self.staged.is_empty() {
            // `head` comes before any object, so that objects without it show that it was lost.
            self.repository.commit(self.host, Change::Open).await?;
        }
        let (name, object) = self.finish_segment();
        Ok(self.repository.store.create(&name.segment_key(), object).await?)
    }

    fn finish_segment(&mut self) -> (Name, Bytes) {
        let (object, meta) = std::mem::take(&mut self.segment).finish();
        let name = Name::fresh(self.host);
        // Noted before the upload, so that an abort also removes one that failed and landed anyway.
        self.staged.push(Staged { name, meta });
        (name, object.into())
    }
}

fn objects(segments: &[Staged]) -> Vec<Object> {
    segments.iter().map(|staged| Object::Segment(staged.name)).collect()
}

/// Adds a block to a segment. Returns whether one more like it would take that past `segment_bytes`.
pub(crate) fn fills(segment: &mut SegmentWriter, block: EncodedBlock, segment_bytes: u64) -> bool {
    let earlier_bytes = segment.stored_bytes();
    segment.push(block);
    2 * segment.stored_bytes() - earlier_bytes > segment_bytes
}

fn distinct_tags(given: Vec<Tag>) -> Result<Arc<[Tag]>> {
    if given.len() > MAX_TAGS {
        return Err(Error::BadRequest(format!("at most {MAX_TAGS} tags may be given")));
    }
    let mut tags: Vec<Tag> = Vec::new();
    for tag in given {
        tags.retain(|earlier| earlier.name() != tag.name());
        tags.push(tag);
    }
    Ok(tags.into())
}
