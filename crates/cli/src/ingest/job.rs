//! Reads inputs into a repository of any kind.

use std::collections::HashSet;
use std::ops::ControlFlow;

use indicatif::HumanBytes;
use kerf_engine::{Asked, IngestReport, Limits, Mark, Rules, Tag};
use kerf_intake::{Frame, Reader, Survey};

use super::Input;
use super::live::{Backlog, Due};
use super::resume::{Known, Marker, Marks};
use super::text::{Next, Text};
use crate::failure::{Failure, Result};
use crate::progress::Progress;
use crate::repository::Repository;

const MAX_EVENT_BYTES: usize = Limits::NATIVE.event_bytes;
/// Each try that is outrun means that another ingest has finished.
const MAX_TRIES: u32 = 100;

/// What the user has chosen.
pub struct Options {
    pub asked: Asked,
    pub tags: Vec<Tag>,
    pub threads: usize,
    /// Take files whole, whatever the repository has of them.
    pub is_forced: bool,
    /// The events are only for one search, so a time that is in doubt is no reason to stop.
    pub is_scratch: bool,
}

/// Where events go.
pub trait Sink {
    /// How its repository reads text.
    fn rules(&self) -> &Rules;

    fn push(&mut self, frame: &Frame);

    /// Does what waiting events call for. Returns whether it wants [`end_part`](Self::end_part) now, which is better
    /// between events if that can be had.
    fn stage(&mut self, is_between_events: bool) -> Result<bool>;

    /// The events so far are those of `input` up to `mark`. Says what it has stored, if it has.
    fn end_part(&mut self, input: &Input, mark: Option<Mark>) -> Result<IngestReport>;

    /// Stores what is left, and creates the repository if there is none. More events may follow.
    fn commit(&mut self) -> Result<IngestReport>;

    /// Gives up, and says what became of the events that it had not stored.
    fn abort(&mut self) -> Fate;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    NotStored,
    /// Not stored, because another ingest has taken a part of the same files.
    Outrun,
    /// A write failed, and may have landed all the same.
    InDoubt,
}

/// One run of `kerf ingest`.
pub struct Job<'a> {
    sink: Box<dyn Sink + 'a>,
    options: &'a Options,
    progress: &'a Progress,
    marks: Marks,
    /// Called after each commit of a pipe that is still open.
    on_commit: &'a dyn Fn(),
    /// The kinds of warning that such commits have given.
    warned: HashSet<String>,
    outcome: Outcome,
}

/// What a job has done.
#[derive(Default)]
pub struct Outcome {
    /// Its warnings have been shown.
    pub report: IngestReport,
    /// A line for each archive that was cut off.
    pub cuts: Vec<String>,
}

impl<'a> Job<'a> {
    /// Stores the inputs in order. A failure says what, if anything, was stored.
    pub fn run(
        repository: &'a dyn Repository,
        inputs: &[Input],
        options: &'a Options,
        progress: &'a Progress,
        on_commit: &'a dyn Fn(),
    ) -> Result<Outcome> {
        let has_marks = !options.is_forced && inputs.iter().any(Input::is_file);
        let mut tries = 1;
        loop {
            let known = if has_marks { repository.marks()? } else { Vec::new() };
            let (sink, mut marks) = (repository.sink(options, &known, progress)?, Marks::default());
            known.into_iter().for_each(|mark| marks.add(mark));
            let (warned, outcome) = Default::default();
            let mut job = Job { sink, options, progress, marks, on_commit, warned, outcome };
            let taken = inputs.iter().try_for_each(|input| job.take(input));
            let failure = match taken.and_then(|()| job.sink.commit()) {
                Ok(report) => {
                    job.add(report, false);
                    return Ok(job.outcome);
                }
                Err(failure) => failure,
            };
            let fate = job.sink.abort();
            if fate != Fate::Outrun || tries == MAX_TRIES || !inputs.iter().all(Input::is_file) {
                return Err(failure.with_line(job.describe_stored(fate)));
            }
            progress.restart();
            tries += 1;
        }
    }

    fn describe_stored(&self, fate: Fate) -> String {
        let again = "The same command takes only the rest of a file.";
        match (self.outcome.report.accepted, fate == Fate::InDoubt) {
            (0, false) => "Nothing was stored.".into(),
            (0, true) => format!("The events may have been stored. {again}"),
            (events, false) => format!("{events} events were stored. {again}"),
            (events, true) => {
                format!("{events} events were stored, and the next may have been. {again}")
            }
        }
    }

    fn add(&mut self, report: IngestReport, is_live: bool) {
        self.outcome.report.add(&report);
        for warning in report.warnings {
            let kind = warning
                .split_once(" event")
                .map_or(&*warning, |(_, kind)| kind.trim_start_matches('s'));
            if !is_live {
                self.progress.note(format_args!("warning: {warning}"));
            } else if self.warned.insert(kind.to_owned()) {
                self.progress
                    .note(format_args!("warning: {warning} (so far; this is said only once)"));
            }
        }
    }

