//! The command line, which runs as the user.

fn main() -> std::process::ExitCode {
    agentlog::cli_main()
}
