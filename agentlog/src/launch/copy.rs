//! Copies one of the agent's standard streams, and shows each piece to an onlooker first.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::thread;
use std::time::Duration;

use agentlog_sys::channel::readable;

/// More than a pipe or a terminal holds, so all that the agent wrote before it ended.
const LAST_BYTES: usize = 1 << 20;

/// Ends with the agent, or when nobody reads any more. Each side finds out when its file is closed.
pub fn copy(
    mut source: &File,
    destination: &File,
    agent_ended: impl AsFd,
    mut onlooker: impl FnMut(&[u8]),
) {
    let mut buffer = vec![0; 64 << 10];
    let mut left = LAST_BYTES;
    while let Ok([true, has_ended]) =
        readable([Some(source.as_fd()), Some(agent_ended.as_fd())], None)
    {
        let length = match source.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => continue,
            Ok(0) | Err(_) => return,
            Ok(length) => length,
        };
        onlooker(&buffer[..length]);
        left = left.saturating_sub(if has_ended { length } else { 0 });
        if write_patiently(destination, &buffer[..length]).is_err() || left == 0 {
            return;
        }
    }
}

/// Writes everything, even where another program has left the descriptor non-blocking.
fn write_patiently(mut destination: impl Write, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match destination.write(bytes) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                thread::sleep(Duration::from_millis(2));
            }
            written => bytes = &bytes[written?..],
        }
    }
    Ok(())
}
