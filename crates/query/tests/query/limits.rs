use kerf_query::{Plan, RunError};

use crate::harness::Logs;

#[test]
fn state_and_rows_are_held_to_the_budget() {
    let line =
        |i: u64| format!("id=x{:x}y n={i} k={} wide=1e{}", i * 7919, i % 50, i as i64 % 601 - 300);
    let mut logs = Logs::new((0..20_000).map(line));
    logs.context.memory_bytes = 100_000;
    for query in [
        "top(id)",
        "top(n)",
        "groupBy(k, function=count(id, distinct=true))",
        "percentile(wide)",
        "sort(n, limit=max)",
        "head(5000)",
        "timeChart(span=1s)",
        "collect(id)",
        "groupBy(k, function=tail(100))",
        "n<100 | [groupBy(k, function=[]), groupBy(wide)] | count()",
    ] {
        assert!(matches!(logs.run(query), Err(RunError::TooManyGroups { .. })), "{query}");
    }
    logs.check("groupBy(k) | count()", "_count=50");

    // The groups fit, and their rows would not.
    logs.context.memory_bytes = 2_000_000;
    assert!(matches!(logs.run("groupBy(n)"), Err(RunError::TooManyGroups { .. })));
    logs.check("groupBy(n) | sort(n, limit=1)", "n='19999' _count=1");
}

#[test]
fn top_of_300_000_values_fits_in_40_mb() {
    let id = |i: u128| (i % 300_000).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835);
    let mut logs = Logs::new((0..=300_000).map(|i| format!("id={:032x}", id(i))));
    logs.context.memory_bytes = 40_000_000;
    logs.check("top(id, limit=1)", &format!("id='{:032x}' _count=2", 0));
}

#[test]
fn oversized_queries_are_refused() {
    for (query, message) in [
        ("a ".repeat(600_000), "at most 1 MiB"),
        ("a=1 | ".repeat(100_000), "at most 100000 words"),
        ("!".repeat(500_000), "at most 100000 words"),
        ("a or ".repeat(10_001) + "a", "at most 10000 terms"),
        ("a | ".repeat(10_001), "at most 10000 steps"),
        ("(".repeat(60_000), "nest at most 64"),
        ("f(".repeat(30_000), "nest at most 64"),
        ("case{".repeat(10_000), "nest at most 64"),
        (format!("x:={}", "-[{y:=".repeat(10_000)), "nest at most 64"),
        (format!("/{}/", "(".repeat(100) + &")".repeat(100)), "nested"),
        (format!("/{}/", r"\w".repeat(20_000)), "too large"),
        ("/a+/ ".repeat(10_000), "too large"),
        (format!("sum({})", "x".repeat(5000)), "at most 4096 bytes"),
        ("/(x{1000}y){1000}/".into(), "too large"),
        (r"/\w{40}/ ".repeat(100), "too large"),
        (
            format!("top([{}z])", (0..300).map(|i| format!("f{i},")).collect::<String>()),
            "at most 200",
        ),
    ] {
        let error = Plan::compile(&query).err().expect(message);
        assert!(error.message().contains(message) && error.to_string().len() < 800, "{error}");
    }
}

#[test]
fn long_and_deep_queries_run() {
    let logs = Logs::new(["a=1", "a=2"]);
    logs.check(&format!("{} a=1 | count()", "a=0 or ".repeat(9000)), "_count=1");
    logs.check(&format!("{}a=1 | count()", "!".repeat(60_001)), "_count=1");
    logs.check(
        &format!("{}a=1{} | count()", "!(* false or ".repeat(64), ")".repeat(64)),
        "_count=1",
    );
    logs.check(
        &format!("x := {}a{} | sum(x)", "if(true, else=0, then=".repeat(63), ")".repeat(63)),
        "_sum=3",
    );
    logs.check(&format!("{}a=1{} | count()", "case { ".repeat(64), " }".repeat(64)), "_count=1");
    logs.check(&"count() | ".repeat(4000), "_count=1");
    logs.check(&format!("{}count(){}", "stats(".repeat(64), ")".repeat(64)), "_count=2");
}

#[test]
fn a_text_that_keeps_doubling_is_refused() {
    let mut logs = Logs::new(["x=abc"]);
    logs.context.memory_bytes = 1_000_000;
    for step in [
        "x := concat([x, x])",
        "replace(\"\", with=\"$0abcdefgh\", field=x)",
        "x := format(\"%s%1$s\", field=x)",
    ] {
        let query = format!("{step} | ").repeat(60) + "length(x) | max(_length)";
        assert!(matches!(logs.run(&query), Err(RunError::TooManyGroups { .. })), "{step}");
    }
}

#[test]
fn steps_take_fewer_rows_at_a_time_in_little_memory() {
    let mut logs = Logs::new((0..20_000).map(|i| format!("n={i}")));
    logs.context.memory_bytes = 100_000;
    logs.check("x := format(\"%100d\", field=n) | length(x) | sum(_length)", "_sum=2000000");
}

#[test]
fn top_states_its_error_once_memory_runs_out() {
    let mut logs = Logs::in_blocks(
        (0..60_000)
            .map(|i| (i, if i % 100 == 0 { "v=hot".into() } else { format!("v=x{i}y{}", i % 7) })),
        60,
    );
    logs.context.memory_bytes = 1_000_000;
    let table = logs.run_once("top(v, limit=1, rest=other)").unwrap();
    let counts: Vec<_> =
        table.rows.iter().map(|row| row.get("_count").unwrap().to_string()).collect();
    assert_eq!(counts, ["600", "59400"]);
    assert!(table.warnings[0].contains("too low"), "{:?}", table.warnings);
    assert_eq!(logs.run_once("top(v, error=5)").unwrap().warnings, [""; 0]);
}

#[test]
fn long_lists_of_patterns_run() {
    let logs = Logs::new((0..300).map(|i| format!("id=u{i}x")));
    let joined = |count: usize, term: fn(usize) -> String, between| {
        (0..count).map(term).collect::<Vec<_>>().join(between)
    };
    logs.check(
        &format!("in(id, values=[{}]) | count()", joined(10_000, |i| format!("u{}x", 2 * i), ", ")),
        "_count=150",
    );
    logs.check(
        &format!("{} | count()", joined(1000, |i| format!("id=*u{}x*", 3 * i), " or ")),
        "_count=100",
    );
    logs.check(
        &format!("{} | count()", joined(1000, |i| format!("u{}x", 5 * i), " or ")),
        "_count=60",
    );
}
