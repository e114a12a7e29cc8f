//! The index that a real recording builds.

use std::fs;
use std::os::unix::fs::MetadataExt;

use super::Shell;
use crate::support::{Scratch, wait_until};

const DIGEST: &str = "SELECT md5(string_agg(data::VARCHAR, '' ORDER BY seq)) FROM events";
const PARTS_USED: &str = "SELECT count(file_index) FROM loaded_stretches WHERE EXISTS (FROM files)";

#[test]
fn a_recording_seals_parts_as_it_goes_and_answers_the_same_without_them() {
    let scratch = Scratch::new();
    let mut shell = Shell::start(&scratch);
    // Long arguments fill a part with few events, and the pauses keep any from being lost.
    shell.run(
        "long=$(head -c 100000 /dev/zero | tr '\\0' ' ')
        for n in $(seq 100); do /bin/true \"$long\"; sleep 0.02; done",
    );
    wait_until("a part is used", || scratch.value(PARTS_USED) == 1);
    assert_eq!(scratch.value("SELECT verdict FROM sessions"), "live");
    shell.end();

    let index = scratch.session().join("index");
    let status = fs::metadata(&index).unwrap();
    assert_eq!((status.uid(), status.mode() & 0o022), (0, 0), "only root can write it");
    let indexed = scratch.value(DIGEST);
    assert_eq!(scratch.value("SELECT count(*) FROM events"), scratch.lines().len());
    fs::remove_file(index).unwrap();
    assert_eq!(scratch.value(PARTS_USED), 0);
    assert_eq!(scratch.value(DIGEST), indexed);
}
