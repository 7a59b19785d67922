//! Loki's push API. Labels and structured metadata become fields.

use crate::answer::Answer;
use crate::draft::{Draft, Mark};
use crate::failure::{Failure, Flaw};
use crate::json::{Cursor, Value};
use crate::limits::{BATCH_BYTES, MIB};
use crate::output::{Event, Output, Sink};
use crate::protobuf::{pick, repeated};

/// The longest copy in a block is 64 bytes, and takes three.
pub const MAX_SNAPPY_RATIO: usize = 22;

/// No snappy block of a push starts as a JSON object does.
pub fn is_json(body: &[u8]) -> bool {
    let mut json = Cursor::new(body);
    json.eat(b'{') && matches!(json.peek(), Some(b'"' | b'}'))
}

pub fn decompress(body: &[u8]) -> Result<Vec<u8>, Failure> {
    const NOT_SNAPPY: Flaw = Flaw::Expected("JSON, or protobuf in a snappy block");
    let length = snap::raw::decompress_len(body).map_err(|_| NOT_SNAPPY)?;
    if length > BATCH_BYTES {
        let limit = BATCH_BYTES / MIB;
        return Err(Failure::too_large(format!(
            "the body is larger than {limit} MiB once inflated"
        )));
    }
    if length / MAX_SNAPPY_RATIO > body.len() {
        return Err(NOT_SNAPPY.into());
    }
    Ok(snap::raw::Decoder::new().decompress_vec(body).map_err(|_| NOT_SNAPPY)?)
}

/// `{"streams": [{"stream": {…}, "values": [["nanoseconds", "line", {…}]]}]}`
pub async fn json(body: &[u8], out: &mut Output<'_, impl Sink>) -> Result<Answer, Failure> {
    let mut json = Cursor::new(body);
    let push = json.open_group([], "streams")?;
    push.has_list.then_some(()).ok_or(Flaw::Expected("the key `streams`"))?;
    while json.has_element() {
        let stream = json.open_group(["stream"], "values")?;
        stream.has_list.then_some(()).ok_or(Flaw::Expected("`values` in each stream"))?;
        out.draft.go_back(Mark::default());
        out.draft.push_object(stream.shared[0])?;
        let shared = out.draft.mark();
        while json.has_element() {
            let read = json.attempt(|json| json_entry(json, &mut out.draft))?;
            out.emit_or_keep(read, shared).await?;
        }
        json.close(stream)?;
    }
    json.close(push)?;
    json.end()?;
    Ok(success())
}

/// `Push{1 Stream{1 labels, 2 Entry{1 Timestamp, 2 line, 3 Pair}}}`
pub async fn binary(body: &[u8], out: &mut Output<'_, impl Sink>) -> Result<Answer, Failure> {
    for stream in repeated(body, 1) {
        let stream = stream?;
        let [labels] = pick(stream, [1])?;
        out.draft.go_back(Mark::default());
        if push_labels(labels.bytes, &mut out.draft).is_err() {
            out.draft.go_back(Mark::default());
            out.draft.push_unless_empty("labels", labels.bytes)?;
        }
        let shared = out.draft.mark();
        for entry in repeated(stream, 2) {
            let entry = entry?;
            let read = binary_entry(entry, &mut out.draft).map_err(|flaw| (flaw, Value(entry)));
            out.emit_or_keep(read, shared).await?;
        }
    }
    Ok(success())
}

/// python-logging-loki throws on a 200.
fn success() -> Answer {
    Answer::text(204, "")
}

fn json_entry<'a>(json: &mut Cursor<'a>, draft: &mut Draft) -> Result<Event<'a>, Flaw> {
    const SHAPE: Flaw = Flaw::Expected("a time, a line and perhaps an object");
    let mut values = [None; 3];
    let mut slots = values.iter_mut();
    json.open_array()?;
    while json.has_element() {
        *slots.next().ok_or(SHAPE)? = json.optional()?;
    }
    let [time, line, metadata] = values;
    draft.push_object(metadata)?;
    Ok(Event { time: draft.time(time)?, ..Event::of(line.ok_or(SHAPE)?.text()?) })
}

fn binary_entry<'a>(entry: &'a [u8], draft: &mut Draft) -> Result<Event<'a>, Flaw> {
    let [time, line] = pick(entry, [1, 2])?;
    for pair in repeated(entry, 3) {
        let [name, value] = pick(pair?, [1, 2])?;
        draft.push(name.bytes, value.bytes)?;
    }
    let [seconds, nanos] = pick(time.bytes, [1, 2])?.map(|field| field.number as i64);
    let time = seconds.checked_mul(1_000_000_000).and_then(|whole| whole.checked_add(nanos));
    Ok(Event { time: time.filter(|&time| time != 0), ..Event::of(line.bytes) })
}

/// `{job="web", level="info"}`
fn push_labels(labels: &[u8], draft: &mut Draft) -> Result<(), Flaw> {
    let mut text = Cursor::new(labels);
    text.open_object()?;
    while !text.eat(b'}') {
        let equals = memchr::memchr(b'=', text.rest).ok_or(Flaw::Expected("a label"))?;
        let name = Value(text.rest[..equals].trim_ascii()).text()?;
        text.rest = &text.rest[equals + 1..];
        draft.push(&name, &text.value()?.text()?)?;
        text.eat(b',');
    }
    text.end()
}
