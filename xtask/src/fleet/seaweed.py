"""SeaweedFS as an S3 server on loopback, and a reader that shares no code with agentlog."""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote
from urllib.request import urlopen
from xml.etree import ElementTree

BUCKET = "audit"
ENDPOINT = "http://127.0.0.1:8333"
VARIABLES = {
    "AWS_ENDPOINT_URL": ENDPOINT,
    "AWS_ACCESS_KEY_ID": "shipper",
    "AWS_SECRET_ACCESS_KEY": "not-a-secret",
}


@contextmanager
def serve(weed: Path, folder: Path) -> Iterator[None]:
    """Runs a server with one empty bucket, which only a signed request can write to."""
    folder.mkdir()
    key = {"accessKey": "shipper", "secretKey": VARIABLES["AWS_SECRET_ACCESS_KEY"]}
    identities = [
        {"name": "shipper", "credentials": [key], "actions": ["Read", "List", "Write"]},
        {"name": "anonymous", "actions": ["Read", "List"]},
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    options = [
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-master.telemetry=false",
        "-master.volumeSizeLimitMB=256",
        "-volume.max=32",
        f"-dir={folder}",
        f"-filer.localSocket={folder}/filer.sock",
        "-s3",
        "-s3.port.iceberg=0",
        f"-s3.config={folder}/s3.json",
        f"-s3.localSocket={folder}/s3.sock",
    ]
    log = folder / "log"
    with log.open("w") as out:
        server = subprocess.Popen([weed, "server", *options], cwd=folder, stdout=out, stderr=out)
    try:
        deadline = time.monotonic() + 120
        while not is_up():
            if server.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"SeaweedFS did not start:\n{log.read_text()[-2000:]}")
            time.sleep(0.2)
        create = f"s3.bucket.create -name {BUCKET}\n".encode()
        shell = [str(weed), "shell", "-master=127.0.0.1:9333"]
        subprocess.run(shell, input=create, cwd=folder, check=True, capture_output=True)
        yield
    finally:
        server.kill()
        server.wait()


def is_up() -> bool:
    try:
        with urlopen(f"{ENDPOINT}/status", timeout=5):
            return True
    except OSError:
        return False


def objects() -> dict[str, str]:
    """Each object's name, with its tag and the time at which it was written."""
    with urlopen(f"{ENDPOINT}/{BUCKET}?list-type=2") as reply:
        listing = ElementTree.parse(reply)
    if listing.findtext("{*}IsTruncated") == "true":
        raise SystemExit("the bucket has more objects than one listing holds")
    return {
        item.findtext(
            "{*}Key", ""
        ): f"{item.findtext('{*}ETag')} {item.findtext('{*}LastModified')}"
        for item in listing.iterfind("{*}Contents")
    }


def download(folder: Path) -> None:
    """Copies the bucket, name for name. pyspark comes without Hadoop's S3 connector."""
    for name in objects():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with urlopen(f"{ENDPOINT}/{BUCKET}/{quote(name)}") as reply:
            (folder / name).write_bytes(reply.read())
