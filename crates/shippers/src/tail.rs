//! What a Tail Worker is given. An item gives an event for the invocation, one for each call to
//! `console`, and one for each uncaught exception.

use crate::answer::Answer;
use crate::draft::{Draft, Mark};
use crate::failure::{Failure, Flaw};
use crate::json::{Cursor, Value, text_of};
use crate::output::{Event, Output, Sink};

/// How the URL of each call to one of Kerf's Durable Objects starts.
pub const OBJECT_URL: &str = "https://object/";
/// The Durable Object whose alarm rings after events have been stored.
const DIGEST: &[u8] = br#""Digest""#;

type Read = for<'a> fn(&mut Cursor<'a>, &mut Draft) -> Result<Event<'a>, Flaw>;

pub async fn read(body: &[u8], out: &mut Output<'_, impl Sink>) -> Result<Answer, Failure> {
    let mut json = Cursor::new(body);
    json.open_array()?;
    while json.has_element() {
        item(json.value()?, out).await?;
    }
    json.end()?;
    Ok(Answer::text(204, ""))
}

async fn item(item: Value<'_>, out: &mut Output<'_, impl Sink>) -> Result<(), Failure> {
    let keys = ["scriptName", "entrypoint", "eventTimestamp", "event", "logs", "exceptions"];
    let [script, entrypoint, time, trigger, logs, exceptions] = item.cursor().pick(keys)?;
    if is_echo(script, trigger) {
        return Ok(());
    }
    out.draft.go_back(Mark::default());
    if let Some(script) = text_of(script)? {
        out.draft.push_tag(b"script", &script)?;
    }
    out.draft.push_value("ray", at_path(trigger, &["request", "headers", "cf-ray"]))?;
    let shared = out.draft.mark();

    let is_flush = entrypoint.is_some_and(|name| name.0 == DIGEST)
        && at_path(trigger, &["scheduledTime"]).is_some();
    if !is_flush {
        out.draft.push_tag(b"kind", b"invocation")?;
        let event = Event { time: out.draft.time(time)?, ..Event::of(without_lists(item)?) };
        out.emit(&event, shared).await?;
    }
    for (kind, list, read) in [("log", logs, log as Read), ("exception", exceptions, exception)] {
        out.draft.go_back(shared);
        out.draft.push_tag(b"kind", kind.as_bytes())?;
        let shared = out.draft.mark();
        let mut json = list.unwrap_or(Value(b"[]")).cursor();
        json.open_array()?;
        while json.has_element() {
            let read = json.attempt(|json| read(json, &mut out.draft))?;
            out.emit_or_keep(read, shared).await?;
        }
    }
    Ok(())
}

/// Whether the item may come of storing an earlier one, as when Kerf is its own tail consumer.
/// Storing it would cause another, without end.
fn is_echo(script: Option<Value>, trigger: Option<Value>) -> bool {
    let url = at_path(trigger, &["request", "url"]);
    if url.is_some_and(|url| url.0[1..].starts_with(OBJECT_URL.as_bytes())) {
        return true;
    }
    let Some(mut consumed) = at_path(trigger, &["consumedEvents"]).map(Value::cursor) else {
        return false;
    };
    consumed.eat(b'[');
    while consumed.has_element()
        && let Ok([producer]) = consumed.pick(["scriptName"])
    {
        if producer.map(|name| name.0) == script.map(|name| name.0) {
            return true;
        }
    }
    false
}

fn at_path<'a>(value: Option<Value<'a>>, path: &[&str]) -> Option<Value<'a>> {
    path.iter().try_fold(value?, |value, key| value.cursor().pick([key]).ok()?[0])
}

/// The item, but for what becomes events of its own.
fn without_lists(item: Value) -> Result<Vec<u8>, Flaw> {
    let (mut json, mut members) = (item.cursor(), Vec::new());
    json.open_object()?;
    while let Some(key) = json.key()? {
        if let Some(Value(value)) = json.optional()?
            && !matches!(key, b"logs" | b"exceptions")
        {
            members.push([b"\"", key, b"\":", value].concat());
        }
    }
    Ok([b"{", &members.join(&b',')[..], b"}"].concat())
}

/// The arguments of a call, with a space between each two.
fn log<'a>(json: &mut Cursor<'a>, draft: &mut Draft) -> Result<Event<'a>, Flaw> {
    let [time, level, message] = json.pick(["timestamp", "level", "message"])?;
    let mut arguments = message.ok_or(Flaw::Expected("the key `message`"))?.cursor();
    let (mut raw, mut count) = (Vec::new(), 0);
    arguments.open_array()?;
    while arguments.has_element() {
        let argument = arguments.value()?;
        raw.extend((count > 0).then_some(b' '));
        raw.extend_from_slice(&argument.text()?);
        // Alone, it is parsed as the event's text.
        if argument.is_object() && (count > 0 || arguments.peek() != Some(b']')) {
            draft.push_object(Some(argument))?;
        }
        count += 1;
    }
    // `console.log` has no level, and the text may.
    if let Some(level) = text_of(level)?.filter(|level| **level != *b"log") {
        draft.push(b"level", &level.to_ascii_uppercase())?;
    }
    Ok(Event { time: draft.time(time)?, ..Event::of(raw) })
}

fn exception<'a>(json: &mut Cursor<'a>, draft: &mut Draft) -> Result<Event<'a>, Flaw> {
    let [time, name, message, stack] = json.pick(["timestamp", "name", "message", "stack"])?;
    let mut raw = text_of(name)?.unwrap_or_default().into_owned();
    for (separator, part) in [(&b": "[..], message), (b"\n", stack)] {
        if let Some(part) = text_of(part)? {
            raw.extend_from_slice(separator);
            raw.extend_from_slice(&part);
        }
    }
    draft.push(b"level", b"ERROR")?;
    Ok(Event { time: draft.time(time)?, ..Event::of(raw) })
}
