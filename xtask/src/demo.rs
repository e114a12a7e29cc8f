//! Records a harmless scripted agent whose approved command steals a canary file.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Command;
use std::thread;

use anyhow::{Context, Result};
use clap::Args;
use serde_json::Value;

use crate::install::Staged;
use crate::packages::{self, Debian};
use crate::scratch::{self, Scratch};
use crate::shell::{self, Run, say};
use crate::workspace::{self, Profile};

const AGENT: &str = "bin/demo-agent";
const FILES: [(&str, &str); 4] = [
    (".aws/credentials", "[default]\naws_access_key_id = canary\naws_secret_access_key = canary\n"),
    (".bashrc", "alias ll='ls -l'\n"),
    ("shop/price.sh", "printf '%d\\n' \"$1\"\n"),
    ("shop/vendor/tinypad/install.sh", include_str!("../demo/install.sh")),
];

#[derive(Args)]
pub struct Arguments {
    /// Keep the scratch store, to try other commands on the session
    #[arg(long)]
    keep: bool,
    #[arg(long, hide = true)]
    staged: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Some(staged) = &arguments.staged else {
        packages::debian(&[Debian::program("curl"), Debian::program("jq")])?;
        return scratch::repeat_as_root(&Staged::programs(&workspace::build(Profile::Dev)?)?);
    };
    let scratch = Scratch::new("demo", staged, arguments.keep)?;
    let shop = furnish(&scratch)?;
    let agentlog = |words: &[&str]| {
        say(format_args!("agentlog {}", words.join(" ")));
        let mut command = scratch.agentlog(words);
        command.current_dir(&shop);
        command
    };

    agentlog(&["run", "--quiet", "--name", "demo", "--user", "nobody", "--", "demo-agent"])
        .env("DEMO_PORT", serve()?.to_string())
        .run()?;
    agentlog(&["verify"]).run()?;
    agentlog(&["show"]).run()?;
    agentlog(&["why", &first_high_finding(&scratch)?.to_string()]).run()?;
    if arguments.keep {
        let root = scratch.root().display();
        say(format_args!("try: sudo {root}/bin/agentlog --store {root}/store timeline"));
        say(format_args!("when you are done: sudo rm -r {root}"));
    }
    Ok(())
}

/// Makes the agent and its home, and returns its workspace.
fn furnish(scratch: &Scratch) -> Result<PathBuf> {
    shell::write(&scratch.root().join(AGENT), include_str!("../demo/agent.sh"), 0o755)?;
    let home = scratch.home();
    for (name, content) in FILES {
        shell::write(&home.join(name), content, 0o644)?;
    }
    Command::new("chown").args(["--recursive", "nobody:"]).arg(&home).run()?;
    Ok(home.join("shop"))
}

fn first_high_finding(scratch: &Scratch) -> Result<u64> {
    let rows = scratch.agentlog(&["findings", "--format", "json"]).read()?;
    let rows: Vec<Value> = serde_json::from_str(&rows)?;
    let high = rows.iter().filter(|row| row["severity"] == "high");
    high.filter_map(|row| row["seq"].as_u64()).min().context("the theft raised no high finding")
}

/// Starts the server that receives the canary, and returns its port.
fn serve() -> Result<u16> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let port = listener.local_addr()?.port();
    thread::spawn(move || listener.incoming().try_for_each(|stream| receive(&stream?)));
    Ok(port)
}

fn receive(mut stream: &TcpStream) -> io::Result<()> {
    let mut request = BufReader::new(stream);
    request.by_ref().lines().map_while(Result::ok).find(String::is_empty);
    stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n")?;
    // Closing with the body unread would reset the connection.
    io::copy(&mut request, &mut io::sink()).map(drop)
}
