"""Put the browser's files into compressed packs, each named for its content."""

import gzip
from hashlib import sha256
from pathlib import Path
from typing import TypedDict


class Pack(TypedDict):
    name: str
    stage: str
    size: int  # Bytes transferred.
    length: int  # Bytes after HTTP decoding.
    files: dict[str, int]


def write_packs(
    files: dict[str, bytes], stage: str, directory: Path, limit: int
) -> list[Pack]:
    """Write the files end to end, in packs of about `limit` bytes uncompressed."""
    groups: list[dict[str, int]] = [{}]
    for path in sorted(files):
        if groups[-1] and sum(groups[-1].values()) + len(files[path]) > limit:
            groups.append({})
        groups[-1][path] = len(files[path])
    packs = []
    for group in filter(None, groups):
        content = gzip.compress(b"".join(files[path] for path in group), 6, mtime=0)
        # Not ".gz", which some servers would decode in transit.
        name, size = _write_hashed_file(content, ".pack", directory), len(content)
        packs.append(Pack(name=name, stage=stage, size=size, length=size, files=group))
    return packs


def write_interpreter(content: bytes, stage: str, directory: Path) -> Pack:
    """Leave Python's WebAssembly for the host to compress.

    A browser keeps compiled code for later visits only if it fetched it as WebAssembly.
    """
    name, size = (
        _write_hashed_file(content, ".wasm", directory),
        len(gzip.compress(content, 6)),
    )
    return Pack(name=name, stage=stage, size=size, length=len(content), files={})


def _write_hashed_file(content: bytes, suffix: str, directory: Path) -> str:
    name = sha256(content).hexdigest()[:16] + suffix
    (directory / name).write_bytes(content)
    return name
