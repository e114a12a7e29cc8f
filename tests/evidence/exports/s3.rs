//! Exports to S3-compatible storage. Each test has loopback as its only network.

use std::process::Stdio;

use super::bucket::Bucket;
use super::{export, said, whole_story};
use crate::evidence::tools::{expect, refuse};
use crate::support::{Scratch, isolated, succeed, wait_until};

#[test]
fn a_failed_upload_leaves_no_rows_and_the_next_run_finishes_it() {
    isolated(|| {
        let (scratch, bucket) = (Scratch::new(), Bucket::start());
        let id = whole_story(&scratch, "a/b");
        let ship = || bucket.aim(export(&scratch, "parquet", &["-o", "s3://audit/set/"]));
        bucket.state().refused = Some("lookups");
        refuse(&mut ship(), "check the credentials");
        assert_eq!(bucket.state().objects.keys().find(|path| path.ends_with(".parquet")), None);

        bucket.state().refused = None;
        said(&mut ship());
        let path =
            format!("/audit/set/view%3Dfiles/day%3D2026-01-02/session_host%3Da%252Fb/{id}.parquet");
        assert!(bucket.state().objects[&path].starts_with(b"PAR1"));
        let writes = bucket.state().writes;
        assert!(said(&mut ship()).contains("1 already there"));
        assert_eq!(bucket.state().writes, writes);
    });
}

#[test]
fn a_live_bundle_gives_way_to_the_final_one() {
    isolated(|| {
        let (scratch, bucket) = (Scratch::new(), Bucket::start());
        let mut run = scratch.agentlog(&["run", "--", "sh", "-c", "touch begun; cat"]);
        let mut run = run.stdin(Stdio::piped()).spawn().unwrap();
        wait_until("the agent runs", || scratch.work.join("begun").exists());
        let id = scratch.session().file_name().unwrap().display().to_string();
        let ship = || {
            said(&mut bucket.aim(export(&scratch, "bundle", &["--all", "-o", "s3://audit"])));
            bucket.state().objects.keys().cloned().collect::<Vec<_>>()
        };
        assert_eq!(ship(), [format!("/audit/{id}.live.tar")]);
        assert!(run.wait().unwrap().success());
        assert_eq!(ship(), [format!("/audit/{id}.tar")]);
        scratch.write("b.tar", bucket.state().objects.values().next().unwrap());
        expect(&scratch, &["b.tar"], "complete");
    });
}

#[test]
fn one_file_goes_to_one_object() {
    isolated(|| {
        let (scratch, bucket) = (Scratch::new(), Bucket::start());
        whole_story(&scratch, "box");
        said(&mut bucket.aim(export(&scratch, "csv", &["-o", "s3://audit/events.csv"])));
        let expected = succeed(&mut export(&scratch, "csv", &[]));
        assert_eq!(bucket.state().objects["/audit/events.csv"], expected.as_bytes());
    });
}
