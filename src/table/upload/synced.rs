//! A file that goes to the disk while it is still being written.

use std::{
    fs::{self, File},
    io::{self, IoSlice, Write},
    path::Path,
    sync::mpsc::{SyncSender, sync_channel},
    thread::{self, JoinHandle},
};

/// A thread syncs what has been written so far, so that little is left to wait for at the end.
pub struct SyncedFile {
    file: File,
    unsynced: usize,
    nudge: SyncSender<()>,
    syncing: Syncing,
}

pub struct Syncing(JoinHandle<io::Result<()>>);

/// What the system's cache is to do with the pages that have reached the disk.
#[derive(Clone, Copy, PartialEq)]
pub enum Caching {
    Keep,
    Forget,
}

impl SyncedFile {
    const SYNC_BYTES: usize = 8 << 20;

    /// Replaces any file at `path` by a new one, so that a mapping of the old one stays whole.
    pub fn create(path: &Path, caching: Caching) -> io::Result<Self> {
        if path.exists() {
            fs::remove_file(path)?;
        }
        let file = File::create_new(path)?;
        let (nudge, nudges) = sync_channel(1);
        let handle = file.try_clone()?;
        let keep_syncing = move || nudges.iter().try_for_each(|()| sync(&handle, caching));
        let syncing = Syncing(thread::Builder::new().name("sync".into()).spawn(keep_syncing)?);
        Ok(Self { file, unsynced: 0, nudge, syncing })
    }

    /// Starts the last sync.
    pub fn finish(self) -> Syncing {
        // A nudge that is still waiting serves as well. If the thread has failed, `wait` says why.
        self.nudge.try_send(()).ok();
        self.syncing
    }

    fn count(&mut self, written: usize) -> usize {
        self.unsynced += written;
        if self.unsynced >= Self::SYNC_BYTES && self.nudge.try_send(()).is_ok() {
            self.unsynced = 0;
        }
        written
    }
}

fn sync(file: &File, caching: Caching) -> io::Result<()> {
    file.sync_data()?;
    if caching == Caching::Forget {
        // This is only advice.
        #[cfg(target_os = "linux")]
        rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed).ok();
    }
    Ok(())
}

impl Syncing {
    pub fn wait(self) -> io::Result<()> {
        self.0
            .join()
            .unwrap_or_else(|_| Err(io::Error::other("the thread that syncs has panicked")))
    }
}

impl Write for SyncedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).map(|written| self.count(written))
    }

    fn write_vectored(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        self.file.write_vectored(slices).map(|written| self.count(written))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
