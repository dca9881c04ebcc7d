//! The checksum of an uploaded file.

use std::io::{self, Read};

use xxhash_rust::xxh3::Xxh3;

/// A reader that sums what passes through it.
pub struct Checksummed<R> {
    reader: R,
    hasher: Box<Xxh3>,
}

impl<R> Checksummed<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, hasher: Box::default() }
    }

    /// XXH3 of the bytes read so far.
    pub fn checksum(&self) -> u64 {
        self.hasher.digest()
    }
}

impl<R: Read> Read for Checksummed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.reader.read(buffer)?;
        self.hasher.update(&buffer[..length]);
        Ok(length)
    }
}
