//! Random queries over random events, against plain scans written here.

use std::collections::BTreeMap;

use fastrand::Rng;
use regex::RegexBuilder;

use crate::harness::{Logs, SECOND};

const WORDS: [&str; 10] = [
    "disk",
    "Disk",
    "full",
    "ÜBER",
    "über",
    "\u{212A}ilo",
    "kilo",
    "连接",
    "timeout-after-retry",
    "",
];
const FIELDS: [&str; 6] = ["word", "n", "id", "mixed", "#tag", "absent"];

fn pick<T: Copy>(random: &mut Rng, items: &[T]) -> T {
    items[random.usize(..items.len())]
}

/// `era` moves with time, so that blocks differ and pruning has something to do.
fn line(random: &mut Rng, era: usize) -> String {
    let number = era as i64 * 50 + random.i64(-20..40);
    let mixed =
        [format!("{number}.50"), format!("{number}e1"), format!("u{number:03}"), "n/a".into()];
    let mut words = vec![
        pick(random, &WORDS[era..]).to_owned(),
        format!("word={}{}", pick(random, &WORDS[..=2 * era]), pick(random, &WORDS[7..])),
        format!("n={number}"),
        format!("id={:016x}", random.u64(..)),
        format!("mixed={}", mixed[if era < 3 { era } else { random.usize(..4) }]),
        format!("#tag=t{}", random.usize(..=era)),
    ];
    words.retain(|word| !word.is_empty() && (era == 1 || random.u8(..5) > 0));
    words.join(" ")
}

fn lines(random: &mut Rng) -> Vec<String> {
    let count = pick(random, &[5, 60, 600, 3000]);
    (0..count).map(|at| line(random, at * 5 / count)).collect()
}

fn raw(line: &str) -> String {
    line.split(' ').filter(|word| !word.starts_with('#')).collect::<Vec<_>>().join(" ")
}

fn value(line: &str, field: &str) -> Option<String> {
    let found = line.split(' ').find_map(|word| word.strip_prefix(field)?.strip_prefix('='));
    if field == "@rawstring" { Some(raw(line)) } else { found.map(Into::into) }
}

fn piece(random: &mut Rng, text: &str) -> String {
    let skipped = random.usize(..=text.chars().count() / 2);
    text.chars().skip(skipped).take(random.usize(1..20)).collect()
}

fn regex_around(random: &mut Rng, text: &str) -> String {
    let mut pattern = String::from(pick(random, &["", "", "", "^", r"\b"]));
    let plainness = pick(random, &[8, 30, 1000]);
    for c in piece(random, text).chars() {
        let literal = regex::escape(&c.to_string()).replace('/', r"\/");
        pattern += &match random.u32(..plainness) {
            0 => ".".into(),
            1 => format!("{literal}?"),
            2 => format!("({literal}|xyz)"),
            3 => format!("(?i:{literal})"),
            4 => format!("(?:{literal})+"),
            5 => "(?:abc)*".to_owned() + &literal,
            _ => literal,
        };
    }
    pattern + pick(random, &["()", "()", "$", "|full", r"|\d{3}"])
}

/// A filter's text, and whether each line passes it.
fn filter(random: &mut Rng, lines: &[String], depth: u32) -> (String, Vec<bool>) {
    if depth > 0 && random.bool() {
        let [(a, left), (b, right)] = [(); 2].map(|()| filter(random, lines, depth - 1));
        let pairs = left.iter().zip(&right);
        return match random.u8(..3) {
            0 => (format!("({a} {b})"), pairs.map(|(l, r)| l & r).collect()),
            1 => (format!("({a} or {b})"), pairs.map(|(l, r)| l | r).collect()),
            _ => (format!("not {a}"), left.iter().map(|passes| !passes).collect()),
        };
    }
    let field = if random.u8(..8) == 0 { "@rawstring" } else { pick(random, &FIELDS) };
    let is_free = random.u8(..3) == 0;
    let model = &lines[random.usize(..lines.len())];
    let sample = if is_free { raw(model) } else { value(model, field).unwrap_or("none".into()) };
    let kind = random.u8(..if is_free { 3 } else { 4 });
    if kind == 3 {
        let bound = random.i32(-30..260);
        let passes = |line: &String| {
            let number = value(line, field).and_then(|text| text.parse::<f64>().ok());
            number.is_some_and(|number| number.is_finite() && number >= bound.into())
        };
        return (format!("{field}>={bound}"), lines.iter().map(passes).collect());
    }
    let (written, regex) = if kind == 2 {
        let (pattern, flags) = (regex_around(random, &sample), pick(random, &["", "i"]));
        (
            format!("/{pattern}/{flags}"),
            RegexBuilder::new(&pattern).case_insensitive(flags == "i").build(),
        )
    } else {
        let text = match (kind, random.u8(..3)) {
            (0, _) if is_free => piece(random, &sample),
            (0, _) => sample,
            (_, 0) => format!("*{}*", piece(random, &sample)),
            (_, 1) => format!("{}*", piece(random, &sample)),
            _ => format!("*{}*{}", piece(random, &sample), piece(random, &sample)),
        };
        let pattern = regex::escape(&text).replace(r"\*", ".*");
        (
            format!("\"{text}\""),
            regex::Regex::new(&if is_free { pattern } else { format!("^{pattern}$") }),
        )
    };
    let regex = regex.unwrap();
    let fields = if is_free { vec!["@rawstring", "word", "n", "id", "mixed"] } else { vec![field] };
    let passes =
        |line: &String| fields.iter().filter_map(|f| value(line, f)).any(|v| regex.is_match(&v));
    let written = if is_free { written } else { format!("{field}={written}") };
    (written, lines.iter().map(passes).collect())
}

