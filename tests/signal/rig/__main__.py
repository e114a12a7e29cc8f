"""Records and scores the ordinary jobs and the incidents. See ../README.md."""

import argparse
import os
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cases
import recording
import scoring


def arguments():
    parser = argparse.ArgumentParser(prog="signal", description=__doc__)
    add = parser.add_argument
    add("filters", nargs="*", help="take only the cases whose names contain one of these")
    add("--agentlog", type=Path, required=True, help="the program, with its recorder beside it")
    add("--tools", type=Path, help="the folder in which xtask installs tools; needed to record")
    add("--rust", type=Path, help="Rust's sysroot, for the cases that need cargo")
    add("--quick", action="store_true", help="take only the cases that are marked quick")
    add("--jobs", type=int, default=2, help="how many cases run at once")
    add("--verbose", action="store_true", help="print the findings of cases that pass too")
    stores = parser.add_mutually_exclusive_group()
    stores.add_argument("--keep", type=Path, help="keep each case's store in this folder")
    stores.add_argument("--kept", type=Path, help="score the stores kept there; record nothing")
    options = parser.parse_args()
    if not options.kept and (os.geteuid() != 0 or not options.tools):
        parser.error("recording needs root and --tools: run `cargo xtask bench signal`")
    return options


def measure(chosen, options, work):
    stores = (options.kept or options.keep or work / "stores").absolute()
    agentlog = recording.install(options.agentlog, work)
    if not options.kept:
        recording.prepare(chosen, work, options.tools, options.rust)

    def one(case):
        try:
            if not options.kept:
                recording.record(case, work, stores / case.name)
            return scoring.score(case, agentlog, stores / case.name)
        except cases.Broken as error:
            return scoring.Result(case, "ERROR", str(error))

    with ThreadPoolExecutor(options.jobs) as pool:
        for result in pool.map(one, chosen):
            print(result.text(options.verbose), flush=True)
            yield result


def main():
    options = arguments()
    os.umask(0o022)
    chosen = [
        case
        for case in cases.load()
        if any(part in case.name for part in options.filters or [""])
        and (case.quick or not options.quick)
    ]
    if not chosen:
        raise cases.Broken("no case matches")
    # A store's key is trusted only where the whole path is root's.
    work = Path(tempfile.mkdtemp("", "agentlog-signal-", None if options.kept else "/var/lib"))
    try:
        results = list(measure(chosen, options, work))
    finally:
        shutil.rmtree(work)
    print("", *scoring.totals(results), sep="\n")
    return all(result.verdict == "ok" for result in results)


try:
    sys.exit(0 if main() else 1)
except cases.Broken as error:
    sys.exit(f"signal: {error}")
