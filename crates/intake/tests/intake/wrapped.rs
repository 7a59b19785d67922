//! Lines that hold another: syslog's, CRI's and Docker's.

use kerf_intake::{Choice, Format, Rules};
use serde_json::json;

use crate::{T, assert_fields, one, parse, parse_by, parse_within};

const TIME: &str = "2026-03-04T05:06:07Z";

fn docker(text: &str, stream: &str) -> String {
    format!(r#"{{"log":{},"stream":"{stream}","time":"{TIME}"}}"#, json!(text))
}

#[test]
fn syslog_as_it_is_sent() {
    let line = r#"<165>1 2026-03-04T05:06:07Z web1 app 12 - [meta@1 a="x" b="q\"\]"][o] up n=1 host=other"#;
    let priority = [("facility", "local4"), ("severity", "notice"), ("level", "NOTICE")];
    let own = [
        ("host", "web1"),
        ("app", "app"),
        ("pid", "12"),
        ("meta@1.a", "x"),
        ("meta@1.b", "q\"]"),
        ("n", "1"),
    ];
    assert_fields(
        line,
        "syslog",
        &[&priority[..], &own, &[("message", "up n=1 host=other")]].concat(),
    );
    assert_fields("<165>1 - - - - - -", "syslog", &[&priority[..], &[("message", "")]].concat());
    let old = "<165>Mar  4 05:06:07 web1 su: ERROR no";
    let own = [("host", "web1"), ("app", "su"), ("message", "ERROR no"), ("level", "ERROR")];
    assert_fields(old, "syslog", &[&priority[..2], &own].concat());
    assert_eq!([one(line).time, one(old).time], [T; 2]);
}

#[test]
fn syslog_as_it_is_filed() {
    let fields = [("host", "web1"), ("app", "sshd"), ("pid", "7"), ("message", "Accepted key")];
    assert_fields("Mar  4 05:06:07 web1 sshd[7]: Accepted key", "syslog", &fields);
    assert_fields("2026-03-04T06:06:07.000000+01:00 web1 sshd[7]: Accepted key", "syslog", &fields);
    assert_fields(
        r#"Mar  4 05:06:07 web1 sshd[7]: {"k":"v"}"#,
        "syslog",
        &[&fields[..3], &[("k", "v")]].concat(),
    );
    assert_fields("2026-03-04T05:06:07Z starting server: ok", "text", &[]);
    assert_fields("2026-03-04T05:06:07+00:00 Connection error: refused", "text", &[]);
    assert_fields(&format!(r#"{TIME} {{"k":"v"}}"#), "json", &[("k", "v")]);
    assert_fields("Mar 04 05:06:07.000 INFO main: ok", "text", &[("level", "INFO")]);
}

#[test]
fn the_inner_line_is_parsed_too() {
    let json = r#"{"a":{"b":"é"},"q":"say \"hi\"","n":1,"stream":"own"}"#;
    let inner = [("a.b", "é"), ("q", "say \"hi\""), ("n", "1"), ("stream", "stdout")];
    assert_fields(&format!("{TIME} stdout F {json}"), "cri", &inner);
    let line = docker(&format!("{json}\n"), "stdout").replace('é', r"\u00e9");
    assert_fields(&line, "docker", &[&inner[..], &[("time", TIME)]].concat());
    let text = [("log", "WARN\tslow ms=5"), ("level", "WARN"), ("ms", "5"), ("stream", "stderr")];
    assert_fields(&format!("{TIME} stderr F WARN\tslow ms=5"), "cri", &text);
    assert_fields(
        &docker("WARN\tslow ms=5\r\n", "stderr"),
        "docker",
        &[&text[..], &[("time", TIME)]].concat(),
    );
    assert_eq!(one(&line).time, T);
    assert_eq!(one(&docker("\nINFO 2026-03-04 05:06:07 x\n", "stdout")).time, T);
}

#[test]
fn pieces_join_by_stream_and_a_trace_stays_whole() {
    let pieces = [
        ("stdout", "ab", false),
        ("stderr", "oops", true),
        ("stdout", "cd", true),
        ("stderr", "ERROR x", true),
        ("stderr", "\tat a.B", true),
        ("stdout", "end", false),
    ];
    let cri = pieces.map(|(stream, text, is_last)| {
        format!("{TIME} {stream} {} {text}", if is_last { 'F' } else { 'P' })
    });
    let json = pieces.map(|(stream, text, is_last)| {
        docker(&format!("{text}{}", if is_last { "\n" } else { "" }), stream)
    });
    for lines in [cri, json] {
        let (events, _) = parse(lines.join("\n"));
        assert_eq!(
            events.iter().map(|event| &*event.fields["log"]).collect::<Vec<_>>(),
            ["oops", "abcd", "ERROR x", "end"]
        );
        assert_eq!(events[1].raw, lines[2].replace("cd", "abcd").as_bytes());
        assert_eq!(events[2].raw, lines[3..5].join("\n").as_bytes());
    }
}

#[test]
fn lines_whose_ends_a_shipper_has_removed_are_not_pieces() {
    assert_eq!(parse([docker("a", "stdout"), docker("b", "stdout")].join("\n")).0.len(), 2);
}

#[test]
fn pieces_past_the_limit_become_parts() {
    let (events, tally) = parse_within(format!("{TIME} stdout P 0123456789\n").repeat(5), 55);
    assert_eq!(events.iter().map(|event| &*event.fields["@part"]).collect::<String>(), "123");
    assert_eq!(
        (events.iter().map(|event| event.raw.len() - 30).sum::<usize>(), tally.split),
        (50, 1)
    );
}

#[test]
fn a_chosen_parser_leaves_other_lines_as_text() {
    let text = format!("{}\nup n=1", docker("a\n", "stdout"));
    let (events, tally) =
        parse_by(Rules { parser: Choice::Format(Format::Json), ..Rules::default() }, text, 1000);
    assert_eq!(
        [&events[0].fields["#type"], &events[0].fields["log"], &events[1].fields["#type"]],
        ["json", "a\n", "text"]
    );
    assert_eq!(tally.misfits, 1);
}
