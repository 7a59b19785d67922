//! Log files to a repository, in a share for each worker.
//!
//! The files are taken as one run of bytes, and a share is a range of it. Where an event starts depends on all
//! that came before, so each worker frames its files from their starts, which is quick. It parses and encodes only
//! the events that end in its own range.

use js_sys::Uint8Array;
use kerf_engine::{Asked, Ingest, IngestOptions, Limits, Rules, Share};
use kerf_intake::{Frame, Inflater, Reader, Survey, Tally, Transcoder};
use serde::Deserialize;
use wasm_bindgen::prelude::*;

use crate::host::JobHost;
use crate::store::{Port, bytes_of};
use crate::{Thrown, from_json, to_json};

const LIMITS: Limits = Limits::NATIVE;
/// Every worker reads in the same pieces, so all agree on the piece in which an event ends.
const PIECE_BYTES: u64 = 1 << 20;

#[wasm_bindgen]
extern "C" {
    /// The user's files.
    #[wasm_bindgen(typescript_type = "import('../../www/src/engine/protocol.ts').Disk")]
    pub type Disk;

    #[wasm_bindgen(method, catch)]
    async fn read(this: &Disk, file: usize, start: f64, end: f64) -> Result<JsValue, JsValue>;
}

/// What all the shares of one ingest are told.
#[derive(Deserialize)]
struct Order {
    files: Vec<File>,
    asked: Asked,
    now: f64,
}

#[derive(Deserialize)]
struct File {
    name: String,
    size: u64,
}

impl Order {
    fn rules(&self) -> Result<Rules, Thrown> {
        match self.asked.custom_parser() {
            Some(name) => {
                Err(Thrown::new("bad_request", format!("there is no built-in parser `{name}`.")))
            }
            None => Ok(self.asked.framing_rules()?),
        }
    }
}

/// One file's text, inflated if need be.
struct Text<'a> {
    disk: &'a Disk,
    index: usize,
    file: &'a File,
    inflater: Inflater,
    /// Where the piece in hand starts, and the next.
    at: u64,
    next: u64,
    has_ended: bool,
}

impl<'a> Text<'a> {
    fn new(disk: &'a Disk, index: usize, file: &'a File) -> Self {
        let inflater = Inflater::new(LIMITS.window_bytes);
        Self { disk, index, file, inflater, at: 0, next: 0, has_ended: false }
    }

    fn fault(&self, code: &'static str, reason: impl ToString) -> Thrown {
        Thrown::new(code, format!("{}: {}", self.file.name, reason.to_string()))
    }

    fn bad(&self, reason: impl ToString) -> Thrown {
        self.fault("bad_file", reason)
    }

    /// Makes the inflater's next piece, unless the file has ended.
    async fn advance(&mut self) -> Result<bool, Thrown> {
        while !self.inflater.advance().map_err(|error| self.bad(error))? {
            if self.has_ended {
                return Ok(false);
            }
            self.has_ended = self.next == self.file.size;
            let bytes = if self.has_ended { Vec::new() } else { self.read().await? };
            self.inflater.push(&bytes);
        }
        Ok(true)
    }

    async fn read(&mut self) -> Result<Vec<u8>, Thrown> {
        (self.at, self.next) = (self.next, self.file.size.min(self.next + PIECE_BYTES));
        let read = self.disk.read(self.index, self.at as f64, self.next as f64).await;
        let bytes =
            read.ok().and_then(bytes_of).filter(|it| it.len() as u64 == self.next - self.at);
        bytes.ok_or_else(|| self.bad("it cannot be read, or has changed since it was chosen. Choose it again, or a copy."))
    }

    /// A date anywhere in the file can show the order of all its dates.
    async fn surveyed(mut self, rules: &Rules) -> Result<Rules, Thrown> {
        if rules.date_order.is_some() {
            return Ok(rules.clone());
        }
        let mut survey =
            Survey::new(rules.clone(), Some(self.file.name.clone()), LIMITS.event_bytes);
        let mut transcoder = Transcoder::default();
        while self.advance().await? {
            let text = transcoder.push(self.inflater.piece(), false);
            if survey.push(&text).map_err(|error| self.bad(error))? {
                break;
            }
        }
        match survey.date_order().map_err(|error| self.bad(error))? {
            Ok(date_order) => Ok(Rules { date_order, ..rules.clone() }),
            Err(unsettled) => Err(self.fault("ambiguous_dates", format!("{unsettled}."))),
        }
    }
}

/// Stages the events that end in bytes `start..end` of the files, and gives the share for [`commit`].
#[wasm_bindgen]
pub async fn ingest(
    port: Port,
    disk: Disk,
    order: String,
    start: f64,
    end: f64,
) -> Result<Vec<u8>, Thrown> {
    let order: Order = from_json(order.as_bytes())?;
    let (own, rules, host) = (start as u64..end as u64, order.rules()?, JobHost::at(order.now));
    let options =
        IngestOptions { rules: rules.clone(), limits: LIMITS, ..IngestOptions::default() };
    let (mut ingest, mut left_out) = (Ingest::new(&port, &host, options)?, Tally::default());
    let mut next_offset = 0;
    for (index, file) in order.files.iter().enumerate() {
        let offset = next_offset;
        next_offset += file.size;
        if file.size == 0 || next_offset <= own.start || offset >= own.end {
            continue;
        }
        let rules = Text::new(&disk, index, file).surveyed(&rules).await?;
        let mut reader = Reader::new(rules, Some(file.name.clone()), LIMITS.event_bytes);
        let mut text = Text::new(&disk, index, file);
        while text.advance().await? && offset + text.at < own.end {
            let is_own = own.contains(&(offset + text.at));
            let take = |frame: &Frame| {
                if is_own {
                    ingest.push(frame)
                }
            };
            reader.push(text.inflater.piece(), take).map_err(|error| text.bad(error))?;
            ingest.stage().await?;
            let done = (offset + text.next).clamp(own.start, own.end) - own.start;
            port.progress(done as f64, end - start);
        }
        if own.contains(&(offset + text.at)) {
            left_out
                .add(&reader.finish(|frame| ingest.push(frame)).map_err(|error| text.bad(error))?);
        }
    }
    Ok(postcard::to_stdvec(&ingest.into_share(&left_out).await?).expect("a Vec takes any length"))
}

/// Lists the segments of all the shares, which must be in order, and gives the report as JSON.
#[wasm_bindgen]
pub async fn commit(port: Port, order: String, shares: Vec<Uint8Array>) -> Result<String, Thrown> {
    let order: Order = from_json(order.as_bytes())?;
    let share =
        |bytes: &Uint8Array| postcard::from_bytes(&bytes.to_vec()).expect("`ingest` wrote it");
    let (shares, host) = (shares.iter().map(share).collect(), JobHost::at(order.now));
    Ok(to_json(&Share::commit(shares, &port, &host, &order.rules()?, LIMITS).await?))
}
