//! Distributions, and random values spelled as text.

use fastrand::Rng;

/// Draws indexes in proportion to their weights.
pub struct Weighted {
    running_totals: Vec<f64>,
}

impl Weighted {
    pub fn new(weights: impl IntoIterator<Item = f64>) -> Self {
        let mut total = 0.0;
        let add = |weight| {
            total += weight;
            total
        };
        Self { running_totals: weights.into_iter().map(add).collect() }
    }

    /// Zipf's law over `0..count`: the lower an index, the likelier.
    pub fn zipf(count: usize, exponent: f64) -> Self {
        Self::new((1..=count).map(|rank| (rank as f64).powf(-exponent)))
    }

    pub fn draw(&self, rng: &mut Rng) -> usize {
        let point = rng.f64() * self.running_totals[self.running_totals.len() - 1];
        self.running_totals.partition_point(|&total| total < point)
    }
}

/// One of `items`, the earlier ones more often.
pub fn favour_first<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[(rng.f64().powi(3) * items.len() as f64) as usize]
}

/// One of a few `(weight, item)` pairs whose weights add up to 1,000.
pub fn per_mille<T: Copy>(rng: &mut Rng, choices: &[(u32, T)]) -> T {
    let mut point = rng.u32(..1000);
    for &(weight, item) in choices {
        if point < weight {
            return item;
        }
        point -= weight;
    }
    unreachable!("the weights add up to 1,000")
}

/// The wait for an event that is equally likely at any moment.
pub fn exponential(rng: &mut Rng, mean: f64) -> f64 {
    -mean * (1.0 - rng.f64()).ln()
}

/// The long-tailed shape of latencies and sizes. `spread` is the standard deviation of the logarithm.
pub fn log_normal(rng: &mut Rng, median: f64, spread: f64) -> f64 {
    let normal = exponential(rng, 2.0).sqrt() * (std::f64::consts::TAU * rng.f64()).cos();
    median * (spread * normal).exp()
}

/// A generator for the lasting traits of one thing, such as a pod's name or a visitor's address.
pub fn traits_of(identity: u64) -> Rng {
    Rng::with_seed(Rng::with_seed(identity).u64(..))
}

pub fn push_number(out: &mut String, number: u64) {
    out.push_str(itoa::Buffer::new().format(number));
}

/// Appends `number` with zeros in front, up to `width` digits.
pub fn push_padded(out: &mut String, number: u64, width: usize) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(number);
    out.extend(std::iter::repeat_n('0', width.saturating_sub(digits.len())));
    out.push_str(digits);
}

/// Appends `number` with two decimals.
pub fn push_hundredths(out: &mut String, number: f64) {
    let hundredths = (number * 100.0) as u64;
    push_number(out, hundredths / 100);
    out.push('.');
    push_padded(out, hundredths % 100, 2);
}

/// Appends the lowest `digits` hex digits of `bits`.
pub fn push_hex(out: &mut String, bits: u128, digits: u32) {
    out.extend(
        (0..digits)
            .rev()
            .map(|place| char::from(b"0123456789abcdef"[(bits >> (4 * place)) as usize & 15])),
    );
}

/// Appends a random (version 4) UUID.
pub fn push_uuid(out: &mut String, rng: &mut Rng) {
    let bits = rng.u128(..) & !(0xf << 76 | 0x3 << 62) | (0x4 << 76 | 0x2 << 62);
    push_hex(out, bits >> 96, 8);
    for (shift, digits) in [(80, 4), (64, 4), (48, 4), (0, 12)] {
        out.push('-');
        push_hex(out, bits >> shift, digits);
    }
}

pub fn push_address(out: &mut String, octets: [u8; 4]) {
    for (place, octet) in octets.into_iter().enumerate() {
        if place > 0 {
            out.push('.');
        }
        push_number(out, octet.into());
    }
}
