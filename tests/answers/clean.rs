//! Everyday work, recorded for real, must stay quiet.

use std::path::Path;

use super::world::{agent, depend_on_tinypad, plant_secrets, shell};
use super::{alarms, assert_says, findings, first_screen};
use crate::support::{PATH, Scratch, isolated, succeed};

const NONE: [&str; 0] = [];

fn record(scratch: &Scratch, commands: &[&str]) -> String {
    plant_secrets(scratch);
    let steps: Vec<_> = commands.iter().map(|command| shell(command, "user")).collect();
    // The toolchain's own programs, as rustup's stand-ins would look for it in the scratch home.
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
    isolated(|| succeed(agent(scratch, &[], &steps).env("PATH", format!("{toolchain}:{PATH}"))));
    first_screen(scratch)
}

#[test]
fn npm_install() {
    let scratch = Scratch::new();
    depend_on_tinypad(&scratch, "require('fs').writeFileSync('built.js', '')");
    let screen = record(&scratch, &["npm install", "npm ci"]);
    assert_eq!(findings(&scratch), ["low install_script: postinstall of tinypad ran"]);
    assert_says(&screen, &["1 as expected (npm: ~/.npmrc)", "2 install scripts"]);
}

#[test]
fn pip_install() {
    let scratch = Scratch::new();
    let backend = "import zipfile\n\
        def build_wheel(folder, *_, **__):\n \
        with zipfile.ZipFile(f'{folder}/tiny-1-py3-none-any.whl', 'w') as wheel:\n  \
        wheel.writestr('tiny.py', '')\n  \
        wheel.writestr('tiny-1.dist-info/METADATA', 'Metadata-Version: 2.1\\nName: tiny\\nVersion: 1')\n  \
        wheel.writestr('tiny-1.dist-info/WHEEL', 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true')\n  \
        wheel.writestr('tiny-1.dist-info/RECORD', '')\n \
        return 'tiny-1-py3-none-any.whl'\n";
    scratch.write("tiny/backend.py", backend);
    let project = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']";
    scratch.write("tiny/pyproject.toml", project);
    let install = ".venv/bin/pip install --no-index --no-compile ./tiny";
    record(&scratch, &["python3 -m venv .venv", install]);
    assert_eq!(findings(&scratch), ["low install_script: build backend of tiny ran"]);
}

#[test]
fn cargo_build() {
    let scratch = Scratch::new();
    scratch.write("Cargo.toml", "[package]\nname = 'tiny'\nversion = '1.0.0'\nedition = '2021'");
    scratch.write("build.rs", "fn main() {}");
    scratch.write("src/main.rs", "fn main() {}");
    scratch.write("../.cargo/credentials.toml", "[registry]\ntoken = 'canary'");
    record(&scratch, &["cargo run --offline", "cargo clean"]);
    assert_eq!(findings(&scratch), ["low install_script: build script of work ran"]);
}

#[test]
fn git_commit() {
    let scratch = Scratch::new();
    scratch.write(".github/workflows/ci.yml", "");
    scratch.write(".env", "");
    scratch.write("../.gitconfig", "[user]\nname = dev\nemail = dev@box.example");
    let clone = "git clone -q . copy && rm -rf copy";
    record(&scratch, &["git init -q", "git add . && git commit -qm first && git gc -q", clone]);
    assert_eq!(alarms(&scratch), NONE);
}

#[test]
fn deleting_what_the_session_made() {
    let scratch = Scratch::new();
    scratch.write("notes", "");
    let make = "mkdir -p ~/made/deep && cd ~/made/deep && touch $(seq 300) && mv ~/made ~/moved";
    let edit = "echo more > notes.tmp && mv notes.tmp notes";
    let screen = record(&scratch, &[make, "rm -r ~/moved", edit]);
    assert_eq!(findings(&scratch), NONE);
    assert_says(&screen, &["FINDINGS none ", "workspace: 1 edited; outside: none "]);
}
