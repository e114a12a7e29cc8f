"""Ships three stores to SeaweedFS, and checks that Spark and agentlog answer alike.

`cargo xtask fleet` runs this as root, in network and host-name namespaces of its own.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import hosts
import seaweed
from hosts import Host, fetch, finish
from pyspark.sql import SparkSession  # type: ignore[import-not-found]

# The last would add a folder and a partition key, were it not escaped.
HOST_NAMES = ["build-1", "build-2", "eu/day=1 50%"]
READ_KEY = "cat ~/.aws/credentials"

WHO_READ = """
    SELECT sessions.name, sessions.session_host AS host, count(*) AS times
    FROM files JOIN sessions USING (session)
    WHERE real_path LIKE '%/.aws/credentials' AND access = 'read' AND error IS NULL
    GROUP BY ALL
"""
WHO_CONTACTED = """
    SELECT sessions.name, sessions.session_host AS host, count(*) AS times
    FROM connections JOIN sessions USING (session)
    WHERE connections.host = 'drop.example'
    GROUP BY ALL
"""


def main(agentlog: Path, weed: Path, root: Path) -> None:
    if subprocess.check_output(["ip", "link", "show", "up"]):
        raise SystemExit("this is not a new network namespace; run `cargo xtask fleet`")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    hosts.serve_web()
    fleet = [hosts.create(agentlog, name, root / str(at)) for at, name in enumerate(HOST_NAMES)]
    with seaweed.serve(weed, root / "seaweed"):
        record_and_ship(fleet)
        seaweed.download(root / "bucket")

    keys = [host.run("key", "export")[0] for host in fleet]
    expect("different keys", len(set(keys)), len(fleet))
    (root / "keys").write_text("".join(keys))
    bundles = sorted((root / "bucket/bundles").iterdir())
    auditor = hosts.create(agentlog, "localhost", root / "auditor")
    for bundle in bundles:
        auditor.run("verify", str(bundle), "--key", str(root / "keys"))
    expect("bundles that verify as complete, with no store", len(bundles), 6)

    def ask(*query: str) -> Any:
        sessions = [f"--session={bundle}" for bundle in bundles]
        return json.loads(
            auditor.run("query", "--format=json", f"--key={root}/keys", *sessions, *query)[0]
        )

    spark = start_spark(root)
    for folder in sorted((root / "bucket/data").glob("view=*")):
        view = folder.name.removeprefix("view=")
        rows = spark.read.parquet(str(folder))
        rows.createTempView(view)
        counted = ask(f"SELECT count(*) AS rows FROM {view}")
        expect(
            f"rows of {view}, in Spark and in agentlog",
            len(rows.collect()),
            counted[0]["rows"],
        )

    read = {("leak", "build-1"): 1, ("peek", "build-2"): 2, ("late", HOST_NAMES[2]): 1}
    expect(
        "read the key, by agentlog",
        tally(ask("touched", "path=~/.aws/credentials")),
        read,
    )
    expect("read the key, by Spark", tally(spark.sql(WHO_READ).collect()), read)
    contacted = {("leak", "build-1"): 1, ("late", HOST_NAMES[2]): 2}
    expect(
        "contacted the host, by agentlog",
        tally(ask("contacted", "drop.example")),
        contacted,
    )
    expect(
        "contacted the host, by Spark",
        tally(spark.sql(WHO_CONTACTED).collect()),
        contacted,
    )
    spark.stop()


def record_and_ship(fleet: list[Host]) -> None:
    first, second, third = fleet
    drop = fetch("drop.example")
    finish(first.record("leak", f"{READ_KEY}; {drop}"))
    finish(second.record("peek", f"{READ_KEY}; {READ_KEY}"))
    for host in fleet:
        finish(host.record("clean", f"echo built >out; {fetch('packages.example')}"))
    late = third.record("late", f"{drop}; touch begun; read -r _; {READ_KEY}; {drop}")
    while not (third.folder / "home/work/begun").exists() and late.poll() is None:
        time.sleep(0.1)

    print("Shipping, with one session still live:")
    for host in fleet:
        host.ship()
    finish(late)
    print("Shipping, after it has ended:")
    for host in fleet:
        host.ship()
    before = seaweed.objects()
    print("Shipping, with nothing new:")
    for host in fleet:
        host.ship()
    expect("objects that this changed", len(seaweed.objects().items() ^ before.items()), 0)


def start_spark(root: Path) -> Any:
    socket.sethostname("localhost")
    os.environ |= {"HOME": str(root), "SPARK_LOCAL_IP": "127.0.0.1"}
    os.environ |= {
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_DIRS": str(root / "spark"),
    }
    os.chdir(root)
    builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    builder = builder.config("spark.ui.showConsoleProgress", "false")
    return builder.config("spark.sql.shuffle.partitions", "1").getOrCreate()


def tally(rows: Any) -> dict[tuple[str, str], int]:
    """How often each session did it, by the session's name and host."""
    times: Counter[tuple[str, str]] = Counter()
    for row in rows:
        times[row["name"], row["host"]] += row["times"]
    return dict(sorted(times.items()))


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise SystemExit(f"FAILED {what}: {found}, and not {wanted}")
    print(f"ok  {what}: {found}", flush=True)


if __name__ == "__main__":
    # A store is trusted only where root alone can write to the whole path.
    with tempfile.TemporaryDirectory(prefix="agentlog-fleet-", dir="/var/lib") as scratch:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(scratch))
