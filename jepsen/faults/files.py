"""Finds bytes in a data directory whose loss weir promises to survive (docs/storage.md)."""

import struct
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from jepsen.nodes import Node

BLOCK_SIZE = 4096

# The formats of src/storage/entry.h and round.h.
ENTRY_MARKER = 0xE1
KIND_REMOVED = 0xFF
HEADER_CHECKSUM_SIZE = 4
ENTRY_HEADER = struct.Struct("<BBIIIQQqqI")
ROUND_HEADER = struct.Struct("<4sBBHIIQI")

# Rounds this far behind the newest are sealed, and their entries have long been replicated.
ROUND_AGE = range(20, 60)


@dataclass(frozen=True)
class Entry:
    start: int
    end: int
    index: int
    # What copies of it have in common.
    identity: tuple[int, int, int]


def read_if_present(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def entries_in(content: bytes) -> Iterator[Entry]:
    position = 0
    while position + ENTRY_HEADER.size <= len(content):
        marker, _, size, checksum, _, index, term, *_ = ENTRY_HEADER.unpack_from(content, position)
        end = position + ENTRY_HEADER.size + size
        if marker == 0 and position % BLOCK_SIZE:
            position += -position % BLOCK_SIZE
        elif marker == ENTRY_MARKER and end <= len(content):
            yield Entry(position, end, index, (index, term, checksum))
            position = end
        else:
            return


def holds_again(content: bytes, entry: Entry, original: bytes) -> bool:
    """A repair leaves padding out and may bring compacted copies, so the entry can lie earlier."""
    if content[entry.start : entry.end] == original:
        return True
    fields = original[: ENTRY_HEADER.size - HEADER_CHECKSUM_SIZE]
    start = content.find(fields, 0, entry.start + len(fields) - 1)
    if start >= 0 and content.startswith(original[ENTRY_HEADER.size :], start + ENTRY_HEADER.size):
        return True
    if original[1] == KIND_REMOVED:
        return False
    for other in entries_in(content):
        _, kind, size, _, _, index, _, _, count, _ = ENTRY_HEADER.unpack_from(content, other.start)
        if kind == KIND_REMOVED and size == 0 and index <= entry.index < index + count:
            return True
    return False


def segments_of(node: Node, group: str = "*") -> list[Path]:
    return sorted((node.data / "segments").glob(f"{group}-*.log"))


def _entries_of(node: Node, group: str) -> Iterator[Entry]:
    for path in segments_of(node, group):
        yield from entries_in(read_if_present(path) or b"")


def replicated_entries(path: Path, owner: Node, nodes: list[Node]) -> list[Entry]:
    """The file's entries, if two other nodes hold each one too. They are then committed."""
    group = path.name.partition("-")[0]
    copies = Counter(
        identity
        for node in nodes
        if node is not owner
        for identity in {entry.identity for entry in _entries_of(node, group)}
    )
    # An index that the owner has twice is once in a tail that was cut from the log.
    own = Counter(entry.index for entry in _entries_of(owner, group))
    entries = list(entries_in(path.read_bytes()))
    is_safe = all(copies[entry.identity] >= 2 and own[entry.index] == 1 for entry in entries)
    return entries if is_safe else []


def sealed_rounds(store: Path) -> list[tuple[Path, range]]:
    """Where the data of some recent rounds lies."""
    rounds = []
    for path in sorted(store.glob("*.journal")):
        content = path.read_bytes()
        for position in range(0, len(content) - BLOCK_SIZE + 1, BLOCK_SIZE):
            magic, _, copy, _, listed, size, sequence, _ = ROUND_HEADER.unpack_from(
                content, position
            )
            if magic == b"WRND" and copy == 0:
                front = ROUND_HEADER.size + listed
                start = position + front + -front % BLOCK_SIZE
                rounds.append((sequence, path, range(start, start + size)))
    newest = max((sequence for sequence, _, _ in rounds), default=0)
    return [(path, data) for at, path, data in rounds if newest - at in ROUND_AGE and data]
