//! Shows what some lines would be stored as, and stores nothing.

use kerf_catalog::Store;
use kerf_intake::{Frame, Parser, Reader};
use kerf_query::Row;
use kerf_segment::{Block, EncodedBlock, Event, Footer, Mask, Pieces, SegmentWriter};
use serde::{Deserialize, Serialize};

use super::{Asked, Defaults, IngestReport, program};
use crate::{Error, Limits, Result};

/// The `#type` of events that a query which is not saved has read.
const UNSAVED: &str = "unsaved";

/// Sample lines, and how to read them.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DryRun {
    /// The lines.
    pub text: String,
    /// A parser that is not saved, in place of the one that is asked for.
    pub query: Option<String>,
    /// As for an ingest.
    #[serde(flatten)]
    pub asked: Asked,
}

impl DryRun {
    /// The most text.
    pub const MAX_BYTES: usize = 256 << 10;
    /// The most events that are shown.
    const MAX_EVENTS: usize = 1_000;
}

/// The events that the lines would become, in their order and without ids, and what an ingest would report.
pub async fn dry_run(
    store: &impl Store,
    request: &DryRun,
    now: i64,
) -> Result<(Vec<Row>, IngestReport)> {
    if request.text.len() > DryRun::MAX_BYTES {
        return Err(Error::BadRequest(format!(
            "a sample may have at most {} KiB",
            DryRun::MAX_BYTES >> 10
        )));
    }
    let mut rules = Defaults::read(store).await?.rules(store, &request.asked, now).await?;
    if let Some(query) = &request.query {
        rules.parser = program::compile(store, UNSAVED, query, &rules, now).await?;
    }
    let (mut parser, mut left_out) = (Parser::new(now, [].into()), 0);
    let mut take = |frame: &Frame| match parser.rows() < DryRun::MAX_EVENTS {
        true => parser.push(frame, None),
        false => left_out += 1,
    };
    let mut reader = Reader::new(rules.clone(), None, Limits::WORKER.event_bytes);
    reader.push(request.text.as_bytes(), &mut take)?;
    let mut tally = reader.finish(take)?;
    let mut events = Vec::new();
    if parser.rows() > 0 {
        let (block, own) = parser.finish();
        tally.add(&own);
        events = read_back(block)
            .map_err(|source| Error::Segment { object: "sample".into(), source })?;
    }
    events.sort_by_key(|event| event.id.sequence);
    let mut rows: Vec<Row> = events.into_iter().map(Row::from).collect();
    rows.iter_mut().for_each(|row| row.0.retain(|(name, _)| &**name != "@id"));
    let mut report = IngestReport::of(&tally, &rules, Limits::WORKER);
    report.warnings.extend((left_out > 0).then(|| format!("{left_out} more events are not shown")));
    Ok((rows, report))
}

fn read_back(block: EncodedBlock) -> kerf_segment::Result<Vec<Event>> {
    let mut writer = SegmentWriter::new();
    writer.push(block);
    let (segment, meta) = writer.finish();
    let pieces = Pieces::whole(segment.into());
    let info = Footer::read(&pieces.slice(meta.footer_range())?, &meta, 0)?.block(0)?;
    let block = Block::new(info.into(), pieces);
    block.events(&Mask::all(block.rows()))
}
