//! Streams of bytes: looking ahead, limiting and unpacking.

use std::{
    fs::File,
    io::{self, BufReader, Chain, Cursor, Read},
};

use bytes::Bytes;

use super::context::{ReadContext, Seekable};
use crate::{
    problem::{Problem, Result},
    table::{
        limits::{check_bytes, unreadable},
        mapping::map,
    },
};

/// A file to read.
pub enum FileSource<'a> {
    Held(Bytes),
    Arriving(Box<dyn Read + Send + 'a>),
}

type Rewound<R> = Chain<Cursor<Vec<u8>>, R>;

/// The first `count` bytes, or all there are, and a stream that still starts with them.
pub fn peek<R: Read>(mut source: R, count: usize) -> Result<(Vec<u8>, Rewound<R>)> {
    let mut head = Vec::with_capacity(count);
    source.by_ref().take(count as u64).read_to_end(&mut head)?;
    Ok((head.clone(), Cursor::new(head).chain(source)))
}

/// Fails as soon as more than `limit` bytes have passed.
pub struct Capped<R> {
    source: R,
    passed: u64,
    limit: u64,
}

impl<R> Capped<R> {
    pub fn new(source: R, limit: u64) -> Self {
        Self { source, passed: 0, limit }
    }
}

impl<R: Read> Read for Capped<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::Interrupted => error,
            _ => Problem::from(error).into(),
        })?;
        self.passed += count as u64;
        check_bytes(self.passed, self.limit)?;
        Ok(count)
    }
}

/// Reports an unpacker's errors as damage to the file. Its source's errors pass through unchanged.
pub struct Unpacking<R>(pub R);

impl<R: Read> Read for Unpacking<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| {
            let damaged =
                |error| unreadable(format!("The packed file is damaged or cut off: {error}."));
            error.downcast::<Problem>().unwrap_or_else(damaged).into()
        })
    }
}

/// All of a stream, for formats that need seeking. A large one is mapped from a file.
pub fn whole(source: &mut dyn Read, context: ReadContext<'_>) -> Result<Bytes> {
    const IN_MEMORY: u64 = 4 << 20;
    if let Some(Seekable::Memory(file)) = context.whole {
        check_bytes(file.len() as u64, context.limits.bytes)?;
        return Ok(file.clone());
    }
    let mut start = Vec::new();
    if source.take(IN_MEMORY).read_to_end(&mut start)? < IN_MEMORY as usize {
        return Ok(start.into());
    }
    let mut source = BufReader::with_capacity(1 << 20, start.chain(source));
    let file = if let Some(Seekable::File(copy)) = context.whole {
        io::copy(&mut source, &mut io::sink())?;
        File::open(copy)?
    } else {
        let mut file = tempfile::tempfile_in(&context.limits.scratch)?;
        io::copy(&mut source, &mut file)?;
        file
    };
    Ok(Bytes::from_owner(map(&file)?))
}
