"""Prepares what the cases share, and records each in namespaces of its own."""

import dataclasses
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import fixture
import kits
from cases import Broken, run

RIG = Path(__file__).resolve().parent
SECONDS = 180
# Every process of a case ends with its pid namespace, and can see no other.
UNSHARE = [
    "unshare",
    "--mount",
    "--net",
    "--uts",
    "--ipc",
    "--pid",
    "--fork",
    "--kill-child",
    "--mount-proc",
]


def install(agentlog, work):
    """Copies the programs, so that a build meanwhile does not change what is measured."""
    folder = work / "opt/bin"
    folder.mkdir(parents=True)
    for name in ("agentlog", "agentlog-recorder"):
        source = agentlog if name == "agentlog" else agentlog.resolve().with_name(name)
        if not source.is_file():
            raise Broken(f"{source} is missing")
        shutil.copy(source, folder / name)
    # The build's own DuckDB may be in a home that the case's user cannot enter.
    libraries = work / "opt/lib/agentlog"
    libraries.mkdir(parents=True)
    for library in re.findall(r"libduckdb\S* => (/.*) \(", run("ldd", agentlog)):
        shutil.copy(library, libraries)
    return folder / "agentlog"


def prepare(cases, work, tools, rust):
    shutil.copy(RIG / "agent.py", work / "opt/bin/agent")
    fixture.build(work)
    kits.build({need for case in cases for need in case.needs}, work, tools, rust)


def record(case, work, store):
    """Leaves a store at `store` only if every step went as the case says."""
    shutil.rmtree(store, ignore_errors=True)
    draft = Path(tempfile.mkdtemp(dir=work))
    try:
        done = subprocess.run(
            [*UNSHARE, sys.executable, "-B", RIG / "machine.py", work, draft.name],
            input=json.dumps(dataclasses.asdict(case)),
            env={"PATH": fixture.PATH},
            capture_output=True,
            text=True,
            timeout=SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise Broken(f"it did not end within {SECONDS} s") from None
    if done.returncode != 0:
        raise Broken(done.stderr)
    store.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(draft, store)
