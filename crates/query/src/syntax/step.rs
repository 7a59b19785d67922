//! Pipelines and their steps.

use super::{ExprKind, Guard, Parser, Spanned, Step, StepKind};
use crate::error::Checked;

impl Parser<'_> {
    pub fn query(&mut self) -> Checked<Vec<Step>> {
        let mut ahead = *self;
        ahead.eat("|");
        if ahead.rest().is_empty() {
            return Ok(Vec::new());
        }
        let steps = self.pipe()?;
        if self.rest().is_empty() { Ok(steps) } else { Err(self.expected("`|` or the end")) }
    }

    pub fn pipe(&mut self) -> Checked<Vec<Step>> {
        self.eat("|");
        let mut steps = Vec::new();
        loop {
            let start = self.at;
            let step = self.step()?;
            steps.push(self.since(start, step));
            if !self.eat("|") || self.rest().is_empty() {
                return Ok(steps);
            }
        }
    }

    fn step(&mut self) -> Checked<StepKind> {
        if self.eat("[") {
            return self.array().map(StepKind::Array);
        }
        if self.eat("$") {
            return self.saved().map(StepKind::Saved);
        }
        if self.eat_opening("case") {
            return self.branches(Self::pipe).map(StepKind::Case);
        }
        if let Some(field) = self.name_before(":=")? {
            return Ok(StepKind::Assign(field, self.expression()?));
        }

        let mut ahead = *self;
        let negated = ahead.negations();
        if let Some(name) = ahead.next_call() {
            *self = ahead;
            return self.call(name).map(if negated { StepKind::NotCall } else { StepKind::Call });
        }

        let mut ahead = *self;
        if let Some(field) = ahead.optional_text()? {
            if ahead.eat_opening("match") {
                *self = ahead;
                return Ok(StepKind::Match(field, self.branches(Self::arm)?));
            }
            if ahead.eat("=~")
                && let Some(name) = ahead.next_call()
            {
                *self = ahead;
                let mut call = self.call(name)?;
                let span = field.span;
                let value = Spanned { node: ExprKind::String(field.node), span };
                call.arguments.push((Some(Spanned { node: "field".into(), span }), value));
                return Ok(StepKind::Call(call));
            }
        }
        self.filter().map(StepKind::Filter)
    }

    /// Takes `keyword {`.
    fn eat_opening(&mut self, keyword: &str) -> bool {
        let mut ahead = *self;
        let opens = ahead.eat(keyword) && ahead.eat("{");
        if opens {
            *self = ahead;
        }
        opens
    }

    fn branches<T>(&mut self, branch: fn(&mut Self) -> Checked<T>) -> Checked<Vec<T>> {
        let mut branches = Vec::new();
        loop {
            branches.push(self.nested(branch)?);
            let more = self.eat(";");
            if self.eat("}") {
                return Ok(branches);
            }
            if !more {
                return Err(self.expected("`|`, `;` or `}`"));
            }
        }
    }

    fn arm(&mut self) -> Checked<(Guard, Vec<Step>)> {
        let guard = if let Some(name) = self.next_call() {
            Guard::Call(self.call(name)?)
        } else if let word @ ("*" | "true") = self.next_word() {
            self.advance(word.len());
            Guard::Always
        } else {
            Guard::Pattern(self.pattern("a pattern, a regex or a function")?)
        };
        self.expect("=>", "`=>`")?;
        Ok((guard, self.pipe()?))
    }
}
