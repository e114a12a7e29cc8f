//! Messages between the launcher, the keeper and the worker: a length, JSON, and descriptors.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Room for the longest command line with every byte escaped.
const MAX_BYTES: usize = 16 << 20;
const MAX_DESCRIPTORS: usize = 16;
const CONTROL_BYTES: usize = rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS));

pub struct Channel(UnixStream);

/// A message that has not been parsed.
pub struct Frame {
    pub bytes: Vec<u8>,
    pub descriptors: Vec<OwnedFd>,
}

impl Frame {
    pub fn parse<T: DeserializeOwned>(&self) -> io::Result<T> {
        Ok(serde_json::from_slice(&self.bytes)?)
    }
}

impl Channel {
    pub fn pair() -> io::Result<(Self, Self)> {
        UnixStream::pair().map(|(one, other)| (Self(one), Self(other)))
    }

    /// Bounds how long the other end can hold up one read or write.
    pub fn set_patience(&self, patience: Duration) -> io::Result<()> {
        self.0.set_read_timeout(Some(patience))?;
        self.0.set_write_timeout(Some(patience))
    }

    /// What has been sent can still be received, and then comes the end.
    pub fn stop_receiving(&self) {
        let _ = self.0.shutdown(Shutdown::Read);
    }

    pub fn send(&self, message: &impl Serialize) -> io::Result<()> {
        self.send_with(message, &[])
    }

    pub fn send_with(&self, message: &impl Serialize, fds: &[BorrowedFd]) -> io::Result<()> {
        self.send_bytes(&serde_json::to_vec(message)?, fds)
    }

    pub fn send_bytes(&self, bytes: &[u8], fds: &[BorrowedFd]) -> io::Result<()> {
        let length = checked(bytes.len())? as u32;
        let mut space = [MaybeUninit::uninit(); CONTROL_BYTES];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if !fds.is_empty() && !control.push(SendAncillaryMessage::ScmRights(fds)) {
            return Err(Errno::TOOMANYREFS.into());
        }
        let length = length.to_le_bytes();
        let header = [IoSlice::new(&length)];
        retry_on_intr(|| sendmsg(&self.0, &header, &mut control, SendFlags::NOSIGNAL))?;
        (&self.0).write_all(bytes)
    }

    /// The next message, or `None` once the other end has gone.
    pub fn receive<T: DeserializeOwned>(&self) -> io::Result<Option<T>> {
        self.receive_frame()?.map(|frame| frame.parse()).transpose()
    }

    pub fn receive_frame(&self) -> io::Result<Option<Frame>> {
        let mut length = [0; 4];
        let mut space = [MaybeUninit::uninit(); CONTROL_BYTES];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let header = &mut [IoSliceMut::new(&mut length)];
        let received =
            retry_on_intr(|| recvmsg(&self.0, header, &mut control, RecvFlags::CMSG_CLOEXEC));
        let filled = match received.map(|message| message.bytes) {
            Ok(0) | Err(Errno::CONNRESET) => return Ok(None),
            filled => filled?,
        };
        let mut descriptors = Vec::new();
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(received) = message {
                descriptors.extend(received);
            }
        }
        (&self.0).read_exact(&mut length[filled..])?;
        let mut bytes = vec![0; checked(u32::from_le_bytes(length) as usize)?];
        (&self.0).read_exact(&mut bytes)?;
        Ok(Some(Frame { bytes, descriptors }))
    }
}

fn checked(length: usize) -> io::Result<usize> {
    if length > MAX_BYTES {
        return Err(io::Error::other(format!("a message is over {} MiB", MAX_BYTES >> 20)));
    }
    Ok(length)
}

impl From<UnixStream> for Channel {
    fn from(stream: UnixStream) -> Self {
        Self(stream)
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Waits until one of `sources` can be read or has ended, and says which. `None` is never ready.
pub fn readable<const N: usize>(
    sources: [Option<BorrowedFd>; N],
    timeout: Option<Duration>,
) -> io::Result<[bool; N]> {
    let mut polled: Vec<_> =
        sources.iter().flatten().map(|source| PollFd::new(source, PollFlags::IN)).collect();
    let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
    retry_on_intr(|| poll(&mut polled, timeout.as_ref()))?;
    let mut ready = polled.iter().map(|source| !source.revents().is_empty());
    Ok(sources.map(|source| source.is_some() && ready.next() == Some(true)))
}
