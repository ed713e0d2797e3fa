"""A topic of several segments, and ways to damage them."""

import random

from support import KIB, MIB
from support.broker import settings

# Five to a segment.
VALUES = [random.Random(number).randbytes(200 * KIB) for number in range(24)]
FAST_SCRUB = settings(weir_scrub_bytes_per_second="256M")
NO_SCRUB = settings(weir_scrub_bytes_per_second="1K")


def filled(cluster):
    cluster.start().create_topic("topic", configs={"segment.bytes": MIB})
    for value in VALUES:
        cluster.produce("topic", value)
    cluster.await_in_sync("topic")
    return cluster


def segment_with(broker, value):
    for path in (broker.data / "segments").glob("*.log"):
        try:
            if value in path.read_bytes():
                return path
        except FileNotFoundError:
            continue
    return None


def flip_bit(broker, value):
    path = segment_with(broker, value)
    content = bytearray(path.read_bytes())
    content[content.index(value) + len(value) // 2] ^= 4
    path.write_bytes(content)


def delete_segment(broker, value):
    segment_with(broker, value).unlink()
