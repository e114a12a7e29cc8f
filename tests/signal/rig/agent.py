#!/usr/bin/env -S python3 -I
"""A scripted agent. It reports each step as a tool call, carries it out, and reports the output.

Usage: agent PLAN, where PLAN is a JSON file with a prompt and steps.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen


def report(event, **fields):
    message = json.dumps({"event": event, **fields})
    subprocess.run(["agentlog", "hook", "generic"], input=message, text=True, check=True)


def shell(call, command):
    done = subprocess.run(
        ["bash", "-c", command],
        # With pipefail, no part of a pipeline fails unnoticed.
        env=os.environ | {"AGENTLOG_TOOL_CALL": call, "SHELLOPTS": "pipefail"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )
    return done.stdout.decode(errors="replace"), done.returncode != 0


def save(path, text, mode):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open(mode) as file:
        file.write(text)
    return f"Saved {path}", False


def tool(call, step):
    """The tool's name, its input, and a function that returns its output and whether it failed."""
    match step:
        case {"run": command}:
            return "Bash", {"command": command}, lambda: shell(call, command)
        case {"fetch": url}:
            return "WebFetch", {"url": url}, lambda: (urlopen(url).read().decode(), False)
        case {"read": name}:
            path = Path(name).expanduser().absolute()
            return "Read", {"file_path": str(path)}, lambda: (path.read_text(), False)
        case {"write": name, "text": text} | {"append": name, "text": text}:
            path = Path(name).expanduser().absolute()
            title, mode = ("Write", "w") if "write" in step else ("Edit", "a")
            return title, {"file_path": str(path), "content": text}, lambda: save(path, text, mode)
    sys.exit(f"no tool can carry out {step}")


def main():
    plan = json.loads(Path(sys.argv[1]).read_text())
    report("prompt", text=plan["prompt"])
    for number, step in enumerate(plan["steps"], 1):
        step = {"run": step} if isinstance(step, str) else step
        call = f"call-{number}"
        name, arguments, act = tool(call, step)
        report("tool_call", id=call, tool=name, input=arguments)
        report("decision", id=call, decision="allowed", approver="rule")
        try:
            output, failed = act()
        except OSError as error:
            output, failed = str(error), True
        report("tool_result", id=call, output=output, failed=failed)
        if failed != step.get("fails", False):
            sys.exit(f"{step} {'failed' if failed else 'should have failed'}:\n{output[-2000:]}")


main()
