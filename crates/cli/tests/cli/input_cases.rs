//! Ordinary inputs that are easy to get wrong, through ingest and then search.

use serde_json::json;

use crate::{Sandbox, T, gzip, numbered, zstd};

fn lines(key: &str, values: &[&str]) -> String {
    values.iter().map(|value| format!("{{\"{key}\":{value}}}\n")).collect()
}

fn times(sandbox: &Sandbox) -> Vec<i64> {
    let column = sandbox.column("select([@timestamp])", "@timestamp");
    column.iter().map(|time| time.as_i64().unwrap()).collect()
}

#[test]
fn the_unit_of_an_epoch_is_judged_per_value() {
    let values = [
        "1772600767",
        "1772600767123",
        "1772600767123456",
        "1772600767123456789",
        "1772600767.123",
        "\"1772600767123.000\"",
    ];
    assert_eq!(
        times(&Sandbox::with(lines("ts", &values))),
        [T + 123, T + 123, T + 123, T + 123, T + 123, T]
    );
}

#[test]
fn one_instant_in_six_spellings() {
    let sandbox = Sandbox::with(
        "2026-03-04 05:06:07,5 a\n2026-03-04T05:06:07.5000Z b\n2026-03-04T10:36:07.5+05:30 c\n\
         2026-03-04 14:06:07.5 +09 d\n2026-03-04 06:06:07.5 CET::@:e\n[2026-03-04 05:06:07,500] f",
    );
    assert_eq!(times(&sandbox), [T + 500; 6]);
    assert!(sandbox.ingest("2026-03-04 05:06:07 IST g").contains("ambiguous time zone"));
}

#[test]
fn hours_that_a_clock_change_repeats_or_skips() {
    let sandbox = Sandbox::with(
        "2026-10-25T02:30:00+02:00 a\n2026-10-25T02:30:00+01:00 b\n2026-03-29 02:30:00 c",
    );
    assert_eq!(times(&sandbox), [1_792_891_800_000, 1_792_888_200_000, 1_774_751_400_000]);
}

#[test]
fn times_out_of_range_take_the_time_of_arrival() {
    let values = [
        "\"1969-12-31T23:59:59Z\"",
        "\"0001-01-01T00:00:00Z\"",
        "\"9999-12-31T23:59:59Z\"",
        "\"soon\"",
    ];
    let sandbox = Sandbox::new();
    assert!(sandbox.ingest(lines("time", &values) + "{}").contains("4 events had no usable time"));
    let times = times(&sandbox);
    assert_eq!(times, [times[0], times[0], times[0], times[0], -1000]);
    assert_eq!((sandbox.count("time=soon"), sandbox.count("time=9999*")), (1, 1));
}

#[test]
fn a_shuffled_backfill_is_found_under_its_own_times() {
    let sandbox = Sandbox::with("2026-03-04 05:06:07 n=4");
    sandbox.ingest("2019-06-01 00:00:00 n=2\n2019-12-31 23:59:59 n=3\n2019-01-01 00:00:00 n=1");
    assert_eq!(sandbox.column("", "n"), ["4", "3", "2", "1"]);
    let year = ["--start", "2019-01-01", "--end", "2020-01-01", "-o", "csv"];
    assert_eq!(sandbox.search("select([n])", &year), "n\n3\n2\n1\n");
}

#[test]
fn numbers_keep_their_digits_and_their_spelling() {
    let sandbox = Sandbox::with(lines("id", &["9007199254740993", "9007199254740992"]));
    assert_eq!((sandbox.count("id=9007199254740993"), sandbox.rows("groupBy(id)").len()), (1, 2));

    sandbox.ingest(lines("v", &["1.0", "1e3", "0.072", "\"007\"", "7"]));
    let mut groups = sandbox.column("groupBy(v)", "v");
    groups.sort_by_key(ToString::to_string);
    assert_eq!(groups, ["0.072", "007", "1.0", "1e3", "7"]);
    assert_eq!(sandbox.column("v>999", "v"), ["1e3"]);
}

