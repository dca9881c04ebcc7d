//! A client's socket, with the two things that hyper leaves to us: a timeout on writes, and a
//! close that does not destroy the last reply.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
    time::{Instant, Sleep, sleep},
};

/// A closing connection is dropped once its client has been silent for this long.
const LINGER_SILENCE: Duration = Duration::from_millis(500);

pub(super) struct Connection {
    stream: TcpStream,
    stall_limit: Duration,
    /// Runs while a write, or the close, waits for the client.
    waiting: Option<Pin<Box<Sleep>>>,
    closed_at: Option<Instant>,
}

impl Connection {
    pub fn new(stream: TcpStream, stall_limit: Duration) -> Self {
        // This fails only on a socket that is already dead, which its first read will report.
        let _ = stream.set_nodelay(true);
        Self { stream, stall_limit, waiting: None, closed_at: None }
    }

    fn poll_waited(&mut self, context: &mut Context<'_>, limit: Duration) -> Poll<()> {
        self.waiting.get_or_insert_with(|| Box::pin(sleep(limit))).as_mut().poll(context)
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(context, bytes);
        if written.is_ready() {
            self.waiting = None;
            return written;
        }
        let stall_limit = self.stall_limit;
        self.poll_waited(context, stall_limit).map(|()| Err(io::ErrorKind::TimedOut.into()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    /// Closing a socket with unread bytes resets it. A client that is still sending a refused
    /// file would then see a broken pipe, not the refusal. So its bytes are read and dropped.
    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.closed_at.is_none() {
            ready!(Pin::new(&mut self.stream).poll_shutdown(context))?;
        }
        let closed_at = *self.closed_at.get_or_insert_with(Instant::now);
        let mut space = [0; 16 << 10];
        while closed_at.elapsed() < self.stall_limit {
            let mut unwanted = ReadBuf::new(&mut space);
            match Pin::new(&mut self.stream).poll_read(context, &mut unwanted) {
                Poll::Ready(Ok(())) if !unwanted.filled().is_empty() => self.waiting = None,
                Poll::Ready(_) => break,
                Poll::Pending => return self.poll_waited(context, LINGER_SILENCE).map(Ok),
            }
        }
        Poll::Ready(Ok(()))
    }
}
