//! The output formats.

use crate::{Sandbox, numbered};

fn records(csv: &str) -> Vec<std::collections::HashMap<String, String>> {
    csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[test]
fn a_table_aligns_text_left_and_numbers_right() {
    let sandbox = Sandbox::with("city=東京都\n".repeat(10) + "city=Rome\n");
    assert_eq!(
        sandbox.search("top(city)", &[]),
        "city    _count\n東京都      10\nRome         1\n"
    );
}

#[test]
fn a_table_of_events_cannot_drive_the_terminal() {
    let sandbox =
        Sandbox::with("2026-03-04 05:06:07 \x1b]0;x\x07 \u{9b}2J\r\u{202e} m=\"a\\nb\"\n\tat b");
    assert_eq!(
        sandbox.search("", &[]),
        "2026-03-04T05:06:07.000Z  2026-03-04 05:06:07 \\u001b]0;x\\u0007 \\u009b2J\\r\\u202e m=\"a\\nb\"\n                          \tat b\n"
    );
    assert_eq!(sandbox.search("select([m])", &[]), "m\na\\nb\n");
}

#[test]
fn json_has_fields_as_text_and_computed_values_as_numbers() {
    let sandbox = Sandbox::with(numbered(1..2));
    let selected = sandbox.search("select([n, @timestamp])", &["-o", "json"]);
    assert_eq!(selected, "{\"n\":\"1\",\"@timestamp\":1772600768000}\n");
    assert_eq!(sandbox.search("sum(n)", &["-o", "json"]), "{\"_sum\":1}\n");
}

#[test]
fn csv_quotes_text_and_defuses_formulas() {
    let sandbox = Sandbox::with(
        r#"{"a":"=1+1","b":"-5","c":"x,\"y\"\nz","d":"-","e":"@SUM(A1)","f":"-2+3"}"#,
    );
    assert_eq!(
        sandbox.search("select([a,b,c,d,e,f,g])", &["-o", "csv"]),
        "a,b,c,d,e,f,g\n'=1+1,-5,\"x,\"\"y\"\"\nz\",-,'@SUM(A1),'-2+3,\n"
    );
    assert_eq!(sandbox.search("a=none | select([a,b])", &["-o", "csv"]), "a,b\n");
}

#[test]
fn csv_of_whole_events_has_a_column_for_a_field_that_comes_last() {
    let sandbox = Sandbox::with(numbered(0..40_000) + r#"{"ts":1900000000,"=late":"yes"}"#);
    let rows = records(&sandbox.run(&["export", "repo", "-o", "csv"]).success().text());
    assert_eq!(rows.len(), 40_001);
    assert_eq!(
        [&rows[0]["@timestamp"], &rows[0]["n"], &rows[0]["'=late"]],
        ["1772600767000", "0", ""]
    );
    assert_eq!([&rows[40_000]["n"], &rows[40_000]["'=late"]], ["", "yes"]);
}

#[test]
fn csv_keeps_fields_past_its_last_column() {
    let sandbox = Sandbox::with(format!(r#"{{"a":[{}7]}}"#, "7,".repeat(2_499)));
    let row = records(&sandbox.run(&["export", "repo", "-o", "csv"]).success().text()).remove(0);
    let others: serde_json::Map<_, _> = serde_json::from_str(&row["@other_fields"]).unwrap();
    let elements = row.keys().chain(others.keys()).filter(|name| name.starts_with("a["));
    assert_eq!((row.len(), elements.count()), (2_001, 2_500));
}
