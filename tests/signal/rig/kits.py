"""The heavier tools, which a case asks for with `needs`. xtask installs them."""

import json
import shutil
import subprocess
import time
from pathlib import Path

from cases import Broken, run
from fixture import DATABASE_PASSWORD, UID, WORKSPACE
from hosts import ADDRESSES

DATABASE_UID = 4101
AS_DATABASE = {"user": DATABASE_UID, "group": DATABASE_UID, "extra_groups": [], "cwd": "/"}


def installed(tools, name):
    if not (tools / name).is_dir():
        raise Broken(f"{tools / name} is missing: `cargo xtask bench signal` installs it")
    return (tools / name).resolve()


def relocate(scripts, target, venv):
    """Copies a virtual environment's scripts, for use once it stands at `venv`."""
    for script in scripts.iterdir():
        if not script.is_symlink() and script.is_file() and script.read_bytes().startswith(b"#!"):
            body = script.read_text().partition("\n")[2]
            (target / script.name).write_text(f"#!{venv}/bin/python\n{body}")
            (target / script.name).chmod(0o755)


def postgres(program):
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{program}"))
    if not found:
        raise Broken("PostgreSQL is missing: `cargo xtask bench signal` installs it")
    return found[-1]


def build(needs, work, tools, rust):
    """Prepares each kit once. `mounts.json` lists those that are mounted in /opt, not copied."""
    mounts, copied = {}, work / "kits"
    copied.mkdir()
    if "vitest" in needs:
        (copied / "vitest").mkdir()
        run("cp", "-a", installed(tools, "signal-node") / "node_modules", copied / "vitest")
    if "venv" in needs:
        venv = copied / "venv/.venv"
        venv.parent.mkdir()
        run("cp", "-a", installed(tools, "signal-project"), venv)
        relocate(venv / "bin", venv / "bin", f"{WORKSPACE}/.venv")
        for bundle in venv.glob("lib/*/site-packages/certifi/cacert.pem"):
            bundle.write_text(bundle.read_text() + (work / "tls/ca.pem").read_text())
    if "programs" in needs:
        mounts["python"] = installed(tools, "signal-programs")
        relocate(mounts["python"] / "bin", work / "opt/bin", "/opt/python")
        for pip in (work / "opt/bin").glob("pip*"):
            pip.unlink()
    if "rust" in needs:
        if not rust:
            raise Broken("a case needs cargo: give --rust, as `cargo xtask bench signal` does")
        mounts["rust"] = rust.resolve()
        for name in ("cargo", "rustc", "rustdoc"):
            (work / "opt/bin" / name).symlink_to(f"/opt/rust/bin/{name}")
    run("chown", "-hR", f"{UID}:{UID}", copied)
    if "postgres" in needs:
        build_database(work / "db")
    (work / "mounts.json").write_text(json.dumps(mounts, default=str))


def build_database(data):
    data.mkdir(mode=0o700)
    shutil.chown(data, DATABASE_UID, DATABASE_UID)
    # PostgreSQL refuses root, and this id has no account outside a case.
    accounts = data.with_name("passwd")
    accounts.write_text(f"db:x:{DATABASE_UID}:{DATABASE_UID}::/:/bin/sh\n")
    script = f"""mount --bind "$1" /etc/passwd; mount --bind "$2" /srv
        as="setpriv --reuid {DATABASE_UID} --regid {DATABASE_UID} --clear-groups"
        $as {postgres("initdb")} --no-sync --no-locale --wal-segsize=1 /srv
        echo 'host all all samenet scram-sha-256' > /srv/pg_hba.conf
        single="$as {postgres("postgres")} --single -F -c exit_on_error=on -D /srv"
        printf '%s\\n' "$3" 'CREATE DATABASE shop OWNER shop' | $single postgres
        printf '%s\\n' 'SET ROLE shop' "$4" | $single shop"""
    role = f"CREATE ROLE shop LOGIN CREATEDB PASSWORD '{DATABASE_PASSWORD}'"
    orders = "CREATE TABLE orders AS SELECT n id, md5(n::text) buyer FROM generate_series(1, 900) n"
    run("unshare", "--mount", "sh", "-ec", script, "sh", accounts, data, role, orders, cwd="/")


def unpack(needs, work):
    """Gives one case its kits, inside its namespaces."""
    for need in needs:
        if (work / "kits" / need).is_dir():
            run("cp", "-a", *(work / "kits" / need).iterdir(), WORKSPACE)
    if "postgres" in needs:
        run("cp", "-a", work / "db", "/srv/db")
        start_database()


def start_database():
    address = ADDRESSES["db.example"]
    options = ["-F", "-D", "/srv/db", "-h", address, "-k", ""]
    server = subprocess.Popen(
        [postgres("postgres"), *options], stderr=subprocess.DEVNULL, **AS_DATABASE
    )
    ready = [postgres("pg_isready"), "--quiet", "--host", address]
    while subprocess.run(ready, check=False).returncode != 0:
        if server.poll() is not None:
            raise Broken("PostgreSQL did not start")
        time.sleep(0.05)
