//! Prints `docs/functions.md`.

fn main() {
    print!("{}", kerf_query::functions_markdown());
}
