use kerf_query::Verdict::{Always, Maybe, Never};

use crate::harness::Logs;

#[track_caller]
fn check(lines: &[&str], cases: &[(&str, &[i64])]) {
    let logs = Logs::new(lines.iter().copied());
    for (query, expected) in cases {
        let mut found = logs.seconds(query);
        found.reverse();
        assert_eq!(found, *expected, "{query}");
    }
}

#[test]
fn free_text_is_a_case_sensitive_substring() {
    check(
        &["host=eupayments3.example.com 数据库连接超时", "#env=prod other"],
        &[
            ("payment", &[0]),
            ("u", &[0]),
            ("\"连接\"", &[0]),
            ("host=*pay*ts3*", &[0]),
            ("eu*example", &[0]),
            ("example*eu", &[]),
            ("Payment", &[]),
            ("prod", &[]),
            ("#env=prod", &[1]),
            ("*", &[0, 1]),
            ("", &[0, 1]),
            ("false", &[]),
        ],
    );
}

#[test]
fn regexes_fold_case_beyond_ascii() {
    check(
        &["ΩΜΕΓΑ", "ÜBER", "über", "\u{212A}elvin", "Kelvin ſign"],
        &[
            ("/ωμεγα/i", &[0]),
            ("/über/i", &[1, 2]),
            ("/kelvin/i", &[3, 4]),
            ("/[Kk]elvin/", &[4]),
            ("/KELVIN SIGN/i", &[4]),
            ("/(?i:k)ELVIN/", &[]),
        ],
    );
}

#[test]
fn anchors_bind_to_the_value_or_the_event() {
    check(
        &["e=prod", "e=preprod", "e=production", "first\nsecond {x} <b>"],
        &[
            ("e=/^(prod|preprod)$/", &[0, 1]),
            ("e=/prod/", &[0, 1, 2]),
            ("e!=/^prod/", &[1, 3]),
            ("/^e=pre/", &[1]),
            ("/^prod$/", &[0]),
            ("/pro(xy)?d/", &[0, 1, 2]),
            ("/^second/", &[]),
            ("/^second/m", &[3]),
            ("/first.second/", &[]),
            ("/first.second/d", &[3]),
            (r"/{x} \<b\>/F", &[3]),
            ("/(?<@a-b>pre)(?<@a-b>prod)/", &[1]),
            ("@rawstring=e*n", &[2]),
            ("@rawstring=\"e=prod\"", &[0]),
            ("e like rod", &[0, 1, 2]),
            ("e like \"pre*d\"", &[1]),
            ("e=pro*rod", &[]),
        ],
    );
}

#[test]
fn a_missing_field_passes_only_negations() {
    check(
        &["a=x", "a=y", "b=z", "a="],
        &[
            ("a!=x", &[1, 2, 3]),
            ("not a=x", &[1, 2, 3]),
            ("a=*", &[0, 1, 3]),
            ("a!=*", &[2]),
            ("a=\"\"", &[3]),
            ("a=x or b=z", &[0, 2]),
            ("a=* a=x OR b=z", &[0]),
            ("select([@timestamp, a]) | b=z", &[]),
            ("select([@timestamp, a]) | z", &[2]),
        ],
    );
}

#[test]
fn ordering_reads_numbers_and_equality_reads_text() {
    check(
        &["v=1.0", "v=1e3", "v=007", "v=7", "v=n/a", "v=9007199254740993", "v=9007199254740992"],
        &[
            ("v=1", &[]),
            ("v=7", &[3]),
            ("v>=7 v<=\"7\"", &[2, 3]),
            ("v>999 v<1e4", &[1]),
            ("v>-1.5 v<2", &[0]),
            ("not v>0", &[4]),
            ("v>9007199254740992", &[5]),
            ("@timestamp>=2000 @timestamp<4000", &[2, 3]),
            ("@timestamp=1000", &[1]),
            ("@id=3000000000_4", &[3]),
        ],
    );
}

#[test]
fn blocks_are_ruled_out_before_they_are_read() {
    let line = |i| {
        format!("n={i} part=p{} note=needle-{:016x}", i / 100, 0xabcdef0123456789u64 >> (i / 100))
    };
    let logs = Logs::new((0..500).map(line));
    let verdicts = |query| logs.pruning(query).into_iter().map(|(_, v)| v).collect::<Vec<_>>();
    assert_eq!(verdicts("n>=250"), [Never, Never, Maybe, Always, Always]);
    assert_eq!(verdicts("part!=p1 @timestamp<350000"), [Always, Never, Always, Maybe, Never]);
    assert_eq!(verdicts("other=* or part=/[04]/"), [Always, Never, Never, Never, Always]);
    for query in [
        "abcdef0123456789",
        "/ABCDEF0123456789/i",
        r"note=/\w+-abcdef0123456789$/",
        "note=needle-abcdef0123456789",
    ] {
        let passes: Vec<_> = logs.pruning(query).into_iter().map(|(passes, _)| passes).collect();
        // A bloom filter may let a block through by chance.
        assert!(passes[0] && passes.iter().filter(|&&passes| passes).count() <= 2, "{query}");
    }
}

#[test]
fn an_event_keeps_its_own_time_and_id() {
    let logs = Logs::new(["@timestamp=soon a=1"]);
    logs.check("a=1", "@timestamp=0 @id='0_1' @rawstring='@timestamp=soon a=1' a='1'");
    logs.check("select([a, b, @timestamp, a])", "a='1' @timestamp=0");
}
