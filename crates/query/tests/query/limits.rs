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
        ("a ".repeat(200_000), "at most 64 KiB"),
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
            format!("top([{}z])", (0..100).map(|i| format!("f{i},")).collect::<String>()),
            "at most 64",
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
    logs.check(&"count() | ".repeat(6000), "_count=1");
    logs.check(&format!("{}count(){}", "stats(".repeat(64), ")".repeat(64)), "_count=2");
}
