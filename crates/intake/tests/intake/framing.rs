//! Where events begin and end.

use kerf_intake::{NotText, Reader, Rules};

use crate::{T, parse_within};

const FIRST: &str = "2026-03-04 05:06:07 ERROR boom";
const START: &[u8] = b"start\n";

fn frame<'a>(
    pieces: impl IntoIterator<Item = &'a [u8]>,
    limit: usize,
) -> Result<Vec<Vec<u8>>, NotText> {
    let (mut framer, mut events) = (Reader::new(Rules::default(), None, limit), Vec::new());
    for piece in pieces {
        framer.push(piece, |frame| events.push(frame.raw.to_vec()))?;
    }
    framer.finish(|frame| events.push(frame.raw.to_vec()))?;
    Ok(events)
}

/// Frames each piece as it comes, and not once a whole survey has.
fn frame_live(input: &[u8], piece_bytes: usize, limit: usize) -> Vec<Vec<u8>> {
    let (mut reader, mut events) = (Reader::new(Rules::default(), None, limit), Vec::new());
    let mut emit = |frame: &kerf_intake::Frame| events.push(frame.raw.to_vec());
    reader.push(START, &mut emit).and_then(|()| reader.hurry(&mut emit)).unwrap();
    input[START.len()..]
        .chunks(piece_bytes)
        .for_each(|piece| reader.push(piece, &mut emit).unwrap());
    reader.finish(emit).unwrap();
    events
}

#[track_caller]
fn assert_events(input: &str, expected: &[&str]) {
    let events = frame([input.as_bytes()], 1 << 20).unwrap();
    assert_eq!(events.iter().map(|raw| str::from_utf8(raw).unwrap()).collect::<Vec<_>>(), expected);
}

/// Fragments of every format, stray bytes and line ends, in any order.
fn jumble(random: &mut fastrand::Rng) -> Vec<u8> {
    let fragments = [
        FIRST,
        "\n",
        "\n",
        "\n",
        "\r\n",
        "\r",
        "\tat a.B",
        " ",
        "{\"a\":[1,{\"b\":\"c\"}]}",
        "{\"a\":",
        "\"",
        "\\",
        "é🚀",
        " k=v",
        "=",
        "[",
        "]",
        "\x1b[2m",
        "1772600767 ",
        "+05",
        " ts=1772600767",
        "'",
        ",",
        "::1 - - [04/Mar/2026:00:06:07 -0500] \"GET / HTTP/1.1\" 200 5",
        " \"-\"",
        " level=",
        "INFO",
        "[{\"",
        "}",
        "<13>1 - h a - - [i k=\"",
        "Mar  4 05:06:07 h a[1]: ",
        "03/04/26 5:06 PM",
    ];
    let mut input = START.to_vec();
    for _ in 0..random.usize(..200) {
        let fragment = random.choice(fragments).unwrap().as_bytes();
        match random.u8(..10) {
            0 => input.push(random.u8(..)),
            1 => input.extend(&fragment[..random.usize(..fragment.len())]),
            _ => input.extend(fragment),
        }
    }
    input
}

#[test]
fn line_ends_blank_lines_and_the_bom_are_no_part_of_an_event() {
    assert_events("\u{feff}a\r\n\n\r\nb\r\r\n \nc", &["a", "b\r", "c"]);
    assert_events("a\rb\r\rc", &["a", "b", "c"]);
    assert_events("a\n\u{feff}b", &["a", "b"]);
    assert_events("", &[]);
    assert_events("\u{feff}", &[]);
}

#[test]
fn lines_without_a_time_continue_a_timestamped_one() {
    let trace = format!("{FIRST}\r\n\tat a.B\n\nCaused by: x\n{{\n  \"pretty\": 1\n}}");
    assert_events(
        &format!("banner\nmore\n{trace}\n\n{FIRST}\nlast"),
        &["banner", "more", &trace, &format!("{FIRST}\nlast")],
    );
}

