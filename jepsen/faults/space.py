"""Disks that fill up."""

import errno
import os
import shutil
from contextlib import ExitStack, contextmanager

from jepsen.faults.stage import Lasting, Stage, numbers
from jepsen.nodes import Node

BLOCK_SIZE = 4096


def _fill(node: Node, left: int) -> None:
    assert node.disk.is_mount(), "only a mount of the node's own may be filled"
    node.is_disk_full = node.has_met_full_disk = True
    with (node.disk / "filler").open("wb") as filler:
        size = 0
        # In halves, because the file's own extents and the daemon take room meanwhile.
        while (room := shutil.disk_usage(node.disk).free - left) >= BLOCK_SIZE:
            step = max(room // 2 // BLOCK_SIZE, 1) * BLOCK_SIZE
            try:
                os.posix_fallocate(filler.fileno(), size, step)
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
                return
            size += step


def _free(node: Node) -> None:
    (node.disk / "filler").unlink(missing_ok=True)
    node.is_disk_full = False


@contextmanager
def full_disk(stage: Stage) -> Lasting:
    nodes, left = stage.some(), stage.chance.choice([0, 0, 256 << 10, 8 << 20])
    with ExitStack() as stack:
        for node in nodes:
            stack.callback(_free, node)
            _fill(node, left)
        yield {"nodes": numbers(nodes), "bytes-left": left}
