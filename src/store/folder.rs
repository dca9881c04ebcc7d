//! The data folder: its privacy, its syncing, and each process's scratch space inside it.

use std::{
    fs::{self, DirBuilder, File, OpenOptions},
    io,
    path::{Path, PathBuf},
};

use tempfile::{NamedTempFile, TempDir, TempPath};

use super::names::new_id;

/// Creates `path` for its owner alone. An existing folder is made so only while it is empty,
/// since it may be one that the user keeps other things in.
pub(super) fn private_folder(path: &Path) -> io::Result<()> {
    let is_new = !path.exists();
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
        builder.mode(0o700);
        if !is_new && fs::read_dir(path)?.next().is_none() {
            // A mounted volume may belong to someone else. What we put in it is private anyway.
            let _ = fs::set_permissions(path, fs::Permissions::from_mode(0o700));
        }
    }
    builder.recursive(true).create(path)?;
    match std::path::absolute(path)?.parent() {
        Some(parent) if is_new => sync_folder(parent),
        _ => Ok(()),
    }
}

/// Opens a file for writing, and creates it for its owner alone if it is not there.
pub(super) fn private_file(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(false).open(path)
}

/// Makes the names in a folder last through a power loss.
pub fn sync_folder(path: &Path) -> io::Result<()> {
    // Windows cannot open a folder as a file, and journals its names.
    if cfg!(unix) { File::open(path)?.sync_all() } else { Ok(()) }
}

pub(super) fn remove_folder(path: &Path) -> io::Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

/// The names in a folder, in order.
pub(super) fn names_in(path: &Path) -> io::Result<Vec<String>> {
    let name =
        |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into_owned());
    let mut names = fs::read_dir(path)?.map(name).collect::<io::Result<Vec<String>>>()?;
    names.sort();
    Ok(names)
}

/// Room that is set aside in the data folder. On a full disk SQLite cannot even record the deletion
/// that would make room.
pub(super) struct Reserve(PathBuf);

impl Reserve {
    const BYTES: usize = 256 << 10;

    pub fn of(data_dir: &Path) -> Self {
        Self(data_dir.join("run/reserve"))
    }

    /// Writes the reserve, or as much of it as there is room for.
    pub fn fill(&self) {
        if !fs::metadata(&self.0).is_ok_and(|file| file.len() == Self::BYTES as u64) {
            let _ = fs::write(&self.0, vec![1; Self::BYTES]);
        }
    }

    /// Frees the reserve. False if there was none.
    pub fn release(&self) -> bool {
        fs::remove_file(&self.0).is_ok()
    }
}

/// This process's own folder under `run/`. It holds a lock that the system releases when the
/// process dies, which tells the next one at once that its files and jobs are abandoned.
pub(super) struct Scratch {
    pub process: String,
    pub path: PathBuf,
    /// Processes that used this data folder and died without cleaning up.
    pub dead: Vec<String>,
    /// Whether no other process was using the data folder when this one started.
    pub alone: bool,
    _alive: File,
}

impl Scratch {
    /// The second value keeps other processes from starting until it is dropped.
    pub fn claim(data_dir: &Path) -> io::Result<(Self, File)> {
        let run = data_dir.join("run");
        private_folder(&run)?;
        let starting = private_file(&run.join("lock"))?;
        starting.lock()?;
        let (mut dead, mut alone) = (Vec::new(), true);
        for process in names_in(&run)?.into_iter().filter(|name| name.starts_with("process_")) {
            // A process that is stopping removes its folder, and this fails.
            let Ok(lock) = private_file(&run.join(&process).join("lock")) else { continue };
            if lock.try_lock().is_ok() {
                remove_folder(&run.join(&process))?;
                dead.push(process);
            } else {
                alone = false;
            }
        }
        let process = new_id("process_");
        let path = run.join(&process);
        fs::create_dir(&path)?;
        let alive = private_file(&path.join("lock"))?;
        alive.lock()?;
        Ok((Self { process, path, dead, alone, _alive: alive }, starting))
    }

    /// A folder that is removed when it is dropped.
    pub fn folder(&self) -> io::Result<TempDir> {
        tempfile::tempdir_in(&self.path)
    }

    /// An empty file that is removed when it is dropped.
    pub fn file(&self) -> io::Result<TempPath> {
        Ok(NamedTempFile::new_in(&self.path)?.into_temp_path())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // What stays is removed by the next process.
        let _ = remove_folder(&self.path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clears_away_the_dead_and_spares_the_living() {
        let data = tempfile::tempdir().unwrap();
        let (living, _) = Scratch::claim(data.path()).unwrap();
        let abandoned = data.path().join("run/process_dead");
        fs::create_dir_all(abandoned.join("upload")).unwrap();

        let (next, _) = Scratch::claim(data.path()).unwrap();
        assert_eq!(next.dead, ["process_dead"]);
        assert!(living.alone && !next.alone);
        assert!(living.path.exists() && !abandoned.exists());
    }
}
