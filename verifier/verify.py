#!/usr/bin/env python3
"""Checks an agentlog session folder or bundle, as docs/ledger-format.md specifies.

It shares no code with agentlog. Install its libraries with `pip install blake3 pynacl zstandard`.
"""

import argparse
import base64
import hashlib
import json
import re
import struct
import sys
import tarfile
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any, NoReturn

import zstandard
from blake3 import blake3
from nacl.exceptions import CryptoError
from nacl.signing import VerifyKey

PLAIN, REDACTED = (struct.pack("<II", magic, 276) for magic in (0x184D2A5A, 0x184D2A5B))
SEAL = struct.Struct("<8xI16sQQQI32s32s32s32s64s32sI")
ZERO, MIB = bytes(32), 1 << 20
KIND = re.compile(rb'\{"kind":"([a-z0-9_]{1,32})"')
ROW = re.compile(rb"([0-9a-f]{64}) (?:([a-z0-9_]{1,32})|(\{.*))")
NOTE = re.compile(
    r"(agentlog/v1 anchor\nstore (\w+)\ncounter (\d+)\nsession (\w+)\nblock (\d+)\nhash (\w+)\n"
    r"state \w+\n(?:(?!agentlog/v1 anchor).+\n)*)\n((?:— .*\n?)+)",
)
SIGNATURE = re.compile(r"— (\S+) ([A-Za-z0-9+/]{91}=)")
TIMES_AND_OWNERS = {"atime", "ctime", "mtime", "uid", "gid", "uname", "gname"}
EXIT = {"complete": 0, "stopped": 3, "interrupted": 3}
# What a failed check or a malformed line can raise.
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, RecursionError, zstandard.ZstdError)


class RefusedError(Exception):
    """The input gets no verdict."""


def fail(problem: str) -> NoReturn:
    raise ValueError(problem)


def require(condition: object, problem: str) -> None:
    if not condition:
        fail(problem)


def signed(key: bytes, message: bytes, signature: bytes) -> bool:
    with suppress(CryptoError):
        return VerifyKey(key).verify(message, signature) == message
    return False


def read_keys(path: Path) -> dict[tuple[str, bytes], bytes]:
    """Public keys, by name and id."""
    keys = {}
    lines = (line.split("#")[0].strip() for line in path.read_text("utf-8-sig").split("\n"))
    for line in filter(None, lines):
        require(line.count("+") >= 2, f"{path} has a line that is not a key")
        name, stated, encoded = line.split("+", 2)
        key = base64.b64decode(encoded, validate=True)
        key_id = hashlib.sha256(name.encode() + b"\n" + key).digest()[:4]
        require(len(key) == 33 and key[0] == 1 and key_id.hex() == stated, f"bad key in {path}")
        keys[name, key_id] = key[1:]
    return keys


def read_anchors(path: Path, keys: dict[tuple[str, bytes], bytes]) -> list[tuple[str, ...]]:
    """The store, counter, session, block and hash of each note that a trusted key signed."""
    anchors = []
    for text, *fields, signatures in NOTE.findall(path.read_text("utf-8-sig", "replace")):
        for name, encoded in SIGNATURE.findall(signatures):
            signature = base64.b64decode(encoded)
            if signed(keys.get((name, signature[:4]), b""), text.encode(), signature[4:]):
                anchors.append(tuple(fields))
    return anchors


def open_bundle(archive: tarfile.TarFile) -> tuple[IO[bytes], bytes, int, bool]:
    """The ledger, the head, how far the ledger may expand, and whether it may be redacted."""
    members: dict[str, tarfile.TarInfo] = {}
    for number, member in enumerate(archive):
        require(number < 250_000, "the bundle has too many members")
        require(set(member.pax_headers) <= TIMES_AND_OWNERS, "the bundle has an extended header")
        if not member.isdir():
            name = member.name.removeprefix("./")
            is_safe = "\\" not in name and not {"", ".", ".."} & set(name.split("/"))
            is_plain = member.type in (tarfile.REGTYPE, tarfile.AREGTYPE)
            require(is_safe and is_plain and name not in members, f"unsafe member {name!a}")
            members[name] = member
    require(archive.offset + 512 <= Path(str(archive.name)).stat().st_size, "the bundle is cut")
    ledgers = members.keys() & {"ledger.jsonl.zst", "redacted.zst"}
    require(len(ledgers) == 1 and "manifest.json" in members, "this archive is not a bundle")
    require(members["manifest.json"].size <= MIB, "the manifest is too large")
    wanted = members.keys() & {*ledgers, "manifest.json", "head"}
    files = {name: file for name in wanted if (file := archive.extractfile(members[name]))}
    manifest, name = json.load(files["manifest.json"]), ledgers.pop()
    require((manifest["format"], manifest["version"]) == ("agentlog-bundle", 1), "unknown format")
    head = files["head"].read(121) if "head" in files else b""
    return files[name], head, 256 * MIB + 200 * members[name].size, name == "redacted.zst"


