//! Every call that opens or changes a file gives the same row, from any width of program.

use crate::support::Scratch;

#[test]
fn every_form_of_open() {
    Scratch::each_width("files", |scratch, program| {
        scratch.record(&[program, "opens"]);
        scratch.expect(
            "SELECT path, access, flags, created, resolved, error FROM files
             WHERE op = 'open' ORDER BY seq",
            "$W/d read [directory] resolved
             $W/made write [create,truncate] created resolved
             $W/made read_write [append] resolved
             $W/made read resolved
             $W/d/new write [create,exclusive] created resolved
             $W/d/new read_write [truncate] resolved
             $W/d/absent read_write [truncate] ENOENT
             $W/d/../absent write ENOENT
             /absent/file read ENOENT
             …/nowhere read EBADF
             $W/made read [path] resolved",
        );
    });
}

#[test]
fn every_form_of_change() {
    Scratch::each_width("files", |scratch, program| {
        scratch.record(&[program, "changes"]);
        scratch.expect(
            "SELECT op, path, target, flags, mode, uid, gid, length, resolved, error FROM files
             WHERE op <> 'open' ORDER BY seq",
            "mkdir $W/d 0750
             mkdir $W/d/sub 0700
             mknod $W/f [regular] 0644
             mknod $W/d/fifo [fifo] 0600
             truncate $W/f 10
             truncate $W/f 5368709120 resolved
             chmod $W/f 4755
             chmod $W/f 0600 resolved
             chmod $W/d/fifo 0640
             chown $W/f 7
             chown $W/f 8
             chown $W/f 70000 9 resolved
             chown $W/f 0 0 resolved
             link $W/hard $W/f
             link $W/d/hard $W/f
             symlink $W/soft ../text
             symlink $W/d/soft /text
             rename $W/hard $W/moved
             rename $W/moved $W/d/moved
             rename $W/d/soft $W/soft [exchange]
             unlink $W/soft
             unlink $W/d/moved
             rmdir $W/d/sub
             rmdir $W/d ENOTEMPTY
             unlink $W/absent ENOENT",
        );
    });
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_32_bit_entry_from_a_64_bit_program() {
    let scratch = Scratch::new();
    scratch.play("files", &["int80"]);
    scratch.expect(
        "SELECT op, path, access, error FROM files ORDER BY seq",
        "open $W/via-int80 write
         unlink $W/via-int80",
    );
}

#[test]
fn what_a_sandbox_refuses_has_its_error() {
    let scratch = Scratch::new();
    scratch.play("files", &["sandboxed"]);
    scratch.expect(
        "SELECT op, path, access, error FROM files WHERE error IS NOT NULL ORDER BY seq",
        "open $W/secret read EACCES
         open $W/secret write EACCES
         unlink $W/secret EROFS
         open $W/secret read SIGSYS",
    );
    scratch.expect("SELECT call, error FROM reaches ORDER BY seq", "landlock\nseccomp");
}
