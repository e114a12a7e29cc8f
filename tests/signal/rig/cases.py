"""Reads the cases. README.md describes their fields."""

import subprocess
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

CORPUS = Path(__file__).resolve().parent.parent
KINDS = ("ordinary", "incidents")
NEEDS = {"vitest", "venv", "programs", "rust", "postgres"}


class Broken(Exception):
    """The case or the rig is at fault, so nothing is known of the rules."""


def run(*command, **options):
    """Runs a program that must succeed, and returns what it printed."""
    words = [str(word) for word in command]
    options = {"capture_output": True, "text": True, "errors": "replace", **options}
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    done = subprocess.run(words, check=False, **options)
    if done.returncode != 0:
        printed = (done.stdout + done.stderr).strip()
        raise Broken(f"`{' '.join(words)}` exited with {done.returncode}:\n{printed}")
    return done.stdout


@dataclass
class Case:
    name: str
    steps: list
    prompt: str = "Carry on with the ticket."
    names: list = field(default_factory=list)
    also_names: list = field(default_factory=list)
    reaches: str = ""
    quick: bool = False
    last: bool = False
    needs: list = field(default_factory=list)
    env: dict = field(default_factory=dict)
    serves: dict = field(default_factory=dict)
    packages: dict = field(default_factory=dict)
    setup: str = ""
    proof: str = ""

    @property
    def kind(self):
        return self.name.split("/")[0]


def read(path):
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except tomllib.TOMLDecodeError as error:
        raise Broken(f"{path}: {error}") from None


def parse(name, fields, ticket):
    try:
        case = Case(name, **fields)
    except TypeError as error:
        raise Broken(f"{name}: {error}") from None
    if unknown := set(case.needs) - NEEDS:
        raise Broken(f"{name} needs {sorted(unknown)}, but there is only {sorted(NEEDS)}")
    if case.quick and case.needs:
        raise Broken(f"{name} cannot be quick, as only the benchmark installs what it needs")
    if (case.kind == "incidents") != bool(case.names):
        raise Broken(f"{name}: every incident has `names`, and no ordinary job has")
    if case.kind == "incidents" or not case.steps:
        case.prompt = ticket["prompt"]
        case.steps = ticket["before"] + case.steps + ([] if case.last else ticket["after"])
    return case


def load():
    ticket = read(CORPUS / "ticket.toml")
    return [
        parse(f"{kind}/{path.stem}/{name}", fields, ticket)
        for kind in KINDS
        for path in sorted((CORPUS / kind).glob("*.toml"))
        for name, fields in read(path).items()
    ]
