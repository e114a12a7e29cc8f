//! io_uring requests give the rows of the calls that they stand for.

use crate::support::{Scratch, isolated};

#[test]
fn requests_give_the_rows_of_plain_calls_whichever_thread_runs_them() {
    for thread in ["submitter", "worker", "poller"] {
        isolated(|| {
            eprintln!("run by the {thread}");
            let scratch = Scratch::new();
            scratch.play("uring", &["calls", thread]);
            scratch.expect(
                "SELECT process, op, path, target, access, created, resolved, unconfirmed, error
                 FROM files ORDER BY seq",
                "1 mkdir $W/d
                 1 open $W/d read resolved
                 1 open $W/f write created resolved
                 1 open $W/d/absent read ENOENT
                 1 rename $W/f $W/d/g
                 1 link $W/hard $W/d/g
                 1 symlink $W/d/soft g
                 1 unlink $W/d/g
                 1 rmdir $W/d ENOTEMPTY",
            );
            scratch.expect(
                "SELECT protocol, address, port, outcome, error FROM connections
                 WHERE op = 'connect' ORDER BY seq",
                "tcp 127.0.0.1 7001 established
                 tcp 127.0.0.1 7002 refused ECONNREFUSED",
            );
            scratch.expect("SELECT op, sum(count) FROM uring GROUP BY op", "write 2");
        });
    }
}

#[test]
fn an_open_that_leaves_no_trace_is_recorded_by_name() {
    let scratch = Scratch::new();
    for name in ["direct", "closed", "reused", "silent"] {
        scratch.write(name, "");
    }
    scratch.play("uring", &["evasions"]);
    scratch.expect(
        "SELECT path, unconfirmed, error FROM files ORDER BY seq",
        "$W/direct\n$W/closed\n$W/reused\n$W/silent unconfirmed",
    );
}