    fn take(&mut self, input: &Input) -> Result<()> {
        let mut text = Text::open(input)?;
        let known = if input.is_file() && !self.options.is_forced {
            self.marks.find(&mut text)?
        } else {
            None
        };
        match known {
            Some(Known { is_whole: true, .. }) => {
                self.progress.note(format_args!(
                    "{input}: taken before, and nothing is new; --force takes it again"
                ));
                self.progress.add(input.size_bytes().unwrap_or(0));
                return Ok(());
            }
            Some(Known { mark, .. }) => self.progress.note(format_args!(
                "{input}: the first {} were taken before; adding only what was appended since",
                HumanBytes(mark.bytes)
            )),
            None => {}
        }
        let (last, not_text) = (known.map(|known| known.mark), |error| Failure::of(input, error));
        let skipped_bytes = last.map_or(0, |mark| mark.bytes);
        let mut reader =
            Reader::new(self.rules(input, &mut text)?, input.source(), MAX_EVENT_BYTES)
                .skipping(skipped_bytes);
        let mut marker = input.is_file().then(|| Marker::new(last, self.options.is_forced));
        let mut backlog = Backlog::default();
        let cut = text.read(Some(self.progress), &mut |next| {
            match next {
                Next::Text(piece) => {
                    reader.push(piece, |frame| self.sink.push(frame)).map_err(not_text)?;
                    backlog.add_text();
                    let settled = reader.settled_bytes();
                    marker
                        .iter_mut()
                        .for_each(|marker| marker.push(piece, settled.unwrap_or(skipped_bytes)));
                    if self.sink.stage(settled.is_some())? {
                        self.end_part(input, marker.as_mut().and_then(Marker::mark), false)?;
                    }
                }
                Next::Wait(wait) => {
                    if let Some(due) = backlog.add_wait(wait) {
                        self.commit_early(input, &mut reader, due)?;
                    }
                }
            }
            Ok(ControlFlow::Continue(()))
        })?;
        let mut whole_bytes = None;
        if let Some(cut) = cut {
            self.outcome.cuts.push(format!("{input}: {cut}"));
            // A JSON value that the cut has torn is left for when the file is whole.
            reader.pause(|frame| self.sink.push(frame)).map_err(not_text)?;
            whole_bytes = reader.settled_bytes();
        }
        if whole_bytes.is_none() {
            let left_out = reader.finish(|frame| self.sink.push(frame)).map_err(not_text)?;
            for warning in left_out.warnings(MAX_EVENT_BYTES) {
                self.progress.note(format_args!("warning: {input}: {warning}"));
            }
        }
        marker.iter_mut().for_each(|marker| marker.push(&[], whole_bytes.unwrap_or(u64::MAX)));
        self.end_part(input, marker.as_mut().and_then(Marker::mark), false)
    }

    /// A file can be read twice, so a date anywhere in it can show the order of all its dates.
    fn rules(&self, input: &Input, text: &mut Text) -> Result<Rules> {
        let mut rules = self.sink.rules().clone();
        if input.is_file()
            && rules.date_order.is_none()
            && self.options.asked.custom_parser().is_none()
        {
            let not_text = |error| Failure::of(input, error);
            let mut survey = Survey::new(rules.clone(), input.source(), MAX_EVENT_BYTES);
            text.read(None, &mut |next| match next {
                Next::Text(piece) if survey.push(piece).map_err(not_text)? => {
                    Ok(ControlFlow::Break(()))
                }
                _ => Ok(ControlFlow::Continue(())),
            })?;
            rules.date_order = match survey.date_order().map_err(not_text)? {
                Ok(order) => order,
                Err(_) if self.options.is_scratch => None,
                Err(unsettled) => {
                    return Err(Failure::of(
                        input,
                        format!("{unsettled}. Give --date-order dmy, mdy or ymd."),
                    ));
                }
            };
        }
        Ok(rules)
    }

    fn end_part(&mut self, input: &Input, mark: Option<Mark>, is_live: bool) -> Result<()> {
        mark.inspect(|&mark| self.marks.add(mark));
        self.sink.end_part(input, mark).map(|report| self.add(report, is_live))
    }

    fn commit_early(&mut self, input: &Input, reader: &mut Reader, due: Due) -> Result<()> {
        let emit = |frame: &Frame| self.sink.push(frame);
        if due == Due::All { reader.pause(emit) } else { reader.hurry(emit) }
            .map_err(|error| Failure::of(input, error))?;
        self.end_part(input, None, true)?;
        self.sink.commit().map(|report| self.add(report, true))?;
        (self.on_commit)();
        Ok(())
    }
}
