"""Runs the steps of action.yml as GitHub's runner would. The inputs are NAME=VALUE arguments."""

import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

action = yaml.safe_load((Path(os.environ["GITHUB_ACTION_PATH"]) / "action.yml").read_text())
inputs = {name: it.get("default") for name, it in action["inputs"].items()}
inputs |= dict(word.split("=", 1) for word in sys.argv[1:])
for step in action["runs"]["steps"]:
    if "if" in step and not inputs[re.fullmatch(r"inputs\.(\S+) != ''", step["if"])[1]]:
        continue
    given = {
        name: inputs[re.fullmatch(r"\$\{\{ inputs\.(\S+) }}", value)[1]]
        for name, value in step["env"].items()
    }
    shell = [step["shell"], "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
    if status := subprocess.run(shell, env=os.environ | given, check=False).returncode:
        sys.exit(status)
