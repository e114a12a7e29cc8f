//! Servers outside the tree, for tests inside `isolated`. Each lives until the tests end.

use std::io::{Read, Write};
use std::net::{TcpListener, UdpSocket};
use std::thread;

use crate::support::Scratch;

/// Answers on a loopback port, over UDP and TCP: every name has 127.0.0.7, unless it begins `absent`.
pub fn dns(port: u16) {
    let udp = UdpSocket::bind(("127.0.0.1", port)).unwrap();
    thread::spawn(move || {
        let mut question = [0; 512];
        while let Ok((length, client)) = udp.recv_from(&mut question) {
            let _ = udp.send_to(&answer(&question[..length]), client);
        }
    });
    let tcp = TcpListener::bind(("127.0.0.1", port)).unwrap();
    thread::spawn(move || {
        for mut client in tcp.incoming().flatten() {
            let mut length = [0; 2];
            while client.read_exact(&mut length).is_ok() {
                let mut question = vec![0; u16::from_be_bytes(length).into()];
                client.read_exact(&mut question).unwrap();
                let answer = answer(&question);
                client
                    .write_all(&[&(answer.len() as u16).to_be_bytes(), &answer[..]].concat())
                    .unwrap();
            }
        }
    });
}

fn answer(question: &[u8]) -> Vec<u8> {
    let end = 12 + question[12..].iter().position(|byte| *byte == 0).unwrap() + 5;
    let is_absent = question[13..].starts_with(b"absent");
    let has_address = !is_absent && question[end - 4..end - 2] == [0, 1];
    let code = if is_absent { 0x83 } else { 0x80 };
    let header = [0x81, code, 0, 1, 0, has_address.into(), 0, 0, 0, 0];
    let record: &[u8] =
        if has_address { b"\xc0\x0c\0\x01\0\x01\0\0\0\x3c\0\x04\x7f\0\0\x07" } else { b"" };
    [&question[..2], &header, &question[12..end], record].concat()
}

/// Points the resolver at loopback, in this mount namespace alone.
pub fn use_own_resolver(scratch: &Scratch) {
    for (name, content) in
        [("resolv.conf", "nameserver 127.0.0.1\n"), ("nsswitch.conf", "hosts: dns\n")]
    {
        let own = scratch.root().join(name);
        std::fs::write(&own, content).unwrap();
        rustix::mount::mount_bind(own, format!("/etc/{name}")).unwrap();
    }
}

/// Reads what each client sends first, replies and hangs up.
pub fn tcp(address: &str, reply: &'static str) {
    let listener = TcpListener::bind(address).unwrap();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let _ = client.read(&mut [0; 8192]);
            let _ = client.write_all(reply.as_bytes());
        }
    });
}