#[test]
fn a_line_of_another_format_ends_a_text_event() {
    let access = r#"::1 - - [04/Mar/2026:00:06:07 -0500] "GET / HTTP/1.1" 200 5"#;
    for other in [r#"{"n":1}"#, access, "level=info ts=2026-03-04T05:06:07Z"] {
        assert_events(&format!("{FIRST}\n{other}\nalone"), &[FIRST, other, "alone"]);
    }
}

#[test]
fn a_long_line_is_split_between_characters_into_numbered_parts() {
    let line = format!("{FIRST} {}", "é".repeat(60));
    let (events, tally) = parse_within(format!("before\n{line}\n{{\"n\":1}}"), 64);
    let parts: Vec<_> = events.iter().map(|event| event.fields.get("@part").cloned()).collect();
    assert_eq!(parts, [None, Some("1".into()), Some("2".into()), Some("3".into()), None]);
    let texts = events[1..4].iter().map(|part| str::from_utf8(&part.raw).unwrap());
    assert_eq!(texts.collect::<String>(), line);
    assert!(events[1..4].iter().all(|part| part.time == T));
    assert_eq!((tally.events, tally.split), (5, 1));
}

#[test]
fn a_line_of_exactly_the_limit_is_whole() {
    let (events, tally) = parse_within(format!("{0}\r\n{0}", "x".repeat(64)), 64);
    assert_eq!((events.len(), tally.split), (2, 0));
}

#[test]
fn a_long_trace_is_split_between_lines() {
    let trace = format!("{FIRST}{}", "\n\tat some.Class.method".repeat(10));
    let (events, tally) = parse_within(&trace, 100);
    let texts: Vec<_> = events.iter().map(|part| str::from_utf8(&part.raw).unwrap()).collect();
    assert_eq!((texts.join("\n"), texts.len(), tally.split), (trace, 3, 1));
}

#[test]
fn a_hole_of_nuls_is_skipped_as_it_comes() {
    let mut reader = Reader::new(Rules::default(), None, 1 << 20);
    reader.push(b"a\n", |_| {}).unwrap();
    reader.hurry(|_| {}).unwrap();
    for written in 1..=100 {
        reader.push(&[0; 1000], |frame| assert_eq!(frame.raw, b"a")).unwrap();
        assert_eq!(reader.settled_bytes(), Some(2 + written * 1000));
    }
    reader.push(b"ok", |_| {}).unwrap();
    let mut events = Vec::new();
    assert_eq!(reader.finish(|frame| events.push(frame.raw.to_vec())).unwrap().hole_bytes, 100_000);
    assert_eq!(events, [b"ok"]);
}

#[test]
fn what_would_be_garbage_is_refused_with_a_remedy() {
    let inputs: [(&[u8], &str); 3] = [
        (b"BZh91AY&SY", "bzip2 -dc"),
        (b"PK\x03\x04", "unzip"),
        (b"h\0e\0l\0l\0o\0\n\0", "iconv -f UTF-16LE"),
    ];
    for (input, remedy) in inputs {
        assert!(frame(input.chunks(1), 100).unwrap_err().to_string().contains(remedy));
    }
}

#[test]
fn a_trace_stays_with_a_line_that_has_no_time() {
    let java = "ERROR failed\njava.io.IOException: x\n\tat a.B\nCaused by: y.Late\n\t... 3 more";
    let python = "Traceback (most recent call last):\n  File \"a.py\"\n    f()\nKeyError: 1\n\n\
                  During handling of the above exception, another exception occurred:\n\n\
                  Traceback (most recent call last):\n  File \"a.py\"\nSystemExit";
    let go =
        "panic: boom\n\ngoroutine 1 [running]:\nmain.(*T).f(0x1)\n\t/a.go:5 +0x1d\nexit status 2";
    let rust = "thread 'main' panicked at a.rs:2:5:\nboom\nnote: run with `RUST_BACKTRACE=1`";
    let events = [
        go,
        rust,
        "{}",
        "\tat a.B\n\tat a.C",
        java,
        "{\"n\":1}",
        python,
        python,
        "TypeError: a",
        "TypeError: b",
        "up",
        " INFO up",
    ];
    assert_events(&events.join("\n"), &events);
}

