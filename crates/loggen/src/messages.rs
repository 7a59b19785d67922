//! Several hundred message patterns, and the variables that fill them.

use fastrand::Rng;

use crate::phrases::{LEVELS, RARE, SERVICES, WORDS};
use crate::random::{Weighted, favour_first, log_normal, per_mille, traits_of};
use crate::random::{push_address, push_hex, push_hundredths, push_number, push_uuid};

const RARE_SHARE: f64 = 1e-5;

/// One logging statement in one service.
pub struct Pattern {
    pub level: &'static str,
    pub thing: &'static str,
    /// The text before each variable.
    pieces: Vec<(String, Variable)>,
    ending: String,
}

/// The logging statements of one service.
pub struct Patterns {
    patterns: Vec<Pattern>,
    popularity: Weighted,
}

impl Patterns {
    /// The patterns are the same for every seed, as a program's statements are the same every week.
    /// `quote` is how the log spells a double quote.
    pub fn of_service(service: usize, quote: &str) -> Self {
        let mut rng = traits_of(service as u64);
        let things = SERVICES[service].1;
        let mut patterns = Vec::new();
        let mut weights = Vec::new();
        for &(level, share, phrases) in LEVELS {
            // A phrase's rank differs from service to service, but not wholly: some things are common everywhere.
            let popularity: Vec<f64> = (1..=phrases.len())
                .map(|rank| log_normal(&mut rng, 1.0 / rank as f64, 0.7))
                .collect();
            let total: f64 = popularity.iter().sum();
            weights.extend(popularity.iter().map(|weight| share * weight / total));
            patterns.extend(
                phrases.iter().map(|phrase| {
                    Pattern::new(level, phrase, favour_first(&mut rng, things), quote)
                }),
            );
        }
        weights.extend(RARE.iter().map(|_| RARE_SHARE));
        patterns.extend(RARE.iter().map(|phrase| Pattern::new("ERROR", phrase, things[0], quote)));
        Self { patterns, popularity: Weighted::new(weights) }
    }

    pub fn draw(&self, rng: &mut Rng) -> &Pattern {
        &self.patterns[self.popularity.draw(rng)]
    }
}

impl Pattern {
    fn new(level: &'static str, phrase: &str, thing: &'static str, quote: &str) -> Self {
        let text = phrase.replace("<thing>", thing).replace('"', quote);
        let mut pieces = Vec::new();
        let mut rest = text.as_str();
        while let Some((before, (name, after))) =
            rest.split_once('{').and_then(|(before, tail)| Some((before, tail.split_once('}')?)))
        {
            pieces.push((before.to_owned(), Variable::named(name)));
            rest = after;
        }
        Self { level, thing, pieces, ending: rest.to_owned() }
    }

    pub fn push(&self, out: &mut String, rng: &mut Rng) {
        for (text, variable) in &self.pieces {
            out.push_str(text);
            variable.push(out, rng);
        }
        out.push_str(&self.ending);
    }
}

enum Variable {
    Address,
    Amount,
    Attempt,
    Hex,
    Id,
    Quantity { median: f64, spread: f64 },
    Uuid,
    Word(&'static [&'static str]),
}

impl Variable {
    fn named(name: &str) -> Self {
        match name {
            "address" => Self::Address,
            "amount" => Self::Amount,
            "attempt" => Self::Attempt,
            "count" => Self::Quantity { median: 20.0, spread: 1.0 },
            "hex" => Self::Hex,
            "id" => Self::Id,
            "ms" => Self::Quantity { median: 25.0, spread: 1.1 },
            "size" => Self::Quantity { median: 3000.0, spread: 1.2 },
            "slow" => Self::Quantity { median: 2500.0, spread: 0.5 },
            "small" => Self::Quantity { median: 6.0, spread: 0.6 },
            "uuid" => Self::Uuid,
            _ => Self::Word(
                WORDS
                    .iter()
                    .find(|(known, _)| *known == name)
                    .expect("phrases use only known variables")
                    .1,
            ),
        }
    }

    fn push(&self, out: &mut String, rng: &mut Rng) {
        match *self {
            Self::Address => {
                push_address(out, [10, 42, rng.u8(..8), rng.u8(2..250)]);
                out.push_str(":8443");
            }
            Self::Amount => push_hundredths(out, log_normal(rng, 45.0, 1.0)),
            Self::Attempt => push_number(out, per_mille(rng, &[(800, 1), (150, 2), (50, 3)])),
            Self::Hex => push_hex(out, rng.u64(..).into(), 16),
            Self::Id => push_number(out, rng.u64(1_000_000..10_000_000)),
            Self::Quantity { median, spread } => {
                push_number(out, log_normal(rng, median, spread) as u64)
            }
            Self::Uuid => push_uuid(out, rng),
            Self::Word(words) => out.push_str(favour_first(rng, words)),
        }
    }
}