/// The harness also runs each filter with probes and verdicts, so neither may exclude a match.
#[test]
fn filters_give_the_rows_of_a_plain_scan() {
    for seed in 0..24 {
        let random = &mut Rng::with_seed(seed);
        let lines = lines(random);
        let logs = Logs::new(&lines);
        for _ in 0..40 {
            let (query, passes) = filter(random, &lines, 3);
            let expected: Vec<_> =
                (0..lines.len() as i64).rev().filter(|&at| passes[at as usize]).collect();
            assert_eq!(logs.seconds(&query), expected, "seed {seed}: {query}");
        }
    }
}

#[test]
fn groups_and_buckets_hold_the_events_of_a_plain_scan() {
    for seed in 0..24 {
        let random = &mut Rng::with_seed(seed);
        let lines = lines(random);
        let logs = Logs::timed((0..).map(|at| at * SECOND).zip(&lines));
        for _ in 0..10 {
            let (query, passes) = filter(random, &lines, 0);
            let (query, passes) =
                if random.bool() { (query, passes) } else { ("*".into(), vec![true; lines.len()]) };
            let mut fields = FIELDS;
            random.shuffle(&mut fields);
            let [a, b, ..] = fields;
            let function = pick(random, &["count()", "[count(), sum(n)]"]);
            let (step, keys) = match random.u8(..5) {
                0 => (format!("groupBy({a}, function={function})"), vec![a]),
                1 => (format!("groupBy([{a}, {b}], function={function})"), vec![a, b]),
                2 => (
                    format!(
                        "{a}=* {b}=* | groupBy({a}, function=groupBy({b}, function={function}))"
                    ),
                    vec![a, b],
                ),
                3 => (format!("timeChart(span=5m, function={function})"), vec!["_bucket"]),
                _ => ("timeChart(#tag, span=5m)".into(), vec!["_bucket", "#tag"]),
            };
            let needs_all = step.contains("=*") || step.contains("timeChart");

            let mut expected = BTreeMap::<_, (i64, i64)>::new();
            for (at, line) in lines.iter().enumerate().filter(|(at, _)| passes[*at]) {
                let line = format!("{line} _bucket={}", at / 300 * 300_000);
                let key: Vec<_> = keys.iter().map(|key| value(&line, key)).collect();
                if key.iter().flatten().count() >= if needs_all { keys.len() } else { 1 } {
                    let n = value(&line, "n").filter(|_| step.contains("sum"));
                    let (count, sum) = expected.entry(key).or_default();
                    (*count, *sum) = (*count + 1, *sum + n.map_or(0, |n| n.parse().unwrap()));
                }
            }
            let query = format!("{query} | {step} | _count>0");
            let rows = logs.run(&query).unwrap().rows;
            let entry = |row: &kerf_query::Row| {
                let number = |name| row.get(name).map_or(0, |n| n.to_string().parse().unwrap());
                let key = keys.iter().map(|key| row.get(key).map(ToString::to_string)).collect();
                (key, (number("_count"), number("_sum")))
            };
            let mut found: Vec<(Vec<_>, (i64, i64))> = rows.iter().map(entry).collect();
            found.sort();
            assert_eq!(found, Vec::from_iter(expected), "seed {seed}: {query}");
        }
    }
}
