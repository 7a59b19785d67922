//! A web server's access log in the combined format. A visitor asks for a page, then for what the page needs.

use fastrand::Rng;

use crate::clock::Clock;
use crate::random::{Weighted, favour_first, log_normal, per_mille, traits_of};
use crate::random::{push_address, push_hex, push_number, push_uuid};
use crate::traffic::Log;

const VISITORS: usize = 300_000;
const PAGES: usize = 100_000;
const ASSETS: usize = 5000;
const SITE: &str = "https://shop.example.com";

const DEPARTMENTS: &[&str] =
    &["kitchen", "garden", "lighting", "furniture", "tools", "textiles", "storage", "outdoor"];
const MATERIALS: &[&str] =
    &["oak", "steel", "linen", "ceramic", "bamboo", "copper", "walnut", "wool", "glass", "slate"];
const GOODS: &[&str] = &[
    "table", "lamp", "shelf", "bowl", "stool", "basket", "mirror", "planter", "tray", "bench",
    "hook",
];
const ASSET_TYPES: &[(&str, &str)] =
    &[("js/chunk-", ".js"), ("img/", ".webp"), ("css/style-", ".css"), ("fonts/", ".woff2")];
/// Each call's method and URL, and how the URL ends.
const CALLS: &[(&str, &str, Ending)] = &[
    ("GET", "/api/v2/stock?variant=", Ending::Id),
    ("GET", "/api/v2/search?q=", Ending::Words),
    ("GET", "/api/v2/baskets/", Ending::Uuid),
    ("POST", "/api/v2/analytics/events", Ending::Nothing),
    ("GET", "/api/v2/recommendations?limit=12&for=", Ending::Id),
    ("POST", "/api/v2/orders", Ending::Nothing),
    ("DELETE", "/api/v2/wishlist/items/", Ending::Id),
];
const SOURCES: &[&str] = &[
    "-",
    "https://search.example.org/",
    "https://shop.example.com/",
    "https://news.example.net/offers",
];
/// The text around each browser's version, and its newest version.
const AGENTS: &[(&str, u64, &str)] = &[
    (
        "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/",
        143,
        ".0.0.0 Safari/537.36",
    ),
    ("ShopApp/", 31, ".2 (Android)"),
    (
        "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/",
        143,
        ".0.0.0 Mobile Safari/537.36",
    ),
    (
        "Mozilla/5.0 (iPhone; CPU iPhone OS 18_6 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/",
        18,
        ".0 Mobile/15E148 Safari/604.1",
    ),
    (
        "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/",
        143,
        ".0.0.0 Safari/537.36",
    ),
    ("Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/", 146, ".0"),
    ("Mozilla/5.0 (compatible; ExampleBot/", 9, ".1; +https://search.example.org/bot)"),
];

#[derive(Clone, Copy)]
enum Ending {
    Nothing,
    Id,
    Uuid,
    Words,
}

#[derive(Clone, Copy)]
enum Target {
    Page,
    Asset(u64),
    Call,
}

pub struct Event {
    visitor: u64,
    page: u64,
    target: Target,
}

pub struct AccessLog {
    clock: Clock,
    visitors: Weighted,
    pages: Weighted,
    assets: Weighted,
}

impl AccessLog {
    pub fn new() -> Self {
        Self {
            clock: Clock::access(),
            visitors: Weighted::zipf(VISITORS, 0.7),
            pages: Weighted::zipf(PAGES, 0.8),
            assets: Weighted::zipf(ASSETS, 1.0),
        }
    }
}

impl Log for AccessLog {
    type Event = Event;

    fn plan(&self, rng: &mut Rng, mut emit: impl FnMut(f64, Event)) {
        let (visitor, page) = (self.visitors.draw(rng) as u64, self.pages.draw(rng) as u64);
        emit(0.0, Event { visitor, page, target: Target::Page });
        for _ in 0..rng.u8(..=3) {
            let target = if rng.u8(..3) == 0 {
                Target::Asset(self.assets.draw(rng) as u64)
            } else {
                Target::Call
            };
            emit(log_normal(rng, 900.0, 1.3), Event { visitor, page, target });
        }
    }

    fn push(&mut self, out: &mut String, rng: &mut Rng, time_ms: i64, event: &Event) {
        let mut visitor = traits_of(event.visitor);
        push_address(
            out,
            [visitor.u8(11..127), visitor.u8(..), visitor.u8(..), visitor.u8(1..255)],
        );
        if visitor.u8(..10) == 0 {
            out.push_str(" - u");
            push_number(out, 100_000 + event.visitor);
        } else {
            out.push_str(" - -");
        }
        out.push_str(" [");
        self.clock.push(out, time_ms);
        out.push_str("] \"");
        let body_bytes = push_request(out, rng, event);
        out.push_str(if visitor.u8(..4) == 0 { " HTTP/1.1\" " } else { " HTTP/2.0\" " });
        let status = match event.target {
            Target::Asset(_) => per_mille(rng, &[(780, 200), (215, 304), (5, 404)]),
            _ => per_mille(rng, &[(940, 200), (25, 302), (20, 404), (7, 401), (5, 500), (3, 503)]),
        };
        push_number(out, status);
        out.push(' ');
        push_number(
            out,
            match status {
                200 => body_bytes,
                302 | 304 => 0,
                _ => 153,
            },
        );
        out.push_str(" \"");
        if let Target::Page = event.target {
            out.push_str(favour_first(rng, SOURCES));
        } else {
            out.push_str(SITE);
            push_page(out, event.page);
        }
        let (before, newest, after) = favour_first(&mut visitor, AGENTS);
        out.extend(["\" \"", before]);
        push_number(out, newest - favour_first(&mut visitor, &[0, 1, 2, 3, 4]));
        out.extend([after, "\""]);
    }
}

/// Appends the method and the URL, and returns the size of a successful reply.
fn push_request(out: &mut String, rng: &mut Rng, event: &Event) -> u64 {
    match event.target {
        Target::Page => {
            out.push_str("GET ");
            push_page(out, event.page);
            if rng.u8(..5) < 2 {
                out.push_str("?click_id=");
                push_hex(out, rng.u64(..).into(), 16);
            }
            log_normal(rng, 18_000.0, 0.3) as u64
        }
        Target::Asset(number) => {
            let mut asset = traits_of(2 << 32 | number);
            let (folder, extension) = favour_first(&mut asset, ASSET_TYPES);
            out.extend(["GET /static/", folder]);
            push_hex(out, asset.u32(..).into(), 8);
            out.push_str(extension);
            log_normal(&mut asset, 25_000.0, 1.2) as u64
        }
        Target::Call => {
            let (method, url, ending) = favour_first(rng, CALLS);
            out.extend([method, " ", url]);
            match ending {
                Ending::Nothing => {}
                Ending::Id => push_number(out, rng.u64(1_000_000..10_000_000)),
                Ending::Uuid => push_uuid(out, rng),
                Ending::Words => {
                    out.extend([favour_first(rng, MATERIALS), "+", favour_first(rng, GOODS)])
                }
            }
            log_normal(rng, 600.0, 0.8) as u64
        }
    }
}

fn push_page(out: &mut String, number: u64) {
    let mut page = traits_of(1 << 32 | number);
    out.extend(["/products/", favour_first(&mut page, DEPARTMENTS), "/"]);
    out.extend([favour_first(&mut page, MATERIALS), "-", favour_first(&mut page, GOODS), "-"]);
    push_number(out, page.u64(10_000..100_000));
}
