//! Expressions, calls and arrays.

use super::{Call, Expr, ExprKind, Operator, Parameter, Parser, Text};
use crate::error::Checked;

const SUMS: &[(&str, Operator)] = &[("+", Operator::Add), ("-", Operator::Subtract)];
const PRODUCTS: &[(&str, Operator)] =
    &[("*", Operator::Multiply), ("/", Operator::Divide), ("%", Operator::Remainder)];
const EQUALITIES: &[(&str, Operator)] = &[("==", Operator::Equal), ("!=", Operator::NotEqual)];

impl Parser<'_> {
    pub fn expression(&mut self) -> Checked<Expr> {
        let start = self.at;
        let left = self.sum()?;
        let operator = self.eat_operator(EQUALITIES);
        let Some(operator) = operator.or_else(|| self.eat_comparison().map(Operator::Compare))
        else {
            return Ok(left);
        };
        let right = self.sum()?;
        Ok(self.since(start, ExprKind::Chain(Box::new(left), vec![(operator, right)])))
    }

    fn sum(&mut self) -> Checked<Expr> {
        self.chain(SUMS, |parser| parser.chain(PRODUCTS, Self::unary))
    }

    fn eat_operator(&mut self, operators: &[(&str, Operator)]) -> Option<Operator> {
        operators.iter().find(|(symbol, _)| self.eat(symbol)).map(|&(_, operator)| operator)
    }

    fn chain(
        &mut self,
        operators: &[(&str, Operator)],
        operand: fn(&mut Self) -> Checked<Expr>,
    ) -> Checked<Expr> {
        let start = self.at;
        let first = operand(self)?;
        let mut others = Vec::new();
        while let Some(operator) = self.eat_operator(operators) {
            others.push((operator, operand(self)?));
        }
        if others.is_empty() {
            return Ok(first);
        }
        Ok(self.since(start, ExprKind::Chain(Box::new(first), others)))
    }

    fn unary(&mut self) -> Checked<Expr> {
        let start = self.at;
        let sign = if self.eat("-") {
            ExprKind::Negative
        } else if self.eat("!") {
            ExprKind::Not
        } else {
            return self.primary();
        };
        let operand = self.primary()?;
        Ok(self.since(start, sign(Box::new(operand))))
    }

    fn primary(&mut self) -> Checked<Expr> {
        let start = self.at;
        let kind = if self.eat("(") {
            let inner = self.nested(Self::expression)?;
            self.expect(")", "an operator or `)`")?;
            inner.node
        } else if self.eat("{") {
            let steps = self.nested(Self::pipe)?;
            self.expect("}", "`|` or `}`")?;
            ExprKind::Pipe(steps)
        } else if self.eat("[") {
            ExprKind::Array(self.array()?)
        } else if self.eat("?") {
            // A parameter's name may hold `-`, but no other operator.
            ExprKind::Parameter(match self.next_word().split_once(['+', '*', '/']) {
                Some((name, _)) if !name.is_empty() => {
                    Parameter { name: self.take(name).node, default: None }
                }
                _ => self.parameter()?,
            })
        } else if self.eat("$") {
            ExprKind::Saved(self.saved()?)
        } else if self.sees("\"") {
            ExprKind::String(self.string()?.node)
        } else if let Some(name) = self.next_call() {
            ExprKind::Call(self.call(name)?)
        } else if self.next_name().is_empty() {
            return Err(self.expected("a field, a value or a function"));
        } else {
            ExprKind::Word(self.take(self.next_name()).node)
        };
        Ok(self.since(start, kind))
    }

    /// An argument or an element of an array: an expression, or else an unquoted pattern such as `web-*`.
    fn value(&mut self) -> Checked<Expr> {
        let (start, word) = (self.at, self.next_word());
        let mut after_word = *self;
        after_word.advance(word.len());
        if word.is_empty() || word == self.next_name() || !after_word.ends_with_one_of(",)]") {
            return self.expression();
        }
        let kind = match self.expression() {
            Ok(arithmetic) if self.at == after_word.at => {
                ExprKind::WordOr(word.into(), Box::new(arithmetic))
            }
            _ => ExprKind::Word(word.into()),
        };
        *self = after_word;
        Ok(self.since(start, kind))
    }

    fn list<T>(&mut self, close: &str, item: fn(&mut Self) -> Checked<T>) -> Checked<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            items.push(self.nested(item)?);
        }
        Ok(items)
    }

    /// What follows a `[`.
    pub fn array(&mut self) -> Checked<Vec<Expr>> {
        self.list("]", Self::element)
    }

    fn element(&mut self) -> Checked<Expr> {
        let start = self.at;
        let Some(field) = self.name_before(":=")? else { return self.value() };
        let value = self.expression()?;
        Ok(self.since(start, ExprKind::Assign(field, Box::new(value))))
    }

    /// The call whose `name` comes next.
    pub fn call(&mut self, name: &str) -> Checked<Call> {
        let name = self.take(name);
        self.arguments(name)
    }

    /// What follows a `$`.
    pub fn saved(&mut self) -> Checked<Call> {
        let name = self.text("the name of a saved query")?;
        self.arguments(name)
    }

    fn arguments(&mut self, name: Text) -> Checked<Call> {
        self.expect("(", "`(`")?;
        let arguments =
            self.list(")", |parser| Ok((parser.name_before("=")?, parser.element()?)))?;
        Ok(Call { name, arguments, depth: self.depth })
    }
}
