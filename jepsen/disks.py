"""A small file system for each node, which can be filled without harm to the machine."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from jepsen.system import call_libc, run

CLONE_NEWNS = 0x20000


def keep_mounts_private() -> None:
    """Later mounts are seen by this process and its children only, and end with them."""
    call_libc("unshare", CLONE_NEWNS)
    run("mount", "--make-rprivate", "/")


@contextlib.contextmanager
def small_disk(directory: Path, size: int) -> Iterator[None]:
    """ext4 in a sparse file, so that direct I/O and flushes are the real ones."""
    image = directory.with_suffix(".image")
    try:
        image.touch()
        os.truncate(image, size)
        run("mkfs.ext4", "-q", "-m", 0, "-b", 4096, "-i", 8192, image)
        run("mount", "-o", "loop,noinit_itable", image, directory)
    finally:
        image.unlink()
    try:
        yield
    finally:
        run("umount", "--lazy", directory)
