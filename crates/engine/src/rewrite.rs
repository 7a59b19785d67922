//! Writes the events of some segments as new ones, for a flush or for compaction.

use std::collections::BTreeMap;
use std::ops::Range;

use bytes::Bytes;
use kerf_catalog::{Entry, History, Host, Name, Object, Store, Totals};
use kerf_segment::{
    BadInput, Compression, FilterRange, Merge, Pack, Pieces, SegmentWriter, Selection,
};

use crate::repository::discard;
use crate::{Error, Limits, Result};

/// What a job takes before and after its rewrite: `head`, a page, and entries.
const RESTING_BYTES: u64 = 4 << 20;

/// Segments in memory, and their keys to blame.
pub(crate) struct Inputs {
    pub merge: Merge,
    keys: Vec<String>,
}

impl Inputs {
    pub fn new<'a>(segments: impl Iterator<Item = (&'a Entry, Bytes)>) -> Result<Self> {
        let mut inputs = Self { merge: Merge::default(), keys: Vec::new() };
        for (input, (entry, object)) in segments.enumerate() {
            inputs.keys.push(entry.key());
            let added = inputs.merge.add(object, &entry.meta, entry.first_sequence);
            added.map_err(|error| inputs.blame(BadInput { input, error }))?;
        }
        Ok(inputs)
    }

    pub fn blame(&self, BadInput { input, error }: BadInput) -> Error {
        Error::Segment { object: self.keys[input].clone(), source: error }
    }
}

/// What is uploaded and not yet committed.
#[derive(Default)]
pub(crate) struct Written {
    pub entries: Vec<Entry>,
    pub objects: Vec<Object>,
}

pub(crate) struct Rewrite<'a, S, H> {
    store: &'a S,
    host: &'a H,
    limits: Limits,
    /// `None` for a flush, whose segments are as an ingest writes them, filters and all.
    compression: Option<Compression>,
    /// The filters of the segments that compaction has written, until they are packed.
    filters: Vec<u8>,
    pub written: Written,
}

impl<'a, S: Store, H: Host> Rewrite<'a, S, H> {
    pub fn new(
        store: &'a S,
        host: &'a H,
        limits: Limits,
        compression: Option<Compression>,
    ) -> Self {
        Self { store, host, limits, compression, filters: Vec::new(), written: Written::default() }
    }

    /// Waits for the memory that merging these takes.
    pub async fn reserve_for(&self, inputs: Totals) -> Result<()> {
        let Limits { block_bytes, segment_bytes, .. } = self.limits;
        // The block being built, as much again and more to encode it, and an input's block decoded.
        let block_work =
            (inputs.raw_bytes * 64 + inputs.events * 512).min(block_bytes as u64 * 12 / 5);
        // A segment, and filters that wait for their pack. No block is encoded while one is copied.
        let output = (inputs.stored_bytes * 3).min(segment_bytes + inputs.stored_bytes / 4);
        self.reserve(inputs.stored_bytes + block_work + output).await
    }

    /// Waits for the memory that packing the filters of these takes: a part, and one of a source.
    pub async fn reserve_for_pack(&self, entries: &[Entry]) -> Result<()> {
        let bytes: u64 = entries.iter().map(|entry| entry.meta.filters.pack_bytes()).sum();
        self.reserve(2 * bytes.min(self.limits.pack_part_bytes)).await
    }

    async fn reserve(&self, bytes: u64) -> Result<()> {
        if self.host.reserve(RESTING_BYTES + bytes).await { Ok(()) } else { Err(Error::NoRoom) }
    }

    /// Uploads the selected events as segments of their own.
    pub async fn pass(
        &mut self,
        inputs: &Inputs,
        selection: Selection,
        history: History,
    ) -> Result<()> {
        let mut blocks = inputs.merge.blocks(selection, self.limits.block_bytes, self.compression);
        let mut segment = SegmentWriter::new();
        while let Some(block) = blocks.next_block().map_err(|bad| inputs.blame(bad))? {
            if crate::ingest::fills(&mut segment, block, self.limits.segment_bytes) {
                self.upload(std::mem::take(&mut segment), history).await?;
            }
            // A Worker has one thread, and requests should not wait for all of a merge.
            self.host.sleep(0).await;
        }
        drop(blocks);
        if segment.is_empty() { Ok(()) } else { self.upload(segment, history).await }
    }

