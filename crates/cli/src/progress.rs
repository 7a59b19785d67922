//! A progress bar that appears only on a terminal, and only once the work has proved long.

use std::cell::{Cell, OnceCell};
use std::fmt::{Display, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressState, ProgressStyle};

use crate::output::note;

const DELAY: Duration = Duration::from_millis(400);
const TICK: Duration = Duration::from_millis(100);
/// How much of a partial result is shown.
pub const PARTIAL_LINES: usize = 8;
const PARTIAL_LINE_CHARS: usize = 160;

pub struct Progress {
    started: Instant,
    template: &'static str,
    done: Cell<u64>,
    total: Cell<u64>,
    is_hidden: Cell<bool>,
    bar: OnceCell<ProgressBar>,
}

impl Progress {
    /// For reading input, whose size may be unknown.
    pub fn in_bytes(total: Option<u64>) -> Self {
        let template = match total {
            Some(_) => "{wide_bar} {bytes} of {total_bytes}, {eta} left",
            None => "{spinner} {bytes}",
        };
        Self::new(template, total.unwrap_or(u64::MAX))
    }

    /// For work that reports its own total through [`set`](Self::set).
    pub fn in_steps() -> Self {
        Self::new("{wide_bar} {percent}%, {eta} left", 0)
    }

    fn new(template: &'static str, total: u64) -> Self {
        let (done, total) = (Cell::new(0), Cell::new(total));
        Self {
            started: Instant::now(),
            template,
            done,
            total,
            is_hidden: Cell::new(false),
            bar: OnceCell::new(),
        }
    }

    pub fn restart(&self) {
        self.done.set(0);
    }

    pub fn add(&self, amount: u64) {
        self.set(self.done.get() + amount, self.total.get());
    }

    pub fn set(&self, done: u64, total: u64) {
        self.done.set(done);
        self.total.set(total);
        if self.is_hidden.get() || self.started.elapsed() < DELAY {
            return;
        }
        // indicatif draws nothing unless standard error is a terminal.
        let bar = self.bar.get_or_init(|| {
            let style = ProgressStyle::with_template(self.template).expect("a valid template");
            let bar = ProgressBar::new(total).with_style(style).with_position(done);
            // Or all the work so far would seem to have been done in this instant.
            bar.tick();
            bar.reset_eta();
            bar.with_finish(ProgressFinish::AndClear)
        });
        bar.set_length(total);
        bar.set_position(done);
    }

    /// Shows the time waited in place of a bar, for work done elsewhere that has reported no progress.
    pub fn show_wait(&self) {
        let bar = self.bar.get_or_init(|| {
            let waited = |state: &ProgressState, line: &mut dyn Write| {
                if state.elapsed() >= DELAY {
                    let _ = write!(line, "Working, {:.1} s", state.elapsed().as_secs_f64());
                }
            };
            let style = ProgressStyle::with_template("{waited}").expect("a valid template");
            let bar = ProgressBar::new_spinner().with_style(style.with_key("waited", waited));
            bar.with_finish(ProgressFinish::AndClear)
        });
        // Ticking takes a thread, which only a terminal is worth.
        if !bar.is_hidden() {
            bar.enable_steady_tick(TICK);
        }
    }

    /// Turns the time waited into a bar.
    pub fn show_elsewhere(&self, done: u64, total: u64) {
        let Some(bar) = self.bar.get().filter(|_| !self.is_hidden.get()) else { return };
        let template = format!("{}\n{{msg}}", self.template);
        bar.set_length(total);
        bar.set_position(done);
        bar.set_style(ProgressStyle::with_template(&template).expect("a valid template"));
    }

    /// Shows the start of an answer so far under the bar, in place of the last. It goes when the bar does.
    pub fn show_partial(&self, text: &str) {
        let Some(bar) = self.bar.get().filter(|_| !self.is_hidden.get()) else { return };
        let cut = |line: &str| line.chars().take(PARTIAL_LINE_CHARS).collect::<String>();
        let lines = text.lines().take(PARTIAL_LINES).map(|line| format!("\n  {}", cut(line)));
        let lines: String = lines.collect();
        bar.set_message(if lines.is_empty() { lines } else { format!("Partial result:{lines}") });
    }

    /// Writes a line to standard error, above the bar.
    pub fn note(&self, message: impl Display) {
        match self.bar.get() {
            Some(bar) => bar.suspend(|| note(message)),
            None => note(message),
        }
    }

    /// Removes the bar for good, to leave the terminal to other output.
    pub fn hide(&self) {
        if let Some(bar) = self.bar.get() {
            bar.finish_and_clear();
        }
        self.is_hidden.set(true);
    }
}
