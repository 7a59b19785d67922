//! Tokens. Every method leaves the parser at the start of the next token, past spaces and comments.

use super::{Comparison, MAX_NESTING, MAX_TOKENS, Parameter, Regex, Span, Spanned, Text};
use crate::error::{Checked, Mistake, shortened};

/// A place in the query. Copy it to look ahead.
#[derive(Clone, Copy)]
pub(super) struct Parser<'a> {
    query: &'a str,
    /// Where the next token starts.
    pub at: usize,
    /// Where the last token ended.
    last_end: usize,
    pub depth: usize,
    pub tokens: usize,
}

fn is_name_char(c: char) -> bool {
    match c {
        '_' | '.' | '#' | '@' | '%' | '&' | '^' | '\\' => true,
        // Curly quotes come from pasted prose. Taken as text, they would quietly match nothing.
        '‘' | '’' | '“' | '”' => false,
        _ if c.is_ascii() => c.is_ascii_alphanumeric(),
        _ => !c.is_whitespace() && !c.is_control(),
    }
}

/// The length of the leading run of name characters, indexes such as `[0]` and, after `first`, `others`.
fn run_length(text: &str, first: &str, others: &str) -> usize {
    let mut length = 0;
    while let Some(c) = text[length..].chars().next() {
        let rest = &text[length + c.len_utf8()..];
        let extra = if length == 0 { first } else { others };
        if c == '[' && length > 0 {
            let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
            if digits == 0 || !rest[digits..].starts_with(']') {
                break;
            }
            length += digits + 2;
        } else if (is_name_char(c) || extra.contains(c)) && !(c == ':' && rest.starts_with('=')) {
            length += c.len_utf8();
        } else {
            break;
        }
    }
    length
}

impl<'a> Parser<'a> {
    pub fn new(query: &'a str, depth: usize) -> Self {
        let mut parser = Parser { query, at: 0, last_end: 0, depth, tokens: 0 };
        parser.advance(0);
        parser
    }

