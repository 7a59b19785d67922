//! A query and events in, rows out. Every case runs twice, and the answers must agree: as one plain pass over
//! one block, and over small blocks with pruning, summaries, planned reads and merged partials, one of
//! which has travelled as bytes.

use std::sync::Arc;

use kerf_query::{
    Context, Environment, Lookup, Need, Partial, Plan, Prepared, Projector, QueryError, RunError,
    Source, Table, Verdict,
};
use kerf_segment::{
    Block, BlockBuilder, Error, Event, FieldSpan, Footer, Mask, Needs, NewEvent, Pieces,
    SegmentMeta, SegmentWriter, Sieve,
};

pub const SECOND: i64 = 1_000_000_000;

/// An event's line is words apart. `k=v` is a field, and `#k=v` a tag that is left out of the line.
pub struct Logs {
    whole: Segment,
    split: Segment,
    pub context: Context,
    pub environment: Environment,
}

impl Logs {
    /// Events a second apart, from the epoch on.
    pub fn new(lines: impl IntoIterator<Item = impl Into<String>>) -> Logs {
        Logs::timed((0..).map(|second| second * SECOND).zip(lines))
    }

    pub fn timed(events: impl IntoIterator<Item = (i64, impl Into<String>)>) -> Logs {
        Logs::in_blocks(events, 5)
    }

    pub fn in_blocks(
        events: impl IntoIterator<Item = (i64, impl Into<String>)>,
        blocks: usize,
    ) -> Logs {
        let events: Vec<_> = events.into_iter().map(|(time, line)| (time, line.into())).collect();
        let times = || events.iter().map(|(time, _)| *time);
        let (first_time, last_time) = (times().min().unwrap_or(0), times().max().unwrap_or(-1));
        Logs {
            whole: Segment::new(&events, kerf_segment::BLOCK_ROWS),
            split: Segment::new(&events, events.len().div_ceil(blocks).clamp(1, 20_000)),
            context: Context { first_time, last_time, memory_bytes: 1 << 30 },
            environment: Environment::default(),
        }
    }

    pub fn with_file(mut self, name: &str, text: &str) -> Logs {
        self.environment.files.insert(name.into(), Lookup::parse(text.as_bytes()).unwrap().into());
        self
    }

    /// The small blocks.
    pub fn blocks(&self) -> &[Block] {
        &self.split.blocks
    }

    /// The plan, once its subqueries have run.
    pub fn plan(&self, query: &str) -> Result<Plan, QueryError> {
        let mut environment = self.environment.clone();
        loop {
            match Plan::prepare(query, &environment)? {
                Prepared::Ready(plan) => return Ok(plan),
                Prepared::Needs(needs) => needs.iter().for_each(|need| match need {
                    Need::Subquery(inner) => {
                        environment.answer(inner, self.run_plan(&inner.plan, query).unwrap())
                    }
                    other => panic!("{}", other.complaint()),
                }),
            }
        }
    }

    pub fn run(&self, query: &str) -> Result<Table, RunError> {
        self.run_plan(&self.plan(query).unwrap_or_else(|error| panic!("{error}")), query)
    }

    /// The answer of one pass over the small blocks, for a query whose answer depends on the split.
    pub fn run_once(&self, query: &str) -> Result<Table, RunError> {
        self.split.search(
            &self.plan(query).unwrap_or_else(|error| panic!("{error}")),
            &self.context,
            false,
        )
    }

    pub fn run_plan(&self, plan: &Plan, query: &str) -> Result<Table, RunError> {
        let plain = self.whole.search(plan, &self.context, false)?;
        let tuned = self.split.search(plan, &self.context, true)?;
        // An event's fields come in the order of its block's columns.
        let sorted = |mut table: Table| {
            if table.columns.is_none() {
                table.rows.iter_mut().for_each(|row| row.0.sort_by(|a, b| a.0.cmp(&b.0)));
            }
            table
        };
        assert_eq!(sorted(tuned), sorted(plain.clone()), "{query}");
        Ok(plain)
    }

