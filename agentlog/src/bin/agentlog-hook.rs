//! `agentlog hook AGENT` as a small program, since an agent starts it several times for each call.
//! It is static, so that it runs in any container. An engine's runtime script runs it too.
//!
//! It must not name the `agentlog` library, or it would load DuckDB.
#![no_main]

use agentlog_agents::{client, containers};

agentlog_sys::bare_main!(run);

fn run() {
    let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    match words.collect::<Vec<_>>().as_slice() {
        [option, script, arguments @ ..] if option == containers::OPTION => {
            containers::announce(script, arguments)
        }
        words => client::forward_hook(words.first().map(String::as_str)),
    }
}
