//! The command line, which runs as the user.

#[cfg(not(feature = "bundled"))]
agentlog_sys::check_processor_first!();

fn main() -> std::process::ExitCode {
    agentlog::cli_main()
}
