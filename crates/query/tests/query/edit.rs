//! What a page asks of a query: its events, a click's filter, and where it matches.

use kerf_query::Marker;
use kerf_query::edit::{Draft, Origin, condition};

use crate::harness::Logs;

#[test]
fn a_condition_matches_only_its_value_whatever_that_holds() {
    let mut rng = fastrand::Rng::with_seed(1);
    let pieces = [
        "a", "*", "\"", "\\", "n", "/", "|", "\n", "\r", "\u{1b}", "é", "or", "?x", "$", "<", "(",
        "{", ".",
    ];
    for _ in 0..40 {
        let mut text =
            || (0..rng.usize(..4)).map(|_| pieces[rng.usize(..pieces.len())]).collect::<String>();
        let (field, values): (_, Vec<_>) =
            (format!("k{}", text()), (0..12).map(|_| text()).collect());
        let logs = Logs::new(values.iter().map(|value| format!("{field}={value}")));
        for (value, is_excluded) in values.iter().flat_map(|value| [(value, false), (value, true)])
        {
            let query = condition(&field, value, is_excluded);
            let expected =
                (0..12).rev().filter(|&at| (values[at as usize] == *value) != is_excluded);
            assert_eq!(logs.seconds(&query), expected.collect::<Vec<i64>>(), "{query}");
        }
    }
}

#[test]
fn a_filter_goes_on_the_events_unless_an_aggregate_makes_its_field() {
    for (query, field, events, narrowed) in [
        ("", "a", "*", "a=1"),
        ("x or y // note", "a", "x or y", "x or y | a=1 // note"),
        ("| top(a)", "a", "*", "| a=1 | top(a)"),
        ("x | top(b)", "a", "x", "x | a=1 | top(b)"),
        ("a := b | top(a)", "a", "a := b", "a := b | a=1 | top(a)"),
        ("x | top(a)", "_count", "x", "x | top(a) | _count=1"),
        ("top(a) | rename(a, as=b)", "b", "*", "top(a) | rename(a, as=b) | b=1"),
        ("x | select([b])", "a", "x", "x | a=1 | select([b])"),
        ("tail(5)", "a", "*", "a=1 | tail(5)"),
    ] {
        let draft = Draft::new(query).unwrap();
        assert_eq!(
            (draft.events(), &*draft.narrowed(field, "1", false, Origin::Text)),
            (events, narrowed)
        );
    }
    let reused = |origin| Draft::new("avg(a, as=a)").unwrap().narrowed("a", "1", true, origin);
    assert_eq!(
        [Origin::Events, Origin::Number].map(reused),
        ["a!=1 | avg(a, as=a)", "avg(a, as=a) | a!=1"]
    );
}

#[test]
fn marks_are_what_matched() {
    let logs = Logs::new(["😀 200 Disk full status=200 host=web-1 disk"]);
    let row = &logs.run("").unwrap().rows[0];
    let units: Vec<u16> = row.get("@rawstring").unwrap().to_string().encode_utf16().collect();
    let parameters = [("word".to_owned(), vec!["full".to_owned()])].into();
    for (query, expected) in [
        ("/disk/i", "Disk@7 disk@39"),
        ("status=200 not full", "200@24"),
        ("host=web* or status=2", "web-1@33"),
        ("host like eb | ?word", "full@12 eb@34"),
        ("\"Disk f\" \"k*ll\" * /x?/", "Disk full@7"),
    ] {
        let marks = Marker::new(query, &parameters).marks(row);
        let shown = |&[start, end]: &[usize; 2]| {
            format!("{}@{start}", String::from_utf16_lossy(&units[start..end]))
        };
        assert_eq!(marks.iter().map(shown).collect::<Vec<_>>().join(" "), expected, "{query}");
    }
}
