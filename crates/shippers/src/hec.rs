//! Splunk's HTTP Event Collector.

use serde_json::json;

use crate::answer::Answer;
use crate::draft::{Draft, Mark};
use crate::failure::{Failure, Flaw};
use crate::json::{Cursor, Value, text_of};
use crate::output::{Event, Output, Sink};

/// What an envelope, or the query string, may say of where its event is from.
const ORIGIN: [&str; 3] = ["host", "source", "sourcetype"];
/// Finding that an envelope is never closed takes a scan of all the rest, so after this many, none may span lines.
const MAX_TORN: usize = 32;

const NO_EVENT: Flaw = Flaw::Expected("the key `event`");
const BLANK_EVENT: Flaw = Flaw::Expected("`event` not to be blank");

const NO_DATA: u8 = 5;
const BAD_FORMAT: u8 = 6;

/// `{"time": …, "event": …}{"event": …}`, or an array of those.
pub async fn events(
    body: &[u8],
    parameters: &[(String, String)],
    out: &mut Output<'_, impl Sink>,
) -> Result<Answer, Failure> {
    let shared = push_origin(parameters, &mut out.draft)?;
    let mut json = Cursor::new(body);
    let (mut has_sound_event, mut first_flaw, mut torn) = (false, None, 0);
    // How much of the body follows the line in hand, once that matters.
    let mut later_bytes = usize::MAX;
    json.eat(b'[');
    while json.has_element() && json.peek().is_some() {
        let start = json.rest;
        if torn >= MAX_TORN && later_bytes >= start.len() {
            later_bytes = start.len() - memchr::memchr(b'\n', start).unwrap_or(start.len());
        }
        let within = &start[..start.len() - if torn >= MAX_TORN { later_bytes } else { 0 }];
        let mut envelope = Cursor::new(within);
        let read = match envelope.pick(KEYS) {
            Ok(values) => {
                json.rest = &start[within.len() - envelope.rest.len()..];
                event(values, &mut out.draft)
            }
            Err(flaw) => {
                torn += 1;
                json.rest = &start[memchr::memchr(b'\n', start).unwrap_or(start.len())..];
                Err(flaw)
            }
        };
        has_sound_event |= read.is_ok();
        first_flaw = first_flaw.or(read.as_ref().err().copied());
        let envelope = Value(&start[..start.len() - json.rest.len()]);
        out.emit_or_keep(read.map_err(|flaw| (flaw, envelope)), shared).await?;
    }
    json.end()?;
    // With no good event to protect, the sender had better hear that it is set up wrongly.
    match first_flaw.filter(|_| !has_sound_event) {
        Some(flaw @ NO_EVENT) => Err(Failure { hec_code: Some(12), ..flaw.into() }),
        Some(flaw @ BLANK_EVENT) => Err(Failure { hec_code: Some(13), ..flaw.into() }),
        Some(flaw) => Err(Failure { hec_code: Some(BAD_FORMAT), ..flaw.into() }),
        None => success(has_sound_event),
    }
}

/// Each line is an event.
pub async fn lines(
    body: &[u8],
    parameters: &[(String, String)],
    out: &mut Output<'_, impl Sink>,
) -> Result<Answer, Failure> {
    let shared = push_origin(parameters, &mut out.draft)?;
    let (mut start, mut has_line) = (0, false);
    for end in memchr::memchr2_iter(b'\n', b'\r', body).chain([body.len()]) {
        if end > start {
            has_line = true;
            out.emit(&Event::of(&body[start..end]), shared).await?;
        }
        start = end + 1;
    }
    success(has_line)
}

/// The source type that the query string gives.
pub fn source_type(parameters: &[(String, String)]) -> Option<String> {
    parameters.iter().find(|(name, _)| name == "sourcetype").map(|(_, value)| value.clone())
}

pub fn refusal(status: u16, failure: &Failure) -> Answer {
    let code = failure.hec_code.unwrap_or(match status {
        401 if failure.lacks_token => 2,
        401 => 3,
        403 => 4,
        503 => 9,
        _ => BAD_FORMAT,
    });
    let mut body = json!({ "text": failure.message, "code": code });
    if status == 400 && code != NO_DATA {
        body["invalid-event-number"] = 0.into();
    }
    Answer::json(status, body)
}

/// It has no `ackId`, or Vector would wait for an acknowledgement.
fn success(has_data: bool) -> Result<Answer, Failure> {
    if !has_data {
        return Err(Failure { hec_code: Some(NO_DATA), ..Failure::new(400, "No data") });
    }
    Ok(Answer::json(200, r#"{"text":"Success","code":0}"#))
}

fn push_origin(parameters: &[(String, String)], draft: &mut Draft) -> Result<Mark, Flaw> {
    for (name, value) in parameters.iter().filter(|(name, _)| ORIGIN.contains(&name.as_str())) {
        draft.push_unless_empty(name, value.as_bytes())?;
    }
    Ok(draft.mark())
}

const KEYS: [&str; 7] = ["event", "time", "index", "fields", ORIGIN[0], ORIGIN[1], ORIGIN[2]];

fn event<'a>(values: [Option<Value<'a>>; 7], draft: &mut Draft) -> Result<Event<'a>, Flaw> {
    let [event, time, index, fields, origin @ ..] = values;
    let raw = event.ok_or(NO_EVENT)?.text()?;
    if raw.is_empty() {
        return Err(BLANK_EVENT);
    }
    ORIGIN.into_iter().zip(origin).try_for_each(|(name, value)| draft.push_value(name, value))?;
    draft.push_object(fields)?;
    Ok(Event { raw, time: draft.time(time)?, seen: None, index: text_of(index)? })
}
