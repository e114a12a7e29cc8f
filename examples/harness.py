"""Reports a harness's prompts and shell commands to agentlog. Copy it into your own.

Try it with: agentlog run -- python3 examples/harness.py "Say hello" "echo hello"
"""

import json
import os
import subprocess
import sys
import uuid


def report(event: str, **fields: object) -> None:
    """Send one message. Outside a recording, or without agentlog, this does nothing."""
    message = json.dumps({"event": event, **fields}).encode()
    try:
        subprocess.run(["agentlog", "hook", "generic"], input=message, check=False)
    except FileNotFoundError:
        pass


def run_tool(command: str, *, allowed: bool, approver: str) -> str:
    """Run a command that the model asked for. Say "user" only if a person decided."""
    call = uuid.uuid4().hex
    report("tool_call", id=call, tool="shell", input={"command": command})
    report("decision", id=call, decision="allowed" if allowed else "refused", approver=approver)
    if not allowed:
        return "The command was refused."
    # The variable ties every process that the command starts to this call.
    done = subprocess.run(
        command,
        shell=True,
        env=os.environ | {"AGENTLOG_TOOL_CALL": call},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    report("tool_result", id=call, output=done.stdout, failed=done.returncode != 0)
    return done.stdout


def main(task: str, *commands: str) -> None:
    """Stand in for an agent's loop, with the arguments in the place of a model's answers."""
    report("prompt", text=task)
    for command in commands:
        print(run_tool(command, allowed=not command.startswith("sudo "), approver="rule"), end="")
    report("turn_end")


if __name__ == "__main__":
    main(*sys.argv[1:])