    pub fn rest(&self) -> &'a str {
        &self.query[self.at..]
    }

    pub fn advance(&mut self, bytes: usize) {
        self.last_end = self.at + bytes;
        let mut rest = self.query[self.last_end..].trim_start();
        loop {
            if rest.starts_with("//") {
                rest = rest.split_once('\n').map_or("", |(_, after)| after).trim_start();
            } else if let Some((_, after)) =
                rest.strip_prefix("/*").and_then(|c| c.split_once("*/"))
            {
                rest = after.trim_start();
            } else {
                break;
            }
        }
        self.tokens += 1;
        // Past the limit the query seems to end, and whoever started the parser refuses it.
        self.at = self.query.len() - if self.tokens > MAX_TOKENS { 0 } else { rest.len() };
    }

    /// `node`, placed from `start` to the end of the last token.
    pub fn since<T>(&self, start: usize, node: T) -> Spanned<T> {
        Spanned { node, span: Span { start, end: self.last_end.max(start) } }
    }

    /// Whether the next token is one of the characters in `marks`, or the query is over.
    pub fn ends_with_one_of(&self, marks: &str) -> bool {
        self.rest().chars().next().is_none_or(|c| marks.contains(c))
    }

    pub fn sees(&self, symbol: &str) -> bool {
        self.rest().starts_with(symbol)
    }

    pub fn eat(&mut self, symbol: &str) -> bool {
        let seen = self.sees(symbol);
        if seen {
            self.advance(symbol.len());
        }
        seen
    }

    pub fn expect(&mut self, symbol: &str, expected: &str) -> Checked<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(expected)) }
    }

    pub fn expected(&self, what: &str) -> Mistake {
        let Some(next) = self.rest().chars().next() else {
            let span = Span { start: self.last_end, end: self.last_end };
            return span.mistake(format!("expected {what}, but the query ends here"));
        };
        let found = &self.rest()[..self.next_word().len().max(next.len_utf8())];
        let span = Span { start: self.at, end: self.at + found.len() };
        let hint = match next {
            _ if self.sees("/*") => {
                return span.mistake("this comment is not closed; expected `*/`");
            }
            '\'' | '‘' | '’' | '“' | '”' => "; text goes in straight double quotes",
            _ => "",
        };
        span.mistake(format!("expected {what}, found `{}`{hint}", shortened(found, 40)))
    }

    pub fn allow_depth(&self, depth: usize) -> Checked<()> {
        if depth > MAX_NESTING {
            let span = Span { start: self.at, end: self.at };
            return Err(span.mistake(format!(
                "brackets and saved queries may nest at most {MAX_NESTING} deep"
            )));
        }
        Ok(())
    }

    /// Runs `inside` one level of brackets down.
    pub fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<T> {
        self.allow_depth(self.depth + 1)?;
        self.depth += 1;
        let parsed = inside(self);
        self.depth -= 1;
        parsed
    }

    /// The unquoted pattern that comes next, which may be empty.
    pub fn next_word(&self) -> &'a str {
        let word = &self.rest()[..run_length(self.rest(), "*+-:~", "*+-:~/")];
        word.strip_suffix("//").unwrap_or(word)
    }

    /// The field name or number that comes next, where operators end it.
    pub fn next_name(&self) -> &'a str {
        let rest = self.rest();
        let name = &rest[..run_length(rest, "", "")];
        // `%` and the sign of an exponent belong to a token or not by what stands before them.
        let digits = name.bytes().take_while(|b| b.is_ascii_digit() || *b == b'.').count();
        let after = &rest[name.len()..];
        match &name[digits..] {
            "e" | "E" if digits > 0 && after.starts_with(['+', '-']) => {
                &rest[..name.len() + 1 + after[1..].bytes().take_while(u8::is_ascii_digit).count()]
            }
            tail if digits > 0 && tail.starts_with('%') => &name[..digits],
            _ => name,
        }
    }

    /// The name of the function that is called next, if one is.
    pub fn next_call(&self) -> Option<&'a str> {
        let (name, after) = self.rest().split_at(run_length(self.rest(), "", ":"));
        let is_operator = ["and", "or", "not"].iter().any(|word| name.eq_ignore_ascii_case(word));
        (!name.is_empty() && after.starts_with('(') && !is_operator).then_some(name)
    }

    pub fn take(&mut self, token: &str) -> Text {
        let start = self.at;
        self.advance(token.len());
        self.since(start, token.to_owned())
    }

    /// Takes `keyword` in any case, unless it names a field.
    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        if !self.next_word().eq_ignore_ascii_case(keyword) {
            return false;
        }
        let mut ahead = *self;
        ahead.advance(keyword.len());
        let names_field = ["=", "!=", "<", ">", ":="].iter().any(|symbol| ahead.sees(symbol));
        if !names_field {
            *self = ahead;
        }
        !names_field
    }

    pub fn eat_comparison(&mut self) -> Option<Comparison> {
        use Comparison::*;
        let symbols = [("<=", AtMost), ("<", Less), (">=", AtLeast), (">", Greater)];
        symbols.into_iter().find(|(symbol, _)| self.eat(symbol)).map(|(_, comparison)| comparison)
    }

    /// A quoted string or an unquoted pattern.
    pub fn text(&mut self, expected: &str) -> Checked<Text> {
        self.optional_text()?.ok_or_else(|| self.expected(expected))
    }

    pub fn optional_text(&mut self) -> Checked<Option<Text>> {
        match self.next_word() {
            "" if self.sees("\"") => self.string().map(Some),
            "" => Ok(None),
            word => Ok(Some(self.take(word))),
        }
    }

    /// Takes a name and `symbol`, if both come next.
    pub fn name_before(&mut self, symbol: &str) -> Checked<Option<Text>> {
        let mut ahead = *self;
        let name = ahead.optional_text()?;
        if name.is_none() || ahead.sees("==") || !ahead.eat(symbol) {
            return Ok(None);
        }
        *self = ahead;
        Ok(name)
    }

    pub fn string(&mut self) -> Checked<Text> {
        let start = self.at;
        let body = self.delimited('"', "this string is not closed; expected `\"`")?;
        self.advance(body.len() + 2);
        let mut text = String::with_capacity(body.len());
        let mut chars = body.chars();
        while let Some(c) = chars.next() {
            match (c == '\\').then(|| chars.next()).flatten() {
                None => text.push(c),
                Some('n') => text.push('\n'),
                Some('t') => text.push('\t'),
                Some(escaped @ ('"' | '\\')) => text.push(escaped),
                Some(other) => text.extend(['\\', other]),
            }
        }
        Ok(self.since(start, text))
    }

    pub fn regex(&mut self) -> Checked<Regex> {
        if self.sees("/*") {
            return Err(self.expected("a regex"));
        }
        let unclosed = "this regex is not closed; expected `/`, or quotes around a path";
        let body = self.delimited('/', unclosed)?;
        let span = Span { start: self.at + 1, end: self.at + 1 + body.len() };
        self.at = span.end + 1;
        let letters = self.rest().bytes().take_while(u8::is_ascii_alphanumeric).count();
        let flags = self.take(&self.rest()[..letters]);
        Ok(Regex { body: Spanned { node: body.to_owned(), span }, flags })
    }

    /// What stands between the `mark` that comes next and its partner on the same line.
    fn delimited(&self, mark: char, unclosed: &str) -> Checked<&'a str> {
        let inside = &self.rest()[1..];
        let mut escaped = false;
        for (at, c) in inside.char_indices().take_while(|&(_, c)| c != '\n') {
            if c == mark && !escaped {
                return Ok(&inside[..at]);
            }
            escaped = c == '\\' && !escaped;
        }
        Err(Span { start: self.at, end: self.query.len() }.mistake(unclosed))
    }

    /// What follows a `?`.
    pub fn parameter(&mut self) -> Checked<Parameter> {
        let has_default = self.eat("{");
        let name = self.text("the parameter's name")?.node;
        let mut default = None;
        if has_default {
            self.expect("=", "`=` and a default")?;
            default = Some(self.text("a default")?.node);
            self.expect("}", "`}`")?;
        }
        Ok(Parameter { name, default })
    }
}