    /// Rows as `k=v k=v; k=v`, with text in quotes.
    pub fn rows(&self, query: &str) -> String {
        let table = self.run(query).unwrap_or_else(|error| panic!("{query}: {error}"));
        let cell = |(name, value): &(Arc<str>, _)| {
            format!("{name}={}", serde_json::to_string(value).unwrap().replace('"', "'"))
        };
        let rows =
            table.rows.iter().map(|row| row.0.iter().map(cell).collect::<Vec<_>>().join(" "));
        rows.collect::<Vec<_>>().join("; ")
    }

    #[track_caller]
    pub fn check(&self, query: &str, expected: &str) {
        assert_eq!(self.rows(query), expected, "{query}");
    }

    /// The seconds of the events that a query gives, in order.
    pub fn seconds(&self, query: &str) -> Vec<i64> {
        let table = self.run(query).unwrap();
        let millis = table.rows.iter().map(|row| row.get("@timestamp").unwrap().to_string());
        millis.map(|millis| millis.parse::<i64>().unwrap() / 1000).collect()
    }

    /// For each small block, whether the bloom filters let it pass, and its verdict.
    pub fn pruning(&self, query: &str) -> Vec<(bool, Verdict)> {
        let plan = Plan::compile(query).unwrap();
        let passes = self.split.sieved(&plan);
        let blocks = self.split.blocks.iter().enumerate();
        blocks.map(|(at, block)| (passes.get(at), plan.verdict(block.info()).unwrap())).collect()
    }

    /// Whether the query's aggregate takes every small block from its summaries.
    pub fn is_summarised(&self, query: &str) -> bool {
        let mut partial = Plan::compile(query).unwrap().start(&self.context);
        self.split.blocks.iter().all(|block| partial.absorb_summary(block.info()).unwrap())
    }
}

struct Segment {
    meta: SegmentMeta,
    pieces: Pieces,
    footer: Footer,
    blocks: Vec<Block>,
}

impl Segment {
    fn new(events: &[(i64, String)], block_rows: usize) -> Segment {
        let (mut writer, mut builder) = (SegmentWriter::new(), BlockBuilder::new());
        for block in events.chunks(block_rows) {
            block.iter().for_each(|(time, line)| push(&mut builder, *time, line));
            writer.push(builder.finish());
        }
        let (object, meta) = writer.finish();
        let mut pieces = Pieces::default();
        pieces.add(0, object.into());
        let footer = Footer::read(&pieces.slice(meta.footer_range()).unwrap(), &meta, 1).unwrap();
        let block = |at| Block::new(Arc::new(footer.block(at).unwrap()), pieces.clone());
        let blocks = (0..meta.blocks as usize).map(block).collect();
        Segment { meta, pieces, footer, blocks }
    }

    /// Runs `work` on a block of which only what `needs` plans has been read.
    fn planned<T>(
        &self,
        at: usize,
        needs: &Needs,
        work: impl FnOnce(&Block) -> Result<T, RunError>,
    ) -> Result<T, RunError> {
        let (info, mut pieces) = (Arc::new(self.footer.block(at)?), Pieces::default());
        for extent in info.extents(needs) {
            pieces.add(extent.range.start, self.pieces.slice(extent.range)?);
        }
        work(&Block::new(info, pieces))
    }

    fn sieved(&self, plan: &Plan) -> Mask {
        Sieve::new(&plan.probe())
            .may_match(&self.meta.filters, std::slice::from_ref(&self.pieces))
            .unwrap()
    }