#[test]
fn a_time_after_a_level_or_a_source_starts_an_event() {
    let events = [
        "INFO 2026-03-04 05:06:07 a\nexpires 2030-01-01 00:00:00",
        "web | 2026-03-04T05:06:07Z b",
        "db  | ERROR oom",
        "h2 2026-03-04T05:06:07Z c",
        "https 2026-03-04T05:06:07Z d",
    ];
    assert_events(&events.join("\n"), &events);
}

#[test]
fn json_values_need_not_be_lines() {
    let (first, second) = ("{\"n\":1,\n  \"s\":\"},{\\\"\"}", "{\n  \"n\": [\n    {}\n  ]\n}");
    assert_events(&format!("[\n {first},\n {second}\n]\n"), &[first, second]);
    assert_events(&format!("{first}\r\n{second}\nlast"), &[first, second, "last"]);
    assert_events(
        "[{\"a\":1}, 5, \"x,\" ,{}]\n[{\"b\":1}]",
        &["{\"a\":1}", "5", "\"x,\"", "{}", "{\"b\":1}"],
    );
    assert_events("{\"a\":1}{\"a\":2} {}\n{},\n", &["{\"a\":1}", "{\"a\":2}", "{}", "{}"]);
    assert_events("[ ]\n", &[]);
}

#[test]
fn a_torn_value_spoils_no_neighbour() {
    let events = [
        "{\"n\":1,",
        "{\"n\":2}",
        "{\"n\":\"to",
        "{\n  \"n\": 3,",
        "text",
        "{main} up",
        "[1,2]",
        "{\"a\":",
    ];
    assert_events(&events.join("\n"), &events);
}

#[test]
fn a_long_element_of_an_array_is_split_and_its_neighbours_are_whole() {
    let long = format!("{{\"s\":\"{}\"}}", "é".repeat(100));
    let (events, tally) = parse_within(format!("[{{\"n\":1}},{long},{{\"n\":2}}]"), 64);
    assert_eq!((&*events[0].fields["n"], &*events[5].fields["n"], tally.split), ("1", "2", 1));
    assert_eq!(
        events[1..5].iter().map(|part| str::from_utf8(&part.raw).unwrap()).collect::<String>(),
        long
    );
}

#[test]
fn any_input_keeps_its_bytes_however_it_is_written() {
    // Whitespace and an array's marks may lie between events.
    let without_line_ends = |bytes: &[u8]| -> Vec<u8> {
        bytes
            .iter()
            .copied()
            .filter(|byte| !byte.is_ascii_whitespace() && !b"[],".contains(byte))
            .collect()
    };
    for seed in 0..1500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (input, limit) = (jumble(&mut random), random.usize(4..300));
        let events = frame_live(&input, random.usize(1..40), limit);
        assert!(events.iter().all(|raw| (1..=limit).contains(&raw.len())), "seed {seed}");
        assert_eq!(without_line_ends(&events.concat()), without_line_ends(&input), "seed {seed}");

        let stored: Vec<_> = parse_within(&input, limit).0.into_iter().map(|it| it.raw).collect();
        assert_eq!(stored, events, "seed {seed}");
    }
}

#[test]
fn a_stream_resumed_where_it_has_settled_gives_the_rest_of_its_events() {
    for seed in 0..1500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (input, limit) = (jumble(&mut random), random.usize(40..300));
        let (reader, mut events) = (|| Reader::new(Rules::default(), None, limit), Vec::new());
        let mut emit = |frame: &kerf_intake::Frame| events.push(frame.raw.to_vec());
        let mut first = reader();
        first.push(&input[..random.usize(START.len()..=input.len())], &mut emit).unwrap();
        first.hurry(&mut emit).unwrap();
        if let Some(settled) = first.settled_bytes() {
            let mut second = reader().skipping(settled);
            second.push(&input, &mut emit).and_then(|()| second.finish(emit)).unwrap();
            let bytes = |events: Vec<Vec<u8>>| {
                events.concat().into_iter().filter(u8::is_ascii_alphanumeric).collect::<Vec<_>>()
            };
            assert_eq!(bytes(events), bytes(frame([&input[..]], limit).unwrap()), "seed {seed}");
        }
    }
}
