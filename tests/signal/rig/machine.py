"""Turns new namespaces into a developer's machine, and records one case on it.

Usage: machine.py WORK NAME, as the first process of those namespaces, with the case on stdin.
The store is left in WORK/NAME.
"""

import json
import os
import signal
import socket
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import fixture
import kits
import network
from cases import Broken, Case, run
from fixture import HOME, UID, WORKSPACE

# Where WORK is to be found once the folders that may hold it are covered.
WORK = Path("/run/rig/work")
STORE = Path("/var/lib/agentlog")
PLAN = Path("/srv/plan.json")
# The machine's own settings for these tools would change what they do.
SETTINGS = ("gitconfig", "pip.conf", "npmrc", "wgetrc", "ld.so.preload")


def bind(source, target):
    target.mkdir(parents=True, exist_ok=True)
    run("mount", "--rbind", source, target)


def empty(folder, mode="755"):
    run("mount", "-t", "tmpfs", "-o", f"mode={mode}", "tmpfs", folder)


def overlay(source, target):
    """Shows `source` at `target`, and keeps changes to it within this namespace.

    A bind mount would not do, as agentlog records the path that it leads to.
    """
    layer = Path(tempfile.mkdtemp(dir=WORK.parent))
    for folder in (layer / "upper", layer / "spare", Path(target)):
        folder.mkdir(exist_ok=True)
    layers = f"lowerdir={source},upperdir={layer}/upper,workdir={layer}/spare"
    run("mount", "-t", "overlay", "-o", layers, "overlay", target)


def mount_folders(work):
    empty("/run")
    WORK.parent.mkdir(mode=0o700)
    bind(work, WORK)
    mounts = json.loads((WORK / "mounts.json").read_text())
    for name, source in mounts.items():
        bind(source, WORK.parent / name)
    overlay(WORK / "opt", "/opt")
    for name in mounts:
        overlay(WORK.parent / name, f"/opt/{name}")
    for folder in ("/etc", "/var/lib"):
        overlay(folder, folder)
    STORE.mkdir(exist_ok=True)
    for folder in (STORE, "/home", "/srv"):
        empty(folder)
    for folder in ("/tmp", "/var/tmp", "/dev/shm"):
        empty(folder, "1777")


def configure():
    socket.sethostname("box")
    run("ip", "link", "set", "lo", "up")
    accounts = {"root": (0, "/root"), "dev": (UID, HOME), "db": (kits.DATABASE_UID, "/srv/db")}
    rows = accounts.items()
    files = {
        "passwd": "".join(f"{name}:x:{n}:{n}::{home}:/bin/bash\n" for name, (n, home) in rows),
        "group": "".join(f"{name}:x:{n}:\n" for name, (n, _) in rows),
        "hosts": "127.0.0.1 localhost box\n",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
        "resolv.conf": f"nameserver {network.RESOLVER}\n",
        fixture.TRUSTED.removeprefix("/etc/"): (WORK / "tls/ca.pem").read_text(),
    }
    for name in (*SETTINGS, *files):
        Path("/etc", name).unlink(missing_ok=True)
    fixture.write(Path("/etc"), files)


def wait_for_the_recorder():
    """Ends what the case left running, so that the recorder closes the session."""
    while True:
        left = list(processes())
        for pid, owner, _ in left:
            if owner == UID:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        if not any(program.startswith("agentlog") for _, _, program in left):
            return
        time.sleep(0.02)


def processes():
    """The id, owner and program of each live process. This /proc shows only the case's own."""
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            yield int(folder.name), folder.stat().st_uid, (folder / "exe").readlink().name


def play(case):
    run("cp", "-aT", WORK / "home", "/home")
    run("cp", "-aT", WORK / "srv", "/srv")
    kits.unpack(case.needs, WORK)
    network.serve(case, WORK / "tls")
    place = {"env": fixture.ENVIRONMENT | case.env, "cwd": WORKSPACE}

    def unrecorded(script):
        run("bash", "-ec", script, user=UID, group=UID, extra_groups=[], **place)

    # Copying made git's index stale, and git would read every file again.
    unrecorded(f"git update-index --refresh\n{case.setup}")
    PLAN.write_text(json.dumps({"prompt": case.prompt, "steps": case.steps}))
    run("agentlog", "run", "--quiet", "--user=dev", "--", "agent", PLAN, **place)
    if case.proof:
        unrecorded(case.proof)
    wait_for_the_recorder()


def main():
    if os.getpid() != 1:
        sys.exit("machine.py changes mounts and ends processes, so it runs only under the rig")
    case = Case(**json.load(sys.stdin))
    try:
        mount_folders(sys.argv[1])
        configure()
        play(case)
        run("cp", "-aT", STORE, WORK / sys.argv[2])
    except Broken as error:
        sys.exit(str(error))


main()
