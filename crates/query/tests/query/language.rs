//! Assignments, branches, regex groups and sub-pipelines.

use crate::harness::Logs;

fn logs() -> Logs {
    Logs::new(["a=7 b=2 s=x", "a=1.5 b=0 s=y", "a=n/a s=x", "b=9007199254740993"])
}

/// The values of `x`, oldest first, with nothing for an event that lacks it.
#[track_caller]
fn check(steps: &str, expected: &str) {
    assert_eq!(
        logs().rows(&format!("{steps} | head() | select(x)")).replace("x=", ""),
        expected,
        "{steps}"
    );
}

#[test]
fn arithmetic() {
    check("x := a + b * 2", "11; 1.5; ; ");
    check("x := a / b", "3.5; ; ; ");
    check("x := (b + 1) % 4", "3; 1; ; 2");
    check("x := -b + 1", "-1; 1; ; -9007199254740992");
    check("x := \"kept\" | x := a - 1", "6; 0.5; 'kept'; 'kept'");
    check("eval(y = a * 2, x = y + 1)", "15; 4; ; ");
    check("x := 1 / 10 | x <= 0.1 x >= 0.1 | a=7", "0.1");
}

#[test]
fn comparisons_and_null() {
    check("x := a > b", "'true'; 'true'; ; ");
    check("x := s != \"x\"", "'false'; 'true'; 'false'; ");
    check("x := a == 1.50", "'false'; 'true'; 'false'; ");
    check("x := !b", "'false'; 'true'; ; 'false'");
    check("x := if(a > 2, then=upper(s), else=in(s, values=[y]))", "'X'; 'true'; 'false'; 'false'");
    check("x := coalesce([a, b])", "'7'; '1.5'; 'n/a'; '9007199254740993'");
}

#[test]
fn branches() {
    check("case { a>5 | x := 1; s=* | x := 2 }", "1; 2; 2");
    check("case { x := 1 | s=y; * }", "; 1; ; ");
    check(
        "s match { x => x := \"ex\" | b=2; /y/ => x := b; * => x := \"none\" }",
        "'ex'; '0'; 'none'",
    );
    check("a match { in(values=[7]) => x := 1; \"*\" => x := 2 }", "1; 2; 2");
    check("x := 0 | case { s=x | select([@timestamp, a]); * }", "; 0; ; 0");
    check(
        "case { regex(\"(?<x>\\\\d)\", field=a, repeat=true); x := \"-\" }",
        "'7'; '1'; '5'; '-'; '-'",
    );
}

#[test]
fn regex_groups_set_fields() {
    check(r"a=/(?<x>\d)\.(?<@y-z>\d)/ @y-z=5", "'1'");
    check(r"/s=(?<x>\w)/", "'x'; 'y'; 'x'");
    check(r#"regex("^(?<x>\d)$", field=b, strict=false)"#, "'2'; '0'; ; ");
    check(r#"!regex("^(?<x>\d)$", field=b)"#, "; ");
    let table =
        logs().run(r#"regex("(?<x>\d)", field=b, repeat=true, limit=10) | count()"#).unwrap();
    assert_eq!(table.warnings, ["regex left out 6 matches to keep to its limit"]);
}

#[test]
fn free_text_sees_the_event_as_it_came() {
    check("x := \"added\" | added", "");
    check("drop([s, @rawstring]) | case { \"s=y\" | x := 1 }", "1");
}

#[test]
fn sub_pipelines() {
    let logs = logs();
    logs.check(
        "groupBy(s, function=[count(), {a>0 | count(as=n)}])",
        "s='x' _count=2 n=1; s='y' _count=1 n=1",
    );
    logs.check(
        "groupBy(s, function={x := a * 2 | sum(x) | half := _sum / 4})",
        "s='x' _sum=14 half=3.5; s='y' _sum=3 half=0.75",
    );
    logs.check("groupBy(s, function=tail(1)) | select([s, a])", "s='x' a='n/a'; s='y' a='1.5'");
    logs.check(
        "groupBy(s, function=head(1)) | drop([@id, @rawstring, b])",
        "s='x' @timestamp=0 a='7'; s='y' @timestamp=1000 a='1.5'",
    );
    logs.check(
        "groupBy(s) | [sum(_count, as=all), sort(s)]",
        "all=3 s='y' _count=1; all=3 s='x' _count=2",
    );
}
