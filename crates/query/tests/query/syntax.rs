use kerf_query::syntax::{
    Call, Expr, ExprKind, Filter, FilterKind, Guard, Pattern, Step, StepKind, parse,
};

fn joined<T>(items: &[T], separator: &str, show: impl Fn(&T) -> String) -> String {
    items.iter().map(show).collect::<Vec<_>>().join(separator)
}

fn pipe(steps: &[Step]) -> String {
    joined(steps, " | ", |step| match &step.node {
        StepKind::Filter(inner) => filter(inner),
        StepKind::Call(inner) => call(inner),
        StepKind::NotCall(inner) => format!("!{}", call(inner)),
        StepKind::Saved(inner) => format!("${}", call(inner)),
        StepKind::Assign(field, value) => format!("{} := {}", field.node, expr(value)),
        StepKind::Array(items) => format!("[{}]", joined(items, ", ", expr)),
        StepKind::Case(branches) => format!("case {}", joined(branches, "; ", |steps| pipe(steps))),
        StepKind::Match(field, arms) => {
            let arms = joined(arms, "; ", |(guard, steps)| match guard {
                Guard::Always => format!("else {}", pipe(steps)),
                Guard::Pattern(guard) => format!("{} => {}", pattern(&guard.node), pipe(steps)),
                Guard::Call(guard) => format!("{} => {}", call(guard), pipe(steps)),
            });
            format!("{} match {arms}", field.node)
        }
    })
}

fn filter(node: &Filter) -> String {
    match &node.node {
        FilterKind::Constant(passes) => passes.to_string(),
        FilterKind::All(operands) => format!("({})", joined(operands, " and ", filter)),
        FilterKind::Any(operands) => format!("({})", joined(operands, " or ", filter)),
        FilterKind::Not(operand) => format!("!{}", filter(operand)),
        FilterKind::FreeText(text) => pattern(text),
        FilterKind::Matches(field, value) => format!("{}={}", field.node, pattern(&value.node)),
        FilterKind::Like(field, value) => format!("{} like {}", field.node, pattern(&value.node)),
        FilterKind::Compares(field, how, bound) => {
            format!("{} {how:?} {}", field.node, pattern(&bound.node))
        }
    }
}

fn pattern(pattern: &Pattern) -> String {
    match pattern {
        Pattern::Text(text) => format!("'{text}'"),
        Pattern::Regex(regex) => format!("/{}/{}", regex.body.node, regex.flags.node),
        Pattern::Parameter(p) => format!("?{}:{}", p.name, p.default.as_deref().unwrap_or("")),
    }
}

fn call(call: &Call) -> String {
    let arguments = joined(&call.arguments, ", ", |(name, value)| match name {
        Some(name) => format!("{}={}", name.node, expr(value)),
        None => expr(value),
    });
    format!("{}({arguments})", call.name.node)
}

fn expr(node: &Expr) -> String {
    match &node.node {
        ExprKind::Word(word) => word.clone(),
        ExprKind::WordOr(word, arithmetic) => format!("{word} or {}", expr(arithmetic)),
        ExprKind::String(text) => format!("'{text}'"),
        ExprKind::Parameter(parameter) => format!("?{}", parameter.name),
        ExprKind::Call(inner) => call(inner),
        ExprKind::Saved(inner) => format!("${}", call(inner)),
        ExprKind::Array(items) => format!("[{}]", joined(items, ", ", expr)),
        ExprKind::Assign(field, value) => format!("{} := {}", field.node, expr(value)),
        ExprKind::Pipe(steps) => format!("{{{}}}", pipe(steps)),
        ExprKind::Negative(operand) => format!("-{}", expr(operand)),
        ExprKind::Not(operand) => format!("!{}", expr(operand)),
        ExprKind::Chain(first, others) => {
            let others = joined(others, " ", |(how, operand)| format!("{how:?} {}", expr(operand)));
            format!("({} {others})", expr(first))
        }
    }
}

#[test]
fn the_grammar_parses_as_written() {
    for (query, tree) in [
        ("| a b OR not c |", "('a' and ('b' or !'c'))"),
        ("a=b (c or d) NOT(e)", "(a='b' and ('c' or 'd') and !'e')"),
        ("n < 4 + 1", "(n Less '4' and '+' and '1')"),
        (
            "f=a/b/i http://h/p// note\n/* x */ /a\\/b/i",
            r"(f='a/b/i' and 'http://h/p' and /a\/b/i)",
        ),
        (r#""host-name"!="\d\"\\" a[0].b like x"#, r#"(!host-name='\d"\' and a[0].b like 'x')"#),
        (
            "or=1 count=2 case true \"true\"",
            "(or='1' and count='2' and 'case' and true and 'true')",
        ),
        ("a=?p ?{\"q r\"=*}", "(a=?p: and ?q r:*)"),
        ("x:=a/b/i", "x := (a Divide b Divide i)"),
        ("x := -a+7%2*1e-3 == !(b)", "x := ((-a Add (7 Remainder 2 Multiply 1e-3)) Equal !b)"),
        ("x =~ text:contains(\"a\")", "text:contains('a', field='x')"),
        ("!in(f, values=[a*, ?p, 1h])", "!in(f, values=[a*, ?p, 1h])"),
        ("f(a==b, zone=Europe/Oslo)", "f((a Equal b), zone=Europe/Oslo or (Europe Divide Oslo))"),
        ("f(g=([{a>1 | h()}, n := h()]))", "f(g=[{a Greater '1' | h()}, n := h()])"),
        ("$vendor/pack:Name(p=[v]) | [f()]", "$vendor/pack:Name(p=[v]) | [f()]"),
        ("case { a | x := 1; *; }", "case 'a' | x := 1; '*'"),
        ("f match { /a/ => b; g() => c; * => d }", "f match /a/ => 'b'; g() => 'c'; else 'd'"),
    ] {
        assert_eq!(pipe(&parse(query).unwrap_or_else(|error| panic!("{error}"))), tree);
    }
}
