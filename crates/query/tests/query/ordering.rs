use crate::harness::Logs;

#[test]
fn sort_puts_numbers_then_text_then_missing_values() {
    let logs = Logs::new(["v=9", "v=b", "none", "v=10", "v=a", "v=9.0", "v=0xF"]);
    assert_eq!(logs.seconds("sort(v)"), [3, 5, 0, 1, 4, 6, 2]);
    assert_eq!(logs.seconds("sort(v, order=ASC)"), [5, 0, 3, 6, 4, 1, 2]);
    assert_eq!(logs.seconds("sort(v, reverse=false, type=string)"), [6, 3, 0, 5, 4, 1, 2]);
    assert_eq!(logs.seconds("sort(v, type=number, limit=4)"), [3, 5, 0, 6]);
    assert_eq!(logs.seconds("sort(v, type=hex, limit=5)"), [3, 6, 1, 4, 0]);
    assert_eq!(logs.seconds("sort([v, @timestamp], order=[des, asce], limit=3)"), [3, 0, 5]);
    logs.check("select(v) | sort(v, limit=1)", "v='10'");
}

#[test]
fn sort_warns_when_its_limit_cuts() {
    let logs = Logs::new((0..1000).map(|i| format!("n={} k={i}", i * 7 % 1000)));
    let table = logs.run("sort(n)").unwrap();
    assert_eq!(table.warnings, ["sort left out 800 rows to keep to its limit"]);
    let values: Vec<_> = table.rows.iter().map(|row| row.get("n").unwrap().to_string()).collect();
    assert_eq!(values, (800..1000).rev().map(|n| n.to_string()).collect::<Vec<_>>());
    assert_eq!(logs.run("sort(n, limit=1000)").unwrap().warnings, [""; 0]);
    logs.check("groupBy(n) | sort(n, order=asc, limit=2) | select(n)", "n='0'; n='1'");
    logs.check("groupBy(n) | sort() | head(3) | select(n)", "n='0'; n='1'; n='10'");
}

#[test]
fn head_is_the_oldest_and_tail_the_newest() {
    let logs = Logs::timed((0..12).map(|n| (5, format!("n={n}"))));
    logs.check("head(2) | select(n)", "n='0'; n='1'");
    logs.check("select(n) | tail(2)", "n='11'; n='10'");
    logs.check("tail(4) | head(2) | select(n)", "n='8'; n='9'");
    logs.check("head(11) | tail(2) | select(n)", "n='10'; n='9'");
    logs.check("sort(@timestamp, order=asc, limit=2) | select(n)", "n='0'; n='1'");
}