    fn search(&self, plan: &Plan, context: &Context, is_tuned: bool) -> Result<Table, RunError> {
        let passes = self.sieved(plan);
        let mut matches = Vec::new();
        for (at, block) in self.blocks.iter().enumerate() {
            let all = Mask::all(block.rows());
            matches.push(match plan.verdict(block.info())? {
                _ if !is_tuned => plan.filter(block, all)?,
                Verdict::Always if passes.get(at) => all,
                Verdict::Maybe if passes.get(at) => plan.filter(block, all)?,
                _ => Mask::none(block.rows()),
            });
        }
        let mut projector = plan.projector(context);
        if plan.source() != Source::Aggregate {
            for (at, rows) in matches.iter_mut().enumerate() {
                *rows = self.planned(at, &plan.passing_needs(), |block| {
                    projector.passing(block, rows.clone())
                })?;
            }
        }
        let newest_first = || -> Vec<Event> {
            let blocks = self.blocks.iter().zip(&matches);
            let mut events: Vec<_> = blocks.flat_map(|(b, rows)| b.events(rows).unwrap()).collect();
            events.sort_by_key(|event| std::cmp::Reverse(event.id));
            events
        };
        match plan.source() {
            source @ (Source::Events | Source::Newest(_) | Source::Oldest(_)) => {
                let mut made = Vec::new();
                if is_tuned {
                    for (at, rows) in matches.iter().enumerate() {
                        let own = self
                            .planned(at, &plan.row_needs(), |block| projector.rows(block, rows))?;
                        made.extend(self.blocks[at].ids(rows)?.into_iter().zip(own));
                    }
                    made.sort_by_key(|(id, _)| std::cmp::Reverse(*id));
                } else {
                    let events = newest_first();
                    let ids: Vec<_> = events.iter().map(|event| event.id).collect();
                    made.extend(ids.into_iter().zip(projector.rows_of_events(events)?));
                }
                if let Source::Oldest(_) = source {
                    made.reverse();
                }
                let rows = made.into_iter().flat_map(|(_, rows)| rows).collect();
                Projector::finish(plan, context, &[&projector], rows)
            }
            Source::Aggregate => {
                let partial = self.aggregate(plan, context, &matches, is_tuned)?;
                let wanted = partial.wanted_events();
                let mut events = if wanted.is_empty() { Vec::new() } else { newest_first() };
                events.retain(|event| wanted.contains(&event.id));
                partial.finish(events)
            }
        }
    }

    fn aggregate(
        &self,
        plan: &Plan,
        context: &Context,
        matches: &[Mask],
        is_tuned: bool,
    ) -> Result<Partial, RunError> {
        let mut partials: Vec<_> = (0..3).map(|_| plan.start(context)).collect();
        for (at, (block, rows)) in self.blocks.iter().zip(matches).enumerate() {
            if !is_tuned {
                partials[0].absorb(block, rows)?;
                continue;
            }
            let partial = &mut partials[at % 3];
            // One block is always read, so that summaries and scans meet in one state.
            if at > 0 && rows.is_all() && partial.absorb_summary(block.info())? {
                continue;
            }
            // With all but its last extent, a block fails late, and that must leave no trace.
            let info = Arc::new(self.footer.block(at)?);
            let mut extents = info.extents(&plan.aggregate_needs());
            let (mut pieces, last) = (Pieces::default(), extents.pop());
            for extent in extents {
                pieces.add(extent.range.start, self.pieces.slice(extent.range)?);
            }
            match partial.absorb(&Block::new(info, pieces), rows) {
                Err(RunError::Segment(Error::NotFetched)) if last.is_some() => {
                    self.planned(at, &plan.aggregate_needs(), |block| partial.absorb(block, rows))?
                }
                other => other?,
            }
        }
        let mut merged = partials.swap_remove(usize::from(is_tuned));
        let [near, far] = [partials.remove(0), partials.remove(0)];
        merged.merge(near)?;
        merged.merge_bytes(&far.into_bytes())?;
        Ok(merged)
    }
}

fn push(builder: &mut BlockBuilder, time: i64, line: &str) {
    let (mut raw, mut spans, mut added) = (String::new(), Vec::new(), Vec::new());
    for word in line.split(' ') {
        let field = word.split_once('=').map(|(name, value)| (builder.name(name), value));
        if let (Some((name, value)), true) = (field, word.starts_with('#')) {
            added.push((name, value.as_bytes()));
            continue;
        }
        raw.extend([if raw.is_empty() { "" } else { " " }, word]);
        if let Some((name, value)) = field {
            let (start, end) = ((raw.len() - value.len()) as u32, raw.len() as u32);
            spans.push(FieldSpan { name, start, end, escaped: false });
        }
    }
    builder.push(NewEvent { raw: raw.as_bytes(), time, spans: &spans, added: &added });
}
