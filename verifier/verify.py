#!/usr/bin/env python3
"""Checks an agentlog session folder or bundle, as docs/ledger-format.md specifies.

It shares no code with agentlog. Install its libraries with `pip install blake3 pynacl zstandard`.
"""

import argparse
import base64
import hashlib
import json
import os
import re
import stat
import struct
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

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
HASH = re.compile(r"[0-9a-f]{64}")
CONTENT_FIELDS = {
    "version": ["before", "after"],
    "added_lines": ["before", "after"],
    "script": ["content"],
    "text": ["content"],
}
OCTAL = re.compile(rb" *([0-7]+)[ \0]*")
PORTABLE = re.compile(r"[A-Za-z0-9._ -]*[A-Za-z0-9_-]")
TIME_OR_OWNER = re.compile(r"(\d+) (?:[acm]time|[ug]id|[ug]name)=[^\n]*\n")
EXIT = {"complete": 0, "stopped": 3, "interrupted": 3}
# What a failed check or a malformed line can raise.
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, RecursionError, zstandard.ZstdError)

# A note's store, counter, session, block and hash.
Anchor = tuple[str, ...]
# The offset, length and hash of some bytes in a stored file.
Piece = tuple[int, int, str]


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


def read_anchors(path: Path, keys: dict[tuple[str, bytes], bytes]) -> dict[str, list[Anchor]]:
    """The notes, by who signed them: a `trusted` key, a `stranger`, or a `forger` in its name."""
    anchors = defaultdict(list)
    for text, *fields, signatures in NOTE.findall(path.read_text("utf-8-sig", "replace")):
        lines = [(name, base64.b64decode(code)) for name, code in SIGNATURE.findall(signatures)]
        known = [(keys[name, sig[:4]], sig[4:]) for name, sig in lines if (name, sig[:4]) in keys]
        is_trusted = any(signed(key, text.encode(), signature) for key, signature in known)
        if lines:
            signer = "trusted" if is_trusted else "forger" if known else "stranger"
            anchors[signer].append(tuple(fields))
    require(anchors, f"{path} holds no anchors")
    return anchors


class Span:
    """A stretch of a file, read from its start."""

    def __init__(self, path: Path, start: int, size: int) -> None:
        self.path, self.start, self.size = path, start, size

    def read(self, length: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self.start)
            data = file.read(min(length, self.size))
        self.start, self.size = self.start + len(data), self.size - len(data)
        return data

    def part(self, offset: int, length: int) -> "Span":
        offset = min(offset, self.size)
        return Span(self.path, self.start + offset, min(length, self.size - offset))

    def chunks(self) -> Iterator[bytes]:
        return iter(lambda: self.read(MIB), b"")


def octal(field: bytes) -> int:
    return int((OCTAL.fullmatch(field) or fail("the archive is damaged"))[1], 8)


def read_header(header: bytes) -> tuple[str, bytes, int]:
    """A member's name, type and size. `tarfile` accepts headers that tar programs differ on."""
    require(octal(header[148:156]) == sum(header[:148] + header[156:]) + 8 * 32, "bad checksum")
    name, prefix = header[:100].split(b"\0")[0], header[345:500].split(b"\0")[0]
    is_posix, is_gnu = header[257:265] == b"ustar\x0000", header[257:265] == b"ustar  \0"
    require(is_posix or (is_gnu and not prefix), "tar programs differ on a header")
    is_binary = header[124:128] == b"\x80\0\0\0"
    size = int.from_bytes(header[128:136], "big") if is_binary else octal(header[124:136])
    return (prefix + b"/" + name if prefix else name).decode("latin-1"), header[156:157], size


def list_archive(path: Path) -> dict[str, Span]:
    """The files of an archive that every tar unpacks alike, on any file system."""
    rest, members = Span(path, 0, path.stat().st_size), dict[str, Span]()
    is_file: dict[str, bool] = {}
    for _ in range(250_001):
        require(len(header := rest.read(512)) == 512, "the archive is cut short")
        if not any(header):
            require(not any(map(any, rest.chunks())), "the archive goes on after its end")
            return members
        written, kind, size = read_header(header)
        member, rest = rest.part(0, size), rest.part(size + -size % 512, rest.size)
        require(kind in b"0\x005x", f"{written!a} is not a plain file")
        require(kind != b"5" or size == 0, f"the folder {written!a} has a size")
        if kind == b"x":
            require(size <= 4096, "an extended header is too large")
            for record in re.findall(r"[^\n]*\n|[^\n]+", member.read(size).decode()):
                stated = (TIME_OR_OWNER.fullmatch(record) or fail("a bad extended header"))[1]
                require(stated == str(len(record.encode())), "an extended header is malformed")
        elif kind != b"5" or written not in (".", "./"):
            name = written.removeprefix("./").removesuffix("/" if kind == b"5" else "")
            parts = name.lower().split("/")
            require(all(map(PORTABLE.fullmatch, name.split("/"))), f"unsafe name {written!a}")
            for depth in range(1, len(parts) + 1):
                place, is_leaf = "/".join(parts[:depth]), depth == len(parts) and kind != b"5"
                require(place not in is_file or not (is_leaf or is_file[place]), "a name repeats")
                is_file[place] = is_leaf
            if kind != b"5":
                members[name] = member
    fail("the archive has too many members")


