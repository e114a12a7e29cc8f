//! The recorder, the only privileged part. `agentlog` starts it.
//!
//! It must not name the `agentlog` library, or all that the library uses would be linked in.

fn main() -> std::process::ExitCode {
    agentlog_recorder::main()
}
