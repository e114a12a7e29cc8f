//! The recorder, the only privileged part. `agentlog` starts it.

fn main() -> std::process::ExitCode {
    agentlog::recorder_main()
}