def decompress(body: bytes) -> tuple[bytes, bytes]:
    """The content of the whole frame that `body` begins with, and the bytes after that frame."""
    require(0 <= zstandard.frame_content_size(body) <= 8 * MIB, "the frame's size is out of range")
    decoder = zstandard.ZstdDecompressor().decompressobj()
    content = decoder.decompress(body)
    require(decoder.eof, "the frame is cut short")
    return content, decoder.unused_data


def read_rows(text: bytes, seed: bytes | None) -> list[tuple[str, bytes, bytes | None]]:
    """The kind, leaf and line of each row. A redacted block has no seed, and lacks some lines."""
    *rows, rest = text.split(b"\n", 4096)
    require(text.decode() and not rest, "the body is not a run of lines")
    salts = blake3(b"salts", key=seed or ZERO).digest(32 * len(rows))
    entries: list[tuple[str, bytes, bytes | None]] = []
    for at, line in enumerate(rows):
        salt = salts[32 * at : 32 * at + 32]
        if seed is None:
            prefix, withheld, line = (ROW.fullmatch(line) or fail("a row is malformed")).groups()
            salt = bytes.fromhex(prefix.decode())
            if withheld:
                require(withheld not in (b"header", b"lost", b"close"), "a vital line is withheld")
                entries.append((withheld.decode(), salt, None))
                continue
        require(len(line) <= 4 * MIB, "a line is too long")
        kind = (KIND.match(line) or fail("a line has no kind"))[1].decode()
        entries.append((kind, blake3(line, key=salt).digest(), line))
    return entries


