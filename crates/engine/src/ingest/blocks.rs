//! Events to encoded blocks, in arrival order: on the caller's thread, or a run to a thread.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use kerf_intake::{Frame, Parser, Record, Tag, Tally};
use kerf_segment::{BLOCK_ROWS, EncodedBlock, Novelty};

use super::run::Run;

/// An input that gets this far is given a whole block's room, since growing by doubling would
/// overshoot it and copy.
const RESERVE_AFTER_BYTES: usize = 1 << 20;

/// Parses events and ends each block when it is full.
struct Encoder {
    parser: Parser,
    block_bytes: usize,
    has_reserved: bool,
    finished: VecDeque<(EncodedBlock, Tally)>,
}

impl Encoder {
    fn new(parser: Parser, block_bytes: usize) -> Self {
        Self { parser, block_bytes, has_reserved: false, finished: VecDeque::new() }
    }

    fn push(&mut self, frame: &Frame, record: Option<&Record>) {
        self.parser.push(frame, record);
        let held_bytes = self.parser.held_bytes();
        if self.parser.rows() >= BLOCK_ROWS || held_bytes >= self.block_bytes {
            self.flush();
        } else if held_bytes >= RESERVE_AFTER_BYTES && !self.has_reserved {
            self.parser.reserve(self.block_bytes);
            self.has_reserved = true;
        }
    }

    fn flush(&mut self) {
        if self.parser.rows() > 0 {
            self.finished.push_back(self.parser.finish());
        }
    }

    fn encode(&mut self, run: &mut Run) {
        run.drain(|frame| self.push(frame, None));
        self.flush();
    }
}

/// Takes events and gives blocks.
pub struct Blocks {
    arrival_nanos: i64,
    tags: Arc<[Tag]>,
    threads: usize,
    /// Of the block or the run that is being gathered.
    novelty: Novelty,
    /// Encodes on the caller's thread, and queues the other threads' blocks too.
    own: Encoder,
    /// The events gathered for the next thread. `None` when there are no other threads.
    run: Option<Run>,
    /// Oldest first. A thread hands its buffers back for the next run.
    running: VecDeque<JoinHandle<(Encoder, Run)>>,
}

impl Blocks {
    pub fn new(arrival_nanos: i64, tags: Arc<[Tag]>, block_bytes: usize, threads: usize) -> Self {
        let parser = Parser::new(arrival_nanos, tags.clone());
        Self {
            own: Encoder::new(parser, block_bytes),
            run: (threads > 1).then(|| Run::new(tags.clone())),
            running: VecDeque::new(),
            novelty: Novelty::new(),
            arrival_nanos,
            tags,
            threads,
        }
    }

    /// Adds an event. May wait for a thread to finish. A shipper's record needs an ingest with one thread.
    pub fn push(&mut self, frame: &Frame, record: Option<&Record>) {
        self.novelty.add(frame.raw);
        let is_too_novel = self.novelty.is_too_much(self.own.block_bytes);
        if let Some(run) = &mut self.run {
            assert!(record.is_none(), "records are not handed to threads");
            run.push(frame);
            if is_too_novel || run.fills_block(self.own.block_bytes) {
                self.start_thread();
                self.novelty.reset();
            }
        } else {
            self.own.push(frame, record);
            if is_too_novel {
                self.own.flush();
            }
            if self.own.parser.rows() == 0 {
                self.novelty.reset();
            }
        }
    }

    /// Finishes every block, full or not.
    pub fn flush(&mut self) {
        let Some(run) = &mut self.run else { return self.own.flush() };
        // The last run is encoded here, so a small input starts no thread. Its blocks come last.
        let earlier = std::mem::take(&mut self.own.finished);
        self.own.encode(run);
        let mut last = std::mem::replace(&mut self.own.finished, earlier);
        while self.join_oldest().is_some() {}
        self.own.finished.append(&mut last);
    }

    /// The next finished block, and what went into it.
    pub fn pop(&mut self) -> Option<(EncodedBlock, Tally)> {
        self.own.finished.pop_front()
    }

    fn start_thread(&mut self) {
        let spare = if self.running.len() >= self.threads { self.join_oldest() } else { None };
        let (mut encoder, empty_run) = spare.unwrap_or_else(|| {
            let parser = Parser::new(self.arrival_nanos, self.tags.clone());
            (Encoder::new(parser, self.own.block_bytes), Run::new(self.tags.clone()))
        });
        if let Some(mut run) = self.run.replace(empty_run) {
            self.running.push_back(thread::spawn(move || {
                encoder.encode(&mut run);
                (encoder, run)
            }));
        }
    }

    fn join_oldest(&mut self) -> Option<(Encoder, Run)> {
        let joined = self.running.pop_front()?.join();
        let (mut encoder, run) = joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        self.own.finished.append(&mut encoder.finished);
        Some((encoder, run))
    }
}
