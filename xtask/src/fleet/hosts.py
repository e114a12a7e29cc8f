"""Three hosts, each with a store and a key of its own, that record sessions and ship them."""

import os
import socket
import subprocess
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import seaweed

WEB_PORT = 8000


@dataclass
class Host:
    agentlog: Path
    name: str
    folder: Path

    def start(self, *arguments: str) -> "subprocess.Popen[str]":
        """Starts agentlog as this host. The trial has a host name of its own to change."""
        socket.sethostname(self.name)
        variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder / "home"),
            "AGENTLOG_STORE": str(self.folder / "store"),
        }
        if arguments[0] == "export":
            variables |= seaweed.VARIABLES
        return subprocess.Popen(
            [self.agentlog, *arguments],
            cwd=self.folder / "home/work",
            env=variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *arguments: str) -> tuple[str, str]:
        return finish(self.start(*arguments))

    def record(self, name: str, script: str) -> "subprocess.Popen[str]":
        return self.start("run", "--name", name, "--", "sh", "-c", script)

    def ship(self) -> None:
        for kind, prefix in [("parquet", "data"), ("bundle", "bundles/")]:
            target = f"s3://{seaweed.BUCKET}/{prefix}"
            _, said = self.run("export", "--all", "--format", kind, "-o", target)
            print(f"  {self.name:<14} {kind:<8} {said.splitlines()[-1].removeprefix('agentlog: ')}")


def finish(process: "subprocess.Popen[str]") -> tuple[str, str]:
    printed, said = process.communicate()
    if process.returncode != 0:
        raise SystemExit(f"{process.args!r} failed:\n{said}")
    return printed, said


def create(agentlog: Path, name: str, folder: Path) -> Host:
    (folder / "home/work").mkdir(parents=True)
    (folder / "home/.aws").mkdir()
    (folder / "home/.aws/credentials").write_text("not a real key\n")
    return Host(agentlog, name, folder)


def fetch(host: str) -> str:
    """A command that asks the trial's own web server for a page of `host`."""
    return f"curl -sS --resolve {host}:{WEB_PORT}:127.0.0.1 http://{host}:{WEB_PORT}/"


class Empty(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response_only(204)
        self.end_headers()


def serve_web() -> None:
    server = HTTPServer(("127.0.0.1", WEB_PORT), Empty)
    threading.Thread(target=server.serve_forever, daemon=True).start()
