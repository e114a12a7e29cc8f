//! RFC 3161 timestamps from an authority that `openssl ts` runs, checked by both programs.

use std::fs;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::forge::LEDGER;
use super::tools::*;
use crate::recording::harness::{PAUSE, Running, assert_contains, final_verdict};
use crate::support::{Answer, Scratch, Server, succeed};

const RSA: &str = "rsa:2048";
const ELLIPTIC: &str = "ec -pkeyopt ec_paramgen_curve:P-384";
const CONFIGURATION: &str =
    "[tsa]\ndefault_tsa = own\n[own]\nserial = serial\nsigner_cert = tsa.pem
signer_key = tsa.key\ncerts = middle.pem\nsigner_digest = sha384\ndefault_policy = 1.2.3.4
digests = sha256\naccuracy = secs:1\nclock_precision_digits = 3\ntsa_name = yes\n";

/// A root, a certificate between, and the authority's own, in a folder of the workspace.
fn authority(scratch: &Scratch, folder: &str, key: &str) -> Server {
    scratch.write(&format!("{folder}/tsa.cnf"), CONFIGURATION);
    let script = format!(
        "cd {folder}; echo 01 >serial
        make() {{ n=$1; shift; openssl req -x509 -newkey {key} -nodes -keyout $n.key -out $n.pem -subj /CN=$n \"$@\"; }}
        make root
        make middle -CA root.pem -CAkey root.key
        make tsa -CA middle.pem -CAkey middle.key -addext basicConstraints=CA:false \
            -addext extendedKeyUsage=critical,timeStamping"
    );
    succeed(scratch.command("sh").args(["-ec", &script]));
    let folder = scratch.work.join(folder);
    let server = Server::at("127.0.0.1:0", move |head, query| {
        assert_contains(head, "application/timestamp-query");
        if folder.join("down").exists() {
            return Answer::empty(503);
        }
        fs::write(folder.join("query"), query).unwrap();
        let mut reply = std::process::Command::new("openssl");
        reply.args(["ts", "-reply", "-config", "tsa.cnf", "-queryfile", "query"]);
        let body = reply.current_dir(&folder).output().unwrap().stdout;
        Answer { status: 200, kind: "application/timestamp-reply", body }
    });
    configure(scratch, &format!("[anchors]\nauthority = '{}'", server.url));
    server
}

fn stamped(key: &str) -> Scratch {
    let scratch = Scratch::new();
    authority(&scratch, "ca", key);
    record(&scratch);
    final_verdict(&scratch);
    scratch
}

fn file(scratch: &Scratch) -> PathBuf {
    scratch.session().join("timestamps")
}

fn stamps(scratch: &Scratch) -> Vec<Value> {
    let text = fs::read_to_string(file(scratch)).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_bundle_carries_tokens_that_openssl_accepts_too() {
    for key in [RSA, ELLIPTIC] {
        let scratch = stamped(key);
        export_bundle(&scratch, "whole.tar", &[]);
        export_bundle(&scratch, "part.tar", &["--redact-kind", "host"]);
        for (bundle, certificate) in [("whole.tar", "ca/root.pem"), ("part.tar", "ca/tsa.pem")] {
            let report = expect(&scratch, &[bundle, "--authority", certificate], "complete");
            assert_eq!(report["timestamp"]["authority"], "CN=tsa");
            assert_eq!(report["timestamp"]["block"], report["blocks"].as_u64().unwrap() - 1);
            assert_eq!(report["anchored"], Value::Null);
        }
        let words = succeed(&mut scratch.agentlog(&["verify", "--authority", "ca/root.pem"]));
        assert_contains(&words, "TIME      all of it existed at 20");
        // These are the manual's lines.
        let manual = include_str!("../../docs/evidence.md");
        let script = manual.split("```sh\n").find(|it| it.contains("openssl ts -verify")).unwrap();
        let script = script.split("```").next().unwrap();
        let script =
            script.replace("7f3a.tar", "whole.tar").replace("authority.pem", "ca/root.pem");
        assert_contains(&succeed(scratch.command("sh").args(["-ec", &script])), "Verification: OK");
    }
}

#[test]
fn a_certificate_is_read_as_people_save_it() {
    let scratch = stamped(ELLIPTIC);
    let pem = fs::read_to_string(scratch.work.join("ca/root.pem")).unwrap();
    scratch.write("mailed", format!("\u{feff}{}", pem.replace('\n', "\r\n")));
    let script =
        "openssl x509 -in ca/root.pem -outform der >der; openssl x509 -in ca/root.pem -text >text";
    succeed(scratch.command("sh").args(["-ec", script]));
    for name in ["mailed", "der", "text"] {
        expect(&scratch, &["--authority", name], "complete");
    }
    refuse(
        &mut scratch.agentlog(&["verify", "--authority", "ca/root.key"]),
        "holds no certificate",
    );
}

#[test]
fn no_other_authority_and_no_changed_token_passes() {
    let scratch = stamped(ELLIPTIC);
    let detail = |certificate, verdict| {
        expect(&scratch, &["--authority", certificate], verdict)["detail"].to_string()
    };
    authority(&scratch, "other", ELLIPTIC);
    assert_contains(&detail("other/root.pem", "unstamped"), "no certificate that you gave");

    let [first, last] = &stamps(&scratch)[..] else { panic!("a start and a close are stamped") };
    let keep = |stamp: &Value| fs::write(file(&scratch), format!("{stamp}\n{{\"torn")).unwrap();
    keep(first);
    assert_contains(&detail("ca/root.pem", "partly_stamped"), "what follows block 0");
    let mut moved = first.clone();
    moved["anchor"] = last["anchor"].clone();
    keep(&moved);
    assert_contains(&detail("ca/root.pem", "unstamped"), "for another text");

    let token = BASE64_STANDARD.decode(last["response"].as_str().unwrap()).unwrap();
    let year = token.windows(4).position(|it| it[0] == 0x18 && it[2..] == *b"20").unwrap() + 5;
    for (at, why) in
        [(year, "changed after it was signed"), (token.len() - 1, "signature is wrong")]
    {
        let (mut token, mut changed) = (token.clone(), last.clone());
        token[at] ^= 1;
        changed["response"] = BASE64_STANDARD.encode(token).into();
        keep(&changed);
        assert_contains(&detail("ca/root.pem", "unstamped"), why);
    }

    keep(last);
    edit(&scratch.session().join(LEDGER), |bytes| *bytes = join_blocks(&split_blocks(bytes)[..1]));
    fs::write(scratch.store.join("store.log"), "").unwrap();
    detail("ca/root.pem", "truncated");
}

#[test]
fn a_session_without_tokens_is_unstamped_only_if_they_are_asked_for() {
    let scratch = Scratch::new();
    record(&scratch);
    authority(&scratch, "ca", ELLIPTIC);
    expect(&scratch, &[], "complete");
    expect(&scratch, &["--authority", "ca/root.pem"], "unstamped");
}

#[test]
fn an_authority_that_is_down_is_reported_and_asked_again() {
    let scratch = Scratch::new();
    authority(&scratch, "ca", ELLIPTIC);
    scratch.write("ca/down", "");
    let mut running = Running::record(&scratch, &[], PAUSE);
    running.wait_for_message("timestamps through the authority are failing");
    running.finish();
    fs::remove_file(scratch.work.join("ca/down")).unwrap();
    final_verdict(&scratch);
    expect(&scratch, &["--authority", "ca/root.pem"], "complete");
}
