//! Text to syntax tree, for the whole language: also the parts that no plan can run.
//!
//! What a character means depends on where it stands: `/` opens a regex in a filter and divides in an
//! expression. So there is no token stream. The parser reads the text directly, by recursive descent, and looks
//! ahead only over single tokens, which keeps it linear.

mod expression;
mod filter;
mod scanner;
mod step;
mod tree;

pub use tree::*;

use crate::error::{Checked, QueryError};
use scanner::Parser;

/// The longest query, in bytes.
pub const MAX_QUERY_BYTES: usize = 1 << 20;
/// The most words, values and marks in a query. The tree takes far more memory for each than the text does.
pub const MAX_TOKENS: usize = 100_000;
/// How deep brackets of any kind may nest. Everything that walks the tree recurses, so this bounds the stack.
pub const MAX_NESTING: usize = 64;

/// Parses a query, without checking that its functions exist.
pub fn parse(query: &str) -> Result<Vec<Step>, QueryError> {
    steps(query, 0).map_err(|mistake| QueryError::new(query, mistake))
}

/// `depth` counts the brackets around a saved query's call.
pub(crate) fn steps(query: &str, depth: usize) -> Checked<Vec<Step>> {
    if query.len() > MAX_QUERY_BYTES {
        let start = query.floor_char_boundary(MAX_QUERY_BYTES);
        let message = format!("a query may be at most {} MiB long", MAX_QUERY_BYTES >> 20);
        return Err(Span { start, end: start }.mistake(message));
    }
    let mut parser = Parser::new(query, depth);
    parser.allow_depth(depth)?;
    let steps = parser.query();
    // Looking ahead reaches the limit a few tokens before the parser itself does.
    if parser.tokens + if steps.is_err() { 4 } else { 0 } > MAX_TOKENS {
        let message = format!("a query may have at most {MAX_TOKENS} words, values and marks");
        return Err(Span { start: 0, end: 0 }.mistake(message));
    }
    steps
}
