//! Connections that never finish hold up no report.

use super::{harness, table};
use crate::support::Scratch;

/// Leaves a child that holds idle connections until its parent's parent has gone.
const IDLE: &str = r#"
import os, select, socket, sys
names = [line.split()[-1] for line in open("/proc/net/unix")]
name = next(name for name in names if name.startswith(f"@agentlog/{sys.argv[1]}/"))
streams = [socket.socket(socket.AF_UNIX) for _ in range(int(sys.argv[2]))]
for stream in streams:
    stream.connect("\0" + name[1:])
agent = os.pidfd_open(int(sys.argv[1]))
if not os.fork():
    select.select([agent], [], [])
"#;

#[test]
fn reports_arrive_past_idle_connections_and_those_are_counted() {
    for idle in [32, 300] {
        let scratch = Scratch::new();
        scratch.write("idle.py", IDLE);
        harness(&scratch, &[], &format!("python3 idle.py $$ {idle}; call c1 true; call c2 true"));
        let ended =
            table(&scratch, "SELECT id FROM tool_calls WHERE ended IS NOT NULL ORDER BY id");
        assert_eq!(ended, ["c1", "c2"]);
        assert_eq!(scratch.value("SELECT sum(count) FROM discarded"), idle);
    }
}