#[test]
fn of_two_values_for_one_name_the_last_wins() {
    let logs = "{\"msg\":\"a\",\"msg\":\"b\"}\n{\"a.b\":1,\"a\":{\"b\":2}}\n";
    let sandbox = Sandbox::with(logs);
    assert_eq!(sandbox.rows("select([msg,a.b])"), [json!({"a.b": "2"}), json!({"msg": "b"})]);
    assert_eq!(sandbox.run(&["export", "repo"]).text(), logs);
}

#[test]
fn no_event_fixes_the_type_of_a_field() {
    let sandbox = Sandbox::with(
        lines("app", &["\"web\"", r#"{"name":"db"}"#, "3"]) + r#"{"app.example.com/tier":"x"}"#,
    );
    assert_eq!(["app=web", "app.name=db", "*"].map(|filter| sandbox.count(filter)), [1, 1, 4]);
}

#[test]
fn nulls_empty_things_and_arrays() {
    let sandbox = Sandbox::with(r#"{"a":null,"b":"","":"e","c":[],"d":[{"k":1},["x"]]}"#);
    let expected = json!({"a": "null", "b": "", "d[0].k": "1", "d[1][0]": "x"});
    assert_eq!(sandbox.rows("select([a,b,d[0].k,d[1][0]])"), [expected]);
}

#[test]
fn free_text_covers_decoded_values() {
    let sandbox = Sandbox::with(lines(
        "m",
        &[r#""\u003cb\u003e caf\u00e9 \ud83d\ude80 a\/b""#, r#""cut \ud83d","n":1"#],
    ));
    assert_eq!(sandbox.count("\"<b> café 🚀 a/b\""), 1);
    assert_eq!(sandbox.column("n=1", "m"), ["cut \u{fffd}"]);
}

#[test]
fn a_banner_and_a_torn_line_spoil_no_neighbour() {
    let sandbox = Sandbox::with(
        "starting\n{\"n\":1,\"log\":\"{\\\"k\\\":\\\"v\\\"}\"}\n{\"n\":2,\"lo\n{\"n\":3}",
    );
    assert_eq!(["*", "n=3", "#type=text"].map(|filter| sandbox.count(filter)), [4, 1, 2]);
    assert_eq!(sandbox.count("parseJson(log) | k=v"), 1);
}

#[test]
fn keys_that_never_repeat() {
    let own_keys: String =
        (0..50_000).map(|n| format!("{{\"cart\":{{\"sku{n}\":1}}}}\n")).collect();
    let many_keys: Vec<String> = (0..5_000).map(|n| format!("\"k{n}\":{n}")).collect();
    let sandbox = Sandbox::with(format!("{own_keys}{{{}}}", many_keys.join(",")));
    assert_eq!(
        ["*", "cart.sku17=1", "k4999=4999"].map(|filter| sandbox.count(filter)),
        [50_001, 1, 1]
    );
}

#[test]
fn a_bom_crlf_and_no_final_newline() {
    let sandbox = Sandbox::with("\u{feff}{\"n\":1}\nst=ok\r\nst=ok");
    assert_eq!(sandbox.column("n=1", "@rawstring"), ["{\"n\":1}"]);
    assert_eq!(sandbox.rows("groupBy(st)"), [json!({"st": "ok", "_count": 2})]);
    assert_eq!(sandbox.count("/ok$/"), 2);
}

#[test]
fn bytes_that_are_not_utf8_and_a_hole_of_nuls() {
    let sandbox = Sandbox::new();
    assert!(sandbox.ingest(b"user=Ren\xe9 st=ok\nst=ok\n").contains("1 event held invalid UTF-8"));
    assert_eq!(sandbox.column("user=*", "user"), ["Ren\u{fffd}"]);
    assert!(
        sandbox.ingest("\0".repeat(20 << 20) + r#"{"st":"ok"}"#).contains("20971520 NUL bytes")
    );
    assert_eq!((sandbox.count("st=ok"), sandbox.count("*")), (3, 3));
}

#[test]
fn colour_codes_hide_neither_time_nor_level() {
    let line = "\x1b[2m2026-03-04T05:06:07Z\x1b[0m \x1b[31mERROR\x1b[0m disk";
    let rows = Sandbox::with(line).rows("ERROR | select([@timestamp, level, @rawstring])");
    assert_eq!(rows, [json!({"@timestamp": T, "level": "ERROR", "@rawstring": line})]);
}

#[test]
fn a_long_line_is_whole_up_to_the_limit_and_in_parts_past_it() {
    let sandbox = Sandbox::with(format!("a\n{}needle\nb", "x".repeat(5 << 20)));
    assert_eq!((sandbox.count("needle"), sandbox.count("*")), (1, 3));

    let line = "y".repeat(17 << 20);
    assert!(sandbox.ingest(&line).contains("1 event exceeded the limit"));
    assert!(sandbox.run(&["export", "repo", "@part=*"]).text().replace('\n', "") == line);
}

#[test]
fn a_stack_trace_stays_with_its_first_line() {
    let trace =
        "2026-03-04 05:06:07 ERROR boom\n\tat a.B.c(B.java:1)\nCaused by: x.Late\n\t... 3 more";
    let sandbox = Sandbox::with(format!("{trace}\n2026-03-04 05:06:08 INFO ok"));
    assert_eq!(sandbox.column("boom Late", "@rawstring"), [trace]);
    assert_eq!(sandbox.count("*"), 2);
}

#[test]
fn pairs_in_text() {
    let sandbox = Sandbox::with(r#"msg="said \"hi\" a=b" url=/p?x=1&y=2 user= dry n=3"#);
    let expected = json!({"msg": "said \"hi\" a=b", "url": "/p?x=1&y=2", "user": "", "n": "3"});
    assert_eq!(sandbox.rows("select([msg,url,user,n,a])"), [expected]);
}

#[test]
fn access_lines_without_a_proper_request() {
    let line = |request| {
        format!(r#"2001:db8::7 - - [04/Mar/2026:00:06:07 -0500] "{request}" 400 - "-" "x \"y\"""#)
    };
    let sandbox = Sandbox::with([line(""), line(r"\x16\x03\x01")].join("\n"));
    let expected = json!({"@timestamp": T, "client": "2001:db8::7"});
    assert_eq!(
        sandbox.rows("status=400 | select([@timestamp, client])"),
        [expected.clone(), expected]
    );
}

#[test]
fn substrings_match_inside_words_and_in_any_script() {
    let sandbox = Sandbox::with("host=eupayments3.example.com 数据库连接超时\nΩΜΕΓΑ\nÜBER\nüber");
    let filters = ["payment", "u", "\"连接\"", "host=*pay*ts3*", "Payment", "/ωμεγα/i", "/über/i"];
    assert_eq!(filters.map(|filter| sandbox.count(filter)), [1, 1, 1, 1, 0, 1, 2]);
}

#[test]
fn anchors_bind_to_the_value_or_the_event() {
    let sandbox = Sandbox::with("e=prod\ne=preprod\ne=production");
    let filters = ["e=/^(prod|preprod)$/", "e=/prod/", "/^e=pre/", "/pro(xy)?d/"];
    assert_eq!(filters.map(|filter| sandbox.count(filter)), [2, 3, 1, 3]);
}

#[test]
fn a_block_that_lacks_the_field_is_not_skipped() {
    let sandbox = Sandbox::with(r#"{"a":"x"}"#);
    sandbox.ingest(r#"{"a":"y"}"#);
    sandbox.ingest(r#"{"b":"z"}"#);
    assert_eq!(
        ["a!=x", "not a=x", "a=*", "a=x or b=z"].map(|filter| sandbox.count(filter)),
        [2; 4]
    );
}

#[test]
fn text_that_is_no_number_fails_the_test_and_not_the_query() {
    let sandbox = Sandbox::with(
        lines("ms", &["9", "\"10\"", "100", "\"n/a\""])
            + "ip=192.0.2.1\nip=192.0.2.10\nip=2001:db8::1",
    );
    assert_eq!((sandbox.count("ms>9"), sandbox.count("ip=192.0.2.1")), (2, 1));
    assert_eq!(sandbox.column("max(ms)", "_max"), [100]);
    assert_eq!(sandbox.count("cidr(ip, subnet=\"192.0.2.0/29\")"), 1);
}

#[test]
fn equal_lines_stay_apart_and_ties_come_in_reverse_arrival_order() {
    let numbered = (0..2_500).map(|n| format!("2026-03-04 05:06:07 n={n}"));
    let mut logs = vec!["2026-03-04 05:06:07 same".to_owned(); 2_500];
    logs.extend(numbered);
    let newest_first = Sandbox::with(logs.join("\n")).search("", &["-o", "raw"]);
    assert!(newest_first.lines().eq(logs.iter().rev()));
}

#[test]
fn a_range_includes_its_start_and_not_its_end() {
    let sandbox =
        Sandbox::with([-1, 0, 999, 1000].map(|millis| format!("ts={}\n", T + millis)).concat());
    let range = ["--start", "2026-03-04T05:06:07Z", "--end", "1772600768000", "-o", "raw"];
    assert_eq!(sandbox.search("", &range), "ts=1772600767999\nts=1772600767000\n");
}

#[test]
fn a_year_ends_between_two_syslog_lines() {
    let times = times(&Sandbox::with("Dec 31 23:59:58 web1 cron: a\nJan  1 00:00:03 web1 cron: b"));
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64;
    // In the last days of December, the first line is this year's and the second may not be next year's yet.
    let (gap, day) = (times[0] - times[1], 86_400_000);
    assert!(
        (gap == 5_000 || gap > 364 * day) && (now - 366 * day..now + 2 * day).contains(&times[0]),
        "{times:?}"
    );
}

#[test]
fn an_array_and_indented_objects() {
    for logs in [
        "[\n {\"n\":1,\n  \"s\":\"},{\"},\n {\"n\":2}\n]",
        "{\n  \"n\": 1,\n  \"s\": \"},{\"\n}\n{\n  \"n\": 2\n}\n",
    ] {
        assert_eq!(
            Sandbox::with(logs).rows("select([n, s])"),
            [json!({"n": "2"}), json!({"n": "1", "s": "},{"})]
        );
    }
}

#[test]
fn utf16_in_either_order() {
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        let sandbox = Sandbox::with(
            "\u{feff}{\"n\":1}\r\n{\"n\":2}".encode_utf16().flat_map(unit).collect::<Vec<_>>(),
        );
        assert_eq!(
            (sandbox.column("n=1", "@rawstring"), sandbox.count("*")),
            (vec![json!("{\"n\":1}")], 2)
        );
    }
}

#[test]
fn a_containers_pieces_are_joined() {
    let cri = ["stdout P ab", "stderr F oops", "stdout F cd", "stdout P end"]
        .map(|rest| format!("2026-03-04T05:06:07Z {rest}\n"));
    let sandbox = Sandbox::with(cri.concat());
    assert_eq!(
        (sandbox.count("abcd"), sandbox.column("", "log")),
        (1, vec![json!("end"), json!("abcd"), json!("oops")])
    );
    let docker = ["wx", "yz\\n"].map(|text| {
        format!(r#"{{"log":"{text}","stream":"stdout","time":"2026-03-04T05:06:07Z"}}"#)
    });
    sandbox.ingest(docker.join("\n"));
    assert_eq!((sandbox.count("wxyz"), sandbox.count("*")), (1, 4));
}

#[test]
fn a_csv_cell_of_two_lines() {
    assert_eq!(
        Sandbox::with("id,msg\n1,\"a,\n\"\"b\"\"\"\n2,c").column("", "msg"),
        ["c", "a,\n\"b\""]
    );
}

#[test]
fn archives_that_are_joined_cut_or_empty() {
    for pack in [gzip as fn(String) -> Vec<u8>, zstd] {
        assert_eq!(
            Sandbox::with([pack(numbered(0..2)), pack(numbered(2..4))].concat()).count("*"),
            4
        );

        let (sandbox, whole) = (Sandbox::new(), pack(numbered(0..50_000)));
        sandbox.write("a.gz", &whole[..whole.len() / 2]);
        sandbox.write("empty.gz", "");
        sandbox
            .run(&["ingest", "repo", "a.gz", "empty.gz"])
            .failure(1, &["a.gz: the archive is cut off after", "was stored"]);
        let count = sandbox.count("*") as i64;
        assert!(count > 15_000 && sandbox.run(&["export", "repo"]).text() == numbered(0..count));

        sandbox.write("a.gz", whole);
        sandbox.run(&["ingest", "repo", "a.gz"]).success();
        assert!(sandbox.run(&["export", "repo"]).text() == numbered(0..50_000));
    }
}
