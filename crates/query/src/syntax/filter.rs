//! Filters. NOT binds tightest, then OR, then AND: `a b or c` is `a and (b or c)`.

use super::{Filter, FilterKind, Parser, Pattern, Spanned, Text};
use crate::error::Checked;

impl Parser<'_> {
    pub fn filter(&mut self) -> Checked<Filter> {
        let start = self.at;
        let mut operands = vec![self.any()?];
        while self.eat_keyword("and") || !self.ends_with_one_of("|);}") {
            operands.push(self.any()?);
        }
        Ok(self.joined(start, operands, FilterKind::All))
    }

    fn any(&mut self) -> Checked<Filter> {
        let start = self.at;
        let mut operands = vec![self.unit()?];
        while self.eat_keyword("or") {
            operands.push(self.unit()?);
        }
        Ok(self.joined(start, operands, FilterKind::Any))
    }

    fn joined(
        &self,
        start: usize,
        mut operands: Vec<Filter>,
        join: fn(Vec<Filter>) -> FilterKind,
    ) -> Filter {
        if operands.len() == 1 { operands.remove(0) } else { self.since(start, join(operands)) }
    }

    /// Takes any number of negations, and says whether they leave one.
    pub fn negations(&mut self) -> bool {
        let mut negated = false;
        while self.eat("!") || self.eat_keyword("not") {
            negated = !negated;
        }
        negated
    }

    fn unit(&mut self) -> Checked<Filter> {
        let start = self.at;
        let negated = self.negations();
        let atom_start = self.at;
        let atom = self.atom()?;
        let atom = self.since(atom_start, atom);
        Ok(if negated { self.since(start, FilterKind::Not(Box::new(atom))) } else { atom })
    }

    fn atom(&mut self) -> Checked<FilterKind> {
        const WANTED: &str = "text to search for, a field filter or a function";
        if self.eat("(") {
            let filter = self.nested(Self::filter)?;
            self.expect(")", "`)`")?;
            return Ok(filter.node);
        }
        if let Some(name) = self.next_call() {
            return Err(self.take(name).span.mistake(format!(
                "expected `|` before the function `{name}`; to search for this text, quote it"
            )));
        }
        if ["and", "or"].iter().any(|keyword| { *self }.eat_keyword(keyword)) {
            return Err(self.expected(WANTED));
        }
        let word = self.next_word();
        let Spanned { node, span } = self.pattern(WANTED)?;
        let Pattern::Text(text) = node else { return Ok(FilterKind::FreeText(node)) };
        if let Some(test) = self.test(Spanned { node: text.clone(), span })? {
            return Ok(test);
        }
        Ok(match word {
            "true" => FilterKind::Constant(true),
            "false" => FilterKind::Constant(false),
            _ => FilterKind::FreeText(Pattern::Text(text)),
        })
    }

    /// The operator and value after `field`, if there are any.
    fn test(&mut self, field: Text) -> Checked<Option<FilterKind>> {
        const VALUE: &str = "a value, a quoted string or a regex";
        let start = field.span.start;
        Ok(Some(if self.sees("==") {
            return Err(self.take("==").span.mistake("expected `=`; a filter is written `a=b`"));
        } else if self.eat("=") {
            FilterKind::Matches(field, self.pattern(VALUE)?)
        } else if self.eat("!=") {
            let matches = FilterKind::Matches(field, self.pattern(VALUE)?);
            FilterKind::Not(Box::new(self.since(start, matches)))
        } else if let Some(comparison) = self.eat_comparison() {
            FilterKind::Compares(field, comparison, self.pattern("a number")?)
        } else if self.next_word() == "like" && self.eat_keyword("like") {
            FilterKind::Like(field, self.pattern("text to look for in the field")?)
        } else {
            return Ok(None);
        }))
    }

    pub fn pattern(&mut self, expected: &str) -> Checked<Spanned<Pattern>> {
        let start = self.at;
        let pattern = if self.sees("/") {
            Pattern::Regex(self.regex()?)
        } else if self.eat("?") {
            Pattern::Parameter(self.parameter()?)
        } else {
            Pattern::Text(self.text(expected)?.node)
        };
        Ok(self.since(start, pattern))
    }
}
