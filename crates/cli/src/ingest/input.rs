//! What `kerf ingest` reads: files, the files under folders, and standard input.

use std::collections::HashSet;
use std::fmt;
use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::failure::{Failure, Result};

pub enum Input {
    Stdin,
    /// A pipe or a device has no size.
    File {
        path: PathBuf,
        size_bytes: Option<u64>,
    },
}

impl Input {
    /// The `@source` of its events.
    pub fn source(&self) -> Option<String> {
        matches!(self, Self::File { .. }).then(|| self.to_string())
    }

    pub fn size_bytes(&self) -> Option<u64> {
        match self {
            Self::Stdin => None,
            Self::File { size_bytes, .. } => *size_bytes,
        }
    }

    /// Whether it is a regular file, which can be read again.
    pub fn is_file(&self) -> bool {
        self.size_bytes().is_some()
    }

    pub(super) fn open(&self) -> io::Result<File> {
        match self {
            Self::Stdin => Ok(io::stdin().as_fd().try_clone_to_owned()?.into()),
            Self::File { path, .. } => File::open(path),
        }
    }
}

impl fmt::Display for Input {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Stdin => formatter.write_str("standard input"),
            Self::File { path, .. } => path.display().fmt(formatter),
        }
    }
}

/// The inputs that the arguments name. A missing one fails here, before anything is stored.
pub fn expand(arguments: &[PathBuf], repository: &Path) -> Result<Vec<Input>> {
    if arguments.is_empty() {
        if io::stdin().is_terminal() {
            return Err(Failure::Usage("name the files to ingest, or pipe logs in".into()));
        }
        return Ok(vec![Input::Stdin]);
    }
    let mut inputs = Vec::new();
    for path in arguments {
        if path == Path::new("-") {
            inputs.push(Input::Stdin);
        } else if path.is_dir() {
            add_files_under(path, repository, &mut inputs)?;
        } else {
            inputs.push(file(path.clone())?);
        }
    }
    Ok(inputs)
}

fn file(path: PathBuf) -> Result<Input> {
    let metadata = fs::metadata(&path).map_err(|error| Failure::of(path.display(), error))?;
    Ok(Input::File { path, size_bytes: metadata.is_file().then_some(metadata.len()) })
}

/// Goes by name. Leaves out hidden entries, the repository itself, and a second link to one file.
fn add_files_under(folder: &Path, repository: &Path, inputs: &mut Vec<Input>) -> Result<()> {
    let mut seen: HashSet<PathBuf> = repository.canonicalize().into_iter().collect();
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let wanted = walk.filter_entry(|entry| {
        (entry.depth() == 0 || !entry.is_hidden())
            && entry.path().canonicalize().map_or(true, |real| seen.insert(real))
    });
    for entry in wanted {
        let entry = entry.map_err(|error| Failure::of(folder.display(), error))?;
        if entry.file_type().is_file() {
            inputs.push(file(entry.into_path())?);
        }
    }
    Ok(())
}