class Session:
    """The files of a session folder or a bundle."""

    def __init__(self, path: Path) -> None:
        self.path, self.members = path, None if path.is_dir() else list_archive(path)
        self.ledger_name = "ledger.jsonl.zst"
        if self.members is not None:
            ledgers = self.members.keys() & {self.ledger_name, "redacted.zst"}
            require(len(ledgers) == 1, "a bundle holds exactly one ledger")
            self.ledger_name, manifest = ledgers.pop(), self.open("manifest.json")
            require(manifest.size <= MIB, "the manifest is too large")
            stated = json.loads(manifest.read(MIB))
            require((stated["format"], stated["version"]) == ("agentlog-bundle", 1), "bad format")

    def open(self, name: str) -> Span:
        if self.members is not None:
            if name not in self.members:
                raise FileNotFoundError(f"the bundle has no {name}")
            return self.members[name].part(0, sys.maxsize)
        path = self.path / name
        is_linked = os.path.realpath(path) != os.path.join(os.path.realpath(self.path), name)
        if is_linked or not stat.S_ISREG((status := path.stat()).st_mode):
            raise OSError(f"{path} is not a plain file")
        return Span(path, 0, status.st_size)

    def is_damaged(self, name: str, pieces: set[Piece]) -> bool:
        """Whether a stored content differs from what was sealed. One that is absent does not."""
        try:
            file, end = self.open(name), 0
            for offset, length, sealed in sorted(pieces):
                hasher, piece = blake3(), file.part(offset, length)
                overlaps, end = offset < end, offset + piece.size
                for chunk in piece.chunks():
                    hasher.update(chunk)
                if overlaps or hasher.hexdigest() != sealed:
                    return True
        except OSError as error:
            return not isinstance(error, FileNotFoundError)
        return False


def named_contents(kind: str, line: bytes) -> Iterator[tuple[str, Piece]]:
    """The stored files that a line names, each with the piece that it seals."""
    with suppress(*DAMAGE):
        fields = json.loads(line)
        if kind == "transcript":
            offset, length, sealed = fields["offset"], fields["length"], fields["hash"]
            require(min(offset, length) >= 0 and isinstance(sealed, str), "it names nothing")
            yield "contents/transcript.zst", (int(offset), int(length), sealed)
        for field in CONTENT_FIELDS.get(kind, []):
            for part in ("hash", "base"):
                if HASH.fullmatch(sealed := (fields.get(field) or {}).get(part) or ""):
                    yield f"contents/{sealed}", (0, sys.maxsize, sealed)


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


def concerning(header: dict[str, Any], anchors: list[Anchor]) -> list[Anchor]:
    place = header["store"], str(header["counter"])
    return [anchor for anchor in anchors if anchor[2] == header["session"] or anchor[:2] == place]


class Chain:
    """What the blocks that have passed so far say."""

    def __init__(self, anchors: list[Anchor], head: bytes, room: int) -> None:
        self.anchors, self.head, self.room = anchors, head if len(head) == 120 else b"", room
        self.header: dict[str, Any] = {}
        self.totals, self.lost, self.withheld = Counter[str](), Counter[str](), Counter[str]()
        self.blocks, self.time, self.hash, self.key, self.session = 0, 0, ZERO, b"", b""
        self.reason: str | None = None
        self.head_is_valid = False
        self.contents = defaultdict[str, set[Piece]](set)

    def read_block(self, ledger: Span, may_redact: bool) -> bool:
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
            self.anchors = concerning(header, self.anchors)
        anchored = {anchor[4] for anchor in self.anchors if int(anchor[3]) == index}
        require(anchored <= {digest.hex()}, "an anchor has another hash for this block")

        if self.head[:56] == session + struct.pack("<Q", index) + digest:
            self.head_is_valid = signed(next_key, b"agentlog/v1 head" + digest, self.head[56:])
        for kind, _, shown in rows:
            if shown and (kind == "transcript" or kind in CONTENT_FIELDS):
                for name, piece in named_contents(kind, shown):
                    self.contents[name].add(piece)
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
    anchors = read_anchors(anchor_file, keys) if anchor_file else {}
    session, head = Session(path), b""
    ledger = session.open(session.ledger_name)
    with suppress(OSError):
        head = session.open("head").read(121)
    room = sys.maxsize if path.is_dir() else 256 * MIB + 200 * ledger.size
    chain = Chain(anchors.get("trusted", []), head, room)
    try:
        while chain.read_block(ledger, session.ledger_name == "redacted.zst"):
            pass
        verdict, problem = chain.verdict(list(keys.values())), None
    except DAMAGE as error:
        verdict, problem = "tampered", str(error)
    if verdict in EXIT:
        if set(anchors) == {"stranger"} or concerning(chain.header, anchors.get("stranger", [])):
            verdict, problem = "untrusted", "anchors are signed by a key that is not trusted"
        elif damaged := [x for x in sorted(chain.contents.items()) if session.is_damaged(*x)]:
            verdict, problem = "contents_damaged", f"{damaged[0][0]} is not what was sealed"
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
    except (RefusedError, OSError, *DAMAGE) as error:
        print(f"verify.py: cannot check {args.path}: {error}", file=sys.stderr)
        return 1
    print(json.dumps(report))
    return EXIT.get(report["verdict"], 1)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
