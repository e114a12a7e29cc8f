//! Archives that are made to harm or mislead whoever opens them.

use std::fs;

use serde_json::json;

use super::forge::{Forge, LEDGER};
use super::tools::*;
use crate::support::{Scratch, succeed};

#[test]
fn escapes_links_and_ambiguity_are_refused() {
    let scratch = Scratch::new();
    closed_sample(&scratch);
    export_bundle(&scratch, "bundle", &[]);
    let members = unpack(&scratch.work.join("bundle"));
    let outside = scratch.root().join("planted");
    for (extra, message) in [
        (member("../planted", b'0', b"x"), "escape"),
        (member("contents/../../planted", b'0', b"x"), "escape"),
        (member(outside.to_str().unwrap(), b'0', b"x"), "escape"),
        (member("/", b'5', b""), "escape"),
        (member("head", b'2', b""), "is a link"),
        (member("head", b'1', b""), "is a link"),
        (member("head", b'6', b""), "not a plain file"),
        (member("head", b'S', b""), "not a plain file"),
        (member("name", b'L', b"../planted"), "not a plain file"),
        (member("pax", b'x', b"19 path=../planted\n"), "sets `path`"),
        (member("./ledger.jsonl.zst", b'0', b"x"), "twice"),
        (member("redacted.zst", b'0', b"x"), "exactly one ledger"),
    ] {
        scratch.write("hostile", [extra, pack(&members)].concat());
        refuse(&mut scratch.agentlog(&["verify", "hostile"]), message);
        refuse(
            &mut scratch.agentlog(&["query", "--unverified", "-s", "hostile", "SELECT 1"]),
            message,
        );
    }
    let whole = pack(&members);
    let unended = &whole[..whole.len() - 1024];
    for (bytes, message) in [
        (unended[..unended.len() - 512].to_vec(), "cut short"),
        (unended.to_vec(), "cut short"),
        ([unended, &[b'x'; 512]].concat(), "damaged"),
    ] {
        scratch.write("hostile", bytes);
        refuse(&mut scratch.agentlog(&["verify", "hostile"]), message);
    }
    assert!(!outside.exists() && !scratch.home.join("planted").exists());

    for (manifest, message) in
        [(r#"{"format":"agentlog-bundle","version":2}"#, "newer"), ("[", "damaged")]
    {
        let mut members = members.clone();
        members.insert("manifest.json".into(), manifest.into());
        scratch.write("hostile", pack(&members));
        refuse(&mut scratch.agentlog(&["verify", "hostile"]), message);
    }
}

#[test]
fn a_bundle_that_was_unpacked_or_repacked_still_verifies() {
    let scratch = Scratch::new();
    closed_sample(&scratch);
    export_bundle(&scratch, "bundle", &[]);
    let script = "mkdir x && tar -xf bundle -C x && tar -cf gnu -C x . \
        && tar --format=pax -cf pax -C x . && gzip -k bundle && cp x/ledger.jsonl.zst alone";
    succeed(scratch.command("sh").args(["-c", script]));
    for session in ["x", "gnu", "pax", "alone", "x/ledger.jsonl.zst"] {
        expect(&scratch, &[session], "complete");
    }
    refuse(&mut scratch.agentlog(&["verify", "bundle.gz"]), "decompress it first");
}

#[test]
fn decompression_bombs_are_refused() {
    let scratch = Scratch::new();
    let forge = closed_sample(&scratch);
    export_bundle(&scratch, "bundle", &[]);
    let mut members = unpack(&scratch.work.join("bundle"));
    let mut with_ledger = |ledger| {
        members.insert(LEDGER.into(), ledger);
        scratch.write("bomb", pack(&members));
    };

    // One frame that is too large or hides its size, under a body hash that matches.
    let zeros = vec![0; 64 << 20];
    for body in [zstd::bulk::compress(&zeros, 1), zstd::encode_all(&zeros[..], 1)] {
        let (mut seal, body) = (forge.blocks[0][..SEAL].to_vec(), body.unwrap());
        let seed = seal[SEAL - 36..SEAL - 4].try_into().unwrap();
        let hash = blake3::keyed_hash(&seed, &[b"body", &body[..]].concat());
        seal[88..120].copy_from_slice(hash.as_bytes());
        with_ledger(join_blocks(&[(seal, body)]));
        assert_eq!(expect(&scratch, &["bomb"], "tampered")["damage"]["flaw"], "limit");
    }

    // Many blocks that are each within the limits.
    let mut large = Forge::begin(&scratch, &[]);
    large.block(&[json!({"kind": "exec", "time": 0, "argv": ["a".repeat(4_000_000)]})]);
    fs::remove_dir_all(&large.folder).unwrap();
    with_ledger([large.blocks[0].clone(), large.blocks[1].repeat(1000)].concat());
    refuse(&mut scratch.agentlog(&["verify", "bomb"]), "decompression bomb");
}
