//! Application logs. A request passes through a few services and writes a few lines in each.

use fastrand::Rng;

use crate::clock::Clock;
use crate::messages::{Pattern, Patterns};
use crate::phrases::SERVICES;
use crate::random::{
    Weighted, favour_first, log_normal, per_mille, push_hex, push_hundredths, push_number,
    traits_of,
};
use crate::traffic::Log;

const USERS: usize = 300_000;
const PODS_PER_SERVICE: u64 = 6;
const THREADS_PER_POD: u64 = 16;
/// Every service is rolled out this often, which renames its pods.
const ROLLOUT_MS: i64 = 60 * 3_600_000;
const REGIONS: &[&str] = &["us-east-1", "eu-central-1", "ap-southeast-2"];

#[derive(Clone, Copy)]
pub enum Layout {
    Json,
    Text,
}

#[derive(Clone, Copy)]
pub struct Event {
    trace: u128,
    user: u64,
    service: usize,
    pod: u64,
    thread: u64,
    /// A service's last line for a request says how it answered.
    answered: bool,
}

pub struct ApplicationLog {
    layout: Layout,
    clock: Clock,
    users: Weighted,
    services: Weighted,
    patterns: Vec<Patterns>,
}

impl ApplicationLog {
    pub fn new(layout: Layout) -> Self {
        let (clock, quote) = match layout {
            Layout::Json => (Clock::rfc3339(), "\\\""),
            Layout::Text => (Clock::plain(), "\""),
        };
        Self {
            layout,
            clock,
            users: Weighted::zipf(USERS, 0.7),
            services: Weighted::zipf(SERVICES.len(), 0.9),
            patterns: (0..SERVICES.len())
                .map(|service| Patterns::of_service(service, quote))
                .collect(),
        }
    }
}

impl Log for ApplicationLog {
    type Event = Event;

    fn plan(&self, rng: &mut Rng, mut emit: impl FnMut(f64, Event)) {
        let trace = rng.u128(..);
        // Multiplying by a prime permutes the ranks, so that an id says nothing of how busy its user is.
        let user = 100_000 + (self.users.draw(rng) as u64 + 1) * 104_729 % USERS as u64;
        let mut offset_ms = 0.0;
        for _ in 0..per_mille(rng, &[(550, 1), (300, 2), (150, 3)]) {
            let (service, pod, thread) = (
                self.services.draw(rng),
                rng.u64(..PODS_PER_SERVICE),
                rng.u64(1..=THREADS_PER_POD),
            );
            for lines_left in (0..rng.u8(1..=5)).rev() {
                emit(
                    offset_ms,
                    Event { trace, user, service, pod, thread, answered: lines_left == 0 },
                );
                offset_ms += log_normal(rng, 40.0, 1.4);
            }
        }
    }

    fn push(&mut self, out: &mut String, rng: &mut Rng, time_ms: i64, event: &Event) {
        let pattern = self.patterns[event.service].draw(rng);
        match self.layout {
            Layout::Json => {
                out.push_str(r#"{"timestamp":""#);
                self.clock.push(out, time_ms);
                push_json_fields(out, rng, time_ms, event, pattern);
            }
            Layout::Text => {
                self.clock.push(out, time_ms);
                push_text_fields(out, rng, event, pattern);
            }
        }
    }
}

fn push_json_fields(
    out: &mut String,
    rng: &mut Rng,
    time_ms: i64,
    event: &Event,
    pattern: &Pattern,
) {
    let region = REGIONS[event.pod as usize % REGIONS.len()];
    out.extend([r#"","level":""#, pattern.level, r#"","service":""#, SERVICES[event.service].0]);
    out.extend([r#"","region":""#, region, r#"","pod":""#]);
    push_pod(out, time_ms, event);
    out.push_str(r#"","trace_id":""#);
    push_hex(out, event.trace, 32);
    out.push_str(r#"","user_id":"u"#);
    push_number(out, event.user);
    out.push_str(r#"","message":""#);
    pattern.push(out, rng);
    out.push('"');
    if event.answered {
        push_http(out, rng, event, pattern);
    }
    out.push('}');
}

/// Appends a name as Kubernetes gives them: the service, a hash of its version, and a suffix.
fn push_pod(out: &mut String, time_ms: i64, event: &Event) {
    const LETTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
    let service = event.service as i64;
    let rollout = (time_ms + service * ROLLOUT_MS / SERVICES.len() as i64).div_euclid(ROLLOUT_MS);
    let version = traits_of((rollout << 8 | service) as u64).u64(..);
    out.extend([SERVICES[event.service].0, "-"]);
    push_hex(out, version.into(), 10);
    out.push('-');
    let mut pod = traits_of(version ^ event.pod);
    out.extend((0..5).map(|_| char::from(LETTERS[usize::from(pod.u8(..LETTERS.len() as u8))])));
}

fn push_http(out: &mut String, rng: &mut Rng, event: &Event, pattern: &Pattern) {
    let method = per_mille(rng, &[(720, "GET"), (200, "POST"), (55, "PUT"), (25, "DELETE")]);
    out.extend([r#","http":{"method":""#, method, r#"","path":"/api/v2/"#, pattern.thing, "/"]);
    if rng.u8(..3) == 0 {
        push_number(out, rng.u64(1_000_000..10_000_000));
    } else {
        out.push_str(favour_first(rng, &["current", "summary", "search", "history", "batch"]));
    }
    out.push_str(r#"","status":"#);
    push_number(out, status(rng, pattern));
    out.push_str(r#","duration_ms":"#);
    push_duration_ms(out, rng, event);
    out.push_str(r#","bytes":"#);
    push_number(out, log_normal(rng, 1800.0, 1.0) as u64);
    out.push('}');
}

fn push_text_fields(out: &mut String, rng: &mut Rng, event: &Event, pattern: &Pattern) {
    out.extend([" ", pattern.level, " [exec-"]);
    push_number(out, event.thread);
    out.extend(["] shop.", SERVICES[event.service].0, ".", pattern.thing, " - "]);
    pattern.push(out, rng);
    out.push_str(" request=");
    push_hex(out, event.trace, 16);
    if event.answered {
        out.push_str(" user=u");
        push_number(out, event.user);
        out.push_str(" status=");
        push_number(out, status(rng, pattern));
        out.push_str(" duration_ms=");
        push_duration_ms(out, rng, event);
    }
}

fn status(rng: &mut Rng, pattern: &Pattern) -> u64 {
    match pattern.level {
        "ERROR" => per_mille(rng, &[(600, 500), (150, 502), (150, 503), (100, 504)]),
        "WARN" => {
            per_mille(rng, &[(550, 200), (200, 404), (100, 400), (70, 409), (50, 429), (30, 401)])
        }
        _ => per_mille(rng, &[(880, 200), (60, 201), (35, 204), (25, 304)]),
    }
}

fn push_duration_ms(out: &mut String, rng: &mut Rng, event: &Event) {
    push_hundredths(out, 1.0 + log_normal(rng, 30.0 + 12.0 * event.service as f64, 1.1));
}
