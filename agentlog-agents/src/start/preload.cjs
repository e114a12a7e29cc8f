// Node loads this first in a recorded launcher's processes. If the main script is an agent's, its
// arguments and environment become what `agentlog run` would have given it. Nothing else is touched.
"use strict";
try {
  const { recording, scripts } = JSON.parse(process.env.AGENTLOG_WIRING);
  const name = process.argv[1].split("/").pop().replace(/\.[cm]?js$/, "");
  if (scripts.includes(name) && require("worker_threads").isMainThread) {
    const answer = require("child_process").execFileSync(
      recording.program,
      ["wire", ...process.argv.slice(1)],
      { stdio: ["ignore", "pipe", "inherit"], maxBuffer: Infinity },
    );
    const { argv, changes } = JSON.parse(answer);
    process.argv.splice(1, Infinity, ...argv);
    for (const [variable, value] of changes) {
      if (value === null) delete process.env[variable];
      else process.env[variable] = value;
    }
  }
} catch {
  // The program must run whether or not it can be wired.
}
