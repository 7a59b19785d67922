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

    /// The repository of events that name no index.
    pub fn default_repository(&self) -> &str {
        self.repository(self.default_index.as_deref())
    }

    /// Moves on to the next repository. False if all have had their turn.
    pub fn next_turn(&mut self) -> bool {
        self.turn += 1;
        self.turn < self.found.len()
    }

    /// The repository for this index, if it is its turn.
    pub(crate) fn due(&mut self, index: Option<&[u8]>) -> Result<Option<&str>, Failure> {
        let name = match index {
            Some(index) => self.repository(str::from_utf8(index).ok()),
            None => self.default_repository(),
        };
        let known = self.found.iter().position(|found| found == name);
        let turn = known.unwrap_or(self.found.len());
        if turn == REPOSITORIES {
            let message = format!("the request names more than {REPOSITORIES} repositories");
            return Err(Failure::too_large(message));
        }
        if known.is_none() {
            self.found.push(name.to_owned());
        }
        Ok((turn == self.turn).then(|| self.found[turn].as_str()))
    }

    fn repository<'a>(&'a self, index: Option<&'a str>) -> &'a str {
        index.filter(|name| (self.is_repository)(name)).unwrap_or(&self.fallback)
    }
}
