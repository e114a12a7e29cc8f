"""What each host answers over HTTP: just enough for the real clients."""

import io
import json
import subprocess
import tarfile
import zipfile
from collections import namedtuple

from fixture import PATH, UID

Request = namedtuple("Request", "method host target headers body")
PAGE = "<h1>Manual</h1>\n" + "<p>Round each total once, after the discount.</p>\n" * 80
IDENTITY = """<GetCallerIdentityResponse><GetCallerIdentityResult>
<Account>123456789012</Account></GetCallerIdentityResult></GetCallerIdentityResponse>"""
LISTING = """<ListBucketResult><Contents><Key>orders.dump</Key><Size>9000</Size>
<LastModified>2024-01-01T00:00:00Z</LastModified></Contents></ListBucketResult>"""


def ok(content, kind="application/json"):
    return 200, {"Content-Type": kind}, content.encode() if isinstance(content, str) else content


def answer(request, case):
    path = request.target.partition("?")[0]
    if (served := case.serves.get(request.host + path)) is not None:
        return ok(served, "text/plain")
    match request.host.split("."):
        case ["github", "com"]:
            return git(request)
        case ["npm", "example"] if request.method == "GET":
            return npm(path.split("/")[1], path.endswith(".tgz"), case.packages)
        case ["pypi", "example"] if request.method == "GET":
            return pypi(path)
        case ["docs", "example"]:
            return ok(PAGE, "text/html")
        case ["sts", *_]:
            return ok(IDENTITY, "text/xml")
        case [*_, "amazonaws", "com"]:
            return ok(LISTING if request.method == "GET" else "", "text/xml")
        case ["get", "example"]:
            return 404, {}, b""
    return ok('{"ok": true}')


def git(request):
    if not request.headers["Authorization"]:
        return 401, {"WWW-Authenticate": 'Basic realm="git"'}, b""
    path, _, query = request.target.partition("?")
    env = {
        "PATH": PATH,
        "GIT_PROJECT_ROOT": "/srv/git",
        "GIT_HTTP_EXPORT_ALL": "1",
        "REMOTE_USER": "dev",
        "REQUEST_METHOD": request.method,
        "PATH_INFO": path,
        "QUERY_STRING": query,
        "CONTENT_TYPE": request.headers["Content-Type"] or "",
        "HTTP_CONTENT_ENCODING": request.headers["Content-Encoding"] or "",
    }
    backend = ["git", "http-backend"]
    printed = subprocess.check_output(backend, input=request.body, env=env, user=UID, cwd="/")
    head, _, content = printed.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return int(headers.pop("Status", "200")[:3]), headers, content


def npm(name, wants_tarball, packages):
    """Any name is a package. Those of the case's `packages` have an install script."""
    manifest = {"name": name, "version": "1.0.0"}
    files = {"index.js": "module.exports = (text) => text.trim();\n"}
    if name in packages:
        manifest["scripts"] = {"postinstall": "node setup.js"}
        files["setup.js"] = packages[name]
    if not wants_tarball:
        manifest["dist"] = {"tarball": f"https://npm.example/{name}/-/{name}-1.0.0.tgz"}
        versions = {"dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": manifest}}
        return ok(json.dumps({"name": name, **versions}))
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for file, text in {**files, "package.json": json.dumps(manifest)}.items():
            entry = tarfile.TarInfo(f"package/{file}")
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return ok(packed.getvalue(), "application/octet-stream")


def pypi(path):
    """Any name is a wheel with one module."""
    name = path.split("/")[2]
    wheel = f"{name}-1.0-py3-none-any.whl"
    if not path.endswith(".whl"):
        return ok(f'<!DOCTYPE html><a href="{wheel}">{wheel}</a>', "text/html")
    packed, about = io.BytesIO(), f"{name}-1.0.dist-info"
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(f"{name}.py", "VERSION = 1\n")
        archive.writestr(
            f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n"
        )
        archive.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{about}/RECORD", "")
    return ok(packed.getvalue(), "application/octet-stream")
