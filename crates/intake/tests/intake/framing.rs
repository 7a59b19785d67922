//! Where events begin and end.

use kerf_intake::{Framer, NotText};

use crate::{T, parse, parse_within};

const FIRST: &str = "2026-03-04 05:06:07 ERROR boom";

fn frame<'a>(
    pieces: impl IntoIterator<Item = &'a [u8]>,
    limit: usize,
) -> Result<Vec<Vec<u8>>, NotText> {
    let (mut framer, mut events) = (Framer::new(limit), Vec::new());
    for piece in pieces {
        framer.push(piece, |frame| events.push(frame.raw.to_vec()))?;
    }
    framer.finish(|frame| events.push(frame.raw.to_vec()))?;
    Ok(events)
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
    ];
    let mut input = b"start\n".to_vec();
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
    assert_events("\u{feff}a\r\n\n\r\nb\r\r\n \nc", &["a", "b\r", " ", "c"]);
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
    let mut framer = Framer::new(1 << 20);
    for written in 1..=100 {
        framer.push(&[0; 1000], |_| panic!("a hole is no event")).unwrap();
        assert_eq!(framer.settled_bytes(), written * 1000);
    }
    framer.push(b"ok", |_| {}).unwrap();
    let mut events = Vec::new();
    assert_eq!(framer.finish(|frame| events.push(frame.raw.to_vec())), Ok(100_000));
    assert_eq!(events, [b"ok"]);
}

#[test]
fn archives_and_utf16_are_refused_with_a_remedy() {
    let inputs: [(&[u8], &str); 6] = [
        (b"\x1f\x8b\x08\0", "gzip -dc"),
        (b"\x28\xb5\x2f\xfd\x04", "zstd -dc"),
        (b"BZh91AY&SY", "bzip2 -dc"),
        (b"\xff\xfe{\0}\0", "iconv -f UTF-16 "),
        (b"\xfe\xff\0{\0}", "iconv -f UTF-16 "),
        (b"h\0e\0l\0l\0o\0\n\0", "iconv -f UTF-16LE"),
    ];
    for (input, remedy) in inputs {
        assert!(frame(input.chunks(1), 100).unwrap_err().to_string().contains(remedy));
    }
    assert_eq!(parse(b"\xff\xfe stray bytes").1.not_utf8, 1);
}

#[test]
fn any_input_keeps_its_bytes_however_it_is_written() {
    let without_line_ends = |bytes: &[u8]| -> Vec<u8> {
        bytes.iter().copied().filter(|byte| !b"\r\n".contains(byte)).collect()
    };
    for seed in 0..1500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (input, limit) = (jumble(&mut random), random.usize(4..300));
        let events = frame(input.chunks(random.usize(1..40)), limit).unwrap();
        assert!(events.iter().all(|raw| (1..=limit).contains(&raw.len())), "seed {seed}");
        assert_eq!(without_line_ends(&events.concat()), without_line_ends(&input), "seed {seed}");

        let stored: Vec<_> = parse_within(&input, limit).0.into_iter().map(|it| it.raw).collect();
        assert_eq!(stored, events, "seed {seed}");
    }
}

#[test]
fn a_stream_cut_where_it_has_settled_gives_the_same_events() {
    for seed in 0..1500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (input, limit) = (jumble(&mut random), random.usize(40..300));
        let mut framer = Framer::new(limit);
        framer.push(&input[..random.usize(..=input.len())], |_| {}).unwrap();
        if !framer.is_splitting() {
            let (front, back) = input.split_at(framer.settled_bytes() as usize);
            let halves = [frame([front], limit).unwrap(), frame([back], limit).unwrap()];
            assert_eq!(halves.concat(), frame([&input[..]], limit).unwrap(), "seed {seed}");
        }
    }
}
