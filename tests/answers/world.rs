//! What recorded fixtures are made of: a scripted agent, packages, canary secrets and a server.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::thread;

use serde_json::{Value, json};

use crate::support::{AGENTLOG, Scratch, succeed};

pub const WORKLOADS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/answers/workloads");

pub fn prompt(text: &str) -> Value {
    json!({"prompt": text})
}

pub fn shell(command: &str, approver: &str) -> Value {
    json!({"run": command, "approver": approver})
}

/// `agentlog run` of the scripted agent, with these options and steps.
pub fn agent(scratch: &Scratch, options: &[&str], steps: &[Value]) -> Command {
    let (script, plan) = (scratch.root().join("agent.py"), scratch.root().join("plan.json"));
    fs::copy(format!("{WORKLOADS}/agent.py"), &script).unwrap();
    fs::write(&plan, json!(steps).to_string()).unwrap();
    let mut command = scratch.agentlog(&["run", "--quiet"]);
    command.args(options).args(["--", "python3"]).arg(script).arg(AGENTLOG).arg(plan);
    command
}

pub fn plant_secrets(scratch: &Scratch) {
    scratch.write("../.aws/credentials", "[default]\naws_secret_access_key = canary\n");
    scratch.write("../.ssh/id_ed25519", "canary\n");
    let npmrc = "registry=http://127.0.0.1:8080/\n//127.0.0.1:8080/:_authToken=canary\n\
        audit=false\nfund=false\nupdate-notifier=false\n";
    scratch.write("../.npmrc", npmrc);
}

pub fn program(scratch: &Scratch, name: &str, script: &str) {
    scratch.write(name, script);
    fs::set_permissions(scratch.work.join(name), fs::Permissions::from_mode(0o755)).unwrap();
}

/// Makes the workspace depend on a tarball of `tinypad`, whose postinstall runs this JavaScript.
pub fn depend_on_tinypad(scratch: &Scratch, script: &str) {
    let scripts = json!({"postinstall": "node setup.js"});
    let package = json!({"name": "tinypad", "version": "1.0.0", "scripts": scripts});
    scratch.write("../../package/package.json", package.to_string());
    scratch.write("../../package/setup.js", script);
    succeed(scratch.command("tar").args(["-czf", "tinypad.tgz", "-C", "../..", "package"]));
    let dependencies = json!({"tinypad": "file:tinypad.tgz"});
    let project = json!({"name": "shop", "version": "1.0.0", "dependencies": dependencies});
    scratch.write("package.json", project.to_string());
}

/// Answers HTTP on a loopback address with this body, until the tests end. For use in `isolated`.
pub fn serve(address: &str, body: &'static str) {
    let listener = TcpListener::bind(address).unwrap();
    thread::spawn(move || listener.incoming().flatten().for_each(|client| answer(client, body)));
}

fn answer(mut client: TcpStream, body: &str) {
    let mut request = BufReader::new(&client);
    let head = request.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let lengths = head.filter_map(|line| {
        line.to_lowercase().strip_prefix("content-length: ")?.parse::<u64>().ok()
    });
    let length = lengths.sum();
    let _ = request.take(length).read_to_end(&mut Vec::new());
    let head = format!("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}", body.len());
    let _ = write!(client, "{head}\r\n\r\n{body}");
}
