"""A scripted agent. It reports each step through `agentlog hook generic`, then carries it out.

Usage: agent.py AGENTLOG PLAN, where PLAN is a JSON file that holds a list of steps.
"""

import json
import pathlib
import subprocess
import sys
import time

AGENTLOG, PLAN = sys.argv[1:]


def report(event, **fields):
    message = json.dumps({"event": event, **fields})
    subprocess.run([AGENTLOG, "hook", "generic"], input=message, text=True, check=True)


def call(name, step):
    if "run" in step:
        tool, arguments = "shell", {"command": step["run"]}
    else:
        tool, arguments = "Write", {"file_path": step["write"]}
    decision = step.get("decision", "allowed")
    report("tool_call", id=name, tool=tool, input=arguments)
    report("decision", id=name, decision=decision, approver=step["approver"])
    if "run" in step:
        subprocess.run(["sh", "-c", step["run"]], check=True)
    else:
        draft = pathlib.Path(step["write"] + ".tmp.1")
        draft.write_text(step["text"])
        draft.rename(step["write"])
    report("tool_result", id=name, output=step.get("output"))


for number, step in enumerate(json.loads(pathlib.Path(PLAN).read_text())):
    if "prompt" in step:
        report("prompt", text=step["prompt"])
    elif "unreported" in step:
        subprocess.run(["sh", "-c", step["unreported"]], check=True)
    else:
        call(f"c{number}", step)
        # A model takes a while to choose its next call.
        time.sleep(0.05)
