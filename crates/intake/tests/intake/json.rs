//! The fields of JSON lines.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{T, assert_fields, one, parse};

#[test]
fn values_keep_their_spelling() {
    assert_fields(
        r#" { "a" : 1.50 , "b":-1E+3,"c":"007","d":9007199254740993,"e":true,"f":NaN } "#,
        "json",
        &[
            ("a", "1.50"),
            ("b", "-1E+3"),
            ("c", "007"),
            ("d", "9007199254740993"),
            ("e", "true"),
            ("f", "NaN"),
        ],
    );
}

#[test]
fn escapes_are_decoded_in_names_and_values() {
    assert_fields(
        r#"{"caf\u00e9":"a\/b \"c\" \\","m":"cut \ud83d"}"#,
        "json",
        &[("café", r#"a/b "c" \"#), ("m", "cut \u{fffd}")],
    );
}

#[test]
fn a_line_that_is_not_one_object_is_text() {
    let lines = [
        r#"{"n":2,"lo"#,
        r#"{"a":1,}"#,
        r#"{"a":[1,]}"#,
        r#"{"a" 1}"#,
        r#"{a:1}"#,
        r#"{"a":1.}"#,
        r#"{"a":tru}"#,
        r#"{"a":"x\"}"#,
        r#"{"a":[1}"#,
        "{",
        "[1,2]",
        "\"text\"",
        "7",
    ];
    lines.into_iter().for_each(|line| assert_fields(line, "text", &[]));
}

#[test]
fn a_log_cannot_forge_tags_or_reserved_fields() {
    let line = r##"{"@timestamp":1772600767,"@rawstring":"r","\u0040id":"i","#type":"t","#h":{"x":1},"@source":"s","@part":1,"@version":"1"}"##;
    assert_fields(
        line,
        "json",
        &[
            ("_@timestamp", "1772600767"),
            ("_@rawstring", "r"),
            ("_@id", "i"),
            ("_#type", "t"),
            ("_#h.x", "1"),
            ("_@source", "s"),
            ("_@part", "1"),
            ("@version", "1"),
        ],
    );
    assert_eq!(one(line).time, T);
}

#[test]
fn json_past_a_limit_is_kept_as_text_and_counted() {
    let nested = |depth| format!("{}1{}", r#"{"a":"#.repeat(depth), "}".repeat(depth));
    assert_eq!(one(&nested(128)).fields["#type"], "json");
    let long_prefix = format!(r#"{{"{}":[{}1]}}"#, "k".repeat(5_000), "1,".repeat(5_000));
    let bottomless = format!(r#"{{"a":{}"#, "[".repeat(1_000_000));
    for line in [nested(129), long_prefix, bottomless] {
        let (events, tally) = parse(&line);
        assert_eq!((&*events[0].fields["#type"], tally.oversized_json), ("text", 1));
        assert_eq!(events[0].raw, line.as_bytes());
    }
}

fn random_object(random: &mut fastrand::Rng, depth: u32) -> Value {
    let member = |random: &mut fastrand::Rng| {
        let key = random.choice(["a", "ab", "b", "é", "q\"", "q\\", "0"]).unwrap();
        (key.to_owned(), random_value(random, depth))
    };
    Value::Object((0..random.usize(..5)).map(|_| member(random)).collect())
}

fn random_value(random: &mut fastrand::Rng, depth: u32) -> Value {
    match random.u8(..if depth < 4 { 6 } else { 4 }) {
        0 => json!(random.i64(..)),
        1 => json!(random.f64()),
        2 => json!(random.choice([None, Some(true), Some(false)]).unwrap()),
        3 => json!(random.choice(["", "x", "\"},{\\", "\n\u{1}🚀"]).unwrap()),
        4 => (0..random.usize(..4)).map(|_| random_value(random, depth + 1)).collect(),
        _ => random_object(random, depth + 1),
    }
}

fn flatten(name: String, value: &Value, fields: &mut BTreeMap<String, String>) {
    match value {
        Value::Object(members) => members.iter().for_each(|(key, member)| {
            flatten(
                if name.is_empty() { key.clone() } else { format!("{name}.{key}") },
                member,
                fields,
            );
        }),
        Value::Array(elements) => (elements.iter().enumerate())
            .for_each(|(index, element)| flatten(format!("{name}[{index}]"), element, fields)),
        Value::String(text) => drop(fields.insert(name, text.clone())),
        other => drop(fields.insert(name, other.to_string())),
    }
}

#[test]
fn lines_of_ever_changing_shape_flatten_as_a_json_library_reads_them() {
    let mut random = fastrand::Rng::with_seed(1);
    let objects: Vec<Value> = (0..3_000).map(|_| random_object(&mut random, 0)).collect();
    let (events, _) = parse(objects.iter().map(Value::to_string).collect::<Vec<_>>().join("\n"));
    assert_eq!(events.len(), objects.len());
    for (event, object) in events.iter().zip(&objects) {
        let mut fields = BTreeMap::from([("#type".into(), "json".into())]);
        flatten(String::new(), object, &mut fields);
        assert_eq!(event.fields, fields, "{object}");
    }
}
