//! The syntax tree. Runs of one operator are lists, so a tree is only as deep as its query's brackets.

use std::cmp::Ordering;

/// A range of bytes in the query.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Span {
    /// The first byte.
    pub start: usize,
    /// One past the last byte.
    pub end: usize,
}

/// A piece of syntax and where it was written.
#[derive(Debug, Clone, PartialEq)]
pub struct Spanned<T> {
    /// The piece.
    pub node: T,
    /// Its place.
    pub span: Span,
}

/// A name or pattern, with its quotes and escapes taken off.
pub type Text = Spanned<String>;
/// What stands between two bars.
pub type Step = Spanned<StepKind>;
/// A test on an event.
pub type Filter = Spanned<FilterKind>;
/// A value, or an argument of a function.
pub type Expr = Spanned<ExprKind>;

/// The kinds of [`Step`].
#[derive(Debug, Clone, PartialEq)]
pub enum StepKind {
    /// `a=1 or b`
    Filter(Filter),
    /// `f()`, and `x =~ f()` as `f(field=x)`
    Call(Call),
    /// `!f()`
    NotCall(Call),
    /// `x := e`
    Assign(Text, Expr),
    /// `[f(), x := g()]`
    Array(Vec<Expr>),
    /// `$name(p=v)`
    Saved(Call),
    /// `case { a | b; c }`
    Case(Vec<Vec<Step>>),
    /// `x match { guard => a | b; ... }`
    Match(Text, Vec<(Guard, Vec<Step>)>),
}

/// What chooses an arm of `match`.
#[derive(Debug, Clone, PartialEq)]
pub enum Guard {
    /// `*` or `true`
    Always,
    /// A pattern for the field.
    Pattern(Spanned<Pattern>),
    /// A filter function for the field.
    Call(Call),
}

/// The kinds of [`Filter`].
#[derive(Debug, Clone, PartialEq)]
pub enum FilterKind {
    /// `true`, `false`
    Constant(bool),
    /// `a and b`, `a b`
    All(Vec<Filter>),
    /// `a or b`
    Any(Vec<Filter>),
    /// `not a`, and `f != p` as `not f = p`
    Not(Box<Filter>),
    /// A pattern with no field.
    FreeText(Pattern),
    /// `f = p`
    Matches(Text, Spanned<Pattern>),
    /// `f like p`
    Like(Text, Spanned<Pattern>),
    /// `f < 4`
    Compares(Text, Comparison, Spanned<Pattern>),
}

/// What a filter looks for.
#[derive(Debug, Clone, PartialEq)]
pub enum Pattern {
    /// Text, in which `*` matches any run.
    Text(String),
    /// `/body/flags`
    Regex(Regex),
    /// `?name`
    Parameter(Parameter),
}

/// A regex literal.
#[derive(Debug, Clone, PartialEq)]
pub struct Regex {
    /// What stands between the slashes, unchanged.
    pub body: Text,
    /// The letters after it.
    pub flags: Text,
}

/// A value that the caller supplies: `?name` or `?{name=default}`.
#[derive(Debug, Clone, PartialEq)]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// Its value when the caller gives none.
    pub default: Option<String>,
}

/// `name(arguments)`
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    /// The function, as it was spelled.
    pub name: Text,
    /// The arguments in order, each with its name if it has one.
    pub arguments: Vec<(Option<Text>, Expr)>,
    /// How many brackets are open around it.
    pub depth: usize,
}

/// The kinds of [`Expr`].
#[derive(Debug, Clone, PartialEq)]
pub enum ExprKind {
    /// A number, a field name or literal text, as the parameter dictates.
    Word(String),
    /// An argument such as `a/b`, which is a word or this arithmetic, as the parameter dictates.
    WordOr(String, Box<Expr>),
    /// `"text"`
    String(String),
    /// `?name`
    Parameter(Parameter),
    /// `f()`
    Call(Call),
    /// `$name(p=v)`
    Saved(Call),
    /// `[a, b]`
    Array(Vec<Expr>),
    /// `x := e`, in an array.
    Assign(Text, Box<Expr>),
    /// `{ a | b }`
    Pipe(Vec<Step>),
    /// `-e`
    Negative(Box<Expr>),
    /// `!e`
    Not(Box<Expr>),
    /// Operators of one strength, applied from the left.
    Chain(Box<Expr>, Vec<(Operator, Expr)>),
}

/// An operator between two expressions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`
    Divide,
    /// `%`
    Remainder,
    /// `==`
    Equal,
    /// `!=`
    NotEqual,
    /// `<` and the like.
    Compare(Comparison),
}

/// An ordering operator.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    /// `<`
    Less,
    /// `<=`
    AtMost,
    /// `>`
    Greater,
    /// `>=`
    AtLeast,
}

impl Comparison {
    /// Whether it holds, given how the left side compares with the right.
    pub fn holds(self, order: Ordering) -> bool {
        match self {
            Comparison::Less => order.is_lt(),
            Comparison::AtMost => order.is_le(),
            Comparison::Greater => order.is_gt(),
            Comparison::AtLeast => order.is_ge(),
        }
    }
}
