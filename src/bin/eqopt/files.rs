//! Reading modules and graphs, and writing results, with `-` for the standard streams.

use std::borrow::Cow;
use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use eqopt::extract::LabelledGraph;
use eqopt::inkwell::context::Context;
use eqopt::inkwell::module::Module;
use eqopt::{Error, llvm};
use tempfile::NamedTempFile;

pub fn is_stream(path: &Path) -> bool {
    path == Path::new("-")
}

/// Whether `path` stands for a file that the shell has opened, and may be appending to.
fn is_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|name| path.starts_with(name))
}

/// Where writing to `path` leads, through symbolic links, even to a file that does not exist yet.
pub fn target_of(path: &Path) -> io::Result<PathBuf> {
    /// As many as Linux follows.
    const MAX_LINKS: usize = 40;
    let mut target = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let Ok(link) = fs::read_link(&target) else { return Ok(target) };
        target.pop();
        target.push(link);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

/// Whether output to `path` is added to what came before, rather than replacing it.
pub fn is_sink(path: &Path) -> bool {
    is_stream(path) || is_descriptor(path) || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file())
}

/// The format that a file's extension names.
pub fn format_of<F: clap::ValueEnum>(path: &Path) -> Option<F> {
    F::from_str(path.extension()?.to_str()?, true).ok()
}

/// What to call an input, and its bytes.
fn read(path: &Path) -> Result<(Cow<'_, str>, Vec<u8>), Error> {
    let name = if is_stream(path) { "<stdin>".into() } else { path.to_string_lossy() };
    let mut bytes = Vec::new();
    let read = if is_stream(path) {
        io::stdin().read_to_end(&mut bytes)
    } else {
        fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes))
    };
    read.map_err(|error| Error::io(&*name, error))?;
    Ok((name, bytes))
}

pub fn read_graph(path: &Path, roots: &[String]) -> Result<LabelledGraph, Error> {
    let (name, bytes) = read(path)?;
    Ok(LabelledGraph::from_json_with_roots(&name, &bytes, &Vec::from_iter(roots.iter().map(String::as_str)))?)
}

pub fn read_module<'ctx>(context: &'ctx Context, path: &Path) -> Result<Module<'ctx>, Error> {
    let (name, bytes) = read(path)?;
    let _guard = llvm::CrashGuard::new(&format!(
        "eqopt: error: {name}: LLVM's reader crashed; the file is corrupt or nested too deeply\n"
    ));
    let input = llvm::read(context, &name, &bytes)?;
    if input.stripped_debug_info {
        crate::terminal::warning(format_args!("{name}: ignoring invalid or outdated debug info"));
    }
    Ok(input.module)
}

pub fn print(text: &str) -> Result<(), Error> {
    Pending::new(Path::new("-"), text.into())?.commit()
}

/// Output that replaces its file only when committed, and then all at once.
pub struct Pending {
    path: PathBuf,
    contents: Contents,
}

enum Contents {
    /// Written beside the file that it is to replace.
    Staged(NamedTempFile, PathBuf),
    /// For standard output, a device or a pipe, which cannot be replaced.
    Held(Vec<u8>),
}

impl Pending {
    pub fn new(path: &Path, bytes: Vec<u8>) -> Result<Self, Error> {
        let existing = fs::metadata(path).ok();
        let stage = || {
            if existing.as_ref().is_some_and(fs::Metadata::is_dir) {
                return Err(io::ErrorKind::IsADirectory.into());
            } else if is_sink(path) {
                return Ok(None);
            }
            // Through a symbolic link, so that the link stays one.
            let target = target_of(path)?;
            let folder = target.parent().unwrap_or(&target);
            fs::metadata(folder)?;
            let mut file =
                tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
            if let Some(existing) = &existing {
                file.as_file().set_permissions(existing.permissions())?;
            }
            file.write_all(&bytes)?;
            Ok(Some(Contents::Staged(file, target)))
        };
        let staged = if is_stream(path) { None } else { stage().map_err(|error| Error::io(path, error))? };
        Ok(Self { path: path.to_owned(), contents: staged.unwrap_or(Contents::Held(bytes)) })
    }

    pub fn commit(self) -> Result<(), Error> {
        let written = match self.contents {
            Contents::Staged(file, target) => file.persist(target).map(drop).map_err(|failure| failure.error),
            Contents::Held(bytes) if is_stream(&self.path) => {
                io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush())
            }
            Contents::Held(bytes) => {
                fs::OpenOptions::new().append(true).open(&self.path).and_then(|mut file| file.write_all(&bytes))
            }
        };
        match written {
            // A reader such as `head` has all that it wants.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            _ => written.map_err(|error| Error::io(self.path, error)),
        }
    }
}
