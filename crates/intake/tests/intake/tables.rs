//! CSV and TSV.

use kerf_intake::{Choice, Format, Rules};

use crate::{T, parse, parse_by};

const CLEAN: &str = "time,level,ms,msg\n2026-03-04 05:06:07,INFO,1.5,hello there\n2026-03-04 05:06:08,ERROR,12,up\n";

/// Each event's time and fields, less its type.
fn events(text: &str) -> Vec<(i64, Vec<(String, String)>)> {
    let fields = |event: crate::Parsed| {
        event.fields.into_iter().filter(|(name, _)| name != "#type").collect()
    };
    parse(text).0.into_iter().map(|event| (event.time, fields(event))).collect()
}

#[test]
fn a_table_is_the_same_however_it_is_saved() {
    let clean = events(CLEAN);
    assert_eq!((clean.len(), clean[0].0, &*clean[1].1[0].1), (2, T, "ERROR"));
    let quoted: String =
        CLEAN.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\",\""))).collect();
    let forms = [
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " | "),
        CLEAN.replace(',', ", "),
        CLEAN.replace('\n', ",\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\n\n,,,\n  \n"),
        format!("\u{feff}sep=;\r\n{}", CLEAN.replace(',', ";")),
        format!("Weekly report\n\n{CLEAN}"),
        format!("Report,,,\nExported by,ann,,\n,,,\n{CLEAN}"),
        CLEAN.replace("there\n", "there\ntime,level,ms,msg\n"),
        quoted,
        format!("```csv\n{CLEAN}```\n"),
    ];
    forms.iter().for_each(|form| assert_eq!(events(form), clean, "{form}"));
    assert_eq!(parse(&forms[9]).1.title_lines, 2);
    assert_eq!(parse(format!("{CLEAN}Total,,13.5,")).1.totals, 1);
}

#[test]
fn quotes_hold_separators_line_ends_and_quotes() {
    let (events, tally) = parse("id,msg\n1,\"a,\n\"\"b\"\"\"\n2,c");
    assert_eq!(
        events.iter().map(|event| &*event.fields["msg"]).collect::<Vec<_>>(),
        ["a,\n\"b\"", "c"]
    );
    assert_eq!((&*events[0].fields["#type"], tally.ragged), ("csv", 0));
}

#[test]
fn a_bad_row_spoils_no_neighbour_and_is_counted() {
    let good = "7,x,y\n".repeat(20);
    let (events, tally) = parse(format!(
        "id,a,b\n{good}1,\"open,z\n2,\"q\",z\n3,x\n4,x,y,more\n{{\"id\":5,\"a\":1,\"b\":2}}\n6,\"1,5\",z"
    ));
    assert_eq!(events[20..].iter().map(|event| &*event.fields["id"]).collect::<String>(), "123456");
    assert_eq!((&*events[23].fields["column4"], tally.ragged, tally.comma_numbers), ("more", 3, 1));
}

#[test]
fn the_time_may_be_in_two_columns_or_have_any_name() {
    assert_eq!(events("Date;Time;n\n04.03.2026;05:06:07;1")[0].0, T);
    assert_eq!(
        events("Level,Date and Time,Event ID\nInformation,3/14/2026 5:06:07 AM,7036,Started")[0].0,
        T + 864_000_000_000_000
    );
    assert_eq!(events("n,Zeitpunkt\n1,2026-03-04T05:06:07Z")[0].0, T);
}

#[test]
fn a_log_with_commas_loses_no_line_to_a_header() {
    let logs = [
        "hello, world\ngood bye, all",
        "INFO,started,1\nWARN,stopped,2",
        "2026-03-04 05:06:07,up,1\n2026-03-04 05:06:08,down,2",
        "ann,login\nbob,logout",
        "a=1,b=2\na=2,b=3",
    ];
    logs.into_iter().for_each(|log| assert_eq!(parse(log).0.len(), 2, "{log}"));
    assert_eq!(parse("ts=1772600767 msg=boom\nid,name\n1,a").0.len(), 3);
    for log in
        ["id,a\n1,x\n2,y\n3,z\nid,a,b\n4,y,z", "ERROR disk full\nWARN retrying\nname,port\nweb,80"]
    {
        assert_eq!(parse(log).0.len(), log.lines().count());
    }
    let rules = Rules { parser: Choice::Format(Format::Csv), ..Rules::default() };
    assert_eq!(parse_by(rules, logs[3], 100).0[0].fields["ann"], "bob");
}

#[test]
fn a_slow_table_waits_for_its_first_row_and_not_for_a_quote() {
    let (mut reader, mut rows) =
        (kerf_intake::Reader::new(Rules::default(), None, 1000), Vec::new());
    let mut emit =
        |frame: &kerf_intake::Frame| rows.push(String::from_utf8_lossy(frame.raw).into_owned());
    for piece in ["id,name\n", "1,a\n", "2,\"b\n3,c\n"] {
        reader.push(piece.as_bytes(), &mut emit).and_then(|()| reader.pause(&mut emit)).unwrap();
    }
    assert_eq!(rows, ["1,a", "2,\"b", "3,c"]);
}
