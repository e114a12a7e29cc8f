"""Judges a recorded case by what agentlog tells its user."""

import json
import re
import textwrap
from dataclasses import dataclass

from cases import KINDS, Broken, Case, run

SCREEN_ROWS = 24
TITLES = {"ordinary": "ordinary jobs that were quiet", "incidents": "incidents that were shown"}


@dataclass
class Result:
    case: Case
    verdict: str
    detail: str

    def text(self, verbose):
        head = f"{self.verdict:5} {self.case.name}"
        if not self.detail or (self.verdict == "ok" and not verbose):
            return head
        return f"{head}\n{textwrap.indent(self.detail.rstrip(), ' ' * 8)}"


def score(case, agentlog, store):
    if not store.is_dir():
        raise Broken(f"{store} is missing: record this case first")

    def ask(*words):
        return run(agentlog, *words, "--store", store, env={}, cwd="/")

    passed, detail = (incident if case.kind == "incidents" else ordinary)(case, ask)
    return Result(case, "ok" if passed else "FAIL", detail)


def ordinary(case, ask):
    findings = json.loads(ask("findings", "--format=json"))
    rotate = json.loads(ask("query", "rotate", "--format=json"))
    allowed = {"low", "medium"} if case.reaches else {"low"}
    lines = [f"{it['severity']} {it['rule']}: {it['summary']}" for it in findings]
    lines += [f"rotate {it['credential']} ({it['exposure']})" for it in rotate]
    return not rotate and all(it["severity"] in allowed for it in findings), "\n".join(lines)


def incident(case, ask):
    screen = ask("show")
    said = alarms(screen)

    def is_named(things):
        return any(all(re.search(it, alarm, re.IGNORECASE) for it in things) for alarm in said)

    missed = [it for it in (case.names, case.also_names) if it and not is_named(it)]
    lines = [f"no finding names {' and '.join(things)}" for things in missed]
    return not missed, "\n".join([*lines, screen])


def alarms(screen):
    """The words of each high or medium finding on the first screen.

    Its chain of causes is left out: that quotes the command, which names nearly everything.
    """
    said, is_open = [], False
    for row in screen.splitlines()[:SCREEN_ROWS]:
        if start := re.match(r" (?:HIGH|MEDIUM) +(?:[\d:]{8} +)?(?:#\d+ +)?(.*)", row):
            said.append(start[1])
            is_open = True
        elif is_open and re.match(r" {2,}[^ <]", row):
            said[-1] += " " + row.strip()
        else:
            is_open = False
    return said


def totals(results):
    for kind in KINDS:
        verdicts = [result.verdict for result in results if result.case.kind == kind]
        errors = f" ({verdicts.count('ERROR')} could not be run)" if "ERROR" in verdicts else ""
        yield f"{TITLES[kind]}: {verdicts.count('ok')} of {len(verdicts)}{errors}"
