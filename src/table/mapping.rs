//! Files as memory.

use std::fs::File;

use memmap2::Mmap;

use crate::problem::Result;

pub fn map(file: &File) -> Result<Mmap> {
    // SAFETY: the files that are mapped lie in fitd's private folder or have no name, and none is
    // changed once it is complete.
    Ok(unsafe { Mmap::map(file) }?)
}