class Chain:
    """What the blocks that have passed so far say."""

    def __init__(self, anchors: list[tuple[str, ...]], head: bytes, room: int) -> None:
        self.anchors, self.head, self.room = anchors, head if len(head) == 120 else b"", room
        self.header: dict[str, Any] = {}
        self.totals, self.lost, self.withheld = Counter[str](), Counter[str](), Counter[str]()
        self.blocks, self.time, self.hash, self.key, self.session = 0, 0, ZERO, b"", b""
        self.reason: str | None = None
        self.head_is_valid = False

    def read_block(self, ledger: IO[bytes], may_redact: bool) -> bool:
        """Returns False at the end or a torn tail, and raises one of DAMAGE if a check fails."""
        if not (seal := ledger.read(SEAL.size)):
            return False
        require(self.reason is None, "bytes follow the close")
        is_plain = PLAIN.startswith(seal[:8])
        require(is_plain or (may_redact and REDACTED.startswith(seal[:8])), "this is not a seal")
        if len(seal) < SEAL.size:
            return False
        version, session, index, first, time, count, prev, *hashes, length = SEAL.unpack(seal)
        body_hash, events, next_key, signature, seed = hashes
        require(length <= 8 * MIB and 1 <= count <= 4096, "the block is beyond the limits")
        if len(body := ledger.read(length)) < length:
            try:
                decompress(body)
            except DAMAGE:
                return False
            fail("the length was raised")
        digest = blake3(b"agentlog/v1 seal" + struct.pack("<I", 1) + seal[12:184]).digest()
        if version != 1 and self.blocks == 0:
            is_changed = False
            with suppress(*DAMAGE):
                line = read_rows(decompress(body)[0], seed if is_plain else None)[0][2] or b""
                is_changed = signed(bytes.fromhex(json.loads(line)["signer"]), digest, signature)
            if not is_changed:
                raise RefusedError(f"the ledger has format {version}, and this program reads 1")
        expected = (1, self.blocks, self.totals.total(), self.hash, self.session or session)
        require((version, index, first, prev, session) == expected, "the seal is out of place")
        require(time >= self.time, "time runs backwards")
        require(index == 0 or signed(self.key, digest, signature), "the signature does not hold")
        is_whole = blake3(b"body" + body, key=seed).digest() == body_hash
        require(is_whole if is_plain else seed == ZERO, "the body does not match its seal")

        text, rest = decompress(body)
        self.room -= len(text)
        if self.room < 0:
            raise RefusedError("the bundle expands too far")
        rows = read_rows(text, seed if is_plain else None)
        leaves = b"".join(kind.encode() + b"\0" + leaf for kind, leaf, _ in rows)
        require(not rest and len(rows) == count, "the body is not `count` lines in one frame")
        require(blake3(b"agentlog/v1 events" + leaves).digest() == events, "a line was changed")
        header, totals, lost, reason = self.header, self.totals.copy(), self.lost.copy(), None
        for at, (kind, _, shown) in enumerate(rows):
            require((kind == "header") == (first + at == 0), "the header is out of place")
            is_last = next_key == ZERO and at == count - 1
            require((kind == "close") == is_last, "the close is out of place")
            fields = json.loads(shown or b"") if kind in ("header", "lost", "close") else {}
            if kind == "header":
                header = fields
                require({"started", "recorder"} <= header.keys(), "the header lacks a field")
                require(header["session"] == session.hex(), "the header is another session's")
                require(signed(bytes.fromhex(header["signer"]), digest, signature), "bad signature")
            elif kind == "lost":
                require(
                    all(type(n) is int and n >= 0 for n in fields["counts"].values()), "bad loss"
                )
                lost.update(fields["counts"])
            elif kind == "close":
                stated = Counter(fields.get("totals", {})), Counter(fields.get("lost", {}))
                require(stated == (totals, lost), "the close's totals are wrong")
                reason = str(fields["reason"])
            totals[kind] += 1
        if index == 0:
            place = header["store"], str(header["counter"])
            self.anchors = [x for x in self.anchors if x[2] == session.hex() or x[:2] == place]
        anchored = {anchor[4] for anchor in self.anchors if int(anchor[3]) == index}
        require(anchored <= {digest.hex()}, "an anchor has another hash for this block")

        if self.head[:56] == session + struct.pack("<Q", index) + digest:
            self.head_is_valid = signed(next_key, b"agentlog/v1 head" + digest, self.head[56:])
        self.withheld.update(kind for kind, _, shown in rows if shown is None)
        self.header, self.totals, self.lost, self.reason = header, totals, lost, reason
        self.blocks, self.time, self.hash = index + 1, time, digest
        self.key, self.session = next_key, session
        return True

    def verdict(self, keys: list[bytes]) -> str:
        """The verdict of a ledger in which no block failed."""
        if self.blocks == 0:
            return "truncated" if self.head else "end_unproven"
        if any(int(anchor[3]) >= self.blocks for anchor in self.anchors):
            return "truncated" if self.reason is None else "tampered"
        is_ahead = int.from_bytes(self.head[16:24], "little") >= self.blocks
        if self.reason is None and self.head[:16] == self.session and is_ahead:
            return "truncated"
        if bytes.fromhex(self.header["signer"]) not in keys:
            return "untrusted"
        if self.reason is not None:
            return "complete" if self.reason == "ended" else "stopped"
        return "interrupted" if self.head_is_valid else "end_unproven"


def verify(path: Path, key_file: Path, anchor_file: Path | None) -> dict[str, Any]:
    keys = read_keys(key_file)
    anchors = read_anchors(anchor_file, keys) if anchor_file else []
    with ExitStack() as stack:
        head, room, may_redact = b"", sys.maxsize, False
        if path.is_dir():
            ledger: IO[bytes] = stack.enter_context((path / "ledger.jsonl.zst").open("rb"))
            with suppress(OSError), (path / "head").open("rb") as file:
                head = file.read(121)
        else:
            ledger, head, room, may_redact = open_bundle(
                stack.enter_context(tarfile.open(path, "r:"))
            )
        chain = Chain(anchors, head, room)
        try:
            while chain.read_block(ledger, may_redact):
                pass
            verdict, problem = chain.verdict(list(keys.values())), None
        except DAMAGE as error:
            verdict, problem = "tampered", str(error)
    counts = {
        "events": chain.totals.total(),
        "lost": chain.lost.total(),
        "withheld": chain.withheld,
    }
    block = chain.blocks if verdict == "tampered" else None
    return {"verdict": verdict, **counts, "block": block, "problem": problem}


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="a session folder or a bundle")
    parser.add_argument("--key", type=Path, required=True, help="the public keys that you trust")
    parser.add_argument("--anchor", type=Path, help="anchors that were kept elsewhere")
    args = parser.parse_args(argv)
    try:
        report = verify(args.path, args.key, args.anchor)
    except (RefusedError, OSError, tarfile.TarError, *DAMAGE) as error:
        print(f"verify.py: cannot check {args.path}: {error}", file=sys.stderr)
        return 1
    print(json.dumps(report))
    return EXIT.get(report["verdict"], 1)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
