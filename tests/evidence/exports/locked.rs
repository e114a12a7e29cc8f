//! Exports to a real S3 server, MinIO, whose bucket has Object Lock.

use std::io::{self, Read};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use serde_json::json;

use super::{begin_story, export, said, whole_story};
use crate::support::{Scratch, isolated, succeed, wait_until};

const MINIO: &str = concat!(env!("AGENTLOG_TOOLS"), "/minio-server-2025.01.20.14.49.07/bin/minio");
/// Each test has a network of its own.
const ADDRESS: &str = "127.0.0.1:9000";
const RETENTION: &str = "<ObjectLockConfiguration><ObjectLockEnabled>Enabled</ObjectLockEnabled>\
    <Rule><DefaultRetention><Mode>COMPLIANCE</Mode><Days>1</Days></DefaultRetention></Rule>\
    </ObjectLockConfiguration>";

struct Server<'a>(&'a Scratch, Child);

impl<'a> Server<'a> {
    fn start(scratch: &'a Scratch) -> Self {
        let mut minio = scratch.command(MINIO);
        minio.args(["server", "--quiet", "--address", ADDRESS]).arg(scratch.root().join("s3"));
        minio.envs([("MINIO_ROOT_USER", "tester"), ("MINIO_ROOT_PASSWORD", "FAKESECRET")]);
        minio.envs([("MINIO_UPDATE", "off"), ("MINIO_BROWSER", "off")]).stdout(Stdio::null());
        let server = Self(scratch, minio.spawn().expect("`cargo xtask test` installs MinIO"));
        wait_until("the bucket is made", || {
            let create = ["-XPUT", "-Hx-amz-bucket-object-lock-enabled: true"];
            server.curl("").args(create).output().unwrap().status.success()
        });
        succeed(server.curl("?object-lock=").args(["-XPUT", "--data-binary", RETENTION]));
        server
    }

    fn curl(&self, path: &str) -> Command {
        let mut curl = self.0.command("curl");
        curl.args(["-fsS", "--aws-sigv4", "aws:amz:us-east-1:s3", "-utester:FAKESECRET"]);
        curl.arg("-Hx-amz-content-sha256: UNSIGNED-PAYLOAD");
        curl.arg(format!("http://{ADDRESS}/audit{path}"));
        curl
    }

    /// The server keeps a checksum only if it was sent, and has matched.
    #[track_caller]
    fn assert_locked_with_checksum(&self, path: &str) {
        let head = succeed(self.curl(path).args(["--head", "-Hx-amz-checksum-mode: ENABLED"]));
        for header in ["x-amz-checksum-sha256: ", "x-amz-object-lock-mode: compliance"] {
            assert!(head.to_lowercase().contains(header), "{head}");
        }
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        let _ = self.1.kill();
        let _ = self.1.wait();
    }
}

fn ship(mut export: Command, address: &str) -> String {
    export.env("AWS_ENDPOINT_URL", format!("http://{address}"));
    said(export.env("AWS_ACCESS_KEY_ID", "tester").env("AWS_SECRET_ACCESS_KEY", "FAKESECRET"))
}

/// A way to the server that sends 512 KiB a second, so that a part takes 32 seconds.
fn slow_line() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let relay = |client: TcpStream| {
        let server = TcpStream::connect(ADDRESS).unwrap();
        thread::scope(|scope| {
            scope.spawn(|| io::copy(&mut &server, &mut &client));
            while let Ok(1..) = io::copy(&mut (&client).take(64 << 10), &mut &server) {
                thread::sleep(Duration::from_millis(125));
            }
            let _ = server.shutdown(Shutdown::Both);
        });
    };
    thread::spawn(move || {
        listener.incoming().flatten().for_each(|client| drop(thread::spawn(move || relay(client))))
    });
    address
}

#[test]
fn bundles_and_data_sets_go_into_a_locked_bucket_once() {
    isolated(|| {
        let scratch = Scratch::new();
        let (server, id) = (Server::start(&scratch), whole_story(&scratch, "box"));
        for format in ["bundle", "parquet"] {
            let export = || export(&scratch, format, &["--all", "-o", "s3://audit/"]);
            assert!(ship(export(), ADDRESS).contains("1 added"));
            assert!(ship(export(), ADDRESS).contains("1 already there"));
        }
        server.assert_locked_with_checksum(&format!("/{id}.tar"));
        server.assert_locked_with_checksum(&format!("/_receipts/{id}.json"));
    });
}

#[test]
fn a_large_file_goes_up_in_parts_over_a_slow_line() {
    isolated(|| {
        let scratch = Scratch::new();
        let (server, mut forge) = (Server::start(&scratch), begin_story(&scratch, "box"));
        for _ in 0..5 {
            forge.block(&[json!({"kind": "exec", "time": 0, "argv": ["a".repeat(3_400_000)]})]);
        }
        forge.close("ended");
        ship(export(&scratch, "jsonl", &["-o", "s3://audit/large"]), &slow_line());
        server.assert_locked_with_checksum("/large");
        let stored = succeed(&mut server.curl("/large"));
        assert!(stored.len() > 16 << 20 && stored == succeed(&mut export(&scratch, "jsonl", &[])));
    });
}
