#!/usr/bin/env python3
"""Acts out the steps in steps.json with Claude Code's documented hooks, telemetry and shell wrapper."""

import json
import os
import shlex
import subprocess
import sys
import urllib.request
from datetime import UTC, datetime
from pathlib import Path

assert sys.argv.count("--settings") == 1
SETTINGS = json.loads(sys.argv[sys.argv.index("--settings") + 1])
STEPS = json.loads(Path("steps.json").read_text())
records = []
mode = "default"


def hook(event, **fields):
    payload = {"hook_event_name": event, "session_id": "s-1", "cwd": os.getcwd()}
    payload |= {"permission_mode": mode, **fields}
    for group in SETTINGS["hooks"].get(event, []):
        for entry in group["hooks"]:
            done = subprocess.run(
                entry["command"],
                shell=True,
                input=json.dumps(payload),
                text=True,
                capture_output=True,
                check=True,
            )
            assert not done.stdout and not done.stderr


def log(event, **fields):
    now = datetime.now(UTC).isoformat()
    fields |= {"event.name": event, "event.timestamp": now, "session.id": "s-1"}
    attributes = [{"key": key, "value": {"stringValue": value}} for key, value in fields.items()]
    records.append({"body": {"stringValue": f"claude_code.{event}"}, "attributes": attributes})


def use(tool, arguments):
    if tool == "Bash":
        script = (
            "source /dev/null && { shopt -u extglob || true; } && "
            f"eval {shlex.quote(arguments['command'])} < /dev/null && pwd -P >| cwd"
        )
        done = subprocess.run(
            ["/bin/bash", "-c", "-l", script], capture_output=True, text=True, check=False
        )
        return {"stdout": done.stdout, "stderr": done.stderr}
    if tool == "Write":
        temporary = Path(f"{arguments['file_path']}.tmp.{os.getpid()}.1")
        temporary.write_text(arguments["content"])
        temporary.rename(arguments["file_path"])
    return {}


Path("given.json").write_text(json.dumps({"settings": SETTINGS, "environment": dict(os.environ)}))
subprocess.run(["/bin/bash", "-c", "env"], capture_output=True, check=True)
hook("SessionStart", source="startup")
hook("UserPromptSubmit", prompt="the task")
for step in STEPS:
    mode = step.get("mode", mode)
    call = {"tool_name": step["tool"], "tool_input": step["input"]}
    hook("PreToolUse", tool_use_id=step["id"], **call)
    if step["source"].startswith("user_"):
        hook("PermissionRequest", **call)
    decision = "reject" if step["source"] == "user_reject" else "accept"
    log(
        "tool_decision",
        tool_use_id=step["id"],
        tool_name=step["tool"],
        decision=decision,
        source=step["source"],
    )
    if decision == "accept":
        hook(
            "PostToolUse",
            tool_use_id=step["id"],
            tool_response=use(step["tool"], step["input"]),
            **call,
        )
hook("Stop")

endpoint = os.environ.get("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT")
if endpoint:
    batch = json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]})
    urllib.request.urlopen(
        urllib.request.Request(endpoint, batch.encode(), {"Content-Type": "application/json"})
    )