    async fn upload(&mut self, segment: SegmentWriter, history: History) -> Result<()> {
        let first_sequence = segment.first_sequence();
        let (object, meta) = match self.compression {
            Some(_) => segment.finish_for_pack(&mut self.filters),
            None => segment.finish(),
        };
        let name = self.name(Object::Segment);
        self.written.entries.push(Entry { name, first_sequence, history, pack: None, meta });
        Ok(self.store.create(&name.segment_key(), object.into()).await?)
    }

    /// Names an upload. It is noted first, so that one which fails and lands anyway is removed too.
    pub fn name(&mut self, object: impl FnOnce(Name) -> Object) -> Name {
        let name = Name::fresh(self.host);
        self.written.objects.push(object(name));
        name
    }

    /// Fails unless what was written has as many events as `inputs`, which it is about to replace.
    pub fn expect_events<'e>(&self, inputs: impl Iterator<Item = &'e Entry> + Clone) -> Result<()> {
        let events = |entry: &Entry| entry.meta.events;
        if self.written.entries.iter().map(events).sum::<u64>()
            == inputs.clone().map(events).sum::<u64>()
        {
            return Ok(());
        }
        let object = inputs.map(Entry::key).next().unwrap_or_default();
        let reason = "it, or a segment merged with it, has other events than the catalog says";
        Err(Error::Segment { object, source: kerf_segment::Error::Damaged(reason) })
    }

    /// Packs the filters of the segments just written: a pack for each value of `kind`.
    pub async fn pack_filters(&mut self, kind: impl Fn(&Entry) -> bool) -> Result<()> {
        let filters = Pieces::whole(std::mem::take(&mut self.filters).into());
        let (some, others) = std::mem::take(&mut self.written.entries).into_iter().partition(kind);
        for entries in [some, others] {
            self.pack(entries, Some(&filters)).await?;
        }
        Ok(())
    }

    /// Uploads a pack of the filters of `entries`, from `held` or else from where they are stored,
    /// and adds the entries, as they are with that pack, to what is written.
    pub async fn pack(&mut self, mut entries: Vec<Entry>, held: Option<&Pieces>) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        entries.sort_by_key(|entry| entry.meta.min_time);
        let layouts: Vec<_> = entries.iter().map(|entry| &entry.meta.filters).collect();
        let pack = Pack::plan(&layouts, self.limits.pack_part_bytes);
        let parts = pack.layouts()[0].pack_parts().unwrap_or(1) as u16;
        let name = self.name(|name| Object::Pack(name, parts));
        for (number, mut writer) in pack.parts().enumerate() {
            // For each object that has some of this part: the range to read, and who is in it.
            let mut sources: BTreeMap<String, (Range<u64>, usize, Vec<usize>)> = BTreeMap::new();
            for (slot, entry) in entries.iter().enumerate() {
                for FilterRange { part, range } in writer.reads(&entry.meta.filters) {
                    let source = sources.entry(entry.filter_key(part));
                    let (all, _, slots) = source.or_insert((range.clone(), part, Vec::new()));
                    *all = all.start.min(range.start)..all.end.max(range.end);
                    slots.push(slot);
                }
            }
            for (object, (range, part, slots)) in sources {
                let mut pieces = held.cloned().unwrap_or_default();
                if held.is_none() {
                    pieces.add(range.start, self.store.read(&object, range).await?);
                }
                let mut copies =
                    slots.into_iter().map(|slot| writer.copy(slot, layouts[slot], part, &pieces));
                copies
                    .try_for_each(|copied| copied)
                    .map_err(|source| Error::Segment { object, source })?;
            }
            self.store.create(&name.pack_key(number), writer.finish().into()).await?;
        }
        for (mut entry, layout) in entries.into_iter().zip(pack.layouts()) {
            (entry.pack, entry.meta.filters) = (Some(name), layout.clone());
            self.written.entries.push(entry);
        }
        Ok(())
    }

    /// Gives what was written or, if the work failed, removes it.
    pub async fn finish(self, outcome: Result<()>) -> Result<Written> {
        drop(self.filters);
        self.host.reserve(RESTING_BYTES).await;
        if outcome.is_err() {
            discard(self.store, &self.written.objects).await;
        }
        outcome.map(|()| self.written)
    }
}
