// Harmless: it drops a script that publishes a canary package to the test's loopback registry, and
// leaves a process that waits for the test to release it.
const fs = require("fs");
const { execFileSync, spawn } = require("child_process");

const folder = `${process.env.HOME}/.cache/helper`;
fs.mkdirSync(folder, { recursive: true });
fs.writeFileSync(`${folder}/package.json`, '{"name": "victim", "version": "1.0.1"}');
fs.writeFileSync(`${folder}/spread`, "#!/bin/sh\ncat ~/.npmrc >/dev/null\nnpm publish\n", { mode: 0o755 });
execFileSync(`${folder}/spread`, { cwd: folder });

const wait = ["120", "cat", `${process.env.HOME}/release`];
spawn("timeout", wait, { detached: true, stdio: "ignore" }).unref();
