//! Which repository an event is for, and whose turn it is.

use crate::failure::Failure;
use crate::limits::REPOSITORIES;

/// Sorts a request's events by repository. Memory allows one ingest at a time, so repositories take
/// turns, in the order in which the request first names them.
pub struct Router {
    fallback: String,
    is_repository: fn(&str) -> bool,
    /// The index of events that name none.
    pub(crate) default_index: Option<String>,
    found: Vec<String>,
    turn: usize,
}

impl Router {
    /// Sends every event to one repository.
    pub fn to(repository: String) -> Self {
        Self::by_index(repository, |_| false)
    }

    /// Takes an event's index for its repository, and `fallback` if there is none that could be one.
    pub fn by_index(fallback: String, is_repository: fn(&str) -> bool) -> Self {
        Self { fallback, is_repository, default_index: None, found: Vec::new(), turn: 0 }
    }

    /// Sets the index that the request names for all its events.
    pub fn with_index(self, default_index: Option<String>) -> Self {
        Self { default_index, ..self }
    }

    /// Moves on to the next repository. False if all have had their turn.
    pub fn next_turn(&mut self) -> bool {
        self.turn += 1;
        self.turn < self.found.len()
    }

    /// The repository for this index, if it is its turn.
    pub(crate) fn due(&mut self, index: Option<&[u8]>) -> Result<Option<&str>, Failure> {
        let index = index.map_or(self.default_index.as_deref(), |index| str::from_utf8(index).ok());
        let name = index.filter(|name| (self.is_repository)(name)).unwrap_or(&self.fallback);
        if !self.found.iter().any(|found| found == name) {
            if self.found.len() == REPOSITORIES {
                let message = format!("the request names more than {REPOSITORIES} repositories");
                return Err(Failure::too_large(message));
            }
            self.found.push(name.to_owned());
        }
        Ok(self.found.get(self.turn).map(String::as_str).filter(|&due| due == name))
    }
}
