//! Keeping each output of a job off its inputs and its other outputs, under whatever names they go.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use eqopt::RuleSet;

use crate::{files, terminal};

/// The exit status for wrong usage, as clap gives it.
const USAGE: i32 = 2;

/// A file's device and inode or, if it does not exist yet, those of its folder and its name there.
#[derive(PartialEq)]
struct Identity(u64, u64, Option<OsString>);

/// The files of a job so far. Inputs come first.
#[derive(Default)]
pub struct Job {
    inputs: Vec<(PathBuf, Identity)>,
    /// Each with its option.
    outputs: Vec<(&'static str, PathBuf, Option<Identity>)>,
}

impl Identity {
    fn of(metadata: &Metadata) -> Self {
        Self(metadata.dev(), metadata.ino(), None)
    }

    /// `None` for a terminal or `/dev/null`, where nothing is lost, and for a path that cannot be written.
    fn of_output(path: &Path) -> Option<Self> {
        // Writing tidies a path such as `in.ll/.`, which names nothing as it stands.
        let target = files::target_of(path).ok();
        let existing = metadata(path, io::stdout().as_fd())
            .ok()
            .or_else(|| fs::metadata(target.as_ref()?.components().as_path()).ok());
        if let Some(metadata) = existing {
            return (!metadata.file_type().is_char_device()).then(|| Self::of(&metadata));
        }
        let target = target?;
        let folder = fs::metadata(target.parent()?).ok()?;
        Some(Self(folder.dev(), folder.ino(), Some(target.file_name()?.to_owned())))
    }
}

fn metadata(path: &Path, stream: BorrowedFd<'_>) -> io::Result<Metadata> {
    if files::is_stream(path) { File::from(stream.try_clone_to_owned()?).metadata() } else { fs::metadata(path) }
}

/// Whether writing to `output` would change the existing `file`.
pub fn lands_on(output: &Path, file: &Path) -> bool {
    fs::metadata(file).is_ok_and(|file| Identity::of_output(output) == Some(Identity::of(&file)))
}

/// Ends the process for wrong usage.
pub fn refuse(message: String) -> ! {
    terminal::error(message);
    std::process::exit(USAGE)
}

impl Job {
    pub fn reading(mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        for path in paths {
            let file = metadata(path.as_ref(), io::stdin().as_fd()).ok().filter(Metadata::is_file);
            self.inputs.extend(file.map(|file| (path.as_ref().to_owned(), Identity::of(&file))));
        }
        self
    }

    pub fn using(self, rules: &RuleSet, cost_file: Option<&Path>) -> Self {
        self.reading(rules.files()).reading(cost_file)
    }

    /// Ends the process if `path` is a file that the job already has.
    pub fn writing(mut self, option: &'static str, path: &Path) -> Self {
        let identity = Identity::of_output(path);
        let name = if files::is_stream(path) { "standard output".into() } else { format!("`{}`", path.display()) };
        if let Some((input, _)) = self.inputs.iter().find(|(_, input)| Some(input) == identity.as_ref()) {
            let input =
                if files::is_stream(input) { "standard input".into() } else { format!("`{}`", input.display()) };
            refuse(format!("{option} would replace an input: it goes to {name}, and the job reads {input}"));
        }
        for (earlier, other, known) in &self.outputs {
            if identity.is_some() && identity == *known || files::is_stream(path) && files::is_stream(other) {
                refuse(format!("{earlier} and {option} would both go to {name}; name another file for one of them"));
            }
        }
        self.outputs.push((option, path.to_owned(), identity));
        self
    }
}
