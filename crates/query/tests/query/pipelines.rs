//! Random pipelines, against a model that works on one row at a time.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::harness::{Logs, SECOND};

type Event = BTreeMap<String, String>;
/// A step's text, and what it makes of one event.
type Step = (String, Box<dyn Fn(Event) -> Vec<Event>>);

const FIELDS: [&str; 7] = ["n", "m", "w", "list", "x", "y", "absent"];
const VALUES: [&str; 8] = ["0", "1", "2", "ab", "Ab", "b-1", "2.5", "c"];
const TABLE: &str = "key,y\n1,one\nab,first\nab,second\n";

fn pick(random: &mut Rng, items: &[&'static str]) -> &'static str {
    items[random.usize(..items.len())]
}

fn line(random: &mut Rng, era: usize) -> String {
    let mut words = vec![
        format!("n={}", random.i64(-2..3 + 40 * (era as i64 % 2))),
        format!("m={}", pick(random, &VALUES[..3 + era])),
        format!("w={}", pick(random, &VALUES[era..])),
        format!("list={}-{}", pick(random, &VALUES), pick(random, &VALUES)),
    ];
    words.retain(|_| era == 1 || random.u8(..5) > 0);
    words.join(" ") + " end"
}

fn number(event: &Event, field: &str) -> Option<f64> {
    event.get(field)?.parse().ok()
}

fn filter(text: String, passes: impl Fn(&Event) -> bool + 'static) -> Step {
    (text, Box::new(move |event| Vec::from_iter(passes(&event).then_some(event))))
}

fn setting(
    target: &'static str,
    text: String,
    value: impl Fn(&Event) -> Option<String> + 'static,
) -> Step {
    let set = move |mut event: Event| {
        event.extend(value(&event).map(|value| (target.into(), value)));
        vec![event]
    };
    (format!("{target} := {text}"), Box::new(set))
}

fn copies(event: Event, target: &str, values: Vec<String>) -> Vec<Event> {
    values
        .into_iter()
        .map(|value| event.clone().into_iter().chain([(target.into(), value)]).collect())
        .collect()
}

fn pipe(random: &mut Rng, depth: u32) -> Step {
    let (texts, steps): (Vec<_>, Vec<_>) =
        (0..random.usize(1..4)).map(|_| step(random, depth)).unzip();
    let apply = move |event| {
        steps.iter().fold(vec![event], |events, step| events.into_iter().flat_map(step).collect())
    };
    (texts.join(" | "), Box::new(apply))
}

fn step(random: &mut Rng, depth: u32) -> Step {
    let [a, b] = [(); 2].map(|()| pick(random, &FIELDS));
    let (target, value) = (pick(random, &["x", "y", "x", "y", "m"]), pick(random, &VALUES));
    let text = move |event: &Event, field: &str| event.get(field).cloned();
    match random.u8(..if depth > 0 { 21 } else { 17 }) {
        0 => {
            filter(format!("{a}!=\"{value}\""), move |e| text(e, a).is_none_or(|own| own != value))
        }
        1 => filter(format!("{a}>0 or {b}=*b*"), move |e| {
            number(e, a) > Some(0.0) || text(e, b).is_some_and(|t| t.contains('b'))
        }),
        2 => filter(format!("!in({a}, values=[\"{value}\", \"a*\"], ignoreCase=true)"), move |e| {
            text(e, a).is_none_or(|t| !t.eq_ignore_ascii_case(value) && !t.starts_with(['a', 'A']))
        }),
        3 => filter(format!("test({a} >= {b})"), move |e| {
            number(e, a).zip(number(e, b)).is_some_and(|(a, b)| a >= b)
        }),
        4 => setting(target, format!("{a} * 2 - {b}"), move |e| {
            Some((number(e, a)? * 2.0 - number(e, b)? + 0.0).to_string())
        }),
        5 => setting(target, format!("{a} / 4"), move |e| {
            Some((number(e, a)? / 4.0 + 0.0).to_string())
        }),
        6 => setting(target, format!("\"{value}\""), move |_| Some(value.into())),
        7 => setting(target, format!("upper({a})"), move |e| Some(text(e, a)?.to_uppercase())),
        8 => setting(target, format!("if({a} > 1, then={b}, else=length({a}))"), move |e| {
            if number(e, a) > Some(1.0) { text(e, b) } else { Some(text(e, a)?.len().to_string()) }
        }),
        9 => setting(target, format!("coalesce([{a}, {b}])"), move |e| text(e, a).or(text(e, b))),
        10 => setting(target, format!("format(\"%s:%s\", field=[{a}, {b}])"), move |e| {
            Some([a, b].map(|field| text(e, field).unwrap_or("null".into())).join(":"))
        }),
        11 => (
            format!("drop({a})"),
            Box::new(move |e| vec![e.into_iter().filter(|(name, _)| name != a).collect()]),
        ),
        12 => {
            let rename = move |mut event: Event| {
                let value = event.remove(a);
                event.extend(value.map(|value| (target.into(), value)));
                vec![event]
            };
            (format!("rename({a}, as={target})"), Box::new(rename))
        }
        13 => {
            let digits = move |e: Event| {
                let digits = text(&e, a)
                    .unwrap_or_default()
                    .matches(['0', '1', '2'])
                    .take(2)
                    .map(Into::into)
                    .collect();
                copies(e, target, digits)
            };
            (
                format!("regex(\"(?<{target}>[012])\", field={a}, repeat=true, limit=2)"),
                Box::new(digits),
            )
        }
        14 => {
            let look_up = move |e: Event| match text(&e, a).as_deref() {
                Some("1") => copies(e, "y", vec!["one".into()]),
                Some("ab") => copies(e, "y", vec!["second".into(), "first".into()]),
                _ => vec![e],
            };
            (
                format!("match(table, field={a}, column=key, nrows=2, strict=false, include=y)"),
                Box::new(look_up),
            )
        }
        15 => {
            let kept =
                move |(name, _): &(String, String)| ["@timestamp", a, b, "n"].contains(&&**name);
            (
                format!("select([@timestamp, {a}, {b}, n])"),
                Box::new(move |e| vec![e.into_iter().filter(kept).collect()]),
            )
        }
        16 => {
            let extract = move |e: Event| {
                let head = text(&e, a)
                    .and_then(|t| Some(t.split_once('-')?.0.to_owned()))
                    .filter(|t| !t.is_empty());
                copies(e, target, Vec::from_iter(head))
            };
            (format!("{a}=/^(?<{target}>[^-]+)-/"), Box::new(extract))
        }
        17 | 18 => {
            let [(first, one), (second, other)] = [(); 2].map(|()| pipe(random, depth - 1));
            let keeps_rest = random.bool();
            let apply = move |e: Event| {
                let outcomes =
                    [one(e.clone()), other(e.clone()), Vec::from_iter(keeps_rest.then_some(e))];
                outcomes.into_iter().find(|events| !events.is_empty()).unwrap_or_default()
            };
            (
                format!("case {{ {first}; {second}{} }}", if keeps_rest { "; *" } else { "" }),
                Box::new(apply),
            )
        }
        _ => {
            let [(first, one), (second, other)] = [(); 2].map(|()| pipe(random, depth - 1));
            let apply = move |e: Event| {
                if text(&e, a).is_some_and(|own| own == value) { one(e) } else { other(e) }
            };
            (format!("{a} match {{ \"{value}\" => {first}; * => {second} }}"), Box::new(apply))
        }
    }
}

fn row(cells: &[(&str, Option<String>)]) -> Event {
    cells.iter().filter_map(|(name, value)| Some((name.to_string(), value.clone()?))).collect()
}

/// A last step, and its rows for `events`, which are oldest first.
fn ending(random: &mut Rng, events: Vec<Event>) -> (String, Vec<Event>) {
    let [key, other] = [(); 2].map(|()| pick(random, &FIELDS[..6]));
    let shown = |events: &[Event]| {
        events.iter().map(|e| row(&FIELDS.map(|f| (f, e.get(f).cloned())))).collect()
    };
    let select = format!("select([{}])", FIELDS.join(", "));
    let time = |event: &Event| number(event, "@timestamp").unwrap() as i64;
    let grouped = |function: String, value: &dyn Fn(&[&Event]) -> Option<String>| {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        events
            .iter()
            .filter(|e| e.contains_key(key))
            .for_each(|e| groups.entry(&e[key]).or_default().push(e));
        let rows = groups
            .iter()
            .map(|(name, group)| row(&[(key, Some(name.to_string())), ("v", value(group))]));
        (format!("groupBy({key}, function={function})"), rows.collect())
    };
    let numbers =
        |group: &[&Event]| group.iter().filter_map(|e| number(e, other)).collect::<Vec<_>>();
    let texts = |group: &[&Event]| {
        group.iter().filter_map(|e| e.get(other).cloned()).collect::<BTreeSet<_>>()
    };
    let mut newest_first = events.clone();
    newest_first.sort_by_key(|event| -time(event));
    match random.u8(..10) {
        0 => (select, shown(&events)),
        1 => (format!("head(7) | {select}"), shown(&events[..events.len().min(7)])),
        2 => (
            format!("table([{}], limit=7)", FIELDS.join(", ")),
            shown(&newest_first[..events.len().min(7)]),
        ),
        3 => {
            newest_first.sort_by_key(|event| (!event.contains_key(key), event.get(key).cloned()));
            (
                format!(
                    "sort({key}, type=string, order=asc, limit=7) | drop([@timestamp, @id, @rawstring])"
                ),
                shown(&newest_first[..events.len().min(7)]),
            )
        }
        4 => grouped(format!("sum({other}, as=v)"), &|group| {
            Some((numbers(group).iter().sum::<f64>() + 0.0).to_string())
        }),
        5 => grouped(format!("max({other}, as=v)"), &|group| {
            Some(numbers(group).into_iter().reduce(f64::max)?.to_string())
        }),
        6 => grouped(format!("count({other}, distinct=true, as=v)"), &|group| {
            Some(texts(group).len().to_string())
        }),
        7 => grouped(format!("{{v := {other} | collect(v)}}"), &|group| {
            texts(group).into_iter().reduce(|a, b| a + "\n" + &b)
        }),
        8 => grouped("{@timestamp=* | tail(1) | v := @timestamp | select(v)}".into(), &|group| {
            Some(time(group.last()?).to_string())
        }),
        _ => grouped(format!("{{{other}>0 | count() | v := _count * 2 | select(v)}}"), &|group| {
            Some((numbers(group).iter().filter(|&&n| n > 0.0).count() * 2).to_string())
        }),
    }
}

/// The harness runs each query over one block and over many, with pruning and merged partials.
#[test]
fn pipelines_give_the_rows_of_a_plain_scan() {
    for seed in 0..50 {
        let random = &mut Rng::with_seed(seed);
        let count = [5, 40, 300][random.usize(..3)];
        let lines: Vec<_> = (0..count).map(|at| line(random, at * 5 / count)).collect();
        let logs = Logs::in_blocks((0..).map(|at| at * SECOND).zip(&lines), random.usize(2..9))
            .with_file("table", TABLE);
        let event = |(line, at): (&String, i64)| -> Event {
            let fields = line.split(' ').filter_map(|word| word.split_once('='));
            fields
                .map(|(name, value)| (name.into(), value.into()))
                .chain([("@timestamp".into(), (at * 1000).to_string())])
                .collect()
        };
        for _ in 0..50 {
            let (steps, apply) = pipe(random, 2);
            let (last, mut expected) =
                ending(random, lines.iter().zip(0..).map(event).flat_map(&apply).collect());
            let query = format!("{steps} | {last}");
            let cells = |row: &kerf_query::Row| {
                row.0.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
            };
            let mut found: Vec<Event> = logs.run(&query).unwrap().rows.iter().map(cells).collect();
            found.sort();
            expected.sort();
            assert_eq!(found, expected, "seed {seed}: {query}");
        }
    }
}
