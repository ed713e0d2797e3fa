"""Files that rot or vanish. With three replicas, one node is the largest safe minority.

The nemesis begins these only in a whole cluster, and waits for the healing before the next.
"""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from jepsen.faults import files
from jepsen.faults.stage import Details, Lasting, Stage
from jepsen.nodes import SHARDS, Node

STOP_SECONDS = 30
TRIES = 10

# A file, and a position in it.
Spot = tuple[Path, int]
Finder = Callable[[Stage, Node], Spot | None]


def _in_segment(stage: Stage, node: Node) -> Spot | None:
    segments = files.segments_of(node)
    for path in stage.chance.sample(segments, min(len(segments), TRIES)):
        if entries := files.replicated_entries(path, node, stage.cluster.nodes):
            entry = stage.chance.choice(entries)
            position = stage.chance.randrange(entry.start, entry.end)
            original = path.read_bytes()[entry.start : entry.end]

            def is_healed(
                path: Path = path, entry: files.Entry = entry, was: bytes = original
            ) -> bool:
                # A move or a compaction may have removed the file meanwhile.
                content = files.read_if_present(path)
                return content is None or files.holds_again(content, entry, was)

            stage.wounds[f"byte {position} of {path}"] = is_healed
            return path, position
    return None


def _anywhere_in(stage: Stage, paths: list[Path]) -> Spot | None:
    if not (paths := sorted(path for path in paths if path.stat().st_size > 0)):
        return None
    path = stage.chance.choice(paths)
    return path, stage.chance.randrange(path.stat().st_size)


def _in_index(stage: Stage, node: Node) -> Spot | None:
    return _anywhere_in(stage, list(node.data.glob("segments/*.index")))


def _in_checkpoint(stage: Stage, node: Node) -> Spot | None:
    # A kill may have torn the other copy, and a clean stop has not.
    if not node.is_stopping:
        return None
    return _anywhere_in(stage, list(node.data.glob("journals/*/checkpoint.[12]")))


def _in_journal(stage: Stage, node: Node) -> Spot | None:
    if rounds := files.sealed_rounds(node.data / f"journals/{stage.chance.randrange(SHARDS)}"):
        path, data = stage.chance.choice(rounds)
        return path, stage.chance.choice(data)
    return None


@contextmanager
def _victim(stage: Stage) -> Iterator[Node]:
    node = stage.one()
    with node.held_down():
        if stage.chance.random() < 0.5:
            node.stop()
            if not stage.cluster.wait(STOP_SECONDS, lambda: node.process is None):
                stage.cluster.note_hung_stop(node)
        node.kill()
        yield node


def _harm(stage: Stage, finders: list[Finder], spoil: Callable[[Path, int], None]) -> Details:
    """The node starts again at once, and so meets the damage among the round's other faults."""
    with _victim(stage) as node:
        spots = [spot for find in finders if (spot := find(stage, node))]
        for path, position in spots:
            spoil(path, position)
    places = [[str(path.relative_to(node.data)), position] for path, position in spots]
    return {"node": node.number, "void": not spots, "at": places}


@contextmanager
def bit_flip(stage: Stage) -> Lasting:
    def flip(path: Path, position: int) -> None:
        with path.open("r+b", buffering=0) as file:
            (byte,) = os.pread(file.fileno(), 1, position)
            os.pwrite(file.fileno(), bytes([byte ^ 1 << stage.chance.randrange(8)]), position)
            os.fsync(file.fileno())

    yield _harm(stage, [_in_segment, _in_index, _in_checkpoint, _in_journal], flip)


@contextmanager
def truncate(stage: Stage) -> Lasting:
    # A journal that is cut short cannot be told from a torn write.
    yield _harm(stage, [_in_segment, _in_index, _in_checkpoint], os.truncate)


@contextmanager
def wipe(stage: Stage) -> Lasting:
    with _victim(stage) as node:
        shutil.rmtree(node.data)
    yield {"node": node.number}
